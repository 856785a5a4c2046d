//! Bombs and lies below the package layer, each refused by the program in 512 MiB.

use std::fs;

use crate::crafted::*;
use crate::support::{packers, run_confined, testdata};

const GIB: u64 = 1 << 30;
const RATIO: &str = "--limit expansion-ratio=N";
const IMAGE_BYTES: &str = "--limit image-bytes=N";
const CHECK: &[&str] = &["check"];

fn ptx_bomb(spaces: u64) -> Vec<u8> {
    entry(PTX, ZSTD, &zstd_bomb(PTX_HEADER, spaces), PTX_HEADER.len() as u64 + spaces)
}

#[test]
fn a_bomb_in_a_fat_binary_is_refused() {
    assert_refused(&fat_binary(&ptx_bomb(4 * GIB)), CHECK, RATIO);
    assert_refused(&fat_binary(&ptx_bomb(16 * GIB)), CHECK, IMAGE_BYTES);
    // One space, then a match whose length grows by 255 with each byte.
    let lz4 = [&b"\x1f \x01\0"[..], &vec![255; 8 << 20], b"\0\0"].concat();
    assert_refused(&fat_binary(&entry(PTX, LZ4, &lz4, 20 + (255 << 23))), CHECK, RATIO);
}

#[test]
fn many_small_bombs_share_one_allowance() {
    let bombs = entry(CUBIN, ZSTD, &zstd_bomb(b"", 100 << 20), 100 << 20).repeat(100);
    assert_refused(&fat_binary(&bombs), &["check", "--verify"], RATIO);
    let arguments = ["check", "--limit", "expanded-bytes=1M"];
    assert_refused(
        &fat_binary(&ptx_bomb(1 << 19).repeat(3)),
        &arguments,
        "--limit expanded-bytes=N",
    );
}

#[test]
fn a_bomb_in_a_compressed_bundle_or_kpack_archive_is_refused() {
    let bomb = zstd_bomb(b"", 4 * GIB);
    assert_refused(&compressed_bundle(&bomb, 4 * GIB), CHECK, RATIO);
    assert_refused(&library(&[(".hip_fatbin", &compressed_bundle(&bomb, 4 * GIB))]), CHECK, RATIO);
    assert_refused(&kpack(1, &bomb), CHECK, RATIO);

    // Version 1 does not say where it ends, so its zlib stream is decoded just to find out.
    let mut zlib = fs::read(testdata("hip/ccob-v1-zlib.hipfb")).unwrap();
    put(&mut zlib, 8, &[0xff; 4]);
    assert_refused(&zlib, &["list"], RATIO);
}

#[test]
fn a_sycl_image_that_claims_to_be_huge_is_refused() {
    let mut library = fs::read(testdata("sycl/forms/compressed.so")).unwrap();
    let frame = memchr::memmem::find(&library, b"\x28\xb5\x2f\xfd").unwrap();
    put(&mut library, frame, &zstd_header(4 * GIB));
    assert_refused(&library, &["check", "--verify"], RATIO);
    put(&mut library, frame, &zstd_header(1 << 60));
    assert_refused(&library, CHECK, IMAGE_BYTES);
}

#[test]
fn a_size_that_lies_is_refused_even_where_nothing_is_decompressed() {
    let frame = zstd_bomb(PTX_HEADER, 1 << 17);
    let huge = fat_binary(&entry(PTX, ZSTD, &frame, u64::MAX).repeat(2));
    for arguments in [&["list"][..], &["list", "--sizes"], CHECK] {
        assert_refused(&huge, arguments, IMAGE_BYTES);
        assert_refused(&kpack(2, &zstd_header(u64::MAX / 2)), arguments, IMAGE_BYTES);
    }
    let larger = fat_binary(&entry(PTX, ZSTD, &frame, 100 << 20));
    assert_refused(&larger, CHECK, "does not decompress to its stated size");
    let smaller = fat_binary(&entry(PTX, ZSTD, &zstd_bomb(PTX_HEADER, 4 * GIB), 100));
    assert_refused(&smaller, CHECK, "damaged zstd data");
}

#[test]
fn entries_that_share_their_bytes_pay_for_them_each_time() {
    let mut image = fs::read(testdata("hip/bare.hsaco")).unwrap();
    image.resize(1 << 20, 0);
    let same = vec![(0, image.len() as u64); 10_000];
    assert_refused(&bundle_of(&same, &image), CHECK, RATIO);
    assert_refused(&bundle_of(&[(0, 100), (50, 100)], &[1; 150]), CHECK, "its entries overlap");

    // A long frame of empty blocks, which expands to nothing.
    let idle = [&zstd_header(0)[..], &[0; 3 << 20], &[1, 0, 0]].concat();
    assert_refused(
        &kpack(50_000, &idle),
        &["check", "--limit", "expanded-bytes=128M"],
        "expanded-bytes",
    );
}

#[test]
fn names_that_overlap_are_refused() {
    let long = "n".repeat(200_000);
    let mut file = library(&[vec![(&long[..], &b"x"[..])], vec![("", b"x"); 50_000]].concat());
    let table = file.len() - 50_002 * 64;
    for header in 1..=50_000 {
        put(&mut file, table + header * 64, &[11, 0, 0, 0]);
    }
    assert_refused(&file, CHECK, "implausibly many names");
}

#[test]
fn wrappers_nest_only_so_deep() {
    let image = fs::read(testdata("hip/ccob-v3.hipfb")).unwrap();
    let wrap = |inner: Vec<u8>, _| {
        let inner = bundle(&inner);
        let mut wrapper = compressed_bundle(&packers::zstd(&inner), inner.len() as u64);
        put(&mut wrapper, 24, &<md5::Md5 as md5::Digest>::digest(&inner)[..8]);
        wrapper
    };
    assert_eq!(run_on(&(0..2).fold(image.clone(), wrap), &["list", "--kernels"]).status, 0);
    assert_refused(&(0..100).fold(image, wrap), CHECK, "nested too deeply");
}

#[test]
fn a_flood_of_images_is_refused() {
    let unit = fat_binary(&entry(PTX, 0, PTX_HEADER, 0).repeat(1000));
    assert_refused(&packers::zstd(&unit.repeat(1500)), &["list"], RATIO);
}

#[test]
fn each_count_and_length_has_a_limit_that_can_be_raised() {
    for (limit, too_low) in
        [("images", 2), ("targets", 1), ("names", 1), ("name-length", 4), ("image-bytes", 100)]
    {
        let with = |value| {
            let setting = format!("--limit={limit}={value}");
            run_confined(&["check", "cuda/healthy.so", "--format=json", &setting])
        };
        let refused = with(too_low);
        let advice = format!("over the limit {limit}={too_low}; raise it with --limit {limit}=N");
        assert!(refused.status == 2 && refused.stdout.contains(&advice), "{}", refused.stdout);
        assert_eq!(with(100_000).status, 0, "{limit}");
    }
    let long_name = [PTX_HEADER, b".entry ", &vec![b'k'; 300_000], b"() { ret; }"].concat();
    assert_refused(&long_name, CHECK, "--limit name-length=N");
}
