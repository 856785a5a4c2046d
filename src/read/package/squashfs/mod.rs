//! SquashFS 4 images, as Apptainer, Enroot and Snap write them.
//!
//! A file is a run of blocks, each compressed by itself, and may end in a *fragment*: a block that
//! holds the tails of many files. So a large file is decoded in parallel, and only if its first block
//! shows that it is wanted, while small files are visited a fragment at a time.
//!
//! The `backhand` crate reads the tables. Its own tree and file reader are no use here: it recurses
//! without bound, takes a damaged folder for a shorter one, and reads under one lock.

mod blocks;
mod tables;
mod tree;
mod xattrs;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use backhand::Squashfs;

use self::blocks::{Blocks, Extent};
use super::fault::Result;
use super::identify::head_of;
use super::members::{Content, Member, Package};
use super::node::{Node, Origin, for_each_in_order};
use crate::inventory::{Artifact, ArtifactKind};

pub(super) fn visit(node: &Node<'_>, bytes: &[u8]) -> Result<()> {
    let image = Image::open(node, bytes)?;
    node.label(Artifact::new(ArtifactKind::Image));
    let package = tree::list(node, &image.tables, None)?;
    package.visit(node, |_| false);
    image.visit_files(node, &package, 0);
    Ok(())
}

pub(super) struct Image<'a> {
    bytes: &'a [u8],
    tables: Squashfs<'a>,
}

impl<'a> Image<'a> {
    pub(super) fn open(node: &Node<'_>, bytes: &'a [u8]) -> Result<Self> {
        Ok(Self { bytes, tables: tables::read(node, bytes)? })
    }

    /// Its members as a container image's layer, with whiteouts named as in a tar layer.
    pub(super) fn changes(&self, node: &Node<'_>, layer: usize) -> Result<Vec<Member<'a>>> {
        Ok(tree::list(node, &self.tables, Some((layer, self.bytes)))?.members)
    }

    /// Visits those members of a package that are this layer's files.
    pub(super) fn visit_files(&self, node: &Node<'_>, package: &Package<'_>, layer: usize) {
        let own = |(position, member): (usize, &Member<'_>)| match member.content {
            Content::Squashed { layer: from, inode }
                if from == layer && !node.excludes_member(&member.name) =>
            {
                Some((position, tree::extent(&self.tables.inodes.get(&inode)?.inner)?))
            }
            _ => None,
        };
        let files = package.members.iter().enumerate().filter_map(own).collect();
        let (blocks, has) = (Blocks::new(self.bytes, &self.tables), |path: &str| package.has(path));
        for_each_in_order(&batches(&files), |batch| {
            let mut fragment = None;
            for &position in batch.iter().take_while(|_| !node.is_abandoned()) {
                let name = &package.members[position].name;
                let child = node.member(name, position, Origin::Member(Some(&has)));
                child.report(visit_file(&child, &blocks, &files[&position], &mut fragment));
            }
        });
    }
}

/// Each large file by itself, largest first; then the small files of each fragment together.
fn batches(files: &BTreeMap<usize, Extent<'_>>) -> Vec<Vec<usize>> {
    let mut large = Vec::new();
    let mut small: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
    for (&position, file) in files {
        if file.blocks.is_empty() {
            small.entry(file.fragment).or_default().push(position);
        } else {
            large.push((Reverse(file.size), position));
        }
    }
    large.sort_unstable();
    large.into_iter().map(|(_, position)| vec![position]).chain(small.into_values()).collect()
}

/// `fragment` keeps the batch's fragment once it is decoded.
fn visit_file(
    node: &Node<'_>,
    blocks: &Blocks<'_>,
    file: &Extent<'_>,
    fragment: &mut Option<Vec<u8>>,
) -> Result<()> {
    if file.blocks.is_empty() {
        node.charge(file.size)?;
        node.open(blocks.tail(node, file, fragment)?);
    } else if node.needs(node.name(), head_of(&blocks.first(node, file)?)) {
        node.packed(blocks.packing(file)).open(&blocks.whole(node, file)?);
    } else {
        node.pass_over();
    }
    Ok(())
}
