use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Outcome, integration};
use crate::support::testdata;

struct Project {
    folder: TempDir,
    source: PathBuf,
}

impl Project {
    fn at(source: PathBuf) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), source }
    }

    /// `body` can use `${SAMPLE}` and `${TESTDATA}`.
    fn new(languages: &str, body: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("a project").tempdir().unwrap();
        let text = format!(
            "cmake_minimum_required(VERSION 3.20)\nproject(test {languages})\nenable_testing()\n\
             include({:?})\nset(SAMPLE {:?})\nset(TESTDATA {:?})\n{body}\n",
            integration("cmake/Fatscope.cmake"),
            integration("cmake/sample"),
            testdata(""),
        );
        fs::write(folder.path().join("CMakeLists.txt"), text).unwrap();
        Self { source: folder.path().to_owned(), folder }
    }

    /// A library `k` whose compiler only copies `object`, so that it takes any vendor's options.
    fn prebuilt(object: &str, body: &str) -> Self {
        let project = Self::new(
            "CXX",
            &format!(
                "set(CMAKE_CXX_COMPILE_OBJECT \"cp <SOURCE> <OBJECT>\")\n\
                 add_library(k STATIC k.cpp)\n{body}"
            ),
        );
        fs::copy(testdata(object), project.source.join("k.cpp")).unwrap();
        project
    }

    fn build_folder(&self) -> PathBuf {
        self.folder.path().join("build")
    }

    fn configure(&self, options: &[&str]) -> Outcome {
        let mut cmake = Command::new("cmake");
        cmake.arg("-S").arg(&self.source).arg("-B").arg(self.build_folder()).args(options);
        cmake.arg(concat!("-DFATSCOPE_EXECUTABLE=", env!("CARGO_BIN_EXE_fatscope")));
        Outcome::of(cmake.env("CUDA_VISIBLE_DEVICES", "").env_remove("CUDAARCHS"))
    }

    fn build(&self) -> Outcome {
        Outcome::of(Command::new("cmake").arg("--build").arg(self.build_folder()))
    }

    fn build_with(&self, options: &[&str]) -> Outcome {
        self.configure(options).passes_with("Generating done");
        self.build()
    }

    fn test(&self) -> Outcome {
        Outcome::of(Command::new("ctest").arg("--verbose").current_dir(self.build_folder()))
    }

    fn write(&self, name: impl AsRef<Path>, text: &str) {
        fs::write(self.source.join(name), text).unwrap();
    }
}

#[test]
#[ignore = "needs cmake, make and nvcc"]
fn the_sample_is_green_until_one_source_is_overridden() {
    let sample = Project::at(integration("cmake/sample"));
    sample.build_with(&[]).passes_with("expecting sm_80, sm_90, compute_90 (");
    sample
        .build_with(&["-DOVERRIDE_ONE_SOURCE=ON"])
        .fails_with("libkernels.so lacks sm_90")
        .fails_with("scale.cu was built for sm_80,");
    sample.build().fails_with("libkernels.so lacks sm_90");
    assert!(sample.build_folder().join("libkernels.so").exists());
    sample.build_with(&["-DOVERRIDE_ONE_SOURCE=OFF"]).passes_with("pass:");
}

#[test]
#[ignore = "needs cmake, make and nvcc"]
fn cuda_architectures_are_read_wherever_and_whenever_they_are_set() {
    let body = "add_library(k STATIC ${SAMPLE}/fill.cu)
        fatscope_check(k)
        set_target_properties(k PROPERTIES CUDA_ARCHITECTURES \"${LIST}\")
        target_compile_options(k PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:${OPTION}>)";
    let project = Project::new("CUDA", body);
    project
        .build_with(&["-DCMAKE_CUDA_ARCHITECTURES=80", "-DLIST=90a-real;75-virtual"])
        .passes_with("expecting sm_90a, compute_75 (");
    project.configure(&["-DLIST=native"]).fails_with("`native`, and CMake cannot tell");
    project
        .build_with(&["-DLIST=all-major"])
        .passes_with("sm_80, sm_90, sm_100,")
        .passes_with("pass: no findings");
    project
        .build_with(&[
            "-DLIST=OFF",
            "-DCMAKE_CUDA_FLAGS=-DARCH=75 -gencode arch=compute_80,code=[sm_80,sm_86]",
            "-DOPTION=-gencode=arch=compute_90,code=compute_90",
        ])
        .passes_with("expecting sm_80, sm_86, compute_90 (");
}

#[test]
#[ignore = "needs cmake, make and nvcc"]
fn ptx_counts_although_a_device_link_keeps_it_only_in_the_relocatable_copy() {
    let body = "add_library(k SHARED ${SAMPLE}/fill.cu)
        set_target_properties(k PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
        fatscope_check(k)";
    Project::new("CUDA", body)
        .build_with(&["-DCMAKE_CUDA_ARCHITECTURES=90"])
        .passes_with("expecting sm_90, compute_90 (");
}

#[test]
#[ignore = "needs cmake, make and nvcc"]
fn linked_object_and_static_libraries_say_what_to_expect() {
    let body = "set(CMAKE_POSITION_INDEPENDENT_CODE ON)
        add_library(objects OBJECT ${SAMPLE}/fill.cu)
        set_target_properties(objects PROPERTIES CUDA_ARCHITECTURES 80-real)
        add_library(unused OBJECT ${SAMPLE}/scale.cu)
        add_library(archive STATIC api.cpp $<TARGET_OBJECTS:objects>)
        add_library(outer STATIC api.cpp)
        add_library(project::archive ALIAS archive)
        target_link_libraries(outer PRIVATE project::archive)
        add_library(direct SHARED api.cpp)
        target_link_libraries(direct PRIVATE objects $<$<BOOL:OFF>:unused>)
        add_library(indirect SHARED api.cpp)
        target_link_libraries(indirect PRIVATE -Wl,--whole-archive outer)
        target_link_libraries(archive INTERFACE -Wl,--no-whole-archive)
        foreach(name archive direct indirect)
          fatscope_check(${name})
        endforeach()";
    let project = Project::new("CXX CUDA", body);
    project.write("api.cpp", "");
    let build = project.build_with(&[]);
    assert_eq!(build.passes_with("").log.matches("expecting sm_80 (").count(), 3, "{}", build.log);
}

/// ONNX Runtime kept only the last `-virtual` entry, and turned `120` into `120a-real`.
#[test]
#[ignore = "needs cmake, make and nvcc"]
fn a_project_may_respell_the_users_list_and_may_not_lose_a_gpu() {
    let body = "list(REMOVE_ITEM CMAKE_CUDA_ARCHITECTURES 86-virtual)
        list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE ^90-real$ 90a-real)
        add_library(k STATIC ${SAMPLE}/fill.cu)
        fatscope_check(k ${OWN})";
    let project = Project::new("CUDA", body);
    project.build_with(&["-DCMAKE_CUDA_ARCHITECTURES=90-real"]).passes_with("the same GPUs");
    project
        .build_with(&["-DCMAKE_CUDA_ARCHITECTURES=90-real;86-virtual"])
        .fails_with("no code for compute_86")
        .fails_with("leaves out sm_86,");
    project.build_with(&["-DOWN=EXPECT;90a-real"]).passes_with("pass:");
}

#[test]
#[ignore = "needs cmake and make"]
fn adaptivecpp_defaults_to_generic() {
    let body = "set_target_properties(k PROPERTIES RULE_LAUNCH_COMPILE \"env LAUNCHER=acpp\")
        fatscope_check(k)";
    let project = Project::prebuilt("hip/ccob-v3.o", body);
    project.build_with(&[]).fails_with("expecting generic (");
}

#[test]
#[ignore = "needs cmake and make"]
fn hip_targets_come_from_linked_targets_or_else_variables() {
    let body = "add_library(device INTERFACE)
        target_compile_options(device INTERFACE \"$<$<COMPILE_LANGUAGE:CXX>:${OPTIONS}>\")
        target_link_libraries(k PRIVATE device)
        add_library(project::k ALIAS k)
        fatscope_check(project::k)";
    let project = Project::prebuilt("hip/ccob-v3.o", body);
    project.build_with(&[]).fails_with("Pass EXPECT, GPUS or POLICY");
    project.build_with(&["-DACPP_TARGETS=omp;hip:gfx90a,gfx942"]).fails_with("no code for gfx942");
    project
        .build_with(&["-UACPP_TARGETS", "-DGPU_TARGETS=all"])
        .fails_with("give an explicit list");
    project.build_with(&["-DGPU_TARGETS=gfx90a;gfx1100"]).passes_with("(read as GPU_TARGETS)");
    project
        .build_with(&["-DOPTIONS=-O2;--offload-arch=gfx90a;--offload-arch=gfx908"])
        .fails_with("no code for gfx908");
}

#[test]
#[ignore = "needs cmake and make"]
fn a_repeated_fsycl_targets_expects_the_union() {
    let body = "target_compile_options(k PRIVATE -fsycl -fsycl-targets=spir64 ${OPTIONS})
        fatscope_check(k)";
    let project = Project::prebuilt("sycl/objects/blas.o", body);
    let options = |arch| {
        format!(
            "-DOPTIONS=-fsycl-targets=amd_gpu_gfx90a,nvptx64-nvidia-cuda;\
             SHELL:-Xsycl-target-backend=nvptx64-nvidia-cuda --offload-arch={arch}"
        )
    };
    project.build_with(&[&options("sm_80")]).passes_with("expecting sm_80, gfx90a, spir64 (");
    project.build_with(&[&options("sm_70")]).fails_with("no code for sm_70");
}

#[test]
#[ignore = "needs cmake and make"]
fn with_test_the_build_passes_and_ctest_judges() {
    let body = "fatscope_check(k TEST EXPECT gfx90a gfx1100 GPUS MI250 ${GPU} ARGS --strict)";
    let project = Project::prebuilt("hip/ccob-v3.o", body);
    project.build_with(&["-DGPU=MI300X"]).passes_with("Built target k");
    project.test().fails_with("MI300X").fails_with("k-fatscope (Failed)");
    project.build_with(&["-DGPU=RX 7900"]).passes_with("Built target k");
    project.test().passes_with("0 tests failed out of 1");
}

#[test]
#[ignore = "needs cmake, make and ninja"]
fn the_check_repeats_while_it_fails_and_when_the_policy_changes() {
    for generator in ["Unix Makefiles", "Ninja", "Ninja Multi-Config"] {
        let project = Project::prebuilt("hip/ccob-v3.o", "fatscope_check(k POLICY gpus.toml)");
        project.write("gpus.toml", "gpus = ['MI250']");
        project.build_with(&["-G", generator]).passes_with("pass:");
        assert!(!project.build().passes_with("").log.contains("pass:"), "{generator}");
        project.write("gpus.toml", "gpus = ['MI300X']");
        project.build().fails_with("MI300X");
        project.build().fails_with("MI300X");
    }
}

#[test]
#[ignore = "needs cmake and make"]
fn a_mistaken_call_stops_the_configuration() {
    for (call, message) in [
        ("absent", "there is no such target"),
        ("headers", "not a program or library"),
        ("headers GPU H100", "unknown argument: GPU"),
        ("headers EXPECT ${UNSET}", "EXPECT is empty"),
        ("headers GPUS \"\"", "GPUS is empty"),
    ] {
        let body = format!("add_library(headers INTERFACE)\nfatscope_check({call})");
        Project::new("NONE", &body).configure(&[]).fails_with(message);
    }
}
