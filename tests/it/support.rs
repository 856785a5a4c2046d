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

/// A temporary working directory, for policies and for fixtures under other names.
pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.0.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    pub fn copy(&self, fixture: &str, path: &str) -> &Self {
        self.write(path, std::fs::read(testdata(fixture)).unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Runs a command line, split as a shell would.
    pub fn run(&self, command: &str) -> Run {
        let arguments = shlex::split(command).unwrap();
        let output = fatscope().current_dir(self.path()).args(arguments).output().unwrap();
        Run {
            status: output.status.code().expect("killed by a signal"),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    pub fn json(&self, command: &str) -> (i32, Value) {
        let run = self.run(&format!("{command} --format json"));
        let document = serde_json::from_str(&run.stdout);
        (run.status, document.unwrap_or_else(|error| panic!("{command}: {error}\n{}", run.stderr)))
    }

    /// Asserts the errors and warnings, each as "LEVEL RULE TARGET", and the status they imply.
    #[track_caller]
    pub fn assert_finds(&self, command: &str, expected: &[&str]) -> Value {
        let (status, report) = self.json(command);
        let findings = report["findings"].as_array().unwrap().iter();
        let summary = |finding: &Value| {
            let fields = ["level", "rule", "target"].map(|field| finding[field].as_str());
            fields.into_iter().flatten().collect::<Vec<_>>().join(" ")
        };
        let found: Vec<_> = findings.filter(|it| it["level"] != "note").map(summary).collect();
        assert_eq!(found, expected, "{command}: {report:#}");
        let fails = expected.iter().any(|finding| finding.starts_with("error"));
        assert_eq!(status, i32::from(fails), "{command}: {report:#}");
        report
    }
}

/// Every compiled fixture.
pub fn compiled_fixtures() -> Vec<PathBuf> {
    let mut pending = ["cuda", "hip", "llvm", "sycl", "driver"].map(testdata).to_vec();
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        let extension = path.extension().and_then(|it| it.to_str()).unwrap_or_default();
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if !["tsv", "md", "txt", "py", "json"].contains(&extension) {
            files.push(path);
        }
    }
    files.sort();
    files
}
