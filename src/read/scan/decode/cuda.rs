//! The entries of a fat binary, whose headers say enough to list them.

use std::sync::Mutex;

use foldhash::HashMap;

use super::{Context, Effort, Reader};
use crate::arch::{Suffix, Target};
use crate::bytes::{Fields, Parsed};
use crate::inventory::{Codec, Image, Kind, Role};
use crate::read::bundle::{Stored, fatbin};
use crate::read::codec::{Packed, Step};
use crate::read::image::source::Source;
use crate::read::image::{self, Contents, cubin};
use crate::read::scan::containers::admit_images;
use crate::read::storage::lock;

/// zstd cannot stop inside a block, so the start of an image this small costs as much as all of it.
const SMALL_IMAGE_BYTES: u64 = 128 << 10;

const LARGEST_TWIN: u64 = 16 << 10;

/// The compressed images without kernels that a file has shown so far, with their sources. Four in
/// five of cuBLASLt's images repeat one of these, while images with kernels hardly ever repeat.
pub(in crate::read::scan) type Twins = Mutex<HashMap<TwinKey, (Image, Source)>>;

/// All that reading an image depends on.
#[derive(PartialEq, Eq, Hash)]
pub(in crate::read::scan) struct TwinKey {
    target: Target,
    codec: u8,
    size: u64,
    role: Role,
    effort: Effort,
    seeks_source: bool,
    stream: Box<[u8]>,
}

impl Reader<'_> {
    pub(super) fn cuda(&mut self, entry: fatbin::Entry<'_>, outer: Context<'_>) -> Parsed<()> {
        let (header, stored) = (entry.describe()?, entry.stored()?);
        if self.seeks_source {
            self.decoded.source = Source::at_path(entry.identifier());
        }
        let needs_all = self.needs_every_byte();
        let skips = entry.is_opaque() || !(needs_all || self.needs_names());
        match stored {
            Stored::Plain(bytes) if skips => {
                self.add_bytes(Contents { image: header, kernels: None }, bytes, outer)
            }
            Stored::Plain(bytes) => self.cuda_image(header, bytes, outer),
            Stored::Packed(packed) => self.out_of(packed, outer, |this| {
                if skips {
                    return this.add(Contents { image: header, kernels: None }, packed.size, outer);
                }
                if let Some(cubin) = this.layout.early.decoded(packed.stream) {
                    if this.seeks_source && this.decoded.source == Source::Untold {
                        this.decoded.source = cubin.source.clone();
                    }
                    return this.add(under_header(cubin.contents(), &header)?, packed.size, outer);
                }
                let key = this.twin_key(&header, packed);
                if let Some((image, source)) =
                    key.as_ref().and_then(|it| lock(this.twins).get(it).cloned())
                {
                    this.decoder.charge(packed)?;
                    this.decoded.images.push(image);
                    this.decoded.source = source;
                    return Ok(());
                }
                let is_small = packed.codec == Codec::Zstd && packed.size <= SMALL_IMAGE_BYTES;
                if header.kind == Kind::Cubin && !needs_all && !is_small {
                    let (decoder, is_judged) = (this.decoder, this.unit.role != Role::Embedded);
                    // No view shows a spared image, and a copy's functions are already linked.
                    let is_spared_copy =
                        this.decoded.effort < Effort::Whole && this.unit.role == Role::Relocatable;
                    let seek = cubin::Seek {
                        toolkit: is_judged,
                        source: is_judged && this.seeks_source,
                        device_functions: !is_spared_copy,
                    };
                    let mut searched = 0;
                    let read = |start: &[u8]| {
                        Ok(match cubin::read_start(start, seek, &mut searched)? {
                            Step::Done(contents) => {
                                this.seek_source(Kind::Cubin, start);
                                let contents = under_header(contents, &header)?;
                                Step::Done(this.add(contents, packed.size, outer)?)
                            }
                            Step::Need(more) => Step::Need(more),
                            Step::NeedAll => Step::NeedAll,
                        })
                    };
                    if decoder.start(packed, read)?.is_some() {
                        return Ok(());
                    }
                }
                let bytes = this.decoder.whole(packed)?;
                this.cuda_image(header, &bytes, outer.inside(&bytes))?;
                if let (Some(key), [image]) = (key, &this.decoded.images[..])
                    && image.kernels.is_none()
                {
                    lock(this.twins).insert(key, (image.clone(), this.decoded.source.clone()));
                }
                Ok(())
            }),
        }
    }

    /// `None` for an image that is not worth looking for among the [`Twins`].
    fn twin_key(&self, header: &Image, packed: Packed<'_>) -> Option<TwinKey> {
        let is_plain = self.options.sink.is_none()
            && header.kind == Kind::Cubin
            && !header.unlinked
            && self.decoded.source == Source::Untold;
        (is_plain && packed.size <= LARGEST_TWIN).then(|| TwinKey {
            target: header.target,
            codec: packed.codec as u8,
            size: packed.size,
            role: self.unit.role,
            effort: self.decoded.effort,
            seeks_source: self.seeks_source,
            stream: packed.stream.into(),
        })
    }

    fn cuda_image(&mut self, header: Image, bytes: &[u8], outer: Context<'_>) -> Parsed<()> {
        if image::kind_of(bytes) != Some(header.kind) {
            return Err(
                format!("it does not hold the {} that its header promises", header.kind).into()
            );
        }
        let contents = self.read_image(bytes, header.kind, None)?;
        contents.map_or(Ok(()), |contents| {
            self.add_bytes(under_header(contents, &header)?, bytes, outer)
        })
    }

    pub(super) fn concatenated(
        &mut self,
        entry: fatbin::Entry<'_>,
        outer: Context<'_>,
    ) -> Parsed<()> {
        let members = entry.members()?;
        admit_images(members.len(), self.decoder, &self.options.progress)?;
        let headers: Vec<Image> =
            members.iter().map(|(member, ..)| member.describe()).collect::<Parsed<_>>()?;
        let is_needed = !entry.is_opaque() && (self.needs_names() || self.needs_every_byte());
        let read = |this: &mut Self, bytes: Option<&[u8]>, outer: Context<'_>| {
            for (header, (member, offset, size)) in headers.into_iter().zip(members) {
                match bytes.map(|bytes| bytes.slice(offset, size)).transpose()? {
                    Some(bytes) if is_needed && !member.is_opaque() => {
                        this.cuda_image(header, bytes, outer)?;
                    }
                    Some(bytes) => {
                        let image = Image { offset: outer.offset_of(bytes), ..header };
                        this.add(Contents { image, kernels: None }, size, outer)?;
                    }
                    None => this.add(Contents { image: header, kernels: None }, size, outer)?,
                }
            }
            Ok(())
        };
        match entry.stored()? {
            Stored::Plain(bytes) => read(self, Some(bytes), outer),
            Stored::Packed(packed) => self.out_of(packed, outer, |this| {
                let bytes = is_needed.then(|| this.decoder.whole(packed)).transpose()?;
                read(this, bytes.as_deref(), outer.inside(bytes.as_deref().unwrap_or_default()))
            }),
        }
    }
}

/// The driver picks by the entry's header, and then cannot load code that is not for that GPU.
fn under_header<'a>(mut contents: Contents<'a>, header: &Image) -> Parsed<Contents<'a>> {
    if let (Target::Sm(own), Target::Sm(label)) = (contents.image.target, header.target)
        && own.number != label.number
        && !(own.suffix != Suffix::Exact
            && own.number / 10 == label.number / 10
            && own.number < label.number)
    {
        return Err(format!("it holds code for {}", contents.image.target).into());
    }
    contents.image.target = header.target;
    contents.image.unlinked |= header.unlinked;
    Ok(contents)
}
