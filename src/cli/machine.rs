//! Turns `--gpu native` and `--machine FILE` into GPUs and drivers.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};

use super::output::mention;
use crate::arch::{Driver, Gpu};
use crate::input::Input;
use crate::inventory::Problem;
use crate::read::machine::Machine;

pub(super) const NATIVE: &str = "native";
/// A whole issue with its logs is a fraction of this.
pub(super) const LONGEST_TEXT: u64 = 16 << 20;

#[derive(Args)]
#[group(id = "machine-options")]
pub(super) struct Options {
    /// The GPUs to judge for, such as H100 or gfx1100 [default: native, this machine's]
    #[arg(long, value_name = "LIST")]
    gpu: Vec<String>,
    /// The driver to judge for: 535, 535.104.05, cuda:12.2 or rocm:6.2
    #[arg(long, value_name = "VERSION")]
    driver: Vec<String>,
    /// Take the GPUs and drivers from pasted output of nvidia-smi, amd-smi, collect_env and the
    /// like, or from a log; - is standard input
    #[arg(long = "machine", value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(super) file: Option<PathBuf>,
}

impl Options {
    /// This machine, unless another is described.
    pub(super) fn describe(&self) -> Result<Machine, String> {
        let is_described = self.file.is_some() || !self.gpu.is_empty();
        let gpus = if is_described { &self.gpu } else { &vec![NATIVE.to_owned()] };
        describe(gpus, &self.driver, self.file.as_deref())
    }
}

/// The machine that the options describe together. A driver that was typed replaces the one found.
fn describe(gpus: &[String], drivers: &[String], file: Option<&Path>) -> Result<Machine, String> {
    let mut named = Vec::new();
    for list in gpus {
        let items: Vec<_> = items(list).filter(|item| !is_native(item)).collect();
        if !items.is_empty() {
            named.extend(Gpu::parse_list(&items.join(","))?);
        }
    }
    let mut machine = match (file, names_native(gpus)) {
        (Some(_), true) => {
            return Err("--gpu native and --machine name different machines".to_owned());
        }
        (Some(file), false) => read(Input::of(file), &named)?,
        (None, true) => Machine::detect()?,
        (None, false) => Machine::default(),
    };
    named.into_iter().for_each(|gpu| machine.add(gpu));
    let mut typed = drivers.iter().map(|it| Driver::parse(it)).collect::<Result<Vec<_>, _>>()?;
    typed.sort_unstable();
    typed.dedup_by_key(|driver| driver.vendor());
    machine.drivers.retain(|found| typed.iter().all(|driver| driver.vendor() != found.vendor()));
    machine.drivers.extend(typed);
    Ok(machine)
}

/// The values of `--gpu` and `--driver`, with any machine spelled out in them.
pub(super) fn spell_out(
    gpus: &[String],
    drivers: &[String],
    file: Option<&Path>,
) -> Result<(Vec<String>, Vec<String>), String> {
    if file.is_none() && !names_native(gpus) {
        return Ok((gpus.to_vec(), drivers.to_vec()));
    }
    let machine = describe(gpus, drivers, file)?;
    let note = |message: &String| Problem { path: Vec::new(), message: message.clone() };
    mention(&[], &Vec::from_iter(machine.notes.iter().map(note)));
    let drivers = machine.drivers.iter().map(Driver::to_string).collect();
    Ok((machine.gpus.iter().map(spelling).collect(), drivers))
}

/// A product's name alone may say less than was found, or stand for several architectures.
fn spelling(gpu: &Gpu) -> String {
    if Gpu::parse(&gpu.name).as_ref() == Ok(gpu) { gpu.name.clone() } else { gpu.arch.to_string() }
}

fn read(input: Input<'_>, named: &[Gpu]) -> Result<Machine, String> {
    let text = input.read_text(LONGEST_TEXT)?;
    Machine::from_text(&text, named).map_err(|error| format!("{input}: {error}"))
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ';'])
}

fn is_native(item: &str) -> bool {
    item.trim().eq_ignore_ascii_case(NATIVE)
}

fn names_native(gpus: &[String]) -> bool {
    gpus.iter().flat_map(|list| items(list)).any(is_native)
}
