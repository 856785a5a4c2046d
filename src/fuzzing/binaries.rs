//! Images, the codecs and wrappers around them, and host files.

use super::{limits, options, scan_bytes, use_one_thread, write, write_packaged};
use crate::inventory::{Codec, Depth, Kind};
use crate::read::bundle::{aotriton, clang, fatbin, gzip, hcf, kpack, ocloc, sycl, tensile};
use crate::read::codec::{Decoder, Packed, Step};
use crate::read::host::calls::Calls;
use crate::read::host::{Host, offload_entries};
use crate::read::image::source::Source;
use crate::read::image::{self, cubin, linkage, ptx, spirv};
use crate::read::storage::{Adviser, Budget, Quota};

fn read_as(bytes: &[u8], kind: Kind) {
    let label = "gfx90a".parse().ok();
    let _ = image::read(bytes, kind, label, Depth::Names, false);
    if let Ok(Some(mut contents)) = image::read(bytes, kind, None, Depth::Bodies, true) {
        let _ = image::resources::attach(&mut contents, bytes);
    }
}

/// Cubins, PTX, Tile IR, OptiX-IR, AMD code objects and Intel's ELF containers.
pub fn images(bytes: &[u8]) {
    let (seek, searched) =
        (cubin::Seek { toolkit: true, source: true, device_functions: false }, &mut 0);
    let _ = cubin::read_start(&bytes[..bytes.len() / 2], seek, searched);
    let _ = cubin::read_start(bytes, seek, searched);
    let _ = (Source::in_symbols(cubin::string_tables(bytes)), Source::in_ptx(bytes));
    assert!(ptx::strings::extent(bytes).unwrap_or(0) <= bytes.len());
    if let Some(kind) = image::kind_of(bytes) {
        read_as(bytes, kind);
        match kind {
            Kind::Cubin => {
                let mut blanked = bytes.to_vec();
                blanked[cubin::code_range(bytes).unwrap_or_default()].fill(0);
                assert_eq!(all_but_code(bytes), all_but_code(&blanked));
            }
            Kind::Ptx => _ = linkage::symbols(bytes, kind),
            _ => {}
        }
    }
}

/// What is read of a cubin after its code was left out of a temporary file.
fn all_but_code(bytes: &[u8]) -> String {
    let contents = image::read(bytes, Kind::Cubin, None, Depth::Names, true).ok().flatten();
    let contents = contents.map(|it| (it.image, it.kernels));
    let linkage = (linkage::symbols(bytes, Kind::Cubin), linkage::virtual_architecture(bytes));
    format!("{contents:?} {linkage:?}")
}

/// LLVM bitcode and SPIR-V.
pub fn ir(bytes: &[u8]) {
    if bytes.starts_with(spirv::MAGIC) {
        assert!(spirv::extent(bytes).unwrap_or(0) <= bytes.len());
        read_as(bytes, Kind::Spirv);
    } else {
        read_as(bytes, Kind::Bitcode);
        let _ = image::bitcode_symbols(bytes);
    }
}

/// A byte that names the codec, three that state the size, and the stream.
pub fn codecs(bytes: &[u8]) {
    let &[codec, low, middle, high, ref stream @ ..] = bytes else { return };
    let codec = [Codec::Lz4, Codec::Zlib, Codec::Zstd][usize::from(codec) % 3];
    let size = u32::from_le_bytes([low, middle, high & 0x1f, 0]) as usize;
    let packed = Packed { codec, stream, size: size as u64 };
    with_decoder(|decoder| decode_both_ways(packed, decoder));
}

fn with_decoder(work: impl FnOnce(Decoder<'_>)) {
    let (limits, budget) = (limits(), Budget::default());
    let quota = Quota::new(&limits);
    work(Decoder { budget: &budget, expansion: &quota.for_file(0), limits: &limits });
}

fn decode_both_ways(packed: Packed<'_>, decoder: Decoder<'_>) {
    let (Packed { codec, stream, .. }, size) = (packed, packed.size as usize);
    let start = decoder.start(packed, |start| match start.len() < size / 2 {
        true => Ok(Step::Need(start.len() * 2)),
        false => Ok(Step::Done(start.to_vec())),
    });
    if let (Ok(Some(start)), Ok(whole)) = (start, decoder.whole(packed)) {
        assert!(whole.starts_with(&start), "stopping early gave other bytes");
    }
    if codec != Codec::Lz4 {
        assert!(decoder.stream_length(packed).unwrap_or(0) <= stream.len());
    }
}

/// Every wrapper. Those that cannot stand alone as a file are called directly.
pub fn bundles(bytes: &[u8]) {
    fatbin::cubins(bytes).fold(0, |end, (place, entry)| {
        assert!(end <= place.start && bytes[place.start..].starts_with(entry.header));
        assert!(entry.stored().map_or(0, |it| it.raw().len()) <= place.len() - entry.header.len());
        place.end
    });
    if bytes.starts_with(ocloc::MAGIC) {
        let _ = ocloc::parse(bytes);
    } else if bytes.starts_with(b"\x1f\x8b") {
        with_decoder(|decoder| {
            assert!(gzip::read(bytes, decoder).map_or(0, |it| it.length) <= bytes.len());
        });
    } else if let Some(at) = memchr::memmem::find(bytes, hcf::MARKER) {
        let start = hcf::start_in_data(bytes, at).unwrap_or(0);
        with_decoder(|decoder| _ = hcf::read(&bytes[start..], decoder));
    } else if let Some(&first @ (0x81 | b'x' | b'l')) = bytes.first() {
        let encoding = match first {
            b'x' => tensile::Encoding::Zlib,
            b'l' => tensile::Encoding::Yaml,
            _ => tensile::Encoding::MessagePack,
        };
        with_decoder(|decoder| _ = tensile::read_index(bytes, encoding, decoder.expansion));
        tensile::languages(bytes);
    } else if let Some((header, plain)) = bytes.split_at_checked(aotriton::HEADER_BYTES)
        && header.starts_with(b"AKS2")
        && !aotriton::opens(bytes)
    {
        // Compressed here, or no change to the directory would get past xz's checks.
        scan_bytes(&[header, &liblzma::encode_all(plain, 0).unwrap()].concat());
    } else if kpack::parse_reference(bytes).is_err() {
        let _ = clang::EntryId::new(bytes).target();
        scan_bytes(bytes);
    }
}

/// The search that the stand-in for `clang-offload-bundler` makes.
pub fn bundler(bytes: &[u8]) {
    // A thin archive could name any file of the machine.
    if !bytes.starts_with(&object::archive::THIN_MAGIC) {
        crate::bundler::find_bundles(
            write("input", bytes),
            ["o", "a", "bc", "s", "i"][bytes.len() % 5],
        );
    }
}

/// ELF, PE and COFF, with their tables, SYCL descriptors and registration code.
pub fn host(bytes: &[u8]) {
    use_one_thread();
    let Ok(host) = Host::parse(bytes) else { return };
    // A scan reads these only where it finds signs of their runtime.
    let _ = offload_entries::kernels(&host);
    let _ = Calls::find(&host, true, Adviser::default())
        .registrations
        .map(|calls| calls.kernels(&|_| true));
    sycl::payloads(&host, &sycl::descriptors(&host).unwrap_or_default()).for_each(drop);
    crate::scan(&[write_packaged(&[("input", bytes)])], &options(Depth::Host));
}
