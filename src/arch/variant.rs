//! What a variant wheel says it runs on, and what a build could truthfully say.
//!
//! This follows drafts: PEP 825 for `variant.json`, and WheelNext's NVIDIA, AMD and Intel providers
//! for the properties. An installer offers `nvidia :: sm_arch :: 100_real` to every later GPU of that
//! generation too, so the claim covers them all.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::declared::offered;
use super::{AmdId, Driver, Gpu, IntelIp, NvArch, Suffix, Target, Version};

const SM_ARCH: &str = "nvidia :: sm_arch";
const CUDA_LOWER_BOUND: &str = "nvidia :: cuda_version_lower_bound";
const GFX_ARCH: &str = "amd :: gfx_arch";
const ROCM_VERSION: &str = "amd :: rocm_version";
const DEVICE_IP: &str = "intel :: device_ip";

/// Intel's provider compares whole IP versions, and knows these.
const DEVICE_IPS: &str = "12.0.0 12.1.0 12.2.0 12.3.0 12.4.0 12.10.0 12.55.8 12.56.5 12.57.0 \
    12.60.7 12.70.4 12.71.4 12.74.4 20.1.0 20.2.0 20.4.4 30.0.4 30.1.0 30.3.1 30.4.4 30.5.4 \
    35.10.4 35.11.0";

/// A real file has a few hundred bytes.
const LARGEST_FILE: usize = 64 << 10;

/// Prints as `nvidia :: sm_arch :: 90_real`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Property {
    /// With its namespace.
    feature: String,
    value: String,
}

/// What a package's own metadata promises.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Promises {
    /// Each GPU that an installer would offer it to.
    pub(crate) gpus: Vec<Gpu>,
    /// The lowest driver of each vendor.
    pub(crate) drivers: Vec<Driver>,
}

/// A wheel's `variant.json`.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Variant {
    pub(crate) label: String,
    /// Those that concern GPUs and drivers.
    pub(crate) properties: Vec<Property>,
}

/// How a build runs on one GPU.
pub(crate) struct Supported {
    pub(crate) gpu: Gpu,
    pub(crate) by_jit: bool,
    pub(crate) oldest_driver: Option<Driver>,
}

pub(crate) fn read(json: &[u8]) -> Result<Variant, String> {
    type Features = BTreeMap<String, Vec<String>>;
    #[derive(Deserialize)]
    struct Document {
        #[serde(rename = "$schema", default)]
        schema: String,
        variants: BTreeMap<String, BTreeMap<String, Features>>,
    }
    if json.len() > LARGEST_FILE {
        return Err(format!("it has {} bytes, too many for a wheel's variant", json.len()));
    }
    let document: Document = serde_json::from_str(&encoding_rs::UTF_8.decode(json).0)
        .map_err(|error| format!("not a wheel's variant as PEP 825 drafts it: {error}"))?;
    // The address ends in `v0.1.0.json`.
    let version = document.schema.rsplit_once("/v").and_then(|(_, rest)| rest.split_once('.'));
    if let Some(major @ 1u32..) = version.and_then(|(major, _)| major.parse().ok()) {
        return Err(format!("its schema has version {major}, and only PEP 825's drafts are known"));
    }
    if document.variants.len() != 1 {
        return Err(format!("it lists {} variants, and a wheel is one", document.variants.len()));
    }
    let label = document.variants.keys().next().cloned().unwrap_or_default();
    let mut properties = Vec::new();
    for (namespace, features) in document.variants.into_values().flatten() {
        for (feature, values) in features {
            let feature = format!("{namespace} :: {feature}");
            if [SM_ARCH, CUDA_LOWER_BOUND, GFX_ARCH, ROCM_VERSION, DEVICE_IP].contains(&&*feature) {
                properties.extend(values.into_iter().map(|value| Property::new(&feature, value)));
            }
        }
    }
    match properties.iter().find(|it| it.gpus().is_empty() && it.driver().is_none()) {
        Some(unknown) => Err(format!("`{unknown}` names no GPU or driver")),
        None => Ok(Variant { label, properties }),
    }
}

pub(crate) fn promises(properties: &[Property]) -> Promises {
    let mut gpus: Vec<_> = properties.iter().flat_map(Property::gpus).collect();
    gpus.sort_by_key(|gpu| gpu.arch);
    gpus.dedup();
    let mut drivers: Vec<_> = properties.iter().filter_map(Property::driver).collect();
    drivers.sort();
    drivers.dedup_by_key(|driver| driver.vendor());
    Promises { gpus, drivers }
}

/// The fewest properties that offer a build to all the GPUs they can without breaking a promise.
/// `supported` is oldest first. ROCm's version is left out: it names the release that a wheel is
/// linked with, which device code does not tell.
pub(crate) fn properties_of(supported: &[Supported], is_for_arm: bool) -> Vec<Property> {
    let (mut properties, mut covered) = (Vec::new(), Vec::new());
    let find = |gpu: &Gpu| supported.iter().find(|it| it.gpu.arch == gpu.arch);
    for candidate in supported {
        let Some(property) = Property::naming(candidate) else { continue };
        let mut gpus = property.gpus();
        gpus.retain(|gpu| is_for_arm || !gpu.is_arm_only() || *gpu == candidate.gpu);
        let Some(reached) = gpus.iter().map(find).collect::<Option<Vec<_>>>() else { continue };
        let is_covered = |it: &&Supported| it.gpu == candidate.gpu;
        if !covered.iter().any(is_covered) {
            covered.extend(reached);
            properties.push(property);
        }
    }
    let bound = lower_bound(&covered).map(|version| Property::new(CUDA_LOWER_BOUND, version));
    bound.into_iter().chain(properties).collect()
}

/// A GPU that no older driver knows sets no bound, since it is never found with one.
fn lower_bound(offered: &[&Supported]) -> Option<Version> {
    let nvidia = offered.iter().filter(|it| matches!(it.gpu.arch, Target::Sm(_)));
    let binding = nvidia.clone().filter(|it| it.oldest_driver > it.gpu.first_driver());
    let needed = binding.filter_map(|it| it.oldest_driver).max();
    needed.or_else(|| nvidia.filter_map(|it| it.oldest_driver).min())?.cuda_release()
}

impl Property {
    fn new(feature: &str, value: impl ToString) -> Self {
        Self { feature: feature.to_owned(), value: value.to_string() }
    }

    fn naming(Supported { gpu, by_jit, .. }: &Supported) -> Option<Self> {
        match gpu.arch {
            Target::Sm(arch) if !by_jit => Some(Self::new(SM_ARCH, format!("{arch}_real"))),
            // The provider matches PTX only by its generation's first number.
            Target::Sm(arch) if arch.number % 10 == 0 => {
                Some(Self::new(SM_ARCH, format!("{arch}_virtual")))
            }
            Target::Gfx(id) => Some(Self::new(GFX_ARCH, id.processor.as_str())),
            Target::IntelGpu(ip) => {
                let spelling = DEVICE_IPS.split(' ').find(|it| IntelIp::parse(it) == Some(ip));
                spelling.map(|spelling| Self::new(DEVICE_IP, spelling))
            }
            _ => None,
        }
    }

    fn gpus(&self) -> Vec<Gpu> {
        let value = self.value.as_str();
        let arch = match self.feature.as_str() {
            SM_ARCH => return sm_number(value).map(with_later_in_generation).unwrap_or_default(),
            GFX_ARCH => AmdId::parse(value).filter(|id| !id.is_generic()).map(Target::Gfx),
            DEVICE_IP => IntelIp::parse(value).map(Target::IntelGpu),
            _ => None,
        };
        arch.map(Gpu::of).into_iter().collect()
    }

    fn driver(&self) -> Option<Driver> {
        let release = match self.feature.as_str() {
            CUDA_LOWER_BOUND => "cuda",
            ROCM_VERSION => "rocm",
            _ => return None,
        };
        Driver::parse(&format!("{release}:{}", self.value)).ok()
    }
}

fn sm_number(value: &str) -> Option<NvArch> {
    let number = value.strip_suffix("_real").or_else(|| value.strip_suffix("_virtual"))?;
    NvArch::parse(number).filter(|arch| arch.suffix == Suffix::Plain && arch.number < 1000)
}

fn with_later_in_generation(first: NvArch) -> Vec<Gpu> {
    let later = offered(|arch| arch.major() == first.major() && arch > first);
    [Gpu::of(Target::Sm(first))].into_iter().chain(later).collect()
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} :: {}", self.feature, self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variant(properties: &str) -> Result<Vec<Property>, String> {
        let json = format!(r#"{{"$schema": "x", "variants": {{"label": {{{properties}}}}}}}"#);
        read(json.as_bytes()).map(|variant| variant.properties)
    }

    fn promised(properties: &[Property]) -> String {
        let Promises { gpus, drivers } = promises(properties);
        let gpus = gpus.iter().map(Gpu::to_string);
        gpus.chain(drivers.iter().map(Driver::to_string)).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn properties_promise_every_gpu_that_an_installer_would_offer_them_to() {
        let properties = variant(
            r#""nvidia": {"sm_arch": ["100_real", "86_real", "90_virtual"],
                          "cuda_version_lower_bound": ["12.8", "12"], "cuda_version_upper_bound": ["13"]},
               "amd": {"gfx_arch": ["gfx942"], "rocm_version": ["6.4"]},
               "intel": {"device_ip": ["12.60.7"]}, "x86_64": {"level": ["v3"]}"#,
        );
        assert_eq!(
            promised(&properties.unwrap()),
            "sm_86 sm_89 sm_90 sm_100 sm_103 sm_107 gfx942 intel_gpu_pvc 525 rocm:6.4"
        );
        assert_eq!(variant(""), Ok(Vec::new()));
    }

    #[test]
    fn a_file_that_cannot_be_held_to_anything_is_refused() {
        let refusal = variant(r#""nvidia": {"sm_arch": ["9.0"]}"#).unwrap_err();
        assert_eq!(refusal, "`nvidia :: sm_arch :: 9.0` names no GPU or driver");
        assert!(read(br#"{"variants": {"a": {}, "b": {}}}"#).unwrap_err().contains("2 variants"));
        let later = br#"{"$schema": "https://x/v2.0.0.json", "variants": {"a": {}}}"#;
        assert!(read(later).unwrap_err().contains("version 2"));
        assert!(read(b"[").unwrap_err().contains("PEP 825"));
    }

    #[test]
    fn only_properties_that_the_build_keeps_are_spelled() {
        let on = |(gpu, by_jit, branch): (&str, bool, u32)| Supported {
            gpu: Gpu::parse(gpu).unwrap(),
            by_jit,
            oldest_driver: Some(Driver::Nvidia(branch)),
        };
        let supported = [
            ("sm_80", false, 525),
            ("sm_86", false, 525),
            ("sm_89", false, 525),
            ("sm_100", false, 525),
            ("sm_107", true, 525),
            ("sm_120", true, 570),
            ("gfx942", false, 0),
            ("pvc", false, 0),
        ];
        let spelled = |is_for_arm| -> Vec<_> {
            properties_of(&supported.map(on), is_for_arm).iter().map(Property::to_string).collect()
        };
        assert!(!spelled(true).concat().contains("120"), "DGX Spark would be offered it");
        assert_eq!(
            spelled(false),
            [
                "nvidia :: cuda_version_lower_bound :: 12.0",
                "nvidia :: sm_arch :: 80_real",
                "nvidia :: sm_arch :: 120_virtual",
                "amd :: gfx_arch :: gfx942",
                "intel :: device_ip :: 12.60.7",
            ]
        );
    }
}
