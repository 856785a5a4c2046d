//! Judges what the loaders would do. Everything here is a pure function of inventories.
//!
//! Take `fatscope check libx.so --gpu H100`, where `add_one`'s source file was built for `sm_80` alone.
//!
//! 1. An [`Examination`] pairs each subject of the inventory with its [`Request`], as a `Case`.
//! 2. An `Assessment` replays the loaders for `Gpu(sm_90)`. `add_one` fails with `NoImage`, which is
//!    a *gap*. `intent` looks for [`Evidence`] that the gap is deliberate, and finds none.
//! 3. A `Hearing` holds a case's assessments, with their gaps sorted by cause into *shortfalls*. It is
//!    shown to each file of `rules`, and `partial_target` takes the shortfall as its own.
//! 4. The rule yields a [`Violation`]: a [`Kind`], the goal, the kernels, and the policy line that
//!    asked. There is no English in it yet, so a policy can lower, split or drop it by its facts.
//! 5. [`Examination::report`] has each violation's rule word it, once, as a public [`Finding`].
//!
//! Rules also see the `Examination` as a whole, for what no single binary answers for, and each
//! change that [`diff`] finds.

mod advice;
mod assessment;
mod case;
mod causes;
mod coverage;
pub(crate) mod diff;
mod embedded;
mod examination;
mod finding;
mod fitting;
mod hearing;
mod intent;
mod release;
mod report;
mod request;
mod rule;
mod rules;
mod support;
#[cfg(test)]
mod tests;
mod violation;
mod wording;

pub use coverage::{Cell, Coverage, CoverageRow, Support};
pub(crate) use examination::{Demands, Examination, judge};
pub use finding::{Finding, Level, Origin, Source};
pub use intent::Excuse;
pub(crate) use intent::{Evidence, stops_at_its_list};
pub use report::{ArtifactVerdict, Report, Verdict};
pub(crate) use request::{Aim, Lines, Request};
pub(crate) use rule::Kind;
pub use rules::Rule;
pub(crate) use rules::size_budget::{Budget, Measure};
pub(crate) use rules::stale_waiver::Idle;
pub(crate) use support::{Reach, reach, runs_on};
pub(crate) use violation::{Affected, Remark, Violation};
