//! Applies an image's layers in order, and visits the file system that results.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::layout::{Image, Layer, LayerKind, Store};
use crate::inventory::{Artifact, ArtifactKind};
use crate::read::package::collect::{self, Visit};
use crate::read::package::data::Data;
use crate::read::package::fault::{Fault, Result};
use crate::read::package::identify::{self, Format, OPAQUE_WHITEOUT, WHITEOUT, is_tar_header};
use crate::read::package::members::{Content, Member, Package, names_under, resolve};
use crate::read::package::node::Node;
use crate::read::package::stream::Stream;
use crate::read::package::{squashfs, tar};
use crate::read::paths::normal_inside;

pub(super) fn visit(node: &Node<'_>, image: &Image, store: Store<'_, '_>) {
    node.label(Artifact::new(ArtifactKind::Image));
    let mut blobs = Vec::new();
    for layer in &image.layers {
        // Charged, since a manifest can name one large blob any number of times.
        let data = layer.blob.load(store);
        match data.and_then(|data| node.charge(data.len() as u64).map(|()| data)) {
            Ok(data) => blobs.push((layer, data)),
            Err(fault) => node.report(Err(fault)),
        }
    }
    let layers = blobs.par_iter().with_max_len(1).enumerate();
    let (changes, images): (Vec<_>, Vec<_>) =
        layers.map(|(number, (layer, data))| read(node, number, layer, data)).unzip();
    let mut files = FileSystem::default();
    for members in changes {
        files.apply(node, members);
    }
    let package = files.into_package();
    package.visit(node, |_| false);
    for (number, image) in images.iter().enumerate() {
        image.iter().for_each(|image| image.visit_files(node, &package, number));
    }
}

/// A layer's members and, if it is in SquashFS, the image that holds their bytes.
type Changes<'a> = (Vec<Member<'a>>, Option<squashfs::Image<'a>>);

fn read<'a>(node: &Node<'a>, number: usize, layer: &Layer, bytes: &'a [u8]) -> Changes<'a> {
    let digest = layer.blob.digest.as_ref();
    let digest = digest.or(layer.diff_id.as_ref().filter(|_| is_tar_header(bytes)));
    let list = || -> Result<Changes<'a>> {
        match &layer.kind {
            LayerKind::File(name) => {
                let content = Content::File(Data::Borrowed(bytes));
                Ok((vec![Member { name: name.clone(), content }], None))
            }
            LayerKind::Ext3 => Err(Fault::Unsupported("an ext3 overlay".into())),
            LayerKind::Changes if identify::format(bytes) == Some(Format::SquashFs) => {
                let image = squashfs::Image::open(node, bytes)?;
                Ok((image.changes(node, number)?, Some(image)))
            }
            LayerKind::Changes => {
                let reader = if digest.is_some() { tar::read_vouched } else { tar::read };
                let (package, outcome) =
                    collect::list(node, Stream::unwrap(node, bytes)?, &reader, Visit::Later);
                node.report(outcome.map_err(|fault| fault.within(&layer.blob.name)));
                Ok((package.members, None))
            }
        }
    };
    let verify = || digest.map_or(Ok(()), |digest| layer.blob.verify(digest, bytes));
    let (changes, verified) = rayon::join(list, verify);
    node.report(verified);
    changes.unwrap_or_else(|fault| {
        node.report(Err(fault));
        Changes::default()
    })
}

#[derive(Default)]
struct FileSystem<'a> {
    /// Every file of every layer, under the name it came with.
    files: Vec<Member<'a>>,
    /// The names that are visible so far; hard links share a position in `files`.
    names: BTreeMap<String, usize>,
}

impl<'a> FileSystem<'a> {
    fn apply(&mut self, node: &Node<'_>, mut members: Vec<Member<'a>>) {
        // A folder replaces a link of its name, so nothing in this layer goes through that link.
        for folder in members.iter().filter(|member| matches!(member.content, Content::Folder)) {
            let name = self.located(&folder.name);
            if matches!(self.content_at(&name), Some(Content::Symlink(_))) {
                self.names.remove(&name);
            }
        }
        // Whiteouts hide only what lower layers hold, wherever they come in their own.
        members.retain(|member| {
            let name = self.located(&member.name);
            let (folder, base) = name.rsplit_once('/').unwrap_or(("", &name));
            match base.strip_prefix(WHITEOUT) {
                None => return !name.is_empty(),
                Some(_) if base == OPAQUE_WHITEOUT => self.empty(folder),
                Some("" | "." | "..") => {}
                Some(hidden) => self.remove(&normal_inside(&format!("{folder}/{hidden}"))),
            }
            false
        });
        for mut member in members {
            member.name = self.located(&member.name);
            let name = member.name.clone();
            let position = match &member.content {
                Content::HardLink(target) => match self.names.get(&self.located(target)) {
                    Some(&position) => position,
                    None => {
                        let cause = format!("{name} is a hard link to {target}, which is missing");
                        node.report(Err(Fault::Damaged(cause)));
                        continue;
                    }
                },
                _ => {
                    self.files.push(member);
                    self.files.len() - 1
                }
            };
            if !matches!(self.files[position].content, Content::Folder) {
                self.empty(&name);
            }
            self.names.insert(name, position);
        }
    }

    fn content_at(&self, name: &str) -> Option<&Content<'a>> {
        Some(&self.files[*self.names.get(name)?].content)
    }

    /// Where a file of this name lands: links among its folders are followed, as unpacking does.
    fn located(&self, name: &str) -> String {
        let name = normal_inside(name);
        let Some((folder, base)) = name.rsplit_once('/') else { return name };
        match resolve(folder, |name| self.content_at(name)) {
            Some(real) if real != folder => normal_inside(&format!("{real}/{base}")),
            _ => name,
        }
    }

    fn remove(&mut self, name: &str) {
        self.names.remove(name);
        self.empty(name);
    }

    fn empty(&mut self, folder: &str) {
        if folder.is_empty() {
            self.names.clear();
        } else {
            self.names.extract_if(names_under(folder), |_, _| true).for_each(drop);
        }
    }

    fn into_package(self) -> Package<'a> {
        // A file keeps its own name if that survived, and otherwise takes its first hard link's.
        let mut heirs: HashMap<usize, &String> = HashMap::new();
        for (name, &position) in &self.names {
            if self.names.get(&self.files[position].name) != Some(&position) {
                heirs.entry(position).or_insert(name);
            }
        }
        let member = |(name, position): (&String, &usize)| {
            let file = &self.files[*position];
            let content = match heirs.get(position).copied().unwrap_or(&file.name) {
                real if real == name => file.content.clone(),
                real => Content::HardLink(real.as_str().into()),
            };
            Member { name: name.clone(), content }
        };
        Package::new(self.names.iter().map(member).collect())
    }
}
