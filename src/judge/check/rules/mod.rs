//! The rules, one file each: its text, its kinds with their levels, its check and its wording.
//!
//! To add one, write its file and add a line to the end of this list.

use serde::{Deserialize, Serialize};

use super::rule::Definition;

macro_rules! rules {
    ($($rule:ident in $file:ident,)*) => {
        /// A rule of `check` or `diff`. Prints as its name, such as `missing-target`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Rule {
            $($rule,)*
        }

        impl Rule {
            pub(crate) const ALL: [Self; [$(Self::$rule),*].len()] = [$(Self::$rule),*];

            pub(super) fn definition(self) -> &'static Definition {
                match self {
                    $(Self::$rule => &$file::DEFINITION,)*
                }
            }
        }
    };
}

pub(super) mod driver_too_old;
pub(super) mod heavier_kernel;
pub(super) mod hollow_kernel;
pub(super) mod image_refused;
pub(super) mod jit_only;
mod launches;
pub(super) mod lost_kernel;
pub(super) mod lost_target;
pub(super) mod missing_kernel;
pub(super) mod missing_sidecar;
pub(super) mod missing_target;
pub(super) mod new_code;
pub(super) mod no_device_code;
pub(super) mod no_forward_ptx;
pub(super) mod partial_target;
pub(super) mod size_budget;
pub(super) mod stale_waiver;
pub(super) mod subgroup_size;
pub(super) mod unexpected_target;
pub(super) mod unlinked_ir;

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
