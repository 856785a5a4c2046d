//! What a scan finds in each fixture, against what the vendors' tools found.

mod uncommon;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use fatscope::{Depth, Inventory, Kernels, ScanOptions};
use serde_json::{Value, json};

use crate::support::{self, testdata};

fn scan(path: &str, depth: Depth, verify: bool) -> Inventory {
    let mut options = ScanOptions::default();
    (options.depth, options.verify, options.jobs) = (depth, verify, 1);
    let inventory = fatscope::scan(&[testdata(path)], &options);
    assert_eq!(inventory.problems, [], "{path}");
    inventory
}

/// Target and kernel, as `truth.tsv` writes them.
fn rows(inventory: &Inventory) -> BTreeSet<(String, String)> {
    let mut rows = BTreeSet::new();
    for binary in &inventory.binaries {
        for image in binary.images() {
            let names = match &image.kernels {
                Kernels::Known(ids) if ids.is_empty() => vec!["-"],
                Kernels::Known(ids) => {
                    ids.iter().map(|&id| &*binary.kernels.as_ref().unwrap()[id as usize]).collect()
                }
                _ => vec!["?"],
            };
            rows.extend(names.into_iter().map(|name| (image.target.to_string(), name.to_owned())));
        }
    }
    rows
}

fn truth() -> BTreeMap<String, BTreeSet<(String, String)>> {
    let mut truth: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for folder in ["cuda", "hip", "llvm", "sycl"] {
        for line in fs::read_to_string(testdata(folder).join("truth.tsv")).unwrap().lines() {
            let [file, target, kernel] = line.split('\t').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            truth
                .entry(format!("{folder}/{file}"))
                .or_default()
                .insert((target.into(), kernel.into()));
        }
    }
    assert!(truth.len() > 150);
    truth
}

#[test]
fn every_fixture_has_the_kernels_that_the_vendors_tools_see() {
    for (file, expected) in truth() {
        assert_eq!(rows(&scan(&file, Depth::Names, false)), expected, "{file}");
        // Only the host code tells the kernels of LTO-IR, and the vendors' tools do not read it.
        let as_they_see = |(target, kernel): (String, String)| {
            let unnamed = (target.clone(), "?".to_owned());
            let is_told = target.starts_with("lto_") && expected.contains(&unnamed);
            if is_told { unnamed } else { (target, kernel) }
        };
        let in_full = rows(&scan(&file, Depth::Bodies, true)).into_iter().map(as_they_see);
        assert_eq!(BTreeSet::from_iter(in_full), expected, "{file}, decoded in full");
    }
}

#[test]
fn headers_alone_give_the_same_images_as_decoding() {
    let images = |inventory: Inventory| -> Vec<_> {
        let images = inventory.binaries.iter().flat_map(|binary| binary.images());
        images
            .map(|image| (image.target, image.kind, image.role, image.stored_bytes, image.bytes))
            .collect()
    };
    for file in truth().keys() {
        assert_eq!(
            images(scan(file, Depth::Targets, false)),
            images(scan(file, Depth::Bodies, true)),
            "{file}"
        );
    }
}

fn listing(arguments: &[&str]) -> Value {
    let (status, document) = support::json(&[&["list", "--kernels"], arguments].concat());
    assert_eq!(status, 0, "{document}");
    document
}

/// One field of each unit's first image.
fn per_unit(file: &str, field: &str) -> Value {
    let document = listing(&[file]);
    let units = document["binaries"][0]["units"].as_array().unwrap();
    units.iter().map(|unit| unit["images"][0][field].clone()).collect()
}

#[test]
fn roles_say_why_an_image_is_there() {
    assert_eq!(
        per_unit("cuda/rdc-healthy.so", "role"),
        json!(["main", "relocatable", "relocatable"])
    );
    assert_eq!(per_unit("cuda/rdc.o", "role"), json!(["main"]));
    assert_eq!(per_unit("cuda/embedded.so", "role"), json!(["embedded", "embedded"]));
    assert_eq!(per_unit("hip/embedded-code-object.so", "role"), json!(["embedded"]));
    assert_eq!(per_unit("hip/embedded-bundle.so", "role"), json!(["main"]));
    let document = listing(&["sycl/forms/bfloat16.so"]);
    let images = document["binaries"][0]["units"][0]["images"].as_array().unwrap();
    assert_eq!(images.iter().filter(|image| image["role"] == "support").count(), 2);
}

#[test]
fn ir_is_never_taken_for_machine_code() {
    for (file, kind) in [
        ("llvm/libc-bitcode-gfx90a.a", "bitcode"),
        ("llvm/libc-machine-gfx90a.a", "code-object"),
        ("llvm/sm_80.bc", "bitcode"),
        ("llvm/openmp-jit", "bitcode"),
        ("llvm/gcc.o", "unknown"),
        ("cuda/lto.o", "lto-ir"),
        ("sycl/forms/zebin.so", "zebin"),
        ("sycl/forms/patch-tokens.so", "patch-tokens"),
        ("sycl/forms/cpu.so", "cpu"),
    ] {
        assert_eq!(per_unit(file, "kind")[0], kind, "{file}");
    }
}

#[test]
fn files_without_device_code_are_not_listed() {
    for file in ["cuda/host-only.so", "llvm/host-x86_64.bc"] {
        assert_eq!(listing(&[file])["binaries"], json!([]), "{file}");
    }
}

#[test]
fn relocatable_copies_know_their_linked_unit() {
    let document = listing(&["cuda/rdc-healthy.so"]);
    let units = document["binaries"][0]["units"].as_array().unwrap();
    let links: Value = units.iter().map(|unit| unit["linked_into"].clone()).collect();
    assert_eq!(links, json!([null, 0, 0]));
}

#[test]
fn cubins_name_their_toolkit() {
    for (file, toolkit) in [
        ("abi7-sm_80.cubin", "12.9"),
        ("abi8-cuda12-sm_100.cubin", "12.9"),
        ("lz4.o", "13.2"),
        ("zstd.o", "13.2"),
    ] {
        assert_eq!(per_unit(&format!("cuda/{file}"), "toolkit")[0], toolkit, "{file}");
    }
}

#[test]
fn the_listing_is_the_same_for_any_number_of_threads() {
    let with_jobs = |jobs| {
        support::run(&[
            "list",
            "--kernels",
            "--format",
            "json",
            "--jobs",
            jobs,
            "cuda",
            "hip",
            "llvm",
            "sycl",
        ])
        .stdout
    };
    let alone = with_jobs("1");
    assert!(alone.len() > 100_000);
    assert!(alone == with_jobs("3") && alone == with_jobs("64"));
}

#[test]
fn a_library_without_a_section_table_is_still_read() {
    let mut library = fs::read(testdata("cuda/healthy-stripped.so")).unwrap();
    library[0x28..0x30].fill(0);
    library[0x3c..0x40].fill(0);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, library).unwrap();
    let path = file.path().to_str().unwrap();
    let mut expected = listing(&["cuda/healthy-stripped.so"])["binaries"][0]["units"].take();
    // Nothing registers the link's empty stub, so only its section told what it is.
    for image in expected[0]["images"].as_array_mut().unwrap() {
        image["role"] = "embedded".into();
    }
    assert_eq!(listing(&[path])["binaries"][0]["units"], expected);
}

#[test]
fn a_split_library_finds_its_archives_in_the_input_or_on_disk() {
    for input in ["hip/kpack/zstd", "hip/kpack/none", "hip/kpack/zstd/lib/libkernels.so"] {
        let document = listing(&[input]);
        let library = document["binaries"].as_array().unwrap().last().unwrap();
        assert_eq!(library["sidecars"][0]["targets"], json!(["gfx90a", "gfx1100"]), "{input}");
    }
}

#[test]
fn with_libs_follows_run_paths_and_imports() {
    for (program, library) in
        [("cuda/runpath/app", "lib/libkernels.so"), ("cuda/windows/app.exe", "kernels.dll")]
    {
        assert_eq!(listing(&[program])["binaries"], json!([]));
        let document = listing(&["--with-libs", program]);
        assert!(
            document["binaries"][0]["path"][0].as_str().unwrap().ends_with(library),
            "{document}"
        );
    }
}

#[test]
fn adaptivecpp_containers_give_their_kernels_once() {
    let both_kernels = |targets: &[&str]| -> BTreeSet<(String, String)> {
        targets
            .iter()
            .flat_map(|&target| ["fill", "scale"].map(|name| (target.into(), name.into())))
            .collect()
    };
    let read = |file| scan(&format!("adaptivecpp/{file}"), Depth::Names, true);
    assert_eq!(rows(&read("hipsycl-generic.so")), both_kernels(&["generic"]));
    let with_an_empty_container =
        &both_kernels(&["generic"]) | &[("generic".into(), "-".into())].into();
    assert_eq!(rows(&read("generic.so")), with_an_empty_container);
    let explicit = read("cuda-and-hip.so");
    assert_eq!(rows(&explicit), both_kernels(&["compute_80", "gfx90a", "gfx1100"]));
    assert_eq!(explicit.binaries[0].images().count(), 6);
}
