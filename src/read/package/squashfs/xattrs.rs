//! Reads the one extended attribute that matters: OverlayFS's mark on a folder that hides what lower
//! layers hold in it. `backhand` reads no attributes.
//!
//! An inode gives an index into a table, whose entry gives the place and count of its attributes.

use std::collections::HashMap;

use backhand::SuperBlock;

use super::blocks::{damaged, expand};
use super::tables::TABLE_BLOCK;
use crate::bytes::{Fields, Unreadable};
use crate::read::package::fault::{Fault, Result};
use crate::read::package::node::Node;

const NO_ATTRIBUTES: u32 = u32::MAX;
const TABLE_HEADER: u64 = 16;
const ENTRY: u64 = 16;
const IS_STORED_PLAINLY: u16 = 0x8000;
/// The prefixes `user.` and `trusted.`.
const PREFIXES: [u16; 2] = [0, 1];
/// As on Linux.
const LONGEST_VALUE: u32 = 64 << 10;

pub(super) struct Opaque<'a> {
    image: &'a [u8],
    superblock: &'a SuperBlock,
    /// By index, since many folders share their attributes.
    known: HashMap<u32, bool>,
}

impl<'a> Opaque<'a> {
    pub(super) fn new(image: &'a [u8], superblock: &'a SuperBlock) -> Self {
        Self { image, superblock, known: HashMap::from([(NO_ATTRIBUTES, false)]) }
    }

    pub(super) fn marks(&mut self, node: &Node<'_>, index: u32) -> Result<bool> {
        if !self.known.contains_key(&index) {
            let is_marked = self.read(node, index)?;
            self.known.insert(index, is_marked);
        }
        Ok(self.known[&index])
    }

    fn read(&self, node: &Node<'_>, index: u32) -> Result<bool> {
        let table = self.image.tail(self.superblock.xattr_table).map_err(unreadable)?;
        let (at, block) = (u64::from(index) * ENTRY, TABLE_BLOCK as u64);
        let start = table.u64_at(TABLE_HEADER + at / block * 8).map_err(unreadable)?;
        let mut take = self.reader(node, start);
        take(at % block)?;
        let entry = take(ENTRY)?;
        let (place, count) =
            (entry.u64_at(0).map_err(unreadable)?, entry.u32_at(8).map_err(unreadable)?);

        let mut take =
            self.reader(node, table.u64_at(0).map_err(unreadable)?.saturating_add(place >> 16));
        take(place & 0xffff)?;
        for _ in 0..count {
            let key = take(4)?;
            let name = take(key.u16_at(2).map_err(unreadable)?.into())?;
            let length = take(4)?.u32_at(0).map_err(unreadable)?;
            if length > LONGEST_VALUE {
                return Err(unreadable(Unreadable::TRUNCATED));
            }
            let value = take(length.into())?;
            if key.u16_at(0).is_ok_and(|it| PREFIXES.contains(&it)) && name == b"overlay.opaque" {
                return Ok(value == b"y");
            }
        }
        Ok(false)
    }

    /// Hands out the bytes of the table blocks that follow each other from `next` on.
    fn reader(&self, node: &Node<'_>, mut next: u64) -> impl FnMut(u64) -> Result<Vec<u8>> {
        let mut ready = std::collections::VecDeque::new();
        move |count| {
            while (ready.len() as u64) < count {
                node.charge(TABLE_BLOCK as u64)?;
                let header = self.image.u16_at(next).map_err(unreadable)?;
                let stored = self.image.slice(next + 2, (header & !IS_STORED_PLAINLY).into());
                let stored = stored.map_err(unreadable)?;
                next += 2 + stored.len() as u64;
                let block = match header & IS_STORED_PLAINLY {
                    0 => expand(self.superblock.compressor, stored, TABLE_BLOCK),
                    _ => Some(stored.to_vec()).filter(|block| block.len() <= TABLE_BLOCK),
                };
                ready.extend(block.ok_or(Unreadable::TRUNCATED).map_err(unreadable)?);
            }
            Ok(ready.drain(..count as usize).collect())
        }
    }
}

fn unreadable(_: Unreadable) -> Fault {
    damaged("extended attributes that cannot be read")
}
