//! Device links whose result the driver cannot use.

use super::{Fault, Finder, symbols};
use crate::arch::Target;
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::device_link::{Loaded, cub_refuses};
use crate::judge::loader::{Goal, Module, Outcomes, Subject};
use crate::judge::wording::{Wording, folded};

pub(super) const FINDER: Finder =
    Finder { kinds: &[&RELINK, &CUB_ARCHITECTURE], on_goal, ..Finder::NONE };

const RELINK: Kind = Kind::new(
    Rule::PartialTarget,
    "relink",
    Level::Error,
    "the driver must link `-rdc` objects again, and one that it needs has no code for the GPU",
)
.gap()
.spanning_gpus();
const CUB_ARCHITECTURE: Kind = Kind::new(
    Rule::MissingKernel,
    "cub-architecture",
    Level::Error,
    "a device link reports a virtual architecture that its CUB kernels were not compiled for",
)
.gap()
.spanning_gpus();

fn on_goal<'a>(subject: &Subject<'a>, goal: Goal, outcomes: &Outcomes<'a>) -> Vec<Fault<'a>> {
    let Goal::Gpu(Target::Sm(gpu)) = goal else { return Vec::new() };
    let mut faults = Vec::new();
    for module in subject.modules.iter().filter(|module| !module.copies.is_empty()) {
        let loaded = Loaded::new(module.unit, &module.copies, gpu.number);
        let mut slots = Vec::from_iter(module.slots().filter(|&it| outcomes[it].launch.launches()));
        let unresolved = loaded.unresolved();
        let (kind, wording) = if !unresolved.is_empty() {
            (&RELINK, failed_relink(module, &loaded, unresolved))
        } else if let Some(reported) = loaded.virtual_architecture() {
            slots.retain(|&slot| subject.name_of(slot).is_some_and(|it| cub_refuses(it, reported)));
            (&CUB_ARCHITECTURE, refused_by_cub(reported))
        } else {
            continue;
        };
        if !slots.is_empty() {
            faults.push(Fault { slots, ..Fault::new(kind, module.binary, wording) });
        }
    }
    faults
}

fn failed_relink(module: &Module, loaded: &Loaded, unresolved: Vec<&str>) -> Wording {
    let left_out = module.copies.iter().filter(|copy| !loaded.includes(copy));
    let left_out: Vec<_> = left_out.filter_map(|copy| copy.source.as_deref()).collect();
    Wording::new("has device code that cannot be linked for")
        .detail("no linked image fits, so the driver links the objects that have code")
        .detail(format!("none of them defines: {}", symbols(unresolved)))
        .details((!left_out.is_empty()).then(|| format!("left out: {}", folded(left_out, 3))))
        .at_run_time(Some("device kernel image is invalid"))
        .help("compile every -rdc object for the same architectures, PTX included")
}

fn refused_by_cub(reported: u32) -> Wording {
    Wording::new("has CUB kernels that CUB refuses on")
        .detail(format!(
            "the device link reports compute_{reported}, which they were not compiled for"
        ))
        .at_run_time(Some("invalid device function"))
        .help("compile every object of the link, and link them, for the same architectures")
}
