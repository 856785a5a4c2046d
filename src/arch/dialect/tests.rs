use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::arch::IntelIp;

#[track_caller]
fn assert_reads(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let read = parse(text).map(|list| spell(&list.targets).replace(',', ""));
        assert_eq!(read.as_deref(), Ok(*expected), "{text}");
    }
}

#[track_caller]
fn assert_refuses(cases: &[(&str, &str)]) {
    for (text, reason) in cases {
        let error = parse(text).expect_err(text);
        assert!(error.contains(reason), "{text}: {error}");
    }
}

#[test]
fn cmake() {
    assert_reads(&[
        ("90", "sm_90 compute_90"),
        ("80-real;;90a-real;100f-virtual;", "sm_80 sm_90a compute_100f"),
        ("70-virtual;80-virtual", "compute_70 compute_80"),
        ("-DCMAKE_CUDA_ARCHITECTURES=\"80-real;90\"", "sm_80 sm_90 compute_90"),
        ("-D CMAKE_CUDA_ARCHITECTURES=80-real\\;90-real", "sm_80 sm_90"),
        ("CMAKE_CUDA_ARCHITECTURES:STRING=80-REAL", "sm_80"),
        ("set(CMAKE_CUDA_ARCHITECTURES 80-real 90-real)", "sm_80 sm_90"),
        ("set(CMAKE_CUDA_ARCHITECTURES \"80-real;90-real\" CACHE STRING \"\")", "sm_80 sm_90"),
        ("cmake -B build -DCMAKE_BUILD_TYPE=Release -DCUDAARCHS=75-real -j 16 ..", "sm_75"),
        ("CMAKE_ARGS=\"-DGGML_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=86-real\"", "sm_86"),
        ("-DCMAKE_CUDA_FLAGS=-O3 -DMY_ARCHS=86-real", "sm_86"),
    ]);
}

#[test]
fn torch() {
    assert_reads(&[
        ("8.0 9.0a;12.0f+PTX", "sm_80 sm_90a sm_120f compute_120f"),
        ("export TORCH_CUDA_ARCH_LIST=\"7.5 8.6+PTX\"", "sm_75 sm_86 compute_86"),
        ("TORCH_CUDA_ARCH_LIST=7.5 8.6 MAX_JOBS=4 pip install .", "sm_75 sm_86"),
        ("TORCH_CUDA_ARCH_LIST: '7.5;8.6'", "sm_75 sm_86"),
        ("TORCH_CUDA_ARCH_LIST = \"7.5;8.6\"", "sm_75 sm_86"),
        ("Ampere;Volta+Tegra", "sm_72 sm_80 sm_86 compute_86"),
        ("Kepler+Tesla Hopper+PTX", "sm_37 sm_90 compute_90"),
        ("8.6(8.0)", "sm_86"),
        ("Rubin", "sm_107 compute_107"),
        ("[\"8.0\", “9.0”]\r\n", "sm_80 sm_90"),
    ]);
}

/// Expectations are what nvcc 13 hands to `fatbinary`.
#[test]
fn nvcc() {
    assert_reads(&[
        ("-arch=sm_90", "sm_90 compute_90"),
        ("-arch sm_90a", "sm_90a compute_90 compute_90a"),
        ("--gpu-architecture=compute_90", "compute_90"),
        ("-arch=compute_100f", "compute_100 compute_100f"),
        ("-arch=compute_80 -code=sm_86", "sm_86"),
        ("-gencode arch=compute_100f,code=sm_103", "sm_103f"),
        ("-gencode arch=compute_80,code=sm_80 -arch=sm_90 -arch=sm_86", "sm_80 sm_86 compute_86"),
        ("--generate-code=arch=compute_80,code=[compute_80,sm_80]", "sm_80 compute_80"),
        (r#"-gencode=arch=compute_80,code=\"sm_80,compute_80\""#, "sm_80 compute_80"),
        (
            "-gencode;arch=compute_80,code=sm_80;-gencode;arch=compute_90,code=lto_90",
            "sm_80 lto_90",
        ),
        ("'-gencode', 'arch=compute_80,code=sm_80', '-arch=compute_90'", "sm_80 compute_90"),
        ("arch=compute_80,code=sm_80", "sm_80"),
        ("NVCC_FLAGS=\"-O3 -gencode arch=compute_80,code=sm_80\"", "sm_80"),
        ("NVCC_FLAGS += -O3 -gencode arch=compute_80,code=sm_80", "sm_80"),
        (
            "ccache C:\\cuda\\nvcc.exe -c 90.cu -DGPU_TARGETS=1 \\\r\n -arch=compute_80",
            "compute_80",
        ),
    ]);
}

#[test]
fn amd_and_clang() {
    assert_reads(&[
        ("gfx90a:xnack-:sramecc+;GFX1100", "gfx90a:sramecc+:xnack- gfx1100"),
        ("PYTORCH_ROCM_ARCH=gfx942 gfx11-generic", "gfx942 gfx11-generic"),
        ("-DGPU_TARGETS=gfx942 -DCUDAARCHS=90-real", "sm_90 gfx942"),
        ("--offload-arch=gfx908,gfx90a --no-offload-arch=gfx908", "gfx90a"),
        ("--offload-arch=gfx908 --no-offload-arch=all --cuda-gpu-arch=sm_80", "sm_80"),
        ("hipcc --amdgpu-target=gfx906 --offload-arch=amdgcnspirv a.hip", "gfx906 amdgcnspirv"),
        ("clang-19 -march=native -Xopenmp-target -march=gfx90a a.c", "gfx90a"),
    ]);
}

#[test]
fn sycl() {
    assert_reads(&[
        ("spir64,nvptx64-nvidia-cuda,amdgcn-amd-amdhsa", "nvptx64 amdgcn spir64"),
        ("spir64_gen-unknown-unknown,native_cpu", "spir64_gen native_cpu"),
        ("nvidia_gpu_sm_90a,amd_gpu_gfx90a,intel_gpu_20_1_4", "sm_90a gfx90a intel_gpu_bmg_g21"),
        ("icpx -fsycl a.cpp", "spir64"),
        ("-fsycl-targets=spir64_gen -Xs '-device pvc,12.55.8'", "intel_gpu_acm_g10 intel_gpu_pvc"),
        ("-fsycl-targets=spir64_gen -Xs -device 0xE20B", "intel_gpu_bmg_g21"),
        (
            "-fsycl-targets=nvptx64-nvidia-cuda,amdgcn-amd-amdhsa \
             -Xsycl-target-backend=nvptx64-nvidia-cuda --offload-arch=sm_80",
            "sm_80 amdgcn",
        ),
        ("-fsycl-targets=spir64 -fsycl-targets=amd_gpu_gfx90a", "gfx90a spir64"),
    ]);
}

#[test]
fn intel_names() {
    assert_reads(&[
        ("-device dg2,mtl,bmg", "intel_gpu_acm_g10 intel_gpu_mtl_u intel_gpu_bmg_g21"),
        ("-device pvc-xt-c0,nvl-hx,nvl-p", "intel_gpu_pvc intel_gpu_nvl_s intel_gpu_nvl_p"),
        ("-fsycl-targets=intel_gpu_bmg,intel_gpu_ptl", "intel_gpu_bmg_g21 intel_gpu_ptl_h"),
        ("TORCH_XPU_ARCH_LIST=pvc,bmg", "intel_gpu_pvc intel_gpu_bmg_g21"),
        ("TORCH_XPU_ARCH_LIST: 'arl-h,lnl-m'", "intel_gpu_arl_h intel_gpu_lnl_m"),
        ("USE_XPU=1 TORCH_XPU_ARCH_LIST=ats-m150 pip install .", "intel_gpu_acm_g10"),
    ]);
}

#[test]
fn device_libraries() {
    assert_reads(&[
        ("amdgcn-amd-amdhsa-llvm", "amdgcn"),
        ("amdgcn--;amdgcn-mesa-mesa3d;nvptx--nvidiacl;nvptx64--", "nvptx64 amdgcn"),
        ("amdgcn-amd-amdhsa--gfx90a:xnack+", "gfx90a:xnack+"),
        ("LIBCLC_TARGETS_TO_BUILD=r600--;clspv--;spirv64-mesa3d-", "spir64 spir"),
        (
            "-DLLVM_RUNTIME_TARGETS='default;x86_64-unknown-linux-gnu;nvptx64-nvidia-cuda'",
            "nvptx64",
        ),
        ("clang --target=amdgcn-amd-amdhsa -flto -c a.c", "amdgcn"),
        ("clang -target amdgcn-amd-amdhsa -mcpu=gfx942 -c a.c", "gfx942"),
        ("clang --target=nvptx64-nvidia-cuda -march=sm_80 -c a.c", "sm_80"),
        ("clang --target=x86_64-linux-gnu --offload-arch=gfx90a -c a.hip", "gfx90a"),
        ("acpp -O2 -c a.cpp", "generic"),
    ]);
}

#[test]
fn kokkos() {
    assert_reads(&[
        ("-DKokkos_ARCH_AMPERE80=ON", "sm_80"),
        ("cmake -DKokkos_ARCH_ZEN3=ON -D Kokkos_ARCH_AMD_GFX90A=yes ..", "gfx90a"),
        ("-DKokkos_ARCH_VOLTA70=OFF -DKokkos_ARCH_HOPPER90:BOOL=On", "sm_90"),
        ("-DKokkos_ARCH_ICL=ON -DKokkos_ARCH_NATIVE=ON -DKokkos_ARCH_INTEL_PVC=1", "intel_gpu_pvc"),
        ("set(Kokkos_ARCH_AMD_GFX942_APU ON CACHE BOOL \"\" FORCE)", "gfx942"),
        ("-DKokkos_ARCH_RUBIN107=ON -DKokkos_ARCH_FEYNMAN140=ON", "sm_107 sm_140"),
        ("-DKokkos_ARCH_ARMV81=ON -DKokkos_ARCH_POWER10=ON -DKokkos_ARCH_ADA89=ON", "sm_89"),
        ("KOKKOS_ARCH=\"SKX,Volta70\"", "sm_70"),
        ("BLACKWELL120,VEGA908,Kokkos_ARCH_NAVI1030,INTEL_GEN", "sm_120 gfx908 gfx1030 spir64"),
    ]);
}

#[test]
fn nvhpc() {
    assert_reads(&[
        ("-gpu=cc80", "sm_80"),
        ("nvfortran -acc=gpu -gpu=cc80,cc90,mem:managed,cuda12.4 a.f90", "sm_80 sm_90"),
        ("-gpu=sm_90a -gpu=lineinfo", "sm_90a"),
        ("cc70,cc100", "sm_70 sm_100"),
    ]);
}

#[test]
fn gcc() {
    assert_reads(&[
        ("-foffload=nvptx-none,amdgcn-amdhsa", "nvptx64 amdgcn"),
        ("-foffload=amdgcn-amdhsa=-march=gfx908", "gfx908"),
        ("-foffload-options=-march=gfx90a -foffload=amdgcn-amdhsa", "gfx90a"),
        (
            "gfortran -O2 -fopenacc -foffload-options='nvptx-none=-misa=sm_80 -lm' a.f90",
            "compute_80",
        ),
    ]);
    assert_refuses(&[
        ("-foffload=default", "configured"),
        ("-foffload=disable", "names no GPU target"),
        ("-foffload=nvidia", "nvptx-none"),
    ]);
}

#[test]
fn spack() {
    assert_reads(&[
        ("cuda_arch=80,90a", "sm_80 sm_90a compute_80 compute_90a"),
        (
            "spack install hypre+rocm~mpi amdgpu_target=gfx90a,gfx942 cuda_arch=none",
            "gfx90a gfx942",
        ),
        ("amrex@25.03+cuda cuda_arch:=80%gcc@13 arch=linux-rhel9-zen3", "sm_80 compute_80"),
        ("app+cuda cuda_arch==90 ^ucx+cuda cuda_arch=70,80", "sm_90 compute_90"),
        ("app ^kokkos+rocm amdgpu_target=gfx90a:xnack+ build_type=Release", "gfx90a:xnack+"),
    ]);
}

#[test]
fn easybuild() {
    assert_reads(&[
        ("eb GROMACS-2024.4.eb --robot --cuda-compute-capabilities=8.0,9.0a", "sm_80 sm_90a"),
        ("--cuda-compute-capabilities 7.0,8.0 --amdgcn-capabilities=gfx90a", "sm_70 sm_80 gfx90a"),
        ("cuda_compute_capabilities = ['7.5', '8.6']", "sm_75 sm_86"),
        ("cuda-compute-capabilities=8.0", "sm_80"),
        ("EASYBUILD_PREFIX=/apps EASYBUILD_CUDA_COMPUTE_CAPABILITIES=9.0 eb a.eb", "sm_90"),
    ]);
}

#[test]
fn adaptive_cpp() {
    assert_reads(&[
        ("omp;cuda:sm_80,sm_90;hip:gfx90a:xnack-;generic", "sm_80 sm_90 gfx90a:xnack- generic"),
        ("--acpp-targets=\"CUDA.explicit-multipass:sm_70,sm_80\"", "compute_70 compute_80"),
        ("HIPSYCL_TARGETS='cuda-nvcxx:cc80,cc90;omp.accelerated'", "sm_80 sm_90"),
        ("cuda-nvcxx", "nvptx64"),
    ]);
}

#[test]
fn open_values_are_refused_with_the_reason() {
    assert_refuses(&[
        ("native", "build machine"),
        ("-arch=all-major", "toolkit"),
        ("TORCH_CUDA_ARCH_LIST=Common", "toolkit"),
        ("-DCMAKE_CUDA_ARCHITECTURES=OFF", "default"),
        ("GPU_TARGETS=", "an empty GPU_TARGETS"),
        ("gfx942;gfx950-dcgpu", "group"),
        ("-fsycl-targets=spir64_gen -Xs '-device pvc,nvl'", "nvl-s,nvl-u,nvl-p"),
        ("TORCH_XPU_ARCH_LIST=pvc,xe-lpg", "families"),
        ("-DKokkos_ARCH_INTEL_GEN12LP=ON", "ocloc's version"),
        ("-gpu=ccnative", "build machine"),
        ("-gpu=cc80,ccall-major", "toolkit"),
        ("-device tgllp:dg1", "ranges"),
        ("nvcc -c a.cu", "default"),
        ("GPU_TARGETS=gfx90a native", "build machine"),
        ("${ARCHS}", "not expanded"),
        ("-arch=sm_80 $EXTRA_ARCHS", "not expanded"),
    ]);
}

#[test]
fn mistakes_are_refused() {
    assert_refuses(&[
        ("", "names no GPU target"),
        (" ; ", "names no GPU target"),
        ("omp", "names no GPU target"),
        ("-O3", "names no GPU target"),
        ("sm90", "`sm_90`?"),
        ("90-rael", "`90-real`?"),
        ("942", "`gfx942`?"),
        ("gfx9Oa", "`gfx90a`?"),
        ("gfx90a:xnak-", "`gfx90a:xnack-`?"),
        ("9.0+PXT", "`9.0+PTX`?"),
        ("spirv", "is not a target"),
        ("H100", "--gpu"),
        ("TORCH_CUDA_ARCH_LIST=7.5 Amper", "`ampere`?"),
        ("cuda", "cuda:sm_80"),
        ("CMAKE_CUDA_ARCHITECTURES=8.0", "80-real;90"),
        ("TORCH_CUDA_ARCH_LIST=80", "8.0;9.0+PTX"),
        ("--offload-arch=gfx90a;gfx942", "commas"),
        ("--offload-arch=gfx90a --offload-arch=", "is empty"),
        ("--offload-arch=gfx90a --ofload-arch=gfx942", "`--offload-arch`?"),
        ("--offload-arch=gfx90a gfx94", "is not a target"),
        ("-gencode arch=compute_80", "code="),
        ("-arch='sm_80", "quote"),
        ("-DKokkos_ARCH_AMPRE80=ON -DKokkos_ARCH_HOPPER90=ON", "`AMPRE80` is not one of"),
        ("-DKokkos_ARCH_MI300=ON -DKokkos_ARCH_HOPPER90=ON", "`MI300` is not one of"),
        ("LLVM_RUNTIME_TARGETS=default;amdgnc-amd-amdhsa", "did you mean `amdgcn-amd-amdhsa`"),
        ("-DKokkos_ARCH_ZEN3=ON", "names no GPU target"),
        ("-gpu=cc8.0", "cc80"),
        ("cuda_arch=none", "names no GPU target"),
        ("--cuda-compute-capabilities= --amdgcn-capabilities=gfx90a", "is empty"),
    ]);
}

fn spellings() -> impl Strategy<Value = String> {
    let devices: Vec<_> = IntelIp::known().map(|ip| Target::IntelGpu(ip).to_string()).collect();
    prop_oneof![
        "(sm|compute|lto)_[1-9][0-9]{1,2}[af]?",
        "gfx(9|1[0-9])[0-9][0-9a-f](:sramecc[+-])?(:xnack[+-])?",
        "gfx(9|1[0-9])(-[1-9])?-generic",
        "intel_gpu_[4-9][0-9]_[1-9]_[0-9]",
        "nvptx64|amdgcn|amdgcnspirv|spir64|spir64_gen|spir64_x86_64|generic|native_cpu",
        proptest::sample::select(devices),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn spellings_round_trip(spellings in proptest::collection::vec(spellings(), 1..6)) {
        let mut targets: Vec<_> = spellings.iter().map(|text| Target::lenient(text)).collect();
        prop_assert_eq!(spell(&targets), spellings.join(", "));
        targets.sort();
        targets.dedup();
        prop_assert_eq!(&parse(&spell(&targets)).unwrap().targets, &targets);
        prop_assert_eq!(&parse(&spellings.join(";").to_uppercase()).unwrap().targets, &targets);
    }

    #[test]
    fn any_text_is_refused_or_names_a_target(
        text in r#"(-gencode|-arch|-Xs|-D|--offload-arch|set\(|code|sm_|gfx|cuda|[0-9]|[ =,;:.()'"`\\é“+a-]){0,12}"#
    ) {
        prop_assert!(parse(&text).map_or(true, |list| !list.targets.is_empty()));
    }
}
