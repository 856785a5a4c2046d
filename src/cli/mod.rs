//! Turns arguments into settings, and outcomes into exit statuses.

mod arguments;
mod doctor;
mod earlier_report;
mod extract;
mod find;
mod init;
mod judging;
mod list;
mod machine;
mod manual;
mod neighbours;
mod output;
pub(crate) mod policy_file;
mod published;
mod remote;
mod report_file;
mod scanner;
mod values;

use std::process::ExitCode;

use clap::Parser;

use crate::judge::check::Verdict;
use crate::{bundler, console};
use arguments::{Arguments, Command};

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Passed = 0,
    Failed = 1,
    /// Bad usage, a bad policy, or something that could not be read or written.
    CouldNotJudge = 2,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Passed,
            Verdict::Fail => Self::Failed,
            Verdict::Incomplete => Self::CouldNotJudge,
        }
    }
}

/// A command's status, or the message that it ends with instead, with status 2.
type Outcome = Result<Status, String>;

/// The `fatscope` program.
pub fn main() -> ExitCode {
    crate::read::storage::catch_file_signals(scanner::give_up_on);
    let words: Vec<_> = std::env::args_os().collect();
    if let Some(status) = bundler::run(&words, arguments::is_command) {
        return status;
    }
    let withdraw = || report_file::withdraw_named_in(&words);
    let outcome = arguments::with_command_first(words.clone())
        .inspect_err(|_| withdraw())
        .and_then(|words| {
            let parsed = Arguments::try_parse_from(words).inspect_err(|it| {
                if it.use_stderr() {
                    withdraw()
                }
            });
            run(parsed.unwrap_or_else(|error| error.exit()).command)
        });
    let status = outcome.unwrap_or_else(|message| {
        console::error(&message);
        Status::CouldNotJudge
    });
    ExitCode::from(status as u8)
}

fn run(command: Command) -> Outcome {
    match command {
        Command::List(list) => list::run(&list),
        Command::Check(check) => judging::check(&check),
        Command::Doctor(doctor) => doctor::run(&doctor),
        Command::Find(find) => find::run(&find),
        Command::Diff(diff) => judging::diff(&diff),
        Command::Init(init) => init::init(&init),
        Command::Extract(extract) => extract::run(&extract),
        Command::Explain { words } => manual::explain(&words.join(" ")),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man_page(),
    }
}
