//! Writes a policy that pins what a build supports today.

use std::collections::{BTreeMap, BTreeSet};

use super::Policy;
use super::gap::{self, Extent, FUTURE};
use crate::check::diff::{stable_glob, steps};
use crate::check::{Finding, Level, Report, Rule, Subject, SubjectKind, load, subjects};
use crate::inventory::{Image, Inventory, Role};
use crate::pattern::Pattern;
use crate::target::{Driver, Gpu, NvArch, Target, Vendor};

/// The first desktop GPU of each generation, which stands for the rest when only PTX serves it.
const GENERATIONS: [u32; 8] = [50, 60, 70, 75, 80, 90, 100, 120];
/// Past this, `required-binaries` keeps those with the most kernels.
const MAX_REQUIRED: usize = 24;
/// Past this, a waiver names no kernels.
const MAX_WAIVED_KERNELS: usize = 5;

/// A commented policy that an inventory read to `Depth::Host` passes.
pub(crate) fn init(inventory: &Inventory) -> Result<String, String> {
    let mut subjects = subjects(inventory);
    subjects.retain(|subject| !built(subject).is_empty());
    if subjects.is_empty() {
        return Err("found no kernels, so there is nothing for a policy to hold on to".into());
    }
    let globs = globs(inventory, &subjects);
    let check = |text: &str| {
        let policy =
            Policy::from_toml(text).map_err(|error| format!("cannot write a policy: {error}"));
        policy.map(|policy| policy.check(inventory))
    };
    let has_future = subjects.iter().any(|subject| launches_on(subject, &Gpu::future()));
    let (gpus, targets) = promises(&subjects);
    let mut head = header(&gpus, &targets);
    let mut rules = String::new();
    if has_future {
        rules += "# Keep the PTX that future GPUs will compile.\nno-forward-ptx = \"error\"\n";
    }
    if !gpus.is_empty() && !targets.is_empty() {
        rules +=
            "# `targets` lists only what `gpus` cannot express.\nunexpected-target = \"off\"\n";
    }
    if !rules.is_empty() {
        rules.insert_str(0, "\n[rules]\n");
    }
    let bare = check(&format!("{head}{rules}"))?;
    head += &drivers(&bare);
    head += &required(&subjects, &globs);

    let glob_of =
        |path: &[String]| match subjects.iter().position(|subject| gap::is_about(subject, path)) {
            Some(at) => globs[at].clone(),
            None => path
                .last()
                .map_or("*".into(), |last| stable_glob(last.rsplit('/').next().unwrap_or(last))),
        };
    let faulty = Policy::default().check(inventory).findings;
    let faulty = faulty.iter().filter(|it| it.level == Level::Error).map(|it| glob_of(&it.path));
    let mut text = head + &rules + &gaps(&subjects, &bare.findings, glob_of, &faulty.collect());
    text += &waivers(&check(&text)?.findings, glob_of);
    Ok(text)
}

/// The targets for which a subject has code.
fn built(subject: &Subject) -> BTreeSet<Target> {
    let has_code = |image: &&Image| {
        let counts =
            !image.kernels.is_none() || (subject.is_device_library && image.device_functions);
        let is_found = image.role != Role::Support
            && (image.role, image.vendor) != (Role::Embedded, Vendor::Intel);
        counts && is_found
    };
    let images = subject.members.iter().flat_map(|member| member.binary.images());
    let moved_out = subject.kpack_targets().into_iter().flatten().copied();
    images.filter(has_code).map(|image| image.target).chain(moved_out).collect()
}

fn launches_on(subject: &Subject, gpu: &Gpu) -> bool {
    let in_kpack = subject.kpack_targets().is_some_and(|targets| {
        targets.iter().any(|&target| Gpu::built_for(target).as_ref() == Some(gpu))
    });
    let launches = || {
        let loaded = load(subject, gpu, &[]);
        loaded.best.iter().chain(&loaded.unnamed).any(|fate| fate.launches())
    };
    in_kpack || (!subject.is_device_library && subject.holds(gpu.arch.vendor()) && launches())
}

/// The GPUs that something was built for and runs on, and the targets that name no such GPU.
fn promises(subjects: &[Subject]) -> (Vec<Target>, Vec<Target>) {
    let built: BTreeSet<Target> = subjects.iter().flat_map(built).collect();
    let generations = GENERATIONS.map(|number| Target::Sm(NvArch::plain(number)));
    let has_cubin = |gpu: NvArch| {
        built.iter().any(|it| matches!(it, Target::Sm(arch) if arch.cubin_runs_on(gpu.number)))
    };
    let by_ptx =
        generations.into_iter().filter(|it| matches!(it, Target::Sm(gpu) if !has_cubin(*gpu)));
    let by_generic = Gpu::known().map(|gpu| gpu.arch).filter(|&gpu| {
        built.iter().any(|&it| matches!((it, gpu), (Target::Gfx(code), Target::Gfx(gpu)) if code.is_generic() && code.is_generic_for(gpu)))
    });
    let mut gpus = BTreeSet::new();
    for target in built.iter().copied().chain(by_ptx).chain(by_generic) {
        let runs = |gpu: &Gpu| subjects.iter().any(|subject| launches_on(subject, gpu));
        let Some(gpu) = Gpu::built_for(target).filter(|gpu| !gpus.contains(&gpu.arch)) else {
            continue;
        };
        // Code for one mode of an AMD feature may not run in the mode that the GPU ships in.
        let in_mode = Gpu { name: target.to_string(), arch: target };
        let candidates = [Some(gpu), matches!(target, Target::Gfx(_)).then_some(in_mode)];
        gpus.extend(candidates.into_iter().flatten().find(runs).map(|gpu| gpu.arch));
    }
    gpus.retain(|gpu| Gpu::parse_list(&gpu.to_string()).is_ok());
    let is_portable = |target: &Target| {
        matches!(
            target,
            Target::Spir64
                | Target::Spir64X86
                | Target::AmdSpirv
                | Target::Generic
                | Target::Other(_)
        )
    };
    let is_readable = |target: &Target| crate::target::dialect::parse(&target.to_string()).is_ok();
    let targets =
        built.iter().copied().filter(|it| gpus.is_empty() || is_portable(it)).filter(is_readable);
    (gpus.iter().copied().collect(), targets.collect())
}

/// For each subject, the shortest glob that survives a release and tells it from the others.
fn globs(inventory: &Inventory, subjects: &[Subject]) -> Vec<String> {
    if subjects.len() == 1 {
        return vec!["*".to_owned()];
    }
    let all_steps: Vec<_> = subjects.iter().map(|it| steps(inventory, &it.path)).collect();
    let mut by_name: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    let tail = |at: usize, count: usize| {
        let steps = &all_steps[at][all_steps[at].len().saturating_sub(count)..];
        steps.iter().map(|step| stable_glob(step)).collect::<Vec<_>>().join("/")
    };
    for at in 0..subjects.len() {
        by_name.entry(tail(at, 1)).or_default().push(at);
    }
    let glob = |(at, subject): (usize, &Subject)| {
        if subject.kind == SubjectKind::Loose && subject.members.len() > 1 {
            return loose_glob(subject);
        }
        let namesakes = &by_name[&tail(at, 1)];
        let is_unique = |&count: &usize| {
            namesakes.iter().all(|&other| other == at || tail(other, count) != tail(at, count))
        };
        let glob = tail(at, (1..=all_steps[at].len()).find(is_unique).unwrap_or(1));
        let matches = Pattern::new(&glob).is_ok_and(|glob| glob.matches_path_end(&subject.path));
        if matches { glob } else { "*".to_owned() }
    };
    subjects.iter().enumerate().map(glob).collect()
}

/// `*.co`: loose files come and go, and their folder may hold libraries too.
fn loose_glob(subject: &Subject) -> String {
    let names = subject.members.iter().filter_map(|member| member.binary.path.last());
    let glob = |path: &String| {
        let name = path.rsplit(std::path::is_separator).next().unwrap_or(path);
        name.rsplit_once('.')
            .map_or_else(|| stable_glob(name), |(_, end)| format!("*.{}", globset::escape(end)))
    };
    any_of(&names.map(glob).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>())
}

fn any_of(globs: &[String]) -> String {
    match globs {
        [only] => only.clone(),
        _ => format!(
            "{{{}}}",
            globs.iter().map(|it| it.replace(',', "[,]")).collect::<Vec<_>>().join(",")
        ),
    }
}

fn header(gpus: &[Target], targets: &[Target]) -> String {
    let mut text =
        "# What this project's builds must support. `fatscope check` reads it from the\n\
                    # working directory. Written by `fatscope init`; edit it freely.\n\
                    schema = 1\n\n"
            .to_owned();
    if !gpus.is_empty() {
        text += "# Every kernel must launch on these GPUs of its vendor. Names such as \"H100\" work too.\n";
        text += &array("gpus", gpus);
    }
    if !targets.is_empty() {
        text += "# Every kernel must have an image for these targets of its vendor.\n";
        text += &array("targets", targets);
    }
    text + "# Only what this file accepts is excused.\nstrict = true\n"
}

fn drivers(report: &Report) -> String {
    let cells = report.coverage.rows.iter().flat_map(|row| row.cells.iter().flatten());
    let floors: BTreeSet<_> =
        cells.filter_map(|it| Driver::parse(it.oldest_driver.as_ref()?).ok()).collect();
    let newest: BTreeMap<_, _> =
        floors.into_iter().map(|driver| (driver.vendor(), driver)).collect();
    if newest.is_empty() {
        return String::new();
    }
    let list = array("drivers", &newest.into_values().collect::<Vec<_>>());
    format!("# The oldest drivers that load all of it. Uncomment to promise them.\n# {list}")
}

fn required(subjects: &[Subject], globs: &[String]) -> String {
    let mut ranked: Vec<_> = subjects.iter().zip(globs).filter(|(_, glob)| *glob != "*").collect();
    ranked.sort_by_key(|(subject, _)| std::cmp::Reverse(subject.names.len()));
    let globs: BTreeSet<_> = ranked.iter().take(MAX_REQUIRED).map(|(_, glob)| glob).collect();
    if globs.is_empty() {
        return String::new();
    }
    let list = array("required-binaries", &globs.into_iter().collect::<Vec<_>>());
    format!("# These must be there, with device code.\n{list}")
}

fn gaps(
    subjects: &[Subject],
    findings: &[Finding],
    glob_of: impl Fn(&[String]) -> String,
    faulty: &BTreeSet<String>,
) -> String {
    let mut by_glob: BTreeMap<String, BTreeMap<Target, Extent>> = BTreeMap::new();
    for ((path, target), measured) in gap::measure(subjects, findings) {
        let extent =
            by_glob.entry(glob_of(&path)).or_default().entry(target).or_insert(measured.extent);
        *extent = measured.extent.max(*extent);
    }
    let mut alike: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for (glob, extents) in by_glob {
        alike.entry((faulty.contains(&glob), extents)).or_default().push(glob);
    }
    let mut tables = Vec::new();
    for ((is_faulty, extents), globs) in alike {
        let mut lines: Vec<(Vec<String>, Extent)> = Vec::new();
        for (target, extent) in extents {
            let name =
                if target == Gpu::future().arch { FUTURE.into() } else { target.to_string() };
            match lines.iter_mut().find(|(_, same)| *same == extent) {
                Some((names, _)) => names.push(name),
                None => lines.push((vec![name], extent)),
            }
        }
        let mut table = format!("[gaps.{}]\n", quoted(&any_of(&globs)));
        if is_faulty {
            table +=
                "# REVIEW: this looks like a build mistake; see `fatscope check --no-policy`.\n";
        }
        for (names, extent) in lines {
            let key = names.join(", ");
            let key = if key.contains([',', ':']) { quoted(&key) } else { key };
            table += &match extent {
                Extent::Kernels(count) => format!("{key} = {count}\n"),
                Extent::All => format!("{key} = \"all\"\n"),
            };
        }
        tables.push(table);
    }
    if tables.is_empty() {
        return String::new();
    }
    tables.sort();
    format!(
        "\n# Accepted gaps: how many kernels may fail to launch. A new or larger gap fails.\n{}",
        tables.join("\n")
    )
}

/// Quiets the JIT that the build relies on, and whatever errors no gap can describe.
fn waivers(findings: &[Finding], glob_of: impl Fn(&[String]) -> String) -> String {
    let is_jit = |it: &&Finding| (it.rule, it.level) == (Rule::JitOnly, Level::Warning);
    let jit: BTreeSet<_> = findings
        .iter()
        .filter(is_jit)
        .filter_map(|it| it.target.as_deref())
        .map(Target::lenient)
        .collect();
    let mut waivers = Vec::new();
    if !jit.is_empty() {
        let targets = array("targets", &jit.into_iter().collect::<Vec<_>>());
        waivers.push(format!(
            "rule = \"jit-only\"\n{targets}reason = \"compiled by the driver at first launch\""
        ));
    }
    for finding in findings.iter().filter(|it| it.level == Level::Error) {
        let mut waiver = format!("rule = \"{}\"\n", finding.rule);
        if !finding.path.is_empty() {
            waiver += &format!("path = {}\n", quoted(&glob_of(&finding.path)));
        }
        if let Some(target) = &finding.target {
            waiver += &array("targets", &[target]);
        }
        if (1..=MAX_WAIVED_KERNELS).contains(&finding.kernels.len()) {
            let names: Vec<_> = finding
                .kernels
                .iter()
                .map(|it| globset::escape(it).replace('\\', "\\\\"))
                .collect();
            waiver += &array("kernels", &names);
        }
        waiver += "reason = \"REVIEW: this was already wrong when the policy was written\"";
        if !waivers.contains(&waiver) {
            waivers.push(waiver);
        }
    }
    waivers.iter().map(|waiver| format!("\n[[waiver]]\n{waiver}\n")).collect()
}

/// `key = [...]`, wrapped to 100 columns.
fn array(key: &str, items: &[impl ToString]) -> String {
    let items: Vec<_> = items.iter().map(|item| quoted(&item.to_string())).collect();
    let line = format!("{key} = [{}]\n", items.join(", "));
    if line.len() <= 100 {
        return line;
    }
    let (mut text, mut width) = (format!("{key} = ["), usize::MAX);
    for item in items {
        if width.saturating_add(item.len() + 2) > 100 {
            text += "\n ";
            width = 1;
        }
        text += &format!(" {item},");
        width += item.len() + 2;
    }
    text + "\n]\n"
}

/// A TOML string on one line. Names come from the input, so only plain ASCII is left as it is.
fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        ' '..='~' => letter.to_string(),
        _ => format!("\\U{:08X}", u32::from(letter)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
