//! The IDs in `--targets`, and which entries answer them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::Outcome;
use crate::read::bundle::clang::EntryId;

/// Upstream's, Intel's `sycl`, and the `hcc` of early ROCm.
const KINDS: [&str; 6] = ["host", "hip", "hipv4", "openmp", "sycl", "hcc"];
/// How the architectures that offload, or are offloaded to, begin.
const ARCHITECTURES: &str = "amdg r600 nvptx spir x86_64 amd64 i386 i486 i586 i686 aarch64 arm \
    powerpc ppc riscv s390x systemz loongarch mips sparc wasm ve fpga native_cpu";

/// An entry's ID, taken apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Id {
    kind: String,
    /// Architecture, vendor, system and environment, each `unknown` if it was left out.
    triple: [String; 4],
    /// The processor and its features: `gfx90a:xnack+`.
    pub(super) target_id: String,
}

impl Id {
    pub(super) fn new(id: &EntryId<'_>) -> Self {
        let (triple, target_id) = id.triple_and_processor();
        let mut fields = triple.split('-');
        let mut field = || fields.next().filter(|field| !field.is_empty()).unwrap_or("unknown");
        let triple = [field(), field(), field(), field()].map(str::to_owned);
        Self { kind: id.kind().to_owned(), triple, target_id: target_id.to_owned() }
    }

    fn processor(&self) -> &str {
        self.target_id.split(':').next().unwrap_or_default()
    }

    fn features(&self) -> impl Iterator<Item = &str> {
        self.target_id.split(':').skip(1)
    }

    /// Whether it sets only features that its processor has, and each of them once.
    fn is_possible(&self) -> bool {
        let is_one_of =
            |names: &[&str]| names.iter().any(|name| self.processor().starts_with(name));
        let mut seen = BTreeSet::new();
        self.features().all(|feature| match feature.strip_suffix(['+', '-']) {
            Some(name) if !seen.insert(name) => false,
            Some("xnack") => !is_one_of(&["gfx103", "gfx10-3", "gfx11", "gfx120", "gfx12-g"]),
            Some("sramecc") => {
                is_one_of(&["gfx906", "gfx908", "gfx90a", "gfx94", "gfx95", "gfx9-4", "gfx125"])
            }
            _ => false,
        })
    }
}

/// The bundler's standard spelling, which its messages use.
impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [architecture, vendor, system, environment] = &self.triple;
        let environment = if system == "amdhsa" { "" } else { environment };
        write!(f, "{}-{architecture}-{vendor}-{system}-{environment}-{}", self.kind, self.target_id)
    }
}

pub(super) struct Request {
    pub(super) id: Id,
    hip_is_openmp: bool,
}

impl Request {
    pub(super) fn is_host(&self) -> bool {
        self.id.kind == "host"
    }

    /// The request plays the device: it must state every feature that the entry does.
    pub(super) fn accepts(&self, entry: &Id) -> bool {
        let is_hip = |id: &Id| {
            matches!(&*id.kind, "hip" | "hipv4") || (self.hip_is_openmp && id.kind == "openmp")
        };
        let wanted = &self.id;
        let runs = || {
            entry.processor() == wanted.processor()
                && wanted.is_possible()
                && entry.features().all(|feature| wanted.features().any(|own| own == feature))
        };
        (entry.kind == wanted.kind || (is_hip(entry) && is_hip(wanted)))
            && entry.triple == wanted.triple
            && (entry.target_id == wanted.target_id || runs())
    }
}

pub(super) fn parse_all(targets: &[String], hip_is_openmp: bool) -> Outcome<Vec<Request>> {
    let mut requests = Vec::new();
    for (index, text) in targets.iter().enumerate() {
        if targets[..index].contains(text) {
            return Err("Duplicate targets are not allowed".into());
        }
        requests.push(Request { id: parse(text)?, hip_is_openmp });
    }
    if let Some((first, second)) = conflict(requests.iter().map(|request| &request.id)) {
        let pair = format!("'{first}' and '{second}'");
        return Err(format!("Cannot bundle inputs with conflicting targets: {pair}").into());
    }
    match requests.iter().filter(|request| request.is_host()).count() {
        0 | 1 => Ok(requests),
        hosts => Err(format!("expecting exactly one host target but got {hosts}").into()),
    }
}

fn parse(text: &str) -> Outcome<Id> {
    let id = Id::new(&EntryId(text.into()));
    // Linking SYCL code names its sections after the bare architecture.
    if text.split('-').count() < 4 && id.kind != "sycl" {
        let form = "<kind>-<arch>-<vendor>-<os>-<env>[-<target id>[:target features]]";
        return Err(format!("invalid target '{text}', which should have the form '{form}'").into());
    }
    let mut faults = String::new();
    if !KINDS.contains(&&*id.kind) {
        faults += &format!(", unknown offloading kind '{}'", id.kind);
    }
    if !ARCHITECTURES.split(' ').any(|start| id.triple[0].starts_with(start)) {
        let triple = EntryId(text.into()).triple_and_processor().0.to_owned();
        faults += &format!(", unknown target triple '{triple}'");
    }
    if faults.is_empty() { Ok(id) } else { Err(format!("invalid target '{text}'{faults}").into()) }
}

/// Two IDs for one processor, of which only the second sets some feature.
pub(super) fn conflict<'a>(ids: impl Iterator<Item = &'a Id>) -> Option<(&'a Id, &'a Id)> {
    let mut ids: Vec<_> = ids.collect();
    ids.sort_by_key(|id| &id.target_id);
    let mut firsts = BTreeMap::new();
    ids.into_iter().find_map(|id| {
        let first = *firsts.entry((&id.kind, &id.triple, id.processor())).or_insert(id);
        let name = |feature: &'a str| feature.trim_end_matches(['+', '-']);
        let is_new = |feature| first.features().all(|other| name(other) != name(feature));
        id.features().any(is_new).then_some((first, id))
    })
}
