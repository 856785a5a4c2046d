//! The kernels that start-up code passes to `__cudaRegisterFunction` or `__hipRegisterFunction`.
//!
//! A stripped file with a static runtime has no symbol for either. But each call passes a name
//! and a thread limit of -1, so the registrar is whatever such calls with known kernel names go to.

mod relocations;

use foldhash::HashMap;
use rayon::prelude::*;

use super::code::{Call, aarch64};
use super::literals::Names;
use super::{Host, Section};
use crate::bytes::{Parsed, Unreadable};
use crate::inventory::Processor;
use crate::read::image::cubin;

const REGISTRARS: [&[u8]; 2] = [b"__cudaRegisterFunction", b"__hipRegisterFunction"];

/// Ways to pass -1 as the fifth argument: in `r8d`, on Windows on the stack, or in `w4`.
pub(super) const SYSTEM_V_LIMITS: &[&[u8]] =
    &[b"\x41\xb8\xff\xff\xff\xff", b"\x41\x83\xc8\xff", b"\x6a\xff\x41\x58"];
pub(super) const WINDOWS_LIMITS: &[&[u8]] =
    &[b"\xc7\x44\x24\x20\xff\xff\xff\xff", b"\x83\x4c\x24\x20\xff"];
pub(super) const AARCH64_LIMITS: &[&[u8]] = &[b"\x04\0\x80\x12"];

/// The calls that may register a kernel.
#[derive(Default)]
pub(crate) struct Registrations<'a> {
    /// Each one's callee, unless it is in a register, and the name that it passes.
    calls: Vec<(Option<u64>, &'a [u8])>,
    /// Empty if the runtime is static.
    registrars: Vec<u64>,
}

impl<'a> Registrations<'a> {
    /// `in_code` are the [`calls`] of a linked file. An object's relocations show its own.
    pub(super) fn new(
        host: &Host<'a>,
        in_code: Vec<(Option<u64>, &'a [u8])>,
        names: &Names<'_, 'a>,
    ) -> Parsed<Self> {
        let (calls, registrars) = if host.processor().is_none() {
            Default::default()
        } else if host.is_object() {
            let kernels = relocations::registered_kernels(host, names).into_iter();
            (kernels.map(|name| (Some(0), name)).collect(), vec![0])
        } else {
            (in_code, host.slots_importing(&REGISTRARS))
        };
        match names.is_exhausted() {
            true => Err(Unreadable::because("its code refers to implausibly many names")),
            false => Ok(Self { calls, registrars }),
        }
    }

    /// What they call, sorted. A static runtime that registers anything is among it.
    pub(crate) fn callees(&self) -> Vec<u64> {
        let mut callees: Vec<_> = self.calls.iter().filter_map(|&(callee, _)| callee).collect();
        callees.sort_unstable();
        callees.dedup();
        callees
    }

    /// The name of each kernel, as often as it is registered. `is_kernel` knows the images' names.
    pub(crate) fn kernels(&self, is_kernel: &(dyn Fn(&[u8]) -> bool + Sync)) -> Vec<&'a [u8]> {
        let mut registrars = self.registrars.clone();
        if registrars.is_empty() {
            let known: Vec<_> = self.calls.par_iter().filter(|(_, name)| is_kernel(name)).collect();
            let mut votes: HashMap<u64, usize> = HashMap::default();
            known
                .into_iter()
                .filter_map(|it| it.0)
                .for_each(|callee| *votes.entry(callee).or_default() += 1);
            let most = votes.into_iter().max_by_key(|&(callee, votes)| (votes, callee));
            registrars.extend(most.map(|(callee, _)| callee));
        }
        let calls = self.calls.par_iter().filter(|(callee, name)| match callee {
            Some(callee) => registrars.contains(callee),
            None => name.starts_with(b"_Z") || is_kernel(name),
        });
        calls.map(|&(_, name)| name).filter(|name| !cubin::is_placeholder(name)).collect()
    }
}

/// Each call that passes a name after one of the thread `limits`, as its callee and that name.
pub(super) fn calls<'a>(
    host: &Host<'a>,
    section: &Section<'_>,
    limits: &[usize],
    names: &Names<'_, 'a>,
) -> Vec<(Option<u64>, &'a [u8])> {
    let is_arm = host.processor() == Some(Processor::Aarch64);
    let named = |call: Call| {
        let name = match is_arm {
            true => names.at(aarch64::value_before(section, call.setup.end, 2, 3)?),
            false => call.addresses.iter().rev().find_map(|&address| names.at(address)),
        };
        Some((host.callee(call.reference), name?))
    };
    host.calls_after(section, limits).into_iter().filter_map(named).collect()
}
