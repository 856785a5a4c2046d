//! Runs a vendor's tool, which may hang or print without end.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

/// It can take seconds to wake each GPU, and never answers if one has hung.
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_ANSWER: u64 = 1 << 20;

/// A running tool, which is ended when this is dropped.
pub(super) struct Question {
    child: Child,
    output: Receiver<Vec<u8>>,
}

impl Question {
    pub(super) fn put(program: &Path, arguments: &[&str]) -> io::Result<Self> {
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

    pub(super) fn answer(mut self, tool: &str, good_statuses: &[i32]) -> Result<String, String> {
        let bytes = self
            .output
            .recv_timeout(PATIENCE)
            .map_err(|_| format!("{tool} gave no answer within {} seconds", PATIENCE.as_secs()))?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let status = self.child.wait().ok().and_then(|status| status.code());
        if status.is_some_and(|status| good_statuses.contains(&status)) {
            return Ok(text);
        }
        let complaint = text.lines().map(str::trim).find(|line| !line.is_empty());
        Err(format!("{tool} failed: \"{}\"", complaint.unwrap_or_default()))
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
