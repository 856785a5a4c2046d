//! `list --variant-properties`: what a variant wheel of this build could truthfully claim.

use std::io;

use crate::arch::variant::{Supported, properties_of};
use crate::judge::support::{Summary, Support};
use crate::report::terminal::{FAINT, NORMAL, STRONG, Terminal};

/// A GPU that runs only part of the build is never claimed.
pub(super) fn properties(gpus: &[Summary]) -> Vec<String> {
    let supported = |Summary { gpu, tally, .. }: &Summary| Supported {
        gpu: gpu.clone(),
        by_jit: tally.support == Support::Jit,
        oldest_driver: tally.oldest_driver,
    };
    let whole = gpus.iter().filter(|it| it.tally.support <= Support::Jit);
    let supported: Vec<_> = whole.map(supported).collect();
    properties_of(&supported).iter().map(ToString::to_string).collect()
}

pub(super) fn write(terminal: &mut Terminal, gpus: &[Summary]) -> io::Result<()> {
    terminal.paragraph();
    terminal.spans(&[(STRONG, "variant properties"), (FAINT, " (following a draft, PEP 825)")])?;
    match &properties(gpus)[..] {
        [] => terminal.line(NORMAL, "none would hold for all the GPUs that it stands for"),
        properties => properties.iter().try_for_each(|property| terminal.line(NORMAL, property)),
    }
}
