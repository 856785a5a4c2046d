//! `ar` archives: static libraries, thin archives and Debian packages.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::PathBuf;

use object::archive::{MAGIC, TERMINATOR, THIN_MAGIC};
use object::read::archive::{ArchiveFile, ArchiveMember};

use super::data::Data;
use super::fault::{Fault, Result};
use super::members::{Content, Member, Package};
use super::node::{Node, Origin, for_each_in_order};
use super::{contents, disk, label, tar};

const HEADER: usize = 60;
const NAME: usize = 16;
const LARGEST_COPIED: usize = 32 << 20;

pub(super) fn visit(node: &Node<'_>, bytes: &[u8]) -> Result<()> {
    let bytes = &*without_inner_offsets(bytes);
    let archive = ArchiveFile::parse(bytes).map_err(broken).map_err(Fault::Unreadable)?;
    let mut package = Package::default();
    let mut thin = Vec::new();
    let outcome = archive.members().try_for_each(|member| {
        let member = member.map_err(broken).map_err(Fault::Unreadable)?;
        let name = package.admit(node, member.name())?;
        let Ok(data) = member.data(bytes) else {
            if name.starts_with("data.tar") && is_deb(&package) {
                // Lists the files before the cut, which is reported next.
                let _ = contents::visit_tar(node, &bytes[member.file_range().0 as usize..]);
            }
            return Err(Fault::truncated(format!("the archive ends inside {name}")));
        };
        if member.is_thin() {
            thin.push(member);
        }
        package.push(node, Member { name, content: Content::File(Data::Borrowed(data)) })
    });
    let outcome = outcome.and_then(|()| check_archive(&archive, bytes).map_err(Fault::Unreadable));
    if archive.is_thin() {
        visit_thin(node, &package, &thin).and(outcome)
    } else if is_deb(&package) || (package.members.is_empty() && node.name().ends_with(".deb")) {
        outcome.and(visit_deb(node, &package))
    } else {
        package.visit_members(node, Origin::ArchiveMember, |_| false);
        outcome
    }
}

/// A thin archive names a member of an ordinary one as `/NAME:OFFSET`, which `object` rejects.
/// Without the offset it names that archive, which is then read whole.
fn without_inner_offsets(bytes: &[u8]) -> Cow<'_, [u8]> {
    let mut cleaned = Cow::Borrowed(bytes);
    if bytes.starts_with(&THIN_MAGIC) && bytes.len() <= LARGEST_COPIED {
        let ends = memchr::memmem::find_iter(bytes, &TERMINATOR).map(|at| at + TERMINATOR.len());
        for start in ends.filter_map(|end| end.checked_sub(HEADER)) {
            let name = &bytes[start..start + NAME];
            let digits = name[1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            if name[0] == b'/' && digits > 0 && name.get(1 + digits) == Some(&b':') {
                cleaned.to_mut()[start + 1 + digits..start + NAME].fill(b' ');
            }
        }
    }
    cleaned
}

fn broken(error: object::Error) -> String {
    format!("truncated or damaged archive: {}", error.to_string().to_lowercase())
}

/// An archive has no end marker, so a cut between members shows only in its tables.
pub(crate) fn check_archive(archive: &ArchiveFile<'_>, bytes: &[u8]) -> Result<(), String> {
    let cut = |cause| Err(Fault::truncated(cause).to_string());
    let mut previous = None;
    for symbol in archive.symbols().map_err(broken)?.into_iter().flatten() {
        let offset = symbol.map_err(broken)?.offset();
        if previous.replace(offset.0) != Some(offset.0) && archive.member(offset).is_err() {
            return cut("the archive's symbol table names a missing member");
        }
    }
    if bytes.len() % 2 == 1 {
        return cut("the archive's last member is incomplete");
    }
    if bytes[MAGIC.len()..].starts_with(b"//") && archive.members().next().is_none() {
        return cut("the archive has names but no members");
    }
    Ok(())
}

fn is_deb(package: &Package<'_>) -> bool {
    package.members.first().is_some_and(|first| first.name == "debian-binary")
}

fn visit_deb(node: &Node<'_>, package: &Package<'_>) -> Result<()> {
    let (mut has_data, mut control) = (false, Vec::new());
    for member in &package.members {
        let data = member.load(node)?;
        let outcome = if member.name.starts_with("data.tar") {
            has_data = true;
            contents::visit_tar(node, &data)
        } else if member.name.starts_with("control.tar") {
            tar::check(node, &data, "control").map(|text| control = text)
        } else {
            Ok(())
        };
        node.report(outcome.map_err(|fault| fault.within(&member.name)));
    }
    node.label(label::of_deb(&control));
    if has_data { Ok(()) } else { Err(Fault::truncated("the Debian package has no data.tar")) }
}

/// A thin archive only names its members, relative to its own folder.
fn visit_thin(node: &Node<'_>, package: &Package<'_>, thin: &[ArchiveMember<'_>]) -> Result<()> {
    if let Some(folder) = node.on_disk().and_then(|path| path.parent()) {
        let mut members: Vec<_> = package.members.iter().zip(thin).enumerate().collect();
        let mut seen = HashSet::new();
        members.retain(|(_, (member, _))| seen.insert(&member.name));
        for_each_in_order(&members, |&(index, (member, header))| {
            let child = node.member(&member.name, index, Origin::ArchiveMember);
            if node.excludes_member(&member.name) {
                node.walk.visitor.excluded(child.place);
            } else {
                disk::visit_thin_member(&child, &folder.join(path_from(header.name())));
            }
        });
        return Ok(());
    }
    // Inside a package its members are visited anyway, under their own names.
    let folder = node.name().rsplit_once('/').map_or("", |(folder, _)| folder);
    let is_present = |member: &&Member<'_>| match node.origin {
        Origin::Member(Some(is_there)) => {
            !member.name.starts_with('/') && is_there(&format!("{folder}/{}", member.name))
        }
        _ => false,
    };
    if let Some(Member { name, .. }) = package.members.iter().find(|member| !is_present(member)) {
        let cause = format!("a thin archive whose member {name} did not come with it");
        return Err(Fault::Unreadable(cause));
    }
    node.pass_over();
    Ok(())
}

#[cfg(unix)]
fn path_from(name: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into()
}

#[cfg(not(unix))]
fn path_from(name: &[u8]) -> PathBuf {
    String::from_utf8_lossy(name).into_owned().into()
}
