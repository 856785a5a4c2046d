//! Reads a machine from what people paste into an issue.
//!
//! Only lines in the shape of a tool's output count, so "it works on my A100" around them gets a
//! note and no more. Each such line is a [`Sighting`] of a GPU. Several tools may tell of the same one, and a name
//! that one of them leaves open is an error unless another settles it.

mod amd_smi;
mod drivers;
mod lines;
mod logs;
mod mentions;
mod table;
mod tools;

use super::Machine;
use crate::arch::{Driver, Gpu, Target, Vendor};

const NAME_A_TOOL: &str = "give the output of nvidia-smi, amd-smi, rocminfo, sycl-ls, lspci or \
                           PyTorch's collect_env, or name the GPU with --gpu";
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
    /// Whether its tool may not know the model, as lspci does not for a GPU newer than its table.
    is_secondhand: bool,
}

impl Machine {
    /// The GPUs that the user `named` fill in for those that the text lacks or leaves open.
    pub(crate) fn from_text(text: &str, named: &[Gpu]) -> Result<Self, String> {
        let text = lines::plain(text);
        let lines = text.split(['\n', '\r']).filter(|line| line.len() < LONGEST_LINE);
        let lines: Vec<_> = lines.map(lines::bare).filter(|line| !line.is_empty()).collect();
        let (mut sightings, mut versions, mut unread) = (Vec::new(), Vec::new(), Vec::new());
        let mut table = table::Table::default();
        for line in &lines {
            let found = tools::read(line).or_else(|| logs::read(line));
            if let Some(sighting) = found.or_else(|| amd_smi::read(line)) {
                sightings.push(sighting);
            } else if let Some((sighting, version)) = table.read(line) {
                sightings.push(sighting);
                versions.extend(version);
            } else if !tools::rocminfo(line, &mut sightings) {
                unread.push(*line);
            }
            versions.extend(drivers::stated(line));
            if sightings.len() > MOST_SIGHTINGS {
                return Err(format!("it lists more than {MOST_SIGHTINGS} GPUs"));
            }
        }
        let mut machine = identify(&sightings, named)?;
        let branches: Vec<_> = versions.iter().filter_map(|it| drivers::branch(it)).collect();
        let mentions = mentions::notes(&unread, &machine, &branches[..branches.len().min(1)]);
        if machine.gpus.is_empty() {
            let remedy = mentions.first().map_or(NAME_A_TOOL, String::as_str);
            return Err(format!("no GPU is listed; {remedy}"));
        }
        let is_geforce = sightings.iter().any(|it| it.name.contains("GeForce"));
        machine.read_drivers(&versions, &lines, is_geforce)?;
        let has_gpu = |it: &Driver| machine.gpus.iter().any(|gpu| gpu.arch.vendor() == it.vendor());
        for driver in machine.drivers.extract_if(.., |it| !has_gpu(it)) {
            machine.notes.push(format!("{} has no GPU here, and is left out", driver.name()));
        }
        machine.notes.extend(mentions);
        // From lscpu, which collect_env quotes.
        let mut stated = lines.iter().filter_map(|line| line.strip_prefix("Architecture:"));
        machine.processor = stated.find_map(|name| super::processor_named(name.trim()));
        Ok(machine)
    }
}

fn identify(sightings: &[Sighting], named: &[Gpu]) -> Result<Machine, String> {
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
    let vendors: Vec<_> = machine.gpus.iter().map(|gpu| Some(gpu.arch.vendor())).collect();
    machine.leave_out_integrated();
    named.iter().for_each(|gpu| machine.add(gpu.clone()));
    for (sighting, refusal) in open {
        let vendor = Gpu::vendor_named(&sighting.name);
        if (sighting.is_secondhand && vendors.contains(&vendor))
            || settled.iter().any(|name| sighting.is_of(name))
        {
            continue;
        }
        // Beside a card, this is the processor's own graphics, which rarely has a model's name.
        let is_integrated = vendor != Some(Vendor::Nvidia)
            && (sighting.is_secondhand || sighting.name.ends_with("Graphics"));
        let is_named = named.iter().any(|gpu| vendor.is_none_or(|it| it == gpu.arch.vendor()));
        if !(is_named || (is_integrated && machine.has_discrete_gpu())) {
            return Err(format!("{refusal}; --gpu can name it"));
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
