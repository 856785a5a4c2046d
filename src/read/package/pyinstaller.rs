//! The archive of a one-file PyInstaller program: members, a table of them, and a cookie that
//! gives the table's place. Numbers are big-endian, and offsets count from the first member.

use memchr::memmem;

use super::contents;
use super::fault::{Fault, Result};
use super::members::{Content, Member, Package};
use super::node::Node;
use super::zip_member::ZipMember;
use crate::bytes::{Fields, Parsed, Unreadable, before_nul};

const MAGIC: &[u8] = b"MEI\x0c\x0b\x0a\x0b\x0e";
// Fields of the cookie.
const COOKIE: usize = 88;
const ARCHIVE_SIZE: u64 = 8;
const TABLE_OFFSET: u64 = 12;
const TABLE_SIZE: u64 = 16;
// Fields of an entry, after its own size.
const OFFSET: u64 = 4;
const STORED_SIZE: u64 = 8;
const SIZE: u64 = 12;
const IS_COMPRESSED: u64 = 16;
const KIND: u64 = 17;
const NAME: u64 = 18;

/// A signature may follow the cookie. The boot loader is smaller than this too.
const FURTHEST_SEARCH: usize = 1 << 20;

fn number(bytes: &[u8], offset: u64) -> Parsed<u64> {
    Ok(u32::from_be_bytes(bytes.array(offset)?).into())
}

/// The archive that these bytes end with.
pub(super) fn find(bytes: &[u8]) -> Option<&[u8]> {
    let from = bytes.len().saturating_sub(FURTHEST_SEARCH);
    let cookie = from + memmem::rfind(&bytes[from..], MAGIC)?;
    let size = number(&bytes[cookie..], ARCHIVE_SIZE).ok()? as usize;
    let archive = bytes.get((cookie + COOKIE).checked_sub(size)?..cookie + COOKIE)?;
    (size >= COOKIE).then_some(archive)
}

/// Whether the boot loader is followed by a first member, which is in zlib, although `find` failed.
pub(super) fn is_cut(program: &[u8], rest: &[u8]) -> bool {
    let start = &program[..program.len().min(FURTHEST_SEARCH)];
    rest.starts_with(b"\x78") && memmem::find(start, b"_MEIPASS").is_some()
}

pub(super) fn visit(node: &Node<'_>, archive: &[u8]) -> Result<()> {
    let mut package = Package::default();
    let outcome = list(node, archive, &mut package);
    contents::visit(node, &package);
    outcome
}

fn list<'a>(node: &Node<'_>, archive: &'a [u8], package: &mut Package<'a>) -> Result<()> {
    let damaged = |_| Fault::damaged("the PyInstaller archive's table cannot be read");
    let (body, mut table) = split(archive).map_err(damaged)?;
    while !table.is_empty() {
        let entry = number(table, 0).and_then(|size| table.slice(0, size)).map_err(damaged)?;
        table = &table[entry.len()..];
        let (name, kind, member) = parse(entry, body).map_err(damaged)?;
        // Any number of entries can point at the same bytes.
        node.charge(member.stored.len() as u64)?;
        let name = package.admit(node, name)?.replace('\\', "/");
        let content = match kind {
            // An option for Python, and a file that another program holds.
            b'o' | b'd' => continue,
            b'n' => {
                node.check_name_length(member.size)?;
                let target = package.admit(node, before_nul(&member.load(node)?))?;
                Content::Symlink(target.replace('\\', "/").into())
            }
            _ => Content::Zipped(member),
        };
        package.push(node, Member { name, content })?;
    }
    Ok(())
}

/// The members, and the table, which must reach the cookie.
fn split(archive: &[u8]) -> Parsed<(&[u8], &[u8])> {
    let (rest, cookie) = archive.split_at(archive.len() - COOKIE);
    let table = rest.tail(number(cookie, TABLE_OFFSET)?)?;
    if table.len() as u64 != number(cookie, TABLE_SIZE)? {
        return Err(Unreadable::TRUNCATED);
    }
    Ok((&rest[..rest.len() - table.len()], table))
}

fn parse<'e, 'a>(entry: &'e [u8], body: &'a [u8]) -> Parsed<(&'e [u8], u8, ZipMember<'a>)> {
    let stored = body.slice(number(entry, OFFSET)?, number(entry, STORED_SIZE)?)?;
    let member = ZipMember::in_zlib(stored, number(entry, SIZE)?, entry.u8_at(IS_COMPRESSED)? != 0);
    Ok((before_nul(entry.tail(NAME)?), entry.u8_at(KIND)?, member))
}
