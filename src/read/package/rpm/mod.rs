//! RPM packages: a lead, two headers, and a compressed cpio archive.

mod cpio;
mod header;

use md5::Md5;
use sha2::{Sha256, Sha512};

use self::header::Header;
use super::collect::Collector;
use super::contents;
use super::digest::hex_digest;
use super::fault::{Fault, Result};
use super::node::Node;
use super::stream::Stream;
use crate::bytes::to_text;
use crate::inventory::{Artifact, ArtifactKind};

const LEAD: usize = 96;
/// The byte of the lead that is 1 in a source package.
const LEAD_TYPE: usize = 7;

// Tags of the signature header.
const LONG_SIZE: u32 = 270;
const HEADER_SHA256: u32 = 273;
const SIZE: u32 = 1000;
const MD5: u32 = 1004;
// Tags of the main header.
const NAME: u32 = 1000;
const VERSION: u32 = 1001;
const ARCHITECTURE: u32 = 1022;
const PAYLOAD_DIGEST: u32 = 5092;
const PAYLOAD_DIGEST_ALGORITHM: u32 = 5093;

pub(super) fn visit(node: &Node<'_>, bytes: &[u8]) -> Result<()> {
    let signature = Header::parse(bytes.get(LEAD..).unwrap_or_default())?;
    let signed = bytes.get(LEAD + signature.bytes.len().next_multiple_of(8)..).unwrap_or_default();
    let header = Header::parse(signed)?;
    let payload = &signed[header.bytes.len()..];
    node.label(label(&header, bytes[LEAD_TYPE] == 1));
    let (verified, outcome) = rayon::join(
        || verify(&signature, &header, signed),
        || {
            contents::visit_stream(node, Stream::unwrap(node, payload)?, &|stream, into| {
                cpio::read(stream, into, Some(&header))
            })
        },
    );
    outcome.and(verified)
}

fn label(header: &Header<'_>, is_source: bool) -> Artifact {
    let text = |tag| header.strings(tag).next().map(to_text);
    let mut rpm = Artifact::new(ArtifactKind::Rpm);
    if let (Some(name), Some(version)) = (text(NAME), text(VERSION)) {
        rpm = rpm.of_project(&name, &version);
    }
    match text(ARCHITECTURE) {
        _ if is_source => rpm.for_platform(Artifact::SOURCE),
        Some(architecture) => rpm.for_platform(&architecture),
        None => rpm,
    }
}

/// Reads a cpio archive that is not inside an RPM package.
pub(super) fn cpio<'a>(stream: Stream<'a>, into: &mut Collector<'a, '_>) -> Result<()> {
    cpio::read(stream, into, None)
}

/// `signed` is the main header and the payload.
fn verify(signature: &Header<'_>, header: &Header<'_>, signed: &[u8]) -> Result<()> {
    let mismatch = |part| Err(Fault::damaged(format!("the RPM {part} digest does not match")));
    let stated = signature.numbers(LONG_SIZE).chain(signature.numbers(SIZE)).next();
    if stated.is_some_and(|size| size != signed.len() as u64) {
        return Err(Fault::damaged("the RPM package is not the size that its header says"));
    }
    let digest = signature.strings(HEADER_SHA256).next();
    if digest.is_some_and(|digest| digest != hex_digest::<Sha256>(header.bytes).as_bytes()) {
        return mismatch("header");
    }
    let payload = &signed[header.bytes.len()..];
    let algorithm = header.numbers(PAYLOAD_DIGEST_ALGORITHM).next();
    let matches = match (header.strings(PAYLOAD_DIGEST).next(), algorithm) {
        (Some(digest), None | Some(8)) => digest == hex_digest::<Sha256>(payload).as_bytes(),
        (Some(digest), Some(10)) => digest == hex_digest::<Sha512>(payload).as_bytes(),
        // Older packages have only this.
        _ => signature.binary(MD5).is_none_or(|md5| *md5 == *<Md5 as md5::Digest>::digest(signed)),
    };
    if matches { Ok(()) } else { mismatch("payload") }
}
