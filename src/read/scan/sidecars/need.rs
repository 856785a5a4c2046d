//! What a host file says of the files that it loads its device code from.

use std::collections::BTreeSet;

use memchr::memmem;

use super::{aotriton, kpack, tensile};
use crate::bytes::{Fields, Parsed, to_text};
use crate::read::host::Host;

const TENSILE_VARIABLE: &[u8] = b"_TENSILE_LIBPATH";
const AOTRITON_FOLDER: &[u8] = b"aotriton.images\0";
/// Only a file whose data holds one of these is worth `Need::in_data`.
pub(in crate::read::scan) const MARKS: [&[u8]; 2] = [TENSILE_VARIABLE, AOTRITON_FOLDER];

const LONGEST_NAME: usize = 64;
/// Real libraries name a few of each.
const MOST_NAMES: usize = 1024;

#[derive(Debug)]
pub(in crate::read::scan) enum Need {
    Kpack(kpack::Split),
    Tensile(tensile::Loader),
    /// The kernels that it names, each as `amd-gfx942/flash/attn_fwd`.
    Aotriton(BTreeSet<String>),
}

impl Need {
    /// That of a library whose HIP code was moved into kpack archives.
    pub(in crate::read::scan) fn of_split(host: &Host<'_>) -> Option<Parsed<Self>> {
        let mut sections =
            host.sections_named(b".rocm_kpack_ref").chain(host.sections_named(b".kpackrf"));
        let split = crate::read::bundle::kpack::parse_reference(sections.next()?.bytes)
            .map(|reference| kpack::Split::new(reference, registered_units(host)));
        Some(split.map(Self::Kpack).map_err(|error| error.within("kpack reference")))
    }

    pub(in crate::read::scan) fn in_data(data: &[&[u8]]) -> Vec<Self> {
        let aotriton = holds(data, AOTRITON_FOLDER).then(|| aotriton_kernels(data));
        let tensile = tensile_loader(data).map(Self::Tensile);
        tensile.into_iter().chain(aotriton.map(Self::Aotriton)).collect()
    }

    /// The paths, relative to the library, that hold all that it may read.
    pub(super) fn paths(&self) -> Vec<String> {
        match self {
            Self::Kpack(split) => split.search_paths.clone(),
            Self::Tensile(loader) => loader.folders(),
            Self::Aotriton(_) => vec![aotriton::FOLDER.to_owned()],
        }
    }

    /// The same for every build of one library.
    pub(super) fn identity(&self) -> &str {
        match self {
            Self::Kpack(split) => &split.key,
            Self::Tensile(loader) => &loader.name,
            Self::Aotriton(_) => aotriton::FOLDER,
        }
    }
}

/// The index that each of a split library's wrappers passes to the runtime.
fn registered_units(host: &Host<'_>) -> BTreeSet<u32> {
    let sections = host.sections_named(b".hipFatBinSegment");
    let words = sections
        .flat_map(|section| (0..section.bytes.len()).step_by(8).map(|at| &section.bytes[at..]));
    words.filter(|word| word.starts_with(b"HIPK")).filter_map(|word| word.u32_at(16).ok()).collect()
}

fn holds(data: &[&[u8]], text: &[u8]) -> bool {
    data.iter().any(|bytes| memmem::find(bytes, text).is_some())
}

/// The bytes before each occurrence of `text`, and those from it on.
fn occurrences<'a>(data: &[&'a [u8]], text: &[u8]) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
    data.iter().flat_map(move |bytes| memmem::find_iter(bytes, text).map(|at| bytes.split_at(at)))
}

fn run_at_end(bytes: &[u8], belongs: impl Fn(u8) -> bool) -> String {
    let length = bytes.iter().rev().take(LONGEST_NAME).take_while(|&&byte| belongs(byte)).count();
    to_text(&bytes[bytes.len() - length..]).into_owned()
}

fn is_path_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"/._-+".contains(&byte)
}

/// A library that loads Tensile files names them, and has a variable such as
/// `ROCBLAS_TENSILE_LIBPATH` to override its folder, here `rocblas`.
fn tensile_loader(data: &[&[u8]]) -> Option<tensile::Loader> {
    let variables = occurrences(data, TENSILE_VARIABLE).take(MOST_NAMES);
    let mut names =
        variables.map(|(before, _)| run_at_end(before, |byte| byte.is_ascii_uppercase()));
    let name = names.find(|name| !name.is_empty())?.to_lowercase();
    let folders = occurrences(data, b"/library\0").take(MOST_NAMES);
    let mut folders = folders.map(|(before, _)| run_at_end(before, is_path_byte));
    let version = folders.find_map(|folder| {
        let (parent, version) = folder.rsplit_once('/')?;
        (parent.rsplit('/').next() == Some(&name)).then(|| version.to_owned())
    });
    holds(data, b"TensileLibrary").then(|| tensile::Loader {
        name,
        version,
        loads_helpers: holds(data, tensile::HELPERS.as_bytes()),
        loads_mapping: holds(data, b"_Mapping.dat"),
    })
}

/// Each path that it opens is one kernel's zip file, or lies in one kernel's folder.
fn aotriton_kernels(data: &[&[u8]]) -> BTreeSet<String> {
    let mut kernels = BTreeSet::new();
    for (_, text) in occurrences(data, b"amd-gfx") {
        let length =
            text.iter().take(2 * LONGEST_NAME).take_while(|&&byte| is_path_byte(byte)).count();
        let path = to_text(&text[..length]);
        if let Some(kernel) = aotriton::kernel_of(&path).filter(|_| kernels.len() < MOST_NAMES) {
            kernels.insert(kernel.to_owned());
        }
    }
    kernels
}
