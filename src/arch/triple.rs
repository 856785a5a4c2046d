//! Targets as LLVM names them: a triple, and perhaps a processor.

use super::{AmdId, IntelIp, Label, NvArch, Target};

/// The vendors, systems and environments in the triples of DPC++, GCC, libclc and LLVM's runtimes.
const TRIPLE_PARTS: &str = "unknown none nvidia cuda nvidiacl amd amdhsa amdpal llvm mesa mesa3d \
                            intel sycldevice opencl vulkan";

impl Target {
    /// `None` for a host triple. `processor` may be empty, or belong to another vendor's image.
    pub(crate) fn from_triple(triple: &str, processor: &str) -> Option<Self> {
        let (arch, rest) = triple.split_once('-').unwrap_or((triple, ""));
        let unnamed = processor.is_empty() || processor.starts_with("generic");
        let unfamiliar = || Self::Other(Label::new(processor));
        Some(match arch {
            "nvptx64" | "nvptx" => {
                let arch = processor.strip_prefix("sm_").and_then(NvArch::parse);
                arch.map_or(Self::Nvptx64, Self::Sm)
            }
            _ if processor == "amdgcnspirv" => Self::AmdSpirv,
            _ if arch == "amdgcn" || arch.starts_with("amdgpu") => match AmdId::parse(processor) {
                Some(id) => Self::Gfx(id),
                None if unnamed => Self::Amdgcn,
                None => unfamiliar(),
            },
            _ if arch.starts_with("spirv64") && rest.starts_with("amd") => Self::AmdSpirv,
            "spir64_gen" => {
                let device =
                    IntelIp::parse_compiler_name(processor.trim_start_matches("intel_gpu_"));
                device.map_or(Self::Spir64Gen, Self::IntelGpu)
            }
            "spir64_x86_64" => Self::Spir64X86,
            _ if arch == "spir64" || arch.starts_with("spirv64") => Self::Spir64,
            "spir" | "spirv32" => Self::Other(Label::new("spir")),
            "spir64_fpga" | "native_cpu" => Self::Other(Label::new(arch)),
            _ => return None,
        })
    }

    /// A GPU's triple as a user writes it, in lower case: short, full, or with AMD's processor.
    pub(crate) fn parse_triple(text: &str) -> Option<Self> {
        let (triple, processor) = text.split_at(text.find("-gfx").unwrap_or(text.len()));
        let mut parts = triple.split('-');
        let arch = parts.next()?;
        if !parts.all(|part| part.is_empty() || TRIPLE_PARTS.split(' ').any(|it| it == part)) {
            return None;
        }
        match (arch, processor.strip_prefix('-')) {
            ("amdgcn" | "amdgpu", Some(processor)) => AmdId::parse(processor).map(Self::Gfx),
            (_, Some(_)) => None,
            // libclc's own names.
            ("clspv", _) => Self::from_triple("spir", ""),
            ("clspv64", _) => Some(Self::Spir64),
            ("spirv", _) if triple != arch => Some(Self::Spir64),
            _ if arch.starts_with("amdgpu") && arch != "amdgpu" => None,
            _ => Self::from_triple(triple, ""),
        }
    }

    /// Whether this is a triple that names no processor.
    pub(crate) fn lacks_processor(self) -> bool {
        matches!(self, Self::Nvptx64 | Self::Amdgcn | Self::Spir64Gen)
    }
}
