//! The import check, the wrong builds, and folding.

use super::{Environment, SITE};
use crate::support::{fatscope, testdata};

const KERNELS: &str = "cuda/healthy.so";

fn with_torch(c10: &str) -> Environment {
    let environment = Environment::new();
    let c10 = format!("imports/{c10}/libc10.so");
    environment.install("torch", &[("lib/libc10.so", &c10), ("lib/libtorch_cuda.so", KERNELS)]);
    environment
}

#[test]
fn an_absent_library_names_the_distribution_that_should_supply_it() {
    let environment = Environment::bare();
    environment.install("ops", &[("libops.so", "cuda/healthy-cuda12.so")]);
    assert_eq!(environment.states("--gpu A100"), "1; ops fails missing-library");
    let text = environment.text("--gpu A100");
    assert!(
        text.contains("libcudart.so.12 is absent")
            && text.contains("install nvidia-cuda-runtime-cu12"),
        "{text}"
    );
    environment.install("runtime", &[("libcudart.so.12", "imports/libcudart.so.12")]);
    assert_eq!(environment.states("--gpu A100"), "0; ops native");
    std::fs::remove_file(environment.0.path().join(SITE).join("runtime/libcudart.so.12")).unwrap();
    assert!(environment.text("--gpu A100").contains("libcudart.so.12 is gone from runtime 1.0"));
}

#[test]
fn a_package_is_not_blamed_for_its_private_copy_of_an_absent_library() {
    let environment = Environment::bare();
    environment.install("ops", &[("libops.so", "cuda/healthy-cuda12.so")]).requires("ops", "jit");
    environment.install("jit", &[("libcudart.so.12", "imports/libcudart.so.12")]);
    environment.add("jit", "compile.py", "import os");
    assert_eq!(environment.states("--gpu A100"), "1; ops fails missing-library");
    let text = environment.text("--gpu A100");
    assert!(text.contains("install nvidia-cuda-runtime-cu12") && !text.contains("jit"), "{text}");
}

#[test]
fn an_extension_for_another_torch_fails_and_torch_does_not() {
    for (c10, expected) in
        [("old", "0; torch native"), ("new", "1; audio fails missing-symbol; torch native")]
    {
        let environment = with_torch(c10);
        environment
            .install("audio", &[("_C.so", "imports/extension.so")])
            .requires("audio", "torch==0.9");
        assert_eq!(environment.states("--gpu A100"), expected);
        if c10 == "new" {
            insta::assert_snapshot!(environment.text("--gpu A100"));
        }
    }
}

#[test]
fn dlls_are_resolved_too() {
    for (c10, expected) in
        [("old", "0; torch native"), ("new", "1; audio fails missing-symbol; torch native")]
    {
        let environment = Environment::new();
        let c10 = format!("imports/{c10}/c10.dll");
        environment.install("torch", &[("lib/C10.dll", &c10), ("lib/libtorch_cuda.so", KERNELS)]);
        environment.install("audio", &[("_C.pyd", "imports/extension.pyd")]);
        assert_eq!(environment.states("--gpu A100"), expected);
    }
    let environment = Environment::new();
    environment.install("audio", &[("_C.pyd", "imports/extension.pyd")]);
    assert_eq!(environment.states("--gpu A100"), "1; audio fails missing-library");
}

#[test]
fn builds_for_other_releases_and_optional_plugins_are_no_fault() {
    let environment = with_torch("new");
    let addon = "imports/extension.so";
    environment.install("addon", &[("for_torch24.so", addon), ("for_torch25.so", addon)]);
    environment.install(
        "rt",
        &[("libcuda_provider.so", KERNELS), ("libtensorrt_provider.so", "imports/plugin.so")],
    );
    assert_eq!(environment.states("--gpu A100"), "0; rt native; torch native");
}

#[test]
fn a_module_is_an_extra_beside_one_that_loads_the_kernels_too() {
    let files = [
        ("libkernels.so", KERNELS),
        ("sparse.abi3.so", "imports/sparse-module.so"),
        ("dense.abi3.so", "imports/module.so"),
    ];
    for (count, expected) in [(2, "1; ops fails"), (3, "0; ops partial")] {
        let environment = Environment::new();
        environment.install("ops", &files[..count]);
        let states = environment.states("--gpu A100");
        assert!(states.starts_with(expected), "{states}");
    }
}

#[test]
fn another_vendors_backend_need_not_load() {
    let environment = Environment::bare();
    environment.install("x", &[("libx_cuda.so", KERNELS), ("libx_rocm.so", "hip/healthy.so")]);
    assert_eq!(environment.states("--gpu MI210"), "0; x native");
    assert_eq!(environment.states("--gpu A100"), "1; x fails missing-library");
}

/// `preloads` is the text of torch's `__init__.py`.
fn with_sparse(jitlink: &str, preloads: &str) -> Environment {
    let environment = Environment::new();
    let first = ("lib/libtorch_global_deps.so", "imports/libtorch_global_deps.so");
    environment.install("torch", &[first, ("lib/libtorch_cuda.so", KERNELS)]);
    environment.add("torch", "__init__.py", format!("load('libtorch_global_deps.so'){preloads}"));
    environment.install("sparse", &[("libcusparse.so.12", "imports/libcusparse.so.12")]);
    environment.install(
        "jitlink",
        &[("libnvJitLink.so.12", &format!("imports/{jitlink}/libnvJitLink.so.12"))],
    );
    environment.requires("torch", "sparse").requires("sparse", "jitlink>=2");
    environment
}

#[test]
fn a_library_that_is_too_old_is_named_with_the_one_that_needs_it() {
    assert_eq!(with_sparse("new", "").states("--gpu A100"), "0; torch native");
    for (jitlink, symbol) in [("old", "__nvJitLinkCreate_12_4"), ("other", "JITLINK_12")] {
        let environment = with_sparse(jitlink, "");
        let (status, report) = environment.0.json("doctor env --gpu A100");
        let failure = &report["distributions"][1]["failures"][0];
        let fields = ["at_fault", "supplier", "symbol"].map(|it| failure[it].as_str().unwrap());
        assert_eq!((status, fields), (1, ["sparse", "jitlink", symbol]));
        let text = environment.text("--gpu A100");
        assert!(
            text.contains("jitlink 1.0 is older than sparse")
                && text.contains("install jitlink>=2"),
            "{text}"
        );
    }
}

#[test]
fn the_library_path_wins_unless_the_package_loads_its_own_first() {
    for (preloads, status) in [("", 1), ("; load('libnvJitLink.so.12')", 0)] {
        let environment = with_sparse("new", preloads);
        let mut command = fatscope();
        command.current_dir(environment.0.path()).env("LD_LIBRARY_PATH", testdata("imports/old"));
        let output = command.args(["doctor", "env", "--gpu=A100"]).output().unwrap();
        let blames_it = String::from_utf8_lossy(&output.stdout).contains("LD_LIBRARY_PATH");
        assert_eq!((output.status.code(), blames_it), (Some(status), status == 1));
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn a_programs_libraries_are_followed() {
    let project = crate::support::Project::new();
    project.copy("imports/program", "bin/app");
    let absent = project.run("doctor bin/app --gpu A100");
    assert!(
        absent.status == 1 && absent.stdout.contains("libkernels.so is absent"),
        "{}",
        absent.stdout
    );
    project.copy("hip/healthy.so", "lib/libkernels.so");
    assert_eq!(project.run("doctor bin/app --gpu MI210").status, 0);
    assert!(project.run("doctor bin/app --gpu MI300X").stdout.contains("has no code for MI300X"));
}

#[test]
fn a_cpu_build_fails_unless_it_only_serves_something_else() {
    let environment = Environment::new();
    environment.install("ops", &[("libops.so", KERNELS)]);
    environment.install("onnxruntime", &[("capi/libonnxruntime.so", "imports/old/libc10.so")]);
    assert_eq!(environment.states("--gpu A100"), "1; onnxruntime fails cpu-build; ops native");
    environment.requires("ops", "onnxruntime");
    assert_eq!(environment.states("--gpu A100"), "0; onnxruntime unused; ops native");

    environment.add("torch", "version.py", "cuda: Optional[str] = None\nhip = None\n");
    environment.requires("ops", "torch");
    assert!(environment.states("--gpu A100").ends_with("torch fails cpu-build"));
    let text = environment.text("--gpu 'RTX 5090' --driver 580");
    assert!(text.contains("install a build for CUDA 12.8 to 13.x"), "{text}");
}

#[test]
fn a_framework_for_another_vendor_fails_beside_leftovers() {
    let environment = Environment::new();
    environment.install("torch", &[("lib/libtorch_hip.so", "hip/healthy.so")]);
    environment.add("torch", "version.py", "cuda = None\nhip = '6.3.42131'\n");
    environment.install("blas", &[("libcublas.so.13", KERNELS)]);
    assert_eq!(environment.states("--gpu A100"), "1; blas native; torch fails other-vendor");
    assert!(environment.text("--gpu MI210").contains("ROCm 6.3"));
}

#[test]
fn only_the_build_that_was_overwritten_fails() {
    for (victim, expected) in
        [("rt_gpu", "1; rt-gpu fails overwritten"), ("rt", "0; rt-gpu native")]
    {
        let environment = Environment::new();
        environment.0.copy(KERNELS, &format!("{SITE}/rt/libprovider.so"));
        let core = std::fs::read(testdata("imports/old/libc10.so")).unwrap();
        environment.0.write(&format!("{SITE}/rt/core.abi3.so"), &core);
        for (name, more) in [("rt", ""), ("rt_gpu", "rt/libprovider.so,,\n")] {
            let record =
                format!("rt/core.abi3.so,,{}\n{more}", if name == victim { 9 } else { core.len() });
            environment.0.write(&format!("{SITE}/{name}-1.0.dist-info/RECORD"), record);
        }
        assert_eq!(environment.states("--gpu A100"), expected);
    }
}

#[test]
fn what_only_serves_another_makes_that_one_partial() {
    let environment = with_torch("old");
    environment.install("sparselt", &[("libsparselt.so", "cuda/ptx-compute_90.so")]);
    assert_eq!(environment.states("--gpu A100"), "1; sparselt fails no-code; torch native");
    environment.requires("torch", "toolkit[sparse]").add("toolkit", "README", "");
    environment.requires("toolkit", "sparselt; extra == 'sparse'");
    environment.install("vision", &[("libvision.so", KERNELS)]).requires("vision", "torch");
    environment.add("triton", "__init__.py", "import os").requires("torch", "triton");
    assert_eq!(
        environment.states("--gpu A100"),
        "0; sparselt partial; torch partial; triton run-time; vision native"
    );
    insta::assert_snapshot!(environment.text("--gpu A100"));
    // A framework answers for itself, whoever requires it.
    assert!(environment.states("--gpu T4").contains("torch fails no-code"));
}
