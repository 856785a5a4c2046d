//! The command that writes a policy, or brings one up to date.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, ColorChoice, ValueHint};

use super::output::mention;
use super::scanner::{Reading, Scanner};
use super::{Outcome, Status, machine, report_file};
use crate::arch::Gpu;
use crate::console;
use crate::inventory::Depth;
use crate::judge::policy::{self, Flags, Policy, Update};
use crate::report::plain;

#[derive(Args)]
#[command(args_override_self = true)]
pub(super) struct Init {
    /// Binaries, packages or directories; - is standard input
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    pub(super) paths: Vec<PathBuf>,
    /// The GPUs it must run on [default: those that something was built for]
    #[arg(long, value_name = "LIST")]
    gpu: Vec<String>,
    /// Edit the policy in place so that this build passes, and print what changed
    #[arg(long)]
    update: bool,
    /// The policy to update [default: fatscope.toml, or pyproject.toml's [tool.fatscope]]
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
    let (lists, _) = machine::spell_out(&init.gpu, &[], None)?;
    let gpus =
        lists.iter().map(|list| Gpu::parse_list(list).map_err(|error| format!("--gpu: {error}")));
    let gpus = gpus.collect::<Result<Vec<_>, _>>()?.concat();
    let policy = Policy::load(&Flags {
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
    let mut scanner = Scanner::new(&init.reading);
    scanner.options.exclude.extend(policy.exclude());
    scanner.options.dependencies = policy.dependencies();
    let inventory = scanner.scan(&init.paths, Depth::Bodies);
    mention(&inventory.problems, &inventory.notes);
    if !inventory.problems.is_empty() {
        return Err("no policy was written, since it would leave out what was not read".to_owned());
    }
    if init.update {
        let update = policy::update(&policy, &inventory, &gpus)?;
        scanner.finished("judge");
        return save(&update);
    }
    let text = policy::init(&inventory, &gpus)?;
    scanner.finished("judge");
    console::print(|out| out.write_all(text.as_bytes()))?;
    Ok(Status::Passed)
}

fn save(update: &Update) -> Outcome {
    if !update.edits.is_empty() {
        report_file::write("policy", Path::new(&update.file), |out| {
            out.write_all(update.text.as_bytes())
        })?;
    }
    console::print(|out: &mut dyn Write| {
        update.edits.iter().try_for_each(|edit| writeln!(out, "{}", plain(&edit.to_string())))?;
        let state = if update.edits.is_empty() { "needs no change" } else { "is updated" };
        writeln!(out, "{} {state}", plain(&update.file))
    })?;
    if !update.still_fails {
        return Ok(Status::Passed);
    }
    console::error(
        "the build still lacks what the policy asks for by name or by size; `fatscope check` says what",
    );
    Ok(Status::Failed)
}
