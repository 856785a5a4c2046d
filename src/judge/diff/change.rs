//! One difference between two releases, as the rules are shown it.

use std::borrow::Cow;

use super::Growth;
use super::side::Side;
use crate::arch::{Driver, Gpu, Target, dialect};
use crate::inventory::Sidecar;
use crate::judge::loader::{Goal, Slot};
use crate::judge::wording::Wording;
use crate::pattern::Pattern;

pub(crate) struct Change<'a> {
    pub(crate) difference: Difference<'a>,
    pub(crate) old: Option<&'a Side<'a>>,
    pub(crate) new: Option<&'a Side<'a>>,
    pub(crate) gpus: Vec<Goal>,
    /// The GPUs that were named, whose product names `gpus` go by.
    pub(crate) named: &'a [Gpu],
    /// The GPU concerned, or the old image that served all of `gpus`.
    pub(crate) target: Option<Target>,
    pub(crate) kernels: Vec<&'a str>,
    /// Further kernels, of the new side, whose source files are worth naming.
    pub(crate) slots: Vec<Slot>,
    /// What the loader said, if it has more to say than that an image is gone.
    pub(crate) cause: Option<Wording>,
    /// For kernels that grew, the largest growth first.
    pub(crate) growths: Vec<Growth<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Difference<'a> {
    /// Some kernels ran on the GPUs, and none does now.
    LostGpus,
    LostKernels,
    /// The host or the link now loses something that no image holds.
    NewFault,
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
        nor_after: bool,
    },
}

impl<'a> Change<'a> {
    pub(crate) fn new(
        difference: Difference<'a>,
        old: Option<&'a Side<'a>>,
        new: Option<&'a Side<'a>>,
    ) -> Self {
        let (gpus, kernels, slots, growths) = Default::default();
        Self {
            difference,
            old,
            new,
            gpus,
            named: &[],
            target: None,
            kernels,
            slots,
            cause: None,
            growths,
        }
    }

    /// What a headline calls the library.
    pub(crate) fn title(&self) -> Cow<'_, str> {
        self.new.or(self.old).map(|side| side.subject.title()).unwrap_or_default()
    }

    /// What the library was called and built for, where that has changed.
    pub(crate) fn context(&self) -> Vec<String> {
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

    /// Puts what the loader said in place of the usual advice.
    pub(crate) fn explain(&self, wording: Wording) -> Wording {
        let Some(cause) = &self.cause else { return wording };
        // A fault of one GPU leaves its headline open for the GPU's name.
        let open = [" for", " on"].iter().any(|end| cause.message.ends_with(end));
        let line = format!("cause: {}{}", cause.message, if open { " that GPU" } else { "" });
        let wording = wording.detail(line).details(cause.details.clone()).help(&cause.help);
        Wording {
            at_run_time: cause.at_run_time.clone(),
            kernels_phrase: cause.kernels_phrase,
            ..wording
        }
    }
}
