//! What a project promises, from a policy file, a build directory and flags.

mod accepted;
mod budget;
mod file;
mod gap;
mod init;
mod judging;
mod near_miss;
mod scope;
mod source;
mod waiver;

use std::path::PathBuf;

use file::{Indexes, PolicyFile};
pub(crate) use init::{Update, init, update};
use scope::{Scope, Set};

use crate::arch::dialect::{self, TargetList};
use crate::arch::{Driver, Gpu};
use crate::judge::build_dir::BuildDir;
use crate::judge::check::{Level, Rule};
use crate::pattern::Pattern;
use crate::read::build_dir;
use crate::read::scan::ScanOptions;

/// The options of `check` and `diff`, as typed. They override the policy file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Flags {
    pub(crate) expect: Vec<String>,
    pub(crate) gpus: Vec<String>,
    pub(crate) drivers: Vec<String>,
    pub(crate) kernels: Vec<String>,
    /// `--strict` or `--lenient`.
    pub(crate) strict: Option<bool>,
    pub(crate) deny: Vec<Rule>,
    pub(crate) allow: Vec<Rule>,
    pub(crate) policy: Option<PathBuf>,
    pub(crate) no_policy: bool,
    pub(crate) build_dir: Option<PathBuf>,
    pub(crate) cmake_cache: Option<PathBuf>,
    pub(crate) dependencies: Vec<PathBuf>,
}

/// What a build must support. The default asks only that it be consistent with itself.
///
/// ```no_run
/// use fatscope::{Policy, Verdict, scan};
///
/// let policy = Policy::from_toml(r#"gpus = ["A100", "H100"]"#)?;
/// let report = policy.check(&scan(&["dist"], &policy.scan_options()));
/// assert_eq!(report.verdict(), Verdict::Pass);
/// # Ok::<(), fatscope::PolicyError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Policy {
    file: PolicyFile,
    indexes: Indexes,
    flags: Scope,
    /// The file's top level with the flags laid over it.
    scope: Scope,
    /// `--kernel`.
    kernels: Vec<Pattern>,
    build_dir: Option<BuildDir>,
    /// How the expected targets were read.
    expectation: Option<String>,
}

/// A mistake in a policy. Prints with its line and, where there is one, a suggestion.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(String);

impl Policy {
    /// Reads the text of a `fatscope.toml`, or of a `pyproject.toml` with `[tool.fatscope]`.
    pub fn from_toml(text: &str) -> Result<Self, PolicyError> {
        let file = PolicyFile::parse("fatscope.toml", text).map_err(PolicyError)?;
        Self::new(file.unwrap_or_default(), &Flags::default()).map_err(PolicyError)
    }

    /// Finds and validates the policy, before anything is scanned. The error is ready to print.
    pub(crate) fn load(flags: &Flags) -> Result<Self, String> {
        let file = match &flags.policy {
            Some(path) => PolicyFile::open(path)?,
            None if flags.no_policy => PolicyFile::default(),
            None => PolicyFile::find()?,
        };
        Self::new(file, flags)
    }

    fn new(mut file: PolicyFile, flags: &Flags) -> Result<Self, String> {
        let mut list = TargetList::default();
        for read in read_each("--expect", &flags.expect, dialect::parse)? {
            list.merge(read);
        }
        let build = flags.build_dir.as_deref().map(build_dir::read).transpose()?;
        let cache = flags.cmake_cache.as_deref().map(build_dir::read_cache).transpose()?;
        let build_dir = BuildDir::new(&list, build, cache)?;
        let (targets, source) = match &build_dir {
            Some(build_dir) => (build_dir.targets.clone(), build_dir.origin.clone()),
            None if list.targets.is_empty() => (Vec::new(), format!("from {}", file.name)),
            None => (list.targets.clone(), format!("read as {}", list.dialect())),
        };
        file.exclude.extend(build_dir.iter().flat_map(|it| it.scratch.clone()));
        if let Some(rule) = flags.deny.iter().find(|rule| flags.allow.contains(rule)) {
            return Err(format!("{rule} is given to both --deny and --allow"));
        }
        let level = |value| move |&rule| (rule, Set { value, line: None });
        let denied = flags.deny.iter().map(level(Some(Level::Error)));
        let flagged = Scope {
            targets: unless_empty(targets),
            gpus: unless_empty(read_each("--gpu", &flags.gpus, Gpu::parse_list)?.concat()),
            drivers: unless_empty(read_each("--driver", &flags.drivers, Driver::parse)?),
            required_kernels: None,
            strict: flags.strict,
            rules: denied.chain(flags.allow.iter().map(level(None))).collect(),
        };
        for narrower in &mut file.overrides {
            narrower.scope.rebase(&file.scope, &flagged);
        }
        file.dependencies.extend(flags.dependencies.iter().cloned());
        let mut scope = file.scope.clone();
        scope.overlay(&flagged);
        let expected =
            scope.targets.as_ref().map(|_| dialect::spell(&scope::values(&scope.targets)));
        Ok(Self {
            indexes: file.indexes(),
            file,
            flags: flagged,
            scope,
            kernels: read_each("--kernel", &flags.kernels, Pattern::new)?,
            build_dir,
            expectation: expected.map(|targets| format!("expecting {targets} ({source})")),
        })
    }

    /// How to scan for [`Policy::check`]: in full, without its excluded paths.
    pub fn scan_options(&self) -> ScanOptions {
        ScanOptions {
            exclude: self.exclude(),
            dependencies: self.dependencies(),
            ..ScanOptions::default()
        }
    }

    /// Whether it names any GPU or target.
    pub(crate) fn promises(&self) -> bool {
        self.scope.gpus.is_some() || self.scope.targets.is_some()
    }

    pub(crate) fn has_file(&self) -> bool {
        !self.file.name.is_empty()
    }

    /// Paths that the policy file excludes.
    pub(crate) fn exclude(&self) -> Vec<Pattern> {
        self.file.exclude.clone()
    }

    /// What the policy file and the flags say the inputs depend on.
    pub(crate) fn dependencies(&self) -> Vec<PathBuf> {
        self.file.dependencies.clone()
    }
}

fn read_each<T>(
    flag: &str,
    values: &[String],
    parse: fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, String> {
    values.iter().map(|text| parse(text).map_err(|error| format!("{flag}: {error}"))).collect()
}

fn unless_empty<T>(values: Vec<T>) -> Option<Vec<Set<T>>> {
    (!values.is_empty())
        .then(|| values.into_iter().map(|value| Set { value, line: None }).collect())
}
