//! What a rule found, as facts. A policy works on these, and only then are they worded.

use std::rc::Rc;

use super::assessment::Gap;
use super::case::Case;
use super::wording::{Wording, folded};
use super::{Aim, Evidence, Kind, Level};
use crate::arch::{Driver, Target};
use crate::inventory::{ArtifactId, Image};
use crate::judge::loader::{Goal, Slot, Subject};
use crate::pattern::Pattern;

/// What only one kind of violation knows. It words the violation from whichever goals and kernels
/// a policy has left in it.
pub(super) trait Facts {
    fn describe(&self, violation: &Violation) -> Wording;

    /// Whether it can word in one finding that different units lack different goals.
    fn spans_units(&self) -> bool {
        false
    }
}

#[derive(Clone)]
pub(crate) struct Violation<'a> {
    pub(crate) kind: &'static Kind,
    pub(crate) level: Level,
    pub(super) facts: Rc<dyn Facts + 'a>,
    pub(crate) subject: Option<&'a Subject<'a>>,
    /// Empty for the whole input.
    pub(crate) path: Vec<String>,
    pub(crate) artifact: Option<ArtifactId>,
    pub(crate) aims: Vec<Aim>,
    /// The one target that it concerns, if there is just one.
    pub(crate) target: Option<Target>,
    pub(crate) kernels: Vec<Affected<'a>>,
    /// The pattern, if it is about one that matches no kernel.
    pub(crate) pattern: Option<&'a Pattern>,
    /// The driver that it takes, if it is about one.
    pub(crate) needs: Option<Driver>,
    /// Why it may be deliberate, where that is not said of each kernel.
    pub(crate) evidence: Option<Evidence<'a>>,
    /// The line of the policy that asked for it, or that answered it.
    pub(crate) line: Option<usize>,
    /// The place of the waiver or required binary that it is about, in the policy's list of those.
    pub(crate) entry: Option<usize>,
    pub(crate) remarks: Vec<Remark>,
}

/// One kernel of a violation.
#[derive(Clone, Copy)]
pub(crate) struct Affected<'a> {
    /// Mangled; `None` for the kernels of a unit whose names cannot be known.
    pub(crate) name: Option<&'a str>,
    /// `None` for one that no module of the subject holds.
    pub(crate) slot: Option<Slot>,
    /// The image that it was taken from or looked for in.
    pub(crate) image: Option<&'a Image>,
    pub(crate) evidence: Option<Evidence<'a>>,
}

/// What a policy or a build directory has to say of a violation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Remark {
    Waived {
        reason: String,
    },
    /// Some other kernels were taken out of it.
    PartlyWaived {
        kernels: usize,
        reason: String,
    },
    /// `None` accepts any number of kernels.
    AcceptedGap {
        kernels: Option<usize>,
    },
    GrownGap {
        accepted: usize,
    },
    AcceptedByName {
        reason: Option<String>,
    },
    /// Its kernels are accepted by name, but in fewer units.
    MoreUnits {
        accepted: usize,
    },
    /// Where the source file of this name lies, and what compiles it.
    Compiled {
        name: String,
        path: String,
        cmake_target: Option<String>,
    },
    /// A waiver or a count would cover it, but that it is about required kernels.
    Required,
    /// A source file whose compilation explains it.
    Cause {
        source: String,
        remark: String,
    },
    MoreCauses {
        count: usize,
        file: String,
    },
}

impl<'a> Affected<'a> {
    pub(super) fn named(name: &'a str) -> Self {
        Self { name: Some(name), slot: None, image: None, evidence: None }
    }
}

impl<'a> Violation<'a> {
    /// About the whole input.
    pub(super) fn new(kind: &'static Kind, facts: impl Facts + 'a) -> Self {
        Self {
            kind,
            level: kind.level,
            facts: Rc::new(facts),
            subject: None,
            path: Vec::new(),
            artifact: None,
            aims: Vec::new(),
            target: None,
            kernels: Vec::new(),
            pattern: None,
            needs: None,
            evidence: None,
            line: None,
            entry: None,
            remarks: Vec::new(),
        }
    }

    pub(super) fn about(self, subject: &'a Subject<'a>) -> Self {
        let (path, artifact) = (subject.path.clone(), subject.artifact());
        Self { subject: Some(subject), path, artifact, ..self }
    }

    pub(super) fn aimed(self, aims: impl IntoIterator<Item: Into<Aim>>) -> Self {
        let aims: Vec<Aim> = aims.into_iter().map(Into::into).collect();
        let target = if let [only] = &aims[..] { only.goal.target() } else { None };
        Self { aims, target, ..self }
    }

    /// About a case's subject and some goals, with the line that asked for the first.
    pub(super) fn within(
        self,
        case: &'a Case<'a>,
        aims: impl IntoIterator<Item: Into<Aim>>,
    ) -> Self {
        let violation = self.about(&case.subject).aimed(aims);
        let line = case.request.lines.of_goal(|goal| violation.goals().next() == Some(goal));
        Self { line, ..violation }
    }

    /// Adds kernels of its subject, each with the image that it is about.
    pub(super) fn affecting(
        mut self,
        slots: impl IntoIterator<Item = (Slot, Option<&'a Image>)>,
    ) -> Self {
        for (slot, image) in slots {
            let name = self.subject.and_then(|subject| subject.name_of(slot));
            self.kernels.push(Affected { name, slot: Some(slot), image, evidence: None });
        }
        self
    }

    /// Takes gaps of its subject as its kernels. They are all excused, or none is.
    pub(super) fn with_gaps(self, case: &Case, gaps: &[Gap<'a>]) -> Self {
        let mut violation = self.affecting(gaps.iter().map(|gap| (gap.slot, gap.image)));
        for (kernel, gap) in violation.kernels.iter_mut().zip(gaps) {
            kernel.evidence = gap.evidence;
        }
        if violation.is_excused() {
            violation.level = case.excused_level();
        }
        violation
    }

    pub(crate) fn goals(&self) -> impl Iterator<Item = Goal> + Clone {
        self.aims.iter().map(|aim| aim.goal)
    }

    /// Its goals, as a headline names them.
    pub(super) fn label(&self) -> String {
        folded(&self.aims, 4)
    }

    /// "sm_50, sm_52 and future NVIDIA GPUs"; a long list keeps its ends.
    pub(super) fn gpus(&self) -> String {
        let mut names: Vec<_> = self.aims.iter().map(ToString::to_string).collect();
        if names.len() > 8 {
            let others = format!("{} others", names.len() - 5);
            names.splice(4..names.len() - 1, [others]);
        }
        match names.split_last() {
            Some((last, others)) if !others.is_empty() => {
                format!("{} and {last}", others.join(", "))
            }
            _ => names.concat(),
        }
    }

    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> + Clone {
        self.kernels.iter().filter_map(|kernel| kernel.slot)
    }

    pub(crate) fn images(&self) -> impl Iterator<Item = &'a Image> {
        crate::judge::loader::without_repeats(self.kernels.iter().filter_map(|kernel| kernel.image))
    }

    /// Sorted, and each once.
    pub(crate) fn names(&self) -> Vec<&'a str> {
        // A subject's names are in order, and their numbers compare much faster.
        let mut kernels: Vec<_> = self.kernels.iter().collect();
        kernels.sort_by_key(|it| {
            self.subject.zip(it.slot).map(|(subject, at)| subject.slots[at].name)
        });
        let mut names: Vec<_> = kernels.into_iter().filter_map(|kernel| kernel.name).collect();
        names.dedup_by(|one, other| std::ptr::eq(*one, *other));
        names.sort();
        names.dedup();
        names
    }

    /// The name of the source file that one of its kernels came from.
    pub(crate) fn source_of(&self, kernel: &Affected) -> Option<&'a str> {
        self.subject?.source_of(kernel.slot?)
    }

    /// Whether it is a gap that looks deliberate.
    pub(crate) fn is_excused(&self) -> bool {
        self.evidence.is_some() || self.kernels.first().is_some_and(|it| it.evidence.is_some())
    }

    /// Whether its kernels are all there under other names.
    pub(super) fn is_renamed(&self) -> bool {
        self.kernels.first().is_some_and(|kernel| kernel.evidence == Some(Evidence::WavefrontTwin))
    }

    /// Whether a waiver or an accepted gap has answered it.
    pub(crate) fn is_settled(&self) -> bool {
        self.remarks.iter().any(|it| {
            matches!(
                it,
                Remark::Waived { .. } | Remark::AcceptedGap { .. } | Remark::AcceptedByName { .. }
            )
        })
    }

    pub(crate) fn settle(&mut self, remark: Remark, line: usize) {
        (self.level, self.line) = (Level::Note, Some(line));
        self.remarks.push(remark);
    }

    /// Where it is reported: in the one member of an archive that holds all its kernels, if any does.
    pub(crate) fn place(&self) -> &[String] {
        match self.members()[..] {
            [only] => only,
            _ => &self.path,
        }
    }

    /// The members of an archive that hold its kernels.
    pub(super) fn members(&self) -> Vec<&'a [String]> {
        let is_partial = self.kind.rule != super::Rule::MissingTarget;
        let archive =
            self.subject.filter(|it| it.kind == crate::judge::loader::SubjectKind::Archive);
        let Some(archive) = archive.filter(|_| is_partial) else { return Vec::new() };
        let mut members: Vec<_> = self.slots().map(|slot| archive.module_of(slot).member).collect();
        members.sort_unstable();
        members.dedup();
        members.into_iter().map(|member| &archive.members[member].binary.path[..]).collect()
    }
}
