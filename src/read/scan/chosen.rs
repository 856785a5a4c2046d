//! Reads only the CUDA images that some given GPUs would be handed.
//!
//! A fat binary holds the same kernels about seven times, and a GPU loads one copy. The others
//! matter only if that copy lacks a kernel, and the host code tells whether it does. So a library is
//! first read with the others left at their headers, and again in full unless its host code
//! confirms that every kernel it registers was seen.

use super::collector::ScannedFile;
use super::containers::Located;
use super::{ScanOptions, binary};
use crate::arch::Target;
use crate::inventory::{Binary, Depth, Format, HostKernels, Kernels, Role};
use crate::read::bundle::Part;
use crate::read::package::File;
use crate::read::storage::Budget;

/// As [`binary::read`].
pub(super) fn read(
    file: &File<'_>,
    options: &ScanOptions,
    budget: &Budget,
) -> (ScannedFile, Vec<String>) {
    let first = binary::read(file, options, budget);
    if options.only_for_sm.is_empty() || first.0.binary.as_ref().is_none_or(is_settled) {
        return first;
    }
    binary::read(file, &ScanOptions { only_for_sm: Vec::new(), ..options.clone() }, budget)
}

fn is_settled(binary: &Binary) -> bool {
    matches!(&binary.host_kernels, HostKernels::Read { orphans, .. } if orphans.is_empty())
        || binary.images().all(|image| image.kernels != Kernels::NotRead)
}

/// How deeply each part of one file is read.
pub(super) struct Choice<'a> {
    options: &'a ScanOptions,
    /// `None` if every part is read alike.
    headers_only: Option<ScanOptions>,
}

impl<'a> Choice<'a> {
    pub(super) fn new(options: &'a ScanOptions, format: Format, units: &[Located<'_>]) -> Self {
        let applies = !options.only_for_sm.is_empty()
            && matches!(format, Format::Library | Format::Program)
            && units.iter().any(|unit| unit.role == Role::Main);
        let headers_only = || ScanOptions { depth: Depth::Targets, ..options.clone() };
        Self { options, headers_only: applies.then(headers_only) }
    }

    /// The options to read each of a unit's parts with.
    pub(super) fn within<'s>(
        &'s self,
        unit: &Located<'_>,
    ) -> impl Fn(&Part<'_>) -> &'s ScanOptions + use<'s, 'a> {
        let chosen = self.headers_only.as_ref().and_then(|_| self.chosen_cubins(unit));
        move |part| match (&self.headers_only, &chosen, target(part)) {
            (Some(headers_only), Some(chosen), Some(target))
                if cubin_number(target).is_none_or(|number| !chosen.contains(&number)) =>
            {
                headers_only
            }
            _ => self.options,
        }
    }

    /// `None` if a GPU has no cubin, since then any image may tell why.
    fn chosen_cubins(&self, unit: &Located<'_>) -> Option<Vec<u32>> {
        // An embedded cubin that stands alone is judged by its header.
        if let (Role::Embedded, [only]) = (unit.role, &unit.parts[..])
            && target(only).and_then(cubin_number).is_some()
        {
            return Some(Vec::new());
        }
        let best = |&gpu: &u32| {
            let targets = unit.parts.iter().filter_map(target);
            let fitting =
                targets.filter(|it| matches!(it, Target::Sm(sm) if sm.cubin_runs_on(gpu)));
            fitting.filter_map(cubin_number).max()
        };
        self.options.only_for_sm.iter().map(best).collect()
    }
}

fn target(part: &Part<'_>) -> Option<Target> {
    let Part::Cuda(entry) = part else { return None };
    entry.describe().ok().map(|image| image.target)
}

fn cubin_number(target: Target) -> Option<u32> {
    if let Target::Sm(arch) = target { Some(arch.number) } else { None }
}
