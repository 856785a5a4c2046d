//! `unlinked-ir`: all that fits a goal still needs a link step.

use std::collections::BTreeSet;

use super::advice::NO_IMAGE;
use super::violation::Describe;
use super::{Context, Definition, Violation};
use crate::demangle::demangle;
use crate::inventory::{self, Binary, Format, Problem, Runtime};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Cause, Subject};
use crate::judge::wording::{Wording, folded, listed};
use crate::limits::Limits;

pub(super) const DEFINITION: Definition = Definition {
    summary: "a target exists only as IR that no loader compiles",
    about: "A requested target exists only as LTO-IR, bitcode or another form that needs \
            a link step. That is fine in objects, static archives and device libraries, \
            unless `--strict` is given.",
    at_run_time: NO_IMAGE,
    causes: &["The device link was skipped.", "LTO was on where machine code was meant."],
    fixes: &[
        "CMake: set `CUDA_RESOLVE_DEVICE_SYMBOLS`, or turn `INTERPROCEDURAL_OPTIMIZATION` off",
        "nvcc: link with `-dlto`, or ask for `code=sm_90` instead of `code=lto_90`",
        "hipcc: link with `-fgpu-rdc --hip-link`, or drop `-fgpu-rdc`",
        "DPC++: link with the SYCL compiler",
        "PyTorch: pass `dlink=True` to `CUDAExtension`",
    ],
    kinds: &[&ONLY_IR],
    on_subject,
    notes,
    ..Definition::SILENT
};

const ONLY_IR: Kind = Kind::new(
    Rule::UnlinkedIr,
    "only-ir",
    Level::Error,
    "the only image that fits needs a link step",
)
.spanning_gpus();

fn on_subject<'a>(context: &Context<'a>) -> Vec<Violation<'a>> {
    let subject = &context.row.subject;
    let groups = context.gaps(Cause::UnlinkedIr);
    groups
        .map(|it| it.violation(&ONLY_IR, OnlyIr { subject, runtime: it.module().runtime }))
        .collect()
}

/// A file of PTX may be linked with others as a program runs, so what it lacks is only named.
fn notes(context: &Context) -> Vec<Problem> {
    let files = context.row.subject.binaries().filter(|binary| binary.format == Format::Image);
    let note = |binary: &Binary| {
        let imports = binary.images().next()?.imports();
        imports.first()?;
        let names = imports.iter().map(|name| demangle(name, Limits::default().demangle_depth));
        let message =
            format!("it loads only once linked with code that defines {}", folded(names, 3));
        Some(Problem { path: binary.path.clone(), message })
    };
    files.filter_map(note).collect()
}

struct OnlyIr<'a> {
    subject: &'a Subject<'a>,
    runtime: Runtime,
}

impl Describe for OnlyIr<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let forms: BTreeSet<_> =
            violation.images().map(|image| (image.target, image.kind)).collect();
        let forms = forms.into_iter().map(|(target, kind)| {
            if kind == inventory::Kind::CodeObject {
                format!("{target} (a relocatable code object)")
            } else if kind == inventory::Kind::Unknown {
                format!("{target} (not yet compiled)")
            } else {
                format!("{target} ({kind})")
            }
        });
        // No runtime is ever handed a file of bitcode, and no offloading compiler links one.
        let is_file = self.subject.binaries().all(|it| it.format == inventory::Format::Image)
            && violation.images().all(|image| image.kind == inventory::Kind::Bitcode);
        let help = match self.runtime {
            _ if is_file => "compile the bitcode to machine code, with clang or llc",
            Runtime::Cuda => "run the device link: nvcc -dlink, with -dlto for LTO-IR",
            Runtime::Sycl => "link with the SYCL compiler, and the same -fsycl-targets",
            Runtime::Hip | Runtime::AdaptiveCpp | Runtime::OpenMp | Runtime::LevelZero => {
                "link with the GPU compiler, not the host linker, or compile to machine code"
            }
        };
        Wording::of(
            self.subject,
            format!("has {} only as IR that no loader compiles", violation.label()),
        )
        .detail(format!("it has: {}", listed(forms)))
        .at_run_time(Cause::NoImage.at_run_time(self.runtime).filter(|_| !is_file))
        .help(help)
    }
}
