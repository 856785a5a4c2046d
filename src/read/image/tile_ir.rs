//! NVIDIA's Tile IR, which the driver compiles as it does PTX.
//!
//! Source of the layout: `lib/Bytecode` in NVIDIA's cuda-tile.

use super::{Contents, Kernel, NameAllowance, cubin};
use crate::arch::{NvArch, Suffix, Target, Version};
use crate::bytes::{Fields, Parsed, Unreadable};
use crate::inventory::{Image, Kind};

pub(super) const MAGIC: &[u8] = b"\x7fTileIR\0";
const HEADER_BYTES: usize = 12;
/// The bytecode names no GPU, and its assembler supports none older than this.
const OLDEST: NvArch = NvArch { number: 80, suffix: Suffix::Plain };

const END: u8 = 0;
const STRINGS: u8 = 1;
const FUNCTIONS: u8 = 2;
const IS_ALIGNED: u8 = 0x80;
const IS_KERNEL: u8 = 2;
const HAS_HINTS: u8 = 4;

struct Cursor<'a> {
    bytes: &'a [u8],
    at: u64,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, length: u64) -> Parsed<&'a [u8]> {
        let taken = self.bytes.slice(self.at, length)?;
        self.at += length;
        Ok(taken)
    }

    fn byte(&mut self) -> Parsed<u8> {
        self.take(1)?.u8_at(0)
    }

    /// LEB128.
    fn number(&mut self) -> Parsed<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Unreadable::TRUNCATED)
    }

    fn align(&mut self, to: u64) -> Parsed<()> {
        self.at = self.at.checked_next_multiple_of(to).ok_or(Unreadable::TRUNCATED)?;
        Ok(())
    }

    /// Steps over a kernel's hints: dictionaries of integers and booleans.
    fn skip_hints(&mut self, nesting: u8) -> Parsed<()> {
        match self.number()? {
            1 => _ = (self.number()?, self.number()?),
            3..=5 => _ = self.number()?,
            10 | 11 if nesting < 4 => {
                for _ in 0..self.number()? {
                    self.number()?;
                    self.skip_hints(nesting + 1)?;
                }
            }
            tag => return Err(Unreadable::unknown(format_args!("kind of hint {tag}"))),
        }
        Ok(())
    }
}

pub(super) fn read(bytes: &[u8]) -> Parsed<Contents<'_>> {
    let mut image = Image::new(Target::Compute(OLDEST), Kind::TileIr);
    image.version = Some(Version::new(bytes.u8_at(8)?.into(), bytes.u8_at(9)?.into()));
    let (mut strings, mut functions) = (&b"\0"[..], &b"\0"[..]);
    let mut file = Cursor { bytes, at: HEADER_BYTES as u64 };
    while let id = file.byte()?
        && id != END
    {
        let length = file.number()?;
        if id & IS_ALIGNED != 0 {
            let alignment = file.number()?;
            file.align(alignment)?;
        }
        match (id & !IS_ALIGNED, file.take(length)?) {
            (STRINGS, section) => strings = section,
            (FUNCTIONS, section) => functions = section,
            _ => {}
        }
    }

    let (mut kernels, mut allowance) = (Vec::new(), NameAllowance::for_bytes(bytes));
    let mut table = Cursor { bytes: functions, at: 0 };
    for _ in 0..table.number()? {
        let (name, _signature, flags) = (table.number()?, table.number()?, table.byte()?);
        let _location = table.number()?;
        if flags & IS_KERNEL != 0 {
            kernels.push(Kernel::named(allowance.spend(string(strings, name)?)?));
            if flags & HAS_HINTS != 0 {
                table.skip_hints(0)?;
            }
        }
        let body = table.number()?;
        table.take(body)?;
    }
    kernels.retain(|kernel| !cubin::is_placeholder(kernel.name));
    Ok(Contents { image, kernels: Some(kernels) })
}

/// The section holds a count, where each string starts, and then the strings.
fn string(section: &[u8], index: u64) -> Parsed<&[u8]> {
    let mut cursor = Cursor { bytes: section, at: 0 };
    let count = cursor.number()?;
    cursor.align(4)?;
    let starts = cursor.take(count.saturating_mul(4))?;
    let text = section.tail(cursor.at)?;
    let start = starts.u32_at(index.saturating_mul(4))?.into();
    let end = starts.u32_at(index * 4 + 4).map_or(text.len() as u64, u64::from);
    text.slice(start, end.wrapping_sub(start))
}
