//! Takes the bundle's sections out of an ELF object, and lays out the rest as `llvm-objcopy` does.
//! `object`'s builder would give a valid file too, but not the same bytes.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::HashMap;

use crate::bytes::{Fields, Parsed, Unreadable};
use crate::read::bundle::clang;
use crate::read::image::NameAllowance;

const UNUSUAL: Unreadable = Unreadable::because("not a plain relocatable object");
const HEADER_BYTES: usize = 64;
const SYMBOL_BYTES: usize = 24;

const SHT_SYMTAB: u32 = 2;
const SHT_RELA: u32 = 4;
const SHT_NOBITS: u32 = 8;
const SHT_REL: u32 = 9;
const SHT_GROUP: u32 = 17;
const SHT_CREL: u32 = 0x4000_0014;
const SHN_LORESERVE: u16 = 0xff00;

/// Where the fields are in a section's header.
const TYPE: u64 = 4;
const OFFSET: u64 = 24;
const SIZE: u64 = 32;
const LINK: u64 = 40;
const INFO: u64 = 44;
const ALIGNMENT: u64 = 48;

struct Section<'a> {
    header: [u8; HEADER_BYTES],
    kind: u32,
    name: &'a [u8],
    bytes: Cow<'a, [u8]>,
}

/// What cannot be rewritten is returned whole: linkers drop those sections by themselves.
pub(super) fn without_bundles(object: &[u8]) -> Vec<u8> {
    rewrite(object).unwrap_or_else(|_| object.to_vec())
}

fn set<const N: usize>(record: &mut [u8], field: u64, value: [u8; N]) {
    record[field as usize..][..N].copy_from_slice(&value);
}

fn rewrite(object: &[u8]) -> Parsed<Vec<u8>> {
    let is_plain = object.starts_with(b"\x7fELF\x02\x01") && object.u16_at(56)? == 0;
    let (count, names_index) = (object.u16_at(60)?, object.u16_at(62)?);
    if !is_plain || names_index >= count {
        return Err(UNUSUAL);
    }
    let mut sections = read_sections(object, count, names_index)?;
    let is_kept = |section: &Section<'_>| !section.name.starts_with(clang::MAGIC);
    let mut next = 0..;
    let numbers: Vec<Option<u32>> =
        sections.iter().map(|section| is_kept(section).then(|| next.next()).flatten()).collect();
    let renumber = |index: u32| numbers.get(index as usize).copied().flatten().ok_or(UNUSUAL);
    sections.retain(is_kept);
    sections.iter_mut().try_for_each(|section| follow_renumbering(section, renumber))?;
    let names_index = renumber(names_index.into())?;
    rebuild_strings(&mut sections, names_index as usize)?;

    let mut out = object.slice(0, HEADER_BYTES as u64)?.to_vec();
    let mut in_file_order: Vec<_> = sections.iter_mut().skip(1).collect();
    in_file_order.sort_by_key(|section| section.header.u64_at(OFFSET).ok());
    for section in in_file_order {
        let alignment = section.header.u64_at(ALIGNMENT)?.clamp(1, 1 << 32) as usize;
        let start = out.len().next_multiple_of(alignment);
        if start > object.len() {
            return Err(UNUSUAL);
        }
        out.resize(start, 0);
        set(&mut section.header, OFFSET, (start as u64).to_le_bytes());
        if section.kind != SHT_NOBITS {
            set(&mut section.header, SIZE, (section.bytes.len() as u64).to_le_bytes());
            out.extend_from_slice(&section.bytes);
        }
    }
    let table = out.len().next_multiple_of(8);
    out.resize(table, 0);
    out.extend(sections.iter().flat_map(|section| section.header));
    set(&mut out, 40, (table as u64).to_le_bytes());
    set(&mut out, 60, (sections.len() as u16).to_le_bytes());
    set(&mut out, 62, (names_index as u16).to_le_bytes());
    Ok(out)
}

fn read_sections(object: &[u8], count: u16, names_index: u16) -> Parsed<Vec<Section<'_>>> {
    let table = object.slice(object.u64_at(40)?, u64::from(count) * HEADER_BYTES as u64)?;
    let headers = table.as_chunks::<HEADER_BYTES>().0;
    let contents = |header: &[u8]| match header.u32_at(TYPE)? {
        SHT_NOBITS => Ok(&[][..]),
        _ => object.slice(header.u64_at(OFFSET)?, header.u64_at(SIZE)?),
    };
    let names = contents(&headers[usize::from(names_index)])?;
    // Sections that overlap would be copied once each.
    let mut allowance = NameAllowance::for_bytes(object);
    let section = |&header: &[u8; HEADER_BYTES]| {
        let name = allowance.spend(names.c_string(header.u32_at(0)?.into())?)?;
        let bytes = allowance.spend(contents(&header)?)?.into();
        Ok(Section { header, kind: header.u32_at(TYPE)?, name, bytes })
    };
    headers.iter().map(section).collect()
}

/// Fails if anything refers to a section that is gone.
fn follow_renumbering(
    section: &mut Section<'_>,
    renumber: impl Fn(u32) -> Parsed<u32>,
) -> Parsed<()> {
    let update = |record: &mut [u8], field| {
        set(record, field, renumber(record.u32_at(field)?)?.to_le_bytes());
        Ok(())
    };
    update(&mut section.header, LINK)?;
    match section.kind {
        SHT_REL | SHT_RELA | SHT_CREL => update(&mut section.header, INFO),
        SHT_GROUP => {
            section.bytes.to_mut().chunks_exact_mut(4).skip(1).try_for_each(|word| update(word, 0))
        }
        SHT_SYMTAB => {
            section.bytes.to_mut().chunks_exact_mut(SYMBOL_BYTES).try_for_each(|symbol| {
                if let index @ ..SHN_LORESERVE = symbol.u16_at(6)? {
                    set(symbol, 6, (renumber(index.into())? as u16).to_le_bytes());
                }
                Ok(())
            })
        }
        _ => Ok(()),
    }
}

/// Writes the names of the sections and of the symbols afresh, into one table or two.
fn rebuild_strings(sections: &mut [Section<'_>], names_index: usize) -> Parsed<()> {
    let mut wanted = HashMap::default();
    wanted.insert(names_index, sections.iter().map(|section| section.name).collect::<Vec<_>>());
    let symbols_index = sections.iter().position(|section| section.kind == SHT_SYMTAB);
    let symbols = &sections[symbols_index.ok_or(UNUSUAL)?];
    let strings_index = symbols.header.u32_at(LINK)? as usize;
    let old_strings = sections[strings_index].bytes.clone();
    let mut allowance = NameAllowance::for_bytes(&old_strings);
    let name = |symbol: &[u8]| allowance.spend(old_strings.c_string(symbol.u32_at(0)?.into())?);
    let symbol_names =
        symbols.bytes.chunks_exact(SYMBOL_BYTES).map(name).collect::<Parsed<Vec<_>>>()?;
    wanted.entry(strings_index).or_default().extend(&symbol_names);

    let tables: HashMap<_, _> =
        wanted.into_iter().map(|(index, names)| (index, string_table(names))).collect();
    let offset = |table: usize, name: &[u8]| tables[&table].1[name].to_le_bytes();
    for section in sections.iter_mut() {
        set(&mut section.header, 0, offset(names_index, section.name));
        if section.kind == SHT_SYMTAB {
            let symbols = section.bytes.to_mut().chunks_exact_mut(SYMBOL_BYTES);
            for (symbol, name) in symbols.zip(&symbol_names) {
                set(symbol, 0, offset(strings_index, name));
            }
        }
    }
    for (index, (bytes, _)) in tables {
        sections[index].bytes = bytes.into();
    }
    Ok(())
}

/// Names go in falling order of their endings, so that one can be the tail of the one before it.
fn string_table(mut names: Vec<&[u8]>) -> (Vec<u8>, HashMap<&[u8], u32>) {
    names.sort_by_cached_key(|name| Reverse(name.iter().rev().copied().collect::<Vec<_>>()));
    let (mut table, mut offsets, mut previous) = (vec![0], HashMap::default(), &[][..]);
    for name in names {
        if !previous.ends_with(name) {
            table.extend([name, b"\0"].concat());
            previous = name;
        }
        let offset = if name.is_empty() { 0 } else { table.len() - 1 - name.len() };
        offsets.insert(name, offset as u32);
    }
    (table, offsets)
}
