//! Faults of the host's link, and of the tools that follow it.

use crate::support::{Project, json, run, testdata};

/// The kinds of the errors.
fn kinds(report: &serde_json::Value) -> Vec<&str> {
    let errors = report["findings"].as_array().unwrap().iter().filter(|it| it["level"] == "error");
    errors.map(|it| it["kind"].as_str().unwrap()).collect()
}

/// What is found beside a program that has no device code, and loads two libraries in this order.
#[track_caller]
fn assert_process(first: &str, second: &str, expected: &[&str]) {
    let project = Project::new();
    project.copy("linking/app", "app").copy(first, "liba.so").copy(second, "libb.so");
    for inputs in [".", "app --with-libs"] {
        let (_, report) = project.json(&format!("check {inputs} --gpu H100"));
        assert_eq!(kinds(&report), expected, "{first} {second}");
        assert!(expected.is_empty() || report["findings"][0]["path"].to_string().contains("libb"));
    }
    assert_eq!(project.run("check liba.so libb.so --gpu H100").status, 0, "they share no process");
}

#[test]
fn a_launch_is_lost_when_its_stub_is_another_runtimes() {
    let process = |first, second, expected| {
        assert_process(&format!("linking/{first}.so"), &format!("linking/{second}.so"), expected);
    };
    process("first", "second", &["preempted-stub"][..]);
    process("first", "second-shared", &["preempted-stub"]);
    process("first-shared", "second", &["preempted-stub"]);
    process("first-shared", "second-shared", &[]);
    process("first", "second-symbolic", &[]);
    process("first", "second-inlined", &[]);
    // The function that launches is then the first library's too.
    process("first", "first", &[]);
}

#[test]
fn a_device_link_is_replaced_under_a_program_without_device_code() {
    let [replaceable, symbolic] =
        ["replaceable", "symbolic"].map(|name| format!("launches/programs/lib{name}.so"));
    assert_process(&symbolic, &replaceable, &["link-replaced"]);
    assert_process(&replaceable, &symbolic, &[]);
}

#[test]
fn the_linked_runtime_sets_the_oldest_driver_too() {
    for (file, status) in [("newer-runtime.so", 1), ("first.so", 1), ("first-shared.so", 0)] {
        let on = |driver| run(&["check", &format!("linking/{file}"), "--gpu=H100", driver]);
        assert_eq!(on("--driver=570").status, status, "{file}");
        assert_eq!(on("--driver=570").stdout.contains("runtime of CUDA 13"), status == 1, "{file}");
        assert_eq!(on("--driver=580").status, 0, "{file}");
    }
}

#[test]
fn each_fault_has_its_kind_and_its_cause() {
    for (file, gpu, kind, words) in [
        ("no-device-runtime.so", "H100", "relink", "__cudaCDP2LaunchDeviceV2"),
        ("variable-beside-template.so", "H100", "variables", "host code: counter"),
        ("variables.so", "H100", "variables", "host code: managed, listed\""),
        ("moved.so", "H100", "moved", "patchelf"),
        ("pruned.o", "H100", "asks-for-kernels", "nvprune left"),
        ("aarch64-bf16.so", "gfx1201", "in-no-image", "mangle __bf16"),
        ("large-model.so", "gfx1201", "in-no-image", "_Z5clearIiEvPT_"),
    ] {
        let (status, report) = json(&["check", &format!("linking/{file}"), "--gpu", gpu]);
        assert_eq!((status, kinds(&report)[0]), (1, kind), "{file}");
        assert!(report["findings"][0].to_string().contains(words), "{file}: {report}");
    }
}

#[test]
fn copies_that_nothing_links_serve_no_gpu() {
    let status = |gpu| run(&["check", "linking/own-loader", "--gpu", gpu]).status;
    assert_eq!([status("A100"), status("H100")], [0, 1]);
}

#[test]
fn on_aarch64_a_variable_is_used_if_it_is_passed() {
    let (_, inventory) = json(&["list", "--kernels", "linking/aarch64-variables.so"]);
    let used = &inventory["binaries"][0]["units"][0]["host"]["used_variables"];
    assert_eq!(*used, serde_json::json!(["copied"]));
}

#[test]
fn code_that_cannot_be_followed_passes_only_if_it_names_no_lost_kernel() {
    const POWER: u8 = 21;
    for (file, status) in [("cuda/healthy.so", 0), ("cuda/kernel-without-image.so", 2)] {
        let mut bytes = std::fs::read(testdata(file)).unwrap();
        bytes[18] = POWER;
        assert_eq!(
            Project::new().write("lib.so", bytes).run("check lib.so").status,
            status,
            "{file}"
        );
    }
}
