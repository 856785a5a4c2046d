//! Writes a GNU archive as LLVM does: no dates or owners, and an index that covers bitcode.
//! The crates for this index only native objects.

use std::io::{self, Write};

use object::{Object, ObjectSymbol};

use crate::bytes::{Parsed, Unreadable};
use crate::read::image::{self, NameAllowance};

const MAGIC: &[u8] = &object::archive::MAGIC;
const HEADER_BYTES: usize = 60;

pub(super) struct Member {
    pub(super) name: String,
    pub(super) bytes: Vec<u8>,
}

/// What precedes the members.
#[derive(Default)]
pub(super) struct Index {
    symbols: Vec<u8>,
    long_names: Vec<u8>,
    /// What stands for each member's name in its header.
    labels: Vec<String>,
}

pub(super) fn index(members: &[Member]) -> Parsed<Index> {
    let mut index = Index::default();
    let (mut offsets, mut names, mut at, mut has_objects) = (Vec::new(), Vec::new(), 0, false);
    for member in members {
        index.labels.push(format!("/{}", index.long_names.len()));
        index.long_names.extend([member.name.as_bytes(), b"/\n"].concat());
        let symbols = defined_symbols(&member.bytes).map_err(|e| e.within(&member.name))?;
        has_objects |= symbols.is_some();
        for name in symbols.unwrap_or_default() {
            offsets.push(at);
            names.extend([name, b"\0"].concat());
        }
        at += stored_size(&member.bytes);
    }
    index.long_names.resize(index.long_names.len().next_multiple_of(2), b'\n');
    if has_objects {
        // Some linkers refuse an index with no room for names.
        names.resize(names.len().max(3).next_multiple_of(2), 0);
        let own_size = HEADER_BYTES + 4 + 4 * offsets.len() + names.len();
        let first = MAGIC.len() + own_size + stored_size(&index.long_names);
        for number in [offsets.len()].into_iter().chain(offsets.iter().map(|at| first + at)) {
            let number = u32::try_from(number)
                .map_err(|_| Unreadable::because("one target has more than 4 GiB of code"))?;
            index.symbols.extend(number.to_be_bytes());
        }
        index.symbols.extend(names);
    }
    Ok(index)
}

pub(super) fn write(out: &mut dyn Write, index: &Index, members: &[Member]) -> io::Result<()> {
    out.write_all(MAGIC)?;
    let mut put = |name: &str, zero: &str, mode: &str, bytes: &[u8]| {
        writeln!(out, "{name:16}{zero:12}{zero:6}{zero:6}{mode:8}{:<10}`", bytes.len())?;
        out.write_all(bytes)?;
        out.write_all(&b"\n"[..bytes.len() % 2])
    };
    if !index.symbols.is_empty() {
        put("/", "0", "0", &index.symbols)?;
    }
    if !index.long_names.is_empty() {
        put("//", "", "", &index.long_names)?;
    }
    let mut labelled = index.labels.iter().zip(members);
    labelled.try_for_each(|(label, member)| put(label, "0", "644", &member.bytes))
}

fn stored_size(bytes: &[u8]) -> usize {
    HEADER_BYTES + bytes.len().next_multiple_of(2)
}

/// `None` for what is neither bitcode nor an object.
fn defined_symbols(bytes: &[u8]) -> Parsed<Option<Vec<&[u8]>>> {
    if bytes.starts_with(image::BITCODE_MAGIC) {
        return image::bitcode_symbols(bytes).map(Some);
    }
    let Ok(file) = object::File::parse(bytes) else { return Ok(None) };
    let mut allowance = NameAllowance::for_bytes(bytes);
    let defined = file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined());
    defined.map(|symbol| allowance.spend(symbol.name_bytes()?)).collect::<Parsed<_>>().map(Some)
}
