//! Fits a request to each binary: what others built, what its host rules out, what its package claims.

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::{Request, artifact_name};
use crate::inventory::{ArtifactId, Binary, Inventory, Problem};
use crate::judge::loader::has_code;
use crate::judge::wording::folded;

/// What about a binary changes its request.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Traits {
    /// Others built it, with their own list.
    is_bundled: bool,
    /// It is for x86-64, and some GPU of the request comes only with Arm hosts.
    lacks_host: bool,
    /// Its package declares GPUs or drivers.
    declaring: Option<ArtifactId>,
}

impl Traits {
    fn apply(self, mut request: Request, inventory: &Inventory) -> Request {
        if let Some(Ok(promises)) = self.declaring.map(|id| inventory.artifacts[id.0].promises()) {
            let is_new = |gpu: &_| !request.gpus.contains(gpu);
            let gpus: Vec<_> = promises.gpus.into_iter().filter(is_new).collect();
            request.gpus.extend(gpus);
            request.drivers.extend(promises.drivers);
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
        // A library such as rocFFT keeps its promise by compiling kernels while it runs.
        let compiles = || {
            !with_own_code.contains(&binary.artifact)
                && inventory.compiling.iter().any(|(path, _)| *path == binary.path)
        };
        let declaring =
            binary.artifact.filter(|id| inventory.artifacts[id.0].declares() && !compiles());
        let has_arm_gpu = declaring.is_some() || request.gpus.iter().any(|gpu| gpu.is_arm_only());
        let traits = Traits {
            // Where a wheel has device code only in such libraries, they are the project's own.
            is_bundled: binary.bundled && with_own_code.contains(&binary.artifact),
            lacks_host: has_arm_gpu && Binary::are_for_x86([binary]),
            declaring,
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

/// Says what each package with device code is held to by its own metadata, or why that is unknown.
pub(crate) fn declarations(inventory: &Inventory) -> (Vec<String>, Vec<Problem>) {
    let with_code: BTreeSet<_> = inventory.binaries.iter().filter_map(|it| it.artifact).collect();
    let (mut lines, mut problems) = (Vec::new(), Vec::new());
    for (id, artifact) in with_code.into_iter().map(|id| (id, &inventory.artifacts[id.0])) {
        let name = || artifact_name(inventory, id);
        match (artifact.promises(), &artifact.declared) {
            _ if artifact.dependency => {}
            (Err(message), _) => problems.push(Problem { path: artifact.path.clone(), message }),
            (Ok(promises), _) if promises.gpus.is_empty() && promises.drivers.is_empty() => {}
            (Ok(_), Some(declared)) => lines.push(format!("holding {} to its {declared}", name())),
            (Ok(_), None) => lines.push(format!(
                "holding {} to its variant.json (PEP 825, a draft): {}",
                name(),
                folded(&artifact.variant, 6)
            )),
        }
    }
    (lines, problems)
}
