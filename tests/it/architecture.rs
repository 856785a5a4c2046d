//! No stage imports a later one.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(Some(path.to_owned()).filter(|path| path.is_file())),
    }
}

#[test]
fn each_module_uses_only_those_declared_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let library = fs::read_to_string(root.join("lib.rs")).unwrap();
    let declared =
        library.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod "));
    let modules: Vec<_> = declared.map(|name| name.trim_end_matches(';')).collect();
    assert!(modules.len() > 10);
    for (position, module) in modules.iter().enumerate() {
        for file in
            [sources(&root.join(module)), sources(&root.join(format!("{module}.rs")))].concat()
        {
            let text = fs::read_to_string(&file).unwrap_or_default();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let is_test = file
                .components()
                .any(|part| part.as_os_str().to_string_lossy().starts_with("tests"));
            for later in modules[position + 1..].iter().filter(|_| !is_test) {
                assert!(
                    !code.contains(&format!("crate::{later}::")),
                    "{} uses {later}",
                    file.display()
                );
            }
        }
    }
}
