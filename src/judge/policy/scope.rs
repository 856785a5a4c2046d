//! What a policy asks of binaries: at its top level, in an override, or through flags.

use super::file::{each, read_paths};
use super::source::{Node, normal};
use crate::arch::dialect::{self, did_you_mean};
use crate::arch::{Driver, Gpu, Target};
use crate::judge::kind::{Level, Rule};
use crate::pattern::{Paths, Pattern};

/// A setting, and its line if it came from the policy file.
#[derive(Clone, Debug)]
pub(super) struct Set<T> {
    pub(super) value: T,
    pub(super) line: Option<usize>,
}

/// `None` where nothing is said.
#[derive(Clone, Debug, Default)]
pub(super) struct Scope {
    pub(super) targets: Option<Vec<Set<Target>>>,
    pub(super) gpus: Option<Vec<Set<Gpu>>>,
    pub(super) drivers: Option<Vec<Set<Driver>>>,
    pub(super) required_kernels: Option<Vec<Set<Pattern>>>,
    pub(super) strict: Option<bool>,
    /// A level of `None` turns the rule off. Later entries win.
    pub(super) rules: Vec<(Rule, Set<Option<Level>>)>,
}

impl Scope {
    pub(super) const KEYS: [&str; 6] =
        ["targets", "gpus", "drivers", "required-kernels", "strict", "rules"];

    pub(super) fn read(table: Node) -> Result<Self, String> {
        let rules = table.get("rules").map_or(Ok(Vec::new()), Node::entries)?;
        Ok(Self {
            targets: list(table, "targets", |text| Ok(dialect::parse(text)?.targets))?,
            gpus: list(table, "gpus", Gpu::parse_list)?,
            drivers: list(table, "drivers", |text| Ok(vec![Driver::parse(text)?]))?,
            required_kernels: list(table, "required-kernels", |text| {
                Ok(vec![Pattern::new(text)?])
            })?,
            strict: table.get("strict").map(Node::flag).transpose()?,
            rules: rules.into_iter().map(rule_level).collect::<Result<_, _>>()?,
        })
    }

    /// Replaces what `other` speaks of.
    pub(super) fn overlay(&mut self, other: &Self) {
        let other = other.clone();
        self.targets = other.targets.or(self.targets.take());
        self.gpus = other.gpus.or(self.gpus.take());
        self.drivers = other.drivers.or(self.drivers.take());
        self.required_kernels = other.required_kernels.or(self.required_kernels.take());
        self.strict = other.strict.or(self.strict);
        self.rules.extend(other.rules);
    }

    /// Puts flags in the place of `top`, the top level that the override `self` was written against.
    pub(super) fn rebase(&mut self, top: &Self, flags: &Self) {
        rebase(&mut self.targets, &top.targets, &flags.targets, |target| *target);
        rebase(&mut self.gpus, &top.gpus, &flags.gpus, |gpu| gpu.arch);
        rebase(&mut self.drivers, &top.drivers, &flags.drivers, |driver| *driver);
        self.strict = flags.strict.or(self.strict);
        self.rules.extend(flags.rules.iter().cloned());
    }

    /// Whether it promises the GPUs still to come.
    pub(super) fn keeps_future(&self) -> bool {
        self.level(Rule::NoForwardPtx).is_some_and(|it| it.value == Some(Level::Error))
    }

    pub(super) fn level(&self, rule: Rule) -> Option<&Set<Option<Level>>> {
        self.rules.iter().rfind(|(named, _)| *named == rule).map(|(_, level)| level)
    }
}

/// An override keeps what it took from the top level and added to it, but it cannot excuse its
/// paths from something that only a flag asks for.
fn rebase<T: Clone, K: PartialEq>(
    own: &mut Option<Vec<Set<T>>>,
    top: &Option<Vec<Set<T>>>,
    flag: &Option<Vec<Set<T>>>,
    key: fn(&T) -> K,
) {
    let (Some(own), Some(flag)) = (own, flag) else { return };
    let top = top.as_deref().unwrap_or_default();
    let has =
        |list: &[Set<T>], item: &Set<T>| list.iter().any(|set| key(&set.value) == key(&item.value));
    let asked = flag.iter().filter(|item| has(own, item) || !has(top, item));
    let added = own.iter().filter(|item| !has(top, item) && !has(flag, item));
    *own = asked.chain(added).cloned().collect();
}

pub(super) fn values<T: Clone>(list: &Option<Vec<Set<T>>>) -> Vec<T> {
    list.iter().flatten().map(|set| set.value.clone()).collect()
}

/// Those that the policy file gave, each with its line.
pub(super) fn lines<T, K>(list: &Option<Vec<Set<T>>>, key: fn(&T) -> K) -> Vec<(K, usize)> {
    list.iter().flatten().filter_map(|set| Some((key(&set.value), set.line?))).collect()
}

fn list<T>(
    table: Node,
    key: &str,
    parse: fn(&str) -> Result<Vec<T>, String>,
) -> Result<Option<Vec<Set<T>>>, String> {
    let lists = each(table, key, |item| {
        let line = Some(item.line());
        Ok(item.read(parse)?.into_iter().map(move |value| Set { value, line }))
    })?;
    Ok(table.get(key).map(|_| lists.into_iter().flatten().collect()))
}

fn rule_level(entry: Node) -> Result<(Rule, Set<Option<Level>>), String> {
    let rule = Rule::parse(&normal(entry.key)).map_err(|message| entry.error(message))?;
    let value = entry.read(|text| match &*normal(text) {
        "error" => Ok(Some(Level::Error)),
        "warning" => Ok(Some(Level::Warning)),
        "note" => Ok(Some(Level::Note)),
        "off" => Ok(None),
        other => {
            let meant = match other {
                "deny" => "error",
                "warn" => "warning",
                "allow" | "ignore" => "off",
                _ => other,
            };
            let hint = did_you_mean(meant, ["error", "warning", "note", "off"]);
            Err(format!("a level is error, warning, note or off, not `{text}`{hint}"))
        }
    })?;
    Ok((rule, Set { value, line: Some(entry.line()) }))
}

/// Other demands for some paths.
#[derive(Clone, Debug)]
pub(super) struct Override {
    pub(super) paths: Paths,
    pub(super) scope: Scope,
    pub(super) line: usize,
    pub(super) build: Option<usize>,
}

impl Override {
    pub(super) fn read(table: Node, build: Option<usize>) -> Result<Self, String> {
        table.only(&[&["path"][..], &Scope::KEYS].concat())?;
        let line = table.require("path")?.line();
        Ok(Self { paths: read_paths(table)?, scope: Scope::read(table)?, line, build })
    }
}
