//! `--list`, `--unbundle` and `extract`, against LLVM's own programs.

use std::fs;

use assert_cmd::Command;

use crate::bundler::{
    Answer, MATCHES, MATCHING_ENTRIES, MISUSE, answer, archive_of, bundle_of, files_under,
};
use crate::support::{fatscope, testdata};

fn theirs(line: &str, input: &[u8]) -> Answer {
    let mut command = Command::new("clang-offload-bundler-22");
    command.current_dir(testdata("")).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    answer(command, line, input)
}

fn assert_same(line: &str, input: &[u8]) {
    let (ours, theirs) = (answer(fatscope(), line, input), theirs(line, input));
    assert!(ours.files == theirs.files, "{line}: the files differ");
    assert_eq!(ours, theirs, "{line}");
}

#[test]
#[ignore = "needs clang-offload-bundler-22"]
fn every_fixture_gives_the_bundlers_lines_and_files() {
    let mut compared = 0;
    for path in ["hip", "llvm", "sycl"].iter().flat_map(|folder| files_under(&testdata(folder))) {
        let path = path.strip_prefix(testdata("")).unwrap().to_str().unwrap();
        let is_typed = path.contains("/types/") || path == "hip/rdc.a";
        let file_type = if is_typed { path.rsplit('.').next().unwrap() } else { "o" };
        let input = format!("--type={file_type} --input={path}");
        let mut ids = theirs(&format!("--list {input}"), b"").stdout;
        if file_type == "a" {
            ids = theirs("--list --type=o --input=hip/rdc.o", b"").stdout;
        } else if !ids.is_empty() {
            assert_same(&format!("--list {input}"), b"");
        }
        // Upstream's bundler cannot unbundle Intel's entries, or anything beside them.
        for id in ids.lines().filter(|_| !path.starts_with("sycl")) {
            assert_same(&format!("--unbundle {input} --targets={id}"), b"");
            compared += 1;
        }
        if path.starts_with("hip") {
            let targets = "--targets=host-x86_64-pc-linux-gnu,@gfx90a,@gfx900";
            assert_same(&format!("--unbundle {input} --allow-missing-bundles {targets}"), b"");
        }
    }
    assert!(compared >= 40, "{compared}");
}

#[test]
#[ignore = "needs clang-offload-bundler-22"]
fn misuse_and_matching_agree_with_the_bundler() {
    for (line, _) in MISUSE {
        assert_same(line, b"");
    }
    let bundle = bundle_of(MATCHING_ENTRIES);
    // It no longer knows gfx940, and leaves it out of its message.
    for (request, _) in MATCHES.iter().filter(|(request, _)| *request != "@gfx940") {
        assert_same(&format!("--unbundle --type=bc --input=- --targets={request}"), &bundle);
    }
    assert_same("--unbundle --type=a --input=- --targets=@gfx90a:xnack+", &archive_of(&bundle));
    for count in [1, 12, 13, 24, 25, 100] {
        let ids: Vec<_> = (0..count).map(|number| format!("@gfx{}", 900 + number)).collect();
        assert_same("--list --type=bc --input=-", &bundle_of(&ids.join(" ")));
    }
}

#[test]
#[ignore = "needs clang-offload-bundler-22 and cc"]
fn the_host_entry_of_a_c_compilers_object_is_the_bundlers() {
    let folder = tempfile::tempdir().unwrap();
    let (host, bundled) = (folder.path().join("host.o"), folder.path().join("bundled.o"));
    let mut compile = Command::new("cc");
    compile.args(["-c", "-g", "-ffunction-sections", "-xc", "-", "-o"]).arg(&host);
    compile.write_stdin("int zero, one = 1; int sum(void) { return zero + one; }").unwrap();
    let targets = "-targets=host-x86_64-pc-linux-gnu,hip-amdgcn-amd-amdhsa--gfx90a";
    let mut bundle = Command::new("clang-offload-bundler-22");
    bundle.args(["-type=o", targets, "-input"]).arg(&host).args(["-input=/dev/null", "-output"]);
    bundle.arg(&bundled).unwrap();
    assert_same(&format!("--list --type=o --input={}", bundled.display()), b"");
    assert_same(&format!("--unbundle --type=o --input={} -{targets}", bundled.display()), b"");
}

#[test]
#[ignore = "needs llvm-offload-binary-22"]
fn extract_writes_what_llvm_offload_binary_does() {
    for path in ["bare-llvm22.offload", "hip-new-driver-llvm22.o", "openmp.o", "openmp-amdgcn"] {
        let input = testdata("llvm").join(path);
        let contents = |command: &mut Command| {
            let folder = tempfile::tempdir().unwrap();
            command.arg(&input).current_dir(&folder).unwrap();
            let files = files_under(folder.path());
            let mut contents: Vec<_> = files.iter().map(|file| fs::read(file).unwrap()).collect();
            contents.sort();
            contents
        };
        let theirs = contents(Command::new("llvm-offload-binary-22").arg("--image="));
        assert!(!theirs.is_empty() && contents(fatscope().args(["extract", "-o."])) == theirs);
    }
}
