//! The CMake module and the GitHub Action, run by the programs that run them for users.

mod action;
mod cmake;

use std::path::{Path, PathBuf};
use std::process::Command;

fn integration(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("integrations").join(path)
}

struct Outcome {
    status: i32,
    /// Both streams, with each run of white space as one space, since CMake wraps its messages.
    log: String,
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let log = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let log = log.split_whitespace().collect::<Vec<_>>().join(" ");
        Self { status: output.status.code().unwrap(), log }
    }

    #[track_caller]
    fn passes_with(&self, text: &str) -> &Self {
        assert!(self.status == 0 && self.log.contains(text), "{text}\n{}", self.log);
        self
    }

    #[track_caller]
    fn fails_with(&self, text: &str) -> &Self {
        assert!(self.status != 0 && self.log.contains(text), "{text}\n{}", self.log);
        self
    }
}
