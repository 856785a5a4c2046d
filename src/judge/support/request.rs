//! What a binary is asked to support.

use std::collections::BTreeMap;

use crate::arch::{Driver, Gpu, Target, Vendor};
use crate::demangle::demangle;
use crate::judge::kind::Level;
use crate::judge::loader::Goal;
use crate::judge::wording::listed;
use crate::limits::Limits;
use crate::pattern::Pattern;

/// With neither targets nor GPUs, the build is only compared with itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub(crate) expect: Vec<Target>,
    pub(crate) gpus: Vec<Gpu>,
    /// The oldest drivers promised; a vendor without one is assumed to have its newest.
    pub(crate) drivers: Vec<Driver>,
    /// Narrows the verdict to these kernels, and takes no evidence for their gaps.
    pub(crate) kernels: Vec<Pattern>,
    /// Kernels that must exist, and whose gaps no evidence speaks for; the others are still judged.
    pub(crate) required_kernels: Vec<Pattern>,
    /// `--strict` or `--lenient`. With neither, hints apply only where nothing is promised.
    pub(crate) strict: Option<bool>,
    /// `hollow-kernel` is denied, so every kernel that takes arguments is meant to write.
    pub(crate) denies_stubs: bool,
    /// Something was asked, and none of it applies to this binary.
    pub(crate) is_spared: bool,
    pub(crate) lines: Lines,
}

/// The line of the policy that asked for each thing. What a flag asked for has none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lines {
    pub(crate) goals: Vec<(Goal, usize)>,
    pub(crate) drivers: Vec<(Driver, usize)>,
    pub(crate) patterns: Vec<(Pattern, usize)>,
}

impl Lines {
    pub(crate) fn of_goal(&self, is_it: impl Fn(Goal) -> bool) -> Option<usize> {
        self.goals.iter().find(|(goal, _)| is_it(*goal)).map(|&(_, line)| line)
    }

    pub(crate) fn of_driver(&self, vendor: Vendor) -> Option<usize> {
        self.drivers.iter().find(|(driver, _)| driver.vendor() == vendor).map(|&(_, line)| line)
    }

    pub(crate) fn of_pattern(&self, pattern: &Pattern) -> Option<usize> {
        self.patterns.iter().find(|(other, _)| other == pattern).map(|&(_, line)| line)
    }
}

impl Request {
    /// Whether it names any target or GPU, which makes it a promise.
    pub(crate) fn asks(&self) -> bool {
        !self.expect.is_empty() || !self.gpus.is_empty()
    }

    pub(crate) fn is_strict(&self) -> bool {
        self.strict == Some(true)
    }

    /// The level of a gap that may be deliberate. A guess never excuses a promise unless the user
    /// says so, and even then a pass does not hide the gap.
    pub(crate) fn level_of_doubtful_gaps(&self) -> Level {
        match (self.strict, self.asks()) {
            (Some(true), _) | (None, true) => Level::Error,
            (Some(false), true) => Level::Warning,
            (Some(false) | None, false) => Level::Note,
        }
    }

    /// Its targets and GPUs as they were given. Two products may share a goal.
    pub(crate) fn named_goals(&self) -> impl Iterator<Item = (String, Goal)> {
        let targets = self.expect.iter().map(|&target| (target.to_string(), Goal::Image(target)));
        targets.chain(self.gpus.iter().map(|gpu| (gpu.name.clone(), Goal::Gpu(gpu.arch))))
    }

    /// Each goal once.
    pub(crate) fn goals(&self) -> impl Iterator<Item = Goal> {
        let mut seen = foldhash::HashSet::default();
        self.named_goals().map(|(_, goal)| goal).filter(move |&goal| seen.insert(goal))
    }

    pub(crate) fn promised(&self, vendor: Vendor) -> Option<Driver> {
        self.drivers.iter().copied().filter(|driver| driver.vendor() == vendor).min()
    }

    /// The driver that a goal is judged at. No GPU is found with one that does not know it.
    pub(crate) fn driver_for(&self, goal: Goal) -> Option<Driver> {
        let promised = self.promised(goal.vendor());
        match goal {
            Goal::Gpu(arch) => {
                let gpu = Gpu::of(arch);
                let known = promised.map(|it| it.max(gpu.first_driver().unwrap_or(it)));
                known.into_iter().chain(gpu.last_driver()).min()
            }
            Goal::Image(target) => promised.filter(|_| self.holds_image_to_driver(target)),
            Goal::Future => promised,
        }
    }

    /// An expected image is held to the drivers only if nothing says better what they will load:
    /// PTX beside cubins is for later GPUs, which come with later drivers.
    fn holds_image_to_driver(&self, target: Target) -> bool {
        let has_gpus = self.gpus.iter().any(|gpu| gpu.arch.vendor() == target.vendor());
        let has_cubins = self.expect.iter().any(|other| matches!(other, Target::Sm(_)));
        let is_spare_ptx = has_cubins && matches!(target, Target::Compute(_));
        !has_gpus && !is_spare_ptx
    }

    /// Says which GPUs are not judged at the promised driver, those at the same one together.
    pub(crate) fn driver_notes(&self) -> Vec<String> {
        let mut moved = BTreeMap::<_, Vec<_>>::new();
        for goal in self.goals().filter(|goal| !goal.is_image()) {
            let drivers = self.promised(goal.vendor()).zip(self.driver_for(goal));
            if let Some(drivers) = drivers.filter(|(promised, judged)| promised != judged) {
                moved.entry(drivers).or_default().push(goal.label(&self.gpus));
            }
        }
        let note = |((promised, judged), gpus): ((Driver, Driver), Vec<String>)| {
            let end = if judged > promised { "first" } else { "last" };
            format!(
                "{judged} is the {end} driver for {}, and was judged in place of {promised}",
                listed(gpus)
            )
        };
        moved.into_iter().map(note).collect()
    }

    pub(crate) fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.kernels.iter().chain(&self.required_kernels)
    }

    pub(crate) fn patterns_matching(&self, mangled: &str) -> impl Iterator<Item = &Pattern> {
        let demangled = demangle(mangled, Limits::default().demangle_depth);
        self.patterns().filter(move |pattern| pattern.matches_kernel(mangled, &demangled))
    }
}
