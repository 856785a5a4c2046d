//! The libraries that a program or library needs, and where it says to look.

use goblin::container::Ctx;
use goblin::elf::{Dynamic, Elf, ProgramHeader, dynamic};
use goblin::pe::header::{Header, SIZEOF_COFF_HEADER, SIZEOF_PE_MAGIC};
use goblin::pe::import::SIZEOF_IMPORT_DIRECTORY_ENTRY;
use goblin::pe::{options::ParseOptions, utils::find_offset};
use object::{Object, ObjectKind};

use super::Host;
use crate::bytes::{Fields, to_text};
use crate::inventory::Format;

/// No loader accepts a longer name, and no real file has more.
const LONGEST_RUN_PATH: usize = 32 << 10;
const LONGEST_LIBRARY_NAME: usize = 4096;
const MOST_LIBRARIES: usize = 1024;

#[derive(Clone, Debug, Default)]
pub(crate) struct Links {
    pub(crate) needed: Vec<String>,
    pub(crate) soname: Option<String>,
    /// Searched first, also for what its libraries need. Empty when there is a `runpath`.
    pub(crate) rpath: Vec<String>,
    pub(crate) runpath: Vec<String>,
    pub(crate) is_windows: bool,
    /// Whether other files can load it.
    pub(crate) is_library: bool,
    /// Whether it can be run. A position-independent program is both.
    pub(crate) is_program: bool,
}

impl Links {
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.needed.iter().chain(&self.soname).chain(&self.rpath).chain(&self.runpath)
    }
}

/// Damage here hides no device code, so it gives fewer libraries rather than an error.
pub(crate) fn read(host: &Host<'_>) -> Links {
    let links = match (host.is_object(), host.is_windows()) {
        (true, _) => None,
        (false, true) => pe_links(host.bytes),
        (false, false) => elf_links(host.bytes),
    };
    Links {
        is_library: host.file.kind() == ObjectKind::Dynamic,
        is_program: host.format() == Format::Program,
        ..links.unwrap_or_default()
    }
}

/// Reads only the dynamic segment: `Elf::parse` would index every symbol name first.
fn elf_links(bytes: &[u8]) -> Option<Links> {
    let header = Elf::parse_header(bytes).ok()?;
    let context = Ctx::new(header.container().ok()?, header.endianness().ok()?);
    let segments =
        ProgramHeader::parse(bytes, header.e_phoff as usize, header.e_phnum.into(), context)
            .ok()?;
    let dynamic = Dynamic::parse(bytes, &segments, context).ok()??;
    let strings = bytes.tail(dynamic.info.strtab as u64).ok()?;
    let values = |tag, longest| {
        let entries =
            dynamic.dyns.iter().filter(move |entry| entry.d_tag == tag).take(MOST_LIBRARIES);
        entries.filter_map(move |entry| {
            Some(to_text(strings.short_string(entry.d_val, longest).ok()?).into_owned())
        })
    };
    let folders = |tag| {
        let list = values(tag, LONGEST_RUN_PATH).next();
        list.iter()
            .flat_map(|list| list.split(':'))
            .take(MOST_LIBRARIES)
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let runpath = folders(dynamic::DT_RUNPATH);
    Some(Links {
        needed: values(dynamic::DT_NEEDED, LONGEST_LIBRARY_NAME).collect(),
        soname: values(dynamic::DT_SONAME, LONGEST_LIBRARY_NAME).next(),
        rpath: if runpath.is_empty() { folders(dynamic::DT_RPATH) } else { Vec::new() },
        runpath,
        ..Links::default()
    })
}

/// Reads only the import directory: `PE::parse` lists every function of every entry, and the
/// entries of a small file can all share one long list.
fn pe_links(bytes: &[u8]) -> Option<Links> {
    const NAME_FIELD: u64 = 12;
    let header = Header::parse(bytes).ok()?;
    let (coff, optional) = (header.coff_header, header.optional_header?);
    let mut table = header.dos_header.pe_pointer as usize
        + SIZEOF_PE_MAGIC
        + SIZEOF_COFF_HEADER
        + usize::from(coff.size_of_optional_header);
    let sections = coff.sections(bytes, &mut table).ok()?;
    let at = |address: u32| {
        let alignment = optional.windows_fields.file_alignment;
        let offset = find_offset(address as usize, &sections, alignment, &ParseOptions::default());
        bytes.get(offset?..)
    };
    let imports = optional.data_directories.get_import_table();
    let entries = imports.and_then(|imports| at(imports.virtual_address)).unwrap_or_default();
    let name = |entry: &[u8]| {
        let address = entry.u32_at(NAME_FIELD).ok().filter(|&address| address != 0)?;
        Some(to_text(at(address)?.short_string(0, LONGEST_LIBRARY_NAME).ok()?).into_owned())
    };
    let entries = entries.chunks_exact(SIZEOF_IMPORT_DIRECTORY_ENTRY).take(MOST_LIBRARIES);
    Some(Links { needed: entries.map_while(name).collect(), is_windows: true, ..Links::default() })
}
