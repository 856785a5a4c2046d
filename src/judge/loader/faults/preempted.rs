//! Symbols that the dynamic loader takes from another file of the same process.

use super::{Fault, Finder};
use crate::inventory::{Binary, PreemptedSymbol};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::Subject;
use crate::judge::wording::{Wording, file_name};

pub(super) const FINDER: Finder = Finder {
    kinds: &[&LINK_REPLACED, &PREEMPTED_STUB],
    on_every_gpu: |subject, binary| {
        [device_link(subject, binary), stubs(subject, binary)].into_iter().flatten().collect()
    },
    ..Finder::NONE
};

const LINK_REPLACED: Kind = Kind::new(
    Rule::NoDeviceCode,
    "link-replaced",
    Level::Error,
    "two files of one process took the same object into their device links",
)
.persistent();
const PREEMPTED_STUB: Kind = Kind::new(
    Rule::MissingKernel,
    "preempted-stub",
    Level::Error,
    "a launch goes to the same kernel in another file, which has a CUDA runtime of its own",
);

fn device_link<'a>(subject: &Subject<'a>, library: &'a Binary) -> Option<Fault<'a>> {
    let (other, symbol) =
        library.host.symbols.preempted.iter().find_map(|it| match &it.symbol {
            PreemptedSymbol::DeviceLink(symbol) => Some((file_name(&it.by), symbol)),
            PreemptedSymbol::Stub(_) => None,
        })?;
    let wording = Wording::new(format!("never registers its device link beside {other}"))
        .detail(format!("both define, and {other} is searched first: {}", symbol.0))
        .at_run_time(Some("invalid resource handle"))
        .help(
            "take each -rdc object or static library, libcudadevrt too, into one device link \
             only, or link the library with -Bsymbolic-functions",
        );
    Some(Fault::new(&LINK_REPLACED, library, wording).stopping(subject, |it| !it.copies.is_empty()))
}

fn stubs<'a>(subject: &Subject<'a>, library: &'a Binary) -> Option<Fault<'a>> {
    let stubs = library.host.symbols.preempted.iter().filter_map(|it| match &it.symbol {
        PreemptedSymbol::Stub(kernel) => Some((kernel.as_str(), file_name(&it.by))),
        PreemptedSymbol::DeviceLink(_) => None,
    });
    let (kernels, others): (foldhash::HashSet<_>, Vec<_>) = stubs.unzip();
    let other = others.first()?;
    let wording = Wording::new(format!("loses launches beside {other}"))
        .kernels("would do nothing, and report no error")
        .detail(format!(
            "{other} exports them too, is searched first, and has another CUDA runtime"
        ))
        .help("link the library with -Bsymbolic, or compile it with -fvisibility=hidden");
    let mut fault = Fault::new(&PREEMPTED_STUB, library, wording).stopping(subject, |_| true);
    fault.slots.retain(|&slot| subject.name_of(slot).is_some_and(|it| kernels.contains(it)));
    Some(fault)
}
