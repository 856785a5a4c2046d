//! Finds the units of a host file or a loose file, without decoding any image.

use foldhash::HashSet;

use super::containers::Layout;
use super::sidecars::Need;
use super::table::{self, Stands};
use super::{ScanOptions, embedded, wrappers};
use crate::arch::{Label, Target};
use crate::bytes::{Parsed, Unreadable, leading_zeros, to_text};
use crate::inventory::{Depth, Format, Role, Runtime};
use crate::read::bundle::{Group, Part, clang, sycl};
use crate::read::host::links::Links;
use crate::read::host::records::{LINKED_FATBINS, RELOCATABLE_FATBINS};
use crate::read::host::{self, Holds, Host, Section};
use crate::read::image;
use crate::read::storage::Access;

const HIP_BUNDLES: &[u8] = b".hip_fatbin";
const CONTAINER_SECTIONS: [&[u8]; 4] =
    [LINKED_FATBINS, RELOCATABLE_FATBINS, HIP_BUNDLES, b".llvm.offloading"];

/// Whether a file that starts with `head` is worth reading in full.
pub(super) fn may_hold_device_code(head: &[u8]) -> bool {
    host::is_host(head)
        || table::opening(head).is_some()
        || image::kind_of(head).is_some()
        || image::ptx::may_follow(head)
}

/// Lays out a file that is no host file, and gives its format.
pub(super) fn loose<'a>(bytes: &'a [u8], layout: &mut Layout<'a>) -> Parsed<Format> {
    match table::opening(bytes).map(|container| (container, container.stands)) {
        Some((_, Stands::InARow)) => {
            layout.add_containers(bytes, Role::Main);
            Ok(Format::Bundle)
        }
        Some((container, Stands::Alone(format))) => {
            layout.add_groups(bytes, Role::Main, container.read(bytes, layout.decoder)?.groups);
            Ok(format)
        }
        Some((_, Stands::Bare | Stands::OnlyInData)) | None => {
            // A file may be one long comment, with no PTX after it.
            if image::kind_of(bytes).is_some() {
                layout.add(bytes, None, Role::Main, vec![Part::plain(bytes, None)]);
            }
            if bytes.starts_with(image::ptx::BYTE_ORDER_MARK) && !layout.units.is_empty() {
                layout
                    .notes
                    .push("ptxas refuses the byte order mark that it starts with".to_owned());
            }
            Ok(Format::Image)
        }
    }
}

/// What a host file says besides its units.
#[derive(Default)]
pub(super) struct HostFacts<'a> {
    pub(super) is_sycl: bool,
    /// Its data, less the device code.
    pub(super) plain_data: Vec<&'a [u8]>,
    /// Its data from each place that may name a static CUDA runtime.
    pub(super) runtime_marks: Vec<&'a [u8]>,
    /// Whether kpack moved its HIP code out.
    pub(super) is_split: bool,
    pub(super) has_moved_code: bool,
    pub(super) needs: Vec<Need>,
}

pub(super) fn in_host<'a>(
    host: &Host<'a>,
    links: &Links,
    layout: &mut Layout<'a>,
    options: &ScanOptions,
) -> HostFacts<'a> {
    let check_wrappers = options.depth >= Depth::Host || options.verify;
    let mut facts = HostFacts { is_sycl: uses_sycl(host, links), ..HostFacts::default() };
    let mut claimed = Vec::new();
    if facts.is_sycl && host.has_plain_pointers() {
        claimed = add_sycl_descriptors(host, layout);
    }
    let has_descriptors = !claimed.is_empty();
    claimed.extend(add_bundle_sections(host, has_descriptors, layout));
    add_gcc_ir(host, layout);

    claimed.extend(container_sections(host).map(|section| section.bytes));
    let data = host.sections.iter().filter(|section| section.holds == Holds::Data);
    let data = without(data.map(|section| section.bytes), &mut claimed);
    data.iter().for_each(|data| layout.adviser.advise(data, Access::Throughout));

    let split = Need::of_split(host);
    facts.is_split = split.is_some();
    // Splitting a DLL leaves the last page of its bundles behind, which nothing reads.
    let is_remnant = |section| split.is_some() && host.is_named(section, HIP_BUNDLES);
    let decoder = layout.decoder;
    let add_sections = || {
        let is_linked = host.has_section(LINKED_FATBINS);
        for section in container_sections(host).filter(|it| !is_remnant(it)) {
            if !options.only_for.is_empty() {
                layout.adviser.advise(section.bytes, Access::Scattered);
            } else if options.depth >= Depth::Names {
                layout.adviser.advise(section.bytes, Access::Throughout);
            }
            let is_copy = is_linked && host.is_named(section, RELOCATABLE_FATBINS);
            layout.add_containers(
                section.bytes,
                if is_copy { Role::Relocatable } else { Role::Main },
            );
        }
        if check_wrappers && !layout.units.is_empty() {
            host.relocated();
        }
    };
    let ((), hits) = rayon::join(add_sections, || embedded::search(&data, decoder));
    match hits {
        Ok(hits) => {
            if embedded::hints_at_sidecars(&hits) {
                facts.needs = Need::in_data(&data);
            }
            facts.runtime_marks = embedded::runtime_marks(&data, &hits);
            let mut taken = embedded::add_units(host, &data, &hits, layout);
            facts.plain_data = without(data.into_iter(), &mut taken);
        }
        Err(refusal) => layout.problems.push(refusal),
    }
    layout.units.sort_by_key(|unit| unit.offset);
    if !host.has_section_table() {
        infer_roles(host, layout);
    }
    if layout.problems.is_empty() {
        check_between_sections(host, layout);
    }
    if check_wrappers && layout.problems.is_empty() && host.has_plain_pointers() {
        facts.has_moved_code =
            container_sections(host).take(16).any(|it| wrappers::was_moved(host, it));
        if !facts.has_moved_code {
            wrappers::check(host, facts.is_split, layout);
        }
    }
    match split {
        Some(Ok(need)) => facts.needs.insert(0, need),
        Some(Err(problem)) => layout.problems.push(problem),
        None => {}
    }
    facts
}

/// Without a section table, a container that names its runtime is taken to be registered with it,
/// unless the host has shown where its registered fat binaries lie.
fn infer_roles(host: &Host<'_>, layout: &mut Layout<'_>) {
    let is_placed = host.has_section(LINKED_FATBINS);
    for unit in layout.units.iter_mut().filter(|unit| unit.role == Role::Embedded) {
        if unit.runtime.is_some_and(|runtime| runtime != Runtime::Cuda || !is_placed) {
            unit.role = Role::Main;
        }
    }
    if !layout.units.is_empty() {
        let note = "it has no section table, so the kernels that its host code asks for may not \
                    all have been checked";
        layout.notes.push(note.to_owned());
    }
}

fn container_sections<'h, 'a>(host: &'h Host<'a>) -> impl Iterator<Item = &'h Section<'a>> {
    host.sections.iter().filter(|it| CONTAINER_SECTIONS.iter().any(|name| host.is_named(it, name)))
}

/// An ELF object has only headers and padding between its sections, so a container there was lost
/// from the section table. In other files, that is sure only right behind a section of containers.
fn check_between_sections<'a>(host: &Host<'a>, layout: &mut Layout<'a>) {
    let ends: HashSet<_> = container_sections(host).map(|it| it.bytes.as_ptr_range().end).collect();
    let mut sections: Vec<_> = host.sections.iter().map(|section| section.bytes).collect();
    let lost = without(std::iter::once(host.bytes), &mut sections).into_iter().find_map(|gap| {
        if host.is_object() && !host.is_windows() {
            let bitcode = || memchr::memmem::find(gap, image::BITCODE_MAGIC);
            return table::find_in_a_row(gap).or_else(bitcode).map(|at| &gap[at..]);
        }
        let rest = ends.contains(&gap.as_ptr()).then(|| &gap[leading_zeros(gap)..])?;
        table::in_a_row(rest).map(|_| rest)
    });
    if let Some(lost) = lost {
        layout.report(lost, Unreadable::because("device code lies outside every section"));
    }
}

/// `ranges` with the parts that `holes` cover cut out. All are slices of one file.
fn without<'a>(ranges: impl Iterator<Item = &'a [u8]>, holes: &mut Vec<&'a [u8]>) -> Vec<&'a [u8]> {
    let start = |bytes: &[u8]| bytes.as_ptr().addr();
    holes.sort_by_key(|hole| (start(hole), std::cmp::Reverse(hole.len())));
    holes.dedup_by_key(|hole| start(hole));
    let mut left = Vec::new();
    for mut rest in ranges {
        let (first, end) =
            (holes.partition_point(|hole| start(hole) < start(rest)), start(rest) + rest.len());
        for hole in holes[first..].iter().take_while(|hole| start(hole) < end) {
            left.push(&rest[..start(hole).saturating_sub(start(rest))]);
            rest = &rest[(start(hole) + hole.len()).saturating_sub(start(rest)).min(rest.len())..];
        }
        left.push(rest);
    }
    left.retain(|bytes| bytes.len() >= 4);
    left
}

/// Other programs hold look-alikes of SYCL's descriptors and kernel names, so ask for evidence.
fn uses_sycl(host: &Host<'_>, links: &Links) -> bool {
    let is_runtime = |name: &String| {
        let version = name.strip_prefix("libsycl").or_else(|| name.strip_prefix("sycl"));
        version.is_some_and(|rest| {
            rest.starts_with(|next: char| next == '.' || next.is_ascii_digit())
                || rest.starts_with("-preview")
        })
    };
    let is_bundled = |section: &Section<'_>| {
        section.name.strip_prefix(clang::MAGIC).is_some_and(|id| id.starts_with(b"sycl-"))
    };
    host.has_section(b".tgtimg")
        || host.has_section(b".tgtsym")
        || links.needed.iter().any(is_runtime)
        || host.sections.iter().any(is_bundled)
}

/// Gives the bytes of the images.
fn add_sycl_descriptors<'a>(host: &Host<'a>, layout: &mut Layout<'a>) -> Vec<&'a [u8]> {
    let descriptors = sycl::descriptors(host).unwrap_or_else(|problem| {
        layout.problems.push(problem);
        Vec::new()
    });
    let listed = sycl::listed_images(host);
    if descriptors.len() < listed {
        let found = descriptors.len();
        let problem = format!(
            "it lists {listed} SYCL images but {found} descriptors were found; a newer fatscope may read the rest"
        );
        layout.problems.push(problem.into());
    }
    let (mut parts, mut images) = (Vec::with_capacity(descriptors.len()), Vec::new());
    for (descriptor, payload) in descriptors.iter().zip(sycl::payloads(host, &descriptors)) {
        match payload {
            Ok(payload) => {
                images.push(payload.stored.raw());
                parts.push(Part::Payload(payload));
            }
            Err(_) if layout.has_given_up() => break,
            Err(problem) => layout
                .problems
                .push(problem.within(format_args!("SYCL descriptor at {:#x}", descriptor.address))),
        }
    }
    images.retain(|image| !image.is_empty());
    if let Some(first) = images.first() {
        layout.add(first, Some(Runtime::Sycl), Role::Main, parts);
    }
    images
}

/// A bundled object has a section per entry. Linking SYCL code reuses those names for images.
fn add_bundle_sections<'a>(
    host: &Host<'a>,
    has_descriptors: bool,
    layout: &mut Layout<'a>,
) -> Vec<&'a [u8]> {
    let (mut groups, mut taken) = (Vec::new(), Vec::new());
    for section in &host.sections {
        let Some(id) = section.name.strip_prefix(clang::MAGIC).map(clang::EntryId::new) else {
            continue;
        };
        let is_linked_sycl =
            id.runtime() == Runtime::Sycl && (has_descriptors || !host.is_object());
        if let Some(label) = id.target().filter(|_| !is_linked_sycl) {
            Group::extend(
                &mut groups,
                Some(id.runtime()),
                [Part::plain(section.bytes, Some(label))],
            );
            taken.push(section.bytes);
        }
    }
    if let Some(first) = taken.first() {
        layout.add_groups(first, Role::Main, groups);
    }
    taken
}

/// GCC's objects hold its own IR, which names no target until it is linked.
fn add_gcc_ir<'a>(host: &Host<'a>, layout: &mut Layout<'a>) {
    let named = |prefix: &'static [u8]| {
        host.sections.iter().filter(move |section| section.name.starts_with(prefix))
    };
    if let Some(first) = named(b".gnu.offload_lto_").next() {
        let size = named(b".gnu.offload_lto_").map(|section| section.bytes.len() as u64).sum();
        let part = Part::Opaque(Target::Other(Label::new("gcc-offload-ir")), size);
        layout.add(first.bytes, Some(Runtime::OpenMp), Role::Main, vec![part]);
    }
    let registers = |section: &Section<'_>| to_text(section.bytes).contains("__cudaRegister");
    if !host.has_section(LINKED_FATBINS)
        && !host.has_section(RELOCATABLE_FATBINS)
        && named(b".gnu.lto_.symtab").any(registers)
    {
        let problem = "host LTO hides its device code; check the linked file instead";
        layout.problems.push(Unreadable::because(problem));
    }
}
