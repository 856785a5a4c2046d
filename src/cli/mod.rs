//! Turns arguments into settings, and outcomes into exit statuses.

use std::process::ExitCode;

/// The `fatscope` program.
pub fn main() -> ExitCode {
    todo!()
}
