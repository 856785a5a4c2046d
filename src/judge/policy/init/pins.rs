//! The gaps that stand in one subject, as a policy would name them.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use typed_index_collections::TiVec;

use crate::judge::kind::{Level, Rule};
use crate::judge::loader::{Goal, Launch, Slot, Subject};
use crate::judge::policy::exception::names::{DEEPEST, Templates};
use crate::judge::policy::exception::{Key, is_whole, needs_jit};
use crate::judge::rules::Violation;
use crate::judge::support::{Hint, stops_at_its_list};

/// Past this, the instances of a template are counted and not named.
const MAX_INSTANCES_NAMED: usize = 8;

const STUB: &str = "their bodies are compiled out for these GPUs";
const ALWAYS_EMPTY: &str = "they write nothing on any GPU";

/// Why a gap may be deliberate; `None`, which sorts first, if nothing suggests that.
pub(super) type Reason = Option<&'static str>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name<'a> {
    pub(super) is_jit: bool,
    pub(super) source: Option<&'a str>,
    pub(super) text: String,
}

pub(super) struct Kernel<'a> {
    pub(super) mangled: Option<&'a str>,
    pub(super) source: Option<&'a str>,
    /// Its template, then ever narrower ones.
    pub(super) names: Vec<String>,
}

#[derive(Default)]
pub(super) struct Pins<'a> {
    /// Where it has nothing, or lacks what has no name.
    pub(super) whole: BTreeMap<Key, Reason>,
    pub(super) named: BTreeMap<Name<'a>, BTreeMap<Key, Reason>>,
    kernels: TiVec<Slot, Kernel<'a>>,
    /// By whether JIT counts and the GPU, the kernels that fall short.
    short: BTreeMap<(bool, Key), HashSet<Slot>>,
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
    let stub = || if gap.images().next().is_some() { STUB } else { ALWAYS_EMPTY };
    own.or(gap.hint).map(Hint::reason).or((gap.kind.rule == Rule::HollowKernel).then(stub))
}

impl<'a> Pins<'a> {
    /// `violations` are all those of the subject, settled or not.
    pub(super) fn new(subject: &Subject<'a>, violations: &[&Violation<'a>]) -> Self {
        let (mut pins, mut open) = (Self::default(), BTreeMap::<_, Vec<_>>::new());
        for gap in violations.iter().filter(|it| is_pinned_whole(it)) {
            let reason = hint(gap, gap.kernels.first().and_then(|it| it.hint));
            pins.whole.extend(gap.goals().map(|goal| (goal.target(), reason)));
        }
        for &gap in violations.iter().filter(|it| is_pinned_by_name(it)) {
            let is_jit = needs_jit(gap) == Some(true);
            for goal in gap.goals().filter(|it| is_jit || !pins.whole.contains_key(&it.target())) {
                open.entry((is_jit, goal.target())).or_default().push(gap);
            }
        }
        let mut templates = Templates::default();
        let kernel = |slot| {
            let (mangled, source) = (subject.name_of(slot), subject.source_of(slot));
            Kernel { mangled, source, names: templates.of(mangled, true).to_vec() }
        };
        pins.kernels = subject.slots.keys().take_while(|_| !open.is_empty()).map(kernel).collect();
        for ((is_jit, key), gaps) in open {
            let is_short = |it: &&&Violation| {
                it.goals().any(|goal| goal.target() == key)
                    && (it.kind.is_gap || is_jit && it.kind.rule == Rule::JitOnly)
            };
            let short = violations.iter().filter(is_short).flat_map(|it| it.slots());
            pins.short.insert((is_jit, key), short.collect());
            let of_kind = violations.iter().filter(is_short);
            let of_kind = of_kind.filter(|it| (it.kind.rule == Rule::JitOnly) == is_jit);
            let of_kind: Vec<_> = of_kind.flat_map(|it| it.slots()).collect();
            for (name, reason) in pins.name(is_jit, key, &gaps, &of_kind) {
                pins.named.entry(name).or_default().insert(key, reason);
            }
        }
        pins
    }

    /// Names the kernels of `gaps`. `counted` has those too that the policy accepts already.
    fn name(
        &self,
        is_jit: bool,
        key: Key,
        gaps: &[&Violation],
        counted: &[Slot],
    ) -> Vec<(Name<'a>, Reason)> {
        let (mut working, mut instances) = (Working::default(), HashMap::<_, Vec<_>>::default());
        for kernel in self.working(is_jit, &[key]) {
            kernel
                .names
                .iter()
                .for_each(|it| _ = working.entry(it).or_default().insert(kernel.source));
        }
        for kernel in counted.iter().map(|&slot| &self.kernels[slot]) {
            instances.entry(&kernel.names[0]).or_default().push(kernel);
        }
        let mut by_template = BTreeMap::<_, (Vec<&Kernel>, BTreeSet<Reason>)>::new();
        for (gap, kernel) in gaps.iter().flat_map(|it| it.kernels.iter().map(move |one| (it, one)))
        {
            let Some(own) = kernel.slot.map(|slot| &self.kernels[slot]) else { continue };
            let (kernels, reasons) = by_template.entry((own.source, &own.names[0])).or_default();
            kernels.push(own);
            reasons.insert(hint(gap, kernel.hint));
        }
        let mut named = Vec::new();
        for ((source, template), (kernels, reasons)) in by_template {
            let texts = narrowest(&kernels, source, &working).unwrap_or_else(|| {
                let own = instances[template].iter().filter(|it| may_be_one(it.source, source));
                vec![format!(
                    "{} of {template}",
                    HashSet::from_iter(own.map(|it| it.mangled)).len()
                )]
            });
            let reason = reasons.first().copied().flatten();
            named.extend(texts.into_iter().map(|text| (Name { is_jit, source, text }, reason)));
        }
        named
    }

    /// The kernels that have no such gap on at least one of some GPUs.
    pub(super) fn working(&self, is_jit: bool, keys: &[Key]) -> impl Iterator<Item = &Kernel<'a>> {
        let short: Vec<_> = keys.iter().map(|&key| self.short.get(&(is_jit, key))).collect();
        let works =
            move |slot: &Slot| short.iter().any(|it| it.is_none_or(|it| !it.contains(slot)));
        self.kernels.keys().filter(works).map(|slot| &self.kernels[slot])
    }
}

/// A kernel without a source file may be of any.
fn may_be_one(source: Option<&str>, other: Option<&str>) -> bool {
    source.zip(other).is_none_or(|(source, other)| source == other)
}

/// The names of the kernels that have no gap on a GPU, with their source files.
type Working<'n> = HashMap<&'n str, HashSet<Option<&'n str>>>;

/// The shortest names for some instances of a template that no working kernel goes by.
fn narrowest(
    instances: &[&Kernel],
    source: Option<&str>,
    working: &Working,
) -> Option<Vec<String>> {
    let works = |name: &&String| {
        let sources = working.get(name.as_str());
        sources.is_some_and(|it| source.is_none() || it.contains(&source) || it.contains(&None))
    };
    (0..=DEEPEST).find_map(|depth| {
        let names = instances.iter().filter_map(|it| it.names.get(depth).or(it.names.last()));
        let names: BTreeSet<_> = names.collect();
        let is_fit = names.len() <= MAX_INSTANCES_NAMED && !names.iter().any(works);
        is_fit.then(|| names.into_iter().cloned().collect())
    })
}
