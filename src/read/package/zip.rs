//! Zip archives: wheels, jars, NuGet and `.conda` packages.

use std::io::Write;

use rawzip::{ZipArchive, ZipFileHeaderRecord, ZipSliceArchive};
use rayon::prelude::*;

use super::codec::Codec;
use super::fault::{Fault, Result};
use super::members::{self, Content, Data, Package};
use super::node::{Node, Origin};
use super::packing::Compression;
use super::stream::{Mark, Stream, head_of};
use super::{CondaIndex, inflate, label, open, tar};
use crate::inventory::{Artifact, ArtifactKind};
use crate::read::storage::Spool;

const END_RECORD: usize = 22;
const STORED: u16 = 0;
const LONGEST_LINK: u64 = 4096;
/// Past this, it is the directory that is at fault.
const MOST_BROKEN_MEMBERS: u32 = 100;

#[derive(Clone)]
pub(super) struct Member<'a> {
    stored: &'a [u8],
    pub(super) size: u64,
    crc: u32,
    method: u16,
    encrypted: bool,
}

/// Whether a zip archive ends exactly where these bytes do, as in a self-extracting program.
pub(super) fn is_appended_to(bytes: &[u8]) -> bool {
    let tail = &bytes[bytes.len().saturating_sub(END_RECORD + usize::from(u16::MAX))..];
    let ends_here = |at: usize| match tail.get(at + END_RECORD - 2..) {
        Some([low, high, comment @ ..]) => {
            usize::from(u16::from_le_bytes([*low, *high])) == comment.len()
        }
        _ => false,
    };
    memchr::memmem::find_iter(tail, b"PK\x05\x06").any(ends_here)
        && ZipArchive::from_slice(bytes)
            .is_ok_and(|archive| matches!(archive.entries().next_entry(), Ok(Some(_))))
}

pub(super) fn visit(node: &Node<'_>, bytes: &[u8]) -> Result<()> {
    let missing = || Fault::truncated("the zip archive's central directory is missing or damaged");
    let archive = ZipArchive::from_slice(bytes).map_err(|_| missing())?;
    let mut package = Package::default();
    let mut extents = Vec::new();
    let mut outcome = list(node, &archive, &mut package, &mut extents);
    extents.sort_unstable();
    // A cut archive can end in the directory of another that was stored inside it.
    let starts_at_zero = extents.first().is_some_and(|&(start, ..)| start == 0);
    if bytes.starts_with(b"PK\x03\x04") && !starts_at_zero && outcome.is_ok() {
        return Err(missing());
    }
    let mut reached = 0;
    for (start, end, index) in extents {
        if start < reached {
            package.members[index].content = Content::Settled;
            outcome = outcome.and(Err(Fault::damaged("members of the zip archive overlap")));
        } else {
            reached = end;
        }
    }
    if is_conda(&package) {
        return visit_conda(node, &package).and(outcome);
    }
    if let Some(wheel) = label::of_wheel(node, &package) {
        node.label(wheel);
    }
    package.visit(node);
    outcome
}

/// Fills in the members, and where each one starts and ends in the archive.
fn list<'a>(
    node: &Node<'_>,
    archive: &'a ZipSliceArchive<&[u8]>,
    package: &mut Package<'a>,
    extents: &mut Vec<(u64, u64, usize)>,
) -> Result<()> {
    let bad_directory = || Fault::damaged("the zip archive's central directory cannot be read");
    let mut records = archive.entries();
    let mut broken_members = 0;
    let stated = archive.entries_hint();
    loop {
        let record = match records.next_entry() {
            Ok(Some(record)) => record,
            // Firefox's archives have their members after the directory.
            Err(_) if package.members.len() as u64 != stated => return Err(bad_directory()),
            _ => break,
        };
        let name = package.admit(node, record.file_path().as_bytes())?;
        let (start, index) = (record.local_header_offset(), package.members.len());
        let located = locate(archive, &record);
        extents.push((start, located.as_ref().map_or(start, |(_, end)| *end), index));
        let content = located.and_then(|(member, _)| {
            if record.is_dir() && member.size == 0 {
                Ok(Content::Folder)
            } else if record.mode().is_symlink() && member.size <= LONGEST_LINK {
                match member.load(node)? {
                    // No checksum covers the mode, so a file marked as a link is still read.
                    file if file.contains(&0) || node.visitor.wants(&file) => {
                        Ok(Content::File(file))
                    }
                    target => Ok(Content::Symlink(package.admit(node, &target)?.into())),
                }
            } else {
                Ok(Content::Zipped(member))
            }
        });
        let content = content.unwrap_or_else(|fault| {
            broken_members += 1;
            node.member(&name, index, Origin::Member(None)).report(Err(fault));
            Content::Settled
        });
        package.push(node, members::Member { name, content })?;
        if broken_members >= MOST_BROKEN_MEMBERS {
            return Err(bad_directory());
        }
    }
    // Old programs let the count wrap around.
    let count = package.members.len() as u64;
    if count != stated && count % (1 << 16) != stated {
        let cause = format!("the zip archive lists {count} of its {stated} members");
        return Err(Fault::Damaged(cause));
    }
    Ok(())
}

/// Gives a member and the offset of its end.
fn locate<'a>(
    archive: &'a ZipSliceArchive<&[u8]>,
    record: &ZipFileHeaderRecord<'_>,
) -> Result<(Member<'a>, u64)> {
    let misplaced = |_| Fault::damaged("it is not where the zip archive's directory says");
    let entry = archive.get_entry(record.wayfinder()).map_err(misplaced)?;
    let member = Member {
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

impl<'a> Member<'a> {
    pub(super) fn visit(&self, node: &Node<'_>) -> Result<()> {
        match self.unpack(node, |head| open::is_needed(node, node.name(), head))? {
            Some(data) => open::visit(&node.packed(data.compression()), &data),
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
        let mut stream = Stream::prepaid(node, codec, self.stored);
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
        let compression = stream.compression_since(Mark::default());
        Ok(spool.map(Spool::finish).transpose()?.map(|bytes| Data::unpacked(bytes, compression)))
    }

    fn inflate_in_parallel(&self, node: &Node<'_>) -> Option<Data<'a>> {
        let (bytes, crc) = inflate::in_parallel(self.stored, self.size, node.walk.settings.budget)?;
        let (codec, stored) = (Codec::Deflate, self.stored.len() as u64);
        let compression = Compression::new(codec, codec.usual_window(), stored, self.size);
        (crc == self.crc).then(|| Data::unpacked(bytes, Some(compression)))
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
    let joined = parts.reduce_with(|mut first, second| {
        first.combine(&second);
        first
    });
    joined.unwrap_or_default().finalize()
}

fn is_conda_part(name: &str, prefix: &str) -> bool {
    name.starts_with(prefix) && name.contains(".tar") && !name.contains('/')
}

fn is_conda(package: &Package<'_>) -> bool {
    let names = || package.members.iter().map(|member| member.name.as_str());
    let is_part = |name| is_conda_part(name, "pkg-") || is_conda_part(name, "info-");
    names().all(|name| name == "metadata.json" || is_part(name))
        && names().any(|name| name == "metadata.json")
        && names().any(is_part)
}

fn visit_conda(node: &Node<'_>, package: &Package<'_>) -> Result<()> {
    let (mut has_files, mut index) = (false, Vec::new());
    for member in &package.members {
        let holds_files = is_conda_part(&member.name, "pkg-");
        has_files |= holds_files;
        if matches!(member.content, Content::Settled) {
            continue;
        }
        let outcome = member.load(node).and_then(|data| match member.name.as_str() {
            "metadata.json" => Ok(()),
            _ if holds_files => tar::visit(node, &data),
            _ => tar::check(node, &data, CondaIndex::PATH).map(|json| index = json),
        });
        node.report(outcome.map_err(|fault| fault.within(&member.name)));
    }
    let conda = ArtifactKind::Conda;
    node.label(CondaIndex::parse(&index).map_or(Artifact::new(conda), |index| index.label(conda)));
    if has_files { Ok(()) } else { Err(Fault::damaged("the conda package has no pkg-*.tar.zst")) }
}
