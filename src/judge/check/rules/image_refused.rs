//! `image-refused`: there is code for a GPU, and its runtime will not take it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::arch::{Driver, Releases, RocmRefusal, Vendor};
use crate::inventory::Image;
use crate::judge::check::case::Case;
use crate::judge::check::hearing::Hearing;
use crate::judge::check::release::Damage;
use crate::judge::check::rule::{Definition, Kind};
use crate::judge::check::violation::Facts;
use crate::judge::check::wording::{Wording, listed};
use crate::judge::check::{Aim, Level, Rule, Violation};
use crate::judge::loader::{
    Cause, Fate, Goal, Outcomes, Refusal, Slot, Subject, distinct_targets, expected,
    may_be_refused, replay,
};

pub(super) const DEFINITION: Definition = Definition {
    summary: "a runtime will not take the code that is there for a GPU",
    about: "A binary has code that suits a GPU, and the runtime refuses it or picks other code \
            that does not. Where that depends on the ROCm release, it is an error for a release \
            that `--driver` names, and a warning for a later one or, without `--driver`, for any \
            known one.",
    at_run_time: &[
        "HIP: `invalid device function`, or `no kernel image is available for execution on the \
         device`",
        "DPC++: `The program was built for 1 devices`, with an empty build log",
        "OpenMP: the region runs on the host, or aborts under `OMP_TARGET_OFFLOAD=mandatory`",
    ],
    causes: &[
        "A code object or bundle is in a format that the runtime has dropped.",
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
    "a ROCm release that `--driver` names refuses it",
);
const OTHER_RELEASE: Kind = Kind::new(
    Rule::ImageRefused,
    "other-release",
    Level::Warning,
    "a later ROCm release refuses it or, without `--driver`, a known one",
);
const OWN_TARGET: Kind = Kind::new(
    Rule::ImageRefused,
    "own-target",
    Level::Warning,
    "without `--gpu`, the runtime refuses it on a GPU that it was built for",
);

fn on_subject<'a>(hearing: &Hearing<'a>) -> Vec<Violation<'a>> {
    let (case, subject) = (hearing.case, &hearing.case.subject);
    let mut violations = Vec::new();
    for (shortfall, refusal) in hearing.refusals() {
        let facts = Refused { subject, refusal };
        violations.push(
            shortfall.violation(if releases(refusal).is_some() { &RELEASE } else { &GPU }, facts),
        );
    }
    if may_be_refused(subject) {
        violations.extend(Doubts::of(hearing).into_violations());
    }
    for violation in violations.iter_mut().filter(|it| *it.kind == RELEASE) {
        violation.line = case.request.lines.of_driver(Vendor::Amd);
    }
    violations
}

/// The refusals that no assessment has seen: those of other releases, and of GPUs not asked for.
struct Doubts<'a> {
    case: &'a Case<'a>,
    found: BTreeMap<(&'static Kind, Refusal), Doubt<'a>>,
}

#[derive(Default)]
struct Doubt<'a> {
    aims: BTreeSet<Aim>,
    kernels: Vec<(Slot, Option<&'a Image>)>,
}

impl<'a> Doubts<'a> {
    fn of(hearing: &Hearing<'a>) -> Self {
        let case = hearing.case;
        let mut doubts = Self { case, found: BTreeMap::new() };
        for (aim, assessment) in hearing.asked.iter().filter(|(aim, _)| !aim.goal.is_image()) {
            doubts.try_releases(aim, Some(&assessment.outcomes));
        }
        if case.request.gpus.is_empty() && case.damage == Damage::None {
            let expect = &case.request.expect;
            for goal in case.own_goals() {
                let Goal::Gpu(gpu) = goal else { continue };
                if expect.is_empty() || expect.iter().any(|&it| expected::target_meets(gpu, it)) {
                    doubts.try_releases(&goal.into(), None);
                }
            }
        }
        doubts
    }

    /// `assessed` is what a requested GPU's assessment found, whose failures are reported already.
    fn try_releases(&mut self, aim: &Aim, assessed: Option<&Outcomes>) {
        let case = self.case;
        let mut seen = BTreeSet::new();
        for (driver, kind) in drivers_to_try(case, aim.goal, assessed.is_some()) {
            let outcomes = replay(&case.subject, aim.goal, driver.as_slice());
            for slot in case.judged_modules().flat_map(|module| case.slots(module)) {
                let Fate::Fails(Cause::Refused(refusal)) = outcomes[slot].fate else { continue };
                if assessed.is_none_or(|it| it[slot].fate.launches()) && seen.insert(slot) {
                    let kind = if loads_nowhere(refusal) { &FORMAT } else { kind };
                    let doubt = self.found.entry((kind, refusal)).or_default();
                    doubt.aims.insert(aim.clone());
                    doubt.kernels.push((slot, outcomes[slot].image));
                }
            }
        }
    }

    fn into_violations(self) -> impl Iterator<Item = Violation<'a>> {
        self.found.into_iter().map(move |((kind, refusal), Doubt { aims, kernels })| {
            let facts = Refused { subject: &self.case.subject, refusal };
            Violation::new(kind, facts).within(self.case, aims).affecting(kernels)
        })
    }
}

/// Each with the kind of violation that its refusal is, the gravest first.
fn drivers_to_try(
    case: &Case,
    goal: Goal,
    is_assessed: bool,
) -> Vec<(Option<Driver>, &'static Kind)> {
    let mut drivers = Vec::new();
    let is_amd = goal.vendor() == Vendor::Amd;
    let named = case.request.drivers.iter().filter(|it| is_amd && it.vendor() == Vendor::Amd);
    drivers.extend(named.map(|&driver| (Some(driver), &RELEASE)));
    if !is_assessed {
        drivers.push((None, &OWN_TARGET));
    }
    let known = RocmRefusal::TURNING_POINTS.map(|release| Some(Driver::Rocm(release)));
    let later = known.into_iter().filter(|&it| is_amd && it > case.request.promised(Vendor::Amd));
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

impl Facts for Refused<'_> {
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
