//! What a project promises, from a policy file, a build directory and flags.

mod budget;
mod builds;
mod exception;
mod file;
mod init;
mod judging;
pub(crate) mod near_miss;
mod required;
mod scope;
mod source;

use std::collections::BTreeSet;
use std::path::PathBuf;

use builds::Placement;
use file::Indexes;
pub(crate) use file::{OWN_FILE, PYPROJECT, PolicyFile};
pub(crate) use init::{Update, init, update};
use scope::{Scope, Set};

use crate::arch::dialect::{self, TargetList};
use crate::arch::{Driver, Gpu, Target};
use crate::inventory::{Build, Cache};
use crate::judge::build_dir::BuildDir;
use crate::judge::kind::{Level, Rule};
use crate::pattern::Pattern;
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
    /// Empty until the policy meets an inventory.
    placement: Placement,
    flags: Scope,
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
        let file = PolicyFile::parse(OWN_FILE, text, "").map_err(PolicyError)?;
        Self::new(file.unwrap_or_default(), &Flags::default(), (None, None)).map_err(PolicyError)
    }

    /// Lays flags over a file. `build` and `cache` are those that they name. The error is ready to print.
    pub(crate) fn new(
        mut file: PolicyFile,
        flags: &Flags,
        (build, cache): (Option<Build>, Option<Cache>),
    ) -> Result<Self, String> {
        let mut list = TargetList::default();
        for read in read_each("--expect", &flags.expect, dialect::parse)? {
            list.merge(read);
        }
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
        for at in 0..file.overrides.len() {
            let wider = file.scope_of(file.overrides[at].build);
            file.overrides[at].scope.rebase(&wider, &flagged);
        }
        file.dependencies.extend(flags.dependencies.iter().cloned());
        let mut scope = file.scope.clone();
        scope.overlay(&flagged);
        let expected =
            scope.targets.as_ref().map(|_| dialect::spell(&scope::values(&scope.targets)));
        Ok(Self {
            indexes: file.indexes(),
            placement: Placement::default(),
            file,
            flags: flagged,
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

    /// The scopes that binaries start from: each build's, or else the top level's.
    fn base_scopes(&self) -> impl Iterator<Item = Scope> {
        let builds = (0..self.file.builds.len()).map(Some);
        builds
            .chain(self.file.builds.is_empty().then_some(None))
            .map(|build| self.base_scope(build))
    }

    fn base_scope(&self, build: Option<usize>) -> Scope {
        let mut scope = self.file.scope_of(build);
        scope.overlay(&self.flags);
        scope
    }

    /// Whether it names any GPU or target.
    pub(crate) fn promises(&self) -> bool {
        self.base_scopes().any(|scope| scope.gpus.is_some() || scope.targets.is_some())
    }

    /// The GPUs whose images are all that a check rests on; empty if it rests on others too.
    pub(crate) fn only_for(&self) -> Vec<Target> {
        let overrides = self.file.overrides.iter().map(|it| {
            let mut scope = self.base_scope(it.build);
            scope.overlay(&it.scope);
            scope
        });
        let scopes: Vec<_> = self.base_scopes().chain(overrides).collect();
        let needs_others = |scope: &Scope| {
            scope.gpus.iter().all(Vec::is_empty)
                || scope.targets.is_some()
                || scope.required_kernels.is_some()
                || scope.keeps_future()
        };
        let counts_images = self.file.required.iter().any(|it| !it.images.is_empty());
        if counts_images || !self.kernels.is_empty() || scopes.iter().any(needs_others) {
            return Vec::new();
        }
        let gpus = scopes.iter().flat_map(|scope| scope::values(&scope.gpus));
        Vec::from_iter(BTreeSet::from_iter(gpus.map(|gpu| gpu.arch)))
    }

    /// All that flags promise, with the GPUs that a build directory adds.
    fn asked(&self) -> Scope {
        let mut asked = self.flags.clone();
        let more =
            self.build_dir.iter().flat_map(BuildDir::gpus).map(|value| Set { value, line: None });
        asked.gpus.get_or_insert_default().extend(more);
        asked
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
