//! Container images, from `docker save` or in an OCI layout, on disk or inside a package.

mod layers;
mod layout;

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path};

pub(super) use self::layout::Layout;
use self::layout::Store;
use super::data::Data;
use super::fault::{Fault, Result};
use super::identify::{OCI_INDEX, OCI_MARKER, is_image_marker};
use super::members::Package;
use super::node::{Node, Origin};
use crate::read::paths::normal_inside;
use crate::read::storage::{Bytes, map_file};
use crate::text_file::open_regular;

/// Visits the images in a package, and gives the positions of the members that they account for.
pub(super) fn visit_in_package(node: &Node<'_>, package: &Package<'_>) -> HashSet<usize> {
    let mut used = HashSet::new();
    let mut folders = HashSet::new();
    for (index, marker) in package.members.iter().enumerate() {
        let (folder, base) = marker.name.rsplit_once('/').unwrap_or(("", &marker.name));
        if !is_image_marker(base) || node.excludes_member(&marker.name) || !folders.insert(folder) {
            continue;
        }
        let find = |name: &str| package.find(&format!("{folder}/{name}"));
        let store = |name: &str| Some(package.members[find(name)?].load(node));
        let Some(layout) = Layout::read(&store) else { continue };
        let image = match folder {
            "" => Ok(node.clone()),
            _ => node.member(folder, index, Origin::Member(None)).opened(),
        };
        let outcome = image.and_then(|image| {
            let layout = layout?;
            let is_owned = |name: &str| name.split('/').next().is_some_and(|top| layout.owns(top));
            let inside = package.names_in(&normal_inside(folder));
            used.extend(inside.filter(|(name, _)| is_owned(name)).map(|(_, position)| position));
            visit_images(&image, &layout, &store);
            Ok(())
        });
        node.report(outcome);
    }
    used
}

/// Visits the images of an OCI index whose blobs are known by their digests.
pub(super) fn visit_index(
    node: &Node<'_>,
    index: &[u8],
    blobs: &HashMap<String, &[u8]>,
) -> Result<()> {
    let store = |name: &str| {
        let bytes = match name.strip_prefix("blobs/") {
            Some(digest) => blobs.get(&digest.replacen('/', ":", 1)).copied(),
            None => [OCI_MARKER, OCI_INDEX].contains(&name).then_some(index),
        };
        Some(Ok(Data::Borrowed(bytes?)))
    };
    if let Some(layout) = Layout::read(&store) {
        visit_images(node, &layout?, &store);
    }
    Ok(())
}

pub(super) fn layout_on_disk(folder: &Path) -> Option<Result<Layout>> {
    Layout::read(&|name| load_from_disk(folder, name))
}

pub(super) fn visit_on_disk(node: &Node<'_>, folder: &Path, layout: &Layout) -> Result<()> {
    node.opened().map(|node| visit_images(&node, layout, &|name| load_from_disk(folder, name)))
}

fn load_from_disk(folder: &Path, name: &str) -> Option<Result<Data<'static>>> {
    let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if !Path::new(name).components().all(stays_inside) {
        return Some(Err(Fault::damaged("the image names a file outside its folder")));
    }
    let path = folder.join(name);
    let load = || Ok(Data::unpacked(Bytes::Mapped(map_file(&open_regular(&path)?)?), None));
    path.try_exists().unwrap_or(true).then(load)
}

/// One image's files lie directly under `node`; several are told apart by their labels.
fn visit_images(node: &Node<'_>, layout: &Layout, store: Store<'_, '_>) {
    match &layout.images[..] {
        [image] => layers::visit(node, image, store),
        images => {
            for (index, image) in images.iter().enumerate() {
                let child = node.member(&image.label, index, Origin::Member(None));
                if node.excludes_member(&image.label) {
                    node.walk.visitor.excluded(child.place);
                } else if !node.is_abandoned() {
                    layers::visit(&child, image, store);
                }
            }
        }
    }
}
