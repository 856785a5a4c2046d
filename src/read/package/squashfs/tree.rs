//! Walks a SquashFS image's folders, and lists what is in them.

use std::collections::hash_map::{Entry, HashMap};

use backhand::Squashfs;
use backhand::v4::inode::InodeInner;

use super::blocks::{Extent, damaged};
use super::xattrs::Opaque;
use crate::bytes::{Fields, Parsed};
use crate::read::package::fault::Result;
use crate::read::package::identify::{OPAQUE_WHITEOUT, WHITEOUT};
use crate::read::package::members::{Content, Member, Package};
use crate::read::package::node::Node;

/// A folder's size counts `.` and `..`, which are not stored.
const UNSTORED_BYTES: u32 = 3;
const RUN_HEADER: u64 = 12;
const ENTRY_HEADER: u64 = 8;

/// `layer` is set for a container image's layer: its number, and its bytes.
pub(super) fn list(
    node: &Node<'_>,
    tables: &Squashfs<'_>,
    layer: Option<(usize, &[u8])>,
) -> Result<Package<'static>> {
    let mut package = Package::default();
    let whiteout = |package: &mut Package<'_>, folder: &str, name: &[u8]| {
        let name = package.admit(node, &[folder.as_bytes(), name].concat())?;
        package.push(node, Member { name, content: Content::Skipped })
    };
    let mut opaque = layer.map(|(_, image)| Opaque::new(image, &tables.superblock));
    let mut first_position = HashMap::new();
    let mut pending = vec![(String::new(), &tables.root_inode.inner)];
    while let Some((folder, inode)) = pending.pop() {
        let entries =
            entries(tables, inode).map_err(|_| damaged("a folder that cannot be read"))?;
        if let (Some(opaque), InodeInner::ExtendedDirectory(it)) = (&mut opaque, inode)
            && opaque.marks(node, it.xattr_index)?
        {
            whiteout(&mut package, &folder, OPAQUE_WHITEOUT.as_bytes())?;
        }
        for (name, number) in entries {
            let missing = || damaged("a name without a file");
            let inode = &tables.inodes.get(&number).ok_or_else(missing)?.inner;
            let position = package.members.len();
            if layer.is_some() && is_whiteout(inode) {
                first_position.insert(number, position);
                whiteout(&mut package, &folder, &[WHITEOUT.as_bytes(), name].concat())?;
                continue;
            }
            let name = package.admit(node, &[folder.as_bytes(), name].concat())?;
            let content = match (first_position.entry(number), listing(inode)) {
                (Entry::Occupied(_), Some(_)) => return Err(damaged("a folder in two places")),
                (Entry::Vacant(slot), Some(_)) => {
                    slot.insert(position);
                    pending.push((format!("{name}/"), inode));
                    Content::Folder
                }
                (_, None) if let Some(target) = link_target(inode) => {
                    Content::Symlink(package.admit(node, target)?.into())
                }
                (Entry::Occupied(first), None) => {
                    let target = package.members[*first.get()].name.clone();
                    Content::HardLink(package.admit(node, target.as_bytes())?.into())
                }
                (Entry::Vacant(slot), None) => {
                    slot.insert(position);
                    let layer = layer.map_or(0, |(layer, _)| layer);
                    extent(inode)
                        .map_or(Content::Skipped, |_| Content::Squashed { layer, inode: number })
                }
            };
            package.push(node, Member { name, content })?;
        }
    }
    // The tables may have no checksum, but every inode other than the root has a name.
    let links =
        package.members.iter().filter(|member| matches!(member.content, Content::Symlink(_)));
    if first_position.len() + links.count() + 1 < tables.inodes.len() {
        return Err(damaged("files that lie in no folder"));
    }
    Ok(package)
}

/// For a folder: the table block and the offset at which its entries start, and their size.
fn listing(inode: &InodeInner) -> Option<(u32, u16, u32)> {
    match inode {
        InodeInner::BasicDirectory(it) => {
            Some((it.block_index, it.block_offset, it.file_size.into()))
        }
        InodeInner::ExtendedDirectory(it) => Some((it.block_index, it.block_offset, it.file_size)),
        _ => None,
    }
}

/// As OverlayFS writes one.
fn is_whiteout(inode: &InodeInner) -> bool {
    match inode {
        InodeInner::BasicCharacterDevice(it) => it.device_number == 0,
        InodeInner::ExtendedCharacterDevice(it) => it.device_number == 0,
        _ => false,
    }
}

fn link_target(inode: &InodeInner) -> Option<&[u8]> {
    match inode {
        InodeInner::BasicSymlink(link) => Some(&link.target_path),
        InodeInner::ExtendedSymlink(link) => Some(&link.target_path),
        _ => None,
    }
}

pub(super) fn extent(inode: &InodeInner) -> Option<Extent<'_>> {
    let (size, start, blocks, fragment, fragment_offset) = match inode {
        InodeInner::BasicFile(it) => (
            it.file_size.into(),
            it.blocks_start.into(),
            &it.block_sizes,
            it.frag_index,
            it.block_offset,
        ),
        InodeInner::ExtendedFile(it) => {
            (it.file_size, it.blocks_start, &it.block_sizes, it.frag_index, it.block_offset)
        }
        _ => return None,
    };
    Some(Extent { size, start, blocks, fragment, fragment_offset })
}

/// A folder's names and inode numbers. They come in runs, which give each number from a base.
fn entries<'t>(tables: &'t Squashfs<'_>, folder: &InodeInner) -> Parsed<Vec<(&'t [u8], u32)>> {
    let lost = || String::from("no such folder");
    let (block, offset, size) = listing(folder).ok_or_else(lost)?;
    let mut entries = Vec::new();
    if size <= UNSTORED_BYTES {
        return Ok(entries);
    }
    let (block_starts, table) = &tables.dir_blocks;
    let start = block_starts.get(&block.into()).ok_or_else(lost)? + u64::from(offset);
    let mut rest = table.slice(start, (size - UNSTORED_BYTES).into())?;
    while !rest.is_empty() {
        let (last, base) = (rest.u32_at(0)?, rest.u32_at(8)?);
        rest = rest.tail(RUN_HEADER)?;
        for _ in 0..=last {
            let (step, length) = (rest.u16_at(2)? as i16, u64::from(rest.u16_at(6)?) + 1);
            entries
                .push((rest.slice(ENTRY_HEADER, length)?, base.wrapping_add_signed(step.into())));
            rest = rest.tail(ENTRY_HEADER + length)?;
        }
    }
    Ok(entries)
}
