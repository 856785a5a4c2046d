//! What the user asked CMake for, against what the project passed on to the compiler.
//!
//! Projects rewrite their lists on purpose, so the two are compared by the GPUs that they serve:
//! `90-real` may become `90a-real`, but `100-real` loses the B300 that way.

use crate::arch::{FUTURE_NVIDIA, Gpu, Selector, Target, dialect, gpus_served};
use crate::inventory::CachedList;

const LOST_SHOWN: usize = 4;

/// A list in the cache that the compiler was not given in full.
#[derive(Clone, Debug)]
pub(super) struct Rewrite {
    setting: String,
    /// What the compiler was given, for the list's vendors.
    compiled: Vec<Target>,
    /// The GPUs that only the cache's list serves.
    lost: Vec<Target>,
    /// The fewest of the list's targets that would serve those.
    pub(super) targets: Vec<Target>,
    /// The lost GPUs that no target can ask for: a narrower spelling of it was compiled, or only
    /// Arm builds need it.
    pub(super) gpus: Vec<Gpu>,
}

impl Rewrite {
    /// `is_sycl` says that one compiler serves every vendor, and adds the PTX of each cubin.
    /// `is_whole` says that `compiled` is the whole project's, and not one library's.
    pub(super) fn of(
        list: &CachedList,
        compiled: &[Target],
        is_sycl: bool,
        is_whole: bool,
    ) -> Option<Self> {
        // A project's default for a vendor that this build leaves out is no request.
        let is_due = |target: &&Target| {
            compiled.iter().any(|other| other.vendor() == target.vendor())
                || (list.by_user && (is_whole || is_sycl))
        };
        let asked = list.targets.as_ref().ok()?.iter().filter(is_due);
        let mut absent: Vec<_> =
            asked.filter(|target| !compiled.contains(target)).copied().collect();
        if absent.is_empty() {
            return None;
        }
        let ptx = compiled.iter().filter_map(|&target| match target {
            Target::Sm(arch) if is_sycl => Some(Target::Compute(arch)),
            _ => None,
        });
        let served: Vec<_> = compiled.iter().copied().chain(ptx).flat_map(gpus_served).collect();
        let is_same_vendor = |it: &&Target| absent.iter().any(|own| own.vendor() == it.vendor());
        let mut rewrite = Self {
            setting: list.setting.clone(),
            compiled: compiled.iter().filter(is_same_vendor).copied().collect(),
            lost: Vec::new(),
            targets: Vec::new(),
            gpus: Vec::new(),
        };
        // Oldest first and PTX before cubins, since those serve the most.
        absent.sort_by_key(|&target| (!matches!(target, Target::Compute(_)), target));
        for target in absent {
            let mut lost = gpus_served(target);
            lost.retain(|gpu| !served.contains(gpu) && !rewrite.lost.contains(gpu));
            rewrite.add(target, lost);
        }
        rewrite.lost.sort();
        Some(rewrite)
    }

    fn add(&mut self, target: Target, lost: Vec<Target>) {
        let is_narrowed = !matches!(target, Target::Compute(_))
            && self.compiled.iter().any(|&other| Selector(target).covers(other));
        if is_narrowed || lost.iter().all(|&gpu| Gpu::of(gpu).is_arm_only()) {
            self.gpus.extend(lost.iter().copied().map(Gpu::of));
        } else {
            self.targets.push(target);
        }
        self.lost.extend(lost);
    }

    /// Whether it is why this target or GPU was asked for.
    pub(super) fn asks_for(&self, target: Target) -> bool {
        self.targets.contains(&target) || self.gpus.iter().any(|gpu| gpu.arch == target)
    }

    /// Follows the cache's path.
    pub(super) fn remark(&self) -> String {
        let setting = &self.setting;
        if self.compiled.is_empty() {
            return format!("has {setting}, and no command compiles for it");
        }
        let compiled = dialect::spell(&self.compiled);
        let name = |&gpu: &Target| match gpu {
            FUTURE_NVIDIA => "future NVIDIA GPUs".to_owned(),
            _ => gpu.to_string(),
        };
        let names: Vec<_> = self.lost.iter().map(name).collect();
        let outcome = match &names[..] {
            [] => "serves the same GPUs".to_owned(),
            [first @ .., last] if first.len() > LOST_SHOWN => {
                let (shown, more) = (first[..LOST_SHOWN - 1].join(", "), names.len() - LOST_SHOWN);
                format!("leaves out {shown}, {more} others and {last}")
            }
            names => format!("leaves out {}", names.join(", ")),
        };
        format!("has {setting}, and the project compiles for {compiled}, which {outcome}")
    }

    /// Whether no GPU is lost, or only ones that come with Arm hosts.
    pub(super) fn is_harmless(&self) -> bool {
        self.targets.is_empty() && self.gpus.iter().all(Gpu::is_arm_only)
    }
}
