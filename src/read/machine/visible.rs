//! `CUDA_VISIBLE_DEVICES` and its kin, which hide GPUs from a runtime.

pub(super) struct Visible {
    pub(super) variable: &'static str,
    pub(super) value: String,
}

impl Visible {
    /// Keeps the GPUs that it lists, and says so if any went. `uuids` gives a line for each GPU.
    /// Where it selects none that we can tell, all are kept, so that there is still a verdict.
    pub(super) fn narrow<T: Clone>(
        &self,
        gpus: &mut Vec<T>,
        uuids: impl FnOnce() -> String,
    ) -> Option<String> {
        let Self { variable, value } = self;
        let by_name = value.contains(|it: char| it.is_ascii_alphabetic());
        let uuids = if by_name { uuids() } else { String::new() };
        let position = |item: &str| match item.parse() {
            Ok(index) => Some(index),
            Err(_) => uuids.lines().position(|uuid| !item.is_empty() && uuid.starts_with(item)),
        };
        // A runtime stops at the first entry that names no GPU.
        let listed: Vec<_> =
            value.split(',').map_while(|item| gpus.get(position(item.trim())?).cloned()).collect();
        if listed.is_empty() {
            return (!by_name)
                .then(|| format!("{variable}={value} hides every GPU; all are judged"));
        }
        let hides_some = listed.len() < gpus.len();
        *gpus = listed;
        let order = if by_name { "" } else { ", counted in the order of the PCI bus" };
        hides_some.then(|| format!("{variable}={value} chooses the GPUs{order}"))
    }
}
