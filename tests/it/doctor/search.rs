//! `doctor` looks where Python looks.

use std::path::Path;

use serde_json::Value;

use super::{Environment, SITE, summary};
use crate::support::{Project, fatscope, testdata};

const RUNS: &str = "hip/healthy.so";

/// Puts `name` in a folder, as pip would.
fn install(project: &Project, site: &str, name: &str, fixture: &str) {
    project.write(&format!("{site}/{name}-1.0.dist-info/RECORD"), format!("{name}/_C.abi3.so,,\n"));
    project.copy(fixture, &format!("{site}/{name}/_C.abi3.so"));
}

/// Of `doctor` with no path, in a folder of the project, and only these variables.
fn states(project: &Project, folder: &str, variables: &[(&str, &str)]) -> String {
    let mut command = fatscope();
    command.env_clear().current_dir(project.path().join(folder)).env("HOME", project.path());
    command.envs(variables.iter().map(|(name, path)| (name, project.path().join(path))));
    let output = command.args(["doctor", "--gpu=MI210", "--format=json"]).output().unwrap();
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    summary(output.status.code().unwrap(), &report)
}

#[test]
fn editable_installs_are_judged_in_their_source_trees() {
    let environment = Environment::new();
    let project = &environment.0;
    project.copy(RUNS, "one/one/_C.so").copy("cuda/healthy.so", "one/build/lib/one/_C.so");
    environment.list("one", "one.pth", "../../../../one\n");
    project.copy(RUNS, "two/source/deep/_C.so");
    let mapping =
        format!("MAPPING: dict[str, str] = {{'two': '{}/two/source'}}", project.path().display());
    environment.list("two", "__editable___two_finder.py", mapping);
    environment.list("two", "__editable__.two.pth", "import __editable___two_finder; x.install()");
    project
        .copy(RUNS, "egg/three/_C.so")
        .write("egg/three.egg-info/PKG-INFO", "Name: Three\nVersion: 3");
    project.write(&format!("{SITE}/easy-install.pth"), "# eggs\r\n../../../../egg\r\n");
    assert_eq!(environment.states("--gpu MI210"), "0; one native; three native; two native");
}

#[test]
fn the_first_copy_on_the_path_is_the_one_that_is_judged() {
    let project = Project::new();
    project.write("usr/bin/python3.12", "");
    std::os::unix::fs::symlink("python3.12", project.path().join("usr/bin/python3")).unwrap();
    install(&project, "usr/local/lib/python3.12/dist-packages", "ops", "cuda/healthy.so");
    install(&project, "usr/local/lib/python3.11/dist-packages", "older", RUNS);
    assert_eq!(states(&project, "", &[("PATH", "usr/bin")]), "1; ops fails other-vendor");
    install(&project, ".local/lib/python3.12/site-packages", "ops", RUNS);
    assert_eq!(states(&project, "", &[("PATH", "usr/bin")]), "0; ops native");
    project.copy("cuda/healthy.so", "checkout/ops/_C.so").write("checkout/ops/__init__.py", "");
    let variables = [("PATH", "usr/bin"), ("PYTHONPATH", "checkout")];
    assert_eq!(states(&project, "", &variables), "1; ops fails other-vendor");
}

#[test]
fn only_a_virtual_environment_turns_the_user_site_off() {
    let project = Project::new();
    install(&project, SITE, "own", RUNS);
    install(&project, ".local/lib/python3.12/site-packages", "users", RUNS);
    project.write("env/conda-meta/history", "");
    assert_eq!(states(&project, "", &[("CONDA_PREFIX", "env")]), "0; own native; users native");
    project.write("env/pyvenv.cfg", "include-system-site-packages = false");
    assert_eq!(states(&project, "", &[("VIRTUAL_ENV", "env")]), "0; own native");
}

#[test]
fn uvs_scratch_environments_lead_to_the_projects() {
    let project = Project::new();
    project.write(".venv/pyvenv.cfg", "").write("src/main.py", "");
    install(&project, ".venv/lib/python3.12/site-packages", "ops", RUNS);
    assert_eq!(states(&project, "src", &[]), "0; ops native");
    project.write("env/pyvenv.cfg", "").write("env/bin/python", "");
    project.write(&format!("{SITE}/fatscope-1.0.dist-info/RECORD"), "");
    assert_eq!(states(&project, "src", &[("PATH", "env/bin")]), "0; ops native");
    project.write(
        "env/pyvenv.cfg",
        format!("extends-environment = {}/.venv", project.path().display()),
    );
    assert_eq!(states(&project, "src", &[("VIRTUAL_ENV", "env")]), "0; ops native");
}

#[test]
fn condas_stores_are_skipped_at_the_prefix_only() {
    let project = Project::new();
    let file = "lib/python3.12/site-packages/gym/envs/libsim.so";
    project.write(
        "conda-meta/gym-1-0.json",
        format!(r#"{{"name":"gym","version":"1","files":["{file}"]}}"#),
    );
    project.copy(RUNS, file).copy("cuda/healthy.so", "envs/other/lib/libx.so");
    assert_eq!(states(&project, "", &[("CONDA_PREFIX", ".")]), "0; gym native");
}

#[test]
#[ignore = "needs Python 3.9 or later"]
fn the_python_package_judges_its_own_interpreter() {
    let project = Project::new();
    let (site, source) =
        (project.path().join("site"), Path::new(env!("CARGO_MANIFEST_DIR")).join("python"));
    for file in source.join("fatscope").read_dir().unwrap().map(|it| it.unwrap().path()) {
        let name = format!("site/fatscope/{}", file.file_name().unwrap().display());
        std::fs::read(&file).into_iter().for_each(|bytes| _ = project.write(&name, bytes));
    }
    project.write("site/fatscope-1.0.dist-info/RECORD", "../fatscope,,\n");
    project.write("site/fatscope-1.0.dist-info/METADATA", "Name: fatscope\n");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_fatscope"), project.path().join("fatscope"))
        .unwrap();
    install(&project, "site", "ops", RUNS);
    let mut python = std::process::Command::new("python3");
    python.arg("-S").arg(source.join("tests/test_fatscope.py")).env("PYTHONPATH", site);
    let output = python.current_dir(testdata("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
