//! The JSON documents, which `docs/schema` describes.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use super::text::is_hazard;
use crate::arch::Target;
use crate::inventory::{Problem, SCHEMA};
use crate::judge::check::{ArtifactVerdict, Finding, Report, Verdict};
use crate::judge::support::Coverage;

/// What `check` and `diff` print with `--format json`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ReportDocument<'a> {
    schema: u32,
    verdict: Verdict,
    findings: &'a [Finding],
    problems: &'a [Problem],
    notes: &'a [Problem],
    excluded: &'a [Vec<String>],
    request: &'a [String],
    coverage: &'a Coverage,
    artifacts: &'a [ArtifactVerdict],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sizes: Vec<SizeChange>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SizeChange {
    target: Target,
    old_bytes: u64,
    new_bytes: u64,
}

pub(super) fn write_report(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let sizes = report.sizes.iter();
    let document = ReportDocument {
        schema: SCHEMA,
        verdict: report.verdict(),
        findings: &report.findings,
        problems: &report.problems,
        notes: &report.notes,
        excluded: &report.excluded,
        request: &report.preamble,
        coverage: &report.coverage,
        artifacts: &report.artifacts,
        sizes: sizes
            .map(|&(target, old_bytes, new_bytes)| SizeChange { target, old_bytes, new_bytes })
            .collect(),
    };
    write(out, &document)
}

pub(super) fn write(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    // A buffer of its own spares a virtual call for every token.
    let mut out = BufWriter::with_capacity(64 << 10, out);
    document.serialize(&mut serde_json::Serializer::with_formatter(&mut out, Inert))?;
    writeln!(out)?;
    out.flush()
}

/// Also escapes what JSON allows but a terminal or a CI log would act on. A parser sees no change.
struct Inert;

impl serde_json::ser::Formatter for Inert {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        // Without an early exit this is vectorised, and most strings are too short to pay for a call.
        if text.bytes().fold(true, |is_plain, byte| is_plain & (byte != b'#') & (byte < 0x7f)) {
            return out.write_all(text.as_bytes());
        }
        let mut previous = ' ';
        for character in text.chars() {
            if is_hazard(character) || (previous, character) == ('#', '#') {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    write!(out, "\\u{unit:04x}")?;
                }
            } else {
                out.write_all(character.encode_utf8(&mut [0; 4]).as_bytes())?;
            }
            previous = character;
        }
        Ok(())
    }
}

/// Holds a file of `docs/schema` to the type that is written, or with `UPDATE_DOCS` rewrites it.
#[cfg(test)]
pub(super) fn assert_schema_is_current<T: schemars::JsonSchema>(name: &str) {
    let generator = schemars::generate::SchemaSettings::draft2020_12().for_serialize();
    let mut schema = generator.into_generator().into_root_schema_for::<T>();
    schema.insert("title".into(), format!("fatscope {name}").into());
    let text = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    let path = format!("{}/docs/schema/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    let is_current = std::fs::read_to_string(&path).unwrap() == text;
    assert!(is_current, "{path} is stale; run this test with UPDATE_DOCS=1");
}

#[test]
fn the_schema_is_generated() {
    assert_schema_is_current::<ReportDocument>("report");
}
