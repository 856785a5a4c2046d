//! Lowers the violations that exceptions cover to notes, and splits those that they cover in part.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::names::Templates;
use super::{Covers, Exception, Key, key_of, needs_jit, paths_of};
use crate::judge::kind::{Level, Rule};
use crate::judge::loader::Goal;
use crate::judge::policy::Policy;
use crate::judge::rules::{Kernel, Remark, Violation};
use crate::pattern::{Pattern, any_matches_kernel};

/// What an exception was needed for: each target, with the place of any name that it took. A limit
/// that is wider than it need be does not count.
pub(in crate::judge::policy) type Needs = BTreeSet<(Key, Option<usize>)>;

/// Whether no list of kernels describes a gap, as when a binary has nothing for a GPU.
pub(in crate::judge::policy) fn is_whole(violation: &Violation) -> bool {
    has_nothing(violation) || violation.kernels.iter().all(|kernel| kernel.name.is_none())
}

fn has_nothing(violation: &Violation) -> bool {
    matches!(violation.kind.rule, Rule::MissingTarget | Rule::LostTarget)
}

/// The gaps of one subject on one GPU, by their places among the violations.
struct Group<'g, 'a> {
    key: Key,
    places: Vec<usize>,
    violations: &'g mut Vec<Violation<'a>>,
    needs: &'g mut [Needs],
}

impl Policy {
    /// Gives the needs of each exception.
    pub(in crate::judge::policy) fn excuse(&self, violations: &mut Vec<Violation>) -> Vec<Needs> {
        let mut needs = vec![Needs::new(); self.file.exceptions.len()];
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        // Gaps are accepted among all kernels, and say nothing of the few that --kernel picks.
        if self.kernels.is_empty() {
            *violations = violations.drain(..).flat_map(|it| self.by_target(it)).collect();
            for (at, it) in violations.iter().enumerate().filter(|it| needs_jit(it.1).is_some()) {
                let group = it.subject.map(|it| it.members.raw[0].index).zip(key_of(it));
                group.into_iter().for_each(|group| groups.entry(group).or_default().push(at));
            }
        }
        let mut templates = Templates::default();
        for ((_, key), places) in groups {
            let mut group = Group { key, places, violations, needs: &mut needs };
            group.accept_names(self, &mut templates);
            group.accept_size(self);
        }
        for violation in violations {
            for (at, waiver) in self.concerning(violation) {
                let required = self.required_kernels(violation);
                if waiver.waive(violation, &required) {
                    needs[at].insert((violation.target, None));
                }
            }
        }
        needs
    }

    fn concerning(&self, violation: &Violation) -> Vec<(usize, &Exception)> {
        let paths = violation.subject.into_iter().flat_map(paths_of).chain([violation.place()]);
        let candidates = self.indexes.exceptions.candidates(paths).into_iter();
        let candidates = candidates.map(|at| (at, &self.file.exceptions[at]));
        let applies = |it: &Exception| self.placement.applies(it.build, violation.artifact);
        candidates.filter(|(_, it)| applies(it) && it.concerns(violation)).collect()
    }

    /// A gap on several GPUs is accepted GPU by GPU. `diff` compares GPUs that nobody was promised
    /// too, and those go with an accepted one that lost the same image.
    fn by_target<'a>(&self, whole: Violation<'a>) -> Vec<Violation<'a>> {
        if whole.goals.len() < 2 || needs_jit(&whole).is_none() || self.file.exceptions.is_empty() {
            return vec![whole];
        }
        let part = |&goal: &Goal| whole.clone().for_goals([goal]);
        let (mut named, mut others): (Vec<_>, Vec<_>) = (whole.goals.iter().map(part))
            .partition(|it| self.concerning(it).iter().any(|it| it.1.waived_rule().is_none()));
        let Some(first) = named.first_mut() else { return vec![whole] };
        let promised = self.scope_for(&whole).gpus.unwrap_or_default();
        let goes_along = |it: &mut Violation| {
            it.kind.is_change && promised.iter().all(|gpu| Some(gpu.value.arch) != it.target)
        };
        first.goals.extend(others.extract_if(.., goes_along).flat_map(|it| it.goals));
        named.into_iter().chain(others).collect()
    }
}

/// A name that a kernel goes by, with the places of its exception and of itself there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Match {
    exception: usize,
    name: usize,
    limit: Option<usize>,
    is_jit: bool,
}

fn matches<'a>(
    violation: &Violation<'a>,
    kernel: &Kernel<'a>,
    exceptions: &[(usize, &Exception)],
    templates: &mut Templates<'a>,
) -> Vec<Match> {
    let (source, mut matches) = (violation.source_of(kernel), Vec::new());
    for &(exception, it) in exceptions {
        let Covers::Names { ref names, is_jit, .. } = it.covers else { continue };
        let places = names.find(source, templates.of(kernel.name, names.has_arguments));
        matches.extend(places.map(|name| Match {
            exception,
            name,
            limit: names.all[name].limit,
            is_jit,
        }));
    }
    // A count of kernels that fail says nothing of how many may need JIT.
    matches.retain(|it| it.limit.is_none() || needs_jit(violation) == Some(it.is_jit));
    matches
}

impl<'a> Group<'_, 'a> {
    fn accept_names(&mut self, policy: &Policy, templates: &mut Templates<'a>) {
        let (mut instances, mut units) = (HashMap::<_, HashSet<_>>::default(), HashSet::default());
        let mut found = Vec::new();
        for &at in self.places.iter().filter(|&&at| !has_nothing(&self.violations[at])) {
            let violation = &self.violations[at];
            let (exceptions, jit) = (policy.concerning(violation), needs_jit(violation));
            let mut all = Vec::new();
            for kernel in &violation.kernels {
                let matches = matches(violation, kernel, &exceptions, templates);
                for &it in matches.iter().filter(|it| jit == Some(it.is_jit)) {
                    instances.entry(it).or_default().insert(kernel.name);
                }
                let unit = violation.subject.zip(kernel.slot).filter(|_| !matches.is_empty());
                units.extend(unit.map(|(subject, slot)| (jit, subject.slots[slot].module)));
                all.push(matches);
            }
            found.push((at, exceptions, all));
        }
        for (it, kernels) in &instances {
            if it.limit.is_none_or(|limit| limit == kernels.len()) {
                self.needs[it.exception].insert((self.key, Some(it.name)));
            }
        }
        for (at, exceptions, matches) in found {
            let jit = needs_jit(&self.violations[at]);
            let limits = exceptions.iter().filter_map(|&(entry, it)| match it.covers {
                Covers::Names { is_jit, units, .. } if jit == Some(is_jit) => Some((units?, entry)),
                _ => None,
            });
            if let Some((accepted, entry)) = limits.max() {
                if units.iter().filter(|unit| unit.0 == jit).count() > accepted {
                    self.violations[at].line = Some(policy.file.exceptions[entry].line);
                    self.violations[at].remarks.push(Remark::MoreUnits { accepted });
                    continue;
                }
                self.needs[entry].insert((self.key, None));
            }
            let holds = |it: &&Match| it.limit.is_none_or(|limit| instances[it].len() <= limit);
            let by = matches.iter().map(|all| all.iter().find(holds).map(|it| it.exception));
            let grown =
                matches.iter().find(|all| !all.iter().any(|it| holds(&it)) && !all.is_empty());
            self.split(at, by, policy);
            let grown =
                grown.and_then(|all| all[0].limit).map(|accepted| Remark::GrownGap { accepted });
            self.violations[at].remarks.extend(grown);
        }
    }

    /// Takes the kernels that each exception accepts out of a violation, into a note of their own.
    fn split(&mut self, at: usize, by: impl Iterator<Item = Option<usize>>, policy: &Policy) {
        let (violation, mut accepted) = (&mut self.violations[at], BTreeMap::<_, Vec<_>>::new());
        for (kernel, exception) in std::mem::take(&mut violation.kernels).into_iter().zip(by) {
            match exception {
                Some(exception) => accepted.entry(exception).or_default().push(kernel),
                None => violation.kernels.push(kernel),
            }
        }
        let note = |(exception, kernels): (usize, _)| {
            let Exception { reason, line, .. } = &policy.file.exceptions[exception];
            let mut note = Violation { kernels, ..violation.clone() };
            note.settle(Remark::AcceptedByName { reason: reason.clone() }, *line);
            note
        };
        let mut notes: Vec<_> = accepted.into_iter().map(note).collect();
        if violation.kernels.is_empty() && !notes.is_empty() {
            *violation = notes.remove(0);
        }
        self.violations.extend(notes);
    }

    fn accept_size(&mut self, policy: &Policy) {
        self.places.retain(|&at| needs_jit(&self.violations[at]) == Some(false));
        let gaps = || self.places.iter().map(|&at| &self.violations[at]);
        let exceptions = gaps().next().map(|it| policy.concerning(it)).unwrap_or_default();
        let sizes = exceptions.into_iter().filter_map(|(entry, it)| match it.covers {
            Covers::Size(size) => Some((size, entry, it.line)),
            _ => None,
        });
        let widest = sizes.max_by_key(|it| it.0.unwrap_or(usize::MAX));
        let Some((size, entry, line)) = widest else { return };
        let is_whole = gaps().any(is_whole);
        let count = gaps().flat_map(Violation::names).collect::<HashSet<_>>().len();
        let fits = size.is_none_or(|size| !is_whole && count <= size);
        if fits && (size.is_some() || is_whole || self.key.is_none()) {
            self.needs[entry].insert((self.key, None));
        }
        for &at in &self.places {
            let violation = &mut self.violations[at];
            let required = policy.required_kernels(violation);
            let is_required = |name: &&str| any_matches_kernel(&required, name);
            violation.line = Some(line);
            match size {
                Some(_) if !required.is_empty() && violation.names().iter().any(is_required) => {
                    violation.remarks.push(Remark::Required);
                }
                Some(accepted) if !fits => violation.remarks.push(Remark::GrownGap { accepted }),
                _ => violation.settle(Remark::AcceptedGap { kernels: size }, line),
            }
        }
    }
}

impl Exception {
    /// Lowers a violation that a waiver covers to a note, or takes the kernels that it covers out of
    /// one. Says whether it matched at all.
    fn waive(&self, violation: &mut Violation, required: &[Pattern]) -> bool {
        let Covers::Rule { kernels: globs, .. } = &self.covers else { return false };
        let required = if violation.level == Level::Error { required } else { &[] };
        // It may name a kernel, or a pattern as that was written. A lone `*` names nothing.
        let singles_out = |kernel: &str| {
            let mut globs = globs.iter().filter(|it| !it.as_str().trim_matches('*').is_empty());
            globs.any(|it| {
                it.as_str() == kernel || any_matches_kernel(std::slice::from_ref(it), kernel)
            })
        };
        let is_covered = |kernel: &Kernel| match kernel.name {
            Some(name) if !required.is_empty() && any_matches_kernel(required, name) => {
                singles_out(name)
            }
            name => globs.is_empty() || name.is_some_and(|name| any_matches_kernel(globs, name)),
        };
        let (covered, others): (Vec<_>, Vec<_>) =
            violation.kernels.iter().copied().partition(is_covered);
        let is_whole = match violation.pattern {
            Some(pattern) => singles_out(pattern.as_str()),
            None => others.is_empty() && (globs.is_empty() || !covered.is_empty()),
        };
        let reason = self.reason.clone().unwrap_or_default();
        if violation.is_settled() {
            return is_whole || !covered.is_empty();
        } else if is_whole {
            violation.settle(Remark::Waived { reason }, self.line);
        } else if !covered.is_empty() {
            let before = violation.names().len();
            violation.kernels = others;
            let kernels = before - violation.names().len();
            violation.remarks.push(Remark::PartlyWaived { kernels, reason });
        }
        if !is_whole && globs.is_empty() && !violation.remarks.contains(&Remark::Required) {
            violation.remarks.push(Remark::Required);
        }
        is_whole || !covered.is_empty()
    }
}
