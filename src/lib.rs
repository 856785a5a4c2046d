//! Lists the NVIDIA, AMD and Intel device code in any binary or package, and judges it.
//!
//! [`scan`] reads files, packages and directories into an [`Inventory`]. A [`Policy`] judges one
//! inventory, or compares two.
//!
//! ```
//! use fatscope::{Policy, Rule, Verdict};
//!
//! let policy = Policy::from_toml(r#"gpus = ["A100", "MI210"]"#)?;
//! let inventory = fatscope::scan(&["testdata/sycl/twice-in-library"], &policy.scan_options());
//! for binary in &inventory.binaries {
//!     for image in binary.images() {
//!         println!("{}: {} {}", binary.path.join("/"), image.target, image.kind);
//!     }
//! }
//!
//! let report = policy.check(&inventory);
//! assert_eq!(report.verdict(), Verdict::Fail);
//! assert!(report.findings.iter().any(|finding| finding.rule == Rule::MissingTarget));
//! # Ok::<(), fatscope::PolicyError>(())
//! ```

// Each module uses only the ones above it.
mod arch;
mod bytes;
mod demangle;
mod numbers;
mod search;
mod text_file;

mod input;

mod limits;

mod pattern;

mod inventory;

mod read;

mod judge;

mod report;

mod console;

mod bundler;

#[doc(hidden)]
pub mod cli;

#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;

pub use arch::{Target, Vendor};
pub use inventory::{Binary, Depth, Image, Inventory, Kernels, Kind, Problem, Role, Unit};
pub use judge::check::{ArtifactVerdict, Finding, Level, Origin, Report, Rule, Source, Verdict};
pub use judge::policy::{Policy, PolicyError};
pub use judge::support::{Cell, Coverage, CoverageRow, Excuse, Support};
pub use limits::Limits;
pub use read::scan::{ScanOptions, scan, scan_bytes};
pub use report::ReportFormat;
