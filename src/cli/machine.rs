//! Turns `--gpu native` and `--machine FILE` into GPUs and drivers.

use std::path::Path;

use super::output::mention;
use crate::arch::{Driver, Gpu};
use crate::input::Input;
use crate::inventory::Problem;
use crate::read::machine::Machine;

pub(super) const NATIVE: &str = "native";
/// A whole issue with its logs is a fraction of this.
pub(super) const LONGEST_TEXT: u64 = 16 << 20;

/// The machine that the options describe together. A driver that was typed replaces the one found.
pub(super) fn describe(
    gpus: &[String],
    drivers: &[String],
    file: Option<&Path>,
) -> Result<Machine, String> {
    let mut machine = match (file, names_native(gpus)) {
        (Some(_), true) => {
            return Err("--gpu native and --machine name different machines".to_owned());
        }
        (Some(file), false) => read(Input::of(file))?,
        (None, true) => Machine::detect()?,
        (None, false) => Machine::default(),
    };
    for list in gpus {
        let named: Vec<_> = items(list).filter(|item| !is_native(item)).collect();
        if !named.is_empty() {
            Gpu::parse_list(&named.join(","))?.into_iter().for_each(|gpu| machine.add(gpu));
        }
    }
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

fn read(input: Input<'_>) -> Result<Machine, String> {
    Machine::from_text(&input.read_text(LONGEST_TEXT)?).map_err(|error| format!("{input}: {error}"))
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
