//! `list --sizes`, `--without`, and budgets on a package's size.

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::session;
use crate::support::{Project, json, packers, testdata};

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

/// A fixture with the images of some targets cut out.
fn cut(fixture: &str, targets: &[&str]) -> Vec<u8> {
    let mut bytes = fs::read(testdata(fixture)).unwrap();
    let (_, listing) = json(&[fixture]);
    let images = items(&listing["binaries"][0]["units"]).iter().flat_map(|it| items(&it["images"]));
    for image in images.filter(|image| targets.iter().any(|it| image["target"] == *it)).rev() {
        let start = number(&image["offset"]) as usize;
        bytes.drain(start..start + number(&image["stored_bytes"]) as usize);
    }
    bytes
}

#[track_caller]
fn assert_near(estimate: &Value, truth: usize, what: &str) {
    let error = number(estimate) as f64 / truth as f64 - 1.0;
    // zstd stands in for xz, and over a few kilobytes the two share less alike.
    let allowed = if what.ends_with(".xz") { 0.2 } else { 0.1 };
    assert!(error.abs() <= allowed, "{what}: {estimate} for {truth}");
}

#[test]
fn a_cost_is_near_that_of_repacking() {
    type Packer = fn(&[u8]) -> Vec<u8>;
    let packers: [(&str, Packer); 3] = [
        ("x.zip", |bytes| packers::zip(&[("libx.so", bytes)], 8)),
        ("x.tar.xz", |bytes| packers::xz(&packers::tar(&[("libx.so", bytes)]))),
        ("x.tar.gz", |bytes| packers::gzip(&packers::tar(&[("libx.so", bytes)]))),
    ];
    let fixture = "resources/library.so";
    for (name, pack) in packers {
        let (whole, project) = (pack(&cut(fixture, &[])), Project::new());
        let saved = |targets: &[&str]| whole.len() - pack(&cut(fixture, targets)).len();
        let (_, listing) =
            project.write(name, &whole).json(&format!("{name} --without sm_80,sm_86"));
        let sizes = &listing["sizes"];
        assert_eq!(sizes["package_bytes"], whole.len());
        assert_eq!(items(&sizes["targets"]).len(), 4);
        for size in items(&sizes["targets"]) {
            let target = size["target"].as_str().unwrap();
            assert_near(&size["cost_bytes"], saved(&[target]), &format!("{target} in {name}"));
        }
        assert_near(&sizes["without"]["cost_bytes"], saved(&["sm_80", "sm_86"]), name);
    }
}

#[test]
fn a_target_costs_what_it_adds_to_a_compressed_bundle() {
    let size = |fixture: &str| fs::read(testdata(fixture)).unwrap().len();
    let saved = size("resources/three-targets.hipfb") - size("resources/two-targets.hipfb");
    let (_, listing) = json(&["resources/three-targets.hipfb", "--sizes"]);
    let is_third = |size: &&Value| size["target"] == "gfx942";
    let third = items(&listing["sizes"]["targets"]).iter().find(is_third).unwrap();
    assert_near(&third["cost_bytes"], saved, "gfx942");
}

#[test]
fn the_compress_mode_estimate_is_near_a_rebuild() {
    let stored = |fixture| -> u64 {
        let sizes = json(&[fixture, "--sizes"]).1["sizes"].take();
        items(&sizes["targets"]).iter().map(|size| number(&size["stored_bytes"])).sum()
    };
    let saving = |fixture| {
        let savings = json(&[fixture, "--sizes"]).1["sizes"]["savings"].take();
        items(&savings).iter().find(|saving| saving["kind"] == "compress-mode").cloned()
    };
    let (plain, packed) = ("resources/library.so", "resources/library-size-mode.so");
    let estimate = saving(plain).unwrap();
    assert_near(&estimate["cost_bytes"], (stored(plain) - stored(packed)) as usize, "rebuild");
    assert_eq!(estimate["driver"], "550");
    assert_eq!(saving(packed), None);
}

#[test]
fn sources_and_templates_add_up_to_the_targets() {
    let sizes = json(&["hip/healthy.so", "hip/odd-unit.so", "--sizes"]).1["sizes"].take();
    let total = |list: &str| items(&sizes[list]).iter().map(|it| number(&it["cost_bytes"])).sum();
    let totals: [u64; 4] = ["targets", "sources", "templates", "kernels"].map(total);
    assert_eq!(totals, [totals[0]; 4]);
    assert_eq!(sizes["sources"][0]["source"], "fill.hip");
    assert!(items(&sizes["templates"]).iter().any(|it| it["template"] == "scale"));
}

#[test]
fn an_image_is_unchosen_only_if_every_gpu_prefers_another() {
    let unchosen = |fixture| {
        let savings = json(&[fixture, "--sizes"]).1["sizes"]["savings"].take();
        let saving = items(&savings).iter().find(|saving| saving["kind"] == "unchosen-images");
        saving.map(|saving| json!([saving["images"], saving["targets"]]))
    };
    assert_eq!(unchosen("resources/shadowed.fatbin"), Some(json!([1, ["sm_90"]])));
    assert_eq!(unchosen("cuda/rdc-healthy.so"), Some(json!([4, ["sm_80", "sm_90"]])));
    for fixture in [
        "cuda/healthy.so",
        "hip/multi-target.so",
        "hip/generic.so",
        "hip/amdgcnspirv.so",
        "cuda/lto.o",
    ] {
        assert_eq!(unchosen(fixture), None, "{fixture}");
    }
}

#[test]
fn without_tells_which_gpus_would_notice() {
    assert_snapshot!(session(&[
        "cuda/healthy.so --sizes --without sm_90",
        "cuda/healthy.so --without compute_90",
        "resources/library.so --without sm_86",
        "resources/shadowed.fatbin --without sm_75",
        "hip/kpack/zstd --without gfx90a",
    ]));
}

#[test]
fn a_package_budget_limits_each_package_by_its_own_size() {
    let library = fs::read(testdata("resources/library.so")).unwrap();
    let wheel = packers::zip(&[("x/libx.so", &library)], 8);
    let project = Project::new();
    project.write("dist/x-1-cp312-none-linux_x86_64.whl", &wheel);
    project.write("dist/y-1-cp312-none-linux_x86_64.whl", &wheel).write("tree/libx.so", &library);
    let with = |max: usize, more: &str| {
        project.write("fatscope.toml", format!("[[budget]]\nmax = \"{max}\"\n{more}"))
    };
    let (package, over) = ("measure = \"package\"", "error size-budget");
    with(wheel.len(), package).assert_finds("check dist", &[]);
    with(wheel.len() - 1, package).assert_finds("check dist", &[over, over]);
    with(wheel.len() - 1, "measure = 'Package'\npath = 'x-*.whl'")
        .assert_finds("check dist", &[over]);
    with(wheel.len(), "").assert_finds("check dist", &[over]);
    with(wheel.len(), package).assert_finds("check tree", &[over]);
    for (mistake, hint) in [
        ("measure = 'wheel'", "not a measure"),
        ("measure = 'package'\ntargets = 'sm_80'", "takes no"),
    ] {
        let run = with(1, mistake).run("check dist");
        assert!(run.status == 2 && run.stderr.contains(hint), "{}", run.stderr);
    }
}
