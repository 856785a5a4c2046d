//! Readers of the wrappers around images, one file per format.

pub(crate) mod aotriton;
pub(crate) mod clang;
pub(crate) mod compressed;
pub(crate) mod fatbin;
pub(crate) mod gzip;
pub(crate) mod hcf;
pub(crate) mod kpack;
pub(crate) mod ocloc;
pub(crate) mod offload_binary;
pub(crate) mod sycl;
pub(crate) mod syclbin;
pub(crate) mod tensile;
pub(crate) mod tensorrt;

use crate::arch::Target;
use crate::bytes::{Parsed, Unreadable, leading_zeros};
use crate::inventory::{Naming, Requirements, Runtime};
use crate::read::codec::Packed;
use crate::read::image;

/// What a container holds.
pub(crate) struct Contained<'a> {
    pub(crate) groups: Vec<Group<'a>>,
    /// How many bytes it takes.
    pub(crate) length: usize,
}

/// The parts among which one runtime chooses.
pub(crate) struct Group<'a> {
    /// `None` leaves it to the images' vendor.
    pub(crate) runtime: Option<Runtime>,
    /// The name under which an archive keeps it.
    pub(crate) key: Option<&'a str>,
    pub(crate) parts: Vec<Part<'a>>,
}

impl<'a> Contained<'a> {
    pub(crate) fn one(runtime: Option<Runtime>, parts: Vec<Part<'a>>, length: usize) -> Self {
        Self { groups: vec![Group { runtime, key: None, parts }], length }
    }

    fn by_runtime(
        parts: impl IntoIterator<Item = (Option<Runtime>, Part<'a>)>,
        length: usize,
    ) -> Self {
        let mut groups = Vec::new();
        for (runtime, part) in parts {
            Group::extend(&mut groups, runtime, [part]);
        }
        Self { groups, length }
    }

    pub(crate) fn into_parts(self) -> Vec<Part<'a>> {
        self.groups.into_iter().flat_map(|group| group.parts).collect()
    }
}

impl<'a> Group<'a> {
    /// Adds `parts` to the group for `runtime`, which is made if need be.
    pub(crate) fn extend(
        groups: &mut Vec<Self>,
        runtime: Option<Runtime>,
        parts: impl IntoIterator<Item = Part<'a>>,
    ) {
        match groups.iter_mut().find(|group| group.runtime == runtime) {
            Some(group) => group.parts.extend(parts),
            None => groups.push(Self { runtime, key: None, parts: parts.into_iter().collect() }),
        }
    }
}

/// Some bytes that hold one or more images, found but not yet decoded.
#[derive(Debug)]
pub(crate) enum Part<'a> {
    Cuda(fatbin::Entry<'a>),
    Compressed(compressed::Bundle<'a>),
    Payload(Payload<'a>),
    /// GCC's PTX modules, which its runtime links into one.
    PtxModules(Vec<&'a [u8]>),
    /// A whole AOTriton archive, whose directory is compressed along with its images.
    Aotriton(&'a [u8]),
    /// So many bytes of IR or an engine, which only its own tools can read.
    Opaque(Target, u64),
}

/// An image, or another wrapper; its bytes say which.
#[derive(Debug)]
pub(crate) struct Payload<'a> {
    pub(crate) stored: Stored<'a>,
    /// The target that its wrapper gives it.
    pub(crate) label: Option<Target>,
    pub(crate) description: Option<Box<Description<'a>>>,
}

impl<'a> Part<'a> {
    fn new(stored: Stored<'a>, label: Option<Target>) -> Self {
        Self::Payload(Payload { stored, label, description: None })
    }

    pub(crate) fn plain(bytes: &'a [u8], label: Option<Target>) -> Self {
        Self::new(Stored::Plain(bytes), label)
    }

    pub(crate) fn described(
        stored: Stored<'a>,
        label: Option<Target>,
        description: Description<'a>,
    ) -> Self {
        Self::Payload(Payload { stored, label, description: Some(Box::new(description)) })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Stored<'a> {
    Plain(&'a [u8]),
    Packed(Packed<'a>),
}

impl<'a> Stored<'a> {
    /// The bytes as they lie in the file.
    pub(crate) fn raw(self) -> &'a [u8] {
        match self {
            Self::Plain(bytes) => bytes,
            Self::Packed(packed) => packed.stream,
        }
    }
}

/// What a SYCL runtime's own tables say of a payload.
#[derive(Debug, Default)]
pub(crate) struct Description<'a> {
    pub(crate) kernels: Vec<&'a [u8]>,
    pub(crate) requires: Requirements,
    /// The toolchain's own device library.
    pub(crate) is_support: bool,
    /// Whether it offers device functions to other images.
    pub(crate) exports: bool,
    /// Its place among the binary's descriptors.
    pub(crate) descriptor: Option<u32>,
    pub(crate) alias: Option<Naming>,
}

/// Loaders ignore what a container's sizes leave over. It is damage only if it holds code, which
/// they could then never find.
pub(crate) fn nothing_lost(rest: &[u8]) -> Parsed<()> {
    let rest = &rest[leading_zeros(rest)..];
    let mut marks =
        image::MAGICS.into_iter().chain([fatbin::OPENING, clang::MAGIC, compressed::MAGIC]);
    if !rest.is_empty() && marks.any(|mark| memchr::memmem::find(rest, mark).is_some()) {
        return Err(Unreadable::because("it holds code that its sizes and counts leave out"));
    }
    Ok(())
}

/// Refuses a count that only a damaged wrapper would give, before anything is allocated for it.
fn plausible_count(count: u64) -> Parsed<u64> {
    const MOST_ENTRIES: u64 = 65_536;
    match count {
        ..=MOST_ENTRIES => Ok(count),
        _ => Err(Unreadable::because("it claims an implausible number of entries")),
    }
}
