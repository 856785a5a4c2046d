//! Chooses which release to try next, since each try is a large download.
//!
//! A GPU is served by a run of consecutive releases, as a rule, so the newest of them is found by
//! bisection. A release that fails says which way to go: toward the newer ones if the GPU came
//! after all its code, and otherwise toward the older. Builds for one toolkit, such as PyTorch's
//! `+cu126`, are a series of their own, whose newest release speaks for it at first.
//!
//! All that only orders the tries. Nothing is said of a release that was not read.

use pep440_rs::Version;

use crate::arch::Target;

/// Greater is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Runs {
    No,
    /// Most of its kernels cannot launch. It is named only if nothing does better.
    InSmallPart,
    ByJit,
    Natively,
}

#[derive(Clone, Copy)]
pub(crate) struct Outcome {
    pub(crate) runs: Runs,
    /// The newest architecture that it has machine code for, of the GPU's vendor.
    pub(crate) newest: Option<Target>,
    /// The GPU is newer than that.
    pub(crate) is_behind: bool,
}

pub(crate) struct Candidate {
    /// Without its local label.
    pub(crate) version: Version,
    /// `None` for the main series.
    pub(crate) toolkit: Option<String>,
    /// It can be tried without a download.
    pub(crate) is_cached: bool,
    pub(crate) outcome: Option<Outcome>,
}

/// The candidates, newest first.
pub(crate) struct Search(pub(crate) Vec<Candidate>);

impl Search {
    /// The newest of those known to run best.
    pub(crate) fn best(&self) -> Option<usize> {
        [Runs::Natively, Runs::ByJit, Runs::InSmallPart].into_iter().find_map(|it| self.first(it))
    }

    /// Whether some release is known to run most of its kernels.
    pub(crate) fn has_succeeded(&self) -> bool {
        self.first(Runs::ByJit).is_some()
    }

    /// The next that could improve on the best, or `None` once bisection has ended.
    pub(crate) fn next(&self) -> Option<usize> {
        match self.next_for(Runs::Natively) {
            None if self.first(Runs::Natively).is_none() => self.next_for(Runs::ByJit),
            next => next,
        }
    }

    /// Any that is left, from the middle of the longest run of them.
    pub(crate) fn any_other(&self) -> Option<usize> {
        let all: Vec<_> = (0..self.0.len()).collect();
        middle(all.split(|&at| self.is_tried(at)).rev().max_by_key(|run| run.len())?)
    }

    fn first(&self, wanted: Runs) -> Option<usize> {
        self.0.iter().position(|it| it.outcome.is_some_and(|it| it.runs >= wanted))
    }

    fn is_tried(&self, at: usize) -> bool {
        self.0[at].outcome.is_some()
    }

    fn next_for(&self, wanted: Runs) -> Option<usize> {
        let best = self.first(wanted).map(|at| &self.0[at]);
        let newer = self.0.partition_point(|it| best.is_none_or(|best| it.version > best.version));
        if let Some(cached) = (0..newer).find(|&at| self.0[at].is_cached && !self.is_tried(at)) {
            return Some(cached);
        }
        let mut series = std::collections::BTreeMap::<_, Vec<usize>>::new();
        (0..newer).for_each(|at| series.entry(&self.0[at].toolkit).or_default().push(at));
        series.retain(|toolkit, _| !self.is_ruled_out(toolkit, wanted));
        let heads = series.values().map(|members| members[0]).filter(|&at| !self.is_tried(at));
        if let Some(head) = heads.min_by(|&a, &b| self.order(a, b)) {
            return Some(head);
        }
        let is_worth_it =
            |toolkit: &Option<_>| toolkit.is_none() || best.is_none_or(|it| it.toolkit == *toolkit);
        series
            .into_iter()
            .filter(|it| is_worth_it(it.0))
            .find_map(|(_, members)| self.bisect(&members, best.is_some()))
    }

    /// The newest version first, and of its builds the main one. The toolkits follow from the end
    /// that is likelier to serve the GPU.
    fn order(&self, a: usize, b: usize) -> std::cmp::Ordering {
        let (a, b) = (&self.0[a], &self.0[b]);
        let toolkits = a.toolkit.as_deref().map(parts).cmp(&b.toolkit.as_deref().map(parts));
        let is_behind = self.0.iter().find_map(|it| it.outcome).is_some_and(|it| it.is_behind);
        let is_reversed = is_behind && a.toolkit.is_some() && b.toolkit.is_some();
        b.version.cmp(&a.version).then(if is_reversed { toolkits.reverse() } else { toolkits })
    }

    /// A GPU that is too new for one toolkit is so for the older ones, and the other way round.
    fn is_ruled_out(&self, toolkit: &Option<String>, wanted: Runs) -> bool {
        let Some((family, number)) = toolkit.as_deref().map(parts) else { return false };
        self.0.iter().filter_map(|it| it.outcome.zip(it.toolkit.as_deref())).any(
            |(outcome, other)| {
                let (other_family, other_number) = parts(other);
                let is_further =
                    if outcome.is_behind { number < other_number } else { number > other_number };
                outcome.runs < wanted
                    && outcome.newest.is_some()
                    && family == other_family
                    && is_further
            },
        )
    }

    /// `members` are a series' releases that are newer than the best, and the first has been tried.
    fn bisect(&self, members: &[usize], has_best: bool) -> Option<usize> {
        let head = self.0[members[0]].outcome?;
        // The newest release may have lost the GPU, so being behind counts only if it was mended.
        let is_too_old = |&at: &usize| {
            self.0[at].outcome.is_some_and(|it| it.is_behind && it.newest < head.newest)
        };
        let end = members.iter().position(is_too_old).unwrap_or(members.len());
        let above = members[..end].rsplit(|&at| self.is_tried(at)).next();
        let last = members.rsplit(|&at| self.is_tried(at)).next().filter(|_| has_best);
        above.and_then(middle).or_else(|| middle(last?))
    }
}

fn middle(run: &[usize]) -> Option<usize> {
    run.get(run.len().checked_sub(1)? / 2).copied()
}

/// `rocm6.4` is `rocm`, 6 and 4.
fn parts(toolkit: &str) -> (&str, Vec<u32>) {
    let (family, number) =
        toolkit.split_at(toolkit.find(|it: char| it.is_ascii_digit()).unwrap_or(toolkit.len()));
    (family, number.split('.').filter_map(|part| part.parse().ok()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arch::Gpu;

    /// Each release's toolkit, version, how it runs on an A100, and its newest architecture.
    fn search(releases: &[(Option<&str>, u64, Runs, &str)]) -> (Option<usize>, Vec<usize>) {
        let arch = |name| Gpu::parse(name).unwrap().arch;
        let candidate = |&(toolkit, version, ..): &(Option<&str>, u64, _, _)| Candidate {
            version: Version::new([version]),
            toolkit: toolkit.map(str::to_owned),
            is_cached: false,
            outcome: None,
        };
        let (mut search, mut tried) =
            (Search(releases.iter().map(candidate).collect()), Vec::new());
        while let Some(at) = search.next() {
            let (.., runs, newest) = releases[at];
            let is_behind = arch(newest) < arch("sm_80");
            search.0[at].outcome = Some(Outcome { runs, newest: Some(arch(newest)), is_behind });
            tried.push(at);
        }
        (search.best(), tried)
    }

    #[test]
    fn any_run_of_32_releases_is_found_in_six_tries() {
        for newest in 0..32_u64 {
            for oldest in newest..32 {
                let release = |at| match at {
                    _ if at < newest => (None, 32 - at, Runs::No, "sm_120"),
                    _ if at <= oldest => (None, 32 - at, Runs::Natively, "sm_90"),
                    _ => (None, 32 - at, Runs::ByJit, "sm_75"),
                };
                let (best, tried) = search(&Vec::from_iter((0..32).map(release)));
                assert_eq!(best, Some(newest as usize));
                assert!(tried.len() <= 6, "{newest}..={oldest}: {tried:?}");
            }
        }
    }

    #[test]
    fn native_code_is_sought_past_releases_that_need_jit() {
        let jit = |version| (None, version, Runs::ByJit, "sm_75");
        assert_eq!(search(&[jit(3), jit(2), (None, 1, Runs::Natively, "sm_80")]).0, Some(2));
        assert_eq!(search(&[(None, 4, Runs::No, "sm_90"), jit(3), jit(2), jit(1)]).0, Some(1));
    }

    #[test]
    fn a_toolkit_that_dropped_the_gpu_rules_out_the_later_ones() {
        let (best, tried) = search(&[
            (None, 9, Runs::No, "sm_120"),
            (Some("cu132"), 9, Runs::No, "sm_120"),
            (Some("cu130"), 9, Runs::No, "sm_120"),
            (Some("cu126"), 8, Runs::Natively, "sm_90"),
            (None, 8, Runs::No, "sm_120"),
            (Some("cu118"), 7, Runs::Natively, "sm_90"),
        ]);
        assert_eq!((best, tried), (Some(3), vec![0, 2, 3]));
    }
}
