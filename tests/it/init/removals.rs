//! Takes one image, unit or library out of an inventory. The benchmark `wrong_unit` uses this too.

use fatscope::{Image, Inventory, Kind, Role};

const FUTURE: &str = "future";

#[derive(Clone, Copy, Debug)]
pub enum Removal {
    /// With the places of its binary, its unit and itself.
    Image(usize, usize, usize),
    Unit(usize, usize),
    Library(usize),
}

impl Removal {
    /// Those that take away something which a GPU loads: its only machine code in a unit, or the PTX
    /// that future GPUs take. This goes by the targets alone, so that it checks the loader too.
    pub fn all(inventory: &Inventory, gpus: &[String]) -> Vec<Self> {
        let mut removals = Vec::new();
        for (binary, units) in inventory.binaries.iter().map(|it| &it.units).enumerate() {
            let before = removals.len();
            for (unit, images) in units.iter().map(|it| &it.images).enumerate() {
                let loaded = (0..images.len()).filter(|&at| is_loaded(&images[at], images, gpus));
                let loaded: Vec<_> = loaded.map(|at| Self::Image(binary, unit, at)).collect();
                removals.extend((!loaded.is_empty()).then_some(Self::Unit(binary, unit)));
                removals.extend(loaded);
            }
            removals.extend((removals.len() > before).then_some(Self::Library(binary)));
        }
        removals
    }

    pub fn apply(self, inventory: &Inventory) -> Inventory {
        let mut rest = inventory.clone();
        match self {
            Self::Image(binary, unit, at) => {
                drop(rest.binaries[binary].units[unit].images.remove(at))
            }
            Self::Unit(binary, unit) => rest.binaries[binary].units[unit].images.clear(),
            Self::Library(binary) => drop(rest.binaries.remove(binary)),
        }
        rest
    }
}

fn is_loaded(image: &Image, unit: &[Image], gpus: &[String]) -> bool {
    let gpu = |image: &Image| {
        let target = image.target.to_string();
        match target.strip_prefix("sm_") {
            Some(number) => format!("sm_{}", number.trim_end_matches(['a', 'f'])),
            None => target.split(':').next().unwrap_or_default().to_owned(),
        }
    };
    let plain_ptx =
        |image: &Image| image.target.to_string().strip_prefix("compute_")?.parse::<u32>().ok();
    let others = || unit.iter().filter(|it| !std::ptr::eq(*it, image));
    let is_chosen = match image.kind {
        Kind::Cubin | Kind::CodeObject => {
            gpus.contains(&gpu(image)) && others().all(|it| gpu(it) != gpu(image))
        }
        Kind::Ptx if gpus.iter().any(|gpu| gpu == FUTURE) => {
            plain_ptx(image).is_some() && others().all(|it| plain_ptx(it) < plain_ptx(image))
        }
        _ => false,
    };
    is_chosen && image.role == Role::Main && !image.kernels.known().is_empty()
}

/// The GPUs at the top level of a policy, and those of the future if it keeps their PTX.
pub fn promised(policy: &str) -> Vec<String> {
    let policy: toml::Table = policy.parse().expect("init prints TOML");
    let gpus = policy.get("gpus").and_then(|it| it.as_array()).into_iter().flatten();
    let future = policy.get("rules").and_then(|it| it.get("no-forward-ptx")).map(|_| FUTURE);
    gpus.filter_map(|gpu| gpu.as_str()).chain(future).map(str::to_owned).collect()
}
