//! The import check: whether the dynamic loader would load each GPU extension.
//!
//! `graph` finds the libraries that every extension needs, given what its package loads first, and
//! `symbols` looks up what each file imports from them. An extension's [`Fault`] is the first one
//! among the files that it loads.
//!
//! Python code can load any library before an extension, and we do not run it. So wherever it may
//! have, it is taken to have, and a fault is only what no such code would mend.

mod graph;
mod symbols;

use std::fs::File;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use memmap2::Mmap;

use self::graph::Graph;
use super::installed::{self, Installed, Library};
use super::{file_name, toolkit};
use crate::arch::Vendor;
use crate::read::host::links::{self, Links};
use crate::read::host::{Host, is_host};
use crate::read::package::Root;
use crate::read::paths;
use crate::read::storage::map_file;

/// A library that holds device code, or loads one of a GPU toolkit or of PyTorch.
pub(crate) struct Extension {
    pub(crate) path: String,
    pub(crate) bytes: u64,
    pub(crate) holds_code: bool,
    /// Whose code it holds, or else whose toolkit it links to.
    pub(crate) vendor: Option<Vendor>,
    /// Whether Python imports it.
    pub(crate) is_module: bool,
    /// Whether its package's `__init__.py` names it.
    pub(crate) is_loaded_first: bool,
    /// Whether it links to one of PyTorch's libraries.
    pub(crate) extends_torch: bool,
    /// The extensions of its distribution that it loads, itself included.
    pub(crate) loads: Vec<usize>,
    pub(crate) fault: Option<Fault>,
}

/// Why the loader refuses a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    /// The file that asks, and its distribution.
    pub(crate) file: String,
    pub(crate) owner: Option<usize>,
    /// The name of the library that is absent, or the path of the one that falls short.
    pub(crate) library: String,
    /// The distribution that holds that library, or lists it.
    pub(crate) supplier: Option<usize>,
    /// Whether `LD_LIBRARY_PATH` led to the library.
    pub(crate) is_from_library_path: bool,
    pub(crate) missing: Missing,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Missing {
    /// The file itself, which its distribution lists.
    File,
    Library,
    Version(String),
    Symbol(String),
}

/// Each distribution's extensions. `with_code` has the real paths of the files with device code,
/// each with its vendor if there is only one.
pub(super) fn resolve(
    installed: &[Installed],
    with_code: &HashMap<PathBuf, Option<Vendor>>,
    root: &Root,
) -> Vec<Vec<Extension>> {
    let mut graph = Graph::new(installed, root);
    let is_for_gpu = |file: &graph::File| {
        with_code.contains_key(&file.real)
            || toolkit::is_of_toolkit(file_name(&file.path))
            || file.links.needed.iter().any(|it| toolkit::is_for_gpu(it))
    };
    let mut own_files = Vec::new();
    for (number, it) in installed.iter().enumerate() {
        let files = graph.files_of(number);
        let is_wanted = it.is_program || files.iter().any(|&file| is_for_gpu(&graph.files[file]));
        own_files.push(if is_wanted && !it.is_shadowed { files } else { Vec::new() });
    }
    // A library for others is judged as they load it.
    let mut order: Vec<_> = (0..installed.len()).filter(|&it| !own_files[it].is_empty()).collect();
    order.sort_by_key(|&number| !installed[number].has_python);
    order.into_iter().for_each(|number| graph.import(number));
    symbols::check(&mut graph);

    let extensions = |(number, files): (usize, Vec<usize>)| {
        let mut loaded: Vec<_> = files.iter().map(|&file| graph.loaded_by(file)).collect();
        loaded.retain(|all| {
            installed[number].is_program || all.iter().any(|&it| is_for_gpu(&graph.files[it]))
        });
        let extension = |all: &Vec<usize>| {
            let file = &graph.files[all[0]];
            let faults = all.iter().filter_map(|&it| graph.files[it].fault.as_ref());
            Extension {
                path: paths::to_text(&file.path),
                bytes: file.map.len() as u64,
                holds_code: with_code.contains_key(&file.real),
                vendor: with_code.get(&file.real).copied().unwrap_or_else(|| {
                    file.links.needed.iter().find_map(|it| toolkit::vendor_of(it))
                }),
                is_module: installed::is_module(file_name(&file.path)),
                extends_torch: file
                    .links
                    .needed
                    .iter()
                    .any(|it| toolkit::project_of(it) == Some("torch")),
                is_loaded_first: graph.is_named_by(number, file_name(&file.path)),
                loads: (0..loaded.len()).filter(|&other| all.contains(&loaded[other][0])).collect(),
                // The loader finds every library before it binds a symbol.
                fault: faults.min_by_key(|fault| fault.missing != Missing::Library).cloned(),
            }
        };
        let mut extensions: Vec<_> = loaded.iter().map(extension).collect();
        let libraries = || installed[number].libraries.iter();
        let is_toolkits = libraries().any(|it| toolkit::is_of_toolkit(file_name(&it.path)));
        if is_toolkits || !extensions.is_empty() {
            extensions.extend(libraries().filter_map(|library| gone(library, number, &graph)));
        }
        extensions
    };
    own_files.into_iter().enumerate().map(extensions).collect()
}

/// A library that pip lists, and that is gone.
fn gone(library: &Library, distribution: usize, graph: &Graph) -> Option<Extension> {
    let bytes = library.listed_bytes.filter(|&bytes| bytes > 0 && library.is_gone())?;
    let (path, name) = (paths::to_text(&library.path), file_name(&library.path));
    let fault = Fault {
        file: path.clone(),
        owner: Some(distribution),
        library: name.to_owned(),
        supplier: Some(distribution),
        is_from_library_path: false,
        missing: Missing::File,
    };
    Some(Extension {
        path,
        bytes,
        holds_code: false,
        vendor: None,
        is_module: installed::is_module(name),
        is_loaded_first: graph.is_named_by(distribution, name),
        extends_torch: false,
        loads: Vec::new(),
        fault: Some(fault),
    })
}

pub(super) fn is_program(path: &Path) -> bool {
    open(path).is_some_and(|(_, links)| links.is_program && links.soname.is_none())
}

/// `None` for what is no host file. The scan reports one that is damaged.
fn open(path: &Path) -> Option<(Mmap, Links)> {
    let map = map_file(&File::open(Some(path).filter(|it| it.is_file())?).ok()?).ok()?;
    let links = links::read(&Host::parse(Some(&map[..]).filter(|it| is_host(it))?).ok()?);
    Some((map, links))
}
