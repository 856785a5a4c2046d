//! Directories and packages, nested in any order: hands out named bytes.
//!
//! `listing` finds the files on disk, and `open` sends each to the visitor or to the reader of its
//! format. A compressed stream offers a member only while it is being read, so a reader cannot return
//! its members: it calls `Node::open`, which leads back to `open` without importing it.

mod appended;
mod ar;
mod codec;
mod collect;
mod container;
mod contents;
mod data;
mod digest;
mod disk;
mod early;
mod exclusions;
mod fault;
mod identify;
mod impostor;
mod inflate;
mod installer;
mod label;
mod listing;
mod members;
mod node;
mod open;
mod pyinstaller;
mod root;
mod rpm;
mod sif;
mod squashfs;
mod stream;
mod tar;
#[cfg(test)]
mod tests;
mod visitor;
mod zip;
mod zip_member;

pub(crate) use ar::check_archive;
pub(crate) use codec::Codec;
pub(crate) use early::{EarlyCubins, EarlyWork};
pub(crate) use exclusions::Exclusions;
pub(crate) use label::{CondaIndex, platform_of_wheel};
pub(crate) use listing::Arguments;
pub(crate) use node::Settings;
pub(crate) use root::Root;
pub(crate) use visitor::{File, Place, Visitor};

/// Visits everything in the arguments in parallel, on the current thread pool.
pub(crate) fn walk(arguments: Arguments<'_>, settings: &Settings<'_>, visitor: &dyn Visitor) {
    let walk = node::Walk { settings, visitor, open: open::visit, members: 0.into() };
    disk::visit(&walk, listing::list(&walk, arguments));
}
