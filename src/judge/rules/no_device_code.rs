//! `no-device-code`: there are no kernels where some must be.

use std::collections::{BTreeMap, BTreeSet};

use super::violation::Describe;
use super::{Definition, Demands, Violation, unmet};
use crate::arch::Vendor;
use crate::inventory::{ArtifactId, Compiles, Inventory};
use crate::judge::diff::{Change, Difference};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::support::{Row, Table, artifact_name, is_dependency};
use crate::judge::wording::{Wording, file_name};

pub(super) const DEFINITION: Definition = Definition {
    summary: "there is no device code, or none is registered",
    about: "The input holds no kernels and no device library, or a binary's host code asks \
            for kernels and it registers no image at all. It also fires when a file has device \
            code and cannot be loaded, or its start-up code never registers that code.",
    at_run_time: &[
        "A build that fell back to the CPU runs, slowly, or says that it has no GPU support.",
        "CUDA: `named symbol not found`, or `undefined symbol` as the library loads",
        "DPC++: `No kernel named ... was found`",
        "GCC: the regions run on the host",
    ],
    causes: &[
        "The build found no GPU compiler, and fell back to the CPU.",
        "The host linker made the binary, so the device link never ran.",
        "The library compiles its kernels at run time, as rocFFT and MIOpen do.",
        "The path is wrong, or the kernels are in a library that it loads.",
    ],
    fixes: &[
        "CMake: `enable_language(CUDA)` or `HIP`, so that a missing compiler is an error",
        "nvcc: link `-rdc` objects with nvcc, or add a `-dlink` step",
        "hipcc: link `-fgpu-rdc` objects with `-fgpu-rdc --hip-link`",
        "DPC++: pass `-fsycl` to the link too",
        "GCC: pass the same `-foffload` to the link",
        "PyTorch: on a builder without a GPU, force the extension on (often `FORCE_CUDA=1`)",
        "Pass `--with-libs` to include the libraries that a program loads.",
    ],
    kinds: &[&INPUT, &BUILD, &OTHER_PLATFORM, &unmet::BINARY, &OLD_SIDE, &BOTH_SIDES],
    on_release,
    on_change,
    ..Definition::SILENT
};

const INPUT: Kind = Kind::new(Rule::NoDeviceCode, "input", Level::Error, "the input holds none");
const BUILD: Kind = Kind::new(
    Rule::NoDeviceCode,
    "build",
    Level::Error,
    "one build of a project has none, and another for the same platform has",
);
const OTHER_PLATFORM: Kind = Kind::new(
    Rule::NoDeviceCode,
    "other-platform",
    Level::Warning,
    "a project's build for another Linux or Windows platform has none; an error under a promise",
);
const OLD_SIDE: Kind =
    Kind::new(Rule::NoDeviceCode, "old-side", Level::Warning, "the old side of a diff has none")
        .change();

const BOTH_SIDES: Kind =
    Kind::new(Rule::NoDeviceCode, "both-sides", Level::Error, "neither side of a diff has any")
        .change();

fn on_release<'a>(table: &'a Table<'a>, _: &'a Demands) -> Vec<Violation<'a>> {
    if !table.is_complete() {
        return Vec::new();
    }
    whole_input(table).into_iter().chain(builds_without(table)).collect()
}

fn whole_input<'a>(table: &'a Table<'a>) -> Option<Violation<'a>> {
    let asks = |row: &Row| {
        row.subject
            .faults
            .iter()
            .any(|it| !it.unlisted.is_empty() && it.binary.images().next().is_none())
    };
    // A binary that asks for kernels is reported by itself, and tells more.
    let is_empty = !table.rows.iter().any(|row| row.has_code() || asks(row));
    let violation = Violation::new(&INPUT, Input(table.inventory()));
    is_empty.then(|| violation.charged_to(table, None))
}

struct Input<'a>(&'a Inventory);

impl Describe for Input<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let name = match &self.0.inputs[..] {
            only @ [_] => file_name(only),
            _ => "the input",
        };
        let has_stubs =
            self.0.binaries.iter().any(|it| !it.units.is_empty() && !is_dependency(self.0, it));
        let what = if has_stubs { "only images without kernels" } else { "no device code" };
        let wording = Wording::new(format!("{name} has {what}")).help(
            "check the path, and that the build found its GPU compiler; if the kernels are \
             in a library that it loads, pass --with-libs",
        );
        with_run_time_advice(wording, self.0, violation)
    }
}

/// What shows that the file at a path compiles kernels while it runs.
pub(super) fn compiles_at_run_time(inventory: &Inventory, path: &[String]) -> Option<&'static str> {
    inventory.compiling.iter().find(|(own, _)| own == path).map(|&(_, how)| evidence(how))
}

fn evidence(how: Compiles) -> &'static str {
    match how {
        Compiles::WithHiprtc => "it calls hiprtcCompileProgram",
        Compiles::WithNvrtc => "it calls nvrtcCompileProgram",
        Compiles::OwnSource => "it holds kernel source, and loads modules",
    }
}

/// For a finding that the input lacks code: a file in it that compiles at run time may need none.
pub(super) fn with_run_time_advice(
    wording: Wording,
    inventory: &Inventory,
    violation: &Violation,
) -> Wording {
    let may_serve = |how: Compiles, vendor| match how {
        Compiles::WithHiprtc => vendor == Vendor::Amd,
        Compiles::WithNvrtc => vendor == Vendor::Nvidia,
        Compiles::OwnSource => matches!(vendor, Vendor::Amd | Vendor::Nvidia),
    };
    let mut files = inventory.compiling.iter();
    match files.find(|(_, how)| violation.goals().all(|goal| may_serve(*how, goal.vendor()))) {
        Some((path, how)) => wording
            .detail(format!("{} compiles kernels at run time: {}", file_name(path), evidence(*how)))
            .help(format!(
                "only a run on the GPU can check such kernels; if it is meant to ship none, pass --allow {}",
                violation.kind.rule
            )),
        None => wording,
    }
}

/// The builds that have no device code of their own, while another build of their project has.
fn builds_without<'a>(table: &'a Table<'a>) -> Vec<Violation<'a>> {
    let release = &table.release;
    let with_code = |is_own: bool| -> BTreeSet<_> {
        let cases = table.rows.iter().filter(|it| it.has_code() && !(is_own && it.is_bundled()));
        cases.filter_map(|row| row.subject.artifact()).collect()
    };
    let (with_any, mut projects) = (with_code(false), BTreeSet::new());
    let mut lacking: BTreeMap<_, _> = BTreeMap::new();
    for (build, other) in
        release.lacking(&with_any).into_iter().chain(release.lacking(&with_code(true)))
    {
        lacking.insert(build, (&BUILD, other));
    }
    let may_have_gpus = |id: ArtifactId| {
        let platform = release.artifact(id).platform.as_deref().unwrap_or_default();
        platform.contains("linux") || platform.starts_with("win")
    };
    for &other in with_any.iter().filter(|&&it| projects.insert(&release.artifact(it).project)) {
        for &build in release
            .builds_of(other)
            .iter()
            .filter(|it| !with_any.contains(it) && may_have_gpus(**it))
        {
            lacking.entry(build).or_insert((&OTHER_PLATFORM, other));
        }
    }
    let violation = |(build, (kind, other)): (_, (&'static Kind, _))| {
        let facts = Build { other: artifact_name(release.inventory, other) };
        let level =
            if table.requests.iter().any(|it| it.asks()) { Level::Error } else { kind.level };
        Violation { level, ..Violation::new(kind, facts) }.charged_to(table, Some(build))
    };
    lacking.into_iter().map(violation).collect()
}

struct Build {
    other: String,
}

impl Describe for Build {
    fn describe(&self, violation: &Violation) -> Wording {
        Wording::new(format!("{} has no device code", file_name(&violation.path)))
            .detail(format!("another build of the project has: {}", self.other))
            .help("its build found no GPU compiler; if it is meant for the CPU alone, --exclude it")
    }
}

fn on_change<'a>(change: &'a Change<'a>) -> Option<Violation<'a>> {
    let Difference::NothingBefore { input, nor_after } = change.difference else { return None };
    let path = input.into_iter().map(str::to_owned).collect();
    let (kind, message, help) = match nor_after {
        true => (&BOTH_SIDES, "neither side has device code", "check both paths"),
        false => (&OLD_SIDE, "the old side has no device code", "check its path"),
    };
    let wording = Wording::new(format!("{message}, so nothing was compared"))
        .help(format!("{help}; a saved inventory must be an uncompressed file"));
    Some(Violation { path, ..Violation::new(kind, wording) })
}
