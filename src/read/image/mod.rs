//! Readers of single images, one file per format.

mod bitcode;
mod bitstream;
mod code_object;
pub(crate) mod cubin;
mod elf;
mod intel;
pub(crate) mod linkage;
pub(crate) mod listing;
pub(crate) mod nvvm;
pub(crate) mod ptx;
pub(crate) mod resources;
pub(crate) mod source;
pub(crate) mod spirv;
mod stub;
mod tile_ir;

use crate::arch::Target;
use crate::bytes::{Fields, Parsed, Unreadable};
use crate::inventory::{Body, Depth, Image, Kind};
pub(crate) use bitcode::{MAGIC as BITCODE_MAGIC, linker_symbols as bitcode_symbols};
pub(crate) use elf::{
    MAGIC as ELF_MAGIC, check_sections as check_elf_sections, extent as elf_extent,
};

/// What some image of each format holds near its start.
pub(crate) const MAGICS: [&[u8]; 5] =
    [ELF_MAGIC, BITCODE_MAGIC, spirv::MAGIC, tile_ir::MAGIC, ptx::strings::MARK];

/// What one image holds. Sizes, role and codec are for its wrapper to fill in.
pub(crate) struct Contents<'a> {
    pub(crate) image: Image,
    /// `None` if they were not asked for, or the format does not tell.
    pub(crate) kernels: Option<Vec<Kernel<'a>>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernel<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) body: Option<Body>,
    /// Compiled for the wavefront size that is not its AMD processor's own.
    pub(crate) foreign_wavefront: bool,
}

impl<'a> Kernel<'a> {
    pub(crate) fn named(name: &'a [u8]) -> Self {
        Self { name, body: None, foreign_wavefront: false }
    }
}

/// The format of an image, from its first bytes. Bitcode and SPIR-V may yet prove not to be GPU code.
pub(crate) fn kind_of(bytes: &[u8]) -> Option<Kind> {
    if bytes.starts_with(ELF_MAGIC) {
        // Big-endian and 32-bit files are never images that a current driver loads.
        let [2, 1] = bytes.array(4).ok()? else { return None };
        return match (bytes.u16_at(16).ok()?, bytes.u16_at(18).ok()?) {
            (_, cubin::MACHINE) => Some(Kind::Cubin),
            (_, code_object::MACHINE) => Some(Kind::CodeObject),
            (file_type, machine) => intel::kind_of(file_type, machine),
        };
    }
    if bytes.starts_with(BITCODE_MAGIC) || bytes.starts_with(bitcode::WRAPPER_MAGIC) {
        Some(Kind::Bitcode)
    } else if bytes.starts_with(spirv::MAGIC) {
        Some(Kind::Spirv)
    } else if bytes.starts_with(tile_ir::MAGIC) {
        Some(Kind::TileIr)
    } else {
        nvvm::kind_of(bytes).or_else(|| ptx::is_ptx(bytes).then_some(Kind::Ptx))
    }
}

/// Reads an image of a known kind. `None` means host bitcode or a graphics shader.
///
/// `label` is the target that its wrapper gives, and `thorough` asks for every check that can
/// expose truncation.
pub(crate) fn read(
    bytes: &[u8],
    kind: Kind,
    label: Option<Target>,
    depth: Depth,
    thorough: bool,
) -> Parsed<Option<Contents<'_>>> {
    match kind {
        Kind::Cubin => cubin::read(bytes, depth).map(Some),
        Kind::Ptx => ptx::read(bytes, depth, thorough).map(Some),
        Kind::TileIr => tile_ir::read(bytes).map(Some),
        Kind::OptixIr | Kind::LtoIr => nvvm::read(bytes, kind).map(Some),
        Kind::CodeObject => code_object::read(bytes, label, depth).map(Some),
        Kind::Bitcode => bitcode::read(bytes, label),
        Kind::Spirv if bytes.starts_with(ELF_MAGIC) => intel::read_wrapped_ir(bytes, thorough),
        Kind::Spirv => spirv::read(bytes, label, thorough),
        Kind::Zebin => intel::read_zebin(bytes, label).map(Some),
        Kind::PatchTokens => intel::read_patch_tokens(bytes, label).map(Some),
        Kind::Cpu => intel::read_cpu(bytes).map(Some),
        Kind::Unknown => Err(Unreadable::unknown("image format")),
    }
}

/// Bounds the time and memory that the names in some bytes cost, where a crafted file could overlap
/// a million long ones or list a hundred million short ones.
pub(crate) struct NameAllowance(usize);

impl NameAllowance {
    /// Several times the record that a caller keeps for a name.
    const OVERHEAD: usize = 128;

    pub(crate) fn for_bytes(bytes: &[u8]) -> Self {
        let times = |factor: usize, more| bytes.len().saturating_mul(factor).saturating_add(more);
        Self(times(8, 4 << 10).min(times(2, 64 << 20)))
    }

    /// What each of so many readers may spend.
    pub(crate) fn share(&self, readers: usize) -> Self {
        Self(self.0 / readers)
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.0 == 0
    }

    pub(crate) fn spend<'a>(&mut self, name: &'a [u8]) -> Parsed<&'a [u8]> {
        let left = self.0.checked_sub(name.len() + Self::OVERHEAD);
        self.0 = left.unwrap_or(0);
        left.map(|_| name).ok_or(Unreadable::because("it has implausibly many names for its size"))
    }
}
