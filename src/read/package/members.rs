//! A package's list of members, whatever its format: links, exclusions and the parallel visit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::data::Data;
use super::fault::{Fault, Result};
use super::impostor;
use super::node::{Node, Origin, for_each_in_lanes, for_each_in_order};
use super::zip_member::ZipMember;
use crate::bytes::to_text;
use crate::limits::Limits;
use crate::read::paths::{normal_inside, without_leading_dot};

/// With the limit on members, bounds the memory that one package's names take.
const NAME_BYTES_PER_MEMBER: u64 = 32;
/// Bytes of path to look up for one link, which ends loops and long detours alike.
const LINK_EFFORT: usize = 16 << 10;
/// What following a link costs at least, which allows nearly as many in a row as Linux does.
const HOP_EFFORT: usize = LINK_EFFORT / 40;
const THREADS_PER_LARGE_MEMBER: usize = 4;

#[derive(Clone)]
pub(super) enum Content<'a> {
    File(Data<'a>),
    Zipped(ZipMember<'a>),
    /// A file that its SquashFS image visits. Only the layers of a container image are numbered past 0.
    Squashed {
        layer: usize,
        inode: u32,
    },
    /// Not wanted, or excluded.
    Skipped,
    /// Already dealt with while the package was read.
    Settled,
    Folder,
    Symlink(Box<str>),
    /// The target is named from the package's root.
    HardLink(Box<str>),
}

pub(super) struct Member<'a> {
    pub(super) name: String,
    pub(super) content: Content<'a>,
}

impl<'a> Member<'a> {
    pub(super) fn load(&self, node: &Node<'_>) -> Result<Data<'a>> {
        match &self.content {
            Content::File(data) => Ok(data.clone()),
            Content::Zipped(member) => member.load(node),
            _ => Err(Fault::damaged("it is not a file of the expected kind")),
        }
    }

    pub(super) fn size(&self) -> Option<u64> {
        match &self.content {
            Content::File(data) => Some(data.len() as u64),
            Content::Zipped(member) => Some(member.size),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Package<'a> {
    pub(super) members: Vec<Member<'a>>,
    name_bytes: u64,
    /// From normal names to the last member of that name.
    index: OnceLock<BTreeMap<String, usize>>,
}

impl<'a> Package<'a> {
    pub(super) fn new(members: Vec<Member<'a>>) -> Self {
        Self { members, ..Self::default() }
    }

    /// Checks a member's name or link target against the limits, and makes it text.
    pub(super) fn admit(&mut self, node: &Node<'_>, name: &[u8]) -> Result<String> {
        node.check_name_length(name.len() as u64)?;
        let name = to_text(name);
        self.name_bytes += name.len() as u64;
        let limits = node.limits();
        let allowed = limits.members.saturating_mul(NAME_BYTES_PER_MEMBER);
        if self.name_bytes > allowed.max(limits.name_length) {
            let refusal = Limits::refusal("too many long names", "members", limits.members);
            return Err(Fault::Refused(refusal));
        }
        Ok(without_leading_dot(&name).to_owned())
    }

    pub(super) fn push(&mut self, node: &Node<'_>, member: Member<'a>) -> Result<()> {
        node.walk.count_members(1)?;
        self.members.push(member);
        Ok(())
    }

    fn index(&self) -> &BTreeMap<String, usize> {
        let names = self.members.iter().map(|member| normal_inside(&member.name));
        self.index.get_or_init(|| names.zip(0..).collect())
    }

    fn resolve(&self, path: &str) -> Option<String> {
        resolve(path, |name| Some(&self.members[*self.index().get(name)?].content))
    }

    /// The position of the member that `path` leads to.
    pub(super) fn find(&self, path: &str) -> Option<usize> {
        self.index().get(&self.resolve(path)?).copied()
    }

    /// The position of each member under a folder, with its normal name from there on.
    pub(super) fn names_in(&self, folder: &str) -> impl Iterator<Item = (&str, usize)> + use<'_> {
        let (names, skipped) = match folder {
            "" => (self.index().range::<String, _>(..), 0),
            _ => (self.index().range(names_under(folder)), folder.len() + 1),
        };
        names.map(move |(name, &position)| (&name[skipped..], position))
    }

    /// The name of the file or folder that a link leads to. Folders need no entry of their own.
    fn link_target(&self, link: &str) -> Option<String> {
        let target = self.resolve(link)?;
        if let Some(&index) = self.index().get(&target) {
            return Some(self.members[index].name.trim_end_matches('/').to_owned());
        }
        self.index().range(names_under(&target)).next().map(|_| target)
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.find(path).is_some()
    }

    pub(super) fn visit(&self, node: &Node<'_>, is_taken: impl Fn(usize) -> bool) {
        self.visit_members(node, Origin::Member(Some(&|path| self.has(path))), is_taken);
    }

    pub(super) fn visit_members(
        &self,
        node: &Node<'_>,
        origin: Origin<'_>,
        is_taken: impl Fn(usize) -> bool,
    ) {
        let mut excluded = HashSet::new();
        let mut files = Vec::new();
        for (index, member) in self.members.iter().enumerate() {
            if is_taken(index) || matches!(member.content, Content::Settled | Content::Folder) {
                continue;
            }
            let child = |name| node.member(name, index, origin);
            if node.excludes_member(&member.name) {
                let outermost = outermost_excluded(node, &member.name);
                if excluded.insert(outermost) {
                    node.walk.visitor.excluded(child(outermost).place);
                }
            } else if let Some(size) = member.size() {
                files.push((Reverse(size), index));
            } else if let Content::Skipped = member.content {
                child(&member.name).pass_over();
            } else if !matches!(member.content, Content::Squashed { .. }) {
                self.visit_link(node, &child(&member.name), member);
            }
        }
        files.sort_unstable();
        let visit = |&(_, index): &(_, usize)| {
            if node.is_abandoned() {
                return;
            }
            let member = &self.members[index];
            let child = node.member(&member.name, index, origin);
            match &member.content {
                Content::Zipped(zipped) => child.report(zipped.visit(&child)),
                Content::File(data) => child.packed(data.packing()).open(data),
                _ => {}
            }
        };
        // A large member keeps several threads busy, and leaves its temporary files to the next. But
        // a thread that inflates one alone makes no wrong guess, so two threads take one each.
        let (large, small) = files.into_iter().partition::<Vec<_>, _>(|&(_, index)| {
            matches!(&self.members[index].content, Content::Zipped(it) if it.is_large())
        });
        let threads = rayon::current_num_threads();
        let lanes = threads.div_ceil(THREADS_PER_LARGE_MEMBER).max(threads.min(2));
        let unstarted = AtomicUsize::new(large.len());
        let visit_large = |file: &_| {
            unstarted.fetch_sub(1, Relaxed);
            visit(file);
            // Those that are still growing can then have the pages.
            if unstarted.load(Relaxed) == 0 {
                node.walk.settings.budget.spares.release();
            }
        };
        rayon::join(
            || for_each_in_lanes(lanes, &large, visit_large),
            || for_each_in_order(&small, visit),
        );
    }

    fn visit_link(&self, node: &Node<'_>, link: &Node<'_>, member: &Member<'_>) {
        match (self.link_target(&member.name), &member.content) {
            (Some(target), _) if node.excludes_member(&target) => {
                node.walk.visitor.excluded(link.place.clone());
            }
            (Some(target), _) => node.walk.visitor.alias(link.place.clone(), node.path_of(&target)),
            (None, Content::HardLink(target))
                if !self.index().contains_key(&normal_inside(target)) =>
            {
                let cause = format!("it is a hard link to {target}, which is not in the package");
                link.report(Err(Fault::Damaged(cause)));
            }
            (None, _) => match impostor::in_dangling_link(&member.name) {
                Some(fault) if !link.among_tests => link.report(Err(fault)),
                _ => link.pass_over(),
            },
        }
    }
}

/// The shortest part of an excluded member's name that is itself excluded.
fn outermost_excluded<'a>(node: &Node<'_>, name: &'a str) -> &'a str {
    let folders: Vec<&str> = name.match_indices('/').map(|(at, _)| &name[..at]).collect();
    let first = folders.partition_point(|folder| !node.excludes_member(folder));
    folders.get(first).unwrap_or(&name)
}

/// The normal name that `path` leads to once links are followed, never leaving the package.
pub(super) fn resolve<'m, 'a: 'm>(
    path: &str,
    content_at: impl Fn(&str) -> Option<&'m Content<'a>>,
) -> Option<String> {
    let mut effort = LINK_EFFORT.checked_sub(path.len())?;
    let mut ahead: Vec<&str> = path.rsplit('/').collect();
    let mut reached = String::new();
    while let Some(part) = ahead.pop() {
        let folder_length = reached.len();
        match part {
            "" | "." => continue,
            ".." => {
                reached.truncate(reached.rfind('/').unwrap_or(0));
                continue;
            }
            _ => reached.extend([if folder_length == 0 { "" } else { "/" }, part]),
        }
        effort = effort.checked_sub(reached.len())?;
        let content = content_at(&reached);
        let (target, from) = match content {
            Some(Content::Symlink(target)) if !target.starts_with('/') => (target, folder_length),
            Some(Content::Symlink(target) | Content::HardLink(target)) => (target, 0),
            _ => continue,
        };
        effort = effort.checked_sub(target.len().max(HOP_EFFORT))?;
        reached.truncate(from);
        ahead.extend(target.rsplit('/'));
    }
    Some(reached)
}

/// The range of normal names inside a folder other than the root; `0` follows `/`.
pub(super) fn names_under(folder: &str) -> Range<String> {
    format!("{folder}/")..format!("{folder}0")
}
