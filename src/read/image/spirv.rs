//! SPIR-V modules that hold OpenCL-style kernels.

use foldhash::HashSet;

use super::{Contents, Kernel, NameAllowance};
use crate::arch::{Target, Version};
use crate::bytes::{Fields, Parsed, Unreadable};
use crate::inventory::{Image, Kind};

pub(crate) const MAGIC: &[u8] = b"\x03\x02\x23\x07";
const HEADER_BYTES: u64 = 20;

const OP_MEMORY_MODEL: u16 = 14;
const OP_ENTRY_POINT: u16 = 15;
const OP_FUNCTION: u16 = 54;
const OP_FUNCTION_END: u16 = 56;
const OP_VARIABLE: u16 = 59;
const OP_DECORATE: u16 = 71;
const OP_DECORATION_GROUP: u16 = 73;
const OP_UNTYPED_VARIABLE: u16 = 4418;
const LINKAGE_ATTRIBUTES: u32 = 41;
const MODEL_KERNEL: u32 = 6;
const MEMORY_OPENCL: u32 = 2;

/// Takes the next instruction off `rest`: its opcode and operands.
fn next_instruction<'a>(rest: &mut &'a [u8]) -> Parsed<(u16, &'a [u8])> {
    let instruction = rest.slice(0, u64::from(rest.u16_at(2)?) * 4)?;
    let parsed = (instruction.u16_at(0)?, instruction.tail(4)?);
    *rest = &rest[instruction.len()..];
    Ok(parsed)
}

/// The length of a module that lies among other data: it ends with its last function.
pub(crate) fn extent(bytes: &[u8]) -> Parsed<usize> {
    let mut rest = bytes.tail(HEADER_BYTES)?;
    loop {
        if next_instruction(&mut rest)?.0 == OP_FUNCTION_END && rest.u16_at(0) != Ok(OP_FUNCTION) {
            return Ok(bytes.len() - rest.len());
        }
    }
}

pub(super) fn read(
    bytes: &[u8],
    label: Option<Target>,
    thorough: bool,
) -> Parsed<Option<Contents<'_>>> {
    let target = label.filter(|label| *label != Target::Spir64Gen).unwrap_or(Target::Spir64);
    let mut image = Image::new(target, Kind::Spirv);
    image.version = Some(Version::new(bytes.u8_at(6)?.into(), bytes.u8_at(5)?.into()));
    let mut rest = bytes.tail(HEADER_BYTES)?;
    let (mut kernels, mut allowance) = (Vec::new(), NameAllowance::for_bytes(bytes));
    let mut awaited = HashSet::default();
    let (mut has_model, mut in_function) = (false, false);
    // Wrappers may pad a module with zeros.
    while !rest.is_empty() && (in_function || rest.iter().take(4).any(|&byte| byte != 0)) {
        let (opcode, operands) = next_instruction(&mut rest)?;
        match opcode {
            OP_MEMORY_MODEL if label.is_none() && operands.u32_at(4)? != MEMORY_OPENCL => {
                return Ok(None);
            }
            // Even an empty module goes on to name its source language.
            OP_MEMORY_MODEL => has_model = !rest.is_empty(),
            OP_ENTRY_POINT if operands.u32_at(0)? == MODEL_KERNEL => {
                awaited.insert(operands.u32_at(4)?);
                kernels.push(Kernel::named(allowance.spend(operands.c_string(8)?)?));
            }
            OP_FUNCTION => {
                image.device_functions = true;
                if !thorough {
                    break;
                }
                in_function = true;
                awaited.remove(&operands.u32_at(4)?);
            }
            OP_FUNCTION_END => in_function = false,
            OP_DECORATE if thorough && operands.u32_at(4)? == LINKAGE_ATTRIBUTES => {
                awaited.insert(operands.u32_at(0)?);
            }
            OP_VARIABLE | OP_UNTYPED_VARIABLE => _ = awaited.remove(&operands.u32_at(4)?),
            OP_DECORATION_GROUP => _ = awaited.remove(&operands.u32_at(0)?),
            _ => {}
        }
    }
    if !has_model || in_function || (thorough && !awaited.is_empty()) {
        return Err(Unreadable::because("truncated: it ends before its kernels do"));
    }
    Ok(Some(Contents { image, kernels: Some(kernels) }))
}
