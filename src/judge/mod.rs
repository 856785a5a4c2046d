//! Inventory in, facts out. Nothing here reads a file.

// Each module uses only the ones above it.
pub(crate) mod kind;
pub(crate) mod wording;

pub(crate) mod loader;

pub(crate) mod support;

pub(crate) mod diff;

pub(crate) mod rules;

pub(crate) mod check;

pub(crate) mod build_dir;

pub(crate) mod policy;

pub(crate) mod doctor;

pub(crate) mod find;
