//! The searchable kernel table. Its first rows are markup, for viewers that run no script; the
//! script gets all of them as compressed JSON, since a large library has tens of megabytes of names.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use foldhash::HashMap;
use serde::Serialize;

use super::sizes::write_packed;
use crate::arch::{FUTURE_NVIDIA, Gpu, Target, gpus_served};
use crate::demangle::Demangler;
use crate::inventory::{Binary, Inventory};
use crate::report::groups::{groups, label};
use crate::report::names::fitted;
use crate::report::numbers::{grouped, size};
use crate::report::text::{common_folder, joined, markup, plain};

/// As in `page.js`.
const PAGE: usize = 50;
/// The whole mangled name is searched too, so what is dropped here can still be found.
const NAME_WIDTH: usize = 240;

#[derive(Default, Serialize)]
struct Data<'a> {
    /// What kernels share: a binary, source files, the targets they have, and the binary's targets
    /// they lack.
    places: Vec<Place>,
    /// For each target, the architectures and well-known products that it is for.
    gpus: BTreeMap<String, String>,
    /// Demangled name, mangled name, index of the place, bytes, and bytes as text.
    rows: Vec<(String, std::borrow::Cow<'a, str>, usize, u64, String)>,
}

#[derive(Serialize)]
struct Place {
    binary: String,
    sources: String,
    has: String,
    lacks: String,
}

fn sources_by_kernel<'a>(binaries: &[&'a Binary]) -> HashMap<&'a str, BTreeSet<&'a str>> {
    let mut sources: HashMap<_, BTreeSet<_>> = HashMap::default();
    for binary in binaries {
        for unit in &binary.units {
            let Some(source) = &unit.source else { continue };
            for &kernel in unit.images.iter().flat_map(|image| image.kernels.known()) {
                sources.entry(binary.name(kernel)).or_default().insert(source.as_str());
            }
        }
    }
    sources
}

/// `sm_90 H100 H200`.
fn gpu_names(target: Target) -> String {
    let gpus = gpus_served(target).into_iter().filter(|&arch| arch != FUTURE_NVIDIA).map(Gpu::of);
    joined(gpus.map(|gpu| format!("{} {}", gpu.name, gpu.examples().join(" "))), " ")
}

fn collect(inventory: &Inventory, folds: bool, demangler: Demangler) -> Data<'_> {
    let groups = groups(inventory, folds);
    let folder = common_folder(groups.iter().map(|group| group.path.as_str())).len();
    let mut data = Data::default();
    for group in &groups {
        let binary = plain(&label(&group.path[folder..], &group.count())).into_owned();
        let kernels = group.kernels();
        let all_targets: BTreeSet<_> = kernels.iter().flat_map(|kernel| &kernel.targets).collect();
        let names: Vec<_> = kernels.iter().map(|kernel| kernel.name).collect();
        let (sources, mut place_of) = (sources_by_kernel(&group.members), BTreeMap::new());
        for &&target in &all_targets {
            data.gpus.entry(joined([target], "")).or_insert_with(|| gpu_names(target));
        }
        for (kernel, name) in
            kernels.iter().zip(demangler.map(&names, |_, name| fitted(name, NAME_WIDTH)))
        {
            let sources = sources.get(kernel.name);
            let place = *place_of.entry((&kernel.targets, sources)).or_insert_with(|| {
                let lacks = all_targets
                    .iter()
                    .filter(|target| kernel.targets.binary_search(target).is_err());
                data.places.push(Place {
                    binary: binary.clone(),
                    sources: plain(&joined(sources.into_iter().flatten(), " ")).into_owned(),
                    has: joined(&kernel.targets, " "),
                    lacks: joined(lacks, " "),
                });
                data.places.len() - 1
            });
            let size = if kernel.bytes == 0 { String::new() } else { size(kernel.bytes) };
            data.rows.push((name, plain(kernel.name), place, kernel.bytes, size));
        }
    }
    data.rows.sort_by_key(|row| std::cmp::Reverse(row.3));
    data
}

pub(super) fn write(
    out: &mut dyn Write,
    inventory: &Inventory,
    folds: bool,
    demangler: Demangler,
) -> io::Result<()> {
    let data = collect(inventory, folds, demangler);
    let Some(first) = data.rows.first() else { return Ok(()) };
    writeln!(
        out,
        r#"<h2>Kernels</h2>
<p id="controls"><input id="search" type="search" aria-label="Search kernels" placeholder="Search names, files, targets and GPUs" disabled>
<label><input id="partial" type="checkbox" disabled> only those that lack a target</label>
<span id="count" class="faint" role="status">{} of {} shown; the rest need scripts</span></p>
<table id="kernels"><thead><tr><th>kernel</th><th>binary</th><th>targets</th><th>{}</th></tr></thead><tbody>"#,
        data.rows.len().min(PAGE),
        grouped(data.rows.len()),
        if first.3 == 0 { "" } else { "code" },
    )?;
    for (name, _, place, _, size) in data.rows.iter().take(PAGE) {
        let Place { binary, has, .. } = &data.places[*place];
        let [name, binary, has] = [name, binary, has].map(|text| markup(text));
        writeln!(out, "<tr><td>{name}</td><td>{binary}</td><td>{has}</td><td>{size}</td></tr>")?;
    }
    writeln!(out, r#"</tbody></table><button id="more" hidden>Show more</button>"#)?;

    write_packed(out, "data", &data)
}
