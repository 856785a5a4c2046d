//! What a policy requires of its binaries and builds, and does not get. The policy finds these.

use super::Violation;
use crate::arch::Target;
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::wording::{Wording, folded};

pub(crate) const BINARY: Kind = Kind::new(
    Rule::NoDeviceCode,
    "required-binary",
    Level::Error,
    "no binary with device code matches an entry of `required-binaries`",
);
pub(crate) const IMAGES: Kind = Kind::new(
    Rule::MissingTarget,
    "required-images",
    Level::Error,
    "a binary has fewer images for a target than `required-binaries` counts",
);
pub(super) const BUILD: Kind = Kind::new(
    Rule::StaleWaiver,
    "build",
    Level::Error,
    "the policy has builds, and a package with device code is none of them",
)
.persistent();

pub(crate) fn binary<'a>(glob: &str) -> Violation<'a> {
    let wording = Wording::new(format!("no binary with device code matches {glob}")).help(
        "it was left out or built without GPU support; if it was renamed or removed on purpose, \
         run `fatscope init --update --accept-losses`",
    );
    Violation::new(&BINARY, wording)
}

/// `short` has each target, with the number of its images and the least that is required.
pub(crate) fn images<'a>(name: &str, short: &[(Target, usize, usize)]) -> Violation<'a> {
    let counts =
        short.iter().map(|(target, count, least)| format!("{count} of {least} for {target}"));
    let wording = Wording::new(format!(
        "{name} has lost images for {}",
        folded(short.iter().map(|it| it.0), 4)
    ))
    .detail(format!("it has: {}", folded(counts, 6)))
    .help(
        "a source file or a target left the build; if that was meant, run `fatscope init --update`",
    );
    Violation::new(&IMAGES, wording)
}

pub(crate) fn build<'a>(name: &str) -> Violation<'a> {
    let wording = Wording::new(format!("the policy has no build for {name}")).help(
        "correct the project, platform or file of a [[build]], or add one with `fatscope init --update`",
    );
    Violation::new(&BUILD, wording)
}
