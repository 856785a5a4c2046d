//! One release against the next.

use fatscope::{Policy, ScanOptions, scan};
use serde_json::{Value, json};

use crate::support::{Project, compiled_fixtures, testdata};

const WHOLE: &str = "driver/healthy";
const SHORT: &str = "driver/one_unit_lacks_sm90";
const LOST: &str = "error lost-kernel sm_90";

fn said(report: &Value) -> Vec<String> {
    let line =
        |it: &Value| ["level", "kind", "message"].map(|key| it[key].as_str().unwrap()).join(" ");
    report["findings"].as_array().unwrap().iter().map(line).collect()
}

fn releases(old: &str, new: &str) -> Project {
    let project = Project::new();
    project.copy(old, "old").copy(new, "new");
    project
}

#[test]
fn a_build_and_its_saved_inventory_are_clean_against_each_other() {
    let folders = ["cuda", "hip", "llvm", "sycl", "driver"].map(testdata);
    for path in compiled_fixtures().iter().chain(&folders) {
        let inventory = scan(&[path], &ScanOptions::default());
        if inventory.binaries.is_empty() {
            continue;
        }
        let saved = serde_json::from_value(serde_json::to_value(&inventory).unwrap()).unwrap();
        for (old, new) in [(&inventory, &inventory), (&inventory, &saved), (&saved, &inventory)] {
            assert_eq!(Policy::default().diff(old, new).findings, [], "{}", path.display());
        }
    }
}

#[test]
fn losses_are_found_for_every_vendor_and_gains_are_not() {
    for (old, new, found) in [
        (WHOLE, SHORT, &[LOST][..]),
        (SHORT, WHOLE, &[]),
        ("cuda/host-only.so", WHOLE, &["warning no-device-code"]),
        ("cuda/host-only.so", "cuda/host-only.so", &["error no-device-code"]),
        ("cuda/ptx-compute_90.so", "cuda/ptx-compute_90a.so", &["error lost-target compute_90"]),
        ("cuda/healthy.so", "cuda/host-only.so", &["error lost-target"]),
        ("hip/healthy.so", "hip/odd-unit.so", &["error lost-kernel gfx1100"]),
        ("hip/healthy.a", "hip/healthy.so", &[]),
        (
            "sycl/healthy/libbackend.so",
            "sycl/twice-in-library/libbackend.so",
            &[
                "error lost-target sm_80",
                "error lost-target compute_80",
                "error lost-target spir64",
            ],
        ),
    ] {
        releases(old, new).assert_finds("diff old new", found);
    }
}

#[test]
fn a_kernel_removed_everywhere_is_a_note_unless_it_was_asked_for() {
    let project = releases("cuda/healthy.so", "cuda/zstd.o");
    let report = project.assert_finds("diff old new --gpu A100", &[]);
    assert_eq!(report["findings"][0]["kernels"], json!(["add_one"]));
    project.assert_finds("diff old new --gpu A100 --kernel add_one", &["error lost-kernel"]);
    project.assert_finds("diff old new --kernel typo", &["error missing-kernel"]);
}

#[test]
fn native_code_turned_to_jit_is_a_warning() {
    let project = releases("driver/sm90_from_compute80.fatbin", "driver/arch_sm80.fatbin");
    project.assert_finds("diff old new --allow driver-too-old", &["warning jit-only sm_90"]);
}

#[test]
fn a_raised_floor_fails_only_if_it_crosses_a_promise() {
    let project = releases("cuda/healthy-cuda12.so", "cuda/healthy.so");
    project.assert_finds("diff old new --gpu A100", &["warning driver-too-old sm_80"]);
    project.assert_finds("diff old new --gpu A100 --driver 580", &["warning driver-too-old sm_80"]);
    project.assert_finds("diff old new --gpu A100 --driver 535", &["error driver-too-old sm_80"]);
    project.assert_finds("diff new old --driver 535", &[]);
}

#[test]
fn libraries_are_paired_across_renames() {
    for (old, new) in [
        ("x-1.0/lib/libx.so.1.0", "x-1.1/lib/libx.so.1.1"),
        ("x.libs/libx-0a1b2c3d.so.3", "x.libs/libx-ffff0000.so.4"),
        ("x/_C.cpython-311-x86_64-linux-gnu.so", "x/_C.abi3.so"),
        ("nvidia/x/lib/libx.so", "nvidia/cu13/lib64/libx.so"),
        ("libx_cuda126.so", "libx_cuda128.so"),
        ("libx.so", "librenamed.so"),
    ] {
        let project = Project::new();
        project
            .copy(WHOLE, "old/sibling.so")
            .copy(WHOLE, "new/sibling.so")
            .copy(WHOLE, &format!("old/{old}"));
        project.assert_finds("diff old new", &["error lost-target"]);
        project.copy(WHOLE, &format!("new/{new}")).assert_finds("diff old new", &[]);
        let report =
            project.copy(SHORT, &format!("new/{new}")).assert_finds("diff old new", &[LOST]);
        assert!(
            report["findings"][0]["path"][0].as_str().unwrap().replace('\\', "/").ends_with(new)
        );
    }
}

#[test]
fn a_kernel_that_moved_to_another_library_is_compared_there() {
    let project = Project::new();
    let mut saved = project.copy("cuda/healthy.so", "libx.so").json("list libx.so --kernels").1;
    project.write("old.json", saved.to_string());
    let whole = saved["binaries"][0].clone();
    let add_one =
        whole["kernels"].as_array().unwrap().iter().position(|it| it == "add_one").unwrap();
    let part = |name: &str, has_add_one: bool| {
        let mut part = whole.clone();
        part["path"] = json!([name]);
        let units = part["units"].as_array_mut().unwrap();
        units.retain(|unit| (unit["images"][0]["kernels"] == json!([add_one])) == has_add_one);
        part
    };
    saved["binaries"] = json!([part("libx.so", false), part("libextra.so", true)]);
    let report =
        project.write("new.json", saved.to_string()).assert_finds("diff old.json new.json", &[]);
    assert_eq!(said(&report), ["note library libextra.so is new"]);
    let images = saved["binaries"][1]["units"][0]["images"].as_array_mut().unwrap();
    images.retain(|image| image["target"] != "sm_80");
    project.write("new.json", saved.to_string());
    project.assert_finds("diff old.json new.json", &["error lost-kernel sm_80"]);
}

#[test]
fn new_kernels_are_told_and_a_gap_in_them_is_a_warning() {
    let project = Project::new();
    let mut old = project.copy(WHOLE, "whole").json("list whole --kernels").1;
    let binary = &mut old["binaries"][0];
    let second = binary["kernels"].as_array().unwrap().iter().position(|it| it == "_Z6secondPi");
    let units = binary["units"].as_array_mut().unwrap();
    units.retain(|unit| unit["images"][0]["kernels"] != json!([second.unwrap()]));
    project.write("old.json", old.to_string()).copy(SHORT, "short");

    let report = project.assert_finds("diff old.json whole", &[]);
    assert_eq!(said(&report), ["note kernels whole has new kernels"]);
    let report = project.assert_finds("diff old.json short", &["warning new-code sm_90"]);
    assert_eq!(report["findings"][0]["kernels"], json!(["_Z6secondPi"]));
    assert_eq!(report["findings"][0]["sources"][0]["file"], "one_unit_lacks_sm90_b.cu");
}

#[test]
fn namesakes_are_paired_by_their_folders() {
    let project = Project::new();
    project.copy(WHOLE, "old/v1/a/_C.so").copy(SHORT, "old/v1/b/_C.so");
    project.copy(SHORT, "new/early/b/_C.so").copy(WHOLE, "new/late/a/_C.so");
    project.assert_finds("diff old new", &[]);
}

#[test]
fn a_waiver_for_one_gpu_leaves_the_others_lost() {
    let project = releases("cuda/ptx-compute_90.so", "cuda/ptx-compute_90a.so");
    let waiver =
        |targets| format!("[[waiver]]\nrule = 'lost-target'\ntargets = {targets}\nreason = 'x'");
    project.write("fatscope.toml", waiver("'B200'"));
    project.assert_finds("diff old new", &["error lost-target compute_90"]);
    project.assert_finds("diff old new --gpu B200", &[]);
    project.write("fatscope.toml", waiver("'compute_90'")).assert_finds("diff old new", &[]);
    project.assert_finds("diff old old", &["warning stale-waiver"]);
    project.assert_finds("check old", &[]);
}

#[test]
fn a_saved_inventory_diffs_exactly_like_its_artifact() {
    for (old, new, cause) in [
        ("sycl/healthy/libbackend.so", "sycl/twice-in-object/libbackend.so", "no longer run"),
        ("launches/programs/ctors-bfd", "launches/programs/ctors-lld", "never registers"),
        (
            "launches/programs/relink-complete",
            "launches/programs/relink-lacks-function",
            "cannot be linked",
        ),
        ("cuda/kernel-hidden-from-sm_80.so", "cuda/kernel-without-image.so", "no image holds"),
        (WHOLE, "driver/body_traps", "now stubs"),
    ] {
        let project = releases(old, new);
        for side in ["old", "new"] {
            let saved =
                project.run(&format!("list {side} --kernels --verify --format json")).stdout;
            project.write(&format!("{side}.json"), format!("\u{feff}{saved}"));
        }
        let direct = project.json("diff old new");
        assert!(direct.0 == 1 && direct.1.to_string().contains(cause), "{new}: {}", direct.1);
        assert_eq!(project.json("diff old.json new"), direct);
        assert_eq!(project.json("diff old.json new.json"), direct);

        // Without --verify it holds the host's facts, and no bodies.
        let saved = project.run("list old --kernels --format json").stdout;
        let quick = project.write("old.json", saved).json("diff old.json new");
        if cause == "now stubs" {
            assert!(quick.1["notes"].to_string().contains("stubs were not compared"));
        } else {
            assert_eq!(quick, direct);
        }
    }
}

#[test]
fn an_inventory_without_host_facts_opens_whole_and_says_what_was_not_compared() {
    let text = std::fs::read_to_string(testdata("stored/2e13ee3/inventory.json")).unwrap();
    let mut stored: Value = serde_json::from_str(&text).unwrap();
    // A view of the listing, and no part of the inventory.
    stored.as_object_mut().unwrap().remove("resources").unwrap();
    let reread: fatscope::Inventory = serde_json::from_str(&text).unwrap();
    assert!(crate::stored::survives(&stored, &serde_json::to_value(reread).unwrap()));

    let project = Project::new();
    project.write("old.json", text).copy("launches/programs/ctors-bfd", "release/app");
    let (_, report) = project.json("diff old.json release");
    assert!(report["notes"].to_string().contains("host code, device links and stubs were not"));
    assert!(
        said(&report)
            .contains(&"error library libx.so is gone, or has lost all its device code".into())
    );
    assert!(!said(&report).iter().any(|it| it.contains("app")), "{report}");
}

#[test]
fn an_unfit_inventory_is_refused_and_its_problems_carry_over() {
    let project = releases(WHOLE, WHOLE);
    let saved = project.json("list old --kernels").1;
    let edited = |pointer: &str, value: Value| {
        let mut saved = saved.clone();
        *saved.pointer_mut(pointer).unwrap() = value;
        saved.to_string()
    };
    for (text, reason) in [
        (project.json("list old").1.to_string(), "without kernel names"),
        (project.json("check old").1.to_string(), "not an inventory"),
        (saved.to_string()[..200].to_owned(), "not an inventory"),
        (json!({"schema": 2, "files": []}).to_string(), "a newer fatscope"),
        (edited("/binaries/0/units/0/images/0/kernels", json!([99])), "out of range"),
        (edited("/binaries/0/path", json!([])), "no path"),
        (edited("/problems", json!([{"path": ["x.so"], "message": "cut short"}])), "cut short"),
    ] {
        let run = project.write("old.json", text).run("diff old.json new --format json");
        assert!(run.status == 2 && run.stderr.contains(reason), "{reason}: {}", run.stderr);
    }
}
