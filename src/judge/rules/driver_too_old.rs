//! `driver-too-old`: the chosen image needs a newer driver than was promised.

use std::fmt;

use super::violation::Describe;
use super::{Context, Definition, Violation};
use crate::arch::{Driver, Gpu};
use crate::judge::diff::{Change, Difference};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Cause, Demand, floor};
use crate::judge::support::Row;
use crate::judge::wording::Wording;

pub(super) const DEFINITION: Definition = Definition {
    summary: "the chosen image needs a newer driver than promised",
    about: "The image that the loader chooses needs a newer driver than `--driver` \
            promises. The loader does not fall back to an older image.",
    at_run_time: &[
        "CUDA: `the provided PTX was compiled with an unsupported toolchain`, or `CUDA \
         driver version is insufficient for CUDA runtime version`",
        "HIP: `invalid device function`, or `no kernel image is available for execution on the \
         device`",
    ],
    causes: &[
        "PTX needs a driver as new as its toolkit, even within a major release.",
        "The cubins and the runtime of CUDA 12 need driver 525, and those of CUDA 13 driver 580.",
        "zstd compression needs driver 550.",
        "A new code object or bundle version, a generic processor or SPIR-V needs a new ROCm.",
    ],
    fixes: &[
        "CMake: add a `-real` architecture for the GPU, so that it needs no PTX",
        "nvcc: use an older toolkit, or `--compress-mode=speed`",
        "hipcc: `-mcode-object-version=5`, and `--no-offload-compress`",
        "DPC++: point `--cuda-path` at an older toolkit",
        "PyTorch: name the GPU in `TORCH_CUDA_ARCH_LIST` instead of relying on `+PTX`",
    ],
    kinds: &[&IMAGE, &RAISED],
    on_subject,
    on_change,
    ..Definition::SILENT
};

const IMAGE: Kind = Kind::new(
    Rule::DriverTooOld,
    "image",
    Level::Error,
    "the chosen image is too new for `--driver`",
)
.spanning_gpus();
const RAISED: Kind = Kind::new(
    Rule::DriverTooOld,
    "raised",
    Level::Warning,
    "a GPU needs a newer driver than before; an error if that breaks a promise",
)
.change();

fn on_subject<'a>(context: &Context<'a>) -> Vec<Violation<'a>> {
    let row = context.row;
    let violations = context.gaps(Cause::DriverTooOld).map(|group| {
        let violation = group.violation(&IMAGE, TooNew(row));
        let needs = violation.images().filter_map(floor).map(|(driver, _)| driver).max();
        let line = needs.and_then(|driver| row.request.lines.of_driver(driver.vendor()));
        Violation { needs, line, ..violation }
    });
    violations.collect()
}

struct TooNew<'a>(&'a Row<'a>);

impl Describe for TooNew<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let Row { subject, request, .. } = self.0;
        let newest =
            violation.images().filter_map(|image| Some((floor(image)?, image.target))).max();
        let Some(((needed, demand), target)) = newest else {
            return Wording::of(subject, "needs a newer driver");
        };
        let (seen, fix) = symptom_and_fix(demand);
        let gpus = violation.goals().filter_map(|goal| Gpu::built_for(goal.target()?));
        let ended =
            gpus.filter_map(|gpu| Some((gpu.last_driver().filter(|&it| it < needed)?, gpu.arch)));
        let otherwise = match ended.min() {
            Some((last, gpu)) => format!("{} is the last for {gpu}", name(last)),
            None => format!("or promise {needed}"),
        };
        Wording::of(subject, format!("needs {} or newer for {}", name(needed), violation.label()))
            .detail(format!("its {target} image {demand}"))
            .details(
                request
                    .promised(needed.vendor())
                    .map(|driver| format!("promised: {}", name(driver))),
            )
            .at_run_time(Some(seen))
            .help(format!("{fix}; {otherwise}"))
    }
}

fn name(driver: Driver) -> String {
    driver.name()
}

fn symptom_and_fix(demand: Demand) -> (&'static str, &'static str) {
    match demand {
        Demand::Ptx(_) => (
            "the provided PTX was compiled with an unsupported toolchain",
            "ship a cubin for this GPU, or build with an older toolkit",
        ),
        Demand::TileIr(_) => (
            "the driver cannot compile this version of Tile IR",
            "ship a cubin for this GPU, or build with an older toolkit",
        ),
        Demand::Toolkit(_) => (
            "CUDA driver version is insufficient for CUDA runtime version",
            "build with an older major release of CUDA",
        ),
        Demand::Runtime(_) => (
            "CUDA driver version is insufficient for CUDA runtime version",
            "link with the runtime of the toolkit that compiled it",
        ),
        Demand::Zstd => ("device kernel image is invalid", "pass --compress-mode=speed or none"),
        Demand::CodeObject(_) => (
            "no kernel image is available for execution on the device",
            "pass an older -mcode-object-version",
        ),
        Demand::CompressedBundle(_) => (
            "invalid device function",
            "drop --offload-compress, or set COMPRESSED_BUNDLE_FORMAT_VERSION=2",
        ),
        Demand::GenericProcessor | Demand::Spirv => {
            ("invalid device function", "build for the exact processor too")
        }
    }
}

impl fmt::Display for Demand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ptx(version) => write!(f, "is PTX {version}"),
            Self::TileIr(version) => write!(f, "is Tile IR {version}"),
            Self::Toolkit(version) => write!(f, "was built by CUDA {version}"),
            Self::Runtime(major) => write!(f, "is linked with the runtime of CUDA {major}"),
            Self::Zstd => f.write_str("is compressed with zstd"),
            Self::CodeObject(version) => write!(f, "is a version {} code object", version.major),
            Self::CompressedBundle(version) => {
                write!(f, "is in a version {version} compressed bundle")
            }
            Self::GenericProcessor => f.write_str("is for a generic processor"),
            Self::Spirv => f.write_str("is SPIR-V"),
        }
    }
}

fn on_change<'a>(change: &'a Change<'a>) -> Option<Violation<'a>> {
    let Difference::RaisedFloor { old, new, promised } = change.difference else { return None };
    let crossed = promised.filter(|&(promised, _)| promised < new && old <= Some(promised));
    let violation =
        change.violation(&RAISED, Raised { change, old, new, crossed: crossed.map(|it| it.0) });
    Some(match crossed {
        Some((_, line)) => Violation { level: Level::Error, line, ..violation },
        None => violation,
    })
}

struct Raised<'a> {
    change: &'a Change<'a>,
    old: Option<Driver>,
    new: Driver,
    /// The promise that the new floor breaks.
    crossed: Option<Driver>,
}

impl Describe for Raised<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let Self { change, old, new, crossed } = self;
        Wording::new(format!("{} now needs driver {new} on {}", change.title(), violation.gpus()))
            .detail(old.map_or("it had no floor before".into(), |old| format!("it needed: {old}")))
            .details(crossed.map(|driver| format!("promised: {driver}")))
            .help("a newer toolkit or compression mode does this; build with the old one, or announce the new floor")
    }
}
