//! An argument that is no binary or package, and has no other beside it that could pass in its place.

use crate::inventory::{Inventory, Problem};
use crate::read::package::NOT_UNDERSTOOD;

/// Makes its problem a note, since "no device code" is then the whole answer.
pub(super) fn noted(mut inventory: Inventory) -> Inventory {
    let is_lone = |it: &mut Problem| it.path == inventory.inputs && it.message == NOT_UNDERSTOOD;
    let message = "neither a binary nor a package, so it was not read";
    let lone = inventory.problems.extract_if(.., is_lone);
    inventory.notes.extend(lone.map(|problem| Problem { message: message.into(), ..problem }));
    inventory
}
