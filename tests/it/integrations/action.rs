use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Outcome, integration};
use crate::index::server::{Server, isolate, reply};
use crate::index::simple::{Form, index, wheel};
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

    fn run(&self, inputs: &[(&str, &str)]) -> Outcome {
        self.run_with(&[], inputs)
    }

    /// Hands the inputs to the script as action.yml says the runner should.
    fn run_with(&self, variables: &[(&str, &str)], inputs: &[(&str, &str)]) -> Outcome {
        let definition = fs::read_to_string(integration("github/action.yml")).unwrap();
        let mut bash = Command::new("bash");
        bash.arg(integration("github/check.sh")).current_dir(&self.0);
        isolate(&mut bash, self.0.path());
        bash.envs(variables.iter().copied());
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
    let sarif: Value = serde_json::from_str(&job.file("a b.sarif")).unwrap();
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
        let summary = job.file("summary");
        assert!(
            summary.starts_with("## fatscope: incomplete") && summary.contains(message),
            "{summary}"
        );
    }
    assert!(!job.0.path().join("ran").exists());
}

#[test]
#[ignore = "needs bash"]
fn two_stars_match_any_depth() {
    let job = Job::new();
    for path in ["my dist/a/libx.so", "my dist/a/b [c]/.libs/libx.so", "other/libx.so"] {
        let path = job.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::copy(testdata("hip/healthy.so"), path).unwrap();
    }
    for (pattern, count) in [
        ("my dist/**/*.so", "4 binaries"),
        ("my dist/**", "4 binaries"),
        ("my*/**.so", "4 binaries"),
        ("**/libx.so", "3 binaries"),
        ("**/a/**/lib**.so", "2 binaries"),
    ] {
        let log = job.run(&[("paths", pattern)]).log;
        assert!(log.contains(&format!("({count} checked")), "{pattern}: {log}");
    }
    assert_eq!(job.run(&[("paths", "other/**/*.whl")]).fails_with("**/*.whl").status, 2);
}

#[test]
#[ignore = "needs bash"]
fn paths_start_from_the_workspace() {
    let job = Job::new();
    fs::write(job.0.path().join("fatscope.toml"), "gpus = ['MI300X']").unwrap();
    let folder = job.0.path().file_name().unwrap().to_str().unwrap();
    let workspace = [("GITHUB_WORKSPACE", job.0.path().parent().unwrap().to_str().unwrap())];
    let outcome =
        job.run_with(&workspace, &[("paths", "my dist/good*\n./absent.so"), ("sarif", "x")]);
    outcome.fails_with(&format!(",file={folder}/fatscope.toml,line=1::"));
    let sarif: Value = serde_json::from_str(&job.file("x")).unwrap();
    for (at, file) in ["absent.so", "fatscope.toml"].into_iter().enumerate() {
        let place = &sarif["runs"][0]["results"][at]["locations"][0]["physicalLocation"];
        assert_eq!(place["artifactLocation"]["uri"], format!("{folder}/{file}"));
        assert_eq!(place["region"]["startLine"], 1);
    }
}

#[test]
#[ignore = "needs bash"]
fn a_large_file_has_no_line_for_upload_sarif_to_hash() {
    let job = Job::new();
    let place = || {
        job.run(&[("paths", "my dist/odd.so"), ("gpus", "gfx1100"), ("sarif", "x")]);
        let sarif: Value = serde_json::from_str(&job.file("x")).unwrap();
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"].clone()
    };
    assert_eq!(place()["region"]["startLine"], 1);
    let file = fs::File::options().write(true).open(job.0.path().join("my dist/odd.so"));
    file.unwrap().set_len(17 << 20).unwrap();
    assert_eq!(place(), json!({"artifactLocation": {"uri": "my%20dist/odd.so"}}));
}

#[test]
#[ignore = "needs bash"]
fn a_build_that_passes_the_check_can_fail_against_the_published_release() {
    let (job, new) = (Job::new(), wheel("x-2.0", "cuda/ptx-compute_90.so"));
    let index = index(Form::Json, vec![wheel("x-1.0", "cuda/healthy.so")]);
    fs::write(job.0.path().join(&new.name), new.bytes).unwrap();
    let run = |published| {
        job.run(&[("paths", "**/*.whl"), ("published", published), ("index-url", &index.simple())])
    };
    run("false").passes_with("pass:");
    assert!(index.requests().is_empty());
    run("true").fails_with("::error title=fatscope lost-").fails_with("with x-1.0-");
    assert_eq!(job.file("output"), "verdict=fail\n");
    assert!(
        ["## fatscope: pass", "## fatscope: fail"]
            .iter()
            .all(|it| job.file("summary").contains(it))
    );
}

/// GitHub's API for pull request 7, whose first page of comments is a stranger's copies of ours.
fn pull_request() -> Server {
    let mut own: Vec<Value> = Vec::new();
    Server::start(move |request| {
        let body = || serde_json::from_str::<Value>(&request.body).unwrap()["body"].clone();
        match (&*request.method, request.path.trim_start_matches("/repos/o/r/issues/")) {
            _ if request.headers["authorization"] != "Bearer t0ken" => reply(403, &[], ""),
            ("GET", "7/comments?per_page=100&page=1") => {
                let copy = own.first().map(|comment| &comment["body"]);
                let copy = json!({"id": 99, "user": {"type": "User"}, "body": copy});
                reply(200, &[], json!(vec![copy; 100]).to_string())
            }
            ("GET", "7/comments?per_page=100&page=2") => reply(200, &[], json!(own).to_string()),
            ("POST", "7/comments") => {
                own.push(json!({"id": own.len(), "user": {"type": "Bot"}, "body": body()}));
                reply(201, &[], "{}")
            }
            ("PATCH", "comments/0") => reply(200, &[], "{}"),
            _ => reply(403, &[], ""),
        }
    })
}

#[test]
#[ignore = "needs bash, curl and jq"]
fn each_job_keeps_one_comment_up_to_date() {
    let (job, api) = (Job::new(), pull_request());
    fs::write(job.0.path().join("event"), r#"{"pull_request": {"number": 7}}"#).unwrap();
    let post = |matrix, gpu, token| {
        let variables = [
            ("GITHUB_API_URL", &*api.url),
            ("GITHUB_REPOSITORY", "o/r"),
            ("GITHUB_EVENT_PATH", "event"),
            ("INPUT_MATRIX", matrix),
        ];
        let inputs =
            [("paths", "my dist/good*"), ("gpus", gpu), ("comment", "true"), ("token", token)];
        (job.run_with(&variables, &inputs), api.requests().pop().unwrap())
    };
    for (matrix, gpu, method, verdict) in [
        ("a", "MI300X", "POST", "fail"),
        ("a", "MI250", "PATCH", "pass"),
        ("b", "MI250", "POST", "pass"),
    ] {
        let (outcome, request) = post(matrix, gpu, "t0ken");
        assert!(!outcome.log.contains("cannot comment"), "{}", outcome.log);
        assert_eq!(request.method, method);
        assert!(request.body.contains(&format!("## fatscope: {verdict}")), "{}", request.body);
    }
    post("a", "MI250", "read-only").0.passes_with("::warning title=fatscope::cannot comment");
}
