//! Replays the loaders' choices for every kernel of a subject.

use typed_index_collections::TiVec;

use super::goal::next_generation;
use super::process::sycl_images;
use super::{Cause, Fault, Fit, Goal, Launch, Module, Refusal, Slot, Standing, Subject};
use super::{adaptivecpp, cuda, dpcpp, expected, faults, floor, hip, openmp};
use crate::arch::{Driver, Target};
use crate::inventory::{Format, Image, Kernels, Kind, Runtime, SymbolDigest};

/// What becomes of one kernel of one module.
#[derive(Clone, Copy)]
pub(crate) struct Outcome<'a> {
    pub(crate) launch: Launch,
    /// The image it was taken from or looked for in.
    pub(crate) image: Option<&'a Image>,
}

const NO_IMAGE: Outcome = Outcome { launch: Launch::Fails(Cause::NoImage), image: None };

pub(crate) type Outcomes<'a> = TiVec<Slot, Outcome<'a>>;

/// What becomes of each kernel, and the faults that are particular to the goal. With no `driver`,
/// the vendor's newest is taken. `is_left_out` picks images to treat as if they had not been built.
pub(crate) fn replay<'a>(
    subject: &Subject<'a>,
    goal: Goal,
    driver: Option<Driver>,
    is_left_out: &dyn Fn(&Image) -> bool,
) -> (Outcomes<'a>, Vec<Fault<'a>>) {
    let run =
        |target| Replay { subject, target, is_gpu: !goal.is_image(), driver, is_left_out }.run();
    let target = goal.target().unwrap_or_else(|| next_generation(&subject.targets));
    let modes =
        if let Target::Gfx(gpu) = target { hip::modes(gpu, &subject.targets) } else { Vec::new() };
    let in_modes = modes.into_iter().map(|mode| run(Target::Gfx(mode))).reduce(worse_of_each);
    let mut outcomes = in_modes.unwrap_or_else(|| run(target));
    let faults = faults::on_goal(subject, goal.with(target), &outcomes);
    for &slot in subject.faults.iter().chain(&faults).flat_map(|fault| &fault.slots) {
        let Outcome { launch, .. } = &mut outcomes[slot];
        *launch = Launch::Fails(Cause::Fault).max(*launch);
    }
    (outcomes, faults)
}

fn worse_of_each<'a>(mut all: Outcomes<'a>, next: Outcomes<'a>) -> Outcomes<'a> {
    for (worst, outcome) in all.iter_mut().zip(next) {
        if outcome.launch > worst.launch {
            *worst = outcome;
        }
    }
    all
}

struct Replay<'s, 'a> {
    subject: &'s Subject<'a>,
    target: Target,
    /// Whether `target` is a GPU to run on, rather than an image to have.
    is_gpu: bool,
    driver: Option<Driver>,
    is_left_out: &'s dyn Fn(&Image) -> bool,
}

/// Images in the order in which they are asked for a kernel.
type Picks<'a> = Vec<(Fit, &'a Image)>;

impl<'a> Replay<'_, 'a> {
    fn run(&self) -> Outcomes<'a> {
        let mut outcomes = vec![NO_IMAGE; self.subject.slots.len()].into();
        let mut picks = Picks::new();
        for module in &self.subject.modules {
            self.pick(module, &mut picks);
            self.settle(module, &picks, &mut outcomes);
            if self.is_gpu && module.runtime == Runtime::Sycl {
                self.follow_descriptors(module, &mut outcomes);
            }
        }
        self.follow_shared_templates(&mut outcomes);
        self.subject.stubs.mark(&mut outcomes);
        self.share_by_name(&mut outcomes);
        if self.is_gpu {
            self.look_up_in_process(&mut outcomes);
        }
        outcomes
    }

    fn fit(&self, module: &Module, image: &Image, is_first: bool) -> Option<Fit> {
        if !self.is_gpu {
            return expected::fit(module, image, self.target);
        }
        match (module.runtime, self.target) {
            (Runtime::Cuda, Target::Sm(gpu)) => cuda::fit(image, gpu.number),
            (Runtime::Hip, Target::Gfx(gpu)) => hip::fit(image, gpu),
            (Runtime::Cuda | Runtime::Hip, _) => None,
            (Runtime::Sycl | Runtime::LevelZero, gpu) => dpcpp::fit(image, gpu),
            (Runtime::AdaptiveCpp, gpu) => adaptivecpp::fit(image, is_first, gpu),
            (Runtime::OpenMp, gpu) => openmp::fit(image, module.binary, gpu),
        }
    }

    fn pick(&self, module: &Module<'a>, picks: &mut Picks<'a>) {
        picks.clear();
        self.pick_among(module, module.images(), picks);
        if picks.iter().all(|(fit, _)| fit.launch == Launch::OnceLinked) {
            // The driver links again, from those relocatable copies that have something.
            for copy in &module.copies {
                self.pick_among(module, copy.images.iter(), picks);
            }
            picks.sort_by_key(|&(fit, _)| fit);
        }
    }

    fn pick_among(
        &self,
        module: &Module,
        images: impl Iterator<Item = &'a Image>,
        picks: &mut Picks<'a>,
    ) {
        let fitting = images
            .filter(|image| !(self.is_left_out)(image))
            .enumerate()
            .filter_map(|(at, image)| Some((self.fit(module, image, at == 0)?, image)));
        let start = picks.len();
        picks.extend(fitting);
        let own = &mut picks[start..];
        self.mark_refused_by_hip(module, own);
        let takes_one = self.is_gpu
            && match module.runtime {
                Runtime::Sycl | Runtime::LevelZero => false,
                // GCC links all its PTX modules together at load.
                Runtime::OpenMp => own.iter().any(|(_, image)| image.kind != Kind::Ptx),
                // A kpack unit holds every bundle of one library.
                Runtime::Cuda | Runtime::Hip | Runtime::AdaptiveCpp => {
                    module.binary.format != Format::Kpack
                }
            };
        // OpenMP goes by the order of the file.
        if !self.is_gpu || module.runtime != Runtime::OpenMp {
            own.sort_by_key(|&(fit, _)| fit);
        }
        if takes_one {
            picks.truncate(start + 1);
        }
    }

    fn mark_refused_by_hip(&self, module: &Module, picks: &mut [(Fit, &Image)]) {
        let through_hip = self.is_gpu && module.runtime != Runtime::OpenMp;
        let (Target::Gfx(gpu), true) = (self.target, through_hip) else { return };
        let release =
            Some(self.driver.and_then(Driver::rocm_release).unwrap_or(self.subject.newest_hip));
        let bundle_has_generic =
            module.runtime == Runtime::Hip && module.images().any(hip::is_generic);
        let load = hip::Load { gpu, release, bundle_has_generic };
        for (fit, image) in picks.iter_mut().filter(|(fit, _)| fit.launch != Launch::OnceLinked) {
            if let Some(refusal) = load.refusal(image) {
                *fit = Fit::refused(Refusal::Rocm(refusal));
            }
        }
        hip::forgo_spirv(picks);
    }

    /// A kernel fares no better than the descriptor that DPC++ picks for it.
    fn follow_descriptors(&self, module: &Module<'a>, outcomes: &mut Outcomes<'a>) {
        let images = module.images().filter(|image| !(self.is_left_out)(image));
        let Some((picks, miss)) = dpcpp::picked(module, images, self.target) else { return };
        for (slot, dpcpp::Pick { image, fit }) in picks {
            if outcomes[slot].launch.launches() {
                let launch = self.launch(module, fit.unwrap_or(Fit::refused(miss)), image);
                if launch > outcomes[slot].launch {
                    outcomes[slot] = Outcome { launch, image: Some(image) };
                }
            }
        }
    }

    /// Gives each kernel to the first pick that holds it.
    fn settle(&self, module: &Module<'a>, picks: &Picks<'a>, outcomes: &mut Outcomes<'a>) {
        let Some(&(_, first)) = picks.first() else { return };
        let absent = Launch::Fails(Cause::NotInImage);
        // The CUDA driver refuses a module that is too new before it looks for any kernel.
        let is_refused = module.runtime == Runtime::Cuda && self.is_too_new(first);
        let launch = if is_refused { Launch::Fails(Cause::DriverTooOld) } else { absent };
        module.slots().for_each(|slot| outcomes[slot] = Outcome { launch, image: Some(first) });
        for &(fit, image) in picks {
            let launch = self.launch(module, fit, image);
            let give = |slot: Slot| {
                if outcomes[slot].launch == absent {
                    outcomes[slot] = Outcome { launch, image: Some(image) };
                }
            };
            let holds_all = match &image.kernels {
                Kernels::Known(held) => module.kernels.is_empty() || **held == *module.kernels,
                Kernels::NotRead | Kernels::Unknown => true,
            };
            if holds_all {
                module.slots().for_each(give);
            } else {
                module.slots_in(image).for_each(give);
            }
        }
    }

    fn launch(&self, module: &Module, fit: Fit, image: &Image) -> Launch {
        let will_be_linked = self.subject.is_device_library
            || module.binary.archive_member
            || module.binary.format == Format::Object;
        let launch = match fit.launch {
            // Relocatable, but machine code all the same.
            Launch::OnceLinked if will_be_linked && image.kind == Kind::CodeObject => {
                Launch::Native
            }
            Launch::OnceLinked if !will_be_linked => return Launch::Fails(Cause::UnlinkedIr),
            Launch::Fails(_) => return fit.launch,
            Launch::Native | Launch::Jit | Launch::OnceLinked => fit.launch,
        };
        if self.is_too_new(image) {
            return Launch::Fails(Cause::DriverTooOld);
        }
        let excess = self.is_gpu.then(|| dpcpp::excess(image, self.target)).flatten();
        excess.map_or(launch, |excess| Launch::Fails(excess.cause()))
    }

    fn is_too_new(&self, image: &Image) -> bool {
        self.driver.is_some_and(|driver| floor(image).is_some_and(|(floor, _)| floor > driver))
    }

    /// Where CUDA units share a template's host function, one that has no code for the GPU is rescued
    /// by a unit that the runtime takes the kernel from instead.
    fn follow_shared_templates(&self, outcomes: &mut Outcomes<'a>) {
        let modules = &self.subject.modules;
        let shares = |module: &&Module| !module.unit.host.launched_from_another.is_empty();
        if !self.is_gpu || !modules.iter().any(|module| shares(&module)) {
            return;
        }
        let by_unit: foldhash::HashMap<_, _> =
            modules.iter().map(|module| (std::ptr::from_ref(module.unit), module)).collect();
        for module in modules.iter().filter(shares) {
            for &(kernel, source) in &module.unit.host.launched_from_another {
                let source = by_unit.get(&std::ptr::from_ref(&module.binary.units[source]));
                if let Some(theirs) = source.and_then(|source| source.slot_of(kernel))
                    && let Some(own) = module.slot_of(kernel)
                    && outcomes[theirs].launch.launches()
                    && !outcomes[own].launch.launches()
                {
                    outcomes[own] = outcomes[theirs];
                }
            }
        }
    }

    /// A kernel that is loaded by name is as well off as the best of that name.
    fn share_by_name(&self, outcomes: &mut Outcomes<'a>) {
        let subject = self.subject;
        let is_shared = |module: &&Module| module.standing != Standing::Registered;
        if !subject.modules.iter().any(|module| is_shared(&module)) {
            return;
        }
        let mut best = subject.per_name(NO_IMAGE);
        for (occupant, outcome) in subject.slots.iter().zip(outcomes.iter()) {
            if outcome.launch < best[occupant.name].launch {
                best[occupant.name] = *outcome;
            }
        }
        for slot in subject.modules.iter().filter(is_shared).flat_map(Module::slots) {
            let name = subject.slots[slot].name;
            // Code without names is not the same code, so what fits keeps its own launch.
            if name.is_some() || !outcomes[slot].launch.launches() {
                outcomes[slot] = best[name];
            }
        }
    }

    /// DPC++ registers images per process, so any binary in it may supply a kernel.
    fn look_up_in_process(&self, outcomes: &mut Outcomes<'a>) {
        let subject = self.subject;
        let modules = subject.modules.iter().filter(|module| module.runtime == Runtime::Sycl);
        let is_unfound = |&slot: &Slot| outcomes[slot].launch >= Launch::Fails(Cause::NotInImage);
        let unfound: Vec<_> = modules.flat_map(Module::slots).filter(is_unfound).collect();
        if unfound.is_empty() {
            return;
        }
        let supply = self.supply_in_process(&unfound);
        for slot in unfound {
            if let Some(&(fit, image)) = subject.name_of(slot).and_then(|name| supply.get(name)) {
                let launch = self.launch(subject.module_of(slot), fit, image);
                outcomes[slot] = Outcome { launch, image: Some(image) };
            }
        }
    }

    /// The best SYCL image of each kernel among the subject's members and peers.
    fn supply_in_process(&self, unfound: &[Slot]) -> foldhash::HashMap<&'a str, (Fit, &'a Image)> {
        let subject = self.subject;
        // Spares each library of a process a walk over all the others.
        let anywhere = subject.processes.sycl_kernels_for(self.target);
        let mut names = unfound.iter().filter_map(|&slot| subject.name_of(slot));
        let is_worth_a_walk = names.any(|it| anywhere.contains(&SymbolDigest::of(it.as_bytes())));
        let mut binaries = if is_worth_a_walk { subject.peers().collect() } else { Vec::new() };
        if subject.members.len() > 1 {
            binaries.extend(subject.binaries());
        }
        let mut supply = foldhash::HashMap::default();
        for binary in binaries {
            for image in sycl_images(binary).filter(|it| !(self.is_left_out)(it)) {
                let Some(fit) = dpcpp::fit(image, self.target) else { continue };
                for &kernel in image.kernels.known() {
                    let best = supply.entry(binary.name(kernel)).or_insert((fit, image));
                    if fit < best.0 {
                        *best = (fit, image);
                    }
                }
            }
        }
        supply
    }
}
