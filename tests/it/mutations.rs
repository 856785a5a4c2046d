//! Seeded mutations of every fixture, through the program's scan, rules and reports.
//!
//! `FATSCOPE_MUTATIONS=100000 cargo test --test it mutations -- --nocapture` runs more of them.

use std::fs;
use std::path::Path;

use crate::fields::fields;
use crate::support::{Random, fixtures, packers, run_confined};

/// One run of the program reads this many, since starting it costs more than a small file does.
const BATCH: u64 = 50;

fn edge_value(random: &mut Random, old: u64, length: usize) -> u64 {
    let power = 1 << random.below(64);
    let near = old.wrapping_add(random.below(65) as u64).wrapping_sub(32);
    [0, 1, u64::MAX, power, power - 1, near, length as u64, random.below(length) as u64]
        [random.below(8)]
}

fn mutate(original: &[u8], random: &mut Random) -> Vec<u8> {
    let mut bytes = original.to_vec();
    let fields = fields(original);
    for _ in 0..1 << random.below(3) {
        let length = bytes.len();
        // Half of all changes fall on or after a header, where one byte matters most.
        let mut at = random.below(length);
        if !fields.is_empty() && random.below(2) == 0 {
            let field = &fields[random.below(fields.len())];
            at = [field.at, field.structure + random.below(128)][random.below(2)].min(length - 1);
        }
        let span = at..length.min(at + 1 + random.below(256));
        match random.below(16) {
            0..=3 => bytes[at] ^= 1 << random.below(8),
            4..=5 => bytes[at] = random.below(256) as u8,
            6..=11 => {
                let width = (2 << random.below(3)).min(length - at);
                let value = edge_value(random, bytes[at].into(), length).to_le_bytes();
                bytes[at..at + width].copy_from_slice(&value[..width]);
            }
            12 => bytes[span].fill([0, 0xff][random.below(2)]),
            13 => bytes.copy_within(span.clone(), random.below(length - span.len() + 1)),
            14 => drop(bytes.splice(at..at, bytes[span].to_vec())),
            _ => bytes.truncate(at + 1),
        }
    }
    bytes
}

/// The mutation with this number, under a name that tells where it came from.
fn mutation(number: u64) -> (String, Vec<u8>) {
    let random = &mut Random::new(number);
    let (name, original) = &fixtures()[number as usize % fixtures().len()];
    let name = name.rsplit('/').next().unwrap();
    let (package, pack) = packers::PACKERS[random.below(packers::PACKERS.len())];
    match random.below(16) {
        0 => (format!("{number}-{package}"), pack(&[(name, &mutate(original, random))])),
        1 => {
            let mut bytes = pack(&[(name, original)]);
            let at = random.below(bytes.len());
            bytes[at] ^= 1 << random.below(8);
            (format!("{number}-{package}"), bytes)
        }
        _ => (format!("{number}-{name}"), mutate(original, random)),
    }
}

/// Runs every command over `input`, and gives the number of files that were reported unreadable.
fn survive(input: &Path, reports: &Path, round: u64) -> Result<usize, String> {
    let input = input.to_str().unwrap();
    let report = |format: &&str| format!("--report={format}={}", reports.join(format).display());
    let views: [&[&str]; 3] = [&["--kernels", "--images", "--sizes"], &["--verify"], &[]];
    let requests: [&[&str]; 3] = [
        &[],
        &["--verify", "--strict", "--gpu", "A100,H100,MI250,gfx1100,pvc", "--driver", "535"],
        &["--expect", "sm_80,sm_90,compute_90,gfx90a,spir64"],
    ];
    let turn = round as usize % 3;
    let listings: &[&str] = if turn == 2 { &["json"] } else { &["json", "html", "tsv"] };
    let findings = ["json", "html", "sarif", "junit", "markdown", "github"];
    let format: &[&str] = if turn == 2 { &["--format", "json"] } else { &[] };
    for (words, formats) in [
        ([&["list", input], views[turn], format].concat(), listings),
        ([&["check", input], requests[turn]].concat(), &findings),
    ] {
        let reports: Vec<_> = formats.iter().map(report).collect();
        let words: Vec<_> = words.into_iter().chain(reports.iter().map(String::as_str)).collect();
        let run = run_confined(&[&words[..], &["--all", "--jobs", "1"]].concat());
        if !(0..=2).contains(&run.status) || run.stdout.contains("no memory") {
            return Err(format!("{words:?} ended with status {}: {}", run.status, run.stderr));
        }
    }
    let report = fs::read(reports.join("json")).unwrap();
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
    let mut files: Vec<_> =
        report["problems"].as_array().unwrap().iter().map(|it| &it["path"][0]).collect();
    files.dedup();
    Ok(files.len())
}

#[test]
fn mutations_give_no_panic_hang_or_memory_blow_up() {
    let number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (first, count) = (number("FATSCOPE_FIRST_MUTATION", 0), number("FATSCOPE_MUTATIONS", 900));
    let (mut unreadable, mut faults) = (0, Vec::new());
    for start in (first..first + count).step_by(BATCH as usize) {
        let (folder, reports) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        for (name, bytes) in (start..(start + BATCH).min(first + count)).map(mutation) {
            fs::write(folder.path().join(name), bytes).unwrap();
        }
        match survive(folder.path(), reports.path(), start / BATCH) {
            Ok(files) => unreadable += files,
            Err(fault) => faults.push(format!("in {}: {fault}", folder.keep().display())),
        }
    }
    println!("{count} mutations, {unreadable} reported unreadable, {} faults", faults.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(unreadable > 0 && (unreadable as u64) < count, "they must reach both outcomes");
}
