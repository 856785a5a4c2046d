//! NVIDIA architecture numbers.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Suffix {
    Plain,
    /// `f`: uses features of one family.
    Family,
    /// `a`: uses features of exactly one architecture.
    Exact,
}

/// The `90a` of `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NvArch {
    pub(crate) number: u32,
    pub(crate) suffix: Suffix,
}

impl NvArch {
    pub(crate) const fn plain(number: u32) -> Self {
        Self { number, suffix: Suffix::Plain }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (digits, suffix) = match text.as_bytes().last()? {
            b'a' => (&text[..text.len() - 1], Suffix::Exact),
            b'f' => (&text[..text.len() - 1], Suffix::Family),
            _ => (text, Suffix::Plain),
        };
        let number = digits.parse().ok()?;
        let canonical = digits.bytes().all(|byte| byte.is_ascii_digit());
        canonical.then_some(Self { number, suffix })
    }

    pub(crate) fn major(self) -> u32 {
        self.number / 10
    }
}

impl fmt::Display for NvArch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.suffix {
            Suffix::Plain => "",
            Suffix::Family => "f",
            Suffix::Exact => "a",
        };
        write!(f, "{}{suffix}", self.number)
    }
}
