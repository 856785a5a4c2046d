//! Why a package could not be read to its end.

use std::io;

pub(super) type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("truncated: {0}")]
    Truncated(String),
    #[error("damaged: {0}")]
    Damaged(String),
    #[error("{0} is not supported; unpack it first, or skip it with --exclude")]
    Unsupported(String),
    /// Of an argument.
    #[error("neither a binary nor a package; leave it out, or skip it with --exclude")]
    NotUnderstood,
    /// Past one of the `Limits`.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unreadable(String),
}

impl Fault {
    pub(super) fn truncated(cause: impl Into<String>) -> Self {
        Self::Truncated(cause.into())
    }

    pub(super) fn damaged(cause: impl Into<String>) -> Self {
        Self::Damaged(cause.into())
    }

    /// Says in which part it lies, for parts that are left out of the path.
    pub(super) fn within(mut self, part: &str) -> Self {
        if let Self::Truncated(cause) | Self::Damaged(cause) = &mut self {
            cause.push_str(&format!(" (in {part})"));
        }
        self
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(match error.raw_os_error() {
            Some(_) if error.kind() == io::ErrorKind::NotFound => "no such file or folder".into(),
            Some(_) => format!("cannot read it: {error}"),
            None => error.to_string(),
        })
    }
}
