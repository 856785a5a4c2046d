//! Bytes in, inventory out. Nothing here judges.

// Each module uses only the ones above it.
pub(crate) mod paths;

pub(crate) mod storage;

pub(crate) mod codec;

pub(crate) mod image;

pub(crate) mod host;

pub(crate) mod bundle;

pub(crate) mod package;

pub(crate) mod sizes;

pub(crate) mod scan;

pub(crate) mod index;

pub(crate) mod machine;

pub(crate) mod build_dir;

pub(crate) mod environment;
