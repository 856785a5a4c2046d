//! Hints and proofs, each beside the fault that it must not hide.

use super::build::*;
use crate::inventory::{Body, Format, Hollow, HostKernels, Inventory, Requirements, Runtime};
use crate::judge::check::Level;
use crate::judge::support::{Request, Support};
use crate::pattern::Pattern;

const WIDE: &str = "sm_70 sm_80 sm_90 sm_100";

/// A portable core, and kernels tuned for each generation.
fn partitioned() -> Inventory {
    let (a, b) = (format!("{WIDE} = core1"), format!("{WIDE} = core2"));
    inventory([cuda(&[
        &*a,
        &b,
        "sm_70 = volta",
        "sm_80 = ampere",
        "sm_90a = hopper",
        "sm_121 = spark",
    ])])
}

#[test]
fn a_partitioned_library_passes_but_says_what_it_leaves_out() {
    let alone = report(&partitioned(), &Request::default());
    assert_eq!(said(&alone, Level::Error), NONE);
    assert!(
        said(&alone, Level::Note)
            .contains(&"partial-target libcuda.so: ampere hopper spark volta".into())
    );

    let on_a100 = report(&partitioned(), &lenient(gpu("A100")));
    assert_eq!(said(&on_a100, Level::Error), NONE);
    assert_eq!(said(&on_a100, Level::Warning), ["partial-target libcuda.so: hopper spark volta"]);
    let cell = on_a100.coverage.rows[0].cells[0].clone().unwrap();
    assert_eq!((cell.support, cell.launching, cell.kernels), (Support::Partial, 3, 6));
}

#[test]
fn the_core_of_a_partitioned_library_is_never_excused() {
    // Where the core has nothing, the GPU was forgotten, and no other unit is excused either.
    let fault = ["partial-target libcuda.so: ampere core1 core2 hopper volta"];
    assert_eq!(errors(&partitioned(), &lenient(gpu("sm_121"))), fault);
    let gpus = runs_on(&partitioned());
    assert!(gpus.len() >= 9 && gpus.iter().all(|(_, support)| *support == Support::Partial));
}

#[test]
fn three_outdated_objects_do_not_pass_for_a_partition() {
    let (a, b) = (format!("{WIDE} = a"), format!("{WIDE} = b"));
    let library = inventory([cuda(&[&*a, &b, "sm_70 = x", "sm_80 = y", "sm_70 sm_80 = z"])]);
    assert_eq!(errors(&library, &lenient(gpu("H100"))), ["partial-target libcuda.so: x y z"]);
}

#[test]
fn a_promise_and_a_named_kernel_have_no_excuse() {
    let all = ["partial-target libcuda.so: hopper spark volta"];
    assert_eq!(errors(&partitioned(), &gpu("A100")), all);
    let named = |name| vec![Pattern::new(name).unwrap()];
    let only = Request { kernels: named("hopper"), ..lenient(gpu("A100")) };
    assert_eq!(errors(&partitioned(), &only), ["partial-target libcuda.so: hopper"]);
    assert_eq!(said(&report(&partitioned(), &only), Level::Warning), NONE);

    let required = report(
        &partitioned(),
        &Request { required_kernels: named("hopper"), ..lenient(gpu("A100")) },
    );
    assert_eq!(said(&required, Level::Error), ["partial-target libcuda.so: hopper"]);
    assert_eq!(said(&required, Level::Warning), ["partial-target libcuda.so: spark volta"]);
    let absent = Request { required_kernels: named("kepler"), ..lenient(gpu("A100")) };
    assert_eq!(errors(&partitioned(), &absent), ["missing-kernel : "]);
}

#[test]
fn a_unit_of_suffixed_targets_is_deliberate_and_a_plain_one_is_not() {
    let with = |odd| inventory([cuda(&["sm_80 sm_90 = a", "sm_80 sm_90 = b", odd])]);
    for request in [Request::default(), lenient(gpu("A100"))] {
        assert_eq!(errors(&with("sm_90a = c"), &request), NONE);
        assert_eq!(errors(&with("sm_90 = c"), &request), ["partial-target libcuda.so: c"]);
    }
}

#[test]
fn stale_units_fail_however_many_they_are() {
    for stale in ["sm_80", "sm_80 compute_80", "sm_70 sm_80", "sm_70 sm_90"] {
        for count in [1, 3, 10] {
            let mut units: Vec<_> = (0..count).map(|at| format!("{stale} = old{at}")).collect();
            units.push("sm_70 sm_80 sm_90 = new".to_owned());
            let found = errors(&inventory([cuda(&units)]), &Request::default());
            assert!(
                found.len() == 1 && found[0].contains(": old0"),
                "{count} of {stale}: {found:?}"
            );
        }
    }
}

/// The kinds of evidence for what a library of general-purpose code and one more unit lacks on a GPU.
fn evidence(unit: &str, source: Option<&str>, name: &str) -> Vec<&'static str> {
    let mut library = cuda(&[&format!("{WIDE} = core _Z4fillIfEvv _Z4sortI4Sm80Evv"), unit]);
    library.units[1].source = source.map(str::to_owned);
    let findings = report(&inventory([library]), &gpu(name)).findings;
    findings.iter().flat_map(|finding| &finding.evidence).map(|it| it.kind).collect()
}

#[test]
fn each_excuse_rests_on_evidence_that_a_near_miss_lacks() {
    for (unit, source, gpu, expected) in [
        ("sm_90a sm_100f = k", None, "A100", &["suffixed-targets"][..]),
        ("sm_90a sm_100 = k", None, "A100", &["later-start"]),
        ("sm_80 sm_90 sm_100 = k", None, "V100", &["later-start"]),
        ("sm_80 sm_100 = k", None, "V100", &[]),
        ("sm_80 sm_100 = k", None, "H100", &[]),
        ("sm_80 sm_90 = k", None, "B200", &[]),
        ("sm_100 = k", None, "A100", &[]),
        ("sm_80 = k", Some("gemm_sm80.cu"), "H100", &["file-name"]),
        ("sm_80 = k", Some("gemm_sm90.cu"), "H100", &[]),
        ("sm_80 = ampere_gemm", None, "H100", &["kernel-name"]),
        ("sm_80 = hopper_gemm", None, "H100", &[]),
        ("sm_75 = Volta_conv", None, "H100", &["kernel-name"]),
        ("sm_70 sm_80 = sm70_gemm", None, "H100", &["kernel-name"]),
        ("sm_70 sm_80 = _Z4gemmI4Sm70Evv", None, "H100", &[]),
        ("sm_89 = _Z12AdaLayerNormPf", None, "H100", &[]),
        ("sm_89 = _ZN3cub17CUB_200802_SM_8904ScanEv", None, "H100", &[]),
        // General-purpose code has the same template, or the same instance.
        ("sm_61 = _Z4fillIdEvv", None, "H100", &[]),
        ("sm_80 = _Z4sortI4Sm80Evv", None, "H100", &[]),
    ] {
        assert_eq!(evidence(unit, source, gpu), expected, "{unit} in {source:?} on {gpu}");
    }
}

#[test]
fn units_that_divide_the_list_among_one_templates_instances_stand_in_for_each_other() {
    let on_h100 = |core: &str, others: &str| {
        let (core, others) = (format!("{WIDE} = {core}"), format!("{others} = _Z4gemmIdEvv"));
        errors(
            &inventory([cuda(&[&*core, &others, "sm_100 compute_100 = _Z4gemmIfEvv"])]),
            &lenient(gpu("H100")),
        )
    };
    let fault = ["partial-target libcuda.so: _Z4gemmIfEvv"];
    assert_eq!(on_h100("core", "sm_70 sm_80 compute_80"), NONE);
    assert_eq!(on_h100("core", "sm_80 sm_90 sm_100"), fault);
    assert_eq!(on_h100("_Z4gemmIiEvv", "sm_70 sm_80 compute_80"), fault);
}

#[test]
fn an_amd_list_may_start_later_but_not_within_an_rdna_generation() {
    let hip = |list: &str| {
        let units =
            ["gfx90a gfx942 gfx1100 gfx1101 gfx1200 = all".to_owned(), format!("{list} = k")];
        errors(&inventory([binary("x.so", Runtime::Hip, &units)]), &lenient(gpu("gfx90a")))
    };
    assert_eq!(hip("gfx942 gfx1100 gfx1101 gfx1200"), NONE);
    assert_eq!(hip("gfx1100 gfx1101 gfx1200"), NONE);
    assert_eq!(hip("gfx1101 gfx1200"), ["partial-target x.so: k"]);
}

#[test]
fn a_program_that_never_asks_which_gpu_it_has_cannot_choose() {
    let program = |asks_device| {
        let mut program = cuda(&["sm_80 sm_90 = all", "sm_90a = fast"]);
        (program.format, program.host.asks_device) = (Format::Program, Some(asks_device));
        errors(&inventory([program]), &lenient(gpu("A100")))
    };
    assert_eq!(program(true), NONE);
    assert_eq!(program(false), ["partial-target libcuda.so: fast"]);
}

#[test]
fn units_that_lack_different_gpus_are_one_finding_for_a_person() {
    let library = inventory([cuda(&["sm_80 sm_90 = all", "sm_80 = old", "sm_90 = new"])]);
    let findings = report(&library, &gpu("sm_80,sm_90")).findings;
    let whole = findings[0].whole.as_ref().unwrap();
    assert_eq!(whole.message, "libcuda.so lacks some of sm_80, sm_90 in 2 of 3 units");
    assert_eq!([&findings[0].kernels, &findings[1].kernels], [&["new"], &["old"]]);
}

#[test]
fn a_gpu_that_lacks_what_its_family_has_is_told_the_family_target() {
    let library = inventory([cuda(&["sm_90 sm_100 = all", "sm_100a = fast"])]);
    let help = |name| report(&library, &lenient(gpu(name))).findings.remove(0).help;
    assert!(help("B300").contains("sm_100f") && !help("H100").contains("sm_100f"));
}

#[test]
fn a_folder_of_files_for_one_gpu_is_an_extra_only_beside_one_that_has_that_gpu_too() {
    let package = |others: [&str; 2]| {
        let file = |gpu: &str| loose(&format!("a.whl!asm/{gpu}/x.co"), &format!("{gpu} = x"));
        let extra = loose("a.whl!triton/tuned/y.co", "gfx950 = y");
        errors(&inventory(others.map(file).into_iter().chain([extra])), &lenient(gpu("MI300X")))
    };
    assert_eq!(package(["gfx942", "gfx950"]), NONE);
    assert_eq!(package(["gfx942", "gfx90a"]), ["missing-target a.whl!triton/tuned/y.co: y"]);
}

#[test]
fn nvccs_default_fails_even_in_a_partition_or_as_the_majority() {
    let mut units = ["sm_70 = volta", "sm_80 = ampere", "sm_75 compute_75 = forgotten"]
        .map(String::from)
        .to_vec();
    units.push(format!("{WIDE} = core"));
    let fault = ["partial-target libcuda.so: forgotten"];
    assert_eq!(errors(&inventory([cuda(&units)]), &Request::default()), fault);

    let majority = cuda(&["sm_52 compute_52 = a", "sm_52 compute_52 = b", "sm_80 = c"]);
    assert_eq!(
        errors(&inventory([majority]), &Request::default()),
        ["partial-target libcuda.so: a b"]
    );
    let throughout = cuda(&["sm_52 compute_52 = a", "sm_52 compute_52 = b"]);
    assert_eq!(errors(&inventory([throughout]), &Request::default()), NONE);
}

#[test]
fn a_kernel_that_nothing_registers_may_differ_between_cubins() {
    let mut library = cuda(&["sm_80 = both old; sm_90 = both"]);
    let fault = ["missing-kernel libcuda.so: old"];
    assert_eq!(errors(&inventory([library.clone()]), &Request::default()), fault);
    library.host_kernels =
        HostKernels::Read { runtime: Runtime::Cuda, held: vec![0], orphans: vec![] };
    assert_eq!(errors(&inventory([library]), &gpu("H100")), NONE);
}

#[test]
fn ptx_is_compared_only_with_a_request() {
    let library = inventory([cuda(&["sm_90 = a b; compute_90 = a"])]);
    assert_eq!(errors(&library, &Request::default()), NONE);
    assert_eq!(errors(&library, &gpu("B200")), ["missing-kernel libcuda.so: b"]);
}

#[test]
fn hip_excuses_only_empty_images_and_wavefront_twins() {
    let hip =
        |unit| inventory([binary("libhip.so", Runtime::Hip, &["gfx942 gfx1100 = all", unit])]);
    let twins = hip("gfx942 = wavefront6targetE1E; gfx1100 = wavefront6targetE0E");
    assert_eq!(report(&twins, &strict(gpu("gfx1100"))).findings, []);
    let cousins = hip("gfx942 = topkILi4E; gfx1100 = topkILi8E");
    for request in [Request::default(), lenient(gpu("gfx1100"))] {
        assert_eq!(errors(&twins, &request), NONE);
        assert_eq!(errors(&hip("gfx942 = matrix; gfx1100 ="), &request), NONE);
        assert!(errors(&cousins, &request).contains(&"missing-kernel libhip.so: topkILi4E".into()));
    }
}

#[test]
fn the_mode_a_gpu_ships_in_is_enough_unless_the_build_names_the_other() {
    let hip = |units: &[&str]| inventory([binary("libhip.so", Runtime::Hip, units)]);
    let usual = hip(&["gfx908:xnack- = a"]);
    assert_eq!(report(&usual, &strict(gpu("MI100"))).findings, []);
    assert_eq!(errors(&usual, &gpu("gfx908:xnack+")), ["missing-target libhip.so: a"]);

    let uneven = hip(&["gfx90a:xnack+ gfx90a:xnack- = a", "gfx90a:xnack- = b"]);
    assert_eq!(errors(&uneven, &expect("gfx90a")), ["partial-target libhip.so: b"]);
}

#[test]
fn intel_code_and_spirv_cover_for_each_other_unless_expected() {
    let library =
        inventory([binary("x.so", Runtime::Sycl, &["intel_gpu_pvc = own; spir64 = vendored"])]);
    assert_eq!(errors(&library, &Request::default()), NONE);
    assert_eq!(errors(&library, &gpu("pvc")), NONE);
    assert_eq!(errors(&library, &expect("spir64")), ["missing-kernel x.so: own"]);
    assert_eq!(errors(&library, &gpu("B580")), ["missing-kernel x.so: own"]);
}

#[test]
fn spirv_that_needs_fp64_fails_only_on_a_gpu_without_it() {
    let mut library = binary("x.so", Runtime::Sycl, &["spir64 = double; spir64 = single"]);
    let fp64 = Requirements { aspects: vec![6], ..Requirements::default() };
    library.units[0].images[0].requires = Some(Box::new(fp64));
    let library = inventory([library]);
    assert_eq!(errors(&library, &gpu("pvc")), NONE);
    assert_eq!(errors(&library, &gpu("A770")), ["missing-kernel x.so: double"]);
}

#[test]
fn a_plain_check_lets_a_build_for_one_gpu_link_an_earlier_one_of_its_generation() {
    let plain = |units: [&str; 2]| errors(&inventory([cuda(&units)]), &Request::default());
    assert_eq!(plain(["sm_80 = library", "sm_86 = own"]), NONE);
    assert_eq!(plain(["sm_80 sm_90 = library", "sm_86 = own"]), ["partial-target libcuda.so: own"]);
    assert_ne!(plain(["sm_80 = library", "sm_90 = own"]), NONE);
}

#[test]
fn a_body_is_a_stub_if_it_never_returns_or_works_elsewhere() {
    use Hollow::*;
    for (old, new, is_stub) in [
        (Some(Empty), None, true),
        (Some(Print), None, true),
        (Some(Trap), Some(Trap), true),
        (Some(Assert), Some(Assert), true),
        (Some(Empty), Some(Empty), false),
        (Some(Print), Some(Empty), false),
        (None, Some(Trap), false),
    ] {
        let mut library = cuda(&["sm_80 sm_90 = k"]);
        for (image, hollow) in library.units[0].images.iter_mut().zip([old, new]) {
            image.bodies = [Body { writes: hollow.is_none(), ..Body::new(16, hollow) }].into();
        }
        let library = inventory([library]);
        let expected = Vec::from_iter(is_stub.then_some("hollow-kernel libcuda.so: k"));
        assert_eq!(errors(&library, &gpu("A100")), expected, "{old:?} beside {new:?}");
        assert_eq!(errors(&library, &lenient(gpu("A100"))), NONE);
        assert_eq!(errors(&library, &Request::default()), NONE);
        assert_eq!(runs_on(&library).iter().any(|(gpu, _)| gpu.name == "sm_80"), !is_stub);
    }
}

#[test]
fn a_sycl_kernel_that_needs_another_size_needs_one_variant_that_works() {
    let on_pvc = |hollow| {
        let units = ["intel_gpu_pvc = _Z4tileILi8EEvv; intel_gpu_pvc = _Z4tileILi16EEvv"];
        let mut library = binary("x.so", Runtime::Sycl, &units);
        for (image, size) in library.units[0].images.iter_mut().zip([8, 16]) {
            let needs = Requirements { sub_group_size: Some(size), ..Requirements::default() };
            (image.requires, image.bodies) =
                (Some(Box::new(needs)), [Body::new(16, hollow)].into());
        }
        errors(&inventory([library]), &gpu("pvc"))
    };
    assert_eq!(on_pvc(None), NONE);
    assert_eq!(on_pvc(Some(Hollow::Empty)), ["subgroup-size x.so: _Z4tileILi8EEvv"]);
}
