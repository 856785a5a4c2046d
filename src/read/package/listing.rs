//! Finds the files under the arguments, each once, before any is read.

use std::collections::VecDeque;
use std::collections::hash_map::{Entry, HashMap};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::container::{self, Layout};
use super::fault::{Fault, Result};
use super::node::Walk;
use super::visitor::Place;
use super::{identify, impostor};
use crate::input::Input;
use crate::read::paths::to_text;

/// What to walk. The dependencies are numbered after the inputs.
pub(crate) struct Arguments<'a> {
    pub(crate) inputs: Vec<Input<'a>>,
    /// One that lies under an input is taken out of it.
    pub(crate) dependencies: Vec<Input<'a>>,
}

impl<'a> Arguments<'a> {
    pub(crate) fn of(typed: &'a [impl AsRef<Path>]) -> Self {
        Self { inputs: typed.iter().map(Input::of).collect(), dependencies: Vec::new() }
    }

    pub(crate) fn names(&self) -> Vec<PathBuf> {
        self.inputs.iter().chain(&self.dependencies).map(|input| input.name().to_owned()).collect()
    }
}

pub(super) enum Source<'a> {
    File,
    Memory(&'a [u8]),
    Pipe,
    Stdin,
    /// A folder that is a container image.
    Image(Box<Result<Layout>>),
}

pub(super) struct Listed<'a> {
    pub(super) place: Place,
    pub(super) path: PathBuf,
    pub(super) source: Source<'a>,
    pub(super) size: u64,
    pub(super) is_argument: bool,
    pub(super) among_tests: bool,
}

struct Candidate {
    argument: usize,
    /// As it is shown, from the argument on.
    name: PathBuf,
    /// As it is opened, which differs once a link has been followed inside a root.
    path: PathBuf,
    is_argument: bool,
}

#[cfg(unix)]
type Identity = (u64, u64);
#[cfg(not(unix))]
type Identity = PathBuf;

#[cfg(unix)]
fn identity(_: &Path, metadata: &Metadata) -> Identity {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

#[cfg(not(unix))]
fn identity(path: &Path, _: &Metadata) -> Identity {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

#[cfg(unix)]
fn is_pipe(metadata: &Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type())
}

#[cfg(not(unix))]
fn is_pipe(_: &Metadata) -> bool {
    false
}

struct Lister<'a, 'b> {
    walk: &'a Walk<'a>,
    arguments: &'a [PathBuf],
    inputs: Vec<Listed<'b>>,
    /// Kept for their own arguments, when they turn up under an input.
    dependencies: HashMap<Identity, usize>,
    /// The first name of each file and folder, and its position in `inputs`.
    seen: HashMap<Identity, (String, Option<usize>)>,
    /// Followed last, so that a file goes by its real name where that is among the inputs.
    symlinks: VecDeque<Candidate>,
    refused: bool,
}

pub(super) fn list<'b>(walk: &Walk<'_>, given: Arguments<'b>) -> Vec<Listed<'b>> {
    let (arguments, first_dependency) = (&given.names(), given.inputs.len());
    let identify = |input: &Input<'_>| match input {
        Input::Path(path) => Some(identity(path, &fs::metadata(path).ok()?)),
        _ => None,
    };
    let numbered = given.dependencies.iter().zip(first_dependency..);
    let mut dependencies: HashMap<_, _> =
        numbered.filter_map(|(path, argument)| Some((identify(path)?, argument))).collect();
    // What is named as both is judged.
    for input in given.inputs.iter().filter(|_| !given.dependencies.is_empty()).filter_map(identify)
    {
        dependencies.remove(&input);
    }
    let (inputs, seen, symlinks) = Default::default();
    let mut lister =
        Lister { walk, arguments, inputs, dependencies, seen, symlinks, refused: false };
    for (group, first) in [(&given.inputs, 0), (&given.dependencies, first_dependency)] {
        group
            .iter()
            .zip(first..)
            .for_each(|(&input, argument)| lister.add_argument(argument, input));
        lister.follow_linked_arguments();
    }
    lister.follow_found_links();
    lister.inputs
}

/// A link to a folder that it lies in is a loop, even when that folder is outside the inputs.
fn leads_upward(folder: &Path, target: &Path) -> bool {
    match (fs::canonicalize(target), fs::canonicalize(folder)) {
        (Ok(target), Ok(folder)) => folder.starts_with(target),
        _ => false,
    }
}

/// Whether a pattern excludes it, in which case the visitor is told.
fn leaves_out(walk: &Walk<'_>, candidate: &Candidate) -> bool {
    let exclude = walk.settings.exclude;
    if !exclude.is_empty()
        && let place = candidate.place()
        && exclude.matches(&place.path)
    {
        walk.visitor.excluded(place);
        return true;
    }
    false
}

impl Candidate {
    fn place(&self) -> Place {
        Place { argument: self.argument, path: vec![to_text(&self.name)], ordinals: Vec::new() }
    }
}

impl<'b> Lister<'_, 'b> {
    fn add_argument(&mut self, argument: usize, input: Input<'b>) {
        let path = &self.arguments[argument];
        let mut candidate =
            Candidate { argument, name: path.clone(), path: path.clone(), is_argument: true };
        match input {
            Input::Path(path) if path.is_symlink() => {
                self.descend(candidate, fs::symlink_metadata(path))
            }
            Input::Path(_) => {
                let metadata = self.follow(&mut candidate);
                self.descend(candidate, metadata);
            }
            Input::Bytes(_, bytes) => self.push(candidate, Source::Memory(bytes), u64::MAX),
            Input::Stdin if self.arguments[..argument].contains(path) => {}
            Input::Stdin => self.push(candidate, Source::Stdin, u64::MAX),
        }
    }

    /// What a name leads to once every link is followed.
    fn follow(&self, candidate: &mut Candidate) -> io::Result<Metadata> {
        candidate.path = self.walk.settings.root.follow_argument(&candidate.path)?;
        fs::metadata(&candidate.path)
    }

    fn follow_linked_arguments(&mut self) {
        let (arguments, found): (VecDeque<_>, _) =
            self.symlinks.drain(..).partition(|link| link.is_argument);
        self.symlinks = found;
        for mut link in arguments {
            let target = self.follow(&mut link);
            self.descend(link, target);
        }
    }

    fn follow_found_links(&mut self) {
        while let Some(mut link) = self.symlinks.pop_front() {
            let folder = link.path.with_file_name("");
            match self.follow(&mut link) {
                Err(error) if error.kind() != io::ErrorKind::PermissionDenied => {
                    let place = link.place();
                    match impostor::in_dangling_link(&place.path[0]) {
                        Some(fault) if !self.is_among_tests(&link) => {
                            self.walk.visitor.problem(place, fault.to_string());
                        }
                        _ => self.walk.visitor.passed_over(place),
                    }
                }
                Ok(target) if target.is_dir() && leads_upward(&folder, &link.path) => {
                    self.walk.visitor.passed_over(link.place());
                }
                target => self.descend(link, target),
            }
        }
    }

    /// The name of the dependency that this is, if an input's folder led to it.
    fn as_dependency(&self, candidate: &Candidate, identity: &Identity) -> Option<String> {
        let dependency = *self.dependencies.get(identity).filter(|_| !candidate.is_argument)?;
        Some(to_text(&self.arguments[dependency]))
    }

    fn descend(&mut self, top: Candidate, metadata: io::Result<Metadata>) {
        if leaves_out(self.walk, &top) {
            return;
        }
        let mut pending = vec![(top, metadata)];
        while let Some((candidate, metadata)) = pending.pop().filter(|_| !self.refused) {
            let place = candidate.place();
            match self.take(candidate, &place, metadata) {
                Ok(children) => pending.extend(children.into_iter().rev()),
                Err(fault) => {
                    self.refused = matches!(fault, Fault::Refused(_));
                    self.walk.visitor.problem(place, fault.to_string());
                }
            }
        }
    }

    /// Deals with one name, and gives what lies in it.
    fn take(
        &mut self,
        candidate: Candidate,
        place: &Place,
        metadata: io::Result<Metadata>,
    ) -> Result<Vec<(Candidate, io::Result<Metadata>)>> {
        let metadata = metadata?;
        let is_read = metadata.is_file() || (candidate.is_argument && is_pipe(&metadata));
        if metadata.is_symlink() {
            self.symlinks.push_back(candidate);
        } else if !is_read && !metadata.is_dir() {
            if candidate.is_argument {
                return Err(Fault::Unreadable("a device or socket, not a file or folder".into()));
            }
            self.walk.visitor.passed_over(place.clone());
        } else if let Some(name) =
            self.as_dependency(&candidate, &identity(&candidate.path, &metadata))
        {
            if name != place.path[0] {
                self.walk.visitor.alias(place.clone(), vec![name]);
            }
        } else {
            match self.seen.entry(identity(&candidate.path, &metadata)) {
                Entry::Occupied(first) => {
                    let (name, position) = first.get();
                    if let Some(position) = *position {
                        self.inputs[position].is_argument |= candidate.is_argument;
                    }
                    self.walk.visitor.alias(place.clone(), vec![name.clone()]);
                }
                Entry::Vacant(slot) => {
                    slot.insert((place.path[0].clone(), is_read.then_some(self.inputs.len())));
                    if metadata.is_dir() {
                        return self.children(candidate);
                    } else if metadata.is_file() {
                        self.push(candidate, Source::File, metadata.len());
                    } else {
                        self.push(candidate, Source::Pipe, u64::MAX);
                    }
                }
            }
        }
        Ok(Vec::new())
    }

    fn children(&mut self, folder: Candidate) -> Result<Vec<(Candidate, io::Result<Metadata>)>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(&folder.path)? {
            self.walk.count_members(1)?;
            names.push(entry?.file_name());
        }
        names.sort_unstable();
        let (argument, parent, shown) = (folder.argument, folder.path.clone(), folder.name.clone());
        let may_be_image =
            names.iter().any(|name| name.to_str().is_some_and(identify::is_image_marker));
        if let Some(layout) = may_be_image.then(|| container::layout_on_disk(&parent)).flatten() {
            let owned = |name: &str| layout.as_ref().is_ok_and(|layout| layout.owns(name));
            names.retain(|name| !name.to_str().is_some_and(owned));
            self.push(folder, Source::Image(Box::new(layout)), u64::MAX);
        }
        let walk = self.walk;
        let child = |name: OsString| {
            let (name, path) = (shown.join(&name), parent.join(&name));
            let child = Candidate { argument, name, path, is_argument: false };
            let metadata =
                (!leaves_out(walk, &child)).then(|| fs::symlink_metadata(&child.path))?;
            Some((child, metadata))
        };
        Ok(names.into_par_iter().with_min_len(256).filter_map(child).collect())
    }

    fn is_among_tests(&self, candidate: &Candidate) -> bool {
        let below = candidate.name.strip_prefix(&self.arguments[candidate.argument]);
        below.is_ok_and(|path| identify::lies_among_tests(&path.to_string_lossy()))
    }

    fn push(&mut self, candidate: Candidate, source: Source<'b>, size: u64) {
        self.inputs.push(Listed {
            place: candidate.place(),
            among_tests: self.is_among_tests(&candidate),
            path: candidate.path,
            source,
            size,
            is_argument: candidate.is_argument,
        });
    }
}
