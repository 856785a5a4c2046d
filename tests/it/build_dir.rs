//! `--build-dir`. The commands have the shape that CMake writes for each compiler.

use serde_json::{Value, json};

use crate::support::Project;

const SM_80: &str = "--generate-code=arch=compute_80,code=[sm_80]";
const SM_90: &str = "\"--generate-code=arch=compute_90,code=[sm_90]\"";

fn build(fixture: &str, commands: &[(&str, &str)]) -> Project {
    let project = Project::new();
    let entry = |(file, command): &(&str, &str)| json!({"directory": ".", "file": file, "command": format!("{command} -c {file}")});
    let entries: Value = commands.iter().map(entry).collect();
    project.copy(fixture, "app").write("build/compile_commands.json", entries.to_string());
    project
}

fn details(report: &Value) -> String {
    report["findings"][0]["details"].to_string()
}

#[test]
fn the_source_built_with_other_targets_is_named() {
    let (both, one) = (format!("nvcc {SM_80} {SM_90} -x cu"), format!("nvcc {SM_80} -x cu"));
    let commands = [("a.cu", &*both), ("b.cu", &*one), ("main.cpp", "c++ -march=native")];
    let project = build("driver/one_unit_lacks_sm90", &commands);
    let report =
        project.assert_finds("check app --build-dir build", &["error partial-target sm_90"]);
    assert!(details(&report).contains("b.cu was built for sm_80, the others for sm_80, sm_90"));
    assert!(report["findings"][0]["origin"]["file"].as_str().unwrap().ends_with("b.cu"));

    let passing = build("driver/healthy", &commands).run("check app --build-dir build");
    assert!(passing.status == 0 && passing.stdout.contains("b.cu"), "{}", passing.stdout);
}

#[test]
fn a_findings_source_gets_its_path_and_cmake_target() {
    let command = format!("nvcc {SM_80} -o src/CMakeFiles/kernels.dir/one_unit_lacks_sm90_b.cu.o");
    let project =
        build("driver/one_unit_lacks_sm90", &[("src/one_unit_lacks_sm90_b.cu", &command)]);
    let report = project.json("check app --build-dir build --expect sm_80,sm_90").1;
    let source = &report["findings"][0]["sources"][0];
    assert!(source["file"].as_str().unwrap().ends_with("src/one_unit_lacks_sm90_b.cu"), "{source}");
    assert_eq!(source["cmake_target"], "kernels");
}

#[test]
fn the_cache_outvotes_sources_that_dropped_part_of_its_list() {
    let (both, one) = (format!("nvcc {SM_80} {SM_90}"), format!("nvcc {SM_80}"));
    let project =
        build("driver/one_unit_lacks_sm90", &[("a.cu", &both), ("b.cu", &one), ("c.cu", &one)]);
    project.write("build/CMakeCache.txt", "CMAKE_CUDA_ARCHITECTURES:STRING=80-real;90-real\n");
    project.assert_finds("check app --build-dir build", &["error partial-target sm_90"]);
}

#[test]
fn a_repeated_sycl_flag_expects_the_union() {
    let twice = "icpx -fsycl -fsycl-targets=spir64 -fsycl-targets=amd_gpu_gfx90a";
    let project = build("sycl/twice-in-library/libbackend.so", &[("blas.cpp", twice)]);
    let report =
        project.assert_finds("check app --build-dir build", &["error missing-target spir64"]);
    assert!(details(&report).contains("blas.cpp repeats -fsycl-targets"));
}

#[test]
fn an_empty_offload_arch_is_named() {
    let commands =
        [("a.hip", "hipcc --offload-arch=gfx90a,gfx1100"), ("b.hip", "hipcc --offload-arch=")];
    let report = build("hip/odd-unit.so", &commands)
        .assert_finds("check app --build-dir build", &["error partial-target gfx1100"]);
    assert!(details(&report).contains("b.hip has an empty --offload-arch="));
    let run = build("hip/odd-unit.so", &commands[1..]).run("check app --build-dir build");
    assert!(run.status == 2 && run.stderr.contains("b.hip: `--offload-arch=` is empty"));
}

#[test]
fn arguments_and_response_files_are_read_even_in_a_loop() {
    let project = build("driver/healthy", &[]);
    let arguments = ["ccache", "nvcc", "--options-file", "a.rsp", "@b.rsp", "-c", "a.cu"];
    let entries = json!([{"directory": "moved/away", "file": "a.cu", "arguments": arguments}]);
    project.write("build/compile_commands.json", entries.to_string());
    project.write("build/a.rsp", SM_80).write("build/b.rsp", format!("{SM_90}\r\n@b.rsp"));
    let run = project.run("check app --build-dir build");
    assert!(run.status == 0 && run.stdout.contains("expecting sm_80, sm_90 "), "{}", run.stdout);
}

#[test]
fn the_cache_serves_without_commands_and_open_lists_are_refused() {
    let project = build("driver/healthy", &[("main.cpp", "c++")]);
    let with = |cache: &str| project.write("build/CMakeCache.txt", cache);
    with("//x\r\nCMAKE_CUDA_ARCHITECTURES:UNINITIALIZED=80-real;90\r\n")
        .assert_finds("check app --build-dir build", &["error missing-target compute_90"]);
    with("CMAKE_CUDA_ARCHITECTURES:STRING=52\nTORCH_CUDA_ARCH_LIST:STRING=8.0 9.0\n")
        .assert_finds("check app --build-dir build", &[]);
    for (cache, reason) in
        [("CMAKE_CUDA_ARCHITECTURES:STRING=native", "build machine"), ("", "no variable")]
    {
        let run = with(cache).run("check app --build-dir build");
        assert!(run.status == 2 && run.stderr.contains(reason), "{}", run.stderr);
    }
    project.assert_finds("check app --build-dir build --expect sm_80,sm_90", &[]);
    assert!(project.run("check app --build-dir absent").stderr.contains("EXPORT_COMPILE_COMMANDS"));
}

fn notes(report: &Value) -> String {
    report["notes"].to_string()
}

#[test]
fn a_list_that_the_project_rewrote_is_compared_by_the_gpus_that_it_serves() {
    let codes = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90a,code=sm_90a \
                 -gencode arch=compute_100f,code=sm_100f -gencode arch=compute_90,code=compute_90";
    let project = build("cuda/multi-target.o", &[("a.cu", &format!("nvcc {codes}"))]);
    let asking = |list: &str, findings: &[&str]| {
        let cache = format!("CMAKE_CUDA_ARCHITECTURES:UNINITIALIZED={list}");
        project.write("build/CMakeCache.txt", cache);
        project.assert_finds("check app --build-dir build", findings)
    };
    assert!(notes(&asking("80-real;86-real;90;100-real", &[])).contains("serves the same GPUs"));
    assert!(!notes(&asking("80-real;90a-real", &[])).contains("CMakeCache"));
    let report = asking("75-virtual;80", &["error missing-target compute_75"]);
    assert!(details(&report).contains("CMAKE_CUDA_ARCHITECTURES=75-virtual;80, and the project"));
    assert!(details(&report).contains("leaves out sm_75"));
}

#[test]
fn a_suffix_that_the_project_added_loses_the_rest_of_the_family() {
    let command = "nvcc -gencode arch=compute_100a,code=sm_100a";
    let project = build("cuda/abi8-cuda12-sm_100a.cubin", &[("a.cu", command)]);
    project.write("build/CMakeCache.txt", "CMAKE_CUDA_ARCHITECTURES:STRING=100-real");
    let (status, report) = project.json("check app --build-dir build");
    assert!(status == 1 && details(&report).contains("leaves out sm_103"), "{report:#}");
    project.write("build/CMakeCache.txt", "CMAKE_CUDA_ARCHITECTURES:STRING=100a");
    project.assert_finds("check app --expect sm_100a --cmake-cache build/CMakeCache.txt", &[]);
}

#[test]
fn a_gpu_that_only_arm_hosts_have_is_not_asked_of_an_x86_build() {
    let project = build("driver/healthy", &[("a.cu", &format!("nvcc {SM_80} {SM_90}"))]);
    project.write("build/CMakeCache.txt", "CMAKE_CUDA_ARCHITECTURES:STRING=72-real;80-real");
    assert!(notes(&project.assert_finds("check app --build-dir build", &[])).contains("sm_72"));
}

#[test]
fn a_default_in_the_cache_is_no_request() {
    let project = build("driver/healthy", &[("a.cu", &format!("nvcc {SM_80} {SM_90}"))]);
    let with = |cache: &str, findings: &[&str]| {
        project.write("build/CMakeCache.txt", cache);
        project.assert_finds("check app --build-dir build", findings);
    };
    with("//CUDA architectures\nCMAKE_CUDA_ARCHITECTURES:STRING=75\n", &[]);
    with("//HIP architectures\nCMAKE_HIP_ARCHITECTURES:STRING=gfx906\n", &[]);
    with("//Used with USE_ROCM\nGPU_TARGETS:STRING=gfx90a\n", &[]);
    with("CMAKE_CUDA_ARCHITECTURES:UNINITIALIZED=75\n", &["error missing-target compute_75"]);
    with("GPU_TARGETS:UNINITIALIZED=gfx90a\n", &["error missing-target gfx90a"]);
}

#[test]
fn the_build_systems_own_files_are_no_part_of_the_product() {
    let project = build("driver/healthy", &[("a.cu", &format!("nvcc {SM_80} {SM_90}"))]);
    let odd = "cuda/odd-unit.so";
    project.copy("driver/healthy", "build/app").copy(odd, "build/src/CMakeFiles/k.dir/k.o");
    project.copy(odd, "build/meson-private/sanity").copy(odd, "build/app.p/k.o");
    project.assert_finds("check build --build-dir build", &[]);
    assert_eq!(project.run("check build/src/CMakeFiles/k.dir/k.o --build-dir build").status, 1);
}

#[test]
fn a_device_library_is_compiled_for_its_triple() {
    let commands = |triple| format!("clang --target={triple} -nogpulib -flto");
    build("llvm/libc-bitcode-amdgcn.a", &[("a.c", &commands("amdgcn-amd-amdhsa"))])
        .assert_finds("check app --build-dir build", &[]);
    build("llvm/libc-bitcode-amdgcn.a", &[("a.c", &commands("nvptx64-nvidia-cuda"))])
        .assert_finds("check app --build-dir build", &["error missing-target nvptx64"]);
}

#[test]
fn adaptivecpp_builds_generic_unless_it_is_told_otherwise() {
    let expected = |command: &str, cache: &str| {
        let project = build("adaptivecpp/generic.so", &[("a.cpp", command)]);
        let run = project.write("build/CMakeCache.txt", cache).run("check app --build-dir build");
        run.stdout.split(" (").next().unwrap().to_owned()
    };
    assert_eq!(expected("acpp -O2", ""), "expecting generic");
    assert_eq!(expected("c++ -O2", "ACPP_TARGETS:STRING=\n"), "expecting generic");
    assert_eq!(expected("acpp -O2", "ACPP_TARGETS:STRING=hip:gfx90a\n"), "expecting gfx90a");
}
