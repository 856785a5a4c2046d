//! Works out which binaries load which.

use foldhash::{HashMap, HashSet};

use super::collector::{Found, ScannedFile};
use super::paths;
use super::search_path::after_origin;

/// More namesakes than this in one scan are told apart by their folder alone.
const MOST_NAMESAKES: usize = 64;

/// Windows ignores case.
fn key(name: &str) -> String {
    let name = paths::file_name(name);
    let lower = name.to_ascii_lowercase();
    if lower.ends_with(".dll") { lower } else { name.to_owned() }
}

/// The files of a scan, under every name that they could be asked for by.
pub(super) struct Index<'a> {
    files: &'a [ScannedFile],
    by_name: HashMap<String, Vec<usize>>,
    /// By the package that it lies in, and its path there.
    by_place: HashMap<(&'a [String], String), usize>,
}

impl<'a> Index<'a> {
    pub(super) fn new(found: &'a Found) -> Self {
        let mut index =
            Self { files: &found.files, by_name: HashMap::default(), by_place: HashMap::default() };
        let libraries = || found.files.iter().enumerate().filter(|(_, file)| file.links.is_library);
        let by_path: HashMap<&[String], usize> =
            libraries().map(|(number, file)| (&file.path[..], number)).collect();
        let aliases = found
            .aliases
            .iter()
            .filter_map(|(alias, target)| Some((*by_path.get(&target[..])?, alias)));
        for (number, path) in libraries().map(|(number, file)| (number, &file.path)).chain(aliases)
        {
            let Some((inner, package)) = path.split_last() else { continue };
            index.by_name.entry(key(inner)).or_default().push(number);
            index.by_place.entry((package, paths::normal(inner))).or_insert(number);
        }
        for (number, file) in libraries() {
            if let Some(soname) = &file.links.soname {
                index.by_name.entry(key(soname)).or_default().push(number);
            }
        }
        index
    }

    pub(super) fn needed_by(&self, number: usize) -> Vec<usize> {
        let file = &self.files[number];
        file.links.needed.iter().filter_map(|name| self.resolve(file, name)).collect()
    }

    /// The file that a run path leads to, or else the nearest of that name.
    pub(super) fn resolve(&self, from: &'a ScannedFile, name: &str) -> Option<usize> {
        let namesakes = self.by_name.get(&key(name))?;
        let (inner, package) = from.path.split_last()?;
        let folders = from
            .links
            .rpath
            .iter()
            .chain(&from.links.runpath)
            .filter_map(|folder| after_origin(folder));
        let place = |folder| (package, paths::beside(inner, &format!("{folder}/{name}")));
        let exact = folders
            .chain(["."])
            .take(MOST_NAMESAKES)
            .find_map(|folder| self.by_place.get(&place(folder)));
        let own = from.path.join("/");
        let nearness = |&&number: &&usize| {
            let shared = self.files[number]
                .path
                .join("/")
                .bytes()
                .zip(own.bytes())
                .take_while(|(a, b)| a == b)
                .count();
            (shared, std::cmp::Reverse(number))
        };
        exact.or_else(|| namesakes.iter().take(MOST_NAMESAKES).max_by_key(nearness)).copied()
    }
}

/// Fills in each binary's `loads`: the nearest binaries, looking through libraries without device code.
pub(super) fn link(found: &mut Found) {
    if found.files.iter().all(|file| file.binary.is_none() || file.links.needed.is_empty()) {
        return;
    }
    let index = Index::new(found);
    let with_code: Vec<usize> =
        (0..found.files.len()).filter(|&number| found.files[number].binary.is_some()).collect();
    let mut direct: HashMap<usize, Vec<usize>> = HashMap::default();
    let mut nearest = |start: usize| {
        let (mut seen, mut pending) = (HashSet::from_iter([start]), vec![start]);
        let mut loads = Vec::new();
        while let Some(number) = pending.pop() {
            let needed = direct.entry(number).or_insert_with(|| index.needed_by(number));
            for &next in needed.iter().filter(|&&next| seen.insert(next)) {
                match with_code.binary_search(&next) {
                    Ok(binary) => loads.push(binary),
                    Err(_) => pending.push(next),
                }
            }
        }
        loads.sort_unstable();
        loads
    };
    let loads: Vec<_> = with_code.iter().map(|&number| nearest(number)).collect();
    let binaries = found.files.iter_mut().filter_map(|file| file.binary.as_mut());
    for (binary, loads) in binaries.zip(loads) {
        binary.loads = loads;
    }
}
