//! The kernels that start-up code passes to `__cudaRegisterFunction` or `__hipRegisterFunction`.
//!
//! A stripped file with a static runtime has no symbol for either. But each call passes a name
//! and a thread limit of -1, so the registrar is whatever such calls with known kernel names go to.

mod aarch64;
mod relocations;
mod x86_64;

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use object::{Architecture, Object, ObjectSymbol};
use rayon::prelude::*;

use super::Host;
use super::code::CHUNK_BYTES;
use super::literals::is_name_byte;

use crate::read::image::NameAllowance;

const REGISTRARS: [&[u8]; 2] = [b"__cudaRegisterFunction", b"__hipRegisterFunction"];
/// Each candidate call costs a look at the code around it.
const MOST_CALLS_PER_CHUNK: usize = CHUNK_BYTES / 24;

/// A call that passes a thread limit of -1.
struct Call {
    /// The function, or the slot of the import table that it goes through.
    callee: u64,
    /// The addresses that the code loads on the way, nearest to the call first.
    arguments: Vec<u64>,
}

/// The registered names, or why they could not be found. `is_kernel` knows the images' names.
pub(crate) fn registered_kernels<'a>(
    host: &Host<'a>,
    is_kernel: &(dyn Fn(&[u8]) -> bool + Sync),
) -> Result<Vec<&'a [u8]>, String> {
    let names = Names { host, allowance: NameAllowance::for_bytes(host.bytes).into() };
    let find_calls = match host.file.architecture() {
        Architecture::X86_64 | Architecture::Aarch64 if host.is_object() => {
            return names.complete(relocations::registered_kernels(host, &names));
        }
        Architecture::X86_64 => x86_64::calls,
        Architecture::Aarch64 => aarch64::calls,
        other => return Err(format!("its host architecture ({other:?}) is not supported")),
    };
    let calls: Vec<(u64, &[u8])> = host
        .code_chunks()
        .into_par_iter()
        .flat_map_iter(|(section, range)| {
            let calls =
                if names.is_exhausted() { Vec::new() } else { find_calls(host, section, range) };
            calls.into_iter().filter_map(|call| {
                Some((call.callee, call.arguments.iter().find_map(|&address| names.at(address))?))
            })
        })
        .collect();

    let mut registrars = host.slots_importing(&REGISTRARS);
    if registrars.is_empty() {
        let mut votes: HashMap<u64, usize> = HashMap::default();
        for (callee, _) in calls.par_iter().filter(|(_, name)| is_kernel(name)).collect::<Vec<_>>()
        {
            *votes.entry(*callee).or_default() += 1;
        }
        registrars.extend(
            votes
                .into_iter()
                .max_by_key(|&(callee, votes)| (votes, callee))
                .map(|(callee, _)| callee),
        );
    }
    let registered = calls.into_iter().filter(|(callee, _)| registrars.contains(callee));
    names.complete(registered.map(|(_, name)| name).collect())
}

/// Looks names up within one allowance, since any number of calls can point at one long string.
struct Names<'h, 'a> {
    host: &'h Host<'a>,
    allowance: Mutex<NameAllowance>,
}

impl<'a> Names<'_, 'a> {
    fn allowance(&self) -> MutexGuard<'_, NameAllowance> {
        self.allowance.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_exhausted(&self) -> bool {
        self.allowance().is_exhausted()
    }

    /// The identifier that lies at an address in the file's data.
    fn at(&self, address: u64) -> Option<&'a [u8]> {
        let is_readable = self.host.is_data(address) && !self.is_exhausted();
        let text = self.host.at(address).ok().filter(|_| is_readable)?;
        let length = text.iter().take_while(|&&byte| is_name_byte(byte)).count();
        let name = self.allowance().spend(text.get(..length).filter(|_| length > 0)?).ok()?;
        (text.get(length) == Some(&0)).then_some(name)
    }

    /// The name of a symbol that another file defines.
    fn imported(&self, symbol: &object::Symbol<'a, '_>) -> Option<&'a [u8]> {
        let name = (symbol.is_undefined() && !self.is_exhausted()).then(|| symbol.name_bytes());
        self.allowance().spend(name?.ok()?).ok()
    }

    fn complete(&self, found: Vec<&'a [u8]>) -> Result<Vec<&'a [u8]>, String> {
        match self.is_exhausted() {
            true => Err("its code refers to implausibly many names".to_owned()),
            false => Ok(found),
        }
    }
}
