//! Pairs CUDA's relocatable copies with the unit they were linked into. Start-up code builds that
//! list at run time, so only the kernels' names can tell.

use crate::inventory::{KernelId, Kind, Role, Runtime, Unit};

/// Sets `linked_into`. `names` is the size of the binary's table.
pub(super) fn pair(units: &mut [Unit], names: usize) {
    let with_role = |role| {
        let has_role = |unit: &Unit| unit.images.first().is_some_and(|image| image.role == role);
        let numbers = (0..units.len()).filter(|&at| units[at].runtime == Runtime::Cuda);
        numbers.filter(|&at| has_role(&units[at])).collect::<Vec<_>>()
    };
    let copies = with_role(Role::Relocatable);
    if copies.is_empty() {
        return;
    }
    let mut linked = with_role(Role::Main);
    let empty_link = linked.iter().copied().find(|&at| kernels(&units[at]).next().is_none());

    // A template may be in a unit of its own as well, but a device link leaves no PTX, and
    // gathers the most kernels.
    let has_ptx = |unit: &Unit| unit.images.iter().any(|image| image.kind == Kind::Ptx);
    linked.sort_by_cached_key(|&at| (!has_ptx(&units[at]), kernels(&units[at]).count()));
    let likeliest_link = linked.last().copied().filter(|&at| !has_ptx(&units[at]));
    let mut homes = vec![None; names];
    for at in linked {
        kernels(&units[at]).for_each(|kernel| homes[kernel as usize] = Some(at));
    }
    let home = |copy: &Unit| {
        // LTO-IR shows no names.
        let is_opaque = copy.images.iter().all(|image| image.kind == Kind::LtoIr);
        let by_name = kernels(copy).find_map(|kernel| homes[kernel as usize]);
        by_name.or(likeliest_link.filter(|_| is_opaque))
    };

    // A copy that the link dropped whole goes with its neighbour, or else to an empty link.
    let mut neighbour = copies.iter().find_map(|&at| home(&units[at])).or(empty_link);
    for at in copies {
        neighbour = home(&units[at]).or(neighbour);
        units[at].linked_into = neighbour;
    }
}

fn kernels(unit: &Unit) -> impl Iterator<Item = KernelId> {
    unit.images.iter().flat_map(|image| image.kernels.known()).copied()
}
