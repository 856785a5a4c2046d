//! Apptainer's and Singularity's SIF: a table of objects. One is the root file system, or else they
//! are the index and the blobs of an OCI image.

use std::collections::HashMap;

use sha2::Sha256;

use super::data::Data;
use super::digest::hex_digest;
use super::fault::{Fault, Result};
use super::members::{Content, Member, Package};
use super::node::{Node, Origin};
use super::{container, squashfs};
use crate::bytes::{Fields, Parsed, before_nul, to_text};
use crate::inventory::{Artifact, ArtifactKind};

// Fields of the header.
const OBJECT_COUNT: u64 = 88;
const TABLE_OFFSET: u64 = 96;
// Fields of an object's entry in the table.
const ENTRY: usize = 585;
const IS_USED: u64 = 4;
const ID: u64 = 5;
const OFFSET: u64 = 17;
const SIZE: u64 = 25;
const NAME: u64 = 73;
const NAME_LENGTH: u64 = 128;
const FILE_SYSTEM: u64 = 201;
const ROLE: u64 = 205;
const DIGEST: u64 = 201;

const PARTITION: u32 = 0x4004;
const OCI_INDEX: u32 = 0x400a;
const OCI_BLOB: u32 = 0x400b;
const PRIMARY: u32 = 2;
const SQUASHFS: u32 = 1;
const EXT3: u32 = 2;
const ENCRYPTED: u32 = 5;

struct Object<'a> {
    kind: u32,
    /// Of an OCI blob, if its writer gave one.
    digest: String,
    name: Vec<u8>,
    bytes: &'a [u8],
    /// Set for a partition.
    file_system: Option<u32>,
    is_primary: bool,
}

/// The root file system's files lie directly under `node`, and every other object is a member.
pub(super) fn visit(node: &Node<'_>, bytes: &[u8]) -> Result<()> {
    let cut = |_| Fault::truncated("the SIF image ends before one of its parts does");
    node.label(Artifact::new(ArtifactKind::Image));
    let (mut others, mut index, mut blobs) = (Package::default(), None, HashMap::new());
    let size = bytes.u64_at(OBJECT_COUNT).map_err(cut)?.saturating_mul(ENTRY as u64);
    let table = bytes.u64_at(TABLE_OFFSET).and_then(|offset| bytes.slice(offset, size));
    for entry in table.map_err(cut)?.chunks_exact(ENTRY) {
        let Some(object) = object(entry, bytes).map_err(cut)? else { continue };
        // Any number of entries can point at the same bytes.
        node.charge(object.bytes.len() as u64)?;
        if object.kind == OCI_INDEX {
            index = Some(object.bytes);
            continue;
        } else if object.kind == OCI_BLOB {
            node.walk.count_members(1)?;
            let digest = match object.digest.as_str() {
                "" => format!("sha256:{}", hex_digest::<Sha256>(object.bytes)),
                _ => object.digest,
            };
            blobs.insert(digest, object.bytes);
            continue;
        }
        let name = others.admit(node, &object.name)?;
        let unsupported = match object.file_system {
            Some(EXT3) => Some("an ext3 partition"),
            Some(ENCRYPTED) => Some("an encrypted partition"),
            Some(other) if other != SQUASHFS && object.is_primary => Some("a raw partition"),
            _ => None,
        };
        let content = match unsupported {
            _ if node.excludes_member(&name) && !object.is_primary => Content::Skipped,
            Some(what) => {
                let child = node.member(&name, others.members.len(), Origin::Member(None));
                child.report(Err(Fault::Unsupported(what.into())));
                Content::Settled
            }
            None if object.is_primary => {
                node.report(squashfs::visit(node, object.bytes));
                Content::Settled
            }
            None => Content::File(Data::Borrowed(object.bytes)),
        };
        others.push(node, Member { name, content })?;
    }
    others.visit_members(node, Origin::Member(None), |_| false);
    match index {
        Some(index) => container::visit_index(node, index, &blobs),
        None if blobs.is_empty() => Ok(()),
        None => Err(Fault::damaged("the SIF image has OCI blobs but no index")),
    }
}

fn object<'a>(entry: &[u8], image: &'a [u8]) -> Parsed<Option<Object<'a>>> {
    if entry.u8_at(IS_USED)? == 0 {
        return Ok(None);
    }
    let kind = entry.u32_at(0)?;
    let is_partition = kind == PARTITION;
    let name = match before_nul(entry.slice(NAME, NAME_LENGTH)?) {
        [] => format!("object {}", entry.u32_at(ID)?).into_bytes(),
        name => name.to_vec(),
    };
    Ok(Some(Object {
        kind,
        digest: to_text(before_nul(entry.tail(DIGEST)?)).into_owned(),
        name,
        bytes: image.slice(entry.u64_at(OFFSET)?, entry.u64_at(SIZE)?)?,
        file_system: is_partition.then_some(entry.u32_at(FILE_SYSTEM)?),
        is_primary: is_partition && entry.u32_at(ROLE)? == PRIMARY,
    }))
}
