//! Writes a policy that pins what a build supports today, or brings one up to date.
//!
//! A new policy is its `head` alone, brought up to date like any other. The build is judged without
//! the policy's gaps, which gives its `pins`. `prune` takes out what those no longer need, `admit`
//! adds what the policy lacks, and `waivers` settles the errors that are left.

mod admit;
mod document;
mod edit;
mod globs;
mod head;
mod pins;
mod promises;
mod prune;
mod text;
mod waivers;

use std::collections::BTreeSet;
use std::path::Path;

use document::{Document, add_texts, get};
pub(crate) use edit::Edit;
use edit::Verb;
use head::Head;
use pins::Pins;

use super::file::{MAX_BYTES, PolicyFile};
use super::{Flags, Policy, gap};
use crate::arch::Gpu;
use crate::inventory::Inventory;
use crate::judge::check::Level;
use crate::judge::loader::{Subject, subjects};
use crate::judge::support::{Facts, Table};
use crate::pattern::{PathIndex, Pattern};
use crate::text_file::read_text;

/// A subject with device code, as a policy knows it.
struct Library {
    /// The place in the inventory of its first binary.
    place: usize,
    glob: String,
    paths: Vec<Vec<String>>,
    /// It fails a check that takes deliberate gaps as such.
    is_faulty: bool,
    pins: Pins,
}

struct Build {
    libraries: Vec<Library>,
    /// For each glob of the policy's gaps, the libraries that it matches.
    under: foldhash::HashMap<String, Vec<usize>>,
}

/// A policy brought up to date.
pub(crate) struct Update {
    pub(crate) file: String,
    pub(crate) text: String,
    pub(crate) edits: Vec<Edit>,
    /// Whether the build still fails it, on something that the policy demands by name or by size.
    pub(crate) still_fails: bool,
}

/// A commented policy that an inventory read to `Depth::Host` passes. With no GPUs given, it
/// promises those that something was built for.
pub(crate) fn init(inventory: &Inventory, gpus: &[Gpu]) -> Result<String, String> {
    let inventory = &Facts::of(inventory).map_err(|problem| problem.message)?;
    let subjects = with_kernels(inventory)?;
    let head = Head::new(&Table::of(inventory), &subjects, gpus);
    let drivers =
        parse("", &head.text(""))?.examine(inventory, |_, _, report| head::drivers(&report));
    let required = head::required(&subjects, &globs::globs(inventory, &subjects));
    Ok(reconcile(
        "fatscope.toml",
        Document::parse(&head.text(&(drivers + &required)))?,
        inventory,
        gpus,
    )?
    .text)
}

/// The text of a policy's file, edited so that the build passes. Any GPUs given replace its own.
pub(crate) fn update(
    policy: &Policy,
    inventory: &Inventory,
    gpus: &[Gpu],
) -> Result<Update, String> {
    let name = &policy.file.name;
    let text = read_text(Path::new(name), MAX_BYTES)?;
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(format!(
            "{name} is not all UTF-8, and editing would spoil it; save it as UTF-8"
        ));
    }
    let (mut document, mut edits) = (Document::parse(&text)?, Vec::new());
    let names: Vec<_> = gpus.iter().map(|gpu| gpu.name.clone()).collect();
    if !gpus.is_empty() && gpus != super::scope::values(&policy.file.scope.gpus) {
        let root = document.root()?;
        get(root, "gpus").into_iter().for_each(|item| *item = toml_edit::Item::None);
        add_texts(root, "gpus", &names)?;
        edits.push(Edit { verb: Verb::Accepted, what: format!("the GPUs {}", names.join(", ")) });
    }
    let mut update =
        reconcile(name, document, &Facts::of(inventory).map_err(|problem| problem.message)?, gpus)?;
    update.edits.splice(..0, edits);
    if text.contains("\r\n") {
        update.text = update.text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Ok(update)
}

fn with_kernels(inventory: &Inventory) -> Result<Vec<Subject<'_>>, String> {
    let mut subjects = subjects(inventory);
    subjects.retain(|subject| !promises::built(subject).is_empty());
    if subjects.is_empty() {
        return Err("found no kernels, so there is nothing for a policy to hold on to".into());
    }
    Ok(subjects)
}

fn parse(name: &str, text: &str) -> Result<Policy, String> {
    let policy = PolicyFile::parse(name, text)
        .and_then(|it| Policy::new(it.unwrap_or_default(), &Flags::default()));
    policy.map_err(|error| format!("cannot write a policy: {error}"))
}

fn reconcile(
    name: &str,
    mut document: Document,
    inventory: &Facts,
    gpus: &[Gpu],
) -> Result<Update, String> {
    let policy = parse(name, &document.text())?;
    let build = Build::new(&policy, inventory, gpus)?;
    let mut edits = prune::prune(&mut document, &policy.file, &build)?;
    let pruned = parse(name, &document.text())?;
    edits.extend(admit::admit(&mut document, &pruned, &build)?);
    let admitted = parse(name, &document.text())?;
    let still_fails = admitted.examine(inventory, |_, violations, _| {
        edits.extend(waivers::settle(&mut document, &admitted.file, &build, &violations)?);
        Ok::<_, String>(
            violations.iter().any(|it| it.level == Level::Error && waivers::is_demanded(it)),
        )
    })?;
    let text = document.text();
    let fails = |policy: Policy| {
        policy.examine(inventory, |_, left, _| left.iter().any(|it| it.level == Level::Error))
    };
    let still_fails = still_fails && fails(parse(name, &text)?);
    Ok(Update { file: name.to_owned(), text, edits, still_fails })
}

impl Build {
    fn new(policy: &Policy, inventory: &Facts, gpus: &[Gpu]) -> Result<Self, String> {
        let place = |subject: &Subject| subject.members.raw[0].index;
        let file = PolicyFile { gaps: Vec::new(), accepted: Vec::new(), ..policy.file.clone() };
        let without_gaps = Policy::new(file, &Flags::default())?;
        let mut pins = without_gaps.examine(inventory, |_, violations, _| pins::pins(&violations));
        let (mut faulty, mut requests) = (BTreeSet::new(), vec![&[], gpus]);
        requests.dedup();
        for gpus in requests {
            let gpus = gpus.iter().map(|gpu| gpu.name.clone()).collect();
            let lenient = Policy::new(
                PolicyFile::default(),
                &Flags { gpus, strict: Some(false), ..Flags::default() },
            )?;
            lenient.examine(inventory, |_, violations, _| {
                let errors = violations.iter().filter(|it| it.level == Level::Error);
                faulty.extend(errors.filter_map(|it| it.subject.map(place)));
            });
        }
        let subjects = with_kernels(inventory)?;
        let libraries =
            subjects.iter().zip(globs::globs(inventory, &subjects)).map(|(subject, glob)| {
                Library {
                    place: place(subject),
                    glob,
                    paths: gap::paths_of(subject).map(<[_]>::to_vec).collect(),
                    is_faulty: faulty.contains(&place(subject)),
                    pins: pins.remove(&place(subject)).unwrap_or_default(),
                }
            });
        let mut build = Self { libraries: libraries.collect(), under: Default::default() };
        let (gaps, accepted) = (policy.file.gaps.iter(), policy.file.accepted.iter());
        build.match_globs(gaps.map(|it| &it.path).chain(accepted.map(|it| &it.path)).collect());
        Ok(build)
    }

    fn match_globs(&mut self, mut globs: Vec<&Pattern>) {
        globs.sort_by_key(|glob| glob.as_str());
        globs.dedup();
        let index = PathIndex::new(globs.iter().map(|glob| std::slice::from_ref(*glob)));
        for (at, library) in self.libraries.iter().enumerate() {
            let candidates = index.candidates(library.paths()).into_iter().map(|at| globs[at]);
            for glob in candidates.filter(|glob| library.is_under(glob)) {
                self.under.entry(glob.as_str().to_owned()).or_default().push(at);
            }
        }
    }

    fn pins_under(&self, glob: &Pattern) -> Vec<&Pins> {
        self.under
            .get(glob.as_str())
            .into_iter()
            .flatten()
            .map(|&at| &self.libraries[at].pins)
            .collect()
    }

    fn library_of(&self, subject: &Subject) -> Option<&Library> {
        let at = self
            .libraries
            .binary_search_by_key(&subject.members.raw[0].index, |it| it.place)
            .ok()?;
        Some(&self.libraries[at])
    }
}

impl Library {
    fn paths(&self) -> impl Iterator<Item = &[String]> {
        self.paths.iter().map(Vec::as_slice)
    }

    fn is_under(&self, glob: &Pattern) -> bool {
        self.paths().any(|path| glob.matches_path_end(path))
    }
}
