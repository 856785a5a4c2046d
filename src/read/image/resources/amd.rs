//! A code object's metadata note, which is MessagePack from version 3 on.

use object::LittleEndian as LE;
use object::elf::SHT_NOTE;
use serde::Deserialize;

use super::ByKernel;
use crate::bytes::Parsed;
use crate::inventory::Resources;
use crate::read::codec::message_pack;
use crate::read::image::elf::Elf;

const METADATA_NOTE: u32 = 32;

#[derive(Deserialize)]
struct Metadata<'a> {
    #[serde(rename = "amdhsa.kernels", borrow, default)]
    kernels: Vec<Kernel<'a>>,
}

#[derive(Deserialize)]
struct Kernel<'a> {
    #[serde(rename = ".symbol")]
    descriptor: &'a [u8],
    #[serde(rename = ".vgpr_count")]
    registers: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    stack_bytes: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    shared_bytes: u32,
    /// Scalar registers spill into vector registers, not memory.
    #[serde(rename = ".vgpr_spill_count")]
    spills: Option<u32>,
    /// Recursion or a call through a pointer leaves its size open.
    #[serde(rename = ".uses_dynamic_stack", default)]
    has_open_stack: bool,
}

pub(super) fn read<'a>(elf: &Elf<'a>) -> Parsed<ByKernel<'a>> {
    let mut found = ByKernel::default();
    let Some(section) = elf.sections().find(|section| section.sh_type.get(LE) == SHT_NOTE) else {
        return Ok(found);
    };
    for (_, note) in elf.notes(section)?.into_iter().filter(|note| note.0 == METADATA_NOTE) {
        let metadata: Metadata = message_pack(note).map_err(|it| it.within("its metadata"))?;
        for kernel in metadata.kernels {
            let Kernel { descriptor, registers, shared_bytes, spills, .. } = kernel;
            let name = descriptor.strip_suffix(b".kd").unwrap_or(descriptor);
            let stack_bytes = (!kernel.has_open_stack).then_some(kernel.stack_bytes);
            found.insert(name, Resources { registers, stack_bytes, shared_bytes, spills });
        }
    }
    Ok(found)
}
