//! A subject's registered CUDA and HIP units, by the list of targets that each was built for.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::arch::{Gpu, NvArch, Suffix, Target};
use crate::inventory::Runtime;
use crate::judge::loader::{
    Goal, ModuleId, Standing, Subject, distinct_targets, expected, hip, nvidia_arch,
};

/// What nvcc builds without flags, before and since CUDA 13.
const NVCC_DEFAULTS: [u32; 2] = [52, 75];

pub(crate) struct List {
    pub(crate) runtime: Runtime,
    pub(crate) targets: Vec<Target>,
    /// The GPUs that its targets name, oldest first.
    pub(super) architectures: BTreeSet<Target>,
    pub(crate) modules: Vec<ModuleId>,
    /// Of the GPUs that the subject has machine code for, those that this list has some for.
    pub(crate) gpus: BTreeSet<Target>,
    /// Whether it is among its runtime's widest.
    pub(crate) is_general: bool,
}

pub(crate) struct Lists {
    lists: Vec<List>,
    places: HashMap<ModuleId, usize>,
    usual_gpus: HashMap<Runtime, BTreeSet<Target>>,
}

impl List {
    fn new(runtime: Runtime, targets: &[Target]) -> Self {
        Self {
            runtime,
            targets: targets.to_vec(),
            architectures: architectures(targets),
            modules: Vec::new(),
            gpus: BTreeSet::new(),
            is_general: false,
        }
    }

    pub(crate) fn is_nvcc_default(&self) -> bool {
        let mut defaults = NVCC_DEFAULTS.into_iter().map(NvArch::plain);
        defaults.any(|arch| self.targets == [Target::Sm(arch), Target::Compute(arch)])
    }

    pub(super) fn is_suffixed(&self) -> bool {
        are_suffixed(&self.targets)
    }

    /// By number alone, since a list that leaves out Jetsons has no hole.
    fn has_machine_code_for(&self, gpu: Target) -> bool {
        self.targets.iter().any(|&target| match (target, gpu) {
            // LTO-IR stands for the cubin that it will become.
            (Target::Sm(arch) | Target::Lto(arch), Target::Sm(gpu)) => arch.cubin_fits(gpu.number),
            (Target::Gfx(code), Target::Gfx(gpu)) => hip::distance(code, gpu).is_some(),
            _ => false,
        })
    }

    /// By machine code or by JIT.
    pub(crate) fn covers(&self, gpu: Target) -> bool {
        self.gpus.contains(&gpu) || reaches(&self.targets, Goal::Gpu(gpu))
    }
}

pub(super) fn architectures(targets: &[Target]) -> BTreeSet<Target> {
    targets.iter().copied().filter_map(Gpu::arch_of).collect()
}

pub(super) fn are_suffixed(targets: &[Target]) -> bool {
    let has_suffix =
        |&target: &Target| nvidia_arch(target).is_some_and(|it| it.suffix != Suffix::Plain);
    !targets.is_empty() && targets.iter().all(has_suffix)
}

/// Whether code for some targets meets a goal.
pub(crate) fn reaches(targets: &[Target], goal: Goal) -> bool {
    targets.iter().any(|&target| match (goal, target) {
        (Goal::Image(wanted), _) => expected::target_meets(target, wanted),
        (Goal::Gpu(Target::Sm(gpu)), Target::Sm(arch) | Target::Lto(arch)) => {
            arch.cubin_runs_on(gpu.number)
        }
        (Goal::Gpu(Target::Sm(gpu)), Target::Compute(arch)) => arch.ptx_runs_on(gpu.number),
        (Goal::Gpu(Target::Gfx(gpu)), Target::Gfx(code)) => hip::distance(code, gpu).is_some(),
        (Goal::Gpu(Target::Gfx(_)), Target::AmdSpirv) => true,
        (Goal::Future, Target::Compute(arch)) => arch.suffix == Suffix::Plain,
        _ => false,
    })
}

impl Lists {
    pub(crate) fn new(subject: &Subject) -> Self {
        let (mut lists, mut known, mut places) =
            (Vec::new(), HashMap::default(), HashMap::default());
        for (id, module) in subject.modules.iter_enumerated() {
            let runtime = module.runtime;
            if module.standing == Standing::Registered
                && matches!(runtime, Runtime::Cuda | Runtime::Hip)
            {
                let place =
                    *known.entry((runtime, module.targets())).or_insert_with_key(|(_, targets)| {
                        lists.push(List::new(runtime, targets));
                        lists.len() - 1
                    });
                lists[place].modules.push(id);
                places.insert(id, place);
            }
        }
        let targets = lists
            .iter()
            .flat_map(|list| &list.targets)
            .filter(|it| !matches!(it, Target::Compute(_)));
        let gpus: BTreeSet<_> = targets.copied().filter_map(Gpu::arch_of).collect();
        for list in &mut lists {
            list.gpus =
                gpus.iter().copied().filter(|&gpu| list.has_machine_code_for(gpu)).collect();
        }
        for runtime in [Runtime::Cuda, Runtime::Hip] {
            mark_general(lists.iter_mut().filter(|list| list.runtime == runtime).collect());
        }
        let mut usual_gpus: HashMap<_, BTreeSet<_>> = HashMap::default();
        for list in lists.iter().filter(|list| list.is_general) {
            let named = list.architectures.intersection(&list.gpus);
            usual_gpus.entry(list.runtime).or_default().extend(named.copied());
        }
        Self { lists, places, usual_gpus }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &List> + Clone {
        self.lists.iter()
    }

    pub(super) fn of(&self, module: ModuleId) -> Option<&List> {
        self.places.get(&module).map(|&place| &self.lists[place])
    }

    pub(crate) fn general(&self, runtime: Runtime) -> impl Iterator<Item = &List> + Clone {
        self.lists.iter().filter(move |list| list.is_general && list.runtime == runtime)
    }

    /// The GPUs that the general-purpose code was built for: the project's own list.
    pub(crate) fn usual_gpus(&self, runtime: Runtime) -> &BTreeSet<Target> {
        static NONE: BTreeSet<Target> = BTreeSet::new();
        self.usual_gpus.get(&runtime).unwrap_or(&NONE)
    }

    /// The targets of the general-purpose code, with those of its relocatable copies.
    pub(crate) fn general_targets(&self, subject: &Subject) -> Vec<Target> {
        let modules =
            self.lists.iter().filter(|list| list.is_general).flat_map(|list| &list.modules);
        distinct_targets(modules.flat_map(|&module| subject.modules[module].all_images()))
    }
}

/// nvcc's default is what no list reached, so it is general only where there is nothing else.
fn mark_general(mut lists: Vec<&mut List>) {
    lists.retain(|list| !list.is_suffixed());
    let width = |list: &List| (!list.is_nvcc_default(), list.gpus.len());
    let widest = lists.iter().map(|list| width(list)).max();
    for list in lists {
        list.is_general = Some(width(list)) == widest;
    }
}
