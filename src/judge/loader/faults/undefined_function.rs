//! PTX that calls a function which nothing defines. A build of PTX alone never runs ptxas, so the
//! driver is the first to find out, and it refuses the whole module.

use super::{Fault, Finder, symbols};
use crate::inventory::{self, Format, Image, Runtime};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Goal, Launch, Module, Outcomes, Slot, Standing, Subject};
use crate::judge::wording::Wording;

pub(super) const FINDER: Finder = Finder { kinds: &[&UNDEFINED], on_goal, ..Finder::NONE };

const UNDEFINED: Kind = Kind::new(
    Rule::ImageRefused,
    "undefined-function",
    Level::Error,
    "the PTX that the GPU gets calls a function which nothing defines",
)
.spanning_gpus();

fn on_goal<'a>(subject: &Subject<'a>, _: Goal, outcomes: &Outcomes<'a>) -> Vec<Fault<'a>> {
    subject.modules.iter().filter_map(|module| in_module(module, outcomes)).collect()
}

fn in_module<'a>(module: &Module<'a>, outcomes: &Outcomes<'a>) -> Option<Fault<'a>> {
    let is_loaded_as_it_is = (module.runtime, module.standing)
        == (Runtime::Cuda, Standing::Registered)
        && matches!(module.binary.format, Format::Library | Format::Program);
    if !is_loaded_as_it_is {
        return None;
    }
    let is_open = |image: &&Image| {
        image.kind == inventory::Kind::Ptx && !image.unlinked && !image.imports().is_empty()
    };
    module.images().find(is_open)?;
    let chosen = |slot: Slot| outcomes[slot].image.filter(is_open);
    let is_lost = |&slot: &Slot| outcomes[slot].launch == Launch::Jit && chosen(slot).is_some();
    let slots: Vec<_> = module.slots().filter(is_lost).collect();
    let image = chosen(*slots.first()?)?;
    let wording = Wording::new("has PTX that the driver cannot compile for")
        .detail(format!("undefined: {}", symbols(image.imports().iter().map(String::as_str))))
        .at_run_time(Some("a PTX JIT compilation failed"))
        .help("define the function in that source file, or build with -rdc=true and a device link");
    Some(Fault { slots, ..Fault::new(&UNDEFINED, module.binary, wording) })
}
