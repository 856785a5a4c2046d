//! The output folder. Images wait in a hidden one inside it until the scan has named them all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, PoisonError, RwLock, Weak};
use std::time::Duration;

use tempfile::{TempDir, TempPath};

use crate::read::storage::stop_signals;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);

pub(super) struct Folder {
    path: PathBuf,
    /// Locked for writing only to be removed, so that no file appears in it meanwhile.
    drafts: RwLock<Option<Drafts>>,
    next_ticket: AtomicU32,
    /// Why the first write failed. A full disk would fail the other thousands too.
    failure: OnceLock<String>,
}

/// Dropping this removes everything that was made, but for published files and their folders.
struct Drafts {
    folder: TempDir,
    _made: MadeFolders,
}

/// Innermost first.
struct MadeFolders(Vec<PathBuf>);

impl Drop for MadeFolders {
    fn drop(&mut self) {
        self.0.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

impl Drafts {
    fn new(output: &Path) -> io::Result<Self> {
        let missing = output.ancestors().take_while(|folder| folder.symlink_metadata().is_err());
        let made = MadeFolders(missing.map(Path::to_owned).collect());
        if output.exists() && !output.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        fs::create_dir_all(output)?;
        let folder = tempfile::Builder::new().prefix(".fatscope-").tempdir_in(output)?;
        Ok(Self { folder, _made: made })
    }

    fn path(&self, ticket: u32) -> PathBuf {
        self.folder.path().join(ticket.to_string())
    }
}

impl Folder {
    pub(super) fn open(path: &Path) -> Result<Arc<Self>, String> {
        let pending = catch_signals();
        let drafts = Drafts::new(path).map_err(|error| cannot_write(path, &error))?;
        let folder = Arc::new(Self {
            path: path.to_owned(),
            drafts: RwLock::new(Some(drafts)),
            next_ticket: AtomicU32::new(0),
            failure: OnceLock::new(),
        });
        let watched = Arc::downgrade(&folder);
        match std::thread::Builder::new().spawn(move || clean_up_on_signal(&watched, &pending)) {
            Ok(_) => Ok(folder),
            Err(error) => Err(format!("cannot start a thread: {error}")),
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// Writes a draft and gives its ticket. `publish` reports a failure.
    pub(super) fn store(&self, bytes: &[u8]) -> Option<u32> {
        let drafts = self.drafts.read().unwrap_or_else(PoisonError::into_inner);
        let ticket = self.next_ticket.fetch_add(1, SeqCst);
        let written = File::create_new(drafts.as_ref()?.path(ticket))
            .and_then(|mut file| file.write_all(bytes));
        let fail = |error| self.failure.get_or_init(|| cannot_write(&self.path, &error));
        written.map(|()| ticket).map_err(fail).ok()
    }

    /// Gives every draft its name, or none of them. Returns their size.
    pub(super) fn publish(&self, files: &[(u32, String)]) -> Result<u64, String> {
        // A signal waits for this lock, and so for the outcome.
        let mut lock = self.drafts.write().unwrap_or_else(PoisonError::into_inner);
        let drafts = lock.take().ok_or("interrupted")?;
        if let Some(failure) = self.failure.get() {
            return Err(failure.clone());
        }
        let mut bytes = 0;
        for (done, (ticket, name)) in files.iter().enumerate() {
            let path = self.path.join(name);
            match rename_unless_taken(drafts.path(*ticket), &path) {
                Ok(size) => bytes += size,
                Err(error) => {
                    for (_, name) in &files[..done] {
                        let _ = fs::remove_file(self.path.join(name));
                    }
                    return Err(cannot_write(&path, &error));
                }
            }
        }
        Ok(bytes)
    }
}

/// A link takes its name too, whether or not it leads anywhere. Gives the file's size.
fn rename_unless_taken(draft: PathBuf, path: &Path) -> io::Result<u64> {
    let size = fs::metadata(&draft)?.len();
    TempPath::try_from_path(draft)?.persist_noclobber(path)?;
    Ok(size)
}

fn cannot_write(path: &Path, error: &io::Error) -> String {
    let path = path.display();
    match error.kind() {
        io::ErrorKind::AlreadyExists => {
            format!("{path} already exists, so nothing was written; give --output an empty folder")
        }
        kind => format!("cannot write to {path}: {kind}; nothing was written"),
    }
}

/// Gives the number of the signal that has arrived, or 0. One that cannot be caught acts as usual.
fn catch_signals() -> Arc<AtomicUsize> {
    let pending = Arc::default();
    for signal in stop_signals() {
        let _ = signal_hook::flag::register_usize(signal, Arc::clone(&pending), signal as usize);
    }
    pending
}

fn clean_up_on_signal(folder: &Weak<Folder>, pending: &AtomicUsize) {
    while pending.load(SeqCst) == 0 {
        std::thread::sleep(SIGNAL_INTERVAL);
    }
    let folder = folder.upgrade();
    let mut lock = folder.as_ref().and_then(|folder| folder.drafts.write().ok());
    drop(lock.as_mut().and_then(|drafts| drafts.take()));
    let _ = signal_hook::low_level::emulate_default_handler(pending.load(SeqCst) as i32);
}
