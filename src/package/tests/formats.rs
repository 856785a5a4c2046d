//! Healthy packages.

use super::build::*;
use super::{CODE, events, summary};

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
