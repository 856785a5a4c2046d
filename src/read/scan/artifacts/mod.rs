//! Sorts the files of a scan into the artifacts that they were published or installed in.
//!
//! Packages and records each make a [`Claim`] on some files. A file goes to the outermost claim, so
//! a test wheel or a vendored `dist-info` is only part of the wheel that holds it, and a `RECORD`
//! that conda installed is part of conda's package. An image takes what no claim inside it does,
//! and the argument takes the rest.

mod bundled;
mod kernel_folders;
mod owners;
mod records;

use foldhash::{HashMap, HashSet};

use self::owners::Owners;
pub(super) use self::records::{Record, is_record, read_record};
use super::collector::Found;
use super::paths;
use crate::inventory::{Artifact, ArtifactId, ArtifactKind};
use crate::read::package::Place;

/// An artifact, and the files that it says are its own.
pub(super) struct Claim {
    argument: usize,
    artifact: Artifact,
    extent: Extent,
}

enum Extent {
    /// Everything in the package at the artifact's path.
    Package,
    /// Everything under the folder at the artifact's path.
    Folder,
    Files(Vec<owners::Listed>),
}

impl Claim {
    pub(super) fn on_package(place: Place, label: Artifact) -> Self {
        let artifact = Artifact { path: place.path, ..label };
        Self { argument: place.argument, artifact, extent: Extent::Package }
    }
}

/// Fills in the inventory's artifacts, and each file's. Arguments from `inputs` on are dependencies.
pub(super) fn assign(found: &mut Found, arguments: &[String], inputs: usize) {
    let mut claims = records::into_claims(std::mem::take(&mut found.records));
    for claim in &mut claims {
        claim.artifact.dependency = claim.argument >= inputs;
    }
    let claims = without_nested(claims, inputs);
    let (owner_of_file, is_twin) = find_owners(found, &claims, inputs);
    let owner_of_file: Vec<_> =
        owner_of_file.into_iter().map(|owner| owner.filter(|&number| !is_twin[number])).collect();

    // Each artifact under its argument, and its claim unless it is the argument itself.
    let kept = claims.iter().enumerate().filter(|&(number, _)| !is_twin[number]);
    let mut order: Vec<_> = kept.map(|(number, claim)| (claim.argument, Some(number))).collect();
    let unclaimed = found.files.iter().zip(&owner_of_file).filter(|(_, owner)| owner.is_none());
    let with_files: HashSet<_> = unclaimed.map(|(file, _)| file.argument).collect();
    let with_claims: HashSet<_> = claims.iter().map(|claim| claim.argument).collect();
    let aliases = found.aliases.iter().filter(|(alias, _)| alias.len() == 1);
    let passed: HashSet<_> = aliases.map(|(alias, _)| &alias[0]).collect();
    for (argument, name) in arguments.iter().enumerate() {
        if with_files.contains(&argument)
            || !(with_claims.contains(&argument) || passed.contains(name))
        {
            order.push((argument, None));
        }
    }
    order.sort_unstable();

    let artifact = |&(argument, claim): &(usize, Option<usize>)| match claim {
        Some(number) => claims[number].artifact.clone(),
        None => Artifact {
            path: vec![arguments[argument].clone()],
            dependency: argument >= inputs,
            ..Artifact::new(ArtifactKind::Argument)
        },
    };
    found.inventory.artifacts = order.iter().map(artifact).collect();
    for artifact in &mut found.inventory.artifacts {
        artifact.bytes = artifact.bytes.or_else(|| found.sizes.get(&artifact.path).copied());
    }
    for (file, owner) in found.files.iter_mut().zip(owner_of_file) {
        let argument = owner.map_or(file.argument, |number| claims[number].argument);
        let Ok(position) = order.binary_search(&(argument, owner)) else { continue };
        file.belong_to(ArtifactId(position));
        if let Some(binary) = &mut file.binary {
            let artifact = &found.inventory.artifacts[position];
            binary.bundled = bundled::is_bundled(paths::innermost(&file.path), artifact);
        }
    }
}

fn without_nested(claims: Vec<Claim>, inputs: usize) -> Vec<Claim> {
    let owners = Owners::new(&claims, inputs);
    let nested: Vec<bool> = (0..claims.len()).map(|number| owners.is_nested(number)).collect();
    claims.into_iter().zip(nested).filter(|(_, nested)| !nested).map(|(claim, _)| claim).collect()
}

/// Each file's claim, and for each claim whether it is a second install of another's binaries.
/// conda and uv hard-link one copy into every environment, and it is read only once.
fn find_owners(found: &Found, claims: &[Claim], inputs: usize) -> (Vec<Option<usize>>, Vec<bool>) {
    let owners = Owners::new(claims, inputs);
    let mut other_names: HashMap<&[String], Vec<&[String]>> = HashMap::default();
    for (alias, target) in &found.aliases {
        other_names.entry(target).or_default().push(alias);
    }
    let (mut owns, mut shares) = (vec![false; claims.len()], vec![false; claims.len()]);
    let mut owner_of_file = Vec::new();
    for file in &found.files {
        let size = file.binary.as_ref().map(|binary| binary.bytes);
        let aliases = other_names.get(&file.path[..]).into_iter().flatten().copied();
        let names = std::iter::once(&file.path[..]).chain(aliases);
        let claimants: Vec<usize> =
            names.filter_map(|path| owners.of(file.argument, path, size)).collect();
        let is_installed =
            |&&number: &&usize| claims[number].artifact.kind == ArtifactKind::Installed;
        let owner = claimants.iter().find(is_installed).or(claimants.first()).copied();
        if let (Some(owner), Some(_)) = (owner, &file.binary) {
            owns[owner] = true;
            let project = &claims[owner].artifact.project;
            for &other in &claimants {
                shares[other] |= claims[other].artifact.project == *project;
            }
        }
        owner_of_file.push(owner.or_else(|| owners.image_of(file.argument, &file.path)));
    }
    (owner_of_file, owns.into_iter().zip(shares).map(|(owns, shares)| shares && !owns).collect())
}
