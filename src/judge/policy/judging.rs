//! Applies a policy to inventories, and to the violations that the rules find in them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::builds::{Placement, is_for_arm};
use super::exception::Needs;
use super::scope::{Override, Scope, Set, lines, values};
use super::{Policy, budget};
use crate::arch::{Gpu, Selector, Vendor};
use crate::inventory::{ArtifactId, Binary, Inventory};
use crate::judge::check::{Check, Report, compare};
use crate::judge::diff::Comparison;
use crate::judge::kind::{Level, Rule};
use crate::judge::loader::Goal;
use crate::judge::rules::{Budget, Demands, Idle, Violation};
use crate::judge::support::{Facts, Lines, Request, Table};
use crate::judge::wording::listed;
use crate::pattern::{PathIndex, Paths, Pattern};

/// What, beyond the top level, decides what is asked of a binary.
#[derive(Default, PartialEq, Eq, Hash)]
struct Layers {
    build: Option<usize>,
    /// Their places, in the order of the file.
    overrides: Vec<usize>,
    /// Whether a floor or a generation covers the GPUs that only Arm hosts have.
    is_for_arm: bool,
}

impl Policy {
    /// Judges an inventory that was scanned with [`Policy::scan_options`].
    pub fn check(&self, inventory: &Inventory) -> Report {
        let facts = match Facts::of(inventory) {
            Ok(facts) => facts,
            Err(problem) => return Report::of_scan(inventory).with_problem(problem),
        };
        let policy = self.placed(&facts);
        policy.examine(&facts, |check, mut violations, mut report| {
            policy.settle(&mut violations, Some(check.table));
            let lines = self.file_line().into_iter().chain(self.expectation.clone());
            report.preamble.splice(..0, lines.chain(group_lines(check.table)));
            if let Some(build_dir) = &self.build_dir {
                report.notes.extend(build_dir.explain(&mut violations));
            }
            check.report(report, &violations, &self.file.name)
        })
    }

    /// The same policy, knowing which of its builds each artifact of an inventory is.
    pub(super) fn placed(&self, inventory: &Inventory) -> Self {
        let placement = Placement::new(&self.file.builds, &self.file.required, inventory);
        Self { placement, ..self.clone() }
    }

    /// Gives `conclude` what the rules find of this policy's requests, and a report without findings.
    pub(super) fn examine<T>(
        &self,
        inventory: &Facts,
        conclude: impl for<'a> FnOnce(&Check<'a>, Vec<Violation<'a>>, Report) -> T,
    ) -> T {
        let binaries: HashMap<_, _> =
            inventory.binaries.iter().map(|it| (&it.path[..], it)).collect();
        let mut requests = HashMap::default();
        let narrowed = |path: &[String]| {
            let layers = self.layers_of(inventory, binaries.get(path)?);
            let request = |layers: &Layers| Rc::new(self.request(&self.scope_under(layers)));
            (layers != Layers::default())
                .then(|| Rc::clone(requests.entry(layers).or_insert_with_key(request)))
        };
        let is_for_arm = inventory.binaries.iter().all(is_for_arm);
        let mut top = self.scope_under(&Layers { is_for_arm, ..Layers::default() });
        if !self.file.builds.is_empty() {
            // Each build has taken over what it needs of these.
            (top.gpus, top.targets) = (None, None);
        }
        let budgets = self.budgets().map(|(build, budget)| Budget {
            artifacts: build.map(|build| self.placement.artifacts_of(build)),
            ..budget.clone()
        });
        let demands = Demands { budgets: budgets.collect() };
        let table = Table::new(inventory, self.request(&top), narrowed);
        let check = Check { table: &table, demands: &demands };
        let (mut violations, report) = check.run();
        violations.retain(|violation| self.is_asked_of_its_build(violation));
        conclude(&check, violations, report)
    }

    fn budgets(&self) -> impl Iterator<Item = &(Option<usize>, Budget)> {
        self.file.budgets.iter().filter(|it| self.placement.is_present(it.0))
    }

    /// The rules hold each build of a project to what another has, which a policy's builds are not.
    fn is_asked_of_its_build(&self, violation: &Violation) -> bool {
        if violation.subject.is_some()
            || violation.artifact.is_none()
            || self.file.builds.is_empty()
        {
            return true;
        }
        let request = self.request(&self.scope_for(violation));
        let is_asked = |goal| match goal {
            Goal::Gpu(arch) => request.gpus.iter().any(|gpu| gpu.arch == arch),
            Goal::Image(target) => request.expect.contains(&target),
            Goal::Future => true,
        };
        violation.goals().all(is_asked)
            && violation
                .pattern
                .is_none_or(|it| self.kernels.contains(it) || request.required_kernels.contains(it))
    }

    /// Whether everything was given that an entry of a build, or of the top level, may be for.
    pub(super) fn has_all_for(&self, build: Option<usize>) -> bool {
        match build {
            Some(_) => self.placement.is_present(build),
            None => self.placement.present().len() == self.file.builds.len(),
        }
    }

    /// Leaves the violations that stand, at their levels, and adds those of the policy itself.
    /// `diff` has no table.
    pub(super) fn settle(
        &self,
        violations: &mut Vec<Violation>,
        table: Option<&Table>,
    ) -> Vec<Needs> {
        self.set_levels(violations);
        let mut needs = self.excuse(violations);
        self.drop_those_turned_off(violations);
        let mut own = Vec::new();
        if let Some(table) = table {
            own = self.unmet(table, violations);
            self.set_levels(&mut own);
            needs.iter_mut().zip(self.excuse(&mut own)).for_each(|(all, more)| all.extend(more));
            let of_rows = violations.iter().take_while(|it| it.row.is_some()).count();
            violations.splice(of_rows..of_rows, own);
            own = self.idle_globs(table);
        }
        for (at, waiver) in self.file.exceptions.iter().enumerate() {
            let is_idle = needs[at].is_empty()
                && waiver.is_for_diff() == table.is_none()
                && self.has_all_for(waiver.build);
            own.extend(
                waiver.waived_rule().filter(|_| is_idle).map(|it| Idle::Waiver(it).at(waiver.line)),
            );
        }
        self.set_levels(&mut own);
        violations.extend(own);
        self.drop_those_turned_off(violations);
        needs
    }

    fn drop_those_turned_off(&self, violations: &mut Vec<Violation>) {
        violations.retain(|violation| {
            let level = self.scope_for(violation).level(violation.kind.rule).map(|it| it.value);
            violation.kind.is_persistent || level != Some(None)
        });
    }

    /// Finds what `new` lost against `old`. Both must have been scanned with kernel names.
    pub fn diff(&self, old: &Inventory, new: &Inventory) -> Report {
        let policy = self.placed(new);
        let waivers = self.file.exceptions.iter().filter(|it| it.waived_rule().is_some());
        let apart: Vec<Selector> =
            waivers.flat_map(|it| it.targets.iter().flatten().copied().map(Selector)).collect();
        let artifacts: HashMap<_, _> =
            new.binaries.iter().map(|it| (&it.path[..], it.artifact)).collect();
        let mut gpus = values(&self.flags.gpus);
        if !new.binaries.iter().any(is_for_arm) {
            gpus = Gpu::without_implied_arm(&gpus);
        }
        let promised = |path: &[String], vendor: Vendor| {
            let artifact = artifacts.get(path).copied().flatten();
            let drivers = policy.scope_at(path, artifact).drivers.into_iter().flatten();
            drivers.filter(|it| it.value.vendor() == vendor).map(|it| (it.value, it.line)).min()
        };
        let comparison = Comparison {
            // The file's GPUs are the least that is promised; a loss elsewhere still matters.
            gpus: &gpus,
            kernels: &self.kernels,
            promised: &promised,
            apart: &apart,
        };
        let mut report = compare(old, new, &comparison, &self.file.name, |violations| {
            policy.settle(violations, None);
        });
        report.preamble.extend(self.file_line());
        report
    }

    fn file_line(&self) -> Option<String> {
        (!self.file.name.is_empty()).then(|| format!("using the policy in {}", self.file.name))
    }

    fn layers(&self, path: &[String], artifact: Option<ArtifactId>) -> Layers {
        let mut overrides = self.indexes.overrides.candidates([path]);
        overrides.retain(|&at| {
            let Override { paths, build, .. } = &self.file.overrides[at];
            !path.is_empty() && self.placement.applies(*build, artifact) && paths.matches(path)
        });
        Layers { build: self.placement.build_of(artifact), overrides, is_for_arm: false }
    }

    fn layers_of(&self, inventory: &Inventory, binary: &Binary) -> Layers {
        let platform = binary.artifact.and_then(|id| inventory.artifacts[id.0].platform.as_ref());
        let is_for_arm = is_for_arm(binary) || platform.is_some_and(|it| it.ends_with("aarch64"));
        Layers { is_for_arm, ..self.layers(&binary.path, binary.artifact) }
    }

    fn scope_under(&self, layers: &Layers) -> Scope {
        let mut scope = self.base_scope(layers.build);
        layers.overrides.iter().for_each(|&at| scope.overlay(&self.file.overrides[at].scope));
        if let Some(gpus) = scope.gpus.as_mut().filter(|_| !layers.is_for_arm) {
            let kept =
                Gpu::without_implied_arm(&Vec::from_iter(gpus.iter().map(|it| it.value.clone())));
            gpus.retain(|gpu| kept.contains(&gpu.value));
        }
        scope
    }

    pub(super) fn scope_at(&self, path: &[String], artifact: Option<ArtifactId>) -> Scope {
        self.scope_under(&Layers { is_for_arm: true, ..self.layers(path, artifact) })
    }

    pub(super) fn scope_for(&self, violation: &Violation) -> Scope {
        self.scope_at(violation.place(), violation.artifact)
    }

    pub(super) fn required_kernels(&self, violation: &Violation) -> Vec<Pattern> {
        values(&self.scope_for(violation).required_kernels)
    }

    fn request(&self, scope: &Scope) -> Request {
        let (mut expect, mut gpus) = (values(&scope.targets), values(&scope.gpus));
        expect.sort();
        expect.dedup();
        gpus.extend(self.build_dir.iter().flat_map(|it| it.gpus()));
        let mut seen = HashSet::default();
        gpus.retain(|gpu| seen.insert(gpu.name.clone()));
        let goals = [
            lines(&scope.targets, |&it| Goal::Image(it)),
            lines(&scope.gpus, |it| Goal::Gpu(it.arch)),
        ];
        Request {
            expect,
            gpus,
            drivers: values(&scope.drivers),
            kernels: self.kernels.clone(),
            required_kernels: values(&scope.required_kernels),
            strict: scope.strict,
            denies_stubs: scope
                .level(Rule::HollowKernel)
                .is_some_and(|it| it.value == Some(Level::Error)),
            is_spared: false,
            lines: Lines {
                goals: goals.concat(),
                drivers: lines(&scope.drivers, |&driver| driver),
                patterns: lines(&scope.required_kernels, Pattern::clone),
            },
        }
    }

    fn set_levels(&self, violations: &mut [Violation]) {
        for violation in violations {
            let scope = self.scope_for(violation);
            if let Some(&Set { value: Some(level), line }) = scope.level(violation.kind.rule)
                && level != violation.level
            {
                (violation.level, violation.line) = (level, line.or(violation.line));
            }
        }
    }

    /// The overrides, budgets and gaps that match nothing, and so would quietly do nothing.
    fn idle_globs<'a>(&self, table: &Table) -> Vec<Violation<'a>> {
        let (file, inventory, mut idle) = (&self.file, table.inventory(), Vec::new());
        let overrides = file.overrides.iter().filter(|it| self.placement.is_present(it.build));
        let gaps = file
            .exceptions
            .iter()
            .filter(|it| it.waived_rule().is_none() && self.has_all_for(it.build));
        let mut add = |globs: Vec<(&str, usize)>, name: fn(String) -> Idle| {
            idle.extend(globs.into_iter().map(|(glob, line)| name(glob.to_owned()).at(line)));
        };
        let overrides = overrides.map(|it| (&it.paths, it.line));
        add(unmatched(table, overrides, Pattern::matches_path), Idle::Override);
        let gaps = gaps.map(|it| (&it.paths, it.line));
        add(unmatched(table, gaps, Pattern::matches_path_end), Idle::Gaps);
        for (build, budget) in self.budgets() {
            let idle_part =
                budget::idle_part(budget, inventory, |it| self.placement.applies(*build, it));
            idle.extend(idle_part.map(|part| Idle::Budget(part).at(budget.line)));
        }
        // What could not be read may have matched.
        idle.retain(|_| table.is_complete());
        idle
    }
}

/// Says which GPUs each floor, range or generation was taken for.
fn group_lines(table: &Table) -> impl Iterator<Item = String> + use<> {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    for gpu in table.requests.iter().flat_map(|request| &request.gpus) {
        gpu.group.iter().for_each(|it| _ = groups.entry(it.clone()).or_default().insert(gpu.arch));
    }
    groups.into_iter().map(|(group, gpus)| format!("{group} covers {}", listed(gpus)))
}

/// The globs that match no binary, each once and with its line.
pub(super) fn unmatched<'p>(
    table: &Table,
    entries: impl Iterator<Item = (&'p Paths, usize)>,
    matches: fn(&Pattern, &[String]) -> bool,
) -> Vec<(&'p str, usize)> {
    let mut seen = HashSet::default();
    let globs = entries.flat_map(|(paths, line)| paths.globs().iter().map(move |it| (it, line)));
    let mut globs: Vec<_> = globs.filter(|it| seen.insert(it.0.as_str())).map(Some).collect();
    let index = PathIndex::new(globs.iter().flatten().map(|it| std::slice::from_ref(it.0)));
    for subject in table.subjects().filter(|_| !seen.is_empty()) {
        let paths = || subject.binaries().map(|it| &it.path[..]).chain([&subject.path[..]]);
        for at in index.candidates(paths()) {
            globs[at].take_if(|(glob, _)| paths().any(|path| matches(glob, path)));
        }
    }
    globs.into_iter().flatten().map(|(glob, line)| (glob.as_str(), line)).collect()
}
