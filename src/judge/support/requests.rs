//! Fits a request to each binary: what others built, what its host rules out, what its wheel claims.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::{Request, artifact_name};
use crate::arch::variant;
use crate::inventory::{ArtifactId, Binary, Inventory};
use crate::judge::loader::has_code;
use crate::judge::wording::folded;

/// What about a binary changes its request.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Traits {
    /// Others built it, with their own list.
    is_bundled: bool,
    /// It is for x86-64, and some GPU of the request comes only with Arm hosts.
    lacks_host: bool,
    /// Its wheel has variant properties.
    variant: Option<ArtifactId>,
}

impl Traits {
    fn apply(self, mut request: Request, inventory: &Inventory) -> Request {
        if let Some(id) = self.variant {
            let promises = variant::promises(&inventory.artifacts[id.0].variant);
            request.gpus.extend(promises.gpus.into_iter().map(|(gpu, _)| gpu));
            request.drivers.extend(promises.drivers.into_iter().map(|(driver, _)| driver));
        }
        let asked = request.asks();
        request.gpus.retain(|gpu| !(self.lacks_host && gpu.is_arm_only()));
        request.expect.retain(|_| !self.is_bundled);
        Request { is_spared: asked && !request.asks(), ..request }
    }
}

/// The distinct requests, the top level's first, and for each binary the place of its own among
/// them. `narrowed` gives the request for a path that has its own.
pub(crate) fn classify(
    inventory: &Inventory,
    top: Rc<Request>,
    mut narrowed: impl FnMut(&[String]) -> Option<Rc<Request>>,
) -> (Vec<Rc<Request>>, Vec<usize>) {
    let is_own = |binary: &&Binary| !binary.bundled && binary.images().any(has_code);
    let with_own_code: HashSet<_> =
        inventory.binaries.iter().filter(is_own).map(|it| it.artifact).collect();
    let mut places = HashMap::from_iter([((Rc::as_ptr(&top), Traits::default()), 0)]);
    let (mut requests, mut classes) = (vec![Rc::clone(&top)], Vec::new());
    for binary in &inventory.binaries {
        let request = narrowed(&binary.path).unwrap_or_else(|| Rc::clone(&top));
        let variant = binary.artifact.filter(|id| {
            !inventory.artifacts[id.0].variant.is_empty() && !inventory.artifacts[id.0].dependency
        });
        let has_arm_gpu = variant.is_some() || request.gpus.iter().any(|gpu| gpu.is_arm_only());
        let traits = Traits {
            // Where a wheel has device code only in such libraries, they are the project's own.
            is_bundled: binary.bundled && with_own_code.contains(&binary.artifact),
            lacks_host: has_arm_gpu && Binary::are_for_x86([binary]),
            variant,
        };
        let mut place_of = |traits: Traits| {
            *places.entry((Rc::as_ptr(&request), traits)).or_insert_with(|| {
                let fitted = || Rc::new(traits.apply(Request::clone(&request), inventory));
                requests.push(if traits == Traits::default() {
                    Rc::clone(&request)
                } else {
                    fitted()
                });
                requests.len() - 1
            })
        };
        // What no binary is held to must still be answered for.
        place_of(Traits::default());
        classes.push(place_of(traits));
    }
    (requests, classes)
}

/// Says what each variant wheel is held to.
pub(crate) fn variant_notes(inventory: &Inventory) -> impl Iterator<Item = String> {
    let artifacts = (0..).map(ArtifactId).zip(&inventory.artifacts);
    artifacts.filter(|(_, it)| !it.variant.is_empty() && !it.dependency).map(|(id, artifact)| {
        let (name, properties) = (artifact_name(inventory, id), folded(&artifact.variant, 6));
        format!("holding {name} to its variant.json (PEP 825, a draft): {properties}")
    })
}
