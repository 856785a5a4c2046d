//! Files that users keep between releases. The ones under `testdata/stored` never change.

use serde_json::Value;

use crate::support::{Project, testdata};

#[test]
fn a_policy_of_schema_1_means_what_it_meant() {
    let project = Project::new();
    project.copy("stored/schema-1/fatscope.toml", "fatscope.toml");
    project.copy("cuda/healthy.so", "d/cuda.so").copy("cuda/odd-unit.so", "d/skipped/cuda.so");
    project.copy("hip/healthy.so", "d/hip.so").copy("hip/odd-unit.so", "d/odd.so");
    let found = [
        "error missing-target sm_86",
        "error driver-too-old sm_80",
        "error driver-too-old sm_90",
        "error no-device-code",
        "error missing-kernel",
        "warning size-budget sm_80",
    ];
    let report = project.assert_finds("check d", &found);
    let waived: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|it| it["waived"].as_str())
        .collect();
    assert_eq!(waived, ["an accepted gap of all kernels", "only launched on gfx90a"]);
}

#[test]
fn a_policy_that_init_wrote_in_2e13ee3_means_what_it_meant() {
    let project = Project::new();
    project
        .copy("stored/2e13ee3/fatscope.toml", "fatscope.toml")
        .copy("cuda/host-only.so", "deps/a.so");
    for name in
        ["odd-unit.so", "one-unit-from-sm_90.a", "ptx-compute_90a.so", "kernel-without-image.so"]
    {
        project.copy(&format!("cuda/{name}"), &format!("d/{name}"));
    }
    project.copy("driver/template_twice_static", "d/template_twice_static");
    project.copy("hip/odd-unit.so", "d/hip.so").copy("cuda/odd-unit.so", "d/skipped/x.so");
    project.copy("sycl/healthy/libbackend.so", "d/libbackend.so");
    // That release found the same: a waiver does not cover the required kernel.
    let found = [
        "error jit-only sm_100",
        "error jit-only sm_120",
        "error jit-only sm_90",
        "warning stale-waiver",
    ];
    let report = project.assert_finds("check d", &found);
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(findings.iter().filter(|it| it["waived"].is_string()).count(), 28);
}

/// Whether everything in `stored` is in `reread`, which may have gained fields since.
pub fn survives(stored: &Value, reread: &Value) -> bool {
    match (stored, reread) {
        (Value::Object(stored), Value::Object(reread)) => stored
            .iter()
            .all(|(key, value)| reread.get(key).is_some_and(|again| survives(value, again))),
        (Value::Array(stored), Value::Array(reread)) => {
            stored.len() == reread.len() && stored.iter().zip(reread).all(|(a, b)| survives(a, b))
        }
        _ => stored == reread,
    }
}

#[test]
fn an_inventory_of_schema_1_opens_whole() {
    let text = std::fs::read_to_string(testdata("stored/schema-1/inventory.json")).unwrap();
    let inventory: fatscope::Inventory = serde_json::from_str(&text).unwrap();
    let reread = serde_json::to_value(&inventory).unwrap();
    assert!(survives(&serde_json::from_str(&text).unwrap(), &reread));

    let project = Project::new();
    project.write("old.json", text).copy("cuda/host-only.so", "new.so");
    let (status, same) = project.json("diff old.json old.json");
    assert_eq!((status, same["findings"].as_array().unwrap().len()), (2, 0));
    assert_eq!(same["problems"][0]["path"][0], "release/cut-short.so");
    let lost = project.json("diff old.json new.so").1["findings"].to_string();
    for kernel in ["_Z4fillPi", "_ZTS8ScaleF64"] {
        assert!(lost.contains(kernel), "{lost}");
    }
}
