//! Every format that fatscope finds by its magic number, and where it looks for each.
//!
//! A new wrapper is a file in `bundle` and a row of [`CONTAINERS`].

use crate::bytes::Parsed;
use crate::inventory::{Format, Kind, Role, Runtime};
use crate::read::bundle::{
    Contained, Group, Part, aotriton, clang, compressed, fatbin, gzip, hcf, kpack, offload_binary,
    syclbin, tensorrt,
};
use crate::read::codec::Decoder;
use crate::read::image::{self, nvvm, ptx, spirv};

pub(super) struct Container {
    /// What a problem calls it.
    name: &'static str,
    /// Whether some bytes, perhaps only the first few of a file, start with one.
    opens: fn(&[u8]) -> bool,
    /// Reads the one that some bytes start with.
    read: for<'a> fn(&'a [u8], Decoder<'_>) -> Parsed<Contained<'a>>,
    pub(super) stands: Stands,
    /// It holds one image, and the runtime chooses among all those that lie together.
    pub(super) is_pooled: bool,
    pub(super) in_data: Option<InData>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stands {
    /// End to end with others: in a device-code section, a file or another container.
    InARow,
    /// As a whole file.
    Alone(Format),
    /// Among containers in a section. As a whole file it is a bare image.
    Bare,
    OnlyInData,
}

/// How to find one among a host file's ordinary data.
#[derive(Clone, Copy)]
pub(super) struct InData {
    pub(super) mark: &'static [u8],
    /// Where it starts, given the data and where the mark is. Cheaply rules out most accidents.
    pub(super) start: fn(&[u8], usize) -> Option<usize>,
    pub(super) role: Role,
    pub(super) if_unreadable: IfUnreadable,
}

/// What it means that a promising mark leads to nothing readable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfUnreadable {
    /// The mark is too particular to be an accident.
    Damage,
    LookAlike,
    /// A look-alike that may have taken a walk over all the rest to rule out.
    CostlyLookAlike,
    /// A piece from which the program builds code as it runs.
    Fragment,
}

/// What most rows leave as it is.
const fn row(
    name: &'static str,
    opens: fn(&[u8]) -> bool,
    read: for<'a> fn(&'a [u8], Decoder<'_>) -> Parsed<Contained<'a>>,
    stands: Stands,
) -> Container {
    Container { name, opens, read, stands, is_pooled: false, in_data: None }
}

impl Container {
    const fn in_data(
        self,
        mark: &'static [u8],
        start: fn(&[u8], usize) -> Option<usize>,
        role: Role,
        if_unreadable: IfUnreadable,
    ) -> Self {
        Self { in_data: Some(InData { mark, start, role, if_unreadable }), ..self }
    }

    const fn pooled(self) -> Self {
        Self { is_pooled: true, ..self }
    }

    pub(super) fn read<'a>(&self, bytes: &'a [u8], decoder: Decoder<'_>) -> Parsed<Contained<'a>> {
        (self.read)(bytes, decoder).map_err(|error| error.within(self.name))
    }
}

#[rustfmt::skip]
pub(super) static CONTAINERS: &[Container] = {
    use IfUnreadable::{CostlyLookAlike, Damage, Fragment, LookAlike};
    use Role::{Embedded, Main};
    use Stands::{Alone, Bare, InARow, OnlyInData};
    &[
        row("fat binary", fatbin::opens, fatbin::read, InARow)
            .in_data(fatbin::OPENING, fatbin::start_in_data, Embedded, Damage),
        row("offload bundle", clang::opens, clang::read, InARow)
            .in_data(clang::MAGIC, clang::start_in_data, Main, Damage),
        row("compressed bundle", compressed::opens, compressed::read, InARow)
            .in_data(compressed::MAGIC, compressed::start_in_data, Main, CostlyLookAlike),
        row("OffloadBinary", offload_binary::opens, offload_binary::read, InARow)
            .in_data(offload_binary::MAGIC, offload_binary::start_in_data, Embedded, LookAlike)
            .pooled(),
        row("text bundle", clang::opens_text, clang::read_text, Alone(Format::Bundle)),
        row("SYCLBIN", opens_syclbin, read_syclbin, Alone(Format::Bundle)),
        row("kpack archive", kpack::is_archive, read_kpack, Alone(Format::Kpack)),
        row("AOTriton archive", aotriton::opens, aotriton::read, Alone(Format::Bundle)),
        row("TensorRT engine", tensorrt::opens, tensorrt::read, Alone(Format::Bundle)),
        row("HCF", never, hcf::read, OnlyInData)
            .in_data(hcf::MARKER, hcf::start_in_data, Main, Damage),
        row("image", opens_elf_image, read_elf_image, Bare)
            .in_data(image::ELF_MAGIC, elf_image_in_data, Embedded, LookAlike),
        row("SPIR-V", never, read_spirv, OnlyInData)
            .in_data(spirv::MAGIC, spirv_in_data, Embedded, CostlyLookAlike),
        row("PTX", never, read_ptx, OnlyInData)
            .in_data(ptx::strings::MARK, ptx::strings::start_in_data, Embedded, Fragment),
        row("OptiX-IR", never, read_optix_ir, OnlyInData)
            .in_data(nvvm::MAGIC, optix_ir_in_data, Embedded, LookAlike),
        row("gzip stream", never, gzip::read, OnlyInData)
            .in_data(gzip::MAGIC, gzip::start_in_data, Embedded, Damage),
    ]
};

/// The row for what `bytes` starts with.
pub(super) fn opening(bytes: &[u8]) -> Option<&'static Container> {
    CONTAINERS.iter().find(|container| (container.opens)(bytes))
}

/// The same, among the containers that may lie end to end.
pub(super) fn in_a_row(bytes: &[u8]) -> Option<&'static Container> {
    opening(bytes).filter(|container| container.stands == Stands::InARow)
}

/// How far into `bytes` the first container that may lie end to end with others is.
pub(super) fn find_in_a_row(bytes: &[u8]) -> Option<usize> {
    let rows = CONTAINERS.iter().filter(|container| container.stands == Stands::InARow);
    let mut nearest = None;
    for in_data in rows.filter_map(|container| container.in_data) {
        let before = &bytes[..nearest.unwrap_or(bytes.len())];
        let mut marks = memchr::memmem::find_iter(before, in_data.mark);
        nearest = marks.find_map(|at| (in_data.start)(bytes, at)).or(nearest);
    }
    nearest
}

fn never(_: &[u8]) -> bool {
    false
}

fn opens_syclbin(head: &[u8]) -> bool {
    head.starts_with(syclbin::MAGIC) && head.get(7).is_none_or(|&high| high == 0)
}

fn read_syclbin<'a>(bytes: &'a [u8], _: Decoder<'_>) -> Parsed<Contained<'a>> {
    Ok(Contained::one(Some(Runtime::Sycl), syclbin::parse(bytes)?, bytes.len()))
}

fn read_kpack<'a>(bytes: &'a [u8], _: Decoder<'_>) -> Parsed<Contained<'a>> {
    let group = |(key, parts)| Group { runtime: Some(Runtime::Hip), key: Some(key), parts };
    Ok(Contained {
        groups: kpack::parse(bytes)?.into_iter().map(group).collect(),
        length: bytes.len(),
    })
}

/// Machine code for a GPU, whose ELF headers tell where it ends.
fn opens_elf_image(bytes: &[u8]) -> bool {
    const KINDS: [Kind; 4] = [Kind::Cubin, Kind::CodeObject, Kind::Zebin, Kind::PatchTokens];
    bytes.starts_with(image::ELF_MAGIC)
        && image::kind_of(bytes).is_some_and(|it| KINDS.contains(&it))
}

fn elf_image_in_data(data: &[u8], at: usize) -> Option<usize> {
    opens_elf_image(&data[at..]).then_some(at)
}

fn read_elf_image<'a>(bytes: &'a [u8], _: Decoder<'_>) -> Parsed<Contained<'a>> {
    image::elf_extent(bytes).map(|length| bare(&bytes[..length]))
}

/// Version 1, and a capability first.
fn spirv_in_data(data: &[u8], at: usize) -> Option<usize> {
    matches!(data[at..].first_chunk::<24>()?, [_, _, _, _, _, _, 1, 0, .., 0x11, 0, 2, 0])
        .then_some(at)
}

fn read_spirv<'a>(bytes: &'a [u8], _: Decoder<'_>) -> Parsed<Contained<'a>> {
    spirv::extent(bytes).map(|length| bare(&bytes[..length]))
}

fn read_ptx<'a>(bytes: &'a [u8], _: Decoder<'_>) -> Parsed<Contained<'a>> {
    ptx::strings::extent(bytes).map(|length| bare(&bytes[..length]))
}

fn optix_ir_in_data(data: &[u8], at: usize) -> Option<usize> {
    (nvvm::kind_of(&data[at..]) == Some(Kind::OptixIr)).then_some(at)
}

fn read_optix_ir<'a>(bytes: &'a [u8], _: Decoder<'_>) -> Parsed<Contained<'a>> {
    nvvm::header(bytes).map(bare)
}

fn bare(image: &[u8]) -> Contained<'_> {
    Contained::one(None, vec![Part::plain(image, None)], image.len())
}
