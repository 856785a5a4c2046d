//! Finds the claim that covers a path.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::HashMap;

use super::{Claim, Extent};
use crate::inventory::ArtifactKind;
use crate::read::scan::paths;

/// Stands between a package and its members in a key, since no name holds it.
const INTO: char = '\0';

/// A file that a record lists. An environment has a hundred thousand, so only a hash is kept.
pub(super) struct Listed {
    name: u64,
    pub(super) size: Option<u64>,
}

impl Listed {
    /// `package` is the [`key_inside`] of what holds it, and `name` is normal.
    pub(super) fn new(package: &str, name: &str, size: Option<u64>) -> Self {
        Self { name: hash(package, name), size }
    }
}

fn hash(package: &str, name: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one((package, name))
}

/// What the keys of a package's members start with.
pub(super) fn key_inside(package: &[String]) -> String {
    package.iter().map(|step| format!("{}{INTO}", paths::normal(step))).collect()
}

fn key(path: &[String]) -> String {
    let mut key = key_inside(path);
    key.pop();
    key
}

/// The outermost claims on whole packages and folders, by argument and the start of their keys.
#[derive(Default)]
struct Trees(BTreeMap<(usize, String), usize>);

impl Trees {
    fn new(mut trees: Vec<((usize, String), usize)>) -> Self {
        trees.sort_unstable();
        trees
            .dedup_by(|(inner, _), (outer, _)| inner.0 == outer.0 && inner.1.starts_with(&outer.1));
        Self(trees.into_iter().collect())
    }

    fn covering(&self, argument: usize, key: String) -> Option<usize> {
        let wanted = (argument, key);
        let ((found, start), &claim) = self.0.range(..=&wanted).next_back()?;
        (*found == argument && wanted.1.starts_with(start)).then_some(claim)
    }
}

pub(super) struct Owners<'a> {
    claims: &'a [Claim],
    inputs: usize,
    trees: Trees,
    images: Trees,
    /// A record reaches into other arguments, but a dependency's never into an input.
    listed: HashMap<(bool, u64), Listings>,
}

/// The claims that list one file, each with the size that it states.
type Listings = Vec<(usize, Option<u64>)>;

impl<'a> Owners<'a> {
    pub(super) fn new(claims: &'a [Claim], inputs: usize) -> Self {
        let (mut trees, mut images) = (Vec::new(), Vec::new());
        let mut listed: HashMap<_, Listings> = HashMap::default();
        for (number, claim) in claims.iter().enumerate() {
            if let Extent::Files(files) = &claim.extent {
                for file in files {
                    let listings = listed.entry((claim.artifact.dependency, file.name));
                    listings.or_default().push((number, file.size));
                }
            } else {
                let is_image = claim.artifact.kind == ArtifactKind::Image;
                let list = if is_image { &mut images } else { &mut trees };
                list.push(((claim.argument, start_of_keys(claim)), number));
            }
        }
        Self { claims, inputs, trees: Trees::new(trees), images: Trees::new(images), listed }
    }

    /// The claim on a file, other than an image's.
    pub(super) fn of(&self, argument: usize, path: &[String], size: Option<u64>) -> Option<usize> {
        self.trees.covering(argument, key(path)).or_else(|| {
            // Of two distributions that wrote the same file, the one that came last has its size.
            let listings = self.listings(argument, path).next()?;
            let fitting = listings.iter().find(|(_, stated)| size.is_some() && *stated == size);
            Some(fitting.or(listings.first())?.0)
        })
    }

    pub(super) fn image_of(&self, argument: usize, path: &[String]) -> Option<usize> {
        self.images.covering(argument, key(path))
    }

    /// Whether the package, folder or record behind a claim is itself part of another.
    pub(super) fn is_nested(&self, number: usize) -> bool {
        let claim = &self.claims[number];
        let tree = self.trees.covering(claim.argument, start_of_keys(claim));
        let listings = self.listings(claim.argument, &claim.artifact.path).flatten();
        tree.into_iter().chain(listings.map(|&(other, _)| other)).any(|other| other != number)
    }

    /// For the file or any package around it, outermost first.
    fn listings(&self, argument: usize, path: &[String]) -> impl Iterator<Item = &Listings> {
        (0..path.len()).filter_map(move |level| {
            let name = hash(&key_inside(&path[..level]), &paths::normal(&path[level]));
            self.listed.get(&(argument >= self.inputs, name))
        })
    }
}

fn start_of_keys(claim: &Claim) -> String {
    let path = &claim.artifact.path;
    match claim.extent {
        Extent::Package | Extent::Files(_) => key_inside(path),
        Extent::Folder => match key(path) {
            top if top.is_empty() || top.ends_with(INTO) => top,
            folder => folder + "/",
        },
    }
}
