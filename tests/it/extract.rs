//! `extract`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::bundler::section;
use crate::support::{Run, run, testdata};

type Files = BTreeMap<String, Vec<u8>>;

fn contents(folder: &Path) -> Files {
    let entries = fs::read_dir(folder).into_iter().flatten().map(Result::unwrap);
    let read = |entry: fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap_or_default())
    };
    entries.map(read).collect()
}

fn extract_to(folder: &Path, arguments: &[&str]) -> Run {
    run(&[&["extract", "--output", folder.to_str().unwrap()], arguments].concat())
}

fn extract(arguments: &[&str]) -> (Run, Files) {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("new/folder");
    let (run, files) = (extract_to(&folder, arguments), contents(&folder));
    assert_eq!(parent.path().join("new").exists(), !files.is_empty(), "an empty folder was left");
    (run, files)
}

fn names(files: &Files) -> String {
    files.keys().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn images_are_named_by_place_and_target() {
    let (run, files) = extract(&["cuda/zstd.o", "hip/rdc.a", "hip/multi-target.o"]);
    assert_eq!(
        names(&files),
        "multi-target.o.0.0.gfx11-generic.hsaco multi-target.o.0.1.gfx90a_xnack+.hsaco \
         multi-target.o.0.2.gfx90a_xnack-.hsaco multi-target.o.0.3.gfx942.hsaco \
         rdc.a-add-rdc.o.0.0.gfx1100.bc rdc.a-add-rdc.o.0.1.gfx90a.bc \
         rdc.a-rdc.o.0.0.gfx1100.bc rdc.a-rdc.o.0.1.gfx90a.bc \
         zstd.o.0.0.sm_80.cubin zstd.o.0.1.compute_90.ptx zstd.o.0.2.sm_90.cubin"
    );
    let stored = section("hip/rdc.o", "__CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa--gfx90a");
    assert_eq!(files["rdc.a-rdc.o.0.1.gfx90a.bc"], stored);
    assert_eq!((run.status, run.stdout.lines().count()), (0, 11));
    assert!(run.stderr.starts_with("wrote 11 images ("), "{}", run.stderr);
}

#[test]
fn compression_and_padding_leave_no_trace() {
    let images = |path| extract(&[path]).1.into_values().collect::<Vec<_>>();
    let plain = images("cuda/uncompressed.o");
    assert!(plain[0].starts_with(b"\x7fELF") && plain[1].ends_with(b"}\n\n"));
    assert!(images("cuda/zstd.o") == plain && images("cuda/lz4.o") == plain);
    let bundle = fs::read(testdata("hip/bare.hipfb")).unwrap();
    let unpacked = images("hip/bare.hipfb");
    assert!(unpacked.len() == 2 && bundle.ends_with(&unpacked[1]));
}

#[test]
fn every_image_of_every_fixture_is_written_the_same_for_any_number_of_threads() {
    let inputs = ["cuda", "hip", "llvm", "sycl", "--exclude=*.tsv"];
    let (run, files) = extract(&[&inputs[..], &["--jobs=1"]].concat());
    assert!(extract(&[&inputs[..], &["--jobs=8"]].concat()).1 == files);
    let (_, inventory) = crate::support::json(&inputs);
    let count =
        |value: &str| inventory["binaries"].to_string().matches(&format!("\"{value}\"")).count();
    let unusable = count("lto-ir") + count("gcc-offload-ir");
    assert_eq!(files.len(), count("stored_bytes") - unusable, "{}", run.stderr);
}

#[test]
fn a_filter_chooses_images_and_renames_none() {
    let (run, files) = extract(&["cuda/zstd.o", "hip/healthy.so", "--target=sm_90,gfx90a,sm_75"]);
    let expected = "healthy.so.0.1.gfx90a.hsaco healthy.so.1.1.gfx90a.hsaco zstd.o.0.2.sm_90.cubin";
    assert_eq!((run.status, &*names(&files)), (0, expected));
    assert!(run.stderr.contains("no image matches --target sm_75"), "{}", run.stderr);
}

#[test]
fn writing_nothing_is_explained_and_fails() {
    for (arguments, reason) in [
        (
            &["cuda/zstd.o", "--target=gfx90a"][..],
            "no image matches --target gfx90a; there is sm_80",
        ),
        (&["cuda/host-only.so"], "no device code was found"),
        (&["cuda/lto.o"], "1 image for lto_80 not written"),
        (&["llvm/gcc.o"], "only GCC can read its IR"),
        (&["hip/kpack/zstd/lib"], "loads device code from ../.kpack/"),
    ] {
        let (run, files) = extract(arguments);
        assert_eq!((run.status, files.len()), (1, 0), "{arguments:?}");
        let unwrapped = run.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(unwrapped.contains(reason), "{unwrapped}");
    }
}

#[test]
fn a_problem_gives_status_2_beside_what_could_be_read() {
    let (run, files) = extract(&["absent.so", "cuda/zstd.o"]);
    assert_eq!((run.status, files.len()), (2, 3));
    assert!(run.stderr.contains("error: absent.so"), "{}", run.stderr);
}

#[test]
fn names_that_differ_only_in_case_or_folder_stay_apart() {
    let inputs = tempfile::tempdir().unwrap();
    for path in ["a/K.cubin", "b/k.cubin"] {
        let path = inputs.path().join(path);
        fs::create_dir(path.parent().unwrap()).unwrap();
        fs::copy(testdata("cuda/abi7-sm_80.cubin"), path).unwrap();
    }
    let (_, files) = extract(&[inputs.path().to_str().unwrap()]);
    assert_eq!(names(&files), "K.cubin.0.0.sm_80.cubin k.cubin~2.0.0.sm_80.cubin");
}

#[test]
fn a_clash_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("zstd.o.0.2.sm_90.cubin"), "mine").unwrap();
    let before = contents(folder.path());
    let run = extract_to(folder.path(), &["cuda/zstd.o"]);
    assert_eq!((run.status, &*run.stdout, contents(folder.path())), (2, "", before));
    assert!(run.stderr.contains("zstd.o.0.2.sm_90.cubin already exists"), "{}", run.stderr);
    let into_file = extract_to(&folder.path().join("zstd.o.0.2.sm_90.cubin"), &["cuda/zstd.o"]);
    assert!(into_file.status == 2 && into_file.stderr.contains("not a directory"));
}

#[cfg(unix)]
mod unix {
    use std::process::{Command, Output, Stdio};

    use super::*;

    fn under_limit(limit: &str, input: &Path, folder: &Path) -> Output {
        let script = format!("ulimit {limit} && exec \"$0\" extract \"$1\" --output \"$2\"");
        let program = Path::new(env!("CARGO_BIN_EXE_fatscope"));
        Command::new("sh").args(["-c", &script]).args([program, input, folder]).output().unwrap()
    }

    #[test]
    fn a_link_is_not_followed() {
        let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let link = folder.path().join("zstd.o.0.0.sm_80.cubin");
        std::os::unix::fs::symlink(outside.path().join("victim"), link).unwrap();
        assert_eq!(extract_to(folder.path(), &["cuda/zstd.o"]).status, 2);
        assert_eq!((contents(folder.path()).len(), contents(outside.path()).len()), (1, 0));
    }

    #[test]
    fn a_failed_write_leaves_nothing() {
        let parent = tempfile::tempdir().unwrap();
        let output = under_limit("-f 2", &testdata("cuda/zstd.o"), &parent.path().join("out"));
        assert_eq!((output.status.code(), contents(parent.path()).len()), (Some(2), 0));
        assert!(String::from_utf8_lossy(&output.stderr).contains("nothing was written"));
    }

    #[test]
    fn many_images_need_few_descriptors() {
        let parent = tempfile::tempdir().unwrap();
        let (input, folder) = (parent.path().join("many"), parent.path().join("out"));
        fs::write(&input, crate::bundler::bundle_of("@gfx90a @gfx942").repeat(1000)).unwrap();
        assert!(under_limit("-n 64", &input, &folder).status.success());
        assert_eq!(contents(&folder).len(), 2000);
    }

    #[test]
    fn a_signal_to_stop_leaves_nothing() {
        use std::os::unix::process::ExitStatusExt;
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("out");
        // Standard input stays open, so the scan cannot end before the signal.
        let mut child = Command::new(env!("CARGO_BIN_EXE_fatscope"))
            .args(["extract", "-", "--output"])
            .args([&folder, &testdata("cuda/zstd.o")])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let _open = child.stdin.take();
        while contents(&folder).is_empty() {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        // Not SIGINT, which is ignored where the tests run in a shell's background.
        Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
        assert_eq!((child.wait().unwrap().signal(), folder.exists()), (Some(15), false));
    }
}

#[test]
fn a_kernel_picks_the_images_that_hold_it_under_the_numbers_that_list_gives() {
    let (run, files) = extract(&["hip/healthy.so", "--kernel", "add_one", "--target", "gfx90a"]);
    let listing = crate::support::json(&["hip/healthy.so", "--kernels"]).1;
    let binary = &listing["binaries"][0];
    let image = &binary["units"][1]["images"][1];
    let kernel = &binary["kernels"][image["kernels"][0].as_u64().unwrap() as usize];
    assert!(image["target"] == "gfx90a" && kernel.as_str().unwrap().contains("add_one"));
    assert_eq!((run.status, &*names(&files)), (0, "healthy.so.1.1.gfx90a.hsaco"));

    let narrowed = ["hip/healthy.so", "--kernel", "add_one", "--images", "--format", "tsv"];
    assert!(crate::support::run(&narrowed).stdout.contains("healthy.so\t1\tgfx90a"));

    let (run, files) = extract(&["hip/healthy.so", "--kernel", "absent"]);
    assert!(run.status == 1 && files.is_empty() && run.stderr.contains("no kernel matches"));
}

#[test]
fn a_uri_names_the_bytes_that_extract_writes() {
    let project = crate::support::Project::new();
    project.copy("hip/healthy.so", "a #1.so").copy("hip/ccob-v3.o", "packed.o");
    let listing = project.run("list --format uri 'a #1.so' packed.o");
    assert!(listing.stderr.contains("no URI for 2 images"), "{}", listing.stderr);
    let (library, files) =
        (fs::read(testdata("hip/healthy.so")).unwrap(), extract(&["hip/healthy.so"]).1);
    assert_eq!(listing.stdout.lines().count(), files.len());
    for (line, image) in listing.stdout.lines().zip(files.values()) {
        let range = line.split_once(" file://a%20%231.so#offset=").unwrap().1;
        let (offset, size) = range.split_once("&size=").unwrap();
        assert_eq!(&library[offset.parse().unwrap()..][..size.parse().unwrap()], image);
    }
}
