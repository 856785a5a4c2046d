//! Violations that a project has decided to live with.

use super::file::{each, read_paths, refuse_empty};
use super::source::{Node, normal};
use crate::arch::dialect::did_you_mean;
use crate::arch::{Gpu, Selector, Target, dialect};
use crate::judge::check::{Level, Rule};
use crate::judge::kind::Kind;
use crate::judge::rules::{Kernel, Remark, Violation};
use crate::pattern::{Paths, Pattern, any_matches_kernel};

#[derive(Clone, Debug)]
pub(super) struct Waiver {
    pub(super) rule: Rule,
    /// With none, any kind matches; likewise `targets` and `kernels`.
    kinds: Vec<&'static Kind>,
    pub(super) paths: Paths,
    pub(super) targets: Vec<Selector>,
    kernels: Vec<Pattern>,
    reason: String,
    pub(super) line: usize,
}

impl Waiver {
    pub(super) fn read(table: Node) -> Result<Self, String> {
        table.only(&["rule", "kind", "path", "targets", "kernels", "reason"])?;
        refuse_empty(table, &["kind", "targets", "kernels"], "the waiver would cover them all")?;
        let reason = table.require("reason")?;
        if reason.string()?.trim().is_empty() {
            return Err(reason.error("a waiver's `reason` cannot be empty"));
        }
        let rule = table.require("rule")?.read(|name| Rule::parse(&normal(name)))?;
        let targets = each(table, "targets", |item| item.read(targets_or_gpus))?;
        Ok(Self {
            rule,
            kinds: each(table, "kind", |item| item.read(|name| kind_of(rule, name)))?,
            paths: read_paths(table)?,
            targets: targets.into_iter().flatten().map(Selector).collect(),
            kernels: each(table, "kernels", |item| item.read(Pattern::new))?,
            reason: reason.string()?.trim().to_owned(),
            line: table.line(),
        })
    }

    /// Whether only `diff` can report what it waives.
    pub(super) fn is_for_diff(&self) -> bool {
        let kinds = if self.kinds.is_empty() { self.rule.kinds() } else { self.kinds.clone() };
        kinds.iter().all(|kind| kind.is_change)
    }

    /// Lowers a violation that it covers to a note, or takes the kernels that it covers out of
    /// one. Says whether it matched at all.
    pub(super) fn apply(&self, violation: &mut Violation, required: &[Pattern]) -> bool {
        if !self.concerns(violation) {
            return false;
        }
        let required = if violation.level == Level::Error { required } else { &[] };
        let is_covered = |kernel: &Kernel| match kernel.name {
            Some(name) if !required.is_empty() && any_matches_kernel(required, name) => {
                self.names(name)
            }
            Some(name) => self.kernels.is_empty() || any_matches_kernel(&self.kernels, name),
            None => self.kernels.is_empty(),
        };
        let (covered, others): (Vec<_>, Vec<_>) =
            violation.kernels.iter().copied().partition(is_covered);
        let is_whole = match violation.pattern {
            Some(pattern) => self.names(pattern.as_str()),
            None => others.is_empty() && (self.kernels.is_empty() || !covered.is_empty()),
        };
        let is_held_back = !is_whole && self.kernels.is_empty();
        if violation.is_settled() {
            return is_whole || !covered.is_empty();
        } else if is_whole {
            violation.settle(Remark::Waived { reason: self.reason.clone() }, self.line);
        } else if !covered.is_empty() {
            let before = violation.names().len();
            violation.kernels = others;
            let kernels = before - violation.names().len();
            violation.remarks.push(Remark::PartlyWaived { kernels, reason: self.reason.clone() });
        }
        if is_held_back && !violation.remarks.contains(&Remark::Required) {
            violation.remarks.push(Remark::Required);
        }
        is_whole || !covered.is_empty()
    }

    fn concerns(&self, violation: &Violation) -> bool {
        let is_named = |target| self.targets.iter().any(|selector| selector.includes(target));
        self.rule == violation.kind.rule
            && (self.kinds.is_empty() || self.kinds.contains(&violation.kind))
            && (self.targets.is_empty() || violation.target.is_some_and(is_named))
            && self.paths.matches(violation.place())
    }

    /// Whether it singles out a kernel, or a pattern as it was written. A lone `*` names nothing.
    fn names(&self, kernel: &str) -> bool {
        let is_it = |glob: &Pattern| {
            glob.as_str() == kernel || any_matches_kernel(std::slice::from_ref(glob), kernel)
        };
        self.kernels.iter().any(|glob| !glob.as_str().trim_matches('*').is_empty() && is_it(glob))
    }
}

fn kind_of(rule: Rule, name: &str) -> Result<&'static Kind, String> {
    let names: Vec<_> = rule.kinds().iter().map(|kind| kind.name).collect();
    rule.kinds().iter().copied().find(|kind| kind.name == normal(name)).ok_or_else(|| {
        match did_you_mean(name, &names) {
            hint if hint.is_empty() => {
                format!("{rule} has no kind `{name}`; it has {}", names.join(", "))
            }
            hint => format!("{rule} has no kind `{name}`{hint}"),
        }
    })
}

pub(super) fn targets_or_gpus(text: &str) -> Result<Vec<Target>, String> {
    dialect::parse(text).map(|list| list.targets).or_else(|error| {
        let gpus = Gpu::parse_list(text).map_err(|_| error)?;
        Ok(gpus.into_iter().map(|gpu| gpu.arch).collect())
    })
}
