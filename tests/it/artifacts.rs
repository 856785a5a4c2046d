//! Each wheel of a release answers for itself.

use crate::support::packers::{DEFLATE, zip};
use crate::support::{Project, testdata};

const GPU: &str = "cuda/healthy.so";
const CPU: &str = "cuda/host-only.so";

/// Each wheel is its file's name, and the paths in it with their fixtures.
fn release(wheels: &[(&str, &[(&str, &str)])]) -> Project {
    let project = Project::new();
    for (name, files) in wheels {
        let bytes: Vec<_> = files.iter().map(|it| std::fs::read(testdata(it.1)).unwrap()).collect();
        let files: Vec<_> =
            files.iter().zip(&bytes).map(|(it, bytes)| (it.0, &bytes[..])).collect();
        project.write(&format!("dist/{name}.whl"), zip(&files, DEFLATE));
    }
    project
}

fn two_builds(second: &str, files: &[(&str, &str)]) -> Project {
    release(&[("x-1-cp311-cp311-linux_x86_64", &[("x/_C.so", GPU)]), (second, files)])
}

#[test]
fn one_build_of_a_project_cannot_lean_on_another() {
    let project = two_builds("x-1-cp312-cp312-linux_x86_64", &[("x/_C.so", CPU)]);
    for request in ["", "--gpu H100", "--expect 80-real;90"] {
        let report =
            project.assert_finds(&format!("check dist {request}"), &["error no-device-code"]);
        assert_eq!(report["findings"][0]["artifact"], "x-1-cp312-cp312-linux_x86_64.whl");
        let verdicts = [0, 1].map(|at| report["artifacts"][at]["verdict"].as_str().unwrap());
        assert_eq!(verdicts, ["pass", "fail"]);
    }
}

#[test]
fn each_build_must_serve_every_vendor_and_hold_every_required_binary() {
    let project = two_builds("x-1-cp312-cp312-linux_x86_64", &[("x/hip.so", "hip/healthy.so")]);
    let found = ["error missing-target sm_90", "error missing-target gfx90a"];
    project.assert_finds("check dist --gpu H100,MI210", &found);
    project.write("fatscope.toml", "required-binaries = '_C.so'");
    project.assert_finds("check dist", &["error no-device-code"]);
}

#[test]
fn another_project_may_be_pure_and_another_platform_is_a_warning() {
    two_builds("helper-1-py3-none-any", &[("h/_C.so", CPU)]).assert_finds("check dist", &[]);
    two_builds("x-1-cp311-cp311-macosx_11_0_arm64", &[("x/_C.so", CPU)])
        .assert_finds("check dist", &[]);
    two_builds("x-1-cp311-cp311-linux_aarch64", &[("x/_C.so", CPU)])
        .assert_finds("check dist", &["warning no-device-code"]);
}

#[test]
fn a_dependency_is_neither_judged_nor_support() {
    let project = Project::new();
    project.copy(GPU, "good.so").copy(CPU, "cpu.so").copy("cuda/odd-unit.so", "dep/bad.so");
    project.assert_finds("check good.so --dependency dep", &[]);
    project.assert_finds("check cpu.so --dependency good.so", &["error no-device-code"]);
    project.write("fatscope.toml", "dependencies = 'dep'").assert_finds("check good.so", &[]);
}

#[test]
fn a_bundled_library_must_run_but_need_not_share_the_list() {
    let files = [("x/_C.so", GPU), ("x.libs/libother-0a1b2c3d.so", "cuda/ptx-compute_90.so")];
    let project = release(&[("x-1-cp312-cp312-linux_x86_64", &files)]);
    project.assert_finds("check dist --expect 80-real;90", &[]);
    project.assert_finds("check dist --gpu A100", &["error missing-target sm_80"]);
}

#[test]
fn an_arm_only_gpu_is_judged_only_against_arm_files() {
    let project = Project::new();
    project.copy("cuda/rdc-healthy.so", "x86.so");
    project.copy("launches/files/aarch64-healthy.so", "arm.so");
    project.assert_finds("check x86.so --gpu GB10", &["error missing-target sm_121"]);
    project.assert_finds("check x86.so --gpu H100,GB10", &["warning missing-target sm_121"]);
    project.assert_finds("check x86.so arm.so --gpu GB10", &["error missing-target sm_121"]);
}
