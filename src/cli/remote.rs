//! Inputs that are named `pypi:NAME` or by a URL: their options, downloads and cached inventories.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use indicatif::{ProgressBar, ProgressStyle};

use super::output::mention;
use super::scanner::{Scanner, is_watched};
use crate::console;
use crate::input::Input;
use crate::inventory::{Depth, Inventory, Problem, saved};
use crate::limits::Limits;
use crate::read::index::{self, Cache, Client, Fault, FaultKind, Key, Link, Platform, Python};
use crate::read::package::Arguments;
use crate::read::scan::ScanOptions;
use crate::read::storage::Bytes;
use crate::report::{plain, size};

#[derive(Args, Clone)]
#[command(next_help_heading = "Package indexes")]
pub(super) struct Indexes {
    /// Where pypi:NAME is looked up; may be repeated [default: as pip or uv is set up]
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    index_url: Vec<String>,
    /// Take wheels for this platform, such as linux_aarch64 or win_amd64 [default: this machine's]
    #[arg(long, value_name = "TAG", value_parser = |tag: &str| Platform::parse(tag).map(|it| (tag.to_owned(), it)))]
    platform: Option<(String, Platform)>,
    /// Take wheels for this Python, such as 3.12 [default: the active one]
    #[arg(long, value_name = "VERSION", value_parser = Python::parse)]
    python_version: Option<Python>,
}

impl Indexes {
    /// Each option with its values, as they may be shown.
    pub(super) fn typed(&self) -> [(&'static str, Vec<String>); 3] {
        [
            ("--index-url", self.index_url.iter().map(|url| index::shown(url)).collect()),
            ("--platform", self.platform.iter().map(|it| it.0.clone()).collect()),
            ("--python-version", self.python_version.iter().map(Python::to_string).collect()),
        ]
    }
}

pub(super) fn as_remote(path: &Path) -> Option<&str> {
    path.to_str().filter(|argument| index::is_remote(argument))
}

/// An argument as it may be shown.
pub(super) fn without_secrets(path: &Path) -> String {
    as_remote(path).map_or_else(|| path.display().to_string(), index::shown)
}

/// A scan of arguments that are remote, or some of them. One that cannot be had is a problem, as
/// a missing file is.
pub(super) fn scan(scanner: &mut Scanner, inputs: &[impl AsRef<Path>], depth: Depth) -> Inventory {
    let dependencies = std::mem::take(&mut scanner.options.dependencies);
    let all: Vec<_> =
        inputs.iter().map(AsRef::as_ref).chain(dependencies.iter().map(PathBuf::as_path)).collect();
    let scanned = Remote::new(scanner)
        .map_err(|message| Problem { path: Vec::new(), message })
        .and_then(|mut remote| {
            let source = |path| match as_remote(path) {
                Some(argument) => remote.client.resolve(argument).map(Source::Link),
                None => Ok(Source::Local(path)),
            };
            let source = |&path| {
                source(path)
                    .map_err(|message| Problem { path: vec![without_secrets(path)], message })
            };
            let sources = all.iter().map(source).collect::<Result<Vec<_>, _>>()?;
            let scanned = remote.scan(scanner, &sources, inputs.len(), depth, u64::MAX);
            scanned.map_err(|fault| Problem { path: Vec::new(), message: fault.message })
        });
    let inventory = scanned.unwrap_or_else(|problem| Inventory {
        problems: vec![problem],
        inputs: all[..inputs.len()].iter().map(|path| without_secrets(path)).collect(),
        ..scanner.scan_arguments(Arguments::of(&dependencies[..0]), depth)
    });
    scanner.options.dependencies = dependencies;
    inventory
}

enum Source<'a> {
    Local(&'a Path),
    Link(Link),
}

pub(super) struct Remote {
    pub(super) client: Client,
    cache: Cache,
    /// The size of each file that was downloaded.
    pub(super) downloads: Vec<u64>,
}

impl Remote {
    pub(super) fn new(scanner: &Scanner) -> Result<Self, String> {
        let Indexes { index_url, platform, python_version } = scanner.indexes.clone();
        let client = Client::new(&index_url, python_version, platform.map(|it| it.1))?;
        Ok(Self { client, cache: Cache::open(), downloads: Vec::new() })
    }

    /// As far as can be told without asking the server.
    pub(super) fn is_cached(&self, scanner: &Scanner, link: &Link) -> bool {
        let is_there = |hash: &String| self.cache.has(&Key::of(&[(&link.name, hash.clone())], 1));
        is_served_by_cache(&scanner.options) && link.sha256.as_ref().is_some_and(is_there)
    }

    /// One file's inventory. `FaultKind::TooLarge` means a download of more than `budget` bytes.
    pub(super) fn inventory(
        &mut self,
        scanner: &mut Scanner,
        link: Link,
        budget: u64,
    ) -> Result<Inventory, Fault> {
        self.scan(scanner, &[Source::Link(link)], 1, Depth::Bodies, budget)
    }

    /// The sources past the first `inputs` are dependencies.
    fn scan(
        &mut self,
        scanner: &mut Scanner,
        sources: &[Source],
        inputs: usize,
        depth: Depth,
        budget: u64,
    ) -> Result<Inventory, Fault> {
        let Some(key) = self.key(&scanner.options, sources, inputs) else {
            return self.download_and_scan(scanner, sources, inputs, depth, budget);
        };
        let mut inventory = match self.cache.load(&key) {
            Some(inventory) => inventory,
            None => {
                // Read in full, so that the entry serves every later command.
                let asked = scanner.options.clone();
                scanner.options.exclude.clear();
                scanner.options.only_for.clear();
                let scanned =
                    self.download_and_scan(scanner, sources, inputs, Depth::Bodies, budget);
                scanner.options = asked;
                let inventory = scanned?;
                // A problem may be this run's own, such as a full disk or a lowered limit.
                if inventory.problems.is_empty()
                    && let Err(cause) = self.cache.store(&key, &inventory)
                {
                    let message = format!("not cached, so it will be downloaded again: {cause}");
                    mention(&[], &[Problem { path: Vec::new(), message }]);
                }
                inventory
            }
        };
        inventory.truncate(depth.max(Depth::Names));
        Ok(saved::without(inventory, &scanner.options.exclude))
    }

    /// `None` if the scan needs more than an inventory holds, or some file has no identity.
    fn key(&self, options: &ScanOptions, sources: &[Source], inputs: usize) -> Option<Key> {
        if !is_served_by_cache(options) {
            return None;
        }
        let mut files = Vec::new();
        for source in sources {
            let Source::Link(link) = source else { return None };
            files.push((&*link.name, self.client.identity(link)?));
        }
        Some(Key::of(&files, inputs))
    }

    fn download_and_scan(
        &mut self,
        scanner: &mut Scanner,
        sources: &[Source],
        inputs: usize,
        depth: Depth,
        budget: u64,
    ) -> Result<Inventory, Fault> {
        let mut files = Vec::new();
        for source in sources {
            if let Source::Link(link) = source {
                files.push(self.download(link, scanner.options.limits.download_bytes, budget)?);
            }
        }
        let mut files = files.iter();
        let mut all: Vec<_> = sources
            .iter()
            .filter_map(|source| match source {
                Source::Local(path) => Some(Input::of(path)),
                Source::Link(link) => Some(Input::Bytes(&link.name, files.next()?)),
            })
            .collect();
        let dependencies = all.split_off(inputs);
        Ok(scanner.scan_arguments(Arguments { inputs: all, dependencies }, depth))
    }

    fn download(&mut self, link: &Link, limit: u64, budget: u64) -> Result<Bytes, Fault> {
        let progress = std::cell::OnceCell::new();
        let show =
            |bytes, total| progress.get_or_init(|| show_progress(link, total)).set_position(bytes);
        let downloaded = self.client.download(link, limit.min(budget), &show);
        progress.get().inspect(|bar| bar.finish_and_clear());
        match downloaded {
            Err(fault) if fault.kind == FaultKind::TooLarge && limit < budget => {
                Err(Limits::refusal(&link.url, "download-bytes", limit).into())
            }
            downloaded => downloaded.inspect(|bytes| self.downloads.push(bytes.len() as u64)),
        }
    }
}

fn is_served_by_cache(options: &ScanOptions) -> bool {
    let ScanOptions { with_libs, resources, weighing, sink, dependencies, .. } = options;
    !(*with_libs || *resources || weighing.is_some() || sink.is_some()) && dependencies.is_empty()
}

/// A line for the log, and on a terminal a bar.
fn show_progress(link: &Link, total: Option<u64>) -> ProgressBar {
    let weight = total.map(|bytes| format!(" ({})", size(bytes))).unwrap_or_default();
    console::remark(|out| writeln!(out, "downloading {}{weight}", plain(&link.name)));
    let bar = if total.is_some() { "{wide_bar} {percent}% " } else { "" };
    match ProgressStyle::with_template(&format!(
        "{bar}{{decimal_bytes}}, {{decimal_bytes_per_sec}}"
    )) {
        Ok(style) if is_watched() => ProgressBar::new(total.unwrap_or(0)).with_style(style),
        _ => ProgressBar::hidden(),
    }
}
