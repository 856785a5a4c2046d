//! Turns one part into images, decoding no more of it than the scan's depth requires.
//!
//! Nothing here may wait on the thread pool, since decoded bytes hold a share of the budget.

use foldhash::HashSet;

use super::ScanOptions;
use super::containers::{Located, MOST_PROBLEMS, admit_images, bundle_parts, container};
use super::names::NameTable;
use crate::bundle::{
    Description, Part, Payload, Stored, clang, compressed, fatbin, ocloc, syclbin,
};
use crate::bytes::{Fields, Parsed, Unreadable, leading_zeros};
use crate::codec::{Decoder, Packed, Step};
use crate::image::{self, Contents, Kernel, cubin, ptx};
use crate::inventory::{Codec, Depth, Format, Image, Kernels, Kind, Requirements, Role, Runtime};
use crate::target::{Target, Vendor};

/// The deepest real nest is an OffloadBinary, a SYCLBIN, an archive and its zebin.
const DEEPEST_WRAPPER: usize = 6;
/// zstd cannot stop inside a block, so the start of an image this small costs as much as all of it.
const SMALL_IMAGE_BYTES: u64 = 128 << 10;

#[derive(Default)]
pub(super) struct Decoded {
    pub(super) images: Vec<Image>,
    pub(super) problems: Vec<Unreadable>,
    /// Known only once a compressed bundle is opened.
    pub(super) runtime: Option<Runtime>,
}

/// What the wrappers around some bytes have said of them.
#[derive(Clone, Copy, Default)]
struct Context<'a> {
    label: Option<Target>,
    description: Option<&'a Description<'a>>,
    nesting: usize,
}

pub(super) struct Reader<'a> {
    decoder: Decoder<'a>,
    options: &'a ScanOptions,
    names: &'a NameTable,
    unit: &'a Located<'a>,
    format: Format,
    decoded: Decoded,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        decoder: Decoder<'a>,
        options: &'a ScanOptions,
        names: &'a NameTable,
        unit: &'a Located<'a>,
        format: Format,
    ) -> Self {
        Self { decoder, options, names, unit, format, decoded: Decoded::default() }
    }

    pub(super) fn read(mut self, part: &Part<'_>) -> Decoded {
        self.part(part, Context::default());
        self.decoded
    }

    fn needs_names(&self) -> bool {
        self.options.depth >= Depth::Names
    }

    fn is_extracted(&self, target: Target) -> bool {
        self.options.sink.as_ref().is_some_and(|sink| sink.wants(target))
    }

    fn needs_every_byte(&self, target: Target) -> bool {
        self.options.verify || self.options.depth == Depth::Bodies || self.is_extracted(target)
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
        read: impl FnOnce(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        let first = self.decoded.images.len();
        let result = read(self);
        let images = &mut self.decoded.images[first..];
        let total: u128 = images.iter().map(|image| u128::from(image.stored_bytes)).sum();
        let (mut before, mut shared) = (0, 0);
        for image in images {
            before += u128::from(image.stored_bytes);
            let up_to_here =
                (before.saturating_mul(packed.stream.len() as u128) / total.max(1)) as u64;
            image.stored_bytes = up_to_here - std::mem::replace(&mut shared, up_to_here);
            image.codec = image.codec.or(Some(packed.codec));
        }
        result
    }

    fn cuda(&mut self, entry: fatbin::Entry<'_>, outer: Context<'_>) -> Parsed<()> {
        let (header, stored) = (entry.describe()?, entry.stored()?);
        let needs_all = self.needs_every_byte(header.target);
        let skips = entry.is_opaque() || !(needs_all || self.needs_names());
        match stored {
            Stored::Plain(bytes) if skips => {
                self.add_bytes(Contents { image: header, kernels: None }, bytes, outer)
            }
            Stored::Plain(bytes) => self.cuda_image(header, bytes, outer),
            Stored::Packed(packed) => self.out_of(packed, |this| {
                if skips {
                    return this.add(Contents { image: header, kernels: None }, packed.size, outer);
                }
                let is_small = packed.codec == Codec::Zstd && packed.size <= SMALL_IMAGE_BYTES;
                if header.kind == Kind::Cubin && !needs_all && !is_small {
                    let decoder = this.decoder;
                    let read = |start: &[u8]| {
                        Ok(match cubin::read_start(start)? {
                            Step::Done(contents) => Step::Done(this.add(
                                under_header(contents, &header)?,
                                packed.size,
                                outer,
                            )?),
                            Step::Need(more) => Step::Need(more),
                            Step::NeedAll => Step::NeedAll,
                        })
                    };
                    if decoder.start(packed, read)?.is_some() {
                        return Ok(());
                    }
                }
                let bytes = this.decoder.whole(packed)?;
                this.cuda_image(header, &bytes, outer)
            }),
        }
    }

    fn cuda_image(&mut self, header: Image, bytes: &[u8], outer: Context<'_>) -> Parsed<()> {
        if image::kind_of(bytes) != Some(header.kind) {
            return Err(
                format!("it does not hold the {} that its header promises", header.kind).into()
            );
        }
        let contents =
            image::read(bytes, header.kind, None, self.options.depth, self.options.verify)?;
        contents.map_or(Ok(()), |contents| {
            self.add_bytes(under_header(contents, &header)?, bytes, outer)
        })
    }

    fn concatenated(&mut self, entry: fatbin::Entry<'_>, outer: Context<'_>) -> Parsed<()> {
        let members = entry.members()?;
        admit_images(members.len(), self.decoder, &self.options.progress)?;
        let headers: Vec<Image> =
            members.iter().map(|(member, ..)| member.describe()).collect::<Parsed<_>>()?;
        let is_needed = !entry.is_opaque()
            && (self.needs_names()
                || headers.iter().any(|header| self.needs_every_byte(header.target)));
        let read = |this: &mut Self, bytes: Option<&[u8]>| {
            for (header, (member, offset, size)) in headers.into_iter().zip(members) {
                match bytes.filter(|_| !member.is_opaque()) {
                    Some(bytes) => this.cuda_image(header, bytes.slice(offset, size)?, outer)?,
                    None => this.add(Contents { image: header, kernels: None }, size, outer)?,
                }
            }
            Ok(())
        };
        match entry.stored()? {
            Stored::Plain(bytes) => read(self, is_needed.then_some(bytes)),
            Stored::Packed(packed) => self.out_of(packed, |this| {
                let bytes = is_needed.then(|| this.decoder.whole(packed)).transpose()?;
                read(this, bytes.as_deref())
            }),
        }
    }

    fn compressed(&mut self, bundle: &compressed::Bundle<'_>, outer: Context<'_>) -> Parsed<()> {
        let first = self.decoded.images.len();
        let result = self.out_of(bundle.packed, |this| {
            if !this.needs_names() && this.list_table(bundle.packed, outer)? {
                return Ok(());
            }
            let bytes = this.decoder.whole(bundle.packed)?;
            if this.options.verify {
                bundle.check_hash(&bytes)?;
            }
            let entries = match clang::text_comment(&bytes) {
                Some(comment) => clang::parse_text(&bytes, comment)?,
                None => clang::parse(&bytes)?.0,
            };
            let parts = bundle_parts(&entries, &bytes)?;
            this.decoded.runtime = parts.first().and_then(|(runtime, _)| *runtime);
            this.parts(parts.into_iter().map(|(_, part)| part), outer)
        });
        self.decoded.images[first..]
            .iter_mut()
            .for_each(|image| image.bundle_version = Some(bundle.version));
        result
    }

    /// Lists a compressed bundle from its table alone, where its IDs prove what its entries are.
    fn list_table(&mut self, packed: Packed<'_>, outer: Context<'_>) -> Parsed<bool> {
        let is_linked = matches!(self.format, Format::Library | Format::Program);
        let listed = self.decoder.start(packed, |start| {
            let (entries, length) = match clang::table(start) {
                Ok(table) => table,
                Err(_) if start.starts_with(clang::MAGIC) => {
                    return Ok(Step::Need(start.len() * 2));
                }
                Err(_) => return Ok(Step::NeedAll),
            };
            let mut images = Vec::new();
            for (entry, target) in
                entries.iter().filter_map(|entry| Some((entry, entry.id.target()?)))
            {
                let is_machine_code =
                    entry.id.kind() == "hipv4" || (is_linked && entry.id.kind() == "hip");
                if !is_machine_code
                    || !matches!(target, Target::Gfx(_))
                    || entry.size == 0
                    || self.needs_every_byte(target)
                {
                    return Ok(Step::NeedAll);
                }
                images.push((target, entry.size));
            }
            Ok(if length <= packed.size { Step::Done(images) } else { Step::NeedAll })
        })?;
        let Some(listed) = listed else { return Ok(false) };
        admit_images(listed.len().saturating_sub(1), self.decoder, &self.options.progress)?;
        for (target, size) in listed {
            self.add(unnamed(target, Kind::CodeObject), size, outer)?;
        }
        Ok(true)
    }

    fn payload(&mut self, payload: &Payload<'_>, outer: Context<'_>) -> Parsed<()> {
        let context = Context {
            label: payload.label.or(outer.label),
            description: payload.description.as_deref().or(outer.description),
            ..outer
        };
        // A SYCL descriptor lists the same kernels as its SPIR-V, which need not be touched.
        let is_described = context.label == Some(Target::Spir64)
            && payload
                .description
                .as_ref()
                .is_some_and(|description| !description.kernels.is_empty())
            && !self.needs_every_byte(Target::Spir64);
        let spirv = || unnamed(Target::Spir64, Kind::Spirv);
        match payload.stored {
            Stored::Plain(bytes) if is_described && bytes.starts_with(image::spirv::MAGIC) => {
                self.add(spirv(), bytes.len() as u64, context)
            }
            Stored::Plain(bytes) => self.bytes(bytes, context),
            Stored::Packed(packed) => self.out_of(packed, |this| match context.label {
                _ if is_described => this.add(spirv(), packed.size, context),
                Some(label @ Target::Gfx(_))
                    if this.format == Format::Kpack
                        && !this.needs_names()
                        && !this.needs_every_byte(label) =>
                {
                    this.add(unnamed(label, Kind::CodeObject), packed.size, context)
                }
                _ => this.decoder.whole(packed).and_then(|bytes| this.bytes(&bytes, context)),
            }),
        }
    }

    /// An image or another wrapper, told apart by content.
    fn bytes(&mut self, bytes: &[u8], context: Context<'_>) -> Parsed<()> {
        if let Some(kind) = image::kind_of(bytes) {
            let thorough = self.options.verify || self.format == Format::Image;
            self.decoder.expansion.charge(bytes.len() as u64)?;
            let contents = image::read(bytes, kind, context.label, self.options.depth, thorough);
            let contents = contents.map_err(|error| error.within(kind))?;
            return contents.map_or(Ok(()), |contents| self.add_bytes(contents, bytes, context));
        }
        if let Some(parsed) = container(bytes, self.decoder) {
            let (parts, length) = parsed?;
            if length + leading_zeros(&bytes[length..]) < bytes.len() {
                return Err(Unreadable::because("it holds more than its container accounts for"));
            }
            return self.parts(
                parts.into_iter().map(|(_, part)| part),
                Context { label: None, ..context },
            );
        }
        if bytes.starts_with(syclbin::MAGIC) {
            return self.parts(
                syclbin::parse(bytes).map_err(|error| error.within("SYCLBIN"))?.into_iter(),
                context,
            );
        }
        if bytes.starts_with(ocloc::MAGIC)
            && context.label.is_none_or(|label| label.vendor() == Vendor::Intel)
        {
            let (archive, first) = (ocloc::parse(bytes)?, self.decoded.images.len());
            self.parts(
                archive.images.iter().map(|&(label, image)| Part::plain(image, label)),
                context,
            )?;
            self.decoded.images[first..]
                .iter_mut()
                .for_each(|image| image.ir_fallback = archive.has_generic_ir);
            return Ok(());
        }
        self.not_an_image(bytes, context)
    }

    /// Bundles also carry source, assembly, precompiled headers and CPU code.
    fn not_an_image(&mut self, bytes: &[u8], context: Context<'_>) -> Parsed<()> {
        let head = &bytes[..bytes.len().min(4096)];
        let is_text =
            !head.is_empty() && head.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace());
        let is_unlinked = matches!(self.format, Format::Bundle | Format::Object);
        let contents = match context.label {
            Some(label @ Target::Other(_)) => {
                unnamed(label, if is_text { Kind::Unknown } else { Kind::Cpu })
            }
            Some(label) if is_unlinked && (is_text || head.starts_with(b"CPCH")) => {
                unnamed(label, Kind::Unknown)
            }
            // The bundler's stand-in for an input that was empty or missing.
            Some(label) if bytes.len() <= 1 => {
                Contents { kernels: Some(Vec::new()), ..unnamed(label, Kind::Unknown) }
            }
            _ => return Err(Unreadable::unknown("or damaged image format")),
        };
        self.add_bytes(contents, bytes, context)
    }

    /// The modules may name different targets, and run only where the newest does.
    fn ptx_modules(&mut self, modules: &[&[u8]]) -> Parsed<()> {
        let text = modules.join(&b'\n');
        let Some(mut contents) = image::read(&text, Kind::Ptx, None, self.options.depth, true)?
        else {
            return Ok(());
        };
        for (version, arch) in modules.iter().filter_map(|module| ptx::header(module)) {
            contents.image.target = contents.image.target.max(Target::Compute(arch));
            contents.image.version = contents.image.version.max(Some(version));
        }
        self.add_bytes(contents, &text, Context::default())
    }

    fn add_bytes(
        &mut self,
        mut contents: Contents<'_>,
        bytes: &[u8],
        context: Context<'_>,
    ) -> Parsed<()> {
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
        (image.bytes, image.stored_bytes, image.role) = (size, size, self.unit.role);
        let mut requires = Requirements::default();
        let mut kernels = kernels;
        if let Some(description) = context.description {
            requires = description.requires.clone();
            image.device_functions = description.exports;
            image.role = if description.is_support { Role::Support } else { image.role };
            // Only its description tells the kernels of CPU code and of AdaptiveCpp's IR.
            if kernels.is_none() || image.target == Target::Generic {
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
                if self.options.depth == Depth::Bodies
                    && kernels.iter().any(|kernel| kernel.body.is_some())
                {
                    image.bodies =
                        kernels.iter().map(|kernel| kernel.body.unwrap_or_default()).collect();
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

fn unnamed<'a>(target: Target, kind: Kind) -> Contents<'a> {
    Contents { image: Image::new(target, kind), kernels: None }
}

/// The driver picks by the entry's header, and then cannot load another architecture's code.
fn under_header<'a>(mut contents: Contents<'a>, header: &Image) -> Parsed<Contents<'a>> {
    if let (Target::Sm(own), Target::Sm(label)) = (contents.image.target, header.target)
        && own.number != label.number
    {
        return Err(format!("it holds code for {}", contents.image.target).into());
    }
    contents.image.target = header.target;
    Ok(contents)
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
