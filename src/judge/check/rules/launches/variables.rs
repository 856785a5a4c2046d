//! Device variables that host code uses, in a unit that has no kernel to show that it cannot load.

use std::collections::BTreeMap;

use super::symbols;
use crate::arch::{Gpu, Target};
use crate::inventory::{Binary, Unit};
use crate::judge::check::hearing::Hearing;
use crate::judge::check::rule::Kind;
use crate::judge::check::violation::Facts;
use crate::judge::check::wording::{Wording, listed};
use crate::judge::check::{Aim, Level, Rule, Violation};
use crate::judge::loader::device_link::Loaded;
use crate::judge::loader::{Goal, Subject, distinct_targets};

pub(in crate::judge::check::rules) const VARIABLES: Kind = Kind::new(
    Rule::PartialTarget,
    "variables",
    Level::Error,
    "host code uses device variables whose unit has no code for the GPU",
);

pub(in crate::judge::check::rules) fn violations<'a>(hearing: &Hearing<'a>) -> Vec<Violation<'a>> {
    let case = hearing.case;
    let has_variables = |it: &&Binary| it.units.iter().any(|it| !it.host.used_variables.is_empty());
    let binary = case.subject.binaries().find(has_variables);
    let Some(binary) = binary.filter(|_| case.request.kernels.is_empty()) else {
        return Vec::new();
    };
    let aims: Vec<Aim> = match hearing.compares_with_itself() {
        true => case.own_goals().into_iter().map(Aim::from).collect(),
        false => case.request.aims().collect(),
    };
    // One violation for all the GPUs that lose the same units.
    let mut by_units: BTreeMap<Vec<usize>, Vec<Aim>> = BTreeMap::new();
    for aim in aims {
        let units = gpu_of(aim.goal).map(|gpu| stranded(binary, gpu)).unwrap_or_default();
        if !units.is_empty() {
            by_units.entry(units).or_default().push(aim);
        }
    }
    let violation = |(units, aims): (Vec<usize>, Vec<Aim>)| {
        let units = units.into_iter().map(|at| &binary.units[at]).collect();
        Violation::new(&VARIABLES, Variables { subject: &case.subject, units }).within(case, aims)
    };
    by_units.into_iter().map(violation).collect()
}

fn gpu_of(goal: Goal) -> Option<u32> {
    match Gpu::arch_of(goal.target()?)? {
        Target::Sm(arch) => Some(arch.number),
        _ => None,
    }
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

struct Variables<'a> {
    subject: &'a Subject<'a>,
    units: Vec<&'a Unit>,
}

impl Facts for Variables<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let names = self.units.iter().flat_map(|unit| &unit.host.used_variables);
        let targets = distinct_targets(self.units.iter().flat_map(|unit| &unit.images));
        let sources: Vec<_> = self.units.iter().filter_map(|unit| unit.source.as_deref()).collect();
        Wording::of(self.subject, format!("lacks some device variables for {}", violation.label()))
            .detail(format!("used by host code: {}", symbols(names.map(String::as_str))))
            .detail(format!("built for: {}", listed(targets)))
            .details((!sources.is_empty()).then(|| format!("from: {}", listed(sources))))
            .at_run_time(Some("no kernel image is available for execution on the device"))
            .help("a source file with only __device__ or __constant__ variables needs the architecture list too")
    }
}
