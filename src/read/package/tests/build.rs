//! Writes small packages of every kind. The integration tests use this file too.

use std::io::Write;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub type Files<'a> = &'a [(&'a str, &'a [u8])];
pub type Packer = fn(Files<'_>) -> Vec<u8>;

/// Every package type that takes a list of files, under a typical name.
pub const PACKERS: &[(&str, Packer)] = &[
    ("x.whl", |files| zip(files, DEFLATE)),
    ("stored.zip", |files| zip(files, STORED)),
    ("bzip2.zip", |files| zip(files, 12)),
    ("zstd.zip", |files| zip(files, 93)),
    ("xz.zip", |files| zip(files, 95)),
    ("x.tar", tar),
    ("x.tar.gz", |files| gzip(&tar(files))),
    ("x.tar.xz", |files| xz(&tar(files))),
    ("x.tar.zst", |files| zstd(&tar(files))),
    ("x.tar.bz2", |files| bzip2(&tar(files))),
    ("x.conda", conda),
    ("x.deb", deb),
    ("x.rpm", rpm),
    ("libx.a", static_library),
    ("docker.tar", |files| tar(&borrow(&docker_save(&[tar(files)])))),
    ("oci.tar", |files| tar(&borrow(&oci_layout(&[("amd64", &[gzip(&tar(files))])])))),
    ("oci.tar.gz", |files| gzip(&tar(&borrow(&oci_layout(&[("amd64", &[zstd(&tar(files))])]))))),
];

pub const CONDA_INDEX: &[u8] = br#"{"name":"x","version":"1","build":"0","subdir":"linux-64"}"#;
pub const STORED: u16 = 0;
pub const DEFLATE: u16 = 8;

pub fn borrow(files: &[(String, Vec<u8>)]) -> Vec<(&str, &[u8])> {
    files.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice())).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn deflate(bytes: &[u8]) -> Vec<u8> {
    let wrapped = gzip(bytes);
    wrapped[10..wrapped.len() - 8].to_vec()
}

pub fn xz(bytes: &[u8]) -> Vec<u8> {
    liblzma::encode_all(bytes, 0).unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    let mut compressor = zstd::bulk::Compressor::new(1).unwrap();
    compressor.include_checksum(true).unwrap();
    compressor.compress(bytes).unwrap()
}

pub fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// In every writer here, a name of the form `a -> b` is a symbolic link.
fn symlink(name: &str) -> Option<(&str, &str)> {
    name.split_once(" -> ")
}

/// In `tar`, a name of the form `a => b` is a hard link.
fn hard_link(name: &str) -> Option<(&str, &str)> {
    name.split_once(" => ")
}

pub fn zip(files: Files<'_>, method: u16) -> Vec<u8> {
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    for &(name, bytes) in files {
        let (name, bytes, mode) = match symlink(name) {
            Some((name, target)) => (name, target.as_bytes(), 0o120777),
            None => (name, bytes, 0o100644),
        };
        let file =
            archive.new_file(name).compression_method(rawzip::CompressionMethod::new(method));
        let (mut entry, config) = file.unix_permissions(mode).start().unwrap();
        let stored = match method {
            DEFLATE => deflate(bytes),
            12 => bzip2(bytes),
            93 => zstd(bytes),
            95 => xz(bytes),
            _ => bytes.to_vec(),
        };
        entry.write_all(&stored).unwrap();
        let mut summed = config.wrap(std::io::sink());
        summed.write_all(bytes).unwrap();
        entry.finish(summed.finish().unwrap().1).unwrap();
    }
    archive.finish().unwrap()
}

pub fn tar(files: Files<'_>) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o644);
        header.set_size(bytes.len() as u64);
        let symbolic = symlink(name).map(|link| (link, tar::EntryType::Symlink));
        match symbolic.or(hard_link(name).map(|link| (link, tar::EntryType::Link))) {
            Some(((name, target), kind)) => {
                header.set_entry_type(kind);
                builder.append_link(&mut header, name, target).unwrap();
            }
            None => builder.append_data(&mut header, name, bytes).unwrap(),
        }
    }
    builder.into_inner().unwrap()
}

/// A GNU sparse file: `start`, then zeros up to `size`.
pub fn sparse_tar(name: &str, start: &[u8], size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::GNUSparse);
    header.set_size(start.len() as u64);
    let gnu = header.as_gnu_mut().unwrap();
    gnu.set_real_size(size);
    gnu.sparse[0].set_offset(0);
    gnu.sparse[0].set_length(start.len() as u64);
    let mut builder = tar::Builder::new(Vec::new());
    builder.append_data(&mut header, name, start).unwrap();
    builder.into_inner().unwrap()
}

pub fn conda(files: Files<'_>) -> Vec<u8> {
    let info = zstd(&tar(&[("info/index.json", CONDA_INDEX)]));
    let metadata = br#"{"conda_pkg_format_version": 2}"#;
    let payload = zstd(&tar(files));
    zip(&[("metadata.json", metadata), ("pkg-x.tar.zst", &payload), ("info-x.tar.zst", &info)], 0)
}

fn ar_header(name: &str, size: usize) -> Vec<u8> {
    format!("{name:<16}{:<12}{:<6}{:<6}{:<8}{size:<10}`\n", 0, 0, 0, 644).into_bytes()
}

fn ar_member(name: &str, bytes: &[u8]) -> Vec<u8> {
    [&ar_header(name, bytes.len()), bytes, &b"\n"[..bytes.len() % 2]].concat()
}

/// The table of long names, and what each member's header says in place of its name.
fn long_names(files: Files<'_>) -> (Vec<u8>, Vec<String>) {
    let mut table = String::new();
    let refer = |(name, _): &(&str, _)| {
        let reference = format!("/{}", table.len());
        table += &format!("{name}/\n");
        reference
    };
    let references = files.iter().map(refer).collect();
    (ar_member("//", table.as_bytes()), references)
}

/// A GNU archive in which each member defines one symbol.
pub fn static_library(files: Files<'_>) -> Vec<u8> {
    let (names, references) = long_names(files);
    let first_member = 8 + 60 + 4 + 6 * files.len() + names.len();
    let mut symbols = (files.len() as u32).to_be_bytes().to_vec();
    let mut members = Vec::new();
    for ((_, bytes), reference) in files.iter().zip(references) {
        symbols.extend(((first_member + members.len()) as u32).to_be_bytes());
        members.extend(ar_member(&reference, bytes));
    }
    symbols.extend(b"f\0".repeat(files.len()));
    [b"!<arch>\n".to_vec(), ar_member("/", &symbols), names, members].concat()
}

pub fn thin_archive(files: Files<'_>) -> Vec<u8> {
    let (names, references) = long_names(files);
    let headers = files.iter().zip(references).map(|(file, name)| ar_header(&name, file.1.len()));
    [b"!<thin>\n".to_vec(), names].into_iter().chain(headers).flatten().collect()
}

pub fn deb(files: Files<'_>) -> Vec<u8> {
    let version = ar_member("debian-binary", b"2.0\n");
    let fields = b"Package: x\nVersion: 1\nArchitecture: arm64\n";
    let control = ar_member("control.tar.gz", &gzip(&tar(&[("./control", fields)])));
    [b"!<arch>\n".to_vec(), version, control, ar_member("data.tar.xz", &xz(&tar(files)))].concat()
}

fn pad(bytes: &mut Vec<u8>, multiple: usize) {
    bytes.resize(bytes.len().next_multiple_of(multiple), 0);
}

fn cpio(files: Files<'_>) -> Vec<u8> {
    let mut archive = Vec::new();
    let files = files.iter().map(|&(name, bytes)| match symlink(name) {
        Some((name, target)) => (format!("./{name}"), target.as_bytes(), 0o120777),
        None => (format!("./{name}"), bytes, 0o100644),
    });
    for (inode, (name, bytes, mode)) in files.chain([("TRAILER!!!".into(), &[][..], 0)]).enumerate()
    {
        let fields = [inode, mode, 0, 0, 1, 0, bytes.len(), 0, 0, 0, 0, name.len() + 1, 0];
        let fields = fields.map(|field| format!("{field:08x}")).concat();
        archive.extend(format!("070701{fields}{name}\0").bytes());
        pad(&mut archive, 4);
        archive.extend(bytes);
        pad(&mut archive, 4);
    }
    archive
}

/// Each tag comes with its type, its number of values and their bytes.
pub fn rpm_header(tags: &[(u32, u32, u32, &[u8])]) -> Vec<u8> {
    let (mut index, mut store) = (Vec::new(), Vec::new());
    for &(tag, kind, count, values) in tags {
        pad(&mut store, 8);
        index.extend([tag, kind, store.len() as u32, count].map(u32::to_be_bytes).concat());
        store.extend(values);
    }
    let preamble = [0x8ead_e801, 0, tags.len() as u32, store.len() as u32].map(u32::to_be_bytes);
    [preamble.concat(), index, store].concat()
}

pub fn rpm_around(header: &[u8], payload: &[u8]) -> Vec<u8> {
    let mut package = b"\xed\xab\xee\xdb\x03".to_vec();
    package.resize(96, 0);
    let size = ((header.len() + payload.len()) as u32).to_be_bytes();
    let digest = sha256(header) + "\0";
    package.extend(rpm_header(&[(273, 6, 1, digest.as_bytes()), (1000, 4, 1, &size)]));
    pad(&mut package, 8);
    [&package, header, payload].concat()
}

pub fn rpm(files: Files<'_>) -> Vec<u8> {
    let payload = zstd(&cpio(files));
    let digest = sha256(&payload) + "\0";
    let tags: [(_, _, _, &[u8]); 4] = [
        (1000, 6, 1, b"x\0"),
        (1001, 6, 1, b"1\0"),
        (1022, 6, 1, b"x86_64\0"),
        (5092, 8, 1, digest.as_bytes()),
    ];
    rpm_around(&rpm_header(&tags), &payload)
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The files that `docker save` wrote before Docker 25, for uncompressed layers.
pub fn docker_save(layers: &[Vec<u8>]) -> Vec<(String, Vec<u8>)> {
    let name = |index: usize| format!("{index:064x}/layer.tar");
    let diff_ids: Vec<_> = layers.iter().map(|layer| format!("sha256:{}", sha256(layer))).collect();
    let config = json!({"rootfs": {"diff_ids": diff_ids}}).to_string().into_bytes();
    let config_name = sha256(&config) + ".json";
    let names: Vec<_> = (0..layers.len()).map(name).collect();
    let manifest = json!([{"Config": config_name, "RepoTags": ["x:1"], "Layers": names}]);
    let documents = [(config_name, config), ("manifest.json".into(), manifest.to_string().into())];
    names.into_iter().zip(layers.iter().cloned()).chain(documents).collect()
}

/// The files of an OCI layout with one image for each architecture.
pub fn oci_layout(images: &[(&str, &[Vec<u8>])]) -> Vec<(String, Vec<u8>)> {
    let mut files = Vec::new();
    let mut add = |kind: &str, bytes: Vec<u8>| -> Value {
        let (digest, size) = (sha256(&bytes), bytes.len());
        files.push((format!("blobs/sha256/{digest}"), bytes));
        let kind = format!("application/vnd.oci.image.{kind}");
        json!({"mediaType": kind, "digest": format!("sha256:{digest}"), "size": size})
    };
    let mut manifests = Vec::new();
    for (architecture, layers) in images {
        let layers: Vec<_> =
            layers.iter().map(|layer| add("layer.v1.tar", layer.clone())).collect();
        let platform = json!({"os": "linux", "architecture": architecture});
        let config = add("config.v1+json", platform.to_string().into());
        let manifest = json!({"schemaVersion": 2, "config": config, "layers": layers});
        let mut descriptor = add("manifest.v1+json", manifest.to_string().into());
        descriptor["platform"] = platform;
        manifests.push(descriptor);
    }
    let index = add("index.v1+json", json!({"manifests": manifests}).to_string().into());
    files.push(("index.json".into(), json!({"manifests": [index]}).to_string().into()));
    files.push(("oci-layout".into(), br#"{"imageLayoutVersion": "1.0.0"}"#.into()));
    files
}

/// A SIF image that holds an OCI image of these layers, which have this media type.
pub fn oci_sif(layers: &[&[u8]], media_type: &str) -> Vec<u8> {
    let describe = |bytes: &[u8]| {
        let digest = format!("sha256:{}", sha256(bytes));
        json!({"mediaType": media_type, "digest": digest, "size": bytes.len()})
    };
    let described: Vec<_> = layers.iter().map(|layer| describe(layer)).collect();
    let manifest = json!({"config": describe(b"{}"), "layers": described}).to_string();
    let index = json!({"manifests": [describe(manifest.as_bytes())]}).to_string();
    let objects = [&[index.as_bytes(), b"{}", manifest.as_bytes()], layers].concat();
    let mut image = [&[0; 32][..], b"SIF_MAGIC", &[0; 47]].concat();
    image.extend([objects.len() as u64, 104].map(u64::to_le_bytes).concat());
    let mut offset = image.len() + 585 * objects.len();
    for (number, object) in objects.iter().enumerate() {
        let mut entry = vec![if number == 0 { 0x0a } else { 0x0b }, 0x40, 0, 0, 1];
        entry.resize(17, 0);
        entry.extend([offset as u64, object.len() as u64].map(u64::to_le_bytes).concat());
        entry.resize(201, 0);
        entry.extend(format!("sha256:{}", sha256(object)).bytes());
        entry.resize(585, 0);
        image.extend(entry);
        offset += object.len();
    }
    [image, objects.concat()].concat()
}

/// What PyInstaller adds to its boot loader.
pub fn pyinstaller_archive(files: Files<'_>) -> Vec<u8> {
    let numbers = |numbers: [usize; 4]| numbers.map(|it| (it as u32).to_be_bytes()).concat();
    let (mut body, mut table) = (Vec::new(), Vec::new());
    for &(name, bytes) in files {
        let (name, bytes, kind) = match symlink(name) {
            Some((name, target)) => (name, format!("{target}\0").into_bytes(), b'n'),
            None => (name, bytes.to_vec(), b'b'),
        };
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(&bytes).unwrap();
        let stored = encoder.finish().unwrap();
        let size = (19 + name.len()).next_multiple_of(16);
        table.extend(numbers([size, body.len(), stored.len(), bytes.len()]));
        table.extend([&[1, kind], name.as_bytes(), b"\0"].concat());
        pad(&mut table, 16);
        body.extend(stored);
    }
    let cookie = numbers([body.len() + table.len() + 88, body.len(), table.len(), 312]);
    [&body, &table, &b"MEI\x0c\x0b\x0a\x0b\x0e"[..], &cookie, &[0; 64]].concat()
}
