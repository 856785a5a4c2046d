//! File names for images: `BINARY.UNIT.IMAGE.TARGET.EXTENSION`, safe on every file system.
//! Units and images count from 0, as in `list --images` and JSON.

use foldhash::HashMap;

use crate::inventory::{Binary, Kind};

/// Leaves room for the rest within the usual limit of 255 bytes, and Windows' for a whole path.
const LONGEST_STEM: usize = 120;
const LONGEST_TARGET: usize = 64;

/// The ticket and file name of each image that has a ticket. A filter changes no name.
pub(super) fn of_images(binaries: &[Binary]) -> Vec<(u32, String)> {
    let (mut files, mut uses) = (Vec::new(), HashMap::default());
    for binary in binaries {
        let mut stem = stem(&binary.path);
        let count = uses.entry(stem.to_ascii_lowercase()).and_modify(|n| *n += 1).or_insert(1);
        if *count > 1 {
            stem = format!("{stem}~{count}");
        }
        for (unit, images) in binary.units.iter().map(|unit| &unit.images).enumerate() {
            for (position, image) in images.iter().enumerate() {
                let Some(ticket) = image.ticket else { continue };
                // With no dot in the target, a name reads only one way from its end.
                let mut target = portable(&image.target.to_string()).replace('.', "_");
                target.truncate(LONGEST_TARGET);
                let extension = extension(image.kind);
                files.push((ticket, format!("{stem}.{unit}.{position}.{target}.{extension}")));
            }
        }
    }
    files
}

/// The file's name, after those of the packages around it.
fn stem(path: &[String]) -> String {
    let names = path.iter().map(|step| match step.rsplit(['/', '\\']).next() {
        Some("-") => "stdin",
        name => name.unwrap_or_default(),
    });
    let whole = portable(&names.collect::<Vec<_>>().join("-"));
    let stem = &whole[whole.len().saturating_sub(LONGEST_STEM)..];
    let first_word = stem.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let word = first_word.trim_end_matches(|last: char| last.is_ascii_digit());
    // It would be hidden, taken for an option, or one of Windows' devices.
    let misleads = stem.starts_with('-')
        || matches!(&*first_word, "" | "con" | "prn" | "aux" | "nul")
        || (first_word.len() == 4 && matches!(word, "com" | "lpt"));
    format!("{}{stem}", if misleads { "_" } else { "" })
}

fn portable(text: &str) -> String {
    let is_safe = |character: char| character.is_ascii_alphanumeric() || "._+-".contains(character);
    text.chars().map(|character| if is_safe(character) { character } else { '_' }).collect()
}

fn extension(kind: Kind) -> &'static str {
    match kind {
        Kind::Cubin => "cubin",
        Kind::Ptx => "ptx",
        Kind::TileIr => "tilebc",
        Kind::OptixIr => "optixir",
        Kind::CodeObject => "hsaco",
        Kind::Bitcode => "bc",
        Kind::Spirv => "spv",
        Kind::Zebin => "zebin",
        Kind::PatchTokens | Kind::Cpu | Kind::LtoIr | Kind::Unknown => "bin",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stems_are_plain_short_and_never_special() {
        let long = "é".repeat(300) + ".so";
        for (path, expected) in [
            (&["dist/x.whl", "x/lib/libx.a", "k.o"][..], "x.whl-libx.a-k.o".to_owned()),
            (&["-", "../../etc/passwd"], "stdin-passwd".to_owned()),
            (&["x.zip", r"..\..\c:d e~2"], "x.zip-c_d_e_2".to_owned()),
            (&[".."], "_..".to_owned()),
            (&["-rf"], "_-rf".to_owned()),
            (&["NUL.so"], "_NUL.so".to_owned()),
            (&["com1"], "_com1".to_owned()),
            (&["com.so"], "com.so".to_owned()),
            (&["\u{1b}[2J\n"], "__2J_".to_owned()),
            (&[&long], "_".repeat(117) + ".so"),
        ] {
            let path: Vec<String> = path.iter().map(|&step| step.to_owned()).collect();
            assert_eq!(stem(&path), expected);
        }
    }
}
