#[path = "../../src/read/package/tests/build.rs"]
#[allow(dead_code, reason = "the unit tests use the rest")]
pub mod packers;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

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

/// A run in 512 MiB of heap, where the system can say so. A hang or a signal gives status -1.
pub fn run_confined(arguments: &[&str]) -> Run {
    let mut command = fatscope();
    if cfg!(unix) {
        let script = r#"ulimit -d 524288; ulimit -t 60; exec "$0" "$@""#;
        command = Command::new("sh");
        command.current_dir(testdata("")).args(["-c", script, env!("CARGO_BIN_EXE_fatscope")]);
    }
    let output = command.args(arguments).timeout(Duration::from_secs(1800)).output().unwrap();
    Run {
        status: output.status.code().unwrap_or(-1),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

/// The name and bytes of every file in `testdata/` that holds device code or asks for some.
pub fn fixtures() -> &'static [(String, Vec<u8>)] {
    static FIXTURES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
        let root = testdata("");
        let inventory = fatscope::scan(&[&root], &fatscope::Policy::default().scan_options());
        let mut paths: Vec<_> = inventory.binaries.iter().map(|binary| &binary.path[0]).collect();
        paths.dedup();
        assert!(paths.len() > 200, "only {} fixtures were found", paths.len());
        let fixture = |path: &String| {
            let name = Path::new(path).strip_prefix(&root).unwrap().to_str().unwrap();
            (name.replace('\\', "/"), std::fs::read(path).unwrap())
        };
        paths.into_iter().map(fixture).collect()
    });
    &FIXTURES
}

/// SplitMix64, so that a seed gives the same numbers whatever the dependencies' versions.
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }
}
