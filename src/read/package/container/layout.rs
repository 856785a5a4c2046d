//! Which images a folder holds, from Docker's `manifest.json` and OCI's `index.json`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use sha2::{Sha256, Sha512};

use crate::read::package::data::Data;
use crate::read::package::digest::hex_digest;
use crate::read::package::fault::{Fault, Result};
use crate::read::package::identify::{DOCKER_MANIFEST, OCI_INDEX, OCI_MARKER};
use crate::read::paths::normal_inside;

/// The size at which registries refuse a manifest.
const LARGEST_DOCUMENT: usize = 4 << 20;
const MOST_BLOBS: usize = 1 << 16;
const LONGEST_LABEL: usize = 256;

/// The files of an image, by their names in its folder. A missing one is `None`.
pub(super) type Store<'s, 'a> = &'s dyn Fn(&str) -> Option<Result<Data<'a>>>;

#[derive(Default)]
pub(in crate::read::package) struct Layout {
    pub(super) images: Vec<Image>,
    /// The files and folders at the top that belong to the images.
    top_names: BTreeSet<String>,
    is_docker: bool,
    blobs: usize,
}

pub(super) struct Image {
    pub(super) label: String,
    config: String,
    pub(super) layers: Vec<Layer>,
}

pub(super) struct Layer {
    pub(super) blob: Blob,
    /// The digest of the layer when uncompressed.
    pub(super) diff_id: Option<String>,
    pub(super) kind: LayerKind,
}

pub(super) enum LayerKind {
    /// To the file system, in tar or SquashFS.
    Changes,
    /// Singularity's writable overlay.
    Ext3,
    /// A plain file of an OCI artifact, by its name.
    File(String),
}

pub(super) struct Blob {
    pub(super) name: String,
    pub(super) digest: Option<String>,
    size: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DockerImage {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Config {
    rootfs: Option<RootFs>,
}

#[derive(Deserialize)]
struct RootFs {
    diff_ids: Option<Vec<String>>,
}

/// An index or a manifest.
#[derive(Deserialize)]
struct Document {
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: Option<String>,
    digest: String,
    size: Option<u64>,
    platform: Option<Platform>,
    annotations: Option<HashMap<String, String>>,
}

#[derive(Deserialize)]
struct Platform {
    os: String,
    architecture: String,
    variant: Option<String>,
}

impl Descriptor {
    fn blob(&self) -> Blob {
        let name = format!("blobs/{}", self.digest.replacen(':', "/", 1));
        Blob { name, digest: Some(self.digest.clone()), size: self.size }
    }

    fn annotation(&self, key: &str) -> Option<&String> {
        self.annotations.as_ref()?.get(key)
    }

    /// What this adds to the label of the index that lists it.
    fn label(&self, outer: &str) -> String {
        let tag = self.annotation("io.containerd.image.name");
        let tag = tag.or(self.annotation("org.opencontainers.image.ref.name"));
        let platform = self.platform.as_ref().map(|Platform { os, architecture, variant }| {
            [os, architecture].into_iter().chain(variant).cloned().collect::<Vec<_>>().join("/")
        });
        let tag = if outer.is_empty() { tag.map_or("", String::as_str) } else { outer };
        let label = format!("{tag} {}", platform.unwrap_or_default());
        label.trim().chars().take(LONGEST_LABEL).collect()
    }

    fn layer(&self) -> Layer {
        let kind = match (self.annotation("org.opencontainers.image.title"), &self.media_type) {
            (Some(title), _) => LayerKind::File(title.clone()),
            (_, Some(kind)) if kind.ends_with(".ext3") => LayerKind::Ext3,
            (_, Some(kind)) if !kind.contains("tar") && !kind.contains("squashfs") => {
                LayerKind::File(self.digest.clone())
            }
            _ => LayerKind::Changes,
        };
        Layer { blob: self.blob(), diff_id: None, kind }
    }
}

impl Blob {
    /// Docker gives only file names, most of which spell the file's digest.
    fn named(name: String) -> Self {
        let base = name.rsplit(['/', ':']).next().unwrap_or_default();
        let hex = base.strip_suffix(".json").or(base.strip_suffix(".tar.gz")).unwrap_or(base);
        Self { digest: is_sha256(hex).then(|| format!("sha256:{hex}")), name, size: None }
    }

    pub(super) fn load<'a>(&self, store: Store<'_, 'a>) -> Result<Data<'a>> {
        let missing = || Fault::damaged(format!("the container image lacks {}", self.name));
        let data = store(&self.name).ok_or_else(missing)?;
        let data = data.map_err(|fault| fault.within(&self.name))?;
        if self.size.is_some_and(|size| size != data.len() as u64) {
            return Err(Fault::damaged(format!("{} is not the size its manifest says", self.name)));
        }
        Ok(data)
    }

    pub(super) fn verify(&self, digest: &str, bytes: &[u8]) -> Result<()> {
        let matches = match digest.split_once(':') {
            Some(("sha256", hex)) => hex == hex_digest::<Sha256>(bytes),
            Some(("sha512", hex)) => hex == hex_digest::<Sha512>(bytes),
            _ => return Err(Fault::Unsupported(format!("the digest {digest}"))),
        };
        let mismatch = || Fault::damaged(format!("{} does not match its digest", self.name));
        matches.then_some(()).ok_or_else(mismatch)
    }

    fn load_verified<'a>(&self, store: Store<'_, 'a>) -> Result<Data<'a>> {
        let data = self.load(store)?;
        if data.len() > LARGEST_DOCUMENT {
            return Err(Fault::damaged(format!("{} is too large for a manifest", self.name)));
        }
        self.digest.iter().try_for_each(|digest| self.verify(digest, &data))?;
        Ok(data)
    }

    fn parse<T: DeserializeOwned>(&self, store: Store<'_, '_>) -> Result<T> {
        serde_json::from_slice(&self.load_verified(store)?)
            .map_err(|error| Fault::damaged(format!("{} cannot be read: {error}", self.name)))
    }
}

fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Many programs have a `manifest.json`. A damaged one of Docker's must still be recognised.
fn is_docker_manifest(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(LARGEST_DOCUMENT)];
    let has = |text: &str| memchr::memmem::find(head, text.as_bytes()).is_some();
    head.trim_ascii_start().starts_with(b"[")
        && has("\"Config\"")
        && (has("\"Layers\"") || has("\"RepoTags\""))
}

impl Layout {
    /// `None` if the folder is not an image.
    pub(super) fn read(store: Store<'_, '_>) -> Option<Result<Self>> {
        let manifest = store(DOCKER_MANIFEST).and_then(Result::ok);
        let is_docker = manifest.is_some_and(|bytes| is_docker_manifest(&bytes));
        let is_oci = store(OCI_MARKER).and_then(Result::ok).is_some_and(|bytes| {
            store(OCI_INDEX).is_some() || memchr::memmem::find(&bytes, b"imageLayout").is_some()
        });
        (is_docker || is_oci).then(|| {
            let mut layout = Self { is_docker, ..Self::default() };
            if is_docker {
                layout.add_docker_images(store)?;
            }
            if is_oci {
                layout.add_oci_images(store)?;
            }
            layout.finish()
        })
    }

    fn count_blobs(&mut self, count: usize) -> Result<()> {
        self.blobs += count;
        if self.blobs > MOST_BLOBS {
            return Err(Fault::Unsupported("a container image of so many parts".into()));
        }
        Ok(())
    }

    fn add_docker_images(&mut self, store: Store<'_, '_>) -> Result<()> {
        self.top_names.extend([DOCKER_MANIFEST, "repositories"].map(String::from));
        let mut seen = HashSet::new();
        for image in Blob::named(DOCKER_MANIFEST.into()).parse::<Vec<DockerImage>>(store)? {
            if !seen.insert(normal_inside(&image.config)) {
                continue;
            }
            let names = image.layers.unwrap_or_default();
            self.count_blobs(1 + names.len())?;
            let config: Config = Blob::named(image.config.clone()).parse(store)?;
            let diff_ids = config.rootfs.and_then(|rootfs| rootfs.diff_ids).unwrap_or_default();
            if diff_ids.len() > names.len() {
                return Err(Fault::damaged("manifest.json lacks some of the image's layers"));
            }
            let mut diff_ids = diff_ids.into_iter();
            let layer = |name| Layer {
                blob: Blob::named(name),
                diff_id: diff_ids.next(),
                kind: LayerKind::Changes,
            };
            self.images.push(Image {
                label: image.repo_tags.into_iter().flatten().next().unwrap_or_default(),
                config: image.config,
                layers: names.into_iter().map(layer).collect(),
            });
        }
        Ok(())
    }

    /// `docker save` lists every platform of an image but holds only those that were pulled.
    fn add_oci_images(&mut self, store: Store<'_, '_>) -> Result<()> {
        let may_be_partial = self.is_docker;
        self.top_names.extend([OCI_MARKER, OCI_INDEX, "blobs"].map(String::from));
        let is_left_out = |blob: &Blob| may_be_partial && store(&blob.name).is_none();
        let from_docker: HashSet<_> =
            self.images.iter().map(|image| image.config.clone()).collect();
        let mut seen = HashSet::new();
        let mut pending = vec![(Blob::named(OCI_INDEX.into()), String::new())];
        while let Some((blob, label)) = pending.pop() {
            if !seen.insert(blob.name.clone()) || is_left_out(&blob) {
                continue;
            }
            let document: Document = blob.parse(store)?;
            let manifests = document.manifests.unwrap_or_default();
            let layers = document.layers.unwrap_or_default();
            self.count_blobs(manifests.len() + layers.len())?;
            // Attestations describe an image and are filed under the platform unknown/unknown.
            let is_image = |entry: &&Descriptor| {
                entry.platform.as_ref().is_none_or(|platform| platform.os != "unknown")
            };
            let images = manifests.iter().filter(is_image).rev();
            pending.extend(images.map(|entry| (entry.blob(), entry.label(&label))));
            let Some(config) = document.config.map(|config| config.blob()) else { continue };
            let layers: Vec<_> = layers.iter().map(Descriptor::layer).collect();
            let is_absent = may_be_partial && layers.iter().any(|layer| is_left_out(&layer.blob));
            if !is_absent && !is_left_out(&config) && !from_docker.contains(&config.name) {
                config.load_verified(store)?;
                self.images.push(Image { label, config: config.name, layers });
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Self> {
        if self.images.is_empty() {
            return Err(Fault::damaged("the container image lists no manifest"));
        }
        let mut labels = HashSet::new();
        for (index, image) in self.images.iter_mut().enumerate() {
            if image.label.is_empty() || !labels.insert(image.label.clone()) {
                image.label = format!("{} #{}", image.label, index + 1).trim().to_owned();
            }
            for name in image.layers.iter().map(|layer| &layer.blob.name).chain([&image.config]) {
                self.top_names.extend(normal_inside(name).split('/').next().map(String::from));
            }
        }
        Ok(self)
    }

    /// Whether a name in the images' folder is theirs. Docker's old form has a folder per layer ID.
    pub(in crate::read::package) fn owns(&self, top_name: &str) -> bool {
        self.top_names.contains(top_name) || (self.is_docker && is_sha256(top_name))
    }

    pub(in crate::read::package) fn size_on_disk(&self, folder: &Path) -> u64 {
        let layers = self.images.iter().flat_map(|image| &image.layers);
        let names: HashSet<_> = layers.map(|layer| normal_inside(&layer.blob.name)).collect();
        let size = |name| Some(folder.join(name).metadata().ok()?.len());
        names.iter().filter_map(size).sum()
    }
}
