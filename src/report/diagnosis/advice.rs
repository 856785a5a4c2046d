//! Words a diagnosis's failures, once for all the distributions that share a cause, and its gaps.

use super::{few, imports, remedy};
use crate::arch::Gpu;
use crate::demangle::Demangler;
use crate::inventory::Processor;
use crate::judge::doctor::{Cause, Diagnosis, Distribution, Failure};
use crate::judge::wording::base_name;
use crate::numbers::{counted, grouped};
use crate::report::text::joined;
use crate::report::{Look, names};

const GAPS_SHOWN: usize = 4;

pub(super) struct Advice {
    pub(super) headline: String,
    /// Each with its label.
    pub(super) details: Vec<(&'static str, String)>,
}

/// Distributions that fail alike.
struct Group<'a> {
    members: Vec<(&'a Distribution, &'a Failure)>,
}

pub(super) fn all(
    diagnosis: &Diagnosis,
    shown: &[&Distribution],
    demangler: Demangler,
    look: Look,
) -> Vec<Advice> {
    let mut groups: Vec<Group> = Vec::new();
    for distribution in shown {
        // Whoever must replace a distribution need not hear what else is wrong with it.
        let is_replaced = |it: &Failure| it.cause.rank() == 0 || it.cause == Cause::NoCode;
        let by_gpu = distribution.failures.chunk_by(|one, next| one.gpu == next.gpu);
        for failure in by_gpu.flat_map(|all| if is_replaced(&all[0]) { &all[..1] } else { all }) {
            match groups.iter_mut().find(|group| group.admits(distribution, failure)) {
                Some(group) => group.add(distribution, failure),
                None => groups.push(Group { members: vec![(distribution, failure)] }),
            }
        }
    }
    groups.sort_by_key(|group| group.members[0].1.cause.rank());
    groups.iter().map(|group| group.advice(diagnosis, demangler, look)).collect()
}

impl<'a> Group<'a> {
    fn admits(&self, distribution: &Distribution, failure: &Failure) -> bool {
        let (first, its) = self.members[0];
        let is_alike = its.cause == failure.cause && its.gpu == failure.gpu;
        match (&failure.cause, &its.cause) {
            (Cause::Unloadable(one), Cause::Unloadable(other)) => {
                imports::share_a_remedy(one, other)
            }
            (Cause::CpuBuild | Cause::Overwritten(_), _) => {
                its.cause == failure.cause && std::ptr::eq(first, distribution)
            }
            (Cause::Driver(_) | Cause::OtherProcessor(_), _) => is_alike,
            (Cause::OtherVendor, _) => is_alike && first.vendors == distribution.vendors,
            (Cause::NoCode | Cause::NoSidecar, _) => {
                is_alike
                    && first.supports == distribution.supports
                    && its.sibling == failure.sibling
            }
            (Cause::Kernels | Cause::Unloadable(_), _) => false,
        }
    }

    /// Once for each distribution, with the one at fault first.
    fn add(&mut self, distribution: &'a Distribution, failure: &'a Failure) {
        if self.members.iter().all(|(known, _)| !std::ptr::eq(*known, distribution)) {
            self.members.push((distribution, failure));
            self.members.sort_by_key(|(it, failure)| match &failure.cause {
                Cause::Unloadable(unloadable) => {
                    (unloadable.at_fault != it.name, it.name != "torch")
                }
                _ => (false, it.name != "torch"),
            });
        }
    }

    fn advice(&self, diagnosis: &Diagnosis, demangler: Demangler, look: Look) -> Advice {
        let (first, failure) = self.members[0];
        let is_one = self.members.len() == 1;
        let who = match (is_one, &first.version) {
            (true, Some(version)) => format!("{} {version}", first.name),
            _ => few(self.members.iter().map(|(it, _)| it.name.clone()), 3, look),
        };
        let headline = format!("{who} {}", predicate(first, failure, is_one));
        let mut details = Vec::new();
        if let Cause::Unloadable(unloadable) = &failure.cause {
            details.push(("", imports::detail(unloadable, demangler, look)));
        } else {
            let binaries = self.members.iter().flat_map(|(_, failure)| &failure.binaries);
            details.push(("in: ", few(binaries.map(|path| binary_name(path).to_owned()), 3, look)));
        }
        if let (Cause::Kernels, Some(kernel)) = (&failure.cause, &failure.first_kernel) {
            let width = if look.unfolded { usize::MAX } else { 60 };
            details.push(("first kernel: ", names::brief(&demangler.demangle(kernel), width)));
        }
        if failure.cause.is_lack_of_code() {
            let label = if is_one {
                "this version has code for: "
            } else {
                "these versions have code for: "
            };
            details.push((label, with_examples(&first.supports, look)));
        }
        details.extend(remedy::all(first, failure, diagnosis));
        details.retain(|(_, text)| !text.is_empty());
        Advice { headline, details }
    }
}

/// What follows the name of one distribution, or of several.
pub(super) fn predicate(distribution: &Distribution, failure: &Failure, is_one: bool) -> String {
    let [is, has, lacks, needs] =
        if is_one { ["is", "has", "lacks", "needs"] } else { ["are", "have", "lack", "need"] };
    let gpu = &failure.gpu;
    match &failure.cause {
        Cause::CpuBuild => format!("{is} built for the CPU, and cannot use {gpu}"),
        Cause::OtherVendor => {
            format!(
                "{has} code only for {} GPUs, not for {gpu}",
                joined(&distribution.vendors, " and ")
            )
        }
        Cause::OtherProcessor(Processor::Aarch64) => {
            format!("{is} built for x86-64, and the machine with {gpu} is an Arm one")
        }
        Cause::OtherProcessor(Processor::X86_64) => {
            format!("{is} built for Arm, and the machine with {gpu} is an x86-64 one")
        }
        Cause::Overwritten(other) => {
            format!("was overwritten by {other}, which has the same files")
        }
        Cause::Unloadable(unloadable) => {
            format!(
                "cannot be loaded: {}",
                imports::headline(unloadable, is_one.then_some(&distribution.name))
            )
        }
        Cause::NoCode => format!("{has} no code for {gpu}"),
        Cause::NoSidecar => format!("{lacks} the kernel files for {gpu}"),
        Cause::Kernels => {
            format!("cannot launch {} on {gpu}", counted(failure.kernels.max(1), "kernel"))
        }
        Cause::Driver(driver) => format!("{needs} {} or newer on {gpu}", driver.name()),
    }
}

/// What follows a distribution's name to say why it fails on a GPU, or else what it lacks there.
pub(crate) fn reason(distribution: &Distribution, gpu: &Gpu, look: Look) -> Option<String> {
    let failure = distribution.failures.iter().find(|it| it.gpu.arch == gpu.arch);
    failure.map(|it| predicate(distribution, it, true)).or_else(|| lacks(distribution, gpu, look))
}

pub(super) fn lacks(distribution: &Distribution, gpu: &Gpu, look: Look) -> Option<String> {
    let gaps = distribution.gaps.iter().filter(|it| it.gpu.arch == gpu.arch);
    let list = few(gaps.map(gap), GAPS_SHOWN, look);
    (!list.is_empty()).then(|| format!("lacks {list}"))
}

/// What follows "lacks".
pub(super) fn gap(gap: &Failure) -> String {
    let file = gap.binaries.first().map_or("", |path| binary_name(path));
    let place = gap.within.as_deref().unwrap_or(file);
    let kernels = match gap.within {
        _ if gap.kernels == 0 => format!("some device code of {place}"),
        None if gap.kernels == gap.of_kernels => format!("all of {place}"),
        None => {
            format!("{} of {} kernels in {place}", grouped(gap.kernels), grouped(gap.of_kernels))
        }
        Some(_) => format!("{} of {place}", counted(gap.kernels, "kernel")),
    };
    match &gap.cause {
        Cause::NoCode | Cause::CpuBuild | Cause::OtherVendor | Cause::OtherProcessor(_) => {
            format!("all of {place}")
        }
        Cause::NoSidecar => format!("the kernel files of {place}"),
        Cause::Kernels => kernels,
        Cause::Driver(driver) => format!("{kernels} (until {})", driver.name()),
        Cause::Overwritten(other) => format!("{place} (overwritten by {other})"),
        Cause::Unloadable(unloadable) => {
            format!("{place} ({})", imports::headline(unloadable, gap.within.as_deref()))
        }
    }
}

fn binary_name(path: &[String]) -> &str {
    path.last().map_or("", |last| base_name(last))
}

/// `sm_80, sm_90, such as A100, H100`.
fn with_examples(gpus: &[Gpu], look: Look) -> String {
    const SHOWN: usize = 16;
    let architectures = few(gpus.iter().map(Gpu::to_string), SHOWN, look);
    let products = gpus.iter().take(SHOWN).filter_map(|gpu| gpu.examples().first().copied());
    match joined(products, ", ") {
        none if none.is_empty() => architectures,
        products => format!("{architectures}, such as {products}"),
    }
}
