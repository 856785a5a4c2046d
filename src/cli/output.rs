//! The output options, and the writing of reports and standard output.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::{Args, ColorChoice};

use super::Status;
use super::report_file::{self, Claim};
use super::values::{self, ReportFile};
use crate::console;
use crate::input::refuse_stdin_twice;
use crate::inventory::Problem;
use crate::report::{self, Format, Look};

pub(super) const LISTING: bool = true;
pub(super) const FINDINGS: bool = false;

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
    #[arg(skip)]
    claims: OnceLock<Vec<Claim>>,
}

pub(super) fn prepare<const L: bool>(output: &Output<L>, inputs: &[PathBuf]) -> Result<(), String> {
    console::choose_colour(output.color);
    let claims = report_file::claim(&output.report, inputs, L)?;
    output.claims.get_or_init(|| claims);
    refuse_stdin_twice(inputs)
}

/// Writes every report and then standard output, whichever of them fail. Files come first, so
/// that a pager holding the pipe does not hold them up.
pub(super) fn publish<const L: bool>(
    output: &Output<L>,
    is_quiet: bool,
    render: impl Fn(Format, &mut dyn Write, Look) -> io::Result<()>,
) -> Status {
    let mut results = Vec::new();
    for claim in output.claims.get().into_iter().flatten() {
        let look = console::file_look(output.all);
        results.push(claim.write(|out| render(claim.report.format, out, look)));
    }
    results.push(console::print(|out| {
        render(output.format, out, console::stdout_look(output.all).quiet(is_quiet))
    }));
    let failures: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    failures.iter().for_each(|message| console::error(message));
    if failures.is_empty() { Status::Passed } else { Status::CouldNotJudge }
}

/// Shows on standard error what a person would otherwise miss, when a program reads the output.
pub(super) fn mention(problems: &[Problem], notes: &[Problem]) {
    if !(problems.is_empty() && notes.is_empty()) {
        console::remark(|out| report::write_remarks(out, problems, notes, console::stderr_look()));
    }
}

/// The process is about to end, and freeing a million names one by one would only delay it.
pub(super) fn abandon<T>(value: T) {
    std::mem::forget(value);
}
