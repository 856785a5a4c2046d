//! `init`, and the gaps that it pins.

mod matrix;
mod removals;
mod tightening;

use crate::support::{Project, compiled_fixtures, testdata};

fn policy_of(project: &Project) -> String {
    std::fs::read_to_string(project.path().join("fatscope.toml")).unwrap()
}

fn initialised(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    for (fixture, path) in files {
        project.copy(fixture, &format!("old/{path}"));
    }
    let run = project.run("init old");
    assert_eq!(run.status, 0, "{}", run.stderr);
    let check = project.write("fatscope.toml", run.stdout).run("check old");
    assert!(check.status == 0 && !check.stdout.contains("stale-waiver"), "{}", check.stdout);
    project
}

#[test]
fn every_fixture_with_kernels_passes_its_own_policy() {
    let project = Project::new();
    let mut passed = 0;
    let folders = ["cuda", "hip", "llvm", "sycl"].map(testdata);
    for path in compiled_fixtures().iter().chain(&folders) {
        let path = shlex::try_quote(path.to_str().unwrap()).unwrap();
        let init = project.run(&format!("init {path}"));
        if init.status == 2 && init.stderr.contains("found no kernels") {
            continue;
        }
        assert_eq!(init.status, 0, "{path}: {}", init.stderr);
        let check = project.write("fatscope.toml", &init.stdout).run(&format!("check {path}"));
        let is_clean = check.status == 0 && !check.stdout.contains("stale-waiver");
        assert!(is_clean, "{path}\n{}\n{}{}", init.stdout, check.stdout, check.stderr);
        passed += 1;
    }
    assert!(passed > 150, "{passed}");
}

#[test]
fn a_lost_gpu_a_new_gap_and_lost_ptx_fail() {
    for (old, new) in [
        ("driver/healthy", "driver/one_unit_lacks_sm90"),
        ("cuda/ptx-compute_90.so", "cuda/ptx-compute_90a.so"),
        ("cuda/healthy.so", "cuda/rdc-healthy.so"),
        ("cuda/healthy.so", "cuda/kernel-hidden-from-sm_80.so"),
        ("hip/healthy.so", "hip/odd-unit.so"),
        ("sycl/objects/libhealthy.a", "sycl/objects/libtwice-in-object.a"),
        ("llvm/amdgcn.bc", "llvm/nvptx64.bc"),
        ("hip/amdgcnspirv.so", "hip/xnack-on-only.so"),
        ("sycl/healthy/libbackend.so", "sycl/twice-in-object/libbackend.so"),
    ] {
        let project = initialised(&[(old, "lib.so")]);
        assert_eq!(project.copy(new, "new.so").run("check new.so").status, 1, "{new}");
    }
}

#[test]
fn named_gpus_bring_no_list_of_kernels_for_future_ones() {
    for (arguments, keeps_future) in
        [("some-ptx --gpu H100", false), ("some-ptx", true), ("all-ptx --gpu H100", true)]
    {
        let project = Project::new();
        project.copy("driver/kernel_hidden_from_sm90", "some-ptx");
        project.copy("cuda/ptx-compute_90.so", "all-ptx");
        let policy = project.run(&format!("init {arguments}")).stdout;
        assert!(policy.contains("\ngpus = "), "{policy}");
        assert_eq!(policy.contains("no-forward-ptx"), keeps_future, "{policy}");
        assert_eq!(policy.contains("future"), keeps_future, "{policy}");
    }
}

#[test]
fn a_gap_may_shrink_but_hides_no_kernel_that_is_asked_for() {
    let project = initialised(&[("driver/one_unit_lacks_sm90", "app")]);
    let policy = policy_of(&project);
    assert!(policy.contains(r#".cu" = ["second"]"#) && policy.contains("REVIEW"), "{policy}");
    project.copy("driver/healthy", "fixed").assert_finds("check fixed", &[]);
    project.assert_finds("check old --gpu H100 --kernel '*'", &["error partial-target sm_90"]);
}

#[test]
fn a_gap_that_is_pinned_by_its_size_may_not_grow() {
    let project = Project::new();
    project.copy("driver/one_unit_lacks_sm90", "app");
    let with = |keys: &str, size: u32| {
        project.write("fatscope.toml", format!("{keys}gpus = 'H100'\n[gaps.app]\nsm_90 = {size}"))
    };
    with("", 1).assert_finds("check app", &[]);
    with("", 0).assert_finds("check app", &["error partial-target sm_90"]);
    with("required-kernels = '*'\n", 1).assert_finds("check app", &["error partial-target sm_90"]);
}

#[test]
fn gaps_follow_their_library_into_the_next_release() {
    let (whole, short) = ("driver/healthy", "driver/one_unit_lacks_sm90");
    let project = initialised(&[
        (whole, "x-1.0/_C.cpython-311-x86_64-linux-gnu.so"),
        (short, "x-1.0/libs/libx-0a1b2c3d.so.1.0"),
    ]);
    let (module, library) = ("new/x-2.0/_C.abi3.so", "new/x-2.0/libs/libx-ffff0000.so.2");
    project.copy(whole, module).copy(short, library).assert_finds("check new", &[]);
    project
        .copy(short, module)
        .copy(whole, library)
        .assert_finds("check new", &["error partial-target sm_90"]);
    project.copy("cuda/host-only.so", module).assert_finds("check new", &["error no-device-code"]);
}

#[cfg(unix)]
#[test]
fn odd_file_names_stay_text() {
    let name = "a\"\n[rules] {*,\\ é\u{1b}.so";
    initialised(&[("driver/healthy", "b.so"), ("driver/one_unit_lacks_sm90", name)]);
}

#[test]
fn the_command_that_ends_a_first_report_accepts_its_gaps_with_their_hints() {
    for promise in ["--gpu A100,H100 --driver 580", "--expect '80-real;90-real'", "--gpu '>=8.0'"] {
        let project = Project::new();
        project.copy("cuda/one-unit-from-sm_90.a", "libx.a");
        let first = project.run(&format!("check libx.a {promise}"));
        let command =
            first.stdout.lines().find_map(|line| line.trim().strip_prefix("fatscope init"));
        let command =
            command.and_then(|it| it.strip_suffix(" > fatscope.toml")).expect(&first.stdout);
        let text = project.run(&format!("init {command}")).stdout;
        assert!(text.contains("reason = \"built for every GPU from a later one on\""), "{text}");
        assert_eq!(project.write("fatscope.toml", text).run("check libx.a").status, 0);
    }
}

#[test]
fn a_library_that_compiles_at_run_time_gets_a_policy_and_a_cpu_build_none() {
    let project = initialised(&[("sidecars/compiling/hiprtc.so", "lib.so")]);
    assert_eq!(project.run("init old --gpu MI210").status, 2);
    assert_eq!(project.copy("cuda/host-only.so", "cpu.so").run("init cpu.so").status, 2);
}
