//! Writes `--report` files and updated policies whole or not at all, and destroys no other file.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::flag;

use super::earlier_report::{Content, content};
use super::values::ReportFile;
use crate::read::paths::folder_of;
use crate::read::storage::stop_signals;
use crate::report::Format;

const POLICY_NAMES: [&str; 2] = ["fatscope.toml", "pyproject.toml"];
const SAVED_INVENTORY: &str = "it is a saved inventory; remove it first, or name another file";
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// A report's place, with the permissions of the file that stood there.
pub(super) struct Claim {
    pub(super) report: ReportFile,
    permissions: Option<Permissions>,
}

/// Refuses, before anything is scanned, reports that could not be written or would destroy a file.
/// Earlier verdicts go at once, so that none outlives a run that ends without its own.
pub(super) fn claim(
    reports: &[ReportFile],
    inputs: &[PathBuf],
    is_listing: bool,
) -> Result<Vec<Claim>, String> {
    let claim = |(index, report): (usize, &ReportFile)| {
        let path = resolved(&report.path);
        let permissions = fs::metadata(&path).ok().map(|file| file.permissions());
        let is_policy = |name| path.file_name().is_some_and(|it| it.eq_ignore_ascii_case(name));
        let refuse = |why: &str| Err(failure("report", &report.path, why));
        if path.is_dir() {
            return refuse("it is a folder");
        } else if !folder_of(&path).is_dir() {
            return refuse("its folder does not exist");
        } else if inputs.iter().any(|input| resolved(input) == path) {
            return refuse("it is one of the inputs");
        } else if POLICY_NAMES.into_iter().any(is_policy) {
            return refuse("it is where a policy is kept");
        } else if !is_appended_to(&path) {
            match content(&path) {
                _ if reports[..index].iter().any(|it| resolved(&it.path) == path) => {
                    return refuse("two reports name it");
                }
                Content::Other => {
                    return refuse(
                        "it is not an earlier report; remove it first, or name another file",
                    );
                }
                Content::Inventory { .. } if !is_listing || report.format != Format::Json => {
                    return refuse(SAVED_INVENTORY);
                }
                _ => {
                    withdraw(&path).or_else(|error| refuse(&error.kind().to_string()).map(drop))?
                }
            }
        }
        Ok(Claim { report: report.clone(), permissions })
    };
    // One refusal must not keep the verdicts after it in place.
    Vec::from_iter(reports.iter().enumerate().map(claim)).into_iter().collect()
}

/// For a command line that could not be parsed.
pub(super) fn withdraw_named_in(words: &[OsString]) {
    for pair in words.windows(2) {
        let word = pair[1].to_str().unwrap_or_default();
        let value = word.strip_prefix("--report=").or((pair[0] == "--report").then_some(word));
        let path = value.and_then(|value| value.split_once('=')).map(|it| resolved(it.1.as_ref()));
        // The mistake in the command line is what gets reported.
        let _ = path.filter(|path| !is_appended_to(path)).map(|path| withdraw(&path));
    }
}

fn withdraw(path: &Path) -> io::Result<()> {
    refuse_read_only(path)?;
    if content(path) == Content::Verdict { fs::remove_file(path) } else { Ok(()) }
}

fn refuse_read_only(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(file) if file.permissions().readonly() => Err(io::ErrorKind::PermissionDenied.into()),
        _ => Ok(()),
    }
}

impl Claim {
    pub(super) fn write(
        &self,
        render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), String> {
        write_keeping("report", &self.report.path, self.permissions.clone(), render)
    }
}

/// `what` is the kind of file, for the error.
pub(super) fn write(
    what: &str,
    path: &Path,
    render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), String> {
    write_keeping(what, path, fs::metadata(path).ok().map(|file| file.permissions()), render)
}

fn write_keeping(
    what: &str,
    path: &Path,
    permissions: Option<Permissions>,
    render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), String> {
    let destination = resolved(path);
    let written = if is_appended_to(&destination) {
        append(path, render)
    } else {
        without_interruption(|| replace(&destination, permissions, render))
    };
    written.or_else(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        io::ErrorKind::Other => Err(failure(what, path, &error.to_string())),
        kind => Err(failure(what, path, &kind.to_string())),
    })
}

fn failure(what: &str, path: &Path, why: &str) -> String {
    format!("cannot write the {what} {}: {why}", path.display())
}

/// Follows links, so that renaming replaces the file and not the link to it.
fn resolved(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        if let (Ok(folder), Some(name)) = (fs::canonicalize(folder_of(&path)), path.file_name()) {
            path = folder.join(name);
        }
        match fs::read_link(&path) {
            // /dev/stdout leads to whatever file the shell has open, which is not ours to replace.
            Ok(target) if !path.starts_with("/proc") => path = folder_of(&path).join(target),
            _ => break,
        }
    }
    path
}

/// Devices and pipes cannot be replaced, and GitHub's job summary collects a whole step's output.
fn is_appended_to(path: &Path) -> bool {
    let summary = std::env::var_os("GITHUB_STEP_SUMMARY");
    fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_file())
        || path.starts_with("/dev/fd")
        || summary.is_some_and(|summary| resolved(summary.as_ref()) == path)
}

fn append(path: &Path, render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut report = Vec::new();
    render(&mut report)?;
    File::options().append(true).create(true).open(path)?.write_all(&report)
}

fn replace(
    path: &Path,
    permissions: Option<Permissions>,
    render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    refuse_read_only(path)?;
    // Created as any other file is, where a temporary one would be private to its owner.
    let create = |path: &Path| File::create_new(path);
    let draft = tempfile::Builder::new().prefix(".fatscope-").make_in(folder_of(path), create)?;
    let mut out = BufWriter::with_capacity(64 << 10, draft.as_file());
    render(&mut out)?;
    out.into_inner()?;
    let with_names = Content::Inventory { has_names: true };
    if content(path) == with_names && content(draft.path()) != with_names {
        return Err(io::Error::other(SAVED_INVENTORY));
    }
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Holds Ctrl-C and its kin back until `work` is done, since they would leave the draft behind.
fn without_interruption<T>(work: impl FnOnce() -> T) -> T {
    static SIGNALS: LazyLock<(Arc<AtomicBool>, Arc<AtomicUsize>)> = LazyLock::new(|| {
        let (may_stop, pending) = (Arc::new(AtomicBool::new(true)), Arc::default());
        for signal in stop_signals() {
            // If these fail, the signal keeps its usual effect.
            if flag::register_conditional_default(signal, may_stop.clone()).is_ok() {
                let _ = flag::register_usize(signal, Arc::clone(&pending), signal as usize);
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
