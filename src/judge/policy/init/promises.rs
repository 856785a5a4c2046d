//! What a build can promise, by its rows of the support table.

use std::collections::{BTreeMap, BTreeSet};

use crate::arch::{Driver, Gpu, NvArch, Target, dialect};
use crate::inventory::{Binary, Image};
use crate::judge::loader::{Goal, Launch, Subject, counts};
use crate::judge::policy::builds::is_for_arm;
use crate::judge::support::{Row, Summary, Support};

/// The first desktop GPU of each generation, which stands for the rest when only PTX serves it.
const GENERATIONS: [u32; 8] = [50, 60, 70, 75, 80, 90, 100, 120];

#[derive(Default)]
pub(super) struct Promise {
    pub(super) gpus: Vec<Gpu>,
    pub(super) targets: Vec<Target>,
    pub(super) drivers: Vec<Driver>,
    /// Those that could be promised.
    pub(super) oldest_drivers: Vec<Driver>,
    /// Whether to keep what runs on the NVIDIA GPUs still to come.
    pub(super) has_future: bool,
}

impl Promise {
    /// With neither GPUs nor targets, it takes those that the rows serve.
    pub(super) fn completed(mut self, rows: &[&Row]) -> Self {
        // A library that was copied in has its maker's list, and not the project's.
        let own: Vec<_> = rows.iter().copied().filter(|row| !row.is_bundled()).collect();
        let own = if own.is_empty() { rows } else { &own };
        let is_named = !(self.gpus.is_empty() && self.targets.is_empty());
        if !is_named {
            (self.gpus, self.targets) = served(own);
        }
        let floor = |gpu: &Gpu| {
            let floor = Summary::of(rows.iter().copied(), gpu)?.tally.oldest_driver;
            // A GPU's own first driver needs no promise.
            floor.filter(|_| floor > gpu.first_driver())
        };
        let floors: BTreeSet<_> = self.gpus.iter().filter_map(floor).collect();
        let newest: BTreeMap<_, _> = floors.into_iter().map(|it| (it.vendor(), it)).collect();
        // Each new kernel of such a library would fail, for GPUs that nobody named.
        let has_some_ptx = |row: &&Row| {
            row.answers_for(Goal::Future)
                && row.entry(Goal::Future).tally().support == Support::Partial
        };
        let has_future = serves(own, Goal::Future, Launch::OnceLinked)
            && !(is_named && own.iter().any(has_some_ptx));
        Self { oldest_drivers: newest.into_values().collect(), has_future, ..self }
    }
}

/// The targets for which a subject has code.
pub(super) fn built(subject: &Subject) -> BTreeSet<Target> {
    let has_code = |image: &&Image| {
        counts(image)
            && (!image.kernels.is_none() || (subject.is_device_library && image.device_functions))
    };
    let images = subject.members.iter().flat_map(|member| member.binary.images());
    let moved_out = subject.external_targets();
    images.filter(has_code).map(|image| image.target).chain(moved_out).collect()
}

/// Whether some kernel works on a GPU, and launches no worse than `worst`.
fn serves(rows: &[&Row], gpu: Goal, worst: Launch) -> bool {
    rows.iter().filter(|row| row.answers_for(gpu)).any(|row| {
        let entry = row.entry(gpu);
        entry.met.iter().any(|&slot| entry.outcomes[slot].launch <= worst)
            || row.subject.code_is_elsewhere(gpu) && entry.tally().support <= Support::Partial
    })
}

/// The GPUs that have machine code or were built for, one of each generation that only PTX serves,
/// and the targets that name no such GPU.
fn served(rows: &[&Row]) -> (Vec<Gpu>, Vec<Target>) {
    let built: BTreeSet<Target> = rows.iter().flat_map(|row| built(&row.subject)).collect();
    let binaries = || rows.iter().flat_map(|row| row.subject.binaries());
    let runs = |gpu: &Target| serves(rows, Goal::Gpu(*gpu), Launch::OnceLinked);
    let is_for_arm = binaries().any(is_for_arm);
    let sold = Gpu::sold().filter(|it| is_for_arm || !it.is_arm_only()).map(|it| it.arch);
    let mut gpus: BTreeSet<_> =
        sold.filter(|&it| serves(rows, Goal::Gpu(it), Launch::Native)).collect();
    if built.iter().any(|it| matches!(it, Target::Compute(_))) {
        gpus.extend(GENERATIONS.map(|it| Target::Sm(NvArch::plain(it))).into_iter().filter(runs));
    }
    for &target in &built {
        // Code for one mode of an AMD feature may not run in the mode that the GPU ships in.
        let in_mode = matches!(target, Target::Gfx(id) if !id.is_generic()).then_some(target);
        let own = Gpu::arch_of(target).filter(|it| !gpus.contains(it));
        gpus.extend(own.and_then(|own| [own].into_iter().chain(in_mode).find(runs)));
    }
    let is_for_x86 = Binary::are_for_x86(binaries());
    let gpus = gpus.into_iter().filter_map(|gpu| Gpu::parse(&gpu.to_string()).ok());
    let gpus: Vec<_> = gpus.filter(|gpu| !(is_for_x86 && gpu.is_arm_only())).collect();
    let is_portable = |target: &Target| {
        use Target::{AmdSpirv, Generic, Other, Spir64, Spir64X86};
        matches!(target, Spir64 | Spir64X86 | AmdSpirv | Generic | Other(_))
    };
    let targets = built.into_iter().filter(|it| gpus.is_empty() || is_portable(it));
    let targets = targets.filter(|target| dialect::parse(&target.to_string()).is_ok()).collect();
    (gpus, targets)
}

/// The targets of a row's images that a promised GPU loads, or that are promised themselves.
pub(super) fn loaded(row: &Row, keeps_future: bool) -> BTreeSet<Target> {
    let goals = row.request.named_goals().map(|(_, goal)| goal);
    let mut targets = BTreeSet::new();
    for goal in goals.chain(keeps_future.then_some(Goal::Future)).filter(|&it| row.answers_for(it))
    {
        let outcomes = row.entry(goal).outcomes;
        targets.extend(outcomes.iter().filter_map(|outcome| Some(outcome.image?.target)));
    }
    targets.retain(|&it| dialect::parse(&it.to_string()).is_ok_and(|list| list.targets == [it]));
    targets
}
