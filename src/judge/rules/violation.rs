//! What a rule found, as facts. A policy works on these, and only then are they worded.

use std::rc::Rc;

use crate::arch::{Driver, Gpu, Target};
use crate::inventory::{ArtifactId, Image};
use crate::judge::diff::Change;
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Goal, Slot, Subject, SubjectKind, without_repeats};
use crate::judge::support::{Gap, Hint, Row, Table};
use crate::judge::wording::{Wording, folded};
use crate::pattern::Pattern;

/// What only one kind of violation knows. It words the violation from whichever goals and kernels
/// a policy has left in it.
pub(crate) trait Describe {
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
    pub(crate) facts: Rc<dyn Describe + 'a>,
    pub(crate) row: Option<&'a Row<'a>>,
    /// That of its row.
    pub(crate) subject: Option<&'a Subject<'a>>,
    /// Empty for the whole input.
    pub(crate) path: Vec<String>,
    pub(crate) artifact: Option<ArtifactId>,
    pub(crate) goals: Vec<Goal>,
    /// The GPUs that were named, whose product names its goals go by.
    pub(crate) gpus: &'a [Gpu],
    /// The one target that it concerns, if there is just one.
    pub(crate) target: Option<Target>,
    pub(crate) kernels: Vec<Kernel<'a>>,
    /// The pattern, if it is about one that matches no kernel.
    pub(crate) pattern: Option<&'a Pattern>,
    /// The driver that it takes, if it is about one.
    pub(crate) needs: Option<Driver>,
    /// Why it may be deliberate, where that is not said of each kernel.
    pub(crate) hint: Option<Hint<'a>>,
    /// The line of the policy that asked for it, or that answered it.
    pub(crate) line: Option<usize>,
    /// The place of the required binary that it is about, in the policy's list of those.
    pub(crate) entry: Option<usize>,
    pub(crate) remarks: Vec<Remark>,
}

/// One kernel of a violation.
#[derive(Clone, Copy)]
pub(crate) struct Kernel<'a> {
    /// Mangled; `None` for the kernels of a unit whose names cannot be known.
    pub(crate) name: Option<&'a str>,
    /// `None` for one that no module of the subject holds.
    pub(crate) slot: Option<Slot>,
    /// The image that it was taken from or looked for in.
    pub(crate) image: Option<&'a Image>,
    pub(crate) hint: Option<Hint<'a>>,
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
    /// The user's list in this cache did not reach the compiler.
    Rewritten {
        cache: String,
        remark: String,
    },
    MoreCauses {
        count: usize,
        file: String,
    },
}

impl<'a> Kernel<'a> {
    pub(crate) fn named(name: &'a str) -> Self {
        Self { name: Some(name), slot: None, image: None, hint: None }
    }
}

impl<'a> Change<'a> {
    pub(super) fn violation(
        &self,
        kind: &'static Kind,
        facts: impl Describe + 'a,
    ) -> Violation<'a> {
        let kernels = self.kernels.iter().copied().map(Kernel::named).collect();
        let violation = Violation { kernels, ..Violation::new(kind, facts) };
        let violation = match (self.new, self.old) {
            (Some(new), _) => {
                violation.about(new.row).affecting(self.slots.iter().map(|&slot| (slot, None)))
            }
            // Artifacts are those of the new side.
            (None, Some(old)) => Violation { artifact: None, ..violation.about(old.row) },
            (None, None) => violation,
        };
        Violation { goals: self.gpus.clone(), gpus: self.named, target: self.target, ..violation }
    }
}

impl<'a> Violation<'a> {
    /// About the whole input.
    pub(crate) fn new(kind: &'static Kind, facts: impl Describe + 'a) -> Self {
        Self {
            kind,
            level: kind.level,
            facts: Rc::new(facts),
            row: None,
            subject: None,
            path: Vec::new(),
            artifact: None,
            goals: Vec::new(),
            gpus: &[],
            target: None,
            kernels: Vec::new(),
            pattern: None,
            needs: None,
            hint: None,
            line: None,
            entry: None,
            remarks: Vec::new(),
        }
    }

    pub(crate) fn about(self, row: &'a Row<'a>) -> Self {
        let (subject, gpus) = (&row.subject, &row.request.gpus[..]);
        let (path, artifact) = (subject.path.clone(), subject.artifact());
        Self { row: Some(row), subject: Some(subject), gpus, path, artifact, ..self }
    }

    pub(crate) fn for_goals(self, goals: impl IntoIterator<Item = Goal>) -> Self {
        let goals = Vec::from_iter(goals);
        let target = if let [only] = goals[..] { only.target() } else { None };
        Self { goals, target, ..self }
    }

    /// About a row and some goals, with the line that asked for the first.
    pub(crate) fn within(self, row: &'a Row<'a>, goals: impl IntoIterator<Item = Goal>) -> Self {
        let violation = self.about(row).for_goals(goals);
        let line = row.request.lines.of_goal(|goal| violation.goals.first() == Some(&goal));
        Self { line, ..violation }
    }

    /// Places it in one artifact, or with `None` leaves it to the whole input.
    pub(crate) fn charged_to(self, table: &Table, artifact: Option<ArtifactId>) -> Self {
        let artifacts = &table.inventory().artifacts;
        let path = artifact.map(|id| artifacts[id.0].path.clone()).unwrap_or_default();
        let mut judged = artifacts.iter().enumerate().filter(|(_, it)| !it.dependency);
        let only = judged.next().filter(|_| judged.next().is_none()).map(|(at, _)| ArtifactId(at));
        Self { path, artifact: artifact.or(only), ..self }
    }

    /// Adds kernels of its subject, each with the image that it is about.
    pub(crate) fn affecting(
        mut self,
        slots: impl IntoIterator<Item = (Slot, Option<&'a Image>)>,
    ) -> Self {
        for (slot, image) in slots {
            let name = self.subject.and_then(|subject| subject.name_of(slot));
            self.kernels.push(Kernel { name, slot: Some(slot), image, hint: None });
        }
        self
    }

    /// Takes gaps of its row as its kernels. They all have a hint, or none has.
    pub(crate) fn with_gaps(self, gaps: &[Gap<'a>]) -> Self {
        let mut violation = self.affecting(gaps.iter().map(|gap| (gap.slot, gap.image)));
        for (kernel, gap) in violation.kernels.iter_mut().zip(gaps) {
            kernel.hint = gap.hint;
        }
        if let Some(row) = violation.row.filter(|_| violation.has_hint()) {
            violation.level = violation.level.max(row.request.level_of_doubtful_gaps());
        }
        violation
    }

    pub(crate) fn goals(&self) -> impl Iterator<Item = Goal> + Clone {
        self.goals.iter().copied()
    }

    /// Its goals, as a headline names them.
    pub(crate) fn label(&self) -> String {
        folded(self.goals().map(|goal| goal.label(self.gpus)), 4)
    }

    /// "sm_50, sm_52 and future NVIDIA GPUs"; a long list keeps its ends.
    pub(crate) fn gpus(&self) -> String {
        let mut names: Vec<_> = self.goals().map(|goal| goal.label(self.gpus)).collect();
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
        without_repeats(self.kernels.iter().filter_map(|kernel| kernel.image))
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
    pub(crate) fn source_of(&self, kernel: &Kernel) -> Option<&'a str> {
        self.subject?.source_of(kernel.slot?)
    }

    /// Whether it is a gap that looks deliberate.
    pub(crate) fn has_hint(&self) -> bool {
        self.hint.is_some() || self.kernels.first().is_some_and(|it| it.hint.is_some())
    }

    /// Whether nothing proves it to be a fault: the host may avoid these kernels on these GPUs.
    pub(crate) fn may_be_deliberate(&self) -> bool {
        self.kind.is_avoidable || self.has_hint()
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
    pub(crate) fn members(&self) -> Vec<&'a [String]> {
        let is_partial = self.kind.rule != Rule::MissingTarget;
        let archive = self.subject.filter(|it| it.kind == SubjectKind::Archive);
        let Some(archive) = archive.filter(|_| is_partial) else { return Vec::new() };
        let mut members: Vec<_> = self.slots().map(|slot| archive.module_of(slot).member).collect();
        members.sort_unstable();
        members.dedup();
        members.into_iter().map(|member| &archive.members[member].binary.path[..]).collect()
    }
}
