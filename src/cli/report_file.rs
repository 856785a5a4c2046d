//! Writes `--report` files and updated policies whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};

use super::values::ReportFile;
use crate::inventory::Depth;
use crate::read::scan::{ScanOptions, scan};

const POLICY_NAMES: [&str; 2] = ["fatscope.toml", "pyproject.toml"];

/// Refuses, before anything is scanned, reports that could not be written or would destroy a file.
pub(super) fn validate(reports: &[ReportFile], inputs: &[PathBuf]) -> Result<(), String> {
    for (index, report) in reports.iter().enumerate() {
        let refuse = |why: &str| Err(failure("report", &report.path, why));
        let path = resolved(&report.path);
        if path.is_dir() {
            return refuse("it is a folder");
        } else if !folder_of(&path).is_dir() {
            return refuse("its folder does not exist");
        } else if inputs.iter().any(|input| resolved(input) == path) {
            return refuse("it is one of the inputs");
        } else if path.is_file()
            && path
                .file_name()
                .is_some_and(|name| POLICY_NAMES.iter().any(|it| name.eq_ignore_ascii_case(it)))
        {
            return refuse("it is where a policy is kept");
        } else if is_scannable(&path) {
            return refuse("it is a binary or a package");
        } else if !is_appended_to(&path)
            && reports[..index].iter().any(|r| resolved(&r.path) == path)
        {
            return refuse("two reports name it");
        }
    }
    Ok(())
}

/// A scan may reach such a file through a folder, a link or `--with-libs`. An earlier report in a
/// scanned folder is not one, and may be replaced.
fn is_scannable(path: &Path) -> bool {
    let options = ScanOptions { depth: Depth::Targets, ..ScanOptions::default() };
    let has_content = fs::symlink_metadata(path).is_ok_and(|it| it.is_file() && it.len() > 0);
    has_content && scan(&[path], &options).unrecognised.is_empty()
}

/// `what` is the kind of file, for the error.
pub(super) fn write(
    what: &str,
    path: &Path,
    render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), String> {
    let destination = resolved(path);
    let written = if is_appended_to(&destination) {
        append(path, render)
    } else {
        without_interruption(|| replace(&destination, render))
    };
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(failure(what, path, &error.kind().to_string()))
        }
        _ => Ok(()),
    }
}

fn failure(what: &str, path: &Path, why: &str) -> String {
    format!("cannot write the {what} {}: {why}", path.display())
}

/// Follows links, so that renaming replaces the file and not the link to it.
fn resolved(path: &Path) -> PathBuf {
    let in_real_folder = || Some(fs::canonicalize(folder_of(path)).ok()?.join(path.file_name()?));
    match fs::canonicalize(path) {
        // /dev/stdout leads to whatever file the shell has open, which is not ours to replace.
        Ok(real) if !path.starts_with("/dev") => real,
        _ => in_real_folder().unwrap_or_else(|| path.to_owned()),
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Devices and pipes cannot be replaced, and GitHub's job summary collects a whole step's output.
fn is_appended_to(path: &Path) -> bool {
    let summary = std::env::var_os("GITHUB_STEP_SUMMARY");
    fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_file())
        || summary.is_some_and(|summary| resolved(summary.as_ref()) == path)
}

fn append(path: &Path, render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut report = Vec::new();
    render(&mut report)?;
    File::options().append(true).create(true).open(path)?.write_all(&report)
}

fn replace(path: &Path, render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok().map(|metadata| metadata.permissions());
    if existing.as_ref().is_some_and(fs::Permissions::readonly) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    // Created as any other file is, where a temporary one would be private to its owner.
    let create = |path: &Path| File::create_new(path);
    let draft = tempfile::Builder::new().prefix(".fatscope-").make_in(folder_of(path), create)?;
    let mut out = BufWriter::with_capacity(64 << 10, draft.as_file());
    render(&mut out)?;
    out.into_inner()?;
    if let Some(permissions) = existing {
        draft.as_file().set_permissions(permissions)?;
    }
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Holds Ctrl-C back until `work` is done, since it would leave the draft behind.
fn without_interruption<T>(work: impl FnOnce() -> T) -> T {
    static SIGNALS: LazyLock<(Arc<AtomicBool>, Arc<AtomicUsize>)> = LazyLock::new(|| {
        let (may_stop, pending) = (Arc::new(AtomicBool::new(true)), Arc::default());
        for signal in [SIGINT, SIGTERM] {
            // If these fail, the signal keeps its usual effect.
            if signal_hook::flag::register_conditional_default(signal, may_stop.clone()).is_ok() {
                let _ = signal_hook::flag::register_usize(
                    signal,
                    Arc::clone(&pending),
                    signal as usize,
                );
            }
        }
        (may_stop, pending)
    });
    let (may_stop, pending) = &*SIGNALS;
    may_stop.store(false, SeqCst);
    let result = work();
    may_stop.store(true, SeqCst);
    if let signal @ 1.. = pending.load(SeqCst) {
        let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
    }
    result
}
