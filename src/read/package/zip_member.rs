//! One member of a zip archive: where it lies, and its checked bytes.

use std::io::Write;

use rawzip::{ZipFileHeaderRecord, ZipSliceArchive};
use rayon::prelude::*;

use super::codec::Codec;
use super::data::{Data, Packing};
use super::fault::{Fault, Result};
use super::identify::head_of;
use super::inflate;
use super::node::Node;
use super::stream::{Mark, Stream};
use crate::read::storage::Spool;

const STORED: u16 = 0;

#[derive(Clone)]
pub(super) struct ZipMember<'a> {
    stored: &'a [u8],
    pub(super) size: u64,
    crc: u32,
    method: u16,
    encrypted: bool,
}

/// Gives a member and the offset of its end.
pub(super) fn locate<'a>(
    archive: &'a ZipSliceArchive<&[u8]>,
    record: &ZipFileHeaderRecord<'_>,
) -> Result<(ZipMember<'a>, u64)> {
    let misplaced = |_| Fault::damaged("it is not where the zip archive's directory says");
    let entry = archive.get_entry(record.wayfinder()).map_err(misplaced)?;
    let member = ZipMember {
        stored: entry.data(),
        size: record.uncompressed_size_hint(),
        crc: record.crc32(),
        method: record.compression_method().as_u16(),
        encrypted: record.flags().is_encrypted(),
    };
    // Programs that unpack a stream believe the local header instead.
    let local = entry.local_header();
    let agrees = local.file_path().as_bytes() == record.file_path().as_bytes()
        && local.compression_method() == record.compression_method()
        && if local.flags().has_data_descriptor() {
            let descriptor = entry.data_descriptor().map_err(misplaced)?;
            descriptor.is_none_or(|descriptor| descriptor.crc32() == member.crc)
        } else {
            (local.crc32(), local.compressed_size_hint(), local.uncompressed_size_hint())
                == (member.crc, member.stored.len() as u64, member.size)
        };
    if !agrees {
        return Err(Fault::damaged("its header disagrees with the zip archive's directory"));
    }
    Ok((member, entry.compressed_data_range().1))
}

impl<'a> ZipMember<'a> {
    pub(super) fn visit(&self, node: &Node<'_>) -> Result<()> {
        match self.unpack(node, |head| node.needs(node.name(), head))? {
            Some(data) => node.packed(data.packing()).open(&data),
            None => node.pass_over(),
        }
        Ok(())
    }

    pub(super) fn load(&self, node: &Node<'_>) -> Result<Data<'a>> {
        Ok(self.unpack(node, |_| true)?.unwrap_or(Data::Borrowed(&[])))
    }

    fn codec(&self) -> Result<Option<Codec>> {
        match self.method {
            _ if self.encrypted => Err(Fault::Unsupported("an encrypted zip member".into())),
            STORED => Ok(None),
            _ if self.stored.is_empty() => Ok(None),
            8 => Ok(Some(Codec::Deflate)),
            12 => Ok(Some(Codec::Bzip2)),
            20 | 93 => Ok(Some(Codec::Zstd)),
            95 => Ok(Some(Codec::Xz)),
            method => Err(Fault::Unsupported(format!("zip compression method {method}"))),
        }
    }

    /// Checks the size and checksum, and gives the bytes unless `keep` turns down their head.
    fn unpack(&self, node: &Node<'_>, keep: impl Fn(&[u8]) -> bool) -> Result<Option<Data<'a>>> {
        let Some(codec) = self.codec()? else {
            let data = keep(head_of(self.stored)).then_some(Data::Borrowed(self.stored));
            self.verify(self.stored.len() as u64, parallel_crc(self.stored))?;
            return Ok(data);
        };
        node.charge(self.size)?;
        let mut stream = Stream::decoded(node, codec, self.stored, None);
        let mut spool = keep(stream.head()).then(Spool::default);
        if codec == Codec::Deflate
            && spool.is_some()
            && let Some(data) = self.inflate_in_parallel(node)
        {
            return Ok(Some(data));
        }
        let mut crc = crc32fast::Hasher::new();
        let size = stream.pour_aside(self.size.saturating_add(1), |bytes| {
            crc.update(bytes);
            Ok(spool.as_mut().map_or(Ok(()), |spool| spool.write_all(bytes))?)
        })?;
        self.verify(size, crc.finalize())?;
        let packing = stream.packing_since(Mark::default());
        Ok(spool.map(Spool::finish).transpose()?.map(|bytes| Data::unpacked(bytes, packing)))
    }

    fn inflate_in_parallel(&self, node: &Node<'_>) -> Option<Data<'a>> {
        let (bytes, crc) = inflate::in_parallel(self.stored, self.size, node.walk.settings.budget)?;
        let (codec, stored) = (Codec::Deflate, self.stored.len() as u64);
        let packing = Packing::new(codec, codec.usual_window(), stored, self.size);
        (crc == self.crc).then(|| Data::unpacked(bytes, Some(packing)))
    }

    fn verify(&self, size: u64, crc: u32) -> Result<()> {
        if size != self.size {
            Err(Fault::damaged(format!("it is not the {} bytes the zip archive says", self.size)))
        } else if crc != self.crc {
            Err(Fault::damaged("its CRC-32 checksum does not match"))
        } else {
            Ok(())
        }
    }
}

fn parallel_crc(bytes: &[u8]) -> u32 {
    let parts = bytes.par_chunks(16 << 20).map(|part| {
        let mut crc = crc32fast::Hasher::new();
        crc.update(part);
        crc
    });
    let join = |mut first: crc32fast::Hasher, second| {
        first.combine(&second);
        first
    };
    parts.reduce(crc32fast::Hasher::new, join).finalize()
}
