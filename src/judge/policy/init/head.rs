//! What a policy promises, before anything is excused: at its top level, or for each build.

use std::collections::{BTreeMap, BTreeSet};

use super::document::{Document, add_texts, get};
use super::promises::{self, Promise};
use super::text::{array, quoted};
use crate::arch::{Gpu, Vendor};
use crate::inventory::Artifact;
use crate::judge::policy::Policy;
use crate::judge::policy::builds::package_of;
use crate::judge::policy::scope::{Scope, values};
use crate::judge::support::{Row, Table};
use crate::judge::wording::file_name;

const HEADER: &str = "\
# What this project's builds must support. `fatscope check` finds it from this folder and those
# below. Edit it freely; `fatscope init --update` keeps your edits.
schema = 1
";

const RUN_TIME: &str = "
[rules]
# It ships no kernels and compiles them while it runs, which only a run on the GPU can check.
no-device-code = \"off\"
";

/// Words of a package's file name that tell the builds of one project apart, as `cu128` does.
const BACKENDS: [&str; 7] = ["cuda", "cu", "rocm", "hip", "xpu", "sycl", "cpu"];

/// The rows of each build, by the keys that name it. Files that are in no package have none.
type Builds<'a> = BTreeMap<String, Vec<&'a Row<'a>>>;

fn builds<'a>(table: &'a Table<'a>) -> Builds<'a> {
    let (inventory, mut builds) = (table.inventory(), Builds::new());
    for row in table.rows.iter().filter(|row| !promises::built(&row.subject).is_empty()) {
        let package = package_of(inventory, row.subject.artifact());
        let keys = package.map(|id| keys_of(&inventory.artifacts[id.0])).unwrap_or_default();
        builds.entry(keys).or_default().push(row);
    }
    builds
}

fn keys_of(package: &Artifact) -> String {
    let keys = [
        ("project", &package.project),
        ("platform", &package.platform),
        ("file", &backend(package)),
    ];
    let line = |(key, value): (&str, &Option<String>)| {
        Some(format!("{key} = {}\n", quoted(value.as_ref()?)))
    };
    keys.into_iter().filter_map(line).collect()
}

/// `*+rocm6.4-*`, for a file that names its backend after its project.
fn backend(package: &Artifact) -> Option<String> {
    let name = file_name(&package.path).get(package.project.as_ref()?.len()..)?;
    name.match_indices(['-', '+', '_', '.']).find_map(|(at, _)| {
        let rest = BACKENDS.iter().find_map(|word| name[at + 1..].strip_prefix(word))?;
        let version =
            rest.len() - rest.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.').len();
        let end = name.len() - rest.len() + rest[..version].trim_end_matches('.').len();
        // conda's hash follows at once, as in `cuda126h1a2b3c`.
        let ends_word = name[end..].starts_with(['-', '_', '.']) || version > 0;
        ends_word.then(|| Some(format!("*{}*", name.get(at..=end)?)))?
    })
}

pub(super) fn new_policy(flags: &Scope, table: &Table) -> Result<Document, String> {
    let builds = builds(table);
    let asks = !values(&flags.gpus).is_empty() || flags.targets.is_some();
    let heads = builds.iter().map(|(keys, rows)| (keys, promise(flags, rows, &builds)));
    match &Vec::from_iter(heads)[..] {
        [] if !table.inventory().compiling.is_empty() && !asks => {
            Document::parse(&format!("{HEADER}{RUN_TIME}"))
        }
        [] => Err("found no kernels, so there is nothing for a policy to hold on to".into()),
        [(keys, promise)] => {
            let about =
                if keys.is_empty() { "" } else { "\n# The package that this was written for.\n" };
            Document::parse(&format!("{HEADER}{about}{keys}\n{}", text(promise, true)))
        }
        several => {
            let mut document = Document::parse(HEADER)?;
            for (at, (keys, promise)) in several.iter().enumerate() {
                document.add_build(&format!("{keys}{}", text(promise, at == 0)))?;
            }
            Ok(document)
        }
    }
}

/// What flags ask of one build: the GPUs and targets of its own vendors, and those of a vendor that
/// no build has.
fn asked(flags: &Scope, own: &[&Row], builds: &Builds) -> Promise {
    let serves = |rows: &[&Row], vendor: Vendor| {
        let subjects = rows.iter().map(|row| &row.subject);
        let mut targets =
            subjects.flat_map(|it| it.targets.iter().copied().chain(it.external_targets()));
        targets.any(|it| [vendor, Vendor::Any].contains(&it.vendor()))
    };
    let vendors = [Vendor::Nvidia, Vendor::Amd, Vendor::Intel, Vendor::Any].into_iter();
    let vendors =
        vendors.filter(|&it| serves(own, it) || !builds.values().any(|all| serves(all, it)));
    let vendors: BTreeSet<_> = vendors.collect();
    let (mut gpus, mut targets, mut drivers) =
        (values(&flags.gpus), values(&flags.targets), values(&flags.drivers));
    gpus.retain(|it| vendors.contains(&it.arch.vendor()));
    targets.retain(|it| vendors.contains(&it.vendor()));
    drivers.retain(|it| vendors.contains(&it.vendor()));
    Promise { gpus, targets, drivers, ..Promise::default() }
}

fn promise(flags: &Scope, own: &[&Row], builds: &Builds) -> Promise {
    asked(flags, own, builds).completed(own)
}

fn listed(gpus: &[Gpu]) -> Vec<String> {
    let mut seen = BTreeSet::new();
    gpus.iter().map(Gpu::as_listed).filter(|&it| seen.insert(it)).map(str::to_owned).collect()
}

fn text(promise: &Promise, is_explained: bool) -> String {
    let Promise { gpus, targets, drivers, oldest_drivers, has_future } = promise;
    let part = |about: &str, text: &str| match is_explained && !text.is_empty() {
        true => format!("# {about}\n{text}"),
        false => text.to_owned(),
    };
    let rule = |applies: bool, about, text| if applies { part(about, text) } else { String::new() };
    let rules = [
        rule(
            !gpus.is_empty(),
            "Doubt each new kernel that writes nothing.",
            "hollow-kernel = \"error\"\n",
        ),
        rule(!gpus.is_empty(), "Keep the machine code that there is.", "jit-only = \"error\"\n"),
        rule(
            *has_future,
            "Keep the PTX that future GPUs will compile.",
            "no-forward-ptx = \"error\"\n",
        ),
        rule(
            !gpus.is_empty() && !targets.is_empty(),
            "`gpus` asks for the other images.",
            "unexpected-target = \"off\"\n",
        ),
    ];
    let oldest = (drivers.is_empty() && !oldest_drivers.is_empty())
        .then(|| array("# drivers", oldest_drivers));
    [
        part("Every kernel must launch on these GPUs of its vendor. \"H100\" and \">=8.0\" work too.", &array("gpus", &listed(gpus))),
        part("Every kernel must have an image for these targets of its vendor.", &array("targets", targets)),
        part("The oldest drivers that must load all of it.", &array("drivers", drivers)),
        part("The oldest drivers that load all of it. Uncomment to promise them.", &oldest.unwrap_or_default()),
        if rules.concat().is_empty() { String::new() } else { format!("\n[rules]\n{}", rules.concat()) },
        "\n".to_owned(),
        part("These must be there, with at least so many images for each target.", "[required-binaries]\n"),
    ]
    .concat()
}

/// Gives each package that is none of a policy's a build of its own, and adds what flags ask to the
/// promises for the others.
pub(super) fn extend(
    document: &mut Document,
    policy: &Policy,
    table: &Table,
    replacing: bool,
) -> Result<Vec<String>, String> {
    let (file, builds, mut edits) = (&policy.file, builds(table), Vec::new());
    if builds.is_empty() && file.required.is_empty() && table.inventory().compiling.is_empty() {
        return Err("found no kernels, so there is nothing for a policy to hold on to".into());
    }
    let inventory = table.inventory();
    let is_new = |rows: &[&Row]| {
        let Some(id) = package_of(inventory, rows[0].subject.artifact()) else { return false };
        let top = file.builds.is_empty().then_some(&file.package);
        let mut known = file.builds.iter().map(|it| &it.package).chain(top);
        known.all(|package| package.fit(&inventory.artifacts[id.0]).is_none())
    };
    let (placement, mut promised) =
        (policy.placed(inventory).placement, BTreeMap::<_, Promise>::new());
    for rows in builds.values().filter(|it| !is_new(it)) {
        let (asked, all) = (
            asked(&policy.asked(), rows, &builds),
            promised.entry(placement.build_of(rows[0].subject.artifact())).or_default(),
        );
        all.gpus.extend(asked.gpus);
        all.targets.extend(asked.targets);
        all.drivers.extend(asked.drivers);
    }
    for (build, asked) in promised {
        let scope = file.scope_of(build);
        let (had, mut gpus) = (values(&scope.gpus), asked.gpus);
        gpus.retain(|gpu| {
            replacing || gpu.group.is_some() || had.iter().all(|it| it.arch != gpu.arch)
        });
        document.select(build);
        for (key, had, asked) in [
            ("gpus", listed(&had), listed(&gpus)),
            ("targets", spelled(&values(&scope.targets)), spelled(&asked.targets)),
            ("drivers", spelled(&values(&scope.drivers)), spelled(&asked.drivers)),
        ] {
            edits.extend(add_promises(document, key, had, asked, replacing)?);
        }
    }
    for (at, (keys, rows)) in builds.iter().filter(|it| is_new(it.1)).enumerate() {
        if at == 0 && file.builds.is_empty() {
            document.make_first_build()?;
        }
        document.add_build(&format!(
            "{keys}{}",
            text(&promise(&policy.asked(), rows, &builds), false)
        ))?;
        edits.push(format!("added: a build with {}", keys.trim().replace('\n', ", ")));
    }
    Ok(edits)
}

fn spelled(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

/// `had` is what the selected part promises now, which a build may have from the top level.
fn add_promises(
    document: &mut Document,
    key: &str,
    had: Vec<String>,
    mut asked: Vec<String>,
    replacing: bool,
) -> Result<Option<String>, String> {
    let mut seen = BTreeSet::from_iter(had.iter().filter(|_| !replacing).cloned());
    asked.retain(|it| seen.insert(it.clone()));
    if asked.is_empty() || asked == had {
        return Ok(None);
    }
    let root = document.root()?;
    match get(root, key) {
        Some(item) if replacing => *item = toml_edit::Item::None,
        None if !replacing => add_texts(root, key, &had)?,
        _ => {}
    }
    add_texts(root, key, &asked)?;
    Ok(Some(format!("promised: {}{}", if replacing { "only " } else { "" }, asked.join(", "))))
}
