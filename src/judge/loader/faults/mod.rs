//! The ways in which the device code is there, and the host or the link loses it.
//!
//! Each file has a [`Finder`] in [`FINDERS`], and holds all that is known of its faults: their kinds,
//! how to find them, and what to say. `replay` fails the kernels that they stop, so every view of the
//! support table shows them, and `check` reports each under the rule that its kind names.

mod device_link;
mod host_code;
mod preempted;
mod start_up;
mod undefined_function;
mod unresolved_import;
mod variables;

use super::{Goal, Outcomes, Slot, Subject};
use crate::demangle::demangle;
use crate::inventory::Binary;
use crate::judge::kind::Kind;
use crate::judge::wording::{Wording, file_name, folded};
use crate::limits::Limits;

const FINDERS: [Finder; 7] = [
    start_up::FINDER,
    preempted::FINDER,
    host_code::FINDER,
    device_link::FINDER,
    undefined_function::FINDER,
    unresolved_import::FINDER,
    variables::FINDER,
];

struct Finder {
    kinds: &'static [&'static Kind],
    /// It is shown each binary of a subject once.
    on_every_gpu: for<'a> fn(&Subject<'a>, &'a Binary) -> Vec<Fault<'a>>,
    /// It is shown each goal, with the images that were chosen. Its headlines end in a preposition,
    /// which the GPUs will follow.
    on_goal: for<'a> fn(&Subject<'a>, Goal, &Outcomes<'a>) -> Vec<Fault<'a>>,
}

impl Finder {
    const NONE: Self =
        Self { kinds: &[], on_every_gpu: |_, _| Vec::new(), on_goal: |_, _, _| Vec::new() };
}

/// With neither `slots` nor `unlisted`, what it loses has no kernel's name, and the rest still runs.
#[derive(Clone)]
pub(crate) struct Fault<'a> {
    pub(crate) kind: &'static Kind,
    pub(crate) binary: &'a Binary,
    /// The kernels that it stops.
    pub(crate) slots: Vec<Slot>,
    /// The kernels that host code asks for, and that no module holds.
    pub(crate) unlisted: Vec<&'a str>,
    pub(crate) wording: Wording,
}

impl<'a> Fault<'a> {
    /// The headline of `wording` is what follows the binary's name.
    fn new(kind: &'static Kind, binary: &'a Binary, mut wording: Wording) -> Self {
        wording.message = format!("{} {}", file_name(&binary.path), wording.message);
        Self { kind, binary, slots: Vec::new(), unlisted: Vec::new(), wording }
    }

    /// It stops every kernel of the binary's modules that `is_lost` picks.
    fn stopping(self, subject: &Subject, is_lost: impl Fn(&super::Module) -> bool) -> Self {
        let own = subject.modules.iter().filter(|it| std::ptr::eq(it.binary, self.binary));
        Self { slots: own.filter(|it| is_lost(it)).flat_map(|it| it.slots()).collect(), ..self }
    }
}

pub(crate) fn kinds() -> impl Iterator<Item = &'static Kind> {
    FINDERS.into_iter().flat_map(|finder| finder.kinds).copied()
}

pub(super) fn on_every_gpu<'a>(subject: &Subject<'a>) -> Vec<Fault<'a>> {
    let find = |binary| FINDERS.into_iter().flat_map(move |it| (it.on_every_gpu)(subject, binary));
    subject.binaries().flat_map(find).collect()
}

pub(super) fn on_goal<'a>(
    subject: &Subject<'a>,
    goal: Goal,
    outcomes: &Outcomes<'a>,
) -> Vec<Fault<'a>> {
    FINDERS.into_iter().flat_map(|finder| (finder.on_goal)(subject, goal, outcomes)).collect()
}

/// A few symbols that are not kernels, as a detail line names them.
fn symbols<'s>(names: impl IntoIterator<Item = &'s str>) -> String {
    let depth = Limits::default().demangle_depth;
    folded(names.into_iter().map(|name| demangle(name, depth)), 3)
}
