//! Waives what no gap describes, and drops the waivers and required binaries that match nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::document::{Document, drop_texts, get, new_table};
use super::text::array;
use super::{Build, Edit, Verb};
use crate::arch::Target;
use crate::judge::check::{Level, Rule};
use crate::judge::diff::stable_glob;
use crate::judge::policy::file::PolicyFile;
use crate::judge::rules::Violation;
use crate::pattern::Pattern;

/// Past this, a waiver names no kernels.
const MAX_WAIVED_KERNELS: usize = 5;

/// `violations` are those that stand under `file`, which is what `document` says now. What a policy
/// demands by name or by size stays for a person to change.
pub(super) fn settle(
    document: &mut Document,
    file: &PolicyFile,
    build: &Build,
    violations: &[Violation],
) -> Result<Vec<Edit>, String> {
    let mut edits = drop_idle(document, file, violations)?;
    let mut expected: BTreeMap<(Rule, String), BTreeSet<Target>> = BTreeMap::new();
    let mut waivers = BTreeMap::new();
    for violation in violations.iter().filter(|it| it.level == Level::Error && !is_demanded(it)) {
        let (rule, library) =
            (violation.kind.rule, violation.subject.and_then(|it| build.library_of(it)));
        let glob = library.map_or_else(|| glob_of_file(violation.place()), |it| it.glob.clone());
        // A finding about loose files has their folder's path, which their glob does not match.
        let matches = Pattern::new(&glob).is_ok_and(|it| it.matches_path(violation.place()));
        let glob = if matches { glob } else { "*".to_owned() };
        let awaits_link = rule == Rule::UnlinkedIr && library.is_some_and(|it| !it.is_faulty);
        if rule == Rule::JitOnly || awaits_link {
            expected.entry((rule, glob)).or_default().extend(violation.target);
        } else {
            waivers.insert(mistake(violation, &glob), format!("{rule} in {glob}, marked REVIEW"));
        }
    }
    let mut alike: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for ((rule, glob), targets) in expected {
        alike.entry((rule, Vec::from_iter(targets))).or_default().push(glob);
    }
    for ((rule, targets), globs) in alike {
        let reason = if rule == Rule::JitOnly {
            "compiled by the driver at first launch"
        } else {
            "compiled when it is linked"
        };
        waivers.insert(
            waiver(rule, &globs, &array("targets", &targets), reason),
            format!("{rule} in {}", globs.join(", ")),
        );
    }
    for (body, what) in waivers {
        document.tables("waiver")?.push(new_table("", &body)?);
        edits.push(Edit { verb: Verb::Accepted, what });
    }
    Ok(edits)
}

pub(super) fn is_demanded(violation: &Violation) -> bool {
    let rule = violation.kind.rule;
    violation.pattern.is_some()
        || matches!(rule, Rule::SizeBudget | Rule::StaleWaiver | Rule::DriverTooOld)
            && violation.line.is_some()
        || violation.kind.name == "required-binary"
}

fn drop_idle(
    document: &mut Document,
    file: &PolicyFile,
    violations: &[Violation],
) -> Result<Vec<Edit>, String> {
    let mut edits = Vec::new();
    let stale = violations.iter().filter(|it| it.kind.rule == Rule::StaleWaiver);
    let stale: BTreeSet<_> = stale.filter_map(|violation| violation.entry).collect();
    for &at in stale.iter().rev() {
        document.tables("waiver")?.remove(at);
        edits.push(Edit {
            verb: Verb::Dropped,
            what: format!("a waiver of {}, which matched nothing", file.waivers[at].rule),
        });
    }
    let absent =
        violations.iter().filter(|it| it.kind.name == "required-binary" && it.path.is_empty());
    let absent: BTreeSet<_> = absent
        .filter_map(|it| it.entry)
        .map(|at| file.demands.required_binaries[at].0.as_str())
        .collect();
    if let Some(item) = get(document.root()?, "required-binaries").filter(|_| !absent.is_empty()) {
        let dropped = drop_texts(item, |glob| absent.contains(glob)).into_iter();
        edits.extend(
            dropped.map(|glob| Edit {
                verb: Verb::Dropped,
                what: format!("the required binary {glob}"),
            }),
        );
    }
    Ok(edits)
}

fn glob_of_file(path: &[String]) -> String {
    path.last().map_or("*".into(), |last| stable_glob(last.rsplit('/').next().unwrap_or(last)))
}

fn mistake(violation: &Violation, glob: &str) -> String {
    let mut keys = format!(
        "kind = \"{}\"\n{}",
        violation.kind.name,
        array("targets", violation.target.as_slice())
    );
    let names = violation.names();
    if names.len() <= MAX_WAIVED_KERNELS {
        let literal = |name: &str| globset::escape(name).replace('\\', "\\\\");
        keys += &array("kernels", &names.into_iter().map(literal).collect::<Vec<_>>());
    }
    let reason = "REVIEW: this was already wrong when the policy was written";
    waiver(violation.kind.rule, &[glob.to_owned()], &keys, reason)
}

fn waiver(rule: Rule, globs: &[String], keys: &str, reason: &str) -> String {
    let path = if globs == ["*"] { String::new() } else { array("path", globs) };
    format!("rule = \"{rule}\"\n{path}{keys}reason = \"{reason}\"\n")
}
