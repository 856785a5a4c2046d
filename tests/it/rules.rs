//! Each rule of `check` on compiler output that fires it, and on a near miss that does not.

use serde_json::{Value, json};

use crate::support::{json, run};

/// A line is `STATUS RULE ARGUMENTS`. RULE must be reported, as an error if STATUS is 1; `A|B` is
/// either, `!A` must not be reported, and `-` is anything.
pub fn assert_cases(cases: &str) {
    let wrong: Vec<_> = cases.lines().filter_map(complaint).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

fn complaint(line: &str) -> Option<String> {
    let words = shlex::split(line).unwrap();
    let [status, rule, arguments @ ..] = &words[..] else { return None };
    let arguments: Vec<_> =
        ["check"].into_iter().chain(arguments.iter().map(String::as_str)).collect();
    let (actual, report) = json(&arguments);
    let findings = report["findings"].as_array().unwrap();
    let mut counted =
        findings.iter().filter(|finding| status != "1" || finding["level"] == "error");
    let is_reported =
        counted.any(|f| rule.trim_start_matches('!').split('|').any(|r| f["rule"] == r));
    let is_right =
        actual.to_string() == *status && (rule == "-" || is_reported != rule.starts_with('!'));
    let messages: Vec<_> =
        findings.iter().map(|f| format!("{} {}", f["rule"], f["message"])).collect();
    (!is_right).then(|| format!("{line}\n    exit {actual}: {messages:?} {}", report["problems"]))
}

#[test]
fn no_device_code() {
    assert_cases(
        "1 no-device-code cuda/host-only.so
         1 no-device-code cuda/host-only.so --expect sm_80
         1 no-device-code cuda/every-image-pruned.so
         1 no-device-code sycl/forms/no-kernels.so
         1 no-device-code llvm/device-link-skipped.so hip/healthy.so
         1 no-device-code cuda/runpath/app
         0 - cuda/runpath/app --with-libs
         0 - cuda/host-only.so cuda/healthy.so
         0 - cuda/device-library.a
         0 - hip/kpack/zstd/lib",
    );
}

#[test]
fn missing_target_by_image() {
    assert_cases(
        "0 - cuda/healthy.so --expect sm_80,sm_90,compute_90
         1 missing-target cuda/healthy.so --expect sm_86
         1 missing-target cuda/healthy.so --expect compute_80
         1 missing-target cuda/healthy.so --expect sm_80,gfx90a
         0 - cuda/healthy.so hip/healthy.so --expect sm_80,gfx90a
         0 - cuda/multi-target.o --expect sm_90,sm_100
         1 missing-target cuda/healthy.so --expect sm_90a
         1 missing-target cuda/ptx-compute_90a.so --expect compute_90
         0 - hip/multi-target.so --expect gfx90a,gfx11-generic
         1 missing-target hip/multi-target.so --expect gfx1100
         1 missing-target hip/xnack-on-only.so --expect gfx90a
         0 - hip/xnack-on-only.so --expect gfx90a:sramecc+:xnack+
         0 - hip/healthy.so --expect amdgcn-amd-amdhsa
         1 missing-target sycl/forms/multi-device.so --expect spir64
         1 missing-target sycl/forms/no-kernels.so --expect spir64",
    );
}

#[test]
fn missing_target_by_gpu() {
    assert_cases(
        "0 - cuda/healthy.so --gpu A100,L4,H100,B200
         1 missing-target cuda/healthy.so --gpu T4
         1 missing-target cuda/healthy.so --gpu 'Jetson Nano'
         0 missing-target cuda/healthy.so --gpu 'Jetson Nano,H100'
         1 missing-target cuda/aarch64/kernel-without-image.so --gpu 'Jetson Nano'
         1 missing-target cuda/ptx-compute_90a.so --gpu B200
         0 - cuda/abi8-cuda12-sm_100f.cubin --gpu B300
         1 missing-target cuda/abi8-cuda12-sm_100a.cubin --gpu B300
         0 - cuda/abi7-sm_80.cubin cuda/abi7-sm_90a.cubin --gpu A100,H100 --strict
         1 partial-target cuda/embedded.so --gpu A100
         0 partial-target cuda/embedded.so --gpu A100 --lenient
         1 partial-target cuda/embedded.so --gpu B200
         1 missing-target cuda/embedded.so --gpu T4
         0 - hip/generic.so --gpu gfx900,MI300X,gfx1036
         1 missing-target hip/generic.so --gpu MI210
         1 missing-target hip/healthy.so --gpu gfx1101
         1 missing-target hip/xnack-on-only.so --gpu MI210
         0 - hip/xnack-on-only.so --gpu gfx90a:xnack+
         0 - sycl/healthy --gpu pvc,A100,H100,MI210
         1 missing-target sycl/healthy --gpu MI300X
         0 - llvm/openmp-amdgcn --gpu MI210
         1 missing-target llvm/openmp-amdgcn --gpu MI300X
         0 - llvm/openmp-nvptx --gpu L4
         1 missing-target llvm/openmp-nvptx --gpu H100
         0 - llvm/gcc-amdgcn --gpu MI100",
    );
}

#[test]
fn partial_target() {
    assert_cases(
        "1 partial-target cuda/odd-unit.so
         1 partial-target cuda/odd-member.a
         1 partial-target cuda/odd-unit.so --expect sm_90
         0 jit-only cuda/odd-unit.so --gpu H100
         0 !partial-target cuda/healthy.a --strict
         0 partial-target cuda/one-unit-from-sm_90.a
         1 partial-target cuda/one-unit-from-sm_90.a --strict
         0 partial-target cuda/one-unit-from-sm_90.a --gpu A100 --lenient
         1 partial-target cuda/one-unit-from-sm_90.a --gpu A100
         0 partial-target cuda/one-unit-from-sm_100.a
         0 jit-only cuda/device-linked.a --gpu H100 --strict
         1 missing-target cuda/device-linked.a --gpu T4
         0 !unlinked-ir cuda/lto-linked.so --gpu A100 --expect sm_80 --strict
         1 missing-target cuda/lto-linked.so --gpu T4
         1 partial-target adaptivecpp/odd-unit.so
         0 !partial-target adaptivecpp/cuda-and-hip.so --strict
         0 !unexpected-target adaptivecpp/cuda-and-hip.so --expect cuda:sm_80;hip:gfx90a,gfx1100
         1 partial-target hip/odd-unit.so
         1 partial-target hip/odd-unit.so --gpu gfx1100
         0 !partial-target hip/odd-unit.so --gpu gfx90a
         0 !partial-target hip/healthy.a --strict
         1 partial-target sycl/objects/libtwice-in-object.a
         0 !partial-target sycl/objects/libhealthy.a",
    );
}

#[test]
fn missing_kernel() {
    assert_cases(
        "1 missing-kernel cuda/kernel-hidden-from-sm_90.so
         1 missing-kernel cuda/kernel-hidden-from-sm_90-stripped.so --gpu H100
         0 !missing-kernel cuda/kernel-hidden-from-sm_90.so --gpu A100
         0 missing-kernel cuda/kernel-hidden-from-sm_80.so --gpu A100 --lenient
         1 missing-kernel cuda/kernel-hidden-from-sm_80.so --gpu A100
         1 missing-kernel cuda/kernel-hidden-from-sm_80.so --gpu A100 --lenient --kernel sometimes
         1 missing-kernel cuda/dropped.so
         1 missing-kernel cuda/no-device-code.so
         1 missing-kernel cuda/nothing-linked.so
         0 !missing-kernel cuda/rdc-healthy.so --strict
         0 !missing-kernel cuda/rdc-unlaunched-kernel --strict
         0 !missing-kernel cuda/rdc-unlaunched-kernel --gpu A100,H100
         1 missing-kernel cuda/kernel-without-image-stripped.so
         1 missing-kernel cuda/kernel-without-image.so --gpu A100
         0 - cuda/kernel-without-image.so --gpu A100 --kernel always
         1 missing-kernel cuda/clang-kernel-without-image.so
         1 missing-kernel hip/kernel-hidden-from-gfx1100.so
         1 missing-kernel hip/kernel-without-image-stripped.so
         1 missing-kernel cuda/healthy.so --kernel nonesuch
         1 missing-target cuda/healthy.so --kernel nonesuch --gpu T4
         0 - cuda/healthy.so --kernel _Z4fillPi --kernel 'void scale<float>*'
         1 missing-kernel sycl/twice-in-object
         1 missing-kernel sycl/forms/fp64-dropped.so --expect intel_gpu_acm_g10
         0 missing-kernel sycl/forms/fp64-dropped.so --expect intel_gpu_acm_g10 --lenient
         1 missing-kernel sycl/forms/fp64-dropped.so --gpu A770
         0 !missing-kernel sycl/forms/fp64-dropped.so --gpu pvc",
    );
}

#[test]
fn driver_too_old() {
    assert_cases(
        "1 driver-too-old cuda/healthy.so --gpu H100 --driver 575
         0 - cuda/healthy.so --gpu H100 --driver 580
         1 driver-too-old cuda/healthy.so --gpu B200 --driver cuda:13.1
         0 - cuda/healthy.so --gpu B200 --driver cuda:13.2
         0 - cuda/abi7-sm_80.cubin --gpu A100 --driver 525.60.13
         1 driver-too-old cuda/abi7-sm_80.cubin --gpu A100 --driver 520
         1 driver-too-old cuda/healthy.so --driver 575
         1 driver-too-old cuda/healthy.so --expect sm_90,compute_90 --driver 575
         0 - cuda/healthy.so --expect sm_90,compute_90 --driver 580
         1 driver-too-old cuda/ptx-compute_90.so --expect compute_90 --driver 580
         0 - cuda/healthy.so --driver 580 --driver rocm:5.0
         1 driver-too-old hip/code-object-v6.hsaco --gpu gfx900 --driver rocm:6.2
         0 - hip/code-object-v5.hsaco --gpu gfx900 --driver rocm:6.2
         1 driver-too-old hip/generic.so --gpu MI300X --driver rocm:6.3
         0 - hip/generic.so --gpu MI300X --driver rocm:6.4
         1 driver-too-old hip/ccob-v3.so --gpu gfx90a --driver rocm:6.4
         0 - hip/ccob-v2.so --gpu gfx90a --driver rocm:6.4",
    );
}

/// `oracles.rs` holds the exit statuses to the real runtimes. These are the rules and the warnings.
#[test]
fn image_refused() {
    assert_cases(
        "1 image-refused oracles/hip/gfx9-generic.so --gpu MI50 --driver rocm:7.2
         1 image-refused oracles/hip/gfx9-generic.so --gpu MI50 --driver rocm:6.4 --driver rocm:7.2
         0 image-refused oracles/hip/gfx9-generic.so --gpu MI50 --driver rocm:6.4
         1 image-refused oracles/hip/gfx9-generic.so --gpu MI50
         0 !image-refused oracles/hip/gfx9-generic.so --gpu gfx900
         0 !image-refused oracles/hip/spirv-beside-generic.so --gpu MI50
         0 jit-only oracles/hip/spirv-beside-generic.so --gpu MI50 --driver rocm:7.2
         0 image-refused oracles/hip/spirv-beside-generic.so --gpu MI210
         0 image-refused oracles/hip/gfx11-generic.so --gpu gfx1152
         1 image-refused oracles/hip/gfx11-generic.so --gpu gfx1154
         0 !image-refused oracles/hip/gfx11-generic.so --gpu gfx1152 --driver rocm:7.0
         1 driver-too-old oracles/hip/gfx11-generic.so --gpu gfx1100 --driver rocm:6.3
         1 image-refused hip/code-object-v3.hsaco --gpu gfx900:xnack+
         0 image-refused hip/code-object-v3.hsaco --gpu gfx900:xnack+ --driver rocm:6.4
         1 image-refused hip/code-object-v3.hsaco --gpu gfx900
         1 image-refused hip/ccob-v1.so --gpu MI210
         1 image-refused hip/ccob-v1.so
         1 image-refused hip/clang15-v3.o --expect gfx906:xnack-
         1 image-refused hip/clang15-v3.o --expect gfx906:xnack- --driver rocm:7.2
         1 image-refused hip/clang15-v3.o --driver rocm:7.2
         1 image-refused oracles/openmp/code-object-v4 --gpu MI210
         1 image-refused oracles/sycl/bare-12.60.3.so --gpu pvc
         0 image-refused oracles/sycl/bare-12.60.3.so --expect pvc
         1 image-refused oracles/sycl/bare-patch-tokens.so --gpu pvc
         0 jit-only oracles/sycl/patch-tokens.so --gpu pvc
         1 image-refused oracles/sycl/bare-hides-spirv.so --gpu pvc
         0 !image-refused oracles/sycl/bare-hides-spirv.so
         1 missing-target oracles/sycl/aliases.so --gpu lnl_m
         1 image-refused oracles/unlaunched/nvidia-newest-first.so --gpu A100
         1 image-refused oracles/unlaunched/nvidia-newest-last.so --gpu A100
         0 image-refused oracles/unlaunched/nvidia-newest-last.so
         0 jit-only oracles/unlaunched/nvidia-newest-last.so --gpu H100
         1 missing-target oracles/unlaunched/nvidia-newest-last.so --gpu T4",
    );
}

#[test]
fn a_generic_processor_stands_for_its_members_in_another_unit() {
    let (status, report) = json(&["check", "oracles/hip/generic-object.so"]);
    assert_eq!((status, errors(&report)), (1, vec!["generic-object.so gfx11-generic 1".into()]));
}

#[test]
fn unlinked_ir() {
    assert_cases(
        "1 unlinked-ir llvm/unlinked-bitcode.so --gpu gfx1100
         0 - llvm/hip-new-driver-linked.so --gpu gfx1100 --strict
         1 unlinked-ir llvm/gfx90a.bc --expect gfx90a
         1 unlinked-ir driver/lto90_only.fatbin --expect sm_90
         0 - driver/lto90_only.fatbin --expect lto_90
         0 - hip/rdc.a --expect gfx90a
         1 unlinked-ir hip/rdc.a --expect gfx90a --strict
         0 - cuda/lto.o --gpu A100
         1 unlinked-ir cuda/lto.o --gpu A100 --strict
         0 - sycl/objects/libhealthy.a --gpu pvc,H100,MI210
         0 - llvm/openmp-jit --expect gfx90a --strict",
    );
}

#[test]
fn device_libraries_answer_for_targets_and_not_for_gpus() {
    assert_cases(
        "0 - llvm/libc-bitcode-gfx90a.a --expect gfx90a
         1 unlinked-ir llvm/libc-bitcode-gfx90a.a --expect gfx90a --strict
         0 - llvm/libc-machine-gfx90a.a --expect gfx90a --strict
         1 missing-target llvm/libc-machine-gfx90a.a --expect gfx942
         0 - llvm/libc-fat-objects.a --expect gfx90a,sm_80
         0 - llvm/libc-bitcode-amdgcn.a --expect amdgcn-amd-amdhsa
         1 missing-target llvm/libc-bitcode-amdgcn.a --expect gfx90a
         0 - llvm/libc-bitcode-amdgcn.a hip/healthy.so --expect gfx90a
         0 - cuda/device-library.a cuda/healthy.so --gpu B200
         1 missing-target cuda/device-library.a cuda/healthy.so --expect compute_90
         1 missing-target cuda/device-library.a --gpu A100",
    );
}

#[test]
fn subgroup_size() {
    assert_cases(
        "1 subgroup-size sycl/forms/sub-group-32.so --gpu gfx90a
         0 !subgroup-size sycl/forms/sub-group-32.so --gpu gfx1100,A100
         0 subgroup-size sycl/forms/sub-group-32.so
         1 subgroup-size sycl/forms/sub-group-64.so --gpu gfx1100
         1 subgroup-size sycl/forms/sub-group-64.so --gpu A100
         0 !subgroup-size sycl/forms/sub-group-64.so --gpu gfx90a
         0 subgroup-size hip/wave64-gfx1100.so --gpu gfx1100
         1 subgroup-size hip/wave64-gfx1100.so --gpu gfx1100 --deny subgroup-size
         0 subgroup-size hip/wave64-gfx1100.so --expect gfx1100
         0 !subgroup-size hip/wave32-gfx1100.so --gpu gfx1100",
    );
}

#[test]
fn missing_sidecar() {
    assert_cases(
        "0 - hip/kpack/zstd --gpu gfx90a,gfx1100 --strict
         0 - hip/kpack/none --expect gfx90a,gfx1100
         1 missing-sidecar hip/kpack/zstd --gpu MI300X
         1 missing-sidecar hip/kpack/none --expect gfx942",
    );
}

#[test]
fn warnings_and_notes() {
    assert_cases(
        "0 jit-only cuda/healthy.so --gpu B200 --strict
         0 !jit-only cuda/healthy.so --gpu H100
         0 jit-only hip/amdgcnspirv.so --gpu gfx1100
         0 !jit-only hip/amdgcnspirv.so --gpu gfx90a
         0 jit-only llvm/openmp-jit --gpu MI300X,H100
         0 jit-only oracles/unlaunched/openmp-intel.so --gpu pvc
         0 jit-only oracles/sycl/zebin.so --gpu B580
         0 !jit-only oracles/sycl/bare-bmg.so --gpu lnl_m
         0 jit-only llvm/gcc-nvptx --gpu H100
         0 jit-only sycl/forms/multi-device.so --gpu B580
         0 !jit-only sycl/forms/multi-device.so --gpu pvc
         0 unexpected-target cuda/healthy.so --expect sm_80,sm_90 --strict
         0 !unexpected-target cuda/healthy.so --expect '80-real;90'
         0 !unexpected-target cuda/healthy.so --gpu A100
         0 !unexpected-target sycl/healthy --expect spir64,nvidia_gpu_sm_80,amd_gpu_gfx90a
         0 no-forward-ptx cuda/ptx-compute_90a.so --gpu H100
         0 !no-forward-ptx cuda/ptx-compute_90.so --gpu H100",
    );
}

#[test]
fn hollow_kernel() {
    assert_cases(
        "1 hollow-kernel cuda/hollow.so --gpu A100
         1 hollow-kernel cuda/hollow.so --expect sm_80
         0 hollow-kernel cuda/hollow.so
         0 hollow-kernel cuda/hollow.so --gpu A100 --lenient
         1 hollow-kernel cuda/hollow.so --deny hollow-kernel
         1 hollow-kernel cuda/hollow.so --gpu A100 --deny hollow-kernel --kernel traps_before_sm90
         1 hollow-kernel cuda/hollow.so --gpu B200 --deny hollow-kernel --kernel empty_before_sm90
         0 - cuda/hollow.so --gpu H100 --deny hollow-kernel --kernel '*_before_sm90'
         0 - cuda/healthy.so --deny hollow-kernel
         1 hollow-kernel hip/hollow.so --gpu gfx1100 --deny hollow-kernel
         0 - hip/healthy.so --deny hollow-kernel",
    );
}

const ALL_VENDORS: &str = "--expect=spir64,nvptx64-nvidia-cuda,amdgcn-amd-amdhsa";

/// Each error's file, target and number of kernels.
fn errors(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    let describe = |finding: &Value| {
        let file = finding["path"][0].as_str().unwrap().rsplit('/').next().unwrap();
        let kernels = finding["kernels"].as_array().unwrap().len();
        format!("{file} {} {kernels}", finding["target"].as_str().unwrap())
    };
    findings.filter(|finding| finding["level"] == "error").map(describe).collect()
}

#[test]
fn a_repeated_sycl_flag_is_caught_wherever_it_was_given() {
    let library = ["libbackend.so nvptx64 3", "libbackend.so spir64 3"];
    let twins: [(&str, &[&str]); 4] = [
        ("healthy", &[]),
        ("twice-in-build", &["app nvptx64 1", "app spir64 1", library[0], library[1]]),
        ("twice-in-library", &library),
        ("twice-in-object", &["libbackend.so nvptx64 1", "libbackend.so spir64 1"]),
    ];
    for (twin, lost) in twins {
        for neighbour in ["cuda/host-only.so", "cuda/healthy.so"] {
            let (status, report) =
                json(&["check", &format!("sycl/{twin}"), neighbour, ALL_VENDORS]);
            assert_eq!(errors(&report), lost, "{twin} beside {neighbour}");
            assert_eq!(status, i32::from(!lost.is_empty()));
        }
    }
}

#[test]
fn a_library_is_held_to_the_vendors_of_its_program() {
    let (status, report) = json(&["check", "sycl/twice-in-library"]);
    assert_eq!(status, 1);
    assert_eq!(errors(&report), ["libbackend.so sm_80 3", "libbackend.so spir64 3"]);
    assert_cases("0 - sycl/twice-in-library/libbackend.so\n0 - sycl/healthy --strict");
}

#[test]
fn a_failure_gives_the_cause_before_the_detail() {
    let text = run(&["check", "sycl/twice-in-library", "--expect=sm_80"]).stdout;
    let lines = [
        "error[missing-target]: libbackend.so has no code for sm_80",
        "3 kernels cannot launch: ScaleF64, TileSg32",
        "it has: gfx90a",
        "app, which loads it, has: sm_80, compute_80, gfx90a, spir64",
        "at run time: \"No kernel named ScaleF64 was found\"",
        "help: add nvidia_gpu_sm_80 to the one -fsycl-targets",
    ];
    let places = lines.map(|line| text.find(line).unwrap_or_else(|| panic!("{line}\n{text}")));
    assert!(places.is_sorted(), "{text}");
}

#[test]
fn a_finding_names_the_archive_member_at_fault() {
    let (_, report) = json(&["check", "sycl/objects/libtwice-in-object.a"]);
    assert_eq!(
        report["findings"][0]["path"],
        json!(["sycl/objects/libtwice-in-object.a", "pivots.o"])
    );
}

#[test]
fn the_matrix_gives_each_gpu_its_route_and_oldest_driver() {
    let (_, report) = json(&["check", "cuda/healthy.so", "cuda/dropped.so", "--gpu=T4,H100,B200"]);
    let cells = |row: usize| -> Vec<_> {
        let cells = report["coverage"]["rows"][row]["cells"].as_array().unwrap().iter();
        cells
            .map(|c| json!([c["support"], c["launching"], c["kernels"], c["oldest_driver"]]))
            .collect()
    };
    assert_eq!(report["coverage"]["columns"], json!(["T4", "H100", "B200"]));
    let missing = json!(["missing", 0, 3, null]);
    assert_eq!(
        cells(0),
        [missing.clone(), json!(["native", 3, 3, "580"]), json!(["jit", 3, 3, "595"])]
    );
    assert_eq!(cells(1), [missing.clone(), json!(["partial", 2, 3, "580"]), missing]);
}
