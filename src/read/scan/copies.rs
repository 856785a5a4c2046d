//! Ties CUDA's relocatable copies to the unit that they were linked into.

use foldhash::HashMap;

use super::containers::Located;
use super::startup::{Startup, kernels};
use crate::inventory::{Role, Runtime, Unit};

/// Sets `linked_into`. `names` is the size of the binary's table.
pub(super) fn pair(
    units: &mut [Unit],
    origins: &[&Located<'_>],
    startup: &Startup<'_, '_>,
    names: usize,
) {
    let cuda = (0..units.len()).filter(|&at| units[at].runtime == Runtime::Cuda);
    let copies: Vec<_> = cuda.clone().filter(|&at| origins[at].role == Role::Relocatable).collect();
    if copies.is_empty() {
        return;
    }
    let links: Vec<_> = cuda.filter(|&at| startup.is_device_link(origins[at])).collect();
    let by_offset: HashMap<_, _> = links.iter().map(|&at| (origins[at].offset, at)).collect();

    // Where the code cannot be followed, as on Windows, a shared kernel tells. A copy without one
    // goes with its neighbour.
    let mut homes = vec![None; names];
    for &link in &links {
        kernels(&units[link]).for_each(|kernel| homes[kernel as usize] = Some(link));
    }
    let home = |copy: &Unit| kernels(copy).find_map(|kernel| homes[kernel as usize]);
    let mut neighbour = copies.iter().find_map(|&at| home(&units[at])).or(links.first().copied());

    for at in copies {
        neighbour = home(&units[at]).or(neighbour);
        units[at].linked_into = match startup.link_of(origins[at]) {
            Some(link) => link.and_then(|offset| by_offset.get(&offset).copied()),
            None => neighbour,
        };
    }
}
