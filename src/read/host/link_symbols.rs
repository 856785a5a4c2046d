//! The symbols by which one file's device code depends on another file.
//!
//! A library may leave symbols undefined, so its link succeeds where a device link was skipped or
//! a kernel template never instantiated. Only loading it shows the fault.

use memchr::memmem;
use object::elf::STB_WEAK;

use super::Host;
use super::dynamic::{Symbol, address_of};
use crate::bytes::to_text;
use crate::inventory::{LinkSymbol, LinkSymbols, SymbolDigest};
use crate::read::image::NameAllowance;

pub(super) fn is_device_link(host: &Host<'_>, symbol: &Symbol) -> bool {
    host.dynamic.name_onward(symbol).starts_with(LinkSymbol::DEVICE_LINK.as_bytes())
}

/// Whether it leaves the device link of some object to another file.
pub(crate) fn imports_device_link(host: &Host<'_>) -> bool {
    host.dynamic.symbols.iter().any(|it| address_of(it).is_none() && is_device_link(host, it))
}

/// Only a file that `has_units` can define one.
pub(super) fn read(host: &Host<'_>, has_units: bool) -> LinkSymbols {
    let stub = memmem::Finder::new(LinkSymbol::KERNEL_STUB);
    let mut allowance = NameAllowance::for_bytes(host.bytes);
    let mut found = LinkSymbols::default();
    for symbol in host.dynamic.symbols {
        let is_defined = address_of(symbol).is_some();
        let matters = if is_defined { has_units } else { symbol.st_bind() != STB_WEAK };
        if !matters {
            continue;
        }
        let Ok(name) = allowance.spend(host.dynamic.name(symbol).unwrap_or_default()) else {
            break;
        };
        let is_ours = is_device_link(host, symbol)
            || name.starts_with(LinkSymbol::RELOCATABLE_OBJECT.as_bytes())
            || stub.find(name).is_some();
        match (is_ours, is_defined) {
            (false, _) => {}
            (true, true) => found.defined.push(SymbolDigest::of(name)),
            (true, false) => found.undefined.push(LinkSymbol(to_text(name).into_owned())),
        }
    }
    found.defined.sort_unstable();
    found.undefined.sort_unstable();
    found
}

/// The functions of its own device link that it calls through the loader, which gives it the first
/// of that name in the process.
pub(crate) fn replaceable(host: &Host<'_>) -> Vec<LinkSymbol> {
    let mut allowance = NameAllowance::for_bytes(host.bytes);
    let symbols = host.symbolic().map(|(_, symbol)| symbol);
    let own = symbols.filter(|it| address_of(it).is_some() && is_device_link(host, it));
    let names = own.map_while(|symbol| allowance.spend(host.dynamic.name(symbol)?).ok());
    names.map(|name| LinkSymbol(to_text(name).into_owned())).collect()
}
