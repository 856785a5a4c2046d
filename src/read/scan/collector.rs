//! Receives files from the walk, in any order, and sorts what was found in them.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use super::artifacts::{self, Claim, Record};
use super::sidecars::{Need, Note};
use super::{ScanOptions, binary, locate, paths, sidecars};
use crate::inventory::{Artifact, ArtifactId, Binary, Compiles, Inventory, LinkSymbol, Problem};
use crate::read::host::links::Links;
use crate::read::host::stubs::Stubs;
use crate::read::package::{
    self, Arguments, EarlyWork, Exclusions, File, Place, Settings, Visitor,
};
use crate::read::storage::{Budget, Quota};

/// What a problem weighs against the expansion limit: it stays in memory for the whole run.
const PROBLEM_WEIGHT: u64 = 16 << 10;

/// What is kept of a file once its bytes are gone.
#[derive(Default)]
pub(super) struct ScannedFile {
    pub(super) path: Vec<String>,
    pub(super) argument: usize,
    pub(super) artifact: Option<ArtifactId>,
    pub(super) on_disk: Option<PathBuf>,
    /// `None` for a file with no device code, kept because it may load one that has some.
    pub(super) binary: Option<Binary>,
    pub(super) links: Links,
    pub(super) stubs: Stubs,
    /// The functions of its own device link that it calls through the dynamic loader.
    pub(super) replaceable_links: Vec<LinkSymbol>,
    /// Remarks that leave what was read of it complete.
    pub(super) notes: Vec<String>,
    /// The sidecars that it loads device code from.
    pub(super) needs: Vec<Need>,
    pub(super) compiles: Option<Compiles>,
    /// For a kpack archive, the key of each unit: `library#index`.
    pub(super) kpack_keys: Vec<String>,
}

impl ScannedFile {
    pub(super) fn belong_to(&mut self, artifact: ArtifactId) {
        self.artifact = Some(artifact);
        if let Some(binary) = &mut self.binary {
            binary.artifact = Some(artifact);
        }
    }
}

/// Everything in order, before libraries and sidecars are resolved.
#[derive(Default)]
pub(super) struct Found {
    pub(super) files: Vec<ScannedFile>,
    /// A second name, and the path of the file it stands for.
    pub(super) aliases: Vec<(Vec<String>, Vec<String>)>,
    pub(super) sidecar_files: Vec<(Vec<String>, Note)>,
    pub(super) records: Vec<Record>,
    /// Of the arguments and packages.
    pub(super) sizes: foldhash::HashMap<Vec<String>, u64>,
    /// Without its binaries, which are still in `files`.
    pub(super) inventory: Inventory,
}

enum Event {
    File(Box<ScannedFile>),
    SidecarFile(Note),
    Alias(Vec<String>),
    Record(Record),
    Size(u64),
    Excluded,
    Note(&'static str),
    Problems(Vec<String>),
}

/// Reads the files under some arguments.
pub(super) fn collect(
    arguments: Arguments<'_>,
    options: &ScanOptions,
    exclude: &Exclusions,
    quota: &Quota,
) -> Found {
    let (limits, root, budget) = (&options.limits, &options.root, &Budget::default());
    let collector = Collector { options, budget, events: Mutex::default() };
    package::walk(arguments, &Settings { limits, exclude, root, budget, quota }, &collector);
    budget.spares.release();
    collector.finish()
}

struct Collector<'a> {
    options: &'a ScanOptions,
    budget: &'a Budget,
    events: Mutex<Vec<(Place, Event)>>,
}

impl Collector<'_> {
    fn record(&self, place: Place, event: Event) {
        self.events.lock().unwrap_or_else(PoisonError::into_inner).push((place, event));
    }

    fn count(&self, place: &Place) {
        self.options.progress.files.fetch_add(1, Relaxed);
        self.note_sidecar_file(place, Note::Seen);
    }

    fn note_sidecar_file(&self, place: &Place, note: Note) {
        if sidecars::is_sidecar_file(paths::innermost(&place.path)) {
            self.record(place.clone(), Event::SidecarFile(note));
        }
    }

    fn finish(self) -> Found {
        let mut events = self.events.into_inner().unwrap_or_else(PoisonError::into_inner);
        let messages = |event: &Event| {
            if let Event::Problems(messages) = event { messages.clone() } else { Vec::new() }
        };
        events.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| messages(&a.1).cmp(&messages(&b.1))));
        let mut found = Found::default();
        for (Place { path, argument, .. }, event) in events {
            match event {
                Event::File(mut file) => {
                    let note = |message| Problem { path: path.clone(), message };
                    found.inventory.notes.extend(file.notes.drain(..).map(note));
                    found.files.push(ScannedFile { argument, ..*file });
                }
                Event::SidecarFile(note) => found.sidecar_files.push((path, note)),
                Event::Alias(target) => found.aliases.push((path, target)),
                Event::Record(record) => found.records.push(record),
                Event::Size(bytes) => drop(found.sizes.insert(path, bytes)),
                Event::Excluded => found.inventory.excluded.push(path),
                Event::Note(message) => {
                    found.inventory.notes.push(Problem { path, message: message.to_owned() });
                }
                Event::Problems(messages) => {
                    let problems =
                        messages.into_iter().map(|message| Problem { path: path.clone(), message });
                    found.inventory.problems.extend(problems);
                }
            }
        }
        found
    }
}

impl Visitor for Collector<'_> {
    fn wants(&self, head: &[u8]) -> bool {
        locate::may_hold_device_code(head)
    }

    fn file(&self, file: File<'_>) {
        self.count(&file.place);
        self.options.progress.binary_bytes.fetch_add(file.bytes.len() as u64, Relaxed);
        let (scanned, problems) = binary::read(&file, self.options, self.budget);
        if !problems.is_empty() {
            // A refusal needs no report here: the package's next member meets it too.
            let _ = file.expansion.charge(problems.len() as u64 * PROBLEM_WEIGHT);
            self.record(file.place.clone(), Event::Problems(problems));
        }
        if scanned.binary.is_some() || !scanned.links.needed.is_empty() || scanned.links.is_library
        {
            self.record(file.place, Event::File(Box::new(scanned)));
        }
    }

    fn early_work(&self) -> Option<EarlyWork<'_>> {
        let ScanOptions { verify, resources, only_for, sink, weighing, .. } = self.options;
        let decodes_for = (*verify && !resources).then_some(&only_for[..]);
        (sink.is_none() && weighing.is_none())
            .then_some(EarlyWork { finds_bodies: *verify, decodes_for })
    }

    fn wants_document(&self, name: &str) -> bool {
        artifacts::is_record(name) || sidecars::wants_contents(name, self.options)
    }

    fn document(&self, file: File<'_>) {
        if sidecars::wants_contents(paths::innermost(&file.place.path), self.options) {
            return self.note_sidecar_file(&file.place, Note::read(&file, self.options.verify));
        }
        match artifacts::read_record(&file) {
            Some(Record::Unreadable(message)) => self.problem(file.place.clone(), message),
            Some(record) => self.record(file.place.clone(), Event::Record(record)),
            None => {}
        }
    }

    fn empty(&self, place: &Place) {
        self.note_sidecar_file(place, Note::Empty);
    }

    fn passed_over(&self, place: Place) {
        self.count(&place);
    }

    fn artifact(&self, place: Place, label: Artifact) {
        let claim = Claim::on_package(place.clone(), label);
        self.record(place, Event::Record(Record::Claim(Box::new(claim))));
    }

    fn sized(&self, place: &Place, bytes: u64) {
        self.record(place.clone(), Event::Size(bytes));
    }

    fn alias(&self, place: Place, target: Vec<String>) {
        self.record(place, Event::Alias(target));
    }

    fn excluded(&self, place: Place) {
        self.record(place, Event::Excluded);
    }

    fn not_understood(&self, place: Place, message: String) {
        if self.options.notes_lone_argument && place.argument == 0 {
            self.record(place, Event::Note("neither a binary nor a package, so it was not read"));
        } else {
            self.problem(place, message);
        }
    }

    fn problem(&self, place: Place, message: String) {
        self.note_sidecar_file(&place, Note::Seen);
        self.record(place, Event::Problems(vec![message]));
    }
}
