//! Files that cannot be loaded, or whose start-up code never registers their device code.

use super::{Fault, Finder};
use crate::inventory::{Binary, Format, LinkSymbol, SymbolDigest, Unit, Unloadable};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Module, Subject};
use crate::judge::wording::{Wording, folded};
use crate::numbers::counted;

pub(super) const FINDER: Finder = Finder {
    kinds: &[&UNLOADABLE, &LINK_MISSING, &NEVER_REGISTERED, &MOVED],
    on_every_gpu: |subject, binary| {
        let finds = [unloadable, link_missing, never_registered, moved];
        finds.into_iter().filter_map(|find| find(subject, binary)).collect()
    },
    ..Finder::NONE
};

// `--allow no-device-code` is for builds that have none on purpose, which these are not.
const UNLOADABLE: Kind = Kind::new(
    Rule::NoDeviceCode,
    "unloadable",
    Level::Error,
    "`dlopen` would refuse the library's program headers",
)
.persistent();
const LINK_MISSING: Kind = Kind::new(
    Rule::NoDeviceCode,
    "link-missing",
    Level::Error,
    "the device link of a library's `-rdc` objects was never run, or is out of date",
)
.persistent();
const NEVER_REGISTERED: Kind = Kind::new(
    Rule::NoDeviceCode,
    "never-registered",
    Level::Error,
    "a unit's constructor is in `.ctors`, and nothing runs it",
)
.persistent();
const MOVED: Kind = Kind::new(
    Rule::NoDeviceCode,
    "moved",
    Level::Error,
    "patchelf moved the device code, and start-up code registers the old place",
)
.persistent();

fn unloadable<'a>(subject: &Subject<'a>, binary: &'a Binary) -> Option<Fault<'a>> {
    let error = match binary.host.unloadable? {
        Unloadable::NoSegments => "object file has no loadable segments",
        Unloadable::MisalignedSegment => "ELF load command address/offset not page-aligned",
        Unloadable::NoDynamicSection => "object file has no dynamic section",
    };
    let wording = Wording::new("cannot be loaded")
        .at_run_time(Some(error))
        .help("a tool that rewrote it broke its program headers; strip before patchelf, not after");
    Some(Fault::new(&UNLOADABLE, binary, wording).stopping(subject, |_| true))
}

fn link_missing<'a>(subject: &Subject<'a>, binary: &'a Binary) -> Option<Fault<'a>> {
    let missing = undefined(subject, binary, |symbol| !symbol.is_kernel_stub());
    missing.first()?;
    let (fault, help) = match missing.iter().any(|it| it.starts_with(LinkSymbol::DEVICE_LINK)) {
        true => (
            "has -rdc objects that no device link took",
            "run nvcc -dlink on all of them, and link its output too; in CMake, set \
             CUDA_RESOLVE_DEVICE_SYMBOLS",
        ),
        false => (
            "has a device link without some of its objects",
            "link every object that nvcc -dlink was given",
        ),
    };
    let wording = Wording::new(fault)
        .detail(format!("undefined: {}", folded(missing, 2)))
        .at_run_time(Some("undefined symbol"))
        .help(format!("{help}; if another library has the rest, check the two together"));
    Some(Fault::new(&LINK_MISSING, binary, wording).stopping(subject, |_| true))
}

fn defines(binary: &Binary, symbol: &LinkSymbol) -> bool {
    binary.host.symbols.defined.binary_search(&SymbolDigest::of(symbol.0.as_bytes())).is_ok()
}

/// The symbols of one sort that a library leaves undefined, and that no input or dependency defines.
/// A program's were found when it was linked, in libraries that we may not have been given.
pub(super) fn undefined<'a>(
    subject: &Subject<'a>,
    binary: &'a Binary,
    is_of_sort: fn(&LinkSymbol) -> bool,
) -> Vec<&'a str> {
    let (inventory, undefined) = (subject.processes.inventory, &binary.host.symbols.undefined);
    if undefined.is_empty() || binary.format != Format::Library || !inventory.problems.is_empty() {
        return Vec::new();
    }
    // A user installs only one build of a project.
    let is_alternative = |other: &Binary| {
        let artifacts = binary.artifact.zip(other.artifact);
        artifacts.is_some_and(|(own, other)| own != other && inventory.are_alternatives(own, other))
    };
    let suppliers = inventory.binaries.iter().filter(|other| !is_alternative(other));
    let suppliers: Vec<_> = suppliers.filter(|it| !it.host.symbols.defined.is_empty()).collect();
    let is_supplied = |symbol| suppliers.iter().any(|other| defines(other, symbol));
    let missing = undefined.iter().filter(|symbol| is_of_sort(symbol) && !is_supplied(symbol));
    missing.map(|symbol| symbol.0.as_str()).collect()
}

fn moved<'a>(subject: &Subject<'a>, binary: &'a Binary) -> Option<Fault<'a>> {
    let wording = Wording::new("registers device code that is no longer there")
        .detail("patchelf moved its section to make room, and not the pointers to it")
        .help("set the run path when linking, or let the linker place the section where it would");
    binary
        .host
        .has_moved_code
        .then(|| Fault::new(&MOVED, binary, wording).stopping(subject, |_| true))
}

fn never_registered<'a>(subject: &Subject<'a>, binary: &'a Binary) -> Option<Fault<'a>> {
    let is_idle = |unit: &Unit| unit.host.is_never_registered;
    let idle: Vec<_> = binary.units.iter().filter(|unit| is_idle(unit)).collect();
    idle.first()?;
    let sources: Vec<_> = idle.iter().filter_map(|unit| unit.source.as_deref()).collect();
    let wording = Wording::new(format!("never registers {}", counted(idle.len(), "unit")))
        .detail("their constructors are in .ctors, which this linker does not run")
        .details((!sources.is_empty()).then(|| format!("from: {}", folded(sources, 3))))
        .at_run_time(Some("invalid resource handle"))
        .help(
            "link with GNU ld, or run objcopy --rename-section .ctors=.init_array on the objects",
        );
    // A device link waits for every one of its objects, even one without kernels.
    let is_lost = |it: &Module| is_idle(it.unit) || it.copies.iter().any(|copy| is_idle(copy));
    let fault = Fault::new(&NEVER_REGISTERED, binary, wording).stopping(subject, is_lost);
    (!fault.slots.is_empty() || idle.iter().any(|unit| unit.linked_into.is_some())).then_some(fault)
}
