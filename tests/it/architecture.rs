//! No module uses a later one, however the path is spelled, and one table says what runs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use fatscope::{Depth, Policy, Verdict};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::support::testdata;

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(Some(path.to_owned()).filter(|path| path.is_file())),
    }
}

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    token.is_some_and(|token| !matches!(token, TokenTree::Group(_)) && token.to_string() == text)
}

/// Adds each path within the crate that some code names, from the root. `here` is the module that the
/// code stands in. A glob or an alias of the root comes out as `*`.
fn reached(code: TokenStream, here: &[String], paths: &mut Vec<Vec<String>>) {
    let tokens: Vec<_> = code.into_iter().collect();
    for (at, token) in tokens.iter().enumerate() {
        let before = |back: usize| at.checked_sub(back).and_then(|at| tokens.get(at));
        match token {
            TokenTree::Group(_) if is(before(2), "mod") && is(before(1), "tests") => {}
            TokenTree::Group(group) if is(before(2), "mod") => {
                reached(group.stream(), &[here, &[tokens[at - 1].to_string()]].concat(), paths);
            }
            TokenTree::Group(group) if !is(before(1), ":") => reached(group.stream(), here, paths),
            // The braces of a `use` belong to the path before them, unless the path starts inside.
            TokenTree::Group(group) if !is(before(2), ":") || before(3).is_none() => {
                reached(group.stream(), here, paths);
            }
            _ if is(before(1), ":") && is(before(2), ":") => {}
            _ if is(Some(token), "crate") && is(before(1), "extern") => {
                paths.push(vec!["*".into()])
            }
            _ if is(Some(token), "crate") => follow(&tokens[at + 1..], Vec::new(), paths),
            _ if is(Some(token), "super") || is(Some(token), "self") => {
                step(&tokens[at..], here.to_vec(), paths)
            }
            _ => {}
        }
    }
}

/// Follows the rest of a path that has come as far as `path`.
fn follow(rest: &[TokenTree], path: Vec<String>, paths: &mut Vec<Vec<String>>) {
    if is(rest.first(), ":") && is(rest.get(1), ":") {
        step(&rest[2..], path, paths);
    } else if !path.is_empty() {
        paths.push(path);
    } else if is(rest.first(), "as") {
        paths.push(vec!["*".into()]);
    }
}

fn step(rest: &[TokenTree], mut path: Vec<String>, paths: &mut Vec<Vec<String>>) {
    match rest.first() {
        Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
            let items: Vec<_> = group.stream().into_iter().collect();
            return items
                .split(|it| is(Some(it), ","))
                .for_each(|it| step(it, path.clone(), paths));
        }
        None => return,
        first if is(first, "super") => _ = path.pop(),
        first if is(first, "self") => {}
        Some(name) => path.push(name.to_string()),
    }
    follow(&rest[1..], path, paths);
}

fn paths_reached(code: &str, here: &[String]) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    reached(code.parse().unwrap(), here, &mut paths);
    paths
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Each module that is not a test, with its code.
fn modules() -> Vec<(Vec<String>, String)> {
    let files = sources(&root()).into_iter().filter(|it| it.extension() == Some("rs".as_ref()));
    let module = |file: PathBuf| {
        let path = file.strip_prefix(root()).unwrap().with_extension("");
        let steps = path.iter().map(|it| it.to_str().unwrap().to_owned()).filter(|it| it != "mod");
        (steps.collect::<Vec<_>>(), fs::read_to_string(file).unwrap())
    };
    files
        .map(module)
        .filter(|(path, _)| !path.iter().any(|it| ["tests", "lib", "main"].contains(&&**it)))
        .collect()
}

/// What each module names, with what `lib.rs` exports traced to where it is defined.
pub fn imports() -> Vec<(Vec<String>, Vec<String>)> {
    let library =
        fs::read_to_string(root().join("lib.rs")).unwrap().replace("pub use ", "use crate::");
    let exports: BTreeMap<_, _> =
        paths_reached(&library, &[]).into_iter().map(|it| (it[it.len() - 1].clone(), it)).collect();
    let mut imports = Vec::new();
    for (module, code) in modules() {
        let paths = paths_reached(&code, &module).into_iter();
        imports
            .extend(paths.map(|it| (module.clone(), exports.get(&it[0]).cloned().unwrap_or(it))));
    }
    assert!(imports.len() > 1000);
    imports
}

#[test]
fn every_spelling_of_an_import_is_seen() {
    let here = ["early".to_owned(), "file".to_owned()];
    for (code, name) in [
        ("use crate::late::X;", "late"),
        ("use crate :: late;", "late"),
        ("use crate::{\n late::{X, Y} };", "late"),
        ("use {crate::late as early};", "late"),
        ("use super::super::late::X;", "late"),
        ("use super::{super::{late}};", "late"),
        ("use self::super::super::late;", "late"),
        ("mod inner { use super::super::super::late; }", "late"),
        ("fn f() { println!(\"{}\", crate::Late::default()) }", "Late"),
        ("macro_rules! m { () => { $crate::late::f() } }", "late"),
        ("struct S { field: (u8, crate::late::X) }", "late"),
        ("use crate::*;", "*"),
        ("use crate as root;", "*"),
        ("use crate::{self as root};", "*"),
        ("extern crate self as root;", "*"),
    ] {
        assert_eq!(paths_reached(code, &here)[0][0], name, "{code}");
    }
    let harmless = "// crate::late\npub(crate) fn f() { \"crate::late\"; super::g() }\n\
                    mod tests { use crate::late; }";
    assert_eq!(paths_reached(harmless, &here), [["early", "g"]]);
}

#[test]
fn each_module_uses_only_those_declared_before_it() {
    let (imports, mut faults) = (imports(), Vec::new());
    for (file, parent) in
        [("lib.rs", &[][..]), ("read/mod.rs", &["read"]), ("judge/mod.rs", &["judge"])]
    {
        let code = fs::read_to_string(root().join(file)).unwrap();
        let declared = code.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
        let order: BTreeMap<_, _> = declared.zip(0..).collect();
        assert!(order.len() > 5);
        let depth = parent.len();
        let is_inside = |path: &[String]| path.len() > depth && path[..depth] == *parent;
        for (module, path) in imports.iter().filter(|(a, b)| is_inside(a) && is_inside(b)) {
            if order.get(&*path[depth]).is_none_or(|&at| at > order[&*module[depth]]) {
                faults.push(format!("{} uses {}", module.join("::"), path.join("::")));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn reports_import_no_loader_and_judging_reads_nothing() {
    for (module, path) in imports() {
        let (module, path) = (module.join("::"), path.join("::"));
        let is_view = module.starts_with("report") || module.starts_with("cli");
        assert!(!(is_view && path.starts_with("judge::loader")), "{module} uses {path}");
    }
    for (module, code) in modules().into_iter().filter(|(module, _)| module[0] == "judge") {
        let code = code.split("#[cfg(test)]").next().unwrap();
        let touches_files = ["std::fs", "fs::", "File::", "read_text", "std::env", "std::process"];
        assert!(!touches_files.iter().any(|it| code.contains(&format!(" {it}"))), "{module:?}");
    }
}

/// `Table::new` takes `Facts`, whose field is private, so this leaves no way round them.
#[test]
fn only_the_support_table_replays_a_loader() {
    let is_replay =
        |path: &[String]| path.starts_with(&["judge", "loader", "replay"].map(String::from));
    let mut users: Vec<_> =
        imports().into_iter().filter(|(_, it)| is_replay(it)).map(|it| it.0.join("::")).collect();
    users.retain(|module| !module.starts_with("judge::loader"));
    assert_eq!(users, ["judge::support::row"]);
}

#[test]
fn no_table_is_built_from_facts_that_were_not_read() {
    let policy = Policy::from_toml("gpus = ['H100']").unwrap();
    for depth in [Depth::Targets, Depth::Names, Depth::Host, Depth::Bodies] {
        let mut options = policy.scan_options();
        options.depth = depth;
        let report = policy.check(&fatscope::scan(&[testdata("cuda/healthy.so")], &options));
        let expected =
            if depth == Depth::Bodies { (Verdict::Pass, 1) } else { (Verdict::Incomplete, 0) };
        assert_eq!((report.verdict(), report.coverage.rows.len()), expected, "{depth:?}");
    }
}
