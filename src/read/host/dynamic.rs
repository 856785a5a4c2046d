//! A linked ELF file's symbols and relocations, found as the loader finds them: through its program
//! headers, which remain when the section table is gone.

use std::sync::OnceLock;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64, Rela64, Sym64};
use object::read::elf::{FileHeader, GnuHashTable, HashTable, ProgramHeader};

use crate::bytes::Fields;

pub(super) type Segment = ProgramHeader64<LE>;
pub(super) type Symbol = Sym64<LE>;

/// Real files have about a dozen, and each look-up of an address goes through them.
const MOST_SEGMENTS: usize = 256;

/// Empty for any other kind of file. Tables that cannot be read are empty too: they hide no device code.
#[derive(Default)]
pub(super) struct Dynamic<'a> {
    bytes: &'a [u8],
    pub(super) segments: &'a [Segment],
    entries: &'a [elf::Dyn64<LE>],
    pub(super) symbols: &'a [Symbol],
    names: &'a [u8],
    /// The address of the global offset table, or 0.
    pub(super) offset_table: u64,
    relocations: [&'a [Rela64<LE>]; 2],
    run_length: OnceLock<usize>,
}

/// A pointer that the loader writes.
pub(super) struct Relocation<'a> {
    pub(super) place: u64,
    symbol: Option<&'a Symbol>,
    /// 0 if it has none.
    pub(super) symbol_index: u32,
    addend: i64,
}

impl Relocation<'_> {
    /// `None` if another file decides it.
    pub(super) fn value(&self) -> Option<u64> {
        let base = self.symbol.map_or(Some(0), address_of)?;
        Some(base.wrapping_add_signed(self.addend))
    }
}

/// `None` unless this file defines it.
pub(super) fn address_of(symbol: &Symbol) -> Option<u64> {
    (symbol.st_shndx.get(LE) != elf::SHN_UNDEF).then(|| symbol.st_value.get(LE))
}

impl<'a> Dynamic<'a> {
    pub(super) fn read(bytes: &'a [u8]) -> Self {
        let header = FileHeader64::<LE>::parse(bytes).ok().filter(|it| it.is_little_endian());
        let segments = header.and_then(|it| it.program_headers(LE, bytes).ok()).unwrap_or_default();
        let segments = &segments[..segments.len().min(MOST_SEGMENTS)];
        let entries =
            segments.iter().find_map(|it| it.dynamic(LE, bytes).ok()?).unwrap_or_default();
        let mut dynamic = Self { bytes, segments, entries, ..Self::default() };
        dynamic.names = dynamic.table(elf::DT_STRTAB, elf::DT_STRSZ).map_or(&[], |it| it.1);
        dynamic.relocations = [
            dynamic.rela(elf::DT_RELA, elf::DT_RELASZ),
            dynamic.rela(elf::DT_JMPREL, elf::DT_PLTRELSZ),
        ];
        dynamic.offset_table = dynamic.value(elf::DT_PLTGOT).unwrap_or_default();
        dynamic.symbols = dynamic.find_symbols().unwrap_or_default();
        dynamic
    }

    pub(super) fn segments_of(&self, kind: elf::ProgramType) -> impl Iterator<Item = &'a Segment> {
        self.segments.iter().filter(move |segment| segment.p_type(LE) == kind)
    }

    fn value(&self, tag: elf::DynamicTag) -> Option<u64> {
        let mut entries = self.entries.iter().take_while(|it| it.d_tag.get(LE) != elf::DT_NULL);
        entries.find(|entry| entry.d_tag.get(LE) == tag).map(|entry| entry.d_val.get(LE))
    }

    /// The bytes from an address to the end of its segment.
    pub(super) fn at(&self, address: u64) -> Option<&'a [u8]> {
        self.segments_of(elf::PT_LOAD).find_map(|segment| {
            let bytes = segment.data(LE, self.bytes).ok()?;
            let rest = bytes.tail(address.checked_sub(segment.p_vaddr(LE))?).ok()?;
            (!rest.is_empty()).then_some(rest)
        })
    }

    /// The address and bytes of the table whose start and size have these tags.
    pub(super) fn table(
        &self,
        start: elf::DynamicTag,
        size: elf::DynamicTag,
    ) -> Option<(u64, &'a [u8])> {
        let address = self.value(start)?;
        Some((address, self.at(address)?.slice(0, self.value(size)?).ok()?))
    }

    /// Only the hash tables tell how many symbols there are.
    fn find_symbols(&self) -> Option<&'a [Symbol]> {
        let count = match self.value(elf::DT_HASH) {
            Some(hash) => {
                HashTable::<FileHeader64<LE>>::parse(LE, self.at(hash)?).ok()?.symbol_table_length()
            }
            None => {
                let table = self.at(self.value(elf::DT_GNU_HASH)?)?;
                let table = GnuHashTable::<FileHeader64<LE>>::parse(LE, table).ok()?;
                table.symbol_table_length(LE).unwrap_or_else(|| self.count_without_exports())
            }
        };
        let table = self.at(self.value(elf::DT_SYMTAB)?)?;
        Some(object::slice_from_bytes(table, count as usize).ok()?.0)
    }

    /// GNU's hash table leaves imports out, but each of them has a relocation.
    fn count_without_exports(&self) -> u32 {
        let relocations = self.relocations.into_iter().flatten();
        relocations.map(|it| it.r_sym(LE, false).saturating_add(1)).max().unwrap_or_default()
    }

    fn rela(&self, start: elf::DynamicTag, size: elf::DynamicTag) -> &'a [Rela64<LE>] {
        let table = self.table(start, size);
        table.and_then(|(_, bytes)| object::slice_from_all_bytes(bytes).ok()).unwrap_or_default()
    }

    /// The string table from the start of a symbol's name.
    pub(super) fn name_onward(&self, symbol: &Symbol) -> &'a [u8] {
        self.names.tail(symbol.st_name.get(LE).into()).unwrap_or_default()
    }

    pub(super) fn name(&self, symbol: &Symbol) -> Option<&'a [u8]> {
        self.name_onward(symbol).c_string(0).ok()
    }

    pub(super) fn is_named(&self, symbol: &Symbol, name: &[u8]) -> bool {
        self.name_onward(symbol).strip_prefix(name).is_some_and(|rest| rest.first() == Some(&0))
    }

    /// The first relocations, as far as they have no symbol and are in order. Linkers put nearly all
    /// of them there.
    pub(super) fn sorted_run(&self) -> &'a [Rela64<LE>] {
        let table = self.relocations[0];
        let measure = || {
            let mut last = None;
            let goes_on = |it: &&Rela64<LE>| {
                let place = Some(it.r_offset.get(LE));
                it.r_sym(LE, false) == 0 && std::mem::replace(&mut last, place) < place
            };
            table.iter().take_while(goes_on).count()
        };
        &table[..*self.run_length.get_or_init(measure)]
    }

    pub(super) fn relocations(&self) -> impl Iterator<Item = Relocation<'a>> {
        self.relocations_from(0)
    }

    pub(super) fn relocations_after_run(&self) -> impl Iterator<Item = Relocation<'a>> {
        self.relocations_from(self.sorted_run().len())
    }

    fn relocations_from(&self, first: usize) -> impl Iterator<Item = Relocation<'a>> {
        self.relocations[0][first..].iter().chain(self.relocations[1]).filter_map(|relocation| {
            let symbol_index = relocation.r_sym(LE, false);
            let symbol = match symbol_index {
                0 => None,
                index => Some(self.symbols.get(index as usize)?),
            };
            let (place, addend) = (relocation.r_offset.get(LE), relocation.r_addend.get(LE));
            Some(Relocation { place, symbol, symbol_index, addend })
        })
    }
}
