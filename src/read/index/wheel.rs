//! What a wheel's file name says, and requirements such as `torch<2.8`.

use std::fmt;

use pep440_rs::{Operator, Version, VersionSpecifiers};

use super::tags::Tags;
use crate::inventory::normalised;

/// `NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM[-VARIANT].whl`.
#[derive(Clone)]
pub(crate) struct WheelName {
    pub(crate) file: String,
    pub(crate) project: String,
    pub(crate) version: Version,
    /// Of a release's wheels, the highest is the latest.
    pub(super) build: (u64, String),
    pub(super) tags: Tags,
    /// The label of a variant wheel (PEP 825).
    pub(super) variant: Option<String>,
}

impl WheelName {
    pub(crate) fn parse(file: &str) -> Option<Self> {
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.+!".contains(letter);
        let stem =
            file.strip_suffix(".whl").filter(|it| it.len() < 256 && it.chars().all(is_allowed))?;
        let mut parts: Vec<_> = stem.split('-').collect();
        let has_build = parts.get(2)?.starts_with(|letter: char| letter.is_ascii_digit());
        let build = if has_build { parts.remove(2) } else { "" };
        let (number, rest) =
            build.split_at(build.find(|it: char| !it.is_ascii_digit()).unwrap_or(build.len()));
        let [project, version, python, abi, platform, ref variant @ ..] = parts[..] else {
            return None;
        };
        Some(Self {
            file: file.to_owned(),
            project: normalised(project),
            version: version.parse().ok()?,
            build: (number.parse().unwrap_or_default(), rest.to_owned()),
            tags: Tags::new(python, abi, platform),
            variant: (!variant.is_empty()).then(|| variant.join("-")),
        })
    }

    /// The version without its local label.
    pub(crate) fn public_version(&self) -> Version {
        self.version.clone().without_local()
    }

    /// A local label that names a toolkit, such as `cu126` or `rocm6.4`, and so a series of builds.
    pub(crate) fn toolkit(&self) -> Option<String> {
        let label = self.version.to_string().split_once('+')?.1.to_owned();
        let name = label.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        ["cu", "cuda", "rocm", "xpu", "cpu"].contains(&name).then_some(label)
    }
}

pub(crate) struct Requirement {
    pub(crate) project: String,
    specifiers: VersionSpecifiers,
}

impl Requirement {
    /// As pip takes it. Extras choose no other wheel, so they are passed over.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = super::strip_scheme(text.trim(), "pypi:").unwrap_or(text).trim();
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        let (name, rest) = text.split_at(text.find(|it| !is_in_name(it)).unwrap_or(text.len()));
        let extras = rest.trim_start().strip_prefix('[').and_then(|it| it.split_once(']'));
        let rest = extras.map_or(rest, |(_, rest)| rest).trim().trim_matches(['(', ')']);
        let project = normalised(name);
        match rest.parse() {
            Ok(specifiers) if !project.is_empty() => Ok(Self { project, specifiers }),
            _ => {
                Err("expected a project's name and perhaps versions, such as torch, torch==2.7.1 \
                      or 'torch>=2.5,<2.8'"
                    .to_owned())
            }
        }
    }

    pub(super) fn admits(&self, version: &Version) -> bool {
        self.specifiers.iter().all(|specifier| {
            // pep440_rs would let `==2.1.*` match 2, which is 2.0.
            let missing =
                specifier.version().release().len().saturating_sub(version.release().len());
            let zeros =
                std::iter::repeat_n(&0, if specifier.operator().is_star() { missing } else { 0 });
            specifier.contains(&version.clone().with_release(version.release().iter().chain(zeros)))
        })
    }

    /// Only an exact version gets a yanked file.
    pub(super) fn is_exact(&self) -> bool {
        self.specifiers.iter().any(|it| {
            ["==", "==="].contains(&&*it.operator().to_string()) && !it.operator().is_star()
        })
    }

    pub(super) fn names_a_pre_release(&self) -> bool {
        self.specifiers.iter().any(|it| it.any_prerelease() && *it.operator() != Operator::NotEqual)
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.project, self.specifiers.to_string().replace(' ', ""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_have_a_build_a_local_label_and_a_variant() {
        let name =
            WheelName::parse("My_Lib-2.1+rocm6.4-3b-cp311-abi3-linux_x86_64-gfx.whl").unwrap();
        assert_eq!((&*name.project, name.toolkit().as_deref()), ("my-lib", Some("rocm6.4")));
        assert_eq!((name.build, name.variant.as_deref()), ((3, "b".to_owned()), Some("gfx")));
        assert_eq!(WheelName::parse("x-1+g12ab-py3-none-any.whl").unwrap().toolkit(), None);
        for bad in ["x.whl", "x-1-py3-none.whl", "x-y-py3-none-any.whl", "../x-1-py3-none-any.whl"]
        {
            assert!(WheelName::parse(bad).is_none(), "{bad}");
        }
    }

    #[test]
    fn requirements_are_read_as_pip_reads_them() {
        for (text, shown, admitted, refused) in [
            (" PyPI:My.Lib[gpu] >= 2.0, <3 ", "my-lib>=2.0,<3", "2.5+cu126", "3.0"),
            ("x==2.1.*", "x==2.1.*", "2.1.7", "2"),
            ("x (~=1.4)", "x~=1.4", "1.9", "2.0"),
            ("x==1.0+cu126", "x==1.0+cu126", "1.0+cu126", "1.0+cu118"),
        ] {
            let requirement = Requirement::parse(text).unwrap();
            assert_eq!(requirement.to_string(), shown);
            assert!(requirement.admits(&admitted.parse().unwrap()), "{text}");
            assert!(!requirement.admits(&refused.parse().unwrap()), "{text}");
        }
        for bad in ["", "pypi:", "==1", "x=1", "x 1", "../x", "x/y"] {
            assert!(Requirement::parse(bad).is_err(), "{bad}");
        }
    }
}
