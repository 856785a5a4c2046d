//! The command line. Help, completions and the man page all come from these definitions.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, ColorChoice, CommandFactory, Parser, Subcommand, ValueHint};

use super::values::{self, LimitSetting, ReportFile};
use crate::check::Rule;
use crate::pattern::Pattern;
use crate::report::Format;

const AFTER_HELP: &str = "\
PATH is a binary, a package or a directory; - is standard input.

Examples:
  fatscope dist/x.whl                        what is in it
  fatscope check dist/x.whl                  is the build consistent with itself?
  fatscope check build --expect '80;90'      did I get what I asked the compiler for?
  fatscope check x.so --gpu A100,MI300X      will it run where I promised?
  fatscope --list --type=o --input=x.o       as clang-offload-bundler; also --unbundle

Exit status: 0 passed, 1 at least one error finding, 2 could not judge.";

/// Lists the NVIDIA, AMD and Intel device code in any binary or package, and fails a release that
/// falls short of its GPUs.
#[derive(Parser)]
#[command(
    name = "fatscope",
    bin_name = "fatscope",
    version,
    override_usage = "fatscope [list] [OPTIONS] <PATH>...\n       fatscope <COMMAND> [OPTIONS]",
    after_help = AFTER_HELP,
    max_term_width = 100
)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show the targets, images and kernels (the default command)
    List(List),
    /// Fail if the device code falls short of the expected targets or GPUs
    Check(Check),
    /// Fail if a new build lost a GPU or a kernel that the old one had
    Diff(Diff),
    /// Print a commented policy that this build passes
    Init(Init),
    /// Write the images to a folder, decompressed
    Extract(super::extract::Extract),
    /// Say what a rule means and how to fix its findings; without a rule, list them
    Explain {
        #[arg(value_parser = values::RuleParser, hide_possible_values = true)]
        rule: Option<Rule>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[derive(Args)]
#[command(args_override_self = true)]
pub(super) struct List {
    /// Binaries, packages or directories; - is standard input
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    pub(super) paths: Vec<PathBuf>,
    /// Show each kernel and the targets it has
    #[arg(long)]
    pub(super) kernels: bool,
    /// Show each image
    #[arg(long)]
    pub(super) images: bool,
    /// Show the bytes per target, the largest kernels, and kernels shipped more than once
    #[arg(long)]
    pub(super) sizes: bool,
    /// Show only these targets, in any spelling that --expect takes
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub(super) target: Vec<String>,
    /// Show only the kernels whose mangled or demangled name matches
    #[arg(long, value_name = "GLOB", value_parser = Pattern::new)]
    pub(super) kernel: Vec<Pattern>,
    #[command(flatten)]
    pub(super) output: Output<LISTING>,
    #[command(flatten)]
    pub(super) reading: Reading,
}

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
    #[command(flatten)]
    pub(super) judging: Judging,
    #[command(flatten)]
    pub(super) output: Output<FINDINGS>,
    #[command(flatten)]
    pub(super) reading: Reading,
}

#[derive(Args)]
#[command(args_override_self = true)]
pub(super) struct Diff {
    /// The earlier build, or its saved `list --kernels --format json`
    #[arg(value_hint = ValueHint::AnyPath)]
    pub(super) old: PathBuf,
    /// The later build, or its saved `list --kernels --format json`
    #[arg(value_hint = ValueHint::AnyPath)]
    pub(super) new: PathBuf,
    #[command(flatten)]
    pub(super) judging: Judging,
    #[command(flatten)]
    pub(super) output: Output<FINDINGS>,
    #[command(flatten)]
    pub(super) reading: Reading,
}

#[derive(Args)]
#[command(args_override_self = true)]
pub(super) struct Init {
    /// Binaries, packages or directories; - is standard input
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    pub(super) paths: Vec<PathBuf>,
    /// When to colour messages
    #[arg(long, value_name = "WHEN", default_value_t, value_enum)]
    pub(super) color: ColorChoice,
    #[command(flatten)]
    pub(super) reading: Reading,
}

/// What `check` and `diff` share.
#[derive(Args)]
pub(super) struct Judging {
    /// The GPUs it must run on: sm_89, H100, MI300X, gfx1100, pvc
    #[arg(long, value_name = "LIST")]
    pub(super) gpu: Vec<String>,
    /// The oldest driver it must run on: 535, 535.104.05, cuda:12.2 or rocm:6.2
    #[arg(long, value_name = "VERSION")]
    pub(super) driver: Vec<String>,
    /// Judge only the kernels whose mangled or demangled name matches, and excuse none of their gaps
    #[arg(long, value_name = "GLOB")]
    pub(super) kernel: Vec<String>,
    /// Fail on gaps that look deliberate too
    #[arg(long)]
    pub(super) strict: bool,
    /// Make a rule's findings errors
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    #[arg(value_parser = values::RuleParser, hide_possible_values = true)]
    pub(super) deny: Vec<Rule>,
    /// Keep a rule from failing the run
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    #[arg(value_parser = values::RuleParser, hide_possible_values = true)]
    pub(super) allow: Vec<Rule>,
    /// The policy file [default: fatscope.toml, or pyproject.toml's [tool.fatscope]]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(super) policy: Option<PathBuf>,
    /// Ignore a policy file in the working directory
    #[arg(long, conflicts_with = "policy")]
    pub(super) no_policy: bool,
}

const LISTING: bool = true;
const FINDINGS: bool = false;

const fn formats(is_listing: bool) -> &'static [Format] {
    if is_listing { Format::FOR_LISTINGS } else { Format::FOR_FINDINGS }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(super) struct Output<const IS_LISTING: bool> {
    /// What to print
    #[arg(long, default_value = "table", value_parser = values::format(formats(IS_LISTING)))]
    pub(super) format: Format,
    /// Also write a report to a file; may be repeated
    #[arg(long, value_name = "FORMAT=FILE", value_parser = values::report_file(formats(IS_LISTING)))]
    pub(super) report: Vec<ReportFile>,
    /// Fold nothing and shorten no name
    #[arg(long)]
    pub(super) all: bool,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value_t, value_enum)]
    pub(super) color: ColorChoice,
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub(super) struct Reading {
    /// Skip the files and package members that match; they are listed
    #[arg(long, value_name = "GLOB", value_parser = Pattern::new)]
    pub(super) exclude: Vec<Pattern>,
    /// Add the libraries that a program loads, found as the dynamic loader would find them
    #[arg(long)]
    pub(super) with_libs: bool,
    /// Decode every image in full, and check its sizes and checksums
    #[arg(long)]
    pub(super) verify: bool,
    /// The number of threads [default: one per core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1024))]
    pub(super) jobs: Option<u16>,
    #[arg(long, value_name = "NAME=VALUE", value_parser = values::limit, help = values::limit_help())]
    pub(super) limit: Vec<LimitSetting>,
    /// Say on standard error where the time went
    #[arg(long)]
    pub(super) timings: bool,
}

pub(super) fn is_command(word: &OsString) -> bool {
    word.to_str().is_some_and(|word| word == "help" || Command::has_subcommand(word))
}

/// Puts the command first, wherever options left it, and supplies `list` if there is none.
pub(super) fn with_command_first(mut words: Vec<OsString>) -> Result<Vec<OsString>, String> {
    let Some(first) = words.get(1) else { return Ok(words) };
    if is_command(first) || ["-h", "--help", "-V", "--version"].iter().any(|flag| first == flag) {
        return Ok(words);
    }
    let command = match first_operand(&words) {
        Some(at) if is_command(&words[at]) => words.remove(at),
        Some(at) if !Path::new(&words[at]).exists() => {
            refuse_mistyped_command(&words[at].to_string_lossy())?;
            "list".into()
        }
        _ => "list".into(),
    };
    words.insert(1, command);
    Ok(words)
}

fn refuse_mistyped_command(word: &str) -> Result<(), String> {
    let program = Arguments::command();
    let mut commands = program.get_subcommands().map(clap::Command::get_name);
    match commands.find(|command| strsim::damerau_levenshtein(command, word) == 1) {
        Some(command) => Err(format!(
            "`{word}` is neither a file nor a command; did you mean `fatscope {command}`?"
        )),
        None => Ok(()),
    }
}

/// The index of the first word that is neither an option nor an option's value.
fn first_operand(words: &[OsString]) -> Option<usize> {
    let mut at = 1;
    loop {
        match words.get(at)?.to_str() {
            Some("--") => return None,
            Some(option) if option.len() > 1 && option.starts_with('-') => {
                at += 1 + usize::from(takes_a_value(option));
            }
            _ => return Some(at),
        }
    }
}

fn takes_a_value(option: &str) -> bool {
    let program = Arguments::command();
    let mut definitions = program.get_subcommands().flat_map(clap::Command::get_arguments);
    definitions.any(|definition| {
        let long = definition.get_long().map(|long| format!("--{long}"));
        let short = definition.get_short().map(|short| format!("-{short}"));
        definition.get_action().takes_values()
            && [long, short].iter().flatten().any(|spelling| spelling == option)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_definitions_are_consistent() {
        Arguments::command().debug_assert();
    }

    #[test]
    fn the_command_may_be_left_out_or_follow_options() {
        for (typed, understood) in [
            ("x.so", "list x.so"),
            ("-", "list -"),
            ("--kernels x.so", "list --kernels x.so"),
            ("x.so check", "list x.so check"),
            ("-j 2 --color=never check x.so", "check -j 2 --color=never x.so"),
            ("--exclude check x.so", "list --exclude check x.so"),
            ("-- check", "list -- check"),
            ("--version", "--version"),
        ] {
            let words = ["fatscope"].into_iter().chain(typed.split(' ')).map(OsString::from);
            assert_eq!(
                with_command_first(words.collect()).unwrap()[1..].join(" ".as_ref()),
                understood
            );
        }
    }
}
