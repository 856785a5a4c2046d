//! The GPUs that a package declares are promises, with no option.

use serde_json::json;

use crate::support::packers::{tar, zip};
use crate::support::{Project, testdata};

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(testdata(name)).unwrap()
}

fn wheel(name: &str, code: &str, variant: Option<serde_json::Value>) -> Project {
    let (code, variant) = (fixture(code), variant.map(|it| it.to_string()));
    let mut files = vec![("x/kernels", &code[..])];
    files.extend(variant.iter().map(|it| ("x-1.dist-info/variant.json", it.as_bytes())));
    let project = Project::new();
    project.write(&format!("dist/x-1-py3-none-{name}.whl"), zip(&files, 0));
    project
}

#[test]
fn an_arm_wheel_is_offered_to_the_arm_gpus_of_its_generation() {
    let claim = json!({"variants": {"r": {"nvidia": {"sm_arch": ["120_real"]}}}});
    let exact = "projects/sm_120a.cubin";
    wheel("linux_aarch64-r", exact, Some(claim.clone()))
        .assert_finds("check dist", &["error missing-target sm_121"]);
    wheel("linux_x86_64-r", exact, Some(claim)).assert_finds("check dist", &[]);
    let claims = |platform| wheel(platform, exact, None).run("dist --variant-properties").stdout;
    assert!(claims("linux_x86_64").contains("120_real"));
    assert!(!claims("linux_aarch64").contains("120_real"));
}

#[test]
fn a_label_must_be_defined() {
    let library = "cuda/healthy.so";
    for variant in [None, Some(json!({"variants": {"cu13": {}}}))] {
        let project = wheel("linux_x86_64-cu12", library, variant);
        let run = project.run("check dist");
        assert!(run.status == 2 && run.stdout.contains("`cu12`"), "{}", run.stdout);
        assert_eq!(project.run("list dist").status, 0);
    }
    wheel("linux_x86_64-null", library, Some(json!({"variants": {"null": {}}})))
        .assert_finds("check dist", &[]);
}

#[test]
fn a_deb_is_held_to_its_control_field() {
    let deb = |gpus: &str, files: &[(&str, &[u8])]| {
        let control = format!("Package: x\nVersion: 1\nX-Rocm-Gpu-Architecture: {gpus}\n");
        let (control, data) = (tar(&[("./control", control.as_bytes())]), tar(files));
        let members =
            [("debian-binary", &b"2.0\n"[..]), ("control.tar", &control), ("data.tar", &data)];
        let mut bytes = b"!<arch>\n".to_vec();
        for (name, member) in members {
            bytes.extend(
                format!("{name:<48}{:<10}`\n", member.len()).bytes().chain(member.to_vec()),
            );
        }
        let project = Project::new();
        project.write("x.deb", bytes);
        project
    };
    let library = fixture("hip/healthy.so");
    let files = [("usr/lib/libx.so", &library[..])];
    deb("gfx90a gfx1100", &files).assert_finds("check x.deb", &[]);
    deb("gfx90a gfx1100", &files).assert_finds("check x.deb --gpu gfx90a", &[]);
    deb("gfx90a gfx942", &files).assert_finds("check x.deb", &["error missing-target gfx942"]);
}

#[test]
fn a_conda_package_is_held_to_the_range_that_it_requires() {
    let requiring = |spec: &str| {
        let index = json!({"name": "x", "version": "1", "build": "0", "subdir": "linux-64", "depends": [spec]});
        let (index, library) = (index.to_string(), fixture("driver/healthy"));
        let project = Project::new();
        project.write("x.tar", tar(&[("info/index.json", index.as_bytes()), ("bin/x", &library)]));
        project
    };
    requiring("__cuda_arch >=8.0,<10").assert_finds("check x.tar", &[]);
    requiring("__cuda_arch >=7.5,<10").assert_finds("check x.tar", &["error missing-target sm_75"]);
    assert_eq!(requiring("__cuda_arch >=ampere").run("check x.tar").status, 2);
}

#[test]
fn each_build_of_a_hugging_face_kernel_is_held_to_its_own_list() {
    let project = Project::new();
    let build = |name: &str, library: &str, kind: &str, archs: &[&str]| {
        let metadata = json!({"name": "k", "backend": {"type": kind, "archs": archs}});
        project.write(&format!("build/{name}/metadata.json"), metadata.to_string());
        project.copy(library, &format!("build/{name}/_k.abi3.so"));
    };
    build(
        "torch29-cxx11-cu130-x86_64-linux",
        "cuda/healthy.so",
        "cuda",
        &["8.0", "8.7", "9.0+PTX"],
    );
    build("torch29-cxx11-rocm64-x86_64-linux", "hip/healthy.so", "rocm", &["gfx90a"]);
    project.write("build/metadata.json", r#"{"backend": "something else"}"#);
    project.assert_finds("check build", &[]);
    build("torch29-cxx11-rocm64-x86_64-linux", "hip/healthy.so", "rocm", &["gfx942"]);
    project.assert_finds("check build", &["error missing-target gfx942"]);
}

#[test]
fn an_aotinductor_model_is_held_to_the_gpu_that_it_was_compiled_on() {
    let model = |capability: &str| {
        let metadata = json!({"AOTI_DEVICE_KEY": "cuda", "AOTI_COMPUTE_CAPABILITY": capability});
        let (metadata, cubin) = (metadata.to_string(), fixture("cuda/abi7-sm_80.cubin"));
        let files = [
            ("m/data/aotinductor/model/a.wrapper_metadata.json", metadata.as_bytes()),
            ("m/data/aotinductor/model/b.kernel_metadata.json", metadata.as_bytes()),
            ("m/data/aotinductor/model/c.cubin", &cubin),
        ];
        let project = Project::new();
        project.write("m.pt2", zip(&files, 0));
        project
    };
    model("86").assert_finds("check m.pt2", &[]);
    model("90").assert_finds("check m.pt2", &["error missing-target sm_90"]);
}
