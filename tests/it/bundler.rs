//! `--list` and `--unbundle`, against what clang-offload-bundler 22 is known to do.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol};

use crate::support::{fatscope, run, testdata};

const GFX: &str = "hip-amdgcn-amd-amdhsa--gfx";
const USUAL_IDS: &str = "hipv4-amdgcn-amd-amdhsa--gfx90a\nhipv4-amdgcn-amd-amdhsa--gfx1100\n\
    host-x86_64-unknown-linux-gnu-\n";

#[derive(Debug, PartialEq)]
pub struct Answer {
    pub status: Option<i32>,
    pub stdout: String,
    /// Without the program's name.
    pub stderr: String,
    pub files: Vec<Option<Vec<u8>>>,
}

/// Runs `command` with an `--output` for each target. `@gfx` in `line` abbreviates a HIP ID.
pub fn answer(mut command: Command, line: &str, input: &[u8]) -> Answer {
    let folder = tempfile::tempdir().unwrap();
    let line = line.replace("@gfx", GFX);
    let targets = line.split(' ').find_map(|word| word.strip_prefix("--targets="));
    let count = targets.map_or(0, |list| list.split(',').count());
    let outputs: Vec<_> = (0..count).map(|index| folder.path().join(index.to_string())).collect();
    for output in &outputs {
        command.arg("--output").arg(output);
    }
    let output = command.args(line.split(' ')).write_stdin(input).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let messages = stderr.lines().map(|line| line.split_once(": ").map_or(line, |(_, rest)| rest));
    Answer {
        status: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: messages.collect::<Vec<_>>().join("\n"),
        files: outputs.iter().map(|path| fs::read(path).ok()).collect(),
    }
}

fn ours(line: &str, input: &[u8]) -> Answer {
    answer(fatscope(), line, input)
}

fn listed(file_type: &str, path: &str) -> String {
    let answer = ours(&format!("--list --type={file_type} --input={path}"), b"");
    assert_eq!((answer.status, &*answer.stderr), (Some(0), ""), "{path}");
    answer.stdout
}

fn unbundled(flags: &str, input: &[u8]) -> Vec<Vec<u8>> {
    let answer = ours(&format!("--unbundle {flags}"), input);
    assert_eq!((answer.status, &*answer.stderr), (Some(0), ""), "{flags}");
    answer.files.into_iter().map(Option::unwrap).collect()
}

fn fixture(path: &str) -> Vec<u8> {
    fs::read(testdata(path)).unwrap()
}

pub fn section(path: &str, name: &str) -> Vec<u8> {
    let bytes = fixture(path);
    object::File::parse(&*bytes).unwrap().section_by_name(name).unwrap().data().unwrap().to_vec()
}

/// A binary bundle in which each entry holds its own ID.
pub fn bundle_of(ids: &str) -> Vec<u8> {
    let ids = ids.replace("@gfx", GFX);
    let ids: Vec<_> = ids.split(' ').collect();
    let mut bundle = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &(ids.len() as u64).to_le_bytes()].concat();
    let mut offset = 32 + ids.iter().map(|id| 24 + id.len()).sum::<usize>();
    for id in &ids {
        bundle.extend(
            [offset, id.len(), id.len()].map(|field| (field as u64).to_le_bytes()).concat(),
        );
        bundle.extend(id.bytes());
        offset += id.len();
    }
    [bundle, ids.concat().into_bytes()].concat()
}

#[test]
fn every_type_lists_its_entries() {
    for file_type in ["i", "ii", "cui"] {
        let expected = format!("host-x86_64-unknown-linux-gnu-\n{GFX}90a\n");
        assert_eq!(listed(file_type, &format!("hip/types/bundle.{file_type}")), expected);
    }
    for file_type in ["hipi", "s", "ll"] {
        let expected = format!("{GFX}1100\n{GFX}90a\n");
        assert_eq!(listed(file_type, &format!("hip/types/bundle.{file_type}")), expected);
    }
    assert_eq!(listed("bc", "hip/types/bundle.bc"), format!("{GFX}90a\n{GFX}1100\n"));
    let sections = format!("{GFX}1100\n{GFX}90a\nhost-x86_64-pc-linux-gnu-\n");
    assert_eq!(listed("o", "hip/rdc.o"), sections);
    assert_eq!(listed("a", "hip/rdc.a"), sections);
    assert_eq!(listed("o", "cuda/host-only.so"), "");
}

#[test]
fn a_large_bundle_is_listed_in_the_order_of_llvms_hash_table() {
    let ids = |processors: &str, separator| {
        processors.split(' ').map(|name| format!("{GFX}{name}")).collect::<Vec<_>>().join(separator)
    };
    let stored =
        "900 902 904 906 908 909 90a 90c 942 950 1010 1011 1012 1030 1031 1032 1100 1101 1102 1103";
    let hashed =
        "902 900 908 950 1101 1100 1102 909 90c 1031 1011 906 1030 904 1103 90a 1012 1010 1032 942";
    let answer = ours("--list --type=bc --input=-", &bundle_of(&ids(stored, " ")));
    assert_eq!(answer.stdout, ids(hashed, "\n") + "\n");
}

#[test]
fn what_the_bundler_overlooks_lists_each_id_once() {
    let files = "bare.hipfb ccob-v2-zlib.hipfb ccob-v3.hipfb ccob-v3.o ccob-v3.so healthy.so \
        healthy.a embedded-bundle.so windows/fill.obj windows/kernels.dll";
    let devices =
        |ids: &str| Vec::from_iter(ids.lines().map(|id| id.replace("gnu-", "").replace("--", "-")));
    for file in files.split_whitespace() {
        let mut ids = devices(&listed("o", &format!("hip/{file}")));
        ids.sort();
        assert_eq!(ids[..2], ["hipv4-amdgcn-amd-amdhsa-gfx1100", "hipv4-amdgcn-amd-amdhsa-gfx90a"]);
        assert!(ids.len() == 3 && ids[2].starts_with("host-x86_64"), "{file}: {ids:?}");
    }
    for library in ["hip/healthy.so", "hip/ccob-v3.so"] {
        let dumped = section(library, ".hip_fatbin");
        assert_eq!(ours("--list --type=o --input=-", &dumped).stdout, USUAL_IDS);
    }
    let other = ours("--list --type=o --input=cuda/healthy.so", b"");
    assert_eq!((other.status, &*other.stdout), (Some(0), ""));
    assert!(other.stderr.contains("try `fatscope list`"), "{other:?}");
}

#[test]
fn flags_take_every_spelling() {
    let folder = tempfile::tempdir().unwrap();
    let (outer, inner) = (folder.path().join("outer"), folder.path().join("inner"));
    fs::write(&outer, format!("-type o\n\"@{}\"", inner.display())).unwrap();
    fs::write(&inner, "'--list' --input=hip/bare.hipfb\r\n").unwrap();
    assert_eq!(run(&[&format!("@{}", outer.display())]).stdout, USUAL_IDS);
    for line in [
        "-input hip/bare.hipfb -type o -list",
        "--type=i --verbose --type=o --bundle-align=4096 --list=true --input=-",
    ] {
        assert_eq!(ours(line, &fixture("hip/bare.hipfb")).stdout, USUAL_IDS, "{line}");
    }
    let deprecated = ours("-list -type=o -inputs=hip/bare.hipfb", b"");
    assert_eq!(deprecated.stdout, USUAL_IDS);
    assert_eq!(deprecated.stderr, "warning: -inputs is deprecated, use -input instead");
}

#[cfg(unix)]
#[test]
fn a_link_with_the_bundlers_name_is_the_bundler() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["clang-offload-bundler", "clang-offload-bundler-22", "clang-offload-bundler.exe"] {
        let link = folder.path().join(name);
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_fatscope"), &link).unwrap();
        let listing =
            answer(Command::new(&link), "-list -type=o -input=-", &fixture("hip/bare.hipfb"));
        assert_eq!(listing.stdout, USUAL_IDS);
        let message = format!("{name}: for the --type option: must be specified at least once!\n");
        Command::new(&link).assert().code(1).stderr(message);
    }
}

/// Command lines that the bundler refuses, with its words.
pub const MISUSE: &[(&str, &str)] = &[
    ("--list --input=x", "for the --type option: must be specified at least once!"),
    ("--list --type=o", "error: only one input file supported for -list"),
    ("--list --type=o --input=x", "error: 'x': No such file or directory"),
    ("--list --type=x --input=hip/rdc.o", "error: 'x': invalid file type specified"),
    ("--list --type=o --input=x -targets=y", "error: -targets option is invalid for -list"),
    ("--list --type=o --input=x --output=y", "error: -outputs option is invalid for -list"),
    ("--list --unbundle --type=o", "error: -unbundle and -list cannot be used together"),
    (
        "--list --type=o --input=x --inputs=y",
        "error: -inputs and -input cannot be used together, use only -input instead",
    ),
    ("--unbundle --type=o --input=x", "error: no output file specified!"),
    (
        "--unbundle --type=o --input=x --output=y",
        "error: for the --targets option: must be specified at least once!",
    ),
    (
        "--unbundle --type=o --targets=@gfx90a",
        "error: only one input file supported in unbundling mode",
    ),
    (
        "--unbundle --type=o --input=x --targets=@gfx90a --output=y",
        "error: number of output files and targets should match in unbundling mode",
    ),
    (
        "--unbundle --type=o --input=x --targets=@gfx90a,@gfx90a",
        "error: Duplicate targets are not allowed",
    ),
    (
        "--unbundle --type=o --input=x --targets=@gfx90a --check-input-archive",
        "error: -check-input-archive can only be used for unbundling archives (-type=a)",
    ),
    (
        "--unbundle --type=o --input=x --targets=a-b-c-d-e",
        "error: invalid target 'a-b-c-d-e', unknown offloading kind 'a', \
         unknown target triple 'b-c-d-e'",
    ),
    (
        "--unbundle --type=o --input=x --targets=host-x86_64-pc-linux-gnu,host-i386-pc-linux-gnu",
        "error: expecting exactly one host target but got 2",
    ),
    (
        "--unbundle --type=o --input=x --targets=@gfx90a:xnack+,@gfx90a",
        "error: Cannot bundle inputs with conflicting targets: 'hip-amdgcn-amd-amdhsa--gfx90a' \
         and 'hip-amdgcn-amd-amdhsa--gfx90a:xnack+'",
    ),
    (
        "--unbundle --type=o --input=hip/rdc.o --targets=@gfx908,@gfx90a,@gfx900,@gfx906",
        "error: Can't find bundles for hip-amdgcn-amd-amdhsa--gfx900, \
         hip-amdgcn-amd-amdhsa--gfx906, and hip-amdgcn-amd-amdhsa--gfx908",
    ),
    (
        "--unbundle --type=a --input=hip/rdc.a --targets=@gfx900",
        "error: no compatible code object found for the target 'hip-amdgcn-amd-amdhsa--gfx900' \
         in heterogeneous archive library: hip/rdc.a",
    ),
];

#[test]
fn misuse_gets_the_bundlers_message_and_status() {
    for (line, message) in MISUSE {
        let answer = ours(line, b"");
        assert_eq!((answer.status, &*answer.stderr), (Some(1), *message), "{line}");
    }
    let bundling = ours("--type=o --input=hip/bare.hsaco --targets=@gfx90a", b"");
    assert!(bundling.stderr.contains("does not create bundles"), "{bundling:?}");
    assert_eq!((bundling.status, bundling.files), (Some(1), vec![None]));
}

pub const MATCHING_ENTRIES: &str = "@gfx90a:xnack+ @gfx90a:xnack- @gfx942 @gfx11-generic \
    @gfx1030 openmp-amdgcn-amd-amdhsa--gfx908 host-x86_64-unknown-linux-gnu-";

/// What is asked for, and how the ID of the entry that answers ends.
pub const MATCHES: &[(&str, Option<&str>)] = &[
    ("@gfx90a:sramecc+:xnack+", Some("gfx90a:xnack+")),
    ("@gfx90a:xnack-:sramecc+", Some("gfx90a:xnack-")),
    ("@gfx90a", None),
    ("@gfx942:xnack-", Some("gfx942")),
    ("hipv4-amdgcn-amd-amdhsa-unknown-gfx942", Some("gfx942")),
    ("@gfx940", None),
    ("@gfx1030:xnack+", None),
    ("@gfx1100", None),
    ("@gfx11-generic", Some("gfx11-generic")),
    ("@gfx908", None),
    ("@gfx908 --hip-openmp-compatible", Some("gfx908")),
    ("openmp-amdgcn-amd-amdhsa--gfx942 --hip-openmp-compatible", Some("gfx942")),
    ("host-x86_64-unknown-linux-gnu", Some("linux-gnu-")),
    ("host-x86_64-pc-linux-gnu", None),
];

#[test]
fn the_request_plays_the_device() {
    for (request, ending) in MATCHES {
        let line = format!("--unbundle --type=bc --input=- --targets={request}");
        let answer = ours(&line, &bundle_of(MATCHING_ENTRIES));
        match (ending, &answer.files[0]) {
            (Some(ending), Some(file)) => assert!(file.ends_with(ending.as_bytes()), "{request}"),
            (None, None) => assert_eq!(answer.status, Some(1)),
            _ => panic!("{request}: {answer:?}"),
        }
    }
}

#[test]
fn what_the_bundler_gets_wrong_is_answered() {
    let old = bundle_of("host-x86_64-unknown-linux hip-amdgcn-amd-amdhsa-gfx941 @gfx940");
    let targets = "host-x86_64-unknown-linux,@gfx940,hip-amdgcn-amd-amdhsa-gfx941";
    let files = unbundled(&format!("--type=o --input=- --targets={targets}"), &old);
    for (file, ending) in files.iter().zip(["linux", "gfx940", "gfx941"]) {
        assert!(file.ends_with(ending.as_bytes()), "{ending}");
    }
}

#[test]
fn every_wrapping_of_a_bundle_gives_its_image() {
    let image =
        |path| unbundled(&format!("--type=o --input={path} --targets=@gfx90a"), b"").remove(0);
    let plain = image("hip/bare.hipfb");
    assert!(plain.starts_with(b"\x7fELF"));
    assert!(memchr::memmem::find(&fixture("hip/bare.hipfb"), &plain).is_some());
    // Separate compilations of one source, which differ only in their unit's ID.
    for path in ["hip/embedded-bundle.so", "hip/ccob-v3.hipfb", "hip/ccob-v3.o"] {
        assert!(image(path)[..64] == plain[..64] && image(path).len() == plain.len(), "{path}");
    }
    assert!(image("hip/ccob-v1-zlib.hipfb") == image("hip/ccob-v3-zlib.hipfb"));
    let text = unbundled("--type=s --input=hip/types/bundle.s --targets=@gfx90a", b"").remove(0);
    let text = String::from_utf8(text).unwrap();
    assert!(text.contains("gfx90a") && !text.contains("gfx1100") && !text.contains("BUNDLE"));
}

#[test]
fn several_bundles_for_a_target_are_left_to_extract() {
    let answer = ours("--unbundle --type=o --input=hip/healthy.so --targets=@gfx90a", b"");
    assert_eq!((answer.status, &answer.files), (Some(1), &vec![None]));
    assert!(answer.stderr.contains("`fatscope extract`"), "{answer:?}");
}

#[test]
fn the_host_entry_is_the_object_without_its_bundle() {
    let host = unbundled("--type=o --input=hip/rdc.o --targets=host-x86_64-pc-linux-gnu", b"");
    let contents = |bytes: &[u8]| {
        let file = object::File::parse(bytes).unwrap();
        let sections = file.sections().map(|section| section.name().unwrap().to_owned());
        let symbols = file.symbols().map(|symbol| symbol.name().unwrap().to_owned());
        let code = file.section_by_name(".text").unwrap().data().unwrap().to_vec();
        (sections.chain(symbols).collect::<Vec<_>>(), code)
    };
    let (mut names, code) = contents(&fixture("hip/rdc.o"));
    names.retain(|name| !name.starts_with("__CLANG_OFFLOAD_BUNDLE__"));
    assert_eq!(contents(&host[0]), (names, code));
}

#[test]
fn clangs_driver_gets_a_finished_object_back_whole() {
    let flags = "--type=o --allow-missing-bundles --targets=host-x86_64-unknown-linux-gnu,@gfx942";
    let files = unbundled(&format!("{flags} --input=hip/multi-target.o"), b"");
    assert_eq!(files, [fixture("hip/multi-target.o"), Vec::new()]);
    let flags = "--type=a --allow-missing-bundles --targets=@gfx90a --input=hip/healthy.a";
    assert_eq!(unbundled(flags, b""), [b"!<arch>\n"]);
}

#[test]
fn an_archive_gives_an_indexed_archive_for_each_target() {
    let flags = "--type=a --check-input-archive --input=hip/rdc.a --targets=@gfx90a";
    let bytes = unbundled(flags, b"").remove(0);
    let archive = ArchiveFile::parse(&*bytes).unwrap();
    let members: Vec<_> = archive.members().map(Result::unwrap).collect();
    let names: Vec<_> = members.iter().map(|member| member.name()).collect();
    let expected = [format!("rdc-{GFX}90ardc.bc"), format!("add-rdc-{GFX}90aadd-rdc.bc")];
    assert_eq!(names, expected.each_ref().map(String::as_bytes));
    let stored = section("hip/rdc.o", &format!("__CLANG_OFFLOAD_BUNDLE__{GFX}90a"));
    assert_eq!(members[0].data(&*bytes).unwrap(), stored);
    let mut symbols = archive.symbols().unwrap().unwrap().map(Result::unwrap);
    let add_one = symbols.find(|symbol| symbol.name() == b"add_one").unwrap();
    assert_eq!(archive.member(add_one.offset()).unwrap().name(), names[1]);
}

#[test]
fn a_thin_archive_is_read_through_its_members() {
    let folder = tempfile::tempdir().unwrap();
    let member = bundle_of("@gfx90a");
    fs::write(folder.path().join("x.o"), &member).unwrap();
    let thin = folder.path().join("thin.a");
    fs::write(&thin, [b"!<thin>\n", &archive_of(&member)[8..68]].concat()).unwrap();
    assert_eq!(listed("a", thin.to_str().unwrap()), format!("{GFX}90a\n"));
}

/// An archive of one member.
pub fn archive_of(member: &[u8]) -> Vec<u8> {
    let header =
        format!("!<arch>\n{:16}{:<12}{1:<6}{1:<6}{:<8}{:<10}`\n", "x.o/", 0, 644, member.len());
    [header.as_bytes(), member, &b"\n"[..member.len() % 2]].concat()
}

#[test]
fn conflicting_ids_in_an_archive_are_refused_on_request() {
    let archive = archive_of(&bundle_of("@gfx90a @gfx90a:xnack+"));
    let line = "--unbundle --type=a --input=- --targets=@gfx90a";
    assert_eq!(ours(line, &archive).status, Some(0));
    let checked = ours(&format!("{line} --check-input-archive"), &archive);
    assert!(checked.status == Some(1) && checked.stderr.contains("x.o: conflicting TargetIDs"));
}

#[test]
fn damage_is_an_error_that_names_the_file() {
    for path in
        ["bare.hipfb", "ccob-v3.hipfb", "ccob-v1-zlib.hipfb", "rdc.o", "healthy.so", "rdc.a"]
    {
        let whole = fixture(&format!("hip/{path}"));
        for length in [20, 40, 100, whole.len() / 2, whole.len() - 9] {
            let answer = ours("--list --type=o --input=-", &whole[..length]);
            assert_eq!(answer.status, Some(1), "{path} cut to {length}");
            assert!(answer.stderr.starts_with("error: '-': "), "{answer:?}");
        }
    }
    let mut altered = fixture("hip/ccob-v3.hipfb");
    altered[24] ^= 1;
    let answer = ours("--unbundle --type=o --input=- --targets=@gfx90a", &altered);
    assert!(answer.stderr.ends_with("do not match their hash") && answer.files == [None]);
}

#[test]
fn an_id_stays_plain_text() {
    let marked = |mark| format!("\n# __CLANG_OFFLOAD_BUNDLE____{mark}__ ::error \x1b[2J\n");
    let answer = ours("--list --type=d --input=-", (marked("START") + &marked("END")).as_bytes());
    assert_eq!(answer.stdout, "\\::error \\u{1b}[2J\n");
}

/// Every file under `folder`.
pub fn files_under(folder: &Path) -> Vec<std::path::PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}
