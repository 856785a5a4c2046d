//! Asks `nvidia-smi`, which comes with NVIDIA's driver.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::Machine;

/// It can take seconds to wake each GPU, and never answers if one has hung.
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_ANSWER: u64 = 1 << 20;

const GPUS: [&str; 2] = ["--query-gpu=name,compute_cap,driver_version", "--format=csv"];
/// Older drivers do not know `compute_cap`.
const NAMES: [&str; 2] = ["--query-gpu=name,driver_version", "--format=csv"];
/// Its heading gives the CUDA version, which a container's compatibility package raises.
const VERSIONS: [&str; 2] = ["--query", "--display=COMPUTE"];

/// `None` if the program is not installed.
pub(super) fn ask(program: &Path) -> Result<Option<Machine>, String> {
    let cannot_run = |error: io::Error| format!("cannot run nvidia-smi: {error}");
    let gpus = match Question::put(program, GPUS) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        question => question.map_err(cannot_run)?,
    };
    let versions = Question::put(program, VERSIONS).map_err(cannot_run)?;
    let gpus = match gpus.answer() {
        Err(refusal) if refusal.contains("compute_cap") => {
            Question::put(program, NAMES).map_err(cannot_run)?.answer()
        }
        answer => answer,
    };
    let text = format!("{}\n{}", gpus?, versions.answer().unwrap_or_default());
    Machine::from_text(&text).map(Some).map_err(|error| format!("in nvidia-smi's answer, {error}"))
}

/// A running `nvidia-smi`, which is ended when this is dropped.
struct Question {
    child: Child,
    output: Receiver<Vec<u8>>,
}

impl Question {
    fn put(program: &Path, arguments: [&str; 2]) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let child = Command::new(program)
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let (sender, output) = mpsc::channel();
        let question = Self { child, output };
        std::thread::Builder::new().spawn(move || {
            let mut bytes = Vec::new();
            let _ = reader.take(LONGEST_ANSWER).read_to_end(&mut bytes);
            let _ = sender.send(bytes);
        })?;
        Ok(question)
    }

    fn answer(mut self) -> Result<String, String> {
        let bytes = self.output.recv_timeout(PATIENCE).map_err(|_| {
            format!("nvidia-smi gave no answer within {} seconds", PATIENCE.as_secs())
        })?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        if self.child.wait().is_ok_and(|status| status.success()) {
            return Ok(text);
        }
        let complaint = text.lines().map(str::trim).find(|line| !line.is_empty());
        Err(format!("nvidia-smi failed: \"{}\"", complaint.unwrap_or_default()))
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
