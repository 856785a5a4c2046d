//! `image-refused`: there is code for a GPU, and its runtime will not take it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::violation::Describe;
use super::{Context, Definition, Violation};
use crate::arch::{Driver, Releases, RocmRefusal, Vendor};
use crate::inventory::Image;
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{
    Cause, Goal, Launch, Outcomes, Refusal, Slot, Subject, distinct_targets, expected,
    may_be_refused,
};
use crate::judge::support::{Damage, Row};
use crate::judge::wording::{Wording, listed};

pub(super) const DEFINITION: Definition = Definition {
    summary: "a runtime will not take the code that is there for a GPU",
    about: "A binary has code that suits a GPU, and the runtime refuses it or picks other code \
            that does not. Where that depends on the ROCm release, it is an error for a release \
            that `--driver` names, or without one for the newest that the file can link. For any \
            other release that it may meet, it is a warning.",
    at_run_time: &[
        "HIP: `invalid device function`, or `no kernel image is available for execution on the \
         device`",
        "DPC++: `The program was built for 1 devices`, with an empty build log",
        "OpenMP: the region runs on the host, or aborts under `OMP_TARGET_OFFLOAD=mandatory`",
    ],
    causes: &[
        "A code object or bundle is in a format that the runtime has dropped.",
        "A packaging step ran `strip` on a code object.",
        "A ROCm release does not use its generic processor on this GPU.",
        "Intel code was built with `-exclude_ir`, for another device or revision.",
        "`-fsycl-targets` names several NVIDIA architectures, of which DPC++ uses one.",
    ],
    fixes: &[
        "hipcc: rebuild with a current compiler, and name the exact processor too",
        "DPC++: drop `-exclude_ir`, and name only the oldest NVIDIA architecture",
    ],
    kinds: &[&GPU, &FORMAT, &RELEASE, &OTHER_RELEASE, &OWN_TARGET],
    on_subject,
    ..Definition::SILENT
};

const GPU: Kind =
    Kind::new(Rule::ImageRefused, "gpu", Level::Error, "the runtime refuses it on a requested GPU")
        .gap();
const FORMAT: Kind = Kind::new(
    Rule::ImageRefused,
    "format",
    Level::Error,
    "without `--gpu`, its runtime loads that format on no GPU and in no release",
);
const RELEASE: Kind = Kind::new(
    Rule::ImageRefused,
    "release",
    Level::Error,
    "the ROCm release that `--driver` names, or else the newest that it can link, refuses it",
);
const OTHER_RELEASE: Kind = Kind::new(
    Rule::ImageRefused,
    "other-release",
    Level::Warning,
    "another ROCm release refuses it, which is not older than any that was promised",
);
const OWN_TARGET: Kind = Kind::new(
    Rule::ImageRefused,
    "own-target",
    Level::Warning,
    "without `--gpu`, the runtime refuses it on a GPU that it was built for",
);

fn on_subject<'a>(context: &Context<'a>) -> Vec<Violation<'a>> {
    let (row, subject) = (context.row, &context.row.subject);
    let mut violations = Vec::new();
    for group in context.groups() {
        let Cause::Refused(refusal) = group.cause else { continue };
        let facts = Refused { subject, refusal };
        violations.push(
            group.violation(if releases(refusal).is_some() { &RELEASE } else { &GPU }, facts),
        );
    }
    if may_be_refused(subject) {
        violations.extend(Doubts::of(context).into_violations());
    }
    for violation in violations.iter_mut().filter(|it| *it.kind == RELEASE) {
        violation.line = row.request.lines.of_driver(Vendor::Amd);
    }
    violations
}

/// The refusals that no entry has seen: those of other releases, and of GPUs not asked for.
struct Doubts<'a> {
    row: &'a Row<'a>,
    found: BTreeMap<(&'static Kind, Refusal), Doubt<'a>>,
}

#[derive(Default)]
struct Doubt<'a> {
    goals: BTreeSet<Goal>,
    kernels: Vec<(Slot, Option<&'a Image>)>,
}

impl<'a> Doubts<'a> {
    fn of(context: &Context<'a>) -> Self {
        let row = context.row;
        let mut doubts = Self { row, found: BTreeMap::new() };
        for entry in context.asked().filter(|entry| !entry.goal.is_image()) {
            doubts.try_releases(entry.goal, Some(&entry.outcomes));
        }
        if row.request.gpus.is_empty() && row.damage == Damage::None {
            let expect = &row.request.expect;
            for goal in row.own_goals() {
                let Goal::Gpu(gpu) = goal else { continue };
                if expect.is_empty() || expect.iter().any(|&it| expected::target_meets(gpu, it)) {
                    doubts.try_releases(goal, None);
                }
            }
        }
        doubts
    }

    /// `assessed` is what a requested GPU's entry found, whose failures are reported already.
    fn try_releases(&mut self, goal: Goal, assessed: Option<&Outcomes>) {
        let row = self.row;
        let mut seen = BTreeSet::new();
        for (driver, kind) in drivers_to_try(row, goal, assessed.is_some()) {
            let outcomes = row.outcomes(goal, driver);
            for slot in row.judged_modules().flat_map(|module| row.slots(module)) {
                let Launch::Fails(Cause::Refused(refusal)) = outcomes[slot].launch else {
                    continue;
                };
                if assessed.is_none_or(|it| it[slot].launch.launches()) && seen.insert(slot) {
                    let kind = match kind {
                        _ if loads_nowhere(refusal) => &FORMAT,
                        _ if driver.is_none() && releases(refusal).is_some() => &RELEASE,
                        kind => kind,
                    };
                    let doubt = self.found.entry((kind, refusal)).or_default();
                    doubt.goals.insert(goal);
                    doubt.kernels.push((slot, outcomes[slot].image));
                }
            }
        }
    }

    fn into_violations(self) -> impl Iterator<Item = Violation<'a>> {
        self.found.into_iter().map(move |((kind, refusal), Doubt { goals, kernels })| {
            let facts = Refused { subject: &self.row.subject, refusal };
            Violation::new(kind, facts).within(self.row, goals).affecting(kernels)
        })
    }
}

/// Each with the kind of violation that its refusal is, the gravest first.
fn drivers_to_try(
    row: &Row,
    goal: Goal,
    is_assessed: bool,
) -> Vec<(Option<Driver>, &'static Kind)> {
    let mut drivers = Vec::new();
    let is_amd = goal.vendor() == Vendor::Amd;
    let named = row.request.drivers.iter().filter(|it| is_amd && it.vendor() == Vendor::Amd);
    drivers.extend(named.map(|&driver| (Some(driver), &RELEASE)));
    if !is_assessed {
        drivers.push((row.request.driver_for(goal).filter(|_| is_amd), &OWN_TARGET));
    }
    let known = RocmRefusal::TURNING_POINTS.map(|release| Some(Driver::Rocm(release)));
    let later = known.into_iter().filter(|&it| is_amd && it > row.request.promised(Vendor::Amd));
    drivers.extend(later.map(|driver| (driver, &OTHER_RELEASE)));
    drivers
}

fn loads_nowhere(refusal: Refusal) -> bool {
    matches!(refusal, Refusal::Rocm(RocmRefusal::FirstCompressedBundle) | Refusal::OldOpenMpImage)
}

/// The ROCm releases that refuse, if not all do.
fn releases(refusal: Refusal) -> Option<Releases> {
    let Refusal::Rocm(refusal) = refusal else { return None };
    Some(refusal.releases()).filter(|releases| !releases.contain(None))
}

struct Refused<'a> {
    subject: &'a Subject<'a>,
    refusal: Refusal,
}

impl Describe for Refused<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let Account { reason, seen, fix } = account(self.refusal);
        let under = releases(self.refusal).map(|it| format!(" under {it}")).unwrap_or_default();
        let wording =
            Wording::of(self.subject, format!("does not load on {}{under}", violation.label()))
                .detail(format!("chosen: {}", listed(distinct_targets(violation.images()))))
                .detail(reason)
                .at_run_time(seen)
                .help(fix);
        if *violation.kind == OTHER_RELEASE {
            wording.kernels("would not launch there")
        } else {
            wording
        }
    }
}

impl fmt::Display for Releases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.first, self.last) {
            (Some(first), Some(last)) if first == last => write!(f, "ROCm {first}"),
            (Some(first), Some(last)) => write!(f, "ROCm {first} to {last}"),
            (Some(first), None) => write!(f, "ROCm {first} or later"),
            (None, Some(last)) => write!(f, "ROCm {last} or earlier"),
            (None, None) => f.write_str("any ROCm"),
        }
    }
}

struct Account {
    reason: &'static str,
    /// What the runtime prints; `None` where it was seen only to crash, or not seen.
    seen: Option<&'static str>,
    fix: &'static str,
}

const NO_FUNCTION: Option<&str> = Some("invalid device function");
const NO_IMAGE: Option<&str> = Some("no kernel image is available for execution on the device");
const NOT_BUILT: Option<&str> = Some("The program was built for 1 devices");
const NEWER_CODE_OBJECT: &str = "rebuild it with -mcode-object-version=5";
const EXACT_PROCESSOR: &str = "build for the exact processor too";

fn account(refusal: Refusal) -> Account {
    match refusal {
        Refusal::Rocm(refusal) => rocm_account(refusal),
        Refusal::Revision => Account {
            reason: "it is for another revision of the GPU than the one sold, and keeps no SPIR-V",
            seen: NOT_BUILT,
            fix: "give -device the GPU's name rather than a version, or drop -exclude_ir",
        },
        Refusal::PatchTokens => Account {
            reason: "it holds only patch tokens, which Intel's driver no longer loads",
            seen: NOT_BUILT,
            fix: "build with a newer ocloc, or drop -exclude_ir",
        },
        Refusal::OtherIntelImage => Account {
            reason: "DPC++ prefers that code, which keeps no SPIR-V, and does not try the rest",
            seen: NOT_BUILT,
            fix: "drop -exclude_ir, or name the devices as intel_gpu_* in -fsycl-targets",
        },
        Refusal::OtherNvidiaImage => Account {
            reason: "DPC++ takes the first or the last NVIDIA target, whatever the GPU",
            seen: NO_IMAGE,
            fix: "name only the oldest NVIDIA architecture in -fsycl-targets; its PTX serves the rest",
        },
        Refusal::OldOpenMpImage => Account {
            reason: "its libomptarget loads no code object before version 5",
            seen: Some("No images found compatible with the installed hardware"),
            fix: NEWER_CODE_OBJECT,
        },
    }
}

fn rocm_account(refusal: RocmRefusal) -> Account {
    match refusal {
        RocmRefusal::FirstCompressedBundle => Account {
            reason: "it is in a version 1 compressed bundle, which no HIP release loads",
            seen: NO_FUNCTION,
            fix: "drop --offload-compress, or use LLVM 19 or later",
        },
        RocmRefusal::Stripped => Account {
            reason: "it was stripped of symbols or metadata that HIP looks for",
            seen: Some("device kernel image is invalid"),
            fix: "keep strip and dh_strip away from code objects, or use only --strip-debug",
        },
        RocmRefusal::ModeBits => Account {
            reason: "its header fixes the other xnack or sramecc mode, as those before version 4 do",
            seen: NO_IMAGE,
            fix: NEWER_CODE_OBJECT,
        },
        RocmRefusal::CodeObjectV2 => Account {
            reason: "it is a version 2 code object",
            seen: Some("named symbol not found"),
            fix: NEWER_CODE_OBJECT,
        },
        RocmRefusal::CodeObjectV3 => Account {
            reason: "it is a version 3 code object",
            seen: NO_IMAGE,
            fix: NEWER_CODE_OBJECT,
        },
        RocmRefusal::GenericOnGfx906 | RocmRefusal::GenericOnNewest => Account {
            reason: "HIP does not use the generic processor on this GPU",
            seen: None,
            fix: EXACT_PROCESSOR,
        },
        RocmRefusal::GenericOnGfx1152 => Account {
            reason: "HIP did not yet use the generic processor on this GPU",
            seen: NO_FUNCTION,
            fix: EXACT_PROCESSOR,
        },
        RocmRefusal::SpirvBesideGeneric => Account {
            reason: "HIP passes over SPIR-V in a bundle that has any generic processor",
            seen: NO_FUNCTION,
            fix: EXACT_PROCESSOR,
        },
    }
}
