//! NVIDIA machine code.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};
use object::LittleEndian as LE;
use object::SymbolIndex;
use object::elf::{SHT_NOTE, SHT_PROGBITS, SHT_SYMTAB, STB_GLOBAL, STT_FUNC};

use super::elf::{Elf, Symbol, is_defined, leading_symbols};
use super::stub::{callees::Callees, sass};
use super::{Contents, Kernel, NameAllowance};
use crate::arch::{NvArch, Suffix, Target, Version};
use crate::bytes::{Fields, Parsed, Unreadable};
use crate::inventory::{Depth, Image, Kind};
use crate::read::codec::Step;

pub(super) const MACHINE: u16 = 190;
/// The type of the `.nv.info` sections.
pub(super) const ATTRIBUTES: u32 = 0x7000_0000;
const HEADER_BYTES: usize = 64;
const IS_ENTRY: u8 = 0x10;
const IS_CODE: u64 = 4;

/// How both string tables open. The section names come first, and the symbol names right after.
const STRING_TABLE_OPENING: &[u8] = b"\0.shstrtab\0.strtab\0.symtab\0";
/// Every kernel, and nothing else, has a section for its parameters.
const PARAMETER_SECTION: &[u8] = b"\0.nv.constant0.";
const TOOLKIT_BANNER: &[u8] = b"Cuda compilation tools, release ";

static STRING_TABLES: LazyLock<Finder<'static>> =
    LazyLock::new(|| Finder::new(STRING_TABLE_OPENING));
static PARAMETER_SECTIONS: LazyLock<Finder<'static>> =
    LazyLock::new(|| Finder::new(PARAMETER_SECTION));

/// What to look for beyond the kernels' names.
#[derive(Clone, Copy)]
pub(crate) struct Seek {
    pub(crate) toolkit: bool,
    pub(crate) source: bool,
    /// Whether an image without kernels has functions for others to link.
    pub(crate) device_functions: bool,
}

/// What the ELF header alone says. It never shows an `f` suffix, nor an `a` from CUDA 13.
fn describe(bytes: &[u8]) -> Parsed<Image> {
    let (abi, flags) = (bytes.u8_at(8)?, bytes.u32_at(48)?);
    let (number, exact) = match abi {
        ..=7 => (flags & 0xff, flags & 0x800),
        8 => (flags >> 8 & 0xff, flags & 8),
        _ => return Err(Unreadable::unknown(format_args!("cubin ABI version {abi}"))),
    };
    let suffix = if exact == 0 { Suffix::Plain } else { Suffix::Exact };
    let mut image = Image::new(Target::Sm(NvArch { number, suffix }), Kind::Cubin);
    image.version = Some(Version::new(abi.into(), 0));
    image.unlinked = bytes.u16_at(16)? == object::elf::ET_REL.0;
    let release = bytes.u16_at(20)?;
    image.toolkit = (abi <= 7 && release >= 10).then(|| Version::new(release / 10, release % 10));
    Ok(image)
}

pub(super) fn read(bytes: &[u8], depth: Depth) -> Parsed<Contents<'_>> {
    let elf = Elf::parse(bytes)?;
    let mut image = describe(bytes)?;
    for section in elf.sections() {
        match section.sh_type.get(LE) {
            SHT_NOTE => read_tool_note(elf.data(section)?, &mut image),
            kind if kind.0 == 0x7000_0086 => read_compatibility(elf.data(section)?, &mut image),
            _ => {}
        }
    }
    if depth == Depth::Targets {
        return Ok(Contents { image, kernels: None });
    }

    let table = elf.symbols(SHT_SYMTAB)?;
    if table.is_empty() {
        return Err(Unreadable::because("it has no symbol table"));
    }
    // Each code section names its function's symbol, beside a register count.
    let mut code = elf.sections().filter(|section| section.sh_flags.get(LE).0 & IS_CODE != 0);
    let is_function = |index: u32| {
        let symbol = table.symbols().get(index as usize);
        index == 0 || symbol.is_some_and(|symbol| symbol.st_type() == STT_FUNC)
    };
    if !code.all(|section| is_function(section.sh_info.get(LE) & 0xff_ffff)) {
        return Err(Unreadable::because("its symbol table lacks some of its functions"));
    }
    let mut allowance = NameAllowance::for_bytes(bytes);
    let callees = (depth == Depth::Bodies).then(|| Callees::new(&elf, &table)).transpose()?;
    let mut kernels = Vec::new();
    for (index, symbol) in table.iter().enumerate() {
        if symbol.st_type() != STT_FUNC || !is_defined(symbol) {
            continue;
        }
        if !is_kernel(symbol) {
            image.device_functions |= symbol.st_bind() == STB_GLOBAL;
            continue;
        }
        let mut kernel = Kernel::named(allowance.spend(table.symbol_name(LE, symbol)?)?);
        if let (Some(callees), Target::Sm(arch)) = (&callees, image.target) {
            let code = elf.symbol_data(&table, index)?;
            let section = table.symbol_section(LE, symbol, SymbolIndex(index))?;
            let section = section.map_or(0, |it| it.0 as u32);
            kernel.body = Some(sass::body(code, section, arch.number, callees));
        }
        kernels.push(kernel);
    }
    kernels.retain(|kernel| !is_placeholder(kernel.name));
    Ok(Contents { image, kernels: Some(kernels) })
}

/// The longest stretch that holds nothing but code, which only `Depth::Bodies` reads.
pub(crate) fn code_range(bytes: &[u8]) -> Parsed<Range<usize>> {
    Ok(Elf::parse(bytes)?.longest_stretch_of(|section| {
        section.sh_type.get(LE) == SHT_PROGBITS && section.sh_flags.get(LE).0 & IS_CODE != 0
    }))
}

/// Whether its note says that it is the result of a device link. ABI 7 has no such note.
pub(crate) fn names_nvlink(bytes: &[u8]) -> bool {
    Elf::parse(bytes).is_ok_and(|elf| {
        let notes = elf.sections().filter(|section| section.sh_type.get(LE) == SHT_NOTE);
        let mut notes = notes.filter_map(|section| elf.data(section).ok());
        notes.any(|note| memmem::find(note_opening(note), b"nvlink\0").is_some())
    })
}

/// Under `-enable-tile`, nvcc makes up a kernel for a file that has no tile kernel.
pub(crate) fn is_placeholder(name: &[u8]) -> bool {
    name == b"__$dummy_kernel"
}

/// Reads the names from the section name table at the start, so that decompression can stop there.
///
/// What is sought besides costs up to four times as much. `searched` starts at 0, and saves the next
/// call from going over the same bytes.
pub(crate) fn read_start<'a>(
    start: &'a [u8],
    seek: Seek,
    searched: &mut usize,
) -> Parsed<Step<Contents<'a>>> {
    if super::kind_of(start) != Some(Kind::Cubin) {
        return Ok(Step::NeedAll);
    } else if start.u64_at(40) == Ok(HEADER_BYTES as u64) {
        return read_leading_tables(start, seek);
    } else if !start.get(HEADER_BYTES..).is_some_and(|rest| rest.starts_with(STRING_TABLE_OPENING))
    {
        return Ok(Step::NeedAll);
    }
    let more = Step::Need(start.len() + start.len() / 2);
    let rest = &start[HEADER_BYTES + 1..];
    let Some(skipped) = STRING_TABLES.find(&rest[*searched..]) else {
        *searched = rest.len().saturating_sub(STRING_TABLE_OPENING.len());
        return Ok(more);
    };
    *searched += skipped;
    let length = *searched;

    // Module IDs are in the names of variables, which follow those of the first kernel.
    let first_symbols = HEADER_BYTES + length + length / 4 + 1024;
    if seek.source && start.len() < first_symbols {
        return Ok(Step::Need(first_symbols));
    }
    let mut image = describe(start)?;
    if image.toolkit.is_none() {
        // The note follows the symbols, which take less room than the section names.
        image.toolkit = toolkit(&rest[length..]);
        if seek.toolkit && image.toolkit.is_none() && start.len() < length * 4 + 4096 {
            return Ok(more);
        }
    }
    let names = &rest[..=length];
    let name = |at| names.c_string((at + PARAMETER_SECTION.len()) as u64).map(Kernel::named);
    let kernels: Vec<_> = PARAMETER_SECTIONS.find_iter(names).map(name).collect::<Parsed<_>>()?;
    Ok(finish(image, kernels, seek))
}

/// The string tables of a whole cubin, or as much of them as its start holds.
pub(crate) fn string_tables(bytes: &[u8]) -> &[u8] {
    let rest = bytes.get(HEADER_BYTES..).unwrap_or_default();
    if !rest.starts_with(STRING_TABLE_OPENING) {
        return Elf::parse(bytes).and_then(|elf| elf.symbol_names()).unwrap_or_default();
    }
    // The second table ends at the first symbol, which is all zeros.
    let second = STRING_TABLES.find(&rest[1..]).unwrap_or(0) + 1;
    &rest[..memmem::find(&rest[second..], &[0; 16]).map_or(rest.len(), |end| second + end)]
}

/// Some of NVIDIA's own cubins have their section table first, and their symbols next.
fn read_leading_tables(start: &[u8], seek: Seek) -> Parsed<Step<Contents<'_>>> {
    let table = match leading_symbols(start)? {
        Ok(table) => table,
        Err(needed) => return Ok(Step::Need(needed)),
    };
    let mut allowance = NameAllowance::for_bytes(start);
    let name = |symbol| Ok(Kernel::named(allowance.spend(table.symbol_name(LE, symbol)?)?));
    let kernels =
        table.iter().filter(|symbol| is_kernel(symbol)).map(name).collect::<Parsed<_>>()?;
    let image = describe(start)?;
    Ok(finish(Image { toolkit: image.toolkit.or_else(|| toolkit(start)), ..image }, kernels, seek))
}

/// Only all of an image without kernels tells a link stub from a device library.
fn finish<'a>(image: Image, kernels: Vec<Kernel<'a>>, seek: Seek) -> Step<Contents<'a>> {
    let has_none = kernels.iter().all(|kernel| is_placeholder(kernel.name));
    if has_none && (seek.device_functions || !kernels.is_empty()) {
        Step::NeedAll
    } else {
        Step::Done(Contents { image, kernels: Some(kernels) })
    }
}

pub(super) fn is_kernel(symbol: &Symbol) -> bool {
    symbol.st_type() == STT_FUNC && is_defined(symbol) && symbol.st_other.0 & IS_ENTRY != 0
}

fn word_after<'a>(text: &'a [u8], opening: &[u8]) -> Option<&'a str> {
    let rest = &text[memmem::find(text, opening)? + opening.len()..];
    str::from_utf8(rest.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'.').next()?).ok()
}

fn toolkit(bytes: &[u8]) -> Option<Version> {
    Version::parse(word_after(bytes, TOOLKIT_BANNER)?)
}

/// Any number of sections can share one long note.
fn note_opening(note: &[u8]) -> &[u8] {
    &note[..note.len().min(4096)]
}

/// `.note.nv.tkinfo` has the assembler's banner and options, the only place that shows an `f`.
fn read_tool_note(note: &[u8], image: &mut Image) {
    let note = note_opening(note);
    image.toolkit = image.toolkit.or_else(|| toolkit(note));
    if let Target::Sm(arch) = &mut image.target
        && let Some(asked) = word_after(note, b"-arch sm_").and_then(NvArch::parse)
        && asked.number == arch.number
    {
        arch.suffix = arch.suffix.max(asked.suffix);
    }
}

/// `.nv.compat` is where CUDA 13 marks an `a` target.
fn read_compatibility(records: &[u8], image: &mut Image) {
    if let Target::Sm(arch) = &mut image.target
        && records.as_chunks().0.iter().take(64).any(|record| *record == [2, 9, 1, 0])
    {
        arch.suffix = Suffix::Exact;
    }
}

/// Takes the next record off a section of attributes: which attribute it is, and its value.
pub(super) fn next_attribute<'a>(records: &mut &'a [u8]) -> Parsed<(u8, &'a [u8])> {
    // Records of the other formats hold at most two bytes, in place of a length.
    const FORMAT_SIZED: u8 = 4;
    let length = if records.u8_at(0)? == FORMAT_SIZED { records.u16_at(2)? } else { 0 };
    let record = (records.u8_at(1)?, records.slice(4, length.into())?);
    *records = &records[4 + record.1.len()..];
    Ok(record)
}
