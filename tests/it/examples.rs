//! Every `console` example on `testdata/` in the README and the docs is real output.
//! `UPDATE_EXAMPLES=1 cargo test examples` rewrites them.

use std::fs;
use std::path::Path;

use crate::support::fatscope;

const OPENING: &str = "```console\n";

/// The page with each example's output as the program gives it now, and how many it has.
fn refreshed(page: &str, root: &Path) -> (String, usize) {
    let mut blocks = page.split(OPENING);
    let (mut text, mut count) = (blocks.next().unwrap().to_owned(), 0);
    for block in blocks {
        text += OPENING;
        let (line, _) = block.split_once('\n').unwrap();
        let command = line.strip_prefix("$ fatscope ").filter(|line| line.contains("testdata/"));
        let Some(arguments) = command else {
            text += block;
            continue;
        };
        let output = fatscope().current_dir(root).args(shlex::split(arguments).unwrap()).output();
        let printed = String::from_utf8(output.unwrap().stdout).unwrap();
        text += &format!("{line}\n{printed}{}", &block[block.find("```").unwrap()..]);
        count += 1;
    }
    (text, count)
}

#[test]
fn examples_show_what_the_program_prints() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut examples = 0;
    for path in
        docs.filter(|path| path.extension() == Some("md".as_ref())).chain([root.join("README.md")])
    {
        let page = fs::read_to_string(&path).unwrap();
        let (expected, count) = refreshed(&page, root);
        examples += count;
        if std::env::var_os("UPDATE_EXAMPLES").is_some() {
            fs::write(&path, expected).unwrap();
        } else {
            assert_eq!(page, expected, "{} is out of date", path.display());
        }
    }
    assert!(examples >= 4);
}

#[test]
fn the_readmes_first_command_catches_the_bug() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let readme = fs::read_to_string(root.join("README.md")).unwrap().replace("\\\n", "");
    let arguments =
        readme.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap();
    let output =
        fatscope().current_dir(root).args(shlex::split(arguments).unwrap()).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8(output.stdout).unwrap().contains("libbackend.so has no code for spir64")
    );
}
