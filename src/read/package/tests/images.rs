//! Container images.

use super::build::*;
use super::{CODE, Scene, assert_problem, events};

/// The events for an image as a tar, which must be the same compressed, zipped and unpacked.
fn image_events(files: &[(String, Vec<u8>)]) -> Vec<String> {
    let from_tar = events("x", &tar(&borrow(files)));
    assert_eq!(events("x", &gzip(&tar(&borrow(files)))), from_tar);
    assert_eq!(events("x", &zip(&borrow(files), DEFLATE)), from_tar);
    let scene = Scene::with(&[]);
    files.iter().for_each(|(name, bytes)| scene.write(&format!("x/{name}"), bytes));
    assert_eq!(scene.walk(&["x"]), from_tar);
    from_tar
}

#[test]
fn layers_apply_in_order_with_their_whiteouts() {
    let lower = tar(&[
        ("kept.so", CODE),
        ("replaced.so", b"CODE old"),
        ("deleted.so", b"CODE linked"),
        ("link.so => deleted.so", b""),
        ("gone/a.so", CODE),
        ("gone-not/a.so", CODE),
        ("opaque/old.so", CODE),
        ("folder/a.so", CODE),
    ]);
    let upper = tar(&[
        ("./replaced.so", b"CODE new"),
        (".wh.deleted.so", b""),
        (".wh.gone", b""),
        ("opaque/new.so", CODE),
        ("opaque/.wh..wh..opq", b""),
        ("folder", b"now a file"),
        ("alias.so -> /kept.so", b""),
    ]);
    let expected = [
        "alias x|alias.so x|kept.so",
        "file x|gone-not/a.so CODE",
        "file x|kept.so CODE",
        "file x|link.so CODE linked",
        "file x|opaque/new.so CODE",
        "file x|replaced.so CODE new",
        "passed x|folder",
    ];
    assert_eq!(image_events(&oci_layout(&[("amd64", &[gzip(&lower), zstd(&upper)])])), expected);
    assert_eq!(image_events(&docker_save(&[lower, upper])), expected);
}

#[test]
fn each_platform_has_its_own_files() {
    let layer = |code: &[u8]| [gzip(&tar(&[("a.so", code)]))];
    let layout = oci_layout(&[("amd64", &layer(b"CODE1")), ("arm64", &layer(b"CODE2"))]);
    let expected = ["file x|linux/amd64|a.so CODE1", "file x|linux/arm64|a.so CODE2"];
    assert_eq!(image_events(&layout), expected);
}

#[test]
fn an_image_may_lie_in_a_folder_beside_other_files() {
    let mut files = oci_layout(&[("amd64", &[tar(&[("a.so", CODE)])])]);
    files.push(("beside.so".into(), CODE.into()));
    files.iter_mut().for_each(|(name, _)| name.insert_str(0, "image/"));
    let expected = ["file x|image/beside.so CODE", "file x|image|a.so CODE"];
    assert_eq!(events("x", &tar(&borrow(&files))), expected);
}

#[test]
fn a_changed_or_missing_blob_is_a_problem() {
    let layers = [tar(&[("a", CODE)])];
    for files in [oci_layout(&[("amd64", &layers)]), docker_save(&layers)] {
        let is_blob = |name: &str| name.len() > 64;
        for index in (0..files.len()).filter(|&index| is_blob(&files[index].0)) {
            let mut changed = files.clone();
            let (name, bytes) = &mut changed[index];
            let name = name.clone();
            let at = memchr::memmem::find(bytes, CODE).unwrap_or(0) + 3;
            bytes[at] ^= 1;
            let mismatch = format!("{name} does not match its digest");
            assert_problem(&events("x", &tar(&borrow(&changed))), &mismatch);
            changed.remove(index);
            assert_problem(&events("x", &tar(&borrow(&changed))), &format!("lacks {name}"));
        }
    }
}

#[test]
fn a_layer_with_a_matching_digest_needs_no_end_marker() {
    let layer = tar(&[("a.so", CODE)])[..512 + CODE.len()].to_vec();
    assert_eq!(image_events(&oci_layout(&[("amd64", &[gzip(&layer)])])), ["file x|a.so CODE"]);
}

#[test]
fn a_manifest_cannot_name_a_file_outside_its_image() {
    let manifest = br#"[{"Config": "config.json", "Layers": ["../outside.tar"]}]"#;
    let scene = Scene::with(&[
        ("x/manifest.json", manifest),
        ("x/config.json", b"{}"),
        ("outside.tar", &tar(&[("a.so", CODE)])),
    ]);
    let events = scene.walk(&["x"]);
    assert_problem(&events, "outside its folder");
    assert_eq!(events.len(), 1);
}

#[test]
fn a_layer_writes_and_deletes_through_a_linked_folder() {
    let lower = tar(&[
        ("lib -> usr/lib", b""),
        ("opt -> /usr/lib", b""),
        ("usr/lib/replaced.so", b"CODE old"),
        ("usr/lib/deleted.so", CODE),
    ]);
    let upper = tar(&[("lib/replaced.so", b"CODE new"), ("opt/.wh.deleted.so", b"")]);
    let expected =
        ["alias x|lib x|usr/lib", "alias x|opt x|usr/lib", "file x|usr/lib/replaced.so CODE new"];
    assert_eq!(image_events(&docker_save(&[lower, upper])), expected);
}
