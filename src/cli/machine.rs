//! Turns `--gpu native` and `--machine FILE` into GPUs and drivers.

use std::io::{self, Read};
use std::path::Path;

use super::output::mention;
use crate::arch::{Driver, Gpu};
use crate::inventory::Problem;
use crate::read::machine::Machine;
use crate::text_file;

pub(super) const NATIVE: &str = "native";
/// A whole issue with its logs is a fraction of this.
const LONGEST_TEXT: u64 = 16 << 20;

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
        (Some(file), false) => read(file)?,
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

fn read(file: &Path) -> Result<Machine, String> {
    let name =
        if file == Path::new("-") { "standard input".into() } else { file.to_string_lossy() };
    Machine::from_text(&pasted_text(file)?).map_err(|error| format!("{name}: {error}"))
}

/// `-` is standard input.
pub(super) fn pasted_text(file: &Path) -> Result<String, String> {
    if file != Path::new("-") {
        return text_file::read_text(file, LONGEST_TEXT);
    }
    let mut bytes = Vec::new();
    let read = io::stdin().lock().take(LONGEST_TEXT + 1).read_to_end(&mut bytes);
    if read.map_err(|error| format!("cannot read standard input: {error}"))? as u64 > LONGEST_TEXT {
        return Err(format!("standard input is larger than {} MiB", LONGEST_TEXT >> 20));
    }
    Ok(text_file::decode(&bytes).into_owned())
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
