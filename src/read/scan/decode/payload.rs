//! Payloads that only their own bytes identify.

use super::{Context, Reader, unnamed};
use crate::arch::{Target, Vendor};
use crate::bytes::{Parsed, Unreadable};
use crate::inventory::{Format, Kind};
use crate::read::bundle::{Payload, Stored, nothing_lost, ocloc};
use crate::read::image::{self, Contents, listing, ptx};
use crate::read::scan::table::{self, Stands};

impl Reader<'_> {
    pub(super) fn payload(&mut self, payload: &Payload<'_>, outer: Context<'_>) -> Parsed<()> {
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
            && !self.needs_every_byte();
        let spirv = || unnamed(Target::Spir64, Kind::Spirv);
        match payload.stored {
            Stored::Plain(bytes) if is_described && bytes.starts_with(image::spirv::MAGIC) => {
                self.add_bytes(spirv(), bytes, context)
            }
            Stored::Plain(bytes) => self.bytes(bytes, context),
            Stored::Packed(packed) => self.out_of(packed, outer, |this| match context.label {
                _ if is_described => this.add(spirv(), packed.size, context),
                Some(label @ Target::Gfx(_))
                    if this.format == Format::Kpack
                        && !this.needs_names()
                        && !this.needs_every_byte() =>
                {
                    this.add(unnamed(label, Kind::CodeObject), packed.size, context)
                }
                _ => {
                    let bytes = this.decoder.whole(packed)?;
                    this.bytes(&bytes, context.inside(&bytes))
                }
            }),
        }
    }

    /// An image or another wrapper, told apart by content.
    fn bytes(&mut self, bytes: &[u8], context: Context<'_>) -> Parsed<()> {
        // Any number of entries can point at the same bytes.
        self.decoder.expansion.charge(bytes.len() as u64)?;
        if let Some(kind) = image::kind_of(bytes) {
            let contents = self.read_image(bytes, kind, context.label);
            let contents = contents.map_err(|error| error.within(kind))?;
            return contents.map_or(Ok(()), |contents| self.add_bytes(contents, bytes, context));
        }
        if let Some(container) = table::opening(bytes) {
            let contained = container.read(bytes, self.decoder)?;
            nothing_lost(&bytes[contained.length..])?;
            let label = context.label.filter(|_| container.stands != Stands::InARow);
            return self.parts(contained.into_parts().into_iter(), Context { label, ..context });
        }
        if bytes.starts_with(ocloc::MAGIC)
            && context.label.is_none_or(|label| label.vendor() == Vendor::Intel)
        {
            let (archive, first) = (ocloc::parse(bytes)?, self.decoded.images.len());
            self.parts(archive.parts(), context)?;
            archive.describe(&mut self.decoded.images[first..]);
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
                Contents { kernels: listing::kernels(bytes), ..unnamed(label, Kind::Unknown) }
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
    pub(super) fn ptx_modules(&mut self, modules: &[&[u8]]) -> Parsed<()> {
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
}
