//! `doctor`, and the machines that it is told of.

mod imports;
#[cfg(unix)]
mod search;

use serde_json::{Value, json};

use crate::support::{Project, fatscope, run, testdata};

const SITE: &str = "env/lib/python3.12/site-packages";

/// A virtual environment in `env`, whose distributions are all in version 1.0.
struct Environment(Project);

impl Environment {
    fn bare() -> Self {
        let project = Project::new();
        project.write("env/pyvenv.cfg", "include-system-site-packages = false\n");
        Self(project)
    }

    /// With the runtimes that the CUDA fixtures need.
    fn new() -> Self {
        let environment = Self::bare();
        for name in ["libcudart.so.12", "libcudart.so.13"] {
            environment.install("runtime", &[(name, &format!("imports/{name}"))]);
        }
        environment
    }

    /// Puts fixtures in the package `name`.
    fn install(&self, name: &str, files: &[(&str, &str)]) -> &Self {
        for (path, fixture) in files {
            self.add(name, path, std::fs::read(testdata(fixture)).unwrap());
        }
        self
    }

    fn add(&self, name: &str, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        self.list(name, &format!("{name}/{path}"), contents)
    }

    fn list(&self, name: &str, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        self.0.write(&format!("{SITE}/{path}"), &contents);
        self.append(name, "RECORD", &format!("{path},,{}\n", contents.as_ref().len()))
    }

    fn requires(&self, name: &str, requirement: &str) -> &Self {
        self.append(name, "METADATA", &format!("Requires-Dist: {requirement}\n"))
    }

    fn append(&self, name: &str, file: &str, line: &str) -> &Self {
        let path = format!("{SITE}/{name}-1.0.dist-info/{file}");
        let before = std::fs::read_to_string(self.0.path().join(&path)).unwrap_or_default();
        self.0.write(&path, before + line);
        self
    }

    fn states(&self, options: &str) -> String {
        states(&self.0, options)
    }

    fn text(&self, options: &str) -> String {
        self.0.run(&format!("doctor env {options}")).stdout
    }
}

/// An environment with each fixture installed as `DISTRIBUTION/FILE`.
fn environment(files: &[(&str, &str)]) -> Project {
    let environment = Environment::new();
    for (path, fixture) in files {
        let (name, file) = path.split_once('/').unwrap();
        environment.install(name, &[(file, fixture)]);
    }
    environment.0
}

fn states(project: &Project, options: &str) -> String {
    let (status, report) = project.json(&format!("doctor env {options}"));
    summary(status, &report)
}

/// The exit status, and each distribution's state and the causes of its failures.
fn summary(status: i32, report: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut parts = vec![status.to_string()];
    for it in report["distributions"].as_array().unwrap() {
        let causes = it["failures"].as_array().unwrap().iter().map(|it| text(&it["cause"]));
        let words = [text(&it["name"]), text(&it["state"])].into_iter().chain(causes);
        parts.push(words.collect::<Vec<_>>().join(" "));
    }
    parts.join("; ")
}

fn mixed() -> Project {
    environment(&[
        ("fast/libfast.so", "cuda/healthy-cuda12.so"),
        ("portable/libptx.so", "cuda/ptx-compute_90.so"),
        ("holed/libholed.so", "cuda/kernel-hidden-from-sm_90.so"),
        ("radeon/libhip.so", "hip/healthy.so"),
        ("plain/libplain.so", "cuda/host-only.so"),
    ])
}

#[test]
fn each_distribution_with_device_code_gets_a_line_and_each_failure_a_remedy() {
    let run = mixed().run("doctor env --gpu T4,H100 --driver 595");
    assert_eq!(run.status, 1);
    insta::assert_snapshot!(run.stdout);
}

#[test]
fn markdown_can_be_pasted_into_a_bug_report() {
    insta::assert_snapshot!(mixed().run("doctor env --gpu A100 --format markdown").stdout);
}

#[test]
fn json_has_the_machine_and_each_cause() {
    let project = environment(&[("fast/libfast.so", "cuda/healthy.so")]);
    let (_, report) = project.json("doctor env --gpu T4,A100 --driver 535");
    assert_eq!(report["gpus"][0], json!({"name": "T4", "target": "sm_75"}));
    assert_eq!(report["drivers"], json!(["535"]));
    let fast = &report["distributions"][0];
    assert_eq!((&fast["version"], &fast["states"]), (&json!("1.0"), &json!(["fails", "fails"])));
    assert_eq!(fast["supports"][0], "sm_80");
    assert_eq!(fast["failures"][0]["cause"], "no-code");
    assert_eq!(fast["failures"][1]["oldest_driver"], "580");
}

#[test]
fn code_for_another_vendor_fails_only_if_there_is_nothing_else() {
    let cuda = ("fast/libfast.so", "cuda/healthy.so");
    let both = environment(&[cuda, ("radeon/libhip.so", "hip/healthy.so")]);
    assert_eq!(states(&both, "--gpu MI210"), "0; fast unused; radeon native");
    assert_eq!(states(&both, "--gpu MI300X"), "1; fast unused; radeon fails no-code");
    assert_eq!(states(&environment(&[cuda]), "--gpu MI210"), "1; fast fails other-vendor");
    assert_eq!(states(&environment(&[("plain/x.so", "cuda/host-only.so")]), "--gpu H100"), "1");
}

#[test]
fn one_working_build_of_a_library_is_enough() {
    let (old, new) = ("cuda/healthy-cuda12.so", "cuda/healthy.so");
    let builds = environment(&[("x/libx_cuda129.so", old), ("x/libx_cuda132.so", new)]);
    assert_eq!(states(&builds, "--gpu A100 --driver 550"), "0; x native");
    let parts = environment(&[("x/libk64.so", new), ("x/libk128.so", "cuda/odd-unit.so")]);
    assert_eq!(states(&parts, "--gpu H100"), "0; x jit");
    let libraries = environment(&[("x/libone.so", old), ("x/libtwo.so", new)]);
    assert_eq!(states(&libraries, "--gpu A100 --driver 550"), "1; x fails driver-too-old");
}

#[test]
fn one_small_library_without_code_does_not_speak_for_its_distribution() {
    let (large, small) = ("cuda/healthy.so", "cuda/ptx-compute_90.so");
    let project = environment(&[("x/liba.so", large), ("x/libb.so", large), ("x/libc.so", small)]);
    assert_eq!(states(&project, "--gpu A100"), "0; x partial");
    let text = project.run("doctor env --gpu A100").stdout;
    assert!(text.contains("x lacks all of libc.so") && !text.contains("will run"), "{text}");
    assert_eq!(states(&project, "--gpu T4"), "1; x fails no-code");

    let torch = environment(&[
        ("torch/liba.so", "cuda/ptx-compute_90.so"),
        ("torch/libb.so", "cuda/kernel-hidden-from-sm_90.so"),
    ]);
    assert_eq!(states(&torch, "--gpu A100"), "1; torch fails no-code");
}

#[test]
fn advice_names_the_build_or_setting_that_would_do() {
    let help = |options: &str| run(&Vec::from_iter(options.split(' '))).stdout;
    assert!(help("doctor cuda/healthy.so --gpu V100").contains("a build for CUDA 12 or older"));
    assert!(help("doctor cuda/healthy.so --gpu GB10").contains("aarch64"));
    assert!(
        help("doctor hip/healthy.so --gpu gfx1102").contains("HSA_OVERRIDE_GFX_VERSION=11.0.0")
    );
    assert!(!help("doctor hip/healthy.so --gpu gfx1031").contains("HSA_OVERRIDE"));
}

#[test]
fn a_pasted_processor_is_held_against_the_build() {
    let project = environment(&[("x/libx.so", "cuda/healthy.so")]);
    for (processor, expected) in
        [("x86_64", "0; x native"), ("aarch64", "1; x fails other-processor")]
    {
        project.write("issue.txt", format!("GPU 0: NVIDIA A100\nArchitecture:   {processor}"));
        assert_eq!(states(&project, "--machine issue.txt"), expected);
    }
}

#[test]
fn what_compiles_at_run_time_is_not_called_a_cpu_build() {
    let project = environment(&[("x/libx.so", "sidecars/compiling/hiprtc.so")]);
    let text = project.run(&format!("doctor {SITE}/x/libx.so --gpu MI300X")).stdout;
    assert!(text.contains("compiled at run time") && text.contains("pass: "), "{text}");
    let project = environment(&[("triton/libprebuilt.so", "cuda/healthy.so")]);
    assert_eq!(states(&project, "--gpu T4"), "0; triton partial");
}

#[test]
fn what_is_never_loaded_is_not_judged() {
    let project =
        environment(&[("x/libx.so", "cuda/healthy.so"), ("x/libx.a", "cuda/odd-member.a")]);
    project.write("env/conda-meta/history", "").copy("cuda/odd-unit.so", "env/pkgs/old/libx.so");
    project.copy("cuda/odd-unit.so", "env/envs/other/lib/libx.so");
    assert_eq!(states(&project, "--gpu H100"), "0; x native");
}

#[test]
fn a_damaged_library_is_never_green() {
    let project = environment(&[("x/libx.so", "cuda/healthy.so"), ("y/liby.so", "cuda/clang.so")]);
    let whole = std::fs::read(testdata("cuda/healthy.so")).unwrap();
    project.write(&format!("{SITE}/x/libx.so"), &whole[..whole.len() / 2]);
    let states = states(&project, "--gpu H100");
    assert!(states.starts_with("2; ") && !states.contains("x native"), "{states}");
}

#[test]
fn skipping_other_gpus_images_changes_no_verdict() {
    let libraries = testdata("cuda").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let libraries = libraries.filter(|path| path.extension().is_some_and(|it| it == "so"));
    let paths: Vec<_> = libraries.map(|path| path.to_str().unwrap().to_owned()).collect();
    for machine in [["A100", "535"], ["H100", "580"], ["A10,B200", "595"]] {
        let mut arguments =
            vec!["doctor", "--format=json", "--gpu", machine[0], "--driver", machine[1]];
        arguments.extend(paths.iter().map(String::as_str));
        let states = |arguments: &[&str]| {
            let report: Value = serde_json::from_str(&run(arguments).stdout).unwrap();
            let all = report["distributions"].as_array().unwrap().iter();
            all.map(|it| (it["name"].clone(), it["states"].clone())).collect::<Vec<_>>()
        };
        let quick = states(&arguments);
        arguments.push("--verify");
        assert!(quick.len() > 15);
        assert_eq!(quick, states(&arguments), "{machine:?}");
    }
}

#[cfg(unix)]
#[test]
fn without_arguments_it_takes_the_active_environment_and_this_machine() {
    let project = environment(&[("fast/libfast.so", "cuda/healthy.so")]);
    let doctor = |variable: &str| {
        let mut command = fatscope();
        command.env_clear().current_dir(project.path());
        command.env("PATH", testdata("machines/bin/compatibility"));
        let output =
            command.env(variable, project.path().join("env")).arg("doctor").output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    for variable in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
        let (status, text) = doctor(variable);
        assert!(
            status == Some(1) && text.contains("fast 1.0 needs driver 580 or newer on H100"),
            "{text}"
        );
    }
    let (status, text) = doctor("OTHER");
    assert!(status == Some(2) && text.contains("no virtual or conda environment"), "{text}");
}

#[test]
fn a_pasted_machine_comes_from_a_file_or_standard_input() {
    let arguments = ["doctor", "cuda/healthy.so", "--machine"];
    let from_file = run(&[&arguments[..], &["machines/nvidia-smi.txt"]].concat());
    assert!(from_file.stdout.starts_with("machine: H100 (sm_90), driver 570\n"));
    assert_eq!(from_file.status, 1);
    let newer = run(&[&arguments[..], &["machines/nvidia-smi.txt", "--driver=580"]].concat());
    assert_eq!(newer.status, 0);

    let cut = "|   0  NVIDIA GeForce ...  Off  | 00000000:01:00.0  On |";
    let output = fatscope().args(arguments).arg("-").write_stdin(cut).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(message.contains("standard input: `NVIDIA GeForce ...` is cut short"), "{message}");
}

#[test]
fn explain_takes_an_error_as_well_as_a_rule() {
    let explained = run(&["explain", "CUDA error: no kernel image is available for execution"]);
    assert!(
        explained.stdout.contains("[missing-target]")
            && explained.stdout.contains("fatscope doctor")
    );
    assert_eq!(run(&["explain", "cudaErrorNoKernelImageForDevice"]).stdout, explained.stdout);
    assert!(run(&["explain", "-42"]).stdout.contains("SYCL"));
    let unknown = run(&["explain", "out of memory"]);
    assert!(unknown.status == 2 && unknown.stderr.contains("neither a rule nor an error"));
    assert!(run(&["explain", "mising-target"]).stderr.contains("did you mean `missing-target`"));
}

#[test]
fn explain_knows_every_error_that_a_rule_quotes() {
    let rules = std::fs::read_to_string(testdata("../docs/rules.md")).unwrap();
    let sections = rules.split("**At run time**\n\n").skip(1);
    let lists: Vec<_> = sections.map(|section| section.split("\n\n").next().unwrap()).collect();
    let quoted = lists.iter().flat_map(|list| list.split('`').skip(1).step_by(2));
    let messages: std::collections::BTreeSet<_> = quoted.filter(|it| it.contains(' ')).collect();
    assert!(messages.len() > 5);
    for message in messages {
        assert_eq!(run(&["explain", message]).status, 0, "{message}");
    }
}
