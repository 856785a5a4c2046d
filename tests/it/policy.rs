//! The policy file, and the flags that override it.

use fatscope::{Depth, Policy, ScanOptions, Verdict, scan};

use crate::support::{Project, fatscope, testdata};

const NO_SM_90: &str = "error partial-target sm_90";

/// `good.so` has `sm_80` and `sm_90`; one of the two units of `bad.so` lacks `sm_90`.
fn project(policy: &str) -> Project {
    let project = Project::new();
    project
        .copy("driver/healthy", "dist/good.so")
        .copy("driver/one_unit_lacks_sm90", "dist/bad.so");
    project.write("fatscope.toml", policy);
    project
}

#[test]
fn the_working_directory_supplies_the_policy_and_findings_point_at_its_line() {
    let project = project("schema = 1\ngpus = [\n  'A100',\n  'T4',\n]\n");
    let report = project.assert_finds("check dist/good.so", &["error missing-target sm_75"]);
    assert_eq!(
        report["findings"][0]["origin"],
        serde_json::json!({"file": "fatscope.toml", "line": 4})
    );
    assert!(project.run("check dist/good.so").stdout.contains("policy in fatscope.toml"));
    project.assert_finds("check dist/good.so --no-policy", &[]);
    project.assert_finds("check dist/good.so --gpu H100", &[]);
    project.write("other.toml", "gpus = 'A100'");
    project.assert_finds("check dist/good.so --policy other.toml", &[]);
    assert_eq!(project.run("check dist/good.so --policy absent.toml").status, 2);
}

#[test]
fn pyproject_is_read_only_for_our_table() {
    let project = Project::new();
    project.copy("driver/healthy", "good.so").write("pyproject.toml", "[project\n");
    project.assert_finds("check good.so", &[]);
    project.write("pyproject.toml", "[project]\ndependencies = ['fatscope']\n");
    project.assert_finds("check good.so", &[]);
    assert!(
        project.run("check good.so --policy pyproject.toml").stderr.contains("no [tool.fatscope]")
    );
    project.write("pyproject.toml", "[project]\nname = 'x'\n[tool.fatscope]\ngpus = 'T4'\n");
    project.assert_finds("check good.so", &["error missing-target sm_75"]);
    project.write("pyproject.toml", "[tool.fatscope]\n[[budget]]\nmax = 1\n");
    assert!(project.run("check good.so").stderr.contains("tool.fatscope.budget"));
}

#[test]
fn two_policies_in_one_folder_are_refused() {
    let project = project("gpus = 'A100'");
    project.write("pyproject.toml", "[project]\ndependencies = ['fatscope']\n");
    project.assert_finds("check dist", &[]);
    let run = project.write("pyproject.toml", "[tool.fatscope]\ngpus = 'T4'\n").run("check dist");
    assert!(run.status == 2 && run.stderr.contains("fatscope.toml and pyproject.toml both"));
    project.assert_finds("check dist --policy fatscope.toml", &[]);
}

#[test]
fn a_policy_is_found_from_below_up_to_the_root_of_a_repository() {
    let policy = "gpus = 'H100'\ndependencies = 'deps'\n[gaps.'dist/bad.so']\nsm_90 = 1\n";
    let project = project(policy);
    project.copy("cuda/host-only.so", "deps/libc.so").write("dist/pyproject.toml", "[project]\n");
    let check = |gpu: &str| {
        let mut command = fatscope();
        command.current_dir(project.path().join("dist")).args(["check", "."]);
        project.write("fatscope.toml", policy.replace("H100", gpu));
        let output = command.output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap().contains("in .."))
    };
    assert_eq!((check("H100"), check("T4")), ((0, true), (1, true)));
    #[cfg(unix)]
    for (mode, is_found) in [(0o1777, false), (0o777, true)] {
        let mode = std::os::unix::fs::PermissionsExt::from_mode(mode);
        std::fs::set_permissions(project.path(), mode).unwrap();
        assert_eq!(check("T4").1, is_found);
    }
    project.write("dist/.git", "gitdir: elsewhere");
    assert!(!check("T4").1);
}

#[test]
fn every_editor_saves_the_same_policy() {
    let text =
        "\u{feff}# é\r\nTargets = ['SM_80', '90-Real']\r\n[Rules]\r\nNo_Forward_PTX = 'OFF'\r\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for bytes in [text.as_bytes().to_vec(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        project("").write("fatscope.toml", bytes).assert_finds("check dist", &[NO_SM_90]);
    }
}

#[test]
fn a_mistake_gets_its_line_and_a_suggestion_before_any_scan() {
    for (line, hint) in [
        ("gpsu = ['A100']", "did you mean `gpus`?"),
        ("expect = 'sm_80'", "did you mean `targets`?"),
        ("gpus = ['A100', 'H1000']", "did you mean `H100`?"),
        ("targets = 'sm90'", "did you mean `sm_90`?"),
        ("targets = 'native'", "build machine"),
        ("targets = []", "is empty"),
        ("drivers = [12.2]", "cuda:12.2"),
        ("strict = 'yes'", "true or false"),
        ("rules.jit-onyl = 'off'", "`jit-only`"),
        ("rules.jit-only = 'warn'", "did you mean `warning`?"),
        ("exclude = '[a'", "bad pattern"),
        ("waiver = [{ rule = 'jit-only' }]", "needs a `reason`"),
        ("waiver = [{ rule = 'jit-only', reason = ' ' }]", "cannot be empty"),
        ("override = [{ gpus = 'T4' }]", "needs a `path`"),
        ("budget = [{ max = '3 parsecs' }]", "300 MB"),
        ("gaps.x.sm_80 = -1", "number of kernels"),
        ("schema = 2", "a newer fatscope"),
        ("gpus = [A100]", "quoted"),
    ] {
        let run = project(&format!("# a policy\n\n{line}\n")).run("check no-such-file");
        assert_eq!(run.status, 2);
        for part in ["fatscope.toml:3: ", line, hint] {
            assert!(run.stderr.contains(part), "{part} in {}", run.stderr);
        }
    }
    assert!(project("\n").run("check dist").stderr.contains("is empty"));
}

#[test]
fn an_override_narrows_its_paths_but_not_what_only_a_flag_asks() {
    let project = project("gpus = 'A100, H100'\n[[override]]\npath = 'bad.*'\ngpus = 'A100'\n");
    project.assert_finds("check dist", &[]);
    project.assert_finds("check dist --gpu H100,L4", &[]);
    project.assert_finds("check dist --gpu T4", &["error missing-target sm_75"; 2]);
    project.assert_finds("check dist/good.so", &["error stale-waiver"]);
    project.write("fatscope.toml", "[[override]]\npath = 'bad.*'\ngpus = 'A100'\n");
    project.assert_finds("check dist --gpu H100", &[NO_SM_90]);
}

#[test]
fn levels_come_from_flags_then_overrides_then_the_top() {
    let top = "gpus = 'H100'\nrules.partial-target = 'warning'\n";
    let project = project(top);
    project.assert_finds("check dist", &["warning partial-target sm_90"]);
    project.assert_finds("check dist --deny partial-target", &[NO_SM_90]);
    let narrowed = format!("{top}[[override]]\npath = 'bad.so'\nrules.partial-target = 'error'\n");
    project.write("fatscope.toml", narrowed).assert_finds("check dist", &[NO_SM_90]);
    project.assert_finds("check dist --allow partial-target", &[]);
    assert_eq!(project.run("check dist --allow jit-only --deny jit-only").status, 2);
}

#[test]
fn a_stub_is_a_gap_that_a_policy_can_accept() {
    let project = Project::new();
    project.copy("driver/body_traps", "app").write("fatscope.toml", "gpus = 'H100'\n");
    project.assert_finds("check app", &["error hollow-kernel sm_90"]);
    assert_eq!(project.run("init --update app").status, 0);
    project.assert_finds("check app", &[]);
}

#[test]
fn a_waiver_covers_what_it_names_and_no_more() {
    let waived = |keys: &str| {
        let project = Project::new();
        let waiver =
            format!("gpus = 'T4'\n[[waiver]]\nrule = 'missing-target'\nreason = 'soon'\n{keys}");
        project.copy("cuda/healthy.so", "libx.so").write("fatscope.toml", waiver);
        project
    };
    let report = waived("path = 'libx.so'\ntargets = 'T4'").assert_finds("check libx.so", &[]);
    assert_eq!(report["findings"][0]["waived"], "soon");
    waived("kernels = ['add_one', 'fill', 'scale']").assert_finds("check libx.so", &[]);
    let report = waived("kernels = ['fill', 'scale']")
        .assert_finds("check libx.so", &["error missing-target sm_75"]);
    assert_eq!(report["findings"][0]["kernels"], serde_json::json!(["add_one"]));
    for elsewhere in ["path = 'liby.so'", "targets = 'sm_70'", "kernels = 'other'"] {
        waived(elsewhere)
            .assert_finds("check libx.so", &["error missing-target sm_75", "warning stale-waiver"]);
    }
}

#[test]
fn a_waiver_may_name_a_kind_and_covers_a_required_kernel_only_by_name() {
    let waived = |top: &str, keys: &str| {
        project(&format!(
            "gpus = 'H100'\n{top}\n[[waiver]]\nrule = 'partial-target'\nreason = 'x'\n{keys}"
        ))
    };
    waived("", "kind = 'unit'").assert_finds("check dist", &[]);
    waived("", "kind = 'loose-files'")
        .assert_finds("check dist", &[NO_SM_90, "warning stale-waiver"]);
    let required = "required-kernels = 'second'";
    assert_eq!(waived(required, "").run("check dist").status, 1);
    assert_eq!(waived(required, "kernels = '*'").run("check dist").status, 1);
    waived(required, "kernels = 'second'").assert_finds("check dist", &[]);
    for mistake in ["kind = 'units'", "kernels = []", "targets = []"] {
        assert_eq!(waived("", mistake).run("check dist").status, 2, "{mistake}");
    }
}

#[test]
fn a_near_miss_of_the_policys_name_is_not_passed_over() {
    for (file, text) in [
        ("pyproject.toml", "[tool.fatscop]\ngpus = 'T4'"),
        ("pyproject.toml", "[tools.fatscope]\ngpus = 'T4'"),
        (".fatscope.toml", "gpus = 'T4'"),
        ("fatscope.toml.txt", "gpus = 'T4'"),
    ] {
        let project = Project::new();
        let run = project.copy("driver/healthy", "app").write(file, text).run("check app");
        assert!(run.status == 2 && run.stderr.contains(file), "{file}: {}", run.stderr);
        assert_eq!(project.run("check app --no-policy").status, 0);
    }
}

#[test]
fn nothing_waives_what_could_not_be_read() {
    let project =
        project("[[waiver]]\nrule = 'no-device-code'\nreason = 'x'\n[gaps.'*']\nsm_90 = 'all'");
    project.write("cut.so", &std::fs::read(testdata("cuda/healthy.so")).unwrap()[..3000]);
    assert_eq!(project.run("check cut.so").status, 2);
}

#[test]
fn budgets_sum_the_stored_bytes_of_what_they_match() {
    let inventory = scan(&[testdata("cuda/healthy.so")], &ScanOptions::default());
    let of_sm_90 = inventory.binaries[0].images().filter(|it| it.target.to_string() == "sm_90");
    let bytes: u64 = of_sm_90.map(|image| image.stored_bytes).sum();
    let project = Project::new();
    project.copy("cuda/healthy.so", "d/a.so").copy("cuda/healthy.so", "d/b.so");
    let with = |keys: String| {
        project.write("fatscope.toml", format!("[[budget]]\ntargets = 'sm_90'\n{keys}"))
    };
    with(format!("max = {}", 2 * bytes)).assert_finds("check d", &[]);
    with(format!("max = {}", 2 * bytes - 1)).assert_finds("check d", &["error size-budget sm_90"]);
    with(format!("max = {bytes}\npath = 'a.so'")).assert_finds("check d", &[]);
    with("max = '0.5 KiB'".into()).assert_finds("check d", &["error size-budget sm_90"]);
    with("max = '1mb'\npath = 'c.so'".into()).assert_finds("check d", &["error stale-waiver"]);
    project.write("fatscope.toml", "[[budget]]\ntargets = 'sm_70'\nmax = 1");
    project.assert_finds("check d", &["error stale-waiver"]);
}

#[test]
fn required_kernels_binaries_drivers_and_exclusions() {
    let project = project("exclude = 'bad.so'");
    project.assert_finds("check dist", &[]);
    project.copy("cuda/healthy.so", "lib/libx.so").copy("cuda/host-only.so", "lib/liby.so");
    for (policy, found) in [
        ("required-kernels = ['fill']\nrequired-binaries = 'libx.so'", &[][..]),
        ("required-kernels = ['fill', 'gone']", &["error missing-kernel"]),
        ("required-binaries = 'liby.so'", &["error no-device-code"]),
        ("gpus = 'A100'\ndrivers = [580, 'rocm:6.2']", &[]),
        ("gpus = 'A100'\ndrivers = 535", &["error driver-too-old sm_80"]),
    ] {
        project.write("fatscope.toml", policy).assert_finds("check lib", found);
    }
}

#[test]
fn expect_accumulates_and_says_how_it_was_read() {
    let project = project("targets = 'sm_70'");
    let run = project.run("check dist/good.so --expect 80-real --expect 9.0");
    assert_eq!(run.status, 0);
    assert!(run.stdout.contains("expecting sm_80, sm_90 (read as CMake"), "{}", run.stdout);
}

#[test]
fn the_library_checks_and_refuses_an_inventory_without_names() {
    let policy = Policy::from_toml("gpus = 'H100'").unwrap();
    let verdict = |fixture, options: &ScanOptions| {
        policy.check(&scan(&[testdata(fixture)], options)).verdict()
    };
    let mut options = policy.scan_options();
    assert_eq!(verdict("driver/healthy", &options), Verdict::Pass);
    assert_eq!(verdict("driver/one_unit_lacks_sm90", &options), Verdict::Fail);
    options.depth = Depth::Targets;
    assert_eq!(verdict("driver/healthy", &options), Verdict::Incomplete);
}
