//! `list --variant-properties`: what a variant wheel of this build could truthfully claim.

use std::io;

use crate::arch::variant::{Supported, properties_of};
use crate::inventory::Inventory;
use crate::judge::check::{self, Reach, Support};
use crate::report::terminal::{FAINT, NORMAL, STRONG, Terminal};

pub(super) fn properties(inventory: &Inventory) -> Vec<String> {
    let supported = |Reach { gpu, support, oldest_driver, .. }| Supported {
        gpu,
        by_jit: support == Support::Jit,
        oldest_driver,
    };
    let supported: Vec<_> = check::runs_on(inventory).into_iter().map(supported).collect();
    properties_of(&supported).iter().map(ToString::to_string).collect()
}

pub(super) fn write(terminal: &mut Terminal, inventory: &Inventory) -> io::Result<()> {
    terminal.paragraph();
    terminal.spans(&[(STRONG, "variant properties"), (FAINT, " (following a draft, PEP 825)")])?;
    match &properties(inventory)[..] {
        [] => terminal.line(NORMAL, "none would hold for all the GPUs that it stands for"),
        properties => properties.iter().try_for_each(|property| terminal.line(NORMAL, property)),
    }
}
