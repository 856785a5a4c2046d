//! Host files (ELF, PE and COFF): their sections, pointers, libraries and registered kernels.

pub(crate) mod calls;
mod code;
pub(crate) mod compiling;
pub(crate) mod cuda_runtime;
mod device_queries;
mod dynamic;
pub(crate) mod gcc_regions;
pub(crate) mod link_symbols;
pub(crate) mod links;
pub(crate) mod literals;
mod null_launches;
pub(crate) mod offload_entries;
mod pointers;
pub(crate) mod records;
pub(crate) mod registration;
mod segments;
pub(crate) mod startup;
mod static_runtime;
pub(crate) mod stubs;
mod symbols;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use object::LittleEndian as LE;
use object::{Object, ObjectKind, ObjectSection, ObjectSegment, SectionFlags, SectionKind};

use self::calls::NullCalls;
use self::code::FrameIndex;
use self::dynamic::Dynamic;
use crate::bytes::{Fields, Parsed, Unreadable};
use crate::inventory::{Format, HostSide, Processor};
use crate::read::image::{ELF_MAGIC, NameAllowance, check_elf_sections, kind_of};

/// Whether a file that starts with `head` is a host file, or what is left of one.
pub(crate) fn is_host(head: &[u8]) -> bool {
    let is_cut_elf = !head.is_empty() && ELF_MAGIC.starts_with(head);
    head.starts_with(ELF_MAGIC) || is_cut_elf || is_pe(head) || is_coff(head)
}

fn is_pe(head: &[u8]) -> bool {
    let signature = head.u32_at(0x3c).and_then(|offset| head.array(offset.into()));
    match signature {
        Ok(signature) => head.starts_with(b"MZ") && signature == *b"PE\0\0",
        // Cut before its signature: trust only the DOS stubs that today's linkers write.
        Err(_) => [b"MZ\x90\0", b"MZx\0"].iter().any(|stub| head.starts_with(*stub)),
    }
}

/// COFF has no magic number, so this asks for a 64-bit machine and a plausible first section.
fn is_coff(head: &[u8]) -> bool {
    const BIG_OBJECT: &[u8] = b"\xc7\xa1\xba\xd1\xee\xba\xa9\x4b";
    let is_plain = matches!(head.u16_at(0), Ok(0x8664 | 0xaa64))
        && head.u16_at(16) == Ok(0)
        && head.get(20).is_none_or(u8::is_ascii_graphic);
    is_plain || (head.starts_with(b"\0\0\xff\xff") && head.slice(12, 8) == Ok(BIG_OBJECT))
}

/// What a host file says of itself, apart from its units. Only its headers are read without `calls`.
pub(crate) fn side(host: &Host<'_>, has_units: bool, calls: Option<&NullCalls>) -> HostSide {
    let offloads_with_gcc = gcc_regions::has_table(host);
    let mut side =
        HostSide { processor: host.processor(), offloads_with_gcc, ..HostSide::default() };
    let Some(calls) = calls else { return side };
    side.symbols = link_symbols::read(host, has_units);
    if has_units {
        side.asks_device = device_queries::asks_device(host);
        side.unloadable = segments::refusal(host);
        side.null_launches = null_launches::functions(host, calls);
    }
    side
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holds {
    Code,
    Data,
    /// Symbols, relocations, debugging and unwinding information.
    Tables,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Section<'a> {
    pub(crate) name: &'a [u8],
    /// Where it is loaded. In an object file, where it lies in the file; otherwise 0 if not loaded.
    pub(crate) address: u64,
    pub(crate) bytes: &'a [u8],
    pub(crate) holds: Holds,
}

impl<'a> Section<'a> {
    /// Its aligned eight-byte words, with their addresses.
    fn words(&self) -> impl Iterator<Item = (u64, &'a [u8; 8])> + use<'a> {
        let skip = if self.name.is_empty() { self.address.wrapping_neg() % 8 } else { 0 };
        let (start, bytes) = (self.address.wrapping_add(skip), self.bytes.tail(skip));
        let addresses = (0..).map(move |index: u64| start.wrapping_add(index * 8));
        addresses.zip(bytes.unwrap_or_default().as_chunks().0)
    }
}

pub(crate) struct Host<'a> {
    pub(crate) bytes: &'a [u8],
    /// Those with bytes in the file. Without a section table, its segments, unnamed but for the
    /// parts that could be recognised.
    pub(crate) sections: Vec<Section<'a>>,
    file: object::File<'a>,
    /// The loaded sections, by address.
    loaded: Vec<Section<'a>>,
    dynamic: Dynamic<'a>,
    frame_index: Option<FrameIndex<'a>>,
    /// The relocations that are not in the sorted run, in order.
    relocated: OnceLock<Vec<(u64, u64)>>,
    /// The places that the loader fills with a symbol's address, in order, and that symbol's index.
    symbolic: OnceLock<Vec<(u64, u32)>>,
    /// The slots of the global offset table that hold an address in this file, and that address.
    filled_slots: OnceLock<Vec<(u64, u64)>>,
}

impl<'a> Host<'a> {
    /// Fails unless every section lies within the file, so a truncated one is never empty.
    pub(crate) fn parse(bytes: &'a [u8]) -> Parsed<Self> {
        let file = object::File::parse(bytes)?;
        let mut sections = sections(&file, bytes)?;
        if file.sections().next().is_none() {
            for segment in file.segments() {
                let (address, bytes) = (segment.address(), segment.data()?);
                sections.push(Section { name: b"", address, bytes, holds: Holds::Data });
            }
            sections.sort_by_key(|section| section.address);
        }
        check_tables(&file, bytes)?;
        let total: usize = sections.iter().map(|section| section.bytes.len()).sum();
        if total / 2 > bytes.len() {
            return Err(Unreadable::because("its sections overlap"));
        }
        let mut host = Self {
            bytes,
            sections: Vec::new(),
            file,
            loaded: Vec::new(),
            dynamic: Dynamic::read(bytes),
            frame_index: None,
            relocated: OnceLock::new(),
            symbolic: OnceLock::new(),
            filled_slots: OnceLock::new(),
        };
        host.set_sections(sections);
        let table = host.sections_named(b".got.plt").next().map(|section| section.address);
        host.dynamic.offset_table = table.unwrap_or(host.dynamic.offset_table);
        if !host.has_section_table() && !host.dynamic.segments.is_empty() {
            segments::recover_sections(&mut host);
        }
        Ok(host)
    }

    fn set_sections(&mut self, sections: Vec<Section<'a>>) {
        let is_loaded = |section: &Section<'_>| {
            !section.bytes.is_empty() && (section.address != 0 || section.name.is_empty())
        };
        self.loaded = sections.iter().copied().filter(is_loaded).collect();
        self.loaded.sort_by_key(|section| section.address);
        self.frame_index =
            self.loaded.iter().find(|it| it.name == b".eh_frame_hdr").map(FrameIndex::new);
        self.sections = sections;
    }

    pub(crate) fn has_section_table(&self) -> bool {
        self.file.sections().next().is_some()
    }

    /// Whether it is always loaded at the addresses that it was linked for.
    fn is_fixed(&self) -> bool {
        self.file.kind() == ObjectKind::Executable && !self.is_windows()
    }

    pub(crate) fn format(&self) -> Format {
        match self.file.kind() {
            ObjectKind::Relocatable => Format::Object,
            ObjectKind::Executable => Format::Program,
            // A position-independent program differs from a library by asking for an interpreter.
            _ if self.has_section(b".interp") => Format::Program,
            _ => Format::Library,
        }
    }

    pub(crate) fn processor(&self) -> Option<Processor> {
        match self.file.architecture() {
            object::Architecture::X86_64 => Some(Processor::X86_64),
            object::Architecture::Aarch64 => Some(Processor::Aarch64),
            _ => None,
        }
    }

    pub(crate) fn is_object(&self) -> bool {
        self.file.kind() == ObjectKind::Relocatable
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.file.format() != object::BinaryFormat::Elf
    }

    /// Whether its tables of pointers can be read: 64-bit and little-endian, as all GPU hosts are.
    pub(crate) fn has_plain_pointers(&self) -> bool {
        self.file.is_little_endian()
            && self.file.architecture().address_size() != Some(object::AddressSize::U32)
    }

    /// Whether a section has this name, which linking a PE file cuts to eight bytes.
    pub(crate) fn is_named(&self, section: &Section<'_>, name: &[u8]) -> bool {
        if !self.is_windows() {
            return section.name == name;
        }
        // COFF orders the pieces of a section by what follows a `$`.
        let stem = section.name.split(|&byte| byte == b'$').next().unwrap_or_default();
        stem == name || (stem.len() == 8 && name.starts_with(stem))
    }

    pub(crate) fn sections_named(&self, name: &[u8]) -> impl Iterator<Item = &Section<'a>> {
        self.sections.iter().filter(move |section| self.is_named(section, name))
    }

    pub(crate) fn has_section(&self, name: &[u8]) -> bool {
        self.sections_named(name).next().is_some()
    }

    /// Those that may hold string literals. A linked file has one or two.
    pub(crate) fn literal_sections(&self) -> impl Iterator<Item = &Section<'a>> {
        const MOST_SECTIONS: usize = 16;
        let is_constant = |name: &[u8]| matches!(name, b".rodata" | b".lrodata" | b".rdata" | b"");
        let sections = self.sections.iter();
        sections
            .filter(move |it| it.holds == Holds::Data && is_constant(it.name))
            .take(MOST_SECTIONS)
    }

    /// The bytes of its data sections, but for the one of CUDA's images, whose words are not the host's.
    fn own_data(&self) -> impl Iterator<Item = &'a [u8]> {
        let data = self.sections.iter().filter(|section| section.holds == Holds::Data);
        data.filter(|it| !self.is_named(it, records::LINKED_FATBINS)).map(|it| it.bytes)
    }

    pub(crate) fn section_at(&self, address: u64) -> Option<&Section<'a>> {
        let after = self.loaded.partition_point(|section| section.address <= address);
        self.loaded[..after]
            .last()
            .filter(|section| address - section.address < section.bytes.len() as u64)
    }

    /// The bytes from an address to the end of its section.
    pub(crate) fn at(&self, address: u64) -> Parsed<&'a [u8]> {
        let section =
            self.section_at(address).ok_or(Unreadable::because("a pointer leads nowhere"))?;
        section.bytes.tail(address - section.address)
    }
}

fn sections<'a>(file: &object::File<'a>, bytes: &'a [u8]) -> Parsed<Vec<Section<'a>>> {
    let mut allowance = NameAllowance::for_bytes(bytes);
    let mut found = Vec::new();
    for section in file.sections() {
        let (name, bytes) = (allowance.spend(section.name_bytes()?)?, section.data()?);
        // An empty entry of a bundled object still claims its target.
        let is_entry =
            file.kind() == ObjectKind::Relocatable && name.starts_with(b"__CLANG_OFFLOAD");
        if bytes.is_empty() && !is_entry {
            continue;
        }
        let is_table = [&b".debug"[..], b".zdebug", b".eh_frame", b".pdata", b".reloc", b".tgtsym"]
            .iter()
            .any(|prefix| name.starts_with(prefix));
        let holds = match (section.kind(), section.flags()) {
            (SectionKind::Text, _) => Holds::Code,
            _ if is_table => Holds::Tables,
            (_, SectionFlags::Elf { sh_type, .. }) if sh_type != object::elf::SHT_PROGBITS => {
                Holds::Tables
            }
            _ => Holds::Data,
        };
        let address = pointers::address_of(file, &section);
        found.push(Section { name, address, bytes, holds });
    }
    check_empty_entries(&found, bytes)?;
    Ok(found)
}

/// An image that lies at an empty entry, and belongs to no other section, lost its size.
fn check_empty_entries(sections: &[Section<'_>], file: &[u8]) -> Parsed<()> {
    let (empty, filled): (Vec<&Section<'_>>, Vec<_>) =
        sections.iter().partition(|it| it.bytes.is_empty());
    let mut unclaimed: BTreeSet<_> = empty.iter().map(|section| section.address).collect();
    for section in filled {
        unclaimed.remove(&section.address);
    }
    match unclaimed.iter().any(|&at| file.slice(at, 20).ok().and_then(kind_of).is_some()) {
        true => Err(Unreadable::because("an image lies where a section claims to be empty")),
        false => Ok(()),
    }
}

/// What `object` takes on trust: ELF's section table, and on Windows the extent of sections and symbols.
fn check_tables(file: &object::File<'_>, bytes: &[u8]) -> Parsed<()> {
    let symbols = |header: &object::pe::ImageFileHeader| {
        (header.pointer_to_symbol_table.get(LE), u64::from(header.number_of_symbols.get(LE)) * 18)
    };
    let (offset, length) = match file {
        object::File::Elf64(_) if file.is_little_endian() => return check_elf_sections(bytes),
        object::File::Coff(coff) => symbols(coff.coff_header()),
        object::File::CoffBig(coff) => {
            let header = coff.coff_header();
            let count = u64::from(header.number_of_symbols.get(LE));
            (header.pointer_to_symbol_table.get(LE), count * 20)
        }
        object::File::Pe64(pe) => {
            bytes.tail(pe.section_table().max_section_file_offset())?;
            return Ok(());
        }
        _ => return Ok(()),
    };
    if offset != 0 {
        let names = bytes.tail(u64::from(offset) + length)?;
        names.slice(0, names.u32_at(0)?.into())?;
    }
    Ok(())
}
