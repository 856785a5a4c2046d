//! Finds each old library among the new ones.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::side::Side;
use super::stable_glob;
use crate::judge::loader::SubjectKind;

/// Beyond this many comparisons, libraries that share a name are paired in order.
const MAX_COMPARISONS: usize = 10_000;

/// A kernel that arrived in more libraries than this, as CUB's do, speaks only for the first ones.
const MAX_HOMES: usize = 64;

/// For each old side, the place of its successor among the new.
pub(crate) fn pair<'a>(old: &[Side<'a>], new: &[Side<'a>]) -> Vec<Option<usize>> {
    if let ([_], [_]) = (old, new) {
        return vec![Some(0)];
    }
    let mut pairs =
        Pairs { old, new, successors: vec![None; old.len()], taken: vec![false; new.len()] };
    pairs.by(|side| Some(side.steps.clone()));
    pairs.by(|side| Some(side.steps.iter().map(|step| stable_glob(step)).collect::<Vec<_>>()));
    pairs.by(|side| side.steps.last().map(|name| stable_glob(name)));
    pairs.by(|side| side.steps.last().map(|name| stem(name)));
    pairs.by(|side| {
        (side.subject.kind == SubjectKind::Loose).then_some(side.subject.is_device_library)
    });
    pairs.by_kernels();
    pairs.successors
}

/// What is left of a name without its digits, hashes, `lib` and extensions.
fn stem(name: &str) -> String {
    let glob = stable_glob(name);
    let stem = glob.trim_start_matches("lib").split(['.', '*', '[']).next().unwrap_or_default();
    stem.trim_end_matches('-').replace(|letter: char| letter.is_ascii_digit(), "")
}

struct Pairs<'s, 'a> {
    old: &'s [Side<'a>],
    new: &'s [Side<'a>],
    successors: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl Pairs<'_, '_> {
    /// Pairs those still single that have the same key, the most alike paths first.
    fn by<K: Ord>(&mut self, key: impl Fn(&Side) -> Option<K>) {
        let mut groups: BTreeMap<K, (Vec<usize>, Vec<usize>)> = BTreeMap::new();
        for (at, side) in
            self.old.iter().enumerate().filter(|&(at, _)| self.successors[at].is_none())
        {
            key(side).into_iter().for_each(|key| groups.entry(key).or_default().0.push(at));
        }
        for (at, side) in self.new.iter().enumerate().filter(|&(at, _)| !self.taken[at]) {
            key(side).into_iter().for_each(|key| groups.entry(key).or_default().1.push(at));
        }
        for (olds, news) in groups.into_values() {
            let mut candidates: Vec<_> = if olds.len() * news.len() > MAX_COMPARISONS {
                olds.into_iter().zip(news).collect()
            } else {
                olds.iter().flat_map(|&old| news.iter().map(move |&new| (old, new))).collect()
            };
            candidates.sort_by_cached_key(|&(old, new)| distance(&self.old[old], &self.new[new]));
            for (old, new) in candidates {
                if self.successors[old].is_none() && !self.taken[new] {
                    (self.successors[old], self.taken[new]) = (Some(new), true);
                }
            }
        }
    }

    /// Follows a library that was renamed, or merged into another, to where most of its kernels
    /// arrived. A library that had them all along is a sibling for another toolkit, no successor.
    fn by_kernels(&mut self) {
        if !self.successors.contains(&None) {
            return;
        }
        let mut arrived = HashMap::<&str, BTreeSet<usize>>::default();
        for (at, side) in self.new.iter().enumerate() {
            side.kernels().for_each(|kernel| _ = arrived.entry(kernel).or_default().insert(at));
        }
        let claim = |arrived: &mut HashMap<&str, BTreeSet<usize>>, side: &Side, at: usize| {
            for kernel in side.kernels() {
                arrived.get_mut(kernel).into_iter().for_each(|homes| _ = homes.remove(&at));
            }
        };
        for (side, successor) in self.old.iter().zip(&self.successors) {
            successor.iter().for_each(|&at| claim(&mut arrived, side, at));
        }
        for (side, successor) in
            self.old.iter().zip(&mut self.successors).filter(|(_, it)| it.is_none())
        {
            let mut found = BTreeMap::<usize, usize>::new();
            for homes in side.kernels().filter_map(|kernel| arrived.get(kernel)) {
                homes.iter().take(MAX_HOMES).for_each(|&at| *found.entry(at).or_default() += 1);
            }
            let best = found.into_iter().max_by_key(|&(_, count)| count);
            *successor =
                best.filter(|(_, count)| 2 * count > side.kernels().count()).map(|it| it.0);
            successor.iter().for_each(|&at| claim(&mut arrived, side, at));
        }
    }
}

fn distance(old: &Side, new: &Side) -> impl Ord + use<> {
    let steps = old.steps.iter().rev().zip(new.steps.iter().rev());
    let shared = steps.take_while(|(old, new)| stable_glob(old) == stable_glob(new)).count();
    let vendors = |side: &Side| side.subject.targets.first().map(|target| target.vendor());
    let tail = |side: &Side| side.steps.join("/").chars().rev().take(200).collect::<String>();
    (vendors(old) != vendors(new), Reverse(shared), strsim::levenshtein(&tail(old), &tail(new)))
}
