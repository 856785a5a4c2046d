//! Walks the inputs in parallel, within limits, and builds the inventory.

mod artifacts;
mod binary;
mod chosen;
mod collector;
mod containers;
mod copies;
mod decode;
mod dynamic_functions;
mod embedded;
mod host_kernels;
mod libraries;
mod linkage;
mod locate;
mod names;
mod needed;
mod options;
mod platform_libraries;
mod preemption;
pub(crate) mod search_path;
mod sidecars;
mod sources;
mod startup;
mod table;
mod wrappers;

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashSet;

use crate::input::Input;
use crate::inventory::{Binary, Depth, Inventory, Problem};
use crate::limits::Limits;
use crate::read::package::{Arguments, Exclusions};
use crate::read::paths;
use crate::read::storage::Quota;
pub use options::ScanOptions;
pub(crate) use options::{ImageSink, Progress};

/// Reads the device code in files, packages and directories; `-` is standard input.
///
/// It does not fail: what could not be read is in [`Inventory::problems`], beside all that could.
pub fn scan(inputs: &[impl AsRef<Path>], options: &ScanOptions) -> Inventory {
    scan_arguments(Arguments::of(inputs), options)
}

/// Like [`scan`], for a binary or package that is in memory. `name` stands for its path.
///
/// ```
/// let bytes = std::fs::read("testdata/sycl/healthy/app")?;
/// let inventory = fatscope::scan_bytes("app", &bytes, &fatscope::ScanOptions::default());
/// assert_eq!(inventory.binaries[0].path, ["app"]);
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn scan_bytes(name: &str, bytes: &[u8], options: &ScanOptions) -> Inventory {
    let inputs = vec![Input::Bytes(name, bytes)];
    scan_arguments(Arguments { inputs, dependencies: Vec::new() }, options)
}

pub(crate) fn scan_arguments<'a>(
    mut arguments: Arguments<'a>,
    options: &'a ScanOptions,
) -> Inventory {
    arguments.dependencies.extend(options.dependencies.iter().map(Input::of));
    let inputs: Vec<_> =
        arguments.inputs.iter().map(|input| paths::to_text(input.name())).collect();
    let options = &options.settled();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs).build();
    let mut inventory = match pool {
        Ok(pool) => pool
            .install(|| Progress::time(&options.progress.walk_time, || walk(arguments, options))),
        Err(error) => {
            let message = format!("cannot start the threads ({error}); try fewer --jobs");
            Inventory {
                problems: vec![Problem { path: Vec::new(), message }],
                ..Inventory::default()
            }
        }
    };
    inventory.inputs = inputs;
    inventory.depth = Some(options.depth);
    inventory.only_for.clone_from(&options.only_for);
    inventory.host_facts = options.depth >= Depth::Host;
    inventory
}

fn walk(arguments: Arguments<'_>, options: &ScanOptions) -> Inventory {
    let (all, inputs) = (arguments.names(), arguments.inputs.len());
    let (quota, exclude) = (Quota::new(&options.limits), Exclusions::new(&options.exclude, &all));
    let mut found = collector::collect(arguments, options, &exclude, &quota);
    let names: Vec<_> = all.iter().map(|path| paths::to_text(path)).collect();
    artifacts::assign(&mut found, &names, inputs);
    if options.with_libs {
        let options = &ScanOptions { notes_lone_argument: false, ..options.clone() };
        needed::add(&mut found, options, |paths| {
            collector::collect(Arguments::of(paths), options, &exclude, &quota)
        });
    }
    libraries::link(&mut found);
    preemption::resolve(&mut found);
    sidecars::resolve(&mut found, &all, options);
    options.progress.expanded_bytes.store(quota.expanded(), Relaxed);

    let mut inventory = found.inventory;
    let compiles = found.files.iter().filter_map(|file| Some((file.path.clone(), file.compiles?)));
    inventory.compiling = compiles.collect();
    inventory.binaries = found.files.into_iter().filter_map(|file| file.binary).collect();
    limit_targets(&mut inventory, options.limits.targets);
    inventory.files = options.progress.files.load(Relaxed);
    inventory
}

/// Judging takes a pass over everything for each target, so binaries that bring too many are emptied.
fn limit_targets(inventory: &mut Inventory, limit: u64) {
    let mut known = HashSet::default();
    for binary in &mut inventory.binaries {
        let external = binary.sidecars.iter().flat_map(|sidecar| sidecar.targets.iter().copied());
        let targets = binary.images().map(|image| image.target).chain(external);
        let new: HashSet<_> = targets.filter(|target| !known.contains(target)).collect();
        if (known.len() + new.len()) as u64 <= limit {
            known.extend(new);
        } else {
            let (path, message) =
                (binary.path.clone(), Limits::refusal("too many targets", "targets", limit));
            inventory.problems.push(Problem { path: path.clone(), message });
            *binary = Binary {
                path,
                artifact: binary.artifact,
                bytes: binary.bytes,
                ..Binary::default()
            };
        }
    }
}
