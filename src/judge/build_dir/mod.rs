//! The targets that a build directory asked for, and the sources that were built otherwise.

mod compile_commands;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::arch::dialect::{self, TargetList, Variable};
use crate::arch::{Selector, Target, Vendor};
use crate::inventory::Problem;
use crate::judge::check::{Level, Remark, Rule, Violation};
use crate::text_file::read_text;
use compile_commands::{SourceFile, Toolchain};

const COMMANDS: &str = "compile_commands.json";
const CACHE: &str = "CMakeCache.txt";
/// Sources named under one finding; the rest are counted.
const CAUSES_SHOWN: usize = 3;

/// Cache variables by vendor. Where several are set, the first is the one that builds obey.
const CACHE_VARIABLES: [&[&str]; 3] = [
    &["TORCH_CUDA_ARCH_LIST", "CMAKE_CUDA_ARCHITECTURES"],
    &["PYTORCH_ROCM_ARCH", "GPU_TARGETS", "AMDGPU_TARGETS", "CMAKE_HIP_ARCHITECTURES"],
    &["ACPP_TARGETS", "HIPSYCL_TARGETS"],
];

#[derive(Clone, Debug)]
pub(crate) struct BuildDir {
    /// The file that was read.
    pub(crate) file: String,
    /// The error says why the directory gives no explicit list.
    pub(crate) targets: Result<Vec<Target>, String>,
    causes: Vec<Cause>,
    /// By file name, which is all that a binary tells: each path, and its CMake target.
    sources: BTreeMap<String, Vec<(String, Option<String>)>>,
}

/// A source that was not built like the others, or not as its options suggest.
#[derive(Clone, Debug)]
struct Cause {
    source: String,
    lacks: Vec<Target>,
    extra: Vec<Target>,
    /// Follows the source's name: "was built for sm_75, unlike ...".
    remark: String,
}

impl BuildDir {
    pub(crate) fn open(given: &Path) -> Result<Self, String> {
        let names_file = given.is_file() && (given.ends_with(COMMANDS) || given.ends_with(CACHE));
        let folder = given.parent().filter(|_| names_file).unwrap_or(given);
        let (commands, cache) = (folder.join(COMMANDS), folder.join(CACHE));
        let cached = cache.is_file().then(|| read_text(&cache, 64 << 20)).transpose()?;
        let cached = cached.map(|text| cached_targets(&text));
        let sources = commands.is_file().then(|| compile_commands::read(&commands)).transpose()?;
        match (sources, cached) {
            (Some(sources), cached) if !sources.is_empty() => {
                let cached = cached.and_then(Result::ok).unwrap_or_default();
                Ok(Self::from_sources(commands.display().to_string(), &sources, &cached))
            }
            (_, Some(targets)) => {
                let file = cache.display().to_string();
                let targets = targets.map_err(|error| format!("{file}: {error}"));
                Ok(Self { file, targets, causes: Vec::new(), sources: BTreeMap::new() })
            }
            (Some(_), None) => Err(format!("{} compiles no GPU code", commands.display())),
            (None, None) => Err(format!(
                "{} is not a folder with {COMMANDS} or {CACHE}; CMake writes the first with \
                 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                given.display()
            )),
        }
    }

    fn from_sources(file: String, sources: &[SourceFile], cached: &[Target]) -> Self {
        let mut toolchains: BTreeMap<Toolchain, Vec<&SourceFile>> = BTreeMap::new();
        for source in sources {
            toolchains.entry(source.toolchain).or_default().push(source);
        }
        let (mut lists, mut causes) = (Vec::new(), Vec::new());
        for sources in toolchains.values() {
            let usual = usual_targets(sources, cached);
            let known = usual.as_deref().unwrap_or_default();
            causes.extend(sources.iter().filter_map(|source| Cause::of(source, known)));
            lists.push(usual.map_err(|error| format!("{file}: {error}")));
        }
        let targets = lists.into_iter().collect::<Result<Vec<_>, _>>().map(|lists| {
            let mut targets = lists.concat();
            targets.sort();
            targets.dedup();
            targets
        });
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for SourceFile { name, cmake_target, .. } in sources {
            by_name
                .entry(file_name(name).to_owned())
                .or_default()
                .push((name.clone(), cmake_target.clone()));
        }
        Self { file, targets, causes, sources: by_name }
    }

    /// Where a source file lies. Of several with its name, it is the one that was built otherwise.
    fn locate(&self, name: &str) -> Option<Remark> {
        let namesakes = self.sources.get(name)?;
        let is_odd =
            |(path, _): &&(String, _)| self.causes.iter().any(|cause| cause.source == *path);
        let mut likely = namesakes.iter().filter(|it| namesakes.len() == 1 || is_odd(it));
        let (path, cmake_target) = likely.next().filter(|_| likely.next().is_none())?.clone();
        Some(Remark::Compiled { name: name.to_owned(), path, cmake_target })
    }

    /// Names the sources behind each violation, and gives a note for those that explain none.
    pub(crate) fn explain(&self, violations: &mut [Violation]) -> Vec<Problem> {
        let mut mentioned = vec![false; self.causes.len()];
        for violation in violations {
            let names: BTreeSet<_> =
                violation.kernels.iter().map(|it| violation.source_of(it)).collect();
            violation.remarks.extend(names.iter().flatten().filter_map(|name| self.locate(name)));
            if violation.level == Level::Note {
                continue;
            }
            let mut found: Vec<_> =
                (0..self.causes.len()).filter(|&at| self.causes[at].explains(violation)).collect();
            let is_named = |at: &usize| names.contains(&Some(file_name(&self.causes[*at].source)));
            if found.iter().any(is_named) {
                found.retain(is_named);
            }
            found.iter().for_each(|&at| mentioned[at] = true);
            for Cause { source, remark, .. } in
                found.iter().take(CAUSES_SHOWN).map(|&at| &self.causes[at])
            {
                violation
                    .remarks
                    .push(Remark::Cause { source: source.clone(), remark: remark.clone() });
            }
            if let count @ 1.. = found.len().saturating_sub(CAUSES_SHOWN) {
                violation.remarks.push(Remark::MoreCauses { count, file: self.file.clone() });
            }
        }
        let mut unexplained: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (cause, _) in self.causes.iter().zip(mentioned).filter(|(_, mentioned)| !mentioned) {
            unexplained.entry(&cause.remark).or_default().push(&cause.source);
        }
        let note = |(remark, sources): (&str, Vec<&str>)| {
            let message = match sources.len() - 1 {
                0 => remark.to_owned(),
                more => format!("{remark} (and so {more} more)"),
            };
            Problem { path: vec![sources[0].to_owned()], message }
        };
        unexplained.into_iter().map(note).collect()
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Whether a finding about `target` can come from not building `lacking`.
fn concerns(lacking: Target, target: Target) -> bool {
    match (lacking, target) {
        (Target::Sm(built), Target::Sm(asked)) => built.major() == asked.major(),
        (Target::Nvptx64 | Target::Amdgcn | Target::Spir64Gen, _) => {
            lacking.vendor() == target.vendor()
        }
        _ => Selector(lacking).covers(target),
    }
}

/// The list that most sources use. The cache settles a tie, and wins if most use a part of its list.
fn usual_targets(sources: &[&SourceFile], cached: &[Target]) -> Result<Vec<Target>, String> {
    let mut uses: BTreeMap<&[Target], usize> = BTreeMap::new();
    for targets in sources.iter().filter_map(|source| source.targets.as_deref().ok()) {
        *uses.entry(targets).or_default() += 1;
    }
    let is_cached = |targets: &[Target]| {
        let vendors: Vec<Vendor> = targets.iter().map(|target| target.vendor()).collect();
        cached.iter().filter(|target| vendors.contains(&target.vendor())).eq(targets)
    };
    let commonest =
        uses.iter().max_by_key(|&(targets, count)| (count, is_cached(targets), targets.len()));
    let Some((&commonest, _)) = commonest else {
        let reason = sources[0].targets.clone().err().unwrap_or_default();
        return Err(format!("{}: {reason}", sources[0].name));
    };
    let is_wider = |targets: &[Target]| commonest.iter().all(|target| targets.contains(target));
    let wider = uses.keys().copied().find(|targets| is_cached(targets) && is_wider(targets));
    Ok(wider.unwrap_or(commonest).to_vec())
}

impl Cause {
    fn explains(&self, violation: &Violation) -> bool {
        match (violation.kind.rule, violation.target) {
            (Rule::UnexpectedTarget, Some(target)) => self.extra.contains(&target),
            (Rule::NoForwardPtx | Rule::SizeBudget | Rule::StaleWaiver, _) => false,
            (_, Some(target)) => self.lacks.iter().any(|&lack| concerns(lack, target)),
            (Rule::MissingKernel | Rule::NoDeviceCode, None) => !self.lacks.is_empty(),
            (_, None) => false,
        }
    }

    fn of(source: &SourceFile, usual: &[Target]) -> Option<Self> {
        let meant = source.targets.as_deref().unwrap_or_default();
        let built = |target: &Target| meant.contains(target) && !source.dropped.contains(target);
        let lacks: Vec<_> = usual.iter().copied().filter(|target| !built(target)).collect();
        let extra: Vec<_> =
            meant.iter().copied().filter(|target| !usual.contains(target)).collect();
        let remark = if !source.dropped.is_empty() {
            let dropped = dialect::spell(&source.dropped);
            format!("repeats -fsycl-targets; only the last counts, which drops {dropped}")
        } else if source.empty_offload_arch {
            "has an empty --offload-arch=; was a variable unset?".to_owned()
        } else if lacks.is_empty() && extra.is_empty() {
            return None;
        } else if meant.is_empty() {
            format!("was built without an explicit list, the others for {}", dialect::spell(usual))
        } else {
            format!(
                "was built for {}, the others for {}",
                dialect::spell(meant),
                dialect::spell(usual)
            )
        };
        Some(Self { source: source.name.clone(), lacks, extra, remark })
    }
}

fn cached_targets(cache: &str) -> Result<Vec<Target>, String> {
    let value = |name: &str| {
        let typed = cache.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
        Some(typed.split_once('=')?.1.trim()).filter(|value| !value.is_empty())
    };
    let mut list = TargetList::default();
    for names in CACHE_VARIABLES {
        let set = names.iter().find_map(|name| Variable::named(name).zip(value(name)));
        if let Some((variable, value)) = set {
            list.merge(variable.parse(value)?);
        }
    }
    for name in ["CMAKE_CXX_FLAGS", "CMAKE_CUDA_FLAGS", "CMAKE_HIP_FLAGS"] {
        let words = dialect::words(value(name).unwrap_or_default())?;
        list.merge(dialect::Compilation::read(&words)?.list);
    }
    if list.targets.is_empty() {
        return Err("no variable names a GPU target; configure with \
                    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, or pass --expect"
            .into());
    }
    Ok(list.targets)
}
