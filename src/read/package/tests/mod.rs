//! Walks packages with a visitor that writes down what it is told.

mod build;
mod damage;
mod disk;
mod formats;
mod images;
mod installs;
mod limits;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::{Arguments, Exclusions, File, Place, Root, Settings, Visitor, walk};
use crate::limits::Limits;
use crate::pattern::Pattern;
use crate::read::storage::{Budget, Quota};

/// The start of the files that the recorder wants.
const CODE: &[u8] = b"CODE";

/// One line for each event, such as `file x.zip|lib/a.so CODE`.
struct Recorder<'a> {
    root: &'a Path,
    events: Mutex<Vec<String>>,
}

impl Recorder<'_> {
    fn show(&self, path: &[String]) -> String {
        let path = path.join("|");
        let below = path.strip_prefix(self.root.to_str().unwrap()).unwrap();
        below.replace(std::path::MAIN_SEPARATOR, "/").trim_start_matches('/').to_owned()
    }

    fn record(&self, event: &str, place: &Place, detail: &str) {
        let line = format!("{event} {} {detail}", self.show(&place.path));
        self.events.lock().unwrap().push(line.trim_end().to_owned());
    }
}

impl Visitor for Recorder<'_> {
    fn wants(&self, head: &[u8]) -> bool {
        head.starts_with(CODE)
    }

    fn file(&self, file: File<'_>) {
        let event = if file.archive_member { "object" } else { "file" };
        self.record(event, &file.place, &summary(file.bytes));
    }

    fn passed_over(&self, place: Place) {
        self.record("passed", &place, "");
    }

    fn alias(&self, place: Place, target: Vec<String>) {
        self.record("alias", &place, &self.show(&target));
    }

    fn excluded(&self, place: Place) {
        self.record("excluded", &place, "");
    }

    fn problem(&self, place: Place, message: String) {
        self.record("problem", &place, &message);
    }
}

fn summary(bytes: &[u8]) -> String {
    match bytes.len() {
        ..=32 => bytes.escape_ascii().to_string(),
        length => format!("{length}:{:08x}", crc32fast::hash(bytes)),
    }
}

/// A temporary folder to fill and walk.
struct Scene {
    folder: tempfile::TempDir,
    limits: Limits,
    exclude: Vec<Pattern>,
}

impl Scene {
    fn with(files: build::Files<'_>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let scene = Self { folder, limits: Limits::default(), exclude: Vec::new() };
        files.iter().for_each(|(name, bytes)| scene.write(name, bytes));
        scene
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        // Overwriting makes ext4 flush to disk, which thousands of cases cannot afford.
        let _ = std::fs::remove_file(self.path(name));
        std::fs::write(self.path(name), bytes).unwrap();
    }

    fn walk_with(&self, arguments: &[&str], visitor: &dyn Visitor) {
        let inputs: Vec<_> = arguments.iter().map(|name| self.path(name)).collect();
        let (limits, exclude) = (&self.limits, &Exclusions::new(&self.exclude, &inputs));
        let (budget, quota) = (&Budget::default(), &Quota::new(limits));
        walk(
            Arguments::of(&inputs),
            &Settings { limits, exclude, root: &Root::default(), budget, quota },
            visitor,
        );
    }

    /// The events, sorted.
    fn walk(&self, arguments: &[&str]) -> Vec<String> {
        let recorder = Recorder { root: self.folder.path(), events: Mutex::default() };
        self.walk_with(arguments, &recorder);
        let mut events = recorder.events.into_inner().unwrap();
        events.sort();
        events
    }
}

fn events(name: &str, bytes: &[u8]) -> Vec<String> {
    Scene::with(&[(name, bytes)]).walk(&[name])
}

fn problems(mut events: Vec<String>) -> Vec<String> {
    events.retain(|event| event.starts_with("problem "));
    events
}

/// Checks that there is a problem, and that every problem mentions `text`.
#[track_caller]
fn assert_problem(events: &[String], text: &str) {
    let problems = problems(events.to_vec());
    assert!(!problems.is_empty() && problems.iter().all(|line| line.contains(text)), "{events:#?}");
}
