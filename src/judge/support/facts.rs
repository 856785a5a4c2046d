//! An inventory that holds what a verdict rests on.

use std::borrow::Cow;
use std::ops::Deref;

use crate::inventory::{Depth, Inventory, Problem};

/// Split libraries are rejoined in it. What was not read is never taken for none: a shallower
/// inventory is refused, or makes a table in which nothing is judged.
pub(crate) struct Facts<'a>(Cow<'a, Inventory>);

impl<'a> Facts<'a> {
    pub(crate) fn of(inventory: &'a Inventory) -> Result<Self, Problem> {
        let unread = match inventory.depth_held() {
            _ if inventory.binaries.is_empty() => return Self::to_depth(inventory, Depth::Bodies),
            Depth::Targets => "kernel names",
            Depth::Names => "host code",
            Depth::Host => "kernels' bodies",
            Depth::Bodies => return Self::to_depth(inventory, Depth::Bodies),
        };
        let message =
            format!("the inventory was made without reading {unread}, so nothing can be judged");
        Err(Problem { path: Vec::new(), message })
    }

    /// Both sides of a diff, with only the sorts of fact that both hold.
    pub(crate) fn in_common(old: &'a Inventory, new: &'a Inventory) -> Result<[Self; 2], Problem> {
        let depth = old.depth_held().min(new.depth_held());
        Ok([Self::to_depth(old, depth)?, Self::to_depth(new, depth)?])
    }

    fn to_depth(inventory: &'a Inventory, depth: Depth) -> Result<Self, Problem> {
        if let Some(flaw) = inventory.flaw() {
            return Err(flaw);
        }
        let mut facts = inventory.rejoined();
        if facts.depth_held() > depth {
            facts.to_mut().truncate(depth);
        }
        Ok(Self(facts))
    }
}

impl Deref for Facts<'_> {
    type Target = Inventory;

    fn deref(&self) -> &Inventory {
        &self.0
    }
}
