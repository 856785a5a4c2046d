//! Device variables that host code uses, in a unit that has no code for the GPU.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{Fault, Finder, symbols};
use crate::inventory::{Binary, Unit};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::device_link::Loaded;
use crate::judge::loader::{
    Cause, Launch, Module, Outcomes, Subject, distinct_targets, nvidia_arch,
};
use crate::judge::wording::{Wording, listed};

pub(super) const FINDER: Finder = Finder {
    kinds: &[&VARIABLES],
    on_goal: |subject, goal, outcomes| {
        let Some(gpu) = goal.target().and_then(nvidia_arch) else { return Vec::new() };
        subject
            .binaries()
            .filter_map(|binary| on_gpu(subject, binary, gpu.number, outcomes))
            .collect()
    },
    ..Finder::NONE
};

const VARIABLES: Kind = Kind::new(
    Rule::PartialTarget,
    "variables",
    Level::Error,
    "host code uses device variables whose unit has no code for the GPU",
)
.spanning_gpus();

fn on_gpu<'a>(
    subject: &Subject,
    binary: &'a Binary,
    gpu: u32,
    outcomes: &Outcomes,
) -> Option<Fault<'a>> {
    binary.units.iter().find(|unit| !unit.host.used_variables.is_empty())?;
    // Where a unit's own kernels are a gap, that finding stands for its variables too.
    let fails = |module: &&Module| {
        module.slots().any(|slot| {
            outcomes[slot].launch == Launch::Fails(Cause::NoImage)
                && subject.slots[slot].kernel.is_some_and(|it| module.registers(it) != Some(false))
        })
    };
    let failing = subject.modules.iter().filter(|it| std::ptr::eq(it.binary, binary)).filter(fails);
    let failing = failing.flat_map(|module| module.copies.iter().copied().chain([module.unit]));
    let failing: HashSet<_> = failing.map(std::ptr::from_ref).collect();
    let mut units: Vec<_> = stranded(binary, gpu).into_iter().map(|at| &binary.units[at]).collect();
    units.retain(|&unit| !failing.contains(&std::ptr::from_ref(unit)));
    units.first()?;
    let names = units.iter().flat_map(|unit| &unit.host.used_variables);
    let targets = distinct_targets(units.iter().flat_map(|unit| &unit.images));
    let sources: Vec<_> = units.iter().filter_map(|unit| unit.source.as_deref()).collect();
    let wording = Wording::new("lacks some device variables for")
        .detail(format!("used by host code: {}", symbols(names.map(String::as_str))))
        .detail(format!("built for: {}", listed(targets)))
        .details((!sources.is_empty()).then(|| format!("from: {}", listed(sources))))
        .at_run_time(Some("no kernel image is available for execution on the device"))
        .help("a source file with __device__, __constant__ or __managed__ variables needs the architecture list too");
    Some(Fault::new(&VARIABLES, binary, wording))
}

/// The units whose used variables are in nothing that the driver loads on a GPU.
fn stranded(binary: &Binary, gpu: u32) -> Vec<usize> {
    let mut copies: BTreeMap<usize, Vec<&Unit>> = BTreeMap::new();
    for (link, copy) in binary.units.iter().filter_map(|unit| Some((unit.linked_into?, unit))) {
        copies.entry(link).or_default().push(copy);
    }
    let mut loaded = BTreeMap::new();
    let mut is_stranded = |at: usize| {
        let (unit, owner) = (&binary.units[at], binary.units[at].linked_into.unwrap_or(at));
        let copies = copies.get(&owner).map_or(&[][..], Vec::as_slice);
        let load = || Loaded::new(&binary.units[owner], copies, gpu);
        !unit.host.used_variables.is_empty()
            && !loaded.entry(owner).or_insert_with(load).includes(unit)
    };
    (0..binary.units.len()).filter(|&at| is_stranded(at)).collect()
}
