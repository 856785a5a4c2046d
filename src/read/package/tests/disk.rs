//! Directories, links and other things on disk.

use super::build::*;
use super::{CODE, Recorder, Scene, assert_problem};
use crate::pattern::Pattern;
use crate::read::package::{File, Place, Visitor};

#[test]
fn a_directory_is_walked_and_a_missing_argument_is_a_problem() {
    let mut scene = Scene::with(&[
        ("d/a.so", CODE),
        ("d/empty", b""),
        ("d/sub/x.whl", &zip(&[("b.so", CODE)], DEFLATE)),
        ("d/skip/c.so", CODE),
        ("d/skip/d.so", CODE),
    ]);
    scene.exclude.push(Pattern::new("skip").unwrap());
    let expected = [
        "excluded d/skip",
        "file d/a.so CODE",
        "file d/sub/x.whl|b.so CODE",
        "passed d/empty",
        "problem gone no such file or folder",
    ];
    assert_eq!(scene.walk(&["d", "gone"]), expected);
}

#[test]
fn a_file_named_twice_counts_once_and_stays_an_argument() {
    let scene = Scene::with(&[("d/a.so", CODE), ("d/empty", b"")]);
    assert_eq!(scene.walk(&["d/a.so", "d/a.so"]), ["alias d/a.so d/a.so", "file d/a.so CODE"]);
    assert_problem(&scene.walk(&["d", "d/empty"]), "an empty file");
}

#[test]
fn a_thin_archive_is_read_from_its_own_folder() {
    let thin = thin_archive(&[("../a.o", CODE), ("gone.o", CODE), ("t.a", CODE), ("..", CODE)]);
    let expected = [
        "object lib/t.a|../a.o CODE",
        "problem lib/t.a|.. thin archive member: not a regular file",
        "problem lib/t.a|gone.o thin archive member: no such file or folder",
        "problem lib/t.a|t.a a thin archive whose member ../a.o did not come with it",
    ];
    assert_eq!(Scene::with(&[("lib/t.a", &thin), ("a.o", CODE)]).walk(&["lib/t.a"]), expected);
}

#[test]
fn a_file_that_changes_while_it_is_read_is_a_problem() {
    struct Rewriter<'a>(Recorder<'a>);
    impl Visitor for Rewriter<'_> {
        fn wants(&self, _: &[u8]) -> bool {
            true
        }
        fn file(&self, file: File<'_>) {
            std::fs::write(file.on_disk.unwrap(), b"CODE, relinked").unwrap();
        }
        fn problem(&self, place: Place, message: String) {
            self.0.problem(place, message);
        }
    }
    let scene = Scene::with(&[("a.so", CODE)]);
    let rewriter = Rewriter(Recorder { root: scene.folder.path(), events: Default::default() });
    scene.walk_with(&["a.so"], &rewriter);
    assert_problem(&rewriter.0.events.into_inner().unwrap(), "changed while it was being read");
}

#[cfg(unix)]
#[test]
fn links_count_once_under_the_real_name_and_loops_end() {
    let scene = Scene::with(&[("d/lib/z.so.1", CODE), ("other/b.so", CODE), ("beside.so", CODE)]);
    let links = [
        ("d/a.so", "lib/z.so.1"),
        ("d/alib", "lib"),
        ("d/dangling", "nothing"),
        ("d/loop", "loop"),
        ("d/out", "../other"),
        ("d/up", ".."),
        ("other/back", "../d"),
    ];
    for (name, target) in links {
        std::os::unix::fs::symlink(target, scene.path(name)).unwrap();
    }
    std::fs::hard_link(scene.path("d/lib/z.so.1"), scene.path("d/z.so")).unwrap();
    let expected = [
        "alias d/a.so d/lib/z.so.1",
        "alias d/alib d/lib",
        "alias d/out/back d",
        "alias d/z.so d/lib/z.so.1",
        "file d/lib/z.so.1 CODE",
        "file d/out/b.so CODE",
        "passed d/dangling",
        "passed d/loop",
        "passed d/up",
    ];
    assert_eq!(scene.walk(&["d"]), expected);
    assert_eq!(scene.walk(&["d/a.so", "d/z.so"]), ["alias d/a.so d/z.so", "file d/z.so CODE"]);
    assert_problem(&scene.walk(&["d/dangling"]), "no such file");
}

#[cfg(unix)]
#[test]
fn a_fifo_is_read_only_when_it_is_an_argument() {
    let scene = Scene::with(&[("d/a.so", CODE)]);
    let fifo = scene.path("d/fifo");
    assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    std::os::unix::fs::symlink("/dev/zero", scene.path("d/zero")).unwrap();
    assert_eq!(scene.walk(&["d"]), ["file d/a.so CODE", "passed d/fifo", "passed d/zero"]);
    assert_problem(&scene.walk(&["d/zero"]), "a device");

    std::thread::spawn(|| std::fs::write(fifo, zip(&[("b.so", CODE)], DEFLATE)));
    assert_eq!(scene.walk(&["d/fifo"]), ["file d/fifo|b.so CODE"]);
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf8_stay_distinct() {
    use std::os::unix::ffi::OsStrExt;
    let scene = Scene::with(&[]);
    for name in [b"a\xfe", b"a\xff"] {
        std::fs::write(scene.path("").join(std::ffi::OsStr::from_bytes(name)), CODE).unwrap();
    }
    let expected = [r"file a\xfe CODE", r"file a\xff CODE"];
    assert_eq!(scene.walk(&[""]), expected);
}
