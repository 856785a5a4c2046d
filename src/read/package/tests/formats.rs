//! Healthy packages.

use super::build::*;
use super::{CODE, Scene, assert_problem, events, summary};
use crate::pattern::Pattern;

#[test]
fn every_package_type_hands_out_its_files_without_its_wrapping() {
    let large: Vec<u8> =
        CODE.iter().copied().chain((0..3_000_000u32).map(|n| (n / 999) as u8)).collect();
    for (name, pack) in PACKERS {
        let package = pack(&[("lib/a.so", CODE), ("notes.txt", b"text"), ("lib/b.so", &large)]);
        let event = if name.ends_with(".a") { "object" } else { "file" };
        let expected = [
            format!("{event} blob|lib/a.so CODE"),
            format!("{event} blob|lib/b.so {}", summary(&large)),
            "passed blob|notes.txt".to_owned(),
        ];
        assert_eq!(events("blob", &package), expected, "{name}");
    }
}

#[test]
fn packages_nest_in_any_order() {
    for (outer_name, outer) in PACKERS {
        for (inner_name, inner) in PACKERS {
            let package = outer(&[(inner_name, &inner(&[("a.o", CODE)]))]);
            let event = if inner_name.ends_with(".a") { "object" } else { "file" };
            let expected = [format!("{event} {outer_name}|{inner_name}|a.o CODE")];
            assert_eq!(events(outer_name, &package), expected);
        }
    }
}

#[test]
fn a_member_long_enough_for_a_second_thread_arrives_whole_or_as_a_problem() {
    let pages = (0..5000u32).flat_map(|page| page.to_le_bytes().repeat(1001));
    let long: Vec<u8> = CODE.iter().copied().chain(pages).collect();
    let files: Files<'_> = &[("a.so", &long), ("b.so", CODE)];
    let expected = [format!("file x|a.so {}", summary(&long)), "file x|b.so CODE".into()];
    let stream = zstd(&tar(files));
    assert_eq!(events("x", &zip(files, 93)), expected);
    assert_eq!(events("x", &stream), expected);
    assert_problem(&events("x", &stream[..stream.len() / 2]), "ends early");
}

#[test]
fn a_compressed_file_keeps_its_own_name() {
    for compress in [gzip, xz, zstd, bzip2] {
        assert_eq!(events("a.so.z", &compress(CODE)), ["file a.so.z CODE"]);
        assert_eq!(
            events("x", &tar(&[("notes.z", &compress(b"some text"))])),
            ["passed x|notes.z"]
        );
    }
}

#[test]
fn a_stream_may_be_several_frames_and_padding() {
    let archive = tar(&[("a.so", CODE), ("b.so", CODE)]);
    for compress in [gzip, xz, zstd, bzip2] {
        let frames = [compress(&archive[..100]), compress(b""), compress(&archive[100..])];
        let padded = [frames.concat(), vec![0; 512]].concat();
        assert_eq!(events("x", &padded), ["file x|a.so CODE", "file x|b.so CODE"]);
    }
}

#[test]
fn a_large_xz_dictionary_is_read() {
    let mut options = liblzma::stream::LzmaOptions::new_preset(0).unwrap();
    let mut filters = liblzma::stream::Filters::new();
    filters.lzma2(options.dict_size(48 << 20));
    let encoder =
        liblzma::stream::Stream::new_stream_encoder(&filters, liblzma::stream::Check::Crc64);
    let mut encoder = liblzma::read::XzEncoder::new_stream(CODE, encoder.unwrap());
    let mut compressed = Vec::new();
    std::io::copy(&mut encoder, &mut compressed).unwrap();
    assert_eq!(events("x", &compressed), ["file x CODE"]);
}

#[test]
fn tars_end_to_end_are_all_read() {
    let joined = [tar(&[("a.so", CODE)]), tar(&[("b.so", CODE)])].concat();
    assert_eq!(events("x", &joined), ["file x|a.so CODE", "file x|b.so CODE"]);
}

#[test]
fn a_zip_may_follow_a_script_or_a_program() {
    let archive = zip(&[("a.so", CODE)], DEFLATE);
    let script = [b"#!/bin/sh\n", &archive[..]].concat();
    assert_eq!(events("x", &gzip(&tar(&[("app", &script)]))), ["file x|app|a.so CODE"]);
    let program = [CODE, &archive].concat();
    let expected = [format!("file x {}", summary(&program)), "file x|a.so CODE".into()];
    assert_eq!(events("x", &program), expected);
}

#[test]
fn a_sparse_file_gets_its_holes_back() {
    let expected = summary(&[CODE, &[0; 199_996]].concat());
    assert_eq!(
        events("x", &sparse_tar("a.so", CODE, 200_000)),
        [format!("file x|a.so {expected}")]
    );
}

#[test]
fn members_of_the_same_name_are_all_visited() {
    let files: Files<'_> = &[("a.o", b"CODE1"), ("a.o", b"CODE2")];
    assert_eq!(events("x", &static_library(files)), ["object x|a.o CODE1", "object x|a.o CODE2"]);
    assert_eq!(events("x", &gzip(&tar(files))), ["file x|a.o CODE1", "file x|a.o CODE2"]);
}

#[test]
fn links_are_aliases_and_never_leave_the_package() {
    let files: Files<'_> = &[
        ("lib/a.so -> a.so.1", b""),
        ("lib/a.so.1 -> /lib64/../lib64/a.so.1.2", b""),
        ("lib/a.so.1.2", CODE),
        ("lib64 -> lib", b""),
        ("loop -> loop", b""),
        ("outside -> ../../../../bin/sh", b""),
    ];
    let expected = [
        "alias x|lib/a.so x|lib/a.so.1.2",
        "alias x|lib/a.so.1 x|lib/a.so.1.2",
        "alias x|lib64 x|lib",
        "file x|lib/a.so.1.2 CODE",
        "passed x|loop",
        "passed x|outside",
    ];
    for (name, pack) in PACKERS.iter().filter(|(name, _)| !name.ends_with(".a")) {
        assert_eq!(events("x", &pack(files)), expected, "{name}");
    }
    let hard = tar(&[("a.so", CODE), ("d/b.so => ./a.so", b"")]);
    assert_eq!(events("x", &hard), ["alias x|d/b.so x|a.so", "file x|a.so CODE"]);
}

#[test]
fn a_thin_archive_in_a_package_needs_its_members_there() {
    let thin = thin_archive(&[("../o/a.o", CODE)]);
    let whole = gzip(&tar(&[("lib/t.a", &thin), ("o/a.o", CODE)]));
    assert_eq!(events("x", &whole), ["file x|o/a.o CODE", "passed x|lib/t.a"]);

    let scene = Scene::with(&[("host.o", CODE)]);
    let host = scene.path("host.o");
    for member in ["host.o", host.to_str().unwrap()] {
        let thin = thin_archive(&[(member, CODE)]);
        for package in [tar(&[("t.a", &thin)]), zip(&[("t.a", &thin)], DEFLATE), gzip(&thin)] {
            scene.write("x", &package);
            let events = scene.walk(&["x"]);
            assert_problem(&events, "did not come with it");
            assert_eq!(events.len(), 1);
        }
    }
}

#[test]
fn an_rpm_in_the_large_file_format_takes_names_and_links_from_its_header() {
    let numbers = |values: [u32; 3]| values.map(u32::to_be_bytes).concat();
    let header = rpm_header(&[
        (1030, 3, 3, &[0o100644u16; 3].map(u16::to_be_bytes).concat()),
        (1096, 4, 3, &numbers([1, 1, 2])),
        (1116, 4, 3, &numbers([0, 0, 1])),
        (1117, 8, 3, b"a.so\0b.so\0c.so\0"),
        (1118, 8, 2, b"/usr/lib/\0/opt/\0"),
        (5008, 5, 3, &[5u64, 5, 4].map(u64::to_be_bytes).concat()),
    ]);
    let payload = [
        &b"07070X00000000\0\0"[..],
        b"07070X00000001\0\0CODE1\0\0\0",
        b"07070X00000002\0\0CODE",
        format!("070701{:088}0000000b00000000TRAILER!!!\0\0\0\0", 0).as_bytes(),
    ]
    .concat();
    let expected = [
        "alias x|usr/lib/a.so x|usr/lib/b.so",
        "file x|opt/c.so CODE",
        "file x|usr/lib/b.so CODE1",
    ];
    assert_eq!(events("x", &rpm_around(&header, &gzip(&payload))), expected);
}

#[test]
fn an_excluded_folder_is_reported_once_and_not_read() {
    let files: Files<'_> =
        &[("p/skip/a.so", CODE), ("p/skip/b.whl", b"PK\x03\x04"), ("p/c.so", CODE)];
    for (name, pack) in PACKERS.iter().filter(|(name, _)| !name.ends_with(".a")) {
        let mut scene = Scene::with(&[("x", &pack(files))]);
        scene.exclude.push(Pattern::new("skip").unwrap());
        assert_eq!(scene.walk(&["x"]), ["excluded x|p/skip", "file x|p/c.so CODE"], "{name}");
    }
}
