//! Intel's ELF containers: zebin, the older patch tokens, CPU images and wrapped SPIR-V.

use object::LittleEndian as LE;

use super::elf::Elf;
use super::{Contents, Kernel, NameAllowance, bitcode, spirv};
use crate::arch::{IntelIp, Target};
use crate::bytes::{Fields, Parsed, Unreadable, before_nul};
use crate::inventory::{Body, Image, Kind};

const MACHINE_INTEL_GT: u16 = 205;
const TYPE_SHARED_OBJECT: u16 = 3;
const TYPE_OPENCL_OBJECTS: u16 = 0xff02;
const TYPE_OPENCL_EXECUTABLE: u16 = 0xff04;
const TYPE_ZEBIN_EXECUTABLE: u16 = 0xff12;
const SECTION_DEVICE_BINARY: u32 = 0xff00_0005;
const SECTION_SPIRV: u32 = 0xff00_0009;
/// A kernel that the compiler makes up to hold a module's functions.
const VOID_PROGRAM: &[u8] = b"Intel_Symbol_Table_Void_Program";

pub(super) fn kind_of(file_type: u16, machine: u16) -> Option<Kind> {
    match (file_type, machine) {
        // OpenMP's wrapper around its modules.
        (TYPE_SHARED_OBJECT, MACHINE_INTEL_GT) => Some(Kind::Spirv),
        (_, MACHINE_INTEL_GT) | (TYPE_ZEBIN_EXECUTABLE, _) => Some(Kind::Zebin),
        (TYPE_OPENCL_EXECUTABLE, 0) => Some(Kind::PatchTokens),
        (TYPE_OPENCL_EXECUTABLE, _) => Some(Kind::Cpu),
        (TYPE_OPENCL_OBJECTS, _) => Some(Kind::Spirv),
        _ => None,
    }
}

/// Older images name only a product family or core, which the wrapper's label improves on.
fn best_target(label: Option<Target>, family: Option<&str>) -> Target {
    let label = label.filter(|label| matches!(label, Target::IntelGpu(_)));
    label.or(family.and_then(IntelIp::parse).map(Target::IntelGpu)).unwrap_or(Target::Spir64Gen)
}

/// Source: `PRODUCT_FAMILY` in Intel's `igfxfmid.h`.
fn product_family(number: u32) -> Option<&'static str> {
    Some(match number {
        16 => "bdw",
        18 => "skl",
        19 => "kbl",
        20 => "cfl",
        22 => "apl",
        23 => "glk",
        26 => "icllp",
        28 => "ehl",
        29 => "tgllp",
        30 => "rkl",
        31 => "adl_s",
        32 => "adl_p",
        33 => "adl_n",
        1210 => "dg1",
        1270 => "acm_g10",
        1271 => "pvc",
        1272 => "mtl_u",
        1274 => "bmg_g21",
        1275 => "lnl_m",
        _ => return None,
    })
}

pub(super) fn read_zebin(bytes: &[u8], label: Option<Target>) -> Parsed<Contents<'_>> {
    let elf = Elf::parse(bytes)?;
    let (mut device, mut family, mut kernels) = (None, None, Vec::new());
    let (mut revision, mut device_functions) = (None, false);
    for (name, section) in elf.named_sections()? {
        if name == b".note.intelgt.compat" {
            for (kind, value) in elf.notes(section)? {
                match (kind, value.u32_at(0)) {
                    (1, Ok(number)) => family = product_family(number),
                    (6, Ok(ip @ 1..)) => {
                        let own = *revision.insert(ip as u8 & 63);
                        device = Some(IntelIp::new((ip >> 22) as u16, (ip >> 14) as u8, own));
                    }
                    _ => {}
                }
            }
        } else if let Some(name) = name.strip_prefix(b".text.") {
            let body = Some(Body::new(elf.data(section)?.len(), None));
            if name == VOID_PROGRAM {
                device_functions = true;
            } else {
                kernels.push(Kernel { body, ..Kernel::named(name) });
            }
        }
    }
    let target = device.map_or_else(|| best_target(label, family), Target::IntelGpu);
    let mut image = Image::new(target, Kind::Zebin);
    image.device_functions = device_functions;
    image.ir_fallback = keeps_spirv(&elf);
    image.selection.revision = revision;
    Ok(Contents { image, kernels: Some(kernels) })
}

/// Unless told `-exclude_ir`, ocloc keeps its input beside the code.
fn keeps_spirv(elf: &Elf<'_>) -> bool {
    elf.sections()
        .any(|section| section.sh_type.get(LE).0 == SECTION_SPIRV && section.sh_size.get(LE) > 0)
}

pub(super) fn read_patch_tokens(bytes: &[u8], label: Option<Target>) -> Parsed<Contents<'_>> {
    let elf = Elf::parse(bytes)?;
    let section = elf.sections().find(|section| section.sh_type.get(LE).0 == SECTION_DEVICE_BINARY);
    let program = elf.data(section.ok_or(Unreadable::because("it has no device binary"))?)?;
    if !program.starts_with(b"CTNI") {
        return Err(Unreadable::unknown("Intel device binary"));
    }
    let core = match program.u32_at(8)? {
        12 => Some("skl"),
        18 => Some("tgllp"),
        3079 => Some("acm_g10"),
        3080 => Some("pvc"),
        _ => None,
    };
    let (mut kernels, mut allowance) = (Vec::new(), NameAllowance::for_bytes(bytes));
    let mut rest = program.tail(28 + u64::from(program.u32_at(24)?))?;
    for _ in 0..program.u32_at(16)? {
        // After a checksum and a hash come the sizes of the name, the tokens and four heaps.
        let size = |field: u64| rest.u32_at(12 + 4 * field).map(u64::from);
        let name = allowance.spend(before_nul(rest.slice(40, size(0)?)?))?;
        if name != VOID_PROGRAM {
            let body = Some(Body::new(size(2)? as usize, None));
            kernels.push(Kernel { body, ..Kernel::named(name) });
        }
        rest = rest.tail(40 + (0..6).map(size).sum::<Parsed<u64>>()?)?;
    }
    let mut image = Image::new(best_target(label, core), Kind::PatchTokens);
    image.ir_fallback = keeps_spirv(&elf);
    Ok(Contents { image, kernels: Some(kernels) })
}

/// Only its SYCL descriptor says which of its functions are kernels.
pub(super) fn read_cpu(bytes: &[u8]) -> Parsed<Contents<'_>> {
    // Its ELF version is 0, which `object` refuses, so only check that no section is cut short.
    let table = bytes.slice(bytes.u64_at(40)?, u64::from(bytes.u16_at(60)?) * 64)?;
    for section in table.chunks_exact(64) {
        bytes.slice(section.u64_at(24)?, section.u64_at(32)?)?;
    }
    Ok(Contents { image: Image::new(Target::Spir64X86, Kind::Cpu), kernels: None })
}

/// ocloc's `generic_ir` and its compiled but unlinked modules, or the modules of an OpenMP image.
pub(super) fn read_wrapped_ir(bytes: &[u8], thorough: bool) -> Parsed<Option<Contents<'_>>> {
    let elf = Elf::parse(bytes)?;
    if elf.header.e_machine.get(LE).0 == MACHINE_INTEL_GT {
        return read_openmp_modules(&elf, thorough).map(Some);
    }
    for section in elf.sections() {
        match elf.data(section)? {
            ir if ir.starts_with(spirv::MAGIC) => return spirv::read(ir, None, thorough),
            ir if ir.starts_with(bitcode::MAGIC) => return bitcode::read(ir, None),
            _ => {}
        }
    }
    Err(Unreadable::unknown("IR in an OpenCL object"))
}

/// The runtime links the modules into one program.
fn read_openmp_modules<'a>(elf: &Elf<'a>, thorough: bool) -> Parsed<Contents<'a>> {
    let unknown = || Unreadable::unknown("module in an OpenMP image for Intel GPUs");
    let (mut image, mut kernels) = (None, Vec::new());
    for (name, section) in elf.named_sections()? {
        if !name.starts_with(b"__openmp_offload_spirv_") {
            continue;
        }
        let module = elf.data(section)?;
        if !module.starts_with(spirv::MAGIC) {
            return Err(unknown());
        }
        let contents = spirv::read(module, Some(Target::Spir64), thorough)?.ok_or_else(unknown)?;
        kernels.extend(contents.kernels.into_iter().flatten());
        image = Some(contents.image);
    }
    Ok(Contents { image: image.ok_or_else(unknown)?, kernels: Some(kernels) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_family_stands_in_for_a_missing_ip_version() {
        let target = |number| best_target(None, product_family(number)).to_string();
        assert_eq!(
            [29, 33, 1271, 9999].map(target),
            ["intel_gpu_tgllp", "intel_gpu_adl_n", "intel_gpu_pvc", "spir64_gen"]
        );
    }
}
