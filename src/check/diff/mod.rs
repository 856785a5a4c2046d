//! What a release lost against the one before.

mod changes;
mod names;
mod pairing;
mod side;

use std::collections::BTreeMap;

use changes::Changes;
pub(crate) use names::stable_glob;
use side::Side;
pub(crate) use side::steps;

use super::loader::probes;
use super::subject::distinct_targets;
use super::{Finding, Level, Report, Rule};
use crate::inventory::{Binary, Inventory, Problem};
use crate::pattern::{Pattern, any_matches_kernel};
use crate::target::{Driver, Gpu, Target, dialect};

/// What a diff is asked about.
pub(crate) struct Comparison<'a> {
    /// With none, every known and future GPU.
    pub(crate) gpus: &'a [Gpu],
    /// With none, every kernel.
    pub(crate) kernels: &'a [Pattern],
    /// The oldest drivers promised for a path.
    pub(crate) drivers: &'a dyn Fn(&[String]) -> Vec<Driver>,
    /// GPUs whose losses are never merged with others', so that a waiver covers no more than it names.
    pub(crate) apart: &'a [Target],
}

impl Comparison<'_> {
    fn asks_for(&self, kernel: &str) -> bool {
        self.kernels.is_empty() || any_matches_kernel(self.kernels, kernel)
    }

    fn singles_out(&self, gpu: &Gpu) -> bool {
        !self.gpus.is_empty() || self.apart.contains(&gpu.arch)
    }
}

/// Compares inventories that were read to `Depth::Names`. Findings have their default levels.
pub(crate) fn diff(old: &Inventory, new: &Inventory, comparison: &Comparison) -> Report {
    let gpus = match comparison.gpus {
        [] => worth_comparing(old, new),
        asked => asked.to_vec(),
    };
    let (olds, news) = (Side::all(old), Side::all(new));
    let mut report = Report {
        problems: both(&old.problems, &new.problems),
        notes: both(&old.notes, &new.notes),
        excluded: both(&old.excluded, &new.excluded),
        sizes: sizes(old, new),
        ..Report::default()
    };
    for (side, successor) in olds.iter().zip(pairing::pair(&olds, &news)) {
        match successor.map(|at| &news[at]) {
            Some(successor)
                if !successor.subject.modules.is_empty() || side.subject.modules.is_empty() =>
            {
                report.findings.extend(Changes::between(side, successor, comparison, &gpus));
            }
            // Its code moved into kpack archives, which are compared as loose files.
            Some(successor)
                if successor.subject.kpack_targets().is_some_and(|it| !it.is_empty()) => {}
            _ => report.findings.extend(gone(side, comparison, &gpus)),
        }
    }
    for glob in comparison.kernels {
        let names = olds.iter().chain(&news).flat_map(|side| &side.subject.names);
        if !names.into_iter().any(|name| any_matches_kernel(std::slice::from_ref(glob), name)) {
            let message = "no kernel of either side matches --kernel".to_owned();
            report.findings.push(Finding {
                details: vec![format!("the pattern: {}", glob.as_str())],
                help: "`fatscope list --kernels` shows the names".into(),
                ..Finding::new(Rule::MissingKernel, Level::Error, &[], message)
            });
        }
    }
    if old.binaries.is_empty() && old.problems.is_empty() {
        let message = "holds no device code, so there is nothing to lose".to_owned();
        report.notes.push(Problem { path: old.inputs.iter().take(1).cloned().collect(), message });
    }
    report
}

/// A desktop build reaches Jetsons only by accident, so they count where it had code for them.
fn worth_comparing(old: &Inventory, new: &Inventory) -> Vec<Gpu> {
    let built = distinct_targets(old.binaries.iter().flat_map(Binary::images));
    let built: Vec<_> = built.into_iter().filter_map(Gpu::built_for).collect();
    let mut gpus = probes(&[old, new]);
    gpus.retain(|gpu| {
        !matches!(gpu.arch, Target::Sm(arch) if arch.is_jetson()) || built.contains(gpu)
    });
    gpus
}

/// A library that is missing from the new side, or has no kernels there.
fn gone(side: &Side, comparison: &Comparison, gpus: &[Gpu]) -> Option<Finding> {
    let is_asked = |at: usize| {
        side.name(at).map_or(comparison.kernels.is_empty(), |it| comparison.asks_for(it))
    };
    let asked: Vec<_> = (0..=side.unnamed()).filter(|&at| is_asked(at)).collect();
    let ran_on = |gpu: &Gpu| {
        let copies = side.on(gpu).copies;
        asked.iter().any(|&at| copies[at].launching > 0)
    };
    let subject = &side.subject;
    if subject.kpack_targets().is_none() && !gpus.iter().any(ran_on) {
        return None;
    }
    let mut kernels: Vec<_> =
        asked.iter().filter_map(|&at| side.name(at)).map(str::to_owned).collect();
    kernels.sort_unstable();
    let targets = subject.kpack_targets().unwrap_or(&subject.targets);
    let message = format!("{} is gone, or has lost all its device code", subject.title());
    Some(Finding {
        kernels,
        kernels_phrase: "ran before",
        details: vec![format!("it had: {}", dialect::spell(targets))],
        help: "build it with GPU support again, or waive lost-target if it was dropped on purpose"
            .into(),
        ..Finding::new(Rule::LostTarget, Level::Error, &subject.path, message)
    })
}

fn both<T: Clone + PartialEq>(old: &[T], new: &[T]) -> Vec<T> {
    if old == new { old.to_vec() } else { [old, new].concat() }
}

fn sizes(old: &Inventory, new: &Inventory) -> Vec<(Target, u64, u64)> {
    let mut sizes: BTreeMap<Target, [u64; 2]> = BTreeMap::new();
    for (side, inventory) in [old, new].into_iter().enumerate() {
        for image in inventory.binaries.iter().flat_map(Binary::images) {
            let size = &mut sizes.entry(image.target).or_default()[side];
            *size = size.saturating_add(image.stored_bytes);
        }
    }
    sizes.into_iter().map(|(target, [old, new])| (target, old, new)).collect()
}
