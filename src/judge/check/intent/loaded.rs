//! Evidence for code that a program loads by itself, from its own data or from loose files.

use super::lists::{architectures, are_suffixed};
use super::{Evidence, Inquiry, reaches};
use crate::arch::Target;
use crate::judge::loader::{Goal, Slot};

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn of_embedded(&self, slot: Slot) -> Option<Evidence<'a>> {
        if !self.is_served {
            return None;
        }
        let targets = self.case.subject.module_of(slot).targets();
        let suffixed = are_suffixed(&targets).then_some(Evidence::Suffixed);
        suffixed.or_else(|| self.by_kernel_name(slot)).or_else(|| self.starts_later(&targets))
    }

    /// No list says what the program's data was built for, so the binary's newest GPU stands for it.
    fn starts_later(&self, targets: &[Target]) -> Option<Evidence<'a>> {
        let (gpu, own) = (self.gpu()?, architectures(targets));
        let all = architectures(&self.case.subject.targets);
        let newest = all.into_iter().rfind(|it| it.vendor() == gpu.vendor())?;
        let start = *own.first().filter(|&&start| own.len() > 1 && gpu < start)?;
        reaches(targets, Goal::Gpu(newest)).then_some(Evidence::LaterStart(start))
    }

    /// Whether the subject is a folder of files for one GPU, in an artifact where another such
    /// folder has both that GPU and the goal.
    pub(super) fn is_extra_for_one_gpu(&self) -> bool {
        let subject = &self.case.subject;
        let [only] = subject.targets[..] else { return false };
        let has_both =
            |targets: &Vec<Target>| targets.contains(&only) && reaches(targets, self.goal);
        subject.is_pool() && self.case.release.code_beside(subject).pools.iter().any(has_both)
    }
}
