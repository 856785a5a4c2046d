//! The libraries that `--with-libs` needs.

use crate::support::Project;

const CHECK: &str = "check app --with-libs --gpu A100";

fn program() -> Project {
    let project = Project::new();
    project.copy("cuda/runpath/app", "app");
    project
}

#[test]
fn a_library_that_is_not_found_leaves_the_answer_open() {
    let project = program();
    let run = project.run(CHECK);
    assert_eq!(run.status, 2);
    assert!(run.stdout.contains("libkernels.so"), "{}", run.stdout);

    project.copy("cuda/runpath/lib/libkernels.so", "elsewhere/libkernels.so");
    for way_out in ["--dependency elsewhere", "--exclude 'libkernels*'"] {
        let (_, inventory) = project.json(&format!("{CHECK} {way_out}"));
        assert_eq!(inventory["problems"].as_array().map_or(0, Vec::len), 0, "{way_out}");
    }
}

#[test]
fn a_file_that_is_no_library_is_not_passed_over() {
    for contents in ["", "version https://example.org/spec\n"] {
        let run = program().write("lib/libkernels.so", contents).run(CHECK);
        assert_eq!(run.status, 2);
        assert!(run.stdout.contains("lib/libkernels.so"), "{}", run.stdout);
    }
}

#[test]
fn a_copy_for_a_newer_processor_comes_first() {
    let project = program();
    project.copy("cuda/runpath/lib/libkernels.so", "lib/libkernels.so");
    assert_eq!(project.run(CHECK).status, 0);
    project.copy("cuda/kernel-without-image.so", "lib/glibc-hwcaps/x86-64-v2/libkernels.so");
    assert_eq!(project.run(CHECK).status, 1);
}
