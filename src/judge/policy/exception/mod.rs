//! What a project has decided to live with.
//!
//! `[gaps]`, `[[accepted-gap]]` and `[[waiver]]` are three spellings of one [`Exception`]. It
//! *concerns* a violation by path, target and kind, and then *covers* some or all of its kernels.

mod apply;
pub(super) mod names;
mod read;

pub(super) use apply::{Needs, is_whole};
use names::Names;
pub(super) use read::keys;

use crate::arch::{Selector, Target};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Goal, Subject, SubjectKind};
use crate::judge::rules::Violation;
use crate::pattern::{Paths, Pattern};

/// A GPU or a target; `None` stands for the GPUs that only plain PTX will reach.
pub(super) type Key = Option<Target>;
const FUTURE: &str = "future";

pub(super) fn spell(key: Key) -> String {
    key.map_or(FUTURE.to_owned(), |target| target.to_string())
}

#[derive(Clone, Debug)]
pub(super) struct Exception {
    pub(super) covers: Covers,
    pub(super) paths: Paths,
    /// With none, any target matches.
    pub(super) targets: Vec<Key>,
    pub(super) reason: Option<String>,
    pub(super) line: usize,
    /// The build that it belongs to, if it is not at the top level.
    pub(super) build: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) enum Covers {
    /// `[[accepted-gap]]`: these kernels, in at most so many units. With `is_jit` they may need JIT,
    /// and must still launch.
    Names { names: Names, is_jit: bool, units: Option<usize> },
    /// `[gaps]`: so many kernels, or with `None` all.
    Size(Option<usize>),
    /// `[[waiver]]`: a rule's findings. An empty list stands for all.
    Rule { rule: Rule, kinds: Vec<&'static Kind>, kernels: Vec<Pattern> },
}

impl Exception {
    /// The one matcher.
    fn concerns(&self, violation: &Violation) -> bool {
        let is_of_kind = match &self.covers {
            Covers::Rule { rule, kinds, .. } => {
                *rule == violation.kind.rule
                    && (kinds.is_empty() || kinds.contains(&violation.kind))
            }
            // A kernel that may fail may need JIT all the more.
            Covers::Names { is_jit, .. } => needs_jit(violation).is_some_and(|it| it || !is_jit),
            Covers::Size(_) => needs_jit(violation) == Some(false),
        };
        is_of_kind
            && (self.targets.is_empty() || key_of(violation).is_some_and(|key| self.includes(key)))
            && match self.waived_rule() {
                Some(_) => self.paths.matches(violation.place()),
                None => violation.subject.is_some_and(|subject| self.is_for(subject)),
            }
    }

    pub(super) fn includes(&self, key: Key) -> bool {
        self.targets.iter().any(|&own| includes(own, key))
    }

    /// A gap's glob must reach the end of the path, so that one library's never excuses another.
    pub(super) fn is_for(&self, subject: &Subject) -> bool {
        self.paths.globs().iter().any(|glob| paths_of(subject).any(|it| glob.matches_path_end(it)))
    }

    pub(super) fn waived_rule(&self) -> Option<Rule> {
        if let Covers::Rule { rule, .. } = self.covers { Some(rule) } else { None }
    }

    /// Whether only `diff` can report what it waives.
    pub(super) fn is_for_diff(&self) -> bool {
        let Covers::Rule { rule, kinds, .. } = &self.covers else { return false };
        let kinds = if kinds.is_empty() { &rule.kinds() } else { kinds };
        kinds.iter().all(|kind| kind.is_change)
    }
}

pub(super) fn includes(written: Key, key: Key) -> bool {
    written.zip(key).map_or(written == key, |(written, key)| Selector(written).includes(key))
}

/// The one GPU or target that a violation is about, or that stands for the others.
fn key_of(violation: &Violation) -> Option<Key> {
    let is_future = violation.goals().next() == Some(Goal::Future);
    (violation.target.is_some() || is_future).then_some(violation.target)
}

/// For a gap that a policy may accept, whether its kernels only need JIT.
pub(super) fn needs_jit(violation: &Violation) -> Option<bool> {
    let is_jit = violation.kind.rule == Rule::JitOnly;
    let is_open = violation.level != Level::Note && !violation.goals.is_empty();
    ((violation.kind.is_gap || is_jit) && is_open).then_some(is_jit)
}

/// The paths by which a gap may name a subject.
fn paths_of<'s>(subject: &'s Subject) -> impl Iterator<Item = &'s [String]> {
    let members = subject.binaries().filter(|_| subject.kind == SubjectKind::Loose);
    members.map(|binary| &binary.path[..]).chain([&subject.path[..]])
}
