//! What is made of each argument, and the artifacts among them.

mod report_files;

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::packers::{self, CONDA_INDEX, DEFLATE, Files, borrow, gzip, tar};
use crate::support::{Project, testdata};

static CODE: LazyLock<Vec<u8>> = LazyLock::new(|| fixture("cuda/healthy.so"));
const PAGE: &[u8] = b"<!DOCTYPE html><html>404</html>\n";

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(testdata(name)).unwrap()
}

fn wheel(files: Files<'_>) -> Vec<u8> {
    packers::zip(files, DEFLATE)
}

fn project(files: Files<'_>) -> Project {
    let project = Project::new();
    for (name, bytes) in files {
        project.write(name, bytes);
    }
    project
}

fn items<'a>(inventory: &'a Value, field: &str) -> &'a [Value] {
    inventory[field].as_array().map_or(&[], Vec::as_slice)
}

fn file_name(path: &Value) -> &str {
    path.as_array().unwrap().last().unwrap().as_str().unwrap().rsplit('/').next().unwrap()
}

/// One line for each artifact: its kind, project, version and platform, then its binaries.
fn artifacts(inventory: &Value) -> Vec<String> {
    let describe = |(number, artifact): (usize, &Value)| {
        let fields = ["kind", "project", "version", "platform"];
        let mut words: Vec<_> = fields.iter().filter_map(|name| artifact[name].as_str()).collect();
        words.extend((artifact["dependency"] == true).then_some("(dependency)"));
        for binary in items(inventory, "binaries").iter().filter(|it| it["artifact"] == number) {
            words.push(file_name(&binary["path"]));
            words.extend((binary["bundled"] == true).then_some("(bundled)"));
        }
        words.join(" ")
    };
    items(inventory, "artifacts").iter().enumerate().map(describe).collect()
}

fn list(project: &Project, arguments: &str) -> Vec<String> {
    let (status, inventory) = project.json(&format!("list {arguments}"));
    assert_eq!(status, 0, "{inventory:#}");
    artifacts(&inventory)
}

fn with_dependencies(project: &Project, inputs: &[&str], dependencies: &[&str]) -> Value {
    let paths = |names: &[&str]| names.iter().map(|name| project.path().join(name)).collect();
    let mut options = fatscope::ScanOptions::default();
    options.dependencies = paths(dependencies);
    let inputs: Vec<_> = paths(inputs);
    serde_json::to_value(fatscope::scan(&inputs, &options)).unwrap()
}

#[test]
fn each_package_is_an_artifact_under_its_own_label() {
    let files: Files<'_> = &[("lib/a.so", &CODE)];
    let old_conda = packers::bzip2(&tar(&[("info/index.json", CONDA_INDEX), ("b.so", &CODE)]));
    let sdist = gzip(&tar(&[("my_p-1.0/PKG-INFO", b"Name: my.p\n")]));
    let project = project(&[
        ("d/1.conda", &packers::conda(files)),
        ("d/2.tar.bz2", &old_conda),
        ("d/3.deb", &packers::deb(files)),
        ("d/4.rpm", &packers::rpm(files)),
        ("d/5.tar", &tar(&borrow(&packers::docker_save(&[tar(files)])))),
        ("d/My.P-1.0-cp311-cp311-manylinux_2_28_x86_64.manylinux2014_x86_64.whl", &wheel(files)),
        ("d/loose.so", &CODE),
        ("d/my_p-1.0-7-cp312-cp312-win_amd64-cu12.whl", &wheel(&[("p.py", b"")])),
        ("d/my_p-1.0-py3-none-any (1).whl", &wheel(&[("p.py", b"")])),
        ("d/my_p-1.0.tar.gz", &sdist),
    ]);
    let expected = [
        "argument loose.so",
        "conda x 1 linux-x86_64 a.so",
        "conda x 1 linux-x86_64 b.so",
        "deb x 1 linux-aarch64 a.so",
        "rpm x 1 linux-x86_64 a.so",
        "image a.so",
        "wheel my-p 1.0 linux-x86_64 a.so",
        "wheel my-p 1.0 windows-x86_64",
        "wheel my-p 1.0 any",
        "sdist my-p 1.0 source",
    ];
    assert_eq!(list(&project, "d"), expected);
    assert_eq!(list(&project, "d/3.deb d/loose.so"), [expected[3], expected[0]]);
}

#[test]
fn a_wheel_in_memory_is_known_by_its_contents() {
    let tags = b"Wheel-Version: 1.0\r\nTag: cp312-abi3-musllinux_1_2_aarch64\r\n";
    let bytes = wheel(&[("p/a.so", &CODE), ("p-2.dist-info/WHEEL", tags)]);
    let inventory = fatscope::scan_bytes("upload", &bytes, &fatscope::ScanOptions::default());
    assert_eq!(inventory.binaries[0].path, ["upload", "p/a.so"]);
    let inventory = serde_json::to_value(inventory).unwrap();
    assert_eq!(artifacts(&inventory), ["wheel p 2 linux-aarch64 a.so"]);
    assert_eq!(inventory["depth"], "bodies");
}

#[test]
fn what_a_wheel_holds_is_part_of_it() {
    let outer = wheel(&[
        ("p/tests/p-0.1-cp38-cp38-linux_x86_64.whl", &wheel(&[("p/old.so", &CODE)])),
        ("p/_vendor/q-1.dist-info/RECORD", b"q.so,,\n"),
        ("p/_vendor/q.so", &CODE),
        ("p-1.dist-info/RECORD", b"p/_vendor/q.so,,\n"),
    ]);
    let project = project(&[("ci.zip", &wheel(&[("p-1-cp312-cp312-linux_x86_64.whl", &outer)]))]);
    assert_eq!(list(&project, "ci.zip"), ["wheel p 1 linux-x86_64 q.so old.so"]);
}

#[test]
fn an_environment_is_split_into_its_distributions_wherever_it_lies() {
    let conda = json!({"name": "c", "version": "3", "build": "0", "subdir": "linux-64",
        "files": ["lib/libc3.so", "lib/site/c_py-3.dist-info/RECORD", "lib/site/c.so"]});
    let spack = json!({"spec": {"nodes": [{"name": "s", "version": "4"}]}});
    let (conda, spack) = (conda.to_string(), spack.to_string());
    let overwritten = format!("a/a.so,sha256=x,{}\n", CODE.len() + 1);
    let record = format!(
        "a/a.so,sha256=x,{}\r\n\"../../bin/a,b\",,\r\na/_vendor/v-1.dist-info/RECORD,,\r\n",
        CODE.len()
    );
    let files: Files<'_> = &[
        ("env/bin/a,b", &CODE),
        ("env/conda-meta/c-3-0.json", conda.as_bytes()),
        ("env/lib/libc3.so", &CODE),
        ("env/lib/site/a/_vendor/v-1.dist-info/RECORD", b"v.py,,\n"),
        ("env/lib/site/a/a.so", &CODE),
        ("env/lib/site/a_cpu-1.dist-info/RECORD", overwritten.as_bytes()),
        ("env/lib/site/a_gpu-1+cu12.dist-info/RECORD", record.as_bytes()),
        ("env/lib/site/a_gpu-1+cu12.dist-info/WHEEL", b"Tag: py3-none-linux_x86_64\n"),
        ("env/lib/site/c.so", &CODE),
        ("env/lib/site/c_py-3.dist-info/RECORD", b"c.so,,\n"),
        ("env/lib/stray.so", &CODE),
        ("env/s-4-abc/.spack/spec.json", spack.as_bytes()),
        ("env/s-4-abc/site/s.so", &CODE),
        ("env/s-4-abc/site/s_py-4.dist-info/RECORD", b"s.so,,\n"),
    ];
    let project = project(files);
    project.write("env.tar.gz", gzip(&tar(files)));
    project.write("image.tar", tar(&borrow(&packers::docker_save(&[gzip(&tar(files))]))));
    for (argument, rest) in
        [("env", "argument"), ("env.tar.gz", "argument"), ("image.tar", "image")]
    {
        let expected = [
            &format!("{rest} stray.so"),
            "installed c 3 linux-x86_64 libc3.so c.so",
            "installed a-cpu 1",
            "installed a-gpu 1+cu12 linux-x86_64 a,b a.so",
            "installed s 4 s.so",
        ];
        assert_eq!(list(&project, argument), expected, "{argument}");
    }
}

#[test]
fn a_hard_linked_install_counts_once() {
    let record = br#"{"name": "x", "version": "1", "build": "0", "files": ["lib/a.so"]}"#;
    let prefix = tar(&[
        ("pkgs/x-1-0/info/index.json", CONDA_INDEX),
        ("pkgs/x-1-0/lib/a.so", &CODE),
        ("conda-meta/x-1-0.json", record),
        ("lib/a.so => pkgs/x-1-0/lib/a.so", b""),
        ("envs/e/conda-meta/x-1-0.json", record),
        ("envs/e/lib/a.so => pkgs/x-1-0/lib/a.so", b""),
    ]);
    assert_eq!(list(&project(&[("prefix.tar", &prefix)]), "prefix.tar"), ["installed x 1 a.so"]);
}

#[test]
fn a_grafted_library_is_bundled_unless_it_is_named_after_the_project() {
    let names = [
        "py_fast2/.libs/libtool.so",
        "py_fast2_cuda.libs/cufft64_11-0123456789abcdef0123456789abcdef.dll",
        "py_fast2_cuda.libs/libcuda_other-463fd6d5.so.8",
        "py_fast2_cuda.libs/libfast2-de03ae65.so.4",
    ];
    let name = "py_fast2_cuda-1-py3-none-linux_x86_64.whl";
    let project = project(&[(name, &wheel(&names.map(|name| (name, &CODE[..]))))]);
    let binaries = &project.json(&format!("list {name}")).1["binaries"];
    assert_eq!([0, 1, 2, 3].map(|at| binaries[at]["bundled"] == true), [false, true, true, false]);
}

#[test]
fn a_dependency_is_read_and_kept_apart() {
    let record: &[u8] = b"p/a.so,,\n";
    let project = project(&[
        ("env/p/a.so", &CODE),
        ("env/q/b.so", &CODE),
        ("env/p-1.dist-info/RECORD", record),
    ]);
    let inside = with_dependencies(&project, &["env"], &["env/q"]);
    assert_eq!(artifacts(&inside), ["installed p 1 a.so", "argument (dependency) b.so"]);
    assert_eq!(items(&inside, "inputs").len(), 1);
    let around = with_dependencies(&project, &["env/p"], &["env"]);
    let expected = ["argument a.so", "argument (dependency) b.so", "installed p 1 (dependency)"];
    assert_eq!(artifacts(&around), expected);
    let both = with_dependencies(&project, &["env/q/b.so"], &["env/q/b.so"]);
    assert_eq!(artifacts(&both), ["argument b.so"]);
    assert_eq!(items(&with_dependencies(&project, &["env"], &["gone"]), "problems").len(), 1);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("env/q/b.so", project.path().join("link.so")).unwrap();
        let linked = with_dependencies(&project, &["link.so"], &["env/q"]);
        assert_eq!(artifacts(&linked), ["argument link.so", "argument (dependency)"]);
    }
}

#[test]
fn a_failed_download_or_build_is_a_problem_wherever_it_lies() {
    let cases: [(&str, &[u8], &str); 7] = [
        ("x.whl", b"404: Not Found\n", "error message"),
        ("x.deb", br#"{"errors": [{"status": 401}]}"#, "error message"),
        ("libx.so.1", PAGE, "HTML page"),
        ("x.dll", b"<?xml version=\"1.0\"?><Error><Code>NoSuchKey</Code></Error>", "XML error"),
        ("libx.so", &[0; 10_000], "zeros"),
        ("libx.a", b"Not Found", "error message"),
        ("libx.so.gz", &gzip(&[0; 10_000]), "zeros"),
    ];
    for (name, bytes, cause) in cases {
        let files: Files<'_> = &[(&format!("d/{name}"), bytes), ("d/good.so", &CODE)];
        let project = project(files);
        project.write("w.zip", wheel(files)).write("t.tar.gz", gzip(&tar(files)));
        for argument in [files[0].0, "d", "w.zip", "t.tar.gz"] {
            let run = project.run(&format!("list {argument}"));
            let said = run.stdout + &run.stderr;
            assert!(run.status == 2 && said.contains(cause), "{name} in {argument}: {said}");
        }
    }
}

/// The messages of `list`, which must be the same for `check`.
fn problems(project: &Project, arguments: &str) -> Vec<String> {
    let (status, inventory) = project.json(&format!("list {arguments}"));
    let (verdict, report) = project.json(&format!("check {arguments}"));
    let problems = items(&inventory, "problems");
    assert_eq!(problems, items(&report, "problems"));
    assert_eq!([status, verdict], [if problems.is_empty() { 0 } else { 2 }; 2], "{report:#}");
    problems.iter().map(|problem| problem["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_argument_that_is_not_understood_is_a_problem() {
    let cases: [(&str, &[u8], &str); 6] = [
        ("x.deb", b"some text\n", "named like a package but does not start like one"),
        ("x.o", b"some text\n", "named like a binary but does not start like one"),
        ("notes.txt", b"some text\n", "neither a binary nor a package"),
        ("notes.gz", &gzip(&b"some text\n".repeat(500)), "neither a binary nor a package"),
        ("run.sh", b"#!/bin/sh\n", "neither a binary nor a package"),
        ("release.img", &[0; 12_288], "neither a binary nor a package"),
    ];
    for (name, bytes, cause) in cases {
        let project = project(&[("good.so", &CODE), (name, bytes)]);
        let found = problems(&project, &format!("good.so {name}"));
        assert!(found.len() == 1 && found[0].contains(cause), "{name}: {found:?}");
        assert_eq!(problems(&project, &format!("good.so {name} --exclude {name}")), [""; 0]);
        assert_eq!(problems(&project, "."), [""; 0], "{name}");
    }
}

#[test]
fn a_lone_argument_that_is_no_binary_has_no_device_code() {
    let project = project(&[("run.py", b"print()\n"), ("x.so", b"print()\n"), ("good.so", &CODE)]);
    for (command, status) in [("list", 0), ("check", 1), ("check --expect sm_80", 1)] {
        let run = project.run(&format!("{command} run.py"));
        assert!(
            run.status == status && run.stdout.contains("so it was not read"),
            "{}",
            run.stdout
        );
        assert_eq!(project.run(&format!("{command} x.so")).status, 2);
    }
    assert_eq!(project.run("diff run.py good.so").status, 2);
}

fn with_bad_magic(name: &str) -> Vec<u8> {
    let mut bytes = fixture(name);
    bytes[1] ^= 1;
    bytes
}

/// Each way to hold these files beside a healthy library.
fn beside_a_library(files: Files<'_>) -> (Project, [&'static str; 3]) {
    let files = [files, &[("good.so", &CODE)]].concat();
    let project = Project::new();
    for (name, bytes) in &files {
        project.write(&format!("d/{name}"), bytes);
    }
    project.write("w.zip", wheel(&files)).write("t.tar.gz", gzip(&tar(&files)));
    (project, ["d", "w.zip", "t.tar.gz"])
}

#[test]
fn a_spoilt_library_or_image_is_a_problem_beside_a_healthy_one() {
    let mut archive = packers::static_library(&[("a.o", &CODE)]);
    archive[1] ^= 1;
    let files: Files<'_> = &[
        ("empty/_C.so", b""),
        ("empty/k.cubin", b""),
        ("empty/k.ptx", b""),
        ("empty/k.o", b""),
        ("empty/libk.a", b""),
        ("zeroed/k.co", &[0; 100]),
        ("magic/_C.cpython-312-x86_64-linux-gnu.so", &with_bad_magic("cuda/healthy.so")),
        ("magic/libk.so.1.gz", &gzip(&with_bad_magic("cuda/healthy.so"))),
        ("magic/k.o", &with_bad_magic("cuda/zstd.o")),
        ("magic/K.DLL", &with_bad_magic("cuda/windows/kernels.dll")),
        ("magic/k.exe", &with_bad_magic("cuda/windows/kernels.dll")),
        ("magic/k.co", &with_bad_magic("hip/bare.hsaco")),
        ("magic/k.hipfb", &with_bad_magic("hip/ccob-v3.hipfb")),
        ("magic/k.lib", &archive),
        ("cut/k.ptx", &fixture("cuda/compute_90.ptx")[..60]),
        ("magic/k.tar.gz", &gzip(&[&[0; 512], &tar(&[("a.so", &CODE)])[512..]].concat())),
        ("unread/k.msi", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0"),
        ("unread/k.iso", &[&[0; 0x8001][..], b"CD001"].concat()),
        ("text/libk.so", b"to be built\n"),
        ("text/k.whl", b"to be built\n"),
    ];
    let (project, arguments) = beside_a_library(files);
    for argument in arguments {
        assert_eq!(problems(&project, argument).len(), files.len(), "{argument}");
    }
}

#[test]
fn what_only_shares_a_name_with_code_is_no_problem() {
    let stand_ins: Files<'_> = &[
        ("libscript.so", b"/* GNU ld script */\nGROUP ( libx.so.1 )\n"),
        ("liblink.so", b"libx.so.1"),
        ("mac.so", b"\xcf\xfa\xed\xfe\x0c\0\0\x01"),
    ];
    let others: Files<'_> = &[
        ("ld.so.8.gz", &gzip(&b".\\\" A manual page\n".repeat(50))),
        ("libblas.so.3-x86_64-linux-gnu", b"auto\n/usr/lib/libblas.so.3\n"),
        ("README.dll", b"How to build the DLL\n"),
        ("libcuda.so.535.104.05", b""),
        ("libnvidia-ml.so.535.104.05", b""),
        ("case.sif", b"Header\n"),
        ("teapot.obj", b"v 0 0 0\n"),
        ("greeting.co", b"define flow greeting\n"),
        ("grid.a", b"\x42\0\0\0 Fortran's numbers"),
        ("tests/empty.so", b""),
        ("tests/libbad.so", &with_bad_magic("cuda/healthy.so")),
    ];
    let (project, arguments) = beside_a_library(&[stand_ins, others].concat());
    for argument in arguments {
        assert_eq!(problems(&project, argument), [""; 0], "{argument}");
        assert_eq!(items(&project.json(&format!("list {argument}")).1, "excluded").len(), 2);
    }
    assert_eq!(problems(&project, "d/good.so d/libscript.so d/liblink.so d/mac.so"), [""; 0]);
}

#[cfg(unix)]
#[test]
fn a_link_to_a_package_must_lead_somewhere() {
    for (name, count) in [
        ("x.whl", 1),
        ("sub/x.tar.gz", 1),
        ("libx.so", 0),
        ("lib/jvm/src.zip", 0),
        ("tests/x.whl", 0),
    ] {
        let project = project(&[("d/good.so", &CODE)]);
        let link = project.path().join("d").join(name);
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink("gone", link).unwrap();
        project.write("t.tar", tar(&[("good.so", &CODE), (&format!("{name} -> gone"), b"")]));
        for argument in ["d", "t.tar"] {
            let found = problems(&project, argument);
            assert_eq!(found, vec!["a link that leads nowhere, in place of a package"; count]);
        }
    }
}

#[test]
fn an_exclusion_never_matches_the_folders_above_an_argument() {
    let project = project(&[("tests/out/a.so", &CODE), ("tests/out/tests/b.so", &CODE)]);
    let absolute = project.path().join("tests/out").display().to_string().replace('\\', "/");
    for argument in ["tests/out", "./tests/out/", &absolute] {
        let left = |pattern| list(&project, &format!("'{argument}' --exclude '{pattern}'"));
        for pattern in ["tests", "tests/", "*test*", "tests/*", "*/tests/*", "tests/*.so"] {
            assert_eq!(left(pattern), ["argument a.so"], "{argument} {pattern}");
        }
        for pattern in ["a.so", "out/a.so", "tests/out/a.so", "./tests/o*/a.so"] {
            assert_eq!(left(pattern), ["argument b.so"], "{argument} {pattern}");
        }
    }
    assert_eq!(project.run("list tests --exclude ''").status, 2);
}

#[cfg(unix)]
#[test]
fn links_and_library_paths_stay_inside_a_root() {
    let project = project(&[("image/store/k.so", &CODE), ("outside.so", &CODE)]);
    project.copy("cuda/runpath/app", "image/store/bin/app");
    project.copy("cuda/runpath/lib/libkernels.so", "image/store/libkernels.so.1");
    project.write("image/etc/ld.so.conf", "/opt/lib\n").write("image/opt/lib/notes.txt", "text");
    let outside = project.path().join("outside.so");
    for (link, target) in [
        ("image/opt/a.so", "/store/k.so"),
        ("image/opt/absolute.so", outside.to_str().unwrap()),
        ("image/opt/bin", "/store/bin"),
        ("image/opt/climbs.so", "../../outside.so"),
        ("image/opt/lib/libkernels.so", "/store/libkernels.so.1"),
        ("image/opt/loop", "/opt/loop"),
    ] {
        std::os::unix::fs::symlink(target, project.path().join(link)).unwrap();
    }
    assert_eq!(list(&project, "image/opt"), ["argument absolute.so"]);
    assert_eq!(list(&project, "image/opt --root image"), ["argument a.so libkernels.so"]);
    let with_libraries = list(&project, "image/opt/bin/app --with-libs --root image");
    assert_eq!(with_libraries, ["argument libkernels.so.1"]);
    assert_eq!(list(&project, "image/../outside.so --root image"), ["argument outside.so"]);
    assert_eq!(project.run("list image --root outside.so").status, 2);
}

#[test]
fn an_artifact_has_the_size_of_its_file() {
    let bytes = wheel(&[("a.so", &CODE)]);
    let (_, inventory) = project(&[("d/p-1-py3-none-any.whl", &bytes)]).json("list d");
    assert_eq!(inventory["artifacts"][0]["bytes"], bytes.len());
}

/// A tar archive is read to its last zero, so a sparse one keeps the program busy until it is cut.
#[cfg(target_os = "linux")]
#[test]
fn a_file_cut_short_while_it_is_read_ends_the_run_with_a_message() {
    use std::process::{Command, Stdio};

    let project = project(&[("long.tar", &tar(&[("a", b"text")]))]);
    let file = std::fs::File::options().write(true).open(project.path().join("long.tar")).unwrap();
    file.set_len(64 << 30).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_fatscope"));
    command.current_dir(project.path()).stderr(Stdio::piped()).args(["list", "long.tar"]);
    let mut child = command.spawn().unwrap();
    let maps = format!("/proc/{}/maps", child.id());
    let is_mapped = || std::fs::read_to_string(&maps).unwrap().contains("long.tar");
    while !is_mapped() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    file.set_len(0).unwrap();
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && said.contains("long.tar was cut short"), "{said}");
}
