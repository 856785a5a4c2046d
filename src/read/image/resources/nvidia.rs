//! A cubin's `.nv.info` sections: one with records that name a function's symbol, and one for each
//! function, which points at that function's code.

use foldhash::HashMap;
use object::LittleEndian as LE;
use object::elf::{SHF_EXECINSTR, SHF_WRITE, SHT_SYMTAB, STT_FUNC};

use super::ByKernel;
use crate::arch::Version;
use crate::bytes::{Fields, Parsed};
use crate::inventory::Resources;
use crate::read::image::NameAllowance;
use crate::read::image::cubin::{ATTRIBUTES, next_attribute};
use crate::read::image::elf::Elf;

const SHARED_SECTION: &[u8] = b".nv.shared.";

const STACK_SIZE: u8 = 0x12;
const REGISTER_COUNT: u8 = 0x2f;
const ANNOTATIONS: u8 = 0x55;
const SPILL_OR_REFILL: u32 = 1;
const UNKNOWN_STACK: u32 = u32::MAX;
/// Found by assembling one spilling kernel with each release from 11.7 on.
const FIRST_TO_MARK_SPILLS: Version = Version::new(12, 6);

/// What the sections say, by the index of a function's symbol or of its code section.
#[derive(Default)]
struct Facts {
    registers_by_symbol: HashMap<u32, u32>,
    stack_by_symbol: HashMap<u32, u32>,
    registers_by_code: HashMap<u32, u32>,
    shared_by_code: HashMap<u32, u32>,
    spills_by_code: HashMap<u32, u32>,
    marks_spills: bool,
}

pub(super) fn read<'a>(elf: &Elf<'a>, toolkit: Option<Version>) -> Parsed<ByKernel<'a>> {
    let facts = Facts { marks_spills: toolkit >= Some(FIRST_TO_MARK_SPILLS), ..Facts::read(elf)? };
    let table = elf.symbols(SHT_SYMTAB)?;
    let mut allowance = NameAllowance::for_bytes(elf.bytes);
    let mut found = ByKernel::default();
    for (index, symbol) in table.enumerate().filter(|(_, symbol)| symbol.st_type() == STT_FUNC) {
        if let Some(code) = table.symbol_section(LE, symbol, index)? {
            let name = allowance.spend(table.symbol_name(LE, symbol)?)?;
            found.insert(name, facts.of(index.0 as u32, code.0 as u32));
        }
    }
    Ok(found)
}

impl Facts {
    fn read(elf: &Elf<'_>) -> Parsed<Self> {
        let mut facts = Self::default();
        for (index, (name, section)) in elf.named_sections()?.into_iter().enumerate() {
            let (info, flags) = (section.sh_info.get(LE), section.sh_flags.get(LE).0);
            if section.sh_type.get(LE).0 == ATTRIBUTES {
                facts.read_records(elf.data(section)?, info)?;
            } else if flags & SHF_EXECINSTR.0 != 0 {
                // Older toolkits keep the count only here.
                facts.registers_by_code.insert(index as u32, info >> 24);
            } else if flags & SHF_WRITE.0 != 0 && name.starts_with(SHARED_SECTION) {
                let size = section.sh_size.get(LE).try_into().unwrap_or(u32::MAX);
                facts.shared_by_code.insert(info, size);
            }
        }
        Ok(facts)
    }

    fn read_records(&mut self, mut records: &[u8], code: u32) -> Parsed<()> {
        while !records.is_empty() {
            let (attribute, value) = next_attribute(&mut records)?;
            match attribute {
                REGISTER_COUNT => {
                    self.registers_by_symbol.insert(value.u32_at(0)?, value.u32_at(4)?);
                }
                STACK_SIZE => _ = self.stack_by_symbol.insert(value.u32_at(0)?, value.u32_at(4)?),
                ANNOTATIONS => {
                    let marks = value.chunks_exact(8);
                    let spills = marks.take_while(|mark| mark.u32_at(0) == Ok(SPILL_OR_REFILL));
                    *self.spills_by_code.entry(code).or_default() += spills.count() as u32;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn of(&self, symbol: u32, code: u32) -> Resources {
        let registers = self.registers_by_symbol.get(&symbol).or(self.registers_by_code.get(&code));
        // A relocatable cubin has no stack size until it is linked.
        let stack = self.stack_by_symbol.get(&symbol).copied().unwrap_or(0);
        let spills = self.spills_by_code.get(&code).copied();
        Resources {
            registers: registers.copied().unwrap_or(0),
            stack_bytes: (stack != UNKNOWN_STACK).then_some(stack),
            shared_bytes: self.shared_by_code.get(&code).copied().unwrap_or(0),
            spills: spills.or((self.marks_spills || stack == 0).then_some(0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_toolkit_leaves_open_whether_a_stack_holds_spills() {
        let stack_by_symbol = [(1, 0), (2, 96)].into_iter().collect();
        let old = Facts { stack_by_symbol, ..Facts::default() };
        assert_eq!([1, 2].map(|symbol| old.of(symbol, 9).spills), [Some(0), None]);
        assert_eq!(Facts { marks_spills: true, ..old }.of(2, 9).spills, Some(0));
    }
}
