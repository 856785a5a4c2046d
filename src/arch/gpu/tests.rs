use super::products::PRODUCTS;
use super::*;

fn architectures(list: &str) -> String {
    let gpus = Gpu::parse_list(list).unwrap();
    gpus.iter().map(|gpu| gpu.arch.to_string()).collect::<Vec<_>>().join(" ")
}

fn refusal(list: &str) -> String {
    Gpu::parse_list(list).unwrap_err()
}

#[test]
fn names_are_forgiving() {
    for name in ["H100", "h100", "NVIDIA H100 80GB HBM3", "sm_90", "SM90", "sm_90a", "9.0"] {
        assert_eq!(architectures(name), "sm_90", "{name}");
    }
    assert_eq!(architectures("rtx5090; GeForce RTX 4070 Ti SUPER"), "sm_120 sm_89");
    assert_eq!(architectures("a10080gb, A100 80 GB, GTX 3090, Quadro A6000"), "sm_80 sm_86 sm_86");
    assert_eq!(architectures("AMD Instinct MI300X,Radeon RX 7900XTX"), "gfx942 gfx1100");
    assert_eq!(architectures("A100 gfx90a:xnack+ PVC"), "sm_80 gfx90a:xnack+ intel_gpu_pvc");
}

#[test]
fn a_number_after_a_name_is_another_gpu() {
    assert_eq!(architectures("L40S 90"), "sm_89 sm_90");
    assert_eq!(architectures("3090 4090"), "sm_86 sm_89");
}

#[test]
fn names_are_read_as_tools_print_them() {
    for (name, arch) in [
        ("NVIDIA H20-3e", "sm_90"),
        ("NVIDIA GH200 144G HBM3e", "sm_90"),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", "sm_80"),
        ("GRID A100DX-4-40C", "sm_80"),
        ("GRID RTX6000P-4Q", "sm_75"),
        ("NVIDIA A10-24Q", "sm_86"),
        ("Quadro RTX 6000", "sm_75"),
        ("NVIDIA RTX 6000 Ada Generation", "sm_89"),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "sm_120"),
        ("GeForce GTX TITAN X", "sm_52"),
        ("NVIDIA TITAN X (Pascal)", "sm_61"),
        ("NVIDIA GeForce RTX 3050 A Laptop GPU", "sm_89"),
        ("GTX 580", "sm_20"),
        ("Orin (nvgpu)", "sm_87"),
        ("Tesla V100-SXM2...", "sm_70"),
        ("NVIDIA RTX 6000 Ada Gene...", "sm_89"),
        ("NVIDIA Corporation GA104M [GeForce RTX 3070 Mobile / Max-Q] (rev a1)", "sm_86"),
        ("GK208B [GeForce GT 730]", "sm_35"),
        ("AMD Instinct MI300X VF", "gfx942"),
        ("AMD Instinct MI250X / MI250", "gfx90a"),
        ("AMD Radeon RX 7700S", "gfx1102"),
        ("AMD Radeon RX 6750 GRE 10GB", "gfx1032"),
        ("MI455X", "gfx1250"),
        ("AMD Instinct MI450", "gfx1250"),
        ("Crescent Island", "intel_gpu_cri"),
        ("Intel(R) Graphics [0x6756]", "intel_gpu_cri"),
        ("780M", "gfx1103"),
        ("amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-", "gfx90a:sramecc+:xnack-"),
        ("Advanced Micro Devices, Inc. [AMD/ATI] Navi 31 [Radeon RX 7900 XT/7900M]", "gfx1100"),
        ("Arcturus GL-XL [Instinct MI100]", "gfx908"),
        ("Intel(R) Arc(TM) A770 Graphics", "intel_gpu_acm_g10"),
        ("Intel(R) Arc(TM) 140V GPU (16GB)", "intel_gpu_lnl_m"),
        ("Intel(R) Data Center GPU Max 1550", "intel_gpu_pvc"),
        ("Intel(R) Graphics [0xe20b]", "intel_gpu_bmg_g21"),
        ("Alder Lake-P GT2 [Iris Xe Graphics]", "intel_gpu_adl_p"),
    ] {
        assert_eq!(architectures(name), arch, "{name}");
    }
}

#[test]
fn a_floor_reads_the_same_however_it_is_typed() {
    let floors = ">=9.0|>= sm_90|≥90|9.0+|SM90+|H100+|>=NVIDIA H200|Hopper+|sm_90..|SM\u{a0}9.0  or later|\
                  Hopper and newer|compute capability >= 9.0|Compute Capability 9.0 or higher|sm>=90";
    for floor in floors.split('|') {
        let expected = "sm_90 sm_100 sm_103 sm_107 sm_110 sm_120 sm_121";
        assert_eq!(architectures(floor), expected, "{floor}");
    }
    assert_eq!(architectures("sm_150+"), "sm_150");
    assert_eq!(architectures("MI300X+ gfx1153+"), "gfx942 gfx950 gfx1250 gfx1153 gfx1200 gfx1201");
}

#[test]
fn a_range_and_a_generation_name_each_of_their_gpus() {
    for range in
        "sm_80..sm_90|8.0 .. 9.0|80..=90|8.0-9.0|sm_80–sm_90|A100 to H100|Ampere..Hopper".split('|')
    {
        assert_eq!(architectures(range), "sm_80 sm_86 sm_87 sm_89 sm_90", "{range}");
    }
    assert_eq!(architectures("turing, NVIDIA Ada Lovelace; Hopper GPUs"), "sm_75 sm_89 sm_90");
    assert_eq!(architectures("AMD RDNA™ 3"), "gfx1100 gfx1101 gfx1102 gfx1103");
    assert_eq!(architectures("CDNA"), "gfx908 gfx90a gfx942 gfx950 gfx1250");
    assert_eq!(architectures("gfx906..gfx942"), "gfx906 gfx908 gfx90a gfx90c gfx942");
    for (list, cause) in [
        ("sm_90..sm_80", "from an older GPU"),
        ("sm_80..gfx942", "of its vendor"),
        (">7.5", "write a floor as"),
        (">=7.5,<12.0", "a range as"),
        (">=toaster", "not a known GPU"),
        ("RDNA9", "not a known GPU"),
    ] {
        assert!(refusal(list).contains(cause), "{}", refusal(list));
    }
}

#[test]
fn future_architectures_are_accepted() {
    assert_eq!(architectures("sm_150,gfx1400,40.1.0"), "sm_150 gfx1400 intel_gpu_40_1_0");
}

#[test]
fn every_product_is_read_as_its_own_architecture_or_called_ambiguous() {
    for product in PRODUCTS.iter() {
        let name = format!("{} {}", product.arch.vendor(), product.title);
        match Gpu::parse(&name) {
            Ok(gpu) => assert_eq!(gpu.arch, product.arch, "{name}"),
            Err(refusal) => assert!(refusal.contains(&format!("({})", product.arch)), "{refusal}"),
        }
    }
}

#[test]
fn a_name_of_several_architectures_is_never_guessed() {
    assert_eq!(
        refusal("RTX 6000"),
        "`RTX 6000` is ambiguous; it could be Quadro RTX 6000 (sm_75) or RTX 6000 Ada (sm_89) \
         or RTX PRO 6000 (sm_120)"
    );
    for name in ["Titan X", "580", "GT 730", "RX 6750 GRE", "Iris Xe Graphics", "A100/T4"] {
        assert!(refusal(name).contains("is ambiguous"), "{name}");
    }
    for name in ["AMD Radeon Graphics", "Intel(R) Arc(TM) Graphics", "NVIDIA Graphics Device"] {
        assert!(refusal(name).contains("names no model"), "{name}");
    }
    for name in ["NVIDIA GeForce ...", "NVIDIA A10...", "GeForce RTX 3050 ...", "GTX TITAN X..."] {
        assert!(refusal(name).contains("is cut short"), "{name}");
    }
}

#[test]
fn a_hint_never_leads_to_another_vendor_or_architecture() {
    let unknown = "RTX 6090, RTX A8000, GTX 590M, RX 4090, GeForce RX 580, RX 9070S, MI400X, B400, Titan W, \
                   RTX PRO 3500, Arc B770, Radeon HD 6800, gfx11, Meteor Lake Q, A100/toaster";
    for name in unknown.split(", ") {
        assert!(refusal(name).contains("give its architecture"), "{}", refusal(name));
    }
}

#[test]
fn a_mistake_is_explained() {
    assert!(refusal("A100,H1000").contains("did you mean `H100`"));
    assert!(refusal("MI300Z").contains("did you mean `MI300`"));
    assert!(refusal("Ponte Vechio").contains("did you mean `Ponte Vecchio`"));
    assert!(refusal("bgm_g21").contains("did you mean `bmg_g21`"));
    assert!(refusal("toaster").contains("give its architecture"));
    assert!(refusal("gfx11-generic").contains("--expect"));
    assert!(refusal("compute_90").contains("--expect"));
    assert!(refusal(" , ").contains("empty"));
    assert!(refusal("NVIDIA").contains("not a known GPU"));
    assert!(refusal("sm_9").contains("not a known GPU"));
}

#[test]
fn an_architecture_has_a_few_well_known_products() {
    assert_eq!(Gpu::parse("sm_80").unwrap().examples(), ["A100", "A30"]);
    assert!(Gpu::known().all(|gpu| gpu.examples().len() <= 3));
}
