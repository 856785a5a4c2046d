//! Finds the symbols of device code that the dynamic loader takes from another file of a process.
//!
//! A process is a program, or a library that nothing in the scan loads, with all that it needs in
//! breadth-first order. Most programs have no device code themselves, and so are in no inventory.

use foldhash::{HashMap, HashSet};

use super::collector::{Found, ScannedFile};
use super::libraries::Index;
use crate::inventory::{Preempted, PreemptedSymbol, SymbolDigest};

/// Sets `LinkSymbols::preempted`.
pub(super) fn resolve(found: &mut Found) {
    let contested = contested(&found.files);
    if contested.is_empty() {
        return;
    }
    let index = Index::new(found);
    let needed: Vec<_> = (0..found.files.len()).map(|file| index.needed_by(file)).collect();
    let loaded: HashSet<_> = needed.iter().flatten().collect();
    let project =
        |file: usize| found.inventory.artifacts[found.files[file].artifact?.0].project.as_ref();
    let (mut preempted, mut seen) = (HashMap::default(), HashSet::default());
    for root in (0..needed.len()).filter(|root| !loaded.contains(root)) {
        let mut process = search_order(root, &needed);
        process.retain(|file| contested.contains_key(file));
        if process.len() < 2
            || !seen.insert((process.clone(), project(root), found.files[root].links.is_program))
        {
            continue;
        }
        let mut definers = HashMap::default();
        for file in process {
            let definer = |symbol| Some(&found.files[*definers.get(&symbol)?]);
            // Another project's library may be in the process already, and bound to its own symbols.
            let is_bound_now = found.files[root].links.is_program || project(file) == project(root);
            if let Some(first) = taken_from(&found.files[file], definer).filter(|_| is_bound_now) {
                preempted.entry(file).or_insert(first);
            }
            contested[&file].iter().for_each(|&symbol| _ = definers.entry(symbol).or_insert(file));
        }
    }
    for (file, symbols) in preempted {
        if let Some(binary) = &mut found.files[file].binary {
            binary.host.symbols.preempted = symbols;
        }
    }
}

/// For each file that has any, the symbols that another file defines too.
fn contested(files: &[ScannedFile]) -> HashMap<usize, Vec<SymbolDigest>> {
    let defined = |file: usize| {
        let binary = files[file].binary.iter();
        binary.flat_map(|it| &it.host.symbols.defined).chain(&files[file].stubs.exported).copied()
    };
    let mut counts: HashMap<SymbolDigest, usize> = HashMap::default();
    (0..files.len()).flat_map(defined).for_each(|symbol| *counts.entry(symbol).or_default() += 1);
    let shared = |file| (file, defined(file).filter(|it| counts[it] > 1).collect::<Vec<_>>());
    (0..files.len()).map(shared).filter(|(_, symbols)| !symbols.is_empty()).collect()
}

fn search_order(root: usize, needed: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut seen, mut next) = (vec![root], HashSet::from_iter([root]), 0);
    while let Some(&file) = order.get(next) {
        order.extend(needed[file].iter().filter(|&&library| seen.insert(library)));
        next += 1;
    }
    order
}

/// What a file loses to those before it, if anything. `definer` gives the first that defines a symbol.
fn taken_from<'a>(
    file: &ScannedFile,
    definer: impl Fn(SymbolDigest) -> Option<&'a ScannedFile>,
) -> Option<Vec<Preempted>> {
    let runtime = |file: &ScannedFile| file.binary.as_ref()?.host.cuda_runtime;
    let by = |other: &ScannedFile, symbol| Preempted { symbol, by: other.path.clone() };
    let links = file.replaceable_links.iter().filter_map(|symbol| {
        let other = definer(SymbolDigest::of(symbol.0.as_bytes()))?;
        Some(by(other, PreemptedSymbol::DeviceLink(symbol.clone())))
    });
    let stubs = file.stubs.launches.iter().filter_map(|launch| {
        let other = definer(launch.stub).filter(|_| launch.caller.and_then(&definer).is_none())?;
        let (own, theirs) = (runtime(file)?, runtime(other)?);
        let kernel = file.binary.as_ref()?.name(launch.kernel);
        (own.is_static || own != theirs)
            .then(|| by(other, PreemptedSymbol::Stub(kernel.to_owned())))
    });
    let mut taken: Vec<_> = links.chain(stubs).collect();
    taken.dedup();
    (!taken.is_empty()).then_some(taken)
}
