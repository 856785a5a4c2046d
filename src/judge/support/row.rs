//! One subject under one request.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::evidence::Index;
use super::release::Release;
use super::{Damage, Lists, Request};
use crate::arch::{Driver, Gpu, Target, Vendor};
use crate::inventory::{Binary, Image, Inventory, Runtime};
use crate::judge::loader::{
    Fault, Goal, Module, Outcomes, PerName, Slot, Standing, Subject, distinct_targets, replay,
};

pub(crate) struct Row<'a> {
    pub(crate) release: Rc<Release<'a>>,
    pub(crate) subject: Subject<'a>,
    pub(crate) request: Rc<Request>,
    pub(crate) damage: Damage,
    /// Those that every goal would meet.
    pub(crate) faults: Vec<Fault<'a>>,
    /// The request's patterns that match a kernel here.
    pub(crate) matched: BTreeSet<String>,
    /// Whether a pattern names each kernel; `None` if the request has no patterns.
    named: Option<PerName<bool>>,
    pub(super) index: Index,
}

impl<'a> Row<'a> {
    pub(super) fn new(
        release: Rc<Release<'a>>,
        subject: Subject<'a>,
        request: Rc<Request>,
    ) -> Self {
        let (mut matched, mut named) = (BTreeSet::new(), None);
        if request.patterns().next().is_some() {
            let mut is_named = |name: &str| {
                let patterns: Vec<_> = request.patterns_matching(name).collect();
                matched.extend(patterns.iter().map(|pattern| pattern.as_str().to_owned()));
                !patterns.is_empty()
            };
            let flags = subject.names.iter().map(|name| is_named(name)).collect();
            named = Some(PerName { named: flags, unnamed: false });
            subject.faults.iter().flat_map(|it| &it.unlisted).for_each(|name| _ = is_named(name));
        }
        let (damage, index, faults) = (release.damage(&subject), Index::new(&subject), Vec::new());
        let mut row = Self { release, subject, request, damage, faults, matched, named, index };
        row.faults = row.narrow(row.subject.faults.clone());
        row
    }

    pub(crate) fn inventory(&self) -> &'a Inventory {
        self.release.inventory
    }

    pub(crate) fn lists(&self) -> &Lists {
        self.index.lists(&self.subject)
    }

    pub(super) fn replay(
        &self,
        goal: Goal,
        driver: Option<Driver>,
        is_left_out: &dyn Fn(&Image) -> bool,
    ) -> (Outcomes<'a>, Vec<Fault<'a>>) {
        replay(&self.subject, goal, driver, is_left_out)
    }

    /// What becomes of each kernel with a driver other than the request's; `None` is the newest.
    pub(crate) fn outcomes(&self, goal: Goal, driver: Option<Driver>) -> Outcomes<'a> {
        self.replay(goal, driver, &|_| false).0
    }

    /// Keeps what is certain of some faults, and what `--kernel` asks about.
    pub(super) fn narrow(&self, mut faults: Vec<Fault<'a>>) -> Vec<Fault<'a>> {
        faults.retain(|fault| fault.unlisted.is_empty() || self.damage == Damage::None);
        if !self.request.kernels.is_empty() {
            faults.retain_mut(|fault| {
                fault.slots.retain(|&slot| self.is_required(slot));
                fault.unlisted.retain(|name| self.request.patterns_matching(name).next().is_some());
                !(fault.slots.is_empty() && fault.unlisted.is_empty())
            });
        }
        faults
    }

    /// Whether a kernel was asked for by name, so that no evidence speaks for a gap in it.
    pub(crate) fn is_required(&self, slot: Slot) -> bool {
        self.named.as_ref().is_some_and(|named| named[self.subject.slots[slot].name])
    }

    /// Whether `--kernel` leaves a kernel in.
    pub(crate) fn is_judged(&self, slot: Slot) -> bool {
        self.request.kernels.is_empty() || self.is_required(slot)
    }

    pub(crate) fn slots(&self, module: &Module) -> impl Iterator<Item = Slot> + use<'_, 'a> {
        module.slots().filter(|&slot| self.is_judged(slot))
    }

    /// Whether `--kernel` leaves nothing of the subject.
    pub(crate) fn is_left_out(&self) -> bool {
        let mut named = self.named.iter().flat_map(PerName::values);
        !self.request.kernels.is_empty() && !named.any(|&is_named| is_named)
    }

    pub(crate) fn is_for_x86(&self) -> bool {
        Binary::are_for_x86(self.subject.binaries())
    }

    pub(crate) fn is_bundled(&self) -> bool {
        self.subject.binaries().all(|binary| binary.bundled)
    }

    /// Whether it holds device code, or has moved it out.
    pub(crate) fn has_code(&self) -> bool {
        !self.subject.modules.is_empty() || self.subject.has_external_code()
    }

    /// Whether the subject must meet a goal.
    pub(crate) fn answers_for(&self, goal: Goal) -> bool {
        let (subject, vendor) = (&self.subject, goal.vendor());
        if subject.is_sidecar() {
            return subject.code_is_elsewhere(goal) || !self.modules_for(goal).is_empty();
        }
        // A library that asks for kernels and has none fails on whichever GPU it was meant for.
        if !self.has_code() && !self.faults.is_empty() {
            return true;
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
        if subject.holds(vendor) || subject.code_is_elsewhere(goal) {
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
    pub(crate) fn modules_for(&self, goal: Goal) -> Vec<&Module<'a>> {
        let vendor = goal.vendor();
        let is_asked = |module: &Module| match goal {
            Goal::Gpu(_) | Goal::Future => module.serves(vendor),
            Goal::Image(_) => module.vendor.is_none_or(|own| own == vendor),
        };
        let modules = &self.subject.modules;
        if self.subject.is_sidecar() {
            let is_named = |module: &Module| module.slots().any(|it| self.is_required(it));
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
    pub(crate) fn judged_modules(&self) -> impl Iterator<Item = &Module<'a>> {
        let modules = self.subject.modules.iter().filter(|it| it.standing != Standing::Embedded);
        modules.filter(|module| self.slots(module).next().is_some())
    }

    /// What the subject has code for: GPUs where its targets name one, and otherwise the targets.
    pub(crate) fn own_goals(&self) -> BTreeSet<Goal> {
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
        targets
            .into_iter()
            .chain(external)
            .filter(|&it| it != Target::tensorrt())
            .map(goal)
            .collect()
    }
}
