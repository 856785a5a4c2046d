//! Builds for the CPU, or for another vendor's GPUs.

use super::{Cause, Distribution, Failure, Member, State};
use crate::arch::Gpu;
use crate::read::environment::Build;

/// Such a build does no harm while something else uses the GPU, unless it is a framework that the
/// user chose. PyTorch counts as chosen, since nothing that requires it can use a GPU without it.
pub(super) fn fail_wrong_ones(
    distributions: &mut [Distribution],
    members: &[Member],
    served: &[Vec<usize>],
    gpus: &[Gpu],
) {
    let has_others = members.iter().any(|it| !it.is_library() && it.has_code());
    let uses_gpu = |(it, member): (&Distribution, &Member)| {
        it.state() > State::RunTime && !(has_others && member.is_library())
            || it.state() == State::RunTime && !has_others
    };
    let is_gpu_used = distributions.iter().zip(members).any(uses_gpu);
    for ((it, member), served) in distributions.iter_mut().zip(members).zip(served) {
        let is_chosen = member.is_framework() && (it.is_requested || it.name.ends_with("torch"));

        let cause = match it.built_with {
            Some(Build::Cpu) if !member.has_code() => Cause::CpuBuild,
            _ if it.state() == State::Unused && it.is_for_others(gpus) => Cause::OtherVendor,
            _ => continue,
        };
        if is_chosen || (!is_gpu_used && served.is_empty()) {
            it.states.fill(State::Fails);
            it.failures = gpus.iter().map(|gpu| Failure::new(gpu, cause.clone())).collect();
            it.gaps.clear();
        }
    }
}
