//! Tensile's logic files: the index that rocBLAS or hipBLASLt opens first, and the parts it names.
//!
//! An index is a tree of predicates whose layout changes with each release, and can be over 100 MB.
//! All that we need are strings in it, so it is walked once and nothing else is kept.

use std::collections::BTreeSet;
use std::{fmt, io};

use memchr::memmem;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::arch::AmdId;
use crate::bytes::{Parsed, Unreadable};
use crate::read::codec::Charged;
use crate::read::storage::Expansion;

pub(crate) const PART_PREFIX: &str = "TensileLibrary_";
/// Real trees are about 20 deep.
const DEEPEST_TREE: usize = 128;
/// What file systems allow.
const LONGEST_FILE_NAME: usize = 255;
/// What a name weighs against the expansion limit: it stays in memory for the whole run.
const NAME_WEIGHT: u64 = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    MessagePack,
    /// MessagePack in a zlib stream.
    Zlib,
    Yaml,
}

impl Encoding {
    /// Each with its files' ending, in the order that the libraries try them.
    pub(crate) const ENDINGS: [(Self, &str); 3] =
        [(Self::Zlib, ".dat.zlib"), (Self::MessagePack, ".dat"), (Self::Yaml, ".yaml")];

    /// A logic file's name without its ending, and the encoding which that stands for.
    pub(crate) fn split(name: &str) -> Option<(&str, Self)> {
        let split = |&(encoding, ending)| Some((name.strip_suffix(ending)?, encoding));
        Self::ENDINGS.iter().find_map(split)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Index {
    /// The parts that it loads on demand, without their endings.
    pub(crate) parts: BTreeSet<String>,
    /// The code objects that it names in full.
    pub(crate) code_objects: BTreeSet<String>,
    /// The processors that it has logic for.
    pub(crate) processors: BTreeSet<AmdId>,
}

/// The kinds of kernel that a part uses. Each kind lies in a code object of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Languages {
    pub(crate) assembly: bool,
    pub(crate) source: bool,
}

/// Fails unless the whole file is well formed, as the libraries' own reader does.
pub(crate) fn read_index(
    bytes: &[u8],
    encoding: Encoding,
    expansion: &Expansion<'_>,
) -> Parsed<Index> {
    let mut names = Names { index: Index::default(), expansion };
    let walked = match encoding {
        Encoding::MessagePack => {
            let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
            reader.set_max_depth(DEEPEST_TREE);
            reader.deserialize_map(Root(&mut names))
        }
        Encoding::Zlib => {
            let stream = Charged(flate2::bufread::ZlibDecoder::new(bytes), expansion);
            let mut reader = rmp_serde::Deserializer::new(io::BufReader::new(stream));
            reader.set_max_depth(DEEPEST_TREE);
            reader.deserialize_map(Root(&mut names))
        }
        Encoding::Yaml => {
            let text = str::from_utf8(bytes).map_err(|_| Unreadable::because("it is not text"))?;
            let is_separator = |c: char| c.is_whitespace() || ",{}[]'\"".contains(c);
            text.split(is_separator).try_for_each(|word| names.note(word))?;
            Ok(())
        }
    };
    walked.map_err(|error| format!("truncated or damaged MessagePack ({error})"))?;
    Ok(names.index)
}

/// Searches a part's MessagePack for its solutions' `sourceKernel` flags.
pub(crate) fn languages(part: &[u8]) -> Languages {
    const KEY: &[u8] = b"\xacsourceKernel";
    const FALSE: u8 = 0xc2;
    const TRUE: u8 = 0xc3;
    let mut languages = Languages::default();
    for at in memmem::find_iter(part, KEY) {
        languages.assembly |= part.get(at + KEY.len()) == Some(&FALSE);
        languages.source |= part.get(at + KEY.len()) == Some(&TRUE);
    }
    languages
}

/// Walks any value, and notes the strings in it.
struct Names<'a> {
    index: Index,
    expansion: &'a Expansion<'a>,
}

impl Names<'_> {
    fn note(&mut self, text: &str) -> Result<(), String> {
        let is_new = if text.len() > LONGEST_FILE_NAME {
            false
        } else if text.starts_with("gfx") {
            AmdId::parse(text).is_some_and(|id| self.index.processors.insert(id))
        } else if text.ends_with(".co") {
            self.index.code_objects.insert(text.to_owned())
        } else {
            text.starts_with(PART_PREFIX) && self.index.parts.insert(text.to_owned())
        };
        if is_new { self.expansion.charge(NAME_WEIGHT) } else { Ok(()) }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Names<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<(), D::Error> {
        reader.deserialize_any(self)
    }
}

macro_rules! pass_over {
    ($($method:ident($($value:ty)?)),*) => {
        $(fn $method<E: Error>(self $(, _: $value)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for &mut Names<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    pass_over!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_bytes(&[u8])
    );

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.note(text).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_key_seed(&mut *self)?.is_some() {
            entries.next_value_seed(&mut *self)?;
        }
        Ok(())
    }
}

/// Accepts only a map: nearly any first byte is a whole value of some other type.
struct Root<'n, 'a>(&'n mut Names<'a>);

impl<'de> Visitor<'de> for Root<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<(), A::Error> {
        self.0.visit_map(entries)
    }
}
