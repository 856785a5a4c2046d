//! File system images and self-extracting installers.

use super::build::*;
use super::{CODE, Scene, assert_problem, events, problems};

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/testdata/packages/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn files_of_fixtures() -> Vec<String> {
    let large: String = (1..=1200).map(|number| format!("{number}\n")).collect();
    let large = super::summary(&[CODE, large.as_bytes()].concat());
    let events = [
        "alias x|lib/large.o x|twin.o",
        "alias x|link.o x|lib/small.o",
        "file x|lib/small.o CODE",
        &format!("file x|twin.o {large}"),
        "passed x|notes.txt",
    ];
    events.map(String::from).to_vec()
}

#[test]
fn squashfs_and_sif_give_their_files() {
    let mut expected = files_of_fixtures();
    assert_eq!(events("x", &fixture("plain.sqsh")), expected);
    expected.insert(2, "file x|extra.o CODE".into());
    assert_eq!(events("x", &fixture("gzip.sif")), expected);
}

#[test]
fn a_cut_image_is_a_problem() {
    for name in ["plain.sqsh", "gzip.sif"] {
        let bytes = fixture(name);
        for length in (48..bytes.len()).step_by(97).chain([bytes.len() - 1]) {
            assert!(!problems(events("x", &bytes[..length])).is_empty(), "{name} {length}");
        }
    }
}

/// The tables are the last few hundred bytes. Stored plainly they have no checksum, so a name may
/// change, but no file may vanish unreported.
#[test]
fn damaged_tables_lose_no_file_in_silence() {
    let whole = fixture("plain.sqsh");
    for at in (32..96).chain(whole.len() - 450..whole.len()) {
        for flip in [0x01, 0xff] {
            let mut bytes = whole.clone();
            bytes[at] ^= flip;
            let events = events("x", &bytes);
            let named = events.iter().filter(|event| event.contains(" x|")).count();
            assert!(named >= 5 || !problems(events.clone()).is_empty(), "{at}: {events:#?}");
        }
    }
}

#[test]
fn endless_tables_are_refused() {
    let mut bytes = fixture("plain.sqsh");
    let start = bytes.len() as u64;
    bytes[64..72].copy_from_slice(&start.to_le_bytes());
    bytes.extend([0x01, 0x80, 0x00].repeat(1000));
    let mut scene = Scene::with(&[("x", &bytes)]);
    scene.limits.members = 1000;
    assert_problem(&scene.walk(&["x"]), "the SquashFS tables are too large");
}

#[test]
fn the_layers_of_an_oci_sif_are_stacked() {
    let (lower, upper) = (fixture("lower.sqsh"), fixture("upper.sqsh"));
    let image = oci_sif(&[&lower, &upper], "application/vnd.sylabs.image.layer.v1.squashfs");
    let expected = [
        "file x|kept/lower.o CODE of the lower layer",
        "file x|kept/upper.o CODE of the upper layer",
        "file x|opaque/upper.o CODE of the upper layer",
        "file x|replaced.o CODE of the upper layer",
    ];
    assert_eq!(events("x", &image), expected);
    let mut changed = image.clone();
    changed[memchr::memmem::rfind(&image, b"upper layer").unwrap()] ^= 1;
    assert_problem(&events("x", &changed), "does not match its digest");
    let overlay = oci_sif(&[b"ext3"], "application/vnd.sylabs.image.layer.v1.ext3");
    assert_problem(&events("x", &overlay), "an ext3 overlay is not supported");
}

/// Under a digest that matches, since that would otherwise catch it all.
#[test]
fn a_layer_with_damaged_attributes_loses_no_file_of_its_own_in_silence() {
    let whole = fixture("upper.sqsh");
    for at in whole.len() - 150..whole.len() {
        let mut layer = whole.clone();
        layer[at] ^= 0xff;
        let events = events("x", &oci_sif(&[&layer], "squashfs"));
        assert!(events.len() == 3 || !problems(events.clone()).is_empty(), "{at}: {events:#?}");
    }
}

fn script(text: &str, parts: &[&[u8]]) -> Vec<u8> {
    [b"#!/bin/sh\n", text.as_bytes(), &parts.concat()].concat()
}

#[test]
fn an_installer_gives_the_files_of_its_archives() {
    let (first, second) = (gzip(&tar(&[("a.so", CODE)])), tar(&[("b.so", CODE)]));
    let (a, b) = ("file x|a.so CODE", "file x|b.so CODE");
    assert_eq!(events("x", &script("tail -n +4 $0 | tar xz\nexit\n", &[&first])), [a]);

    let sizes = format!("# Makeself\nfilesizes=\"{} {}\"\n", first.len(), second.len());
    let makeself = script(&sizes, &[&first, &second]);
    assert_eq!(events("x", &makeself), [a, b]);
    assert_problem(&events("x", &makeself[..makeself.len() - 1]), "shorter than its script says");
    assert_problem(&events("x", &script(&sizes, &[b"Salted__\0"])), "encrypted");

    let conda = b"\x7fELF\0 with the word ustar in it".repeat(20);
    assert_eq!(events("x", &script("@@END_HEADER@@\n", &[&conda, &second])), [b]);
    assert_problem(&events("x", &script("@@END_HEADER@@\n", &[&conda])), "before its packages");

    let decompressor = [&gzip(b"\x7fELF")[..], b"\n"].concat();
    let line = 3 + decompressor.iter().filter(|&&byte| byte == b'\n').count();
    let driver = script(&format!("skip={line}\n"), &[&decompressor, &xz(&second)]);
    assert_eq!(events("x", &driver), [b]);
}

#[test]
fn other_scripts_are_passed_over() {
    for text in ["filesizes=\"$sizes\" # Makeself\n", "@@END_HEADER@@\n", "echo '\0'\n"] {
        assert_eq!(events("x", &tar(&[("run", &script(text, &[]))])), ["passed x|run"]);
    }
}

#[test]
fn a_one_file_program_gives_its_files_and_links() {
    let archive = pyinstaller_archive(&[("p/a.so", CODE), ("a.so -> p/a.so", b"")]);
    let program = [fixture("../cuda/host-only.so"), archive].concat();
    assert_eq!(events("x", &program), ["alias x|a.so x|p/a.so", "file x|p/a.so CODE"]);
}
