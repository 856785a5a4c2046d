//! Gaps accepted by name, and `init --update`.

use fatscope::{Inventory, Policy, Verdict};
use serde_json::json;

use crate::support::Project;

const SHORT: &str = "driver/one_unit_lacks_sm90";

/// The verdict on a library whose units lack `sm_90`, each given as its source file and kernel.
fn verdict(accepted: &str, lacking: &[(&str, &str)]) -> Verdict {
    let mut names: Vec<_> = lacking.iter().map(|unit| unit.1).chain(["core"]).collect();
    names.sort_unstable();
    names.dedup();
    let unit = |source: &str, kernel: &str, targets: &[&str]| {
        let kernels = [names.binary_search(&kernel).unwrap()];
        let image = |target| {
            json!({"vendor": "nvidia", "target": target, "kind": "cubin", "role": "main",
                   "stored_bytes": 1, "bytes": 1, "kernels": kernels, "bodies": [null]})
        };
        json!({"source": source, "images": targets.iter().map(image).collect::<Vec<_>>()})
    };
    let mut units = vec![unit("core.cu", "core", &["sm_80", "sm_90"])];
    units.extend(lacking.iter().map(|(source, kernel)| unit(source, kernel, &["sm_80"])));
    let binary =
        json!({"path": ["libx.so"], "format": "library", "kernels": names, "units": units});
    let inventory: Inventory =
        serde_json::from_value(json!({"schema": 1, "depth": "bodies", "host_facts": true, "binaries": [binary], "problems": []})).unwrap();
    let head = "gpus = 'A100, H100'\n[[accepted-gap]]\npath = 'libx.so'\n";
    Policy::from_toml(&format!("{head}{accepted}")).unwrap().check(&inventory).verdict()
}

#[test]
fn a_new_instance_passes_and_a_new_swapped_or_moved_kernel_fails() {
    let accepted = "targets = 'H100'\nsources.'a.cu' = ['gemm']";
    let (float, double) = (("a.cu", "_Z4gemmIfEvPT_"), ("a.cu", "_Z4gemmIdEvPT_"));
    assert_eq!(verdict(accepted, &[float, double]), Verdict::Pass);
    for other in [("a.cu", "_Z4gemvIfEvPT_"), ("b.cu", float.1)] {
        assert_eq!(verdict(accepted, &[other]), Verdict::Fail);
        assert_eq!(verdict(accepted, &[float, other]), Verdict::Fail);
    }
    assert_eq!(verdict(&accepted.replace("H100", "A100"), &[float]), Verdict::Fail);
    assert_eq!(verdict(&format!("{accepted}\njit = true"), &[float]), Verdict::Fail);
}

#[test]
fn units_are_counted_where_names_do_not_tell_them_apart() {
    let (accepted, unit) = ("targets = 'sm_90'\nkernels = 'gem*'\nunits = 1", ("a.cu", "gemm"));
    assert_eq!(verdict(accepted, &[unit]), Verdict::Pass);
    assert_eq!(verdict(accepted, &[unit, unit]), Verdict::Fail);
}

fn policy(project: &Project, name: &str) -> String {
    std::fs::read_to_string(project.path().join(name)).unwrap()
}

#[test]
fn an_update_accepts_and_drops_gaps_and_keeps_what_a_person_wrote() {
    let project = Project::new();
    let own = "# Ours.\r\nstrict = true # stays\r\ngpus = ['A100', 'H100']\r\n";
    project.copy(SHORT, "short").copy("driver/healthy", "whole").write("fatscope.toml", own);
    project.assert_finds("check short", &["error partial-target sm_90"]);

    let update = project.run("init --update short");
    assert!(
        update.stdout.contains("accepted: second (one_unit_lacks_sm90_b.cu)"),
        "{}",
        update.stdout
    );
    assert!(policy(&project, "fatscope.toml").starts_with(own));
    project.assert_finds("check short", &[]);
    assert!(project.run("check short").stdout.contains("1 gap accepted by the policy"));
    assert!(project.run("init --update short").stdout.contains("needs no change"));

    assert!(project.run("init --update whole").stdout.contains("dropped: second"));
    assert_eq!(policy(&project, "fatscope.toml"), own);
}

#[test]
fn an_update_edits_only_our_table_of_pyproject() {
    let project = Project::new();
    let (before, after) = ("[project]\nname = 'x'\n\n", "\n[tool.ruff]\nline-length = 100\n");
    project.copy(SHORT, "app");
    project.write("pyproject.toml", format!("{before}[tool.fatscope]\ngpus = 'H100'\n{after}"));
    assert_eq!(project.run("init --update app").status, 0);
    let text = policy(&project, "pyproject.toml");
    assert!(text.starts_with(before) && text.contains(after), "{text}");
    assert!(text.contains("[[tool.fatscope.accepted-gap]]"), "{text}");
    project.assert_finds("check app", &[]);
}

#[test]
fn an_update_needs_a_policy_and_leaves_its_demands_to_a_person() {
    let project = Project::new();
    assert_eq!(project.copy(SHORT, "app").run("init --update app").status, 2);
    project.write("fatscope.toml", "required-kernels = 'absent'\n");
    assert_eq!(project.run("init --update app").status, 1);
}

#[test]
fn an_accepted_gap_gives_its_reason() {
    let project = Project::new();
    let gap =
        "[[accepted-gap]]\npath = '*'\ntargets = 'H100'\nkernels = 'second'\nreason = 'unused'";
    project.copy(SHORT, "app").write("fatscope.toml", format!("gpus = 'H100'\n{gap}"));
    let report = project.assert_finds("check app --allow no-forward-ptx", &[]);
    assert_eq!(report["findings"][0]["waived"], "unused");
}

#[test]
fn init_promises_the_gpus_that_it_is_given() {
    let project = Project::new();
    let text = project.copy("cuda/healthy.so", "lib.so").run("init lib.so --gpu T4,H100").stdout;
    assert!(text.contains(r#"gpus = ["T4", "H100"]"#) && text.contains("REVIEW"), "{text}");
    project.write("fatscope.toml", text).assert_finds("check lib.so", &[]);
}

#[test]
fn a_triple_stands_for_its_targets_in_every_table() {
    let project = Project::new();
    project.copy(SHORT, "app");
    for exception in [
        "[gaps.app]\nTARGETS = 1",
        "[[accepted-gap]]\npath = 'app'\ntargets = 'TARGETS'\nkernels = 'second'",
        "[[waiver]]\nrule = 'partial-target'\ntargets = 'TARGETS'\nreason = 'x'",
    ] {
        for (targets, status) in [("nvptx64", 0), ("Hopper", 0), ("amdgcn", 1), ("Ampere", 1)] {
            let policy = format!("gpus = 'H100'\n{}", exception.replace("TARGETS", targets));
            assert_eq!(
                project.write("fatscope.toml", &policy).run("check app").status,
                status,
                "{policy}"
            );
        }
    }
}

#[test]
fn a_launcher_is_accepted_for_some_of_its_kernels_and_never_for_a_whole_gpu() {
    let (blur, sharpen) =
        (("a.cu", "_Z6launchI3ForI4BlurEEvT_"), ("a.cu", "_Z6launchI3ForI7SharpenEEvT_"));
    for name in ["launch<For<Blur>>", "1 of launch"] {
        let accepted = format!("targets = 'H100'\nkernels = '{name}'");
        assert_eq!(verdict(&accepted, &[blur]), Verdict::Pass);
        assert_eq!(verdict(&accepted, &[blur, sharpen]), Verdict::Fail);
    }
    let project = Project::new();
    let policy = "gpus = 'T4'\n[[accepted-gap]]\npath = '*'\ntargets = 'T4'\nkernels = '*'";
    project.copy(SHORT, "app").write("fatscope.toml", policy);
    project.assert_finds("check app", &["error missing-target sm_75"]);
}

#[test]
fn diff_honours_accepted_gaps_for_the_gpus_that_they_name_or_that_nobody_was_promised() {
    let project = Project::new();
    project.copy("hip/healthy.so", "old/hip.so").copy("hip/odd-unit.so", "new/hip.so");
    project.copy("cuda/healthy.so", "old/cuda.so").copy("cuda/ptx-compute_90.so", "new/cuda.so");
    let status =
        |command: &str, policy: &str| project.write("fatscope.toml", policy).run(command).status;
    let named = "[[accepted-gap]]\npath = 'hip.so'\ntargets = 'gfx1100'\nkernels = 'add_one'";
    let hip = "diff old/hip.so new/hip.so";
    assert_eq!((status(hip, named), status(hip, &named.replace("add_one", "fill"))), (0, 1));
    let (cuda, whole) = ("diff old/cuda.so new/cuda.so", "[gaps.'cuda.so']\nsm_80 = 'all'");
    assert_eq!(status(cuda, &format!("gpus = 'A100, H100'\n{whole}")), 0);
    assert_eq!(status(cuda, &format!("gpus = 'A100, L4'\n{whole}")), 1);
}
