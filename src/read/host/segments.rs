//! What an ELF file's program headers say: whether the loader will map it, and, when its section
//! table is gone, where the sections that we read were.

use object::LittleEndian as LE;
use object::elf;
use object::read::elf::ProgramHeader;

use super::records::{self, Record};
use super::{Holds, Host, Section, offload_entries, startup};
use crate::bytes::Fields;
use crate::inventory::{Format, Runtime, Unloadable};

/// The smallest that any kernel of either host processor uses.
const PAGE_BYTES: u64 = 4096;
/// Containers and records of one section lie at most this far apart, for alignment.
const WIDEST_PADDING: u64 = 64;

/// Why glibc would refuse to load a library, by the checks of `_dl_map_object_from_fd`.
pub(super) fn refusal(host: &Host<'_>) -> Option<Unloadable> {
    if host.format() != Format::Library || host.is_windows() || !host.has_plain_pointers() {
        return None;
    }
    let loads = || host.dynamic.segments_of(elf::PT_LOAD);
    if loads().next().is_none() {
        Some(Unloadable::NoSegments)
    } else if loads().any(|it| it.p_vaddr(LE).wrapping_sub(it.p_offset(LE)) % PAGE_BYTES != 0) {
        Some(Unloadable::MisalignedSegment)
    } else if host.dynamic.segments_of(elf::PT_DYNAMIC).all(|it| it.p_filesz(LE) == 0) {
        Some(Unloadable::NoDynamicSection)
    } else {
        None
    }
}

impl Host<'_> {
    fn is_mapped_with(&self, address: u64, flag: elf::ProgramFlags) -> bool {
        self.dynamic.segments_of(elf::PT_LOAD).any(|segment| {
            address.wrapping_sub(segment.p_vaddr(LE)) < segment.p_memsz(LE)
                && segment.p_flags(LE).contains(flag)
        })
    }

    /// What the loader maps from an address on, in a section or not.
    pub(crate) fn mapped_at(&self, address: u64) -> Option<&[u8]> {
        self.dynamic.at(address)
    }

    pub(super) fn is_executable(&self, address: u64) -> bool {
        self.is_mapped_with(address, elf::PF_X)
    }

    /// Whether a variable can lie at an address, in the file or in memory that starts as zeros.
    pub(super) fn is_writable(&self, address: u64) -> bool {
        self.is_mapped_with(address, elf::PF_W)
    }
}

/// A stretch of a segment that was a section of this name.
struct Span {
    name: &'static [u8],
    holds: Holds,
    start: u64,
    end: u64,
}

impl Span {
    fn new(name: &'static [u8], holds: Holds, start: u64, length: u64) -> Self {
        Self { name, holds, start, end: start.saturating_add(length) }
    }
}

/// Cuts the known sections out of the unnamed ones that stand for a file's segments.
pub(super) fn recover_sections(host: &mut Host<'_>) {
    // Each step reads what the one before has named.
    for step in [linker_tables, registration_tables, containers] {
        let spans = step(host);
        host.set_sections(carve(&host.sections, spans));
    }
}

fn linker_tables(host: &Host<'_>) -> Vec<Span> {
    let mut spans = Vec::new();
    for (name, kind) in
        [(&b".interp"[..], elf::PT_INTERP), (b".eh_frame_hdr", elf::PT_GNU_EH_FRAME)]
    {
        let segment = host.dynamic.segments_of(kind).next();
        spans.extend(
            segment.map(|it| Span::new(name, Holds::Tables, it.p_vaddr(LE), it.p_filesz(LE))),
        );
    }
    for (name, start, size) in [
        (&b".dynstr"[..], elf::DT_STRTAB, elf::DT_STRSZ),
        (b".init_array", elf::DT_INIT_ARRAY, elf::DT_INIT_ARRAYSZ),
    ] {
        let table = host.dynamic.table(start, size);
        spans.extend(
            table.map(|(at, bytes)| Span::new(name, Holds::Tables, at, bytes.len() as u64)),
        );
    }
    spans
}

fn registration_tables(host: &Host<'_>) -> Vec<Span> {
    let imports = host.imports().unwrap_or_default();
    let uses_openmp = imports.iter().any(|name| *name == b"__tgt_register_lib");
    let mut spans = Vec::new();
    let variables =
        host.sections.iter().filter(|it| it.name.is_empty() && host.is_writable(it.address));
    for (address, _) in variables.flat_map(Section::words) {
        if let Some(record) = Record::at(host, address).filter(|it| it.leads_to_container(host)) {
            spans.push(Span::new(record.section_name(), Holds::Data, address, records::BYTES));
        } else if uses_openmp && offload_entries::is_entry(host, address) {
            let (name, length) = (offload_entries::TABLE, offload_entries::ENTRY_BYTES);
            spans.push(Span::new(name, Holds::Data, address, length as u64));
        }
    }
    spans
}

/// HIP's bundles need no section: they are registered wherever they lie.
fn containers(host: &Host<'_>) -> Vec<Span> {
    let registrants = startup::registrants(host);
    let mut copies: Vec<u64> =
        registrants.iter().filter(|it| it.is_relocatable()).map(|it| it.record.address).collect();
    copies.sort_unstable();
    let span = |record: Record| {
        let length = host.at(record.container).ok()?.u64_at(8).ok()?.checked_add(16)?;
        let is_copy = copies.binary_search(&record.address).is_ok();
        let name = if is_copy { records::RELOCATABLE_FATBINS } else { records::LINKED_FATBINS };
        Some(Span::new(name, Holds::Data, record.container, length))
    };
    records::all(host).filter(|it| it.runtime == Runtime::Cuda).filter_map(span).collect()
}

/// `sections` must be in the order of their addresses, and so is the result.
fn carve<'a>(sections: &[Section<'a>], mut spans: Vec<Span>) -> Vec<Section<'a>> {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, span| {
        let padding = if span.name.ends_with(b"fatbin") { WIDEST_PADDING } else { 0 };
        let continues = next.name == span.name && next.start <= span.end.saturating_add(padding);
        span.end = if continues { span.end.max(next.end) } else { span.end };
        continues
    });
    let mut spans = spans.into_iter().peekable();
    let mut carved = Vec::new();
    for &whole in sections {
        let mut rest = whole;
        let end = whole.address.saturating_add(whole.bytes.len() as u64);
        while let Some(span) = spans.next_if(|span| span.start < end) {
            if !whole.name.is_empty() || span.start < rest.address || span.end > end {
                continue;
            }
            let (before, from_span) = rest.bytes.split_at((span.start - rest.address) as usize);
            let (bytes, after) = from_span.split_at((span.end - span.start) as usize);
            carved.push(Section { bytes: before, ..rest });
            carved.push(Section { name: span.name, address: span.start, bytes, holds: span.holds });
            rest = Section { address: span.end, bytes: after, ..rest };
        }
        carved.push(rest);
    }
    carved.retain(|section| !section.bytes.is_empty());
    carved
}
