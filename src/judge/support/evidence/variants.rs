//! Evidence that a GPU has an instance of a template in place of the one that it lacks.

use foldhash::HashMap;

use super::names::names_of;
use super::{Hint, List, Search, reaches};
use crate::demangle::stable_families;
use crate::judge::loader::{ModuleId, PerName, Slot, Subject};

/// CUB puts this into every unit that includes it.
const IN_EVERY_UNIT: &str = "EmptyKernel";

/// The slots of a subject, by the template of their kernels.
pub(super) struct Templates {
    families: Vec<Vec<Slot>>,
    family_of: PerName<Option<usize>>,
}

impl Templates {
    pub(super) fn new(subject: &Subject) -> Self {
        let (mut places, mut family_of) = (HashMap::default(), subject.per_name(None));
        for (id, template) in subject.names.keys().zip(stable_families(&subject.names.raw)) {
            let next = places.len();
            if !template.ends_with(IN_EVERY_UNIT) {
                family_of.named[id] = Some(*places.entry(template).or_insert(next));
            }
        }
        let mut families = vec![Vec::new(); places.len()];
        for (slot, occupant) in subject.slots.iter_enumerated() {
            family_of[occupant.name].iter().for_each(|&family| families[family].push(slot));
        }
        Self { families, family_of }
    }
}

impl<'a> Search<'_, 'a> {
    pub(super) fn family(&self, slot: Slot) -> Option<usize> {
        let subject = &self.row.subject;
        self.row.index.templates(subject).family_of[subject.slots[slot].name]
    }

    fn instances(&self, family: usize) -> impl Iterator<Item = Slot> {
        self.row.index.templates(&self.row.subject).families[family].iter().copied()
    }

    /// The instances in a family that the goal has an image for.
    fn served(&self, family: usize) -> impl Iterator<Item = Slot> {
        self.instances(family).filter(|&slot| self.outcomes[slot].launch.has_image())
    }

    /// Every template of a unit has instances for the goal, in units that were built to take its
    /// place: they share no GPU with it, or they divide the project's list among them. A template
    /// that general-purpose code has too is ordinary code.
    pub(super) fn variant(&self, module: ModuleId, list: &List) -> Option<Hint<'a>> {
        let subject = &self.row.subject;
        let lists = self.row.index.lists(subject);
        let is_specialised = |other: &List| !other.is_general && !other.is_nvcc_default();
        let is_apart = |other: &List| {
            is_specialised(other)
                && !list.gpus.is_empty()
                && !list.gpus.iter().any(|&gpu| other.covers(gpu))
        };
        let may_take_its_place = |other: &List| {
            is_apart(other) || (is_specialised(other) && reaches(&other.targets, self.goal))
        };
        if !lists.all().any(may_take_its_place) {
            return None;
        }
        // Another unit's copy of the very same instance is no variant.
        let names: foldhash::HashSet<_> = names_of(subject, &subject.modules[module]).collect();
        let is_copy = |slot: Slot| subject.slots[slot].name.is_some_and(|it| names.contains(&it));
        let mut families: Vec<_> =
            subject.modules[module].slots().filter_map(|slot| self.family(slot)).collect();
        families.sort_unstable();
        families.dedup();
        let (list_of, usual) =
            (|slot: Slot| lists.of(subject.slots[slot].module), lists.usual_gpus(list.runtime));
        let is_divided = |family: usize| {
            let all = || self.instances(family).filter_map(list_of);
            all().all(is_specialised) && usual.iter().all(|&gpu| all().any(|it| it.covers(gpu)))
        };
        let has_variants = |&family: &usize| {
            !self.served(family).all(is_copy)
                && (self.served(family).all(|slot| list_of(slot).is_some_and(is_apart))
                    || is_divided(family))
        };
        let witness =
            self.served(*families.first()?).next().filter(|_| families.iter().all(has_variants))?;
        subject.name_of(witness).map(Hint::Variant)
    }
}
