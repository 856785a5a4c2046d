//! SARIF 2.1.0, as GitHub code scanning takes it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Judgement;
use super::github::from_workspace;
use super::wording::{UNREADABLE, unreadable};
use crate::inventory::Problem;
use crate::judge::check::{Finding, Level, Rule};
use crate::report::terminal::{level_name, located};
use crate::report::text::{joined, plain};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// Code scanning wants a line in every location, but `upload-sarif` then hashes the file in
/// JavaScript, a character at a time. Larger files go without.
const LARGEST_WITH_A_LINE: u64 = 16 << 20;

#[derive(Serialize)]
struct Document<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    tool: Value,
    invocations: [Invocation<'a>; 1],
    #[serde(serialize_with = "results")]
    results: &'a Judgement<'a>,
    properties: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Invocation<'a> {
    execution_successful: bool,
    #[serde(serialize_with = "notifications")]
    tool_execution_notifications: &'a Judgement<'a>,
}

pub(super) fn write(out: &mut dyn Write, judgement: &Judgement) -> io::Result<()> {
    let report = judgement.report;
    let run = Run {
        tool: json!({"driver": {"name": "fatscope", "version": env!("CARGO_PKG_VERSION"), "rules": rules()}}),
        invocations: [Invocation {
            execution_successful: report.problems.is_empty(),
            tool_execution_notifications: judgement,
        }],
        results: judgement,
        properties: json!({"verdict": report.verdict()}),
    };
    crate::report::json::write(out, &Document { schema: SCHEMA, version: "2.1.0", runs: [run] })
}

/// Each is written as it is made, since a tree of them all takes many times the document's size.
fn results<S: Serializer>(judgement: &&Judgement, serializer: S) -> Result<S::Ok, S::Error> {
    // Code scanning shows results only, so a problem is one as well as a notification.
    let problems =
        judgement.report.problems.iter().map(|it| (problem_result(judgement, it), false));
    let open = judgement.findings().into_iter().filter(|finding| finding.waived.is_none());
    let mut seen = BTreeMap::new();
    let results =
        problems.chain(open.map(|it| (finding_result(judgement, it), it.origin.is_some())));
    serializer
        .collect_seq(results.map(|(it, is_in_text)| with_fingerprint(it, is_in_text, &mut seen)))
}

/// Code scanning ignores suppressions, and would open an alert for a waived result, so those go here.
fn notifications<S: Serializer>(judgement: &&Judgement, serializer: S) -> Result<S::Ok, S::Error> {
    let report = judgement.report;
    let notification =
        |level, text: String| json!({"level": level_name(level), "message": message([text])});
    let problems =
        report.problems.iter().map(|problem| notification(Level::Error, unreadable(problem)));
    let waived = report.findings.iter().filter_map(|finding| {
        Some(format!("{}: {}; waived: {}", finding.rule, finding.message, finding.waived.as_ref()?))
    });
    let excluded = report.excluded.iter().map(|path| format!("excluded: {}", path.join("/")));
    let notes = waived.chain(report.notes.iter().map(located)).chain(excluded);
    serializer.collect_seq(problems.chain(notes.map(|text| notification(Level::Note, text))))
}

fn rules() -> Vec<Value> {
    let rule = |id: &str, summary: &str, help: &str| json!({"id": id, "shortDescription": {"text": summary}, "fullDescription": {"text": summary}, "help": {"text": help}});
    let rules = Rule::ALL
        .iter()
        .map(|known| rule(&known.to_string(), known.summary(), &known.explanation()));
    let help = "What was not read was not judged, so the verdict is incomplete. The message gives the cause.";
    rules.chain([rule(UNREADABLE, "part of the input could not be read", help)]).collect()
}

fn problem_result(judgement: &Judgement, problem: &Problem) -> Value {
    json!({
        "ruleId": UNREADABLE,
        "level": "error",
        "message": message([unreadable(problem)]),
        "locations": [location(judgement.file_of(&problem.path), None, &problem.path)],
        "properties": {"path": problem.path},
    })
}

fn finding_result(judgement: &Judgement, finding: &Finding) -> Value {
    let details = judgement.details(finding, 200);
    let lines =
        [finding.message.clone()].into_iter().chain(details.iter().map(ToString::to_string));
    let location = match &finding.origin {
        Some(origin) => location(&origin.file, origin.line.or(Some(1)), &finding.path),
        None => location(judgement.file_of(&finding.path), None, &finding.path),
    };
    json!({
        "ruleId": finding.rule,
        "level": finding.level,
        "message": message(lines),
        "locations": [location],
        "properties": {"path": finding.path, "target": finding.target, "kernelCount": finding.kernels.len(), "kind": finding.kind, "artifact": finding.artifact},
    })
}

/// Viewers read `[text](target)` as a link and `{0}` as a placeholder, even in plain text.
fn message(lines: impl IntoIterator<Item = String>) -> Value {
    let escape = |line: String| {
        let line = plain(&line).replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
        line.replace('{', "{{").replace('}', "}}")
    };
    json!({"text": joined(lines.into_iter().map(escape), "\n")})
}

fn location(file: &str, line: Option<usize>, path: &[String]) -> Value {
    let mut location =
        json!({"physicalLocation": {"artifactLocation": {"uri": uri(&from_workspace(file))}}});
    let is_large = || std::fs::metadata(file).is_ok_and(|it| it.len() > LARGEST_WITH_A_LINE);
    if line.is_some() || !is_large() {
        location["physicalLocation"]["region"] = json!({"startLine": line.unwrap_or(1).max(1)});
    }
    if !path.is_empty() {
        location["logicalLocations"] =
            json!([{"fullyQualifiedName": plain(&path.join("/")), "kind": "module"}]);
    }
    location
}

fn uri(file: &str) -> String {
    let is_absolute = Path::new(file).is_absolute();
    let file = file.replace(std::path::MAIN_SEPARATOR, "/");
    let encode = |byte: u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        b':' if is_absolute => ":".to_owned(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let encoded: String = file.bytes().map(encode).collect();
    if is_absolute { format!("file:///{}", encoded.trim_start_matches('/')) } else { encoded }
}

/// Code scanning tells alerts apart by the text of their line, which `upload-sarif` hashes. A
/// binary's first line is the same for all its findings and changes with each build, so we give one.
fn with_fingerprint(
    mut result: Value,
    is_in_text: bool,
    seen: &mut BTreeMap<String, usize>,
) -> Value {
    let properties = &result["properties"];
    let identity = json!([result["ruleId"], properties["path"], properties["target"]]);
    let digest = Sha256::digest(identity.to_string());
    let hash = joined(digest[..8].iter().map(|byte| format!("{byte:02x}")), "");
    let occurrence = seen.entry(hash.clone()).and_modify(|count| *count += 1).or_insert(1);
    let key = if is_in_text { "fatscopeFinding/v1" } else { "primaryLocationLineHash" };
    result["partialFingerprints"] = json!({key: format!("{hash}:{occurrence}")});
    result
}
