//! The name of the source file, as NVIDIA's compiler leaves it in device code.
//!
//! nvcc gives each translation unit a module ID such as `e7da084a_10_sampler_cu_413dca94`: a hash,
//! the length of the file's name, and that name with `_` for every other sign. It becomes part of
//! whatever has internal linkage, even if that is declared in a header.

use std::sync::LazyLock;

use memchr::{memchr, memmem};

use crate::bytes::to_text;
use crate::search::Literals;

/// What precedes a module ID in a symbol.
const ID_PREFIXES: [&[u8]; 3] = [b"_INTERNAL_", b"_GLOBAL__N_", b"__nv_static_"];
const SOURCE_EXTENSIONS: [&str; 9] = ["cu", "hip", "cpp", "cc", "cxx", "c", "C", "c++", "cuf"];
const LONGEST_PATH: usize = 4096;
const LONGEST_NAME: usize = 255;
/// How much of each end of PTX is searched. Its `.file` lines are at one or the other.
const PTX_END_BYTES: usize = 64 << 10;

/// What some evidence says of a unit's source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Source {
    #[default]
    Untold,
    /// The file's name as it was.
    Exact(String),
    /// From a module ID, in which `my-fft.v2.cu` reads `my_fft_v2.cu`.
    Flattened(String),
    /// A device link of several files.
    Several,
}

impl Source {
    /// The last step of `path`, if that is named like a source file, and not a header or object.
    pub(crate) fn at_path(path: &[u8]) -> Self {
        let path = to_text(path.trim_ascii());
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        let is_source = name.len() <= LONGEST_NAME
            && name.rsplit_once('.').is_some_and(|(_, end)| SOURCE_EXTENSIONS.contains(&end));
        if is_source { Self::Exact(name.to_owned()) } else { Self::Untold }
    }

    /// From a module ID, which may start with `_` and have anything after it.
    pub(crate) fn in_module_id(id: &[u8]) -> Self {
        flattened_name(id).and_then(with_extension).map_or(Self::Untold, Self::Flattened)
    }

    /// From the module IDs in a cubin's string tables.
    pub(crate) fn in_symbols(names: &[u8]) -> Self {
        let mut names = flattened_names(names);
        let Some(first) = names.next() else { return Self::Untold };
        if names.any(|other| other != first) {
            return Self::Several;
        }
        with_extension(first).map_or(Self::Untold, Self::Flattened)
    }

    /// From PTX, which is never the work of a device link.
    pub(crate) fn in_ptx(text: &[u8]) -> Self {
        // Variables and the first kernel come first.
        let by_id =
            flattened_names(&text[..text.len().min(PTX_END_BYTES)]).next().and_then(with_extension);
        by_id.map_or_else(|| in_file_lines(text), Self::Flattened)
    }

    /// This, unless `other` tells more.
    pub(crate) fn or(self, other: Self) -> Self {
        match (&self, &other) {
            (Self::Untold, _) | (Self::Flattened(_), Self::Exact(_)) | (_, Self::Several) => other,
            _ => self,
        }
    }
}

fn flattened_names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    static PREFIXES: LazyLock<Literals> = LazyLock::new(|| Literals::new(&ID_PREFIXES));
    PREFIXES.find_iter(text).filter_map(move |prefix| {
        let rest = &text[prefix.end()..];
        // `__nv_static_` is followed by the ID's own length.
        let after_length = number(rest).map(|(_, id)| id).filter(|id| id.starts_with(b"_"));
        flattened_name(after_length.unwrap_or(rest))
    })
}

/// The name in `[_]HASH_LENGTH_NAME_...`, or in `LENGTH_NAME_...` as before CUDA 11.3.
fn flattened_name(id: &[u8]) -> Option<&[u8]> {
    let id = id.strip_prefix(b"_").unwrap_or(id);
    let id = match id.split_at_checked(8) {
        Some((hash, [b'_', rest @ ..])) if hash.iter().all(u8::is_ascii_hexdigit) => rest,
        _ => id,
    };
    let (length, rest) = number(id)?;
    let (name, after) = rest.split_at_checked(length)?;
    let is_flat = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (is_flat && after.starts_with(b"_")).then_some(name)
}

/// The length that `text` starts with, and what follows its `_`.
fn number(text: &[u8]) -> Option<(usize, &[u8])> {
    let digits = text.iter().take(3).take_while(|byte| byte.is_ascii_digit()).count();
    let length = to_text(&text[..digits]).parse().ok().filter(|&it| it <= LONGEST_NAME)?;
    Some((length, text[digits..].strip_prefix(b"_")?))
}

fn with_extension(flattened: &[u8]) -> Option<String> {
    let flattened = to_text(flattened);
    // Old toolkits name the preprocessed file: `tmpxft_PID_00000000_7_NAME[_compute_75]_cpp1_ii`.
    if let Some(temporary) = flattened.strip_suffix("_cpp1_ii") {
        let stem = temporary.strip_prefix("tmpxft_")?.splitn(4, '_').nth(3)?;
        return Some(format!("{}.cu", without_architecture(stem, "_compute_")));
    }
    let (stem, extension) = flattened.rsplit_once('_')?;
    SOURCE_EXTENSIONS.contains(&extension).then(|| format!("{stem}.{extension}"))
}

/// The name of one of nvcc's temporary files, less the virtual architecture that ends it.
pub(crate) fn without_architecture<'a>(stem: &'a str, mark: &str) -> &'a str {
    let is_architecture = |text: &str| text.trim_end_matches(['a', 'f']).parse::<u32>().is_ok();
    stem.rsplit_once(mark).filter(|(_, rest)| is_architecture(rest)).map_or(stem, |(stem, _)| stem)
}

/// `.file` lines also name headers, and any source that another includes.
fn in_file_lines(text: &[u8]) -> Source {
    let start = &text[..text.len().min(PTX_END_BYTES)];
    let end = &text[text.len().saturating_sub(PTX_END_BYTES)..];
    let mut found = Source::Untold;
    let after_directives = [start, end].into_iter().flat_map(|text| {
        memmem::find_iter(text, b".file")
            .map(move |at| &text[at..text.len().min(at + LONGEST_PATH)])
    });
    for rest in after_directives {
        let operands = &rest[..memchr(b'\n', rest).unwrap_or(rest.len())];
        match Source::at_path(operands.split(|&byte| byte == b'"').nth(1).unwrap_or_default()) {
            Source::Untold => {}
            source if found == Source::Untold || found == source => found = source,
            _ => return Source::Untold,
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_module_id_names_its_file() {
        for (symbols, name) in [
            ("_ZN41_INTERNAL_0616da11_10_sampler_cu_83dab9b34cuda3std5beginE", "sampler.cu"),
            ("_ZN40_GLOBAL__N__e1cc7a35_9_c3x_2_cpp_48d786e64gemmEv", "c3x_2.cpp"),
            ("__nv_static_28__750dab25_7_fill_cu_274ff36a__Z5scale", "fill.cu"),
            ("_GLOBAL__N__50_tmpxft_00001f2e_00000000_7_Sort_compute_75_cpp1_ii_9a", "Sort.cu"),
        ] {
            assert_eq!(Source::in_symbols(symbols.as_bytes()), Source::Flattened(name.into()));
        }
        assert_eq!(Source::in_symbols(b"_ZN12_GLOBAL__N_14fillEv"), Source::Untold);
    }

    #[test]
    fn a_link_of_two_files_has_no_single_source() {
        let symbols = b"_INTERNAL_0616da11_4_a_cu_83dab9b3\0_GLOBAL__N__0616da12_4_b_cu_83dab9b3";
        assert_eq!(Source::in_symbols(symbols), Source::Several);
    }

    #[test]
    fn a_header_is_not_the_source() {
        let header = "\t.file\t1 \"/usr/include/cub/reduce.cuh\"\n";
        assert_eq!(Source::in_ptx(header.as_bytes()), Source::Untold);
        let both = format!("{header}\t.file\t2 \"C:\\\\src\\\\my-sum.cu\", 0, 0\n");
        assert_eq!(Source::in_ptx(both.as_bytes()), Source::Exact("my-sum.cu".into()));
    }
}
