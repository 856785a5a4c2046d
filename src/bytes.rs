//! Bounds-checked reads of little-endian fields, and the error that every parser gives.

use std::borrow::Cow;
use std::fmt;

pub(crate) type Parsed<T> = Result<T, Unreadable>;

/// Why some bytes could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Unreadable(Cow<'static, str>);

impl Unreadable {
    pub(crate) const TRUNCATED: Self = Self::because("truncated, or a size or offset is wrong");

    pub(crate) const fn because(reason: &'static str) -> Self {
        Self(Cow::Borrowed(reason))
    }

    /// For a kind, version or codec that may simply be newer than this program.
    pub(crate) fn unknown(what: impl fmt::Display) -> Self {
        format!("unknown {what}; a newer fatscope may read it").into()
    }

    /// Says which part of the file it was.
    pub(crate) fn within(self, part: impl fmt::Display) -> Self {
        format!("{part}: {self}").into()
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<String> for Unreadable {
    fn from(reason: String) -> Self {
        Self(Cow::Owned(reason))
    }
}

impl From<object::Error> for Unreadable {
    fn from(error: object::Error) -> Self {
        format!("truncated or damaged ({error})").into()
    }
}

impl From<std::io::Error> for Unreadable {
    fn from(error: std::io::Error) -> Self {
        error.to_string().into()
    }
}

/// Offsets are `u64` because they come from the file.
pub(crate) trait Fields {
    fn tail(&self, offset: u64) -> Parsed<&[u8]>;

    fn slice(&self, offset: u64, length: u64) -> Parsed<&[u8]> {
        let length = usize::try_from(length).unwrap_or(usize::MAX);
        self.tail(offset)?.get(..length).ok_or(Unreadable::TRUNCATED)
    }

    fn array<const N: usize>(&self, offset: u64) -> Parsed<[u8; N]> {
        self.tail(offset)?.first_chunk().copied().ok_or(Unreadable::TRUNCATED)
    }

    fn u8_at(&self, offset: u64) -> Parsed<u8> {
        self.array(offset).map(u8::from_le_bytes)
    }

    fn u16_at(&self, offset: u64) -> Parsed<u16> {
        self.array(offset).map(u16::from_le_bytes)
    }

    fn u32_at(&self, offset: u64) -> Parsed<u32> {
        self.array(offset).map(u32::from_le_bytes)
    }

    fn u64_at(&self, offset: u64) -> Parsed<u64> {
        self.array(offset).map(u64::from_le_bytes)
    }

    /// The bytes up to a NUL, which must be there.
    fn c_string(&self, offset: u64) -> Parsed<&[u8]> {
        let tail = self.tail(offset)?;
        memchr::memchr(0, tail).map(|end| &tail[..end]).ok_or(Unreadable::TRUNCATED)
    }

    /// The same, giving up after `longest` bytes.
    fn short_string(&self, offset: u64, longest: usize) -> Parsed<&[u8]> {
        let tail = self.tail(offset)?;
        tail[..tail.len().min(longest + 1)].c_string(0)
    }
}

impl Fields for [u8] {
    fn tail(&self, offset: u64) -> Parsed<&[u8]> {
        self.get(usize::try_from(offset).unwrap_or(usize::MAX)..).ok_or(Unreadable::TRUNCATED)
    }
}

/// `bytes` up to the first NUL, if there is one.
pub(crate) fn before_nul(bytes: &[u8]) -> &[u8] {
    bytes.c_string(0).unwrap_or(bytes)
}

/// How many zero bytes `bytes` starts with.
pub(crate) fn leading_zeros(bytes: &[u8]) -> usize {
    let blocks = bytes.as_chunks::<32>().0.iter().take_while(|block| **block == [0; 32]).count();
    blocks * 32 + bytes[blocks * 32..].iter().take_while(|&&byte| byte == 0).count()
}

/// Refuses what a container's sizes leave over, unless it is all zeros.
pub(crate) fn only_padding(rest: &[u8]) -> Parsed<()> {
    match leading_zeros(rest) == rest.len() {
        true => Ok(()),
        false => Err(Unreadable::because("it holds more than its sizes and counts account for")),
    }
}

/// Text in which each byte that is not UTF-8 is written `\xNN`, so different names stay different.
pub(crate) fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
        let pieces = bytes.utf8_chunks();
        pieces.map(|piece| format!("{}{}", piece.valid(), piece.invalid().escape_ascii())).collect()
    })
}
