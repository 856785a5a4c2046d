//! Words a fault of the dynamic loader.

use crate::demangle::Demangler;
use crate::judge::doctor::{Reason, Unloadable};
use crate::judge::wording::base_name;
use crate::read::environment::{Missing, toolkit};
use crate::report::{Look, names};

pub(super) fn share_a_remedy(one: &Unloadable, other: &Unloadable) -> bool {
    (one.reason, &one.supplier) == (other.reason, &other.supplier)
        && match one.reason {
            Reason::OtherTorch => one.at_fault == other.at_fault,
            _ => one.fault.library == other.fault.library,
        }
}

/// `torch 2.6.0 (CUDA 12.4)`.
fn supplier(it: &Unloadable) -> String {
    let mut words = Vec::from_iter(it.supplier.iter().chain(&it.version).cloned());
    words.extend(it.build.map(|build| format!("({build})")));
    words.join(" ")
}

/// `subject` is the distribution that the sentence has just named, if it named only one.
pub(super) fn headline(it: &Unloadable, subject: Option<&str>) -> String {
    let library = base_name(&it.fault.library);
    let at_fault = if subject == Some(&it.at_fault) { "it" } else { &it.at_fault };
    match it.reason {
        Reason::OtherTorch => format!(
            "{at_fault} was built for another torch than the installed {}",
            supplier(it).trim_start_matches("torch ")
        ),
        Reason::Gone => format!("{library} is gone from {}", supplier(it)),
        Reason::OtherVersion if it.fault.missing == Missing::Library => {
            format!("nothing loads the {library} of {}", supplier(it))
        }
        Reason::OtherVersion if toolkit::is_of_toolkit(library) => {
            format!("{} is older than {at_fault} needs", supplier(it))
        }
        Reason::OtherVersion => {
            format!("{at_fault} was built for another version than {}", supplier(it))
        }
        Reason::Shadowed => format!("LD_LIBRARY_PATH leads to a {library} that does not fit"),
        Reason::NotInstalled | Reason::System if it.fault.missing == Missing::Library => {
            format!("{library} is absent")
        }
        Reason::NotInstalled | Reason::System => format!("the system's {library} does not fit"),
    }
}

/// What the loader would say, which is what the user has seen or will search for.
pub(super) fn detail(it: &Unloadable, demangler: Demangler, look: Look) -> String {
    let is_installed = it.fault.supplier.is_some();
    let library = if is_installed { base_name(&it.fault.library) } else { &it.fault.library };
    let file = base_name(&it.fault.file);
    match &it.fault.missing {
        Missing::File => String::new(),
        Missing::Library => format!("{file} needs {library}"),
        Missing::Version(version) => format!("{file} needs version {version} of {library}"),
        Missing::Symbol(symbol) => {
            let width = if look.unfolded { usize::MAX } else { 70 };
            format!(
                "{file} needs {}, which {library} lacks",
                names::brief(&demangler.demangle(symbol), width)
            )
        }
    }
}

pub(super) fn help(it: &Unloadable) -> String {
    let name = it.supplier.as_deref().unwrap_or_default();
    let required = it.required.as_deref().map(|versions| format!("{name}{versions}"));
    let is_met =
        it.required.as_deref().zip(it.version.as_deref()).is_some_and(|(required, version)| {
            required.trim_start_matches('=') == version.split('+').next().unwrap_or(version)
        });
    let at_fault = &it.at_fault;
    match (it.reason, required) {
        (Reason::OtherTorch, Some(_)) if is_met => {
            format!("install {at_fault} and torch from the same index")
        }
        (Reason::OtherTorch, Some(required)) if required.contains("==") => {
            format!("install the {at_fault} that goes with this torch, or {required}")
        }
        (Reason::OtherTorch, _) => format!("install or rebuild {at_fault} for this torch"),
        (Reason::Gone, _) => format!("reinstall {name}"),
        (Reason::OtherVersion | Reason::NotInstalled, Some(required)) if !is_met => {
            format!("install {required}")
        }
        (Reason::OtherVersion, _) => format!("install the {name} that {at_fault} was built with"),
        (Reason::NotInstalled, _) if !name.is_empty() => {
            format!("install {name}, or a build of {at_fault} for what is installed")
        }
        (Reason::NotInstalled, _) => {
            "install the toolkit that it was built with, or put its folder in LD_LIBRARY_PATH"
                .to_owned()
        }
        (Reason::Shadowed, _) => "take that folder out of LD_LIBRARY_PATH".to_owned(),
        (Reason::System, _) if it.fault.missing == Missing::Library => {
            "install the system's package that holds it".to_owned()
        }
        (Reason::System, _) => format!("use a newer system, or a build of {at_fault} for this one"),
    }
}
