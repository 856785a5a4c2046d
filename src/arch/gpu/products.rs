//! The table of products, read on first use.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::Gpu;
use super::name::Name;
use crate::arch::Target;

pub(super) struct Product {
    /// As people usually write it.
    pub(super) title: String,
    pub(super) name: Name,
    pub(super) arch: Target,
}

pub(super) static PRODUCTS: LazyLock<Vec<Product>> = LazyLock::new(|| {
    let rows = include_str!("products.txt").lines().filter(|row| !row.starts_with('#'));
    rows.flat_map(|row| read_row(row).expect("the table of products is well formed")).collect()
});

fn read_row(row: &str) -> Option<Vec<Product>> {
    let mut columns = row.split('|').map(str::trim);
    let (arch, line, models) = (columns.next()?.parse().ok()?, columns.next()?, columns.next()?);
    let product = |model| {
        let title = format!("{line} {model}").trim_start().to_owned();
        Some(Product { name: Name::parse(&title)?, title, arch })
    };
    models.split(", ").map(product).collect()
}

impl Product {
    /// Whether it is of the vendor and line that a name states.
    pub(super) fn could_be(&self, name: &Name) -> bool {
        name.vendor.is_none_or(|vendor| vendor == self.arch.vendor())
            && self.name.line.includes(name.line.binding())
    }
}

/// The products that readers will know an architecture by.
const BEST_KNOWN: &str = "K40, K80, GTX 750, GTX 980, M60, Jetson Nano, P100, GTX 1080, P40, \
    Jetson TX2, V100, Jetson Xavier, T4, RTX 2080, A100, A30, A10, RTX 3090, Jetson Orin, L4, L40S, \
    RTX 4090, H100, H200, B200, GB200, B300, GB300, Rubin, Jetson Thor, RTX 5090, RTX PRO 6000, \
    DGX Spark, RX 580, MI25, Vega 64, MI50, Radeon VII, MI100, MI210, MI250X, MI300X, MI325X, \
    MI350X, MI355X, RX 5700, PRO V520, RX 5500, RX 6800, RX 6900, RX 6700, RX 6600, RX 6500, \
    Radeon 680M, Radeon 610M, RX 7900, PRO W7900, RX 7700, RX 7800, RX 7600, Radeon 780M, \
    Radeon 890M, Radeon 8060S, Radeon 860M, Radeon 820M, RX 9060, RX 9070, MI455X, UHD 770, \
    Arc A770, Flex 170, Arc A380, Flex 140, Arc Pro A60, Max 1550, Meteor Lake U, Meteor Lake H, \
    Arc 140T, Arc B580, Arc Pro B60, Arc Pro B70, Arc 140V, Arc B390, Wildcat Lake";

static EXAMPLES: LazyLock<Vec<(&str, Target)>> = LazyLock::new(|| {
    let arch = |name| Gpu::parse(name).expect("a well-known product is in the table").arch;
    BEST_KNOWN.split(", ").map(|name| (name, arch(name))).collect()
});

impl Gpu {
    /// The architectures that some product has: by vendor, oldest first.
    pub(crate) fn sold() -> impl Iterator<Item = Self> {
        BTreeSet::from_iter(PRODUCTS.iter().map(|product| product.arch)).into_iter().map(Self::of)
    }

    /// Up to three well-known products of its architecture.
    pub(crate) fn examples(&self) -> Vec<&'static str> {
        EXAMPLES.iter().filter(|(_, arch)| *arch == self.arch).map(|&(name, _)| name).collect()
    }
}
