//! LLVM's bitstream container: nested blocks of records, which may define their own abbreviations.
//! Hand-written because `llvm-bitcode` trusts its input: it allocates by a count that the file
//! gives, and recurses once for each abbreviation.

use crate::bytes::{Fields, Parsed, Unreadable};

const DAMAGED: Unreadable = Unreadable::because("truncated or damaged bitcode");
/// Operands kept per record; the rest are read and dropped.
const KEPT_OPERANDS: usize = 1 << 16;
/// Real blocks define a few dozen abbreviations of a few dozen fields.
const MOST_ABBREVIATION_FIELDS: u64 = 64;
const MOST_ABBREVIATIONS: usize = 1024;
/// Abbreviations let three bits stand for a record of 64 fields. Real blocks take several bytes a
/// record, and most of a byte a field.
const EFFORT_PER_BYTE: u64 = 4;
const EFFORT_PER_RECORD: u64 = 8;

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Array,
    Char6,
    Blob,
}

pub(super) enum Entry<'a> {
    Block(u64, Block<'a>),
    /// Its operands are in the caller's vector.
    Record {
        code: u64,
        blob: &'a [u8],
    },
}

pub(super) struct Block<'a> {
    bits: Bits<'a>,
    id_width: u32,
    abbreviations: Vec<Vec<Field>>,
    /// Spent on the records so far.
    effort: u64,
}

impl<'a> Block<'a> {
    /// What follows the magic number.
    pub(super) fn top_level(bytes: &'a [u8]) -> Self {
        Self::new(bytes, 2)
    }

    fn new(bytes: &'a [u8], id_width: u32) -> Self {
        Self { bits: Bits::new(bytes), id_width, abbreviations: Vec::new(), effort: 0 }
    }

    /// Whether too little is left for another block; only the top level has no end marker.
    pub(super) fn is_exhausted(&self) -> bool {
        self.bits.bytes.len() as u64 * 8 <= self.bits.position
    }

    /// The next record or nested block. A nested block is skipped unless the caller reads it.
    pub(super) fn next(&mut self, operands: &mut Vec<u64>) -> Parsed<Option<Entry<'a>>> {
        operands.clear();
        let entry = self.entry(operands)?;
        self.effort += EFFORT_PER_RECORD + operands.len() as u64;
        let allowed = (self.bits.bytes.len() as u64 + 64) * EFFORT_PER_BYTE;
        if self.effort <= allowed { Ok(entry) } else { Err(DAMAGED) }
    }

    fn entry(&mut self, operands: &mut Vec<u64>) -> Parsed<Option<Entry<'a>>> {
        loop {
            match self.bits.fixed(self.id_width)? {
                0 => return Ok(None),
                1 => return self.nested_block().map(Some),
                2 => self.define_abbreviation()?,
                3 => {
                    let code = self.bits.variable(6)?;
                    self.bits.array(Field::Variable(6), operands)?;
                    return Ok(Some(Entry::Record { code, blob: &[] }));
                }
                id => return self.abbreviated_record(id as usize - 4, operands).map(Some),
            }
        }
    }

    fn nested_block(&mut self) -> Parsed<Entry<'a>> {
        let (id, id_width) = (self.bits.variable(8)?, self.bits.variable(4)?);
        self.bits.align();
        let words = self.bits.fixed(32)?;
        let bytes = self.bits.take_aligned(words * 4)?;
        if !(2..=32).contains(&id_width) {
            return Err(DAMAGED);
        }
        Ok(Entry::Block(id, Self::new(bytes, id_width as u32)))
    }

    fn define_abbreviation(&mut self) -> Parsed<()> {
        let count = self.bits.variable(5)?;
        if count > MOST_ABBREVIATION_FIELDS || self.abbreviations.len() == MOST_ABBREVIATIONS {
            return Err(DAMAGED);
        }
        let fields = (0..count).map(|_| self.bits.field_definition()).collect::<Parsed<_>>()?;
        self.abbreviations.push(fields);
        Ok(())
    }

    fn abbreviated_record(&mut self, index: usize, operands: &mut Vec<u64>) -> Parsed<Entry<'a>> {
        let mut fields = self.abbreviations.get(index).ok_or(DAMAGED)?.iter().copied();
        let code = self.bits.scalar(fields.next().ok_or(DAMAGED)?)?;
        let mut blob: &[u8] = &[];
        while let Some(field) = fields.next() {
            match field {
                Field::Array => self.bits.array(fields.next().ok_or(DAMAGED)?, operands)?,
                Field::Blob => {
                    let length = self.bits.variable(6)?;
                    blob = self.bits.take_aligned(length)?;
                }
                scalar => operands.push(self.bits.scalar(scalar)?),
            }
        }
        Ok(Entry::Record { code, blob })
    }
}

pub(super) struct Bits<'a> {
    bytes: &'a [u8],
    position: u64,
}

impl<'a> Bits<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// `width` is at most 32.
    fn fixed(&mut self, width: u32) -> Parsed<u64> {
        let end = self.position + u64::from(width);
        let held = self.bytes.get((self.position / 8) as usize..end.div_ceil(8) as usize);
        let word = held.ok_or(DAMAGED)?.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        let value = word >> (self.position % 8) & ((1 << width) - 1);
        self.position = end;
        Ok(value)
    }

    pub(super) fn variable(&mut self, width: u32) -> Parsed<u64> {
        let continues = 1 << (width - 1);
        let mut value = 0;
        for shift in (0..64).step_by(width as usize - 1) {
            let piece = self.fixed(width)?;
            value |= (piece & !continues) << shift;
            if piece & continues == 0 {
                return Ok(value);
            }
        }
        Err(DAMAGED)
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    fn take_aligned(&mut self, length: u64) -> Parsed<&'a [u8]> {
        self.align();
        let taken = self.bytes.slice(self.position / 8, length).map_err(|_| DAMAGED)?;
        self.position += length * 8;
        self.align();
        Ok(taken)
    }

    fn field_definition(&mut self) -> Parsed<Field> {
        if self.fixed(1)? == 1 {
            return self.variable(8).map(Field::Literal);
        }
        Ok(match self.fixed(3)? {
            encoding @ (1 | 2) => match (encoding, self.variable(5)?) {
                (_, 0) => Field::Literal(0),
                (1, width @ 1..=32) => Field::Fixed(width as u32),
                (2, width @ 2..=32) => Field::Variable(width as u32),
                _ => return Err(DAMAGED),
            },
            3 => Field::Array,
            4 => Field::Char6,
            5 => Field::Blob,
            _ => return Err(DAMAGED),
        })
    }

    fn scalar(&mut self, field: Field) -> Parsed<u64> {
        const CHAR6: &[u8; 64] =
            b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match field {
            Field::Literal(value) => Ok(value),
            Field::Fixed(width) => self.fixed(width),
            Field::Variable(width) => self.variable(width),
            Field::Char6 => Ok(CHAR6[self.fixed(6)? as usize].into()),
            Field::Array | Field::Blob => Err(DAMAGED),
        }
    }

    fn array(&mut self, element: Field, operands: &mut Vec<u64>) -> Parsed<()> {
        // Elements that take no bits would let a few bytes spin for ever.
        if matches!(element, Field::Literal(_)) {
            return Err(DAMAGED);
        }
        for _ in 0..self.variable(6)? {
            let value = self.scalar(element)?;
            if operands.len() < KEPT_OPERANDS {
                operands.push(value);
            }
        }
        Ok(())
    }
}
