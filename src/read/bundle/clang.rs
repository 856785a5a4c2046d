//! Clang offload bundles, in their binary, section and text forms.

use std::borrow::Cow;

use memchr::memmem;

use super::{Contained, Part, nothing_lost, plausible_count};
use crate::arch::{Label, Target};
use crate::bytes::{Fields, Parsed, Unreadable, before_nul, to_text};
use crate::inventory::Runtime;
use crate::read::codec::Decoder;
use crate::read::image::ELF_MAGIC;

/// Opens a binary bundle, and the name of each section of a bundled object.
pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const TEXT_START: &[u8] = b" __CLANG_OFFLOAD_BUNDLE____START__ ";
const TEXT_END: &[u8] = b" __CLANG_OFFLOAD_BUNDLE____END__ ";
const LONGEST_ID: u64 = 1024;

/// `KIND-TRIPLE[-PROCESSOR]`, such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct EntryId<'a>(pub(crate) Cow<'a, str>);

impl<'a> EntryId<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(to_text(before_nul(bytes)))
    }

    pub(crate) fn kind(&self) -> &str {
        self.0.split('-').next().unwrap_or_default()
    }

    pub(crate) fn runtime(&self) -> Runtime {
        match self.kind() {
            "sycl" => Runtime::Sycl,
            "openmp" => Runtime::OpenMp,
            "cuda" => Runtime::Cuda,
            _ => Runtime::Hip,
        }
    }

    /// What follows the kind: the triple, and the processor with its features, which may be empty.
    pub(crate) fn triple_and_processor(&self) -> (&str, &str) {
        let rest = self.0.split_once('-').map_or("unknown", |(_, rest)| rest);
        // The triple has three or four fields, and a processor may hold dashes of its own.
        let marked = ["-gfx", "-amdgcnspirv", "-sm_"].iter().find_map(|mark| rest.find(mark));
        let mut dashes = rest.match_indices('-').map(|(at, _)| at).skip(2);
        let (third, fourth) = (dashes.next(), dashes.next());
        // Intel's compiler puts a device's name where the environment belongs.
        let intel = third.filter(|&at| rest.starts_with("spir") && &rest[at..] != "-unknown");
        match marked.or(fourth).or(intel) {
            Some(dash) => (&rest[..dash], rest[dash..].trim_start_matches('-')),
            None => (rest, ""),
        }
    }

    /// `None` for the host's entry.
    pub(crate) fn target(&self) -> Option<Target> {
        if self.kind() == "host" {
            return None;
        }
        let (triple, processor) = self.triple_and_processor();
        let other = || Target::Other(Label::new(triple.split('-').next().unwrap_or_default()));
        Some(Target::from_triple(triple, processor).unwrap_or_else(other))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Entry<'a> {
    pub(crate) id: EntryId<'a>,
    /// From the start of the bundle.
    pub(crate) offset: u64,
    pub(crate) size: u64,
}

impl Entry<'_> {
    pub(crate) fn bytes<'b>(&self, bundle: &'b [u8]) -> Parsed<&'b [u8]> {
        if self.size == 0 { Ok(&[]) } else { bundle.slice(self.offset, self.size) }
    }
}

pub(crate) fn opens(head: &[u8]) -> bool {
    head.starts_with(MAGIC) && head.get(MAGIC.len() + 3).is_none_or(|&high| high == 0)
}

pub(crate) fn opens_text(head: &[u8]) -> bool {
    text_comment(head).is_some()
}

pub(crate) fn read<'a>(bytes: &'a [u8], _: Decoder<'_>) -> Parsed<Contained<'a>> {
    let (entries, length) = parse(bytes)?;
    device_entries(&entries, &bytes[..length])
}

pub(crate) fn read_text<'a>(bytes: &'a [u8], _: Decoder<'_>) -> Parsed<Contained<'a>> {
    let comment = text_comment(bytes).ok_or(Unreadable::TRUNCATED)?;
    device_entries(&parse_text(bytes, comment)?, bytes)
}

fn device_entries<'a>(entries: &[Entry<'_>], bundle: &'a [u8]) -> Parsed<Contained<'a>> {
    let mut parts = Vec::new();
    for entry in entries {
        if let Some(label) = entry.id.target() {
            parts.push((Some(entry.id.runtime()), Part::plain(entry.bytes(bundle)?, Some(label))));
        }
    }
    Ok(Contained::by_runtime(parts, bundle.len()))
}

pub(crate) fn start_in_data(data: &[u8], at: usize) -> Option<usize> {
    has_table(&data[at..]).then_some(at)
}

/// Whether a table follows the magic, even a damaged one, rather than more of a program's strings.
fn has_table(bytes: &[u8]) -> bool {
    let is_small = |field| bytes.u64_at(field).is_ok_and(|number| number >> 40 == 0);
    let kinds = [&b"host-"[..], b"hip-", b"hipv4-", b"hcc-", b"openmp-", b"sycl-", b"cuda-"];
    let id = bytes.tail(56).unwrap_or_default();
    kinds.iter().any(|kind| id.starts_with(kind))
        && [24, 32, 40, 48].into_iter().filter(|&field| is_small(field)).count() >= 3
}

/// The table of a binary bundle, and the length it gives the bundle. Needs only the start.
pub(crate) fn table(bytes: &[u8]) -> Parsed<(Vec<Entry<'_>>, u64)> {
    if !bytes.starts_with(MAGIC) {
        return Err(Unreadable::because("it does not hold an offload bundle"));
    }
    let (mut entries, mut at, mut end) = (Vec::new(), 32, 0);
    for _ in 0..plausible_count(bytes.u64_at(24)?)? {
        let (offset, size, id_length) =
            (bytes.u64_at(at)?, bytes.u64_at(at + 8)?, bytes.u64_at(at + 16)?);
        let id = bytes.slice(at + 24, id_length)?;
        if id_length > LONGEST_ID
            || !id.contains(&b'-')
            || !before_nul(id).iter().all(u8::is_ascii_graphic)
        {
            return Err(Unreadable::because("an entry's ID is damaged"));
        }
        entries.push(Entry { id: EntryId::new(id), offset, size });
        at += 24 + id_length;
        end = end.max(if size == 0 { 0 } else { offset.saturating_add(size) });
    }
    Ok((entries, end.max(at)))
}

/// The entries of the binary bundle that `bytes` starts with, and its length.
pub(crate) fn parse(bytes: &[u8]) -> Parsed<(Vec<Entry<'_>>, usize)> {
    let (entries, length) = table(bytes)?;
    if entries.is_empty() {
        return Err(Unreadable::because("it has no entries"));
    }
    let bundle = bytes.slice(0, length)?;
    check_layout(&entries, bundle)?;
    let hides_image = |entry: &Entry<'_>| {
        entry.offset >= length && bytes.tail(entry.offset).is_ok_and(|it| it.starts_with(ELF_MAGIC))
    };
    if entries.iter().any(hides_image) {
        return Err(Unreadable::because("an image lies where an entry claims to be empty"));
    }
    Ok((entries, bundle.len()))
}

/// A wrong count, size or offset leaves entries that overlap, or code that no entry accounts for.
fn check_layout(entries: &[Entry<'_>], bundle: &[u8]) -> Parsed<()> {
    let mut reached = 32;
    for _ in entries {
        reached += 24 + bundle.u64_at(reached + 16)?;
    }
    let mut extents: Vec<_> = entries.iter().map(|entry| (entry.offset, entry.size)).collect();
    extents.retain(|&(_, size)| size > 0);
    extents.sort_unstable();
    extents.dedup();
    let has_room = extents.first().is_some_and(|&(offset, _)| offset > reached);
    if has_room && bundle.u8_at(reached).is_ok_and(|byte| byte.is_ascii_graphic()) {
        return Err(Unreadable::because("its table goes on past the last entry's ID"));
    }
    for (offset, size) in extents {
        let gap = offset.checked_sub(reached).ok_or(Unreadable::because("its entries overlap"))?;
        nothing_lost(bundle.slice(reached, gap)?)?;
        reached = offset + size;
    }
    Ok(())
}

/// The comment mark of a text bundle, which opens with its first start line.
pub(crate) fn text_comment(bytes: &[u8]) -> Option<&'static [u8]> {
    let line = bytes.strip_prefix(b"\n").unwrap_or(bytes);
    let opens =
        |mark: &&[u8]| line.strip_prefix(*mark).is_some_and(|rest| rest.starts_with(TEXT_START));
    [&b"//"[..], b"#", b";"].into_iter().find(opens)
}

/// The entries of a text bundle whose lines start with `comment`.
pub(crate) fn parse_text<'a>(bytes: &'a [u8], comment: &[u8]) -> Parsed<Vec<Entry<'a>>> {
    let (start_line, end_line) =
        ([comment, TEXT_START].concat(), [b"\n", comment, TEXT_END].concat());
    let find = |at: usize, text: &[u8]| memmem::find(&bytes[at..], text).map(|found| at + found);
    let (mut entries, mut at) = (Vec::new(), 0);
    while let Some(start) = find(at, &start_line) {
        let id = start + start_line.len();
        let body = find(id, b"\n").ok_or(Unreadable::TRUNCATED)? + 1;
        at = find(body, &end_line).ok_or(Unreadable::TRUNCATED)?;
        let id = EntryId::new(bytes[id..body].trim_ascii_end());
        entries.push(Entry { id, offset: body as u64, size: (at - body) as u64 });
        plausible_count(entries.len() as u64)?;
    }
    let last_id = entries.last().map(|entry| &entry.id);
    let closing = bytes[at..].strip_prefix(&end_line[..]).map(|id| EntryId::new(id.trim_ascii()));
    if closing.as_ref() == last_id { Ok(entries) } else { Err(Unreadable::TRUNCATED) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_id_gives_its_target() {
        for (id, target) in [
            ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+:sramecc-", "gfx90a:sramecc-:xnack+"),
            ("hip-amdgcn-amd-amdhsa-gfx9-4-generic", "gfx9-4-generic"),
            ("hcc-amdgcn-amd-amdhsa-unknown-gfx803\0", "gfx803"),
            ("hipv4-amdgpu9.0a-amd-amdhsa--gfx90a", "gfx90a"),
            ("hipv4-amdgcn-amd-amdhsa--gfx1499", "gfx1499"),
            ("hip-spirv64-amd-amdhsa--amdgcnspirv", "amdgcnspirv"),
            ("openmp-nvptx64-nvidia-cuda-sm_90a", "sm_90a"),
            ("sycl-spir64-unknown-unknown", "spir64"),
            ("sycl-spir64_gen-unknown-unknown-pvc", "intel_gpu_pvc"),
            ("sycl-spir64_gen-unknown-unknown--bmg_g21", "intel_gpu_bmg_g21"),
            ("sycl-spir64_gen-unknown-unknown", "spir64_gen"),
        ] {
            assert_eq!(EntryId::new(id.as_bytes()).target().unwrap().to_string(), target, "{id}");
        }
        assert_eq!(EntryId::new(b"host-x86_64-unknown-linux--").target(), None);
    }
}
