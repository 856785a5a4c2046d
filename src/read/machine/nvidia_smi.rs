//! Asks `nvidia-smi`, which comes with NVIDIA's driver.

use std::io;
use std::path::Path;

use super::Machine;
use super::question::Question;
use super::visible::Visible;

/// Its status when it has answered, and warns of a damaged infoROM.
const WARNING: i32 = 14;

const GPUS: [&str; 2] = ["--query-gpu=name,compute_cap,driver_version", "--format=csv"];
/// Older drivers do not know `compute_cap`.
const NAMES: [&str; 2] = ["--query-gpu=name,driver_version", "--format=csv"];
/// Its heading gives the CUDA version, which a container's compatibility package raises.
const VERSIONS: [&str; 2] = ["--query", "--display=COMPUTE"];
const UUIDS: [&str; 2] = ["--query-gpu=uuid", "--format=csv,noheader"];

/// `None` if the program is not installed.
pub(super) fn ask(program: &Path, visible: Option<&Visible>) -> Result<Option<Machine>, String> {
    let cannot_run = |error: io::Error| format!("cannot run nvidia-smi: {error}");
    let put = |arguments: [&str; 2]| Question::put(program, &arguments);
    let answer = |question: Question| question.answer("nvidia-smi", &[0, WARNING]);
    let gpus = match put(GPUS) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        question => question.map_err(cannot_run)?,
    };
    let versions = put(VERSIONS).map_err(cannot_run)?;
    let gpus = match answer(gpus) {
        Err(refusal) if refusal.contains("compute_cap") => answer(put(NAMES).map_err(cannot_run)?),
        gpus => gpus,
    }?;
    let mut lines = gpus.lines().filter(|line| line.contains(',') && !line.starts_with("WARNING"));
    let (header, mut rows) = (lines.next().unwrap_or_default(), Vec::from_iter(lines));
    let mut notes = Vec::new();
    if let Some(visible) = visible {
        let uuids = || put(UUIDS).ok().and_then(|it| answer(it).ok()).unwrap_or_default();
        notes.extend(visible.narrow(&mut rows, uuids));
    }
    let text = format!("{header}\n{}\n{}", rows.join("\n"), answer(versions).unwrap_or_default());
    let mut machine = Machine::from_text(&text, &[])
        .map_err(|error| format!("in nvidia-smi's answer, {error}"))?;
    machine.notes.extend(notes);
    Ok(Some(machine))
}
