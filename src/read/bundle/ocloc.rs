//! The archives in which Intel's offline compiler packs an image per GPU.

use object::read::archive::ArchiveFile;

use super::{Part, plausible_count};
use crate::arch::{IntelIp, Target};
use crate::bytes::{Parsed, to_text};
use crate::inventory::{Image, Naming};
use crate::read::image;

pub(crate) const MAGIC: &[u8] = &object::archive::MAGIC;

pub(crate) struct Archive<'a> {
    members: Vec<Member<'a>>,
    /// IR that the driver compiles when no image fits.
    has_generic_ir: bool,
}

struct Member<'a> {
    label: Option<Target>,
    naming: Naming,
    bytes: &'a [u8],
}

pub(crate) fn parse(bytes: &[u8]) -> Parsed<Archive<'_>> {
    let mut archive = Archive { members: Vec::new(), has_generic_ir: false };
    for member in ArchiveFile::parse(bytes)?.members() {
        let member = member?;
        let (name, data) = (to_text(member.name()), member.data(bytes)?);
        if name == "generic_ir" {
            if data.starts_with(image::ELF_MAGIC) {
                image::elf_extent(data)?;
            }
            archive.has_generic_ir = true;
        } else if !name.starts_with("pad_") {
            // `64.12.60.7` or `64.bmg`: the pointer size, then the device.
            let device = name.split_once('.').map_or("", |(_, device)| device);
            // The driver matches only the start of a name, so `bmg-g21` is found as `bmg` is.
            let family = IntelIp::of_family(device.split(['-', '.']).next().unwrap_or_default());
            archive.members.push(Member {
                label: IntelIp::parse_compiler_name(device).map(Target::IntelGpu),
                naming: if family.is_some() { Naming::Family } else { Naming::Device },
                bytes: data,
            });
            plausible_count(archive.members.len() as u64)?;
        }
    }
    Ok(archive)
}

impl<'a> Archive<'a> {
    pub(crate) fn parts(&self) -> impl ExactSizeIterator<Item = Part<'a>> {
        self.members.iter().map(|member| Part::plain(member.bytes, member.label))
    }

    /// Tells the images read from its parts how the driver finds them.
    pub(crate) fn describe(&self, images: &mut [Image]) {
        for (image, member) in images.iter_mut().zip(&self.members) {
            image.ir_fallback = self.has_generic_ir;
            image.selection.member = Some(member.naming);
        }
    }
}
