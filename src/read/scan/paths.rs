//! Paths on disk and inside packages, compared as text with `/` between names.

use std::path::Path;

/// As the walk spells it: without a leading `./`.
pub(super) fn to_text(path: &Path) -> String {
    let path =
        path.strip_prefix(".").ok().filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(path);
    crate::bytes::to_text(path.as_os_str().as_encoded_bytes())
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// The last step of a nested path: where a file lies in its innermost package, or on disk.
pub(super) fn innermost(path: &[String]) -> &str {
    path.last().map_or("", String::as_str)
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Where `relative` leads from the folder that holds `file`, without asking the file system.
pub(super) fn beside(file: &str, relative: &str) -> String {
    let folder = &file[..file.len() - file_name(file).len()];
    let mut steps = Vec::new();
    for step in folder.split('/').chain(relative.split('/')) {
        match step {
            "" | "." => {}
            ".." if steps.last().is_some_and(|last| *last != "..") => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

/// The same path as `beside` would spell it.
pub(super) fn normal(path: &str) -> String {
    beside("", path)
}
