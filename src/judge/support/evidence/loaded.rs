//! Evidence for code that a program loads by itself, from its own data or from loose files.

use super::lists::{architectures, are_suffixed};
use super::{Hint, Search, reaches};
use crate::arch::Target;
use crate::inventory::{Image, Kind};
use crate::judge::loader::{Goal, Slot, Standing};

impl<'a> Search<'_, 'a> {
    pub(super) fn of_embedded(&self, slot: Slot) -> Option<Hint<'a>> {
        if !self.is_served {
            return None;
        }
        let targets = self.row.subject.module_of(slot).targets();
        if architectures(&targets).len() == 1 && self.is_split_by_gpu() {
            return Some(Hint::LooseFiles);
        }
        let suffixed = are_suffixed(&targets).then_some(Hint::Suffixed);
        suffixed.or_else(|| self.by_kernel_name(slot)).or_else(|| self.starts_later(&targets))
    }

    /// Whether the subject's data has machine code for several GPUs, each in modules of its own.
    fn is_split_by_gpu(&self) -> bool {
        *self.is_split_by_gpu.get_or_init(|| {
            let is_machine_code = |it: &Image| matches!(it.kind, Kind::Cubin | Kind::CodeObject);
            let modules = self.row.subject.modules.iter();
            let modules = modules
                .filter(|it| it.standing == Standing::Embedded && it.images().any(is_machine_code));
            let mut gpus =
                modules.map(|it| architectures(&it.targets())).filter(|it| it.len() == 1);
            gpus.next().is_some_and(|first| gpus.any(|other| other != first))
        })
    }

    /// No list says what the program's data was built for, so the binary's newest GPU stands for it.
    fn starts_later(&self, targets: &[Target]) -> Option<Hint<'a>> {
        let (gpu, own) = (self.gpu()?, architectures(targets));
        let all = architectures(&self.row.subject.targets);
        let newest = all.into_iter().rfind(|it| it.vendor() == gpu.vendor())?;
        let start = *own.first().filter(|&&start| own.len() > 1 && gpu < start)?;
        reaches(targets, Goal::Gpu(newest)).then_some(Hint::LaterStart(start))
    }

    /// Whether the subject is a folder of files for one GPU, in an artifact where another such
    /// folder has both that GPU and the goal.
    pub(super) fn is_extra_for_one_gpu(&self) -> bool {
        let subject = &self.row.subject;
        let [only] = subject.targets[..] else { return false };
        let has_both =
            |targets: &Vec<Target>| targets.contains(&only) && reaches(targets, self.goal);
        subject.is_pool() && self.row.release.code_beside(subject).pools.iter().any(has_both)
    }
}
