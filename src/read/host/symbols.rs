//! The symbols that a host file takes from other files, and those that name its functions.

use object::{Object, ObjectSymbol, SymbolKind};

use super::Host;
use super::dynamic::{Symbol, address_of};
use crate::bytes::to_text;
use crate::read::image::NameAllowance;

impl<'a> Host<'a> {
    /// Their names. `None` if its tables cannot be read.
    pub(super) fn imports(&self) -> Option<Vec<&'a [u8]>> {
        let mut allowance = NameAllowance::for_bytes(self.bytes);
        let mut spend = |name: Option<&'a [u8]>| allowance.spend(name?).ok();
        if self.is_object() {
            let undefined = self.file.symbols().filter(ObjectSymbol::is_undefined);
            undefined.map(|symbol| spend(symbol.name_bytes().ok())).collect()
        } else if self.is_windows() {
            self.pe_imports(&mut allowance)
        } else {
            let undefined =
                self.dynamic.symbols.iter().skip(1).filter(|it| address_of(it).is_none());
            undefined.map(|symbol| spend(self.dynamic.name(symbol))).collect()
        }
    }

    /// The places that the loader fills with a symbol's address, in order.
    pub(super) fn symbolic(&self) -> impl Iterator<Item = (u64, &'a Symbol)> {
        let symbol = |&(place, index): &(u64, u32)| (place, &self.dynamic.symbols[index as usize]);
        self.symbol_indexes().iter().map(symbol)
    }

    pub(super) fn symbol_in(&self, slot: u64) -> Option<&'a Symbol> {
        let indexes = self.symbol_indexes();
        let found = indexes.binary_search_by_key(&slot, |&(place, _)| place).ok()?;
        self.dynamic.symbols.get(indexes[found].1 as usize)
    }

    fn symbol_indexes(&self) -> &[(u64, u32)] {
        self.symbolic.get_or_init(|| {
            let relocations = self.dynamic.relocations_after_run().take(self.most_relocations());
            let symbolic = relocations.filter(|it| it.symbol_index != 0);
            let mut found: Vec<_> = symbolic.map(|it| (it.place, it.symbol_index)).collect();
            found.sort_unstable();
            found
        })
    }

    /// The slots through which it calls the functions of these names in other files.
    pub(super) fn slots_importing(&self, names: &[&[u8]]) -> Vec<u64> {
        const MOST_SLOTS: usize = 16;
        let is_wanted = |symbol: &Symbol| {
            address_of(symbol).is_none() && names.iter().any(|it| self.dynamic.is_named(symbol, it))
        };
        let slots = self.symbolic().filter(|(_, symbol)| is_wanted(symbol));
        slots.map(|(slot, _)| slot).take(MOST_SLOTS).collect()
    }

    /// Each function's symbol, or else its address.
    pub(super) fn function_labels(&self, addresses: &[u64]) -> Vec<String> {
        let label = |(address, name): (&u64, Option<&[u8]>)| {
            name.map_or_else(|| format!("{address:#x}"), |name| to_text(name).into_owned())
        };
        addresses.iter().zip(self.function_names(addresses)).map(label).collect()
    }

    /// A name for each of the sorted addresses that has a symbol.
    fn function_names(&self, addresses: &[u64]) -> Vec<Option<&'a [u8]>> {
        let mut allowance = NameAllowance::for_bytes(self.bytes);
        let mut names = vec![None; addresses.len()];
        let symbols = self.file.symbols().chain(self.file.dynamic_symbols());
        for symbol in symbols.filter(|symbol| symbol.kind() == SymbolKind::Text) {
            if let Ok(index) = addresses.binary_search(&symbol.address())
                && names[index].is_none()
                && !allowance.is_exhausted()
            {
                names[index] = symbol.name_bytes().ok().and_then(|it| allowance.spend(it).ok());
            }
        }
        names
    }

    fn pe_imports(&self, allowance: &mut NameAllowance) -> Option<Vec<&'a [u8]>> {
        use object::pe::ImageNtHeaders64;
        use object::read::pe::Import;

        let object::File::Pe64(file) = &self.file else { return None };
        let table = file.import_table().ok()??;
        let (mut libraries, mut names) = (table.descriptors().ok()?, Vec::new());
        while let Some(library) = libraries.next().ok()? {
            let mut thunks =
                table.thunks(library.original_first_thunk.get(object::LittleEndian)).ok()?;
            while let Some(thunk) = thunks.next::<ImageNtHeaders64>().ok()? {
                let name = match table.import::<ImageNtHeaders64>(thunk).ok()? {
                    Import::Name(_, name) => name,
                    Import::Ordinal(_) => b"",
                };
                names.push(allowance.spend(name).ok()?);
            }
        }
        Some(names)
    }
}
