//! What is judged together, and who answers for what.

use super::build::*;
use crate::arch::{Driver, Version};
use crate::inventory::{
    Binary, Format, Kernels, Kind, Problem, Role, Runtime, Sidecar, SidecarKind,
};
use crate::judge::check::{Level, Verdict};
use crate::judge::loader::{Cause, Goal, Launch, probes};
use crate::judge::support::{Facts, Request, Support, Table};

#[test]
fn loose_files_of_one_package_are_one_library() {
    let files = inventory([
        loose("a.whl!pkg/gfx942/gemm.co", "gfx942 = gemm"),
        loose("a.whl!pkg/gfx950/gemm.co", "gfx950 = gemm"),
        loose("a.whl!pkg/gfx950/fp4.co", "gfx950 = fp4"),
    ]);
    assert_eq!(errors(&files, &Request::default()), NONE);
    assert_eq!(errors(&files, &lenient(gpu("MI300X"))), NONE);
    assert_eq!(errors(&files, &gpu("MI355X")), NONE);
    assert_eq!(errors(&files, &gpu("MI300X")), ["partial-target a.whl!pkg: fp4"]);
    assert_eq!(errors(&files, &gpu("gfx1100")), ["missing-target a.whl!pkg: fp4 gemm"]);

    let apart = inventory([loose("a.whl!x.co", "gfx942 = x"), loose("b.whl!x.co", "gfx950 = x")]);
    assert_eq!(errors(&apart, &gpu("MI300X")), ["missing-target b.whl!x.co: x"]);
}

#[test]
fn an_intel_only_sycl_library_may_leave_a_vendor_to_an_alternative_backend() {
    let sycl = |targets| binary("xpu.so", Runtime::Sycl, &[format!("{targets} = k")]);
    let (backend, request) = (cuda(&["sm_80 = other"]), expect("spir64,sm_80"));
    assert_eq!(errors(&inventory([sycl("spir64"), backend.clone()]), &request), NONE);

    let fault = ["missing-target xpu.so: k"];
    assert_eq!(errors(&inventory([sycl("spir64 gfx90a"), backend.clone()]), &request), fault);
    let dependent = Binary { loads: vec![1], ..sycl("spir64") };
    assert_eq!(errors(&inventory([dependent, backend]), &request), fault);
}

#[test]
fn a_sycl_kernel_may_come_from_any_library_of_the_process() {
    let program = binary("app", Runtime::Sycl, &["sm_80 = own; gfx90a = own shared"]);
    let library = binary("lib.so", Runtime::Sycl, &["sm_80 gfx90a = shared"]);
    let apart = inventory([program.clone(), library.clone()]);
    assert_eq!(errors(&apart, &gpu("A100")), ["missing-kernel app: shared"]);
    assert_eq!(
        errors(&inventory([Binary { loads: vec![1], ..program }, library]), &gpu("A100")),
        NONE
    );
}

#[test]
fn adaptivecpp_generic_runs_anywhere_and_multipass_takes_its_first_ptx() {
    let acpp = |unit| inventory([binary("app", Runtime::AdaptiveCpp, &[unit])]);
    assert_eq!(errors(&acpp("generic = k"), &gpu("H100,MI300X,pvc")), NONE);
    assert_eq!(errors(&acpp("generic = k"), &expect("generic")), NONE);
    assert_eq!(errors(&acpp("compute_70 compute_90 = k"), &gpu("A100")), NONE);
    assert_eq!(errors(&acpp("compute_90 compute_70 = k"), &gpu("A100")), ["missing-target app: k"]);
    assert_eq!(errors(&acpp("compute_70 = k"), &gpu("MI300X")), ["missing-target app: k"]);
}

#[test]
fn embedded_images_are_support_but_intel_ones_are_not() {
    let embedded = |mut binary: Binary| {
        let images = binary.units.iter_mut().flat_map(|unit| &mut unit.images);
        images.for_each(|image| image.role = Role::Embedded);
        inventory([binary])
    };
    let library = embedded(cuda(&["sm_80 = a", "sm_90 = b"]));
    assert_eq!(errors(&library, &gpu("A100")), ["partial-target libcuda.so: b"]);
    assert_eq!(errors(&library, &lenient(gpu("A100,H100"))), NONE);
    assert_eq!(errors(&embedded(cuda(&["sm_80 = a", "sm_90 = a"])), &gpu("A100,H100")), NONE);
    assert_eq!(errors(&library, &gpu("B200")), ["missing-target libcuda.so: a b"]);
    let mut blits = binary("hsa.so", Runtime::Hip, &["gfx90a = copy", "amdgcn = old_copy"]);
    blits.units[1].images[0].kind = crate::inventory::Kind::CodeObject;
    assert_eq!(errors(&embedded(blits), &gpu("MI210")), NONE);
    let intel = embedded(binary("x.so", Runtime::LevelZero, &["spir64 = k"]));
    assert_eq!(report(&intel, &expect("spir64")).verdict(), Verdict::Fail);
}

#[test]
fn tensile_files_are_needed_for_each_gpu() {
    let targets = vec!["gfx942".parse().unwrap()];
    let sidecar = Sidecar::new(SidecarKind::Tensile, "library".into(), targets);
    let blas = binary("blas.so", Runtime::Hip, &["gfx90a gfx942 = axpy"]);
    let blas = inventory([Binary { sidecars: vec![sidecar], ..blas }]);
    assert_eq!(errors(&blas, &gpu("MI300X")), NONE);
    assert_eq!(errors(&blas, &gpu("MI210")), ["missing-sidecar blas.so: "]);
    let states: Vec<_> = runs_on(&blas).into_iter().map(|(_, support)| support).collect();
    assert_eq!(states, [Support::Partial, Support::Native]);
}

#[test]
fn a_narrowed_path_answers_only_its_own_request() {
    let hopper = Binary { path: vec!["hopper.so".into()], ..cuda(&["sm_90a = fast"]) };
    let package = inventory([cuda(&["sm_80 sm_90 = all"]), hopper]);
    let request = strict(gpu("A100,H100"));
    assert_eq!(errors(&package, &request), ["missing-target hopper.so: fast"]);
    let narrowed = |list| {
        let own = |path: &[String]| (path == ["hopper.so"]).then(|| gpu(list).into());
        report_of(&Table::new(&Facts::of(&package).unwrap(), request.clone(), own))
    };
    assert_eq!(narrowed("H100").verdict(), Verdict::Pass);
    assert_eq!(narrowed("H100").coverage.rows[1].cells[0], None);
    assert_eq!(narrowed("B200").verdict(), Verdict::Fail);
    assert_eq!(narrowed("MI300X").verdict(), Verdict::Fail);
}

#[test]
fn what_was_not_read_is_neither_missing_nor_supported() {
    let mut damaged = cuda(&["sm_80 sm_90 = a"]);
    damaged.units[0].images[1].kernels = Kernels::Unknown;
    let mut package = inventory([damaged]);
    package.problems.push(Problem { path: vec!["libcuda.so".into()], message: "bad".into() });
    let judged = report(&package, &gpu("H100,MI300X"));
    assert_eq!(judged.verdict(), Verdict::Incomplete);
    assert_eq!(said(&judged, Level::Error), NONE);
    assert!(
        judged.coverage.rows[0].cells[0].as_ref().unwrap().support == Support::NotJudged
            && runs_on(&package).is_empty()
    );
    // Its list of images is whole, so what is not on it is still known to be absent.
    assert_eq!(errors(&package, &gpu("B200")), ["missing-target libcuda.so: a"]);

    package.binaries[0].units[0].images.pop();
    assert_eq!(errors(&package, &gpu("H100")), NONE);
}

#[test]
fn a_name_in_two_units_has_a_fate_in_each() {
    let package = inventory([cuda(&["compute_80 = only twice", "sm_80 = twice", "sm_130 = new"])]);
    let facts = Facts::of(&package).unwrap();
    let launches = |goal| {
        Vec::from_iter(Table::of(&facts).rows[0].outcomes(goal, None).iter().map(|it| it.launch))
    };
    let none = Launch::Fails(Cause::NoImage);
    for goal in [Goal::Gpu("sm_90".parse().unwrap()), Goal::Future] {
        assert_eq!(launches(goal), [Launch::Jit, Launch::Jit, none, none]);
    }
    let probes = probes(&[&package]);
    assert!(probes.iter().any(|gpu| gpu.name == "sm_130"));
}

#[test]
fn a_bitcode_library_beside_kernels_need_not_match_their_whole_list() {
    let mut bitcode =
        Binary { format: Format::Image, ..binary("dev.bc", Runtime::Cuda, &["sm_90 ="]) };
    let image = &mut bitcode.units[0].images[0];
    (image.kind, image.device_functions) = (Kind::Bitcode, true);
    let (request, fault) = (expect("sm_80,sm_90"), ["missing-target dev.bc: "]);
    assert_eq!(errors(&inventory([bitcode.clone()]), &request), fault);
    let beside = report(&inventory([bitcode, cuda(&["sm_80 sm_90 = k"])]), &lenient(request));
    assert_eq!(said(&beside, Level::Error), NONE);
    assert_eq!(said(&beside, Level::Warning), fault);
}

#[test]
fn an_image_too_new_for_the_driver_fails_before_its_kernels_are_looked_for() {
    let mut library = cuda(&["compute_80 = probe; compute_90 = other"]);
    library.units[0].images[1].version = Some(Version::new(9, 1));
    let request = Request { drivers: vec![Driver::Nvidia(580)], ..gpu("H100") };
    assert_eq!(errors(&inventory([library]), &request), ["driver-too-old libcuda.so: other probe"]);
}
