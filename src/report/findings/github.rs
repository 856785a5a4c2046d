//! GitHub Actions annotations.

use std::io::{self, Write};
use std::path::{MAIN_SEPARATOR, Path};

use super::Judgement;
use super::wording::{UNREADABLE, unreadable};
use crate::judge::check::Level;
use crate::report::terminal::located;
use crate::report::text::{joined, line_guard, plain};

pub(super) fn write(out: &mut dyn Write, judgement: &Judgement) -> io::Result<()> {
    let report = judgement.report;
    // GitHub shows only the first ten annotations of each level, so what was not read comes first.
    for problem in &report.problems {
        annotate(out, Level::Error, UNREADABLE, "", [unreadable(problem)])?;
    }
    for finding in judgement.causes(false) {
        // A built file is not in the repository, so only a policy or source file is a location.
        let place = finding.origin.as_ref().map(|origin| {
            let line = origin.line.map(|line| format!(",line={line}")).unwrap_or_default();
            format!(",file={}{line}", property(&from_workspace(&origin.file)))
        });
        let details = judgement.details(finding, 200);
        let lines =
            [finding.message.clone()].into_iter().chain(details.iter().map(ToString::to_string));
        annotate(out, finding.level, &finding.rule.to_string(), &place.unwrap_or_default(), lines)?;
    }
    for note in &report.notes {
        annotate(out, Level::Note, "note", "", [located(note)])?;
    }
    // `diff --published` names the earlier releases there.
    for line in report.preamble.iter().filter(|_| judgement.old.is_some()) {
        writeln!(out, "{}{}", line_guard(line), plain(line))?;
    }
    for path in &report.excluded {
        writeln!(out, "excluded: {}", plain(&path.join("/")))?;
    }
    judgement.accepted().into_iter().try_for_each(|accepted| writeln!(out, "{accepted}"))?;
    let (verdict, summary) = judgement.verdict();
    writeln!(out, "{verdict}: {summary}")
}

/// In a job, GitHub takes a path from the workspace, whatever folder the step ran in.
pub(super) fn from_workspace(file: &str) -> String {
    let rebased = || {
        let workspace = Path::new(&std::env::var_os("GITHUB_WORKSPACE")?).canonicalize().ok()?;
        let path = std::path::absolute(file).ok()?;
        // The file itself may be gone, or a link that leads out of the workspace.
        let real = path.ancestors().skip(1).find_map(|folder| {
            Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?))
        })?;
        let inside = real.strip_prefix(workspace).unwrap_or(&real).to_str()?;
        Some(inside.replace(MAIN_SEPARATOR, "/")).filter(|path| !path.is_empty())
    };
    rebased().unwrap_or_else(|| file.to_owned())
}

fn annotate(
    out: &mut dyn Write,
    level: Level,
    title: &str,
    place: &str,
    lines: impl IntoIterator<Item = String>,
) -> io::Result<()> {
    let command = match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "notice",
    };
    // The runner decodes %0A before it prints; the bar keeps a name from starting that line.
    let message = joined(lines.into_iter().map(|line| data(&line)), "%0A| ");
    writeln!(out, "::{command} title=fatscope {title}{place}::{message}")
}

fn data(text: &str) -> String {
    plain(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
