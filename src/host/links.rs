//! The libraries that a program or library needs, and where it says to look.

use goblin::container::Ctx;
use goblin::elf::{Dynamic, Elf, ProgramHeader, dynamic};
use goblin::pe::{PE, options::ParseOptions};
use object::{Object, ObjectKind};

use super::Host;
use crate::bytes::{Fields, to_text};

/// No loader accepts a longer name, and no real file has more.
const LONGEST_NAME: usize = 32 << 10;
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
}

/// Damage here hides no device code, so it gives fewer libraries rather than an error.
pub(crate) fn read(host: &Host<'_>) -> Links {
    let links = match (host.is_object(), host.is_windows()) {
        (true, _) => None,
        (false, true) => pe_links(host.bytes),
        (false, false) => elf_links(host.bytes),
    };
    Links { is_library: host.file.kind() == ObjectKind::Dynamic, ..links.unwrap_or_default() }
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
    let values = |tag| {
        let entries =
            dynamic.dyns.iter().filter(move |entry| entry.d_tag == tag).take(MOST_LIBRARIES);
        entries.filter_map(|entry| {
            Some(to_text(strings.short_string(entry.d_val, LONGEST_NAME).ok()?).into_owned())
        })
    };
    let folders = |tag| {
        values(tag).next().map_or(Vec::new(), |list| list.split(':').map(str::to_owned).collect())
    };
    let runpath = folders(dynamic::DT_RUNPATH);
    Some(Links {
        needed: values(dynamic::DT_NEEDED).collect(),
        soname: values(dynamic::DT_SONAME).next(),
        rpath: if runpath.is_empty() { folders(dynamic::DT_RPATH) } else { Vec::new() },
        runpath,
        ..Links::default()
    })
}

fn pe_links(bytes: &[u8]) -> Option<Links> {
    let mut options = ParseOptions::default();
    options.parse_attribute_certificates = false;
    options.parse_tls_data = false;
    options.parse_resources = false;
    let pe = PE::parse_with_opts(bytes, &options).ok()?;
    let needed = pe.libraries.iter().take(MOST_LIBRARIES).map(|&name| name.to_owned()).collect();
    Some(Links { needed, is_windows: true, ..Links::default() })
}
