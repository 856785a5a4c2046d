//! `missing-sidecar`: a library cannot load the files beside it that hold a GPU's code.

use super::no_device_code::compiles_at_run_time;
use super::violation::Describe;
use super::{Context, Definition, Violation};
use crate::inventory::{Flaw, Format, Lack, Problem, Shortfall, Sidecar, SidecarKind};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Goal, Subject, sidecars};
use crate::judge::support::Row;
use crate::judge::wording::{Wording, listed};
use crate::numbers::grouped;

pub(super) const DEFINITION: Definition = Definition {
    summary: "a GPU lacks its kpack archive, Tensile files or AOTriton images",
    about: "A library loads device code from files beside it. There are none for a requested \
            GPU, or one that a GPU needs is missing, empty or damaged.",
    at_run_time: &[
        "kpack: `invalid device function`",
        "Tensile: `Cannot read TensileLibrary.dat: No such file or directory for GPU arch`, or \
         a failure in the first matrix product that needs the file",
        "AOTriton: `invalid argument`, from scaled dot-product attention",
    ],
    causes: &[
        "A wheel repair tool copied the library, and not the folder beside it.",
        "The files were pruned to save space, and one that a GPU shares with others went too.",
        "The files ship in a package of their own.",
    ],
    fixes: &[
        "Ship the whole folder at the place the finding names.",
        "CMake: build the library with the GPU in `GPU_TARGETS`",
        "PyTorch: bundle the files for every entry of `PYTORCH_ROCM_ARCH`",
        "If they ship separately, give that package too, or pass it as `--dependency`.",
    ],
    kinds: &[&TARGET, &FILES, &FOLDER],
    on_subject,
    notes,
    ..Definition::SILENT
};

const TARGET: Kind = Kind::new(
    Rule::MissingSidecar,
    "target",
    Level::Error,
    "there are no files for a requested GPU or target",
)
.gap();
const FILES: Kind = Kind::new(
    Rule::MissingSidecar,
    "files",
    Level::Error,
    "a GPU has some of its files, and others are missing, empty or damaged",
);
const FOLDER: Kind = Kind::new(
    Rule::MissingSidecar,
    "folder",
    Level::Error,
    "without a request, a library has no Tensile files or kpack archive for any GPU",
);

/// More of a GPU's files than this are counted.
const MOST_FILES_SHOWN: usize = 3;

fn on_subject<'a>(context: &Context<'a>) -> Vec<Violation<'a>> {
    let row = context.row;
    let mut violations = Vec::new();
    for entry in context.asked() {
        violations.extend(entry.absent_sidecars().map(|it| absence(row, it, entry.goal)));
    }
    if context.compares_with_itself() {
        for sidecar in row.subject.sidecars() {
            violations.extend(unasked(row, sidecar));
        }
    }
    violations
}

/// Without a request, a sidecar must be whole for each GPU that it was meant for.
fn unasked<'a>(row: &'a Row<'a>, sidecar: &'a Sidecar) -> Vec<Violation<'a>> {
    if needs_its_folder(&row.subject, sidecar) && is_nowhere(sidecar) {
        return vec![Violation::new(&FOLDER, Absent { row, sidecar }).about(row)];
    }
    // One file that many GPUs share is one fault.
    let mut alike: Vec<(&[Lack], Vec<Goal>)> = Vec::new();
    for shortfall in sidecar.shortfalls() {
        let goal = Goal::Gpu(shortfall.target);
        match alike.iter_mut().find(|(files, _)| *files == shortfall.files) {
            Some((_, goals)) => goals.push(goal),
            None => alike.push((&shortfall.files, vec![goal])),
        }
    }
    let violation = Violation::new(&FILES, Absent { row, sidecar });
    alike.into_iter().map(|(_, goals)| violation.clone().within(row, goals)).collect()
}

fn absence<'a>(row: &'a Row<'a>, sidecar: &'a Sidecar, goal: Goal) -> Violation<'a> {
    let has_some = sidecars::shortfalls(sidecar, goal).any(|it| !it.incidental);
    let kind = if has_some { &FILES } else { &TARGET };
    Violation::new(kind, Absent { row, sidecar }).within(row, [goal])
}

fn is_nowhere(sidecar: &Sidecar) -> bool {
    sidecar.targets.is_empty() && sidecar.shortfalls().next().is_none()
}

/// Without its kpack archives a library has no code to judge. AOTriton's images are made to ship in a
/// package of their own, and so are the Tensile files of a library that kpack split. A program or
/// object may be installed anywhere.
fn needs_its_folder(subject: &Subject, sidecar: &Sidecar) -> bool {
    sidecar.holds_its_code()
        || (sidecar.kind == SidecarKind::Tensile
            && subject.binaries().all(|binary| binary.format == Format::Library)
            && subject.sidecars().all(|other| other.kind != SidecarKind::Kpack))
}

fn files_of(kind: SidecarKind) -> &'static str {
    match kind {
        SidecarKind::Kpack => "kpack archive",
        SidecarKind::Tensile => "Tensile files",
        SidecarKind::Aotriton => "AOTriton images",
    }
}

/// Where a sidecar lies, and the files in it that some goals cannot load.
pub(super) fn details(sidecar: &Sidecar, goals: impl Iterator<Item = Goal>) -> Vec<String> {
    let shortfalls = goals.flat_map(|goal| sidecars::shortfalls(sidecar, goal));
    let mut lacks: Vec<_> = shortfalls.flat_map(|shortfall| &shortfall.files).collect();
    lacks.sort_unstable();
    lacks.dedup();
    let place = (!sidecar.without_library).then(|| format!("it looks in: {}", sidecar.location));
    let mut lines = Vec::from_iter(place);
    for Lack { name, flaw } in lacks.iter().take(MOST_FILES_SHOWN) {
        lines.push(match flaw {
            Flaw::Missing => format!("missing: {name}"),
            Flaw::Empty => format!("empty: {name}"),
            Flaw::Damaged => format!("damaged: {name}"),
            Flaw::OtherTarget => format!("built for another target: {name}"),
        });
    }
    if lacks.len() > MOST_FILES_SHOWN {
        let more = grouped(lacks.len() - MOST_FILES_SHOWN);
        lines.push(format!("and {more} more; `fatscope list --format json` names them all"));
    }
    lines
}

struct Absent<'a> {
    row: &'a Row<'a>,
    sidecar: &'a Sidecar,
}

impl Describe for Absent<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let Self { row, sidecar } = *self;
        let (files, goals) = (files_of(sidecar.kind), violation.label());
        let is_partial = *violation.kind == FILES;
        let predicate = match sidecar.kind {
            _ if *violation.kind == FOLDER => format!("has no {files}"),
            _ if !is_partial => format!("has no {files} for {goals}"),
            SidecarKind::Kpack => format!("cannot load its {files} for {goals}"),
            SidecarKind::Tensile | SidecarKind::Aotriton => {
                format!("lacks some of its {files} for {goals}")
            }
        };
        let found =
            if sidecar.targets.is_empty() { "none".into() } else { listed(&sidecar.targets) };
        let compiles = compiles_at_run_time(row.inventory(), &row.subject.path)
            .filter(|_| sidecar.kind == SidecarKind::Kpack);
        Wording::of(&row.subject, predicate)
            .details(details(sidecar, violation.goals()))
            .details((!is_partial).then(|| format!("found: {found}")))
            .details(compiles.map(|how| format!("it also compiles kernels at run time: {how}")))
            .at_run_time(symptom(sidecar.kind, is_partial))
            .help(match compiles {
                Some(_) if !is_partial => {
                    "ship the files; if it needs only the kernels that it compiles, waive missing-sidecar"
                }
                _ => advice(sidecar, is_partial),
            })
    }
}

fn symptom(kind: SidecarKind, is_partial: bool) -> Option<&'static str> {
    match kind {
        SidecarKind::Kpack => Some("invalid device function"),
        // What a missing part leads to depends on the part and the release.
        SidecarKind::Tensile if is_partial => None,
        SidecarKind::Tensile => {
            Some("Cannot read TensileLibrary.dat: No such file or directory for GPU arch")
        }
        SidecarKind::Aotriton => Some("invalid argument"),
    }
}

fn advice(sidecar: &Sidecar, is_partial: bool) -> &'static str {
    match sidecar.kind {
        SidecarKind::Tensile if is_partial => {
            "copy the whole folder again; to drop a GPU, remove every file with its name and no other"
        }
        SidecarKind::Kpack | SidecarKind::Aotriton if is_partial => "copy the files again",
        SidecarKind::Kpack => {
            "its device code was moved out; ship the archive, or pass the package that does as --dependency"
        }
        _ if is_nowhere(sidecar) => {
            "ship the folder with the library, or pass the package that holds it as --dependency"
        }
        SidecarKind::Tensile => {
            "build the library for this GPU, and copy its whole `library` folder with it"
        }
        SidecarKind::Aotriton => {
            "ship this GPU's folder of images, or add the GPU to AOTRITON_TARGET_ARCH"
        }
    }
}

fn notes(context: &Context) -> Vec<Problem> {
    let subject = &context.row.subject;
    let notes = |sidecar| [not_found(subject, sidecar), optional_lacks(sidecar)];
    let messages = subject.sidecars().flat_map(notes).flatten();
    messages.map(|message| Problem { path: subject.path.clone(), message }).collect()
}

/// A sidecar that is nowhere to be found, and may ship in another package.
fn not_found(subject: &Subject, sidecar: &Sidecar) -> Option<String> {
    (is_nowhere(sidecar) && !sidecar.without_library && !needs_its_folder(subject, sidecar)).then(
        || {
            format!(
                "it loads {}, and none were found at {}",
                files_of(sidecar.kind),
                sidecar.location
            )
        },
    )
}

fn optional_lacks(sidecar: &Sidecar) -> Option<String> {
    let is_served = |it: &&Shortfall| it.incidental && sidecar.targets.contains(&it.target);
    let shortfalls: Vec<_> = sidecar.incomplete.iter().filter(is_served).collect();
    let name = &shortfalls.first()?.files.first()?.name;
    let targets = listed(shortfalls.iter().map(|shortfall| shortfall.target));
    Some(format!("{name} has no code for {targets}; matrix products do not need it"))
}
