//! Zip archives: wheels, jars, NuGet and `.conda` packages.

use rawzip::{ZipArchive, ZipSliceArchive};

use super::fault::{Fault, Result};
use super::label::{self, CondaIndex};
use super::members::{Content, Member, Package};
use super::node::{Node, Origin};
use super::zip_member::locate;
use super::{contents, tar};
use crate::inventory::{Artifact, ArtifactKind};

const END_RECORD: usize = 22;
const LONGEST_LINK: u64 = 4096;
/// Past this, it is the directory that is at fault.
const MOST_BROKEN_MEMBERS: u32 = 100;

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
    contents::visit(node, &package);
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
                    file if file.contains(&0) || node.wants(&file) => Ok(Content::File(file)),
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
        package.push(node, Member { name, content })?;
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
            _ if holds_files => contents::visit_tar(node, &data),
            _ => tar::check(node, &data, CondaIndex::PATH).map(|json| index = json),
        });
        node.report(outcome.map_err(|fault| fault.within(&member.name)));
    }
    let conda = ArtifactKind::Conda;
    node.label(CondaIndex::parse(&index).map_or(Artifact::new(conda), |index| index.label(conda)));
    if has_files { Ok(()) } else { Err(Fault::damaged("the conda package has no pkg-*.tar.zst")) }
}
