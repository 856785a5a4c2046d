//! Kernels that host code asks for and no image holds.

use super::wording::absence_at_run_time;
use crate::check::case::{Case, Damage};
use crate::check::loader::Cause;
use crate::check::subject::file_name;
use crate::check::{Finding, Level, Rule};
use crate::inventory::{Binary, HostKernels, Kernels, Problem, Role, Runtime, SidecarKind, Unit};

pub(in crate::check) fn findings(case: &Case) -> Vec<Finding> {
    if case.damage != Damage::None || case.subject.kpack_targets().is_some() {
        return Vec::new();
    }
    case.subject.members.iter().filter_map(|member| orphans(case, member.binary)).collect()
}

fn orphans(case: &Case, binary: &Binary) -> Option<Finding> {
    let HostKernels::Read { runtime, orphans, .. } = &binary.host_kernels else { return None };
    // They may be in an image whose names cannot be known.
    let is_opaque = |unit: &Unit| {
        !unit.images.is_empty()
            && unit.images.iter().all(|image| {
                !matches!(image.kernels, Kernels::Known(_)) && image.role == Role::Main
            })
    };
    if binary.units.iter().any(is_opaque) {
        return None;
    }
    let (subject, wanted) = (case.subject, &case.request.kernels);
    let is_lost = |name: &&String| {
        let in_process = |peer: &&Binary| peer.names().binary_search(name).is_ok();
        subject.names.binary_search(&name.as_str()).is_err()
            && !(*runtime == Runtime::Sycl && subject.peers.iter().any(in_process))
            && (wanted.is_empty() || case.request.patterns_matching(name).next().is_some())
    };
    let kernels: Vec<_> = orphans.iter().filter(is_lost).cloned().collect();
    if kernels.is_empty() {
        return None;
    }
    let name = file_name(&binary.path);
    let (rule, message) = match binary.images().next() {
        None => (Rule::NoDeviceCode, format!("{name} asks for kernels, but has no device code")),
        Some(_) => (Rule::MissingKernel, format!("{name} asks for kernels that no image holds")),
    };
    let mut finding = Finding::new(rule, Level::Error, &binary.path, message);
    finding.kernels = kernels;
    finding.at_run_time = absence_at_run_time(*runtime, Cause::NotInImage);
    finding.help = match (runtime, rule) {
        (Runtime::Sycl, _) => {
            "link with the SYCL compiler, and give the link the same -fsycl-targets as each object"
        }
        (_, Rule::NoDeviceCode) => "the device link was skipped; link with the GPU compiler",
        _ => {
            "the device link or nvprune dropped them, or only the host pass instantiates them; \
             compare the architectures of each step"
        }
    }
    .to_owned();
    Some(finding)
}

/// What about a binary was not checked.
pub(in crate::check) fn notes(binary: &Binary) -> impl Iterator<Item = Problem> {
    let unchecked = match &binary.host_kernels {
        HostKernels::Unchecked(reason) => {
            Some(format!("the kernels its host code asks for were not checked: {reason}"))
        }
        _ => None,
    };
    let kpack = binary.sidecars.iter().find(|s| s.kind == SidecarKind::Kpack);
    let external = kpack.filter(|sidecar| sidecar.targets.is_empty()).map(|sidecar| {
        format!("its device code is external, and none was found at {}", sidecar.location)
    });
    let note = |message| Problem { path: binary.path.clone(), message };
    unchecked.into_iter().chain(external).map(note)
}
