use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::{Outcome, integration};
use crate::support::testdata;

/// A runner's workspace, with a healthy and a broken library under `my dist/`.
struct Job(TempDir);

impl Job {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let dist = folder.path().join("my dist");
        fs::create_dir(&dist).unwrap();
        fs::copy(testdata("hip/healthy.so"), dist.join("good[1].so")).unwrap();
        fs::copy(testdata("hip/odd-unit.so"), dist.join("odd.so")).unwrap();
        Self(folder)
    }

    /// Hands the inputs to the script as action.yml says the runner should.
    fn run(&self, inputs: &[(&str, &str)]) -> Outcome {
        let definition = fs::read_to_string(integration("github/action.yml")).unwrap();
        let mut bash = Command::new("bash");
        bash.arg(integration("github/check.sh")).current_dir(&self.0);
        for (variable, file) in [("GITHUB_OUTPUT", "output"), ("GITHUB_STEP_SUMMARY", "summary")] {
            fs::write(self.0.path().join(file), "").unwrap();
            bash.env(variable, self.0.path().join(file));
        }
        for (input, value) in [("executable", env!("CARGO_BIN_EXE_fatscope"))].iter().chain(inputs)
        {
            let mapping = format!(": ${{{{ inputs.{input} }}}}");
            let variable = definition.lines().find_map(|line| line.trim().strip_suffix(&mapping));
            bash.env(variable.unwrap(), value);
        }
        Outcome::of(&mut bash)
    }

    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[test]
#[ignore = "needs bash"]
fn a_healthy_build_passes() {
    let job = Job::new();
    let inputs = [
        ("paths", "\n  my dist/good[1].so\r\n"),
        ("expect", "--offload-arch=gfx90a\n--offload-arch=gfx1100\n"),
        ("gpus", "MI250\nRX 7900"),
        ("args", "--strict\n--jobs\n1\n"),
        ("policy", ""),
        ("summary", "false"),
    ];
    job.run(&inputs).passes_with("pass:");
    assert_eq!((&*job.file("output"), &*job.file("summary")), ("verdict=pass\n", ""));
}

#[test]
#[ignore = "needs bash"]
fn a_finding_reaches_the_annotations_the_summary_and_sarif() {
    let job = Job::new();
    let inputs = [("paths", "my dist/*.so"), ("expect", "gfx90a;gfx1100"), ("sarif", "a b.sarif")];
    let outcome = job.run(&inputs);
    outcome.fails_with("::error title=fatscope partial-target").fails_with("2 binaries");
    assert_eq!((outcome.status, &*job.file("output")), (1, "verdict=fail\n"));
    assert!(job.file("summary").contains("odd.so"));
    let sarif: serde_json::Value = serde_json::from_str(&job.file("a b.sarif")).unwrap();
    assert_eq!(sarif["runs"][0]["results"][0]["ruleId"], "partial-target");
}

#[test]
#[ignore = "needs bash"]
fn what_cannot_be_judged_is_incomplete_and_no_input_is_shell_code() {
    let job = Job::new();
    for (input, value, message) in [
        ("paths", " \n", "paths is empty"),
        ("paths", "my dist/good*\nmy dist/*.whl", "*.whl"),
        ("paths", "$(touch ran)", "$(touch ran)"),
        ("expect", "$(touch ran)", "--expect"),
        ("args", "--jobs\n`touch ran`", "--jobs"),
        ("expect", "", "expect is empty"),
        ("gpus", " ", "gpus is empty"),
        ("drivers", "old", "--driver"),
        ("build-dir", "absent", "absent"),
        ("summary", "yes", "true or false"),
        ("executable", "./absent", "names no program"),
    ] {
        let outcome = job.run(&[("paths", "my dist/good*"), (input, value)]);
        outcome.fails_with(message);
        assert_eq!((outcome.status, &*job.file("output")), (2, "verdict=incomplete\n"), "{value}");
    }
    assert!(!job.0.path().join("ran").exists());
}
