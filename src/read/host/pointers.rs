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
    /// Where this thread last looked in each table. It is only a hint, so any file may have left it.
    static LAST_LOOKED_UP: [Cell<usize>; 2] = const { [Cell::new(0), Cell::new(0)] };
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
        self.run.iter().map(place_and_value).chain(self.others.iter().copied())
    }

    fn value_at(self, address: u64) -> Option<u64> {
        LAST_LOOKED_UP.with(|[in_run, in_others]| {
            look_up(self.run, place_and_value, address, in_run)
                .or_else(|| look_up(self.others, |&it| it, address, in_others))
        })
    }
}

fn place_and_value(relocation: &Rela64<LE>) -> (u64, u64) {
    (relocation.r_offset.get(LE), relocation.r_addend.get(LE) as u64)
}

/// The first value for an address in a sorted table. Pointers are read in order, so it is mostly just
/// after the `last` one, or missing there.
fn look_up<T>(
    table: &[T],
    read: impl Fn(&T) -> (u64, u64),
    address: u64,
    last: &Cell<usize>,
) -> Option<u64> {
    let is_before = |it: &T| read(it).0 < address;
    let index = match table.get(last.get()..).and_then(<[T]>::first_chunk::<4>) {
        Some(near @ [first, .., end]) if is_before(first) && !is_before(end) => {
            last.get() + near.partition_point(is_before)
        }
        _ => table.partition_point(is_before),
    };
    last.set(index.saturating_sub(1));
    let (place, value) = read(table.get(index)?);
    (place == address).then_some(value)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_the_last_search_ended_changes_no_answer() {
        let table = [(8, 1), (16, 2), (16, 3), (16, 4), (32, 5), (40, 6), (64, 7)];
        for last in 0..=table.len() + 1 {
            for address in 0..72 {
                let expected = table.iter().find(|it| it.0 == address).map(|it| it.1);
                assert_eq!(look_up(&table, |&it| it, address, &Cell::new(last)), expected);
            }
        }
    }
}
