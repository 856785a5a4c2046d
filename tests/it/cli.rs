//! The command line: arguments, exit statuses, streams and report files.

use std::fs;
use std::process::{Command, Stdio};

use crate::support::{fatscope, json, run, testdata};

const FAILING: [&str; 4] = ["check", "cuda/healthy.so", "--expect", "sm_75"];

fn text(path: &std::path::Path) -> &str {
    path.to_str().unwrap()
}

/// For tests that need to hand the program its streams.
fn process(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fatscope"));
    command.current_dir(testdata("")).args(arguments);
    command
}

#[test]
fn a_bare_path_is_listed() {
    let bare = run(&["cuda/healthy.so"]);
    assert!(bare.stdout.contains("sm_80"));
    assert_eq!((bare.status, bare.stdout), (0, run(&["list", "cuda/healthy.so"]).stdout));
}

#[test]
fn unreadable_input_wins_over_a_failure_and_its_neighbours_are_reported() {
    assert_eq!(run(&["check", "cuda/healthy.so"]).status, 0);
    assert_eq!(run(&FAILING).status, 1);
    let (status, report) = json(&[&FAILING[..], &["absent.so"]].concat());
    assert_eq!((status, &report["verdict"]), (2, &"incomplete".into()));
    assert_eq!(report["findings"][0]["rule"], "missing-target");
    let listing = run(&["absent.so", "cuda/healthy.so"]);
    assert!(
        listing.status == 2
            && listing.stdout.contains("sm_80")
            && listing.stdout.contains("absent.so")
    );
}

#[test]
fn bad_usage_is_status_2_and_says_what_is_wrong() {
    for (arguments, complaint) in [
        ("check", "<PATH>"),
        ("list x --format sarif", "table, json, html, tsv"),
        ("check x --report tsv=out", "not one of this command's formats"),
        ("check x --report out.json", "json=report.json"),
        ("check x --report json=-", "--format json"),
        ("check x --deny missing-targe", "missing-target"),
        ("list x --limit depth=1", "nesting"),
        ("list x --target sm90x", "sm90x"),
        ("list x --kernel [", "bad pattern"),
        ("diff - -", "standard input"),
        ("chek cuda/healthy.so", "did you mean `fatscope check`"),
    ] {
        let run = run(&arguments.split(' ').collect::<Vec<_>>());
        assert_eq!((run.status, run.stdout.as_str()), (2, ""), "{arguments}");
        assert!(run.stderr.contains(complaint), "{arguments}: {}", run.stderr);
    }
}

#[test]
fn an_expected_list_may_start_with_a_dash() {
    let check = |list| run(&["check", "cuda/healthy.so", "--expect", list]).status;
    assert_eq!(check("-gencode arch=compute_80,code=sm_80"), 0);
    assert_eq!(check("--offload-arch=gfx90a"), 1);
}

#[test]
fn json_reads_names_only_when_asked_and_is_the_same_for_any_jobs() {
    assert!(json(&["cuda/healthy.so"]).1["binaries"][0].get("kernels").is_none());
    let document = |jobs| run(&["cuda", "hip", "--kernels", "--format", "json", "-j", jobs]).stdout;
    assert!(document("1").contains(r#""kernels":["_Z"#));
    assert_eq!(document("1"), document("7"));
}

#[test]
fn a_limit_can_be_lowered() {
    let run = run(&["cuda/healthy.so", "--limit", "images=1"]);
    assert!(run.status == 2 && run.stdout.contains("images=1"), "{}", run.stdout);
}

#[test]
fn standard_error_holds_only_problems_and_timings() {
    assert_eq!(run(&["cuda"]).stderr, "");
    assert!(run(&["absent.so", "--format", "tsv"]).stderr.starts_with("error: absent.so"));
    let timed = run(&["cuda/healthy.so", "--timings"]);
    assert!(timed.stderr.contains("decode images") && timed.stderr.contains("total"));
    assert_eq!(timed.stdout, run(&["cuda/healthy.so"]).stdout);
}

#[test]
fn init_writes_no_policy_from_a_partial_reading() {
    let run = run(&["init", "cuda/healthy.so", "absent.so"]);
    assert!(run.status == 2 && run.stdout.is_empty() && run.stderr.contains("absent.so"));
}

#[test]
fn colour_follows_the_flag_and_then_the_environment() {
    let has_colour = |flag: &str, variables: &[(&str, &str)]| {
        let mut command = fatscope();
        command.env_remove("NO_COLOR").envs(variables.iter().copied());
        command.args(FAILING).args(["--color", flag]).output().unwrap().stdout.contains(&0x1b)
    };
    assert!(!has_colour("auto", &[]));
    assert!(has_colour("auto", &[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour("auto", &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
    assert!(has_colour("always", &[("NO_COLOR", "1")]));
    assert!(!has_colour("never", &[("CLICOLOR_FORCE", "1")]));
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_status() {
    for (arguments, status) in
        [(&FAILING[..], 1), (&["cuda"], 0), (&["man"], 0), (&["completions", "zsh"], 0)]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = process(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(
            (output.status.code(), output.stderr),
            (Some(status), Vec::new()),
            "{arguments:?}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_status_2() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let output = process(&["cuda/healthy.so"]).stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write to standard output"));
    let run = run(&["cuda/healthy.so", "--report", "json=/dev/full"]);
    assert!(run.status == 2 && run.stderr.contains("/dev/full") && run.stdout.contains("sm_80"));
}

#[test]
fn one_run_writes_several_reports_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let formats = ["github", "html", "json", "junit", "markdown", "sarif", "table"];
    let flags =
        formats.map(|format| format!("--report={format}={}", text(&folder.path().join(format))));
    let all = run(&[&FAILING[..], &flags.each_ref().map(String::as_str)].concat());
    assert_eq!((all.status, all.stdout), (1, run(&FAILING).stdout));
    for format in formats {
        let alone = run(&[&FAILING[..], &["--format", format]].concat());
        assert_eq!(
            (1, fs::read_to_string(folder.path().join(format)).unwrap()),
            (alone.status, alone.stdout)
        );
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), formats.len());
}

#[test]
fn the_job_summary_is_appended_to() {
    let folder = tempfile::tempdir().unwrap();
    let summary = folder.path().join("summary");
    fs::write(&summary, "earlier\n").unwrap();
    let flag = format!("--report=markdown={}", text(&summary));
    fatscope().args(FAILING).arg(flag).env("GITHUB_STEP_SUMMARY", &summary).assert().code(1);
    assert!(fs::read_to_string(summary).unwrap().starts_with("earlier\n## fatscope: fail"));
}

#[test]
fn the_manual_covers_every_option() {
    let man_page = run(&["man"]).stdout.replace("\\-", "-");
    let completions = run(&["completions", "bash"]).stdout;
    let docs = include_str!("../../docs/command-line.md");
    for command in ["list", "check", "diff", "init"] {
        let help = run(&[command, "--help"]).stdout;
        let options: Vec<_> =
            help.split([' ', '\n', ',', ';']).filter(|word| word.starts_with("--")).collect();
        assert!(options.contains(&"--jobs"));
        for option in options {
            assert!(
                [&man_page, &completions, docs].iter().all(|text| text.contains(option)),
                "{option}"
            );
        }
    }
}

#[test]
fn explain_lists_the_rules_and_explains_each() {
    let rules = run(&["explain"]).stdout;
    let rule = rules.split_whitespace().next().unwrap();
    let explained = run(&["explain", rule]);
    assert!(
        rules.contains("lost-kernel") && explained.status == 0 && explained.stdout.contains(rule)
    );
}
