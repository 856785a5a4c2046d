#![allow(dead_code)]

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;

pub fn testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(path)
}

/// The program, started in `testdata/` with an 80-column, colourless environment.
pub fn fatscope() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fatscope"));
    command.current_dir(testdata("")).env("COLUMNS", "80").env_remove("CLICOLOR_FORCE");
    command
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(arguments: &[&str]) -> Run {
    let output = fatscope().args(arguments).output().unwrap();
    Run {
        status: output.status.code().expect("killed by a signal"),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

/// The exit status and document of a run with `--format json` added.
pub fn json(arguments: &[&str]) -> (i32, Value) {
    let run = run(&[arguments, &["--format", "json"]].concat());
    let document = serde_json::from_str(&run.stdout);
    (run.status, document.unwrap_or_else(|error| panic!("{arguments:?}: {error}\n{}", run.stderr)))
}
