//! Host code that launches a kernel which no image holds.

use super::{Fault, Finder, start_up, symbols};
use crate::inventory::{
    Binary, HostKernels, Image, Kernels, LinkSymbol, Role, Runtime, Sidecar, Unit,
};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Cause, Subject, is_sycl};
use crate::judge::wording::Wording;

pub(super) const FINDER: Finder = Finder {
    kinds: &[&IN_NO_IMAGE, &ASKS_FOR_KERNELS, &HOST_ONLY_TEMPLATE, &UNDEFINED_STUB],
    on_every_gpu: |subject, binary| {
        let faults =
            [orphans(subject, binary), null_launches(binary), undefined_stubs(subject, binary)];
        faults.into_iter().flatten().collect()
    },
    ..Finder::NONE
};

const IN_NO_IMAGE: Kind = Kind::new(
    Rule::MissingKernel,
    "in-no-image",
    Level::Error,
    "host code asks for a kernel that no image holds",
);
const ASKS_FOR_KERNELS: Kind = Kind::new(
    Rule::NoDeviceCode,
    "asks-for-kernels",
    Level::Error,
    "host code asks for kernels, and the binary has no image; this cannot be turned off",
)
.persistent();
const HOST_ONLY_TEMPLATE: Kind = Kind::new(
    Rule::MissingKernel,
    "host-only-template",
    Level::Error,
    "host code launches an instance of a kernel template that no device pass made",
);
const UNDEFINED_STUB: Kind = Kind::new(
    Rule::MissingKernel,
    "undefined-stub",
    Level::Error,
    "a library launches a kernel that no input defines",
);

/// The kernels that a binary's host code asks for, and that nothing within its reach holds.
fn orphans<'a>(subject: &Subject<'a>, binary: &'a Binary) -> Option<Fault<'a>> {
    let HostKernels::Read { runtime, orphans, .. } = &binary.host_kernels else { return None };
    // They may be in an image whose names cannot be known.
    let hides = |it: &Image| !matches!(it.kernels, Kernels::Known(_)) && it.role == Role::Main;
    let is_opaque = |unit: &Unit| !unit.images.is_empty() && unit.images.iter().all(hides);
    if binary.sidecars.iter().any(Sidecar::holds_its_code) || binary.units.iter().any(is_opaque) {
        return None;
    }
    let is_lost = |name: &&str| {
        let holds = |peer: &Binary| {
            is_sycl(peer) && peer.names().binary_search_by(|it| it.as_str().cmp(name)).is_ok()
        };
        subject.names.binary_search(name).is_err()
            && !(*runtime == Runtime::Sycl && subject.peers().any(holds))
    };
    let unlisted: Vec<_> = orphans.iter().map(String::as_str).filter(is_lost).collect();
    unlisted.first()?;
    let (kind, wording) = match binary.images().next() {
        Some(_) => (&IN_NO_IMAGE, in_no_image(binary, *runtime, &unlisted)),
        None => (&ASKS_FOR_KERNELS, without_images(binary, *runtime)),
    };
    Some(Fault { unlisted, ..Fault::new(kind, binary, wording) })
}

const LINK_WITH_SYCL: &str =
    "link with the SYCL compiler, and give the link the same -fsycl-targets as each object";

const PRUNE_LESS: &str = "nvprune left a fat binary empty; it keeps only the architectures that it is \
    given, so name those of the cubins that the GPU would load too, as sm_80 for sm_86";

/// Whether a fat binary has no image, and is no device link for PTX alone.
fn was_pruned(binary: &Binary) -> bool {
    let links: foldhash::HashSet<_> = binary.units.iter().filter_map(|it| it.linked_into).collect();
    let mut units = binary.units.iter().enumerate();
    units
        .any(|(at, it)| it.runtime == Runtime::Cuda && it.images.is_empty() && !links.contains(&at))
}

/// Arm's ABI spells it as a vendor's type, and the others as `std::bfloat16_t`.
fn spells_bf16_two_ways(binary: &Binary, lost: &[&str]) -> bool {
    [("u6__bf16", "DF16b"), ("DF16b", "u6__bf16")].into_iter().any(|(host, device)| {
        lost.iter().any(|it| it.contains(host))
            && binary.names().iter().any(|it| it.contains(device))
    })
}

fn in_no_image(binary: &Binary, runtime: Runtime, lost: &[&str]) -> Wording {
    let wording = Wording::new("asks for kernels that no image holds");
    if binary.host.offloads_with_gcc {
        return wording.at_run_time(Some("Cannot map target functions or variables")).help(
            "an object lost its .gnu.offload_lto sections before the link; do not strip objects",
        );
    }
    let help = if runtime == Runtime::Sycl {
        LINK_WITH_SYCL
    } else if spells_bf16_two_ways(binary, lost) {
        "the host's compiler and the device's mangle __bf16 differently; make the template \
         argument a struct, such as __hip_bfloat16, or use a compiler that agrees"
    } else if was_pruned(binary) {
        PRUNE_LESS
    } else {
        "the device link or nvprune dropped them, or only the host pass instantiates them; \
         compare the architectures of each step"
    };
    wording.at_run_time(Cause::NotInImage.at_run_time(runtime)).help(help)
}

fn without_images(binary: &Binary, runtime: Runtime) -> Wording {
    let wording = Wording::new("asks for kernels, but has no device code");
    if binary.host.offloads_with_gcc {
        return wording.kernels("would run on the host").help(
            "give the link the same -fopenmp or -fopenacc and -foffload as each object, and \
             install GCC's offload compilers, without which it quietly builds none",
        );
    }
    let help = if runtime == Runtime::Sycl {
        LINK_WITH_SYCL
    } else if was_pruned(binary) {
        PRUNE_LESS
    } else {
        "the device link was skipped; link with the GPU compiler"
    };
    wording.at_run_time(Cause::NotInImage.at_run_time(runtime)).help(help)
}

fn null_launches(binary: &Binary) -> Option<Fault<'_>> {
    let functions = &binary.host.null_launches;
    functions.first()?;
    let wording = Wording::new("launches a kernel template that has no device code")
        .detail(format!("launched in: {}", symbols(functions.iter().map(String::as_str))))
        .at_run_time(Some("invalid device function"))
        .help(
            "an #if on __CUDA_ARCH__ hides the launch from the device pass, or changes a \
             template argument there; guard only the kernel's body",
        );
    Some(Fault::new(&HOST_ONLY_TEMPLATE, binary, wording))
}

fn undefined_stubs<'a>(subject: &Subject<'a>, binary: &'a Binary) -> Option<Fault<'a>> {
    let stubs = start_up::undefined(subject, binary, LinkSymbol::is_kernel_stub);
    stubs.first()?;
    let wording = Wording::new("launches kernels that nothing defines")
        .detail(format!("undefined: {}", symbols(stubs)))
        .at_run_time(Some("undefined symbol"))
        .help(
            "instantiate the template, or link the object that does; if another library \
             holds it, check the two together",
        );
    // A stub's address is bound as the library loads.
    Some(Fault::new(&UNDEFINED_STUB, binary, wording).stopping(subject, |_| true))
}
