//! Paths on disk and inside packages, compared as text with `/` between names, on Windows too.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

/// As the first step of a nested path spells it.
pub(super) fn to_text(path: &Path) -> String {
    let text = crate::bytes::to_text(path.as_os_str().as_encoded_bytes());
    match without_leading_dot(&text.replace(MAIN_SEPARATOR, "/")) {
        "" => ".".to_owned(),
        trimmed => trimmed.to_owned(),
    }
}

/// Makes a path relative if the nested path that led to it is, so that no report says where a
/// project was checked out. The system's files keep their usual names.
pub(super) fn spelled_like(origin: &[String], found: PathBuf) -> PathBuf {
    let is_relative = origin.first().is_some_and(|it| Path::new(it).is_relative());
    let Some(here) = Path::new(".").canonicalize().ok().filter(|_| is_relative) else {
        return found;
    };
    let is_near =
        |folder: &&Path| *folder == here || (folder.parent().is_some() && *folder != "/usr");
    let mut folders = here.ancestors().take_while(is_near).enumerate();
    let from = |(up, folder)| {
        Some(PathBuf::from_iter(vec![".."; up]).join(found.strip_prefix(folder).ok()?))
    };
    folders.find_map(from).unwrap_or(found)
}

pub(super) fn without_leading_dot(mut path: &str) -> &str {
    while let Some(rest) = path.strip_prefix("./") {
        path = rest.trim_start_matches('/');
    }
    path
}

/// The last step of a nested path: where a file lies in its innermost package, or on disk.
pub(super) fn innermost(path: &[String]) -> &str {
    path.last().map_or("", String::as_str)
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `.` for a bare name.
pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where `relative` leads from the folder that holds `file`.
pub(super) fn beside(file: &str, relative: &str) -> String {
    normal(&format!("{}/{relative}", &file[..file.len() - file_name(file).len()]))
}

/// Without `.`, inner `..` or needless slashes, and without asking the file system.
pub(super) fn normal(path: &str) -> String {
    let mut steps = Vec::new();
    for step in path.split('/') {
        match step {
            "" | "." => {}
            ".." if steps.last().is_some_and(|last| *last != "..") => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

/// The same inside a package, at whose root `..` stays.
pub(super) fn normal_inside(path: &str) -> String {
    Vec::from_iter(normal(path).split('/').skip_while(|&step| step == "..")).join("/")
}
