//! The GPUs and drivers of a machine: this one, or one that pasted text describes.

mod detect;
mod nvidia_smi;
mod pasted;
mod question;
mod sysfs;
#[cfg(test)]
mod tests;
mod visible;

use crate::arch::{Driver, Gpu};
use crate::inventory::Processor;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Machine {
    /// Each kind once.
    pub(crate) gpus: Vec<Gpu>,
    /// At most one for each vendor.
    pub(crate) drivers: Vec<Driver>,
    /// Of the host, where that is known.
    pub(crate) processor: Option<Processor>,
    /// What was found and left out, and why.
    pub(crate) notes: Vec<String>,
}

fn processor_named(name: &str) -> Option<Processor> {
    match name {
        "x86_64" => Some(Processor::X86_64),
        "aarch64" => Some(Processor::Aarch64),
        _ => None,
    }
}

impl Machine {
    /// A product name replaces the bare architecture that another tool gave for the same GPU.
    pub(crate) fn add(&mut self, gpu: Gpu) {
        let is_bare = |gpu: &Gpu| *gpu == Gpu::of(gpu.arch);
        if self.gpus.iter().any(|known| *known == gpu || (known.arch == gpu.arch && is_bare(&gpu)))
        {
            return;
        }
        self.gpus.retain(|known| !(known.arch == gpu.arch && is_bare(known)));
        self.gpus.push(gpu);
    }

    fn has_discrete_gpu(&self) -> bool {
        self.gpus.iter().any(|gpu| !gpu.is_integrated())
    }

    /// Few packages are built for a processor's own graphics, and beside a card nobody expects it.
    fn leave_out_integrated(&mut self) {
        if self.has_discrete_gpu() {
            for gpu in self.gpus.extract_if(.., |gpu| gpu.is_integrated()) {
                self.notes.push(format!("the integrated {gpu} is left out; --gpu can name it"));
            }
        }
    }
}
