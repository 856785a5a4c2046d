//! AOTriton's archives. A release holds gigabytes of tunings of a few kernels behind xz, so unless
//! every byte is needed an archive's first code object speaks for the others.

use super::{Context, Effort, Reader, unnamed};
use crate::arch::Target;
use crate::bytes::{Parsed, Unreadable};
use crate::inventory::{Image, Kind};
use crate::read::bundle::aotriton::{self, Entry};
use crate::read::bundle::{Payload, Stored};
use crate::read::scan::chosen;
use crate::read::scan::containers::admit_images;

impl Reader<'_> {
    pub(super) fn aotriton(&mut self, archive: &[u8], outer: Context<'_>) -> Parsed<()> {
        let first = self.decoded.images.len();
        self.aotriton_images(archive, outer).map_err(|error| error.within("AOTriton archive"))?;
        let stream = &archive[aotriton::HEADER_BYTES..];
        let images = &mut self.decoded.images[first..];
        let total: u64 = images.iter().map(|image| image.bytes).sum();
        let (mut before, mut shared) = (0, 0);
        for image in images {
            before += u128::from(image.bytes);
            let up_to_here = (before * stream.len() as u128 / u128::from(total.max(1))) as u64;
            image.stored_bytes = up_to_here - std::mem::replace(&mut shared, up_to_here);
            image.offset = outer.offset_of(stream);
        }
        Ok(())
    }

    fn aotriton_images(&mut self, archive: &[u8], outer: Context<'_>) -> Parsed<()> {
        let (mut stream, entries) = aotriton::Reader::open(archive, self.decoder)?;
        admit_images(entries.len().saturating_sub(1), self.decoder, &self.options.progress)?;
        let is_for_others = |code| chosen::is_for_others(code, &self.options.only_for);
        if !entries.is_empty()
            && entries.iter().all(|entry| entry.processor.is_some_and(is_for_others))
        {
            self.decoded.effort = Effort::Header;
        }
        if self.needs_every_byte() || !entries.iter().all(|entry| entry.is_variant) {
            for entry in &entries {
                self.code_object(&stream.next(entry.size)?, outer)?;
            }
            return stream.finish();
        }
        let Some((first, others)) = entries.split_first() else { return Ok(()) };
        match first.processor.filter(|_| !self.needs_names()) {
            Some(id) => {
                self.add(unnamed(Target::Gfx(id), Kind::CodeObject), first.size.into(), outer)?
            }
            None => self.code_object(&stream.next(first.size)?, outer)?,
        }
        if let Some(model) = self.decoded.images.last().cloned() {
            self.decoder
                .expansion
                .charge((model.kernels.known().len() * others.len() * 16) as u64)?;
            self.decoded.images.extend(others.iter().map(|entry| variant(&model, entry)));
        }
        Ok(())
    }

    fn code_object(&mut self, bytes: &[u8], outer: Context<'_>) -> Parsed<()> {
        if crate::read::image::kind_of(bytes) != Some(Kind::CodeObject) {
            return Err(Unreadable::because("an entry is no code object"));
        }
        let payload = Payload { stored: Stored::Plain(bytes), label: None, description: None };
        self.payload(&payload, outer.inside(bytes))
    }
}

fn variant(model: &Image, entry: &Entry) -> Image {
    let target = match (entry.processor, model.target) {
        (Some(id), Target::Gfx(same)) if id.processor == same.processor => model.target,
        (Some(id), _) => Target::Gfx(id),
        (None, target) => target,
    };
    Image { target, bytes: entry.size.into(), ..model.clone() }
}
