//! The files by which installers and build tools say what belongs to a distribution.
//!
//! One that cannot be read claims nothing, and its files are judged with what encloses them.

use foldhash::HashMap;
use serde::Deserialize;

use super::owners::{Listed, key_inside};
use super::{Claim, Extent, kernel_folders};
use crate::arch::variant::{self, Variant};
use crate::inventory::{Artifact, ArtifactKind};
use crate::read::package::{CondaIndex, File, Place, platform_of_wheel};
use crate::read::scan::paths;

/// The largest real ones, conda's for Boost's headers and TeX, are a third of this.
const LARGEST_RECORD: usize = 64 << 20;
/// What a listed file weighs against the expansion limit, besides its name.
const LISTED_WEIGHT: usize = 128;

pub(in crate::read::scan) enum Record {
    Claim(Box<Claim>),
    /// From the `WHEEL` file beside the `RECORD` at this path.
    Platform(Vec<String>, String),
    /// From a `variant.json`, for the wheel or the `RECORD` at this path.
    Variant(Vec<String>, Variant),
    /// It makes promises, and they cannot be read.
    Unreadable(String),
}

enum Form {
    PythonRecord,
    PythonWheel,
    PythonVariant,
    PythonSource,
    CondaMeta,
    CondaIndex,
    Spack,
    KernelFolder,
}

/// A record's form, the folder that its own folder lies in, and the name of its own folder.
fn identify(name: &str) -> Option<(Form, &str, &str)> {
    let (folders, file) = name.rsplit_once(['/', std::path::MAIN_SEPARATOR]).unwrap_or(("", name));
    let (root, folder) =
        folders.rsplit_once(['/', std::path::MAIN_SEPARATOR]).unwrap_or(("", folders));
    let form = match (folder, file) {
        (_, "RECORD") if folder.ends_with(".dist-info") => Form::PythonRecord,
        (_, "WHEEL") if folder.ends_with(".dist-info") => Form::PythonWheel,
        (_, "variant.json") if folder.ends_with(".dist-info") => Form::PythonVariant,
        (_, "PKG-INFO") if root.is_empty() && !folder.is_empty() => Form::PythonSource,
        ("conda-meta", _) if file.ends_with(".json") => Form::CondaMeta,
        ("info", "index.json") => Form::CondaIndex,
        (".spack", "spec.json") => Form::Spack,
        _ if kernel_folders::is_metadata(root, file) => Form::KernelFolder,
        _ => return None,
    };
    Some((form, root, folder))
}

pub(in crate::read::scan) fn is_record(name: &str) -> bool {
    identify(name).is_some()
}

pub(in crate::read::scan) fn read_record(file: &File<'_>) -> Option<Record> {
    let Place { argument, path, .. } = &file.place;
    let (name, package) = path.split_last().filter(|_| file.bytes.len() <= LARGEST_RECORD)?;
    let (form, root, folder) = identify(name)?;
    let beside = |name: &str| [package, &[name.to_owned()]].concat();
    let (label, path, extent) = match form {
        Form::PythonWheel => {
            let record = beside(&format!("{}RECORD", name.strip_suffix("WHEEL")?));
            return Some(Record::Platform(record, platform_of_wheel(file.bytes)?));
        }
        Form::PythonVariant => {
            let record = beside(&format!("{}RECORD", name.strip_suffix("variant.json")?));
            let owner =
                if root.is_empty() && !package.is_empty() { package.to_vec() } else { record };
            let read = variant::read(file.bytes);
            return Some(read.map_or_else(Record::Unreadable, |it| Record::Variant(owner, it)));
        }
        Form::PythonRecord => {
            let (project, version) = folder.strip_suffix(".dist-info")?.rsplit_once('-')?;
            let label = Artifact::new(ArtifactKind::Installed).of_python_project(project, version);
            (label, path.clone(), list(file, root, python_files(file.bytes))?)
        }
        Form::PythonSource => {
            paths::file_name(package.last()?).strip_prefix(folder)?;
            let (project, version) = folder.rsplit_once('-')?;
            let label = Artifact::new(ArtifactKind::Sdist).of_python_project(project, version);
            (label.for_platform(Artifact::SOURCE), package.to_vec(), Extent::Package)
        }
        Form::CondaMeta => {
            let index = CondaIndex::parse(file.bytes)?;
            let label = index.label(ArtifactKind::Installed);
            let files = index.files.into_iter().map(|name| (name, None));
            (label, path.clone(), list(file, root, files)?)
        }
        Form::CondaIndex => {
            let (path, extent) = tree(package, root);
            (CondaIndex::parse(file.bytes)?.label(ArtifactKind::Conda), path, extent)
        }
        Form::Spack => {
            let (path, extent) = tree(package, root);
            (spack_label(file.bytes)?, path, extent)
        }
        Form::KernelFolder => {
            let own = name.rsplit_once(['/', std::path::MAIN_SEPARATOR]).map_or("", |it| it.0);
            let (path, extent) = tree(package, own);
            (kernel_folders::label(file.bytes)?, path, extent)
        }
    };
    let bytes = match &extent {
        Extent::Files(files) => {
            files.iter().filter_map(|file| file.size).reduce(u64::saturating_add)
        }
        Extent::Package | Extent::Folder => None,
    };
    let artifact = Artifact { path, bytes, ..label };
    Some(Record::Claim(Box::new(Claim { argument: *argument, artifact, extent })))
}

/// The path and extent of everything under `root`.
fn tree(package: &[String], root: &str) -> (Vec<String>, Extent) {
    match (package, root) {
        ([], "") => (vec![".".to_owned()], Extent::Folder),
        (_, "") => (package.to_vec(), Extent::Package),
        _ => ([package, &[root.to_owned()]].concat(), Extent::Folder),
    }
}

fn list(
    record: &File<'_>,
    root: &str,
    files: impl Iterator<Item = (String, Option<u64>)>,
) -> Option<Extent> {
    let package = key_inside(record.place.path.split_last()?.1);
    let mut listed = Vec::new();
    for (name, size) in files {
        record.expansion.charge((package.len() + root.len() + LISTED_WEIGHT) as u64).ok()?;
        let path = if name.starts_with('/') { name } else { format!("{root}/{name}") };
        listed.push(Listed::new(&package, &paths::normal(&path), size));
    }
    Some(Extent::Files(listed))
}

/// The name and size in each `name,hash,size` row.
fn python_files(record: &[u8]) -> impl Iterator<Item = (String, Option<u64>)> {
    let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(record);
    reader.into_records().flatten().filter_map(|row| {
        Some((row.get(0)?.to_owned(), row.get(2).and_then(|size| size.parse().ok())))
    })
}

fn spack_label(json: &[u8]) -> Option<Artifact> {
    #[derive(Deserialize)]
    struct Document {
        spec: Spec,
    }
    /// The package comes first, and then what it depends on.
    #[derive(Deserialize)]
    struct Spec {
        nodes: Vec<Package>,
    }
    #[derive(Deserialize)]
    struct Package {
        name: String,
        version: String,
    }
    let document: Document = serde_json::from_slice(json).ok()?;
    let package = document.spec.nodes.first()?;
    Some(Artifact::new(ArtifactKind::Installed).of_project(&package.name, &package.version))
}

/// The last part of `NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM-LABEL.whl`.
fn variant_label(path: &str) -> Option<String> {
    let name = paths::file_name(path).to_ascii_lowercase();
    let is_number = |part: &&str| part.starts_with(|letter: char| letter.is_ascii_digit());
    let mut parts = name.strip_suffix(".whl")?.split('-');
    parts.nth(1).filter(is_number)?;
    parts.skip_while(is_number).nth(3).map(str::to_owned)
}

pub(super) fn into_claims(records: Vec<Record>) -> Vec<Claim> {
    let (mut claims, mut platforms) = (Vec::new(), HashMap::default());
    let mut variants = HashMap::default();
    for record in records {
        match record {
            Record::Claim(claim) => claims.push(*claim),
            Record::Platform(path, platform) => drop(platforms.insert(path, platform)),
            Record::Variant(path, variant) => drop(variants.insert(path, variant)),
            Record::Unreadable(_) => {}
        }
    }
    for claim in &mut claims {
        let variant = variants.remove(&claim.artifact.path).unwrap_or_default();
        let label = claim.artifact.path.last().and_then(|name| variant_label(name));
        claim.artifact.undefined_variant = label.filter(|label| *label != variant.label);
        claim.artifact.variant = variant.properties;
        if let Some(platform) = platforms.remove(&claim.artifact.path) {
            claim.artifact.platform = Some(platform);
        }
    }
    claims
}
