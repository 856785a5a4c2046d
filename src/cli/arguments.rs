//! The command line. Help, completions and the man page all come from these definitions.

use std::ffi::OsString;
use std::path::Path;

use clap::{CommandFactory, Parser, Subcommand};

use super::init::Init;
use super::judging::{Check, Diff};
use super::list::List;

const AFTER_HELP: &str = "\
PATH is a binary, a package, a directory, pypi:NAME or a URL; - is standard input.

Examples:
  fatscope doctor                            will my environment run on this machine?
  fatscope find torch --gpu P100             which release runs there?
  fatscope dist/x.whl                        what is in it
  fatscope check dist/x.whl                  is the build consistent with itself?
  fatscope check build --expect '80;90'      did I get what I asked the compiler for?
  fatscope check x.so --gpu A100,MI300X      will it run where I promised?
  fatscope diff --published dist             did it lose what the last release had?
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
    /// Say which installed packages will not run on this machine's GPUs, and why
    Doctor(super::doctor::Doctor),
    /// Name the newest published release of a Python package that runs on a GPU
    Find(super::find::Find),
    /// Fail if a new build lost a GPU or a kernel that the old one had
    Diff(Diff),
    /// Print a commented policy that this build passes
    Init(Init),
    /// Write the images to a folder, decompressed
    Extract(super::extract::Extract),
    /// Say what a rule or a run-time error means; with neither, list the rules
    Explain {
        /// A rule's name, or an error's message or code; - is standard input
        #[arg(value_name = "RULE|TEXT", allow_negative_numbers = true)]
        #[arg(value_parser = super::manual::Topic, hide_possible_values = true)]
        words: Vec<String>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

pub(super) fn is_command(word: &OsString) -> bool {
    word.to_str().is_some_and(|word| word == "help" || Command::has_subcommand(word))
}

/// Puts the command first, wherever options left it, and supplies `list` if there is none.
pub(super) fn with_command_first(mut words: Vec<OsString>) -> Result<Vec<OsString>, String> {
    let Some(first) = words.get(1) else { return Ok(words) };
    if !is_command(first) || first == "list" || first == "extract" {
        super::neighbours::refuse_their_options(&words[1..])?;
    }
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
