//! The records through which CUDA and HIP start-up code registers each container.

use super::{Host, Section};
use crate::bytes::Fields;
use crate::inventory::Runtime;

pub(crate) const CUDA_SECTION: &[u8] = b".nvFatBinSegment";
pub(crate) const HIP_SECTION: &[u8] = b".hipFatBinSegment";
/// The sections that CUDA's records lead into.
pub(crate) const LINKED_FATBINS: &[u8] = b".nv_fatbin";
pub(crate) const RELOCATABLE_FATBINS: &[u8] = b"__nv_relfatbin";
pub(super) const BYTES: u64 = 24;
const CUDA_MAGIC: u32 = 0x4662_43b1;
const HIP_MAGIC: u32 = u32::from_be_bytes(*b"HIPF");
/// The version of a record that also leads to the relocatable objects of a device link.
const DEVICE_LINK: u32 = 2;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    pub(crate) address: u64,
    pub(crate) runtime: Runtime,
    /// 0 for code that is linked later, which has no address yet.
    pub(crate) container: u64,
    pub(crate) is_device_link: bool,
}

impl Record {
    pub(super) fn at(host: &Host<'_>, address: u64) -> Option<Self> {
        let bytes = host.at(address).ok()?;
        let runtime = match bytes.u32_at(0).ok()? {
            CUDA_MAGIC => Runtime::Cuda,
            HIP_MAGIC => Runtime::Hip,
            _ => return None,
        };
        // A record that is cut short leads nowhere.
        let container = host.pointer(address.wrapping_add(8)).unwrap_or(u64::MAX);
        Some(Self {
            address,
            runtime,
            container,
            is_device_link: bytes.u32_at(4) == Ok(DEVICE_LINK),
        })
    }

    pub(super) fn section_name(self) -> &'static [u8] {
        if self.runtime == Runtime::Cuda { CUDA_SECTION } else { HIP_SECTION }
    }

    /// Tells a record from its magic number in other data, such as a runtime's own code.
    pub(super) fn leads_to_container(self, host: &Host<'_>) -> bool {
        let openings: [&[u8]; 3] = [b"\x50\xed\x55\xba", b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"];
        host.at(self.container).is_ok_and(|bytes| openings.iter().any(|it| bytes.starts_with(it)))
    }
}

pub(crate) fn all(host: &Host<'_>) -> impl Iterator<Item = Record> {
    let sections = [CUDA_SECTION, HIP_SECTION].into_iter().flat_map(|it| host.sections_named(it));
    sections.flat_map(Section::words).filter_map(|(address, _)| Record::at(host, address))
}
