//! Compressed offload bundles, whose first block holds the table of entries.

use super::{Context, Reader, unnamed};
use crate::arch::Target;
use crate::bytes::Parsed;
use crate::inventory::{Format, Kind};
use crate::read::bundle::{clang, compressed, nothing_lost};
use crate::read::codec::{Packed, Step};
use crate::read::scan::containers::admit_images;

impl Reader<'_> {
    pub(super) fn compressed(
        &mut self,
        bundle: &compressed::Bundle<'_>,
        outer: Context<'_>,
    ) -> Parsed<()> {
        let first = self.decoded.images.len();
        let result = self.out_of(bundle.packed, outer, |this| {
            let is_needed = this.needs_names() || this.needs_every_byte();
            if !is_needed && this.list_table(bundle.packed, outer)? {
                return Ok(());
            }
            let bytes = this.decoder.whole(bundle.packed)?;
            if this.needs_every_byte() {
                bundle.check_hash(&bytes)?;
            }
            let read = if clang::opens_text(&bytes) { clang::read_text } else { clang::read };
            let contained = read(&bytes, this.decoder)?;
            nothing_lost(&bytes[contained.length..])?;
            this.decoded.runtime = contained.groups.first().and_then(|group| group.runtime);
            this.parts(contained.into_parts().into_iter(), outer.inside(&bytes))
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
                if !is_machine_code || !matches!(target, Target::Gfx(_)) || entry.size == 0 {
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
}
