//! What the ELF image formats share. All of them are 64-bit and little-endian.

use std::cell::Cell;
use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable, SymbolTable};

use super::NameAllowance;
use crate::bytes::{Fields, Parsed, Unreadable, leading_zeros};

pub(crate) const MAGIC: &[u8] = b"\x7fELF";

type Header = FileHeader64<LE>;
pub(super) type Section = SectionHeader64<LE>;
pub(super) type Symbol = Sym64<LE>;
pub(super) type Symbols<'a> = SymbolTable<'a, Header>;

pub(super) struct Elf<'a> {
    pub(super) bytes: &'a [u8],
    /// How much more it will lend, since crafted sections and symbols could all overlap.
    unread: Cell<usize>,
    pub(super) header: &'a Header,
    sections: SectionTable<'a, Header>,
}

impl<'a> Elf<'a> {
    /// Fails unless everything that the headers describe lies within `bytes`.
    pub(super) fn parse(bytes: &'a [u8]) -> Parsed<Self> {
        extent(bytes)?;
        let header = Header::parse(bytes)?;
        let sections = header.sections(LE, bytes)?;
        if sections.is_empty() {
            return Err(Unreadable::because("it has no section table"));
        }
        check_sections(bytes)?;
        Ok(Self { bytes, unread: Cell::new(bytes.len().saturating_mul(8)), header, sections })
    }

    pub(super) fn is_relocatable(&self) -> bool {
        self.header.e_type(LE) == elf::ET_REL
    }

    pub(super) fn sections(&self) -> impl Iterator<Item = &'a Section> + use<'a> {
        self.sections.iter()
    }

    /// Every section with its name.
    pub(super) fn named_sections(&self) -> Parsed<Vec<(&'a [u8], &'a Section)>> {
        let mut allowance = NameAllowance::for_bytes(self.bytes);
        let name = |section| self.sections.section_name(LE, section);
        self.sections().map(|section| Ok((allowance.spend(name(section)?)?, section))).collect()
    }

    /// The longest in which no header lies, nor any other kind of section.
    pub(super) fn longest_stretch_of(&self, kind: impl Fn(&Section) -> bool) -> Range<usize> {
        let segments = self.header.program_headers(LE, self.bytes).unwrap_or_default();
        let names = self.header.section_strings_index(LE, self.bytes).ok();
        let mut taken = headers(self.header, self.sections.iter().as_slice(), segments).to_vec();
        taken.push((self.bytes.len() as u64, 0));
        let others = self.sections.enumerate().filter(|&(at, it)| !kind(it) || Some(at) == names);
        taken
            .extend(others.filter_map(|(_, section)| section.file_range(LE)).filter(|it| it.1 > 0));
        taken.sort_unstable();
        let (within, mut reached) = (|at: u64| at.min(self.bytes.len() as u64) as usize, 0);
        let gaps = taken.into_iter().map(|(start, size)| {
            let gap = reached..within(start).max(reached);
            reached = reached.max(within(start.saturating_add(size)));
            gap
        });
        gaps.max_by_key(Range::len).unwrap_or_default()
    }

    pub(super) fn data(&self, section: &Section) -> Parsed<&'a [u8]> {
        self.lend(section.data(LE, self.bytes)?)
    }

    fn lend(&self, bytes: &'a [u8]) -> Parsed<&'a [u8]> {
        let unread = self.unread.get().checked_sub(bytes.len());
        self.unread.set(unread.ok_or(Unreadable::because("its sections or symbols overlap"))?);
        Ok(bytes)
    }

    /// The offset and the symbol of each relocation in a section; none if it is of another type.
    pub(super) fn relocations(
        &self,
        section: &Section,
    ) -> Parsed<impl Iterator<Item = (u64, u32)>> {
        let (table, entry_bytes) = match section.sh_type(LE) {
            elf::SHT_REL => (self.data(section)?, 16),
            elf::SHT_RELA => (self.data(section)?, 24),
            _ => (&[][..], 1),
        };
        Ok(table
            .chunks_exact(entry_bytes)
            .filter_map(|it| it.u64_at(0).ok().zip(it.u32_at(12).ok())))
    }

    pub(super) fn symbols(&self, kind: elf::SectionType) -> Parsed<SymbolTable<'a, Header>> {
        let table = self.sections.symbols(LE, self.bytes, kind)?;
        if let Some(first) = table.iter().next() {
            let section = self.sections.section(table.section())?;
            // The HSAIL finalizer gave the null symbol a name, and nvlink may give it a value.
            let is_blank = |symbol: &Symbol| symbol.st_info.0 == 0 && !is_defined(symbol);
            let is_null = is_blank(first) && (table.len() == 1 || !table.iter().all(is_blank));
            if !is_null || !stands_alone(self.header, self.sections.iter().as_slice(), section) {
                return Err(Unreadable::because("its symbol table is damaged"));
            }
        }
        Ok(table)
    }

    /// The string table that holds the symbols' names.
    pub(super) fn symbol_names(&self) -> Parsed<&'a [u8]> {
        let table = self.sections.symbols(LE, self.bytes, elf::SHT_SYMTAB)?;
        self.data(self.sections.section(table.string_section())?)
    }

    /// The bytes of the symbol at `index` of `table`.
    pub(super) fn symbol_data(
        &self,
        table: &SymbolTable<'a, Header>,
        index: usize,
    ) -> Parsed<&'a [u8]> {
        let index = object::SymbolIndex(index);
        let symbol = table.symbol(index)?;
        let section = table.symbol_section(LE, symbol, index)?.ok_or(Unreadable::TRUNCATED)?;
        let section = self.sections.section(section)?;
        let offset = symbol.st_value.get(LE).wrapping_sub(section.sh_addr(LE));
        self.lend(section.data(LE, self.bytes)?.slice(offset, symbol.st_size.get(LE))?)
    }

    /// The type and contents of each note in a section.
    pub(super) fn notes(&self, section: &Section) -> Parsed<Vec<(u32, &'a [u8])>> {
        let notes = object::read::elf::NoteIterator::<Header>::new(LE, 4, self.data(section)?)?;
        notes.take(64).map(|note| Ok(note.map(|note| (note.n_type(LE).0, note.desc()))?)).collect()
    }
}

/// The symbols of an image of which only `start` is at hand, or else how many bytes they need.
pub(super) fn leading_symbols(start: &[u8]) -> Parsed<Result<SymbolTable<'_, Header>, usize>> {
    let header = Header::parse(start)?;
    let lacks = |(offset, size): (u64, u64)| {
        let end = usize::try_from(offset.saturating_add(size)).unwrap_or(usize::MAX);
        Some(end).filter(|&end| end > start.len())
    };
    let table_bytes = u64::from(header.e_shnum(LE)) * size_of::<Section>() as u64;
    if let Some(needed) = lacks((header.e_shoff(LE), table_bytes)) {
        return Ok(Err(needed));
    }
    let sections = header.section_headers(LE, start)?;
    let is_table =
        |section: &&Section| [elf::SHT_SYMTAB, elf::SHT_STRTAB].contains(&section.sh_type(LE));
    let tables = sections.iter().filter(is_table).filter_map(|section| section.file_range(LE));
    Ok(match tables.filter_map(lacks).max() {
        Some(needed) => Err(needed),
        None => Ok(header.sections(LE, start)?.symbols(LE, start, elf::SHT_SYMTAB)?),
    })
}

pub(super) fn is_defined(symbol: &Symbol) -> bool {
    symbol.st_shndx.get(LE) != elf::SHN_UNDEF
}

/// Whether a table shares no byte with the headers or a section that lies elsewhere.
fn stands_alone(header: &Header, sections: &[Section], table: &Section) -> bool {
    let Some((start, size)) = table.file_range(LE) else { return false };
    let headers =
        [(0, size_of::<Header>() as u64), (header.e_shoff(LE), size_of_val(sections) as u64)];
    // The size of an unused or vendor's section need not be room in the file.
    let is_standard = |section: &&Section| (1..0x7000_0000).contains(&section.sh_type(LE).0);
    let others = sections.iter().filter(is_standard).filter_map(|section| section.file_range(LE));
    others.chain(headers).filter(|&other| other != (start, size)).all(|(offset, length)| {
        length == 0
            || offset.saturating_add(length) <= start
            || offset >= start.saturating_add(size)
    })
}

/// Refuses a section table that would parse, but with sections lost or under the wrong names.
pub(crate) fn check_sections(bytes: &[u8]) -> Parsed<()> {
    let header = Header::parse(bytes)?;
    let sections = header.section_headers(LE, bytes)?;
    let is_sound = if sections.is_empty() {
        header.e_shoff(LE) == 0 && header.e_shnum(LE) == 0
    } else {
        let names = sections.get(header.section_strings_index(LE, bytes)?.0);
        let names = names.ok_or(Unreadable::TRUNCATED)?;
        let links_to_symbols = |section: &&Section| {
            [elf::SHT_RELA, elf::SHT_REL, elf::SHT_GROUP].contains(&section.sh_type(LE))
        };
        let text = names.data(LE, bytes)?;
        matches!(text, [0] | [0, .., 0])
            && (text.len() < 16 || leading_zeros(text) < text.len())
            && stands_alone(header, sections, names)
            && sections
                .iter()
                .filter(links_to_symbols)
                .all(|it| (it.sh_link(LE) as usize) < sections.len())
    };
    is_sound.then_some(()).ok_or(Unreadable::because("its section table is damaged"))
}

/// The offset and size of the file's header, and of its two tables of headers.
fn headers(
    header: &Header,
    sections: &[Section],
    segments: &[elf::ProgramHeader64<LE>],
) -> [(u64, u64); 3] {
    [
        (0, size_of::<Header>() as u64),
        (header.e_shoff(LE), size_of_val(sections) as u64),
        (header.e_phoff(LE), size_of_val(segments) as u64),
    ]
}

/// The length of the ELF image that `bytes` starts with.
pub(crate) fn extent(bytes: &[u8]) -> Parsed<usize> {
    let header = Header::parse(bytes)?;
    let sections = header.section_headers(LE, bytes)?;
    let segments = header.program_headers(LE, bytes)?;
    let tables = headers(header, sections, segments);
    // NVIDIA's own section types include some that take no room in the file.
    let standard = sections.iter().filter(|section| {
        header.e_machine(LE).0 != super::cubin::MACHINE || section.sh_type(LE).0 < 0x7000_0000
    });
    let contents = standard.filter_map(|section| section.file_range(LE));
    let loaded = segments.iter().map(|segment| segment.file_range(LE));
    let ranges = tables.into_iter().chain(contents).chain(loaded).filter(|&(_, size)| size > 0);
    let end = ranges.map(|(offset, size)| offset.saturating_add(size)).max();
    bytes.slice(0, end.unwrap_or(0)).map(<[u8]>::len)
}
