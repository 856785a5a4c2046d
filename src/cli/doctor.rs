//! `doctor`: will what is installed run on this machine?

use std::path::PathBuf;

use clap::{Args, ColorChoice, ValueHint};

use super::output::abandon;
use super::scanner::{Reading, Scanner};
use super::{Outcome, machine, values};
use crate::console;
use crate::input::refuse_stdin_twice;
use crate::inventory::Depth;
use crate::judge::doctor::diagnose_installed;
use crate::read::environment::Environment;
use crate::report::{Format, diagnosis};

const FORMATS: &[Format] = &[Format::Table, Format::Json, Format::Markdown];

#[derive(Args)]
#[command(args_override_self = true)]
pub(super) struct Doctor {
    /// Environments, packages or programs [default: what `python` would import here]
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    machine: machine::Options,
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
    refuse_stdin_twice(doctor.paths.iter().chain(&doctor.machine.file))?;
    let machine = doctor.machine.describe()?;
    scanner.finished("find GPUs");
    let root = scanner.options.root.clone();
    let mut environment = Environment::find(&doctor.paths, &root)?;
    scanner.finished("find packages");

    scanner.options.exclude.extend(environment.exclusions());
    scanner.options.with_libs |= environment.has_program();
    // The import check names what a program lacks.
    scanner.options.quiet_about_missing_libs = !doctor.reading.with_libs;
    scanner.options.only_for = machine.gpus.iter().map(|gpu| gpu.arch).collect();
    let inventory = scanner.scan(&environment.inputs, Depth::Bodies);
    environment.examine(&inventory, &root);
    scanner.finished("resolve imports");
    let diagnosis = diagnose_installed(&inventory, &environment, machine);
    scanner.finished("judge");

    let shown = |input: &String| super::remote::without_secrets(input.as_ref());
    let page = diagnosis::Page {
        diagnosis: &diagnosis,
        inputs: &Vec::from_iter(environment.checked.iter().map(shown)),
        demangler: scanner.demangler(),
    };
    console::print(|out| page.write(doctor.format, out, console::stdout_look(doctor.all)))?;
    scanner.finished("write");
    abandon(inventory);
    Ok(diagnosis.verdict().into())
}
