//! A diagnosis as JSON.

use serde::Serialize;

use super::advice;
use crate::arch::{Target, Vendor};
use crate::inventory::{Problem, SCHEMA};
use crate::judge::check::Verdict;
use crate::judge::doctor::{self, Diagnosis, State};
use crate::read::environment::Missing;

/// What `doctor` prints with `--format json`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Document<'a> {
    schema: u32,
    verdict: Verdict,
    /// The environments, packages or binaries that were read.
    inputs: &'a [String],
    /// One of each of the machine's architectures.
    gpus: Vec<Gpu<'a>>,
    /// As `--driver` spells them.
    drivers: Vec<String>,
    /// Those that use a GPU or should, by name.
    distributions: Vec<Distribution<'a>>,
    /// What could not be read. With any, the exit status is 2.
    problems: &'a [Problem],
    /// Remarks on how the machine was found.
    notes: &'a [String],
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Gpu<'a> {
    name: &'a str,
    target: Target,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Distribution<'a> {
    /// From its record. Files of no distribution go under their argument.
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<&'a str>,
    /// Its package, or the record that lists its files.
    path: &'a [String],
    /// The most pressing of `states`.
    state: State,
    /// One for each of `gpus`.
    states: &'a [State],
    /// Whose GPUs it has code for.
    vendors: &'a [Vendor],
    /// Such as `CUDA 12.8`, `ROCm 6.3` or `CPU`.
    #[serde(skip_serializing_if = "Option::is_none")]
    built_with: Option<String>,
    /// The distributions that it was installed for. Its own failures are then gaps.
    serves: &'a [String],
    failures: Vec<Failure<'a>>,
    /// What it lacks where it is partial.
    gaps: Vec<Failure<'a>>,
    /// If it lacks code for a GPU, the architectures of that GPU's vendor that it has code for.
    #[serde(skip_serializing_if = "Option::is_none")]
    supports: Option<Vec<Target>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Failure<'a> {
    target: Target,
    cause: Cause,
    /// For people; its wording may change.
    message: String,
    /// For `driver-too-old`, the oldest that would do.
    #[serde(skip_serializing_if = "Option::is_none")]
    oldest_driver: Option<String>,
    /// Those at fault.
    binaries: &'a [Vec<String>],
    /// How many cannot launch.
    kernels: usize,
    /// The distribution whose file falls short.
    at_fault: &'a str,
    /// The distribution that should supply what is missing, or that overwrote the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    supplier: Option<&'a str>,
    /// The library that is absent, or the path of the one that lacks a symbol.
    #[serde(skip_serializing_if = "Option::is_none")]
    library: Option<&'a str>,
    /// The symbol, mangled, or the symbol version that it lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    symbol: Option<&'a str>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
enum Cause {
    CpuBuild,
    OtherVendor,
    OtherProcessor,
    Overwritten,
    MissingLibrary,
    MissingSymbol,
    NoCode,
    NoSidecar,
    SomeKernels,
    DriverTooOld,
}

impl<'a> Document<'a> {
    pub(super) fn new(diagnosis: &'a Diagnosis, inputs: &'a [String]) -> Self {
        let Diagnosis { machine, distributions, problems } = diagnosis;
        Self {
            schema: SCHEMA,
            verdict: diagnosis.verdict(),
            inputs,
            gpus: machine.gpus.iter().map(|it| Gpu { name: &it.name, target: it.arch }).collect(),
            drivers: machine.drivers.iter().map(ToString::to_string).collect(),
            distributions: distributions.iter().map(Distribution::new).collect(),
            problems,
            notes: &machine.notes,
        }
    }
}

impl<'a> Distribution<'a> {
    fn new(it: &'a doctor::Distribution) -> Self {
        let failure = |failure| Failure::new(it, failure, advice::predicate(it, failure, true));
        let gap = |gap| Failure::new(it, gap, format!("lacks {}", advice::gap(gap)));
        Self {
            name: &it.name,
            version: it.version.as_deref(),
            path: &it.path,
            state: it.state(),
            states: &it.states,
            vendors: &it.vendors,
            built_with: it.built_with.map(|build| build.to_string()),
            serves: &it.serves,
            failures: it.failures.iter().map(failure).collect(),
            gaps: it.gaps.iter().map(gap).collect(),
            supports: (!it.supports.is_empty())
                .then(|| it.supports.iter().map(|gpu| gpu.arch).collect()),
        }
    }
}

impl<'a> Failure<'a> {
    fn new(of: &'a doctor::Distribution, it: &'a doctor::Failure, predicate: String) -> Self {
        let with = |cause| Self {
            target: it.gpu.arch,
            cause,
            message: format!("{} {predicate}", of.name),
            oldest_driver: None,
            binaries: &it.binaries,
            kernels: it.kernels,
            at_fault: it.within.as_ref().unwrap_or(&of.name),
            supplier: None,
            library: None,
            symbol: None,
        };
        match &it.cause {
            doctor::Cause::CpuBuild => with(Cause::CpuBuild),
            doctor::Cause::OtherVendor => with(Cause::OtherVendor),
            doctor::Cause::OtherProcessor(_) => with(Cause::OtherProcessor),
            doctor::Cause::NoCode => with(Cause::NoCode),
            doctor::Cause::NoSidecar => with(Cause::NoSidecar),
            doctor::Cause::Kernels => with(Cause::SomeKernels),
            doctor::Cause::Overwritten(other) => {
                Self { supplier: Some(other), ..with(Cause::Overwritten) }
            }
            doctor::Cause::Driver(driver) => {
                Self { oldest_driver: Some(driver.to_string()), ..with(Cause::DriverTooOld) }
            }
            doctor::Cause::Unloadable(unloadable) => {
                let symbol = match &unloadable.fault.missing {
                    Missing::File | Missing::Library => None,
                    Missing::Version(name) | Missing::Symbol(name) => Some(name.as_str()),
                };
                Self {
                    at_fault: &unloadable.at_fault,
                    supplier: unloadable.supplier.as_deref(),
                    library: Some(&unloadable.fault.library),
                    symbol,
                    ..with(if symbol.is_some() {
                        Cause::MissingSymbol
                    } else {
                        Cause::MissingLibrary
                    })
                }
            }
        }
    }
}

#[test]
fn the_schema_is_generated() {
    crate::report::json::assert_schema_is_current::<Document>("doctor");
}
