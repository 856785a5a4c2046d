//! The inventories of files that were downloaded, by their SHA-256. The files are not kept.
//!
//! An entry is a zstd frame with a checksum. It holds a line that says which program wrote it and
//! what it called the files, and then JSON: a saved inventory, and the counts that
//! `list` shows and saved inventories leave out.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;

use super::settings::variable;
use crate::inventory::{Binary, Inventory};

pub(crate) struct Cache {
    folder: Option<PathBuf>,
    program: String,
}

/// Stands for the files of one scan.
pub(crate) struct Key {
    hash: String,
    names: String,
}

impl Key {
    /// Each file's name in the inventory, and its identity. Those past `inputs` are dependencies.
    pub(crate) fn of(files: &[(&str, String)], inputs: usize) -> Self {
        let (names, hashes): (Vec<_>, Vec<_>) =
            files.iter().map(|(name, hash)| (*name, &**hash)).unzip();
        let hash = match hashes[..] {
            [hash] => hash.to_owned(),
            _ => super::sha256(hashes.join(" ").as_bytes()),
        };
        Self { hash, names: format!("{:?}", names.split_at(inputs)) }
    }
}

impl Cache {
    pub(crate) fn open() -> Self {
        // Builds between two releases share a version, and may still read a wheel differently.
        let build = std::env::current_exe()
            .and_then(File::open)
            .and_then(|file| Ok(crc32fast::hash(&crate::read::storage::map_file(&file)?)));
        let program = format!("fatscope {} {:08x}", env!("CARGO_PKG_VERSION"), build.unwrap_or(0));
        Self { folder: folder().map(|folder| folder.join("inventories")), program }
    }

    fn path(&self, key: &Key) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{}.json.zst", key.hash)))
    }

    fn heading(&self, key: &Key) -> String {
        format!("{} {}\n", self.program, key.names)
    }

    /// What follows the heading, if that is ours.
    fn entry(&self, key: &Key) -> Option<impl BufRead + use<>> {
        let file = File::open(self.path(key).filter(|path| path.is_file())?).ok()?;
        let (mut entry, heading) =
            (BufReader::new(zstd::Decoder::new(file).ok()?), self.heading(key));
        let mut found = vec![0; heading.len()];
        entry.read_exact(&mut found).ok()?;
        (found == heading.as_bytes()).then_some(entry)
    }

    pub(crate) fn has(&self, key: &Key) -> bool {
        self.entry(key).is_some()
    }

    /// `None` for an entry that is absent, damaged or from another build of fatscope.
    pub(crate) fn load(&self, key: &Key) -> Option<Inventory> {
        let (mut inventory, files, sizes): (Inventory, u64, Vec<u32>) =
            serde_json::from_reader(self.entry(key)?).ok()?;
        let images = inventory
            .binaries
            .iter_mut()
            .flat_map(|it| &mut it.units)
            .flat_map(|it| &mut it.images);
        images
            .flat_map(|image| &mut image.bodies)
            .zip(sizes)
            .for_each(|(body, size)| body.bytes = size);
        inventory.flaw().is_none().then_some(Inventory { files, ..inventory })
    }

    /// Readers see the whole entry or none of it.
    pub(crate) fn store(&self, key: &Key, inventory: &Inventory) -> Result<(), String> {
        let (folder, path) =
            self.folder.as_ref().zip(self.path(key)).ok_or("there is no home folder")?;
        let write = || -> io::Result<()> {
            fs::create_dir_all(folder)?;
            let draft = tempfile::NamedTempFile::new_in(folder)?;
            let mut encoder = zstd::Encoder::new(draft.as_file(), 3)?;
            encoder.include_checksum(true)?;
            let mut out = BufWriter::with_capacity(64 << 10, encoder);
            out.write_all(self.heading(key).as_bytes())?;
            let bodies =
                inventory.binaries.iter().flat_map(Binary::images).flat_map(|it| &it.bodies);
            let sizes: Vec<_> = bodies.map(|body| body.bytes).collect();
            serde_json::to_writer(&mut out, &(inventory, inventory.files, sizes))?;
            out.into_inner()?.finish()?;
            draft.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|error| format!("cannot write to {}: {}", folder.display(), error.kind()))
    }
}

fn folder() -> Option<PathBuf> {
    if let Some(named) = variable("FATSCOPE_CACHE_DIR") {
        return Some(named.into());
    }
    let named =
        variable(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" }).map(PathBuf::from);
    let usual = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let base =
        named.filter(|it| it.is_absolute()).or_else(|| Some(std::env::home_dir()?.join(usual)));
    Some(base?.join("fatscope"))
}
