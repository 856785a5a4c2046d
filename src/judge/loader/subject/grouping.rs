//! Sorts an inventory's binaries into subjects.

use std::path::is_separator;
use std::rc::Rc;

use super::pools::{Pool, Pools, is_loose, parent};
use super::{Member, Subject, SubjectKind};
use crate::inventory::{Binary, Inventory, SidecarKind};
use crate::judge::loader::Processes;

/// Every binary but the dependencies', in exactly one subject, in the order of their first members.
pub(crate) fn subjects(inventory: &Inventory) -> Vec<Subject<'_>> {
    subjects_by_class(inventory, |_| 0)
}

#[derive(PartialEq, Eq, Hash)]
enum Group<'a> {
    Archive(&'a [String]),
    Loose(Pool<'a>),
    Sidecar(SidecarFolder<'a>),
}

/// Like [`subjects`], but keeps apart the binaries to whose places `class` gives different numbers.
pub(crate) fn subjects_by_class(
    inventory: &Inventory,
    class: impl Fn(usize) -> usize,
) -> Vec<Subject<'_>> {
    let mut groups: Vec<(SubjectKind, Vec<usize>)> = Vec::new();
    let (mut places, mut pools) = (foldhash::HashMap::default(), Pools::new(inventory));
    for (index, binary) in inventory.binaries.iter().enumerate() {
        if binary.artifact.is_some_and(|artifact| inventory.artifacts[artifact.0].dependency) {
            continue;
        }
        let (kind, group) = if binary.archive_member {
            (SubjectKind::Archive, Group::Archive(&binary.path[..binary.path.len() - 1]))
        } else if is_in_sidecar_folder(binary) {
            (SubjectKind::Loose, Group::Sidecar(sidecar_folder(binary)))
        } else if is_loose(binary) {
            (SubjectKind::Loose, Group::Loose(pools.pool_of(binary)))
        } else {
            groups.push((SubjectKind::Binary, vec![index]));
            continue;
        };
        let place = *places.entry((group, class(index))).or_insert_with(|| {
            groups.push((kind, Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(index);
    }

    let processes = Rc::new(Processes::new(inventory));
    let subject = |(kind, indexes): (SubjectKind, Vec<usize>)| {
        let members =
            indexes.iter().map(|&index| Member { index, binary: &inventory.binaries[index] });
        Subject::new(
            kind,
            path(inventory, kind, &indexes),
            members.collect(),
            Rc::clone(&processes),
        )
    };
    groups.into_iter().map(subject).collect()
}

/// kpack archives are not such files: they are emptied into their libraries, or else are loose.
pub(super) fn is_in_sidecar_folder(binary: &Binary) -> bool {
    matches!(binary.part_of, Some(SidecarKind::Tensile | SidecarKind::Aotriton))
}

/// The package, and the folder in it.
type SidecarFolder<'a> = (&'a [String], &'a str);

fn sidecar_folder(binary: &Binary) -> SidecarFolder<'_> {
    const IMAGES: &str = "aotriton.images";
    let images = binary.path.iter().enumerate().rev().find_map(|(at, step)| {
        Some((&binary.path[..at], &step[..step.rfind(IMAGES)? + IMAGES.len()]))
    });
    images.unwrap_or_else(|| {
        let (file, package) = binary.path.split_last().map_or(("", &[][..]), |(a, b)| (a, b));
        let folder = parent(file);
        let is_for_one_gpu =
            folder.rsplit(is_separator).next().is_some_and(|it| it.starts_with("gfx"));
        (package, if is_for_one_gpu { parent(folder) } else { folder })
    })
}

fn path(inventory: &Inventory, kind: SubjectKind, indexes: &[usize]) -> Vec<String> {
    let first = &inventory.binaries[indexes[0]];
    let mut path = first.path.clone();
    if kind == SubjectKind::Archive {
        path.pop();
    } else if is_in_sidecar_folder(first) {
        let (package, folder) = sidecar_folder(first);
        path = [package, &[if folder.is_empty() { "." } else { folder }.to_owned()]].concat();
    } else if indexes.len() > 1 {
        let first = path.pop().unwrap_or_default();
        let others = indexes.iter().filter_map(|&index| inventory.binaries[index].path.last());
        let shared =
            |other: &String| first.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
        let shared = others.map(shared).min().unwrap_or(0);
        match first.rmatch_indices(is_separator).find(|&(at, _)| at < shared) {
            Some((at, _)) => path.push(first[..at.max(1)].to_owned()),
            None if path.is_empty() => path.push(".".to_owned()),
            None => {}
        }
    }
    path
}
