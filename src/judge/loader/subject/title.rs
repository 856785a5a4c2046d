//! What a headline calls a subject.

use std::borrow::Cow;
use std::fmt::Display;

use super::{Subject, SubjectKind};
use crate::judge::wording::{Wording, file_name};
use crate::numbers::grouped;

impl Subject<'_> {
    pub(crate) fn title(&self) -> Cow<'_, str> {
        let name = file_name(&self.path);
        if self.is_sidecar() {
            format!("the folder {name}").into()
        } else if self.kind == SubjectKind::Loose && self.members.len() > 1 {
            format!("the set of {} loose files in {name}", grouped(self.members.len())).into()
        } else {
            name.into()
        }
    }
}

impl Wording {
    /// A headline that starts with the subject's name.
    pub(crate) fn of(subject: &Subject, predicate: impl Display) -> Self {
        Self::new(format!("{} {predicate}", subject.title()))
    }
}
