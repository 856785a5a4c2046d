//! `list --variant-properties`: what a variant wheel of this build could truthfully claim.

use std::io;

use crate::arch::variant::{Supported, properties_of};
use crate::inventory::{Inventory, Processor};
use crate::judge::support::{Summary, Support};
use crate::report::terminal::{FAINT, NORMAL, STRONG, Terminal};

/// A GPU that runs only part of the build is never claimed.
pub(super) fn properties(inventory: &Inventory, gpus: &[Summary]) -> Vec<String> {
    let supported = |Summary { gpu, tally, .. }: &Summary| Supported {
        gpu: gpu.clone(),
        by_jit: tally.support == Support::Jit,
        oldest_driver: tally.oldest_driver,
    };
    let whole = gpus.iter().filter(|it| it.tally.support <= Support::Jit);
    let supported: Vec<_> = whole.map(supported).collect();
    properties_of(&supported, is_for_arm(inventory)).iter().map(ToString::to_string).collect()
}

fn is_for_arm(inventory: &Inventory) -> bool {
    let mut platforms = inventory.artifacts.iter().filter_map(|it| it.platform.as_deref());
    platforms.any(|platform| platform.ends_with("aarch64"))
        || inventory.binaries.iter().any(|it| it.host.processor == Some(Processor::Aarch64))
}

pub(super) fn write(
    terminal: &mut Terminal,
    inventory: &Inventory,
    gpus: &[Summary],
) -> io::Result<()> {
    terminal.paragraph();
    terminal.spans(&[(STRONG, "variant properties"), (FAINT, " (following a draft, PEP 825)")])?;
    match &properties(inventory, gpus)[..] {
        [] => terminal.line(NORMAL, "none would hold for all the GPUs that it stands for"),
        properties => properties.iter().try_for_each(|property| terminal.line(NORMAL, property)),
    }
}
