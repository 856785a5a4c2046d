//! Tells a kernel that does work from a stub, which an `#if` on the architecture left behind.
//!
//! A stub is short, writes to no memory but its own stack, and calls nothing but `printf`, `assert`
//! or a trap. Whatever is not understood counts as work, so a mistake hides a stub rather than
//! blames a kernel.

pub(super) mod callees;
pub(super) mod ptx;
pub(super) mod sass;

use memchr::memmem;

use crate::inventory::{Body, Hollow};

/// What the statements of a body were seen to do.
#[derive(Clone, Copy, Default)]
struct Effects {
    /// Includes watching the clock and sleeping, which is all that some kernels are for.
    works: bool,
    reads: bool,
    traps: bool,
    prints: bool,
    asserts: bool,
}

impl Effects {
    /// Under `-G`, even a trap is a call.
    fn call(&mut self, callee: &[u8]) {
        let is_any = |names: &[&[u8]]| names.iter().any(|it| memmem::find(callee, it).is_some());
        if callee == b"vprintf" {
            self.prints = true;
        } else if is_any(&[b"__assertfail", b"__assert_fail", b"_wassert"]) {
            self.asserts = true;
        } else if is_any(&[b"__trap", b"__brkpt"]) {
            self.traps = true;
        } else {
            self.works = true;
        }
    }

    fn body(self, bytes: usize) -> Body {
        let hollow = match self {
            Self { works: true, .. } => None,
            Self { asserts: true, .. } => Some(Hollow::Assert),
            Self { traps: true, .. } => Some(Hollow::Trap),
            Self { prints: true, .. } => Some(Hollow::Print),
            Self { .. } => Some(Hollow::Empty),
        };
        Body { reads_memory: self.reads, ..Body::new(bytes, hollow) }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::arch::Target;
    use crate::{Depth, ScanOptions};

    #[test]
    fn each_kind_of_stub_is_told_in_every_form_of_code() {
        for fixture in ["stubs.fatbin", "stubs-debug.fatbin"] {
            let path = format!("{}/testdata/loaded/{fixture}", env!("CARGO_MANIFEST_DIR"));
            let options = ScanOptions { depth: Depth::Bodies, ..ScanOptions::default() };
            let binary = crate::scan(&[path], &options).binaries.remove(0);
            assert!(binary.images().count() >= 4);
            for image in binary.images() {
                let bodies = image.kernels.known().iter().zip(&image.bodies);
                let found: BTreeMap<_, _> = bodies
                    .filter_map(|(&id, it)| Some((binary.name(id), (it.hollow?, it.reads_memory))))
                    .collect();
                let mut expected = BTreeMap::from([
                    ("_Z6greetsv", (Hollow::Print, false)),
                    ("checks_data", (Hollow::Assert, true)),
                    ("empty_everywhere", (Hollow::Empty, false)),
                ]);
                if !matches!(image.target, Target::Sm(arch) if arch.number >= 90) {
                    expected.extend([
                        ("asserts", (Hollow::Assert, false)),
                        ("prints", (Hollow::Print, false)),
                        ("returns", (Hollow::Empty, false)),
                        ("traps", (Hollow::Trap, false)),
                    ]);
                }
                assert_eq!(found, expected, "{fixture} {}", image.target);
            }
        }
    }
}
