//! The kernels of an accepted gap.
//!
//! They go by their template, so that a new instance passes and a new kernel does not. Where one
//! template launches many kernels, a name goes on with its first argument, as `launch<For<Blur>>`
//! does, or is limited to a number of instances, as `3 of launch` is.

use foldhash::HashMap;

use crate::demangle::{demangle, stable_template};
use crate::judge::policy::source::Node;
use crate::limits::Limits;
use crate::pattern::Pattern;

/// Stands for the kernels of a unit whose names cannot be known.
const NAMELESS: &str = "?";
/// How many first arguments a name may go into.
pub(in crate::judge::policy) const DEEPEST: usize = 3;

#[derive(Clone, Debug)]
pub(in crate::judge::policy) struct Name {
    /// These two are as they were written.
    pub(in crate::judge::policy) source: Option<String>,
    pub(in crate::judge::policy) text: String,
    pub(in crate::judge::policy) limit: Option<usize>,
    sources: Option<Pattern>,
}

#[derive(Clone, Debug, Default)]
pub(in crate::judge::policy) struct Names {
    pub(in crate::judge::policy) all: Vec<Name>,
    /// These two give places in `all`. A glob comes with the text that it starts with.
    exact: HashMap<String, Vec<usize>>,
    globs: Vec<(String, Pattern, usize)>,
    pub(super) has_arguments: bool,
}

impl Names {
    pub(super) fn read(table: Node) -> Result<Self, String> {
        let sources = table.get("sources").map_or(Ok(Vec::new()), Node::entries)?;
        let lists = sources.into_iter().map(|list| (Some(list.key), list));
        let mut names = Self::default();
        for (source, list) in lists.chain(table.get("kernels").map(|list| (None, list))) {
            let sources = source.map(|it| glob(list, it)).transpose()?.flatten();
            for item in list.items() {
                let (text, at) = (item.string()?.trim(), names.all.len());
                let limited =
                    text.split_once(" of ").and_then(|(n, it)| Some((n.parse().ok()?, it)));
                let name = limited.map_or(text, |(_, name)| name.trim());
                let start = name.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default();
                names.globs.extend(glob(item, name)?.map(|glob| (start.to_owned(), glob, at)));
                names.exact.entry(name.to_owned()).or_default().push(at);
                names.has_arguments |= name.contains('<');
                let (source, limit) = (source.map(str::to_owned), limited.map(|it| it.0));
                names.all.push(Name {
                    source,
                    text: text.to_owned(),
                    limit,
                    sources: sources.clone(),
                });
            }
        }
        Ok(names)
    }

    /// The places of those that a kernel goes by. A build that has lost its source names, as by
    /// stripping, still has the same kernels.
    pub(super) fn find(
        &self,
        source: Option<&str>,
        names: &[String],
    ) -> impl Iterator<Item = usize> {
        let places = names.iter().flat_map(|name| {
            let globs =
                self.globs.iter().filter(|it| name.starts_with(&it.0) && it.1.matches(name));
            self.exact.get(name).into_iter().flatten().copied().chain(globs.map(|it| it.2))
        });
        places.filter(move |&at| {
            let Name { source: own, sources, .. } = &self.all[at];
            let is_it =
                |(own, it)| own == it || sources.as_ref().is_some_and(|all| all.matches(it));
            own.as_deref().zip(source).is_none_or(is_it)
        })
    }
}

fn glob(node: Node, text: &str) -> Result<Option<Pattern>, String> {
    text.contains('*').then(|| Pattern::new(text).map_err(|it| node.error(it))).transpose()
}

/// Demangles each name once, however many GPUs it fails on.
#[derive(Default)]
pub(in crate::judge::policy) struct Templates<'a>(HashMap<(Option<&'a str>, bool), Vec<String>>);

impl<'a> Templates<'a> {
    /// A kernel's template and, `with_arguments`, its ever narrower names after that.
    pub(in crate::judge::policy) fn of(
        &mut self,
        kernel: Option<&'a str>,
        with_arguments: bool,
    ) -> &[String] {
        self.0.entry((kernel, with_arguments)).or_insert_with(|| {
            let mut names = vec![kernel.map_or(NAMELESS.to_owned(), stable_template)];
            let Some(kernel) = kernel.filter(|_| with_arguments) else { return names };
            let (whole, mut open) =
                (demangle(kernel, Limits::default().demangle_depth), names[0].clone());
            for (depth, piece) in (1..=DEEPEST).zip(whole.split('<').skip(1)) {
                let argument = piece.split([',', '>']).next().unwrap_or_default();
                open = format!("{open}<{}", stable_template(&argument.replace(['*', '&'], "")));
                names.push(open.clone() + &">".repeat(depth));
                if argument.len() < piece.len() {
                    break;
                }
            }
            names
        })
    }
}
