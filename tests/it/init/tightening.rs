//! A policy from `init` only tightens.

use fatscope::{Policy, Verdict, scan};

use super::removals::{Removal, promised};
use super::{initialised, policy_of};
use crate::support::{Project, Random};

const WHOLE: &str = "driver/healthy";
const SHORT: &str = "driver/one_unit_lacks_sm90";

#[test]
fn taking_away_anything_that_a_promised_gpu_loads_fails() {
    let fixtures = "cuda/healthy.so cuda/healthy-cuda12.so cuda/odd-unit.so cuda/hollow.so cuda/dropped.so \
                    cuda/kernel-hidden-from-sm_80.so cuda/one-unit-from-sm_90.a cuda/one-unit-from-sm_100.a \
                    cuda/ptx-compute_90.so cuda/clang.so driver/arch_all_major.fatbin driver/template_twice_static \
                    driver/template_twice_merged hip/healthy.so hip/odd-unit.so hip/multi-target.so hip/healthy.a \
                    sycl/healthy/libbackend.so";
    let (fixtures, mut tried) = (Vec::from_iter(fixtures.split_whitespace()), 0);
    for seed in 0..24 {
        let mut random = Random::new(seed);
        let files = (0..=random.below(3))
            .map(|at| (fixtures[random.below(fixtures.len())], ["a.so", "b.so", "c/a.so"][at]));
        let project = initialised(&Vec::from_iter(files));
        let text = policy_of(&project);
        let policy = Policy::from_toml(&text).unwrap();
        let inventory = scan(&[project.path().join("old")], &policy.scan_options());
        for removal in Removal::all(&inventory, &promised(&text)) {
            let report = policy.check(&removal.apply(&inventory));
            assert_eq!(report.verdict(), Verdict::Fail, "seed {seed}, {removal:?}\n{text}");
            tried += 1;
        }
    }
    assert!(tried > 300, "{tried}");
}

#[test]
fn a_gpu_that_an_older_cubin_serves_is_promised() {
    let gpus = promised(&policy_of(&initialised(&[(WHOLE, "app")])));
    assert_eq!(gpus, ["sm_80", "sm_86", "sm_89", "sm_90"]);
}

#[track_caller]
fn assert_refuses(project: &Project, command: &str, loss: &str) {
    let before = policy_of(project);
    let run = project.run(&format!("init --update {command}"));
    assert!(run.status == 1 && run.stdout.contains(loss), "{}{}", run.stdout, run.stderr);
    assert_eq!(policy_of(project), before);
    assert_eq!(project.run(&format!("init --update {command} --accept-losses")).status, 0);
    project.assert_finds(&format!("check {command}"), &[]);
}

#[test]
fn an_update_refuses_a_lost_gpu_and_a_proved_fault() {
    for (new, loss) in [
        ("cuda/dropped.so", "refused: lib.so has no code for"),
        ("cuda/kernel-without-image.so", "refused: lib.so "),
    ] {
        let project = initialised(&[("cuda/healthy.so", "lib.so")]);
        assert_refuses(project.copy(new, "new/lib.so"), "new", loss);
    }
}

#[test]
fn a_renamed_library_is_refused_and_then_required_under_its_new_name() {
    for old_form in [false, true] {
        let project = initialised(&[(WHOLE, "liba.so"), (SHORT, "libb.so")]);
        if old_form {
            let policy = "gpus = 'A100'\nrequired-binaries = ['liba.so', 'libb.so']\n";
            project.write("fatscope.toml", policy);
        }
        project.copy(WHOLE, "new/liba.so").copy(SHORT, "new/libc.so");
        assert_refuses(&project, "new", "no binary with device code matches libb.so");
        assert!(!policy_of(&project).contains("libb"), "{}", policy_of(&project));
        let later = project.copy(WHOLE, "later/liba.so").run("check later");
        assert!(later.status == 1 && later.stdout.contains("device code matches libc.so"));
    }
}

#[test]
fn an_update_takes_a_new_gap_and_a_new_library_and_counts_them() {
    let project = initialised(&[(WHOLE, "liba.so"), (WHOLE, "libb.so")]);
    project.copy(WHOLE, "new/liba.so").copy(SHORT, "new/libb.so");
    project.copy("cuda/ptx-compute_90a.so", "new/libhopper.so");
    let run = project.run("init --update new");
    assert!(run.status == 0 && run.stdout.contains("required: libhopper.so*"), "{}", run.stdout);
    project.assert_finds("check new", &[]);
    assert!(project.run("init --update new").stdout.contains("needs no change"));
    assert_eq!(project.run("check old").status, 1);
}

#[test]
fn an_update_leaves_what_is_for_a_file_that_it_was_not_given() {
    let project = initialised(&[(WHOLE, "liba.so"), (SHORT, "libb.so")]);
    let waiver = "\n# Ours.\n[[waiver]]\nrule = 'jit-only'\npath = 'libc.so'\nreason = 'x'\n";
    let before = policy_of(&project) + waiver;
    project.write("fatscope.toml", &before);
    for options in ["", "--accept-losses"] {
        assert_eq!(project.run(&format!("init --update old/liba.so {options}")).status, 0);
        assert_eq!(policy_of(&project), before);
    }
}

#[test]
fn options_add_to_the_promise_unless_losses_are_accepted() {
    let project = Project::new();
    project.copy("cuda/healthy.so", "lib.so").write("fatscope.toml", "GPUs = ['A100'] # Ours.\n");
    assert_eq!(project.run("init --update lib.so --gpu H100,sm_80").status, 0);
    assert_eq!(policy_of(&project), "GPUs = ['A100', \"H100\"] # Ours.\n");
    assert_eq!(project.run("init --update lib.so --gpu L4 --accept-losses").status, 0);
    assert!(policy_of(&project).contains("= [\"L4\"]"), "{}", policy_of(&project));
}

#[test]
fn a_kernel_that_is_empty_everywhere_is_accepted_only_by_name() {
    let project = initialised(&[("cuda/hollow.so", "lib.so")]);
    let policy = policy_of(&project);
    project.write("fatscope.toml", policy.replace("\"empty_everywhere\"", "\"other\""));
    assert_eq!(project.run("check old").status, 1, "{policy}");
}

#[test]
fn a_rule_that_is_off_hides_no_lost_image() {
    let project = initialised(&[(WHOLE, "app")]);
    project
        .copy(SHORT, "new")
        .assert_finds("check new --allow partial-target", &["error missing-target"]);
}

#[test]
fn a_stripped_unit_does_not_excuse_a_new_one_with_the_same_kernel() {
    let project = initialised(&[("hip/kernel-hidden-from-gfx1100-stripped.so", "lib.so")]);
    assert!(policy_of(&project).contains("units = 1"), "{}", policy_of(&project));
    assert!(project.run("init --update old").stdout.contains("needs no change"));
    let policy = Policy::from_toml(&policy_of(&project)).unwrap();
    let mut inventory = scan(&[project.path().join("old")], &policy.scan_options());
    inventory.binaries[0].units.extend_from_within(..);
    assert_eq!(policy.check(&inventory).verdict(), Verdict::Fail);
}
