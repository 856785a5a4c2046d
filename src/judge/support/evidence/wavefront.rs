//! rocPRIM puts the wavefront size into its kernels' names, so one kernel has two.

use std::cell::OnceCell;

use memchr::memmem::Finder;

use crate::inventory::{Image, KernelId};
use crate::judge::loader::{Module, Subject};

/// The mangled `wavefront::target`, which a 0 or 1 follows.
const TAG: &str = "wavefront6targetE";

/// For each member of a subject, the twin of each name; found when first needed.
pub(crate) struct WavefrontTwins(Vec<OnceCell<Vec<Option<KernelId>>>>);

impl WavefrontTwins {
    pub(crate) fn new(subject: &Subject) -> Self {
        Self(vec![OnceCell::new(); subject.members.len()])
    }

    /// Whether an image holds the kernel under its other name.
    pub(super) fn held(&self, module: &Module, kernel: KernelId, image: &Image) -> bool {
        let twins = self.0[usize::from(module.member)].get_or_init(|| twins(module.binary.names()));
        let twin = twins.get(kernel as usize).copied().flatten();
        twin.is_some_and(|twin| image.kernels.known().binary_search(&twin).is_ok())
    }
}

fn twins(names: &[String]) -> Vec<Option<KernelId>> {
    let finder = Finder::new(TAG);
    let mut flipped = Vec::new();
    let twin = |name: &String| {
        let mut sizes = finder.find_iter(name.as_bytes()).map(|at| at + TAG.len()).peekable();
        sizes.peek()?;
        name.as_bytes().clone_into(&mut flipped);
        for at in sizes {
            *flipped.get_mut(at)? ^= b'0' ^ b'1';
        }
        names.binary_search_by(|other| other.as_bytes().cmp(&flipped)).ok().map(|at| at as KernelId)
    };
    names.iter().map(twin).collect()
}
