//! The gaps that a build has, as a policy would name them.

use std::collections::{BTreeMap, BTreeSet};

use crate::judge::check::Level;
use crate::judge::loader::{ModuleId, Subject};
use crate::judge::policy::accepted::{Templates, is_about_jit, keys};
use crate::judge::policy::gap::{self, Extent, Key};
use crate::judge::rules::Violation;
use crate::judge::support::stops_at_its_list;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kernel {
    pub(super) is_jit: bool,
    pub(super) source: Option<String>,
    pub(super) template: String,
}

/// Those of one subject.
#[derive(Default)]
pub(super) struct Pins {
    /// The size of each gap, as `[gaps]` measures it.
    pub(super) extents: BTreeMap<Key, Extent>,
    /// Where it has nothing, or lacks what has no name.
    pub(super) whole: BTreeSet<Key>,
    pub(super) named: BTreeMap<Kernel, BTreeSet<Key>>,
    /// By whether it is JIT and the GPU: how many units fall short, where a healthy one has nothing
    /// but the same names and could join them unseen.
    pub(super) units: BTreeMap<(bool, Key), usize>,
}

/// By the place in the inventory of each subject's first binary.
pub(super) fn pins(violations: &[Violation]) -> BTreeMap<usize, Pins> {
    let place = |subject: &Subject| subject.members.raw[0].index;
    let mut all = BTreeMap::<usize, Pins>::new();
    for measured in gap::measure(violations) {
        let pins = all.entry(place(measured.subject)).or_default();
        pins.extents.insert(measured.target, measured.extent);
        // Naming nearly every kernel for future GPUs would fail each one that is added.
        let has_no_future = measured.target.is_none() && stops_at_its_list(measured.subject);
        if has_no_future || measured.violations.iter().any(|&at| gap::is_total(&violations[at])) {
            pins.whole.insert(measured.target);
        }
    }
    let mut by_subject = BTreeMap::<usize, (&Subject, Vec<&Violation>)>::new();
    for violation in violations.iter().filter(|it| is_pinned_by_name(it)) {
        let Some(subject) = violation.subject else { continue };
        by_subject.entry(place(subject)).or_insert((subject, Vec::new())).1.push(violation);
    }
    for (place, (subject, violations)) in by_subject {
        all.entry(place).or_default().name(subject, &violations);
    }
    all
}

/// JIT is pinned only where it is an error, and is not simply how the whole binary runs.
pub(super) fn is_pinned_by_name(violation: &Violation) -> bool {
    let is_part = || violation.subject.is_some_and(|it| violation.kernels.len() < it.slots.len());
    is_about_jit(violation)
        .is_some_and(|is_jit| !is_jit || (violation.level == Level::Error && is_part()))
}

impl Pins {
    fn name<'a>(&mut self, subject: &Subject<'a>, violations: &[&Violation<'a>]) {
        let mut templates = Templates::default();
        let mut short = BTreeMap::<(bool, Key), Shortfall>::new();
        for violation in violations {
            let is_jit = is_about_jit(violation) == Some(true);
            for key in keys(violation).into_iter().filter(|key| is_jit || !self.whole.contains(key))
            {
                let short = short.entry((is_jit, key)).or_default();
                for slot in violation.slots() {
                    let (source, template) =
                        (subject.source_of(slot), templates.of(subject.name_of(slot)));
                    short.units.insert(subject.slots[slot].module);
                    short.sources.entry(template.to_owned()).or_default().insert(source);
                }
            }
        }
        for (&(is_jit, key), shortfall) in &short {
            for (template, sources) in &shortfall.sources {
                for source in sources {
                    let kernel = Kernel {
                        is_jit,
                        source: source.map(str::to_owned),
                        template: template.clone(),
                    };
                    self.named.entry(kernel).or_default().insert(key);
                }
            }
            // What may fail may need JIT too.
            let lists: Vec<_> =
                [is_jit, false].iter().filter_map(|&it| short.get(&(it, key))).collect();
            if could_hide_a_unit(subject, &lists, &mut templates) {
                self.units.insert((is_jit, key), shortfall.units.len());
            }
        }
    }
}

/// What falls short on one GPU.
#[derive(Default)]
struct Shortfall<'a> {
    units: BTreeSet<ModuleId>,
    /// By template.
    sources: BTreeMap<String, BTreeSet<Option<&'a str>>>,
}

fn could_hide_a_unit<'a>(
    subject: &Subject<'a>,
    lists: &[&Shortfall],
    templates: &mut Templates<'a>,
) -> bool {
    let mut is_named = |slot| {
        let (source, template) = (subject.source_of(slot), templates.of(subject.name_of(slot)));
        let mut sources = lists.iter().filter_map(|list| list.sources.get(template));
        sources
            .any(|sources| source.is_none() || sources.contains(&source) || sources.contains(&None))
    };
    let mut healthy = subject
        .modules
        .iter_enumerated()
        .filter(|(id, _)| lists.iter().all(|it| !it.units.contains(id)));
    healthy.any(|(_, module)| module.slots().all(&mut is_named))
}
