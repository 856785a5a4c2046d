//! Finds this machine's GPUs and drivers, without loading any GPU runtime.

use std::path::Path;

use super::question::Question;
use super::visible::Visible;
use super::{Machine, nvidia_smi, sysfs};
use crate::arch::{Gpu, Vendor};

const NAME_THEM: &str = "name the GPUs with --gpu, or describe a machine with --machine FILE";
const GFX_OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// Where to look.
pub(super) struct Sources<'a> {
    /// Tried in turn, until one is installed.
    pub(super) nvidia_smi: &'a [&'a Path],
    /// Given under WSL, which has no compute topology.
    pub(super) rocminfo: Option<&'a Path>,
    pub(super) sysfs: &'a Path,
    pub(super) variable: &'a dyn Fn(&str) -> Option<String>,
}

impl Sources<'_> {
    fn visible(&self, variable: &'static str) -> Option<Visible> {
        Some(Visible { variable, value: (self.variable)(variable)? })
    }
}

impl Machine {
    pub(crate) fn detect() -> Result<Self, String> {
        Self::detect_in(&Sources {
            // WSL's folder is not on root's `PATH`.
            nvidia_smi: &["nvidia-smi", "/usr/lib/wsl/lib/nvidia-smi"].map(Path::new),
            rocminfo: Path::new("/dev/dxg").exists().then_some(Path::new("rocminfo")),
            sysfs: Path::new("/sys"),
            variable: &|name| std::env::var(name).ok(),
        })
    }

    pub(super) fn detect_in(sources: &Sources) -> Result<Self, String> {
        let cards = sysfs::cards(sources.sysfs);
        let has_card = |vendor| cards.iter().any(|card| card.vendor == vendor);
        let visible = sources.visible("CUDA_VISIBLE_DEVICES");
        let ask = |program: &&Path| nvidia_smi::ask(program, visible.as_ref()).transpose();
        let (mut machine, nvidia_trouble) =
            match sources.nvidia_smi.iter().find_map(ask).transpose() {
                Ok(Some(machine)) => (machine, None),
                Ok(None) => {
                    let trouble =
                        "there is an NVIDIA GPU, but no nvidia-smi, which its driver brings";
                    (Self::default(), has_card(Vendor::Nvidia).then(|| trouble.to_owned()))
                }
                Err(trouble) => (Self::default(), Some(trouble)),
            };
        machine.add_amd(sources, has_card(Vendor::Amd))?;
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
                machine.processor = super::processor_named(std::env::consts::ARCH);
                Ok(machine)
            }
        }
    }

    /// ROCm's version is not read from the machine, since wheels bring their own runtime.
    fn add_amd(&mut self, sources: &Sources, has_card: bool) -> Result<(), String> {
        let mut gpus = sysfs::amd_gpus(sources.sysfs);
        if gpus.is_empty() {
            gpus.extend((1..).zip(sources.rocminfo.and_then(ask_rocminfo).unwrap_or_default()));
        }
        if gpus.is_empty() {
            let trouble = "there is an AMD GPU, but the amdgpu driver offers none for compute";
            self.notes.extend(has_card.then(|| trouble.to_owned()));
            return Ok(());
        }
        // HIP chooses among the GPUs that ROCr shows it.
        let of_hip = ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"].map(|it| sources.visible(it));
        let of_hip = of_hip.into_iter().flatten().next().filter(|it| !it.value.is_empty());
        for visible in sources.visible("ROCR_VISIBLE_DEVICES").into_iter().chain(of_hip) {
            self.notes.extend(visible.narrow(&mut gpus, String::new));
        }
        for (node, gpu) in gpus {
            let mut variables = [format!("{GFX_OVERRIDE}_{node}"), GFX_OVERRIDE.into()].into_iter();
            let Some((value, name)) = variables.find_map(|it| {
                Some(((sources.variable)(&it).filter(|value| !value.is_empty())?, it))
            }) else {
                self.add(gpu);
                continue;
            };
            let taken_for = overriding_gpu(&value).ok_or_else(|| {
                format!("{name} is `{value}`, with which ROCm does not start; write it as 11.0.0")
            })?;
            let note = format!("{name} makes the {gpu} a {taken_for}");
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
            self.add(taken_for);
        }
        Ok(())
    }
}

fn ask_rocminfo(program: &Path) -> Option<Vec<Gpu>> {
    let answer = Question::put(program, &[]).ok()?.answer("rocminfo", &[0]).ok()?;
    Some(Machine::from_text(&answer, &[]).ok()?.gpus)
}

/// Reads `11.0.0`.
fn overriding_gpu(version: &str) -> Option<Gpu> {
    let numbers = version.trim_start().split('.').map(|number| number.parse().ok());
    let [major, minor, stepping] = numbers.collect::<Option<Vec<_>>>()?[..] else { return None };
    sysfs::gfx(major, minor, stepping)
}
