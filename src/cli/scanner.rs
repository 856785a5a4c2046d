//! Runs scans as the options ask, with progress on a terminal and `--timings`.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};

use super::Status;
use super::remote::{self, Indexes, as_remote};
use super::values::{self, LimitSetting};
use crate::console;
use crate::demangle::Demangler;
use crate::inventory::{Depth, Inventory};
use crate::judge::policy::Policy;
use crate::pattern::Pattern;
use crate::read::package::{Arguments, Root};
use crate::read::scan::{Progress, ScanOptions, scan_arguments};
use crate::report::{counted, size};

const PROGRESS_DELAY: Duration = Duration::from_millis(500);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub(super) struct Reading {
    /// Skip the files and package members that match; they are listed
    #[arg(long, value_name = "GLOB", value_parser = exclusion)]
    pub(super) exclude: Vec<Pattern>,
    /// Add the libraries that a program loads, found as the dynamic loader would find them
    #[arg(long)]
    pub(super) with_libs: bool,
    /// Take DIR as `/` for absolute links and library paths, as in an unpacked image
    #[arg(long, value_name = "DIR", value_parser = PathBufValueParser::new().try_map(|folder| Root::at(&folder)))]
    pub(super) root: Option<Root>,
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
    #[command(flatten)]
    pub(super) indexes: Indexes,
}

fn exclusion(glob: &str) -> Result<Pattern, String> {
    if glob.trim().is_empty() {
        return Err("the pattern is empty; is a variable unset?".into());
    }
    Pattern::new(glob)
}

/// Ends the run once a mapped file's bytes are gone, since whoever was reading them cannot go on.
pub(super) fn give_up_on(file: Option<String>) -> ! {
    let file = file.as_deref().unwrap_or("a file");
    console::error(&format!("{file} was cut short, or its disk failed, while it was being read"));
    std::process::exit(Status::CouldNotJudge as i32)
}

/// Prints `--timings` when dropped.
pub(super) struct Scanner {
    pub(super) options: ScanOptions,
    pub(super) indexes: Indexes,
    shows_timings: bool,
    started: Instant,
    /// What ended when, in order.
    phases: Vec<(&'static str, Instant)>,
    scans: Vec<Arc<Progress>>,
}

impl Scanner {
    pub(super) fn new(reading: &Reading) -> Self {
        let mut options = ScanOptions {
            verify: reading.verify,
            with_libs: reading.with_libs,
            jobs: reading.jobs.unwrap_or(0).into(),
            exclude: reading.exclude.clone(),
            root: reading.root.clone().unwrap_or_default(),
            ..ScanOptions::default()
        };
        for setting in &reading.limit {
            setting.apply(&mut options.limits);
        }
        // Judging uses the process's pool, which starts with a thread for each core when first needed.
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        if options.jobs > 0 && options.jobs < cores() {
            let _ = rayon::ThreadPoolBuilder::new().num_threads(options.jobs).build_global();
        }
        let (started, shows_timings) = (Instant::now(), reading.timings);
        let indexes = reading.indexes.clone();
        Self { options, indexes, shows_timings, started, phases: Vec::new(), scans: Vec::new() }
    }

    /// With the exclusions and dependencies that a policy adds.
    pub(super) fn under(policy: &Policy, reading: &Reading) -> Self {
        let mut scanner = Self::new(reading);
        scanner.options.exclude.extend(policy.exclude());
        scanner.options.dependencies = policy.dependencies();
        scanner
    }

    pub(super) fn scan(&mut self, inputs: &[impl AsRef<Path>], depth: Depth) -> Inventory {
        let dependencies = self.options.dependencies.iter().map(AsRef::as_ref);
        if inputs.iter().map(AsRef::as_ref).chain(dependencies).any(|it| as_remote(it).is_some()) {
            return remote::scan(self, inputs, depth);
        }
        self.scan_arguments(Arguments::of(inputs), depth)
    }

    pub(super) fn scan_arguments(&mut self, arguments: Arguments<'_>, depth: Depth) -> Inventory {
        self.options.depth = depth;
        self.options.progress = Arc::default();
        let progress = &self.options.progress;
        self.scans.push(Arc::clone(progress));
        let inventory = std::thread::scope(|scope| {
            let (_running, finished) = mpsc::channel();
            if is_watched() {
                // Without a thread there is no progress line, and nothing else is lost.
                let watcher = std::thread::Builder::new();
                let _ = watcher.spawn_scoped(scope, move || show_progress(progress, &finished));
            }
            scan_arguments(arguments, &self.options)
        });
        self.finished("scan");
        inventory
    }

    pub(super) fn demangler(&self) -> Demangler {
        Demangler { max_depth: self.options.limits.demangle_depth, jobs: self.options.jobs }
    }

    /// Counts the time since the last phase ended under this name.
    pub(super) fn finished(&mut self, phase: &'static str) {
        self.phases.push((phase, Instant::now()));
    }

    fn write_timings(&self, out: &mut dyn Write) -> io::Result<()> {
        let milliseconds = |time: Duration| format!("{:9.1} ms", time.as_secs_f64() * 1e3);
        let mut scans = self.scans.iter();
        let mut previous = self.started;
        writeln!(out, "timings")?;
        for &(phase, ended) in &self.phases {
            writeln!(out, "  {phase:18}{}", milliseconds(ended - previous))?;
            previous = ended;
            let Some(progress) = (phase == "scan").then(|| scans.next()).flatten() else {
                continue;
            };
            let time =
                |counter: &AtomicU64| milliseconds(Duration::from_nanos(counter.load(Relaxed)));
            let expanded = size(progress.expanded_bytes.load(Relaxed));
            writeln!(out, "    {:16}{}", "walk", time(&progress.walk_time))?;
            for (part, counter) in [
                ("locate images", &progress.locate_time),
                ("decode images", &progress.decode_time),
                ("read host code", &progress.host_time),
            ] {
                writeln!(out, "    {part:16}{}, summed over threads", time(counter))?;
            }
            writeln!(out, "    {}, {expanded} decompressed", summary(progress))?;
        }
        writeln!(out, "  {:18}{}", "total", milliseconds(self.started.elapsed()))
    }
}

impl Drop for Scanner {
    fn drop(&mut self) {
        if self.shows_timings {
            console::remark(|out| self.write_timings(out));
        }
    }
}

/// Some CI systems give their jobs a terminal, and record it as the log.
pub(super) fn is_watched() -> bool {
    io::stderr().is_terminal() && std::env::var_os("CI").is_none_or(|value| value.is_empty())
}

fn show_progress(progress: &Progress, finished: &Receiver<()>) {
    let still_running_after = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    if !still_running_after(PROGRESS_DELAY) {
        return;
    }
    let Ok(style) = ProgressStyle::with_template("{spinner} {wide_msg}") else { return };
    let line = ProgressBar::new_spinner().with_style(style);
    while still_running_after(PROGRESS_INTERVAL) {
        line.set_message(format!("reading: {}", summary(progress)));
        line.tick();
    }
    line.finish_and_clear();
}

fn summary(progress: &Progress) -> String {
    format!(
        "{}, {} of binaries, {}",
        counted(progress.files.load(Relaxed) as usize, "file"),
        size(progress.binary_bytes.load(Relaxed)),
        counted(progress.images.load(Relaxed) as usize, "image"),
    )
}
