//! What a linked file's code refers to, found by the patterns of a few instructions, without a
//! disassembler.
//!
//! On x86-64 a pattern can also match inside another instruction. Callers therefore accept only
//! particular addresses, such as the start of a function, which a chance match hardly ever names.

pub(super) mod aarch64;
mod functions;
pub(super) mod x86_64;

use std::ops::Range;

use rayon::prelude::*;

use super::{Holds, Host, Section, dynamic};
use crate::inventory::Processor;
use crate::search::Literals;

pub(super) const CHUNK_BYTES: usize = 4 << 20;
const LONGEST_INSTRUCTION: usize = 15;

/// Where any of some patterns starts in a range of a section. One pass costs less than one for each.
pub(super) fn occurrences<'s>(
    patterns: &'s Literals,
    section: &Section<'s>,
    range: Range<usize>,
) -> impl Iterator<Item = usize> + use<'s> {
    let end = section.bytes.len().min(range.end + LONGEST_INSTRUCTION);
    let starts = patterns
        .find_iter(&section.bytes[range.start..end])
        .map(move |it| range.start + it.start());
    starts.take_while(move |&at| at < range.end)
}

/// An instruction that names an address.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reference {
    pub(super) at: u64,
    /// A call, or a jump; otherwise it puts an address in a register.
    pub(super) is_call: bool,
    operand: Operand,
}

#[derive(Clone, Copy, Debug)]
enum Operand {
    Address(u64),
    /// Where the address is stored.
    Slot(u64),
}

/// Where a reference leads, once the linker's stubs and tables are passed.
#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    Here(u64),
    Import(dynamic::Symbol),
}

impl<'a> Host<'a> {
    /// Its code, in pieces that are worth a thread each.
    pub(super) fn code_chunks(&self) -> Vec<(&Section<'a>, Range<usize>)> {
        let mut chunks = Vec::new();
        for section in self.sections.iter().filter(|section| self.may_hold_code(section)) {
            let length = section.bytes.len();
            let starts = (0..length).step_by(CHUNK_BYTES);
            chunks.extend(starts.map(|start| (section, start..length.min(start + CHUNK_BYTES))));
        }
        chunks
    }

    /// Without a section table, code and constants can share a segment, which then counts as data.
    fn may_hold_code(&self, section: &Section<'_>) -> bool {
        section.holds == Holds::Code
            || (section.name.is_empty() && self.is_executable(section.address))
    }

    pub(super) fn is_code(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(|section| self.may_hold_code(section))
    }

    /// Whether an address holds data that is in the file.
    pub(super) fn is_data(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(|section| section.holds == Holds::Data)
            && (self.has_section_table() || self.function_around(address).is_none())
    }

    fn visit(&self, section: &Section<'_>, range: Range<usize>, visit: &mut dyn FnMut(Reference)) {
        match self.processor() {
            Some(Processor::X86_64) => x86_64::visit(section, range, self.is_fixed(), visit),
            Some(Processor::Aarch64) => aarch64::visit(section, range, visit),
            None => {}
        }
    }

    /// The references in some code, in order, each with where it leads.
    pub(super) fn references_in(&self, code: Range<u64>) -> Vec<(Reference, Place)> {
        let mut found = Vec::new();
        if let Some(section) = self.section_at(code.start) {
            let end = code.end.saturating_sub(section.address).min(section.bytes.len() as u64);
            let range = (code.start - section.address) as usize..end as usize;
            self.visit(section, range, &mut |it| found.extend(self.follow(it).map(|to| (it, to))));
        }
        found
    }

    /// Each of the sorted `targets` that code refers to, with where it does. This reads all its code.
    pub(super) fn references_to(&self, targets: &[u64]) -> Vec<(u64, u64)> {
        let is_wanted = |address: &u64| targets.binary_search(address).is_ok();
        let in_chunk = |(section, range): (&Section<'a>, Range<usize>)| {
            let mut found = Vec::new();
            self.visit(section, range, &mut |reference| {
                let target = match reference.operand {
                    Operand::Address(address) => Some(address),
                    Operand::Slot(slot) => self.slot(slot).and_then(Place::here),
                };
                found.extend(target.filter(is_wanted).map(|target| (target, reference.at)));
            });
            found
        };
        match targets {
            [] => Vec::new(),
            _ => self.code_chunks().into_par_iter().flat_map_iter(in_chunk).collect(),
        }
    }

    /// `None` for what is no reference after all: a call that leads to no function, or a load of
    /// something other than an address.
    fn follow(&self, reference: Reference) -> Option<Place> {
        match reference.operand {
            Operand::Slot(slot) => self.slot(slot),
            Operand::Address(address) => match self.stub_slot(address) {
                Some(slot) => self.slot(slot),
                None if reference.is_call => {
                    self.function_at(address).map(|_| Place::Here(address))
                }
                None => Some(Place::Here(address)),
            },
        }
    }

    /// The slot that the import stub at an address jumps through.
    pub(super) fn stub_slot(&self, address: u64) -> Option<u64> {
        let section = self.section_at(address).filter(|section| self.may_hold_code(section))?;
        let at = (address - section.address) as usize;
        match self.processor()? {
            Processor::X86_64 => x86_64::stub_slot(section, at),
            Processor::Aarch64 => aarch64::stub_slot(section, at),
        }
    }

    /// What a slot of the global offset table holds.
    fn slot(&self, slot: u64) -> Option<Place> {
        let section = self.section_at(slot)?;
        if !section.name.starts_with(b".got") && self.has_section_table() {
            return None;
        }
        match self.symbol_in(slot) {
            Some(symbol) => {
                Some(dynamic::address_of(symbol).map_or(Place::Import(*symbol), Place::Here))
            }
            None => self.pointer(slot).ok().filter(|&it| it != 0).map(Place::Here),
        }
    }
}

impl Place {
    pub(super) fn here(self) -> Option<u64> {
        if let Self::Here(address) = self { Some(address) } else { None }
    }
}
