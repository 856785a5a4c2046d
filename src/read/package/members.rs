//! A package's list of members, whatever its format: links, exclusions and the parallel visit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use super::fault::{Fault, Result};
use super::node::{Node, Origin, for_each_in_order, without_leading_dot};
use super::packing::Compression;
use super::{container, open, zip};
use crate::bytes::to_text;
use crate::limits::Limits;
use crate::read::storage::Bytes;

/// With the limit on members, bounds the memory that one package's names take.
const NAME_BYTES_PER_MEMBER: u64 = 32;
/// Bytes of path to look up for one link, which ends loops and long detours alike.
const LINK_EFFORT: usize = 16 << 10;
/// What following a link costs at least, which allows nearly as many in a row as Linux does.
const HOP_EFFORT: usize = LINK_EFFORT / 40;

#[derive(Clone)]
pub(super) enum Data<'a> {
    Borrowed(&'a [u8]),
    /// Part of a spool, which is set once it is complete.
    Spooled(Arc<OnceLock<Bytes>>, Range<usize>, Option<Compression>),
}

impl Data<'_> {
    pub(super) fn unpacked(bytes: Bytes, compression: Option<Compression>) -> Self {
        let whole = 0..bytes.len();
        Self::Spooled(Arc::new(OnceLock::from(bytes)), whole, compression)
    }

    pub(super) fn compression(&self) -> Option<Compression> {
        match self {
            Self::Borrowed(_) => None,
            Self::Spooled(.., compression) => *compression,
        }
    }
}

impl Deref for Data<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Spooled(spool, range, _) => {
                spool.get().map_or(&[], |bytes| &bytes[range.clone()])
            }
        }
    }
}

#[derive(Clone)]
pub(super) enum Content<'a> {
    File(Data<'a>),
    Zipped(zip::Member<'a>),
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
        let name = to_text(name).into_owned();
        self.name_bytes += name.len() as u64;
        let limits = node.limits();
        let allowed = limits.members.saturating_mul(NAME_BYTES_PER_MEMBER);
        if self.name_bytes > allowed.max(limits.name_length) {
            let refusal = Limits::refusal("too many long names", "members", limits.members);
            return Err(Fault::Refused(refusal));
        }
        Ok(match without_leading_dot(&name) {
            trimmed if trimmed.len() < name.len() => trimmed.to_owned(),
            _ => name,
        })
    }

    pub(super) fn push(&mut self, node: &Node<'_>, member: Member<'a>) -> Result<()> {
        node.walk.count_members(1)?;
        self.members.push(member);
        Ok(())
    }

    fn index(&self) -> &BTreeMap<String, usize> {
        let names = self.members.iter().map(|member| normal_name(&member.name));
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

    /// Visits the container images in it, and then every other member.
    pub(super) fn visit(&self, node: &Node<'_>) {
        let in_images = container::visit_in_package(node, self);
        self.visit_members(node, Origin::Member(Some(self)), |index| in_images.contains(&index));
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
                    node.visitor.excluded(child(outermost).place);
                }
            } else if let Some(size) = member.size() {
                files.push((Reverse(size), index));
            } else if let Content::Skipped = member.content {
                child(&member.name).pass_over();
            } else {
                self.visit_link(node, &child(&member.name), member);
            }
        }
        files.sort_unstable();
        for_each_in_order(&files, |&(_, index)| {
            if node.is_abandoned() {
                return;
            }
            let member = &self.members[index];
            let child = node.member(&member.name, index, origin);
            match &member.content {
                Content::Zipped(zipped) => child.report(zipped.visit(&child)),
                Content::File(data) => open::visit(&child.packed(data.compression()), data),
                _ => {}
            }
        });
    }

    fn visit_link(&self, node: &Node<'_>, link: &Node<'_>, member: &Member<'_>) {
        match (self.link_target(&member.name), &member.content) {
            (Some(target), _) if node.excludes_member(&target) => {
                node.visitor.excluded(link.place.clone());
            }
            (Some(target), _) => node.visitor.alias(link.place.clone(), node.path_of(&target)),
            (None, Content::HardLink(target))
                if !self.index().contains_key(&normal_name(target)) =>
            {
                let cause = format!("it is a hard link to {target}, which is not in the package");
                link.report(Err(Fault::Damaged(cause)));
            }
            (None, _) => link.pass_over(),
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
        if !step_into(&mut reached, part) {
            continue;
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

/// Applies one part of a path, and says whether that went down into a name.
fn step_into(path: &mut String, part: &str) -> bool {
    match part {
        "" | "." => return false,
        ".." => path.truncate(path.rfind('/').unwrap_or(0)),
        _ if path.is_empty() => path.push_str(part),
        _ => path.extend(["/", part]),
    }
    part != ".."
}

/// A name without `.`, `..` or needless slashes.
pub(super) fn normal_name(name: &str) -> String {
    let mut normal = String::with_capacity(name.len());
    for part in name.split('/') {
        step_into(&mut normal, part);
    }
    normal
}

/// The range of normal names inside a folder other than the root; `0` follows `/`.
pub(super) fn names_under(folder: &str) -> Range<String> {
    format!("{folder}/")..format!("{folder}0")
}
