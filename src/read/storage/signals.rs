//! The signals that files cause or suffer from. Only a program may ask for these: a library leaves
//! signals alone.

use std::ffi::c_int;

use signal_hook::consts::{SIGINT, SIGTERM};

/// Is given the file's path where the system tells it.
pub(crate) type LastWords = fn(Option<String>) -> !;

/// Has `last_words` end the process in place of `SIGBUS`, when the bytes of a mapped file are gone
/// because it was cut short or its disk failed. Windows does not let a mapped file shrink.
///
/// Also makes a write past `ulimit -f` fail as on a full disk, in place of ending the process.
pub(crate) fn catch_file_signals(last_words: LastWords) {
    #[cfg(unix)]
    unix::install(last_words);
    #[cfg(not(unix))]
    let _ = last_words;
}

/// The signals that would stop this process, so not those that `nohup` or a shell has it ignore.
pub(crate) fn stop_signals() -> Vec<c_int> {
    #[cfg(unix)]
    return [SIGINT, SIGTERM, libc::SIGHUP, libc::SIGQUIT]
        .into_iter()
        .filter(unix::is_heeded)
        .collect();
    #[cfg(not(unix))]
    vec![SIGINT, SIGTERM]
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod unix {
    use std::ffi::{c_int, c_void};
    use std::sync::{Mutex, OnceLock};

    use super::LastWords;

    static LAST_WORDS: OnceLock<LastWords> = OnceLock::new();

    /// signal-hook would call the standard library's handler first, which lets the signal kill us.
    pub(super) fn install(last_words: LastWords) {
        LAST_WORDS.get_or_init(|| last_words);
        // SAFETY: zeros are a valid `sigaction`, and the handler has the form that `SA_SIGINFO` asks
        // for. A fault comes from our own read of a map, never from inside the allocator or under a
        // lock that the handler needs, so it may do more than the handler of another signal.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO;
            libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut());
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        }
    }

    pub(super) fn is_heeded(&signal: &c_int) -> bool {
        // SAFETY: zeros are a valid `sigaction`, and without a new action the call only reads.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction != libc::SIG_IGN
        }
    }

    extern "C" fn handle(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // Several threads may read the same file, and only one should speak.
        static FIRST: Mutex<()> = Mutex::new(());
        let _first = FIRST.lock();
        // SAFETY: the system passes a valid `siginfo_t`.
        let address = unsafe { (*info).si_addr() } as usize;
        if let Some(last_words) = LAST_WORDS.get() {
            last_words(file_mapped_at(address));
        }
    }

    /// From a line such as `7f00-7f80 r--s 0000 08:01 42   /path`.
    fn file_mapped_at(address: usize) -> Option<String> {
        let maps = std::fs::read("/proc/self/maps").ok()?;
        crate::bytes::to_text(&maps).lines().find_map(|line| {
            let (start, end) = line.split(' ').next()?.split_once('-')?;
            let number = |digits| usize::from_str_radix(digits, 16).ok();
            let path = &line[line.find('/')?..];
            (number(start)?..number(end)?).contains(&address).then(|| path.to_owned())
        })
    }
}
