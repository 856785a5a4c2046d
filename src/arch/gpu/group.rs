//! Several GPUs under one name: a floor such as `>=7.5`, a range, or a generation.

use std::collections::BTreeSet;

use super::{Gpu, architecture};
use crate::arch::Target;

/// Sources: NVIDIA's list of compute capabilities, LLVM's AMDGPU guide, TheRock's list of targets,
/// and intel/compute-runtime.
const GENERATIONS: &[(&str, &str)] = &[
    ("fermi", "sm_20 sm_21"),
    ("kepler", "sm_30 sm_32 sm_35 sm_37"),
    ("maxwell", "sm_50 sm_52 sm_53"),
    ("pascal", "sm_60 sm_61 sm_62"),
    ("volta", "sm_70 sm_72"),
    ("turing", "sm_75"),
    ("ampere", "sm_80 sm_86 sm_87"),
    ("ada lovelace adalovelace", "sm_89"),
    ("hopper", "sm_90"),
    ("blackwell", "sm_100 sm_103 sm_110 sm_120 sm_121"),
    ("cdna cdna1", "gfx908"),
    ("cdna cdna2", "gfx90a"),
    ("cdna cdna3", "gfx942"),
    ("cdna cdna4", "gfx950"),
    ("cdna", "gfx1250"),
    ("rdna rdna1", "gfx1010 gfx1011 gfx1012 gfx1013"),
    ("rdna rdna2", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"),
    ("rdna rdna3", "gfx1100 gfx1101 gfx1102 gfx1103"),
    ("rdna rdna3.5", "gfx1150 gfx1151 gfx1152 gfx1153"),
    ("rdna rdna4", "gfx1200 gfx1201"),
    ("alchemist", "acm_g10 acm_g11 acm_g12"),
    ("battlemage", "bmg_g21 bmg_g31"),
];

/// Words that people put around a generation or a number.
const FILLERS: [&str; 11] = [
    "nvidia",
    "amd",
    "intel",
    "architecture",
    "architectures",
    "generation",
    "gpu",
    "gpus",
    "compute",
    "capability",
    "cc",
];
const LATER: [&str; 6] = ["later", "newer", "higher", "above", "greater", "up"];

/// The architectures that `text` stands for, oldest first; `None` if it is not written as a group.
pub(super) fn parse(text: &str) -> Option<Result<Vec<Target>, String>> {
    let lower = Vec::from_iter(text.split_whitespace()).join(" ").to_ascii_lowercase();
    // `gfx90a:xnack+` is no floor, and nvidia-smi cuts long names short with three dots.
    if architecture(&lower).is_some() || text.ends_with("...") {
        return None;
    }
    if let Some(first) = floor(&lower) {
        return Some(between(text, first, None));
    }
    let split =
        ["..=", "...", "..", " to ", " through "].iter().find_map(|it| lower.split_once(it));
    // Products have dashes in their names.
    let dashed = lower.split_once(['-', '–']).filter(|it| named(it.0).and(named(it.1)).is_some());
    if let Some((first, last)) = split.or(dashed) {
        return Some(between(text, first, Some(last)));
    }
    if text.starts_with(['<', '>', '≤', '=']) {
        return Some(Err(format!(
            "`{text}` is not a GPU; write a floor as `>=7.5`, and a range as `7.5..9.0`"
        )));
    }
    generation(&bare(&lower)).map(Ok)
}

fn floor(text: &str) -> Option<&str> {
    let in_words = || {
        let (start, _) = text.rsplit_once(' ').filter(|it| LATER.contains(&it.1))?;
        [" or", " and"].iter().find_map(|word| start.trim_end().strip_suffix(word))
    };
    let after_sign = [">=", "≥"].iter().find_map(|sign| text.split_once(sign));
    let after_sign = after_sign.filter(|it| ["", "sm"].contains(&&*bare(it.0))).map(|it| it.1);
    after_sign.or(text.strip_suffix('+')).or(text.strip_suffix("..")).or_else(in_words)
}

fn bare(text: &str) -> String {
    text.split([' ', '-', '_', '™']).filter(|word| !FILLERS.contains(word)).collect()
}

fn generation(name: &str) -> Option<Vec<Target>> {
    let rows = GENERATIONS.iter().filter(|(names, _)| names.split(' ').any(|it| it == name));
    let members: Vec<_> = rows.flat_map(|it| it.1.split(' ')).filter_map(architecture).collect();
    (!members.is_empty()).then_some(members)
}

/// A generation or an architecture, but no product.
fn named(text: &str) -> Option<Vec<Target>> {
    let one = || architecture(text.trim()).or_else(|| architecture(&bare(text)));
    generation(&bare(text)).or_else(|| Some(vec![one()?]))
}

/// The architectures that have been sold, from `first` to `last` or to the newest.
fn between(text: &str, first: &str, last: Option<&str>) -> Result<Vec<Target>, String> {
    let end = |end: &str| match named(end) {
        Some(members) => Ok(members),
        None => Gpu::parse(end.trim())
            .map(|gpu| vec![gpu.arch])
            .map_err(|it| format!("in `{text}`, {it}")),
    };
    let first = end(first)?[0];
    let last = last.map(end).transpose()?.and_then(|members| members.last().copied());
    if last.is_some_and(|last| last.vendor() != first.vendor() || age(last) < age(first)) {
        return Err(format!("`{text}` is no range from an older GPU to a newer one of its vendor"));
    }
    // AMD's numbers interleave two lines, and neither is later than the other.
    let mut lines = ["cdna", "rdna"].into_iter().filter_map(generation);
    let line = lines.find(|it| it.contains(&first) && last.is_none_or(|last| it.contains(&last)));
    let is_within = |&arch: &Target| {
        arch.vendor() == first.vendor()
            && age(arch) >= age(first)
            && last.is_none_or(|last| age(arch) <= age(last))
            && line.as_ref().is_none_or(|line| line.contains(&arch))
    };
    let sold = Gpu::sold().map(|gpu| gpu.arch).filter(is_within);
    let all: BTreeSet<_> = sold.chain([first]).chain(last).map(age).collect();
    Ok(all.into_iter().map(|(_, arch)| arch).collect())
}

/// Orders the architectures of one vendor, oldest first.
fn age(arch: Target) -> (u32, Target) {
    let Target::Gfx(id) = arch else { return (0, arch) };
    (u32::from_str_radix(id.processor.as_str().trim_start_matches("gfx"), 16).unwrap_or(0), arch)
}
