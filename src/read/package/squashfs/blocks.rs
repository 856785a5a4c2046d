//! Decodes the blocks that hold a SquashFS image's files.

use std::io::Write;

use backhand::compression::Compressor;
use backhand::{DataSize, Fragment, Squashfs};
use rayon::prelude::*;

use crate::bytes::Fields;
use crate::read::codec;
use crate::read::package::codec::Codec;
use crate::read::package::data::Packing;
use crate::read::package::fault::{Fault, Result};
use crate::read::package::node::Node;
use crate::read::storage::{Bytes, Spool};

/// How much of one file is decoded at a time.
const BYTES_AT_ONCE: usize = 2 << 20;
/// A dictionary is never larger than a block, which is at most 1 MiB.
const XZ_STATE: u64 = 4 << 20;

pub(super) fn damaged(what: &str) -> Fault {
    Fault::damaged(format!("the SquashFS image has {what}"))
}

/// Where a file's bytes are.
pub(super) struct Extent<'a> {
    pub(super) size: u64,
    pub(super) start: u64,
    pub(super) blocks: &'a [DataSize],
    pub(super) fragment: u32,
    pub(super) fragment_offset: u32,
}

pub(super) struct Blocks<'a> {
    image: &'a [u8],
    compressor: Compressor,
    block_size: usize,
    fragments: &'a [Fragment],
}

impl<'a> Blocks<'a> {
    pub(super) fn new(image: &'a [u8], tables: &'a Squashfs<'_>) -> Self {
        Self {
            image,
            compressor: tables.superblock.compressor,
            block_size: tables.superblock.block_size as usize,
            fragments: tables.fragments.as_deref().unwrap_or_default(),
        }
    }

    pub(super) fn packing(&self, file: &Extent<'_>) -> Option<Packing> {
        let codec = match self.compressor {
            Compressor::Gzip => Codec::Deflate,
            Compressor::Xz => Codec::Xz,
            Compressor::Zstd => Codec::Zstd,
            Compressor::Lz4 | Compressor::Lzo | Compressor::Lzma | Compressor::Uncompressed => {
                return None;
            }
        };
        let block_size = self.block_size as u64;
        let stored = file.blocks.iter().map(|block| u64::from(block.size())).sum();
        let expanded = file.size.min(file.blocks.len() as u64 * block_size);
        Some(Packing::new(codec, codec.usual_window().min(block_size), stored, expanded))
    }

    pub(super) fn first(&self, node: &Node<'_>, file: &Extent<'_>) -> Result<Vec<u8>> {
        node.charge(file.size.min(self.block_size as u64))?;
        self.block(file, 0, file.start)
    }

    pub(super) fn whole(&self, node: &Node<'_>, file: &Extent<'_>) -> Result<Bytes> {
        node.charge(file.size)?;
        let mut starts = Vec::with_capacity(file.blocks.len());
        let mut start = file.start;
        for (index, block) in file.blocks.iter().enumerate() {
            starts.push((index, start));
            start = start.saturating_add(block.size().into());
        }
        let mut spool = Spool::default();
        for run in starts.chunks(BYTES_AT_ONCE / self.block_size) {
            let decoded: Vec<_> =
                run.par_iter().map(|&(index, start)| self.block(file, index, start)).collect();
            for block in decoded {
                spool.write_all(&block?)?;
            }
        }
        spool.write_all(self.tail(node, file, &mut None)?)?;
        Ok(spool.finish()?)
    }

    /// What follows a file's blocks. `decoded` is its fragment, or is set to it.
    pub(super) fn tail<'f>(
        &self,
        node: &Node<'_>,
        file: &Extent<'_>,
        decoded: &'f mut Option<Vec<u8>>,
    ) -> Result<&'f [u8]> {
        let length = file.size.saturating_sub(file.blocks.len() as u64 * self.block_size as u64);
        if length == 0 {
            return Ok(&[]);
        }
        let misplaced = || damaged("a file that lies outside its fragment");
        let fragment = match decoded {
            Some(fragment) => fragment,
            None => {
                let fragment = self.fragments.get(file.fragment as usize).ok_or_else(misplaced)?;
                node.charge(self.block_size as u64)?;
                decoded.insert(self.decode(fragment.start, fragment.size)?)
            }
        };
        fragment.slice(file.fragment_offset.into(), length).map_err(|_| misplaced())
    }

    fn block(&self, file: &Extent<'_>, index: usize, start: u64) -> Result<Vec<u8>> {
        let left = file.size.saturating_sub(index as u64 * self.block_size as u64);
        let length = left.min(self.block_size as u64) as usize;
        let is_hole = file.blocks[index].size() == 0;
        let bytes = if is_hole { vec![0; length] } else { self.decode(start, file.blocks[index])? };
        if bytes.len() == length { Ok(bytes) } else { Err(damaged("a block of the wrong size")) }
    }

    fn decode(&self, start: u64, size: DataSize) -> Result<Vec<u8>> {
        let stored = self.image.slice(start, size.size().into()).ok();
        let stored = stored.filter(|stored| stored.len() <= self.block_size);
        let stored = stored.ok_or_else(|| damaged("a block that lies outside it"))?;
        if size.uncompressed() {
            return Ok(stored.to_vec());
        }
        expand(self.compressor, stored, self.block_size)
            .ok_or_else(|| damaged("a block that cannot be decompressed"))
    }
}

/// `None` if the block is damaged, or expands past `largest`.
pub(super) fn expand(compressor: Compressor, stored: &[u8], largest: usize) -> Option<Vec<u8>> {
    // The spare byte shows a block that is too long.
    let mut out = vec![0; largest + 1];
    let length = match compressor {
        Compressor::Gzip => {
            libdeflater::Decompressor::new().zlib_decompress(stored, &mut out).ok()?
        }
        Compressor::Xz => {
            use liblzma::stream::{Action, Status, Stream};
            let mut state = Stream::new_stream_decoder(XZ_STATE, 0).ok()?;
            let status = state.process(stored, &mut out, Action::Finish).ok()?;
            (status == Status::StreamEnd).then_some(state.total_out() as usize)?
        }
        Compressor::Zstd => zstd::bulk::decompress_to_buffer(stored, &mut out).ok()?,
        Compressor::Lz4 => codec::lz4_block(stored, &mut out).ok()?,
        Compressor::Lzo => lzokay::decompress::decompress(stored, &mut out).ok()?,
        Compressor::Lzma | Compressor::Uncompressed => return None,
    };
    out.truncate(length);
    (length <= largest).then_some(out)
}
