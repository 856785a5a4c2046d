//! Device code that a program loads from its own data, Tile IR, stubs, and names of source files.

use std::fs;

use fatscope::{Binary, Inventory, Kind, Role, ScanOptions};
use object::{Object, ObjectSection};

use crate::rules::assert_cases;
use crate::support::{json, run, testdata};

fn scan_path(path: &std::path::Path) -> Inventory {
    let inventory = fatscope::scan(&[path], &ScanOptions::default());
    assert_eq!(inventory.problems, [], "{}", path.display());
    inventory
}

fn scan(fixture: &str) -> Binary {
    scan_path(&testdata(fixture)).binaries.remove(0)
}

/// Target and kernels of each image that `wanted` picks.
fn images(binary: &Binary, wanted: impl Fn(&fatscope::Image) -> bool) -> Vec<String> {
    let names = binary.kernels.as_ref().unwrap();
    let describe = |image: &fatscope::Image| {
        let kernels: Vec<_> =
            image.kernels.known().iter().map(|&id| &*names[id as usize]).collect();
        format!("{} {}", image.target, kernels.join(" "))
    };
    binary.images().filter(|image| wanted(image)).map(describe).collect()
}

#[test]
fn ptx_strings_are_found_without_a_final_nul() {
    let library = scan("loaded/ptx-strings.so");
    let embedded = images(&library, |image| image.role == Role::Embedded);
    assert_eq!(embedded, ["compute_75 first", "compute_80 second"]);
}

#[test]
fn ptx_is_read_after_a_byte_order_mark_and_a_licence_of_any_length() {
    let folder = tempfile::tempdir().unwrap();
    let ptx = fs::read_to_string(testdata("cuda/compute_90.ptx")).unwrap();
    let from_version = &ptx[ptx.find(".version").unwrap()..];
    let mut openings = vec!["\u{feff}".to_owned(), "// Licence.\r\n".repeat(2000)];
    openings.push(format!("\u{feff}/*{}*/", "Licence.\n".repeat(2000)));
    // The first 4 KiB end at each place in the header.
    openings.extend((4060..4096).map(|length| format!("//{}\n", "x".repeat(length))));
    for (number, opening) in openings.iter().enumerate() {
        fs::write(folder.path().join(number.to_string()), format!("{opening}{from_version}"))
            .unwrap();
    }
    fs::write(folder.path().join("header.h"), "// Licence.\n".repeat(2000) + "int x;").unwrap();
    let expected = images(&scan("cuda/compute_90.ptx"), |_| true);
    let found = scan_path(folder.path()).binaries;
    assert_eq!(found.len(), openings.len());
    found.iter().for_each(|binary| assert_eq!(images(binary, |_| true), expected));
}

#[test]
fn tile_ir_is_listed_with_its_kernels() {
    let tile_ir = |fixture| images(&scan(fixture), |image| image.kind == Kind::TileIr);
    assert_eq!(tile_ir("loaded/tile.so"), ["compute_90 _Z5tiledPi"]);
    assert_eq!(tile_ir("loaded/no-tile-kernel.so"), ["compute_90 "]);
}

#[test]
fn a_value_in_the_null_symbol_is_no_damage() {
    // nvlink 13.0 leaves one after linking two files that each have a `__constant__`.
    let fixture = "cuda/abi8-cuda13-sm_90.cubin";
    let mut cubin = fs::read(testdata(fixture)).unwrap();
    let file = object::File::parse(&*cubin).unwrap();
    let symbols = file.section_by_name(".symtab").unwrap().file_range().unwrap().0 as usize;
    cubin[symbols + 8] = 4;
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, cubin).unwrap();
    let found = scan_path(file.path()).binaries.remove(0);
    assert_eq!(images(&found, |_| true), images(&scan(fixture), |_| true));
}

#[test]
fn units_are_named_after_their_source_files() {
    let cases: [(&str, &[&str]); 9] = [
        ("loaded/module-id.o", &["my-sum.v2.cu"]),
        ("loaded/module-id.so", &["my_sum_v2.cu"]),
        ("loaded/lineinfo.fatbin", &["kernel.cu"]),
        ("cuda/healthy.so", &["", "fill.cu", "add.cu"]),
        ("cuda/rdc-healthy.so", &["", "fill.cu", "add.cu"]),
        ("cuda/lto-linked.so", &["fill.cu", "fill.cu"]),
        ("cuda/clang.so", &["fill.cu", "add.cu"]),
        ("hip/ccob-v3.so", &["fill.hip", "add.hip"]),
        ("hip/rdc-linked.so", &[""]),
    ];
    for (fixture, expected) in cases {
        let units = scan(fixture).units;
        let sources: Vec<_> = units.iter().map(|it| it.source.as_deref().unwrap_or("")).collect();
        assert_eq!(sources, expected, "{fixture}");
    }
}

#[test]
fn an_offset_leads_to_the_image_or_its_stream() {
    for (fixture, opening) in [
        ("hip/healthy.so", &b"\x7fELF"[..]),
        ("hip/ccob-v3.so", b"\x28\xb5\x2f\xfd"),
        ("cuda/zstd.o", b"\x28\xb5\x2f\xfd"),
        ("llvm/bare-llvm22.offload", b"BC\xc0\xde"),
    ] {
        let bytes = fs::read(testdata(fixture)).unwrap();
        let listing = run(&["list", "--format", "json", fixture]).stdout;
        let inventory: Inventory = serde_json::from_str(&listing).unwrap();
        let offsets: Vec<_> = inventory.binaries[0].images().map(|it| it.offset.unwrap()).collect();
        assert!(offsets.len() >= 2, "{fixture}");
        assert!(offsets.iter().all(|&at| bytes[at as usize..].starts_with(opening)), "{fixture}");
    }
}

#[test]
fn embedded_code_is_judged_for_gpu_and_driver() {
    assert_cases(
        "0 jit-only loaded/ptx-strings.so --gpu A100 --driver 575
         1 driver-too-old loaded/ptx-strings.so --gpu A100 --driver 570
         1 driver-too-old loaded/ptx-strings.so --driver 570
         1 - loaded/ptx-strings.so --gpu T4 --strict
         0 - loaded/stale-fatbin.so --gpu A100 --strict
         1 - loaded/stale-fatbin.so --gpu H100
         0 - loaded/stale-fatbin.so --expect sm_75,sm_80,sm_90",
    );
}

#[test]
fn embedded_images_stand_in_for_each_other_only_with_the_same_kernels() {
    assert_cases(
        "0 - loaded/copy-per-gpu.so --gpu H100
         0 - loaded/copy-per-gpu.so --gpu A100,H100 --kernel first
         1 partial-target loaded/kernel-per-gpu.so --gpu H100
         0 partial-target loaded/kernel-per-gpu.so --gpu T4,A100,H100 --lenient
         1 - loaded/kernel-per-gpu.so --gpu A100 --lenient --kernel second",
    );
}

#[test]
fn tile_ir_is_compiled_by_a_driver_of_its_own_release() {
    assert_cases(
        "0 !jit-only loaded/tile.so --gpu H100 --driver 580 --strict
         0 jit-only loaded/tile.so --gpu B200 --driver 610 --kernel '*tiled*'
         1 driver-too-old loaded/tile.so --gpu B200 --driver 595 --kernel '*tiled*'
         0 - loaded/no-tile-kernel.so --gpu T4,H100 --strict",
    );
}

/// Each finding's kind and kernels, sorted.
fn stubs(fixture: &str, options: &[&str]) -> Vec<String> {
    let (_, report) = json(&[&["check", fixture, "--gpu"], options].concat());
    let findings = report["findings"].as_array().unwrap().iter();
    let stubs = findings.filter(|finding| finding["rule"] == "hollow-kernel");
    let mut found: Vec<_> =
        stubs.map(|it| format!("{} {}", it["kind"], it["kernels"]).replace('"', "")).collect();
    found.sort();
    found
}

#[test]
fn stubs_are_reported_and_kernels_that_never_write_are_spared() {
    let expected = [
        "assert [asserts,prints_then_asserts]",
        "empty [breaks_within_bounds,returns]",
        "print [prints]",
        "trap [traps,works_then_breaks]",
    ];
    for fixture in ["loaded/stubs.fatbin", "loaded/stubs-debug.fatbin"] {
        for gpu in ["sm_52", "A100"] {
            assert_eq!(stubs(fixture, &[gpu]), expected, "{fixture} on {gpu}");
        }
        assert_eq!(stubs(fixture, &["H100"]), [""; 0], "{fixture}");
    }
    let denied = stubs("loaded/stubs.fatbin", &["H100", "--deny=hollow-kernel"]);
    assert_eq!(denied, ["empty [empty_everywhere,spins]"]);
    // With one target, nothing shows that a kernel which ignores its arguments is meant to.
    let found = stubs("loaded/stubs-one-target.fatbin", &["A100"]);
    assert_eq!(found[1], "empty [breaks_within_bounds,empty_everywhere,returns,spins]");
}
