//! What there is to read: a path, `-` for standard input, or bytes that are at hand.

use std::fs::File;
use std::path::Path;
use std::{fmt, io};

use crate::text_file;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Input<'a> {
    Stdin,
    Path(&'a Path),
    /// With the name that stands for their path.
    Bytes(&'a str, &'a [u8]),
}

impl<'a> Input<'a> {
    pub(crate) fn of(typed: &'a (impl AsRef<Path> + ?Sized)) -> Self {
        if typed.as_ref() == "-" { Self::Stdin } else { Self::Path(typed.as_ref()) }
    }

    pub(crate) fn name(self) -> &'a Path {
        match self {
            Self::Stdin => Path::new("-"),
            Self::Path(path) => path,
            Self::Bytes(name, _) => Path::new(name),
        }
    }

    /// Unlike a file that is found by its name, this may be a pipe such as `<(nvidia-smi)`.
    pub(crate) fn read_text(self, max_bytes: u64) -> Result<String, String> {
        match self {
            Self::Stdin => text_file::read(self, Ok(io::stdin()), max_bytes),
            Self::Path(path) => text_file::read(self, File::open(path), max_bytes),
            Self::Bytes(_, bytes) => text_file::read(self, Ok(bytes), max_bytes),
        }
    }
}

impl fmt::Display for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdin => f.write_str("standard input"),
            _ => self.name().display().fmt(f),
        }
    }
}

pub(crate) fn refuse_stdin_twice<'a, P: AsRef<Path> + 'a>(
    typed: impl IntoIterator<Item = &'a P>,
) -> Result<(), String> {
    match typed.into_iter().filter(|&path| Input::of(path) == Input::Stdin).count() {
        0 | 1 => Ok(()),
        _ => Err("`-` is given twice, and standard input can be read only once".to_owned()),
    }
}
