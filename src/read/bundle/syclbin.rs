//! SYCLBIN: a SYCL kernel bundle saved as a file, inside an OffloadBinary.

use super::sycl::add_requirement;
use super::{Description, Part, Stored, plausible_count};
use crate::arch::{IntelIp, Target};
use crate::bytes::{Fields, Parsed, Unreadable, to_text};
use crate::read::image::NameAllowance;

pub(crate) const MAGIC: &[u8] = b"IBYS";
const HEADER_BYTES: u64 = 56;
const RECORD_BYTES: u64 = 32;

pub(crate) fn parse(bytes: &[u8]) -> Parsed<Vec<Part<'_>>> {
    let version = bytes.u32_at(4)?;
    if version != 1 {
        return Err(Unreadable::unknown(format_args!("SYCLBIN version {version}")));
    }
    let count = |field| plausible_count(bytes.u32_at(field)?.into());
    let modules = bytes.slice(HEADER_BYTES, count(8)? * RECORD_BYTES)?;
    let ir = bytes.slice(HEADER_BYTES + modules.len() as u64, count(12)? * RECORD_BYTES)?;
    let native_at = HEADER_BYTES + (modules.len() + ir.len()) as u64;
    let native = bytes.slice(native_at, count(16)? * RECORD_BYTES)?;
    let metadata_at = native_at + native.len() as u64;
    let metadata = bytes.slice(metadata_at, bytes.u64_at(24)?)?;
    let binaries = bytes
        .slice((metadata_at + metadata.len() as u64).next_multiple_of(8), bytes.u64_at(32)?)?;

    let mut allowance = NameAllowance::for_bytes(bytes);
    let text_of = |record: &[u8]| metadata.slice(record.u64_at(0)?, record.u64_at(8)?);
    let mut parts = Vec::new();
    for module in modules.chunks_exact(RECORD_BYTES as usize) {
        for (table, field) in [(ir, 16), (native, 24)] {
            let (count, first) =
                (u64::from(module.u32_at(field)?), u64::from(module.u32_at(field + 4)?));
            for record in table
                .slice(first * RECORD_BYTES, count * RECORD_BYTES)?
                .chunks_exact(RECORD_BYTES as usize)
            {
                let image = binaries.slice(record.u64_at(16)?, record.u64_at(24)?)?;
                let label = label(allowance.spend(text_of(record)?)?);
                parts.push(Part::described(
                    Stored::Plain(image),
                    label,
                    describe(text_of(module)?, &mut allowance)?,
                ));
                plausible_count(parts.len() as u64)?;
            }
        }
    }
    if parts.len() != (ir.len() + native.len()) / RECORD_BYTES as usize {
        return Err(Unreadable::because("its modules do not account for its images"));
    }
    Ok(parts)
}

/// Set, key and value of each `key=TYPE|value` line under a `[set]` line.
fn properties(text: &[u8]) -> impl Iterator<Item = (&[u8], &[u8], &[u8])> {
    let mut set: &[u8] = b"";
    text.split(|&byte| byte == b'\n').filter_map(move |line| {
        if let [b'[', name @ .., b']'] = line {
            set = name;
        }
        let equals = memchr::memchr(b'=', line)?;
        Some((set, &line[..equals], &line[equals + 1..]))
    })
}

fn decode(value: &[u8]) -> Vec<u8> {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if let Some(number) = value.strip_prefix(b"1|") {
        return to_text(number)
            .parse::<u32>()
            .map_or(Vec::new(), |number| number.to_le_bytes().to_vec());
    }
    // Base64 with the low bits first, which standard decoders get wrong.
    let digits =
        value.iter().skip(2).map_while(|digit| DIGITS.iter().position(|known| known == digit));
    let (mut bytes, mut pending, mut bits) = (Vec::new(), 0, 0);
    for digit in digits {
        pending |= digit << bits;
        bits += 6;
        if bits >= 8 {
            bytes.push(pending as u8);
            (pending, bits) = (pending >> 8, bits - 8);
        }
    }
    // The first eight bytes give the length.
    bytes.split_off(bytes.len().min(8))
}

fn describe<'a>(text: &'a [u8], allowance: &mut NameAllowance) -> Parsed<Description<'a>> {
    let mut description = Description::default();
    for (set, key, value) in properties(allowance.spend(text)?) {
        match set {
            b"SYCL/kernel names" => description.kernels.push(allowance.spend(key)?),
            b"SYCL/device requirements" => {
                add_requirement(&mut description.requires, key, &decode(value))
            }
            _ => {}
        }
    }
    Ok(description)
}

fn label(text: &[u8]) -> Option<Target> {
    let value = |wanted: &[u8]| {
        let (.., value) = properties(text).find(|(_, key, _)| *key == wanted)?;
        String::from_utf8(decode(value)).ok()
    };
    let arch = value(b"arch").unwrap_or_default();
    let by_triple = value(b"target").and_then(|triple| Target::from_triple(&triple, &arch));
    by_triple
        .or_else(|| arch.parse().ok())
        .or_else(|| IntelIp::parse_compiler_name(&arch).map(Target::IntelGpu))
}
