//! Registers, stack and shared memory per kernel, from the notes that compilers leave for drivers.

mod amd;
mod intel;
mod nvidia;

use foldhash::HashMap;

use super::Contents;
use super::elf::Elf;
use crate::bytes::Parsed;
use crate::inventory::{Kind, Resources};

type ByKernel<'a> = HashMap<&'a [u8], Resources>;

/// Adds their resources to the kernels of `contents`, which was read from `bytes`.
pub(crate) fn attach(contents: &mut Contents<'_>, bytes: &[u8]) -> Parsed<()> {
    let Some(kernels) = &mut contents.kernels else { return Ok(()) };
    let found = match contents.image.kind {
        Kind::Cubin => nvidia::read(&Elf::parse(bytes)?, contents.image.toolkit)?,
        Kind::CodeObject => amd::read(&Elf::parse(bytes)?)?,
        Kind::Zebin => intel::read(&Elf::parse(bytes)?)?,
        // IR has no registers until it is compiled.
        Kind::Ptx | Kind::LtoIr | Kind::TileIr | Kind::Bitcode | Kind::Spirv => return Ok(()),
        Kind::OptixIr | Kind::PatchTokens | Kind::Cpu | Kind::Unknown => return Ok(()),
    };
    for kernel in kernels {
        if let Some(&resources) = found.get(kernel.name) {
            kernel.body.get_or_insert_default().resources = Some(resources);
        }
    }
    Ok(())
}
