//! The command that writes a policy, or brings one up to date.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, ColorChoice, ValueHint};

use super::output::mention;
use super::scanner::{Reading, Scanner};
use super::{Outcome, Status, machine, policy_file, report_file};
use crate::console;
use crate::inventory::{Depth, Problem};
use crate::judge::policy::{self, Flags, Update};
use crate::numbers::grouped;
use crate::report::plain;

const LOSSES_SHOWN: usize = 10;

#[derive(Args)]
#[command(args_override_self = true)]
pub(super) struct Init {
    /// Binaries, packages or directories; - is standard input
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    pub(super) paths: Vec<PathBuf>,
    /// The GPUs it must run on [default: those that it has machine code for]
    #[arg(long, value_name = "LIST")]
    gpu: Vec<String>,
    /// The targets it must have images for, as your build spells them
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    expect: Vec<String>,
    /// Take those targets from this folder's compile_commands.json or CMakeCache.txt
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    build_dir: Option<PathBuf>,
    /// Beside --expect, also promise the GPUs that the lists in this CMakeCache.txt would serve
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "expect")]
    cmake_cache: Option<PathBuf>,
    /// The oldest driver it must run on: 535, 535.104.05, cuda:12.2 or rocm:6.2
    #[arg(long, value_name = "VERSION")]
    driver: Vec<String>,
    /// Take the GPUs and drivers from pasted output, as `check` does
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    machine: Option<PathBuf>,
    /// Accept this build's new gaps in the existing policy, and print what changed
    #[arg(long)]
    update: bool,
    /// Also accept lost GPUs, lost libraries and proved faults, and let options replace promises
    #[arg(long, requires = "update")]
    accept_losses: bool,
    /// The policy to update [default: the one that `check` finds]
    #[arg(long, value_name = "FILE", requires = "update", value_hint = ValueHint::FilePath)]
    policy: Option<PathBuf>,
    /// Also read this for libraries and sidecars, without judging it; may be repeated
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    dependency: Vec<PathBuf>,
    /// When to colour messages
    #[arg(long, value_name = "WHEN", default_value_t, value_enum)]
    color: ColorChoice,
    #[command(flatten)]
    pub(super) reading: Reading,
}

pub(super) fn init(init: &Init) -> Outcome {
    console::choose_colour(init.color);
    let (gpus, drivers) = machine::spell_out(&init.gpu, &init.driver, init.machine.as_deref())?;
    let policy = policy_file::load(&Flags {
        gpus,
        drivers,
        expect: init.expect.clone(),
        build_dir: init.build_dir.clone(),
        cmake_cache: init.cmake_cache.clone(),
        policy: init.policy.clone(),
        no_policy: !init.update,
        dependencies: init.dependency.clone(),
        ..Flags::default()
    })?;
    if init.update && !policy.has_file() {
        return Err(
            "there is no policy to update; `fatscope init PATH > fatscope.toml` writes one"
                .to_owned(),
        );
    }
    let mut scanner = Scanner::under(&policy, &init.reading);
    let inventory = scanner.scan(&init.paths, Depth::Bodies);
    mention(&inventory.problems, &inventory.notes);
    if !inventory.problems.is_empty() {
        return Err("no policy was written, since it would leave out what was not read".to_owned());
    }
    let update = match init.update {
        true => policy::update(&policy, &inventory, init.accept_losses)?,
        false => policy::init(&policy, &inventory)?,
    };
    scanner.finished("judge");
    if init.update && !init.accept_losses && !update.losses.is_empty() {
        return refuse(&update);
    }
    let note = |loss| Problem { path: Vec::new(), message: format!("accepted for REVIEW: {loss}") };
    mention(&[], &Vec::from_iter(losses(&update).into_iter().map(note)));
    if init.update {
        save(&update)?;
    } else {
        console::print(|out| out.write_all(update.text.as_bytes()))?;
    }
    if !update.still_fails {
        return Ok(Status::Passed);
    }
    console::error(
        "the build still lacks a driver, kernel or size that is asked for; `fatscope check` says what",
    );
    Ok(Status::Failed)
}

fn losses(update: &Update) -> Vec<String> {
    let mut losses = update.losses.clone();
    losses.dedup();
    if losses.len() > LOSSES_SHOWN + 1 {
        let others = losses.split_off(LOSSES_SHOWN).len();
        losses.push(format!("and {} more", grouped(others)));
    }
    losses
}

fn refuse(update: &Update) -> Outcome {
    console::print(|out: &mut dyn Write| {
        losses(update).iter().try_for_each(|loss| writeln!(out, "refused: {}", plain(loss)))
    })?;
    console::error(&format!(
        "{} is left as it was; mend the build, or pass --accept-losses if this is meant",
        update.file
    ));
    Ok(Status::Failed)
}

fn save(update: &Update) -> Result<(), String> {
    if !update.edits.is_empty() {
        report_file::write("policy", Path::new(&update.file), |out| {
            out.write_all(update.text.as_bytes())
        })?;
    }
    console::print(|out: &mut dyn Write| {
        update.edits.iter().try_for_each(|edit| writeln!(out, "{}", plain(edit)))?;
        let state = if update.edits.is_empty() { "needs no change" } else { "is updated" };
        writeln!(out, "{} {state}", plain(&update.file))
    })
}
