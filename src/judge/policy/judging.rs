//! Applies a policy to inventories, and to the violations that the rules find in them.

use std::rc::Rc;

use foldhash::HashMap;

use super::scope::{Scope, Set, lines, values};
use super::{Policy, accepted, gap};
use crate::arch::{Selector, Vendor};
use crate::inventory::Inventory;
use crate::judge::check::{Check, Report, compare};
use crate::judge::diff::Comparison;
use crate::judge::loader::Goal;
use crate::judge::rules::{Idle, Violation};
use crate::judge::support::{Facts, Lines, Request, Table};
use crate::pattern::{PathIndex, Pattern, any_matches_kernel};

impl Policy {
    /// Judges an inventory that was scanned with [`Policy::scan_options`].
    pub fn check(&self, inventory: &Inventory) -> Report {
        let facts = match Facts::of(inventory) {
            Ok(facts) => facts,
            Err(problem) => return Report::of_scan(inventory).with_problem(problem),
        };
        self.examine(&facts, |examination, mut violations, mut report| {
            report
                .preamble
                .splice(..0, self.file_line().into_iter().chain(self.expectation.clone()));
            if let Some(build_dir) = &self.build_dir {
                report.notes.extend(build_dir.explain(&mut violations));
            }
            examination.report(report, &violations, &self.file.name)
        })
    }

    /// Gives `conclude` the violations that stand under this policy, and a report without findings.
    pub(super) fn examine<T>(
        &self,
        facts: &Facts,
        conclude: impl for<'a> FnOnce(&Check<'a>, Vec<Violation<'a>>, Report) -> T,
    ) -> T {
        let mut requests = HashMap::default();
        let narrowed = |path: &[String]| {
            let overrides = self.overrides_for(path);
            let request = |places: &Vec<usize>| Rc::new(self.request(&self.scope_under(places)));
            (!overrides.is_empty())
                .then(|| Rc::clone(requests.entry(overrides).or_insert_with_key(request)))
        };
        let table = Table::new(facts, self.request(&self.scope), narrowed);
        let examination = Check { table: &table, demands: &self.file.demands };
        let (mut violations, report) = examination.run();
        self.set_levels(&mut violations);
        // The gaps count all kernels, and say nothing of the few that --kernel picks.
        if self.kernels.is_empty() {
            accepted::accept(&self.file.accepted, &self.indexes.accepted, &mut violations);
            gap::accept(&self.file.gaps, &self.indexes.gaps, &mut violations, |violation| {
                let globs = self.required_kernels(violation);
                !globs.is_empty()
                    && violation.names().iter().any(|it| any_matches_kernel(&globs, it))
            });
        }
        let mut stale = self.waive(&mut violations, false);
        stale.extend(self.idle_globs(&table));
        self.finish(&mut violations, stale);
        conclude(&examination, violations, report)
    }

    /// Finds what `new` lost against `old`. Both must have been scanned with kernel names.
    pub fn diff(&self, old: &Inventory, new: &Inventory) -> Report {
        let apart: Vec<Selector> =
            self.file.waivers.iter().flat_map(|it| it.targets.clone()).collect();
        let promised = |path: &[String], vendor: Vendor| {
            let drivers = self.scope_for(path).drivers.into_iter().flatten();
            drivers.filter(|it| it.value.vendor() == vendor).map(|it| (it.value, it.line)).min()
        };
        let comparison = Comparison {
            // The file's GPUs are the least that is promised; a loss elsewhere still matters.
            gpus: &values(&self.flags.gpus),
            kernels: &self.kernels,
            promised: &promised,
            apart: &apart,
        };
        let mut report = compare(old, new, &comparison, &self.file.name, |violations| {
            self.set_levels(violations);
            let stale = self.waive(violations, true);
            self.finish(violations, stale);
        });
        report.preamble.extend(self.file_line());
        report
    }

    fn file_line(&self) -> Option<String> {
        (!self.file.name.is_empty()).then(|| format!("using the policy in {}", self.file.name))
    }

    /// The places of the overrides that apply to a path, in the order of the file.
    fn overrides_for(&self, path: &[String]) -> Vec<usize> {
        let mut places = self.indexes.overrides.candidates([path]);
        places.retain(|&at| !path.is_empty() && self.file.overrides[at].paths.matches(path));
        places
    }

    fn scope_under(&self, overrides: &[usize]) -> Scope {
        let mut scope = self.scope.clone();
        overrides.iter().for_each(|&at| scope.overlay(&self.file.overrides[at].scope));
        scope
    }

    fn scope_for(&self, path: &[String]) -> Scope {
        self.scope_under(&self.overrides_for(path))
    }

    fn required_kernels(&self, violation: &Violation) -> Vec<Pattern> {
        values(&self.scope_for(violation.place()).required_kernels)
    }

    fn request(&self, scope: &Scope) -> Request {
        let (mut expect, mut gpus) = (values(&scope.targets), values(&scope.gpus));
        expect.sort();
        expect.dedup();
        gpus.extend(self.build_dir.iter().flat_map(|it| it.gpus()));
        let mut seen = foldhash::HashSet::default();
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
            let scope = self.scope_for(violation.place());
            if let Some(&Set { value: Some(level), line }) = scope.level(violation.kind.rule)
                && level != violation.level
            {
                (violation.level, violation.line) = (level, line.or(violation.line));
            }
        }
    }

    /// Returns a violation for each waiver that matched nothing, although this command looks for
    /// what it waives.
    fn waive<'a>(&self, violations: &mut [Violation], is_diff: bool) -> Vec<Violation<'a>> {
        let mut is_used = vec![false; self.file.waivers.len()];
        for violation in violations.iter_mut().filter(|_| !self.file.waivers.is_empty()) {
            let required = self.required_kernels(violation);
            for at in self.indexes.waivers.candidates([violation.place()]) {
                is_used[at] |= self.file.waivers[at].apply(violation, &required);
            }
        }
        let waivers = self.file.waivers.iter().zip(is_used).enumerate();
        let stale =
            waivers.filter(|(_, (waiver, is_used))| !is_used && waiver.is_for_diff() == is_diff);
        stale.map(|(at, (waiver, _))| Idle::Waiver(waiver.rule, at).at(waiver.line)).collect()
    }

    /// The path globs that match no binary, and so quietly do nothing.
    fn idle_globs<'a>(&self, table: &Table) -> Vec<Violation<'a>> {
        let file = &self.file;
        type Naming = fn(String) -> Idle;
        let mut globs: Vec<(&Pattern, usize, Naming)> = Vec::new();
        for it in &file.overrides {
            globs.extend(it.paths.globs().iter().map(|glob| (glob, it.line, Idle::Override as _)));
        }
        for it in &file.demands.budgets {
            globs.extend(it.paths.globs().iter().map(|glob| (glob, it.line, Idle::Budget as _)));
        }
        let first_gap = globs.len();
        globs.extend(file.gaps.iter().map(|it| (&it.path, it.line, Idle::Gaps as _)));
        globs.extend(file.accepted.iter().map(|it| (&it.path, it.line, Idle::Gaps as _)));
        let index = PathIndex::new(globs.iter().map(|(glob, ..)| std::slice::from_ref(*glob)));
        let mut is_used = vec![false; globs.len()];
        for subject in table.subjects().filter(|_| !globs.is_empty()) {
            let paths = || subject.binaries().map(|binary| &binary.path[..]);
            for at in index.candidates(paths().chain([&subject.path[..]])) {
                let glob = globs[at].0;
                is_used[at] = is_used[at]
                    || if at < first_gap {
                        paths().any(|it| glob.matches_path(it))
                    } else {
                        gap::is_for(glob, subject)
                    };
            }
        }
        let mut told = foldhash::HashSet::default();
        let idle = globs.into_iter().zip(is_used).enumerate().filter(|(at, (it, is_used))| {
            !is_used && (*at < first_gap || told.insert(it.0.as_str()))
        });
        idle.map(|(_, ((glob, line, idle), _))| idle(glob.as_str().to_owned()).at(line)).collect()
    }

    /// Adds the violations of the policy itself, and drops those of rules that are off.
    fn finish<'a>(&self, violations: &mut Vec<Violation<'a>>, mut stale: Vec<Violation<'a>>) {
        self.set_levels(&mut stale);
        violations.extend(stale);
        violations.retain(|violation| {
            let scope = self.scope_for(violation.place());
            violation.kind.is_persistent
                || scope.level(violation.kind.rule).is_none_or(|level| level.value.is_some())
        });
    }
}
