//! Evidence for a CUDA or HIP unit that has no image for a goal.

use std::path::is_separator;

use super::names::{names_of, namespace, states};
use super::{Hint, List, Search, reaches};
use crate::arch::{Gpu, Target};
use crate::judge::loader::{Goal, ModuleId};

impl<'a> Search<'_, 'a> {
    pub(super) fn search_unit(&self, module: ModuleId) -> Option<Hint<'a>> {
        let (row, subject) = (self.row, &self.row.subject);
        let lists = row.index.lists(subject);
        let list = lists.of(module).filter(|list| !list.is_nvcc_default())?;
        if !self.is_served {
            return self.of_whole_binary(list);
        }
        // Where every list is for one generation, none of them is the general-purpose one.
        let is_backed = lists
            .general(list.runtime)
            .any(|it| reaches(&it.targets, self.goal) || self.is_met_by(it));
        let has_no_general = lists.general(list.runtime).next().is_none();
        if list.is_suffixed() && (is_backed || (has_no_general && self.artifact_is_general())) {
            return Some(Hint::Suffixed);
        }
        let by_name = || self.by_name(module, list).filter(|_| is_backed || has_no_general);
        let by_list = || {
            self.later_start(list).or_else(|| self.by_company(module, list)).filter(|_| is_backed)
        };
        by_name().or_else(by_list).or_else(|| self.variant(module, list))
    }

    /// A linked unit may meet the goal only through its relocatable copies.
    fn is_met_by(&self, list: &List) -> bool {
        let mut slots = self.row.subject.modules[list.modules[0]].slots();
        slots.any(|slot| self.outcomes[slot].launch.has_image())
    }

    fn artifact_is_general(&self) -> bool {
        reaches(&self.row.release.code_beside(&self.row.subject).general, self.goal)
    }

    /// Nothing in the binary serves the goal, so the rest of its artifact has to.
    fn of_whole_binary(&self, list: &List) -> Option<Hint<'a>> {
        let subject = &self.row.subject;
        if self.row.index.lists(subject).all().all(List::is_suffixed) && self.artifact_is_general()
        {
            return Some(Hint::Suffixed);
        }
        // Its own name, or that of a folder that holds one build of it.
        let steps = subject.binaries().next()?.path.last()?.rsplit(is_separator).take(2);
        let is_named =
            |name: &&str| states(name, list.architectures.iter().copied()) && !self.is_stated(name);
        let name = steps.into_iter().find(is_named)?;
        reaches(&self.row.release.code_beside(subject).any, self.goal)
            .then_some(Hint::FileName(name))
    }

    /// Whether a name promises the very GPU that is lacking.
    fn is_stated(&self, name: &str) -> bool {
        states(name, self.gpu().into_iter())
    }

    pub(super) fn gpu(&self) -> Option<Target> {
        Gpu::arch_of(self.goal.target()?)
    }

    fn by_name(&self, module: ModuleId, list: &List) -> Option<Hint<'a>> {
        let subject = &self.row.subject;
        let is_named = |source: &&str| {
            states(source, list.architectures.iter().copied()) && !self.is_stated(source)
        };
        if let Some(source) = subject.modules[module].unit.source.as_deref().filter(is_named) {
            return Some(Hint::FileName(source));
        }
        let name = self.row.index.named(subject).by_kernel.get(&module)?;
        Some(Hint::KernelName(subject.names[*name]))
    }

    /// A single architecture is what `-arch=native` gives, so it is no list that starts anywhere.
    fn later_start(&self, list: &List) -> Option<Hint<'a>> {
        let architectures = &list.architectures;
        let start = *architectures.first().filter(|_| architectures.len() > 1)?;
        let usual = self.row.index.lists(&self.row.subject).usual_gpus(list.runtime);
        let covers_the_rest =
            usual.first()? < &start && usual.range(start..).all(|&gpu| list.covers(gpu));
        // The processors of one RDNA generation have the same features, so no need starts among them.
        let is_kin = |gpu: &Target| match (*gpu, start) {
            (Target::Gfx(one), Target::Gfx(other)) => {
                one.generation() == other.generation() && one.generation() >= 10
            }
            _ => false,
        };
        let covers_the_rest = covers_the_rest && !usual.range(..start).any(is_kin);
        // What it leaves to JIT is part of the same choice.
        let is_explained =
            self.gpu().is_some_and(|gpu| gpu < start || (self.goal.is_image() && list.covers(gpu)));
        (covers_the_rest && is_explained && self.goal != Goal::Future)
            .then_some(Hint::LaterStart(start))
    }

    /// What other units' names say of this one.
    fn by_company(&self, module: ModuleId, list: &List) -> Option<Hint<'a>> {
        let subject = &self.row.subject;
        let named = self.row.index.named(subject);
        let mut spaces = names_of(subject, &subject.modules[module])
            .filter_map(|it| namespace(subject.names[it]));
        let companion = spaces.find_map(|space| named.by_namespace.get(space));
        let split =
            named.split.map(|(one, other)| Hint::Split(subject.names[one], subject.names[other]));
        companion
            .map(|&name| Hint::Companion(subject.names[name]))
            .or(split)
            .filter(|_| !list.is_general)
    }
}
