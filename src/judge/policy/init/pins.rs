//! The gaps that stand in one subject, as a policy would name them.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use crate::judge::kind::{Level, Rule};
use crate::judge::loader::{Goal, Launch, Slot, Subject};
use crate::judge::policy::exception::names::{DEEPEST, Templates};
use crate::judge::policy::exception::{Key, is_whole, needs_jit};
use crate::judge::rules::Violation;
use crate::judge::support::{Hint, stops_at_its_list};

/// Past this, the instances of a template are counted and not named.
const MAX_INSTANCES_NAMED: usize = 8;

const STUB: &str = "their bodies are compiled out for these GPUs";

/// Why a gap may be deliberate; `None`, which sorts first, if nothing suggests that.
pub(super) type Reason = Option<&'static str>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kernel<'a> {
    pub(super) is_jit: bool,
    pub(super) source: Option<&'a str>,
    pub(super) name: String,
}

#[derive(Default)]
pub(super) struct Pins<'a> {
    /// Where it has nothing, or lacks what has no name.
    pub(super) whole: BTreeMap<Key, Reason>,
    pub(super) named: BTreeMap<Kernel<'a>, BTreeMap<Key, Reason>>,
}

/// Whether only `[gaps]` can accept it. Naming nearly every kernel for future GPUs would fail each
/// one that is added.
pub(super) fn is_pinned_whole(gap: &Violation) -> bool {
    let is_for_future = gap.goals().any(|goal| goal == Goal::Future);
    needs_jit(gap) == Some(false)
        && (is_whole(gap) || is_for_future && gap.subject.is_some_and(stops_at_its_list))
}

/// JIT is pinned only where it is an error, and is not simply how the whole binary runs.
pub(super) fn is_pinned_by_name(gap: &Violation) -> bool {
    let has_machine_code = |goal| {
        let entry = gap.row.map(|row| row.entry(goal));
        entry
            .is_some_and(|it| it.met.iter().any(|&slot| it.outcomes[slot].launch == Launch::Native))
    };
    let is_part = || gap.goals().any(has_machine_code);
    needs_jit(gap).is_some_and(|is_jit| !is_jit || (gap.level == Level::Error && is_part()))
        && !is_pinned_whole(gap)
}

fn hint(gap: &Violation, own: Option<Hint>) -> Reason {
    own.or(gap.hint).map(Hint::reason).or((gap.kind.rule == Rule::HollowKernel).then_some(STUB))
}

impl<'a> Pins<'a> {
    /// `violations` are all those of the subject, settled or not.
    pub(super) fn new(subject: &Subject<'a>, violations: &[&Violation<'a>]) -> Self {
        let (mut pins, mut open) = (Self::default(), BTreeMap::<_, Vec<_>>::new());
        for gap in violations.iter().filter(|it| is_pinned_whole(it)) {
            pins.whole
                .extend(gap.goals().map(|it| {
                    (it.target(), hint(gap, gap.kernels.first().and_then(|it| it.hint)))
                }));
        }
        for &gap in violations.iter().filter(|it| is_pinned_by_name(it)) {
            let is_jit = needs_jit(gap) == Some(true);
            for goal in gap.goals().filter(|it| is_jit || !pins.whole.contains_key(&it.target())) {
                open.entry((is_jit, goal.target())).or_default().push(gap);
            }
        }
        let mut templates = Templates::default();
        let names = subject.slots.keys().take_while(|_| !open.is_empty());
        let names: Vec<_> =
            names.map(|it| templates.of(subject.name_of(it), true).to_vec()).collect();
        for ((is_jit, key), gaps) in open {
            let is_short = |it: &&&Violation| {
                it.goals().any(|goal| goal.target() == key)
                    && (it.kind.is_gap || is_jit && it.kind.rule == Rule::JitOnly)
            };
            let short: HashSet<_> =
                violations.iter().filter(is_short).flat_map(|it| it.slots()).collect();
            let mut working = Working::default();
            for slot in subject.slots.keys().filter(|slot| !short.contains(slot)) {
                for name in &names[usize::from(slot)] {
                    working.entry(name).or_default().insert(subject.source_of(slot));
                }
            }
            let mut by_template = BTreeMap::<_, (Vec<Slot>, BTreeSet<Reason>)>::new();
            for (gap, kernel) in gaps.iter().flat_map(|it| it.kernels.iter().map(move |k| (it, k)))
            {
                let Some(slot) = kernel.slot else { continue };
                let template = (subject.source_of(slot), &names[usize::from(slot)][0]);
                let (slots, hints) = by_template.entry(template).or_default();
                slots.push(slot);
                hints.insert(hint(gap, kernel.hint));
            }
            for ((source, template), (slots, hints)) in by_template {
                let own = slots.iter().map(|&slot| &names[usize::from(slot)][..]);
                let names = narrowest(own, source, &working).unwrap_or_else(|| {
                    let instances: HashSet<_> =
                        slots.iter().map(|&it| subject.name_of(it)).collect();
                    vec![format!("{} of {template}", instances.len())]
                });
                for name in names {
                    let keys = pins.named.entry(Kernel { is_jit, source, name }).or_default();
                    keys.insert(key, hints.first().copied().flatten());
                }
            }
        }
        pins
    }
}

/// The names of the kernels that have no gap on a GPU, with their source files.
type Working<'n> = HashMap<&'n str, HashSet<Option<&'n str>>>;

/// The shortest names for some instances of a template that no working kernel goes by.
fn narrowest<'n>(
    instances: impl Iterator<Item = &'n [String]> + Clone,
    source: Option<&str>,
    working: &Working,
) -> Option<Vec<String>> {
    let works = |name: &&String| {
        let sources = working.get(name.as_str());
        sources.is_some_and(|it| source.is_none() || it.contains(&source) || it.contains(&None))
    };
    (0..=DEEPEST).find_map(|depth| {
        let names = instances.clone().filter_map(|names| names.get(depth).or(names.last()));
        let names: BTreeSet<_> = names.collect();
        let is_fit = names.len() <= MAX_INSTANCES_NAMED && !names.iter().any(works);
        is_fit.then(|| names.into_iter().cloned().collect())
    })
}
