//! What must hold for any inventory.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;

use super::build::*;
use crate::arch::{Driver, Gpu, Version};
use crate::inventory::{Binary, Format, Inventory, Kind, Runtime};
use crate::judge::check::{Level, Report, Rule, Verdict};
use crate::judge::support::{Request, Support};
use crate::pattern::Pattern;

const NVIDIA: &[&str] = &[
    "sm_70",
    "sm_75",
    "sm_80",
    "sm_90",
    "sm_90a",
    "sm_100f",
    "compute_75",
    "compute_90a",
    "lto_90",
];
const AMD: &[&str] = &["gfx90a:xnack+", "gfx90a:xnack-", "gfx942", "gfx1100", "gfx11-generic"];
const SYCL: &[&str] = &["spir64", "intel_gpu_pvc", "intel_gpu_acm_g10", "sm_80", "gfx942"];
const KERNELS: &[&str] = &["a", "b", "wavefront6targetE0", "wavefront6targetE1"];

fn any_binary() -> impl Strategy<Value = Binary> {
    let runtimes = vec![(Runtime::Cuda, NVIDIA), (Runtime::Hip, AMD), (Runtime::Sycl, SYCL)];
    select(runtimes).prop_flat_map(|(runtime, targets)| {
        let images = (subsequence(targets, 1..=4), subsequence(KERNELS, 0..=3)).prop_map(
            |(targets, kernels)| format!("{} = {}", targets.join(" "), kernels.join(" ")),
        );
        let unit = prop::collection::vec(images, 1..=2).prop_map(|images| images.join(";"));
        let format = select(vec![Format::Library, Format::Object, Format::Image]);
        (prop::collection::vec(unit, 1..=5), format)
            .prop_map(move |(units, format)| Binary { format, ..binary("", runtime, &units) })
    })
}

fn any_inventory() -> impl Strategy<Value = Inventory> {
    prop::collection::vec(any_binary(), 1..=3).prop_map(|binaries| {
        let named = |(at, binary)| Binary { path: vec![format!("file{at}")], ..binary };
        inventory(binaries.into_iter().enumerate().map(named))
    })
}

fn any_request() -> impl Strategy<Value = Request> {
    let expect =
        subsequence(&["sm_80", "sm_90", "compute_75", "gfx90a", "spir64", "nvptx64"], 0..=1);
    let gpus = subsequence(&["T4", "A100", "H100", "B200", "MI210", "gfx1100", "pvc"], 0..=1);
    (expect, gpus, subsequence(&["a", "wave*"], 0..=1)).prop_map(|(expect, gpus, kernels)| {
        Request {
            expect: expect.iter().map(|target| target.parse().unwrap()).collect(),
            gpus: gpus.iter().flat_map(|name| Gpu::parse_list(name).unwrap()).collect(),
            kernels: kernels.iter().map(|glob| Pattern::new(glob).unwrap()).collect(),
            drivers: vec![Driver::Nvidia(535)],
            ..Request::default()
        }
    })
}

const PROJECT_LIST: &[&str] = &["sm_70", "sm_75", "sm_80", "sm_90", "sm_100", "compute_100"];

fn requests_that_the_list_meets() -> Vec<Request> {
    let gpus = ["V100", "T4", "A100", "H100", "B200", "RTX 5090"].map(gpu);
    gpus.into_iter()
        .chain(PROJECT_LIST.iter().map(|it| expect(it)))
        .chain([Request::default()])
        .collect()
}

/// What wrong flags leave a unit with.
fn any_wrong_list() -> impl Strategy<Value = String> {
    let others = ["sm_75 compute_75", "sm_80 compute_80", "sm_70 compute_70", "sm_90a", "sm_100f"];
    prop_oneof![
        3 => subsequence(PROJECT_LIST, 1..PROJECT_LIST.len()).prop_map(|list| list.join(" ")),
        1 => select(others.to_vec()).prop_map(str::to_owned),
    ]
}

/// A library of `right` units with the project's list, and one for each of the `wrong` lists.
fn library(right: usize, wrong: &[String]) -> Inventory {
    let lists = wrong.iter().cloned().chain(std::iter::repeat_n(PROJECT_LIST.join(" "), right));
    let units: Vec<_> = lists.zip(0..).map(|(list, at)| format!("{list} = k{at}")).collect();
    inventory([cuda(&units)])
}

/// Each file in error, and each of its kernels that is.
fn blamed(report: &Report) -> BTreeSet<(&[String], Option<&String>)> {
    let errors = report.findings.iter().filter(|finding| finding.level == Level::Error);
    errors
        .flat_map(|f| f.kernels.iter().map(Some).chain([None]).map(|k| (&f.path[..], k)))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(90),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn strict_never_passes_what_lenient_fails(build in any_inventory(), request in any_request()) {
        let promised = report(&build, &request);
        prop_assert!(!request.asks() || promised.findings.iter().all(|finding| !finding.excused));
        let (lenient, strict) = (report(&build, &lenient(request.clone())), report(&build, &strict(request)));
        prop_assert!(blamed(&lenient).is_subset(&blamed(&strict)));
        prop_assert!(strict.findings.iter().all(|finding| !finding.excused));
        let has_excuse = lenient.findings.iter().any(|finding| finding.excused);
        prop_assert!(!has_excuse || strict.verdict() == Verdict::Fail);
    }

    #[test]
    fn more_wrong_units_never_clear_one_that_failed(
        wrong in prop::collection::vec(any_wrong_list(), 1..=3),
        more in prop::collection::vec(any_wrong_list(), 1..=3),
        repeats in 1..=4_usize,
        right in 1..=3_usize,
        request in select(requests_that_the_list_meets()),
    ) {
        let request = lenient(request);
        let more: Vec<_> = more.iter().cycle().take(more.len() * repeats).cloned().collect();
        let before = report(&library(right + more.len(), &wrong), &request);
        let after = report(&library(right, &[wrong, more].concat()), &request);
        prop_assert!(blamed(&before).is_subset(&blamed(&after)));
    }

    #[test]
    fn under_strict_a_lost_image_never_turns_a_failure_into_a_pass(
        wrong in prop::collection::vec(any_wrong_list(), 1..=4),
        lost in any::<Index>(),
        gpu_name in select(vec!["V100", "T4", "A100", "H100", "B200", "RTX 5090"]),
    ) {
        let (mut build, request) = (library(0, &wrong), strict(gpu(gpu_name)));
        let before = report(&build, &request).verdict();
        let images = &mut lost.get_mut(&mut build.binaries[0].units).images;
        if images.len() > 1 {
            images.remove(lost.index(images.len()));
        }
        prop_assert!(before == Verdict::Pass || report(&build, &request).verdict() == before);
    }

    #[test]
    fn a_promised_driver_changes_no_other_verdict(
        mut build in any_inventory(),
        request in any_request(),
        too_new in prop::collection::vec(any::<bool>(), 1..8),
    ) {
        let images = build.binaries.iter_mut().flat_map(|it| &mut it.units).flat_map(|it| &mut it.images);
        for (image, _) in images.zip(too_new.iter().cycle()).filter(|(_, is_new)| **is_new) {
            image.toolkit = Some(Version::new(13, 0)).filter(|_| image.kind == Kind::Cubin);
        }
        let mut promised = report(&build, &request);
        promised.findings.retain(|finding| finding.rule != Rule::DriverTooOld);
        let newest = report(&build, &Request { drivers: Vec::new(), ..request });
        prop_assert!(blamed(&promised).is_subset(&blamed(&newest)));
    }

    #[test]
    fn a_build_passes_on_just_the_gpus_that_it_is_said_to_run_on(build in any_inventory(), first in 0..8_usize) {
        for (gpu, support) in runs_on(&build).into_iter().skip(first).step_by(8) {
            let request = Request { gpus: vec![gpu], ..Request::default() };
            let errors = errors(&build, &request);
            prop_assert_eq!(errors.is_empty(), support <= Support::Jit, "{}: {:?}", request.gpus[0], errors);
        }
    }

    #[test]
    fn a_missing_cell_has_a_finding(build in any_inventory(), request in any_request()) {
        let report = report(&build, &request);
        for row in &report.coverage.rows {
            let is_missing = row.cells.iter().flatten().any(|cell| cell.support == Support::Missing);
            prop_assert!(!is_missing || report.findings.iter().any(|it| it.path == row.path));
        }
    }
}
