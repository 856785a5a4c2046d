//! The GPUs that a package's own metadata says it is for. A wheel's are in `variant`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{AmdId, Gpu, NvArch, Target, dialect};

/// Prints as `X-ROCm-GPU-Architecture: gfx90a gfx942`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Declaration {
    field: Field,
    value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) enum Field {
    /// In a Debian control file: `gfx90a gfx942`.
    #[serde(rename = "X-ROCm-GPU-Architecture")]
    Debian,
    /// A conda package's requirement of the machine's lowest compute capability (CEP 46): `>=7.5`.
    #[serde(rename = "__cuda_arch")]
    Conda,
    /// In the `metadata.json` of a Hugging Face kernel: `8.0 9.0+PTX`, or `gfx942`.
    #[serde(rename = "backend.archs")]
    HuggingFace,
    /// In an AOTInductor model's metadata: `90`, or `gfx942`.
    #[serde(rename = "AOTI_COMPUTE_CAPABILITY")]
    AotInductor,
}

impl Declaration {
    /// `None` if it says nothing.
    pub(crate) fn new(field: Field, value: &str) -> Option<Self> {
        let value = value.trim();
        (!value.is_empty()).then(|| Self { field, value: value.to_owned() })
    }

    /// From a conda package's requirements, all of which hold.
    pub(crate) fn of_conda<'a>(specs: impl Iterator<Item = &'a String>) -> Option<Self> {
        let version = |spec: &'a String| {
            let rest = spec.strip_prefix("__cuda_arch")?;
            // A build string may follow.
            let rest = rest.strip_suffix(" 0").or(rest.strip_suffix(" *")).unwrap_or(rest);
            (rest.starts_with([' ', '<', '>', '=', '!', '~']) && rest.trim() != "*")
                .then(|| rest.replace(' ', ""))
        };
        let versions: Vec<_> = specs.filter_map(version).collect();
        Self::new(Field::Conda, &versions.join(" "))
    }

    /// The error says why it cannot be held to anything.
    pub(crate) fn gpus(&self) -> Result<Vec<Gpu>, String> {
        let mut gpus = match self.field {
            Field::Conda => conda_gpus(&self.value),
            Field::AotInductor if let Some(arch) = NvArch::parse(&self.value) => {
                Ok(gpus_of(Target::Sm(arch)))
            }
            _ => dialect::parse(&self.value)
                .map(|list| list.targets.into_iter().flat_map(gpus_of).collect()),
        }
        .map_err(|error| format!("`{self}` cannot be checked: {error}"))?;
        gpus.sort_by_key(|gpu| gpu.arch);
        gpus.dedup();
        Ok(gpus)
    }
}

fn gpus_of(target: Target) -> Vec<Gpu> {
    match target {
        Target::Gfx(id) => AmdId::gpus(id).into_iter().map(Target::Gfx).map(Gpu::of).collect(),
        Target::Compute(arch) => offered(|gpu| arch.ptx_runs_on(gpu.number)),
        _ => Gpu::built_for(target).into_iter().collect(),
    }
}

/// The known NVIDIA GPUs in a range. Jetsons take packages of their own, and count only by name.
pub(super) fn offered(is_in_range: impl Fn(NvArch) -> bool) -> Vec<Gpu> {
    const THOR: u32 = 110;
    let is_offered = |arch: NvArch| is_in_range(arch) && !arch.is_jetson() && arch.number != THOR;
    Gpu::known().filter(|gpu| matches!(gpu.arch, Target::Sm(arch) if is_offered(arch))).collect()
}

/// Specifications are apart by spaces. In one, `|` is or and `,` is and.
fn conda_gpus(specs: &str) -> Result<Vec<Gpu>, String> {
    let alternatives = |spec: &str| {
        let all = |all: &str| all.split(',').map(Bound::parse).collect::<Option<Vec<_>>>();
        spec.split('|').map(all).collect::<Option<Vec<_>>>()
    };
    let specs: Option<Vec<_>> = specs.split(' ').map(alternatives).collect();
    let specs = specs.ok_or("it is no range of compute capabilities, such as >=7.5,<10")?;
    let admits = |arch: NvArch| {
        let meets = |all: &Vec<Bound>| all.iter().all(|bound| bound.admits(arch.number));
        specs.iter().all(|alternatives| alternatives.iter().any(meets))
    };
    // A ceiling alone says nothing of how old a GPU may be.
    if admits(NvArch::plain(0)) {
        return Ok(Vec::new());
    }
    let named = specs.iter().flatten().flatten().filter(|bound| bound.first == bound.last);
    let named = named.map(|bound| NvArch::plain(bound.first)).filter(|&arch| admits(arch));
    Ok(named.map(Target::Sm).map(Gpu::of).chain(offered(admits)).collect())
}

/// The compute capabilities, as numbers like 86, that one comparison admits or excludes.
struct Bound {
    first: u32,
    last: u32,
    excludes: bool,
}

impl Bound {
    fn parse(text: &str) -> Option<Self> {
        let version = text.trim_start_matches(['<', '>', '=', '!', '~']);
        let operator = &text[..text.len() - version.len()];
        let is_prefix = version.ends_with('*') || operator == "=";
        let mut parts = version.trim_end_matches(['*', '.']).split('.');
        let major = u32::from(parts.next()?.parse::<u8>().ok()?) * 10;
        // conda's own pins end in a pre-release, as `<9.0a0` does.
        let minor = parts.next().map(|minor| minor.trim_end_matches("a0").parse::<u8>());
        let minor = minor.transpose().ok()?.map(u32::from);
        let number = major + minor.unwrap_or(0);
        let (first, last) = match operator {
            ">=" => (number, u32::MAX),
            ">" => (number + 1, u32::MAX),
            "<=" => (0, number),
            "<" => (0, number.checked_sub(1)?),
            "~=" => (number, major + 9),
            "" | "=" | "==" | "!=" if is_prefix && minor.is_none() => (number, major + 9),
            "" | "=" | "==" | "!=" => (number, number),
            _ => return None,
        };
        Some(Self { first, last, excludes: operator == "!=" })
    }

    fn admits(&self, number: u32) -> bool {
        (self.first..=self.last).contains(&number) != self.excludes
    }
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.field.serialize(&mut *f)?;
        write!(f, ": {}", self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(declaration: Option<Declaration>) -> String {
        let gpus = declaration.iter().flat_map(|it| it.gpus().unwrap());
        gpus.map(|gpu| gpu.name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_conda_range_promises_every_gpu_that_the_solver_would_accept() {
        for (specs, expected) in [
            ("python;__cuda_arch >=10.3", "sm_103 sm_107 sm_120 sm_121"),
            ("__cuda_arch>=7.5, <9.0a0", "sm_75 sm_80 sm_86 sm_89"),
            ("__cuda_arch >7.5;__cuda_arch <=9 0;__cuda_arch !=8.6", "sm_80 sm_89 sm_90"),
            ("__cuda_arch 8.*|9.0", "sm_80 sm_86 sm_89 sm_90"),
            ("__cuda_arch ==8.7", "sm_87"),
            ("__cuda_arch ~=8.6", "sm_86 sm_89"),
            ("__cuda_arch <9", ""),
            ("__cuda_arch;__cuda_arch *;__cuda >=12;__cuda_architecture 1", ""),
        ] {
            let specs: Vec<_> = specs.split(';').map(str::to_owned).collect();
            assert_eq!(names(Declaration::of_conda(specs.iter())), expected, "{specs:?}");
        }
        let unclear = Declaration::new(Field::Conda, ">=ampere").unwrap();
        assert!(unclear.gpus().unwrap_err().starts_with("`__cuda_arch: >=ampere` cannot be"));
    }

    #[test]
    fn a_list_promises_the_gpus_that_it_names() {
        for (field, value, expected) in [
            (Field::Debian, "gfx90a:xnack- gfx12-generic", "gfx90a:xnack- gfx1200 gfx1201"),
            (Field::HuggingFace, "8.7 9.0a 12.0+PTX", "sm_87 sm_90 sm_120 sm_121"),
            (Field::AotInductor, "90", "sm_90"),
            (Field::AotInductor, "gfx942", "gfx942"),
            (Field::AotInductor, "", ""),
        ] {
            assert_eq!(names(Declaration::new(field, value)), expected);
        }
    }
}
