//! Why a distribution does not run on a GPU, in the terms that decide what its user can do.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use crate::arch::{Driver, Gpu};
use crate::judge::check::Rule;
use crate::judge::rules::Violation;

/// The gravest first: a newer driver is no use where code is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    OtherVendor,
    /// A whole library has nothing for the GPU.
    NoCode,
    /// The files that hold a library's kernels for the GPU are not installed.
    NoSidecar,
    /// Some kernels cannot launch.
    Kernels,
    /// The driver that it needs.
    Driver(Driver),
}

#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "Fields"))]
pub(crate) struct Failure {
    pub(crate) gpu: Gpu,
    pub(crate) cause: Cause,
    pub(crate) binaries: Vec<Vec<String>>,
    /// Mangled and sorted.
    pub(crate) kernels: Vec<String>,
}

impl Failure {
    pub(super) fn other_vendor(gpu: &Gpu) -> Self {
        Self::new(gpu, Cause::OtherVendor)
    }

    fn new(gpu: &Gpu, cause: Cause) -> Self {
        Self { gpu: gpu.clone(), cause, binaries: Vec::new(), kernels: Vec::new() }
    }
}

/// One failure for each cause.
/// A distribution that `mostly_runs` has code for the GPU, even if one of its libraries has none.
pub(super) fn from_errors(errors: &[&Violation], gpu: &Gpu, mostly_runs: bool) -> Vec<Failure> {
    let newest = errors.iter().filter_map(|error| error.needs).max();
    let mut failures = BTreeMap::new();
    for error in errors {
        let cause = match (error.kind.rule, newest) {
            (Rule::DriverTooOld, Some(driver)) => Cause::Driver(driver),
            (Rule::MissingTarget | Rule::NoDeviceCode, _) if !mostly_runs => Cause::NoCode,
            (Rule::MissingSidecar, _) => Cause::NoSidecar,
            _ => Cause::Kernels,
        };
        let failure = failures.entry(cause).or_insert_with(|| Failure::new(gpu, cause));
        failure.binaries.push(error.path.clone());
        failure.kernels.extend(error.names().into_iter().map(str::to_owned));
    }
    for failure in failures.values_mut() {
        failure.binaries.dedup();
        failure.kernels.sort_unstable();
        failure.kernels.dedup();
    }
    failures.into_values().collect()
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Fields<'a> {
    target: String,
    cause: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    oldest_driver: Option<String>,
    binaries: &'a [Vec<String>],
    kernels: usize,
}

impl Serialize for Failure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (cause, oldest_driver) = match self.cause {
            Cause::OtherVendor => ("other-vendor", None),
            Cause::NoCode => ("no-code", None),
            Cause::NoSidecar => ("no-sidecar", None),
            Cause::Kernels => ("some-kernels", None),
            Cause::Driver(driver) => ("driver-too-old", Some(driver.to_string())),
        };
        let (target, kernels) = (self.gpu.arch.to_string(), self.kernels.len());
        Fields { target, cause, oldest_driver, binaries: &self.binaries, kernels }
            .serialize(serializer)
    }
}

pub(super) fn architectures<S: Serializer>(gpus: &[Gpu], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(gpus.iter().map(|gpu| gpu.arch))
}
