//! The kernels that start-up code passes to `__cudaRegisterFunction` or `__hipRegisterFunction`.
//!
//! A stripped file with a static runtime has no symbol for either. But each call passes a name
//! and a thread limit of -1, so the registrar is whatever such calls with known kernel names go to.

mod aarch64;
mod relocations;
mod x86_64;

use foldhash::HashMap;
use object::{Architecture, Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use rayon::prelude::*;

use super::literals::is_name_byte;
use super::{Holds, Host};
use crate::bytes::Fields;
use crate::image::NameAllowance;

const REGISTRARS: [&[u8]; 2] = [b"__cudaRegisterFunction", b"__hipRegisterFunction"];
const CHUNK_BYTES: usize = 4 << 20;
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
    let find_calls = match host.file.architecture() {
        Architecture::X86_64 | Architecture::Aarch64 if host.is_object() => {
            return Ok(relocations::registered_kernels(host));
        }
        Architecture::X86_64 => x86_64::calls,
        Architecture::Aarch64 => aarch64::calls,
        other => return Err(format!("its host architecture ({other:?}) is not supported")),
    };
    let code = host.sections.iter().filter(|section| section.holds == Holds::Code);
    let chunks: Vec<_> = code
        .flat_map(|section| {
            (0..section.bytes.len()).step_by(CHUNK_BYTES).map(move |start| (section, start))
        })
        .collect();
    let calls: Vec<(u64, &[u8])> = chunks
        .into_par_iter()
        .flat_map_iter(|(section, start)| {
            let mut allowance = NameAllowance::for_bytes(host.bytes);
            let range = start..section.bytes.len().min(start + CHUNK_BYTES);
            let named = find_calls(host, section, range).into_iter().filter_map(|call| {
                Some((
                    call.callee,
                    call.arguments.iter().find_map(|&address| name_at(host, address))?,
                ))
            });
            named.take_while(move |(_, name)| allowance.spend(name).is_ok())
        })
        .collect();

    let mut registrars = named_registrars(host);
    if registrars.is_empty() {
        let mut votes: HashMap<u64, usize> = HashMap::default();
        for (callee, _) in calls.iter().filter(|(_, name)| is_kernel(name)) {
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
    Ok(registered.map(|(_, name)| name).collect())
}

/// The identifier that lies at an address in the file's data.
fn name_at<'a>(host: &Host<'a>, address: u64) -> Option<&'a [u8]> {
    host.section_at(address).filter(|section| section.holds == Holds::Data)?;
    let text = host.at(address).ok()?;
    let length = text.iter().take(1 << 20).take_while(|&&byte| is_name_byte(byte)).count();
    (length > 0 && text.u8_at(length as u64) == Ok(0)).then(|| &text[..length])
}

/// The registrars' import slots, where the file names them.
fn named_registrars(host: &Host<'_>) -> Vec<u64> {
    let Some(symbols) = host.file.dynamic_symbol_table() else { return Vec::new() };
    let is_registrar = |symbol: &object::Symbol<'_, '_>| {
        symbol.is_undefined() && symbol.name_bytes().is_ok_and(|name| REGISTRARS.contains(&name))
    };
    let imported: Vec<_> =
        symbols.symbols().filter(is_registrar).map(|symbol| symbol.index()).take(4).collect();
    if imported.is_empty() {
        return Vec::new();
    }
    let relocations =
        host.file.dynamic_relocations().into_iter().flatten().take(host.bytes.len() / 8);
    relocations
        .filter(|(_, relocation)| matches!(relocation.target(), RelocationTarget::Symbol(index) if imported.contains(&index)))
        .map(|(slot, _)| slot)
        .take(16)
        .collect()
}
