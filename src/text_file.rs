//! Text as any editor or shell may have saved it.

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// UTF-8, unless a byte order mark says otherwise, as it does after Windows PowerShell's `>`.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Opening a FIFO or a device could block, so the kind is checked first.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    File::open(path)
}

pub(crate) fn read_text(path: &Path, max_bytes: u64) -> Result<String, String> {
    read(path.display(), open_regular(path), max_bytes)
}

pub(crate) fn read(
    name: impl Display,
    file: io::Result<impl Read>,
    max_bytes: u64,
) -> Result<String, String> {
    let mut bytes = Vec::new();
    file.and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {name}: {error}"))?;
    if bytes.len() as u64 > max_bytes {
        return Err(format!("{name} is larger than {} MiB", max_bytes >> 20));
    }
    Ok(decode(&bytes).into_owned())
}
