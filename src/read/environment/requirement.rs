//! What a distribution requires, and which installed one meets that.

use foldhash::{HashMap, HashSet};

use super::Installed;
use crate::inventory::normalised;

pub(crate) struct Requirement {
    pub(crate) name: String,
    /// Such as `==2.6.0`.
    pub(crate) versions: String,
    /// The extra that it belongs to, unless another distribution asks for that extra.
    pub(crate) extra: Option<String>,
    /// The distribution that meets it.
    pub(crate) installed: Option<usize>,
    asked_extras: Vec<String>,
}

impl Requirement {
    /// Reads `name[extras] (versions); marker`, and conda's `name versions build`.
    pub(super) fn parse(text: &str) -> Self {
        let (text, marker) = text.split_once(';').unwrap_or((text, ""));
        let end = text.find(|it: char| !(it.is_alphanumeric() || "-_.".contains(it)));
        let (name, rest) = text.split_at(end.unwrap_or(text.len()));
        let bracketed = rest.trim_start().strip_prefix('[').and_then(|it| it.split_once(']'));
        let (extras, versions) = bracketed.unwrap_or(("", rest));
        let extra = marker.split_once("extra").and_then(|(_, it)| it.split(['"', '\'']).nth(1));
        Self {
            name: normalised(name),
            versions: versions.trim_matches([' ', '(', ')']).to_owned(),
            extra: extra.map(normalised),
            installed: None,
            asked_extras: extras.split(',').map(|extra| normalised(extra.trim())).collect(),
        }
    }
}

/// Points each requirement at the distribution that meets it.
pub(super) fn link(all: &mut [Installed]) {
    let mut by_name = HashMap::default();
    for (number, it) in all.iter().enumerate().filter(|(_, it)| !it.is_shadowed) {
        for name in [&it.name, &it.python_name] {
            by_name.entry((it.scope, normalised(name))).or_insert(number);
        }
    }
    let (mut asked, mut required) = (HashSet::default(), HashSet::default());
    for installed in all.iter_mut() {
        for it in &mut installed.requirements {
            it.installed = by_name.get(&(installed.scope, it.name.clone())).copied();
            let extras = it.asked_extras.iter().filter(|_| it.extra.is_none());
            asked.extend(extras.map(|extra| (it.installed, extra.clone())));
        }
    }
    for (number, installed) in all.iter_mut().enumerate() {
        for it in &mut installed.requirements {
            it.extra.take_if(|extra| asked.contains(&(Some(number), extra.clone())));
            required.extend(it.installed.filter(|&other| other != number && it.extra.is_none()));
        }
    }
    required.into_iter().for_each(|number| all[number].is_required = true);
}
