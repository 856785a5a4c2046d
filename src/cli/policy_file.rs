//! Finds and reads the policy, before anything is scanned.

use std::path::{Path, PathBuf};

use crate::input::Input;
use crate::judge::policy::{Flags, OWN_FILE, PYPROJECT, Policy, PolicyFile, near_miss};
use crate::read::build_dir;
use crate::text_file::read_text;

const MAX_BYTES: u64 = 16 << 20;
/// What marks the root of a repository, above which a policy would be another project's.
const REPOSITORIES: [&str; 3] = [".git", ".hg", ".jj"];

/// The error is ready to print.
pub(crate) fn load(flags: &Flags) -> Result<Policy, String> {
    let file = match &flags.policy {
        Some(path) => open(path, &Input::Path(path).read_text(MAX_BYTES)?)?,
        None if flags.no_policy => PolicyFile::default(),
        None => find()?,
    };
    let build = flags.build_dir.as_deref().map(build_dir::read).transpose()?;
    let cache = flags.cmake_cache.as_deref().map(build_dir::read_cache).transpose()?;
    Policy::new(file, flags, (build, cache))
}

fn open(path: &Path, text: &str) -> Result<PolicyFile, String> {
    let name = path.display();
    // A failed `init > fatscope.toml` leaves this behind.
    if text.trim().is_empty() {
        return Err(format!("{name} is empty; write it with `fatscope init`, or remove it"));
    }
    parse(path, text)?.ok_or_else(|| format!("{name} has no [tool.fatscope] table"))
}

fn parse(path: &Path, text: &str) -> Result<Option<PolicyFile>, String> {
    let below = || {
        let (here, folder) =
            (Path::new(".").canonicalize(), path.with_file_name(".").canonicalize());
        let steps = here.ok()?.strip_prefix(folder.ok()?).ok()?.to_owned();
        Some(Vec::from_iter(steps.iter().map(|it| it.to_string_lossy())).join("/"))
    };
    PolicyFile::parse(&path.display().to_string(), text, &below().unwrap_or_default())
}

/// The policy of the working directory, or of the nearest folder above it that has one.
fn find() -> Result<PolicyFile, String> {
    let depth = std::env::current_dir().map_or(1, |here| here.ancestors().count());
    let mut folder = PathBuf::new();
    for _ in 0..depth {
        if let Some(policy) = find_in(&folder)? {
            return Ok(policy);
        } else if REPOSITORIES.iter().any(|name| exists(&folder.join(name))) {
            break;
        }
        folder.push("..");
        if is_shared(&folder) {
            break;
        }
    }
    Ok(PolicyFile::default())
}

/// Anyone may leave a file in a folder such as `/tmp`, which has the sticky bit.
fn is_shared(folder: &Path) -> bool {
    #[cfg(unix)]
    let mode = folder.metadata().map_or(0, |it| std::os::unix::fs::MetadataExt::mode(&it));
    #[cfg(not(unix))]
    let mode = folder.metadata().map_or(0, |_| 0);
    mode & 0o1002 == 0o1002
}

/// A dangling link is an error to report, not an absent policy.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn find_in(folder: &Path) -> Result<Option<PolicyFile>, String> {
    let read = |path: &Path| exists(path).then(|| read_text(path, MAX_BYTES)).transpose();
    let (own, pyproject) = (folder.join(OWN_FILE), folder.join(PYPROJECT));
    // Another tool's syntax error is none of our business.
    let table = read(&pyproject)?.filter(|text| near_miss::may_mean_us(text));
    match (read(&own)?, table.map(|text| parse(&pyproject, &text)).transpose()?.flatten()) {
        (Some(_), Some(_)) => Err(format!(
            "{} and {} both hold a policy; merge them, or name one with --policy",
            own.display(),
            pyproject.display()
        )),
        (Some(text), None) => open(&own, &text).map(Some),
        (None, Some(policy)) => Ok(Some(policy)),
        (None, None) => refuse_near_misses(folder).map(|()| None),
    }
}

fn refuse_near_misses(folder: &Path) -> Result<(), String> {
    let entries = std::fs::read_dir(folder.join(".")).into_iter().flatten().flatten();
    let near = entries.filter(|it| near_miss::is_near_file(&it.file_name().to_string_lossy()));
    match near.map(|it| folder.join(it.file_name())).filter(|path| !path.is_dir()).min() {
        Some(path) => Err(format!(
            "{} is not read; rename it to {OWN_FILE}, name it with --policy, or pass --no-policy",
            path.display()
        )),
        None => Ok(()),
    }
}
