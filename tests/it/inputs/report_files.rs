//! `--report` destroys no file, and leaves neither a draft nor a verdict that is out of date.

use std::fs;

use crate::support::Project;

fn project() -> Project {
    let project = Project::new();
    project.copy("cuda/healthy.so", "x.so").copy("cuda/host-only.so", "cpu.so");
    project
}

fn names(project: &Project) -> Vec<String> {
    let entries = fs::read_dir(project.path()).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn every_report_is_replaced_by_the_next_run() {
    let findings = ["table", "json", "html", "sarif", "junit", "markdown", "github"];
    let listings = ["table", "json", "html", "tsv", "markdown"];
    for (command, formats) in [
        ("check x.so", &findings[..]),
        ("check x.so --gpu T4 --quiet", &findings),
        ("check x.so gone.so", &findings),
        ("diff x.so x.so", &findings),
        ("list x.so", &listings),
        ("list cpu.so", &listings),
        ("list x.so gone.so", &listings),
        ("list gone.so", &listings),
        ("list x.so --images", &listings),
        ("list x.so --kernels", &listings),
        ("list x.so --sizes", &listings),
        ("list x.so --resources", &listings),
        ("list x.so --variant-properties", &listings),
    ] {
        let project = project();
        let flags: String = formats.iter().map(|it| format!(" --report {it}={it}")).collect();
        let [first, second] = [(); 2].map(|()| project.run(&format!("{command}{flags}")));
        assert_eq!((first.status, &first.stderr), (second.status, &second.stderr), "{command}");
        assert_eq!(names(&project).len(), 2 + formats.len(), "{command}");
    }
}

#[test]
fn no_other_file_is_replaced() {
    let project = project();
    let quoted = format!("# Notes\n\n```\n{}```\n", project.run("list x.so").stdout);
    project.write("saved.json", project.run("list x.so --kernels --format json").stdout);
    project.write("k.cu", "__global__ void k() {}\n").write("README.md", quoted);
    project.write("compile_commands.json", "[]").write("ci.yml", "fail: fast\n");
    project.write("other.xml", "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites/>\n");
    for (command, path, why) in [
        ("check", "absent/out.json", "does not exist"),
        ("check", ".", "is a folder"),
        ("check", "./x.so", "one of the inputs"),
        ("check", "fatscope.toml", "where a policy is kept"),
        ("check", "cpu.so", "not an earlier report"),
        ("check", "k.cu", "not an earlier report"),
        ("check", "ci.yml", "not an earlier report"),
        ("check", "other.xml", "not an earlier report"),
        ("check --build-dir .", "compile_commands.json", "not an earlier report"),
        ("list", "README.md", "not an earlier report"),
        ("check", "saved.json", "a saved inventory"),
        ("list --format json", "saved.json", "a saved inventory"),
    ] {
        let before = (names(&project), fs::read(project.path().join(path)).ok());
        let run = project.run(&format!("{command} x.so --report json={path}"));
        assert!(run.status == 2 && run.stderr.contains(why), "{path}: {}", run.stderr);
        assert_eq!((names(&project), fs::read(project.path().join(path)).ok()), before);
    }
    assert_eq!(project.write("empty", "").run("check x.so --report json=empty").status, 0);
}

#[test]
fn a_run_that_ends_early_leaves_no_earlier_pass() {
    let project = project();
    project.write("bad.toml", "gpus = [");
    for mistake in ["--policy bad.toml", "--gpu H1000", "--no-such-flag", "--report json=cpu.so"] {
        let reports = "--report junit=a --report=sarif=b";
        assert_eq!(project.run(&format!("check x.so {reports}")).status, 0);
        assert_eq!(project.run(&format!("check x.so {reports} --help")).status, 0);
        assert_eq!(names(&project), ["a", "b", "bad.toml", "cpu.so", "x.so"]);
        assert_eq!(project.run(&format!("check x.so {mistake} {reports}")).status, 2);
        assert_eq!(names(&project), ["bad.toml", "cpu.so", "x.so"], "{mistake}");
    }
}

#[cfg(unix)]
fn shell(project: &Project, script: &str) -> std::process::Output {
    let mut shell = assert_cmd::Command::new("sh");
    shell.current_dir(project.path()).timeout(std::time::Duration::from_secs(300));
    shell.args(["-c", script, env!("CARGO_BIN_EXE_fatscope")]).output().unwrap()
}

#[cfg(unix)]
#[test]
fn a_report_keeps_its_link_and_its_permissions() {
    let script = r#"ln -s real link; "$0" check x.so --report json=link; chmod 600 real
        "$0" check x.so --report json=link && test -L link && ls -l real | grep -q '^-rw-------'"#;
    assert!(shell(&project(), script).status.success());
}

#[cfg(unix)]
#[test]
fn a_file_size_limit_leaves_the_earlier_listing_and_no_draft() {
    let project = project();
    project.run("list cpu.so --report html=page");
    let before = (names(&project), fs::read(project.path().join("page")).unwrap());
    let output = shell(&project, r#"ulimit -f 1; exec "$0" list x.so --report html=page"#);
    assert_eq!(output.status.code(), Some(2));
    assert_eq!((names(&project), fs::read(project.path().join("page")).unwrap()), before);
}

/// The signal is sent as soon as a draft shows, which takes a report that is slow to write.
#[cfg(unix)]
#[test]
fn a_hang_up_leaves_no_draft() {
    let project = project();
    let kernels: String = (0..20_000).map(|it| format!(".entry k{it}() {{ ret; }}\n")).collect();
    project.write("k.ptx", format!(".version 8.0\n.target sm_80\n{kernels}"));
    let script = r#""$0" list k.ptx --kernels --report table=out > /dev/null &
        until set -- .fatscope-*; [ -e "$1" ] || [ -e out ]; do :; done; kill -HUP $!; wait"#;
    shell(&project, script);
    assert_eq!(names(&project), ["cpu.so", "k.ptx", "out", "x.so"]);
}

#[cfg(unix)]
#[test]
fn a_fifo_in_place_of_a_file_that_is_found_by_name_is_not_waited_for() {
    for name in ["pyproject.toml", "fatscope.toml", "build/compile_commands.json"] {
        let script =
            format!(r#"mkdir build; mkfifo {name}; exec "$0" check x.so --build-dir build"#);
        assert_eq!(shell(&project(), &script).status.code(), Some(2), "{name}");
    }
}

#[test]
fn relative_arguments_put_no_absolute_path_in_a_report() {
    let top = crate::support::testdata("").canonicalize().unwrap();
    for (arguments, found) in [
        ("hip/kpack/zstd/lib/libkernels.so", "\"hip/kpack/zstd/.kpack/"),
        ("cuda/runpath/app --with-libs --root cuda/runpath", "\"cuda/runpath/lib/libkernels.so"),
    ] {
        let command = format!("list --kernels --format json {arguments}");
        let report = crate::support::run(&Vec::from_iter(command.split(' '))).stdout;
        assert!(report.contains(found) && !report.contains(top.to_str().unwrap()), "{report}");
    }
}
