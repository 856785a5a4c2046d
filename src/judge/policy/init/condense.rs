//! Shortens a long list of accepted kernels with globs that match no kernel which works.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::pins::Kernel;

/// A shorter list stays exact.
const LONG_LIST: usize = 24;
/// The fewest names or files that a glob stands for.
const LEAST_MATCHED: usize = 4;

/// Names, by their source file or glob.
pub(super) type BySource = BTreeMap<Option<String>, BTreeSet<String>>;

/// `working` gives the kernels that have no gap on some GPU that the list is for.
pub(super) fn condense<'k>(list: &mut BySource, working: impl FnOnce() -> Vec<&'k Kernel<'k>>) {
    if list.values().map(BTreeSet::len).sum::<usize>() <= LONG_LIST {
        return;
    }
    let working = working();
    let templates: HashSet<_> = working.iter().map(|kernel| &*kernel.names[0]).collect();
    let mut names: BTreeSet<_> = list.values().flatten().map(String::as_str).collect();
    names.retain(|name| !name.contains([' ', '<']));
    let families = globs(&mut names, false, |glob| !templates.iter().any(|it| glob.matches(it)));

    let mut sources = BTreeMap::<_, BTreeSet<_>>::new();
    for (source, own) in &*list {
        let rest =
            own.iter().filter(|name| name.contains([' ', '<']) || names.contains(name.as_str()));
        rest.for_each(|name| _ = sources.entry(name).or_default().insert(source.as_deref()));
    }
    let mut shorter = BySource::from_iter((!families.is_empty()).then_some((None, families)));
    for (name, sources) in sources {
        let mut files: BTreeSet<_> = sources.iter().flatten().copied().collect();
        // A count is that of one file.
        let is_safe = |glob: Glob| {
            let mut namesakes = working.iter().filter(|it| it.names.contains(name));
            !name.contains(' ') && !namesakes.any(|it| it.source.is_none_or(|it| glob.matches(it)))
        };
        let globs = globs(&mut files, true, is_safe);
        let files = globs.into_iter().chain(files.into_iter().map(str::to_owned)).map(Some);
        for source in files.chain(sources.contains(&None).then_some(None)) {
            shorter.entry(source).or_default().insert(name.clone());
        }
    }
    *list = shorter;
}

/// What stands before and after one `*`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Glob<'a>(&'a str, &'a str);

impl Glob<'_> {
    fn matches(self, text: &str) -> bool {
        text.starts_with(self.0) && text.ends_with(self.1)
    }
}

/// Takes out of `texts` those that share their first words or, `by_end`, their last. Of the globs that
/// match as many, the longest is taken.
fn globs(
    texts: &mut BTreeSet<&str>,
    by_end: bool,
    is_safe: impl Fn(Glob) -> bool,
) -> BTreeSet<String> {
    let is_plain =
        |text: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || "_:.-".contains(it));
    let mut counts = HashMap::<_, usize>::default();
    for &text in texts.iter() {
        let breaks = text.match_indices('_').chain(text.match_indices("::"));
        for (at, mark) in breaks.filter(|&(at, _)| text[..at].contains(char::is_alphanumeric)) {
            let end = by_end.then_some(Glob("", &text[at..]));
            for glob in [Glob(&text[..at + mark.len()], "")].into_iter().chain(end) {
                *counts.entry(glob).or_default() +=
                    usize::from(is_plain(glob.0) && is_plain(glob.1));
            }
        }
    }
    let mut candidates = Vec::from_iter(counts.into_iter().filter(|it| it.1 >= LEAST_MATCHED));
    candidates.sort_by_key(|&(it, count)| std::cmp::Reverse((count, it.0.len() + it.1.len(), it)));
    let mut globs = BTreeSet::new();
    for (glob, _) in candidates {
        if texts.iter().filter(|it| glob.matches(it)).nth(LEAST_MATCHED - 1).is_some()
            && is_safe(glob)
        {
            texts.retain(|it| !glob.matches(it));
            globs.insert(format!("{}*{}", glob.0, glob.1));
        }
    }
    globs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_stands_for_many_and_matches_nothing_that_works() {
        let named = (0..20).map(|at| ("gemm.cu".to_owned(), format!("gemm_sm90_{at}")));
        let launched = (0..20).map(|at| (format!("fwd_{at}_sm90.cu"), "launch".to_owned()));
        let mut list = BySource::new();
        for (source, name) in named.chain(launched).chain([("a.cu".into(), "gemm_x".into())]) {
            list.entry(Some(source)).or_default().insert(name);
        }
        let kernel =
            |source, name: &str| Kernel { mangled: None, source, names: vec![name.into()] };
        let working = [kernel(Some("b.cu"), "gemm_sm80"), kernel(Some("fwd_0_sm80.cu"), "launch")];
        condense(&mut list, || working.iter().collect());
        let expected =
            r#"{None: {"gemm_sm90_*"}, Some("*_sm90.cu"): {"launch"}, Some("a.cu"): {"gemm_x"}}"#;
        assert_eq!(format!("{list:?}"), expected);
    }
}
