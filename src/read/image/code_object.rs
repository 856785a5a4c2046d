//! AMD machine code.

use foldhash::HashMap;
use memchr::memmem;
use object::LittleEndian as LE;
use object::elf::{SHT_DYNSYM, SHT_HASH, SHT_NOTE, SHT_SYMTAB, STB_LOCAL, STT_FUNC, STT_OBJECT};

use super::elf::{Elf, Symbol, Symbols, is_defined};
use super::stub::amd;
use super::{Contents, Kernel, NameAllowance};
use crate::arch::{AmdId, Mode, Target, Version};
use crate::bytes::{Fields, Parsed, Unreadable};
use crate::inventory::{Depth, Image, Kind, ModeBits};

pub(super) const MACHINE: u16 = 224;
const OS_ABI_HSA: u8 = 64;
const V2_KERNEL_SYMBOL: u8 = 10;
const DESCRIPTOR_BYTES: u64 = 64;

/// Processors by the low byte of `e_flags`, from 0x20. Source: LLVM's `BinaryFormat/ELF.h`.
#[rustfmt::skip]
const PROCESSORS: [&str; 0x44] = [
    "600", "601", "700", "701", "702", "703", "704", "",
    "801", "802", "803", "810", "900", "902", "904", "906",
    "908", "909", "90c", "1010", "1011", "1012", "1030", "1031",
    "1032", "1033", "602", "705", "805", "1035", "1034", "90a",
    "940", "1100", "1013", "1150", "1103", "1036", "1101", "1102",
    "1200", "1250", "1151", "941", "942", "", "1201", "950",
    "1310", "9-generic", "10-1-generic", "10-3-generic", "11-generic", "1152", "", "1154",
    "1153", "12-generic", "1251", "12-5-generic", "1172", "1170", "1171", "9-4-generic",
    "", "", "11-7-generic", "13-generic",
];

fn processor(machine: u8) -> Option<AmdId> {
    let name = PROCESSORS.get(usize::from(machine.checked_sub(0x20)?))?;
    (!name.is_empty()).then(|| AmdId::plain(&format!("gfx{name}")))
}

/// The target that the metadata note names, for a processor newer than our table.
fn noted_target(elf: &Elf<'_>) -> Option<AmdId> {
    const OPENING: &[u8] = b"amdgcn-amd-amdhsa--";
    let note = elf.sections().find(|section| section.sh_type.get(LE) == SHT_NOTE)?;
    let note = elf.data(note).ok()?;
    let rest = &note[memmem::rfind(note, OPENING)? + OPENING.len()..];
    let id = rest.split(|byte| !byte.is_ascii_alphanumeric() && !b":+-".contains(byte)).next()?;
    AmdId::parse(str::from_utf8(id).ok()?)
}

fn own_target(elf: &Elf<'_>, version: u16) -> Target {
    let flags = elf.header.e_flags.get(LE).0;
    let machine = flags.to_le_bytes()[0];
    let Some(mut id) = processor(machine) else {
        let numbered = || AmdId::plain(&format!("gfx-{machine:#x}"));
        let id = noted_target(elf).or_else(|| (machine != 0).then(numbered));
        return id.map_or(Target::Amdgcn, Target::Gfx);
    };
    (id.xnack, id.sramecc) = if version >= 4 {
        let mode = |bits: u32| [Mode::Any, Mode::Any, Mode::Off, Mode::On][bits as usize & 3];
        (mode(flags >> 8), mode(flags >> 10))
    } else {
        // One bit each, and it is also set for code built for either mode.
        (Mode::Any, Mode::Any)
    };
    Target::Gfx(id)
}

/// The runtime goes by the bundle's label, but cannot load another processor's code under it.
fn reconcile(own: Target, label: Option<Target>) -> Parsed<Target> {
    let is_tabled =
        |id: AmdId| PROCESSORS.contains(&id.processor.as_str().trim_start_matches("gfx"));
    match (own, label) {
        (Target::Gfx(own), Some(Target::Gfx(label)))
            if own.processor != label.processor && is_tabled(own) && is_tabled(label) =>
        {
            Err(format!("it is labelled {label} but holds code for {own}").into())
        }
        (_, Some(label @ Target::Gfx(_))) => Ok(label),
        _ => Ok(own),
    }
}

fn may_be_descriptor(symbol: &Symbol) -> bool {
    symbol.st_type() == STT_OBJECT && symbol.st_size.get(LE) == DESCRIPTOR_BYTES
}

/// HIP needs the metadata note, a section named `.strtab`, and each descriptor in both tables of
/// symbols. Recorded by `oracles/`.
fn is_stripped(elf: &Elf<'_>, dynamic: &Symbols<'_>) -> Parsed<bool> {
    let descriptors = |table: &Symbols<'_>| table.iter().filter(|it| may_be_descriptor(it)).count();
    let (sections, all) = (elf.named_sections()?, elf.symbols(SHT_SYMTAB)?);
    Ok(!sections.iter().any(|(name, _)| *name == b".strtab")
        || !sections.iter().any(|(_, section)| section.sh_type.get(LE) == SHT_NOTE)
        || all.is_empty()
        || (dynamic.is_empty() && descriptors(&all) > 0)
        || descriptors(&all) < descriptors(dynamic))
}

pub(super) fn read(bytes: &[u8], label: Option<Target>, depth: Depth) -> Parsed<Contents<'_>> {
    let elf = Elf::parse(bytes)?;
    let ident = &elf.header.e_ident;
    // Mesa and PAL code has no HSA version, and the flags of version 4.
    let version = (ident.os_abi.0 == OS_ABI_HSA).then(|| u16::from(ident.abi_version) + 2);
    let target = reconcile(own_target(&elf, version.unwrap_or(4)), label)?;
    let mut image = Image::new(target, Kind::CodeObject);
    image.version = version.map(|version| Version::new(version, 0));
    image.unlinked = elf.is_relocatable();
    if matches!(version, Some(..=3)) {
        let is_set = |bit: u32| elf.header.e_flags.get(LE).0 & bit != 0;
        image.selection.mode_bits = Some(ModeBits { xnack: is_set(0x100), sramecc: is_set(0x200) });
    }
    if depth == Depth::Targets {
        return Ok(Contents { image, kernels: None });
    }

    let mut table = elf.symbols(SHT_DYNSYM)?;
    if let Some(hash) = elf.sections().find(|section| section.sh_type.get(LE) == SHT_HASH)
        && elf.data(hash)?.u32_at(4)? as usize != table.len()
    {
        return Err(Unreadable::because("its symbol table is not the size that its index says"));
    }
    image.selection.stripped = version.is_some() && !image.unlinked && is_stripped(&elf, &table)?;
    // A kernel of version 2 is found by its own symbol, which may be local.
    if (table.is_empty() || version == Some(2))
        && let all = elf.symbols(SHT_SYMTAB)?
        && !all.is_empty()
    {
        table = all;
    }
    if table.is_empty() && !image.unlinked {
        return Err(Unreadable::because("it has no symbol table"));
    }
    let generation = if let Target::Gfx(id) = target { id.generation() } else { 0 };
    // Removing a section leaves the dynamic symbols with the old numbers of the others.
    let has_code = !image.selection.stripped;
    let mut allowance = NameAllowance::for_bytes(bytes);
    let mut kernels = Vec::new();
    let mut bodies = HashMap::default();
    for (index, symbol) in table.iter().enumerate().filter(|(_, symbol)| is_defined(symbol)) {
        let mut name = || allowance.spend(table.symbol_name(LE, symbol)?);
        match symbol.st_type() {
            _ if may_be_descriptor(symbol) => {
                let Some(name) = name()?.strip_suffix(b".kd") else { continue };
                // Before gfx10 there is only one wavefront size.
                let is_wave64 =
                    || elf.symbol_data(&table, index)?.u8_at(57).map(|bits| bits & 4 == 0);
                let foreign_wavefront = generation >= 10 && has_code && is_wave64()?;
                kernels.push(Kernel { name, body: None, foreign_wavefront });
            }
            STT_FUNC => {
                image.device_functions |= symbol.st_bind() != STB_LOCAL;
                if depth == Depth::Bodies && has_code {
                    bodies.insert(name()?, amd::body(elf.symbol_data(&table, index)?, generation));
                }
            }
            kind if kind.0 == V2_KERNEL_SYMBOL => kernels.push(Kernel::named(name()?)),
            _ => {}
        }
    }
    for kernel in &mut kernels {
        kernel.body = bodies.get(kernel.name).copied();
    }
    Ok(Contents { image, kernels: Some(kernels) })
}
