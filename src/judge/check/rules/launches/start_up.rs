//! Files that cannot be loaded, or whose start-up code never registers their device code.

use super::in_binary;
use crate::inventory::{Binary, Format, LinkSymbol, SymbolDigest, Unit, Unloadable};
use crate::judge::check::case::Case;
use crate::judge::check::rule::Kind;
use crate::judge::check::violation::Facts;
use crate::judge::check::wording::{Wording, file_name, folded};
use crate::judge::check::{Affected, Level, Rule, Violation};
use crate::numbers::counted;

// `--allow no-device-code` is for builds that have none on purpose, which these are not.
pub(in crate::judge::check::rules) const UNLOADABLE: Kind = Kind::new(
    Rule::NoDeviceCode,
    "unloadable",
    Level::Error,
    "`dlopen` would refuse the library's program headers",
)
.persistent();
pub(in crate::judge::check::rules) const LINK_MISSING: Kind = Kind::new(
    Rule::NoDeviceCode,
    "link-missing",
    Level::Error,
    "the device link of a library's `-rdc` objects was never run, or is out of date",
)
.persistent();
pub(in crate::judge::check::rules) const LINK_REPLACED: Kind = Kind::new(
    Rule::NoDeviceCode,
    "link-replaced",
    Level::Error,
    "two files of one process took the same object into their device links",
)
.persistent();
pub(in crate::judge::check::rules) const NEVER_REGISTERED: Kind = Kind::new(
    Rule::NoDeviceCode,
    "never-registered",
    Level::Error,
    "a unit's constructor is in `.ctors`, and nothing runs it",
)
.persistent();

pub(in crate::judge::check::rules) fn violations<'a>(case: &'a Case<'a>) -> Vec<Violation<'a>> {
    let mut violations = Vec::new();
    for binary in case.subject.binaries().filter(|_| !case.is_left_out()) {
        violations
            .extend(binary.host.unloadable.map(|why| in_binary(case, binary, &UNLOADABLE, why)));
        let missing = undefined(case, binary, |symbol| !symbol.is_kernel_stub());
        if !missing.is_empty() {
            violations.push(in_binary(case, binary, &LINK_MISSING, LinkMissing(missing)));
        }
        violations
            .extend(replaced(case, binary).map(|it| in_binary(case, binary, &LINK_REPLACED, it)));
        violations.extend(never_registered(case, binary));
    }
    violations
}

fn defines(binary: &Binary, symbol: &LinkSymbol) -> bool {
    binary.host.symbols.defined.binary_search(&SymbolDigest::of(symbol.0.as_bytes())).is_ok()
}

/// The symbols of one sort that a library leaves undefined, and that no input or dependency defines.
/// A program's were found when it was linked, in libraries that we may not have been given.
pub(super) fn undefined<'a>(
    case: &Case<'a>,
    binary: &'a Binary,
    is_of_sort: fn(&LinkSymbol) -> bool,
) -> Vec<&'a str> {
    let (release, undefined) = (&case.release, &binary.host.symbols.undefined);
    if undefined.is_empty()
        || binary.format != Format::Library
        || !release.inventory.problems.is_empty()
    {
        return Vec::new();
    }
    // A user installs only one build of a project.
    let is_alternative = |other: &Binary| {
        let artifacts = binary.artifact.zip(other.artifact);
        artifacts.is_some_and(|(own, other)| own != other && release.are_alternatives(own, other))
    };
    let suppliers = release.inventory.binaries.iter().filter(|other| !is_alternative(other));
    let suppliers: Vec<_> = suppliers.filter(|it| !it.host.symbols.defined.is_empty()).collect();
    let is_supplied = |symbol| suppliers.iter().any(|other| defines(other, symbol));
    let missing = undefined.iter().filter(|symbol| is_of_sort(symbol) && !is_supplied(symbol));
    missing.map(|symbol| symbol.0.as_str()).collect()
}

/// A file that the loader searches before this library, and that defines a function of its device link.
fn replaced<'a>(case: &Case<'a>, library: &'a Binary) -> Option<LinkReplaced<'a>> {
    let replaceable = &library.host.symbols.replaceable;
    if replaceable.is_empty() {
        return None;
    }
    let binaries = &case.release.inventory.binaries;
    case.subject.loaders().find_map(|loader| {
        let turn = |it: &Binary| loader.needed.iter().position(|name| name == file_name(&it.path));
        let own_turn = turn(library).unwrap_or(usize::MAX);
        let others = loader.loads.iter().map(|&index| &binaries[index]);
        let earlier = others.filter(|other| turn(other).is_some_and(|turn| turn < own_turn));
        [loader].into_iter().chain(earlier).find_map(|other| {
            let symbol = replaceable.iter().find(|symbol| defines(other, symbol))?;
            Some(LinkReplaced { other, symbol })
        })
    })
}

fn never_registered<'a>(case: &'a Case<'a>, binary: &'a Binary) -> Option<Violation<'a>> {
    let idle: Vec<&Unit> = binary.units.iter().filter(|it| it.host.is_never_registered).collect();
    let images = idle.iter().flat_map(|unit| &unit.images);
    let mut kernels: Vec<_> = images.flat_map(|image| image.kernels.known()).collect();
    kernels.sort_unstable();
    kernels.dedup();
    let kernels: Vec<_> = kernels.into_iter().map(|&id| Affected::named(binary.name(id))).collect();
    // A device link waits for every one of its objects, even one without kernels.
    let matters = !kernels.is_empty() || idle.iter().any(|unit| unit.linked_into.is_some());
    let violation = in_binary(case, binary, &NEVER_REGISTERED, NeverRegistered(idle));
    matters.then_some(Violation { kernels, ..violation })
}

impl Facts for Unloadable {
    fn describe(&self, violation: &Violation) -> Wording {
        let error = match self {
            Self::NoSegments => "object file has no loadable segments",
            Self::MisalignedSegment => "ELF load command address/offset not page-aligned",
            Self::NoDynamicSection => "object file has no dynamic section",
        };
        Wording::new(format!("{} cannot be loaded", file_name(&violation.path)))
            .at_run_time(Some(error))
            .help("a tool that rewrote it broke its program headers; strip before patchelf, not after")
    }
}

struct LinkMissing<'a>(Vec<&'a str>);

impl Facts for LinkMissing<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let name = file_name(&violation.path);
        let (fault, help) = match self.0.iter().any(|it| it.starts_with(LinkSymbol::DEVICE_LINK)) {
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
        Wording::new(format!("{name} {fault}"))
            .detail(format!("undefined: {}", folded(&self.0, 2)))
            .at_run_time(Some("undefined symbol"))
            .help(format!("{help}; if another library has the rest, check the two together"))
    }
}

struct LinkReplaced<'a> {
    other: &'a Binary,
    symbol: &'a LinkSymbol,
}

impl Facts for LinkReplaced<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (name, other) = (file_name(&violation.path), file_name(&self.other.path));
        Wording::new(format!("{name} never registers its device link beside {other}"))
            .detail(format!("both define, and {other} is searched first: {}", self.symbol.0))
            .at_run_time(Some("invalid resource handle"))
            .help(
                "take each -rdc object or static library, libcudadevrt too, into one device link \
                 only, or link the library with -Bsymbolic-functions",
            )
    }
}

struct NeverRegistered<'a>(Vec<&'a Unit>);

impl Facts for NeverRegistered<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (name, units) = (file_name(&violation.path), counted(self.0.len(), "unit"));
        let sources: Vec<_> = self.0.iter().filter_map(|unit| unit.source.as_deref()).collect();
        Wording::new(format!("{name} never registers {units}"))
            .detail("their constructors are in .ctors, which this linker does not run")
            .details((!sources.is_empty()).then(|| format!("from: {}", folded(sources, 3))))
            .at_run_time(Some("invalid resource handle"))
            .help("link with GNU ld, or run objcopy --rename-section .ctors=.init_array on the objects")
    }
}
