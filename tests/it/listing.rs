//! What `list` shows, and what its filters leave.

use std::fs;

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::{fatscope, json, run, testdata};

fn listed(arguments: &str) -> String {
    let run = run(&arguments.split(' ').collect::<Vec<_>>());
    assert_eq!((run.status, run.stderr.as_str()), (0, ""), "{}", run.stdout);
    format!("$ fatscope {arguments}\n{}", run.stdout)
}

fn session(commands: &[&str]) -> String {
    commands.iter().map(|command| listed(command)).collect::<Vec<_>>().join("\n")
}

#[test]
fn overviews() {
    let output = session(&[
        "sycl/twice-in-object",
        "cuda/dropped.so cuda/embedded.so cuda/lto.o cuda/odd-member.a",
        "cuda/odd-member.a --all",
        "cuda/host-only.so",
        "hip/kpack/zstd",
        "sycl/healthy --exclude app",
    ]);
    assert_snapshot!(output);
}

#[test]
fn views() {
    let output = session(&[
        "sycl/twice-in-object/libbackend.so cuda/lto.o --kernels",
        "cuda/rdc-healthy.so --images",
        "hip/healthy.so hip/odd-unit.so --sizes",
        "cuda/odd-unit.so --format tsv",
        "cuda/odd-unit.so --format tsv --kernels",
        "cuda/odd-unit.so --format tsv --images",
        "cuda/odd-unit.so --format tsv --sizes",
    ]);
    assert_snapshot!(output);
}

#[test]
fn filters() {
    let output = session(&[
        "hip/multi-target.so --target gfx90a",
        "cuda/odd-unit.so --target sm_90",
        "cuda/multi-target.o --target sm_90,sm_75",
        "sycl/twice-in-object --kernel widen_pivots --kernels",
        "sycl/healthy --kernel Scale",
    ]);
    assert_snapshot!(output);
}

#[test]
fn the_table_fits_the_terminal() {
    for (columns, width) in [("80", 80), ("120", 120), ("", 100)] {
        let output = fatscope()
            .env("COLUMNS", columns)
            .args(["cuda", "hip", "llvm", "sycl"])
            .output()
            .unwrap();
        let table = String::from_utf8(output.stdout).unwrap();
        assert!(
            table.contains("gfx90a") && table.lines().all(|line| line.len() <= width),
            "{table}"
        );
    }
}

#[test]
fn a_crowd_of_loose_files_is_one_entry() {
    let folder = tempfile::tempdir().unwrap();
    for index in 0..40 {
        fs::copy(testdata("hip/bare.hsaco"), folder.path().join(format!("{index}.co"))).unwrap();
    }
    let table = |flags: &[&str]| run(&[&[folder.path().to_str().unwrap()], flags].concat()).stdout;
    assert!(table(&[]).contains("(40 files)"));
    assert_eq!(table(&[]).matches("code-object").count(), 1);
    assert_eq!(table(&["--all"]).matches("code-object").count(), 40);
    assert_eq!(table(&["--format", "tsv"]).matches("code-object").count(), 40);
}

/// Binary, target and kernel, for each kernel of each image.
fn facts(flags: &[&str]) -> Vec<[Value; 3]> {
    let items = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut facts = Vec::new();
    for binary in items(&json(&[&["cuda", "--kernels"], flags].concat()).1["binaries"]) {
        for image in items(&binary["units"]).iter().flat_map(|unit| items(&unit["images"])) {
            for index in items(&image["kernels"]) {
                let name = &binary["kernels"][index.as_u64().unwrap() as usize];
                facts.push([&binary["path"], &image["target"], name].map(Value::clone));
            }
        }
    }
    facts
}

#[test]
fn filtered_json_keeps_its_indexes_true() {
    let mut wanted = facts(&[]);
    wanted.retain(|[_, target, kernel]| target == "sm_80" && kernel == "add_one");
    assert!(!wanted.is_empty());
    assert_eq!(facts(&["--target", "sm_80", "--kernel", "add_one"]), wanted);
}
