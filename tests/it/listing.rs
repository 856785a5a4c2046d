//! What `list` shows, and what its filters leave.

mod resources;
mod sizes;

use std::fs;

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::{Project, fatscope, json, run, testdata};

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

#[test]
fn a_narrowed_inventory_says_so() {
    let (_, document) = json(&["cuda/healthy.so", "--target", "sm_80", "--kernel", "add*"]);
    assert_eq!(document["filters"], serde_json::json!(["--target sm_80", "--kernel add*"]));
    assert_eq!(json(&["cuda/healthy.so"]).1["filters"], Value::Null);
}

#[test]
fn every_format_names_the_files_that_it_passed_over() {
    let project = Project::new();
    project.copy("cuda/healthy.so", "lib/healthy.so").write("lib/libempty.so", "");
    project.write("notes.txt", "not a binary");
    for format in ["table", "tsv", "json", "html", "markdown"] {
        let run = project.run(&format!("list lib notes.txt --format {format}"));
        let shown = if format == "table" { run.stdout } else { run.stderr };
        assert!(shown.contains("notes.txt: neither a binary"), "{format}: {shown}");
        assert!(shown.contains("libempty.so: an empty file"), "{format}: {shown}");
    }
}

#[test]
fn no_tsv_cell_opens_like_a_formula() {
    let mut cubin = fs::read(testdata("resources/roomy.cubin")).unwrap();
    for (name, formula) in [("plain", "=1+23"), ("shares", "@SUM()"), ("indexes", " -2+3+4")] {
        for at in memchr::memmem::find_iter(&cubin.clone(), name) {
            cubin[at..at + name.len()].copy_from_slice(formula.as_bytes());
        }
    }
    let project = Project::new();
    project.write("+1.cubin", cubin);
    for view in ["", "--images", "--kernels", "--sizes", "--resources"] {
        let table = project.run(&format!("list +1.cubin --format tsv {view}")).stdout;
        let mut cells = table.split(['\t', '\n']).map(str::trim_start);
        assert!(!cells.any(|cell| cell.starts_with(['=', '+', '-', '@'])), "{table}");
        assert!(table.contains("'+1.cubin\t") || table.contains("\t'=1+23\t"), "{table}");
    }
}

#[test]
fn markdown_lists_the_supported_gpus() {
    assert_snapshot!(session(&[
        "sycl/healthy --format markdown",
        "cuda/zstd.o --format markdown",
        "cuda/nothing-linked.so cuda/ptx-compute_90a.so cuda/abi8-cuda12-sm_100f.cubin --format markdown",
    ]));
}

#[test]
fn variant_properties_claim_only_what_runs() {
    let properties =
        |fixture| json(&[fixture, "--variant-properties"]).1["variant_properties"].to_string();
    assert_eq!(
        properties("hip/healthy.so"),
        r#"["amd :: gfx_arch :: gfx90a","amd :: gfx_arch :: gfx1100"]"#
    );
    assert_eq!(properties("hip/odd-unit.so"), r#"["amd :: gfx_arch :: gfx90a"]"#);
    assert_snapshot!(listed("cuda/healthy.so --variant-properties"));
}

#[test]
fn views_that_a_format_cannot_show_are_refused() {
    for flags in [
        "--format markdown --sizes",
        "--format markdown --target sm_80",
        "--format tsv --without sm_80",
        "--without sm_80 --kernel fill",
        "--without toaster",
    ] {
        let run = run(&["cuda/healthy.so"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>());
        assert_eq!((run.status, run.stdout.as_str()), (2, ""), "{flags}");
    }
}
