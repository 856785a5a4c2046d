//! LLVM bitcode: the triple, the processor, and which functions are kernels.

use foldhash::{HashMap, HashSet};

use super::bitstream::{Bits, Block, Entry};
use super::{Contents, Kernel, NameAllowance};
use crate::arch::Target;
use crate::bytes::{Fields, Parsed, Unreadable};
use crate::inventory::{Image, Kind};

pub(crate) const MAGIC: &[u8] = b"BC\xc0\xde";
pub(super) const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

const MODULE_BLOCK: u64 = 8;
const ATTRIBUTE_GROUP_BLOCK: u64 = 10;
const METADATA_BLOCK: u64 = 15;
const STRING_TABLE_BLOCK: u64 = 23;
const SYMBOL_TABLE_BLOCK: u64 = 25;
/// `ptx_kernel`, `spir_kernel` and `amdgpu_kernel`.
const KERNEL_CONVENTIONS: [u64; 3] = [71, 76, 91];
/// Far more functions and variables than any module has; each costs us memory.
const MOST_GLOBALS: u64 = 4_000_000;

#[derive(Default)]
struct Module {
    /// From LLVM 5. Before that, names were bit-packed in a table that we do not read.
    has_string_table: bool,
    triple: String,
    processor: Option<String>,
    /// In target ID form: `:xnack+`.
    features: String,
    embeds_device_code: bool,
    /// By value number: where the name lies in the string table, and whether it is a kernel.
    definitions: Vec<(u32, u32, u32, bool)>,
    annotated_kernels: HashSet<u64>,
}

pub(super) fn read(bytes: &[u8], label: Option<Target>) -> Parsed<Option<Contents<'_>>> {
    let stream = match bytes.starts_with(WRAPPER_MAGIC) {
        true => bytes.slice(bytes.u32_at(8)?.into(), bytes.u32_at(12)?.into())?,
        false => bytes,
    };
    let mut top = Block::top_level(stream.tail(4)?);
    let mut operands = Vec::new();
    let (mut module, mut strings) = (None, None);
    while strings.is_none() && !top.is_exhausted() {
        match top.next(&mut operands)? {
            Some(Entry::Block(MODULE_BLOCK, block)) if module.is_none() => {
                module = Some(read_module(block)?)
            }
            Some(Entry::Block(STRING_TABLE_BLOCK, mut block)) => {
                if let Some(Entry::Record { blob, .. }) = block.next(&mut operands)? {
                    strings = Some(blob);
                }
            }
            Some(_) => {}
            None => break,
        }
    }
    let module = module.ok_or(Unreadable::because("truncated: it has no module"))?;

    let processor = module.processor.as_deref().map(|name| format!("{name}{}", module.features));
    let Some(own) = Target::from_triple(&module.triple, processor.as_deref().unwrap_or("")) else {
        if module.embeds_device_code {
            let reason = "host LTO bitcode hides its device code; check the linked file instead";
            return Err(Unreadable::because(reason));
        }
        // AdaptiveCpp's portable IR keeps the host's triple.
        return Ok(
            label.map(|label| Contents { image: Image::new(label, Kind::Bitcode), kernels: None })
        );
    };
    let target = label.filter(|label| !label.lacks_processor()).unwrap_or(own);
    let mut image = Image::new(target, Kind::Bitcode);
    image.device_functions = !module.definitions.is_empty();

    if !module.has_string_table {
        let has_kernels = !module.annotated_kernels.is_empty()
            || module.definitions.iter().any(|&(.., is_kernel)| is_kernel);
        return Ok(Some(Contents { image, kernels: (!has_kernels).then(Vec::new) }));
    }

    let strings = strings.ok_or(Unreadable::because("truncated: it has no string table"))?;
    let mut allowance = NameAllowance::for_bytes(bytes);
    let mut kernels = Vec::new();
    for &(value, offset, length, is_kernel) in &module.definitions {
        if is_kernel || module.annotated_kernels.contains(&value.into()) {
            kernels.push(Kernel::named(
                allowance.spend(strings.slice(offset.into(), length.into())?)?,
            ));
        }
    }
    Ok(Some(Contents { image, kernels: Some(kernels) }))
}

/// The symbols that it defines for a linker; none if its compiler wrote no symbol table.
pub(crate) fn linker_symbols(bytes: &[u8]) -> Parsed<Vec<&[u8]>> {
    const SYMBOL_BYTES: u64 = 24;
    const UNDEFINED: u32 = 1 << 3;
    const GLOBAL: u32 = 1 << 10;
    const LLVMS_OWN: u32 = 1 << 11;
    let mut top = Block::top_level(bytes.tail(4)?);
    let (mut operands, mut table, mut strings) = (Vec::new(), None, None);
    while strings.is_none() && !top.is_exhausted() {
        let Some(Entry::Block(id, mut block)) = top.next(&mut operands)? else { break };
        if matches!(id, SYMBOL_TABLE_BLOCK | STRING_TABLE_BLOCK)
            && let Some(Entry::Record { blob, .. }) = block.next(&mut operands)?
        {
            *(if id == SYMBOL_TABLE_BLOCK { &mut table } else { &mut strings }) = Some(blob);
        }
    }
    let (Some(table), Some(strings)) = (table, strings) else { return Ok(Vec::new()) };
    let symbols =
        table.slice(table.u32_at(28)?.into(), u64::from(table.u32_at(32)?) * SYMBOL_BYTES)?;
    let (mut allowance, mut names) = (NameAllowance::for_bytes(bytes), Vec::new());
    for symbol in symbols.chunks_exact(SYMBOL_BYTES as usize) {
        if symbol.u32_at(20)? & (UNDEFINED | GLOBAL | LLVMS_OWN) == GLOBAL {
            let name = strings.slice(symbol.u32_at(0)?.into(), symbol.u32_at(4)?.into())?;
            names.push(allowance.spend(name)?);
        }
    }
    Ok(names)
}

fn text(characters: &[u64]) -> String {
    characters.iter().map(|&character| char::from(character as u8)).collect()
}

fn read_module(mut block: Block<'_>) -> Parsed<Module> {
    let mut module = Module::default();
    let mut operands = Vec::new();
    let mut globals = 0;
    while let Some(entry) = block.next(&mut operands)? {
        match entry {
            Entry::Block(ATTRIBUTE_GROUP_BLOCK, groups) => read_attributes(groups, &mut module)?,
            Entry::Block(METADATA_BLOCK, metadata) if module.triple.starts_with("nvptx") => {
                read_annotations(metadata, &mut module.annotated_kernels)?;
            }
            Entry::Record { code: 1, .. } => module.has_string_table = operands[..] >= [2][..],
            Entry::Record { code: 2, .. } => module.triple = text(&operands),
            Entry::Record { code: 5, .. } => {
                let section = text(&operands);
                module.embeds_device_code |=
                    ["fatbin", ".llvm.offloading"].iter().any(|part| section.contains(part));
            }
            // Variables, functions, aliases and ifuncs are numbered together.
            Entry::Record { code: code @ (7 | 8 | 14 | 15), .. } => {
                if !module.has_string_table {
                    operands.splice(..0, [0, 0]);
                }
                if let (8, &[offset, length, _, convention, 0, ..]) = (code, &operands[..]) {
                    let is_kernel = KERNEL_CONVENTIONS.contains(&convention);
                    module.definitions.push((
                        globals as u32,
                        offset as u32,
                        length as u32,
                        is_kernel,
                    ));
                }
                globals += 1;
                if globals > MOST_GLOBALS {
                    return Err(Unreadable::because("it has implausibly many functions"));
                }
            }
            _ => {}
        }
    }
    Ok(module)
}

/// The value of a string attribute, which is stored as `4, key, 0, value, 0`.
fn attribute(group: &[u64], key: &str) -> Option<String> {
    let opening: Vec<u64> = [4].into_iter().chain(key.bytes().map(u64::from)).chain([0]).collect();
    let start = group.windows(opening.len()).position(|window| window == opening)? + opening.len();
    group[start..].split(|&character| character == 0).next().map(text)
}

fn read_attributes(mut groups: Block<'_>, module: &mut Module) -> Parsed<()> {
    let mut group = Vec::new();
    while module.processor.is_none() && groups.next(&mut group)?.is_some() {
        module.processor = attribute(&group, "target-cpu").filter(|name| !name.is_empty());
        if module.processor.as_ref().is_some_and(|name| name.starts_with("gfx")) {
            let features = attribute(&group, "target-features").unwrap_or_default();
            let modes = features.split(',').filter_map(|feature| feature.split_at_checked(1));
            let modes = modes.filter(|(_, name)| ["sramecc", "xnack"].contains(name));
            module.features = modes.map(|(sign, name)| format!(":{name}{sign}")).collect();
        }
    }
    Ok(())
}

/// Before LLVM 20, an NVPTX kernel is marked only by a node `{function, "kernel", 1}`.
fn read_annotations(mut metadata: Block<'_>, kernels: &mut HashSet<u64>) -> Parsed<()> {
    let mut operands = Vec::new();
    // Nodes refer to earlier entries by their number plus one.
    let (mut reference, mut keyword) = (1_u64, None);
    let mut values = HashMap::default();
    while let Some(entry) = metadata.next(&mut operands)? {
        let Entry::Record { code, blob } = entry else { continue };
        match (code, &operands[..]) {
            (35, &[count, characters, ..]) => {
                let (mut lengths, mut at) = (Bits::new(blob), characters);
                for _ in 0..count {
                    let string = blob.slice(at, lengths.variable(6)?)?;
                    keyword = keyword.or((string == b"kernel").then_some(reference));
                    at += string.len() as u64;
                    reference += 1;
                }
                continue;
            }
            // Names, kinds, attachments and indexes define no entry.
            (4 | 6 | 10 | 36 | 38 | 39, _) => continue,
            (2, &[_, value]) if (values.len() as u64) < MOST_GLOBALS => {
                values.insert(reference, value);
            }
            (3, [function, pairs @ ..])
                if pairs.iter().step_by(2).any(|&key| Some(key) == keyword) =>
            {
                kernels.extend(values.get(function));
            }
            _ => {}
        }
        reference += 1;
    }
    Ok(())
}
