//! `list --format uri`: where each image lies, as `roc-obj-ls` prints it and ROCm's tools take it.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::text::plain;
use crate::inventory::{Binary, Image, Inventory, Problem};
use crate::numbers::counted;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-').remove(b'~');

/// `None` unless the image is a plain run of bytes in a file on the disk.
fn uri(binary: &Binary, image: &Image) -> Option<String> {
    let [file] = &binary.path[..] else { return None };
    let is_plain = file != "-" && image.codec.is_none() && image.bytes > 0;
    let (file, offset) = (utf8_percent_encode(file, ESCAPED), image.offset.filter(|_| is_plain)?);
    Some(format!("file://{file}#offset={offset}&size={}", image.bytes))
}

/// A line of unit, target and URI for each image that has a URI.
pub(super) fn write(out: &mut dyn Write, inventory: &Inventory) -> io::Result<()> {
    for binary in &inventory.binaries {
        for (number, unit) in binary.units.iter().enumerate() {
            for image in &unit.images {
                let Some(uri) = uri(binary, image) else { continue };
                writeln!(out, "{number:<7} {:<24} {uri}", plain(&image.target.to_string()))?;
            }
        }
    }
    Ok(())
}

/// Says how many images have none.
pub(super) fn remark(inventory: &Inventory) -> Option<Problem> {
    let lacking = |binary: &Binary| binary.images().filter(|it| uri(binary, it).is_none()).count();
    let count = inventory.binaries.iter().map(lacking).sum();
    (count > 0).then(|| Problem {
        path: Vec::new(),
        message: format!(
            "no URI for {}: what is compressed or packed needs `fatscope extract`",
            counted(count, "image")
        ),
    })
}
