//! The kernel names that host code passes to its runtime.

use std::sync::Mutex;

use memchr::memmem;
use object::ObjectSymbol;

use super::Host;
use crate::read::image::NameAllowance;
use crate::read::storage::lock;
use crate::search::places;

/// Looks names up within one allowance, since any number of calls can point at one long string.
pub(super) struct Names<'h, 'a> {
    host: &'h Host<'a>,
    allowance: Mutex<NameAllowance>,
}

impl<'h, 'a> Names<'h, 'a> {
    pub(super) fn new(host: &'h Host<'a>) -> Self {
        Self { host, allowance: NameAllowance::for_bytes(host.bytes).into() }
    }

    pub(super) fn is_exhausted(&self) -> bool {
        lock(&self.allowance).is_exhausted()
    }

    /// The identifier that lies at an address in the file's data.
    pub(super) fn at(&self, address: u64) -> Option<&'a [u8]> {
        let is_readable = self.host.is_data(address) && !self.is_exhausted();
        let text = self.host.at(address).ok().filter(|_| is_readable)?;
        let length = name_length(text);
        let name = lock(&self.allowance).spend(text.get(..length).filter(|_| length > 0)?).ok()?;
        (text.get(length) == Some(&0)).then_some(name)
    }

    /// The name of a symbol that another file defines.
    pub(super) fn imported(&self, symbol: &object::Symbol<'a, '_>) -> Option<&'a [u8]> {
        let name = (symbol.is_undefined() && !self.is_exhausted()).then(|| symbol.name_bytes());
        lock(&self.allowance).spend(name?.ok()?).ok()
    }
}

/// DPC++'s are strings that start with `_ZTS`, which the names that C++ keeps for `typeid` lack.
/// Linkers merge the tails of strings, so none need start after a NUL.
pub(crate) fn sycl_kernel_names(data: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut end = 0;
    memmem::find_iter(data, b"_ZTS").filter_map(move |start| {
        if start < end {
            return None;
        }
        end = start + name_length(&data[start..]);
        (end > start + 4 && data.get(end) == Some(&0)).then(|| &data[start..end])
    })
}

/// Other code holds such strings too: LLVM's are function types, and a C++ runtime's are its own
/// classes. SYCL names a kernel by a class or lambda that is declared outside `std`.
pub(crate) fn can_name_kernel(literal: &[u8]) -> bool {
    let mangled = &literal[b"_ZTS".len()..];
    match mangled.strip_prefix(b"N").unwrap_or(mangled) {
        [b'Z', ..] => true,
        named @ [b'1'..=b'9', ..] => {
            ![&b"10__cxxabiv1"[..], b"9__gnu_cxx"].iter().any(|it| named.starts_with(it))
                && is_whole_identifier(named)
        }
        _ => false,
    }
}

/// Whether as many characters follow the leading number as it says.
fn is_whole_identifier(mangled: &[u8]) -> bool {
    let (digits, rest) =
        mangled.split_at(mangled.iter().take_while(|it| it.is_ascii_digit()).count());
    let length = str::from_utf8(digits).ok().and_then(|digits| digits.parse::<usize>().ok());
    length.is_some_and(|length| length <= rest.len())
}

fn name_length(text: &[u8]) -> usize {
    let ends_name = |&[byte]: &[u8; 1]| {
        !(byte.is_ascii_alphanumeric() | (byte == b'_') | (byte == b'$') | (byte == b'.'))
    };
    places(text, ends_name).next().unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_users_class_or_lambda_can_name_a_kernel() {
        let data = b"_ZTSFvvE\0_ZTSSt9exception\0_ZTSN10__cxxabiv117__class_type_infoE\0_ZTSPc\0\
            _ZTS40cut\0_ZTS4Fill\0_ZTSN2ns5ScaleIfEE\0_ZTSZ3runvEUlvE_\0";
        let kernels: Vec<_> = sycl_kernel_names(data).filter(|it| can_name_kernel(it)).collect();
        assert_eq!(kernels, [&b"_ZTS4Fill"[..], b"_ZTSN2ns5ScaleIfEE", b"_ZTSZ3runvEUlvE_"]);
    }
}
