//! The functions that each code section of a cubin calls.
//!
//! A direct call has a relocation. A call to the driver's own functions goes through a table, and
//! the section's attributes list those.

use foldhash::HashMap;
use object::LittleEndian as LE;
use object::SymbolIndex;
use object::elf::{SHT_REL, SHT_RELA, STT_FUNC};

use crate::bytes::{Fields, Parsed, Unreadable};
use crate::read::image::cubin::{ATTRIBUTES, next_attribute};
use crate::read::image::elf::{Elf, Section, Symbol, Symbols};

const EXTERNS: u8 = 0x0f;
/// More than the tables of any stub take.
const LONGEST_TABLE: usize = 16 << 10;
const MOST_CALLEES: usize = 8;

pub(in crate::read::image) struct Callees<'a, 'e> {
    elf: &'e Elf<'a>,
    symbols: &'e Symbols<'a>,
    names: &'a [u8],
    /// By the index of the code section that they describe, and their own type.
    tables: HashMap<(u32, u32), &'a Section>,
}

impl<'a, 'e> Callees<'a, 'e> {
    pub(in crate::read::image) fn new(elf: &'e Elf<'a>, symbols: &'e Symbols<'a>) -> Parsed<Self> {
        let keyed =
            |section: &'a Section| ((section.sh_info.get(LE), section.sh_type.get(LE).0), section);
        Ok(Self {
            elf,
            symbols,
            names: elf.symbol_names()?,
            tables: elf.sections().map(keyed).collect(),
        })
    }

    /// `None` if there are more than a stub has.
    pub(in crate::read::image) fn of(
        &self,
        function: SymbolIndex,
    ) -> Parsed<Option<Vec<&'a [u8]>>> {
        let code = self.symbols.symbol_section(LE, self.symbols.symbol(function)?, function)?;
        let code = code.ok_or(Unreadable::TRUNCATED)?.0 as u32;
        let table =
            |kind| self.tables.get(&(code, kind)).map_or(Ok(&[][..]), |it| self.elf.data(it));
        let (attributes, plain, with_addends) =
            (table(ATTRIBUTES)?, table(SHT_REL.0)?, table(SHT_RELA.0)?);
        if attributes.len() + plain.len() + with_addends.len() > LONGEST_TABLE {
            return Ok(None);
        }
        let mut named = externs(attributes)?;
        for relocation in plain.chunks_exact(16).chain(with_addends.chunks_exact(24)) {
            named.push(relocation.u32_at(12)?);
        }
        named.sort_unstable();
        named.dedup();

        let mut callees = Vec::new();
        // A function refers to itself for the addresses that its calls return to.
        for index in
            named.into_iter().map(|it| SymbolIndex(it as usize)).filter(|&it| it != function)
        {
            match self.symbols.symbol(index) {
                Ok(symbol) if symbol.st_type() == STT_FUNC => callees.push(symbol),
                _ => {}
            }
        }
        if callees.len() > MOST_CALLEES {
            return Ok(None);
        }
        // A name too long to be one of the few that a stub may call is left unread.
        let name = |symbol: &Symbol| {
            self.names.short_string(symbol.st_name.get(LE).into(), 512).unwrap_or_default()
        };
        Ok(Some(callees.into_iter().map(name).collect()))
    }
}

fn externs(mut records: &[u8]) -> Parsed<Vec<u32>> {
    let mut symbols = Vec::new();
    while !records.is_empty() {
        if let (EXTERNS, value) = next_attribute(&mut records)? {
            symbols.extend(value.as_chunks().0.iter().map(|index| u32::from_le_bytes(*index)));
        }
    }
    Ok(symbols)
}
