//! Which wheel a name stands for.

use super::simple::{File, Form, index, tagged, wheel};
use super::{HEALTHY, User};

#[test]
fn the_wheel_is_the_one_that_pip_would_take() {
    for form in [Form::Html, Form::Json] {
        let files = vec![
            wheel("my_lib-1.9", HEALTHY),
            wheel("my_lib-1.10", HEALTHY),
            tagged("my_lib-1.10-cp312-cp312-manylinux_2_28_x86_64", HEALTHY),
            tagged("my_lib-1.10-cp312-cp312-manylinux_2_39_x86_64", HEALTHY),
            tagged("my_lib-1.2-cp312-cp312-win_amd64", HEALTHY),
            wheel("my_lib-2.0rc1", HEALTHY),
            File { is_yanked: true, ..wheel("my_lib-1.11", HEALTHY) },
            File { requires_python: Some(">=3.13"), ..wheel("my_lib-1.12", HEALTHY) },
            File { name: "my_lib-3.0.tar.gz".into(), ..wheel("my_lib-3.0", HEALTHY) },
            File { name: "source-1.0.tar.gz".into(), ..wheel("source-1.0", HEALTHY) },
        ];
        let index = index(form, files);
        let user = User::of(&index);
        for (argument, chosen) in [
            ("pypi:My.Lib", "my_lib-1.10-cp312-cp312-manylinux_2_28_x86_64.whl"),
            ("pypi:my-lib --python-version 3.11", "my_lib-1.10-py3-none"),
            ("pypi:my-lib --python-version 3.13", "my_lib-1.12-"),
            ("pypi:my-lib --platform win_amd64", "my_lib-1.2-"),
            ("'pypi:my-lib<1.10'", "my_lib-1.9-"),
            ("pypi:my-lib==1.11", "my_lib-1.11-"),
            ("'pypi:my-lib>=1.0rc1'", "my_lib-2.0rc1-"),
        ] {
            user.sees(&format!("list {argument}"), 0, &[chosen, "sm_90"]);
        }
        for (argument, cause) in [
            ("pypi:absent", "there is no project absent"),
            ("pypi:source", "has no wheel"),
            ("pypi:my-lib==3.0", "the newest is 2.0rc1"),
            ("pypi:my-lib --platform linux_aarch64", "no wheel for Python 3.12 on linux-aarch64"),
            ("pypi:my-lib=1", "expected a project's name"),
        ] {
            user.sees(&format!("list {argument}"), 2, &[cause]);
        }
    }
}

#[test]
fn every_command_takes_a_name_or_a_url() {
    let (old, new) = (wheel("x-1.0", HEALTHY), wheel("x-2.0", "cuda/dropped.so"));
    let index = index(Form::Html, vec![old.clone(), new, wheel("host-1.0", "cuda/host-only.so")]);
    let user = User::of(&index);
    user.home.write(&old.name, &old.bytes);
    for input in ["pypi:x==1.0", &format!("{}/files/{}", index.url, old.name)] {
        user.sees(&format!("check {input} --gpu H100"), 0, &["pass"]);
        user.sees(&format!("doctor {input} --gpu P100"), 1, &["x 1.0"]);
        user.sees(&format!("init {input}"), 0, &["sm_90"]);
        user.sees(&format!("diff {input} pypi:x"), 1, &["lost-"]);
        user.sees(&format!("check {} --dependency {input} --gpu H100", old.name), 0, &["1 binary"]);
    }
    user.sees("diff pypi:host pypi:host", 1, &["nothing was compared"]);
    user.sees("extract pypi:x==1.0 -o images", 0, &[]);
    assert!(user.home.path().join("images").read_dir().unwrap().count() > 0);
}

#[test]
fn nothing_else_touches_the_network() {
    let index = index(Form::Json, vec![wheel("x-1.0", HEALTHY)]);
    let user = User::of(&index);
    for line in ["list x", "check x==1.0", "diff x pypi", "doctor pypi/x --gpu T4"] {
        user.sees(line, 2, &[]);
    }
    assert!(index.requests().is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn the_active_python_chooses_the_wheel() {
    use std::os::unix::fs::PermissionsExt;

    let name = |python: &str, glibc| {
        format!("x-1.0-{python}-{python}-manylinux_2_{glibc}_{}", std::env::consts::ARCH)
    };
    let names = [name("cp310", 17), name("cp310", 34), name("cp313", 17)];
    let index = index(Form::Json, names.iter().map(|name| tagged(name, HEALTHY)).collect());
    let user = User::of(&index).with("VIRTUAL_ENV", "venv");
    user.home.write("venv/bin/python", "#!/bin/sh\necho 3.10.4 x86_64-pc-linux-gnu glibc 2.31\n");
    std::fs::set_permissions(
        user.home.path().join("venv/bin/python"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let output = user.command().args(["list", "pypi:x"]).output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains(&names[0]));
}
