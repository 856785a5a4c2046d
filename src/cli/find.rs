//! `find`: which release of a project runs on a machine?

use clap::{Args, ColorChoice};

use super::remote::Remote;
use super::scanner::{Reading, Scanner};
use super::{Outcome, machine, values};
use crate::arch::Vendor;
use crate::console;
use crate::judge::find::{Candidate, Search, judge};
use crate::read::index::{FaultKind, Project, Requirement, Wheel};
use crate::read::machine::Machine;
use crate::report::Format;
use crate::report::releases::{Page, Release, Stop};

const FORMATS: &[Format] = &[Format::Table, Format::Json, Format::Markdown];

#[derive(Args)]
#[command(args_override_self = true)]
pub(super) struct Find {
    /// A project on the index, and perhaps the versions to consider: torch, 'torch<2.9'
    #[arg(value_name = "NAME[SPECIFIER]")]
    requirement: String,
    #[command(flatten)]
    machine: machine::Options,
    /// Try every release, for a table of releases against GPUs
    #[arg(long)]
    all: bool,
    /// The most to download in all
    #[arg(long, value_name = "BYTES", default_value = "8G", value_parser = bytes)]
    budget: u64,
    /// What to print
    #[arg(long, default_value = "table", value_parser = values::format(FORMATS))]
    format: Format,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value_t, value_enum)]
    color: ColorChoice,
    #[command(flatten)]
    reading: Reading,
}

fn bytes(text: &str) -> Result<u64, &'static str> {
    values::quantity(text.trim()).ok_or("expected a size such as 500M or 20G")
}

pub(super) fn run(find: &Find) -> Outcome {
    console::choose_colour(find.color);
    let requirement = Requirement::parse(&find.requirement)?;
    let machine = find.machine.describe()?;
    let mut scanner = Scanner::new(&find.reading);
    let mut remote = Remote::new(&scanner)?;

    let mut project = remote.client.project(&requirement.project)?;
    // Beside an NVIDIA card, another vendor's GPU is most often the integrated one.
    let vendor = machine.gpus.iter().map(|gpu| gpu.arch.vendor()).min();
    let is_wanted = |toolkit: &str| vendor.is_some_and(|vendor| is_for(toolkit, vendor));
    let unreached =
        remote.client.add_pytorch_builds(&requirement.project, &mut project, is_wanted).err();
    let wheels = project.releases(&requirement, remote.client.installation())?;

    let mut releases: Vec<_> = wheels.iter().map(|wheel| release(wheel, &project)).collect();
    let (search, stop) =
        try_releases(find, &wheels, &mut releases, &machine, &mut scanner, &mut remote)?;
    scanner.finished("judge");

    // It has one GPU of each architecture, in the order of the states.
    let judged = releases.iter().find_map(|it| Some(&it.diagnosis.as_ref()?.machine));
    let page = Page {
        project: &requirement.project,
        machine: judged.unwrap_or(&machine),
        releases: &releases,
        best: search.best().map(|at| &releases[at]),
        stop,
        unreached,
        downloads: &remote.downloads,
    };
    console::print(|out| page.write(find.format, out, console::stdout_look(false)))?;
    Ok(page.verdict().into())
}

fn is_for(toolkit: &str, vendor: Vendor) -> bool {
    toolkit.starts_with(match vendor {
        Vendor::Nvidia => "cu",
        Vendor::Amd => "rocm",
        Vendor::Intel | Vendor::Any => "xpu",
    })
}

fn release(wheel: &Wheel, project: &Project) -> Release {
    let name = &wheel.name;
    let mut command = format!("pip install {}=={}", name.project, name.version);
    let main =
        project.indexes.iter().find(|index| !index.is_extra).filter(|_| wheel.index.is_extra);
    for index in main.into_iter().chain([&*wheel.index]).filter(|index| !index.is_implied) {
        let (option, url) =
            (if index.is_extra { "extra-index-url" } else { "index-url" }, index.url.to_string());
        command += &format!(
            " --{option} {}",
            shlex::try_quote(url.trim_end_matches('/')).unwrap_or_default()
        );
    }
    Release {
        version: name.version.to_string(),
        toolkit: name.toolkit(),
        wheel: name.file.clone(),
        command,
        diagnosis: None,
    }
}

/// Gives the releases that it tries their diagnoses.
fn try_releases(
    find: &Find,
    wheels: &[&Wheel],
    releases: &mut [Release],
    machine: &Machine,
    scanner: &mut Scanner,
    remote: &mut Remote,
) -> Result<(Search, Option<Stop>), String> {
    let candidate = |wheel: &&Wheel| Candidate {
        version: wheel.name.public_version(),
        toolkit: wheel.name.toolkit(),
        is_cached: wheel.link().is_ok_and(|link| remote.is_cached(scanner, &link)),
        outcome: None,
    };
    let (mut search, mut is_spent) = (Search(wheels.iter().map(candidate).collect()), false);
    loop {
        let left = find.budget.saturating_sub(remote.downloads.iter().sum());
        let mut untried = (0..wheels.len()).filter(|&at| search.0[at].outcome.is_none());
        let rest = cost(&search, wheels, &remote.downloads);
        let next = if is_spent {
            untried.find(|&at| search.0[at].is_cached && find.all)
        } else if find.all {
            untried.next()
        } else {
            // Only trying them all would show that none runs.
            search
                .next()
                .or_else(|| search.any_other().filter(|_| !search.has_succeeded() && rest <= left))
        };
        let Some(at) = next else {
            let is_short = is_spent || (!search.has_succeeded() && search.any_other().is_some());
            return Ok((search, is_short.then_some(Stop { budget: find.budget, rest })));
        };
        match remote.inventory(scanner, wheels[at].link()?, left) {
            Ok(inventory) => {
                let (diagnosis, outcome) = judge(&inventory, machine);
                (releases[at].diagnosis, search.0[at].outcome) = (Some(diagnosis), Some(outcome));
            }
            Err(fault) if fault.kind == FaultKind::TooLarge => {
                (is_spent, search.0[at].is_cached) = (true, false)
            }
            Err(fault) => return Err(fault.message),
        }
    }
}

/// What the untried releases would take to download. An HTML index states no sizes.
fn cost(search: &Search, wheels: &[&Wheel], downloads: &[u64]) -> u64 {
    let usual = downloads.iter().sum::<u64>() / downloads.len().max(1) as u64;
    let untried =
        search.0.iter().zip(wheels).filter(|(it, _)| it.outcome.is_none() && !it.is_cached);
    untried.map(|(_, wheel)| wheel.bytes().unwrap_or(usual)).fold(0, u64::saturating_add)
}
