//! What a library would find at a path relative to itself, once the inputs are installed.
//!
//! It sees its own package, or the disk. Packages that install into one tree may split a library
//! from its files, so it also sees the same path in every other package and folder among the inputs,
//! except those that hold another build of the library: their files are that build's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::{Need, Note, aotriton, disk, is_sidecar_file};
use crate::inventory::{Binary, Flaw};
use crate::read::scan::collector::{Found, ScannedFile};
use crate::read::scan::paths;

/// Links to folders that one path may lead through.
const MOST_LINKS: usize = 8;

/// The steps that lead to a package; none for the disk.
type Package<'a> = &'a [String];

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub(super) note: &'a Note,
    pub(super) file: Option<&'a ScannedFile>,
    /// Its place among the scan's files, unless it was only read for a library's sake.
    pub(super) number: Option<usize>,
}

impl<'a> Entry<'a> {
    pub(super) fn binary(&self) -> Option<&'a Binary> {
        self.file?.binary.as_ref()
    }

    /// Why a file that should hold device code does not.
    pub(super) fn flaw_as_code(&self) -> Option<Flaw> {
        match self.note {
            Note::Skipped => None,
            Note::Empty => Some(Flaw::Empty),
            _ => self.binary().is_none().then_some(Flaw::Damaged),
        }
    }
}

/// Files by their paths below some folder.
pub(super) type Listing<'a> = BTreeMap<&'a str, Entry<'a>>;

#[derive(Default)]
struct Tree<'a> {
    files: BTreeMap<String, Entry<'a>>,
    /// Where each link leads.
    links: HashMap<String, String>,
}

impl Tree<'_> {
    /// The files whose paths start with `prefix`, by the rest of their paths.
    fn starting(&self, prefix: &str) -> impl Iterator<Item = (&str, Entry<'_>)> {
        let files = self
            .files
            .range::<str, _>((std::ops::Bound::Included(prefix), std::ops::Bound::Unbounded));
        files.map_while(move |(path, entry)| Some((path.strip_prefix(prefix)?, *entry)))
    }

    fn follow_links(&self, mut folder: String) -> String {
        for _ in 0..MOST_LINKS {
            let mut ends = folder.match_indices('/').map(|(at, _)| at).chain([folder.len()]);
            match ends.find_map(|end| Some((self.links.get(&folder[..end])?, end))) {
                Some((target, end)) => folder = format!("{target}{}", &folder[end..]),
                None => break,
            }
        }
        folder
    }
}

pub(super) struct Places<'a> {
    trees: BTreeMap<Package<'a>, Tree<'a>>,
    /// The folders among the inputs, as the disk's tree spells them.
    folders: Vec<String>,
    /// Where the libraries that need a sidecar lie, by their identity.
    libraries: HashMap<&'a str, HashSet<(Package<'a>, String)>>,
}

impl<'a> Places<'a> {
    /// `beside` holds what was read from the disk only for a library's sake.
    pub(super) fn new(found: &'a Found, beside: &'a [Found], folders: &[String]) -> Self {
        let mut places = Self {
            trees: BTreeMap::new(),
            folders: folders.to_vec(),
            libraries: HashMap::default(),
        };
        let mut speller = disk::Speller::default();
        places.add(found, true, &mut speller);
        beside.iter().for_each(|more| places.add(more, false, &mut speller));
        for library in found.files.iter().filter(|file| !file.needs.is_empty()) {
            let (package, path) = locate(home(library), &mut speller);
            for need in &library.needs {
                let homes = places.libraries.entry(need.identity()).or_default();
                homes.insert((
                    package,
                    if package.is_empty() { path.clone() } else { String::new() },
                ));
            }
        }
        places
    }

    fn add(&mut self, found: &'a Found, is_input: bool, speller: &mut disk::Speller) {
        let mut entries: HashMap<&[String], Entry<'a>> = HashMap::default();
        let only = |note| Entry { note, file: None, number: None };
        for (path, note) in &found.sidecar_files {
            let entry = entries.entry(path).or_insert(only(note));
            if matches!(entry.note, Note::Seen) {
                entry.note = note;
            }
        }
        for (number, file) in found.files.iter().enumerate() {
            let is_member = !file.kpack_keys.is_empty() || aotriton::is_in_zip(&file.path);
            if file.binary.is_some() && (is_member || entries.contains_key(&file.path[..])) {
                let entry = entries.entry(&file.path).or_insert(only(&Note::Seen));
                (entry.file, entry.number) = (Some(file), is_input.then_some(number));
            }
        }
        let is_named = |path: &[String]| is_sidecar_file(paths::innermost(path));
        for path in found.inventory.excluded.iter().filter(|path| is_named(path)) {
            entries.insert(path, only(&Note::Skipped));
        }
        for (link, target) in found.aliases.iter().filter(|(link, _)| is_named(link)) {
            let entry = entries.get(&target[..]).copied().unwrap_or(only(&Note::Skipped));
            entries.insert(link, entry);
        }

        for (path, mut entry) in entries {
            let (package, path) = locate(path, speller);
            let files = &mut self.trees.entry(package).or_default().files;
            entry.number = entry.number.or(files.get(&path).and_then(|known| known.number));
            files.insert(path, entry);
        }
        for (link, target) in found.aliases.iter().filter(|(link, _)| link.len() > 1) {
            if let Some(tree) = self.trees.get_mut(&link[..link.len() - 1]) {
                let [link, target] =
                    [link, target].map(|path| paths::normal(paths::innermost(path)));
                tree.links.insert(link, target);
            }
        }
    }

    pub(super) fn seen_from(&'a self, library: &'a ScannedFile, need: &Need) -> View<'a> {
        let (own, path) = locate(home(library), &mut disk::Speller::default());
        // On disk, nothing says which folder other packages would be installed into.
        let starts = path.match_indices('/').map(|(at, _)| at + 1).filter(|_| own.is_empty());
        let installed = starts.chain([0]).map(|start| path[start..].to_owned()).collect();

        let builds = &self.libraries[need.identity()];
        let packages = self.trees.iter().filter(|(package, _)| {
            !package.is_empty() && !builds.contains(&(**package, String::new()))
        });
        let mut others: Vec<_> = packages.map(|(_, tree)| (tree, "")).collect();
        let holds_build = |folder: &&String| {
            builds
                .iter()
                .any(|(package, path)| package.is_empty() && Path::new(path).starts_with(folder))
        };
        let folders = self.folders.iter().filter(|folder| !holds_build(folder));
        others
            .extend(folders.filter_map(|folder| Some((self.trees.get(&[][..])?, folder.as_str()))));
        View { library, own: self.trees.get(own), installed, others }
    }

    /// The listing of each folder that `folder_of` gives for some file's path.
    pub(super) fn folders(&'a self, folder_of: fn(&str) -> Option<&str>) -> Vec<Listing<'a>> {
        let mut listings = Vec::new();
        for tree in self.trees.values() {
            let folders: BTreeSet<_> =
                tree.files.keys().filter_map(|path| folder_of(path)).collect();
            listings.extend(folders.into_iter().map(|folder| tree.starting(folder).collect()));
        }
        listings
    }
}

/// The inputs as one library sees them.
pub(super) struct View<'a> {
    library: &'a ScannedFile,
    own: Option<&'a Tree<'a>>,
    /// The paths that the library may have in a tree that it shares with other packages.
    installed: Vec<String>,
    /// Each other tree, and the folder in it that is installed.
    others: Vec<(&'a Tree<'a>, &'a str)>,
}

impl<'a> View<'a> {
    /// The files under a folder that is relative to the library, or absolute.
    pub(super) fn list(&self, folder: &str) -> Listing<'a> {
        let from = |library: &str| match folder.starts_with('/') {
            true => paths::normal(folder),
            false => paths::beside(library, folder),
        };
        let mut places = Vec::new();
        if let Some(tree) = self.own {
            match home(self.library) {
                [file] => places.extend(disk::spelled_beside(file, folder).map(|at| (tree, at))),
                path => places.push((tree, from(paths::innermost(path)))),
            }
        }
        let installed = self.installed.iter().map(|library| from(library));
        for inside in installed.filter(|inside| !inside.starts_with("..")) {
            for &(tree, root) in &self.others {
                places.push((tree, paths::normal(&format!("{root}/{inside}"))));
            }
        }

        let mut listing = Listing::new();
        for (tree, folder) in places {
            let folder = tree.follow_links(folder);
            let prefix = if folder.is_empty() { folder } else { folder + "/" };
            for (name, entry) in tree.starting(&prefix) {
                listing.entry(name).or_insert(entry);
            }
        }
        listing
    }
}

/// The file that a library's paths are relative to: for an object, its static archive.
pub(super) fn home(library: &ScannedFile) -> &[String] {
    let is_member = library.binary.as_ref().is_some_and(|binary| binary.archive_member);
    &library.path[..library.path.len() - usize::from(is_member)]
}

/// The tree that a file lies in, and its path there. AOTriton's zip files count as folders.
fn locate<'a>(path: &'a [String], speller: &mut disk::Speller) -> (Package<'a>, String) {
    let (outer, member) = path.split_at(path.len() - usize::from(aotriton::is_in_zip(path)));
    let (package, name) = match outer {
        [file] => (&[][..], speller.file(file)),
        _ => (&outer[..outer.len() - 1], paths::normal(paths::innermost(outer))),
    };
    (package, member.iter().fold(name, |zip, member| format!("{zip}/{member}")))
}
