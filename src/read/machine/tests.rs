use std::fs;
use std::path::Path;

use super::Machine;
use super::detect::Sources;

fn summary(machine: Result<Machine, String>) -> String {
    let Machine { gpus, drivers, notes, .. } = match machine {
        Ok(machine) => machine,
        Err(error) => return format!("error: {error}"),
    };
    let (gpus, drivers) =
        (gpus.iter().map(ToString::to_string), drivers.iter().map(ToString::to_string));
    gpus.chain(drivers).chain(notes).collect::<Vec<_>>().join("; ")
}

fn pasted(text: impl AsRef<[u8]>) -> String {
    summary(Machine::from_text(&crate::text_file::decode(text.as_ref()), &[]))
}

const SAMPLES: [(&str, &str); 5] = [
    (
        "nvidia-smi.txt",
        "H100 (sm_90); 570; the A100 (sm_80) stands in no tool's output, and is left out; --gpu can name it",
    ),
    ("nvidia-smi.csv", "A100 (sm_80); T4 (sm_75); 535"),
    ("collect-env.txt", "RTX 4090 (sm_89); RTX 3090 (sm_86); 550"),
    (
        "rocminfo.txt",
        "MI210 (gfx90a:sramecc+:xnack-); the integrated gfx1103 is left out; --gpu can name it",
    ),
    (
        "sycl-ls.txt",
        "Arc B580 (intel_gpu_bmg_g21); `Intel(R) UHD Graphics` names no one architecture, and is left out",
    ),
];

const PREFIXES: [&str; 11] = [
    "2026-01-02T03:04:05.1234567Z ",
    "test (3.12)\tRun tests\t2026-01-02T03:04:05.1234567Z ",
    "2026-01-02 03:04:05,123 - INFO - ",
    "INFO:root:",
    "(Worker pid=7) WARNING 01-02 03:04:05 [gpu.py:12] ",
    "[rank0]: ",
    "web-1  | ",
    "Jan  2 03:04:05 node7 ollama[812]: ",
    "#12 0.531 ",
    "  - ",
    "> * ",
];

#[test]
fn each_tools_output_is_read_however_it_was_pasted() {
    for (name, expected) in SAMPLES {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/machines").join(name);
        let text = fs::read_to_string(path).unwrap();
        let in_utf16: Vec<u8> =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(pasted(in_utf16), expected, "{name}");
        for text in [
            text.replace('\n', "\r\n"),
            text.replace('\n', "\n> "),
            text.replace("NVIDIA", "\x1b[1mNVIDIA\x1b[0m"),
            text.replace(' ', "\u{a0}"),
            format!("Hello, my NVIDIA card was fine.\nGPU 0: out of memory\n{text}\nThanks, 8.6"),
        ] {
            assert_eq!(pasted(&text), expected, "{text}");
        }
        for prefix in PREFIXES {
            let text: String = text.lines().map(|line| format!("{prefix}{line}\n")).collect();
            assert_eq!(pasted(&text), expected, "{text}");
        }
    }
}

#[test]
fn the_other_shapes_of_each_tool_are_read() {
    for (text, expected) in [
        ("NVIDIA L40S, 8.9, 580.65.06", "L40S (sm_89); 580"),
        ("NVIDIA L40S, 350.00", "L40S (sm_89)"),
        ("name;compute_cap\n\"NVIDIA X9000\";\"15,0\"", "sm_150"),
        ("compute_cap\n8.6", "sm_86"),
        ("GPU 0: NVIDIA A10G (UUID: GPU-1)\n  MIG 1g.5gb Device 0: (UUID: MIG-1)", "A10G (sm_86)"),
        (
            "Driver Version  : 535.1\nCUDA Version  : 12.8\nProduct Name  : NVIDIA L4",
            "L4 (sm_89); 570",
        ),
        (
            "| NVIDIA-SMI 610.47  KMD Version: 610.47  CUDA UMD Version: 13.3 |\n|   0  NVIDIA GeForce RTX 5070 Ti  WDDM  |   00000000:01:00.0  On |",
            "RTX 5070 (sm_120); 610",
        ),
        (
            "GPU models and configuration : GPU 0: NVIDIA H200\nNvidia driver version   : 550.90.07\nCUDA version : 13.0",
            "H200 (sm_90); 550",
        ),
        (
            "GPU models and configuration: AMD Radeon Graphics (gfx1030)\nHIP runtime version: 6.2.41133",
            "gfx1030; rocm:6.2",
        ),
        (
            "GPU models and configuration: AMD Instinct MI250X/MI250NoGCNArchNameOnOldPyTorch",
            "MI250X (gfx90a)",
        ),
        (
            "* [0] _XpuDeviceProperties(name='Intel(R) Arc(TM) Graphics', driver_version='1.6.3', version='20.4.4')",
            "intel_gpu_lnl_m",
        ),
        (
            "[cuda:gpu][cuda:0] NVIDIA CUDA BACKEND, NVIDIA A100-PCIE-40GB 8.8 [CUDA 12.5]",
            "A100 (sm_80); 555",
        ),
        (
            "[hip:gpu][hip:0] AMD HIP BACKEND, AMD Radeon Pro W7900 gfx1100 [HIP 60342.13]",
            "PRO W7900 (gfx1100); rocm:6.3",
        ),
        (
            "[ext_oneapi_level_zero:gpu:0] Intel(R) Level-Zero, Intel(R) Data Center GPU Max 1100 1.3 [1.3.26241]",
            "Max 1100 (intel_gpu_pvc)",
        ),
        (
            "01:00.0 3D controller [0302]: NVIDIA Corporation AD104GL [L4] [10de:27b8] (rev a1)\n02:00.0 VGA compatible controller: ASPEED Technology, Inc. ASPEED Graphics Family",
            "L4 (sm_89)",
        ),
        ("03:00.0 VGA compatible controller: Intel Corporation Device e20b", "intel_gpu_bmg_g21"),
        (
            "05:00.0 Processing accelerators: Advanced Micro Devices, Inc. [AMD/ATI] Aqua Vanjaram [Instinct MI300X]",
            "MI300X (gfx942)",
        ),
    ] {
        assert_eq!(pasted(text), expected, "{text}");
    }
}

#[test]
fn the_logs_of_programs_and_amds_tools_are_read() {
    for (text, expected) in [
        (
            "x.py:2: UserWarning: NVIDIA GeForce RTX 5090 with CUDA capability sm_120 is not compatible\nThe current PyTorch install supports CUDA capabilities sm_50 sm_90.",
            "RTX 5090 (sm_120)",
        ),
        ("Found GPU0 NVIDIA X9000 which is of compute capability (CC) 6.1.", "sm_61"),
        ("    Found GPU0 Tesla K80 which is of cuda capability 3.7.", "K80 (sm_37)"),
        (
            "GPU 0: Tesla T4\nThe NVIDIA driver on your system is too old (found version 11040).",
            "T4 (sm_75); 470",
        ),
        ("_CudaDeviceProperties(name='NVIDIA L4', major=8, minor=9, x=1)", "L4 (sm_89)"),
        ("- **Name:** cuda:0 NVIDIA GeForce RTX 3060 : cudaMallocAsync", "RTX 3060 (sm_86)"),
        (
            "AMD arch: gfx1151\nROCm version: (6, 4)\nDevice: cuda:0 AMD Radeon Graphics : native",
            "gfx1151; rocm:6.4",
        ),
        (
            "  Device 0: NVIDIA GeForce GTX 1080, compute capability 6.1, VMM: yes",
            "GTX 1080 (sm_61)",
        ),
        ("  Device 0: AMD Radeon Graphics, gfx1151 (0x1151), VMM: no, Wave Size: 32", "gfx1151"),
        ("  Device 0: AMD Radeon RX 6800, compute capability 10.3, VMM: no", "RX 6800 (gfx1030)"),
        ("load: using device CUDA0 (NVIDIA A10G) - 22000 MiB free", "A10G (sm_86)"),
        (
            "| 0| [level_zero:gpu:0]|  Intel Arc B580 Graphics|   20.1|  160|",
            "Arc B580 (intel_gpu_bmg_g21)",
        ),
        (
            "time=1 msg=\"inference compute\" id=GPU-1 library=cuda compute=8.6 driver=12.4 name=\"NVIDIA A10\"",
            "A10 (sm_86); 550",
        ),
        (
            "-> device: 0, name: Tesla T4, pci bus id: 0000:00:04.0, compute capability: 7.5",
            "T4 (sm_75)",
        ),
        ("MARKET_NAME: AMD Instinct MI300X\nTARGET_GRAPHICS_VERSION: gfx942", "MI300X (gfx942)"),
        (
            "| AMD-SMI 26.0.0  amdgpu version: 6.14.14  ROCm version: 7.0.1 |\n| 0000:09:00.0    AMD Instinct MI325X | 0 %  49 °C |",
            "MI325X (gfx942); rocm:7.0",
        ),
        ("GPU[0]\t\t: Card Series: \t\t0x7408\nGPU[0]\t\t: GFX Version: \t\tgfx9010", "gfx90a"),
        ("\"Card Series\": \"AMD Radeon Graphics\",\n\"GFX Version\": \"gfx11001\"", "gfx1101"),
        ("GPU 0: Tesla T4\n**Nvidia driver version:** 550.54.15", "T4 (sm_75); 550"),
        ("name,driver_version\nNVIDIA L4,535.1\nT4,535.1", "L4 (sm_89); T4 (sm_75); 535"),
    ] {
        assert_eq!(pasted(text), expected, "{text}");
    }
}

#[test]
fn a_drivers_number_does_not_always_say_what_it_loads() {
    assert!(pasted("GPU 0: Orin (nvgpu)\nDriver Version: 540.4.0").contains("; 560; JetPack's"));
    let with = |driver: &str, cuda: &str| {
        pasted(format!(
            "| NVIDIA-SMI {driver}  Driver Version: {driver}  CUDA Version: {cuda} |\nGPU 0: NVIDIA GeForce RTX 4090"
        ))
    };
    assert!(with("535.1", "12.8").contains("; 535; a forward-compatibility package"));
    assert!(with("616.92", "13.4").ends_with("; 616"));
    assert!(with("990.1", "19.2").ends_with("; cuda:19.2"));
}

#[test]
fn no_gpu_or_driver_is_dropped_in_silence() {
    let found = pasted("GPU 0: Tesla T4\nMy GTX 1080 was fine, with driver 470.82. So is a T4.");
    assert!(found.starts_with("T4 (sm_75); the GTX 1080 (sm_61) stands in no tool's"), "{found}");
    assert!(found.contains("driver 470 stands") && !found.contains("the T4"), "{found}");
    assert!(pasted("Name: gfx1100\nDriver Version: 535.1").contains("driver 535 has no GPU"));
}

#[test]
fn named_gpus_fill_in_what_the_text_lacks() {
    let named = crate::arch::Gpu::parse_list("RTX 4090").unwrap();
    let filled = |text: &str| summary(Machine::from_text(text, &named));
    assert_eq!(filled("Driver Version: 535.1"), "RTX 4090 (sm_89); 535");
    let unknown = "00:05.0 VGA compatible controller: NVIDIA Corporation Device 2684 (rev a1)";
    assert!(pasted(unknown).ends_with("--gpu can name it"));
    assert!(filled(unknown).starts_with("RTX 4090 (sm_89); `NVIDIA Corporation Device 2684`"));
}

#[test]
fn what_is_left_open_is_an_error_unless_another_line_settles_it() {
    let cut = "|   0  NVIDIA GeForce ...  Off  | 00000000:01:00.0  On |\n";
    assert!(pasted(cut).starts_with("error: `NVIDIA GeForce ...` is cut short"));
    assert!(pasted(format!("{cut}GPU 1: Tesla T4")).contains("cut short"));
    assert_eq!(pasted(format!("{cut}GPU 0: NVIDIA GeForce RTX 3080")), "RTX 3080 (sm_86)");
    for (text, cause) in [
        ("name, compute_cap\nTesla T4, 7.5\nmy, own, 8.0", "`my, own, 8.0` is not a known GPU"),
        ("GPU 0: NVIDIA TITAN X", "is ambiguous"),
        ("name\nNVIDIA X9000", "`NVIDIA X9000` is not a known GPU"),
        ("GPU models and configuration: AMD Radeon Graphics", "names no model"),
        ("GPU 0: Tesla T4\nDriver Version: 535.1\nDriver Version: 580.1", "drivers 535 and 580"),
        ("GPU models and configuration: Could not collect\nI have an RTX 4090", "no GPU is listed"),
    ] {
        assert!(pasted(text).contains(cause), "{text}: {}", pasted(text));
    }
}

/// A machine's `/sys`, and a folder for its nvidia-smi.
struct Host(tempfile::TempDir);

impl Host {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, path: &str, text: &str) -> &Self {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    fn card(&self, class: &str, vendor: &str, device: &str) -> &Self {
        for (file, number) in [("class", class), ("vendor", vendor), ("device", device)] {
            self.write(&format!("bus/pci/devices/{device}/{file}"), &format!("0x{number}\n"));
        }
        self
    }

    fn node(&self, index: u8, version: u32) -> &Self {
        let properties = format!("simd_count 0\ngfx_target_version {version}\nvendor_id 4098\n");
        self.write(&format!("class/kfd/kfd/topology/nodes/{index}/properties"), &properties)
    }

    /// `variables` are `NAME=VALUE`, with spaces between them.
    fn detect(&self, variables: &str) -> String {
        summary(Machine::detect_in(&Sources {
            nvidia_smi: &[&self.0.path().join("absent"), &self.0.path().join("nvidia-smi")],
            rocminfo: None,
            sysfs: self.0.path(),
            variable: &|name| {
                let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
                pairs.find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
            },
        }))
    }
}

#[test]
fn amd_gpus_come_from_the_compute_topology() {
    let host = Host::new();
    assert!(host.card("120000", "1002", "74a1").detect("").contains("offers none for compute"));
    host.node(0, 0).node(1, 90402).node(2, 90402).node(3, 90010);
    assert_eq!(host.detect(""), "gfx942; gfx90a");

    let host = Host::new();
    assert_eq!(host.node(1, 110_003).detect(""), "gfx1103");
    assert!(
        host.detect("HSA_OVERRIDE_GFX_VERSION=11.0.0")
            .starts_with("gfx1100; HSA_OVERRIDE_GFX_VERSION")
    );
    assert!(host.node(2, 120_001).detect("").starts_with("gfx1201; the integrated gfx1103"));
    assert!(host.detect("HIP_VISIBLE_DEVICES=0").starts_with("gfx1103; HIP_VISIBLE_DEVICES"));
    let overrides = "HSA_OVERRIDE_GFX_VERSION=12.0.0 HSA_OVERRIDE_GFX_VERSION_1=11.0.0";
    assert!(host.detect(overrides).starts_with("gfx1100; gfx1200; "));
    assert!(host.detect("HSA_OVERRIDE_GFX_VERSION=gfx1100").contains("ROCm does not start"));
}

#[test]
fn intel_gpus_come_from_the_pci_bus() {
    let host = Host::new();
    host.card("060000", "8086", "a700")
        .card("120000", "8086", "7d1d")
        .card("030000", "1a03", "2000");
    assert!(host.detect("").starts_with("error: no GPU was found; name the GPUs with --gpu"));
    assert!(host.card("030000", "8086", "0102").detect("").contains("0x0102 is not known"));

    let host = Host::new();
    assert_eq!(host.card("030000", "8086", "64a0").detect(""), "intel_gpu_lnl_m");
    assert!(host.card("038000", "8086", "0bd5").detect("").starts_with("intel_gpu_pvc; the"));
}

#[test]
fn an_nvidia_gpu_without_its_driver_is_not_passed_over() {
    let host = Host::new();
    host.card("030000", "8086", "46a6").card("030200", "10de", "2684");
    assert!(host.detect("").starts_with("error: there is an NVIDIA GPU, but no nvidia-smi"));
}

#[cfg(unix)]
#[test]
fn nvidia_smi_is_asked_in_words_that_its_driver_knows() {
    use std::os::unix::fs::symlink;
    let among = |driver: &str, variables: &str| {
        let host = Host::new();
        let mock = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/machines/bin").join(driver);
        symlink(mock.join("nvidia-smi"), host.0.path().join("nvidia-smi")).unwrap();
        host.card("030000", "8086", "46a6").detect(variables)
    };
    let with = |driver| among(driver, "");
    assert!(with("mixed").starts_with("GTX 1080 (sm_61); RTX 4090 (sm_89); 570; the integrated"));
    for (value, start) in [("1", "RTX 4090 (sm_89); 570"), ("GPU-aa", "GTX 1080 (sm_61); 570")] {
        let found = among("mixed", &format!("CUDA_VISIBLE_DEVICES={value}"));
        assert!(found.starts_with(start), "{found}");
    }
    assert!(among("mixed", "CUDA_VISIBLE_DEVICES=-1").contains("hides every GPU"));
    assert!(with("compatibility").starts_with("H100 (sm_90); 570; the integrated"));
    assert!(with("old").starts_with("V100 (sm_70); 470; the integrated"));
    assert!(with("broken").starts_with("error: nvidia-smi failed: \"Failed to initialize NVML"));
}
