//! One subject under one request.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::intent::Clues;
use super::release::{Damage, Release};
use super::{Level, Request};
use crate::arch::{Gpu, Target, Vendor};
use crate::inventory::{Binary, HostKernels, Runtime};
use crate::judge::loader::{Goal, Module, PerName, Slot, Standing, Subject, distinct_targets};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Focus {
    /// `--kernel` leaves it out.
    Ignored,
    Judged,
    /// Judged, and no gap in it is excused.
    Insisted,
}

pub(super) struct Case<'a> {
    pub(super) release: Rc<Release<'a>>,
    pub(super) subject: Subject<'a>,
    pub(super) request: Rc<Request>,
    pub(super) damage: Damage,
    /// The request's patterns that match a kernel here.
    pub(super) matched: BTreeSet<String>,
    /// `None` if the request names no kernels.
    focus: Option<PerName<Focus>>,
    pub(super) clues: Clues,
}

impl<'a> Case<'a> {
    pub(super) fn new(
        release: Rc<Release<'a>>,
        subject: Subject<'a>,
        request: Rc<Request>,
    ) -> Self {
        let (mut matched, mut focus) = (BTreeSet::new(), None);
        if request.patterns().next().is_some() {
            let mut is_named = |name: &str| {
                let patterns: Vec<_> = request.patterns_matching(name).collect();
                matched.extend(patterns.iter().map(|pattern| pattern.as_str().to_owned()));
                !patterns.is_empty()
            };
            let others = if request.kernels.is_empty() { Focus::Judged } else { Focus::Ignored };
            let focus = focus.insert(subject.per_name(others));
            for (id, _) in subject.names.iter_enumerated().filter(|(_, name)| is_named(name)) {
                focus.named[id] = Focus::Insisted;
            }
            subject.binaries().flat_map(orphans).for_each(|name| _ = is_named(name));
        }
        let (damage, clues) = (release.damage(&subject), Clues::new(&subject));
        Self { release, subject, request, damage, matched, focus, clues }
    }

    pub(super) fn focus(&self, slot: Slot) -> Focus {
        self.focus.as_ref().map_or(Focus::Judged, |focus| focus[self.subject.slots[slot].name])
    }

    /// The slots of a module that `--kernel` leaves in.
    pub(super) fn slots(&self, module: &Module) -> impl Iterator<Item = Slot> + use<'_, 'a> {
        module.slots().filter(|&slot| self.focus(slot) != Focus::Ignored)
    }

    /// Whether `--kernel` leaves nothing of the subject.
    pub(super) fn is_left_out(&self) -> bool {
        let mut focus = self.focus.iter().flat_map(PerName::values);
        !self.request.kernels.is_empty() && !focus.any(|&focus| focus == Focus::Insisted)
    }

    pub(super) fn may_excuse(&self, slot: Slot) -> bool {
        !self.request.strict && self.focus(slot) == Focus::Judged
    }

    /// A pass never hides a gap in what was asked for.
    pub(super) fn excused_level(&self) -> Level {
        if self.request.asks() { Level::Warning } else { Level::Note }
    }

    pub(super) fn is_for_x86(&self) -> bool {
        Binary::are_for_x86(self.subject.binaries())
    }

    pub(super) fn is_bundled(&self) -> bool {
        self.subject.binaries().all(|binary| binary.bundled)
    }

    /// Whether it holds device code, or has moved it out.
    pub(super) fn has_code(&self) -> bool {
        !self.subject.modules.is_empty() || self.subject.has_external_code()
    }

    pub(super) fn code_is_elsewhere(&self, goal: Goal) -> bool {
        self.subject.code_is_elsewhere(goal)
    }

    /// Whether the subject must meet a goal.
    pub(super) fn answers_for(&self, goal: Goal) -> bool {
        let (subject, vendor) = (&self.subject, goal.vendor());
        if subject.is_sidecar() {
            return self.code_is_elsewhere(goal) || !self.modules_for(goal).is_empty();
        }
        if subject.is_device_library {
            // Code without a processor links into any, so it neither meets nor misses one.
            let is_triple = |target| matches!(target, Target::Nvptx64 | Target::Amdgcn);
            let names_processor =
                |&target: &Target| target.vendor() == vendor && !is_triple(target);
            let Goal::Image(target) = goal else { return false };
            return subject.holds(vendor)
                && (is_triple(target) || subject.targets.iter().any(names_processor));
        }
        if subject.holds(vendor) || self.code_is_elsewhere(goal) {
            return true;
        }
        if subject.targets.contains(&Target::Generic) {
            return !goal.is_image();
        }
        let is_intel_only = !subject.holds(Vendor::Nvidia) && !subject.holds(Vendor::Amd);
        (subject.uses(Runtime::Sycl) || subject.uses(Runtime::AdaptiveCpp))
            && !(is_intel_only && self.release.is_supplied(subject, vendor))
    }

    /// The modules that a goal is put to.
    pub(super) fn modules_for(&self, goal: Goal) -> Vec<&Module<'a>> {
        let vendor = goal.vendor();
        let is_asked = |module: &Module| match goal {
            Goal::Gpu(_) | Goal::Future => module.serves(vendor),
            Goal::Image(_) => module.vendor.is_none_or(|own| own == vendor),
        };
        let modules = &self.subject.modules;
        if self.subject.is_sidecar() {
            let is_named =
                |module: &Module| module.slots().any(|it| self.focus(it) == Focus::Insisted);
            return modules
                .iter()
                .filter(|it| it.is_built_for(goal) || (is_asked(it) && is_named(it)))
                .collect();
        }
        // An OpenMP object that lacks a vendor altogether still goes into the same program.
        let is_openmp = |module: &Module| module.runtime == Runtime::OpenMp;
        let serving = modules.iter().filter(|module| is_openmp(module) && is_asked(module));
        let serving: foldhash::HashSet<_> = serving.map(|module| module.member).collect();
        let is_left_out = |module: &Module| {
            is_openmp(module) && !serving.is_empty() && !serving.contains(&module.member)
        };
        modules.iter().filter(|module| is_asked(module) || is_left_out(module)).collect()
    }

    /// The modules that are judged one by one, and have kernels that `--kernel` leaves in.
    pub(super) fn judged_modules(&self) -> impl Iterator<Item = &Module<'a>> {
        let modules = self.subject.modules.iter().filter(|it| it.standing != Standing::Embedded);
        modules.filter(|module| self.slots(module).next().is_some())
    }

    /// What the subject has code for: GPUs where its targets name one, and otherwise the targets.
    pub(super) fn own_goals(&self) -> BTreeSet<Goal> {
        let subject = &self.subject;
        let is_embedded = |module: &Module| module.standing == Standing::Embedded;
        let only_embedded = subject.modules.iter().all(is_embedded);
        let modules = subject.modules.iter().filter(|module| only_embedded || !is_embedded(module));
        let images = modules.flat_map(Module::all_images);
        let targets = distinct_targets(images.filter(|image| subject.is_code(image)));
        let external = subject.external_targets();
        let goal = |target: Target| match Gpu::built_for(target) {
            Some(gpu) if !subject.is_device_library => Goal::Gpu(gpu.arch),
            _ => Goal::Image(target),
        };
        targets.into_iter().chain(external).map(goal).collect()
    }
}

/// The kernels that host code asks for and its own binary does not hold.
pub(super) fn orphans(binary: &Binary) -> &[String] {
    match &binary.host_kernels {
        HostKernels::Read { orphans, .. } => orphans,
        HostKernels::NotRead | HostKernels::Unchecked(_) => &[],
    }
}
