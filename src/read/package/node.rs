//! One file or package on the way down: where it is, and whom to tell about it.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::data::Packing;
use super::early::EarlyCubins;
use super::exclusions::Exclusions;
use super::fault::{Fault, Result};
use super::root::Root;
use super::visitor::{File, Place, Visitor};
use super::{identify, impostor};
use crate::inventory::Artifact;
use crate::limits::Limits;
use crate::read::paths::innermost;
use crate::read::storage::{Budget, Expansion, Quota, lock};

/// A bomb would repeat its refusal for every member, so a file is abandoned after this many.
const REFUSALS_PER_FILE: u32 = 16;
const FAULTS_PER_FILE: u32 = 10_000;

pub(crate) struct Settings<'a> {
    pub(crate) limits: &'a Limits,
    pub(crate) exclude: &'a Exclusions,
    pub(crate) root: &'a Root,
    pub(crate) budget: &'a Budget,
    pub(crate) quota: &'a Quota,
}

/// What all the files of one scan share.
pub(super) struct Walk<'a> {
    pub(super) settings: &'a Settings<'a>,
    pub(super) visitor: &'a dyn Visitor,
    pub(super) open: fn(&Node<'_>, &[u8]),
    pub(super) members: AtomicU64,
}

impl Walk<'_> {
    pub(super) fn count_members(&self, count: usize) -> Result<()> {
        let limit = self.settings.limits.members;
        if self.members.fetch_add(count as u64, Relaxed) + count as u64 > limit {
            return Err(Fault::Refused(Limits::refusal("too many files", "members", limit)));
        }
        Ok(())
    }
}

/// What everything inside one file on disk shares.
pub(super) struct Account<'a> {
    pub(super) expansion: Expansion<'a>,
    refusals: AtomicU32,
    faults: AtomicU32,
}

impl<'a> Account<'a> {
    pub(super) fn new(walk: &Walk<'a>, file_bytes: u64) -> Self {
        let expansion = walk.settings.quota.for_file(file_bytes);
        Self { expansion, refusals: AtomicU32::new(0), faults: AtomicU32::new(0) }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// Named by the user; a pipe has no path.
    Argument(Option<&'a Path>),
    /// Found in a directory on disk.
    Found(&'a Path),
    /// Inside a package, with a test for the paths in it once all its members are known.
    Member(Option<&'a (dyn Fn(&str) -> bool + Sync)>),
    ArchiveMember,
}

/// Holds back the problems of what may be test data, until it is known to hold no code.
#[derive(Default)]
pub(super) struct Trial {
    pub(super) held_code: AtomicBool,
    pub(super) problems: Mutex<Vec<(Place, String)>>,
}

#[derive(Clone)]
pub(super) struct Node<'a> {
    pub(super) walk: &'a Walk<'a>,
    pub(super) account: &'a Account<'a>,
    pub(super) place: Place,
    pub(super) origin: Origin<'a>,
    /// That of the innermost package that compresses it.
    pub(super) packing: Option<Packing>,
    pub(super) early: &'a EarlyCubins<'a>,
    /// How many packages enclose it.
    pub(super) depth: u64,
    /// Whether it lies directly in some project's test folders.
    pub(super) among_tests: bool,
    pub(super) trial: Option<&'a Trial>,
}

impl<'a> Node<'a> {
    pub(super) fn member(&self, name: &str, ordinal: usize, origin: Origin<'a>) -> Self {
        let mut place = self.place.clone();
        place.path.push(name.to_owned());
        place.ordinals.push(ordinal as u32);
        Self { place, origin, among_tests: identify::lies_among_tests(name), ..*self }
    }

    pub(super) fn packed(&self, packing: Option<Packing>) -> Self {
        Self { packing: packing.or(self.packing), ..self.clone() }
    }

    /// Visits these bytes, as a file or as a package.
    pub(super) fn open(&self, bytes: &[u8]) {
        (self.walk.open)(self, bytes);
    }

    pub(super) fn wants(&self, head: &[u8]) -> bool {
        let wanted = self.walk.visitor.wants(head);
        self.trial.inspect(|trial| _ = trial.held_code.fetch_or(wanted, Relaxed));
        wanted
    }

    /// Whether a file that starts like this must be kept for `open`.
    pub(super) fn needs(&self, name: &str, head: &[u8]) -> bool {
        head.is_empty()
            || identify::format(head).is_some()
            || self.wants(head)
            || self.walk.visitor.wants_document(name)
            || impostor::deserves_second_look(name, head)
    }

    /// The same place, opened as a package.
    pub(super) fn opened(&self) -> Result<Self> {
        let limit = self.limits().nesting;
        if self.depth >= limit {
            let refusal = Limits::refusal("packages nested too deeply", "nesting", limit);
            return Err(Fault::Refused(refusal));
        }
        Ok(Self { depth: self.depth + 1, ..self.clone() })
    }

    /// The same place, for bytes that came out of the file and so lie nowhere on disk.
    pub(super) fn unwrapped(&self) -> Result<Self> {
        let origin = match self.origin {
            Origin::Argument(_) => Origin::Argument(None),
            Origin::Found(_) => Origin::Member(None),
            origin => origin,
        };
        Ok(Self { origin, ..self.opened()? })
    }

    pub(super) fn name(&self) -> &str {
        innermost(&self.place.path)
    }

    pub(super) fn path_of(&self, member: &str) -> Vec<String> {
        self.place.path.iter().cloned().chain([member.to_owned()]).collect()
    }

    pub(super) fn excludes_member(&self, name: &str) -> bool {
        !self.walk.settings.exclude.is_empty()
            && self.walk.settings.exclude.matches(&self.path_of(name))
    }

    pub(super) fn is_argument(&self) -> bool {
        matches!(self.origin, Origin::Argument(_))
    }

    pub(super) fn on_disk(&self) -> Option<&'a Path> {
        match self.origin {
            Origin::Argument(path) => path,
            Origin::Found(path) => Some(path),
            Origin::Member(_) | Origin::ArchiveMember => None,
        }
    }

    pub(super) fn file<'f>(&'f self, bytes: &'f [u8]) -> File<'f> {
        File {
            place: self.place.clone(),
            bytes,
            early: self.early,
            archive_member: matches!(self.origin, Origin::ArchiveMember),
            on_disk: self.on_disk(),
            packing: self.packing,
            expansion: &self.account.expansion,
        }
    }

    pub(super) fn limits(&self) -> &'a Limits {
        self.walk.settings.limits
    }

    pub(super) fn charge(&self, bytes: u64) -> Result<()> {
        self.account.expansion.charge(bytes).map_err(Fault::Refused)
    }

    pub(super) fn check_name_length(&self, length: u64) -> Result<()> {
        let limit = self.limits().name_length;
        if length > limit {
            let refusal = Limits::refusal("a member's name is too long", "name-length", limit);
            // It stops no other file from being read, and Go's standard library has such test data.
            return Err(Fault::Unreadable(refusal));
        }
        Ok(())
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.account.refusals.load(Relaxed) >= REFUSALS_PER_FILE
            || self.account.faults.load(Relaxed) > FAULTS_PER_FILE
    }

    pub(super) fn pass_over(&self) {
        self.walk.visitor.passed_over(self.place.clone());
    }

    pub(super) fn label(&self, label: Artifact) {
        self.walk.visitor.artifact(self.place.clone(), label);
    }

    pub(super) fn problem(&self, place: Place, message: String) {
        match self.trial {
            Some(trial) => lock(&trial.problems).push((place, message)),
            None => self.walk.visitor.problem(place, message),
        }
    }

    pub(super) fn report(&self, outcome: Result<()>) {
        match outcome {
            Ok(()) => {}
            Err(fault @ Fault::NotUnderstood) => {
                self.walk.visitor.not_understood(self.place.clone(), fault.to_string());
            }
            // A limit also stops other files from being read, so nothing may excuse it.
            Err(Fault::Refused(refusal)) => {
                if self.account.refusals.fetch_add(1, Relaxed) < REFUSALS_PER_FILE {
                    self.walk.visitor.problem(self.place.clone(), refusal);
                }
            }
            Err(fault) => match self.account.faults.fetch_add(1, Relaxed) {
                ..FAULTS_PER_FILE => self.problem(self.place.clone(), fault.to_string()),
                FAULTS_PER_FILE => {
                    let path = self.place.path[..1].to_vec();
                    let place = Place { path, ordinals: Vec::new(), ..self.place };
                    let message = format!("given up after {FAULTS_PER_FILE} unreadable members");
                    self.walk.visitor.problem(place, message);
                }
                _ => {}
            },
        }
    }
}

/// Runs `work` on the pool, starting the items in order so that the caller can put the largest
/// first. One task per thread also bounds how deep a waiting thread can stack up stolen work.
pub(super) fn for_each_in_order<T: Sync>(items: &[T], work: impl Fn(&T) + Sync) {
    for_each_in_lanes(rayon::current_num_threads(), items, work);
}

/// The same, with only so many items under way at a time.
pub(super) fn for_each_in_lanes<T: Sync>(lanes: usize, items: &[T], work: impl Fn(&T) + Sync) {
    let next = AtomicUsize::new(0);
    let drain = || {
        while let Some(item) = items.get(next.fetch_add(1, Relaxed)) {
            work(item);
        }
    };
    rayon::in_place_scope(|scope| {
        for _ in 1..lanes.min(items.len()) {
            scope.spawn(|_| drain());
        }
        drain();
    });
}
