//! The three spellings of an exception.

use super::names::Names;
use super::{Covers, Exception, FUTURE, Key};
use crate::arch::Gpu;
use crate::arch::dialect::{self, did_you_mean};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::policy::file::{each, read_paths, refuse_empty};
use crate::judge::policy::source::{Node, normal};
use crate::pattern::{Paths, Pattern};

/// Nothing reports this any more, and a stored waiver may name it.
const EMPTY_LIBRARY: Kind = Kind::new(Rule::NoDeviceCode, "empty-library", Level::Warning, "");

impl Exception {
    /// Those of a policy's table: by name, by size, then the waivers, each in the order of the file.
    pub(in crate::judge::policy) fn read_all(table: Node) -> Result<Vec<Self>, String> {
        let mut all = each(table, "accepted-gap", by_name)?;
        for binary in table.get("gaps").map_or(Ok(Vec::new()), Node::entries)? {
            let path = binary.path(binary.key)?;
            for entry in binary.entries()? {
                all.push(by_size(&path, entry)?);
            }
        }
        all.extend(each(table, "waiver", waiver)?);
        Ok(all)
    }
}

fn by_name(table: Node) -> Result<Exception, String> {
    table.only(&["path", "targets", "jit", "kernels", "sources", "units", "reason"])?;
    refuse_empty(table, &["targets"], "nothing would be accepted")?;
    table.require("path").and(table.require("targets"))?;
    if ["kernels", "sources", "units"].iter().all(|key| table.get(key).is_none()) {
        return Err(
            table.error("an accepted gap needs `kernels` or `sources`; to accept all, use [gaps]")
        );
    }
    let count = |units: Node| units.text()?.parse().map_err(|_| units.expected("a number"));
    let covers = Covers::Names {
        names: Names::read(table)?,
        is_jit: table.get("jit").map(Node::flag).transpose()? == Some(true),
        units: table.get("units").map(count).transpose()?,
    };
    with_common_keys(table, covers)
}

fn by_size(path: &Pattern, entry: Node) -> Result<Exception, String> {
    let size = match entry.text().map(normal).as_deref() {
        Ok("all") => Some(None),
        number => number.ok().and_then(|number| number.parse().ok()).map(Some),
    };
    let size = size.ok_or_else(|| entry.expected("a number of kernels, or \"all\""))?;
    let targets: Result<Vec<_>, _> = entry.key.split(',').map(keys).collect();
    Ok(Exception {
        covers: Covers::Size(size),
        paths: Paths(vec![path.clone()]),
        targets: targets.map_err(|message| entry.error(message))?.concat(),
        reason: None,
        line: entry.line(),
        build: None,
    })
}

fn waiver(table: Node) -> Result<Exception, String> {
    table.only(&["rule", "kind", "path", "targets", "kernels", "reason"])?;
    refuse_empty(table, &["kind", "targets", "kernels"], "the waiver would cover them all")?;
    let reason = table.require("reason")?;
    if reason.string()?.trim().is_empty() {
        return Err(reason.error("a waiver's `reason` cannot be empty"));
    }
    let rule = table.require("rule")?.read(|name| Rule::parse(&normal(name)))?;
    let covers = Covers::Rule {
        rule,
        kinds: each(table, "kind", |item| item.read(|name| kind_of(rule, name)))?,
        kernels: each(table, "kernels", |item| item.read(Pattern::new))?,
    };
    with_common_keys(table, covers)
}

fn with_common_keys(table: Node, covers: Covers) -> Result<Exception, String> {
    Ok(Exception {
        covers,
        paths: read_paths(table)?,
        targets: each(table, "targets", |item| item.read(keys))?.concat(),
        reason: table.get("reason").map(Node::string).transpose()?.map(|it| it.trim().to_owned()),
        line: table.line(),
        build: None,
    })
}

fn kind_of(rule: Rule, name: &str) -> Result<&'static Kind, String> {
    let names: Vec<_> = rule.kinds().iter().map(|kind| kind.name).collect();
    let retired = (rule == EMPTY_LIBRARY.rule).then_some(&EMPTY_LIBRARY);
    rule.kinds().into_iter().chain(retired).find(|kind| kind.name == normal(name)).ok_or_else(
        || match did_you_mean(name, &names) {
            hint if hint.is_empty() => {
                format!("{rule} has no kind `{name}`; it has {}", names.join(", "))
            }
            hint => format!("{rule} has no kind `{name}`{hint}"),
        },
    )
}

/// Reads `future`, targets in any dialect, or GPUs. `Ampere` is both, and stands for all of each.
pub(in crate::judge::policy) fn keys(text: &str) -> Result<Vec<Key>, String> {
    if normal(text) == FUTURE {
        return Ok(vec![None]);
    }
    let gpus = Gpu::parse_list(text).unwrap_or_default();
    let (mut targets, is_read) = match dialect::parse(text) {
        Ok(list) => (list.targets, true),
        Err(error) if gpus.is_empty() => return Err(error),
        Err(_) => (Vec::new(), false),
    };
    targets.extend(gpus.iter().filter(|gpu| !is_read || gpu.group.is_some()).map(|gpu| gpu.arch));
    Ok(targets.into_iter().map(Some).collect())
}
