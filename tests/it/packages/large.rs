//! A large member's cubins are read while it is inflated, which must change no answer.

use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHF_EXECINSTR};
use object::read::elf::FileHeader;
use serde_json::Value;

use super::fixture;
use crate::crafted::{fat_binary, library, put, words};
use crate::support::Project;
use crate::support::packers::{DEFLATE, STORED, zip};

const STEP: usize = 104_000;

fn noise(length: usize) -> Vec<u8> {
    let states = std::iter::successors(Some(length as u32), |it| Some(it.wrapping_mul(69_069) | 1));
    states.map(|it| (it >> 24) as u8).take(length).collect()
}

/// A fat binary of the cubins of `stubs.fatbin`, whose code is moved behind `padding` bytes. Every
/// other size is compressed.
fn spread(padding: usize) -> Vec<u8> {
    let (mut rest, mut entries) = (&fixture("loaded/stubs.fatbin")[16..], Vec::new());
    while let [kind, _, _, _, fields @ ..] = rest {
        let number = |at: usize| u32::from_le_bytes(fields[at..][..4].try_into().unwrap()) as usize;
        let (mut header, mut payload) =
            (rest[..number(0)].to_vec(), rest[number(0)..][..number(4)].to_vec());
        rest = &rest[header.len() + payload.len()..];
        if *kind != 2 {
            continue;
        }
        if number(12) > 0 {
            payload = zstd::decode_all(&payload[..number(12)]).unwrap();
            payload.resize(payload.len().next_multiple_of(8), 0);
            (header[41], header[16], header[17]) = (0, 0, 0);
        }
        let is_compressed = padding.is_multiple_of(2 * STEP);
        let between = if is_compressed { noise(padding) } else { vec![1; padding] };
        let mut cubin = [&payload[..], &between, &payload].concat();
        let elf = FileHeader64::<LE>::parse(&payload[..]).unwrap();
        for (index, section) in elf.section_headers(LE, &payload[..]).unwrap().iter().enumerate() {
            if section.sh_flags.get(LE).0 & SHF_EXECINSTR.0 != 0 {
                let moved = section.sh_offset.get(LE) + (payload.len() + padding) as u64;
                put(&mut cubin, elf.e_shoff(LE) as usize + 64 * index + 24, &words(&[moved]));
            }
        }
        if is_compressed {
            put(&mut header, 56, &words(&[cubin.len() as u64]));
            cubin = zstd::bulk::compress(&cubin, 1).unwrap();
            put(&mut header, 16, &(cubin.len() as u32).to_le_bytes());
            header[41] = 0x80;
            cubin.resize(cubin.len().next_multiple_of(8), 0);
        }
        put(&mut header, 8, &words(&[cubin.len() as u64]));
        entries.extend([header, cubin].concat());
    }
    fat_binary(&entries)
}

/// Fat binaries of at least 18 MiB in all.
fn fat_binaries() -> Vec<u8> {
    let mut all = Vec::new();
    for padding in (1..).map(|count| count * STEP) {
        all.extend(spread(padding));
        if all.len() > 18 << 20 {
            break;
        }
    }
    all
}

/// A command's exit status and JSON for a file in a wheel. The status and these `fields` must be the
/// same whether it is stored or deflated, for any number of threads.
#[track_caller]
fn run_alike(file: &[u8], command: &str, fields: &[&str]) -> (i32, Value) {
    let project = Project::new();
    let run = |packing, jobs| {
        project.write("x.whl", packing);
        project.json(&format!("{command} x.whl --jobs {jobs}"))
    };
    let [stored, deflated] = [STORED, DEFLATE].map(|method| zip(&[("k.so", file)], method));
    let (status, expected) = run(&stored, 1);
    for jobs in [1, 2, 5] {
        let found = run(&deflated, jobs);
        assert_eq!((found.0, &found.1["problems"]), (status, &expected["problems"]), "{jobs}");
        for &field in fields {
            assert!(found.1[field] == expected[field], "{field} on {jobs}");
        }
    }
    (status, expected)
}

#[track_caller]
fn listed_alike(file: &[u8]) -> Value {
    run_alike(file, "list --kernels --verify", &["binaries"]).1
}

#[test]
fn stubs_are_told_from_working_kernels_in_a_section_or_in_data() {
    for section in [".nv_fatbin", ".rodata"] {
        let listing = listed_alike(&library(&[(section, &fat_binaries())]));
        let units = listing["binaries"][0]["units"].as_array().unwrap();
        assert!(units.len() > 1 && listing["problems"] == Value::Array(Vec::new()));
        for unit in units.iter().map(Value::to_string) {
            assert!(unit.contains("\"writes\"") && unit.contains("\"trap\""), "{unit}");
        }
    }
}

#[test]
fn a_device_link_that_was_left_out_is_read_again() {
    let file = [fixture("launches/files/cub-lowered-large.so"), vec![0; 17 << 20]].concat();
    let (status, report) = run_alike(&file, "check --gpu H100", &["findings", "coverage"]);
    let findings = report["findings"].to_string();
    assert!(status == 1 && findings.contains("the device link reports compute_80"), "{report}");
}

#[test]
fn an_archive_behind_a_program_keeps_all_its_bytes() {
    let inner = zip(&[("k.fatbin", &fat_binaries())], STORED);
    let listing = listed_alike(&[fixture("cuda/host-only.so"), inner].concat());
    assert_eq!(listing["problems"], Value::Array(Vec::new()));
    assert_eq!(listing["binaries"][0]["path"][2], "k.fatbin");
}

#[test]
fn damage_is_reported_in_the_same_words() {
    let mut damaged = fat_binaries();
    // The first fat binary now ends in the code of the second.
    let length = spread(STEP).len() as u64 + 100_000;
    put(&mut damaged, 8, &words(&[length]));
    let listing = listed_alike(&library(&[(".nv_fatbin", &damaged)]));
    assert_ne!(listing["problems"], Value::Array(Vec::new()));
}

#[test]
fn an_extracted_cubin_has_its_code() {
    let (project, code) = (Project::new(), fat_binaries());
    project.write("x.whl", zip(&[("k.so", &library(&[(".nv_fatbin", &code)]))], DEFLATE));
    assert_eq!(project.run("extract x.whl --output out").status, 0);
    let (status, listing) = project.json("list out --kernels --verify");
    let binaries = listing["binaries"].as_array().unwrap();
    assert!(status == 0 && binaries.len() > 8);
    assert!(binaries.iter().all(|it| it.to_string().contains("\"writes\"")));
}
