//! Builds whose images are all there, and that still cannot launch.

mod libraries;
mod linking;

use serde_json::Value;

use crate::support::{Project, json, run, testdata};

const GPU: [&str; 4] = ["--gpu", "H100", "--driver", "580"];

/// The exit status, and the errors as "RULE KIND".
fn errors(arguments: &[&str]) -> (i32, Vec<String>) {
    let (status, report) = json(&[&["check", "--with-libs"], arguments].concat());
    let findings = report["findings"].as_array().unwrap().iter();
    let summary = |it: &Value| ["rule", "kind"].map(|field| it[field].as_str().unwrap()).join(" ");
    (status, findings.filter(|it| it["level"] == "error").map(summary).collect())
}

#[track_caller]
fn assert_errors(files: &str, options: &[&str], expected: &[&str]) {
    let files: Vec<_> = files.split(' ').map(|file| format!("launches/{file}")).collect();
    let files: Vec<_> = files.iter().map(String::as_str).collect();
    let (status, found) = errors(&[&files, options].concat());
    assert_eq!(found, expected, "{files:?}");
    assert_eq!(status, i32::from(!expected.is_empty()), "{files:?}");
}

fn text(file: &str, options: &[&str]) -> String {
    let output = run(&[&["check", &format!("launches/{file}")], options].concat()).stdout;
    output.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Each program, and whether it ran on a real GPU.
pub fn recorded() -> Vec<(String, bool)> {
    let text = std::fs::read_to_string(testdata("launches/recorded.txt")).unwrap();
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let fields = lines.map(|line| line.split('\t').collect::<Vec<_>>());
    fields.map(|fields| (format!("launches/programs/{}", fields[0]), fields[1] == "runs")).collect()
}

#[test]
fn verdicts_agree_with_what_the_gpu_did() {
    let recorded = recorded();
    assert!(recorded.len() >= 25);
    for (program, ran) in recorded {
        let (status, found) = errors(&[&[&*program], &GPU[..]].concat());
        assert_eq!(status, i32::from(!ran), "{program}: {found:?}");
    }
}

#[test]
fn each_fault_is_reported_as_its_own_kind() {
    for (program, kind) in [
        ("dropped-compute_90a", "missing-kernel not-in-image"),
        ("dropped-lto_90a", "missing-kernel not-in-image"),
        ("dropped-constant", "partial-target variables"),
        ("relink-lacks-function", "partial-target relink"),
        ("relink-lacks-variable", "partial-target relink"),
        ("cub-lowered", "missing-kernel cub-architecture"),
        ("cub-lowered-by-relink", "missing-kernel cub-architecture"),
        ("constant-copied", "partial-target variables"),
        ("host-only-template-O0", "missing-kernel host-only-template"),
        ("ctors-lld", "no-device-code never-registered"),
        ("beside-replaceable-link", "no-device-code link-replaced"),
    ] {
        assert_errors(&format!("programs/{program}"), &GPU, &[kind]);
    }
}

#[test]
fn findings_name_what_is_missing() {
    for (file, expected) in [
        ("programs/dropped-lto_90a", "1 kernel cannot launch: second"),
        ("programs/relink-lacks-function", "none of them defines: helper"),
        ("programs/relink-lacks-variable", "none of them defines: table"),
        ("programs/cub-lowered", "the device link reports compute_80"),
        ("programs/constant-copied", "used by host code: scale"),
        ("programs/ctors-lld", "1 kernel cannot launch: second"),
        ("files/host-only-template.so", "tiled<1>"),
    ] {
        let text = text(file, &GPU);
        assert!(text.contains(expected), "{file}: {text}");
    }
}

#[test]
fn faults_of_the_link_spare_the_gpus_that_it_was_made_for() {
    assert_errors("programs/relink-lacks-function", &["--gpu", "A100"], &[]);
    assert_errors("programs/relink-lacks-variable", &["--gpu", "A100"], &[]);
}

#[test]
fn the_linked_image_shows_whether_nvlink_kept_an_objects_variables() {
    assert_errors("files/kept-exact-constant.so", &GPU, &[]);
    assert_errors("files/dropped-exact-constant.so", &GPU, &["partial-target variables"]);
}

#[test]
fn faults_that_every_gpu_meets_need_no_request() {
    assert_errors("programs/host-only-template-O2", &[], &["missing-kernel host-only-template"]);
    assert_errors("programs/ctors-lld", &[], &["no-device-code never-registered"]);
    assert_errors("programs/constant-copied", &[], &["partial-target variables"]);
}

#[test]
fn a_host_only_template_is_found_with_any_runtime_and_processor() {
    for file in
        ["host-only-template.so", "static-host-only-template", "aarch64-host-only-template.so"]
    {
        assert_errors(&format!("files/{file}"), &GPU, &["missing-kernel host-only-template"]);
    }
    assert_errors("files/aarch64-healthy.so", &GPU, &[]);
}

#[test]
fn a_device_link_may_be_in_another_input_but_must_be_somewhere() {
    let missing = ["no-device-code link-missing"];
    assert_errors("files/link-skipped.so", &GPU, &missing);
    assert_errors("files/link-stale.so", &GPU, &missing);
    assert_errors("files/link-alone.so", &GPU, &missing);
    assert_errors("files/link-skipped.so files/link-alone.so", &GPU, &[]);
    assert_errors("files/link-skipped.so", &["--allow", "no-device-code"], &missing);
}

#[test]
fn a_kernel_stub_may_be_in_another_input_but_must_be_somewhere() {
    assert_errors("files/hip-undefined-stub.so", &[], &["missing-kernel undefined-stub"]);
    assert_errors("files/hip-undefined-stub.so files/hip-other-stub.so", &[], &[]);
}

#[test]
fn a_library_whose_link_could_be_replaced_passes_by_itself() {
    assert_errors("programs/libreplaceable.so", &GPU, &[]);
}

#[test]
fn copies_go_to_their_own_link_whatever_kernels_they_share() {
    let (_, inventory) = json(&["list", "--kernels", "launches/programs/two-links"]);
    let units = inventory["binaries"][0]["units"].as_array().unwrap();
    let target = |unit: &Value| unit["images"][0]["target"].as_str().unwrap().to_owned();
    let link = |copy: &Value| Some(&units[usize::try_from(copy["linked_into"].as_u64()?).ok()?]);
    let pairs: Vec<_> =
        units.iter().filter_map(|it| Some([target(it), target(link(it)?)])).collect();
    assert_eq!(pairs, [["sm_80", "sm_80"], ["sm_90", "sm_90"], ["sm_80", "sm_80"]]);
}

#[test]
fn a_library_whose_segments_cannot_be_mapped_fails() {
    const FIRST_SEGMENT: usize = 64;
    const SEGMENT_BYTES: usize = 56;
    let mut library = std::fs::read(testdata("launches/programs/libsymbolic.so")).unwrap();
    // As `strip` leaves a segment that patchelf has emptied: its offset no longer suits its address.
    let stack = library[FIRST_SEGMENT..].chunks_exact_mut(SEGMENT_BYTES);
    let stack = stack.into_iter().find(|it| it.starts_with(b"\x51\xe5\x74\x64")).unwrap();
    stack[..4].copy_from_slice(&1_u32.to_le_bytes());
    stack[8] = 0x9c;
    let project = Project::new();
    project.write("lib.so", library).assert_finds("check lib.so", &["error no-device-code"]);
    assert!(project.run("check lib.so").stdout.contains("not page-aligned"));
}

#[test]
fn a_file_without_a_section_table_keeps_its_verdict() {
    // Nothing but the section table leads to `.ctors`.
    let programs = recorded().into_iter().map(|(program, _)| program);
    let programs = programs.filter(|it| !it.contains("ctors-lld") && !it.contains("beside-"));
    let others = [
        "launches/files/static-host-only-template",
        "launches/files/link-stale.so",
        "cuda/kernel-without-image.so",
        "cuda/embedded.so",
        "cuda/aarch64/kernel-without-image.so",
        "hip/kernel-without-image.so",
        "hip/healthy.so",
    ];
    let project = Project::new();
    for file in programs.chain(others.map(str::to_owned)) {
        let mut bytes = std::fs::read(testdata(&file)).unwrap();
        // `e_shoff`, then `e_shnum` and `e_shstrndx`.
        bytes[40..48].fill(0);
        bytes[60..64].fill(0);
        let bare = project.write("bare", bytes).path().join("bare");
        let request = if file.starts_with("hip") { &["--gpu", "gfx90a"][..] } else { &GPU };
        let errors_of = |path: &str| errors(&[&[path, "--lenient"], request].concat());
        assert_eq!(errors_of(bare.to_str().unwrap()), errors_of(&file), "{file}");
    }
}

#[test]
fn gccs_regions_must_all_have_device_code() {
    crate::rules::assert_cases(
        "0 - gcc/healthy --gpu A100 --strict
         0 - gcc/healthy --expect=-foffload=nvptx-none
         1 missing-target gcc/healthy --expect=-foffload=nvptx-none,amdgcn-amdhsa
         0 - llvm/gcc-amdgcn --expect=-foffload=amdgcn-amdhsa=-march=gfx908
         1 no-device-code gcc/link-without-offload-stripped hip/healthy.so --gpu gfx90a
         1 no-device-code gcc/link-without-offload --allow no-device-code",
    );
    let kernels = |file| json(&["check", file]).1["findings"][0]["kernels"].to_string();
    assert_eq!(kernels("gcc/object-without-offload"), r#"["twice._omp_fn.0"]"#);
    assert_eq!(kernels("gcc/link-without-offload").matches("._omp_fn.0").count(), 3);
}

#[test]
fn advice_for_gcc_is_in_its_own_flags() {
    for (file, gpu) in [("llvm/gcc-amdgcn", "MI210"), ("gcc/healthy", "sm_20")] {
        let help = json(&["check", file, "--gpu", gpu]).1["findings"][0]["help"].to_string();
        assert!(help.contains("-foffload=") && !help.contains("offload-arch"), "{help}");
    }
}
