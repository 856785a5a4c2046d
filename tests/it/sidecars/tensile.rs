use std::io::Write;

use serde_json::{Value, json};

use super::{Tree, summary};
use crate::support::{Project, testdata};

const BLAS: &str = "lib/myblas/4.4/library";
const LT: &str = "lib/myblaslt/library";

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(testdata("sidecars/tensile").join(name)).unwrap()
}

fn code(target: &str) -> Vec<u8> {
    fixture(&format!("{target}.co"))
}

fn pack(value: &Value) -> Vec<u8> {
    rmp_serde::to_vec(value).unwrap()
}

/// An index with a row for each processor, and a placeholder for each part.
fn index(processors: &[&str], parts: &[&str]) -> Vec<u8> {
    let row = |name| json!({"predicate": {"type": "Processor", "value": name}});
    let placeholder = |part| json!({"library": {"type": "Placeholder", "value": part}});
    let rows: Vec<_> = processors.iter().map(row).chain(parts.iter().map(placeholder)).collect();
    pack(&json!({"solutions": [], "library": {"type": "Hardware", "rows": rows}}))
}

/// A part with one solution for each flag, which says whether it is a source kernel.
fn part(source_kernels: &[bool]) -> Vec<u8> {
    let solution = |flag| json!({"name": "Cijk", "sizeMapping": {"sourceKernel": flag}});
    pack(&json!({"solutions": source_kernels.iter().map(solution).collect::<Vec<_>>()}))
}

fn folder(library: &str, folder: &str, files: Vec<(&str, Vec<u8>)>) -> Tree {
    let tree = Tree::default().with(&format!("lib/{library}"), fixture(library));
    files
        .into_iter()
        .fold(tree, |tree, (name, bytes)| tree.with(&format!("{folder}/{name}"), bytes))
}

/// Laid out like rocBLAS 6.
fn rocblas() -> Tree {
    let fallback = "TensileLibrary_Type_DD_fallback";
    let files = vec![
        ("TensileLibrary_Type_DD_fallback.dat", part(&[true])),
        (
            "TensileLibrary_lazy_gfx90a.dat",
            index(&["gfx90a"], &["TensileLibrary_Type_SS_gfx90a", fallback]),
        ),
        ("TensileLibrary_Type_SS_gfx90a.dat", part(&[false, true])),
        ("TensileLibrary_Type_SS_gfx90a.co", code("gfx90a")),
        ("TensileLibrary_Type_SS_gfx90a-xnack-.hsaco", code("gfx90a-xnack-")),
        ("TensileLibrary_Type_SS_gfx90a-xnack+.hsaco", code("gfx90a-xnack+")),
        ("TensileLibrary_Type_DD_fallback_gfx90a-xnack-.hsaco", code("gfx90a-xnack-")),
        ("TensileLibrary_Type_DD_fallback_gfx90a-xnack+.hsaco", code("gfx90a-xnack+")),
        ("Kernels.so-000-gfx90a-xnack-.hsaco", code("gfx90a-xnack-")),
        ("Kernels.so-000-gfx90a-xnack+.hsaco", code("gfx90a-xnack+")),
        (
            "TensileLibrary_lazy_gfx1100.dat",
            index(&["gfx1100"], &["TensileLibrary_Type_SS_gfx1100", fallback]),
        ),
        ("TensileLibrary_Type_SS_gfx1100.dat", part(&[false])),
        ("TensileLibrary_Type_SS_gfx1100.co", code("gfx1100")),
        ("TensileLibrary_Type_DD_fallback_gfx1100.hsaco", code("gfx1100")),
        ("Kernels.so-000-gfx1100.hsaco", code("gfx1100")),
    ];
    folder("libmyblas.so", BLAS, files)
}

/// Laid out like hipBLASLt 7, for one GPU.
fn hipblaslt() -> Tree {
    let name = "TensileLibrary_HH_HH_Type_HH_gfx90a";
    let files = vec![
        ("TensileLibrary_lazy_gfx90a.dat", index(&["gfx90a"], &[name])),
        ("TensileLiteLibrary_lazy_Mapping.dat", pack(&json!({"0": name}))),
        ("TensileLibrary_HH_HH_Type_HH_gfx90a.dat", part(&[false])),
        ("TensileLibrary_HH_HH_Type_HH_gfx90a.co", code("gfx90a")),
        ("Kernels.so-000-gfx90a.hsaco", code("gfx90a")),
        ("hipblasltExtOpLibrary.dat", pack(&json!({"gfx90a": [{"co_path": "extop_gfx90a.co"}]}))),
        ("extop_gfx90a.co", code("gfx90a")),
    ];
    folder("libmyblaslt.so", LT, files)
}

#[test]
fn every_file_of_a_healthy_folder_is_missed_when_absent_or_empty() {
    for (healthy, targets) in [(rocblas(), "gfx90a gfx1100"), (hipblaslt(), "gfx90a")] {
        assert_eq!(healthy.summary(), targets);
        for path in healthy.0.keys().filter(|path| path.contains("/library/")) {
            let name = path.rsplit('/').next().unwrap();
            let emptied = healthy.clone().with(path, "").summary();
            assert!(emptied.contains(&format!(": empty {name}")), "{name}: {emptied}");
            let deleted = healthy.clone().without(path).summary();
            let is_optional = name == "hipblasltExtOpLibrary.dat";
            assert_eq!(deleted.contains(&format!(": missing {name}")), !is_optional, "{deleted}");
        }
    }
}

#[test]
fn each_xnack_mode_needs_its_own_files() {
    assert_eq!(
        rocblas().without("000-gfx90a-xnack-").summary(),
        "gfx90a:xnack+ gfx1100; gfx90a:xnack-: missing Kernels.so-000-gfx90a-xnack-.hsaco"
    );
    assert_eq!(rocblas().without("xnack+").summary(), "gfx90a:xnack- gfx1100");
    assert_eq!(rocblas().without("xnack-").summary(), "gfx90a:xnack+ gfx1100");
}

#[test]
fn a_file_must_be_what_its_name_says() {
    let changed = |part: &str, change: &dyn Fn(&mut Vec<u8>)| {
        let mut tree = rocblas();
        change(tree.file(part));
        tree
    };
    assert_eq!(
        changed("SS_gfx1100.co", &|bytes| *bytes = code("gfx90a")).summary(),
        "gfx90a; gfx1100: other-target TensileLibrary_Type_SS_gfx1100.co"
    );
    assert_eq!(
        changed("SS_gfx1100.co", &|bytes| *bytes = b"not found".to_vec()).summary(),
        "gfx90a; gfx1100: damaged TensileLibrary_Type_SS_gfx1100.co"
    );
    let cut = |bytes: &mut Vec<u8>| bytes.truncate(bytes.len() - 1);
    for change in [&cut as &dyn Fn(&mut Vec<u8>), &|bytes| *bytes = b"not found".to_vec()] {
        assert_eq!(
            changed("lazy_gfx1100", change).summary(),
            "gfx90a; gfx1100: damaged TensileLibrary_lazy_gfx1100.dat"
        );
    }
    assert_eq!(
        summary(&changed("SS_gfx1100.dat", &cut).project(), "in --verify"),
        "gfx90a; gfx1100: damaged TensileLibrary_Type_SS_gfx1100.dat"
    );
}

#[test]
fn the_folder_may_lie_wherever_the_library_looks_and_nowhere_else() {
    let moved = |to: &str| rocblas().renamed(BLAS, to).renamed("lib/libmyblas", "a/lib/libmyblas");
    for place in ["a/lib/library", "a/lib/myblas/library", "a/myblas/library", "Tensile/library"] {
        assert_eq!(moved(place).summary(), "gfx90a gfx1100", "{place}");
    }
    for place in ["a/lib/myblas/4.3/library", "a/lib/myblas", "a/lib/myblaslt/library"] {
        let project = moved(place).project();
        assert_eq!(summary(&project, "in/a/lib/libmyblas.so"), "", "{place}");
    }
}

#[test]
fn a_gpu_with_a_folder_of_its_own_reads_nothing_outside_it() {
    let (rest, own) = rocblas().split("gfx1100");
    let mut tree = own.renamed("library/", "library/gfx1100/");
    tree.0.extend(rest.0);
    assert_eq!(
        tree.summary(),
        "gfx90a; gfx1100: missing gfx1100/TensileLibrary_Type_DD_fallback.dat"
    );
    let fallback = format!("{BLAS}/gfx1100/TensileLibrary_Type_DD_fallback.dat");
    assert_eq!(tree.with(&fallback, part(&[true])).summary(), "gfx90a gfx1100");

    let by_mode = hipblaslt().renamed("library/", "library/gfx90a-xnack+/");
    assert_eq!(by_mode.summary(), "gfx90a:xnack+");
}

#[test]
fn an_index_that_is_not_lazy_needs_one_code_object_for_each_gpu_with_logic() {
    let files = vec![
        ("TensileLibrary.dat", index(&["gfx90a"], &[])),
        ("TensileLibrary_gfx90a.co", code("gfx90a")),
        ("Kernels.so-000-gfx90a.hsaco", code("gfx90a")),
        ("Kernels.so-000-gfx1100.hsaco", code("gfx1100")),
    ];
    let shared = folder("libmyblas.so", BLAS, files);
    assert_eq!(shared.summary(), "gfx90a gfx1100");
    let lacks_code = "gfx1100; gfx90a: missing TensileLibrary_gfx90a.co";
    assert_eq!(shared.clone().without("_gfx90a.co").summary(), lacks_code);

    let yaml = "library: {rows: [{predicate: {type: Processor, value: gfx90a}}]}";
    let as_text = shared.clone().without(".dat").with(&format!("{BLAS}/TensileLibrary.yaml"), yaml);
    assert_eq!(as_text.without("_gfx90a.co").summary(), lacks_code);

    let mut mixed = shared.renamed("TensileLibrary.dat", "TensileLibrary_gfx90a.dat");
    mixed.0.extend(rocblas().without("gfx90a").0);
    assert_eq!(mixed.summary(), "gfx90a gfx1100");
}

#[test]
fn logic_files_may_be_compressed() {
    let mut tree = hipblaslt().renamed(".dat", ".dat.zlib").renamed("lazy_Map", "lazy_gfx90a_Map");
    for (_, bytes) in tree.0.iter_mut().filter(|(path, _)| path.ends_with(".zlib")) {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
        encoder.write_all(bytes).unwrap();
        *bytes = encoder.finish().unwrap();
    }
    assert_eq!(tree.summary(), "gfx90a");
    assert_eq!(
        tree.without("HH_gfx90a.dat").summary(),
        "; gfx90a: missing TensileLibrary_HH_HH_Type_HH_gfx90a.dat.zlib"
    );
}

#[test]
fn a_library_given_alone_finds_its_folder_on_disk() {
    let project = rocblas().without("SS_gfx1100.co").project();
    for arguments in ["in/lib/libmyblas.so", "in --exclude '*.dat'"] {
        assert_eq!(
            summary(&project, arguments),
            "gfx90a; gfx1100: missing TensileLibrary_Type_SS_gfx1100.co"
        );
    }
}

#[test]
#[cfg(unix)]
fn links_to_files_and_folders_are_followed() {
    use std::os::unix::fs::symlink;
    let project = rocblas().renamed("lib/myblas/", "share/data/").project();
    let root = project.path().join("in");
    symlink("../share/data", root.join("lib/myblas")).unwrap();
    let code = root.join("share/data/4.4/library/TensileLibrary_Type_SS_gfx1100.co");
    std::fs::remove_file(&code).unwrap();
    symlink("Kernels.so-000-gfx1100.hsaco", &code).unwrap();
    let mut tar = tar::Builder::new(Vec::new());
    tar.follow_symlinks(false);
    tar.append_dir_all(".", &root).unwrap();
    project.write("in.tar", tar.into_inner().unwrap());
    for input in ["in", "in/lib", "in.tar"] {
        assert_eq!(summary(&project, input), "gfx90a gfx1100", "{input}");
    }
}

#[test]
fn other_packages_supply_files_but_other_builds_of_the_library_do_not() {
    let project = Project::new();
    let (host, device) = rocblas().split("gfx1100");
    host.write(&project, "host");
    device.write(&project, "device");
    rocblas().write(&project, "whole");
    for host in ["host", "host.zip", "host/lib/libmyblas.so"] {
        for device in ["device", "device.tar"] {
            assert_eq!(summary(&project, &format!("{host} {device}")), "gfx90a gfx1100");
        }
        for whole in ["whole", "whole.zip"] {
            assert_eq!(summary(&project, &format!("{host} {whole}")), "gfx90a\ngfx90a gfx1100");
        }
    }
}

#[test]
fn a_folder_without_its_library_is_still_read() {
    let (_, device) = rocblas().split("gfx1100");
    assert_eq!(device.summary(), "gfx1100");
    assert_eq!(
        device.without("SS_gfx1100.co").summary(),
        "; gfx1100: missing TensileLibrary_Type_SS_gfx1100.co"
    );
}

#[test]
fn a_healthy_folder_gives_no_warning_and_runs_on_all_its_gpus() {
    let mut tree = rocblas();
    // Tensile's assembly kernels for RDNA are built for 64 lanes on purpose.
    *tree.file("SS_gfx1100.co") = fixture("gfx1100-wave64.co");
    for tree in [tree.clone(), tree.clone().without("xnack+"), tree.without("libmyblas.so")] {
        let project = tree.project();
        for request in ["", "--strict", "--gpu MI210,gfx1100", "--expect gfx90a,gfx1100"] {
            project.assert_finds(&format!("check in.zip {request}"), &[]);
        }
        project.assert_finds("diff in in.zip", &[]);
        assert!(project.run("in").stdout.contains("runs on: AMD gfx90a gfx1100\n"));
    }
    let project = rocblas().project();
    project.assert_finds("check in --expect gfx90a:xnack-,gfx90a:xnack+,gfx1100", &[]);
    project.assert_finds("check in/lib/libmyblas.so --gpu MI210", &[]);
}

#[test]
fn a_missing_part_fails_every_kind_of_check_for_its_gpu_alone() {
    let project = rocblas().project();
    rocblas().without("SS_gfx1100.co").write(&project, "new");
    let lacks = ["error missing-sidecar gfx1100"];
    for request in
        ["", "--gpu gfx1100", "--expect gfx90a,gfx1100", "--gpu gfx1100 --driver rocm:7.0"]
    {
        let report = project.assert_finds(&format!("check new {request}"), &lacks);
        assert!(report.to_string().contains("missing: TensileLibrary_Type_SS_gfx1100.co"));
    }
    project.assert_finds("check new --gpu MI210", &[]);
    project.assert_finds("check in --gpu MI300X", &["error missing-sidecar gfx942"]);
    assert!(project.run("new").stdout.contains("runs on: AMD gfx90a\n"));

    project.write("old.json", project.run("list in --kernels --format json").stdout);
    project.write("new.json", project.run("list new --kernels --format json").stdout);
    for sides in
        ["in new", "old.json new.zip", "in new.json", "in/lib/libmyblas.so new/lib/libmyblas.so"]
    {
        project.assert_finds(&format!("diff {sides}"), &["error lost-target gfx1100"]);
    }
    project.assert_finds("diff new in", &[]);

    project.write("fatscope.toml", project.run("init in").stdout);
    project.assert_finds("check in", &[]);
    project.assert_finds("check new", &lacks);
}

#[test]
fn a_gpu_may_be_dropped_whole_but_not_from_a_promise() {
    let project = rocblas().project();
    rocblas().without("gfx1100").write(&project, "new");
    project.assert_finds("check new", &[]);
    assert_eq!(project.run("diff in new").status, 1);
    project.write("fatscope.toml", project.run("init in").stdout);
    project.assert_finds("check new", &["error missing-sidecar gfx1100"]);
}

#[test]
fn a_shared_file_is_one_finding_and_a_mode_fails_by_itself() {
    rocblas()
        .without("fallback.dat")
        .project()
        .assert_finds("check in", &["error missing-sidecar"]);
    let project = rocblas().without("000-gfx90a-xnack+").project();
    project.assert_finds("check in --gpu gfx90a:xnack-", &[]);
    project.assert_finds("check in", &["error missing-sidecar gfx90a:xnack+"]);
    project.assert_finds("check in --gpu MI210", &["error missing-sidecar gfx90a"]);
}

#[test]
fn a_dependency_supplies_the_folder() {
    let (library, files) = rocblas().split("/library/");
    let project = library.project();
    files.write(&project, "files");
    assert!(project.run("check in.zip").stdout.contains("has no Tensile files"));
    for dependency in ["files", "files.zip"] {
        project.assert_finds(&format!("check in.zip --dependency {dependency} --gpu MI210"), &[]);
    }
}

#[test]
fn one_librarys_files_never_answer_for_anothers() {
    let mut tree = rocblas();
    tree.0.extend(hipblaslt().0);
    let report = tree
        .project()
        .assert_finds("check in --expect gfx90a,gfx1100", &["error missing-sidecar gfx1100"]);
    assert_eq!(report["findings"][0]["path"], json!(["in/lib/libmyblaslt.so"]));
}

#[test]
fn the_files_still_set_the_oldest_driver() {
    let command = "check in --gpu gfx1100 --driver rocm:5.7";
    rocblas().project().assert_finds(command, &["error driver-too-old gfx1100"]);
}

#[test]
fn a_transform_file_for_another_gpu_is_only_noted() {
    let notes = |target| {
        let tree = hipblaslt().with(&format!("{LT}/hipblasltTransform.hsaco"), code(target));
        tree.project().assert_finds("check in --gpu MI210", &[])["notes"].to_string()
    };
    assert_eq!(notes("gfx90a"), "[]");
    assert!(notes("gfx1100").contains("hipblasltTransform.hsaco has no code for gfx90a"));
}

#[test]
fn many_libraries_that_name_the_same_files_meet_a_limit() {
    let mut tree = hipblaslt();
    for copy in 0..20 {
        tree = tree.with(&format!("lib/copy{copy}.so"), fixture("libmyblaslt.so"));
    }
    let run = tree.project().run("check in --limit images=30");
    assert_eq!(run.status, 2);
    assert!(run.stdout.contains("too many images in sidecars"), "{}", run.stdout);
}

#[test]
fn a_file_that_is_cut_short_fails_the_gpu_that_reads_it() {
    for file in ["SS_gfx1100.dat", "SS_gfx1100.co"] {
        let mut tree = rocblas();
        let bytes = tree.file(file);
        bytes.truncate(bytes.len() - 1);
        let project = tree.project();
        for input in ["in", "in.zip", "in/lib/libmyblas.so"] {
            let status = |gpu| project.run(&format!("doctor {input} --gpu {gpu}")).status;
            assert_ne!(status("gfx1100"), 0, "{file} in {input}");
            assert_eq!(status("MI210"), 0, "{file} in {input}");
        }
    }
}

#[test]
fn an_early_revision_takes_a_strict_folder_first() {
    let strict = |tree: Tree| {
        let (_, files) = tree.split("/library/");
        let files = files.renamed("library/", "library/gfx90a-strict/");
        let files = files.renamed("lazy_gfx90a", "lazy_gfx90a-strict");
        let mut tree = hipblaslt();
        tree.0.extend(files.renamed("000-gfx90a", "000-gfx90a-strict").0);
        tree.summary()
    };
    assert_eq!(strict(hipblaslt()), "gfx90a gfx90a-strict");
    let lack = "missing gfx90a-strict/TensileLibrary_HH_HH_Type_HH_gfx90a.co";
    assert_eq!(
        strict(hipblaslt().without("HH_gfx90a.co")),
        format!("; gfx90a: {lack}; gfx90a-strict: {lack}")
    );
}
