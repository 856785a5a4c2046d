//! Which calls of a cubin print, assert or trap.
//!
//! A direct call has a relocation. A call to the driver's own functions loads its address from a
//! slot of constant bank 4, and that slot has one.

use foldhash::HashMap;
use object::LittleEndian as LE;
use object::elf::STT_FUNC;

use super::Op;
use crate::bytes::{Fields, Parsed};
use crate::read::image::cubin::is_kernel;
use crate::read::image::elf::{Elf, Symbols};

/// A longer name is none of the few that matter.
const LONGEST_NAME: usize = 512;

#[derive(Default)]
pub(in crate::read::image) struct Callees {
    /// By a section's index, and an offset in it.
    relocated: HashMap<(u32, u64), Op>,
    /// The index of the section of constant bank 4.
    slots: u32,
}

impl Callees {
    pub(in crate::read::image) fn new(elf: &Elf<'_>, symbols: &Symbols<'_>) -> Parsed<Self> {
        let (names, mut callees) = (elf.symbol_names()?, Self::default());
        let functions = (0..).zip(symbols.iter());
        let known: HashMap<u32, Op> = functions
            .filter(|(_, symbol)| symbol.st_type() == STT_FUNC && !is_kernel(symbol))
            .filter_map(|(index, symbol)| {
                let name = names.short_string(symbol.st_name.get(LE).into(), LONGEST_NAME).ok()?;
                Some((index, Op::calling(name))).filter(|it| it.1 != Op::MayWrite)
            })
            .collect();
        if known.is_empty() {
            return Ok(callees);
        }
        for (index, (name, section)) in (0..).zip(elf.named_sections()?) {
            if name == b".nv.constant4" {
                callees.slots = index;
            }
            for (offset, symbol) in elf.relocations(section)? {
                let place = (section.sh_info.get(LE), offset);
                callees.relocated.extend(known.get(&symbol).map(|&op| (place, op)));
            }
        }
        Ok(callees)
    }

    pub(super) fn direct(&self, section: u32, offset: u64) -> Option<Op> {
        self.relocated.get(&(section, offset)).copied()
    }

    pub(super) fn in_slot(&self, offset: u32) -> Option<Op> {
        self.direct(self.slots, offset.into())
    }
}
