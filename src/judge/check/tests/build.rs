//! Inventories written as text.

use crate::arch::{Gpu, Target};
use crate::inventory::{Binary, Depth, Format, Image, Inventory, Kernels, Kind, Runtime, Unit};
use crate::judge::check::{Check, Level, Report};
use crate::judge::rules::Demands;
use crate::judge::support::{Facts, Request, Support, Table};

/// Each unit is images and then their kernels, as in `sm_80 sm_90 = fill scale`. A `;` starts
/// more images of the same unit.
pub(super) fn binary(path: &str, runtime: Runtime, units: &[impl AsRef<str>]) -> Binary {
    fn groups(unit: &str) -> impl Iterator<Item = (&str, &str)> {
        unit.split(';').map(|group| group.split_once('=').unwrap())
    }
    let all = units.iter().flat_map(|unit| groups(unit.as_ref()));
    let mut names: Vec<_> = all.flat_map(|(_, kernels)| kernels.split_whitespace()).collect();
    names.sort_unstable();
    names.dedup();
    let image = |target: &str, kernels: &str| {
        let target: Target = target.parse().unwrap();
        let place = |name| names.binary_search(&name).unwrap() as u32;
        let mut kernels: Vec<_> = kernels.split_whitespace().map(place).collect();
        kernels.sort_unstable();
        Image { kernels: Kernels::Known(kernels.into()), ..Image::new(target, kind(target)) }
    };
    let unit = |unit: &str| {
        let images = groups(unit).flat_map(|(targets, kernels)| {
            targets.split_whitespace().map(move |target| image(target, kernels))
        });
        Unit { runtime, images: images.collect(), ..Unit::default() }
    };
    Binary {
        path: path.split('!').map(str::to_owned).collect(),
        units: units.iter().map(|text| unit(text.as_ref())).collect(),
        kernels: Some(names.iter().map(|&name| name.to_owned()).collect()),
        ..Binary::default()
    }
}

fn kind(target: Target) -> Kind {
    match target {
        Target::Sm(_) => Kind::Cubin,
        Target::Compute(_) => Kind::Ptx,
        Target::Lto(_) => Kind::LtoIr,
        Target::Gfx(_) => Kind::CodeObject,
        Target::Spir64 | Target::AmdSpirv => Kind::Spirv,
        Target::IntelGpu(_) => Kind::Zebin,
        _ => Kind::Bitcode,
    }
}

pub(super) fn cuda(units: &[impl AsRef<str>]) -> Binary {
    binary("libcuda.so", Runtime::Cuda, units)
}

pub(super) fn loose(path: &str, unit: &str) -> Binary {
    Binary { format: Format::Image, ..binary(path, Runtime::Hip, &[unit]) }
}

pub(super) fn inventory(binaries: impl IntoIterator<Item = Binary>) -> Inventory {
    let binaries = binaries.into_iter().collect();
    Inventory { binaries, depth: Some(Depth::Bodies), host_facts: true, ..Inventory::default() }
}

pub(super) fn gpu(list: &str) -> Request {
    Request { gpus: Gpu::parse_list(list).unwrap(), ..Request::default() }
}

pub(super) fn expect(list: &str) -> Request {
    let expect = list.split(',').map(|target| target.parse().unwrap()).collect();
    Request { expect, ..Request::default() }
}

pub(super) fn strict(request: Request) -> Request {
    Request { strict: Some(true), ..request }
}

pub(super) fn lenient(request: Request) -> Request {
    Request { strict: Some(false), ..request }
}

pub(super) fn report(inventory: &Inventory, request: &Request) -> Report {
    report_of(&Table::new(&Facts::of(inventory).unwrap(), request.clone(), |_| None))
}

pub(super) fn report_of(table: &Table) -> Report {
    let check = Check { table, demands: &Demands::default() };
    let (violations, report) = check.run();
    check.report(report, &violations, "")
}

pub(super) fn runs_on(inventory: &Inventory) -> Vec<(Gpu, Support)> {
    let facts = Facts::of(inventory).unwrap();
    Table::of(&facts).runs_on(None).into_iter().map(|it| (it.gpu, it.tally.support)).collect()
}

/// Each finding of a level, as its rule, path and kernels.
pub(super) fn said(report: &Report, level: Level) -> Vec<String> {
    let findings = report.findings.iter().filter(|finding| finding.level == level);
    findings.map(|f| format!("{} {}: {}", f.rule, f.path.join("!"), f.kernels.join(" "))).collect()
}

pub(super) fn errors(inventory: &Inventory, request: &Request) -> Vec<String> {
    said(&report(inventory, request), Level::Error)
}

pub(super) const NONE: [&str; 0] = [];
