//! Tar archives: v7, ustar, GNU and pax, with sparse files.
//!
//! The `tar` crate decodes the headers. Its own reader is no use here: it takes a missing end
//! marker for the end, reads long names without bound, and leaves pax sparse files packed.

use ::tar::{GnuExtSparseHeader, GnuSparseHeader, Header};

use super::collect::{Collector, Sparse};
use super::fault::{Fault, Result};
use super::identify::{TAR_BLOCK as BLOCK, is_tar_header};
use super::label::LARGEST_LABEL;
use super::members::Content;
use super::node::Node;
use super::stream::Stream;
use crate::bytes::to_text;
use crate::read::paths::without_leading_dot;

/// Room for extended attributes and sparse maps beside the names.
const LARGEST_EXTENSION: u64 = 1 << 20;
const MOST_SPARSE_PIECES: usize = 1 << 16;

/// Checks every checksum of a tar archive that is not to be listed, and gives the member called
/// `label`, or else no bytes.
pub(super) fn check(node: &Node<'_>, bytes: &[u8], label: &str) -> Result<Vec<u8>> {
    let mut stream = Stream::unwrap(node, bytes)?;
    let mut text = Vec::new();
    while let Some(block) = next_header(&mut stream, true)? {
        let header = Header::from_byte_slice(&block);
        let size = size_of(header)?;
        if size <= LARGEST_LABEL && without_leading_dot(&to_text(&header.path_bytes())) == label {
            text = stream.read(size, "a member")?;
        } else {
            stream.skip(size, "a member")?;
        }
        stream.skip(padding(size), "a member")?;
    }
    Ok(text)
}

pub(super) fn read<'a>(stream: Stream<'a>, into: &mut Collector<'a, '_>) -> Result<()> {
    read_members(stream, into, true)
}

/// For a container layer whose digest matched: some builders write no end marker.
pub(super) fn read_vouched<'a>(stream: Stream<'a>, into: &mut Collector<'a, '_>) -> Result<()> {
    read_members(stream, into, false)
}

fn bad(field: &str) -> Fault {
    Fault::damaged(format!("a tar header has a bad {field}"))
}

/// GNU tar leaves the size of a volume's label blank.
fn size_of(header: &Header) -> Result<u64> {
    if header.as_old().size == [0; 12] {
        return Ok(0);
    }
    header.entry_size().map_err(|_| bad("size"))
}

fn padding(size: u64) -> u64 {
    size.wrapping_neg() % BLOCK as u64
}

/// Skips zero blocks rather than stopping at them, so that nothing can hide behind an end marker.
fn next_header(stream: &mut Stream<'_>, needs_end_marker: bool) -> Result<Option<[u8; BLOCK]>> {
    let mut zeros = 0;
    loop {
        let bytes = stream.peek(BLOCK)?;
        let Some(&block) = bytes.first_chunk::<BLOCK>() else {
            return match bytes {
                [] if zeros >= 2 * BLOCK || !needs_end_marker => Ok(None),
                [] => Err(Fault::truncated("the tar archive has no end marker")),
                _ => Err(Fault::truncated("the tar archive ends inside a block")),
            };
        };
        stream.consume(BLOCK);
        if block == [0; BLOCK] {
            zeros += BLOCK;
        } else if zeros != BLOCK && is_tar_header(&block) {
            return Ok(Some(block));
        } else if zeros == 0 {
            return Err(bad("checksum"));
        } else {
            return Err(Fault::damaged("the tar archive goes on after a blank header"));
        }
    }
}

/// What extension headers say about the member that follows them.
#[derive(Default)]
struct Extensions {
    name: Option<Vec<u8>>,
    link: Option<Vec<u8>>,
    size: Option<u64>,
    sparse_name: Option<Vec<u8>>,
    sparse_size: Option<u64>,
    /// Offsets and lengths in turn.
    sparse_map: Vec<u64>,
    map_precedes_data: bool,
}

impl Extensions {
    fn add_pax(&mut self, records: &[u8]) -> Result<()> {
        let mut rest = records;
        while rest.first().is_some_and(|&byte| byte != 0) {
            let (key, value) = pax_record(&mut rest).ok_or_else(|| bad("pax record"))?;
            match key {
                b"path" => self.name = Some(value.to_vec()),
                b"linkpath" => self.link = Some(value.to_vec()),
                b"size" => self.size = Some(decimal(value)?),
                b"GNU.sparse.name" => self.sparse_name = Some(value.to_vec()),
                b"GNU.sparse.major" => self.map_precedes_data = value == b"1",
                b"GNU.sparse.size" | b"GNU.sparse.realsize" => {
                    self.sparse_size = Some(decimal(value)?);
                }
                b"GNU.sparse.offset" | b"GNU.sparse.numbytes" | b"GNU.sparse.map" => {
                    for number in value.split(|&byte| byte == b',') {
                        self.add_to_map(decimal(number)?)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add_to_map(&mut self, number: u64) -> Result<()> {
        if self.sparse_map.len() >= 2 * MOST_SPARSE_PIECES {
            return Err(Fault::Unsupported("a sparse file in so many pieces".into()));
        }
        self.sparse_map.push(number);
        Ok(())
    }

    fn add_gnu_pieces(&mut self, pieces: &[GnuSparseHeader]) -> Result<()> {
        let numbers = pieces.iter().filter(|piece| !piece.is_empty());
        numbers
            .flat_map(|piece| [piece.offset(), piece.length()])
            .try_for_each(|number| self.add_to_map(number.map_err(|_| bad("sparse map"))?))
    }

    fn read_gnu_map(&mut self, header: &Header, stream: &mut Stream<'_>) -> Result<()> {
        let header = header.as_gnu().ok_or_else(|| bad("sparse map"))?;
        self.sparse_size = Some(header.real_size().map_err(|_| bad("size"))?);
        self.add_gnu_pieces(&header.sparse)?;
        let mut goes_on = header.is_extended();
        while goes_on {
            let mut more = GnuExtSparseHeader::new();
            more.as_mut_bytes().copy_from_slice(&stream.read(BLOCK as u64, "a sparse map")?);
            self.add_gnu_pieces(more.sparse())?;
            goes_on = more.is_extended();
        }
        Ok(())
    }

    /// Reads a count and that many pieces, a number to a line. Gives the bytes they took.
    fn read_pax_map(&mut self, stream: &mut Stream<'_>) -> Result<u64> {
        let mut used = 0;
        let mut next = || {
            let bytes = stream.peek(32)?;
            let length = bytes.iter().take(32).position(|&byte| byte == b'\n');
            let length = length.ok_or_else(|| bad("sparse map"))?;
            let number = decimal(&bytes[..length]);
            stream.consume(length + 1);
            used += length as u64 + 1;
            number
        };
        for _ in 0..next()?.saturating_mul(2) {
            self.add_to_map(next()?)?;
        }
        stream.skip(padding(used), "a sparse map")?;
        Ok(used + padding(used))
    }

    fn sparse(&self, stored: u64) -> Result<Option<Sparse>> {
        let Some(size) = self.sparse_size else { return Ok(None) };
        let pieces: Vec<_> = self.sparse_map.chunks_exact(2).map(|two| (two[0], two[1])).collect();
        let end = pieces.iter().try_fold(0, |end, &(offset, length)| {
            offset.checked_add(length).filter(|_| offset >= end)
        });
        if end.is_none_or(|end| end > size)
            || pieces.iter().map(|piece| piece.1).sum::<u64>() != stored
        {
            return Err(bad("sparse map"));
        }
        Ok(Some(Sparse { size, pieces }))
    }
}

/// Splits off `LENGTH key=value\n`. A value may hold any byte, so only the length ends it.
fn pax_record<'a>(records: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let space = memchr::memchr(b' ', records)?;
    let length = usize::try_from(decimal(&records[..space]).ok()?).ok()?;
    let record = records.split_off(..length)?.get(space + 1..)?.strip_suffix(b"\n")?;
    let equals = memchr::memchr(b'=', record)?;
    Some((&record[..equals], &record[equals + 1..]))
}

fn decimal(digits: &[u8]) -> Result<u64> {
    let number = std::str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
    number.ok_or_else(|| bad("number"))
}

fn read_members<'a>(
    mut stream: Stream<'a>,
    into: &mut Collector<'a, '_>,
    needs_end_marker: bool,
) -> Result<()> {
    let mut extensions = Extensions::default();
    while let Some(block) = next_header(&mut stream, needs_end_marker)? {
        let header = Header::from_byte_slice(&block);
        let mut size = size_of(header)?;
        match header.entry_type().as_byte() {
            kind @ (b'L' | b'K') => {
                into.node.check_name_length(size.saturating_sub(1))?;
                let mut name = stream.read(size, "a long name")?;
                name.truncate(memchr::memchr(0, &name).unwrap_or(name.len()));
                *(if kind == b'L' { &mut extensions.name } else { &mut extensions.link }) =
                    Some(name);
            }
            b'x' | b'X' => {
                into.node.check_name_length(size.saturating_sub(LARGEST_EXTENSION))?;
                extensions.add_pax(&stream.read(size, "a pax header")?)?;
            }
            b'g' | b'V' => stream.skip(size, "a global header")?,
            b'M' => return Err(Fault::Unsupported("a tar archive in several volumes".into())),
            _ => size = read_member(header, std::mem::take(&mut extensions), &mut stream, into)?,
        }
        if needs_end_marker {
            stream.skip(padding(size), "a member's last block")?;
        } else {
            stream.pour(padding(size), |_| Ok(()))?;
        }
    }
    Ok(())
}

/// Gives the number of bytes that followed the header.
fn read_member<'a>(
    header: &Header,
    mut extensions: Extensions,
    stream: &mut Stream<'a>,
    into: &mut Collector<'a, '_>,
) -> Result<u64> {
    let size = extensions.size.map_or_else(|| size_of(header), Ok)?;
    let name = extensions.sparse_name.take().or(extensions.name.take());
    let name = name.unwrap_or_else(|| header.path_bytes().into_owned());
    let is_folder = name.ends_with(b"/") && size == 0;
    let name = into.admit(&name)?;
    let link = extensions.link.take().or_else(|| header.link_name_bytes().map(Vec::from));
    let link = link.unwrap_or_default();
    let kind = header.entry_type().as_byte();
    // Whatever their size says, these have no data.
    let content = match kind {
        b'1' => Content::HardLink(into.admit(&link)?.into()),
        b'2' => Content::Symlink(into.admit(&link)?.into()),
        b'3' | b'4' | b'6' => Content::Skipped,
        b'5' => Content::Folder,
        _ if is_folder => Content::Folder,
        _ => {
            let mut stored = size;
            if kind == b'S' {
                extensions.read_gnu_map(header, stream)?;
            } else if extensions.map_precedes_data {
                let map = extensions.read_pax_map(stream)?;
                stored = size.checked_sub(map).ok_or_else(|| bad("sparse map"))?;
            }
            into.add_file(name, stream, stored, extensions.sparse(stored)?)?;
            return Ok(size);
        }
    };
    into.add(name, content).map(|()| 0)
}
