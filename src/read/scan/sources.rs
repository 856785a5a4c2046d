//! Names each unit's source file, from its device code and from the host's symbols.
//!
//! A linker keeps each object's local symbols together, after one that names its source. Among them
//! is the record that registers the object's device code. Stripping removes all of those, but not
//! the global symbol that names a relocatable unit by its module ID.

use foldhash::HashMap;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::containers::Layout;
use crate::bytes::to_text;
use crate::inventory::Unit;
use crate::read::host::Host;
use crate::read::host::records::{CUDA_SECTION, HIP_SECTION, LINKED_FATBINS, RELOCATABLE_FATBINS};
use crate::read::image::source::{Source, without_architecture};

const CLANG_RECORDS: [&[u8]; 2] = [b"__cuda_fatbin_wrapper", b"__hip_fatbin_wrapper"];
const NVCC_CONTAINER: &[u8] = b"fatbinData";
const RELOCATABLE_RECORD: &[u8] = b"__fatbinwrap";
/// What nvcc compiles to hold the result of a device link.
const LINK_STUB: &[u8] = b"link.stub";
const SECTIONS: [&[u8]; 4] = [LINKED_FATBINS, RELOCATABLE_FATBINS, CUDA_SECTION, HIP_SECTION];

/// What the host's symbols say of one unit.
#[derive(Clone, Default)]
struct Told {
    source: Source,
    /// nvcc names the host half after the source, but without its extension.
    stem: Option<String>,
}

impl Told {
    fn by_file_symbol(name: &[u8]) -> Self {
        let text = to_text(name);
        match text.strip_suffix(".cudafe1.cpp") {
            Some(stem) => {
                let temporary = stem.strip_prefix("tmpxft_").and_then(|it| it.split_once('-'));
                let stem = temporary.and_then(|(_, it)| it.split_once('_')).map_or(stem, |it| it.1);
                let stem = without_architecture(stem, ".compute_").to_owned();
                Self { source: Source::Untold, stem: Some(stem) }
            }
            None if name == LINK_STUB => Self { source: Source::Several, stem: None },
            None => Self { source: Source::at_path(name), stem: None },
        }
    }

    fn add(&mut self, other: Self) {
        self.source = match (std::mem::take(&mut self.source), other.source) {
            (Source::Exact(one), Source::Exact(another)) if one != another => Source::Several,
            (one, another) => one.or(another),
        };
        self.stem = self.stem.take().or(other.stem);
    }
}

/// The sources that a host file's symbols name.
#[derive(Default)]
pub(super) struct HostSources {
    by_offset: HashMap<usize, Told>,
    /// An object that was compiled from one file holds only that file's code.
    whole_object: Told,
}

impl HostSources {
    pub(super) fn read(host: &Host<'_>, layout: &Layout<'_>) -> Self {
        let mut found = Self::default();
        let Ok(file) = object::File::parse(host.bytes) else { return found };
        let holds_records = |section: &object::Section<'_, '_>| {
            section.name_bytes().is_ok_and(|name| SECTIONS.contains(&name))
        };
        let sections: Vec<_> = file.sections().filter(holds_records).take(64).collect();
        let (mut current_file, mut files) = (&b""[..], 0);
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            if symbol.kind() == SymbolKind::File {
                (current_file, files) = (symbol.name_bytes().unwrap_or_default(), files + 1);
            }
            let Some(section) =
                sections.iter().find(|section| symbol.section_index() == Some(section.index()))
            else {
                continue;
            };
            let address = match section.file_range() {
                Some((offset, _)) if host.is_object() => offset.wrapping_add(symbol.address()),
                _ => symbol.address(),
            };
            let name = symbol.name_bytes().unwrap_or_default();
            let registered = || host.pointer(address.wrapping_add(8));
            let (container, told) = if let Some(id) = name.strip_prefix(RELOCATABLE_RECORD) {
                (registered(), Told { source: Source::in_module_id(id), stem: None })
            } else if CLANG_RECORDS.contains(&name) {
                (registered(), Told::by_file_symbol(current_file))
            } else if name == NVCC_CONTAINER {
                (Ok(address), Told::by_file_symbol(current_file))
            } else {
                continue;
            };
            if let Ok(container) = container.and_then(|address| host.at(address)) {
                found.by_offset.entry(layout.offset_of(container)).or_default().add(told);
            }
        }
        if host.is_object() && files == 1 {
            found.whole_object = Told::by_file_symbol(current_file);
        }
        found
    }

    /// The source of the unit at `offset`, given what its own images say.
    pub(super) fn name(&self, offset: usize, is_registered: bool, own: Source) -> Option<String> {
        let whole_object = Some(&self.whole_object).filter(|_| is_registered);
        let told = self.by_offset.get(&offset).or(whole_object).cloned().unwrap_or_default();
        match (told.source.or(own), told.stem) {
            (Source::Several, _) | (Source::Untold, None) => None,
            (Source::Exact(name), _) | (Source::Flattened(name), None) => Some(name),
            (Source::Flattened(name), Some(stem)) => {
                Some(format!("{stem}.{}", name.rsplit('.').next().unwrap_or_default()))
            }
            // Without `-x cu`, nvcc takes device code from no other kind of file.
            (Source::Untold, Some(stem)) => Some(format!("{stem}.cu")),
        }
    }
}

/// A device link has a source only if it was made of one file. Needs `Unit::linked_into`.
pub(super) fn name_links(units: &mut [Unit]) {
    let mut links: HashMap<usize, Option<String>> = HashMap::default();
    for copy in units.iter() {
        if let Some(link) = copy.linked_into {
            links.entry(link).and_modify(|it| *it = None).or_insert_with(|| copy.source.clone());
        }
    }
    for (link, source) in links {
        units[link].source = source;
    }
}
