//! Device links whose result the driver cannot use.

use super::symbols;
use crate::arch::Target;
use crate::judge::check::advice::modules_of;
use crate::judge::check::hearing::Hearing;
use crate::judge::check::rule::Kind;
use crate::judge::check::violation::Facts;
use crate::judge::check::wording::{Wording, folded, listed};
use crate::judge::check::{Level, Rule, Violation};
use crate::judge::loader::device_link::Loaded;
use crate::judge::loader::{Cause, Goal, Module, Subject};

pub(in crate::judge::check::rules) const RELINK: Kind = Kind::new(
    Rule::PartialTarget,
    "relink",
    Level::Error,
    "the driver must link `-rdc` objects again, and one that it needs has no code for the GPU",
)
.gap();
pub(in crate::judge::check::rules) const CUB_ARCHITECTURE: Kind = Kind::new(
    Rule::MissingKernel,
    "cub-architecture",
    Level::Error,
    "a device link reports a virtual architecture that its CUB kernels were not compiled for",
)
.gap();

pub(in crate::judge::check::rules) fn failed_relinks<'a>(
    hearing: &Hearing<'a>,
) -> Vec<Violation<'a>> {
    let shortfalls = hearing.shortfalls(Cause::UnresolvedSymbol);
    shortfalls.map(|it| it.violation(&RELINK, Relink(&hearing.case.subject))).collect()
}

pub(in crate::judge::check::rules) fn refused_by_cub<'a>(
    hearing: &Hearing<'a>,
) -> Vec<Violation<'a>> {
    let shortfalls = hearing.shortfalls(Cause::CubArchitecture);
    shortfalls.map(|it| it.violation(&CUB_ARCHITECTURE, Cub(&hearing.case.subject))).collect()
}

/// Each link of a violation, with what the driver loads of it on the first GPU.
fn loaded<'s>(
    subject: &'s Subject<'s>,
    violation: &Violation,
) -> Vec<(&'s Module<'s>, Loaded<'s>)> {
    let Some(Goal::Gpu(Target::Sm(gpu))) = violation.goals().next() else { return Vec::new() };
    let load =
        |module: &'s Module<'s>| (module, Loaded::new(module.unit, &module.copies, gpu.number));
    modules_of(subject, violation).into_iter().map(load).collect()
}

struct Relink<'a>(&'a Subject<'a>);

impl Facts for Relink<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (label, links) = (violation.label(), loaded(self.0, violation));
        let mut left_out = Vec::new();
        for (module, loaded) in &links {
            let copies = module.copies.iter().filter(|copy| !loaded.includes(copy));
            left_out.extend(copies.filter_map(|copy| copy.source.as_deref()));
        }
        let unresolved = links.iter().flat_map(|(_, loaded)| loaded.unresolved());
        Wording::of(self.0, format!("has device code that cannot be linked for {label}"))
            .detail("no linked image fits, so the driver links the objects that have code")
            .detail(format!("none of them defines: {}", symbols(unresolved)))
            .details((!left_out.is_empty()).then(|| format!("left out: {}", folded(left_out, 3))))
            .at_run_time(Some("device kernel image is invalid"))
            .help("compile every -rdc object for the same architectures, PTX included")
    }
}

struct Cub<'a>(&'a Subject<'a>);

impl Facts for Cub<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let links = loaded(self.0, violation);
        let reported = links.iter().filter_map(|(_, loaded)| loaded.virtual_architecture());
        let reported = listed(reported.map(|number| format!("compute_{number}")));
        Wording::of(self.0, format!("has CUB kernels that CUB refuses on {}", violation.label()))
            .detail(format!("the device link reports {reported}, which they were not compiled for"))
            .at_run_time(Some("invalid device function"))
            .help("compile every object of the link, and link them, for the same architectures")
    }
}
