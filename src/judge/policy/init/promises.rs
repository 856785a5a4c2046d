//! What a build can promise.

use std::collections::BTreeSet;

use crate::arch::{Gpu, NvArch, Target, dialect};
use crate::inventory::{Binary, Image};
use crate::judge::loader::{Subject, counts};
use crate::judge::support::{Summary, Support, Table};

/// The first desktop GPU of each generation, which stands for the rest when only PTX serves it.
const GENERATIONS: [u32; 8] = [50, 60, 70, 75, 80, 90, 100, 120];

/// The targets for which a subject has code.
pub(super) fn built(subject: &Subject) -> BTreeSet<Target> {
    let has_code = |image: &&Image| {
        counts(image)
            && (!image.kernels.is_none() || (subject.is_device_library && image.device_functions))
    };
    let images = subject.members.iter().flat_map(|member| member.binary.images());
    let moved_out = subject.external_targets();
    images.filter(has_code).map(|image| image.target).chain(moved_out).collect()
}

/// The GPUs that something was built for and runs on, and the targets that name no such GPU.
pub(super) fn promises(table: &Table, subjects: &[Subject]) -> (Vec<Target>, Vec<Target>) {
    let built: BTreeSet<Target> = subjects.iter().flat_map(built).collect();
    let generations = GENERATIONS.map(|number| Target::Sm(NvArch::plain(number)));
    let has_cubin = |gpu: NvArch| {
        built.iter().any(|it| matches!(it, Target::Sm(arch) if arch.cubin_runs_on(gpu.number)))
    };
    let by_ptx =
        generations.into_iter().filter(|it| matches!(it, Target::Sm(gpu) if !has_cubin(*gpu)));
    let by_generic = Gpu::known().map(|gpu| gpu.arch).filter(|&gpu| {
        built.iter().any(|&it| matches!((it, gpu), (Target::Gfx(code), Target::Gfx(gpu)) if code.is_generic() && code.is_generic_for(gpu)))
    });
    let mut gpus = BTreeSet::new();
    for target in built.iter().copied().chain(by_ptx).chain(by_generic) {
        let runs = |gpu: &Gpu| {
            Summary::of(&table.rows, gpu).is_some_and(|it| it.tally.support <= Support::Partial)
        };
        let Some(gpu) = Gpu::built_for(target).filter(|gpu| !gpus.contains(&gpu.arch)) else {
            continue;
        };
        // Code for one mode of an AMD feature may not run in the mode that the GPU ships in.
        let in_mode = Gpu { name: target.to_string(), arch: target };
        let candidates = [Some(gpu), matches!(target, Target::Gfx(_)).then_some(in_mode)];
        gpus.extend(candidates.into_iter().flatten().find(runs).map(|gpu| gpu.arch));
    }
    gpus.retain(|gpu| Gpu::parse_list(&gpu.to_string()).is_ok());
    if Binary::are_for_x86(subjects.iter().flat_map(Subject::binaries)) {
        gpus.retain(|&gpu| !Gpu::of(gpu).is_arm_only());
    }
    let is_portable = |target: &Target| {
        matches!(
            target,
            Target::Spir64
                | Target::Spir64X86
                | Target::AmdSpirv
                | Target::Generic
                | Target::Other(_)
        )
    };
    let is_readable = |target: &Target| dialect::parse(&target.to_string()).is_ok();
    let targets =
        built.iter().copied().filter(|it| gpus.is_empty() || is_portable(it)).filter(is_readable);
    (gpus.iter().copied().collect(), targets.collect())
}
