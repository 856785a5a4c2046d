//! Turns containers laid end to end, as in a device-code section, into units.

use std::sync::atomic::Ordering::Relaxed;

use super::Progress;
use super::table::{self, Stands};
use crate::bytes::{Parsed, Unreadable, leading_zeros};
use crate::inventory::{Role, Runtime};
use crate::limits::Limits;
use crate::read::bundle::{Contained, Group, Part};
use crate::read::codec::Decoder;
use crate::read::package::{EarlyCubins, File};
use crate::read::storage::Adviser;

/// What each image weighs against the expansion limit: it stays in memory for the whole run.
const IMAGE_WEIGHT: u64 = 1024;
/// Past this many in one file, more say nothing new.
pub(super) const MOST_PROBLEMS: usize = 16;

/// A unit whose images are found but not yet decoded.
#[derive(Debug)]
pub(super) struct Located<'a> {
    /// `None` leaves it to the images' vendor.
    pub(super) runtime: Option<Runtime>,
    pub(super) role: Role,
    /// Where it starts in the file.
    pub(super) offset: usize,
    /// See `Group::key`.
    pub(super) key: Option<&'a str>,
    pub(super) parts: Vec<Part<'a>>,
}

/// The units found so far in one file, and what stood in the way.
pub(super) struct Layout<'a> {
    pub(super) file: &'a [u8],
    pub(super) early: &'a EarlyCubins<'a>,
    pub(super) decoder: Decoder<'a>,
    pub(super) progress: &'a Progress,
    pub(super) units: Vec<Located<'a>>,
    pub(super) problems: Vec<Unreadable>,
    /// Remarks that leave what was read complete.
    pub(super) notes: Vec<String>,
    pub(super) unexplained_bytes: u64,
    pub(super) adviser: Adviser,
}

/// Counts images against the limits.
pub(super) fn admit_images(count: usize, decoder: Decoder<'_>, progress: &Progress) -> Parsed<()> {
    let limit = decoder.limits.images;
    if progress.images.fetch_add(count as u64, Relaxed) + count as u64 > limit {
        return Err(Limits::refusal("too many images", "images", limit).into());
    }
    Ok(decoder.expansion.charge(count as u64 * IMAGE_WEIGHT)?)
}

impl<'a> Layout<'a> {
    pub(super) fn new(file: &File<'a>, decoder: Decoder<'a>, progress: &'a Progress) -> Self {
        Self {
            file: file.bytes,
            early: file.early,
            decoder,
            progress,
            units: Vec::new(),
            problems: Vec::new(),
            notes: Vec::new(),
            unexplained_bytes: 0,
            adviser: Adviser { is_on_disk: file.on_disk.is_some() },
        }
    }

    /// Where some of the file's own bytes start.
    pub(super) fn offset_of(&self, bytes: &[u8]) -> usize {
        bytes.as_ptr().addr().wrapping_sub(self.file.as_ptr().addr())
    }

    /// Whether the file is too damaged, or too far past a limit, to go on.
    pub(super) fn has_given_up(&self) -> bool {
        self.problems.len() > MOST_PROBLEMS
    }

    pub(super) fn report(&mut self, at: &[u8], problem: Unreadable) {
        self.problems.push(problem.within(format_args!("at {:#x}", self.offset_of(at))));
    }

    /// Adds a unit that starts at `at`.
    pub(super) fn add(
        &mut self,
        at: &[u8],
        runtime: Option<Runtime>,
        role: Role,
        parts: Vec<Part<'a>>,
    ) {
        self.add_groups(at, role, vec![Group { runtime, key: None, parts }]);
    }

    /// Adds a unit for each group.
    pub(super) fn add_groups(&mut self, at: &[u8], role: Role, groups: Vec<Group<'a>>) {
        for Group { runtime, key, parts } in groups {
            match admit_images(parts.len().max(1), self.decoder, self.progress) {
                Ok(()) => {
                    let offset = self.offset_of(at);
                    self.units.push(Located { runtime, role, offset, key, parts });
                }
                Err(_) if self.has_given_up() => break,
                Err(refusal) => self.problems.push(refusal),
            }
        }
    }

    /// Moves the parts of `groups` to the group of `pooled` that is for the same runtime.
    pub(super) fn pool(&mut self, pooled: &mut Vec<Group<'a>>, groups: Vec<Group<'a>>) {
        for group in groups {
            match self.decoder.expansion.charge(group.parts.len() as u64 * IMAGE_WEIGHT) {
                Ok(()) => Group::extend(pooled, group.runtime, group.parts),
                Err(refusal) => self.problems.push(refusal.into()),
            }
        }
    }

    /// Adds the containers that fill `rest`, between which only padding may lie.
    pub(super) fn add_containers(&mut self, mut rest: &'a [u8], role: Role) {
        let (start, mut pooled) = (rest, Vec::new());
        while !self.has_given_up() {
            rest = &rest[leading_zeros(rest)..];
            if rest.is_empty() {
                break;
            }
            let length = self.add_container(rest, role, &mut pooled).unwrap_or_else(|problem| {
                self.report(rest, problem);
                let skipped = table::find_in_a_row(&rest[1..]).map_or(rest.len(), |at| at + 1);
                self.unexplained_bytes += skipped as u64;
                skipped
            });
            rest = &rest[length.max(1)..];
        }
        self.add_groups(start, role, pooled);
    }

    /// Gives its length.
    fn add_container(
        &mut self,
        bytes: &'a [u8],
        role: Role,
        pooled: &mut Vec<Group<'a>>,
    ) -> Parsed<usize> {
        let container = table::opening(bytes)
            .filter(|container| matches!(container.stands, Stands::InARow | Stands::Bare))
            .ok_or(Unreadable::because(
                "bytes that belong to no known container; a newer fatscope may read them",
            ))?;
        let Contained { groups, length } = container.read(bytes, self.decoder)?;
        if container.is_pooled {
            self.pool(pooled, groups);
        } else {
            self.add_groups(bytes, role, groups);
        }
        Ok(length)
    }
}
