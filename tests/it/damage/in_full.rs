//! Every image that an answer rests on is decoded in full, and the others change no answer.

use std::collections::BTreeSet;

use fatscope::{Depth, Image, ScanOptions};
use serde_json::Value;

use crate::support::{Project, Random, fixtures, json, testdata};

fn options(depth: Depth) -> ScanOptions {
    let mut options = ScanOptions::default();
    (options.depth, options.jobs) = (depth, 1);
    options
}

fn images(bytes: &[u8]) -> Vec<Image> {
    let inventory = fatscope::scan_bytes("file", bytes, &options(Depth::Targets));
    inventory.binaries.iter().flat_map(|binary| binary.images().cloned()).collect()
}

/// Where an image is stored.
fn extent(image: &Image) -> Option<std::ops::Range<usize>> {
    let start = image.offset? as usize;
    Some(start..start + image.stored_bytes as usize)
}

#[test]
fn a_plain_check_refuses_exactly_what_verify_does() {
    let is_whole_file = |bytes: &[u8]| !bytes.starts_with(b"!<arch>");
    let files: Vec<_> = fixtures().iter().filter(|(_, bytes)| is_whole_file(bytes)).collect();
    let (project, mut random, mut count) = (Project::new(), Random::new(21), 0);
    while count < 300 {
        let (name, original) = files[random.below(files.len())];
        let images = images(original);
        let stored: Vec<_> = images.iter().filter_map(extent).filter(|it| it.len() > 64).collect();
        let Some(image) = stored.get(random.below(stored.len().max(1))) else { continue };
        let (mut bytes, at) = (original.clone(), image.start + random.below(image.len()));
        match count % 3 {
            0 => bytes[at] ^= 1 << random.below(8),
            1 => bytes[at..image.end].fill(0),
            _ => bytes[at..image.end.min(at + 32)].fill_with(|| random.below(256) as u8),
        }
        project.write(&format!("{count}-{}", name.rsplit('/').next().unwrap()), bytes);
        count += 1;
    }
    let refused = |options: &str| {
        let (_, report) = project.json(&format!("check . {options}"));
        let problems = report["problems"].as_array().unwrap().iter();
        problems.map(|problem| problem["path"].to_string()).collect::<BTreeSet<_>>()
    };
    let by_default = refused("");
    assert_eq!(by_default, refused("--verify"));
    let shallow = fatscope::scan(&[project.path()], &options(Depth::Host)).problems;
    let shallow: BTreeSet<_> = shallow.into_iter().map(|problem| problem.path).collect();
    assert!(shallow.len() < by_default.len(), "some damage must lie deep");
}

/// A fixture with the second half of each image for a target overwritten.
fn spoilt(fixture: &str, target: &str) -> Project {
    let mut bytes = std::fs::read(testdata(fixture)).unwrap();
    let images = images(&bytes);
    for image in images.iter().filter(|image| image.target.to_string() == target) {
        let extent = extent(image).unwrap();
        bytes[extent.start + extent.len() / 2..extent.end].fill(0xff);
    }
    let project = Project::new();
    project.write("in/lib.so", bytes);
    project
}

#[test]
fn damage_counts_for_the_gpus_that_load_it() {
    for (fixture, target, loads, other) in [
        ("cuda/healthy.so", "sm_80", "A100", "H100"),
        ("hip/healthy.so", "gfx1100", "gfx1100", "MI210"),
    ] {
        let project = spoilt(fixture, target);
        for command in ["check", "doctor"] {
            let status =
                |options: &str| project.run(&format!("{command} in --gpu {options}")).status;
            let statuses = [loads, other, &format!("{other} --verify")].map(status);
            assert_eq!(statuses, [2, 0, 2], "{command} {fixture}");
        }
    }
}

#[test]
fn extract_refuses_a_bundle_that_fails_its_hash() {
    let mut bytes = std::fs::read(testdata("hip/ccob-v3.hipfb")).unwrap();
    bytes[24] ^= 1;
    let project = Project::new();
    let run = project.write("bad.hipfb", bytes).run("extract bad.hipfb -o out");
    assert_eq!(run.status, 2);
    assert!((run.stdout + &run.stderr).contains("do not match their hash"));
}

#[test]
fn reading_for_some_gpus_gives_what_reading_everything_does() {
    let folders = ["cuda", "hip", "driver", "launches", "linking", "loaded", "sidecars"];
    for gpus in ["A100", "H100", "A10,B200", "MI210", "gfx1100,H100"] {
        let report =
            |more: &[&str]| json(&[&["check", "--gpu", gpus], &folders[..], more].concat()).1;
        let (narrow, whole) = (report(&[]), report(&["--verify"]));
        assert!(whole["findings"].as_array().unwrap().len() > 20);
        for field in ["findings", "coverage", "problems"] {
            let items =
                |report: &Value| report[field].get("rows").unwrap_or(&report[field]).clone();
            let (narrow, whole) = (items(&narrow), items(&whole));
            let (narrow, whole) = (narrow.as_array().unwrap(), whole.as_array().unwrap());
            narrow.iter().zip(whole).for_each(|(one, other)| assert_eq!(one, other, "{gpus}"));
            assert_eq!(narrow.len(), whole.len(), "{field} on {gpus}");
        }
    }
}
