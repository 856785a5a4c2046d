//! The rules, one file each: its text, its kinds with their levels, its check and its wording.
//!
//! A rule is shown a [`Context`] for each row of the support table, the whole table, or a change of
//! `diff`, and yields [`Violation`]s. Those hold no English yet, so a policy can lower, split or drop
//! them by their facts.

macro_rules! rules {
    ($($rule:ident in $file:ident,)*) => {
        impl Rule {
            pub(crate) const ALL: [Self; [$(Self::$rule),*].len()] = [$(Self::$rule),*];

            fn definition(self) -> &'static Definition {
                match self {
                    $(Self::$rule => &$file::DEFINITION,)*
                }
            }
        }
    };
}

mod advice;
mod context;
mod definition;
pub(crate) mod unmet;
mod violation;

mod driver_too_old;
mod heavier_kernel;
mod hollow_kernel;
mod image_refused;
mod jit_only;
mod lost_kernel;
mod lost_target;
mod missing_kernel;
mod missing_sidecar;
mod missing_target;
mod new_code;
mod no_device_code;
mod no_forward_ptx;
mod other_backend;
mod partial_target;
mod size_budget;
mod stale_waiver;
mod subgroup_size;
mod unexpected_target;
mod unlinked_ir;

pub(crate) use advice::family_fix;
pub(crate) use context::Context;
use definition::Definition;
pub(crate) use definition::{on_change, on_release, on_row};
pub(crate) use size_budget::{Budget, Measure};
pub(crate) use stale_waiver::Idle;
pub(crate) use violation::{Kernel, Remark, Violation};

use crate::judge::kind::Rule;

/// What a policy asks of the input as a whole.
#[derive(Clone, Debug, Default)]
pub(crate) struct Demands {
    pub(crate) budgets: Vec<Budget>,
}

rules! {
    NoDeviceCode in no_device_code,
    MissingTarget in missing_target,
    PartialTarget in partial_target,
    MissingKernel in missing_kernel,
    DriverTooOld in driver_too_old,
    UnlinkedIr in unlinked_ir,
    SubgroupSize in subgroup_size,
    MissingSidecar in missing_sidecar,
    JitOnly in jit_only,
    UnexpectedTarget in unexpected_target,
    NoForwardPtx in no_forward_ptx,
    HollowKernel in hollow_kernel,
    SizeBudget in size_budget,
    StaleWaiver in stale_waiver,
    LostTarget in lost_target,
    LostKernel in lost_kernel,
    HeavierKernel in heavier_kernel,
    ImageRefused in image_refused,
    NewCode in new_code,
}
