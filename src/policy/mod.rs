//! What a project promises, from a policy file, a build directory and flags.

use std::path::PathBuf;

use crate::check::{Report, Rule};
use crate::inventory::{Depth, Inventory};

/// The options of `check` and `diff`, as typed. They override the policy file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Flags {
    pub(crate) expect: Vec<String>,
    pub(crate) gpus: Vec<String>,
    pub(crate) drivers: Vec<String>,
    pub(crate) kernels: Vec<String>,
    pub(crate) strict: bool,
    pub(crate) verify: bool,
    pub(crate) deny: Vec<Rule>,
    pub(crate) allow: Vec<Rule>,
    pub(crate) policy: Option<PathBuf>,
    pub(crate) no_policy: bool,
    pub(crate) build_dir: Option<PathBuf>,
}

pub(crate) struct Policy;

impl Policy {
    /// Finds and validates the policy, before anything is scanned. The error is ready to print.
    pub(crate) fn load(flags: &Flags) -> Result<Self, String> {
        todo!("{flags:?}")
    }

    /// How deep `check` must scan.
    pub(crate) fn depth(&self) -> Depth {
        Depth::Host
    }

    /// Paths that the policy file excludes.
    pub(crate) fn exclude(&self) -> Vec<crate::pattern::Pattern> {
        Vec::new()
    }

    pub(crate) fn check(&self, inventory: &Inventory) -> Report {
        todo!("{}", inventory.files)
    }

    /// Both inventories must have been read to `Depth::Names`.
    pub(crate) fn diff(&self, old: &Inventory, new: &Inventory) -> Report {
        todo!("{} {}", old.files, new.files)
    }
}

/// A commented policy that an inventory read to `Depth::Host` passes.
pub(crate) fn init(inventory: &Inventory) -> Result<String, String> {
    todo!("{}", inventory.files)
}

/// Opens a saved `list --kernels --format json`; `None` if the file is something else.
pub(crate) fn saved_inventory(path: &std::path::Path) -> Option<Result<Inventory, String>> {
    todo!("{}", path.display())
}
