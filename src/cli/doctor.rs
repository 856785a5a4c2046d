//! `doctor`: will what is installed run on this machine?

use std::path::PathBuf;

use clap::{Args, ColorChoice, ValueHint};

use super::output::abandon;
use super::scanner::{Reading, Scanner};
use super::{Outcome, machine, values};
use crate::console;
use crate::input::refuse_stdin_twice;
use crate::inventory::Depth;
use crate::judge::doctor::{diagnose, environment};
use crate::judge::support::Facts;
use crate::read::machine::Machine;
use crate::report::{Format, diagnosis};

const FORMATS: &[Format] = &[Format::Table, Format::Json, Format::Markdown];

#[derive(Args)]
#[command(args_override_self = true)]
pub(super) struct Doctor {
    /// Environments, packages or binaries [default: the active virtual or conda environment]
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// The GPUs to judge for, such as H100 or gfx1100 [default: native, this machine's]
    #[arg(long, value_name = "LIST")]
    gpu: Vec<String>,
    /// The driver to judge for: 535, 535.104.05, cuda:12.2 or rocm:6.2
    #[arg(long, value_name = "VERSION")]
    driver: Vec<String>,
    /// Take the GPUs and drivers from pasted output of nvidia-smi, rocminfo, sycl-ls or
    /// collect_env; - is standard input
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    machine: Option<PathBuf>,
    /// What to print; markdown is for a bug report
    #[arg(long, default_value = "table", value_parser = values::format(FORMATS))]
    format: Format,
    /// Fold nothing and shorten no name
    #[arg(long)]
    all: bool,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value_t, value_enum)]
    color: ColorChoice,
    #[command(flatten)]
    reading: Reading,
}

pub(super) fn run(doctor: &Doctor) -> Outcome {
    console::choose_colour(doctor.color);
    let mut scanner = Scanner::new(&doctor.reading);
    let mut machine = find_machine(doctor)?;
    scanner.finished("find GPUs");
    let paths =
        if doctor.paths.is_empty() { vec![active_environment()?] } else { doctor.paths.clone() };
    for path in paths.iter().filter(|path| environment::sees_system_packages(path)) {
        let path = path.display();
        machine.notes.push(format!(
            "{path} also uses the system's packages; give their folder to judge them"
        ));
    }

    scanner.options.exclude.extend(environment::exclusions(&paths));
    scanner.options.only_for = machine.gpus.iter().map(|gpu| gpu.arch).collect();
    let inventory = scanner.scan(&paths, Depth::Bodies);
    let diagnosis = diagnose(&Facts::of(&inventory).map_err(|problem| problem.message)?, machine);
    scanner.finished("judge");

    let page = diagnosis::Page {
        diagnosis: &diagnosis,
        inputs: &inventory.inputs,
        demangler: scanner.demangler(),
    };
    console::print(|out| page.write(doctor.format, out, console::stdout_look(doctor.all)))?;
    scanner.finished("write");
    abandon(inventory);
    Ok(diagnosis.verdict().into())
}

fn find_machine(doctor: &Doctor) -> Result<Machine, String> {
    let file = doctor.machine.as_deref();
    refuse_stdin_twice(doctor.paths.iter().chain(&doctor.machine))?;
    let is_described = file.is_some() || !doctor.gpu.is_empty();
    let gpus = if is_described { &doctor.gpu } else { &vec![machine::NATIVE.to_owned()] };
    machine::describe(gpus, &doctor.driver, file)
}

fn active_environment() -> Result<PathBuf, String> {
    environment::active().ok_or_else(|| {
        "no virtual or conda environment is active; activate one, or give the folder that \
         holds the packages"
            .to_owned()
    })
}
