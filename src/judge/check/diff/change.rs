//! One difference between two releases, as the rules are shown it.

use std::borrow::Cow;

use super::Growth;
use super::side::Side;
use crate::arch::{Driver, Target, dialect};
use crate::inventory::Sidecar;
use crate::judge::check::violation::Facts;
use crate::judge::check::wording::title;
use crate::judge::check::{Affected, Aim, Kind, Violation};
use crate::judge::loader::Slot;
use crate::pattern::Pattern;

pub(in crate::judge::check) struct Change<'a> {
    pub(in crate::judge::check) difference: Difference<'a>,
    pub(super) old: Option<&'a Side<'a>>,
    pub(super) new: Option<&'a Side<'a>>,
    pub(super) gpus: Vec<Aim>,
    /// The GPU concerned, or the old image that served all of `gpus`.
    pub(super) target: Option<Target>,
    pub(super) kernels: Vec<&'a str>,
    /// Further kernels, of the new side, whose source files are worth naming.
    pub(super) slots: Vec<Slot>,
    /// For kernels that grew, the largest growth first.
    pub(in crate::judge::check) growths: Vec<Growth<'a>>,
}

#[derive(Clone, Copy)]
pub(in crate::judge::check) enum Difference<'a> {
    /// Some kernels ran on the GPUs, and none does now.
    LostGpus,
    LostKernels,
    TurnedToJit,
    BeganToSpill,
    Grew,
    RaisedFloor {
        old: Option<Driver>,
        new: Driver,
        /// With the line of the policy that promises it.
        promised: Option<(Driver, Option<usize>)>,
    },
    LostSidecar(&'a Sidecar),
    /// The kernels are in no image any more.
    Removed {
        were_asked_for: bool,
    },
    /// The library is missing from the new side, or has no kernels there.
    Gone,
    NewLibrary,
    NewKernels,
    /// New kernels do not launch on the GPUs, which the rest runs on.
    NewGap,
    /// A `--kernel` that matches nothing on either side.
    Unmatched(&'a Pattern),
    /// The old side has no device code.
    NothingBefore {
        input: Option<&'a str>,
    },
}

impl<'a> Change<'a> {
    pub(super) fn new(
        difference: Difference<'a>,
        old: Option<&'a Side<'a>>,
        new: Option<&'a Side<'a>>,
    ) -> Self {
        let (gpus, kernels, slots, growths) = Default::default();
        Self { difference, old, new, gpus, target: None, kernels, slots, growths }
    }

    pub(in crate::judge::check) fn violation(
        &self,
        kind: &'static Kind,
        facts: impl Facts + 'a,
    ) -> Violation<'a> {
        let violation = Violation {
            aims: self.gpus.clone(),
            target: self.target,
            kernels: self.kernels.iter().copied().map(Affected::named).collect(),
            ..Violation::new(kind, facts)
        };
        match (self.new, self.old) {
            (Some(new), _) => {
                violation.about(&new.subject).affecting(self.slots.iter().map(|&slot| (slot, None)))
            }
            // Artifacts are those of the new side.
            (None, Some(old)) => Violation { artifact: None, ..violation.about(&old.subject) },
            (None, None) => violation,
        }
    }

    /// What a headline calls the library.
    pub(in crate::judge::check) fn title(&self) -> Cow<'_, str> {
        self.new.or(self.old).map(|side| title(&side.subject)).unwrap_or_default()
    }

    /// What the library was called and built for, where that has changed.
    pub(in crate::judge::check) fn context(&self) -> Vec<String> {
        let mut details = Vec::new();
        let Some((old, new)) = self.old.zip(self.new) else { return details };
        if old.steps != new.steps {
            details.push(format!("compared with: {}", old.steps.join("/")));
        }
        if old.subject.targets != new.subject.targets {
            details.push(format!("it had: {}", dialect::spell(&old.subject.targets)));
            details.push(format!("it has: {}", dialect::spell(&new.subject.targets)));
        }
        details
    }
}
