//! A project's published wheels, and the choice among them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::Link;
use super::page::Entry;
use super::settings::Index;
use super::tags::Installation;
use super::url::Url;
use super::wheel::{Requirement, WheelName};

pub(crate) struct Wheel {
    pub(crate) name: WheelName,
    pub(crate) index: Rc<Index>,
    /// The page that lists it.
    page: Rc<Url>,
    entry: Entry,
}

impl Wheel {
    pub(crate) fn link(&self) -> Result<Link, String> {
        let file = &self.name.file;
        let url = self.page.join(&self.entry.url).map_err(|error| format!("{file}: {error}"))?;
        Link::new(file.clone(), url, self.entry.hashes.sha256.as_deref(), self.entry.size)
    }

    /// If the index states it.
    pub(crate) fn bytes(&self) -> Option<u64> {
        self.entry.size
    }
}

#[derive(Default)]
pub(crate) struct Project {
    /// Those that were asked, in order.
    pub(crate) indexes: Vec<Index>,
    /// Some index has a page for it.
    pub(crate) exists: bool,
    pub(super) wheels: Vec<Wheel>,
}

impl Project {
    pub(super) fn add(&mut self, project: &str, index: &Index, page: Url, entries: Vec<Entry>) {
        let (index, page) = (Rc::new(index.clone()), Rc::new(page));
        for entry in entries {
            let Some(name) = WheelName::parse(&entry.filename) else { continue };
            if name.project == project {
                self.wheels.push(Wheel { name, index: index.clone(), page: page.clone(), entry });
            }
        }
        self.exists = true;
    }

    /// `https://a/simple or https://b/simple`.
    pub(crate) fn places(&self) -> String {
        self.indexes.iter().map(|index| index.url.to_string()).collect::<Vec<_>>().join(" or ")
    }

    /// The wheel that pip would take of each release that the requirement admits, newest first.
    /// The error says why there is none.
    pub(crate) fn releases(
        &self,
        requirement: &Requirement,
        own: &Installation,
    ) -> Result<Vec<&Wheel>, String> {
        let (name, places) = (&requirement.project, self.places());
        let mut wheels: Vec<_> = self.wheels.iter().collect();
        if !self.exists {
            return Err(format!("there is no project {name} on {places} (404 Not Found)"));
        } else if wheels.is_empty() {
            return Err(format!(
                "{name} has no wheel on {places}, and source distributions hold no device code"
            ));
        }
        let newest = wheels.iter().map(|it| &it.name.version).max().map(ToString::to_string);
        wheels.retain(|it| {
            requirement.admits(&it.name.version) && (!it.entry.yanked || requirement.is_exact())
        });
        let names = wheels.iter().map(|it| &it.name);
        let Some(example) = names.max_by_key(|it| (own.is_platform_of(&it.tags), &it.version))
        else {
            return Err(format!(
                "no wheel on {places} matches {requirement} and is not yanked; the newest is {}",
                newest.unwrap_or_default()
            ));
        };
        let mut best = BTreeMap::new();
        for (at, wheel) in wheels.into_iter().enumerate() {
            let Some(fit) = own.fit(&wheel.name.tags, wheel.entry.requires_python.as_deref())
            else {
                continue;
            };
            let rank = (
                !wheel.entry.yanked,
                wheel.name.variant.is_none(),
                &wheel.name.build,
                fit,
                Reverse(at),
            );
            if best.get(&wheel.name.version).is_none_or(|(other, _)| rank > *other) {
                best.insert(&wheel.name.version, (rank, wheel));
            }
        }
        let mut releases: Vec<_> = best.into_values().rev().map(|(_, wheel)| wheel).collect();
        if !requirement.names_a_pre_release()
            && releases.iter().any(|it| it.name.version.is_stable())
        {
            releases.retain(|it| it.name.version.is_stable());
        }
        if releases.is_empty() {
            return Err(format!(
                "{requirement} has no wheel for {own}; --python-version and --platform choose another, such as {}",
                example.file
            ));
        }
        Ok(releases)
    }

    /// The wheel that users of `new` had before it. A pre-release counts only if there is no other,
    /// and so does a wheel for another Python, which holds the same device code as a rule.
    pub(crate) fn predecessor(&self, new: &WheelName) -> Option<&Wheel> {
        let (version, toolkit) = (new.public_version(), new.toolkit());
        // A build for CUDA 12.8 may succeed one for 12.6, but never one for ROCm.
        let family = |it: &Option<String>| {
            it.as_ref().map(|it| it.replace(|it: char| !it.is_alphabetic(), ""))
        };
        let is_before = |it: &&Wheel| {
            it.name.public_version() < version
                && !it.entry.yanked
                && it.name.tags.share_a_platform(&new.tags)
                && Option::zip(family(&it.name.toolkit()), family(&toolkit))
                    .is_none_or(|(a, b)| a == b)
        };
        self.wheels.iter().rev().filter(is_before).max_by_key(|Wheel { name, .. }| {
            let kin =
                (name.variant == new.variant, name.variant.is_none(), name.toolkit() == toolkit);
            let tags = (name.tags == new.tags, name.tags.newest_python());
            let release = (name.version.is_stable(), kin, name.public_version());
            (name.tags.share_a_python(&new.tags), release, tags, &name.build)
        })
    }

    pub(crate) fn has_version(&self, is_wanted: impl Fn(&WheelName) -> bool) -> bool {
        self.wheels.iter().any(|wheel| is_wanted(&wheel.name))
    }
}
