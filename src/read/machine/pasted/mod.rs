//! Reads a machine from what people paste into an issue.
//!
//! Only lines in the shape of a tool's output count, so "it works on my A100" around them does not.
//! Each such line is a [`Sighting`] of a GPU. Several tools may tell of the same one, and a name
//! that one of them leaves open is an error unless another settles it.

mod drivers;
mod table;
mod tools;

use super::Machine;
use crate::arch::{Gpu, Target, Vendor};

/// No tool prints a longer line about a GPU.
const LONGEST_LINE: usize = 1000;
/// Eight GPUs in seven slices each, from every tool, are fewer.
const MOST_SIGHTINGS: usize = 1000;

/// What one line says of a GPU.
#[derive(Clone, Default, PartialEq)]
struct Sighting {
    name: String,
    /// The architecture, where the tool states it.
    arch: Option<Target>,
    /// Whether it comes from a table of names that may be older than the GPU, as lspci's does.
    is_secondhand: bool,
}

impl Machine {
    pub(crate) fn from_text(text: &str) -> Result<Self, String> {
        let text = anstream::adapter::strip_str(text).to_string().replace('\u{a0}', " ");
        let lines: Vec<_> = text
            .split(['\n', '\r'])
            .map(unquoted)
            .filter(|line| (1..LONGEST_LINE).contains(&line.len()))
            .collect();
        let (mut sightings, mut branches) = table::read(&lines);
        sightings.extend(tools::read(&lines));
        if sightings.len() > MOST_SIGHTINGS {
            return Err(format!("it lists more than {MOST_SIGHTINGS} GPUs"));
        }
        let mut machine = identify(&sightings)?;
        if machine.gpus.is_empty() {
            return Err("no GPU is listed; give the output of nvidia-smi, rocminfo, sycl-ls, lspci or PyTorch's collect_env".to_owned());
        }
        machine.leave_out_integrated();
        branches.extend(drivers::branches(&lines));
        machine.drivers = drivers::in_effect(branches, &lines)?;
        machine
            .drivers
            .retain(|it| machine.gpus.iter().any(|gpu| gpu.arch.vendor() == it.vendor()));
        Ok(machine)
    }
}

/// Without the marks of a quotation or of inline code.
fn unquoted(line: &str) -> &str {
    line.trim_start_matches(['>', '`', ' ', '\t']).trim_end_matches(['`', ' ', '\t'])
}

fn identify(sightings: &[Sighting]) -> Result<Machine, String> {
    let (mut machine, mut settled, mut open) = (Machine::default(), Vec::new(), Vec::new());
    for sighting in sightings {
        match sighting.gpu() {
            Ok(gpu) => {
                machine.add(gpu);
                settled.push(sighting.name.as_str());
            }
            Err(refusal) => open.push((sighting, refusal)),
        }
    }
    for (sighting, refusal) in open {
        let vendor = Gpu::vendor_named(&sighting.name);
        let has_vendor = machine.gpus.iter().any(|gpu| Some(gpu.arch.vendor()) == vendor);
        if (sighting.is_secondhand && has_vendor) || settled.iter().any(|name| sighting.is_of(name))
        {
            continue;
        }
        // Beside a card, this is the processor's own graphics, which rarely has a model's name.
        let is_integrated = vendor != Some(Vendor::Nvidia)
            && (sighting.is_secondhand || sighting.name.ends_with("Graphics"));
        if !(is_integrated && machine.has_discrete_gpu()) {
            return Err(refusal);
        }
        let note = format!("`{}` names no one architecture, and is left out", sighting.name);
        if !machine.notes.contains(&note) {
            machine.notes.push(note);
        }
    }
    Ok(machine)
}

impl Sighting {
    /// A stated architecture wins over the name, which it may be newer than.
    fn gpu(&self) -> Result<Gpu, String> {
        let named = Gpu::parse(&self.name);
        let Some(arch) = self.arch else { return named };
        let agrees = |gpu: &Gpu| Gpu::arch_of(arch) == Some(gpu.arch);
        Ok(named.ok().filter(agrees).map_or_else(|| Gpu::of(arch), |gpu| Gpu { arch, ..gpu }))
    }

    /// Whether its name is `whole`, or was cut from it.
    fn is_of(&self, whole: &str) -> bool {
        match self.name.strip_suffix("...").or_else(|| self.name.strip_suffix('…')) {
            Some(start) => whole.starts_with(start.trim_end()),
            None => whole == self.name,
        }
    }
}

/// Reads a compute capability, such as `8.9`.
fn capability(text: &str) -> Option<Target> {
    let (major, minor) = text.split_once(['.', ','])?;
    let is_shaped = matches!(major.parse(), Ok(2..100u8)) && minor.len() == 1;
    format!("sm_{major}{minor}").parse().ok().filter(|_| is_shaped)
}
