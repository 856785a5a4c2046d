//! The architectures that names state: `gemm_sm90.cu`, `volta_sgemm_128x64`, `libconv_gfx90a.so`.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use foldhash::HashMap;

use super::{List, Lists};
use crate::arch::{NvArch, Target};
use crate::judge::loader::{Module, ModuleId, NameId, Subject};

/// What is followed by a number. CUTLASS's generator writes `cutlass_80_`.
const PREFIXES: [&str; 3] = ["sm", "cutlass_", "gfx"];

/// Ada, Kepler, Maxwell and Pascal are left out: they name layers, solvers and data sets too.
const CODE_NAMES: [(&str, RangeInclusive<u32>); 5] = [
    ("volta", 70..=72),
    ("turing", 75..=75),
    ("ampere", 80..=87),
    ("hopper", 90..=90),
    ("blackwell", 100..=121),
];

static WORDS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let words = PREFIXES.into_iter().chain(CODE_NAMES.map(|(name, _)| name));
    AhoCorasick::builder().ascii_case_insensitive(true).build(words).ok()
});

/// Whether a name states one of some architectures.
pub(super) fn states(name: &str, gpus: impl Iterator<Item = Target> + Clone) -> bool {
    let (Some(words), bytes) = (&*WORDS, name.as_bytes()) else { return false };
    words.find_iter(name).any(|found| {
        let rest = &name[found.end()..];
        let is_it = |gpu| match found.pattern().as_usize().checked_sub(PREFIXES.len()) {
            None => is_numbered(
                rest.strip_prefix('_').unwrap_or(rest),
                name[found.range()].eq_ignore_ascii_case("gfx"),
                gpu,
            ),
            Some(at) => {
                is_word_break(bytes, found.end())
                    && matches!(gpu, Target::Sm(arch) if CODE_NAMES[at].1.contains(&arch.number))
            }
        };
        is_word_break(bytes, found.start())
            && !ends_with_version(&name[..found.start()])
            && gpus.clone().any(is_it)
    })
}

/// CUB and Thrust put the list that they were compiled for after their version, as in
/// `CUB_200802_SM_890`, so that names nothing which a person chose.
fn ends_with_version(text: &str) -> bool {
    let Some(text) = text.strip_suffix('_') else { return false };
    let rest = text.trim_end_matches(|it: char| it.is_ascii_digit());
    text.len() - rest.len() == 6 && rest.ends_with('_')
}

/// In `snake_case` and `CamelCase` alike, so that `trsm80` and `adam` state nothing.
fn is_word_break(text: &[u8], at: usize) -> bool {
    match (at.checked_sub(1).map(|before| text[before]), text.get(at)) {
        (Some(before), Some(after))
            if before.is_ascii_alphabetic() && after.is_ascii_alphabetic() =>
        {
            before.is_ascii_lowercase() && after.is_ascii_uppercase()
        }
        _ => true,
    }
}

/// In a mangled name, the length of the next word may follow the number at once.
fn is_numbered(number: &str, is_amd: bool, gpu: Target) -> bool {
    match gpu {
        Target::Sm(arch) if !is_amd => number.starts_with(&arch.number.to_string()),
        Target::Gfx(id) if is_amd => {
            let family = number.split(|letter: char| !letter.is_ascii_digit()).next();
            let is_generation = family == Some(&id.generation().to_string());
            is_generation || number.to_ascii_lowercase().starts_with(&id.processor.as_str()[3..])
        }
        _ => false,
    }
}

/// The units of a subject that are named for their architecture.
pub(super) struct Named {
    /// Those with such a kernel.
    pub(super) by_kernel: HashMap<ModuleId, NameId>,
    /// A kernel of one of those, for each namespace that only its list uses.
    pub(super) by_namespace: HashMap<String, NameId>,
    /// Two of those whose plain lists share no GPU, or that a generator named for two architectures.
    pub(super) split: Option<(NameId, NameId)>,
}

impl Named {
    pub(super) fn new(subject: &Subject, lists: &Lists) -> Self {
        let (mut by_kernel, mut plain) = (HashMap::default(), Vec::<(&List, NameId)>::new());
        let mut generated = BTreeMap::new();
        // An instance that general-purpose code has too says nothing of another unit.
        let mut is_general = subject.per_name(false);
        for &id in lists.all().filter(|list| list.is_general).flat_map(|list| &list.modules) {
            names_of(subject, &subject.modules[id]).for_each(|name| is_general.named[name] = true);
        }
        for list in lists.all().filter(|list| !list.is_suffixed()) {
            let Some(&start) = list.architectures.first() else { continue };
            let is_choice = starts_by_choice(list, lists);
            // A name with no template arguments was given by a person or a generator.
            let is_named = |&name: &NameId| {
                let (is_shared, name) =
                    (is_general.named[name] && !list.is_general, subject.names[name]);
                !is_shared
                    && (is_choice || (!list.is_general && !name.starts_with("_Z")))
                    && states(name, [start, first_of_generation(start)].into_iter())
            };
            for &id in &list.modules {
                let Some(name) = names_of(subject, &subject.modules[id]).find(is_named) else {
                    continue;
                };
                by_kernel.insert(id, name);
                if !subject.names[name].starts_with("_Z") {
                    generated.entry(start).or_insert(name);
                }
                if plain.last().is_none_or(|&(last, _)| !std::ptr::eq(last, list)) {
                    plain.push((list, name));
                }
            }
        }
        let apart = |(one, name): &(&List, NameId)| {
            let other = plain.iter().find(|(other, _)| {
                other.runtime == one.runtime
                    && !other.gpus.is_empty()
                    && other.gpus.is_disjoint(&one.gpus)
            });
            other.filter(|_| !one.gpus.is_empty()).map(|&(_, other)| (*name, other))
        };
        let mut generated = generated.into_values();
        let split = plain.iter().find_map(apart).or(generated.next().zip(generated.next()));
        let by_namespace = own_namespaces(subject, lists, &by_kernel);
        Self { by_kernel, by_namespace, split }
    }
}

/// Templates of any generation are built for a whole list, so one that starts with the
/// general-purpose code and goes on may just be old.
fn starts_by_choice(list: &List, lists: &Lists) -> bool {
    let architectures = &list.architectures;
    let Some((&first, &last)) = architectures.first().zip(architectures.last()) else {
        return false;
    };
    first_of_generation(first) == first_of_generation(last)
        || lists.usual_gpus(list.runtime).first().is_some_and(|&usual| usual < first)
}

/// Volta's kernels are built for `sm_75` once the toolkit has dropped `sm_70`.
fn first_of_generation(gpu: Target) -> Target {
    match gpu {
        Target::Sm(arch) => Target::Sm(NvArch::plain(arch.major() * 10)),
        other => other,
    }
}

pub(super) fn names_of<'s>(
    subject: &'s Subject,
    module: &Module,
) -> impl Iterator<Item = NameId> + use<'s> {
    let slots = &subject.slots;
    module.slots().filter_map(|slot| slots[slot].name)
}

fn own_namespaces(
    subject: &Subject,
    lists: &Lists,
    named: &HashMap<ModuleId, NameId>,
) -> HashMap<String, NameId> {
    let mut users = HashMap::<&str, (Option<&List>, Option<NameId>)>::default();
    for (list, id) in lists
        .all()
        .filter(|_| !named.is_empty())
        .flat_map(|list| list.modules.iter().map(move |id| (list, id)))
    {
        for space in
            names_of(subject, &subject.modules[*id]).filter_map(|it| namespace(subject.names[it]))
        {
            let (only, witness) = users.entry(space).or_insert((Some(list), None));
            *only = only.filter(|&only| std::ptr::eq(only, list));
            *witness = witness.or(named.get(id).copied());
        }
    }
    users
        .into_iter()
        .filter_map(|(space, (only, name))| Some((space.to_owned(), only.and(name)?)))
        .collect()
}

/// The outermost of a mangled name.
pub(super) fn namespace(mangled: &str) -> Option<&str> {
    let rest = mangled.strip_prefix("_ZN")?;
    let (length, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
    rest.get(..length.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_states_an_architecture_only_as_a_word() {
        let states = |name, gpu: &str| states(name, [gpu.parse().unwrap()].into_iter());
        for (name, gpu) in [
            ("nvfp4_scaled_mm_sm120_kernels.cu", "sm_120"),
            ("gemm_SM_80.cu", "sm_80"),
            ("_ZN7cutlass4arch4Sm754GemmE", "sm_75"),
            ("_Z21Volta_scale_bias_reluPf", "sm_70"),
            ("fastHopperGemm", "sm_90"),
            ("libMIOpenCKGroupedConv_gfx90a.so", "gfx90a"),
            ("wmma_gfx11.hip", "gfx1100"),
        ] {
            assert!(
                states(name, gpu) && !states(name, "sm_61") && !states(name, "gfx1201"),
                "{name}"
            );
        }
        for (name, gpu) in [
            ("trsm80", "sm_80"),
            ("adam", "sm_89"),
            ("_Z12AdaLayerNormPf", "sm_89"),
            ("ada_ln", "sm_89"),
            ("maxwell_curl", "sm_52"),
            ("_ZN3cub17CUB_200802_SM_8904ScanEv", "sm_89"),
            ("_ZN3cub16_V_300200_SM_8004ScanEv", "sm_80"),
            ("_ZN6thrust23THRUST_200802_SM_890_NS4fillEv", "sm_89"),
            ("smem80", "sm_80"),
            ("capturing", "sm_75"),
            ("gfx908", "gfx90a"),
        ] {
            assert!(!states(name, gpu), "{name}");
        }
    }
}
