//! GPUs, by architecture or product name.

mod chips;
mod group;
mod hint;
mod lookup;
mod name;
mod platform;
mod products;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::LazyLock;

use super::compatibility::AMD_PROCESSORS;
use super::nvidia::NVIDIA_ARCHITECTURES;
use super::{AmdId, IntelIp, NvArch, Target, Vendor};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Gpu {
    /// The product name, if the user gave one; otherwise the architecture.
    pub(crate) name: String,
    /// `Sm` without a suffix, `Gfx` or `IntelGpu`.
    pub(crate) arch: Target,
    /// The floor, range or generation that named it, as that was typed.
    pub(crate) group: Option<String>,
}

impl Gpu {
    /// Reads a list such as `A100,RTX 5090,sm_100+,RDNA3,pvc`. An empty one is an error.
    pub(crate) fn parse_list(text: &str) -> Result<Vec<Self>, String> {
        let mut gpus = Vec::new();
        // lspci's name for AMD holds a comma.
        let text = text.replace("Devices, Inc", "Devices Inc");
        for item in text.split([',', ';', '\n']).map(str::trim).filter(|item| !item.is_empty()) {
            for gpu in Self::parse_words(item)? {
                if !gpus.contains(&gpu) {
                    gpus.push(gpu);
                }
            }
        }
        if gpus.is_empty() {
            return Err("the list of GPUs is empty".to_owned());
        }
        Ok(gpus)
    }

    /// Spaces may lie within a name, or between names.
    fn parse_words(text: &str) -> Result<Vec<Self>, String> {
        Self::parse_item(text).or_else(|refusal| {
            let words: Result<Vec<_>, _> = text.split_whitespace().map(Self::parse_item).collect();
            words.map(|words| words.concat()).map_err(|_| refusal)
        })
    }

    fn parse_item(text: &str) -> Result<Vec<Self>, String> {
        let Some(members) = group::parse(text) else { return Ok(vec![Self::parse(text)?]) };
        let member = |arch| Self { group: Some(text.to_owned()), ..Self::of(arch) };
        Ok(members?.into_iter().map(member).collect())
    }

    /// What a list calls it: its group, or its own name.
    pub(crate) fn as_listed(&self) -> &str {
        self.group.as_deref().unwrap_or(&self.name)
    }

    /// Reads one architecture or product name.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        if let Some(arch) = architecture(&text.to_ascii_lowercase()) {
            return Ok(Self::of(arch));
        }
        if text.parse::<Target>().is_ok_and(|target| !matches!(target, Target::Sm(_))) {
            return Err(format!(
                "`{text}` is a compiler target, not a GPU; ask for it with --expect"
            ));
        }
        lookup::find(text).map_err(|miss| miss.explain(text))
    }

    /// The vendor whose brand a name begins with, whether or not its model is known.
    pub(crate) fn vendor_named(text: &str) -> Option<Vendor> {
        name::Name::parse(text)?.vendor
    }

    /// By PCI device number.
    pub(crate) fn of_intel_device(device: u16) -> Option<Self> {
        chips::by_intel_device(device).map(Self::of)
    }

    pub(crate) fn of(arch: Target) -> Self {
        Self { name: arch.to_string(), arch, group: None }
    }

    /// The GPU that an image was built for; `None` if its target names no single one.
    pub(crate) fn built_for(target: Target) -> Option<Self> {
        Self::arch_of(target).map(Self::of)
    }

    /// The same, without the cost of naming it.
    pub(crate) fn arch_of(target: Target) -> Option<Target> {
        Some(match target {
            Target::Sm(arch) | Target::Compute(arch) | Target::Lto(arch) => {
                Target::Sm(NvArch::plain(arch.number))
            }
            Target::Gfx(id) if !id.is_generic() => Target::Gfx(AmdId::plain(id.processor.as_str())),
            Target::IntelGpu(_) => target,
            _ => return None,
        })
    }

    /// Every architecture in our tables: by vendor, oldest first.
    pub(crate) fn known() -> impl Iterator<Item = Self> {
        static ALL: LazyLock<Vec<Target>> = LazyLock::new(|| {
            let nvidia =
                NVIDIA_ARCHITECTURES.iter().map(|&number| Target::Sm(NvArch::plain(number)));
            let amd = AMD_PROCESSORS.iter().flat_map(|(_, members)| members.split(' '));
            let mut all: Vec<_> = nvidia
                .chain(amd.map(|processor| Target::Gfx(AmdId::plain(processor))))
                .chain(IntelIp::known().map(Target::IntelGpu))
                .collect();
            all.sort_unstable();
            all
        });
        ALL.iter().copied().map(Self::of)
    }
}

/// `H100 (sm_90)`, or the architecture alone.
impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name == self.arch.to_string() {
            f.write_str(&self.name)
        } else {
            write!(f, "{} ({})", self.name, self.arch)
        }
    }
}

fn architecture(text: &str) -> Option<Target> {
    let aliases = ["nvidia_gpu_", "amd_gpu_", "intel_gpu_", "amdgcn-amd-amdhsa--"];
    let text = aliases.iter().find_map(|alias| text.strip_prefix(alias)).unwrap_or(text);
    if text.starts_with("gfx") {
        return AmdId::parse(text).filter(|id| !id.is_generic()).map(Target::Gfx);
    }
    let after_sm = text.strip_prefix("sm").map(|it| it.trim_start_matches(['_', '-', ' ']));
    let dotted = after_sm.unwrap_or(text).split_once('.').filter(|(_, minor)| minor.len() == 1);
    let number = if let Some((major, minor)) = dotted {
        format!("{major}{minor}").parse().ok()
    } else if let Some(arch) = after_sm {
        NvArch::parse(arch).map(|arch| arch.number)
    } else {
        // Any other bare number is more likely a product, as 4090 is.
        text.parse().ok().filter(|number| NVIDIA_ARCHITECTURES.contains(number))
    };
    match number {
        Some(number @ 20..1000) => Some(Target::Sm(NvArch::plain(number))),
        Some(_) => None,
        None => IntelIp::parse(&text.replace(' ', "_")).map(Target::IntelGpu),
    }
}
