//! Reads one file: finds its units, decodes their images in parallel, then asks the host code.

use super::chosen::Choice;
use super::collector::ScannedFile;
use super::containers::{Layout, Located, MOST_PROBLEMS};
use super::decode::{Decoded, Reader, Twins};
use super::names::{self, NameTable};
use super::sources::{self, HostSources};
use super::startup::Startup;
use super::{Progress, ScanOptions, copies, host_kernels, linkage, locate, paths, sidecars};
use crate::arch::Vendor;
use crate::bytes::{Parsed, Unreadable};
use crate::inventory::{Binary, Depth, Format, HostKernels, Role, Runtime, Unit};
use crate::read::bundle::{Part, sycl};
use crate::read::codec::Decoder;
use crate::read::host::calls::Calls;
use crate::read::host::registration::Registrations;
use crate::read::host::startup::registrants;
use crate::read::host::{self, Host, compiling, link_symbols, links};
use crate::read::image::{self, source::Source};
use crate::read::package::File;
use crate::read::storage::{Adviser, Budget};

/// What a file holds, and the problems met in it.
pub(super) fn read(
    file: &File<'_>,
    options: &ScanOptions,
    budget: &Budget,
) -> (ScannedFile, Vec<String>) {
    let decoder = Decoder { budget, expansion: file.expansion, limits: &options.limits };
    let mut layout = Layout::new(file, decoder, &options.progress);
    let mut scanned = ScannedFile {
        path: file.place.path.clone(),
        on_disk: file.on_disk.map(ToOwned::to_owned),
        ..ScannedFile::default()
    };
    let is_host = host::is_host(file.bytes) && image::kind_of(file.bytes).is_none();
    let read = if is_host { read_host } else { read_loose };
    match read(file.bytes, options, &mut layout, &mut scanned) {
        Ok(mut binary) => {
            super::dynamic_functions::forget_imports(file.bytes, &mut binary.units);
            if let Some(weighing) = &options.weighing {
                weighing.weigh(file, &mut binary.units, decoder);
            }
            let asks = matches!(&binary.host_kernels, HostKernels::Read { orphans, .. } if !orphans.is_empty())
                || !binary.host.symbols.undefined.is_empty();
            let refers = !scanned.needs.is_empty();
            scanned.binary = (asks || refers || !binary.units.is_empty()).then(|| Binary {
                path: file.place.path.clone(),
                archive_member: file.archive_member,
                bytes: file.bytes.len() as u64,
                unexplained_bytes: layout.unexplained_bytes,
                needed: scanned.links.needed.clone(),
                ..binary
            });
        }
        Err(problem) => layout.problems.push(problem),
    }
    scanned.notes = layout.notes;
    let mut problems: Vec<String> = layout.problems.iter().map(Unreadable::to_string).collect();
    problems.dedup();
    if problems.len() > MOST_PROBLEMS {
        problems.truncate(MOST_PROBLEMS);
        problems.push("further problems in this file are not listed".to_owned());
    }
    (scanned, problems)
}

fn read_loose<'a>(
    bytes: &'a [u8],
    options: &ScanOptions,
    layout: &mut Layout<'a>,
    scanned: &mut ScannedFile,
) -> Parsed<Binary> {
    let format = Progress::time(&options.progress.locate_time, || locate::loose(bytes, layout))?;
    scanned.kpack_keys =
        layout.units.iter().filter_map(|unit| unit.key.map(str::to_owned)).collect();
    let gpus = &options.only_for;
    let is_spared = sidecars::is_for_others(paths::innermost(&scanned.path), gpus);
    let choice = Choice { gpus, is_spared, adviser: Adviser::default(), linked: None };
    Ok(decode(format, &HostSources::default(), None, choice, options, layout, || ()).0)
}

fn read_host<'a>(
    bytes: &'a [u8],
    options: &ScanOptions,
    layout: &mut Layout<'a>,
    scanned: &mut ScannedFile,
) -> Parsed<Binary> {
    let asks_host = options.depth >= Depth::Host;
    let host = Progress::time(&options.progress.locate_time, || {
        let host = Host::parse(bytes)?;
        let links = links::read(&host);
        names::charge(links.names(), layout.decoder)?;
        scanned.links = links;
        Parsed::Ok(host)
    })?;
    let adviser = layout.adviser;
    let find_units = || {
        let facts = Progress::time(&options.progress.locate_time, || {
            locate::in_host(&host, &scanned.links, layout, options)
        });
        let seeks_sources = options.depth >= Depth::Names && !layout.units.is_empty();
        let has_copies = layout.units.iter().any(|unit| unit.role == Role::Relocatable);
        let follows_startup = seeks_sources && (asks_host || has_copies);
        let (sources, registrants) = rayon::join(
            || seeks_sources.then(|| HostSources::read(&host, layout)),
            || follows_startup.then(|| registrants(&host)),
        );
        (facts, sources.unwrap_or_default(), registrants)
    };
    let runtime = asks_host.then(|| host_kernels::registers_with(&host)).flatten();
    let find_calls = || asks_host.then(|| Calls::find(&host, runtime.is_some(), adviser));
    // Finding units has steps that take one thread, so the others search the code meanwhile.
    let ((mut facts, sources, registrants), calls) =
        rayon::join(find_units, || Progress::time(&options.progress.host_time, find_calls));
    let (registrations, null_calls) = calls.map(|it| (it.registrations, it.null_launches)).unzip();
    let registrations =
        registrations.and_then(|it| it.map_err(|problem| layout.problems.push(problem)).ok());
    let callees = registrations.as_ref().map(Registrations::callees).unwrap_or_default();
    let (registering, null_calls) = (runtime.zip(registrations), null_calls.as_ref());
    let startup = registrants
        .map(|it| Startup::read(&host, it, &scanned.links, &facts.runtime_marks, callees, layout));
    let linked =
        startup.as_ref().filter(|_| !host.is_object()).map(|it| (it, registering.as_ref()));
    let choice = Choice { gpus: &options.only_for, is_spared: false, adviser, linked };
    let has_units = !layout.units.is_empty();
    let side =
        || Progress::time(&options.progress.host_time, || host::side(&host, has_units, null_calls));
    let (mut binary, side) =
        decode(host.format(), &sources, startup.as_ref(), choice, options, layout, side);
    // What looked like units may have held only host bitcode.
    binary.host = if has_units && binary.units.is_empty() {
        host::side(&host, false, null_calls)
    } else {
        side
    };
    if asks_host {
        scanned.compiles = compiling::evidence(&host, &scanned.links);
        binary.host.has_moved_code = facts.has_moved_code;
        if let Some(startup) = &startup {
            binary.host.cuda_runtime = startup.cuda_runtime();
            scanned.stubs =
                Progress::time(&options.progress.host_time, || startup.stubs(binary.names()));
            scanned.replaceable_links = link_symbols::replaceable(&host);
        }
        binary.compiled_for = sycl::compiled_targets(&host);
        match Progress::time(&options.progress.host_time, || {
            let kernels = host_kernels::read(&host, &facts, registering.as_ref(), &binary)?;
            if let HostKernels::Read { orphans, .. } = &kernels {
                names::charge(orphans, layout.decoder)?;
            }
            Ok(kernels)
        }) {
            // With images lost to damage, their kernels would only look missing.
            Ok(kernels) if layout.problems.is_empty() => binary.host_kernels = kernels,
            Ok(_) => {}
            Err(problem) => layout.problems.push(problem),
        }
    }
    scanned.needs = std::mem::take(&mut facts.needs);
    Ok(binary)
}

/// Its last steps take one thread, so the others do `meanwhile`.
fn decode<T: Send>(
    format: Format,
    sources: &HostSources,
    startup: Option<&Startup<'_, '_>>,
    choice: Choice<'_>,
    options: &ScanOptions,
    layout: &mut Layout<'_>,
    meanwhile: impl FnOnce() -> T + Send,
) -> (Binary, T) {
    let located = std::mem::take(&mut layout.units);
    let (names, twins) = (NameTable::default(), Twins::default());
    let read = |unit: &Located<'_>, part: &Part<'_>, effort, seeks_source| {
        let reader = Reader::new(layout, options, &names, &twins, unit, format);
        let read = || reader.read(part, effort, seeks_source);
        Progress::time(&options.progress.decode_time, read)
    };
    let follows_host = startup.filter(|_| options.depth >= Depth::Host);
    let (_, decoded) = rayon::join(
        || Progress::time(&options.progress.host_time, || follows_host.map(Startup::follow)),
        || choice.read(&located, &names, read),
    );

    let uses = || {
        Progress::time(&options.progress.host_time, || follows_host.map(Startup::used_variables))
    };
    let ((mut units, origins, kernels), (used, other)) = rayon::join(
        || {
            let (mut units, origins) = gather(format, &located, decoded, sources, layout);
            let kernels = relate(&mut units, &origins, names, startup, options, layout);
            (units, origins, kernels)
        },
        || (uses(), meanwhile()),
    );
    if let (Some((startup, used)), Some(names)) = (follows_host.zip(used), &kernels)
        && layout.problems.is_empty()
    {
        let named = startup.name_variables(&mut units, &origins, &used, layout.decoder);
        let linked = linkage::read(&mut units, &origins, names, &options.only_for, layout);
        layout.problems.extend([named, linked].into_iter().filter_map(Result::err));
    }
    (Binary { format, kernels, units, ..Binary::default() }, other)
}

/// Makes units of what their parts held, and gives where each was found.
fn gather<'l, 'a>(
    format: Format,
    located: &'l [Located<'a>],
    decoded: Vec<Vec<Decoded>>,
    sources: &HostSources,
    layout: &mut Layout<'_>,
) -> (Vec<Unit>, Vec<&'l Located<'a>>) {
    let (mut units, mut origins) = (Vec::with_capacity(located.len()), Vec::new());
    for (unit, parts) in located.iter().zip(decoded) {
        let (mut images, mut runtime) = (Vec::with_capacity(parts.len()), unit.runtime);
        let mut source = Source::Untold;
        for part in parts {
            source = source.or(part.source);
            images.extend(part.images);
            runtime = runtime.or(part.runtime);
            layout.problems.extend(part.problems.into_iter().take(MOST_PROBLEMS));
        }
        // Host bitcode and graphics shaders leave nothing; a pruned fat binary is still a unit.
        if images.is_empty() && !unit.parts.is_empty() && format != Format::Kpack {
            continue;
        }
        let runtime = runtime.unwrap_or_else(|| match images.first().map(|image| image.vendor) {
            Some(Vendor::Nvidia) => Runtime::Cuda,
            Some(Vendor::Amd) => Runtime::Hip,
            Some(Vendor::Intel | Vendor::Any) | None => Runtime::LevelZero,
        });
        let source = sources.name(unit.offset, unit.role != Role::Embedded, source);
        units.push(Unit { runtime, source, images, ..Unit::default() });
        origins.push(unit);
    }
    (units, origins)
}

/// Numbers the kernels, and ties the units to each other and to the host. Gives the names.
fn relate(
    units: &mut [Unit],
    origins: &[&Located<'_>],
    names: NameTable,
    startup: Option<&Startup<'_, '_>>,
    options: &ScanOptions,
    layout: &mut Layout<'_>,
) -> Option<Vec<String>> {
    let (decoder, asks_host) = (layout.decoder, options.depth >= Depth::Host);
    if let Some(startup) = startup.filter(|_| asks_host) {
        layout.problems.extend(startup.name_opaque_copies(units, origins, &names, decoder).err());
    }
    let kernels = (options.depth >= Depth::Names).then(|| names.finish(units));
    if let (Some(names), Some(startup)) = (&kernels, startup) {
        copies::pair(units, origins, startup, names.len());
        sources::name_links(units);
        if asks_host && layout.problems.is_empty() {
            startup.describe(units, origins, names);
        }
    }
    kernels
}
