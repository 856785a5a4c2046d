//! ROCm's kpack: archives that hold the code objects split out of libraries.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Part, Stored};
use crate::arch::Target;
use crate::bytes::{Fields, Parsed, Unreadable};
use crate::read::codec::{Packed, message_pack};

pub(crate) const MAGIC: &[u8] = b"KPAK";
/// Stands for a target ID in a search path.
pub(crate) const PLACEHOLDER: &str = "@GFXARCH@";
/// Real indexes are under a megabyte, and parsing one takes many times its size.
const LARGEST_INDEX: usize = 4 << 20;

/// What a split library's `.rocm_kpack_ref` section says.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Reference {
    /// The library's key in the archives.
    pub(crate) kernel_name: String,
    /// Relative to the library.
    pub(crate) kpack_search_paths: Vec<String>,
}

#[derive(Deserialize)]
struct Index<'a> {
    compression_scheme: Option<&'a str>,
    #[serde(borrow)]
    toc: BTreeMap<&'a str, BTreeMap<&'a str, Slot>>,
    zstd_offset: Option<u64>,
    #[serde(default)]
    blobs: Vec<Blob>,
}

#[derive(Deserialize)]
struct Slot {
    ordinal: usize,
}

#[derive(Deserialize)]
struct Blob {
    offset: u64,
    size: u64,
}

pub(crate) fn is_archive(head: &[u8]) -> bool {
    head.starts_with(MAGIC) && head.iter().skip(5).take(3).all(|&byte| byte == 0)
}

pub(crate) fn parse_reference(section: &[u8]) -> Parsed<Reference> {
    message_pack(&section[..section.len().min(64 << 10)])
}

/// For each bundle that was split out, its key (`library#index`) and its code objects.
pub(crate) fn parse(bytes: &[u8]) -> Parsed<Vec<(&str, Vec<Part<'_>>)>> {
    let version = bytes.u32_at(4)?;
    if version != 1 {
        return Err(Unreadable::unknown(format_args!("kpack version {version}")));
    }
    let index = bytes.tail(bytes.u64_at(8)?)?;
    let index: Index<'_> = message_pack(&index[..index.len().min(LARGEST_INDEX)])?;
    let (blobs, is_compressed) = match index.compression_scheme.unwrap_or("none") {
        "none" => (
            index
                .blobs
                .iter()
                .map(|blob| bytes.slice(blob.offset, blob.size))
                .collect::<Parsed<_>>()?,
            false,
        ),
        "zstd-per-kernel" => (frames(bytes.tail(index.zstd_offset.unwrap_or(u64::MAX))?)?, true),
        scheme => {
            return Err(Unreadable::unknown(format_args!("kpack compression `{scheme:.40}`")));
        }
    };
    let part = |(target, slot): (&str, Slot)| {
        let blob: &[u8] = blobs.get(slot.ordinal).ok_or(Unreadable::TRUNCATED)?;
        let stored = if is_compressed {
            Stored::Packed(Packed::zstd_frame(blob)?)
        } else {
            Stored::Plain(blob)
        };
        Ok(Part::new(stored, Some(Target::lenient(target))))
    };
    let mut bundles = Vec::new();
    for (key, targets) in index.toc {
        let mut parts: Vec<_> = targets.into_iter().map(part).collect::<Parsed<_>>()?;
        parts.shrink_to_fit();
        bundles.push((key, parts));
    }
    Ok(bundles)
}

fn frames(table: &[u8]) -> Parsed<Vec<&[u8]>> {
    let (mut frames, mut rest) = (Vec::new(), table.tail(4)?);
    for _ in 0..(table.u32_at(0)? as usize).min(LARGEST_INDEX / 4) {
        let frame = rest.slice(4, rest.u32_at(0)?.into())?;
        rest = &rest[4 + frame.len()..];
        frames.push(frame);
    }
    Ok(frames)
}
