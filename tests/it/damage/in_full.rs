//! Every image that an answer rests on is decoded in full, and the others change no answer.

use std::collections::BTreeSet;

use fatscope::{Depth, Image, ScanOptions};
use serde_json::Value;

use crate::support::{Project, Random, fixtures, json, testdata};

fn options(depth: Depth, verify: bool) -> ScanOptions {
    let mut options = ScanOptions::default();
    (options.depth, options.verify, options.jobs) = (depth, verify, 1);
    options
}

fn images(bytes: &[u8]) -> Vec<Image> {
    let inventory = fatscope::scan_bytes("file", bytes, &options(Depth::Targets, false));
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
    let refused = |depth, verify| {
        let problems = fatscope::scan(&[project.path()], &options(depth, verify)).problems;
        problems.into_iter().map(|problem| problem.path).collect::<BTreeSet<_>>()
    };
    let by_verify = refused(Depth::Host, true);
    assert_eq!(refused(Depth::Bodies, false), by_verify);
    assert!(refused(Depth::Host, false).len() < by_verify.len(), "some damage must lie deep");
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
        let status = |options: String| project.run(&format!("doctor in {options}")).status;
        assert_eq!(status(format!("--gpu {loads}")), 2, "{fixture}");
        assert_eq!(status(format!("--gpu {other}")), 0, "{fixture}");
        assert_eq!(status(format!("--gpu {other} --verify")), 2, "{fixture}");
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
    for folder in ["cuda", "hip", "driver", "launches", "loaded", "sidecars"] {
        for gpus in ["A100", "H100", "A10,B200", "MI210", "gfx1100,H100"] {
            let report = |more: &[&str]| -> Value {
                let mut report = json(&[&["doctor", folder, "--gpu", gpus], more].concat()).1;
                // This speaks of the GPUs that were not asked about.
                let distributions = report["distributions"].as_array_mut().unwrap().iter_mut();
                distributions.for_each(|it| it["supports"] = Value::Null);
                report
            };
            assert_eq!(report(&[]), report(&["--verify"]), "{folder} on {gpus}");
        }
    }
}
