//! The commands that judge: `check` and `diff`.

use std::borrow::Cow;
use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::output::{FINDINGS, Output, abandon, mention, prepare, publish};
use super::remote::{self, as_remote};
use super::scanner::{Reading, Scanner};
use super::{Outcome, Status, machine, policy_file, published, values};
use crate::inventory::{Depth, Inventory, saved::saved_inventory};
use crate::judge::check::{Report, Rule};
use crate::judge::policy::{Flags, Policy};
use crate::report::{Format, Judgement};

#[derive(Args)]
#[command(args_override_self = true)]
pub(super) struct Check {
    /// Binaries, packages or directories; - is standard input
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    pub(super) paths: Vec<PathBuf>,
    /// The targets the compiler was asked for, as your build spells them: sm_80,gfx90a, '80;90',
    /// '8.0 9.0+PTX', -gencode flags
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub(super) expect: Vec<String>,
    /// Take the expected targets from this folder's compile_commands.json or CMakeCache.txt
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(super) build_dir: Option<PathBuf>,
    /// Beside --expect, it must serve every GPU that the lists in this CMakeCache.txt would
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "expect")]
    pub(super) cmake_cache: Option<PathBuf>,
    #[command(flatten)]
    pub(super) judging: Judging,
    #[command(flatten)]
    pub(super) output: Output<FINDINGS>,
    #[command(flatten)]
    pub(super) reading: Reading,
}

#[derive(Args)]
#[command(args_override_self = true)]
#[command(
    override_usage = "fatscope diff [OPTIONS] <OLD> <NEW>\n       fatscope diff [OPTIONS] --published <NEW>..."
)]
pub(super) struct Diff {
    /// The earlier build, or its saved `list --kernels --format json`
    #[arg(value_hint = ValueHint::AnyPath)]
    pub(super) old: PathBuf,
    /// The later build, or its saved `list --kernels --format json`
    #[arg(value_hint = ValueHint::AnyPath, required_unless_present = "published")]
    pub(super) new: Vec<PathBuf>,
    /// Take only new wheels, and compare each with the release before it on the package index
    #[arg(long)]
    pub(super) published: bool,
    /// Also name the kernels that began to spill, or grew most in registers or memory
    #[arg(long)]
    pub(super) resources: bool,
    #[command(flatten)]
    pub(super) judging: Judging,
    #[command(flatten)]
    pub(super) output: Output<FINDINGS>,
    #[command(flatten)]
    pub(super) reading: Reading,
}

/// What `check` and `diff` share.
#[derive(Args)]
pub(super) struct Judging {
    /// The GPUs it must run on: sm_89, H100, MI300X, gfx1100, pvc, or native for this machine's
    #[arg(long, value_name = "LIST")]
    pub(super) gpu: Vec<String>,
    /// The oldest driver it must run on: 535, 535.104.05, cuda:12.2 or rocm:6.2
    #[arg(long, value_name = "VERSION")]
    pub(super) driver: Vec<String>,
    /// Take the GPUs and drivers from pasted output of nvidia-smi, rocminfo, sycl-ls or collect_env;
    /// - is standard input
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(super) machine: Option<PathBuf>,
    /// Judge only the kernels whose mangled or demangled name matches, and take none of their gaps as deliberate
    #[arg(long, value_name = "GLOB")]
    pub(super) kernel: Vec<String>,
    /// Also read this for libraries and sidecars, without judging it; may be repeated
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub(super) dependency: Vec<PathBuf>,
    /// Take no gap as deliberate even when nothing is promised, and count no code that awaits a link
    #[arg(long)]
    pub(super) strict: bool,
    /// Only warn of gaps that look deliberate; for builds that are not your own
    #[arg(long, conflicts_with = "strict")]
    pub(super) lenient: bool,
    /// Make a rule's findings errors
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    #[arg(value_parser = values::RuleParser, hide_possible_values = true)]
    pub(super) deny: Vec<Rule>,
    /// Turn a rule off
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    #[arg(value_parser = values::RuleParser, hide_possible_values = true)]
    pub(super) allow: Vec<Rule>,
    /// The policy file [default: the nearest fatscope.toml, or pyproject.toml's [tool.fatscope]]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(super) policy: Option<PathBuf>,
    /// Use no policy file
    #[arg(long, conflicts_with = "policy")]
    pub(super) no_policy: bool,
    /// Print only the errors and the verdict
    #[arg(short, long, help_heading = "Output")]
    pub(super) quiet: bool,
}

impl Judging {
    /// Every file that the run reads by name.
    fn inputs(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths
            .iter()
            .chain(&self.dependency)
            .chain(&self.policy)
            .chain(&self.machine)
            .cloned()
            .collect()
    }
}

pub(super) fn check(check: &Check) -> Outcome {
    prepare(&check.output, &check.judging.inputs(&check.paths))?;
    let policy = policy_file::load(&Flags {
        expect: check.expect.clone(),
        build_dir: check.build_dir.clone(),
        cmake_cache: check.cmake_cache.clone(),
        ..flags(&check.judging)?
    })?;
    let mut scanner = Scanner::under(&policy, &check.reading);
    let inventory = scan_for(check, &policy, &mut scanner);
    let mut report = policy.check(&inventory);
    if report.has_gaps_to_accept() && policy.promises() && check.judging.kernel.is_empty() {
        report.init_command = Some(init_command(check, &policy));
    }
    Ok(conclude(&check.output, &check.judging, scanner, &report, None, inventory))
}

/// Reads in full what the promised GPUs would load, or everything if more than that is judged or shown.
fn scan_for(check: &Check, policy: &Policy, scanner: &mut Scanner) -> Inventory {
    let mut formats = check.output.report.iter().map(|it| it.format).chain([check.output.format]);
    let shows_every_image = formats.any(|format| format == Format::Html);
    if !shows_every_image && check.paths.iter().all(|path| path.is_file() || path.is_dir()) {
        scanner.options.only_for = policy.only_for();
    }
    scanner.options.notes_lone_argument = check.paths.len() == 1;
    let inventory = scanner.scan(&check.paths, Depth::Bodies);
    // Only the scan tells that a package declares more GPUs. A pipe could not be read again.
    if inventory.only_for.is_empty() || !inventory.artifacts.iter().any(|it| it.declares()) {
        return inventory;
    }
    scanner.options.only_for.clear();
    scanner.scan(&check.paths, Depth::Bodies)
}

/// The command that makes the same promise as a check, and accepts its gaps.
fn init_command(check: &Check, policy: &Policy) -> String {
    let (judging, mut words) = (&check.judging, vec!["fatscope".to_owned(), "init".to_owned()]);
    let texts =
        |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|it| remote::without_secrets(it)));
    words.extend(policy.has_file().then(|| "--update".to_owned()));
    words.extend(texts(&check.paths));
    let own = [
        ("--gpu", judging.gpu.clone()),
        ("--expect", check.expect.clone()),
        ("--build-dir", texts(check.build_dir.as_slice())),
        ("--cmake-cache", texts(check.cmake_cache.as_slice())),
        ("--driver", judging.driver.clone()),
        ("--machine", texts(judging.machine.as_slice())),
        ("--dependency", texts(&judging.dependency)),
        ("--exclude", check.reading.exclude.iter().map(|it| it.as_str().to_owned()).collect()),
        ("--policy", texts(judging.policy.as_slice())),
    ];
    for (flag, values) in own.into_iter().chain(check.reading.indexes.typed()) {
        words.extend(values.into_iter().flat_map(|value| [flag.to_owned(), value]));
    }
    words.extend(check.reading.with_libs.then(|| "--with-libs".to_owned()));
    // shlex would also quote a comma, which no shell needs.
    let quoted = |word: &String| match shlex::try_quote(&word.replace(',', "")) {
        Ok(Cow::Borrowed(_)) => word.clone(),
        _ => shlex::try_quote(word).map_or_else(|_| word.clone(), Cow::into_owned),
    };
    let command = words.iter().map(quoted).collect::<Vec<_>>().join(" ");
    if policy.has_file() { command } else { command + " > fatscope.toml" }
}

pub(super) fn diff(diff: &Diff) -> Outcome {
    let sides = [std::slice::from_ref(&diff.old), &diff.new].concat();
    prepare(&diff.output, &diff.judging.inputs(&sides))?;
    let policy = policy_file::load(&flags(&diff.judging)?)?;
    let mut scanner = Scanner::under(&policy, &diff.reading);
    scanner.options.resources = diff.resources;
    if diff.published {
        let published::Comparison { report, old, new } =
            published::compare(&sides, &policy, &mut scanner)?;
        return Ok(conclude(&diff.output, &diff.judging, scanner, &report, Some(&old), new));
    }
    let [later] = &diff.new[..] else {
        return Err("diff takes one OLD and one NEW, unless --published is given".to_owned());
    };
    // Both saved sides are opened first, so that a bad one is refused before a long scan.
    let saved_old = saved_inventory(&diff.old, &scanner.options.exclude).transpose()?;
    let saved_new = saved_inventory(later, &scanner.options.exclude).transpose()?;
    if diff.resources && (saved_old.is_some() || saved_new.is_some()) {
        return Err("--resources needs both builds; a saved inventory has no resources".to_owned());
    }
    scanner.finished("open inventories");
    let old = saved_old.unwrap_or_else(|| scanner.scan(&[&diff.old], Depth::Bodies));
    let is_stream = !diff.old.is_file() && !diff.old.is_dir() && as_remote(&diff.old).is_none();
    if is_stream && old.binaries.is_empty() && old.problems.is_empty() {
        return Err("the old side has no device code; a saved inventory must be a file".to_owned());
    }
    let new = saved_new.unwrap_or_else(|| scanner.scan(&[later], Depth::Bodies));
    let report = policy.diff(&old, &new);
    Ok(conclude(&diff.output, &diff.judging, scanner, &report, Some(&old), new))
}

fn flags(judging: &Judging) -> Result<Flags, String> {
    let (gpus, drivers) =
        machine::spell_out(&judging.gpu, &judging.driver, judging.machine.as_deref())?;
    Ok(Flags {
        gpus,
        drivers,
        kernels: judging.kernel.clone(),
        dependencies: judging.dependency.clone(),
        strict: (judging.strict || judging.lenient).then_some(judging.strict),
        deny: judging.deny.clone(),
        allow: judging.allow.clone(),
        policy: judging.policy.clone(),
        no_policy: judging.no_policy,
        ..Flags::default()
    })
}

fn conclude<const L: bool>(
    output: &Output<L>,
    judging: &Judging,
    mut scanner: Scanner,
    report: &Report,
    old: Option<&Inventory>,
    inventory: Inventory,
) -> Status {
    scanner.finished("judge");
    let demangler = scanner.demangler();
    let judgement = Judgement { report, inventory: &inventory, old, demangler };
    let written =
        publish(output, judging.quiet, |format, out, look| judgement.write(format, out, look));
    if !matches!(output.format, Format::Table | Format::Github) {
        mention(&report.problems, &[]);
    }
    scanner.finished("write");
    abandon(inventory);
    Status::from(report.verdict()).max(written)
}
