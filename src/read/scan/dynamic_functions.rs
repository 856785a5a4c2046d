//! AdaptiveCpp's dynamic functions, which a program defines for the JIT while it runs.

use crate::arch::Target;
use crate::inventory::Unit;

/// Only the constructor of `dynamic_function` has this message.
const MARK: &[u8] = b"dynamic_function: Could not resolve ";

/// In a file that uses them, any import may be one, and so need no export.
pub(super) fn forget_imports(bytes: &[u8], units: &mut [Unit]) {
    let images = units.iter_mut().flat_map(|unit| &mut unit.images);
    let generic = images.filter(|image| image.target == Target::Generic);
    let mut importing = generic.filter(|image| !image.imports().is_empty()).peekable();
    if importing.peek().is_some() && memchr::memmem::find(bytes, MARK).is_some() {
        importing.filter_map(|image| image.requires.as_mut()).for_each(|it| it.imports.clear());
    }
}
