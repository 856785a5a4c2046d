//! Finds this machine's GPUs and drivers, without loading any GPU runtime.

use std::path::Path;

use super::{Machine, nvidia_smi, sysfs};
use crate::arch::{Gpu, Vendor};

const NAME_THEM: &str = "name the GPUs with --gpu, or describe a machine with --machine FILE";

/// Where to look.
pub(super) struct Sources<'a> {
    pub(super) nvidia_smi: &'a Path,
    pub(super) sysfs: &'a Path,
    /// `HSA_OVERRIDE_GFX_VERSION`, with which ROCm takes every GPU for another.
    pub(super) gfx_override: Option<&'a str>,
}

impl Machine {
    pub(crate) fn detect() -> Result<Self, String> {
        Self::detect_in(&Sources {
            nvidia_smi: Path::new("nvidia-smi"),
            sysfs: Path::new("/sys"),
            gfx_override: std::env::var("HSA_OVERRIDE_GFX_VERSION").ok().as_deref(),
        })
    }

    pub(super) fn detect_in(sources: &Sources) -> Result<Self, String> {
        let cards = sysfs::cards(sources.sysfs);
        let has_card = |vendor| cards.iter().any(|card| card.vendor == vendor);
        let (mut machine, nvidia_trouble) = match nvidia_smi::ask(sources.nvidia_smi) {
            Ok(Some(machine)) => (machine, None),
            Ok(None) => {
                let trouble = "there is an NVIDIA GPU, but no nvidia-smi, which its driver brings";
                (Self::default(), has_card(Vendor::Nvidia).then(|| trouble.to_owned()))
            }
            Err(trouble) => (Self::default(), Some(trouble)),
        };
        machine.add_amd(sources, has_card(Vendor::Amd));
        for card in cards.iter().filter(|card| card.vendor == Vendor::Intel) {
            match Gpu::of_intel_device(card.device) {
                Some(gpu) => machine.add(gpu),
                None => {
                    machine.notes.push(format!("Intel's GPU {:#06x} is not known", card.device))
                }
            }
        }
        match nvidia_trouble {
            // A verdict for the processor's own graphics would answer another question.
            Some(trouble) if !machine.has_discrete_gpu() => Err(format!("{trouble}; {NAME_THEM}")),
            _ if machine.gpus.is_empty() => {
                let notes: String = machine.notes.iter().map(|note| format!(" ({note})")).collect();
                Err(format!("no GPU was found{notes}; {NAME_THEM}"))
            }
            trouble => {
                machine.notes.extend(trouble);
                machine.leave_out_integrated();
                Ok(machine)
            }
        }
    }

    /// ROCm's version is not read from the machine, since wheels bring their own runtime.
    fn add_amd(&mut self, sources: &Sources, has_card: bool) {
        let gpus = sysfs::amd_gpus(sources.sysfs);
        if gpus.is_empty() {
            let trouble = "there is an AMD GPU, but the amdgpu driver offers none for compute";
            self.notes.extend(has_card.then(|| trouble.to_owned()));
        } else if let Some(gpu) = sources.gfx_override.and_then(overriding_gpu) {
            self.notes.push(format!("HSA_OVERRIDE_GFX_VERSION makes every AMD GPU a {gpu}"));
            self.add(gpu);
        } else {
            gpus.into_iter().for_each(|gpu| self.add(gpu));
        }
    }
}

/// Reads `11.0.0`.
fn overriding_gpu(version: &str) -> Option<Gpu> {
    let mut numbers = version.trim().split('.').map(|number| number.parse().ok());
    sysfs::gfx(numbers.next()??, numbers.next()??, numbers.next()??)
}
