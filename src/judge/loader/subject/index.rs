//! The indexes of a subject. Each has a type, so that one cannot be passed for another.

use std::ops::{Index, IndexMut};

use typed_index_collections::TiVec;

macro_rules! index {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(u32);

        impl From<usize> for $name {
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl From<$name> for usize {
            fn from(index: $name) -> Self {
                index.0 as Self
            }
        }
    };
}

index! {
    /// One of a subject's binaries.
    MemberId
}
index! {
    /// One of a subject's modules.
    ModuleId
}
index! {
    /// One kernel of one module. A template has a slot in every unit that instantiates it.
    Slot
}
index! {
    /// One of a subject's distinct kernel names.
    NameId
}

/// A value for each name, and under `None` one for all the kernels whose names cannot be known.
#[derive(Clone)]
pub(crate) struct PerName<T> {
    pub(crate) named: TiVec<NameId, T>,
    pub(crate) unnamed: T,
}

impl<T> PerName<T> {
    pub(crate) fn values(&self) -> impl Iterator<Item = &T> {
        self.named.iter().chain([&self.unnamed])
    }
}

impl<T> Index<Option<NameId>> for PerName<T> {
    type Output = T;

    fn index(&self, name: Option<NameId>) -> &T {
        name.map_or(&self.unnamed, |name| &self.named[name])
    }
}

impl<T> IndexMut<Option<NameId>> for PerName<T> {
    fn index_mut(&mut self, name: Option<NameId>) -> &mut T {
        name.map_or(&mut self.unnamed, |name| &mut self.named[name])
    }
}
