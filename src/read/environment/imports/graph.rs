//! Finds the file behind each needed library, once for every file of an environment.

use std::collections::VecDeque;
use std::env;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use memmap2::Mmap;

use super::{Fault, Missing};
use crate::read::environment::{Installed, file_name, real, text_of, toolkit};
use crate::read::host::links::Links;
use crate::read::package::Root;
use crate::read::paths;
use crate::read::scan::search_path::{Loading, SearchPath};

pub(super) struct File {
    pub(super) path: PathBuf,
    pub(super) real: PathBuf,
    pub(super) owner: Option<usize>,
    pub(super) map: Mmap,
    pub(super) links: Links,
    /// The file behind each of `links.needed`; `None` until something loads this one.
    pub(super) needs: Option<Vec<Option<usize>>>,
    pub(super) is_from_library_path: bool,
    pub(super) fault: Option<Fault>,
}

/// The libraries in a process, by the names under which the loader reuses them.
type Loaded = HashMap<String, usize>;

pub(super) struct Graph<'a> {
    pub(super) files: Vec<File>,
    installed: &'a [Installed],
    root: &'a Root,
    search: SearchPath<'a>,
    library_path: Vec<PathBuf>,
    by_real_path: HashMap<PathBuf, Option<usize>>,
    /// Every listed library and its distribution, by its [`stem`].
    listed: HashMap<String, Vec<(usize, &'a Path)>>,
    /// What importing each distribution loads.
    imported: HashMap<usize, Loaded>,
    /// The text of each imported distribution's `__init__.py`.
    initialisers: HashMap<usize, String>,
}

/// One extension while it is being loaded.
struct Process {
    distribution: usize,
    /// The distributions whose libraries may have been loaded before it, nearest first.
    suppliers: Vec<usize>,
    /// Whether it extends another package, which then decides what is loaded.
    is_confined: bool,
    loaded: Loaded,
}

impl<'a> Graph<'a> {
    pub(super) fn new(installed: &'a [Installed], root: &'a Root) -> Self {
        let mut listed = HashMap::<_, Vec<_>>::default();
        for (number, it) in installed.iter().enumerate().filter(|(_, it)| !it.is_shadowed) {
            for library in &it.libraries {
                let namesakes = listed.entry(stem(file_name(&library.path))).or_default();
                namesakes.push((number, library.path.as_path()));
            }
        }
        let folders = env::var_os("LD_LIBRARY_PATH").filter(|it| !it.is_empty());
        let library_path = folders.iter().flat_map(env::split_paths).map(|it| real(&it)).collect();
        let (files, by_real_path, imported, initialisers) = Default::default();
        let search = SearchPath::new(root);
        Self {
            files,
            installed,
            root,
            search,
            library_path,
            by_real_path,
            listed,
            imported,
            initialisers,
        }
    }

    pub(super) fn files_of(&mut self, distribution: usize) -> Vec<usize> {
        let mut files = Vec::new();
        for library in &self.installed[distribution].libraries {
            let Some(file) = self.file(&library.path, Some(distribution)) else { continue };
            // Another distribution may list it too, and have been overwritten.
            if library.listed_bytes.is_some() && !library.differs() {
                self.files[file].owner = Some(distribution);
            }
            files.push(file);
        }
        files.sort_unstable();
        files.dedup();
        files
    }

    fn file(&mut self, path: &Path, owner: Option<usize>) -> Option<usize> {
        let real = real(&self.root.follow(path).ok()?);
        *self.by_real_path.entry(real.clone()).or_insert_with(|| {
            let (map, links) = super::open(&real)?;
            let (path, needs, fault) = (path.to_owned(), None, None);
            self.files.push(File {
                path,
                real,
                owner,
                map,
                links,
                needs,
                is_from_library_path: false,
                fault,
            });
            Some(self.files.len() - 1)
        })
    }

    /// A file and all that it loads, in the loader's order.
    pub(super) fn loaded_by(&self, file: usize) -> Vec<usize> {
        let (mut all, mut seen, mut next) = (vec![file], HashSet::from_iter([file]), 0);
        while let Some(&file) = all.get(next) {
            let needs = self.files[file].needs.iter().flatten().flatten();
            all.extend(needs.filter(|&&needed| seen.insert(needed)));
            next += 1;
        }
        all
    }

    /// Whether a distribution's `__init__.py` names a library, as it must to load it.
    pub(super) fn is_named_by(&self, distribution: usize, library: &str) -> bool {
        let name = library.split('.').next().filter(|name| name.starts_with("lib"));
        let (Some(name), Some(text)) = (name, self.initialisers.get(&distribution)) else {
            return false;
        };
        text.match_indices(name)
            .any(|(at, _)| text[at + name.len()..].starts_with(['.', '{', '"', '\'']))
    }

    pub(super) fn import(&mut self, distribution: usize) {
        if self.imported.contains_key(&distribution) {
            return;
        }
        self.imported.insert(distribution, Loaded::default());
        let initialisers = self.installed[distribution].initialisers.iter();
        self.initialisers.insert(distribution, initialisers.map(|it| text_of(it)).collect());
        let mut all = Loaded::default();
        for file in self.files_of(distribution) {
            let mut process = self.process(distribution, file);
            self.load(file, &mut process);
            process.loaded.extend(all);
            all = process.loaded;
        }
        self.imported.insert(distribution, all);
    }

    /// An extension that links to another package's libraries is imported after that package.
    fn process(&mut self, distribution: usize, file: usize) -> Process {
        let holders = |name: &String| {
            let namesakes = self.listed.get(&stem(name)).into_iter().flatten();
            Vec::from_iter(namesakes.filter(|it| file_name(it.1) == name).map(|it| it.0))
        };
        let of_torch = |name: &&String| toolkit::project_of(name) == Some("torch");
        let holders: Vec<_> =
            self.files[file].links.needed.iter().filter(of_torch).flat_map(holders).collect();
        let scope = self.installed[distribution].scope;
        let is_apart = !holders.contains(&distribution);
        let extended =
            holders.into_iter().find(|&it| is_apart && self.installed[it].scope == scope);
        extended.into_iter().for_each(|extended| self.import(extended));

        let mut suppliers = Vec::from_iter([distribution].into_iter().chain(extended));
        let (starts, mut next) = (suppliers.len(), 0);
        while let Some(&supplier) = suppliers.get(next) {
            let it = &self.installed[supplier];
            let is_followed = extended.is_none() || next < starts || !it.has_python;
            for required in
                it.requirements.iter().filter(|_| is_followed).filter_map(|it| it.installed)
            {
                if !suppliers.contains(&required) {
                    suppliers.push(required);
                }
            }
            next += 1;
        }
        let loaded = extended.and_then(|it| self.imported.get(&it)).cloned().unwrap_or_default();
        Process { distribution, suppliers, is_confined: extended.is_some(), loaded }
    }

    fn load(&mut self, first: usize, process: &mut Process) {
        let is_program = self.installed[process.distribution].is_program;
        let loading = self.search.start(&self.files[first].path, is_program);
        let (mut pending, mut seen) =
            (VecDeque::from([(first, loading)]), HashSet::from_iter([first]));
        while let Some((file, loading)) = pending.pop_front() {
            let links = self.files[file].links.clone();
            let needs = self.files[file].needs.take().unwrap_or_else(|| {
                let needs =
                    links.needed.iter().map(|name| self.find(name, &links, &loading, process));
                let needs: Vec<_> = needs.collect();
                self.files[file].fault = self.absent_library(file, &needs, process);
                needs
            });
            for (name, needed) in links.needed.iter().zip(&needs) {
                let Some(needed) = *needed else { continue };
                process.loaded.entry(name.clone()).or_insert(needed);
                if seen.insert(needed) {
                    let path = &self.files[needed].path;
                    pending.push_back((needed, self.search.follow(&loading, &links, path)));
                }
            }
            self.files[file].needs = Some(needs);
        }
    }

    fn find(
        &mut self,
        name: &str,
        links: &Links,
        loading: &Loading,
        process: &Process,
    ) -> Option<usize> {
        if toolkit::is_of_driver(name) || is_python(name) {
            return None;
        } else if let Some(&file) = process.loaded.get(name) {
            return Some(file);
        }
        let Some(path) = self.search.find(name, loading, links) else {
            return self.supplied(name, process, !process.is_confined);
        };
        let found = self.file(&path, None);
        let folder = real(path.parent()?);
        let is_from_library_path = self.library_path.contains(&folder);
        let is_own = found.is_some_and(|it| self.files[it].owner.is_some())
            || self.installed[process.distribution].is_program;
        // A package prefers what was installed for it to the system's, but the user's path wins
        // unless the package loads the library itself.
        let is_preloaded = if is_from_library_path {
            self.is_named_by(process.distribution, name)
        } else {
            !is_own && !links.rpath.iter().chain(&links.runpath).any(|it| Path::new(it) == folder)
        };
        let preloaded = is_preloaded.then(|| self.supplied(name, process, false)).flatten();
        if let (None, Some(found)) = (preloaded, found) {
            self.files[found].is_from_library_path |= is_from_library_path && !is_own;
        }
        preloaded.or(found)
    }

    /// An installed library that Python code may have loaded under this name.
    fn supplied(&mut self, name: &str, process: &Process, from_anyone: bool) -> Option<usize> {
        let mut namesakes = self.listed.get(&stem(name))?.clone();
        let rank = |owner: usize| process.suppliers.iter().position(|&it| it == owner);
        namesakes.retain(|&(owner, _)| {
            (from_anyone || rank(owner).is_some()) && !self.is_private(name, owner, process)
        });
        namesakes.sort_by_key(|&(owner, _)| rank(owner).unwrap_or(usize::MAX));
        namesakes.into_iter().find_map(|(owner, path)| {
            self.file(path, Some(owner)).filter(|&file| {
                file_name(path).eq_ignore_ascii_case(name)
                    || self.files[file].links.soname.as_deref() == Some(name)
            })
        })
    }

    /// Triton's CUPTI and torchvision's cudart are private copies, which nobody else loads.
    fn is_private(&self, library: &str, owner: usize, process: &Process) -> bool {
        let it = &self.installed[owner];
        owner != process.distribution
            && it.has_python
            && it.python_name != "torch"
            && !it.name.starts_with("nvidia-")
            && toolkit::project_of(library).is_some_and(|it| it.starts_with("nvidia-"))
    }

    fn absent_library(
        &self,
        file: usize,
        needs: &[Option<usize>],
        process: &Process,
    ) -> Option<Fault> {
        let File { path, owner, links, .. } = &self.files[file];
        let absent = links.needed.iter().zip(needs).filter(|(_, found)| found.is_none());
        let mut absent =
            absent.map(|(name, _)| name).filter(|it| !toolkit::is_of_driver(it) && !is_python(it));
        // Of another system's libraries, only those that come with packages can be missed.
        let is_foreign = links.is_windows
            || absent.clone().any(|it| it.starts_with("libc.") || it.starts_with("ld-"));
        let lister = |name: &str| {
            let namesakes = self.listed.get(&stem(name))?.iter();
            let listers = namesakes.filter(|it| file_name(it.1).eq_ignore_ascii_case(name));
            let listers = listers.map(|it| it.0).filter(|&it| !self.is_private(name, it, process));
            listers.min_by_key(|it| !process.suppliers.contains(it))
        };
        let is_packaged = |name: &&String| toolkit::is_for_gpu(name) || lister(name).is_some();
        let name =
            absent.clone().find(is_packaged).or_else(|| absent.next().filter(|_| !is_foreign))?;
        Some(Fault {
            file: paths::to_text(path),
            owner: *owner,
            library: name.clone(),
            supplier: lister(name),
            is_from_library_path: false,
            missing: Missing::Library,
        })
    }
}

/// What all versions of a library's name begin with. Windows ignores case.
fn stem(name: &str) -> String {
    name.split('.').next().unwrap_or_default().to_ascii_lowercase()
}

/// The interpreter has loaded its own library already.
fn is_python(name: &str) -> bool {
    name.trim_start_matches("lib").starts_with("python3")
}
