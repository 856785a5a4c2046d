//! What a walk hands out.

use std::path::Path;

use super::data::Packing;
use super::early::{EarlyCubins, EarlyWork};
use crate::inventory::Artifact;
use crate::read::storage::Expansion;

/// Where a file was found. Sorting by it gives the same order for any number of threads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    /// Which of the inputs it is, or lies in.
    pub(crate) argument: usize,
    /// As in `Binary::path`.
    pub(crate) path: Vec<String>,
    /// Its position in each enclosing package, which tells members of the same name apart.
    pub(crate) ordinals: Vec<u32>,
}

/// A file that is not itself a package.
pub(crate) struct File<'a> {
    pub(crate) place: Place,
    pub(crate) bytes: &'a [u8],
    /// Empty unless the visitor has `early_work`.
    pub(crate) early: &'a EarlyCubins<'a>,
    /// Whether it is a member of a static archive.
    pub(crate) archive_member: bool,
    /// Set unless it lies inside a package.
    pub(crate) on_disk: Option<&'a Path>,
    /// `None` if it is stored plainly, or in a codec that we cannot write.
    pub(crate) packing: Option<Packing>,
    /// The account that its compressed images draw on.
    pub(crate) expansion: &'a Expansion<'a>,
}

/// Called from the thread pool, in any order.
pub(crate) trait Visitor: Sync {
    /// Whether a file that starts with these bytes, a head or all of them, may hold device code.
    fn wants(&self, head: &[u8]) -> bool;
    /// A wanted file. The visitor waits on the thread pool, so hold no share of the budget.
    fn file(&self, file: File<'_>);
    /// `None` if it needs the code of cubins for more than each kernel's `Body`.
    fn early_work(&self) -> Option<EarlyWork<'_>> {
        None
    }
    /// Whether a file of this name describes others, as an index or a list of files does. `name`
    /// is the last step of its path, folders included.
    fn wants_document(&self, _name: &str) -> bool {
        false
    }
    /// Such a file, as it is stored. It is then visited like any other.
    fn document(&self, _file: File<'_>) {}
    /// A file that holds no bytes. It is then visited like any other.
    fn empty(&self, _place: &Place) {}
    /// A file that was not wanted.
    fn passed_over(&self, _place: Place) {}
    /// A package of a kind that gets published, with what it says of itself.
    fn artifact(&self, _place: Place, _label: Artifact) {}
    /// The size of an argument or package, as it is stored.
    fn sized(&self, _place: &Place, _bytes: u64) {}
    /// A second name for a file, which is itself visited once, at `target`. A link to a folder is
    /// given once, with the folder as `target`, and stands for everything under it.
    fn alias(&self, _place: Place, _target: Vec<String>) {}
    /// A file or folder left out by a pattern, or a damaged package that is someone's test data.
    fn excluded(&self, _place: Place) {}
    /// An argument that is neither a binary nor a package, and shows no sign of being a damaged one.
    fn not_understood(&self, place: Place, message: String) {
        self.problem(place, message);
    }
    /// Something that could not be read, which makes the scan incomplete.
    fn problem(&self, place: Place, message: String);
}
