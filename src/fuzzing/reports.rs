//! Saved inventories and names, through the rules and every report.

use std::sync::LazyLock;

use super::{limits, use_one_thread, write};
use crate::arch::Gpu;
use crate::demangle::{self, Demangler};
use crate::inventory::{Binary, CubBuild, Image, Inventory, Kernels, Kind, Problem, Unit};
use crate::judge::doctor::{Diagnosis, diagnose};
use crate::judge::policy::{self, Policy};
use crate::read::machine::Machine;
use crate::report::{Filter, Format, Judgement, Listing, Look, Views, diagnosis};
use crate::{Report, Verdict};

static DEMANDING: LazyLock<Policy> = LazyLock::new(|| {
    let text = r#"
        targets = ["sm_80", "compute_90", "gfx90a", "spir64"]
        gpus = ["H100", "gfx1100", "pvc"]
        drivers = ["535", "rocm:6.2"]
        strict = true"#;
    Policy::from_toml(text).unwrap()
});

fn demangler() -> Demangler {
    Demangler { max_depth: limits().demangle_depth, jobs: 1 }
}

/// Fails if a name could act on a terminal or a CI log, or broke a JSON document.
fn assert_inert(format: Format, write: impl FnOnce(&mut Vec<u8>, Look) -> std::io::Result<()>) {
    let mut out = Vec::new();
    write(&mut out, Look::new(60, false, false)).unwrap();
    let text = String::from_utf8(out).unwrap();
    assert!(!text.contains(|it: char| it.is_control() && it != '\n' && it != '\t'), "{text:?}");
    match format {
        Format::Json | Format::Sarif => {
            serde_json::from_str::<serde::de::IgnoredAny>(&text).unwrap();
        }
        Format::Table | Format::Tsv => {
            assert!(!text.lines().any(|line| line.trim_start().starts_with("::")), "{text}");
        }
        _ => {}
    }
}

pub(super) fn write_findings(report: &Report, inventory: &Inventory, old: Option<&Inventory>) {
    let judgement = Judgement { report, inventory, old, demangler: demangler() };
    for &format in Format::FOR_FINDINGS {
        assert_inert(format, |out, look| judgement.write(format, out, look));
    }
}

pub(super) fn judge_and_write(inventory: &Inventory) {
    for policy in [&Policy::default(), &DEMANDING] {
        let report = policy.check(inventory);
        assert!(inventory.problems.is_empty() || report.verdict() == Verdict::Incomplete);
        write_findings(&report, inventory, None);
    }
    let filter = Filter::new(&[], &[]).unwrap();
    for detailed in [false, true] {
        let views = Views {
            kernels: detailed,
            images: detailed,
            sizes: detailed,
            without: Vec::new(),
            resources: detailed,
            variant_properties: detailed,
        };
        let listing = Listing::new(inventory.clone(), views, &filter, demangler(), false);
        for &format in Format::FOR_LISTINGS {
            assert_inert(format, |out, look| listing.write(format, out, look));
        }
    }
    let gpus = Gpu::parse_list("H100,gfx1100").unwrap();
    write_diagnosis(inventory, Machine { gpus, ..Machine::default() });
}

pub(super) fn write_diagnosis(inventory: &Inventory, machine: Machine) {
    write_page(&diagnose(inventory, machine), inventory);
}

pub(super) fn write_page(diagnosis: &Diagnosis, inventory: &Inventory) {
    let page = diagnosis::Page { diagnosis, inputs: &inventory.inputs, demangler: demangler() };
    for format in [Format::Table, Format::Json, Format::Markdown] {
        assert_inert(format, |out, look| page.write(format, out, look));
    }
}

/// A library whose second image lacks its second kernel, so that findings quote both names.
pub(super) fn library(path: &str, mut kernels: [String; 2]) -> Inventory {
    kernels.sort();
    let image = |target: &str, kernels: &[u32]| Image {
        kernels: Kernels::Known(kernels.into()),
        ..Image::new(target.parse().unwrap(), Kind::Cubin)
    };
    let images = vec![image("sm_80", &[0, 1]), image("sm_90", &[0])];
    let binary = Binary {
        path: vec![path.to_owned()],
        kernels: Some(kernels.into()),
        units: vec![Unit { images, ..Unit::default() }],
        ..Binary::default()
    };
    Inventory { binaries: vec![binary], ..Inventory::default() }
}

/// The output of `list --kernels --format json`, as either side of a diff.
pub fn inventory(bytes: &[u8]) {
    use_one_thread();
    let Some(Ok(saved)) =
        crate::inventory::saved::saved_inventory(&write("saved.json", bytes), &[])
    else {
        return;
    };
    judge_and_write(&saved);
    let _ = policy::init(&Policy::default(), &saved);
    let mut pruned = saved.clone();
    for unit in pruned.binaries.iter_mut().flat_map(|binary| &mut binary.units) {
        unit.images.truncate(1);
    }
    for (old, new) in [(&saved, &pruned), (&pruned, &saved)] {
        write_findings(&Policy::default().diff(old, new), new, Some(old));
    }
}

/// A name, demangled; and then as a kernel, a path and a message in every report.
pub fn names(bytes: &[u8]) {
    use_one_thread();
    let name = crate::bytes::to_text(bytes);
    let readable = demangler().demangle(&name);
    let short = demangle::without_namespaces(&demangle::without_parameters(&readable));
    let _ = (demangle::is_shortened(&short, &readable), demangle::is_shortened(&name, &readable));
    let _ = (demangle::stable_kernel(&name), demangle::stable_template(&name));
    let _ = (demangle::template(&readable), CubBuild::of(&name).map(|it| it.has(90)));
    // Reports cost a hundred times as much, and need far fewer tries.
    if bytes.len().is_multiple_of(16) {
        let mut inventory = library(&name, [name.to_string(), format!("{name}_")]);
        let problem = Problem { path: vec![name.to_string()], message: name.to_string() };
        inventory.problems.push(problem);
        judge_and_write(&inventory);
    }
}
