//! Whether a distribution can be loaded, from the faults of its extensions.
//!
//! Healthy packages are full of libraries that cannot be: plugins for MPI or TensorRT, and builds for
//! other releases of CUDA, FFmpeg or torch. So a fault fails a distribution only if it is in a file
//! that the distribution cannot do without.

use foldhash::HashMap;

use super::alternatives::unnumbered;
use super::{Cause, Failure, Member};
use crate::arch::Gpu;
use crate::read::environment::{Build, Environment, Extension, Fault, Installed, Missing, toolkit};

/// A fault of the dynamic loader, with the distributions behind it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Unloadable {
    pub(crate) fault: Fault,
    pub(crate) reason: Reason,
    /// The distribution of the file that asks.
    pub(crate) at_fault: String,
    /// The distribution that should supply what it asks for.
    pub(crate) supplier: Option<String>,
    /// That one's version and build, if it is installed.
    pub(crate) version: Option<String>,
    pub(crate) build: Option<Build>,
    /// The versions of it that are required, such as `==2.6.0`.
    pub(crate) required: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// It extends PyTorch, and another release or build than the one installed.
    OtherTorch,
    /// The supplier is not installed.
    NotInstalled,
    /// The supplier lists the file, and it is gone.
    Gone,
    /// The supplier is installed, in a version that does not fit.
    OtherVersion,
    /// `LD_LIBRARY_PATH` leads to a copy that does not fit.
    Shadowed,
    /// It is the system's to supply.
    System,
}

#[derive(Default)]
pub(super) struct Verdict {
    pub(super) failure: Option<Failure>,
    pub(super) gaps: Vec<Failure>,
}

/// `serves` is whether it was installed only for another distribution.
pub(super) fn judge(
    member: &Member,
    serves: bool,
    environment: &Environment,
    gpu: &Gpu,
) -> Verdict {
    let Some((number, installed)) = member.installed else { return Verdict::default() };
    let failure = |cause, file: &str| Failure {
        binaries: vec![vec![file.to_owned()]],
        ..Failure::new(gpu, cause)
    };
    let mut verdict = Verdict::default();
    if let Some((other, file)) = &installed.overwritten {
        let cause = Cause::Overwritten(environment.installed[*other].name.clone());
        // Nothing loads the libraries that an upgrade left behind.
        let is_leftover = toolkit::is_of_toolkit(file) && !installed.is_required;
        verdict.failure = (!is_leftover).then(|| failure(cause, file));
        return verdict;
    }
    // A package may have a backend for each vendor, and loads only the GPU's.
    let is_loaded = |it: &&Extension| {
        installed.is_program || it.vendor.is_none_or(|own| own == gpu.arch.vendor())
    };
    let mut all: Vec<_> = installed.extensions.iter().filter(is_loaded).collect();
    all.sort_by_key(|it| std::cmp::Reverse(it.bytes));
    let own = || all.iter().filter(|it| !it.path.contains(".libs/"));
    let main = own().find(|it| it.holds_code);
    let leads_to_main = |extension: &Extension| {
        let is_main =
            |&it: &usize| main.is_some_and(|main| installed.extensions[it].path == main.path);
        extension.is_module && extension.loads.iter().any(is_main)
    };
    // Beside a module that reaches the main library, as `torch._C` does, another is an extra.
    let is_main_reached = all.iter().any(|it| it.fault.is_none() && leads_to_main(it));
    let none_loads = own().all(|it| it.fault.is_some());
    let mut builds = HashMap::<_, Vec<_>>::default();
    all.iter().for_each(|it| builds.entry(unnumbered(&it.path)).or_default().push(it));
    for extension in &all {
        let Some(fault) = &extension.fault else { continue };
        let builds = &builds[&unnumbered(&extension.path)];
        let is_one_of_several = builds.len() > 1;
        if builds.iter().any(|it| it.fault.is_none())
            || (is_one_of_several && !extension.holds_code)
        {
            continue;
        }
        let is_needed = installed.is_program
            || extension.is_loaded_first
            || is_named_as_core(&extension.path, installed)
            || main.is_some_and(|it| it.path == extension.path)
            || (leads_to_main(extension) && !is_main_reached);
        let is_all_there_is =
            none_loads && (extension.holds_code || extension.is_module || extension.extends_torch);
        let unloadable = explain(fault, number, &environment.installed);
        let (fails, is_lack) = match unloadable.reason {
            Reason::System => {
                (!serves && (is_all_there_is || (is_needed && !is_one_of_several)), is_needed)
            }
            Reason::OtherTorch => (true, true),
            _ => (is_needed || is_all_there_is, true),
        };
        let found = failure(Cause::Unloadable(Box::new(unloadable)), &extension.path);
        if fails && verdict.failure.is_none() {
            verdict.failure = Some(found);
        } else if is_lack && verdict.gaps.iter().all(|known| known.cause != found.cause) {
            verdict.gaps.push(found);
        }
    }
    verdict
}

/// By custom a package's chief extension is its `_C`, or is named after it.
fn is_named_as_core(path: &str, installed: &Installed) -> bool {
    let package = installed.python_name.replace('-', "_");
    let Some((folder, file)) = path.rsplit_once('/') else { return false };
    let stem = file.split('.').next().unwrap_or(file);
    let is_named = ["_", "lib"].iter().any(|start| stem.strip_prefix(start) == Some(&package));
    (is_named || stem == "_C" || stem.starts_with("_C_stable"))
        && folder.trim_end_matches("/lib").ends_with(&format!("/{package}"))
}

/// `loader` is the distribution that was being imported.
fn explain(fault: &Fault, loader: usize, all: &[Installed]) -> Unloadable {
    let owner = &all[fault.owner.unwrap_or(loader)];
    let beside = || all.iter().filter(|it| it.scope == owner.scope && !it.is_shadowed);
    let torch = beside().find(|it| it.python_name == "torch");
    let extended = torch.filter(|_| owner.python_name != "torch" && owner.name != "libtorch");
    let project = toolkit::project_of(&fault.library);
    let holder = fault.supplier.map(|it| &all[it]);
    let is_absent = fault.missing == Missing::Library;
    let is_of_other_cuda =
        |torch: &&Installed| match (torch.build, toolkit::cuda_major(&fault.library)) {
            (Some(Build::Cuda(own)), Some(major)) => own.major != major,
            (Some(build), _) => build.vendor() != toolkit::vendor_of(&fault.library),
            (None, _) => false,
        };
    let (reason, supplier) = if fault.is_from_library_path {
        (Reason::Shadowed, None)
    } else if holder.is_some_and(|it| it.has_lost(&fault.library)) {
        (Reason::Gone, holder)
    } else if extended.is_some() && project == Some("torch") {
        (Reason::OtherTorch, torch)
    } else if let Some(torch) = extended.filter(is_of_other_cuda)
        && is_absent
        && toolkit::is_of_toolkit(&fault.library)
        && owner.extensions.iter().any(|it| it.extends_torch)
    {
        (Reason::OtherTorch, Some(torch))
    } else if holder.is_some() {
        (Reason::OtherVersion, holder)
    } else if is_absent && toolkit::is_for_gpu(&fault.library) {
        (Reason::NotInstalled, None)
    } else {
        (Reason::System, None)
    };
    // Only its own pin says which torch an extension was built for.
    let requirements = || {
        let others =
            [&all[loader]].into_iter().chain(beside()).filter(|_| reason != Reason::OtherTorch);
        [owner]
            .into_iter()
            .chain(others)
            .flat_map(|it| &it.requirements)
            .filter(|it| it.extra.is_none())
    };
    let name = supplier.map(|it| it.name.clone()).or_else(|| {
        let project = project.filter(|_| reason == Reason::NotInstalled && !owner.is_program)?;
        let is_build = |name: &str| {
            name.strip_prefix(project).is_some_and(|it| it.is_empty() || it.starts_with("-cu1"))
        };
        let required = requirements().find(|it| is_build(&it.name) && it.installed.is_none());
        let generation = toolkit::cuda_major(&fault.library).filter(|&major| major < 13);
        let guessed = generation.map_or(project.to_owned(), |major| format!("{project}-cu{major}"));
        Some(required.map_or(guessed, |it| it.name.clone()))
    });
    let mut pins =
        requirements().filter(|it| Some(&it.name) == name.as_ref() && !it.versions.is_empty());
    Unloadable {
        fault: fault.clone(),
        reason,
        at_fault: owner.name.clone(),
        required: pins.next().map(|it| it.versions.clone()),
        supplier: name,
        version: supplier.and_then(|it| it.version.clone()),
        build: supplier.and_then(|it| it.build),
    }
}
