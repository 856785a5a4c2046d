//! What a file is, from its first bytes. Names only decide whether an oddity is worth reporting.

use super::codec::Codec;
use crate::read::bundle::gzip;
use crate::read::paths::file_name;

/// How many leading bytes `Visitor::wants` is shown, unless the file is shorter.
pub(super) const HEAD_BYTES: usize = 4096;
pub(super) const TAR_BLOCK: usize = 512;
const CHECKSUM: std::ops::Range<usize> = 148..156;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Zip,
    Tar,
    Ar,
    ThinAr,
    Rpm,
    Cpio,
    SquashFs,
    Sif,
    Compressed(Codec),
    UnsupportedArchive(&'static str),
    UnsupportedCodec(&'static str),
}

const MAGICS: &[(&[u8], Format)] = &[
    (b"PK\x03\x04", Format::Zip),
    (b"PK\x05\x06", Format::Zip),
    (&object::archive::MAGIC, Format::Ar),
    (&object::archive::THIN_MAGIC, Format::ThinAr),
    (b"\xed\xab\xee\xdb", Format::Rpm),
    (gzip::MAGIC, Format::Compressed(Codec::Gzip)),
    (b"\xfd7zXZ\0", Format::Compressed(Codec::Xz)),
    (b"\x28\xb5\x2f\xfd", Format::Compressed(Codec::Zstd)),
    (b"PK\x07\x08PK", Format::UnsupportedArchive("a split zip archive")),
    (b"7z\xbc\xaf\x27\x1c", Format::UnsupportedArchive("a 7z archive")),
    (b"Rar!\x1a\x07", Format::UnsupportedArchive("a RAR archive")),
    (b"MSCF\0\0\0\0", Format::UnsupportedArchive("a cabinet archive")),
    (b"xar!\0\x1c", Format::UnsupportedArchive("a xar archive")),
    (b"<bigaf>\n", Format::UnsupportedArchive("an AIX archive")),
    (b"\x04\x22\x4d\x18", Format::UnsupportedCodec("LZ4 compression")),
    (b"\x02\x21\x4c\x18", Format::UnsupportedCodec("LZ4 compression")),
    (b"LZIP\x01", Format::UnsupportedCodec("lzip compression")),
    (b"\x89LZO\0", Format::UnsupportedCodec("LZO compression")),
    (b"\x1f\x9d\x90", Format::UnsupportedCodec("`compress` compression")),
];

pub(super) const DOCKER_MANIFEST: &str = "manifest.json";
pub(super) const OCI_MARKER: &str = "oci-layout";
pub(super) const OCI_INDEX: &str = "index.json";
pub(super) const WHITEOUT: &str = ".wh.";
pub(super) const OPAQUE_WHITEOUT: &str = ".wh..wh..opq";
const LONGEST_IMAGE_PART: usize = 4096;

const TAR_ENDINGS: &[&str] = &["tar", "tgz", "txz", "tbz2", "tzst"];
const ZIP_ENDINGS: &[&str] = &["zip", "jar"];
const RELEASE_ENDINGS: &[&str] =
    &["whl", "nupkg", "conda", "deb", "rpm", "sqsh", "sqfs", "squashfs", "appimage"];
/// Packages with endings that other programs use too.
const OTHER_PACKAGE_ENDINGS: &[&str] = &["msi", "iso", "sif"];
const CODEC_ENDINGS: &[&str] = &["gz", "xz", "zst", "bz2", "lz4", "lz", "lzma", "lzo", "z"];
/// Nothing else has these endings.
const OWN_ENDINGS: &[&str] =
    &["so", "dll", "pyd", "cubin", "fatbin", "hsaco", "hipfb", "kpack", "syclbin", "zebin"];
/// Other programs' texts have these too.
const IMAGE_ENDINGS: &[&str] = &["ptx", "co", "spv"];
/// Other programs' data have these too.
const SHARED_ENDINGS: &[&str] = &["a", "lib", "o", "obj", "exe", "bc", "hcf"];

pub(super) fn format(head: &[u8]) -> Option<Format> {
    // First, since a tar starts with a member's name, which may spell any magic.
    if is_tar_header(head) {
        return Some(Format::Tar);
    }
    if let Some(&(_, format)) = MAGICS.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Some(format);
    }
    let is_hex = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
    match head {
        [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
            if [b"1AY&SY", b"\x17rE8P\x90"].iter().any(|magic| agree(rest, *magic)) =>
        {
            Some(Format::Compressed(Codec::Bzip2))
        }
        // A skippable frame, with which `pzstd` begins.
        [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Format::Compressed(Codec::Zstd)),
        [b'0', b'7', b'0', b'7', b'0', b'1' | b'2', rest @ ..]
            if rest.get(..104).is_some_and(is_hex) =>
        {
            Some(Format::Cpio)
        }
        [b'h', b's', b'q', b's', ..] if head.get(28..30) == Some(&[4, 0]) => Some(Format::SquashFs),
        [0x5d, 0, 0, _, _, 0xff, 0xff, 0xff, 0xff, ..] => {
            Some(Format::UnsupportedCodec("LZMA compression"))
        }
        _ if head.get(32..41) == Some(b"SIF_MAGIC") => Some(Format::Sif),
        _ if is_broken_tar_header(head) => Some(Format::Tar),
        _ => None,
    }
}

pub(super) fn head_of(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(HEAD_BYTES)]
}

pub(super) fn is_tar_header(head: &[u8]) -> bool {
    let Some(block) = head.get(..TAR_BLOCK) else { return false };
    // Parsed here because this runs on every file, and `Header::cksum` formats its errors.
    let digits = block[CHECKSUM].split(|&byte| byte == 0).next().unwrap_or_default();
    let digits = std::str::from_utf8(digits.trim_ascii()).unwrap_or_default();
    let Ok(stored) = i32::from_str_radix(digits, 8) else { return false };
    let summed = || block[..CHECKSUM.start].iter().chain(&[b' '; 8]).chain(&block[CHECKSUM.end..]);
    // Some old programs summed signed bytes.
    stored == summed().map(|&byte| i32::from(byte)).sum::<i32>()
        || stored == summed().map(|&byte| i32::from(byte as i8)).sum::<i32>()
}

/// Whether this starts like a header that was damaged or cut short.
fn is_broken_tar_header(head: &[u8]) -> bool {
    if matches!(head.get(257..263), Some(b"ustar\0")) || head.get(257..265) == Some(b"ustar  \0") {
        return true;
    }
    // The mode, owner and group of any tar, after a name.
    let is_number = |field: &[u8]| {
        matches!(field, [digits @ .., b'0'..=b'7' | b' ', 0]
            if digits.iter().all(|byte| matches!(byte, b'0'..=b'7' | b' ')))
    };
    head.get(100..124).is_some_and(|fields| fields.chunks(8).all(is_number))
        && !head[0].is_ascii_control()
        && head[99] == 0
}

/// Its mark lies past the head, so this takes the whole file.
pub(super) fn is_iso(bytes: &[u8]) -> bool {
    bytes
        .get(0x8000..0x8006)
        .is_some_and(|mark| matches!(mark, [0..=2, b'C', b'D', b'0', b'0', b'1']))
}

/// Whether the shorter is the start of the longer.
fn agree(left: &[u8], right: &[u8]) -> bool {
    left.iter().zip(right).all(|(left, right)| left == right)
}

/// Whether these are the first bytes of some package's magic number, and no more.
pub(super) fn is_start_of_magic(bytes: &[u8]) -> bool {
    let others: [&[u8]; 2] = [b"BZh", b"070701"];
    MAGICS.iter().map(|(magic, _)| *magic).chain(others).any(|magic| magic.starts_with(bytes))
}

/// The parts of a file name after each dot, last first, in lower case and without compression.
/// Hidden files have none: `._x.jar` and `.wh.x.jar` only say something about `x.jar`.
fn endings(name: &str) -> impl Iterator<Item = String> {
    let base = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let endings = base.split_once('.').filter(|(stem, _)| !stem.is_empty()).unwrap_or_default().1;
    let endings = endings.rsplit('.').map(str::to_ascii_lowercase);
    endings.skip_while(|ending| CODEC_ENDINGS.contains(&ending.as_str()))
}

pub(super) fn ends_in(name: &str, known: &[&[&str]]) -> bool {
    endings(name).next().is_some_and(|ending| known.iter().any(|list| list.contains(&&*ending)))
}

fn ends_before_version_in(name: &str, known: &[&[&str]]) -> bool {
    let is_version = |ending: &String| ending.starts_with(|letter: char| letter.is_ascii_digit());
    let ending = endings(name).find(|ending| !is_version(ending));
    ending.is_some_and(|ending| known.iter().any(|list| list.contains(&&*ending)))
}

pub(super) fn named_like_tar(name: &str) -> bool {
    ends_in(name, &[TAR_ENDINGS])
}

pub(super) fn named_like_package(name: &str) -> bool {
    ends_in(name, &[TAR_ENDINGS, ZIP_ENDINGS, RELEASE_ENDINGS, OTHER_PACKAGE_ENDINGS])
}

pub(super) fn named_like_binary(name: &str) -> bool {
    ends_before_version_in(name, &[OWN_ENDINGS, IMAGE_ENDINGS, SHARED_ENDINGS])
}

pub(super) fn named_only_like_code(name: &str) -> bool {
    ends_before_version_in(name, &[OWN_ENDINGS]) || ends_in(name, &[&["whl", "nupkg"]])
}

pub(super) fn named_like_code_unless_text(name: &str) -> bool {
    ends_before_version_in(name, &[OWN_ENDINGS, IMAGE_ENDINGS])
        || ends_in(name, &[TAR_ENDINGS, ZIP_ENDINGS, RELEASE_ENDINGS])
        || (ends_in(name, &[&["a", "bc"]]) && file_name(name).starts_with("lib"))
}

pub(super) fn named_like_code(name: &str) -> bool {
    named_like_binary(name) || named_like_package(name)
}

/// Whether the name is one that builds give their products, unlike a plain zip or tar.
pub(super) fn named_like_release(name: &str) -> bool {
    named_like_binary(name) || ends_in(name, &[RELEASE_ENDINGS])
}

/// Whether a path runs through a folder in which projects keep archives broken on purpose.
pub(super) fn lies_among_tests(path: &str) -> bool {
    path.rsplit(['/', '\\']).skip(1).any(|folder| {
        matches!(folder, "test" | "tests" | "test-data" | "test_data" | "fixtures")
            || folder.ends_with("testdata")
    })
}

/// Whether a file of this name may make its folder an image.
pub(super) fn is_image_marker(base_name: &str) -> bool {
    base_name == OCI_MARKER || base_name == DOCKER_MANIFEST
}

/// Whether a member may turn out to be part of an image, whose manifest often comes last.
pub(super) fn may_be_image_part(name: &str) -> bool {
    if name.len() > LONGEST_IMAGE_PART {
        return false;
    }
    let base = name.rsplit('/').next().unwrap_or(name);
    let has_digest =
        name.split(|letter: char| !letter.is_ascii_hexdigit()).any(|run| run.len() >= 64);
    let is_layer = base.ends_with(".tar") || base.contains(".tar.") || base.ends_with(".tgz");
    is_image_marker(base) || base == OCI_INDEX || base == "config.json" || has_digest || is_layer
}
