//! Code in forms that no runtime registers, and images that a runtime refuses.

use std::fs;

use crate::rules::assert_cases;
use crate::support::{Project, json, run, testdata};

/// The target, kind and codec of each image in a library's data.
fn embedded(fixture: &str) -> Vec<String> {
    let (status, listing) = json(&["list", fixture, "--kernels"]);
    assert_eq!(status, 0);
    let units = listing["binaries"][0]["units"].as_array().unwrap().iter();
    let images = units.flat_map(|unit| unit["images"].as_array().unwrap());
    let images = images.filter(|image| image["role"] == "embedded");
    images
        .map(|it| format!("{} {} {}", it["target"], it["kind"], it["codec"]).replace('"', ""))
        .collect()
}

#[test]
fn gzip_streams_in_data_are_read_if_they_hold_device_code() {
    assert_eq!(embedded("loaded/gzip-ptx.so"), ["compute_75 ptx gzip", "compute_80 ptx gzip"]);
    assert_cases(
        "0 - loaded/gzip-ptx.so --gpu A100
         1 partial-target loaded/gzip-ptx.so --gpu T4",
    );
}

#[test]
fn a_damaged_gzip_stream_of_device_code_is_a_problem() {
    let mut library = fs::read(testdata("loaded/gzip-ptx.so")).unwrap();
    let (_, listing) = json(&["list", "loaded/gzip-ptx.so"]);
    let units = listing["binaries"][0]["units"].as_array().unwrap().iter();
    let image = units.map(|unit| &unit["images"][0]).find(|it| it["codec"] == "gzip").unwrap();
    let end = image["offset"].as_u64().unwrap() + image["stored_bytes"].as_u64().unwrap();
    // Its checksum.
    library[end as usize - 8] ^= 1;
    let (status, listing) = Project::new().write("a.so", library).json("list a.so");
    assert_eq!(status, 2);
    assert!(listing["problems"].to_string().contains("gzip stream"), "{listing}");
}

#[test]
fn optix_ir_serves_its_architecture_and_later_ones() {
    assert_eq!(embedded("loaded/optix-ir.so"), ["compute_86 optix-ir null"]);
    assert_cases(
        "0 - loaded/rays.optixir --gpu H100
         1 missing-target loaded/rays.optixir --gpu A100
         0 - loaded/optix-ir.so --gpu H100
         1 partial-target loaded/optix-ir.so --gpu A100",
    );
}

#[test]
fn lto_ir_in_a_file_of_its_own_is_a_device_library_whatever_its_name() {
    let project = Project::new();
    let fixture = |name: &str| fs::read(testdata(name)).unwrap();
    project.write("lib/device.ltoir.fatbin", fixture("loaded/bare-80.ltoir"));
    project.write("lib/device_sm_90.ltoir", fixture("loaded/bare-90a.ltoir"));
    let (status, listing) = project.json("list lib");
    let target = |at: usize| &listing["binaries"][at]["units"][0]["images"][0]["target"];
    assert_eq!((status, target(0), target(1)), (0, &"lto_80".into(), &"lto_90a".into()));
    assert_eq!(project.run("check lib --expect sm_80,sm_90a").status, 0);
    assert_eq!(project.run("check lib --expect sm_80,sm_120").status, 1);

    project.write("lib/more.fatbin", fixture("loaded/only-lto.fatbin"));
    let alone = project.run("doctor lib --gpu H100");
    assert!(
        alone.status == 1 && alone.stdout.contains("nothing holds kernels"),
        "{}",
        alone.stdout
    );
    project.write("lib/kernels.so", fixture("cuda/healthy.so"));
    let (status, report) = project.json("doctor lib --gpu H100");
    assert_eq!((status, &report["distributions"][0]["state"]), (0, &"native".into()), "{report:#}");
}

#[test]
fn a_tensorrt_engine_is_not_judged() {
    let engine = [&b"ftrt"[..], &[0; 20], &[10, 3, 0, 30], &[0; 36]].concat();
    let exported = [&2_u32.to_le_bytes()[..], b"{}", &engine].concat();
    for bytes in [engine, exported] {
        let project = Project::new();
        project.write("dist/net.engine", bytes).write("dist/notes", "ftrt is a word here");
        project.write("dist/plugin.so", fs::read(testdata("cuda/healthy.so")).unwrap());
        let (status, report) = project.json("check dist --gpu A100");
        assert_eq!((status, report["problems"].as_array().unwrap().len()), (2, 1), "{report:#}");
        assert!(report["problems"][0]["message"].as_str().unwrap().contains("TensorRT"));
        assert!(report["findings"].as_array().unwrap().iter().all(|it| it["level"] != "error"));
        for command in ["list dist", "check dist", "check dist --gpu A100 --exclude *.engine"] {
            assert_eq!(project.run(command).status, 0, "{command}");
        }
    }
}

#[test]
fn ptx_that_calls_what_nothing_defines_loses_its_whole_module() {
    let (status, report) = json(&["check", "loaded/undefined.so", "--gpu", "H100"]);
    let finding = &report["findings"][0];
    assert_eq!((status, &finding["kind"]), (1, &"undefined-function".into()), "{report:#}");
    assert_eq!(finding["kernels"], serde_json::json!(["bystander", "mix"]));

    let loose = run(&["check", "loaded/undefined.ptx", "--gpu", "H100"]);
    assert_eq!(loose.status, 0);
    assert!((loose.stdout + &loose.stderr).contains("blend(float, float)"));
}

#[test]
fn a_stripped_code_object_is_refused_with_no_promise_too() {
    assert_cases(
        "1 image-refused hip/bare-stripped.hsaco
         1 image-refused oracles/hip/stripped-bundle.so
         0 - loaded/local-kernel.hsaco --gpu gfx803 --driver rocm:5.7 --kernel mark",
    );
}

#[test]
fn orin_takes_desktop_cubins_from_cuda_13_2_on() {
    assert_cases(
        "0 - loaded/lineinfo.fatbin --gpu 'Jetson Orin'
         1 missing-target loaded/stubs-one-target.fatbin --gpu 'Jetson Orin'",
    );
}
