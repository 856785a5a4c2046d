//! `missing-target`, with no list at all: a SYCL backend for one vendor that holds another's kernels.

use super::Violation;
use super::violation::Describe;
use crate::arch::{Target, Vendor};
use crate::inventory::Runtime;
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Goal, Subject};
use crate::judge::support::Row;
use crate::judge::wording::{Wording, listed};

pub(super) const OTHER_BACKEND: Kind = Kind::new(
    Rule::MissingTarget,
    "other-backend",
    Level::Warning,
    "a SYCL library needs NVIDIA's libraries and has kernels only for AMD, or the other way round",
);

/// Each vendor's triple, its rival, and its libraries.
const BACKENDS: [(Target, Vendor, &str); 2] = [
    (Target::Nvptx64, Vendor::Amd, "cuda nvcuda cudart cublas cufft curand cusolver cusparse"),
    (Target::Amdgcn, Vendor::Nvidia, "amdhip rocblas rocfft rocrand rocsolver rocsparse"),
];

pub(super) fn other_backend<'a>(row: &'a Row<'a>) -> Option<Violation<'a>> {
    let subject = &row.subject;
    if !(subject.uses(Runtime::Sycl) || subject.uses(Runtime::AdaptiveCpp))
        || subject.targets.contains(&Target::Generic)
    {
        return None;
    }
    BACKENDS.into_iter().find_map(|(triple, rival, libraries)| {
        let mut needed = subject.binaries().flat_map(|binary| &binary.needed);
        let library = needed.find(|name| libraries.split(' ').any(|it| stem(name) == it))?;
        let is_suspect = subject.holds(rival) && !subject.holds(triple.vendor());
        let violation = Violation::new(&OTHER_BACKEND, OtherBackend { subject, library });
        is_suspect.then(|| violation.within(row, [Goal::Image(triple)]))
    })
}

/// `cublas` for `libcublas.so.12` and `cublas64_12.dll`.
fn stem(library: &str) -> String {
    let name = library.to_ascii_lowercase();
    name.trim_start_matches("lib").chars().take_while(char::is_ascii_alphabetic).collect()
}

struct OtherBackend<'a> {
    subject: &'a Subject<'a>,
    library: &'a str,
}

impl Describe for OtherBackend<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (library, vendor) = (self.library, violation.goals[0].vendor());
        Wording::of(self.subject, format!("needs {library}, and has no kernels for {vendor} GPUs"))
            .detail(format!("it has: {}", listed(&self.subject.targets)))
            .help(format!("if it is the {vendor} backend, that vendor's target did not reach it"))
    }
}
