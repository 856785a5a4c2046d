//! Tells the libraries that auditwheel or delvewheel copied into a wheel from the project's own.
//!
//! The tools leave plain marks of a copy, but they also copy a project's own library if it was built
//! apart from the extension. Only its name shows that, so one named after the project counts as its own.

use crate::inventory::{Artifact, ArtifactKind};

/// Words that the names of unrelated projects share.
const COMMON_WORDS: &[&str] = &[
    "amd", "core", "cpu", "cuda", "gpu", "hip", "intel", "nvidia", "python", "rocm", "sycl", "xpu",
];
/// auditwheel adds 8 hexadecimal digits to a name, and delvewheel 32.
const HASH_LENGTHS: [usize; 2] = [8, 32];

pub(super) fn is_bundled(path: &str, artifact: &Artifact) -> bool {
    let mut names = path.rsplit(['/', '\\']);
    let (Some(file), Some(folder)) = (names.next(), names.next()) else { return false };
    let project = artifact.project.as_deref().unwrap_or_default();
    matches!(artifact.kind, ArtifactKind::Wheel | ArtifactKind::Installed)
        && was_copied(folder, file)
        && !is_named_after(file, project)
}

/// Both write to `PROJECT.libs`. auditwheel once used `.libs`, which is also libtool's folder.
fn was_copied(folder: &str, file: &str) -> bool {
    let is_hash = |part: &str| {
        HASH_LENGTHS.contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    if folder.starts_with(".libs") {
        file.split(['-', '.']).skip(1).any(is_hash)
    } else {
        folder.ends_with(".libs")
    }
}

fn is_named_after(file: &str, project: &str) -> bool {
    let stem = file.split('.').next().unwrap_or(file).to_ascii_lowercase();
    words(&stem).any(|word| words(project).any(|own| own == word))
}

/// The telling words of a name, without `lib`, `py` or a version.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let words = name.split(['-', '_']).filter(|word| !COMMON_WORDS.contains(word));
    let bare = words.map(|word| {
        let word = word.strip_prefix("lib").unwrap_or(word);
        word.strip_prefix("py")
            .unwrap_or(word)
            .trim_end_matches(|letter: char| letter.is_ascii_digit())
    });
    bare.filter(|word| word.len() > 2 && !COMMON_WORDS.contains(word))
}
