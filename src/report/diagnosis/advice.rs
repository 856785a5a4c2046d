//! Words a diagnosis's failures, once for all the distributions that share a cause.

use std::cmp::Reverse;

use crate::arch::{Driver, Gpu, Vendor};
use crate::demangle::Demangler;
use crate::judge::doctor::{Cause, Diagnosis, Distribution, Failure, State};
use crate::numbers::{counted, grouped};
use crate::report::text::joined;
use crate::report::{Look, names};

pub(super) struct Advice {
    pub(super) headline: String,
    /// Each with its label.
    pub(super) details: Vec<(&'static str, String)>,
}

/// Distributions that fail alike on one GPU.
struct Group<'a> {
    members: Vec<(&'a Distribution, &'a Failure)>,
}

pub(super) fn all(diagnosis: &Diagnosis, demangler: Demangler, look: Look) -> Vec<Advice> {
    let mut groups: Vec<Group> = Vec::new();
    for distribution in &diagnosis.distributions {
        // Whoever must replace a distribution need not hear what else is wrong with it.
        let by_gpu = distribution.failures.chunk_by(|one, next| one.gpu == next.gpu);
        let gravest =
            by_gpu.flat_map(|all| if all[0].cause == Cause::NoCode { &all[..1] } else { all });
        for failure in gravest {
            match groups.iter_mut().find(|group| group.admits(distribution, failure)) {
                Some(group) => group.members.push((distribution, failure)),
                None => groups.push(Group { members: vec![(distribution, failure)] }),
            }
        }
    }
    groups.sort_by_key(|group| (Reverse(group.members.len()), group.members[0].1.cause));
    groups.iter().map(|group| group.advice(diagnosis, demangler, look)).collect()
}

impl Group<'_> {
    fn admits(&self, distribution: &Distribution, failure: &Failure) -> bool {
        let (first, its) = self.members[0];
        its.cause == failure.cause
            && match failure.cause {
                Cause::Driver(_) => its.gpu == failure.gpu,
                Cause::OtherVendor => {
                    its.gpu == failure.gpu && first.vendors == distribution.vendors
                }
                Cause::NoCode | Cause::NoSidecar => {
                    its.gpu == failure.gpu && first.supports == distribution.supports
                }
                Cause::Kernels => false,
            }
    }

    fn advice(&self, diagnosis: &Diagnosis, demangler: Demangler, look: Look) -> Advice {
        let (first, Failure { gpu, cause, kernels, .. }) = self.members[0];
        let is_one = self.members.len() == 1;
        let who = match (is_one, &first.version) {
            (true, Some(version)) => format!("{} {version}", first.name),
            _ => few(self.members.iter().map(|(it, _)| it.name.clone()), 3, look),
        };
        let (has, lacks, needs) =
            if is_one { ("has", "lacks", "needs") } else { ("have", "lack", "need") };
        let headline = match cause {
            Cause::OtherVendor => format!(
                "{who} {has} code only for {} GPUs, not for {gpu}",
                joined(&first.vendors, " and ")
            ),
            Cause::NoCode => format!("{who} {has} no code for {gpu}"),
            Cause::NoSidecar => format!("{who} {lacks} the kernel files for {gpu}"),
            Cause::Kernels => {
                format!("{who} cannot launch {} on {gpu}", counted(kernels.len().max(1), "kernel"))
            }
            Cause::Driver(driver) => {
                format!("{who} {needs} {} or newer on {gpu}", driver_name(*driver))
            }
        };
        let mut details = Vec::new();
        let binaries = self.members.iter().flat_map(|(_, failure)| &failure.binaries);
        let files =
            binaries.filter_map(|path| Some(path.last()?.rsplit(['/', '\\']).next()?.to_owned()));
        details.push(("in: ", few(files, 3, look)));
        if *cause == Cause::Kernels {
            let names = kernels.iter().map(|name| {
                names::brief(&demangler.demangle(name), if look.unfolded { usize::MAX } else { 60 })
            });
            details.push(("first kernel: ", joined(names.take(1), "")));
        }
        if !matches!(cause, Cause::Driver(_)) {
            let label = match (cause, is_one) {
                (Cause::Kernels, _) => "this version runs in full on: ",
                (_, true) => "this version supports: ",
                (_, false) => "these versions support: ",
            };
            details.push((label, with_examples(&first.supports, look)));
        }
        details.push(("help: ", self.help(diagnosis)));
        details.retain(|(_, text)| !text.is_empty());
        Advice { headline, details }
    }

    fn help(&self, diagnosis: &Diagnosis) -> String {
        let (first, Failure { gpu, cause, .. }) = self.members[0];
        let remedy = match *cause {
            Cause::OtherVendor => format!("install builds for {} GPUs", gpu.arch.vendor()),
            Cause::NoCode => format!("install {}", other_version(first, gpu)),
            Cause::NoSidecar => format!(
                "install the package that holds the files for {}, or another build",
                gpu.arch
            ),
            Cause::Kernels => format!(
                "the rest of it runs; if you need these, install {}",
                other_version(first, gpu)
            ),
            Cause::Driver(needed) => driver_remedy(needed, gpu, &diagnosis.machine.drivers),
        };
        let runs = |(other, state): &(&Gpu, &State)| {
            matches!(state, State::Native | State::Jit) && other.arch.vendor() == gpu.arch.vendor()
        };
        match diagnosis.machine.gpus.iter().zip(&first.states).find(runs) {
            Some((other, _)) if self.members.len() == 1 => {
                format!(
                    "{remedy}; or use only the {}, with {}",
                    other.name,
                    selecting_variable(gpu.arch.vendor())
                )
            }
            _ => remedy,
        }
    }
}

fn other_version(distribution: &Distribution, gpu: &Gpu) -> &'static str {
    let mut supported = distribution.supports.iter().map(|it| it.arch);
    if gpu.arch.vendor() != Vendor::Nvidia || distribution.supports.is_empty() {
        "another version or build"
    } else if supported.clone().all(|arch| arch < gpu.arch) {
        "a newer version, or a build for a newer CUDA"
    } else if supported.all(|arch| arch > gpu.arch) {
        "an older version, or a build for an older CUDA"
    } else {
        "another version or build"
    }
}

fn driver_remedy(needed: Driver, gpu: &Gpu, present: &[Driver]) -> String {
    let present = present.iter().find(|driver| driver.vendor() == needed.vendor());
    let toolkit = match present {
        Some(Driver::Rocm(version)) => format!("ROCm {version}"),
        Some(&Driver::Nvidia(branch)) => newest_cuda(branch),
        None => "an older toolkit".to_owned(),
    };
    match gpu.last_driver().filter(|&last| last < needed) {
        Some(last) => {
            format!("{last} is the last driver for this GPU, so install builds for {toolkit}")
        }
        None if needed.vendor() == Vendor::Amd => {
            format!("update ROCm, or install builds for {toolkit}")
        }
        None => format!("update the driver, or install builds for {toolkit}"),
    }
}

/// The newest CUDA whose every kind of image a driver loads.
fn newest_cuda(branch: u32) -> String {
    let is_loaded = |it: &_| {
        Driver::parse(&format!("cuda:{it}")).is_ok_and(|own| own <= Driver::Nvidia(branch))
    };
    let mut releases = (0..=branch).rev().filter_map(|it| Driver::Nvidia(it).cuda_release());
    releases
        .find(is_loaded)
        .map_or_else(|| "an older CUDA".to_owned(), |it| format!("CUDA {it} or older"))
}

fn selecting_variable(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Nvidia => "CUDA_VISIBLE_DEVICES",
        Vendor::Amd => "HIP_VISIBLE_DEVICES",
        Vendor::Intel | Vendor::Any => "ONEAPI_DEVICE_SELECTOR",
    }
}

pub(super) fn driver_name(driver: Driver) -> String {
    match driver {
        Driver::Nvidia(branch) => format!("driver {branch}"),
        Driver::Rocm(version) => format!("ROCm {version}"),
    }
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

/// `a, b, c and 4 more`.
fn few(items: impl Iterator<Item = String>, most: usize, look: Look) -> String {
    let items: Vec<_> = items.collect();
    match look.fold(&items, most) {
        (shown, []) => shown.join(", "),
        (shown, rest) => format!("{} and {} more", shown.join(", "), grouped(rest.len())),
    }
}
