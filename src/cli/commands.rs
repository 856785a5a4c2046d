//! The commands that scan: `list`, `check`, `diff` and `init`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::arguments::{Check, Diff, Init, Judging, List, Output, Reading};
use super::scanner::Scanner;
use super::{Outcome, Status, console, report_file};
use crate::check::Report;
use crate::demangle::Demangler;
use crate::inventory::{Depth, Inventory, Problem};
use crate::policy::{self, Flags, Policy};
use crate::report::{self, Filter, Format, Judgement, Listing, Look, Views};

pub(super) fn list(list: &List) -> Outcome {
    prepare(&list.output, &list.paths)?;
    let filter = Filter::new(&list.target, &list.kernel)?;
    let views = Views { kernels: list.kernels, images: list.images, sizes: list.sizes };
    let formats = list.output.report.iter().map(|report| report.format);
    let depths = formats.chain([list.output.format]).map(|format| views.depth(format));
    let depth = depths.fold(filter.depth(), Depth::max);

    let mut scanner = Scanner::new(&list.reading);
    let inventory = scanner.scan(&list.paths, depth);
    let listing = Listing::new(inventory, views, &filter, demangler(&scanner), list.output.all);
    let inventory = listing.inventory();
    let written = publish(&list.output, |format, out, look| listing.write(format, out, look));
    if list.output.format != Format::Table {
        mention(&inventory.problems, &listing.remarks_beside(list.output.format));
    }
    scanner.finished("write");
    let status = if inventory.problems.is_empty() { Status::Passed } else { Status::CouldNotJudge };
    abandon(listing);
    Ok(status.max(written))
}

pub(super) fn check(check: &Check) -> Outcome {
    prepare(&check.output, &check.paths)?;
    let policy = Policy::load(&Flags {
        expect: check.expect.clone(),
        build_dir: check.build_dir.clone(),
        ..flags(&check.judging, &check.reading)
    })?;
    let mut scanner = Scanner::new(&check.reading);
    scanner.options.exclude.extend(policy.exclude());
    let inventory = scanner.scan(&check.paths, policy.depth());
    let report = policy.check(&inventory);
    Ok(conclude(&check.output, scanner, &report, None, inventory))
}

pub(super) fn diff(diff: &Diff) -> Outcome {
    prepare(&diff.output, &[diff.old.clone(), diff.new.clone()])?;
    if diff.old == Path::new("-") && diff.new == Path::new("-") {
        return Err("only one side of a diff can be standard input".to_owned());
    }
    let policy = Policy::load(&flags(&diff.judging, &diff.reading))?;
    let mut scanner = Scanner::new(&diff.reading);
    scanner.options.exclude.extend(policy.exclude());
    // Both saved sides are opened first, so that a bad one is refused before a long scan.
    let saved_old = policy::saved_inventory(&diff.old, &scanner.options.exclude).transpose()?;
    let saved_new = policy::saved_inventory(&diff.new, &scanner.options.exclude).transpose()?;
    scanner.finished("open inventories");
    let old = saved_old.unwrap_or_else(|| scanner.scan(&[&diff.old], Depth::Names));
    let is_stream = !diff.old.is_file() && !diff.old.is_dir();
    if is_stream && old.binaries.is_empty() && old.problems.is_empty() {
        return Err("the old side has no device code; a saved inventory must be a file".to_owned());
    }
    let new = saved_new.unwrap_or_else(|| scanner.scan(&[&diff.new], Depth::Names));
    let report = policy.diff(&old, &new);
    Ok(conclude(&diff.output, scanner, &report, Some(&old), new))
}

pub(super) fn init(init: &Init) -> Outcome {
    console::choose_colour(init.color);
    let mut scanner = Scanner::new(&init.reading);
    let inventory = scanner.scan(&init.paths, Depth::Host);
    mention(&inventory.problems, &inventory.notes);
    if !inventory.problems.is_empty() {
        return Err("no policy was written, since it would leave out what was not read".to_owned());
    }
    let text = policy::init(&inventory)?;
    scanner.finished("judge");
    console::print(|out| out.write_all(text.as_bytes()))?;
    Ok(Status::Passed)
}

fn flags(judging: &Judging, reading: &Reading) -> Flags {
    Flags {
        gpus: judging.gpu.clone(),
        drivers: judging.driver.clone(),
        kernels: judging.kernel.clone(),
        strict: judging.strict,
        verify: reading.verify,
        deny: judging.deny.clone(),
        allow: judging.allow.clone(),
        policy: judging.policy.clone(),
        no_policy: judging.no_policy,
        ..Flags::default()
    }
}

fn demangler(scanner: &Scanner) -> Demangler {
    Demangler { max_depth: scanner.options.limits.demangle_depth, jobs: scanner.options.jobs }
}

fn prepare<const L: bool>(output: &Output<L>, inputs: &[PathBuf]) -> Result<(), String> {
    console::choose_colour(output.color);
    let inputs: Vec<_> = inputs.iter().map(PathBuf::as_path).collect();
    report_file::validate(&output.report, &inputs)
}

fn conclude<const L: bool>(
    output: &Output<L>,
    mut scanner: Scanner,
    report: &Report,
    old: Option<&Inventory>,
    inventory: Inventory,
) -> Status {
    scanner.finished("judge");
    let demangler = demangler(&scanner);
    let judgement = Judgement { report, inventory: &inventory, old, demangler };
    let written = publish(output, |format, out, look| judgement.write(format, out, look));
    if !matches!(output.format, Format::Table | Format::Github) {
        mention(&report.problems, &[]);
    }
    scanner.finished("write");
    abandon(inventory);
    Status::from(report.verdict()).max(written)
}

/// Writes every report and then standard output, whichever of them fail. Files come first, so
/// that a pager holding the pipe does not hold them up.
fn publish<const L: bool>(
    output: &Output<L>,
    render: impl Fn(Format, &mut dyn Write, Look) -> io::Result<()>,
) -> Status {
    let mut results = Vec::new();
    for report in &output.report {
        let look = console::file_look(output.all);
        results.push(report_file::write(&report.path, |out| render(report.format, out, look)));
    }
    results
        .push(console::print(|out| render(output.format, out, console::stdout_look(output.all))));
    let failures: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    failures.iter().for_each(|message| console::error(message));
    if failures.is_empty() { Status::Passed } else { Status::CouldNotJudge }
}

/// Shows on standard error what a person would otherwise miss, when a program reads the output.
fn mention(problems: &[Problem], notes: &[Problem]) {
    if !(problems.is_empty() && notes.is_empty()) {
        console::remark(|out| report::write_remarks(out, problems, notes, console::stderr_look()));
    }
}

/// The process is about to end, and freeing a million names one by one would only delay it.
fn abandon<T>(value: T) {
    std::mem::forget(value);
}
