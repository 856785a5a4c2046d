//! Looks up what each loaded file imports, in the libraries that were found for it.

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, GnuHashTable, Sym, SymbolTable, Version, VersionTable};
use object::{LittleEndian as LE, NameOrOrdinal, Object};

use foldhash::HashSet;

use super::graph::{File, Graph};
use super::{Fault, Missing};
use crate::bytes::to_text;
use crate::inventory::LinkSymbol;
use crate::read::paths;

type Elf = FileHeader64<LE>;

/// No real file has a longer name among its symbols, or lacks more of them that others supply.
const LONGEST_NAME: usize = 64 << 10;
const MOST_UNBOUND: usize = 4096;
const MOST_IMPORTS: usize = 1 << 18;

struct Symbols<'a> {
    imports: Vec<Import<'a>>,
    exports: Exports<'a>,
    /// The symbol versions that it defines.
    versions: Vec<&'a [u8]>,
}

struct Import<'a> {
    name: &'a [u8],
    /// The library that must have it, where the file says.
    library: Option<&'a [u8]>,
    version: Option<Version<'a>>,
}

enum Exports<'a> {
    /// The loader's own table spares us reading the names, of which torch has over 100,000.
    Hashed(GnuHashTable<'a, Elf>, SymbolTable<'a, Elf>, VersionTable<'a, Elf>),
    Listed(HashSet<Vec<u8>>),
}

/// Gives each file that lacks no library its first unbound import as a fault.
pub(super) fn check(graph: &mut Graph) {
    let read = |file| File::symbols(file);
    let symbols: Vec<_> = graph.files.iter().map(read).collect();
    let faults: Vec<_> =
        (0..graph.files.len()).map(|file| unbound(graph, &symbols, file)).collect();
    for (file, fault) in graph.files.iter_mut().zip(faults) {
        file.fault = file.fault.take().or(fault);
    }
}

fn unbound(graph: &Graph, all: &[Option<Symbols>], number: usize) -> Option<Fault> {
    let (file, own) = (&graph.files[number], all[number].as_ref()?);
    let loaded = graph.loaded_by(number);
    // What could not be read may define anything.
    if loaded.iter().any(|&it| graph.files[it].fault.is_some() || all[it].is_none()) {
        return None;
    }
    let defines = |file: usize, import: &Import, hash| {
        all[file].as_ref().is_some_and(|it| it.defines(import, hash))
    };
    let named = |library: &[u8]| {
        let mut needs = file.links.needed.iter().zip(file.needs.as_ref()?);
        *needs.find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(library))?.1
    };
    let fault = |library: usize, missing| {
        let library = &graph.files[library];
        Fault {
            file: paths::to_text(&file.path),
            owner: file.owner,
            library: paths::to_text(&library.path),
            supplier: library.owner,
            is_from_library_path: library.is_from_library_path,
            missing,
        }
    };
    let mut unbound = Vec::new();
    for import in &own.imports {
        let hash = elf::gnu_hash(import.name);
        let library = match import.library.map(named) {
            Some(None) => continue,
            library => library.flatten(),
        };
        if let (Some(library), Some(version)) = (library, import.version.map(|it| it.name()))
            && all[library].as_ref().is_some_and(|it| it.lacks_version(version))
        {
            return Some(fault(library, Missing::Version(to_text(version).into_owned())));
        }
        let scope = if file.links.is_windows { library.as_slice() } else { &loaded[1..] };
        if !is_interpreters(import.name) && !scope.iter().any(|&it| defines(it, import, hash)) {
            unbound.push((import, hash, library));
        }
    }
    unbound.truncate(MOST_UNBOUND);
    if !unbound.is_empty() && !file.links.is_windows {
        let beside = loaded_beside(graph, number);
        unbound.retain(|&(import, hash, library)| {
            library.is_some() || !beside.iter().any(|&it| defines(it, import, hash))
        });
    }
    // A file may leave a symbol to its host on purpose, so one counts only if a library that it
    // names has others of the same family.
    let mut families = HashSet::default();
    unbound.into_iter().find_map(|(&Import { name, .. }, _, library)| {
        let library = library.or_else(|| {
            let family = family(name).filter(|family| families.insert(*family))?;
            let likeness =
                |&it: &usize| Some((all[it].as_ref()?.likeness(name), std::cmp::Reverse(it)));
            let (shared, library) = loaded[1..].iter().filter_map(likeness).max()?;
            (shared >= family.len()).then_some(library.0)
        })?;
        Some(fault(library, Missing::Symbol(to_text(name).into_owned())))
    })
}

/// The files that may be in the process when one is loaded: the rest of its distribution, and all
/// that comes with a file that loads it.
fn loaded_beside(graph: &Graph, file: usize) -> HashSet<usize> {
    let owner = graph.files[file].owner;
    let mut beside = HashSet::default();
    for other in (0..graph.files.len()).filter(|&it| graph.files[it].needs.is_some()) {
        let loaded = graph.loaded_by(other);
        if loaded.contains(&file) || (owner.is_some() && graph.files[other].owner == owner) {
            beside.extend(loaded);
        }
    }
    beside
}

fn is_interpreters(name: &[u8]) -> bool {
    name.starts_with(b"Py") || name.starts_with(b"_Py")
}

/// The start of a name that tells whose it is: `_ZN3c10` of a C++ name, and `nccl` of `ncclSend`.
/// The symbols of a device link have none, since the loader's model judges those.
fn family(name: &[u8]) -> Option<&[u8]> {
    let text = std::str::from_utf8(name).ok()?;
    let of_device_link =
        [LinkSymbol::DEVICE_LINK, LinkSymbol::RELOCATABLE_OBJECT, LinkSymbol::KERNEL_STUB];
    if of_device_link.iter().any(|part| text.contains(part)) {
        return None;
    }
    if text.starts_with("_Z") {
        let number = &text[text.find(|it: char| it.is_ascii_digit())?..];
        let rest = number.trim_start_matches(|it: char| it.is_ascii_digit());
        let length: usize = number[..number.len() - rest.len()].parse().ok()?;
        return name.get(..(text.len() - rest.len()).checked_add(length)?);
    }
    let word = text.trim_start_matches('_');
    let rest = word.get(1..)?.trim_start_matches(|it: char| it.is_ascii_lowercase());
    (word.len() - rest.len() > 2).then(|| &name[..text.len() - rest.len()])
}

impl File {
    fn symbols(&self) -> Option<Symbols<'_>> {
        self.needs.as_ref()?;
        if self.links.is_windows { Symbols::of_pe(&self.map) } else { Symbols::of_elf(&self.map) }
    }
}

impl<'a> Symbols<'a> {
    fn of_elf(bytes: &'a [u8]) -> Option<Self> {
        let sections = Elf::parse(bytes).ok()?.sections(LE, bytes).ok()?;
        let table =
            sections.symbols(LE, bytes, elf::SHT_DYNSYM).ok().filter(|it| !it.is_empty())?;
        let version_table = sections.versions(LE, bytes).ok()?.unwrap_or_default();
        let mut allowance = bytes.len().saturating_add(LONGEST_NAME);
        let mut name_of = |symbol| {
            let name = table.symbol_name(LE, symbol).ok()?;
            allowance = allowance.checked_sub(name.len())?;
            Some(name)
        };
        let mut imports = Vec::new();
        for (index, symbol) in table.enumerate().skip(1) {
            if symbol.is_undefined(LE) && !symbol.is_weak() {
                let version =
                    version_table.version(version_table.version_index(LE, index).index()).ok()?;
                let library = version.and_then(|it| it.file());
                imports.push(Import { name: name_of(symbol)?, library, version: version.copied() });
            }
        }
        let mut versions = Vec::new();
        if let Some((mut definitions, _)) = sections.gnu_verdef(LE, bytes).ok()? {
            while let Some((_, mut names)) = definitions.next().ok()? {
                versions.push(names.next().ok()??.name(LE, table.strings()).ok()?);
            }
        }
        let exports = match sections.gnu_hash(LE, bytes).ok()? {
            Some((hashes, _)) => Exports::Hashed(hashes, table, version_table),
            None => {
                let defined = table.iter().filter(|it| !it.is_undefined(LE));
                Exports::Listed(
                    defined.map(|it| name_of(it).map(<[u8]>::to_vec)).collect::<Option<_>>()?,
                )
            }
        };
        Some(Self { imports, exports, versions })
    }

    fn of_pe(bytes: &'a [u8]) -> Option<Self> {
        let file = object::File::parse(bytes).ok()?;
        let mut allowance = bytes.len();
        let mut imports = Vec::new();
        for import in file.imports().ok()?.take(MOST_IMPORTS) {
            let import = import.ok()?;
            if let NameOrOrdinal::Name(name) = import.name() {
                allowance = allowance.checked_sub(name.len())?;
                imports.push(Import { name, library: Some(import.library()), version: None });
            }
        }
        let mut exports = HashSet::default();
        for export in file.exports().ok()? {
            if let NameOrOrdinal::Name(name) = export.ok()?.into_name() {
                allowance = allowance.checked_sub(name.len())?;
                exports.insert(name.into_owned());
            }
        }
        Some(Self { imports, exports: Exports::Listed(exports), versions: Vec::new() })
    }

    fn defines(&self, import: &Import, hash: u32) -> bool {
        let (hashes, table, versions) = match &self.exports {
            Exports::Hashed(hashes, table, versions) => (hashes, table, versions),
            Exports::Listed(names) => return names.contains(import.name),
        };
        let find = |version, versions| {
            let found = hashes.find(LE, import.name, hash, version, table, versions);
            found.filter(|(_, symbol)| !symbol.is_undefined(LE)).map(|(index, _)| index)
        };
        let unversioned = VersionTable::default();
        let Some(index) = find(None, &unversioned) else { return false };
        // A definition without a version meets any.
        import.version.is_none()
            || matches!(versions.version(versions.version_index(LE, index).index()), Ok(None))
            || find(import.version.as_ref(), versions).is_some()
    }

    /// The loader only warns of a library that has no versions at all.
    fn lacks_version(&self, version: &[u8]) -> bool {
        !self.versions.is_empty() && !self.versions.contains(&version)
    }

    /// The most leading bytes that one of its symbols shares with `name`.
    fn likeness(&self, name: &[u8]) -> usize {
        let shared = |own: &[u8]| own.iter().zip(name).take_while(|(a, b)| a == b).count();
        let most = match &self.exports {
            Exports::Hashed(_, table, _) => {
                let defined = table.iter().filter(|it| !it.is_undefined(LE));
                defined.filter_map(|it| table.symbol_name(LE, it).ok()).map(shared).max()
            }
            Exports::Listed(names) => names.iter().map(|own| shared(own)).max(),
        };
        most.unwrap_or_default()
    }
}
