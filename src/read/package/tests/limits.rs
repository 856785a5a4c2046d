//! Bombs, lies and limits.

use super::build::*;
use super::{CODE, Scene, assert_problem, events};

#[test]
fn nesting_is_limited_in_every_format() {
    for (name, pack) in PACKERS {
        let nested = |depth| (0..depth).fold(CODE.to_vec(), |inner, _| pack(&[("m", &inner)]));
        let mut scene = Scene::with(&[("within", &nested(3)), ("past", &nested(4))]);
        scene.limits.nesting = 3;
        assert!(scene.walk(&["within"])[0].ends_with("within|m|m|m CODE"), "{name}");
        assert_problem(&scene.walk(&["past"]), "--limit nesting=N");
    }
    let wrapped = (0..9).fold(CODE.to_vec(), |inner, _| gzip(&inner));
    assert_problem(&events("x", &wrapped), "nesting=8");
}

#[test]
fn members_and_their_names_are_limited_in_every_format() {
    let names: Vec<_> = (0..30).map(|index| (format!("{index}.o"), CODE.to_vec())).collect();
    for (_, pack) in PACKERS {
        let long = pack(&[(&"n".repeat(300), CODE)]);
        let mut scene = Scene::with(&[("many", &pack(&borrow(&names))), ("long", &long)]);
        scene.limits.name_length = 299;
        assert_problem(&scene.walk(&["long"]), "name-length=299");
        scene.limits.members = 29;
        assert_problem(&scene.walk(&["many"]), "members=29");
    }
    let mut scene = Scene::with(&borrow(&names));
    scene.limits.members = 29;
    assert_problem(&scene.walk(&[""]), "members=29");
}

#[test]
fn expansion_is_limited_in_every_compressed_format() {
    let zeros = vec![0; 1 << 20];
    let uncompressed = ["stored.zip", "x.tar", "libx.a"];
    for (_, pack) in PACKERS.iter().filter(|(name, _)| !uncompressed.contains(name)) {
        let mut scene = Scene::with(&[("x", &pack(&[("zeros", &zeros)]))]);
        scene.limits.expanded_bytes = 500_000;
        assert_problem(&scene.walk(&["x"]), "expanded-bytes=500000");
    }
}

#[test]
fn the_layers_of_a_bomb_share_one_allowance() {
    let layer = |inner: Vec<u8>| {
        let names: Vec<_> = (0..16).map(|index| (format!("{index}"), inner.clone())).collect();
        zip(&borrow(&names), 93)
    };
    let bomb = (0..7).fold(vec![0; 1 << 20], |inner, _| layer(inner));
    let events = events("x", &bomb);
    assert_problem(&events, "expansion-ratio=200");
    assert!(events.len() < 1000, "{} events", events.len());
}

#[test]
fn a_package_of_nothing_but_broken_members_is_given_up() {
    let events = events("x", &static_library(&vec![("a.zip", &b"PK\x03\x04"[..]); 20_000]));
    assert_eq!(events.len(), 10_001);
    assert_eq!(events[0], "problem x given up after 10000 unreadable members");
}

#[test]
fn a_huge_sparse_file_is_refused_only_if_it_is_wanted() {
    assert_problem(&events("x", &sparse_tar("a.so", CODE, 1 << 50)), "expansion-ratio");
    assert_eq!(events("x", &sparse_tar("lastlog", b"data", 1 << 50)), ["passed x|lastlog"]);
}

#[test]
fn a_zip_member_that_lies_about_its_size_spares_its_neighbours() {
    let archive = zip(&[("a.so", &CODE.repeat(999)), ("b.so", CODE)], DEFLATE);
    let size_at = memchr::memmem::find(&archive, b"PK\x01\x02").unwrap() + 24;
    for (size, text) in [(9u32, "not the 9 bytes"), (9999, "not the 9999"), (1 << 31, "ratio")] {
        let mut lying = archive.clone();
        lying[size_at..][..4].copy_from_slice(&size.to_le_bytes());
        let events = events("x", &lying);
        assert_problem(&events, text);
        assert_eq!(events[0], "file x|b.so CODE");
    }
}

#[test]
fn overlapping_zip_members_are_read_once() {
    let mut archive = zip(&[("a.so", CODE), ("a.so", CODE)], DEFLATE);
    let offset_at = memchr::memmem::rfind(&archive, b"PK\x01\x02").unwrap() + 42;
    archive[offset_at..][..4].fill(0);
    let expected = ["file x|a.so CODE", "problem x damaged: members of the zip archive overlap"];
    assert_eq!(events("x", &archive), expected);
}

#[test]
fn a_zstd_window_beyond_the_budget_is_refused() {
    let one_gib_window = b"\x28\xb5\x2f\xfd\x00\xa0\x21\0\0CODE";
    assert_problem(&events("x", one_gib_window), "window over 128 MiB");
}
