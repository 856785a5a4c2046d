//! One policy for the wheels of a build matrix.

use super::policy_of;
use crate::support::packers::{STORED, zip};
use crate::support::{Project, testdata};

const CUDA: &str = "x-1.0+cu128-cp312-cp312-manylinux_2_28_x86_64.whl";
const ROCM: &str = "x-1.0+rocm6.4-cp312-cp312-manylinux_2_28_x86_64.whl";
/// Each with the name of its library, and the fixture that this is.
const WHEELS: [(&str, &str, &str); 5] = [
    (CUDA, "_C.so", "cuda/odd-unit.so"),
    (ROCM, "_C.so", "hip/odd-unit.so"),
    ("x_sycl-1.0-py3-none-manylinux_2_28_x86_64.whl", "libx.so", "sycl/healthy/libbackend.so"),
    ("x-1.0+cu128-cp312-cp312-manylinux_2_28_aarch64.whl", "_C.so", "cuda/aarch64/healthy.so"),
    ("x-1.0+cu128-cp312-cp312-win_amd64.whl", "_C.pyd", "cuda/windows/kernels.dll"),
];

fn wheel(library: &str, fixture: &str) -> Vec<u8> {
    zip(&[(&format!("x/{library}"), &std::fs::read(testdata(fixture)).unwrap())], STORED)
}

fn matrix() -> Project {
    let project = Project::new();
    for (name, library, fixture) in WHEELS {
        project.write(&format!("dist/{name}"), wheel(library, fixture));
    }
    project
}

#[track_caller]
fn assert_serves_all(project: &Project) {
    project.assert_finds("check dist", &[]);
    for (name, ..) in WHEELS {
        project.assert_finds(&format!("check dist/{name}"), &[]);
        let before = policy_of(project);
        assert_eq!(project.run(&format!("init --update dist/{name} --accept-losses")).status, 0);
        assert_eq!(policy_of(project), before);
    }
    let next = CUDA.replace("1.0", "2.0");
    for worse in ["cuda/dropped.so", "cuda/host-only.so", "hip/odd-unit.so"] {
        assert_eq!(
            project.write(&next, wheel("_C.so", worse)).run(&format!("check {next}")).status,
            1
        );
    }
    // Unpacked, a wheel is known by its libraries.
    project.copy("hip/odd-unit.so", "tree/x/_C.so").assert_finds("check tree", &[]);
}

#[test]
fn wheels_pass_together_and_one_at_a_time() {
    let project = matrix();
    assert_serves_all(project.write("fatscope.toml", project.run("init dist").stdout));
}

#[test]
fn an_update_adds_one_wheel_after_another() {
    let project = matrix();
    let first =
        project.run(&format!("init dist/{CUDA}")).stdout.replace("\ngpus", "\n# Ours.\ngpus");
    project.write("fatscope.toml", first);
    for (name, ..) in &WHEELS[1..] {
        let run = project.run(&format!("init --update dist/{name}"));
        assert!(
            run.status == 0 && run.stdout.contains("added: a build"),
            "{}{}",
            run.stdout,
            run.stderr
        );
    }
    assert!(policy_of(&project).contains("# Ours.\ngpus"));
    assert_serves_all(&project);
}

#[test]
fn each_build_is_promised_the_gpus_of_its_vendor() {
    let project = matrix();
    let text = project.run(&format!("init dist/{CUDA} dist/{ROCM} --gpu Ampere,MI210")).stdout;
    assert!(text.contains("gpus = [\"Ampere\"]") && text.contains("gpus = [\"MI210\"]"), "{text}");
    project.write("fatscope.toml", text).assert_finds(&format!("check dist/{ROCM}"), &[]);
}

#[test]
fn a_budget_or_override_of_a_build_is_asked_only_of_it_and_no_package_goes_unjudged() {
    let project = matrix();
    let with = |lists: &str| {
        let rocm = "[[build]]\nproject = 'X'\nfile = '*rocm*'\ngpus = 'MI210'";
        let cuda = "[[build]]\nplatform = 'manylinux2014_x86_64'\nfile = '*+cu*'\ngpus = 'A100'";
        project.write("fatscope.toml", format!("{cuda}\n{rocm}\n{lists}"))
    };
    let (cuda, rocm) =
        (format!("check dist/{CUDA} --allow jit-only"), format!("check dist/{ROCM}"));
    let budget = "[[build.budget]]\ntargets = 'gfx90a'\nmax = 1";
    with(budget).assert_finds(&cuda, &[]);
    with(budget).assert_finds(&rocm, &["error size-budget gfx90a"]);
    with(&budget.replace("build.", "")).assert_finds(&cuda, &["error stale-waiver"]);
    let typo = "[[build.override]]\npath = '_D.so'\ngpus = []";
    with(typo).assert_finds(&cuda, &[]);
    with(typo).assert_finds(&rocm, &["error stale-waiver"]);
    with("").assert_finds(&format!("check dist/{}", WHEELS[4].0), &["error stale-waiver"]);
}

#[test]
fn a_bundled_library_does_not_widen_the_promise() {
    let [own, bundled] = ["cuda/healthy.so", "driver/arch_all_major.fatbin"]
        .map(|it| std::fs::read(testdata(it)).unwrap());
    let project = Project::new();
    project.write(CUDA, zip(&[("x/_C.so", &own), ("x.libs/libv-0a1b2c3d.so.1", &bundled)], STORED));
    let text = project.run(&format!("init {CUDA}")).stdout;
    assert!(text.contains("gpus = [\"sm_80\"") && text.contains("libv-"), "{text}");
}
