//! Reads a large library's cubins while the library is being inflated.
//!
//! Cubins are most of a library, and giving them pages in a temporary file is a quarter of a check.
//! So what we ask of them is found now, and their bytes are left as holes of zeros.
//!
//! - Of an uncompressed cubin only the code is left out, and each kernel's `Body` is kept. The rest
//!   is stored, and read later like any other.
//! - A compressed cubin is decoded if the scan is sure to need all of it, and its whole stream is left
//!   out. Before ABI 8 a device link's cubin does not show that it is one, so its stream may prove to
//!   be needed after all, and then the library is inflated again.
//!
//! The section table comes last, so until then an entry is known only by its looks. If one proves to
//! be anything else, such as part of an appended archive, the library is inflated again too.

mod cubins;
mod decoded;
mod reader;

pub(crate) use cubins::EarlyCubins;
pub(super) use reader::EarlyReader;
pub(crate) use reader::EarlyWork;
