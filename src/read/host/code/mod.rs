//! What a linked file's code refers to.
//!
//! Only the code that matters is decoded: a known function, or the surroundings of a byte pattern.
//! Where no function starts nearby, decoding starts `LEAD` bytes early, since an x86-64 decoder falls
//! into step within a few instructions.

pub(super) mod aarch64;
mod functions;
pub(super) mod x86_64;

use std::ops::Range;

use foldhash::HashMap;
use rayon::iter::Either;
use rayon::prelude::*;

pub(super) use self::functions::FrameIndex;
use super::{Holds, Host, Section, dynamic};
use crate::inventory::Processor;
use crate::search::Literals;

pub(super) const CHUNK_BYTES: usize = 4 << 20;
/// All the arguments of a call are set up within this many bytes.
const REACH: usize = 160;
const LEAD: usize = 96;

/// Where any of some patterns starts in a range of a section, and which it is.
pub(super) fn occurrences<'s>(
    patterns: &'s Literals,
    section: &Section<'s>,
    range: Range<usize>,
) -> impl Iterator<Item = (usize, usize)> + use<'s> {
    let end = section.bytes.len().min(range.end + REACH);
    let starts = patterns
        .find_iter(&section.bytes[range.start..end])
        .map(move |it| (range.start + it.start(), it.pattern().as_usize()));
    starts.take_while(move |&(at, _)| at < range.end)
}

/// An instruction that names an address.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reference {
    pub(super) at: u64,
    /// A call, or a jump; otherwise it puts an address in a register.
    pub(super) is_call: bool,
    operand: Operand,
}

/// A call, with the code since the call before.
pub(super) struct Call {
    pub(super) reference: Reference,
    /// As offsets into its section.
    pub(super) setup: Range<usize>,
    /// Those that the code loads.
    pub(super) addresses: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operand {
    Address(u64),
    /// Where the address is stored.
    Slot(u64),
    /// Of a call through a register.
    Unknown,
}

/// Where a reference leads, once the linker's stubs and tables are passed.
#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    Here(u64),
    Import(dynamic::Symbol),
    Unknown,
}

impl<'a> Host<'a> {
    pub(super) fn code_sections(&self) -> impl Iterator<Item = &Section<'a>> {
        self.sections.iter().filter(|section| self.may_hold_code(section))
    }

    /// Its code, in pieces that are worth a thread each.
    pub(super) fn code_chunks(&self) -> Vec<(&Section<'a>, Range<usize>)> {
        let mut chunks = Vec::new();
        for section in self.code_sections() {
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

    fn is_code(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(|section| self.may_hold_code(section))
    }

    /// Whether an address holds data that is in the file.
    pub(super) fn is_data(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(|section| section.holds == Holds::Data)
            && (self.has_section_table() || self.function_around(address).is_none())
    }

    /// Code is decoded only as far as they are taken.
    fn references(
        &self,
        section: &Section<'_>,
        range: Range<usize>,
    ) -> impl Iterator<Item = Reference> {
        match self.processor() {
            Some(Processor::X86_64) => {
                let table = self.dynamic.offset_table;
                Either::Left(x86_64::references(section, range, self.is_fixed(), table))
            }
            Some(Processor::Aarch64) => {
                Either::Right(Either::Left(aarch64::references(section, range)))
            }
            None => Either::Right(Either::Right(std::iter::empty())),
        }
    }

    /// The section that some code starts in, and as much of the code as lies there.
    fn locate(&self, code: Range<u64>) -> Option<(&Section<'a>, Range<usize>)> {
        let section = self.section_at(code.start)?;
        let end = code.end.saturating_sub(section.address).min(section.bytes.len() as u64);
        Some((section, (code.start - section.address) as usize..end as usize))
    }

    /// The references in some code, in order, each with where it leads.
    pub(super) fn references_in(&self, code: Range<u64>) -> Vec<(Reference, Place)> {
        let Some((section, range)) = self.locate(code) else { return Vec::new() };
        // Code that registers kernels calls one function for each.
        let mut last_call: Option<(Operand, Option<Place>)> = None;
        let follow = |it: Reference| {
            let to = match last_call {
                _ if !it.is_call => self.follow(it),
                Some((operand, to)) if operand == it.operand => to,
                _ => last_call.insert((it.operand, self.follow(it))).1,
            };
            Some((it, to?))
        };
        self.references(section, range).filter_map(follow).collect()
    }

    /// Whether some code puts a wanted address in a register. That is quicker to tell than where its
    /// calls lead.
    pub(super) fn loads(&self, code: Range<u64>, is_wanted: impl Fn(Place) -> bool) -> bool {
        let Some((section, range)) = self.locate(code) else { return false };
        let loads = self.references(section, range).filter(|it| !it.is_call);
        loads.filter_map(|it| self.follow(it)).any(is_wanted)
    }

    /// The constants that some code may store, and the addresses that it calls.
    pub(super) fn constants_and_callees(&self, code: Range<u64>) -> (Vec<u32>, Vec<u64>) {
        let Some((section, range)) = self.locate(code) else { return Default::default() };
        let calls = self.references(section, range.clone()).filter(|it| it.is_call);
        let callees = calls.filter_map(Reference::named).collect();
        match self.processor() {
            Some(Processor::X86_64) => (x86_64::constants(section, range), callees),
            _ => (aarch64::constants(section, range), callees),
        }
    }

    /// The first call after each of the sorted `marks`, which are offsets into a section.
    pub(super) fn calls_after(&self, section: &Section<'_>, marks: &[usize]) -> Vec<Call> {
        let mut calls = Vec::new();
        for run in marks.chunk_by(|one, next| next - one <= 2 * REACH + LEAD) {
            let code = self.around(section, run, REACH, REACH);
            let (mut start, mut loaded) = (code.start, Vec::new());
            for reference in self.references(section, code) {
                match reference.operand {
                    _ if reference.is_call => {
                        let at = reference.at.wrapping_sub(section.address) as usize;
                        let setup = std::mem::replace(&mut start, at)..at;
                        let addresses = std::mem::take(&mut loaded);
                        let passed = &run[..run.partition_point(|&mark| mark < at)];
                        let is_set_up = |mark| setup.contains(mark) && at - mark <= REACH;
                        if passed.last().is_some_and(is_set_up) {
                            calls.push(Call { reference, setup, addresses });
                        }
                        if passed.len() == run.len() {
                            break;
                        }
                    }
                    Operand::Address(address) => loaded.push(address),
                    Operand::Slot(_) | Operand::Unknown => {}
                }
            }
        }
        calls
    }

    /// Whether the call that follows an AArch64 reference is given an address as either of its first
    /// two arguments.
    pub(super) fn is_argument(&self, from: Reference, address: u64) -> bool {
        let Some((section, at)) = self.locate(from.at..from.at) else { return false };
        let passes = |call: &Call| {
            (0..2).any(|it| aarch64::value_before(section, call.setup.end, it, 3) == Some(address))
        };
        self.calls_after(section, &[at.start]).iter().any(passes)
    }

    /// The function that is called, or the slot of the import table that the call goes through.
    pub(super) fn callee(&self, call: Reference) -> Option<u64> {
        match call.operand {
            Operand::Address(function) => self.stub_slot(function).or(Some(function)),
            _ => call.named(),
        }
    }

    /// Each of the sorted `targets` that code refers to, with where it does. This reads all its code.
    pub(super) fn references_to(&self, targets: &[u64]) -> Vec<(u64, Reference)> {
        self.references_from(self.code_chunks(), targets)
    }

    /// The same, for only some of its [`code_chunks`](Self::code_chunks).
    pub(super) fn references_from(
        &self,
        chunks: Vec<(&Section<'a>, Range<usize>)>,
        targets: &[u64],
    ) -> Vec<(u64, Reference)> {
        if targets.is_empty() || chunks.is_empty() {
            return Vec::new();
        }
        // Code names a target itself, or the slot that holds it, or the stub that jumps through that.
        let mut names: HashMap<u64, u64> = targets.iter().map(|&it| (it, it)).collect();
        let tables = || self.sections.iter().filter(|it| it.name.starts_with(b".plt"));
        let held = self.filled_slots().iter().copied();
        names.extend(held.filter(|(_, target)| targets.binary_search(target).is_ok()));
        for (stub, _) in tables().flat_map(Section::words) {
            let target = self.stub_slot(stub).and_then(|slot| names.get(&slot).copied());
            names.extend(target.map(|target| (stub, target)));
        }

        let bounds = names.keys().fold((u64::MAX, 0), |all, &it| (all.0.min(it), all.1.max(it)));
        let in_chunk = |(section, range): (&Section<'a>, Range<usize>)| {
            let with_target = |it: Reference| Some((*names.get(&it.named()?)?, it));
            if self.processor() != Some(Processor::X86_64) {
                return Vec::from_iter(self.references(section, range).filter_map(with_target));
            }
            let is_named = |address| names.contains_key(&address);
            let marks = x86_64::operands_naming(
                section,
                range,
                self.is_fixed(),
                bounds.0..=bounds.1,
                is_named,
            );
            let runs = marks.chunk_by(|one, next| next - one <= LEAD);
            let near = |run| self.references(section, self.around(section, run, 0, 4));
            runs.flat_map(near).filter_map(with_target).collect()
        };
        let chunks = chunks.into_par_iter().with_max_len(1);
        chunks.filter(|(it, _)| !it.name.starts_with(b".plt")).flat_map_iter(in_chunk).collect()
    }

    /// The code to decode for some sorted offsets into a section, and so many bytes around them.
    fn around(
        &self,
        section: &Section<'_>,
        marks: &[usize],
        before: usize,
        after: usize,
    ) -> Range<usize> {
        let function = self.function_around(section.address.wrapping_add(marks[0] as u64));
        let earliest = function.map_or(0, |it| it.start.saturating_sub(section.address) as usize);
        let end = section.bytes.len().min(marks[marks.len() - 1] + after);
        marks[0].saturating_sub(before + LEAD).max(earliest)..end
    }

    /// `None` for what is no reference after all: a call that leads to no function, or a load of
    /// something other than an address.
    pub(super) fn follow(&self, reference: Reference) -> Option<Place> {
        match reference.operand {
            Operand::Unknown => Some(Place::Unknown),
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
    fn stub_slot(&self, address: u64) -> Option<u64> {
        let section = self.section_at(address).filter(|section| self.may_hold_code(section))?;
        let at = (address - section.address) as usize;
        match self.processor()? {
            Processor::X86_64 => x86_64::stub_slot(section, at),
            Processor::Aarch64 => aarch64::stub_slot(section, at),
        }
    }

    fn may_hold_slots(&self, section: &Section<'_>) -> bool {
        section.name.starts_with(b".got")
            || (!self.has_section_table() && self.is_writable(section.address))
    }

    fn filled_slots(&self) -> &[(u64, u64)] {
        self.filled_slots.get_or_init(|| {
            let tables = self.sections.iter().filter(|it| self.may_hold_slots(it));
            let slots = tables.flat_map(Section::words).map(|(slot, _)| slot);
            let filled = slots.filter_map(|slot| Some((slot, self.slot(slot)?.here()?)));
            filled.take(self.most_relocations()).collect()
        })
    }

    /// What a slot of the global offset table holds.
    fn slot(&self, slot: u64) -> Option<Place> {
        self.section_at(slot).filter(|section| self.may_hold_slots(section))?;
        match self.symbol_in(slot) {
            Some(symbol) => {
                Some(dynamic::address_of(symbol).map_or(Place::Import(*symbol), Place::Here))
            }
            None => self.pointer(slot).ok().filter(|&it| it != 0).map(Place::Here),
        }
    }
}

impl Reference {
    /// The address in the instruction itself.
    pub(super) fn named(self) -> Option<u64> {
        match self.operand {
            Operand::Address(address) | Operand::Slot(address) => Some(address),
            Operand::Unknown => None,
        }
    }
}

impl Place {
    pub(super) fn here(self) -> Option<u64> {
        if let Self::Here(address) = self { Some(address) } else { None }
    }
}
