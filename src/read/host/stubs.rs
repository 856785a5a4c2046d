//! The launches that another file can divert, by exporting the same kernel.
//!
//! `<<<...>>>` hands its configuration to the runtime, and calls the kernel's host function, its
//! stub, which takes it back. If the dynamic loader sends that call to another file, with a runtime
//! of its own, the stub finds no configuration and returns. That cannot happen where the stub was
//! inlined, or where the function that launches is itself taken from the other file.

use foldhash::{HashMap, HashSet};
use object::elf::STT_FUNC;

use super::Host;
use super::dynamic::address_of;
use crate::inventory::{KernelId, SymbolDigest};
use crate::read::image::NameAllowance;

/// How many local functions may lie between a launch and the exported function that it is part of.
const DEEPEST_CALL: usize = 3;
/// Past this many pairs of a function and a kernel, callers are no longer followed.
const MOST_PAIRS: usize = 1 << 18;

#[derive(Default)]
pub(crate) struct Stubs {
    /// The exported stubs, and the exported functions that lead to one.
    pub(crate) exported: HashSet<SymbolDigest>,
    pub(crate) launches: Vec<Launch>,
}

/// A call of a stub through the dynamic loader.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Launch {
    pub(crate) kernel: KernelId,
    pub(crate) stub: SymbolDigest,
    /// The exported function that makes it, if that is known.
    pub(crate) caller: Option<SymbolDigest>,
}

/// The exported functions, sorted by address. A library can have half a million.
#[derive(Default)]
pub(crate) struct Exports(Vec<(u64, SymbolDigest)>);

impl Exports {
    /// The last of the names for an address.
    pub(crate) fn at(&self, address: u64) -> Option<SymbolDigest> {
        let last = self.0[..self.0.partition_point(|it| it.0 <= address)].last()?;
        (last.0 == address).then_some(last.1)
    }
}

pub(crate) fn exports(host: &Host<'_>) -> Exports {
    let mut allowance = NameAllowance::for_bytes(host.bytes);
    let functions = host.dynamic.symbols.iter().filter(|symbol| symbol.st_type() == STT_FUNC);
    let named = functions.filter_map(|symbol| Some((address_of(symbol)?, symbol)));
    let digest = |(address, symbol)| {
        Some((address, SymbolDigest::of(allowance.spend(host.dynamic.name(symbol)?).ok()?)))
    };
    let mut exports: Vec<_> = named.map_while(digest).collect();
    exports.sort_by_key(|&(address, _)| address);
    Exports(exports)
}

/// `kernels` has the registered stubs that are among the `exports`, by address, with their names.
pub(crate) fn read(
    host: &Host<'_>,
    exports: &Exports,
    kernels: &HashMap<u64, (KernelId, SymbolDigest)>,
) -> Stubs {
    let mut stubs =
        Stubs { exported: kernels.values().map(|it| it.1).collect(), ..Stubs::default() };
    // Each function, with the stubs that it calls through the loader.
    let mut pending: HashMap<u64, HashSet<u64>> =
        kernels.keys().map(|&it| (it, HashSet::default())).collect();
    let (mut seen, mut pairs) = (HashSet::default(), 0);
    let launch =
        |stub: u64, caller| Launch { kernel: kernels[&stub].0, stub: kernels[&stub].1, caller };
    for depth in 0..=DEEPEST_CALL {
        let mut functions: Vec<u64> = pending.keys().copied().collect();
        functions.sort_unstable();
        let (mut callers, mut called) =
            (HashMap::<u64, HashSet<u64>>::default(), HashSet::default());
        for (function, from) in host.references_to(&functions) {
            let Some(caller) = host.function_around(from.at).filter(|it| it.start != function)
            else {
                continue;
            };
            if pairs > MOST_PAIRS || !seen.insert((caller.start, function, from.is_call)) {
                continue;
            }
            let launched = callers.entry(caller.start).or_default();
            let is_diverted = depth == 0 && from.is_call && from.named() != Some(function);
            launched
                .extend(pending[&function].iter().copied().chain(is_diverted.then_some(function)));
            pairs += pending[&function].len();
            called.insert(function);
        }
        // What no code names is run from a table, as a constructor or a virtual function is.
        let roots = pending.iter().filter(|(function, _)| !called.contains(*function));
        stubs.launches.extend(roots.flat_map(|(_, launched)| launched).map(|&it| launch(it, None)));
        callers.retain(|function, launched| {
            let Some(symbol) = exports.at(*function) else { return true };
            stubs.exported.insert(symbol);
            stubs.launches.extend(launched.iter().map(|&stub| launch(stub, Some(symbol))));
            false
        });
        pending = callers;
    }
    stubs.launches.extend(pending.values().flatten().map(|&stub| launch(stub, None)));
    stubs.launches.sort_unstable();
    stubs.launches.dedup();
    stubs
}
