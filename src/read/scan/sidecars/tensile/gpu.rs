//! The files that one GPU loads from a Tensile folder, in the order that the library opens them.

use super::names::{self, HELPERS, LAZY_INDEX, MAPPING, OPERATIONS, SHARED_INDEX, TRANSFORM};
use super::{Folder, built_for};
use crate::arch::{AmdId, Mode};
use crate::inventory::{Flaw, Lack};
use crate::read::bundle::tensile::{Encoding, Index, Languages, PART_PREFIX};
use crate::read::scan::sidecars::Note;
use crate::read::scan::sidecars::places::{Entry, Listing};

/// A real GPU has a few hundred files.
const MOST_LACKS: usize = 2048;

/// The name and note of a logic file, in whichever encoding it has.
pub(super) fn logic_file<'a>(files: &Listing<'a>, stem: &str) -> Option<(&'a str, &'a Note)> {
    let find = |(_, ending): &(Encoding, &str)| files.get_key_value(&*format!("{stem}{ending}"));
    Encoding::ENDINGS.iter().find_map(find).map(|(name, entry)| (*name, entry.note))
}

pub(super) fn lacks(folder: &Folder<'_>, gpu: AmdId) -> Vec<Lack> {
    let mut search = Search::new(folder, &gpu);
    search.matrix_products();
    search.other_operations();
    // The GPU's name does not tell its revision, and an early one takes a strict folder if it can.
    let strict = AmdId::parse(&format!("{}-strict", gpu.processor.as_str()));
    let strict = strict.map(|it| AmdId { processor: it.processor, ..gpu });
    if let Some(strict) = strict.filter(|it| !Search::new(folder, it).subfolder.is_empty()) {
        search.lacks.extend(lacks(folder, strict));
    }
    search.lacks
}

/// The file for matrix transforms, if it is there and does not serve a GPU. Little else needs it.
pub(super) fn useless_transform(folder: &Folder<'_>, gpu: AmdId) -> Option<Lack> {
    let search = Search::new(folder, &gpu);
    let own = &search.subfolder;
    let stems = [
        format!("{own}{TRANSFORM}_{}", search.processor),
        format!("{own}{TRANSFORM}"),
        TRANSFORM.to_owned(),
    ];
    let find = |stem: &String| folder.files.get_key_value(&*format!("{stem}.hsaco"));
    let (name, entry) = stems.iter().find_map(find)?;
    Some(Lack { name: (*name).to_owned(), flaw: search.flaw(entry)? })
}

struct Search<'a> {
    folder: &'a Folder<'a>,
    gpu: AmdId,
    processor: &'a str,
    /// The GPU's own folder with its slash, if it has one.
    subfolder: String,
    lacks: Vec<Lack>,
}

impl<'a> Search<'a> {
    fn new(folder: &'a Folder<'a>, gpu: &'a AmdId) -> Self {
        let processor = gpu.processor.as_str();
        let is_folder = |prefix: &String| {
            let next = folder.files.range(prefix.as_str()..).next();
            next.is_some_and(|(path, _)| path.starts_with(prefix))
        };
        let subfolders =
            [format!("{processor}{}/", names::mode_suffix(gpu.xnack)), format!("{processor}/")];
        let subfolder = subfolders.into_iter().find(is_folder).unwrap_or_default();
        Self { folder, gpu: *gpu, processor, subfolder, lacks: Vec::new() }
    }

    /// The folder of a strict revision may name its processor either way.
    fn is_own(&self, id: AmdId) -> bool {
        [self.gpu, names::without_revision(self.gpu)].iter().any(|it| it.processor == id.processor)
    }

    fn matrix_products(&mut self) {
        let processor = self.processor;
        let (lazy, plain) =
            (format!("{LAZY_INDEX}{processor}"), format!("{PART_PREFIX}{processor}"));
        let stems = [&lazy, &plain, SHARED_INDEX];
        let Some((name, note)) = stems.into_iter().find_map(|stem| self.logic(stem)) else {
            return self.lack(&format!("{lazy}.dat"), Flaw::Missing);
        };
        let needs_helpers = self.folder.loader.is_some_and(|loader| loader.loads_helpers)
            || self.folder.files.keys().any(|path| path.contains(HELPERS));
        if let Some(index) = self.index(name, note) {
            let ending = name.find('.').map_or("", |at| &name[at..]);
            for part in &index.parts {
                if self.lacks.len() >= MOST_LACKS {
                    break;
                }
                self.part(part, ending);
            }
            // A GPU without logic of its own runs source kernels, which lie with the helpers.
            let has_logic = index.processors.iter().any(|&id| self.is_own(id));
            if index.parts.is_empty() && (has_logic || !needs_helpers) {
                self.code(&[(&plain, ".co")]);
            }
        }
        if needs_helpers {
            self.code(&[(&format!("{HELPERS}{processor}"), ".hsaco")]);
        }
        if name.contains(LAZY_INDEX) && self.folder.loader.is_some_and(|it| it.loads_mapping) {
            self.mapping();
        }
    }

    fn part(&mut self, part: &str, ending: &str) {
        let named = names::target_in(part);
        if named.is_some_and(|id| !self.is_own(id)) {
            return;
        }
        let mut languages = Languages::default();
        match self.logic(part) {
            Some((_, Note::Part(found))) => languages = *found,
            Some((name, note)) => drop(self.index(name, note)),
            // A package of one GPU's files leaves the parts that all share to the library's.
            None if named.is_none() && self.folder.loader.is_none() => {}
            None => self.lack(&format!("{part}{ending}"), Flaw::Missing),
        }
        let for_gpu = format!("{part}_{}", self.processor);
        let assembly = (part, ".co");
        let source = [(for_gpu.as_str(), ".hsaco"), (part, ".hsaco")];
        let source = if named.is_none() { source } else { [source[1], source[0]] };
        if languages.assembly {
            self.code(&[assembly]);
        }
        if languages.source {
            self.code(&source);
        }
        match (languages == Languages::default(), part.contains("fallback")) {
            (true, true) => self.code(&[source[0], source[1], assembly]),
            (true, false) => self.code(&[assembly, source[0], source[1]]),
            (false, _) => {}
        }
    }

    fn mapping(&mut self) {
        let (own, shared) =
            (format!("{MAPPING}{}_Mapping", self.processor), format!("{MAPPING}Mapping"));
        let found = self.logic(&own).or_else(|| self.logic(&shared));
        match found.or_else(|| logic_file(self.folder.files, &shared)) {
            Some((name, note)) => drop(self.index(name, note)),
            None => {
                let is_per_gpu = |path: &&str| path.contains(&format!("{MAPPING}gfx"));
                let stem = if self.folder.files.keys().any(is_per_gpu) { own } else { shared };
                self.lack(&format!("{stem}.dat"), Flaw::Missing);
            }
        }
    }

    /// Matrix products work without this index, but what it names must be there.
    fn other_operations(&mut self) {
        let own = self.logic(&format!("{OPERATIONS}_{}", self.processor));
        let found = own.or_else(|| self.logic(OPERATIONS));
        let Some((name, note)) = found.or_else(|| logic_file(self.folder.files, OPERATIONS)) else {
            return;
        };
        self.subfolder = name[..name.rfind('/').map_or(0, |at| at + 1)].to_owned();
        for file in self.index(name, note).into_iter().flat_map(|index| &index.code_objects) {
            if names::target_in(file).is_some_and(|id| self.is_own(id)) {
                self.code(&[(file.trim_end_matches(".co"), ".co")]);
            }
        }
    }

    fn logic(&self, stem: &str) -> Option<(&'a str, &'a Note)> {
        logic_file(self.folder.files, &format!("{}{stem}", self.subfolder))
    }

    /// What a logic file names, if it was read. One that cannot be is a lack.
    fn index(&mut self, name: &str, note: &'a Note) -> Option<&'a Index> {
        let flaw = match note {
            Note::Index(index) => return Some(index),
            Note::Seen | Note::Skipped | Note::Part(_) => return None,
            Note::Empty => Flaw::Empty,
            Note::Damaged => Flaw::Damaged,
        };
        self.lacks.push(Lack { name: name.to_owned(), flaw });
        None
    }

    /// Requires one of these code objects, each a stem and an ending between which a mode may stand.
    fn code(&mut self, choices: &[(&str, &str)]) {
        let path = |(stem, ending): (&str, &str), mode| {
            format!("{}{stem}{}{ending}", self.subfolder, names::mode_suffix(mode))
        };
        let mut first_flaw = None;
        for &choice in choices {
            for name in [Mode::Any, self.gpu.xnack].map(|mode| path(choice, mode)) {
                let Some(entry) = self.folder.files.get(&*name) else { continue };
                let Some(flaw) = self.flaw(entry) else { return };
                first_flaw.get_or_insert(Lack { name, flaw });
            }
        }
        let is_by_mode = [Mode::Off, Mode::On]
            .iter()
            .any(|&mode| self.folder.files.contains_key(&*path(choices[0], mode)));
        let name = path(choices[0], if is_by_mode { self.gpu.xnack } else { Mode::Any });
        self.lacks.push(first_flaw.unwrap_or(Lack { name, flaw: Flaw::Missing }));
    }

    fn flaw(&self, entry: &Entry<'_>) -> Option<Flaw> {
        let Some(binary) = entry.binary() else { return entry.flaw_as_code() };
        let runs = |code: AmdId| {
            code.modes_agree(self.gpu) && (self.is_own(code) || code.is_generic_for(self.gpu))
        };
        (!built_for(binary).any(runs)).then_some(Flaw::OtherTarget)
    }

    fn lack(&mut self, name: &str, flaw: Flaw) {
        self.lacks.push(Lack { name: format!("{}{name}", self.subfolder), flaw });
    }
}
