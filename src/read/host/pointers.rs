//! Reads pointers as the loader or linker would leave them.

use std::cell::Cell;

use object::LittleEndian as LE;
use object::elf::Rela64;
use object::{
    Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, SectionFlags,
};

use super::Host;
use crate::bytes::{Fields, Parsed};

thread_local! {
    /// Where this thread last found a relocation. It is only a hint, so any file may have left it.
    static LAST_RELOCATED: Cell<usize> = const { Cell::new(0) };
}

/// Place and value of each pointer that is not already right in the file. lld leaves zeros there.
#[derive(Clone, Copy)]
pub(crate) struct Relocated<'a> {
    /// Searched where it lies, since a library can have millions.
    run: &'a [Rela64<LE>],
    /// In order.
    others: &'a [(u64, u64)],
}

impl Relocated<'_> {
    pub(super) fn iter(self) -> impl Iterator<Item = (u64, u64)> {
        (0..).map_while(move |index| self.get(index))
    }

    fn get(self, index: usize) -> Option<(u64, u64)> {
        match self.run.get(index) {
            Some(it) => Some((it.r_offset.get(LE), it.r_addend.get(LE) as u64)),
            None => self.others.get(index - self.run.len()).copied(),
        }
    }

    fn value_at(self, address: u64) -> Option<u64> {
        // Tables are read in order, so the next pointer is mostly beside the last.
        let mut nearby = (LAST_RELOCATED.get()..).take(4);
        let in_run = || self.run.binary_search_by_key(&address, |it| it.r_offset.get(LE)).ok();
        let in_others = || self.others.binary_search_by_key(&address, |it| it.0).ok();
        let index = nearby
            .find(|&index| self.get(index).is_some_and(|(place, _)| place == address))
            .or_else(in_run)
            .or_else(|| Some(self.run.len() + in_others()?))?;
        LAST_RELOCATED.set(index);
        Some(self.get(index)?.1)
    }
}

/// An object file's sections are all at address 0, so their file offsets stand in.
pub(super) fn address_of(file: &object::File<'_>, section: &object::Section<'_, '_>) -> u64 {
    match file.kind() {
        ObjectKind::Relocatable => section.file_range().map_or(0, |(offset, _)| offset),
        // A section that is not loaded may still claim an address, and that of one that is.
        _ if !is_loaded(section) => 0,
        _ => section.address(),
    }
}

fn is_loaded(section: &object::Section<'_, '_>) -> bool {
    match section.flags() {
        SectionFlags::Elf { sh_flags, .. } => sh_flags.contains(object::elf::SHF_ALLOC),
        _ => true,
    }
}

impl<'a> Host<'a> {
    /// The pointer stored at `address`; 0 if it is null or refers to another file.
    pub(crate) fn pointer(&self, address: u64) -> Parsed<u64> {
        let in_place = self.at(address)?.u64_at(0)?;
        Ok(self.relocated().value_at(address).unwrap_or(in_place))
    }

    /// The first call builds this table on one thread, so it is best made beside other work.
    pub(crate) fn relocated(&self) -> Relocated<'_> {
        let others = self.relocated.get_or_init(|| self.relocate());
        Relocated { run: self.dynamic.sorted_run(), others }
    }

    /// The string that the pointer at `address` leads to.
    pub(crate) fn string(&self, address: u64) -> Parsed<&'a [u8]> {
        self.at(self.pointer(address)?)?.c_string(0)
    }

    /// The bytes between the pair of pointers at `address`, and their own address.
    pub(crate) fn span(&self, address: u64) -> Parsed<(u64, &'a [u8])> {
        let (begin, end) = (self.pointer(address)?, self.pointer(address.wrapping_add(8))?);
        let bytes =
            if begin == end { &[] } else { self.at(begin)?.slice(0, end.wrapping_sub(begin))? };
        Ok((begin, bytes))
    }

    /// The address of the symbol in an object file's relocation, if this file defines it.
    pub(super) fn symbol_address(&self, relocation: &Relocation) -> Option<u64> {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        let symbol = self.file.symbol_by_index(index).ok()?;
        let section = self.file.section_by_index(symbol.section_index()?).ok()?;
        let offset = symbol.address().wrapping_sub(section.address());
        Some(address_of(&self.file, &section).wrapping_add(offset))
    }

    /// Far above what real files have; tables that overlap could otherwise give billions.
    pub(super) fn most_relocations(&self) -> usize {
        (self.bytes.len() / 8).min((2 << 20) + self.bytes.len() / 64)
    }

    fn relocate(&self) -> Vec<(u64, u64)> {
        let mut relocated = Vec::new();
        let most = self.most_relocations();
        if self.is_object() {
            let relocations = self.file.sections().flat_map(|section| {
                let base = address_of(&self.file, &section);
                section
                    .relocations()
                    .map(move |(offset, relocation)| (base.wrapping_add(offset), relocation))
            });
            for (place, relocation) in
                relocations.take(most).filter(|(_, relocation)| relocation.size() == 64)
            {
                let addend = match relocation.has_implicit_addend() {
                    true => self.at(place).and_then(|bytes| bytes.u64_at(0)).unwrap_or(0),
                    false => relocation.addend() as u64,
                };
                let value =
                    self.symbol_address(&relocation).map(|symbol| symbol.wrapping_add(addend));
                relocated.push((place, value.unwrap_or(0)));
            }
        }
        let dynamic = self.dynamic.relocations_after_run().take(most);
        relocated.extend(dynamic.map(|it| (it.place, it.value().unwrap_or(0))));
        relocated.sort_unstable();
        relocated
    }
}
