//! The things that are published or installed, each of which answers for itself.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::arch::declared::Declaration;
use crate::arch::variant::{self, Promises, Property};

/// An index into [`Inventory::artifacts`](super::Inventory::artifacts).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ArtifactId(pub(crate) usize);

/// A wheel, conda package, deb, rpm, image or installed distribution; or else an argument itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Artifact {
    /// The package, or for an installed distribution the record that lists its files.
    pub(crate) path: Vec<String>,
    pub(crate) kind: ArtifactKind,
    /// The project's name, normalised so that its builds agree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) project: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) version: Option<String>,
    /// The system and processor that it was built for, such as `linux-x86_64`, without ABI or C
    /// library tags; or [`Self::ANY`] or [`Self::SOURCE`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) platform: Option<String>,
    /// What a variant wheel says of GPUs and drivers in its `variant.json`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) variant: Vec<Property>,
    /// The variant label in a wheel's file name, if no `variant.json` defines it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) undefined_variant: Option<String>,
    /// The GPUs that any other kind of package says it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) declared: Option<Declaration>,
    /// The size of the package or file; for an installed distribution, what its record states.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) bytes: Option<u64>,
    /// It supplies libraries and sidecars, and is not judged.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) dependency: bool,
}

/// Python takes letter case, and every run of `-`, `_` and `.` in a name, to be the same.
pub(crate) fn normalised(name: &str) -> String {
    let words: Vec<_> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    words.join("-").to_ascii_lowercase()
}

impl Artifact {
    /// Whether its own metadata adds to what it is held to.
    pub(crate) fn declares(&self) -> bool {
        !self.dependency && (!self.variant.is_empty() || self.declared.is_some())
    }

    /// The platform of a package that holds no host code.
    pub(crate) const ANY: &str = "any";
    /// The platform of a package that is still to be built.
    pub(crate) const SOURCE: &str = "source";

    pub(crate) fn new(kind: ArtifactKind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// What its own metadata promises, on its platform. The error says why that cannot be known.
    pub(crate) fn promises(&self) -> Result<Promises, String> {
        if let Some(label) = &self.undefined_variant {
            return Err(format!(
                "its name has the variant label `{label}`, which no variant.json in it defines"
            ));
        }
        let mut promises = variant::promises(&self.variant);
        if let Some(declared) = &self.declared {
            promises.gpus.extend(declared.gpus()?);
        }
        let is_for_x86 = self.platform.as_ref().is_some_and(|platform| platform.contains("x86"));
        promises.gpus.retain(|gpu| !(is_for_x86 && gpu.is_arm_only()));
        Ok(promises)
    }

    pub(crate) fn of_project(self, name: &str, version: &str) -> Self {
        Self { project: Some(name.to_ascii_lowercase()), version: Some(version.into()), ..self }
    }

    pub(crate) fn of_python_project(self, name: &str, version: &str) -> Self {
        self.of_project(&normalised(name), version)
    }

    /// `tag` is a wheel's platform tag, a conda subdir, or a Debian or RPM architecture.
    pub(crate) fn for_platform(self, tag: &str) -> Self {
        let is_in_tag = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        let first = tag.split(|letter| !is_in_tag(letter)).next().unwrap_or(tag);
        Self { platform: Some(platform(&first.to_ascii_lowercase())), ..self }
    }
}

fn platform(tag: &str) -> String {
    let (system, rest) = match tag.split_once(['_', '-']) {
        _ if matches!(tag, "any" | "all" | "noarch") => return Artifact::ANY.into(),
        _ if tag == Artifact::SOURCE => return tag.into(),
        _ if tag == "win32" => ("windows", "32"),
        Some(("win", rest)) => ("windows", rest),
        Some(("macosx" | "osx", rest)) => ("macos", rest),
        Some((system, rest)) if system.contains("linux") => ("linux", rest),
        Some((system, rest)) if system != "x86" => (system, rest),
        _ => ("linux", tag),
    };
    // The version of the C library or system comes first, as in `manylinux_2_28_x86_64`.
    let unversioned =
        rest.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '_');
    let processor = match if unversioned.is_empty() { rest } else { unversioned } {
        "64" | "amd64" => "x86_64",
        "32" | "i386" | "i686" => "x86",
        "arm64" => "aarch64",
        "ppc64el" => "ppc64le",
        other => other,
    };
    format!("{system}-{processor}")
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum ArtifactKind {
    Wheel,
    /// A Python source distribution.
    Sdist,
    Conda,
    Deb,
    Rpm,
    /// A container or file system image.
    Image,
    /// A distribution inside an environment or prefix.
    Installed,
    /// A build of a Hugging Face kernel, or a model in an AOTInductor package.
    Kernels,
    /// Whatever lies under an argument and in no other artifact.
    #[default]
    Argument,
}
