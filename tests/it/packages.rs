//! Packaging changes nothing but the path, and what is broken never passes.

mod large;
mod programs;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use self::build::{DEFLATE, PACKERS, gzip, tar, zip};
use crate::architecture::imports;
use crate::support::{self, fatscope, packers as build, testdata};

pub const LIBRARY: &str = "cuda/healthy.so";
const FIXTURES: [&str; 5] = [
    LIBRARY,
    "cuda/windows/kernels.dll",
    "cuda/compute_90.ptx",
    "hip/ccob-v3.so",
    "hip/bare.hsaco",
];

pub fn fixture(name: &str) -> Vec<u8> {
    fs::read(testdata(name)).unwrap()
}

/// The binaries under a path in which nothing may be wrong.
fn binaries(path: &Path) -> Vec<Value> {
    let (status, inventory) = support::json(&["list", "--kernels", path.to_str().unwrap()]);
    assert_eq!((status, &inventory["problems"]), (0, &json!([])), "{}", path.display());
    inventory["binaries"].as_array().unwrap().clone()
}

/// Checks that `package` holds just the fixture `bare`, at `inner` below it.
#[track_caller]
pub fn assert_holds(package: &Path, inner: &[&str], bare: &str) {
    let [found] = &binaries(package)[..] else { panic!("not one binary: {}", package.display()) };
    let [expected] = &binaries(&testdata(bare))[..] else { panic!("{bare} has no device code") };
    assert_eq!(found["path"], json!([&[package.to_str().unwrap()], inner].concat()));
    for field in ["kernels", "units"] {
        assert!(expected[field].as_array().is_some_and(|values| !values.is_empty()));
        assert_eq!(found[field], expected[field], "{}", package.display());
    }
}

#[test]
fn a_fixture_gives_the_same_inventory_in_every_package_type() {
    let folder = tempfile::tempdir().unwrap();
    for (name, pack) in PACKERS {
        let package = folder.path().join(name);
        fs::write(&package, pack(&[("README", b"text"), ("lib/k.so", &fixture(LIBRARY))])).unwrap();
        assert_holds(&package, &["lib/k.so"], LIBRARY);
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn repackaging_leaves_an_inventory_unchanged(
        bare in prop::sample::select(&FIXTURES[..]),
        layers in prop::collection::vec((0..PACKERS.len(), "[a-z]{1,9}(/[a-zé ]{1,70}){0,3}"), 1..5),
        filler in "[a-z ]{0,900}",
    ) {
        let package = layers.iter().rev().fold(fixture(bare), |inner, (packer, name)| {
            PACKERS[*packer].1(&[("0.txt", filler.as_bytes()), (name, &inner)])
        });
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, package).unwrap();
        let inner: Vec<_> = layers.iter().map(|(_, name)| name.as_str()).collect();
        assert_holds(file.path(), &inner, bare);
    }
}

#[test]
fn standard_input_may_be_a_package() {
    let package = gzip(&tar(&[("k.so", &fixture(LIBRARY))]));
    let mut command = fatscope();
    let output = command.args(["list", "--format", "json", "-"]).write_stdin(package).output();
    let inventory: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    assert_eq!(inventory["binaries"][0]["path"], json!(["-", "k.so"]));
    fatscope().args(["list", "-"]).write_stdin("").assert().code(2);
}

#[test]
fn files_under_the_current_folder_have_no_leading_dot() {
    let mut command = fatscope();
    command.current_dir(testdata("cuda/runpath/lib")).args(["list", "--format", "json", "."]);
    let inventory: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    assert_eq!(inventory["binaries"][0]["path"], json!(["libkernels.so"]));
}

#[test]
fn a_truncated_package_makes_the_verdict_incomplete() {
    let folder = tempfile::tempdir().unwrap();
    for (name, pack) in PACKERS {
        let package = pack(&[("k.so", &fixture(LIBRARY)), ("notes.txt", &[b'n'; 2000])]);
        let path = folder.path().join(name);
        let path = path.to_str().unwrap();
        for length in [2, package.len() / 2, package.len() - 1] {
            fs::write(path, &package[..length]).unwrap();
            let (status, report) = support::json(&["check", path, LIBRARY]);
            assert_eq!((status, &report["verdict"]), (2, &json!("incomplete")), "{name} {length}");
            assert_eq!(report["problems"][0]["path"][0], path);
        }
    }
}

#[test]
fn the_output_is_the_same_for_any_number_of_threads() {
    let copies = |index| (format!("{}.so", index % 7), fixture(FIXTURES[index % FIXTURES.len()]));
    let files: Vec<_> = (0..60).map(copies).collect();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("x.tgz"), gzip(&tar(&build::borrow(&files)))).unwrap();
    fs::write(folder.path().join("x.whl"), zip(&build::borrow(&files), DEFLATE)).unwrap();
    let list = |jobs| support::json(&["list", "--jobs", jobs, folder.path().to_str().unwrap()]).1;
    let alone = list("1");
    assert_eq!(alone["binaries"].as_array().unwrap().len(), 120);
    assert_eq!(list("16"), alone);
}

#[cfg(unix)]
#[test]
fn an_unusable_temporary_folder_is_named() {
    let mut large = fixture(LIBRARY);
    large.resize(8 << 20, 0);
    let folder = tempfile::tempdir().unwrap();
    for package in [zip(&[("k.so", &large)], DEFLATE), gzip(&tar(&[("k.so", &large)]))] {
        fs::write(folder.path().join("x"), package).unwrap();
        let mut command = fatscope();
        command.current_dir(&folder).env("TMPDIR", folder.path().join("missing"));
        let output = command.args(["list", "--format", "json", "x"]).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stdout).contains("point TMPDIR at"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn bombs_are_refused_within_half_a_gibibyte_of_memory() {
    let mut start = tar(&[("k.so", &fixture(LIBRARY))]);
    let mut header = ::tar::Header::from_byte_slice(&start[..512]).clone();
    header.set_size(1 << 40);
    header.set_cksum();
    start[..512].copy_from_slice(header.as_bytes());
    let zeros = vec![0; 8 << 20];
    // Each compressor is wrapped in itself, since one layer of gzip cannot reach the ratio fast.
    let stream = |compress: fn(&[u8]) -> Vec<u8>| {
        compress(&[compress(&start), compress(&zeros).repeat(200)].concat())
    };
    let bombs = [
        stream(gzip),
        stream(build::xz),
        stream(build::zstd),
        stream(build::bzip2),
        build::sparse_tar("k.so", &fixture(LIBRARY), 1 << 40),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for bomb in bombs {
        fs::write(&file, bomb).unwrap();
        let script = r#"ulimit -d 524288 && exec "$0" list --jobs 4 --format json "$1""#;
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", script, env!("CARGO_BIN_EXE_fatscope")]).arg(file.path());
        let output = shell.output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stdout).contains("--limit expansion-ratio=N"));
    }
}

/// Sets aside the files that import only files already set aside, until none is left.
#[test]
fn the_files_of_package_import_each_other_in_no_circle() {
    let all = imports();
    let is_module = |path: &&[String]| all.iter().any(|(module, _)| module == path);
    let mut left = BTreeSet::new();
    for (module, path) in
        all.iter().filter(|(module, _)| module.join("/").starts_with("read/package"))
    {
        let file = (1..=path.len()).rev().map(|length| &path[..length]).find(is_module);
        // `pub(in ...)` names an enclosing module, and imports nothing from it.
        let file = file.filter(|_| !module.starts_with(path));
        left.extend(file.filter(|file| file != module).map(|file| (&module[..], file)));
    }
    assert!(left.len() > 100);
    loop {
        let importers: BTreeSet<_> = left.iter().map(|&(module, _)| module).collect();
        if left.extract_if(.., |(_, file)| !importers.contains(file)).count() == 0 {
            break;
        }
    }
    assert!(left.is_empty(), "in or behind a circle: {left:?}");
}

#[test]
fn one_thread_reads_gzip_zlib_and_deflate_in_turn() {
    let (library, bundle) = (fixture(LIBRARY), fixture("hip/ccob-v1-zlib.hipfb"));
    let package =
        zip(&[("a.so.gz", &gzip(&library)), ("b.hipfb", &bundle), ("c.so", &library)], DEFLATE);
    let (status, inventory) =
        support::Project::new().write("x.zip", package).json("list x.zip --jobs 1");
    assert_eq!((status, inventory["binaries"].as_array().unwrap().len()), (0, 3));
}
