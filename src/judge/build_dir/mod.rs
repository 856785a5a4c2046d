//! The targets that a build directory asked for, and the sources that were built otherwise.
//!
//! The expected list is the one that most sources of each toolchain were compiled with. To that
//! comes whatever the user asked CMake for and the project did not pass on (`requests`).

mod requests;

use std::collections::{BTreeMap, BTreeSet};

use crate::arch::dialect::{self, TargetList};
use crate::arch::{Gpu, Selector, Target, Vendor};
use crate::inventory::{Build, Cache, Problem, SourceFile, Toolchain};
use crate::judge::check::{Level, Rule};
use crate::judge::loader::{Module, Subject, expected};
use crate::judge::rules::{Remark, Violation};
use crate::judge::wording::base_name;
use crate::pattern::Pattern;
use requests::Rewrite;

/// Sources named under one finding; the rest are counted.
const CAUSES_SHOWN: usize = 3;

#[derive(Clone, Debug, Default)]
pub(crate) struct BuildDir {
    /// What to expect: `--expect` or the directory's own list, and what the cache adds to it.
    pub(crate) targets: Vec<Target>,
    /// Where that list comes from: "from build/compile_commands.json".
    pub(crate) origin: String,
    /// The build system's own folders, which are no part of the product.
    pub(crate) scratch: Vec<Pattern>,
    commands: String,
    cache: String,
    rewrites: Vec<Rewrite>,
    causes: Vec<Cause>,
    /// By file name, which is all that a binary tells: each path, and its CMake target.
    sources: BTreeMap<String, Vec<(String, Option<String>)>>,
}

/// A source that was not built like the others, or not as its options suggest.
#[derive(Clone, Debug)]
struct Cause {
    source: String,
    built: Vec<Target>,
    lacks: Vec<Target>,
    extra: Vec<Target>,
    /// Follows the source's name: "was built for sm_75, unlike ...".
    remark: String,
}

impl BuildDir {
    /// With `expect`, the directory only supplies causes, and just `cache` is compared with it.
    /// The error says why there is no explicit list.
    pub(crate) fn new(
        expect: &TargetList,
        build: Option<Build>,
        cache: Option<Cache>,
    ) -> Result<Option<Self>, String> {
        if build.is_none() && cache.is_none() {
            return Ok(None);
        }
        let build = build.unwrap_or_default();
        let scratch = build.scratch.iter().filter_map(|name| Pattern::new(name).ok()).collect();
        let mut dir = Self { scratch, commands: build.commands, ..Self::default() };
        let own_cache = cache.as_ref().or(build.cache.as_ref());
        let compiled = dir.add_sources(&build.sources, own_cache);
        if !expect.targets.is_empty() {
            dir.targets.clone_from(&expect.targets);
            dir.origin = format!("read as {}", expect.dialect());
            cache.iter().for_each(|cache| dir.compare(cache, expect.is_for_sycl(), false));
        } else if let Some(cache) = own_cache.filter(|_| build.sources.is_empty()) {
            dir.targets = listed_in(cache).map_err(|error| format!("{}: {error}", cache.file))?;
            dir.origin = format!("from {}", cache.file);
        } else {
            (dir.targets, dir.origin) = (compiled?, format!("from {}", dir.commands));
            let is_sycl = build.sources.iter().any(|it| it.toolchain == Toolchain::Sycl);
            own_cache.iter().for_each(|cache| dir.compare(cache, is_sycl, true));
        }
        if dir.targets.is_empty() {
            return Err(format!("{} compiles no GPU code", dir.commands));
        }
        Ok(Some(dir))
    }

    /// The GPUs that the cache's lists would serve, where no target can ask for them.
    pub(crate) fn gpus(&self) -> impl Iterator<Item = Gpu> {
        self.rewrites.iter().flat_map(|rewrite| rewrite.gpus.clone())
    }

    fn compare(&mut self, cache: &Cache, is_sycl: bool, is_whole: bool) {
        let rewrite = |list| Rewrite::of(list, &self.targets, is_sycl, is_whole);
        self.rewrites = cache.lists.iter().filter_map(rewrite).collect();
        self.cache.clone_from(&cache.file);
        let added: Vec<_> = self.rewrites.iter().flat_map(|it| it.targets.clone()).collect();
        if !added.is_empty() {
            self.targets = sorted([added, std::mem::take(&mut self.targets)].concat());
            self.origin += &format!(", with what {} asks for", cache.file);
        }
    }

    /// Gives the usual targets of every toolchain.
    fn add_sources(
        &mut self,
        sources: &[SourceFile],
        cache: Option<&Cache>,
    ) -> Result<Vec<Target>, String> {
        let cached = cache.and_then(|cache| listed_in(cache).ok()).unwrap_or_default();
        let mut toolchains: BTreeMap<Toolchain, Vec<&SourceFile>> = BTreeMap::new();
        for source in sources {
            toolchains.entry(source.toolchain).or_default().push(source);
            let namesakes = self.sources.entry(base_name(&source.name).to_owned()).or_default();
            namesakes.push((source.name.clone(), source.cmake_target.clone()));
        }
        let mut lists = Vec::new();
        for sources in toolchains.values() {
            let usual = usual_targets(sources, &cached);
            let known = usual.as_deref().unwrap_or_default();
            self.causes.extend(sources.iter().filter_map(|source| Cause::of(source, known)));
            lists.push(usual.map_err(|error| format!("{}: {error}", self.commands)));
        }
        Ok(sorted(lists.into_iter().collect::<Result<Vec<_>, _>>()?.concat()))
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

    /// Whether a unit names the source or, naming none of this build, has what it was built for.
    fn may_be_from(&self, module: &Module, cause: &Cause) -> bool {
        match module.unit.source.as_deref().filter(|name| self.sources.contains_key(*name)) {
            Some(name) => name == base_name(&cause.source),
            None => cause
                .built
                .iter()
                .all(|&it| module.all_images().any(|image| expected::meets(image, it))),
        }
    }

    /// Names the sources behind each violation, and gives a note for those that explain none.
    pub(crate) fn explain(&self, violations: &mut Vec<Violation>) -> Vec<Problem> {
        // A list promises only the GPUs that the binaries' host can have.
        let is_added = |target| self.rewrites.iter().any(|rewrite| rewrite.asks_for(target));
        violations.retain(|it| !(it.kind.name == "other-host" && it.target.is_some_and(is_added)));
        let mut mentioned = vec![false; self.causes.len()];
        for violation in violations {
            let names: BTreeSet<_> =
                violation.kernels.iter().map(|it| violation.source_of(it)).collect();
            violation.remarks.extend(names.iter().flatten().filter_map(|name| self.locate(name)));
            if violation.level == Level::Note {
                continue;
            }
            let targets: Vec<_> = violation.goals().filter_map(|goal| goal.target()).collect();
            for rewrite in &self.rewrites {
                if targets.iter().any(|&target| rewrite.asks_for(target)) {
                    let (cache, remark) = (self.cache.clone(), rewrite.remark());
                    violation.remarks.push(Remark::Rewritten { cache, remark });
                }
            }
            let modules = violation.subject.map(|it| concerned(it, violation)).unwrap_or_default();
            let is_behind = |cause: &Cause| match &modules[..] {
                [] => cause.built.is_empty(),
                modules => modules.iter().any(|module| self.may_be_from(module, cause)),
            };
            let is_cause =
                |&at: &usize| self.causes[at].explains(violation) && is_behind(&self.causes[at]);
            let mut found: Vec<_> = (0..self.causes.len()).filter(is_cause).collect();
            let is_named = |at: &usize| names.contains(&Some(base_name(&self.causes[*at].source)));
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
                violation.remarks.push(Remark::MoreCauses { count, file: self.commands.clone() });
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
        let harmless = self.rewrites.iter().filter(|rewrite| rewrite.is_harmless());
        let respelt = harmless
            .map(|rewrite| Problem { path: vec![self.cache.clone()], message: rewrite.remark() });
        unexplained.into_iter().map(note).chain(respelt).collect()
    }
}

/// The units that hold a violation's kernels, or else all of its subject's.
fn concerned<'a>(subject: &'a Subject<'a>, violation: &Violation) -> Vec<&'a Module<'a>> {
    let own: BTreeSet<_> = violation.slots().map(|slot| subject.slots[slot].module).collect();
    match own.is_empty() {
        true => subject.modules.iter().collect(),
        false => own.into_iter().map(|id| &subject.modules[id]).collect(),
    }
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
        // Most of a project may be for the CPU alone.
        *uses.entry(targets).or_default() += usize::from(!targets.is_empty());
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
        } else if source.targets.as_ref().is_ok_and(Vec::is_empty) {
            format!("was built for the CPU alone, the others for {}", dialect::spell(usual))
        } else if meant.is_empty() {
            format!("was built without an explicit list, the others for {}", dialect::spell(usual))
        } else {
            format!(
                "was built for {}, the others for {}",
                dialect::spell(meant),
                dialect::spell(usual)
            )
        };
        let built = meant.iter().copied().filter(built).collect();
        Some(Self { source: source.name.clone(), built, lacks, extra, remark })
    }
}

/// All that a cache's lists name.
fn listed_in(cache: &Cache) -> Result<Vec<Target>, String> {
    let lists = cache.lists.iter().map(|list| list.targets.clone());
    match sorted(lists.collect::<Result<Vec<_>, _>>()?.concat()) {
        targets if targets.is_empty() => Err("no variable names a GPU target; configure with \
                                              -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, or pass --expect"
            .into()),
        targets => Ok(targets),
    }
}

fn sorted(mut targets: Vec<Target>) -> Vec<Target> {
    targets.sort();
    targets.dedup();
    targets
}
