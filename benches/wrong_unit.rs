//! Gives one unit of a released package the wrong flags, and counts how often `check` notices.
//!
//! usage: cargo bench --bench wrong_unit -- PACKAGE...
//!
//! A mistake counts as caught if it brings an error that the package did not have: with no policy
//! and no request, and with the policy that `init` wrote for the package as it was released. That
//! policy must also fail the package once any one image, unit or library is taken away.

#[path = "../tests/it/init/removals.rs"]
mod removals;

use std::collections::{BTreeSet, HashMap};
use std::error::Error;
use std::path::Path;
use std::process::Command;

use fatscope::{Image, Inventory, Kind, Level, Policy, Role, Target, Vendor, Verdict, scan};
use removals::{Removal, promised};

/// In each package, for each mistake and each sort of removal. They are evenly spread, so every run takes the same ones.
const UNITS_TRIED: usize = 10;

#[derive(Clone, Copy)]
enum Mistake {
    /// No list reached the compiler.
    DefaultFlags,
    /// The list predates the unit's newest generation.
    Outdated,
    /// It was built for the builder's own GPU.
    OneGpu,
    /// The list starts a generation late.
    LateStart,
}

const MISTAKES: [(Mistake, &str); 4] = [
    (Mistake::DefaultFlags, "Default flags"),
    (Mistake::Outdated, "Outdated list"),
    (Mistake::OneGpu, "One GPU"),
    (Mistake::LateStart, "Late start"),
];

/// The GPUs that share machine code: a major version for NVIDIA, and a processor for AMD.
fn generation(image: &Image) -> Option<u32> {
    let name = image.target.to_string();
    let name = name.split(':').next()?;
    match image.vendor {
        Vendor::Nvidia => {
            Some(name.rsplit('_').next()?.trim_end_matches(['a', 'f']).parse::<u32>().ok()? / 10)
        }
        _ => u32::from_str_radix(name.strip_prefix("gfx")?, 16).ok(),
    }
}

fn is_machine_code(image: &Image) -> bool {
    matches!(image.kind, Kind::Cubin | Kind::CodeObject) && !image.kernels.known().is_empty()
}

impl Mistake {
    /// Whether it takes machine code from a promised GPU. A bundled library serves others too.
    fn breaks(self, images: &[Image], gpus: &[String]) -> bool {
        let Some(left) = self.apply(images) else { return false };
        let is_promised =
            |it: &&Image| gpus.iter().any(|gpu| it.target.to_string().starts_with(gpu));
        images.iter().filter(is_promised).any(|it| left.iter().all(|kept| kept.target != it.target))
    }

    /// The unit's images as the mistake would leave them; `None` if no GPU would notice.
    fn apply(self, images: &[Image]) -> Option<Vec<Image>> {
        let mut native = images.iter().filter(|image| is_machine_code(image));
        let generations: BTreeSet<_> = native.clone().filter_map(generation).collect();
        let (&oldest, &newest) = generations.first().zip(generations.last())?;
        let middle = *generations.iter().nth(generations.len() / 2)?;
        let keeping = |keeps: &dyn Fn(u32) -> bool| {
            let kept = images.iter().filter(|image| generation(image).is_some_and(keeps));
            (oldest < newest).then(|| kept.cloned().collect())
        };
        match self {
            Self::Outdated => keeping(&|it| it < newest),
            Self::OneGpu => keeping(&|it| it == middle),
            Self::LateStart => keeping(&|it| it > oldest),
            Self::DefaultFlags => {
                let model = native.find(|it| it.vendor == Vendor::Nvidia && newest > 7)?;
                let image = |(target, kind): (&str, Kind)| {
                    let mut image = model.clone();
                    (image.target, image.kind) = (target.parse::<Target>().ok()?, kind);
                    Some(image)
                };
                [("sm_75", Kind::Cubin), ("compute_75", Kind::Ptx)].map(image).into_iter().collect()
            }
        }
    }
}

/// Each error's rule, place and target, with its kernels and its headline, which counts units.
fn errors(policy: &Policy, inventory: &Inventory) -> BTreeSet<String> {
    let findings = policy.check(inventory).findings.into_iter();
    let errors = findings.filter(|finding| finding.level == Level::Error);
    errors.map(|it| format!("{} {:?} {} {:?}", it.rule, it.path, it.message, it.kernels)).collect()
}

/// How many were tried, then caught with no policy, then with `init`'s.
type Tally = [usize; 3];

fn simulate(
    inventory: &mut Inventory,
    policies: [&Policy; 2],
    gpus: &[String],
    mistake: Mistake,
) -> Tally {
    let known = policies.map(|policy| errors(policy, inventory));
    let mut candidates = Vec::new();
    for (place, binary) in inventory.binaries.iter().enumerate() {
        // A relocatable copy would still hold what its link has lost.
        if binary.images().all(|image| image.role != Role::Relocatable) {
            let units = binary.units.iter().enumerate();
            let registered =
                units.filter(|(_, it)| it.images.iter().all(|it| it.role == Role::Main));
            let apt = registered.filter(|(_, unit)| mistake.breaks(&unit.images, gpus));
            candidates.extend(apt.map(|(unit, _)| (place, unit)));
        }
    }
    let mut tally = Tally::default();
    let stride = candidates.len().div_ceil(UNITS_TRIED).max(1);
    for &(binary, unit) in candidates.iter().step_by(stride) {
        let images = &mut inventory.binaries[binary].units[unit].images;
        let wrong = mistake.apply(images).unwrap_or_default();
        let right = std::mem::replace(images, wrong);
        let caught = [0, 1].map(|at| !errors(policies[at], inventory).is_subset(&known[at]));
        if !caught[1] {
            let path = inventory.binaries[binary].path.join("/");
            eprintln!(
                "missed with a policy: {}, unit {unit} of {path}",
                MISTAKES[mistake as usize].1
            );
        }
        add(&mut tally, [1, caught[0].into(), caught[1].into()]);
        inventory.binaries[binary].units[unit].images = right;
    }
    tally
}

/// How many removals were tried, and how many the policy caught.
fn remove(inventory: &Inventory, policy: &Policy, gpus: &[String]) -> [usize; 2] {
    let (mut sorts, mut tally) = (HashMap::<_, Vec<_>>::new(), [0; 2]);
    for removal in Removal::all(inventory, gpus) {
        sorts.entry(std::mem::discriminant(&removal)).or_default().push(removal);
    }
    for removal in sorts.values().flat_map(|it| it.iter().step_by(it.len().div_ceil(UNITS_TRIED))) {
        let is_caught = policy.check(&removal.apply(inventory)).verdict() == Verdict::Fail;
        if !is_caught {
            eprintln!("missed with a policy: {removal:?}");
        }
        tally = [tally[0] + 1, tally[1] + usize::from(is_caught)];
    }
    tally
}

fn add(sum: &mut Tally, tally: Tally) {
    sum.iter_mut().zip(tally).for_each(|(sum, count)| *sum += count);
}

fn print_row(name: &str, tallies: &[Tally], [tried, caught]: [usize; 2]) {
    let mut all = Tally::default();
    tallies.iter().for_each(|&tally| add(&mut all, tally));
    let cells: Vec<_> = tallies.iter().map(|it| format!("{}/{}", it[1], it[0])).collect();
    println!(
        "| {name} | {} | {}/{} | {}/{} | {caught}/{tried} |",
        cells.join(" | "),
        all[1],
        all[0],
        all[2],
        all[0]
    );
}

fn main() -> Result<(), Box<dyn Error>> {
    let names = MISTAKES.map(|(_, name)| name).join(" | ");
    println!("| Package | {names} | All, no policy | All, `init`'s policy | Removals |");
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    let mut totals = [Tally::default(); MISTAKES.len()];
    let mut removed = [0; 2];
    for package in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        let init =
            Command::new(env!("CARGO_BIN_EXE_fatscope")).args(["init", &package]).output()?;
        if !init.status.success() {
            return Err(String::from_utf8_lossy(&init.stderr).into());
        }
        let text = String::from_utf8(init.stdout)?;
        let (none, pinned) = (Policy::default(), Policy::from_toml(&text)?);
        let gpus = promised(&text);
        let mut inventory = scan(&[&package], &pinned.scan_options());
        if pinned.check(&inventory).verdict() != Verdict::Pass {
            return Err(format!("{package} fails its own policy").into());
        }
        let tallies = MISTAKES.map(|(it, _)| simulate(&mut inventory, [&none, &pinned], &gpus, it));
        let removals = remove(&inventory, &pinned, &gpus);
        removed = [0, 1].map(|at| removed[at] + removals[at]);
        totals.iter_mut().zip(tallies).for_each(|(sum, tally)| add(sum, tally));
        let name = Path::new(&package).file_name().unwrap_or_default().to_string_lossy();
        print_row(
            &name.split(['-', '+']).take(2).collect::<Vec<_>>().join(" "),
            &tallies,
            removals,
        );
    }
    print_row("All", &totals, removed);
    Ok(())
}
