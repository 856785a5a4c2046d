//! The devices of Intel's offline compiler: `-device pvc,12.55.8,0xe20b`.

use super::did_you_mean;
use crate::target::IntelIp;

/// PCI device IDs, which ocloc takes in place of names. Source: intel/compute-runtime.
const DEVICE_IDS: [(&str, &[u16]); 14] = [
    ("tgllp", &[0x9a40, 0x9a49, 0x9a59, 0x9a60, 0x9a68, 0x9a70, 0x9a78]),
    ("dg1", &[0x4905, 0x4906, 0x4907, 0x4908, 0x4909]),
    ("acm_g10", &[0x5690, 0x5691, 0x5692, 0x56a0, 0x56a1, 0x56a2, 0x56be, 0x56bf, 0x56c0, 0x56c2]),
    (
        "acm_g11",
        &[
            0x5693, 0x5694, 0x5695, 0x56a5, 0x56a6, 0x56b0, 0x56b1, 0x56ba, 0x56bb, 0x56bc, 0x56bd,
            0x56c1,
        ],
    ),
    ("acm_g12", &[0x5696, 0x5697, 0x56a3, 0x56a4, 0x56b2, 0x56b3]),
    ("pvc", &[0x0b69, 0x0b6e, 0x0bd0, 0x0bd5, 0x0bd6, 0x0bd7, 0x0bd8, 0x0bd9, 0x0bda, 0x0bdb]),
    ("pvc_vg", &[0x0bd4]),
    ("mtl_u", &[0x7d40, 0x7d41, 0x7d45, 0x7d67]),
    ("mtl_h", &[0x7d55, 0x7dd5]),
    ("arl_h", &[0x7d51, 0x7dd1]),
    ("bmg_g21", &[0xe202, 0xe209, 0xe20b, 0xe20c, 0xe20d, 0xe210, 0xe211, 0xe212, 0xe215, 0xe216]),
    ("bmg_g31", &[0xe220, 0xe221, 0xe222, 0xe223]),
    ("lnl_m", &[0x6420, 0x64a0, 0x64b0]),
    ("ptl_h", &[0xb080, 0xb081, 0xb082, 0xb083, 0xb08f]),
];

/// A name, an IP version or a device ID, in lower case.
pub(super) fn device(item: &str) -> Option<IntelIp> {
    let Some(hex) = item.strip_prefix("0x") else { return IntelIp::parse(item) };
    let id = u16::from_str_radix(hex, 16).ok()?;
    IntelIp::parse(DEVICE_IDS.iter().find(|(_, ids)| ids.contains(&id))?.0)
}

/// Whether `item` is a family or a range, whose members depend on ocloc's version.
pub(super) fn is_open(item: &str) -> bool {
    let is_family = |name: &str| {
        let stem = name.split(['-', '_']).next().unwrap_or_default();
        ["xe", "xe2", "xe3", "xe3p", "gen8", "gen9", "gen11", "gen12lp"].contains(&stem)
            || ["*", "dg2", "acm", "adl", "mtl", "arl", "bmg", "lnl", "ptl", "nvl"].contains(&name)
    };
    let is_end = |name: &str| name.is_empty() || is_family(name) || device(name).is_some();
    is_family(item) || item.split_once(':').is_some_and(|(from, to)| is_end(from) && is_end(to))
}

pub(super) fn refusal(typed: &str) -> String {
    let item = typed.to_ascii_lowercase();
    let names = || IntelIp::known().filter_map(IntelIp::name).map(|name| name.replace('_', "-"));
    if is_open(&item) {
        let members: Vec<_> = names().filter(|name| name.starts_with(&item)).collect();
        let example = if members.is_empty() { "pvc,bmg-g21".into() } else { members.join(",") };
        return format!(
            "`{typed}` depends on ocloc's version, which defines families and ranges; \
             give an explicit list, such as {example}"
        );
    }
    format!("`{typed}` is not an Intel device that fatscope knows{}", did_you_mean(&item, names()))
}
