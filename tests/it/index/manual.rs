//! The index that the manual's commands run against.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use super::HEALTHY;
use super::server::{Server, isolate};
use super::simple::{Form, index, tagged};

/// Each project has a release for every GPU of the fixtures, and later ones that need an H100.
static INDEX: LazyLock<Server> = LazyLock::new(|| {
    let later = "cuda/ptx-compute_90.so";
    let releases = [
        ("2.3.0", HEALTHY),
        ("2.4.0", HEALTHY),
        ("2.5.0", later),
        ("2.5.1", later),
        ("2.6.0", later),
    ];
    let wheels = |project| {
        releases.map(|(version, it)| tagged(&format!("{project}-{version}-py3-none-any"), it))
    };
    index(Form::Json, ["solver", "attention", "torch"].map(wheels).concat())
});

pub fn connect(command: &mut Command, home: &Path) {
    isolate(command, home);
    command.env("PIP_INDEX_URL", INDEX.simple()).env("FATSCOPE_PYTORCH_INDEX", INDEX.simple());
}

/// Output as the manual shows it, without this run's port.
pub fn as_printed(output: &str) -> String {
    output.replace(&INDEX.url, "https://index.example")
}
