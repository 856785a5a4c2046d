//! The images that no GPU would load, because each prefers another.

use foldhash::HashSet;

use super::{Row, Table};
use crate::arch::Target;
use crate::inventory::{Binary, Format, Image};
use crate::judge::loader::{Goal, Module, Standing, probes, without_repeats};

impl<'a> Table<'a> {
    pub(crate) fn unchosen_images(&self) -> Vec<&'a Image> {
        let gpus: Vec<_> =
            probes(&[self.inventory()]).iter().map(|gpu| Goal::Gpu(gpu.arch)).collect();
        // One library's kernels may come from another's images.
        let chosen = self.rows.iter().flat_map(|row| chosen_images(row, &gpus));
        let mut seen: HashSet<_> = chosen.map(std::ptr::from_ref).collect();
        let modules = self.subjects().flat_map(|subject| &subject.modules);
        let images = modules.filter(|it| is_left_to_a_loader(it)).flat_map(Module::all_images);
        images.filter(|&it| is_for_known_gpus(it) && seen.insert(std::ptr::from_ref(it))).collect()
    }
}

fn chosen_images<'a>(row: &Row<'a>, gpus: &[Goal]) -> Vec<&'a Image> {
    let subject = &row.subject;
    // An AMD GPU chooses differently in each mode that there is code for.
    let in_modes = subject.targets.iter().filter(|target| matches!(target, Target::Gfx(_)));
    let goals = gpus.iter().copied().chain(in_modes.map(|&it| Goal::Gpu(it))).chain([Goal::Future]);
    let mut chosen = Vec::new();
    for goal in goals.filter(|goal| subject.holds(goal.vendor())) {
        let outcomes = row.outcomes(goal, None);
        chosen.extend(without_repeats(outcomes.iter().filter_map(|outcome| outcome.image)));
    }
    chosen
}

/// A linker, or a program's own code, may use any image.
fn is_left_to_a_loader(module: &Module<'_>) -> bool {
    let Binary { format, archive_member, .. } = module.binary;
    module.standing == Standing::Registered
        && !archive_member
        && matches!(format, Format::Program | Format::Library | Format::Bundle)
}

/// Generic code is there for GPUs that we may not know yet, and other IR for a program to link.
fn is_for_known_gpus(image: &Image) -> bool {
    let names_a_gpu = match image.target {
        Target::Gfx(id) => !id.is_generic(),
        target => matches!(target, Target::Sm(_) | Target::Compute(_) | Target::IntelGpu(_)),
    };
    names_a_gpu && !image.kernels.known().is_empty()
}
