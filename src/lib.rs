//! Lists the NVIDIA, AMD and Intel device code in any binary or package, and judges it.
#![allow(dead_code)]

// Each module uses only the ones above it.
mod bytes;
mod demangle;
mod numbers;
mod pattern;
mod target;

mod inventory;
mod limits;
mod storage;

mod codec;

mod image;

mod host;

mod bundle;

mod package;

mod scan;

mod check;

mod policy;

mod report;

#[doc(hidden)]
pub mod cli;

#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;

pub use check::{Finding, Level, Report, Rule, Verdict};
pub use inventory::{Binary, Depth, Image, Inventory, Kernels, Kind, Problem, Role, Unit};
pub use limits::Limits;
pub use policy::{Policy, PolicyError};
pub use scan::{ScanOptions, scan};
pub use target::{Target, Vendor};
