//! A member that is compressed by itself, in a zip archive or in PyInstaller's.

use std::io::Write;

use rawzip::{ZipFileHeaderRecord, ZipSliceArchive};
use rayon::prelude::*;

use super::codec::Codec;
use super::data::{Data, Packing};
use super::early::{EarlyCubins, EarlyReader};
use super::fault::{Fault, Result};
use super::identify::{HEAD_BYTES, head_of};
use super::inflate::{self, writer::Sieve};
use super::node::Node;
use super::stream::{Mark, Stream};
use crate::read::codec::Decoder;
use crate::read::host::is_host;
use crate::read::storage::{Bytes, Spool};

const ZLIB_HEADER: usize = 2;

#[derive(Clone, Copy)]
enum Method {
    Known(Option<Codec>),
    Encrypted,
    Unknown(u16),
}

#[derive(Clone)]
pub(super) struct ZipMember<'a> {
    pub(super) stored: &'a [u8],
    pub(super) size: u64,
    /// zlib has a checksum of its own in place of this.
    crc: Option<u32>,
    method: Method,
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
        crc: Some(record.crc32()),
        method: match record.compression_method().as_u16() {
            _ if record.flags().is_encrypted() => Method::Encrypted,
            method if method == 0 || entry.data().is_empty() => Method::Known(None),
            8 => Method::Known(Some(Codec::Deflate)),
            12 => Method::Known(Some(Codec::Bzip2)),
            20 | 93 => Method::Known(Some(Codec::Zstd)),
            95 => Method::Known(Some(Codec::Xz)),
            method => Method::Unknown(method),
        },
    };
    // Programs that unpack a stream believe the local header instead.
    let local = entry.local_header();
    let agrees = local.file_path().as_bytes() == record.file_path().as_bytes()
        && local.compression_method() == record.compression_method()
        && if local.flags().has_data_descriptor() {
            let descriptor = entry.data_descriptor().map_err(misplaced)?;
            descriptor.is_none_or(|descriptor| descriptor.crc32() == record.crc32())
        } else {
            (local.crc32(), local.compressed_size_hint(), local.uncompressed_size_hint())
                == (record.crc32(), member.stored.len() as u64, member.size)
        };
    if !agrees {
        return Err(Fault::damaged("its header disagrees with the zip archive's directory"));
    }
    Ok((member, entry.compressed_data_range().1))
}

impl<'a> ZipMember<'a> {
    pub(super) fn in_zlib(stored: &'a [u8], size: u64, is_compressed: bool) -> Self {
        Self {
            stored,
            size,
            crc: None,
            method: Method::Known(is_compressed.then_some(Codec::Zlib)),
        }
    }

    /// Whether it is so large that several threads have work on it for most of the time.
    pub(super) fn is_large(&self) -> bool {
        self.size >= 64 << 20 && matches!(self.method, Method::Known(Some(Codec::Deflate)))
    }

    pub(super) fn visit(&self, node: &Node<'_>) -> Result<()> {
        let mut early = EarlyCubins::default();
        match self.unpack(node, |head| node.needs(node.name(), head), Some(&mut early))? {
            Some(data) => Node { early: &early, ..node.packed(data.packing()) }.open(&data),
            None => node.pass_over(),
        }
        Ok(())
    }

    pub(super) fn load(&self, node: &Node<'_>) -> Result<Data<'a>> {
        Ok(self.unpack(node, |_| true, None)?.unwrap_or(Data::Borrowed(&[])))
    }

    fn codec(&self) -> Result<Option<Codec>> {
        match self.method {
            Method::Known(codec) => Ok(codec),
            Method::Encrypted => Err(Fault::Unsupported("an encrypted zip member".into())),
            Method::Unknown(method) => {
                Err(Fault::Unsupported(format!("zip compression method {method}")))
            }
        }
    }

    /// Checks the size and checksum, and gives the bytes unless `keep` turns down their head.
    fn unpack(
        &self,
        node: &Node<'_>,
        keep: impl Fn(&[u8]) -> bool,
        early: Option<&mut EarlyCubins<'a>>,
    ) -> Result<Option<Data<'a>>> {
        let Some(codec) = self.codec()? else {
            let data = keep(head_of(self.stored)).then_some(Data::Borrowed(self.stored));
            self.verify(self.stored.len() as u64, parallel_crc(self.stored))?;
            return Ok(data);
        };
        node.charge(self.size)?;
        let mut stream = Stream::decoded(node, codec, self.stored, None);
        let (head, is_short) = (stream.head(), self.size <= HEAD_BYTES as u64);
        let is_kept = keep(head);
        let early = early.filter(|_| is_kept && is_host(head));
        if !is_short
            && !head.is_empty()
            && let Some(bytes) = self.inflate(node, codec, is_kept, early)
        {
            let packing =
                Packing::new(codec, codec.usual_window(), self.stored.len() as u64, self.size);
            return Ok(bytes.map(|bytes| Data::unpacked(bytes, Some(packing))));
        }
        let mut spool = is_kept.then(Spool::default);
        let mut crc = crc32fast::Hasher::new();
        let size = stream.pour_aside(self.size.saturating_add(1), |bytes| {
            crc.update(bytes);
            Ok(spool.as_mut().map_or(Ok(()), |spool| spool.write_all(bytes))?)
        })?;
        self.verify(size, crc.finalize())?;
        let packing = stream.packing_since(Mark::default());
        Ok(spool.map(Spool::finish).transpose()?.map(|bytes| Data::unpacked(bytes, packing)))
    }

    /// The fast way, which gives `None` for another codec and for damage.
    fn inflate(
        &self,
        node: &Node<'_>,
        codec: Codec,
        is_kept: bool,
        early: Option<&mut EarlyCubins<'a>>,
    ) -> Option<Option<Bytes>> {
        let (budget, limits) = (node.walk.settings.budget, node.limits());
        let inflate = |stream, sieve: Option<&dyn Sieve>| {
            inflate::inflate(stream, self.size, is_kept, sieve, budget)
        };
        match codec {
            Codec::Deflate => {
                let checked = |sieve: Option<&dyn Sieve>| {
                    inflate(self.stored, sieve).filter(|it| Some(it.0) == self.crc).map(|it| it.1)
                };
                if let Some((early, work)) = early.zip(node.walk.visitor.early_work()) {
                    let expansion = &node.account.expansion;
                    let reader = EarlyReader::new(work, Decoder { budget, expansion, limits });
                    let bytes = checked(Some(&reader))??;
                    if let Some(confirmed) = EarlyCubins::confirm(reader, &bytes, self.stored) {
                        *early = confirmed;
                        return Some(Some(bytes));
                    }
                }
                checked(None)
            }
            Codec::Zlib if is_kept => {
                let (stream, checksum) = self.stored.get(ZLIB_HEADER..)?.split_last_chunk()?;
                let bytes = inflate(stream, None)?.1?;
                (libdeflater::adler32(&bytes) == u32::from_be_bytes(*checksum))
                    .then_some(Some(bytes))
            }
            _ => None,
        }
    }

    fn verify(&self, size: u64, crc: u32) -> Result<()> {
        if size != self.size {
            Err(Fault::damaged(format!("it is not the {} bytes its archive says", self.size)))
        } else if self.crc.is_some_and(|stated| stated != crc) {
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
