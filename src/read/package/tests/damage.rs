//! Damage is always a problem; mere oddities never are.

use super::build::*;
use super::{CODE, Scene, assert_problem, events, problems};

const FILES: Files<'_> = &[("a.so", b"CODE of the first"), ("n.txt", b"text"), ("b.so", b"CODE2")];

#[test]
fn every_truncation_of_every_package_is_a_problem() {
    let scene = Scene::with(&[]);
    for (name, pack) in PACKERS {
        let package = pack(FILES);
        // The uncompressed images are mostly padding, and share their reader with the plain tar.
        let step = if package.len() > 5000 { 32 } else { 1 };
        for length in (0..package.len()).step_by(step) {
            // The magic alone is a valid static library with no members.
            if *name == "libx.a" && length == 8 {
                continue;
            }
            scene.write(name, &package[..length]);
            assert!(!problems(scene.walk(&[name])).is_empty(), "{name} cut to {length}");
        }
    }
}

#[test]
fn a_truncated_package_is_a_problem_inside_a_healthy_one() {
    let scene = Scene::with(&[]);
    for (name, pack) in PACKERS {
        let package = pack(FILES);
        for length in (9..package.len()).step_by(37) {
            scene.write("x", &zip(&[(name, &package[..length]), ("z.so", CODE)], DEFLATE));
            let events = scene.walk(&["x"]);
            assert_problem(&events, &format!("x|{name}"));
            assert!(events.contains(&"file x|z.so CODE".to_owned()));
        }
    }
}

#[test]
fn a_changed_byte_is_a_problem_or_loses_nothing() {
    let scene = Scene::with(&[]);
    // These have no checksum over their members' bytes.
    let unchecked = ["x.tar", "libx.a", "docker.tar", "oci.tar"];
    for (name, pack) in PACKERS.iter().filter(|(name, _)| !unchecked.contains(name)) {
        let mut package = pack(FILES);
        for at in 0..package.len() {
            for bit in [0x01, 0x20] {
                package[at] ^= bit;
                scene.write(name, &package);
                let events = scene.walk(&[name]);
                let noticed = !problems(events.clone()).is_empty();
                let found = |file| events.iter().any(|event| event.ends_with(file));
                let whole = found("|a.so CODE of the first") && found("|b.so CODE2");
                assert!(noticed || whole, "{name} at {at}: {events:#?}");
                package[at] ^= bit;
            }
        }
    }
}

fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = memchr::memmem::find(bytes, old).unwrap();
    [&bytes[..at], new, &bytes[at + old.len()..]].concat()
}

#[test]
fn an_unwanted_members_checksum_is_checked_and_its_neighbours_are_visited() {
    let damaged = replaced(&zip(FILES, STORED), b"text", b"test");
    let expected = [
        "file x|a.so CODE of the first",
        "file x|b.so CODE2",
        "problem x|n.txt damaged: its CRC-32 checksum does not match",
    ];
    assert_eq!(events("x", &damaged), expected);
}

#[test]
fn a_damaged_or_blank_tar_header_is_not_the_end() {
    let archive = tar(FILES);
    assert_problem(&events("x", &replaced(&archive, b"a.so", b"c.so")), "bad checksum");
    assert_problem(&events("x", &replaced(&archive, b"b.so", b"c.so")), "bad checksum");
    let mut blank = archive;
    blank[1024..1536].fill(0);
    assert_problem(&events("x", &blank), "blank header");
}

#[test]
fn a_zip_cut_just_after_a_stored_zip_is_not_taken_for_that_one() {
    let inner = zip(&[("a.so", CODE)], STORED);
    let outer = zip(&[("inner.zip", &inner), ("b.so", CODE)], STORED);
    let end = memchr::memmem::find(&outer, &inner).unwrap() + inner.len();
    assert_problem(&events("x", &outer[..end]), "central directory is missing");
}

#[test]
fn a_hard_link_to_nothing_is_a_problem() {
    assert_problem(&events("x", &tar(&[("a.so => gone.so", b"")])), "hard link to gone.so");
}

#[test]
fn impostors_and_unsupported_packages_are_named_for_what_they_are() {
    let lfs = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";
    let cases: Files<'_> = &[
        ("an empty file", b""),
        ("a Git LFS pointer", lfs),
        ("an HTML page", b"\n<!DOCTYPE html><title>404</title>"),
        ("XML error page", b"<?xml version=\"1.0\"?>\n<Error><Code>AccessDenied</Code></Error>"),
        ("neither a binary nor a package", b"#!/usr/bin/env python3\n"),
        ("first bytes of a package", b"!<ar"),
        ("a 7z archive is not supported", b"7z\xbc\xaf\x27\x1c\0\x04"),
        ("LZ4 compression is not supported", b"\x04\x22\x4d\x18\x64\x40"),
        ("zip compression method 14", &zip(FILES, 14)),
    ];
    for (text, bytes) in cases {
        assert_problem(&events("x", bytes), text);
    }
    let nested =
        events("x", &gzip(&tar(&[("libx.so.1", lfs), ("photo.png", lfs), ("empty", b"")])));
    assert_problem(&nested, "x|libx.so.1 a Git LFS pointer");
}

#[test]
fn an_encrypted_zip_member_is_a_problem() {
    let mut archive = zip(&[("a.so", CODE)], STORED);
    let directory = memchr::memmem::find(&archive, b"PK\x01\x02").unwrap();
    archive[directory + 8] |= 1;
    assert_problem(&events("x", &archive), "encrypted");
}

#[test]
fn odd_data_in_a_healthy_package_is_no_problem() {
    let mut manual = gzip(&b"text ".repeat(9000));
    manual.pop();
    let files: Files<'_> = &[
        ("man/x.1.gz", &manual),
        ("noise.bin", b"\x1f\x8b\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"),
        ("lists/Packages.lz4", b"\x04\x22\x4d\x18\x64\x40"),
        ("._x.jar", b"\0\x05\x16\x07\0\x02\0\0"),
        ("web/manifest.json", br#"{"name": "app"}"#),
        ("lib/libpthread.a", b"!<arch>\n"),
        ("empty.zip", &zip(&[], STORED)),
        ("empty.tar.gz", &gzip(&tar(&[]))),
    ];
    for (name, pack) in PACKERS {
        assert_eq!(problems(events("x", &pack(files))), [""; 0], "{name}");
    }
}

#[test]
fn a_broken_archive_among_tests_is_skipped_unless_it_may_hold_code() {
    let text = tar(&[("n.txt", b"text")]);
    let skipped = events("x", &tar(&[("lib/test/cut.tar", &text[..1024])]));
    assert!(skipped.contains(&"excluded x|lib/test/cut.tar".to_owned()), "{skipped:?}");
    assert_eq!(problems(skipped), [""; 0]);

    let cases: Files<'_> = &[
        ("lib/cut.tar", &text[..1024]),
        ("lib/test/code.tar", &tar(FILES)[..1024]),
        ("lib/test/cut.whl", &zip(FILES, DEFLATE)[..50]),
    ];
    for &(name, bytes) in cases {
        assert_problem(&events("x", &tar(&[(name, bytes)])), name);
    }
}
