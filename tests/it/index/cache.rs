//! No wheel is downloaded twice, and what is kept in its place says the same.

use std::fs;
use std::path::PathBuf;

use super::server::Server;
use super::simple::{File, Form, index, serve, wheel};
use super::{HEALTHY, User};

fn entries(user: &User) -> Vec<PathBuf> {
    let folder = user.home.path().join("cache/inventories");
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_cached_inventory_says_what_the_wheel_says() {
    let fixtures = [
        ("cuda/hollow.so", "A100"),
        ("cuda/kernel-without-image.so", "H100"),
        ("cuda/odd-unit.so", "A100"),
        ("hip/kpack/zstd/lib/libkernels.so", "gfx90a"),
        ("sycl/twice-in-library/libbackend.so", "pvc"),
    ];
    for (fixture, gpu) in fixtures {
        let file = wheel("x-1.0", fixture);
        let index = index(Form::Json, vec![file.clone()]);
        let user = User::of(&index);
        user.home.write(&file.name, &file.bytes);
        user.run("list pypi:x --format json --exclude '*.so'");
        for command in [
            &format!("check --gpu {gpu} --format json"),
            &format!("doctor --gpu {gpu} --format json"),
            "init",
            "list",
            "list --kernels --format json",
            "check --format html",
            "check --exclude '*.so'",
        ] {
            let [local, cached] =
                [&*file.name, "pypi:x"].map(|it| user.run(&format!("{command} {it}")));
            assert_eq!(
                (cached.status, cached.stdout.replace("pypi:x", &file.name)),
                (local.status, local.stdout),
                "{fixture}: {command}"
            );
        }
        assert_eq!(index.downloads(), ["1.0"]);
    }
}

#[test]
fn a_damaged_or_foreign_entry_is_made_again() {
    let file = wheel("x-1.0", HEALTHY);
    let index = index(Form::Html, vec![file.clone()]);
    let user = User::of(&index);
    let first = user.run("list pypi:x").stdout;
    let [entry] = &entries(&user)[..] else { panic!("the wheel or a draft was kept") };
    assert!(entry.ends_with(format!("{}.json.zst", file.sha256.unwrap())));
    let sound = fs::read(entry).unwrap();
    let text = String::from_utf8(zstd::decode_all(&sound[..]).unwrap()).unwrap();
    let foreign = text.replacen(env!("CARGO_PKG_VERSION"), "9.9.9", 1);
    let mut flipped = sound.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for bad in [
        &[][..],
        &sound[..sound.len() / 2],
        &flipped,
        &zstd::encode_all(foreign.as_bytes(), 1).unwrap(),
    ] {
        index.downloads();
        fs::write(entry, bad).unwrap();
        assert_eq!([user.run("list pypi:x").stdout, user.run("list pypi:x").stdout], [&*first; 2]);
        assert_eq!(index.downloads(), ["1.0"]);
    }
}

#[test]
fn a_file_without_a_hash_is_known_by_the_servers_mark() {
    let unhashed = |fixture| [File { sha256: None, ..wheel("x-1.0", fixture) }];
    let mut pages = 0;
    let index = Server::start(move |request| {
        pages += usize::from(request.path.ends_with('/'));
        serve(Form::Html, &unhashed(if pages < 3 { HEALTHY } else { "hip/healthy.so" }), request)
    });
    let user = User::of(&index);
    for (target, downloads) in [("sm_90", 1), ("sm_90", 0), ("gfx90a", 1)] {
        user.sees("list pypi:x", 0, &[target]);
        assert_eq!(index.downloads().len(), downloads);
    }
}

#[test]
fn what_the_cache_cannot_serve_is_downloaded() {
    let index = index(Form::Json, vec![wheel("x-1.0", HEALTHY)]);
    let user = User::of(&index);
    user.sees("list pypi:x --limit images=1", 2, &["images=1"]);
    user.sees("list pypi:x", 0, &[]);
    user.sees("list pypi:x --resources", 0, &["registers"]);
    assert_eq!(index.downloads().len(), 3);

    let user = User::of(&index);
    user.home.write("cache", "a file where the folder should be");
    user.sees("list pypi:x", 0, &["sm_90", "not cached"]);
}
