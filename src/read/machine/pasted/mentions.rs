//! Says which GPUs and drivers the text mentions outside any tool's output, so that none is lost in
//! silence.

use super::drivers;
use crate::arch::Gpu;
use crate::read::machine::Machine;

const BRANDS: [&str; 10] =
    ["nvidia", "geforce", "rtx", "gtx", "tesla", "quadro", "radeon", "rx", "instinct", "arc"];
const LONGEST_NAME_IN_WORDS: usize = 6;
/// Each look-up goes through every product.
const MOST_LOOK_UPS: usize = 200;
const MOST_NOTES: usize = 3;

/// `branches` are those that were read.
pub(super) fn notes(unread: &[&str], machine: &Machine, branches: &[u32]) -> Vec<String> {
    let mut notes = Vec::new();
    let mut look_ups = 0..MOST_LOOK_UPS;
    let mut note = |what: String, option: &str| {
        let note =
            format!("{what} stands in no tool's output, and is left out; {option} can name it");
        if notes.len() < MOST_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    };
    for line in unread {
        let line = line.to_ascii_lowercase();
        let words = line.split([' ', '\t', ',', ';', ':', '=', '|', '"', '\'', '(', ')']);
        let words: Vec<_> =
            words.map(|it| it.trim_end_matches('.')).filter(|it| !it.is_empty()).collect();
        for start in (0..words.len()).filter(|&start| may_begin_name(words[start])) {
            let gpu = look_ups.next().and_then(|_| gpu_at(&words[start..]));
            let is_new = |gpu: &Gpu| {
                !(gpu.is_integrated() && machine.has_discrete_gpu())
                    && machine.gpus.iter().all(|known| Gpu::arch_of(known.arch) != Some(gpu.arch))
            };
            if let Some(gpu) = gpu.filter(is_new) {
                note(format!("the {gpu}"), "--gpu");
            }
        }
        let after_driver = words.iter().skip_while(|word| !word.contains("driver")).take(4);
        let mut mentioned = after_driver.filter_map(|word| drivers::branch(word));
        if let Some(branch) = mentioned.find(|branch| !branches.contains(branch)) {
            note(format!("driver {branch}"), "--driver");
        }
    }
    notes
}

/// A brand, or a model that needs none: `A100`, `T4`, `MI300X`.
fn may_begin_name(word: &str) -> bool {
    let number = word.trim_start_matches(['a', 'b', 'g', 'h', 'i', 'l', 'm', 't', 'v']);
    let is_model = (1..=2).contains(&(word.len() - number.len()))
        && number.starts_with(|it: char| it.is_ascii_digit())
        && !number.contains('.')
        && number.len() <= 4;
    is_model || BRANDS.contains(&word)
}

fn gpu_at(words: &[&str]) -> Option<Gpu> {
    let mut lengths = (1..=words.len().min(LONGEST_NAME_IN_WORDS)).rev();
    lengths.find_map(|length| Gpu::parse(&words[..length].join(" ")).ok())
}
