//! What a binary is asked to support.

use std::collections::BTreeMap;
use std::fmt;

use super::wording::listed;
use crate::arch::{Driver, Gpu, Target, Vendor};
use crate::demangle::demangle;
use crate::judge::loader::Goal;
use crate::limits::Limits;
use crate::pattern::Pattern;

/// With neither targets nor GPUs, the build is only compared with itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub(crate) expect: Vec<Target>,
    pub(crate) gpus: Vec<Gpu>,
    /// The oldest drivers promised; a vendor without one is assumed to have its newest.
    pub(crate) drivers: Vec<Driver>,
    /// Narrows the verdict to these kernels, and removes their excuses.
    pub(crate) kernels: Vec<Pattern>,
    /// Kernels that must exist, and have no excuses; the others are still judged.
    pub(crate) required_kernels: Vec<Pattern>,
    pub(crate) strict: bool,
    pub(crate) hollow_kernels: bool,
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
    pub(super) fn of_goal(&self, is_it: impl Fn(Goal) -> bool) -> Option<usize> {
        self.goals.iter().find(|(goal, _)| is_it(*goal)).map(|&(_, line)| line)
    }

    pub(super) fn of_driver(&self, vendor: Vendor) -> Option<usize> {
        self.drivers.iter().find(|(driver, _)| driver.vendor() == vendor).map(|&(_, line)| line)
    }

    pub(super) fn of_pattern(&self, pattern: &Pattern) -> Option<usize> {
        self.patterns.iter().find(|(other, _)| other == pattern).map(|&(_, line)| line)
    }
}

/// A goal, with the product name that the user gave it, if any. Prints as `H100 (sm_90)`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Aim {
    pub(crate) goal: Goal,
    product: Option<String>,
}

impl Aim {
    /// `H100`, or the architecture.
    pub(crate) fn name(&self) -> String {
        self.product.clone().unwrap_or_else(|| self.to_string())
    }
}

impl From<Goal> for Aim {
    fn from(goal: Goal) -> Self {
        Self { goal, product: None }
    }
}

impl From<&Gpu> for Aim {
    fn from(gpu: &Gpu) -> Self {
        let product = (gpu.name != gpu.arch.to_string()).then(|| gpu.name.clone());
        Self { goal: Goal::Gpu(gpu.arch), product }
    }
}

impl fmt::Display for Aim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.goal.target(), &self.product) {
            (None, _) => f.write_str("future NVIDIA GPUs"),
            (Some(target), None) => target.fmt(f),
            (Some(target), Some(product)) => write!(f, "{product} ({target})"),
        }
    }
}

impl Request {
    /// Whether it names any target or GPU.
    pub(super) fn asks(&self) -> bool {
        !self.expect.is_empty() || !self.gpus.is_empty()
    }

    /// Its targets and GPUs as they were given. Two products may share a goal.
    pub(super) fn all_aims(&self) -> impl Iterator<Item = Aim> {
        let targets = self.expect.iter().map(|&target| Goal::Image(target).into());
        targets.chain(self.gpus.iter().map(Aim::from))
    }

    /// Each goal once.
    pub(super) fn aims(&self) -> impl Iterator<Item = Aim> {
        let mut seen = foldhash::HashSet::default();
        self.all_aims().filter(move |aim| seen.insert(aim.goal))
    }

    pub(super) fn promised(&self, vendor: Vendor) -> Option<Driver> {
        self.drivers.iter().copied().filter(|driver| driver.vendor() == vendor).min()
    }

    pub(super) fn is_arm_only(&self, aim: &Aim) -> bool {
        self.gpus.iter().any(|gpu| gpu.is_arm_only() && Aim::from(gpu) == *aim)
    }

    /// The driver that a goal is judged at. No GPU is found with one that does not know it.
    pub(super) fn driver_for(&self, goal: Goal) -> Option<Driver> {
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
    pub(super) fn driver_notes(&self) -> Vec<String> {
        let mut moved = BTreeMap::<_, Vec<_>>::new();
        for aim in self.aims().filter(|aim| !aim.goal.is_image()) {
            let drivers = self.promised(aim.goal.vendor()).zip(self.driver_for(aim.goal));
            drivers
                .filter(|(promised, judged)| promised != judged)
                .into_iter()
                .for_each(|it| moved.entry(it).or_default().push(aim.clone()));
        }
        let note = |((promised, judged), aims): ((Driver, Driver), Vec<Aim>)| {
            let end = if judged > promised { "first" } else { "last" };
            format!(
                "{judged} is the {end} driver for {}, and was judged in place of {promised}",
                listed(aims)
            )
        };
        moved.into_iter().map(note).collect()
    }

    pub(super) fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.kernels.iter().chain(&self.required_kernels)
    }

    pub(super) fn patterns_matching(&self, mangled: &str) -> impl Iterator<Item = &Pattern> {
        let demangled = demangle(mangled, Limits::default().demangle_depth);
        self.patterns().filter(move |pattern| pattern.matches_kernel(mangled, &demangled))
    }
}
