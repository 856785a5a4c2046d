//! Follows each constructor of a linked ELF file to what it registers.
//!
//! Every object with CUDA or HIP code has one constructor, which hands the object's record to the
//! runtime and then names its kernels and variables, itself or in a callback. A relocatable CUDA
//! object instead hands both record and callback to `__cudaRegisterLinkedBinary_ID`. The device
//! link defines that function, and registers its own record when the last of its objects has called.
//! None of this needs a symbol, and only the code on that path is read.

use std::ops::Range;

use rayon::prelude::*;

use super::code::{Place, Reference};
use super::literals::Names;
use super::records::{self, Record};
use super::{Host, Section, link_symbols};
use crate::bytes::Fields;
use crate::inventory::Processor;

/// A constructor names its record at once, and so does a device link its own.
const OPENING_BYTES: u64 = 512;
/// Besides the runtime's, a constructor names a callback and two or three helpers.
const MOST_FUNCTIONS: usize = 16;

/// One object's constructor.
pub(crate) struct Registrant {
    pub(crate) record: Record,
    /// False if it is listed where nothing runs it.
    pub(crate) runs: bool,
    pub(crate) link: Link,
    /// Itself, and the functions that it names.
    code: Vec<Range<u64>>,
}

/// The device link that a constructor reports to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Link {
    None,
    Here(Record),
    /// In another file, or in none.
    Elsewhere,
}

impl Registrant {
    pub(super) fn is_relocatable(&self) -> bool {
        !matches!(self.link, Link::None)
    }
}

/// A kernel or variable as it is registered: the name of the device's, and the host's stand-in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entity<'a> {
    pub(crate) name: &'a [u8],
    /// `None` if another file defines it.
    pub(crate) stand_in: Option<u64>,
    pub(crate) is_kernel: bool,
}

/// In the order in which they run. Empty for files whose code we cannot follow.
pub(crate) fn registrants(host: &Host<'_>) -> Vec<Registrant> {
    let mut records: Vec<Record> = records::all(host).collect();
    if records.is_empty() || host.is_object() {
        return Vec::new();
    }
    records.sort_unstable_by_key(|record| record.address);
    let has_link = records.iter().any(|record| record.is_device_link);
    let walk = Walk { host, records, has_link };
    // Any number of entries can name one function, but a record is registered once.
    let mut seen = foldhash::HashSet::default();
    let entries: Vec<_> =
        constructors(host).filter(|&(function, _)| seen.insert(function)).collect();
    let entries = entries.into_par_iter().with_min_len(64);
    entries.filter_map(|(function, runs)| walk.registrant(function, runs)).collect()
}

/// Each function in a list of constructors, and whether anything runs that list.
fn constructors(host: &Host<'_>) -> impl Iterator<Item = (u64, bool)> {
    // GNU's linkers move `.ctors` into `.init_array`; lld and mold leave it to old start-up files,
    // which open the list with -1.
    let runs = |list: &Section<'_>| list.name != b".ctors" || list.bytes.u64_at(0) == Ok(u64::MAX);
    let is_list = |section: &&Section<'_>| {
        section.name.starts_with(b".ctors") || section.name.starts_with(b".init_array")
    };
    host.sections.iter().filter(is_list).flat_map(move |list| {
        let runs = runs(list);
        list.words().filter_map(move |(address, _)| Some((host.pointer(address).ok()?, runs)))
    })
}

fn opening_of(function: &Range<u64>) -> Range<u64> {
    function.start..function.end.min(function.start.saturating_add(OPENING_BYTES))
}

struct Walk<'h, 'a> {
    host: &'h Host<'a>,
    records: Vec<Record>,
    has_link: bool,
}

impl Walk<'_, '_> {
    /// Where the opening of a function leads.
    fn opening(&self, function: &Range<u64>) -> Vec<Place> {
        self.host.references_in(opening_of(function)).into_iter().map(|(_, to)| to).collect()
    }

    fn record(&self, place: Place) -> Option<Record> {
        let found = self.records.binary_search_by_key(&place.here()?, |record| record.address);
        Some(self.records[found.ok()?])
    }

    fn functions(&self, places: &[Place]) -> Vec<Range<u64>> {
        let functions = places.iter().filter_map(|place| self.host.function_at(place.here()?));
        functions.take(MOST_FUNCTIONS).collect()
    }

    fn registrant(&self, constructor: u64, runs: bool) -> Option<Registrant> {
        let constructor = self.host.function_at(constructor)?;
        // Most constructors are C++'s own.
        self.host.loads(opening_of(&constructor), |it| self.record(it).is_some()).then_some(())?;
        let places = self.opening(&constructor);
        let record = places.iter().find_map(|&place| self.record(place))?;
        let mut code = self.functions(&places);
        let link = if record.is_device_link { Link::None } else { self.link(&places, &code) };
        code.insert(0, constructor);
        Some(Registrant { record, runs, link, code })
    }

    fn link(&self, places: &[Place], functions: &[Range<u64>]) -> Link {
        let is_link_import = |place: &Place| matches!(place, Place::Import(symbol) if link_symbols::is_device_link(self.host, symbol));
        if places.iter().any(is_link_import) {
            return Link::Elsewhere;
        }
        if !self.has_link {
            return Link::None;
        }
        functions.iter().find_map(|function| self.link_in(function)).map_or(Link::None, Link::Here)
    }

    /// The device link's record, if this is one of its `__cudaRegisterLinkedBinary_ID`. They name
    /// the object's record, and share a function, perhaps inlined, that names the link's.
    fn link_in(&self, function: &Range<u64>) -> Option<Record> {
        let link = |places: &[Place]| {
            places.iter().filter_map(|&it| self.record(it)).find(|record| record.is_device_link)
        };
        let places = self.opening(function);
        places.iter().find_map(|&place| self.record(place))?;
        link(&places)
            .or_else(|| self.functions(&places).iter().find_map(|it| link(&self.opening(it))))
    }
}

/// Reads what CUDA constructors register, within one allowance for all of a file's.
pub(crate) struct Entities<'h, 'a> {
    host: &'h Host<'a>,
    names: Names<'h, 'a>,
    /// Any number of constructors can name one long function.
    code_left: u64,
    /// Every constructor also names the runtime's functions, which register nothing.
    barren: foldhash::HashSet<u64>,
}

impl<'h, 'a> Entities<'h, 'a> {
    pub(crate) fn new(host: &'h Host<'a>) -> Self {
        let code_left = host.bytes.len() as u64 * 4;
        Self { host, names: Names::new(host), code_left, barren: Default::default() }
    }

    /// Each call that is given one name and one other address registers the one as the other.
    pub(crate) fn of(&mut self, registrant: &Registrant) -> Vec<Entity<'a>> {
        let mut entities = Vec::new();
        for function in &registrant.code {
            if self.barren.contains(&function.start) {
                continue;
            }
            let found_before = entities.len();
            let Some(left) = self.code_left.checked_sub(function.end - function.start) else {
                break;
            };
            self.code_left = left;
            let references = self.host.references_in(function.clone());
            for call in references.split_inclusive(|(reference, _)| reference.is_call) {
                let arguments = call.iter().filter(|(it, _)| !it.is_call).map(|&(_, to)| to);
                entities.extend(self.entity(arguments));
            }
            self.barren.extend((entities.len() == found_before).then_some(function.start));
        }
        entities
    }

    fn entity(&self, arguments: impl Iterator<Item = Place>) -> Option<Entity<'a>> {
        let (mut name, mut stand_ins) = (None, Vec::new());
        for argument in arguments {
            match argument.here() {
                None => stand_ins.push((None, true)),
                Some(at) if self.host.function_at(at).is_some() => stand_ins.push((Some(at), true)),
                Some(at) if self.host.is_writable(at) => stand_ins.push((Some(at), false)),
                Some(at) => name = self.names.at(at).or(name),
            }
        }
        stand_ins.dedup();
        let [(stand_in, is_kernel)] = stand_ins[..] else { return None };
        Some(Entity { name: name?, stand_in, is_kernel })
    }
}

/// Those of the sorted `variables` whose address is taken outside the code that registers them:
/// to copy to or from the device's, or to use it as managed memory.
pub(crate) fn used(host: &Host<'_>, registrants: &[Registrant], variables: &[u64]) -> Vec<u64> {
    if variables.is_empty() {
        return Vec::new();
    }
    let registering: foldhash::HashSet<u64> =
        registrants.iter().flat_map(|it| &it.code).map(|function| function.start).collect();
    let is_use = |at| host.function_around(at).is_some_and(|it| !registering.contains(&it.start));
    let references = host.references_to(variables).into_iter().filter(|(_, from)| is_use(from.at));
    // AArch64 code reaches several variables from one address, so only an argument or a slot counts.
    let is_x86 = host.processor() == Some(Processor::X86_64);
    let is_sure = |&(to, from): &(u64, Reference)| {
        is_x86 || from.named() != Some(to) || host.is_argument(from, to)
    };
    let in_tables = host.relocated().iter().filter(|(place, value)| {
        variables.binary_search(value).is_ok()
            && host.section_at(*place).is_some_and(|it| it.name.starts_with(b".data"))
    });
    let mut used: Vec<u64> =
        references.filter(is_sure).map(|it| it.0).chain(in_tables.map(|it| it.1)).collect();
    used.sort_unstable();
    used.dedup();
    used
}
