//! What a GPU is found with: the drivers that know it, and the host processor.

use super::Gpu;
use crate::arch::{Driver, Target, Version};

/// The first driver branch for an architecture. From 89 on the source is the list of GPUs in each
/// branch of NVIDIA's open kernel modules; for the rest, and for GPUs that the list lacks, it is
/// the branch of the first CUDA release that compiles for them.
const FIRST_BRANCHES: &[(&[u32], u32)] = &[
    (&[60, 61], 367),
    (&[70], 384),
    (&[75], 410),
    (&[80], 450),
    (&[86], 455),
    (&[87], 470),
    (&[89, 90], 520),
    (&[100, 120], 570),
    (&[88, 103, 110, 121], 580),
    (&[107], 615),
];

/// The ROCm release after the last that was seen not to find a processor. Source: HIP 6.1, 6.3 and
/// 6.4 on simulated devices.
const FIRST_ROCM: &[(&[&str], Version)] = &[
    (&["gfx1200", "gfx1201"], Version::new(6, 2)),
    (&["gfx1152", "gfx1153"], Version::new(6, 4)),
    (&["gfx950"], Version::new(7, 0)),
];

/// Architectures built only into Arm chips: Jetson's, and DGX Spark's.
const ARM_ARCHITECTURES: [u32; 8] = [32, 53, 62, 72, 87, 101, 110, 121];

/// Products that join a Grace processor to a GPU that is also sold by itself.
const GRACE_PRODUCTS: [&str; 3] = ["GH200", "GB200", "GB300"];

/// Source: the processor table in LLVM's AMDGPU guide.
const AMD_APUS: &str = "gfx902 gfx909 gfx90c gfx1033 gfx1035 gfx1036 gfx1103 gfx1150 gfx1151 \
                        gfx1152 gfx1153 gfx1154";

impl Gpu {
    /// No older driver knows this GPU.
    pub(crate) fn first_driver(&self) -> Option<Driver> {
        if let Target::Gfx(id) = self.arch {
            let row = FIRST_ROCM.iter().find(|(names, _)| names.contains(&id.processor.as_str()));
            return row.map(|&(_, version)| Driver::Rocm(version));
        }
        let number = self.sm_number()?;
        let row = FIRST_BRANCHES.iter().find(|(numbers, _)| numbers.contains(&number));
        row.map(|&(_, branch)| Driver::Nvidia(branch))
    }

    /// No newer driver knows this GPU. Source: NVIDIA's architecture matrix and its schedule of
    /// deprecations.
    pub(crate) fn last_driver(&self) -> Option<Driver> {
        let branch = match self.sm_number()? {
            ..30 => 390,
            30..50 => 470,
            50..75 => 580,
            75.. => return None,
        };
        Some(Driver::Nvidia(branch))
    }

    /// Whether no x86-64 machine has this GPU.
    pub(crate) fn is_arm_only(&self) -> bool {
        self.sm_number().is_some_and(|number| ARM_ARCHITECTURES.contains(&number))
            || GRACE_PRODUCTS.contains(&self.name.as_str())
    }

    /// Leaves out the GPUs that only a group named, and that only Arm hosts have. A group of nothing
    /// else stays, since it must be answered for.
    pub(crate) fn without_implied_arm(gpus: &[Self]) -> Vec<Self> {
        let has_others =
            |gpu: &Self| gpus.iter().any(|it| it.group == gpu.group && !it.is_arm_only());
        let is_implied = |gpu: &&Self| gpu.group.is_some() && gpu.is_arm_only() && has_others(gpu);
        gpus.iter().filter(|gpu| !is_implied(gpu)).cloned().collect()
    }

    /// Whether it is a processor's own graphics, in a machine that may have a card as well.
    pub(crate) fn is_integrated(&self) -> bool {
        if let Target::IntelGpu(ip) = self.arch {
            return !matches!(
                (ip.major, ip.minor),
                (12, 10..=61) | (20, ..=2) | (35, 11) | (36.., _)
            );
        }
        matches!(self.arch, Target::Gfx(id) if AMD_APUS.split(' ').any(|it| it == id.processor.as_str()))
    }

    fn sm_number(&self) -> Option<u32> {
        if let Target::Sm(arch) = self.arch { Some(arch.number) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu(name: &str) -> Gpu {
        Gpu::parse_list(name).unwrap().remove(0)
    }

    #[test]
    fn each_gpu_has_its_own_span_of_drivers() {
        let span = |name| {
            let show = |driver: Option<Driver>| driver.map(|it| it.to_string()).unwrap_or_default();
            format!("{}..{}", show(gpu(name).first_driver()), show(gpu(name).last_driver()))
        };
        assert_eq!(span("K80"), "..470");
        assert_eq!(span("V100"), "384..580");
        assert_eq!(span("T4"), "410..");
        assert_eq!(span("RTX 5090"), "570..");
        assert_eq!(span("MI355X"), "rocm:7.0..");
        assert_eq!(span("sm_150"), "..");
        assert_eq!(span("pvc"), "..");
    }

    #[test]
    fn grace_and_jetson_gpus_come_only_with_arm_hosts() {
        for name in ["GB10", "sm_87", "Jetson Thor", "GH200", "GB300"] {
            assert!(gpu(name).is_arm_only(), "{name}");
        }
        for name in ["H200", "sm_90", "B300", "RTX 5090", "MI300A"] {
            assert!(!gpu(name).is_arm_only(), "{name}");
        }
    }
}
