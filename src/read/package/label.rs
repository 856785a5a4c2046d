//! What a package says about itself: its project, version and platform.
//!
//! A label only sorts files into artifacts, so one that cannot be read is left blank.

use serde::Deserialize;

use super::members::Package;
use super::node::Node;
use crate::arch::declared::{Declaration, Field};
use crate::inventory::{Artifact, ArtifactKind};

/// Real labels are a few kilobytes.
pub(super) const LARGEST_LABEL: u64 = 1 << 20;

/// A zip archive's label, if it is a wheel. Installers believe its file name, so that comes first.
pub(super) fn of_wheel(node: &Node<'_>, package: &Package<'_>) -> Option<Artifact> {
    let file_name = node.name().rsplit(['/', '\\']).next()?.to_ascii_lowercase();
    let stem = file_name.strip_suffix(".whl");
    let unlabelled = || stem.map(|_| Artifact::new(ArtifactKind::Wheel));
    stem.and_then(from_wheel_name).or_else(|| from_dist_info(node, package)).or_else(unlabelled)
}

/// `NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM[-VARIANT]`
fn from_wheel_name(stem: &str) -> Option<Artifact> {
    let starts_with_digit = |part: &&str| part.starts_with(|letter: char| letter.is_ascii_digit());
    let mut parts = stem.split('-');
    let (project, version) = (parts.next()?, parts.next().filter(starts_with_digit)?);
    let platform = parts.skip_while(starts_with_digit).nth(2)?;
    let wheel = Artifact::new(ArtifactKind::Wheel).of_python_project(project, version);
    Some(wheel.for_platform(platform))
}

/// An archive of installed distributions has several such folders, or an `INSTALLER`.
fn from_dist_info(node: &Node<'_>, package: &Package<'_>) -> Option<Artifact> {
    let with_file = |name: &'static str| {
        package.members.iter().filter_map(move |member| {
            let (folder, file) = member.name.split_once('/')?;
            (file == name).then_some((folder.strip_suffix(".dist-info")?, member))
        })
    };
    let mut found = with_file("WHEEL");
    let (folder, member) = found.next()?;
    if found.next().is_some() || with_file("INSTALLER").next().is_some() {
        return None;
    }
    let (project, version) = folder.rsplit_once('-')?;
    let wheel = Artifact::new(ArtifactKind::Wheel).of_python_project(project, version);
    let text =
        member.size().filter(|&size| size <= LARGEST_LABEL).and_then(|_| member.load(node).ok());
    Some(Artifact { platform: text.and_then(|text| platform_of_wheel(&text)), ..wheel })
}

/// From the text of a `WHEEL` file.
pub(crate) fn platform_of_wheel(text: &[u8]) -> Option<String> {
    let tag = field(text, "Tag")?;
    Artifact::default().for_platform(tag.rsplit('-').next()?).platform
}

/// From the text of a Debian `control` file.
pub(super) fn of_deb(control: &[u8]) -> Artifact {
    let mut deb = Artifact::new(ArtifactKind::Deb);
    let gpus = field(control, "X-ROCm-GPU-Architecture");
    deb.declared = gpus.and_then(|gpus| Declaration::new(Field::Debian, gpus));
    if let (Some(project), Some(version)) = (field(control, "Package"), field(control, "Version")) {
        deb = deb.of_project(project, version);
    }
    field(control, "Architecture").into_iter().fold(deb, Artifact::for_platform)
}

/// The first `Name: value` line of that name.
fn field<'a>(text: &'a [u8], name: &str) -> Option<&'a str> {
    text.split(|&byte| byte == b'\n').find_map(|line| {
        let (key, value) = str::from_utf8(line).ok()?.split_once(':')?;
        key.eq_ignore_ascii_case(name).then(|| value.trim())
    })
}

/// A conda package's `info/index.json`, or its record in `conda-meta`.
#[derive(Deserialize)]
pub(crate) struct CondaIndex {
    name: String,
    version: String,
    /// Required, since other programs have an `index.json` too.
    #[serde(rename = "build")]
    _build: String,
    subdir: Option<String>,
    depends: Option<Vec<String>>,
    constrains: Option<Vec<String>>,
    /// Only a record has these, from the prefix.
    #[serde(default)]
    pub(crate) files: Vec<String>,
}

impl CondaIndex {
    pub(crate) const PATH: &str = "info/index.json";

    pub(crate) fn parse(json: &[u8]) -> Option<Self> {
        serde_json::from_slice(json).ok()
    }

    pub(crate) fn label(&self, kind: ArtifactKind) -> Artifact {
        let mut conda = Artifact::new(kind).of_project(&self.name, &self.version);
        conda.declared =
            Declaration::of_conda(self.depends.iter().chain(&self.constrains).flatten());
        self.subdir.as_deref().into_iter().fold(conda, Artifact::for_platform)
    }
}
