//! `--root`: a folder that stands for `/`, so that links and library paths stay inside it.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// The default is the machine's own.
#[derive(Clone, Default)]
pub(crate) struct Root(Option<PathBuf>);

impl Root {
    pub(crate) fn at(folder: &Path) -> io::Result<Self> {
        let folder = fs::canonicalize(folder)?;
        if folder.is_dir() {
            Ok(Self(Some(folder)))
        } else {
            Err(io::ErrorKind::NotADirectory.into())
        }
    }

    /// Where a path that was written inside the root lies for us.
    pub(crate) fn place(&self, path: &Path) -> PathBuf {
        match (&self.0, path.strip_prefix("/")) {
            (Some(root), Ok(relative)) => root.join(relative),
            _ => path.to_owned(),
        }
    }

    /// The path to open for one that the user gave, which may lead out of the root by `..`.
    pub(super) fn follow_argument(&self, path: &Path) -> io::Result<PathBuf> {
        let steps: Vec<_> = path.components().collect();
        let Some(last) = steps.iter().rposition(|step| *step == Component::ParentDir) else {
            return self.follow(path);
        };
        let (before, after) = steps.split_at(last + 1);
        match self.0 {
            Some(_) => self.follow(
                &fs::canonicalize(PathBuf::from_iter(before))?.join(PathBuf::from_iter(after)),
            ),
            None => Ok(path.to_owned()),
        }
    }

    /// The path to open, with every link inside the root followed as it would be after `chroot`.
    pub(crate) fn follow(&self, path: &Path) -> io::Result<PathBuf> {
        let Some(root) = &self.0 else { return Ok(path.to_owned()) };
        let steps =
            |path: &Path| -> Vec<OsString> { path.iter().rev().map(ToOwned::to_owned).collect() };
        let mut ahead = steps(path);
        let mut reached = if path.has_root() { PathBuf::new() } else { fs::canonicalize(".")? };
        let mut links = 0;
        while let Some(step) = ahead.pop() {
            if step == ".." {
                if reached != *root {
                    reached.pop();
                }
            } else if step != "." {
                reached.push(step);
                if fs::symlink_metadata(&reached)?.is_symlink() {
                    links += 1;
                    if links > MOST_LINKS {
                        return Err(io::Error::other("too many levels of symbolic links"));
                    }
                    let target = fs::read_link(&reached)?;
                    reached.pop();
                    ahead.extend(steps(&if reached.starts_with(root) {
                        self.place(&target)
                    } else {
                        target
                    }));
                }
            }
        }
        Ok(reached)
    }
}
