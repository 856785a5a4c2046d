//! The faults that fatscope began from, each under the command that its maintainer would run.

use serde_json::json;

use crate::support::{Project, run, testdata};

fn project(folder: &str) -> Project {
    let (project, mut pending) = (Project::new(), vec![folder.to_owned()]);
    while let Some(path) = pending.pop() {
        match testdata(&format!("projects/{path}")).read_dir() {
            Ok(entries) => pending.extend(
                entries.map(|entry| format!("{path}/{}", entry.unwrap().file_name().display())),
            ),
            Err(_) => _ = project.copy(&format!("projects/{path}"), &path),
        }
    }
    project
}

#[test]
fn onemath_passes_only_one_vendor_on() {
    let project = project("onemath");
    let command = "icpx -fsycl -fsycl-targets=nvptx64-nvidia-cuda -c widen.cpp";
    let commands = json!([{"directory": ".", "file": "widen.cpp", "command": command}]);
    project.write("build/compile_commands.json", commands.to_string());
    let check = "check onemath/nvidia.so --build-dir build";
    project.write("build/CMakeCache.txt", "HIP_TARGETS:STRING=\n").assert_finds(check, &[]);
    project.write("build/CMakeCache.txt", "HIP_TARGETS:STRING=gfx1100\n");
    let report = project.assert_finds(check, &["error missing-target gfx1100"]).to_string();
    assert!(report.contains("HIP_TARGETS=gfx1100") && !report.contains("only the last"));
}

#[test]
fn a_cuda_backend_with_only_amd_kernels_is_suspect_with_no_list() {
    let project = project("onemath");
    let report =
        project.assert_finds("check onemath/amd-for-cuda.so", &["warning missing-target nvptx64"]);
    assert!(report["findings"][0]["message"].as_str().unwrap().contains("needs libcuda.so.1"));
    project.assert_finds("check onemath/nvidia.so", &[]);
}

#[test]
fn alpaka_leaves_a_gpu_no_working_sub_group_size() {
    let check = |name| run(&["check", name, "--gpu", "MI250X,RX 6800"]);
    let broken = check("projects/alpaka/broken.so");
    assert!(broken.status == 1 && broken.stdout.contains("Sum<"), "{}", broken.stdout);
    assert_eq!(check("projects/alpaka/fixed.so").status, 0);
    let resources = run(&["projects/alpaka/fixed.so", "--resources"]).stdout;
    let words = resources.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("64 gfx90a Sum<64>"), "{resources}");
}

#[test]
fn adaptivecpp_compiles_a_helper_for_the_cpu_alone() {
    let project = project("adaptivecpp");
    let check = |files: &str, findings: &[&str]| {
        project.assert_finds(&format!("check adaptivecpp/{files} --expect generic"), findings)
    };
    let report = check("helper-for-cpu.so", &["error missing-kernel"]);
    assert_eq!(report["findings"][0]["details"][0], "unresolved: helper");
    check("whole.so", &[]);
    check("dynamic-function.so", &[]);
    check("caller.so adaptivecpp/libhelper.so", &[]);
    check("caller.so --dependency adaptivecpp/libhelper.so", &[]);
    // An export serves only the processes that load it.
    check("helper-for-cpu.so adaptivecpp/whole.so", &["error missing-kernel"]);
}

#[test]
fn llvms_libc_is_held_to_its_triples() {
    let project = project("libc");
    let check =
        "check libc --expect 'LLVM_RUNTIME_TARGETS=default;amdgcn-amd-amdhsa;nvptx64-nvidia-cuda'";
    project.assert_finds(check, &[]);
    assert!(!project.run("check libc").stdout.contains("missing"));
    let on_a_gpu = project.run("check libc --gpu MI300X").stdout;
    assert!(on_a_gpu.contains("only device libraries"), "{on_a_gpu}");

    project.write("old.json", project.run("list libc --kernels --format json").stdout);
    project.assert_finds("diff old.json libc", &[]);
    std::fs::remove_file(project.path().join("libc/nvptx64-nvidia-cuda/libc.a")).unwrap();
    project.assert_finds("diff old.json libc", &["error lost-target"]);
    project.assert_finds("diff old.json libc --gpu MI300X", &[]);
    std::fs::remove_dir_all(project.path().join("libc/nvptx64-nvidia-cuda")).unwrap();
    project.assert_finds(check, &["error missing-target nvptx64"]);
}

#[test]
fn a_device_library_may_become_more_general_and_not_less() {
    let diff =
        |old, new| run(&["diff", &format!("llvm/libc-{old}.a"), &format!("llvm/libc-{new}.a")]);
    assert_eq!(diff("bitcode-gfx90a", "bitcode-amdgcn").status, 0);
    assert_eq!(diff("bitcode-amdgcn", "bitcode-gfx90a").status, 1);
    let lost = diff("fat-objects", "machine-gfx90a");
    assert!(lost.status == 1 && lost.stdout.contains("no longer has code for sm_80"));
}

#[test]
fn onnx_runtime_drops_an_entry_of_the_users_list() {
    let project = project("onnxruntime");
    let check = "check onnxruntime --build-dir onnxruntime";
    let report = project.assert_finds(check, &["error missing-target compute_86"]);
    assert!(!report["findings"][0]["help"].as_str().unwrap().contains("add 86"), "{report:#}");
}

#[test]
fn kernels_that_jit_serves_are_not_said_to_fail() {
    let run = run(&["check", "cuda/odd-unit.so", "--expect", "80-real;90"]);
    assert!(run.status == 1 && !run.stdout.contains("at run time"), "{}", run.stdout);
}

#[test]
fn each_gpu_is_told_the_ptx_that_it_takes() {
    let run = run(&["check", "projects/two-ptx.fatbin", "--gpu", "sm_86,sm_120"]);
    assert!(run.stdout.contains("from: compute_86, compute_120a"), "{}", run.stdout);
}

#[test]
fn no_driver_is_advised_that_the_gpu_never_had() {
    let advice = |arguments: &[&str]| {
        let arguments = [&["check", "projects/kepler.ptx"], arguments].concat();
        run(&arguments).stdout.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let kepler = advice(&["--gpu", "K80"]);
    assert!(kepler.contains("470 is the last") && !kepler.contains("or promise"), "{kepler}");
    assert!(advice(&["--gpu", "T4", "--driver", "470"]).contains("or promise 520"));
}
