//! The kinds of fault in which the device code is there, and the link or the host loses it.
//!
//! They have no rule of their own: each is reported under the rule that a user would look for.

pub(super) mod device_link;
pub(super) mod host_code;
pub(super) mod start_up;
pub(super) mod variables;

use crate::demangle::demangle;
use crate::inventory::Binary;
use crate::judge::check::Violation;
use crate::judge::check::case::Case;
use crate::judge::check::rule::Kind;
use crate::judge::check::violation::Facts;
use crate::limits::Limits;

/// A violation that holds for one binary, whatever the GPU.
fn in_binary<'a>(
    case: &'a Case<'a>,
    binary: &Binary,
    kind: &'static Kind,
    facts: impl Facts + 'a,
) -> Violation<'a> {
    Violation { path: binary.path.clone(), ..Violation::new(kind, facts).about(&case.subject) }
}

/// A few symbols that are not kernels, as a detail line names them.
fn symbols<'s>(names: impl IntoIterator<Item = &'s str>) -> String {
    let depth = Limits::default().demangle_depth;
    crate::judge::check::wording::folded(names.into_iter().map(|name| demangle(name, depth)), 3)
}
