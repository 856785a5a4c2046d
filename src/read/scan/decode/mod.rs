//! Turns one part into images, decoding no more of it than the scan's depth requires.
//!
//! Nothing here may wait on the thread pool, since decoded bytes hold a share of the budget.

mod aotriton;
mod compressed;
mod cuda;
mod payload;

use foldhash::HashSet;

pub(super) use self::cuda::Twins;
use super::ScanOptions;
use super::containers::{Layout, Located, MOST_PROBLEMS, admit_images};
use super::names::NameTable;
use crate::arch::Target;
use crate::bytes::{Parsed, Unreadable};
use crate::inventory::{
    Depth, Format, Hollow, Image, KernelId, Kernels, Kind, Requirements, Role, Runtime,
    SharedStream,
};
use crate::read::bundle::{Description, Part};
use crate::read::codec::{Decoder, Packed};
use crate::read::image::source::Source;
use crate::read::image::{self, Contents, Kernel, cubin, resources};

/// The deepest real nest is an OffloadBinary, a SYCLBIN, an archive and its zebin.
const DEEPEST_WRAPPER: usize = 6;

/// How much of a part is read, within what the scan asks for.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Effort {
    /// No answer rests on it, so its damage is no problem.
    Header,
    Names,
    #[default]
    Whole,
}

#[derive(Default)]
pub(super) struct Decoded {
    pub(super) effort: Effort,
    pub(super) images: Vec<Image>,
    /// The kernels that return and write nothing, but for CUB's, which never does.
    pub(super) hollow: Vec<KernelId>,
    pub(super) problems: Vec<Unreadable>,
    /// Known only once a compressed bundle is opened.
    pub(super) runtime: Option<Runtime>,
    pub(super) source: Source,
}

impl Decoded {
    pub(super) fn kernels(&self) -> impl Iterator<Item = KernelId> {
        self.images.iter().flat_map(|image| image.kernels.known()).copied()
    }
}

/// What the wrappers around some bytes have said of them.
#[derive(Clone, Copy, Default)]
struct Context<'a> {
    label: Option<Target>,
    description: Option<&'a Description<'a>>,
    nesting: usize,
    /// The file, or the decompressed stream that the bytes lie in.
    around: &'a [u8],
}

impl<'a> Context<'a> {
    fn inside(self, expanded: &'a [u8]) -> Self {
        Self { around: expanded, ..self }
    }

    fn offset_of(self, bytes: &[u8]) -> Option<u64> {
        self.around.element_offset(bytes.first()?).map(|offset| offset as u64)
    }
}

pub(super) struct Reader<'a> {
    layout: &'a Layout<'a>,
    decoder: Decoder<'a>,
    options: &'a ScanOptions,
    names: &'a NameTable,
    twins: &'a Twins,
    unit: &'a Located<'a>,
    format: Format,
    /// All the images of a unit have one source, so only one part is searched for it.
    seeks_source: bool,
    decoded: Decoded,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        layout: &'a Layout<'a>,
        options: &'a ScanOptions,
        names: &'a NameTable,
        twins: &'a Twins,
        unit: &'a Located<'a>,
        format: Format,
    ) -> Self {
        Self {
            layout,
            decoder: layout.decoder,
            options,
            names,
            twins,
            unit,
            format,
            seeks_source: false,
            decoded: Decoded::default(),
        }
    }

    pub(super) fn read(mut self, part: &Part<'_>, effort: Effort, seeks_source: bool) -> Decoded {
        self.decoded.effort = effort;
        self.seeks_source = seeks_source && self.needs_names();
        // Nearly every part is one image, and a file can have a million parts.
        self.decoded.images.reserve_exact(1);
        self.part(part, Context::default().inside(self.layout.file));
        if effort == Effort::Header {
            self.decoded.problems.clear();
        }
        Decoded { effort, ..self.decoded }
    }

    /// How much is kept of each image.
    fn depth(&self) -> Depth {
        match self.decoded.effort {
            Effort::Header => Depth::Targets,
            Effort::Names => self.options.depth.min(Depth::Names),
            Effort::Whole => self.options.depth,
        }
    }

    fn needs_names(&self) -> bool {
        self.depth() >= Depth::Names
    }

    fn needs_every_byte(&self) -> bool {
        self.options.verify && self.decoded.effort == Effort::Whole
    }

    /// Whatever is kept of it, an image whose every byte is needed meets every check.
    fn read_image<'b>(
        &self,
        bytes: &'b [u8],
        kind: Kind,
        label: Option<Target>,
    ) -> Parsed<Option<Contents<'b>>> {
        let depth = if self.needs_every_byte() { Depth::Bodies } else { self.depth() };
        let thorough = self.needs_every_byte() || self.format == Format::Image;
        let Some(bodies) = self.layout.early.bodies(bytes).filter(|_| depth == Depth::Bodies)
        else {
            return image::read(bytes, kind, label, depth, thorough);
        };
        let mut contents = image::read(bytes, kind, label, Depth::Names, thorough)?;
        let kernels = contents.iter_mut().flat_map(|it| it.kernels.iter_mut().flatten());
        kernels.zip(bodies).for_each(|(kernel, &body)| kernel.body = Some(body));
        Ok(contents)
    }

    /// An unreadable part is still listed if its wrapper names a target, with unknown kernels.
    fn part(&mut self, part: &Part<'_>, outer: Context<'_>) {
        let first = self.decoded.images.len();
        let (label, result) = match part {
            Part::Cuda(entry) if entry.is_concatenated() => {
                (None, self.concatenated(*entry, outer))
            }
            Part::Cuda(entry) => (entry.describe().ok(), self.cuda(*entry, outer)),
            Part::Compressed(bundle) => (None, self.compressed(bundle, outer)),
            Part::Payload(payload) => (
                payload.label.map(|label| Image::new(label, Kind::Unknown)),
                self.payload(payload, outer),
            ),
            Part::PtxModules(modules) => (None, self.ptx_modules(modules)),
            Part::Aotriton(archive) => (None, self.aotriton(archive, outer)),
            &Part::Opaque(target, size) => {
                (None, self.add(unnamed(target, Kind::Unknown), size, outer))
            }
        };
        let Err(problem) = result else { return };
        let what = label.as_ref().map(|image| format!("{} image", image.target));
        self.decoded.problems.push(match (what, self.format) {
            (None, Format::Image) => problem,
            (what, _) => problem.within(format_args!(
                "{} in the unit at {:#x}",
                what.as_deref().unwrap_or("device code"),
                self.unit.offset
            )),
        });
        if let Some(image) = label.filter(|_| self.decoded.images.len() == first) {
            let kernels = if self.needs_names() { Kernels::Unknown } else { Kernels::NotRead };
            self.decoded.images.push(Image { role: self.unit.role, kernels, ..image });
        }
    }

    fn parts<'p>(
        &mut self,
        parts: impl ExactSizeIterator<Item = Part<'p>>,
        outer: Context<'_>,
    ) -> Parsed<()> {
        if outer.nesting >= DEEPEST_WRAPPER {
            return Err(Unreadable::because("its wrappers are nested too deeply"));
        }
        admit_images(parts.len().saturating_sub(1), self.decoder, &self.options.progress)?;
        for part in parts {
            self.part(&part, Context { nesting: outer.nesting + 1, ..outer });
            if self.decoded.problems.len() > MOST_PROBLEMS {
                break;
            }
        }
        Ok(())
    }

    /// Runs `read`, then shares a stream's size among the images that came out of it.
    fn out_of(
        &mut self,
        packed: Packed<'_>,
        outer: Context<'_>,
        read: impl FnOnce(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        let first = self.decoded.images.len();
        let result = read(self);
        let images = &mut self.decoded.images[first..];
        let total: u128 = images.iter().map(|image| u128::from(image.stored_bytes)).sum();
        let (mut before, mut shared) = (0, 0);
        let (start, is_shared) = (outer.offset_of(packed.stream), images.len() > 1);
        for image in images {
            let inner = std::mem::replace(&mut image.offset, start);
            let is_weighed = is_shared && self.options.depth == Depth::Bodies;
            image.shared = start.zip(inner).filter(|_| is_weighed).map(|(start, offset)| {
                let stream = start..start + packed.stream.len() as u64;
                Box::new(SharedStream { codec: packed.codec, stream, size: packed.size, offset })
            });
            before += u128::from(image.stored_bytes);
            let up_to_here =
                (before.saturating_mul(packed.stream.len() as u128) / total.max(1)) as u64;
            image.stored_bytes = up_to_here - std::mem::replace(&mut shared, up_to_here);
            image.codec = image.codec.or(Some(packed.codec));
        }
        result
    }

    /// `bytes` may be only the start of a cubin.
    fn seek_source(&mut self, kind: Kind, bytes: &[u8]) {
        if !self.seeks_source || self.decoded.source != Source::Untold {
            return;
        }
        if kind == Kind::Cubin {
            self.decoded.source = Source::in_symbols(cubin::string_tables(bytes));
        } else if kind == Kind::Ptx {
            self.decoded.source = Source::in_ptx(bytes);
        }
    }

    fn add_bytes(
        &mut self,
        mut contents: Contents<'_>,
        bytes: &[u8],
        context: Context<'_>,
    ) -> Parsed<()> {
        contents.image.offset = context.offset_of(bytes);
        self.seek_source(contents.image.kind, bytes);
        if self.options.resources && self.needs_every_byte() {
            resources::attach(&mut contents, bytes)?;
        }
        if let Some(sink) =
            self.options.sink.as_ref().filter(|sink| sink.wants(contents.image.target))
        {
            contents.image.ticket = Some(sink.keep(&contents.image, bytes)?);
        }
        self.add(contents, bytes.len() as u64, context)
    }

    fn add(
        &mut self,
        Contents { mut image, kernels }: Contents<'_>,
        size: u64,
        context: Context<'_>,
    ) -> Parsed<()> {
        self.decoder.admit(size)?;
        (image.bytes, image.stored_bytes, image.role) = (size, size, self.unit.role);
        let mut requires = *image.requires.take().unwrap_or_default();
        let mut kernels = kernels;
        if let Some(description) = context.description {
            requires = description.requires.clone();
            image.device_functions = description.exports;
            image.selection.descriptor = description.descriptor;
            image.selection.alias = description.alias;
            image.role = if description.is_support { Role::Support } else { image.role };
            // Only its description tells the kernels of CPU code and of AdaptiveCpp's IR.
            if self.needs_names() && (kernels.is_none() || image.target == Target::Generic) {
                kernels = Some(description.kernels.iter().copied().map(Kernel::named).collect());
            }
        }
        match kernels {
            _ if !self.needs_names() => image.device_functions = false,
            None => image.kernels = Kernels::Unknown,
            Some(mut kernels) => {
                if self.unit.runtime == Some(Runtime::Sycl) {
                    drop_offset_twins(&mut kernels);
                }
                self.decoder.expansion.charge(kernels.len() as u64 * 16)?;
                let ids = kernels.iter().map(|kernel| self.names.intern(kernel.name, self.decoder));
                let ids: Box<[_]> = ids.collect::<Parsed<_>>()?;
                let foreign =
                    kernels.iter().zip(&ids).filter(|(kernel, _)| kernel.foreign_wavefront);
                requires.foreign_wavefront = foreign.map(|(_, &id)| id).collect();
                if self.depth() == Depth::Bodies && kernels.iter().any(|it| it.body.is_some()) {
                    image.bodies = kernels.iter().map(|it| it.body.unwrap_or_default()).collect();
                    let hollow =
                        kernels.iter().zip(&ids).filter(|(kernel, _)| needs_comparing(kernel));
                    self.decoded.hollow.extend(hollow.map(|(_, &id)| id));
                }
                image.device_functions &= ids.is_empty();
                image.kernels = Kernels::Known(ids);
            }
        }
        image.requires = (requires != Requirements::default()).then(|| Box::new(requires));
        self.decoded.images.push(image);
        Ok(())
    }
}

/// One that always traps is a stub whatever the other images do.
fn needs_comparing(kernel: &Kernel<'_>) -> bool {
    kernel.body.is_some_and(|body| matches!(body.hollow, Some(Hollow::Empty | Hollow::Print)))
        && !kernel.name.ends_with(b"11EmptyKernelIvEEvv")
}

fn unnamed<'a>(target: Target, kind: Kind) -> Contents<'a> {
    Contents { image: Image::new(target, kind), kernels: None }
}

/// DPC++ gives NVIDIA and AMD kernels a twin for launches with a global offset.
fn drop_offset_twins(kernels: &mut Vec<Kernel<'_>>) {
    const SUFFIX: &[u8] = b"_with_offset";
    if kernels.iter().any(|kernel| kernel.name.ends_with(SUFFIX)) {
        let names: HashSet<&[u8]> = kernels.iter().map(|kernel| kernel.name).collect();
        kernels.retain(|kernel| {
            !kernel.name.strip_suffix(SUFFIX).is_some_and(|twin| names.contains(twin))
        });
    }
}
