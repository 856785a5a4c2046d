//! The kernel names that DPC++ host code passes to its runtime.

use memchr::memmem;

/// Each is a string that starts with `_ZTS`; the names that C++ keeps for `typeid` lack that prefix.
/// Linkers merge the tails of strings, so none need start after a NUL.
pub(crate) fn sycl_kernel_names(data: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut end = 0;
    memmem::find_iter(data, b"_ZTS").filter_map(move |start| {
        if start < end {
            return None;
        }
        end = start + data[start..].iter().take_while(|&&byte| is_name_byte(byte)).count();
        (end > start + 4 && data.get(end) == Some(&0)).then(|| &data[start..end])
    })
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$.".contains(&byte)
}
