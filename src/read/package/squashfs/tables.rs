//! Has `backhand` read an image's inodes, folders and fragments, within our limits.

use std::io::{self, BufRead, Cursor, Read, Seek, SeekFrom};

use backhand::compression::{CompressionAction, Compressor};
use backhand::kind::Kind;
use backhand::{BackhandError, FilesystemCompressor, Squashfs, SuperBlock};

use super::blocks::{self, damaged};
use crate::limits::Limits;
use crate::read::package::fault::{Fault, Result};
use crate::read::package::node::Node;

/// What each block of a table expands to.
pub(super) const TABLE_BLOCK: usize = 8 << 10;
/// A real file takes about 70 bytes of the tables.
const TABLE_BYTES_PER_MEMBER: u64 = 96;
/// Enough for the superblock and a small image's tables, whatever the limit on members.
const FREE_READS: u64 = 64;

pub(super) fn read<'a>(node: &Node<'_>, bytes: &'a [u8]) -> Result<Squashfs<'a>> {
    let kind = || Kind::new_v4(&Codecs);
    let (superblock, _) =
        Squashfs::superblock_and_compression_options(&mut Cursor::new(bytes), &kind())
            .map_err(|_| damaged("a bad superblock, or is cut short"))?;
    if superblock.bytes_used > bytes.len() as u64 {
        return Err(Fault::truncated("the SquashFS image is shorter than its superblock says"));
    }
    if superblock.compressor == Compressor::Lzma {
        return Err(Fault::Unsupported("SquashFS with LZMA compression".into()));
    }
    let limit = node.limits().members;
    // A block takes two reads, for its length and its bytes.
    let reads = limit.saturating_mul(2 * TABLE_BYTES_PER_MEMBER) / TABLE_BLOCK as u64 + FREE_READS;
    let reader = Rationed { bytes: Cursor::new(bytes), reads };
    Squashfs::from_reader_with_offset_and_kind(reader, 0, kind()).map_err(|error| match error {
        BackhandError::StdIo(error) if error.kind() == io::ErrorKind::QuotaExceeded => {
            Fault::Refused(Limits::refusal("the SquashFS tables are too large", "members", limit))
        }
        _ => damaged("tables that cannot be read, or a link whose target is over 255 bytes"),
    })
}

/// The crate keeps all that it reads, so it may read only so much.
struct Rationed<'a> {
    bytes: Cursor<&'a [u8]>,
    reads: u64,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reads = self.reads.checked_sub(1).ok_or(io::ErrorKind::QuotaExceeded)?;
        self.bytes.read(buffer)
    }
}

impl BufRead for Rationed<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.bytes.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.bytes.consume(count);
    }
}

impl Seek for Rationed<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(position)
    }
}

/// The crate's own decoders do not stop at a block's size.
struct Codecs;

impl CompressionAction for Codecs {
    type Error = BackhandError;
    type Compressor = Compressor;
    type FilesystemCompressor = FilesystemCompressor;
    type SuperBlock = SuperBlock;

    fn decompress(
        &self,
        stored: &[u8],
        out: &mut Vec<u8>,
        compressor: Compressor,
    ) -> Result<(), BackhandError> {
        let expanded = blocks::expand(compressor, stored, TABLE_BLOCK);
        *out = expanded.ok_or(BackhandError::CorruptedOrInvalidSquashfs)?;
        Ok(())
    }

    fn compress(
        &self,
        _: &[u8],
        _: FilesystemCompressor,
        _: u32,
    ) -> Result<Vec<u8>, BackhandError> {
        Err(BackhandError::MissingCompressor)
    }
}
