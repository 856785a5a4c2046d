//! TensorRT's engines. Their layout is not published, so one is only recognised.

use super::{Contained, Part};
use crate::arch::Target;
use crate::bytes::{Fields, Parsed};
use crate::inventory::Runtime;
use crate::read::codec::Decoder;

/// Ultralytics puts a length and so much JSON in front.
pub(crate) fn opens(head: &[u8]) -> bool {
    let is_engine = |at| matches!(head.array(at), Ok([b'f' | b'p', b't', b'r', b't', _, _, 0, 0]));
    is_engine(0)
        || matches!(head.u32_at(0), Ok(json) if head[4..].starts_with(b"{") && is_engine(4 + u64::from(json)))
}

pub(crate) fn read<'a>(bytes: &'a [u8], _: Decoder<'_>) -> Parsed<Contained<'a>> {
    let engine = Part::Opaque(Target::tensorrt(), bytes.len() as u64);
    Ok(Contained::one(Some(Runtime::Cuda), vec![engine], bytes.len()))
}
