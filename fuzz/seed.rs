//! Fills `fuzz/corpus/` from `testdata/`: `cargo run --example fuzz-seeds`.

#[allow(dead_code)]
#[path = "../src/read/package/tests/build.rs"]
mod packers;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use fatscope::{Depth, ScanOptions};
use object::{Object, ObjectSection};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn add(target: &str, bytes: impl AsRef<[u8]>) {
    let folder = Path::new(ROOT).join("fuzz/corpus").join(target);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(&packers::sha256(bytes.as_ref())[..16]), bytes).unwrap();
}

fn files_under(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_under(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

fn add_binary(bytes: &[u8]) {
    let is_device_elf = matches!(bytes.get(16..20), Some([_, 0xff, ..] | [.., 190 | 205 | 224, 0]));
    match bytes {
        [0x7f, b'E', b'L', b'F', ..] if is_device_elf => add("images", bytes),
        [0xed, b'C', b'N', ..] => add("images", bytes),
        [b'B', b'C', ..] | [3, 2, 0x23, 7, ..] => add("ir", bytes),
        _ if bytes.starts_with(b"//") && !bytes.starts_with(b"// __") => add("images", bytes),
        _ => match object::File::parse(bytes) {
            Ok(file) => {
                add("host", bytes);
                let marks = ["fat", "OFFLOAD_BUNDLE", "offloading", "kpack"];
                for section in file.sections() {
                    let name = section.name().unwrap_or_default();
                    if marks.iter().any(|mark| name.contains(mark)) && section.size() > 32 {
                        add_binary(section.data().unwrap());
                    }
                }
            }
            Err(_) => add("bundles", bytes),
        },
    }
}

fn zlib(plain: &[u8]) -> Vec<u8> {
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    zlib.write_all(plain).unwrap();
    zlib.finish().unwrap()
}

fn add_streams(plain: &[u8]) {
    let streams = [lz4_flex::compress(plain), zlib(plain), packers::zstd(plain)];
    for (codec, stream) in (0..).zip(streams) {
        add("codecs", [&[codec][..], &plain.len().to_le_bytes()[..3], &stream].concat());
    }
}

/// Each flush puts the start of a block on a byte boundary.
fn add_blocks(plain: &[u8]) {
    let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::best());
    for chunk in plain.chunks(700) {
        encoder.write_all(chunk).and_then(|()| encoder.flush()).unwrap();
    }
    add("inflate", encoder.get_ref());
}

/// A folder, as the `packages` and `scan` targets take one.
fn folder(files: packers::Files<'_>) -> Vec<u8> {
    let file =
        |(name, bytes): &(&str, &[u8])| [format!("\n>>> {name}\n").as_bytes(), bytes].concat();
    files.iter().flat_map(file).collect()
}

fn fixture(path: &str) -> Vec<u8> {
    fs::read(Path::new("testdata").join(path)).unwrap()
}

fn add_installers(member: &[u8]) {
    for image in ["packages/plain.sqsh", "packages/gzip.sif"] {
        add("packages", fixture(image));
    }
    let layers = ["packages/lower.sqsh", "packages/upper.sqsh"].map(fixture);
    add("packages", packers::oci_sif(&[&layers[0], &layers[1]], "squashfs"));
    let archive = packers::pyinstaller_archive(&[("a.fatbin", member), ("b -> a.fatbin", b"")]);
    for program in ["cuda/host-only.so", "cuda/windows/kernels.dll"].map(fixture) {
        add("packages", [&program[..], &archive].concat());
        add("packages", [&program[..], &layers[1]].concat());
    }
    let tar = packers::tar(&[("a.fatbin", member)]);
    let gzip = packers::gzip(&tar);
    let makeself = format!("#!/bin/sh\n# Makeself\nfilesizes=\"{}\"\n", gzip.len());
    add("packages", [makeself.as_bytes(), &gzip].concat());
    add("packages", [&b"#!/bin/sh\nskip=4\n\x7fELF\0\n"[..], &gzip].concat());
    add("packages", [&b"#!/bin/sh\n@@END_HEADER@@\n\x7fELF\0"[..], &tar].concat());
}

/// What installers record of a distribution.
fn add_records(member: &[u8]) {
    let variant = br#"{"variants":{"v":{"nvidia":{"sm_arch":["90_real","80_virtual"],
        "cuda_version_lower_bound":["12.8"]},"amd":{"gfx_arch":["gfx90a"],"rocm_version":["6.4"]},
        "intel":{"device_ip":["12.55.8"]}}}}"#;
    add("target_lists", variant);
    let records: [packers::Files<'_>; 3] = [
        &[
            ("x-1.dist-info/RECORD", b"x.libs/a-0123abcd.so,sha256=A,10\n"),
            ("x-1.dist-info/WHEEL", b"Tag: py3-none-manylinux_2_28_x86_64\n"),
            ("x-1.dist-info/variant.json", variant),
        ],
        &[
            (
                "conda-meta/x.json",
                br#"{"name":"x","version":"1","build":"0","files":["x.libs/b"]}"#,
            ),
            ("info/index.json", packers::CONDA_INDEX),
        ],
        &[(".spack/spec.json", br#"{"spec":{"nodes":[{"name":"x","version":"1"}]}}"#)],
    ];
    for files in records {
        add("scan", folder(&[files, &[("x.libs/a-0123abcd.so", member)]].concat()));
    }
}

/// Libraries with the files that they load their code from, and programs with their libraries.
fn add_sidecars() {
    for root in ["hip/kpack/zstd", "sidecars/aotriton", "sidecars/kpack/windows", "cuda/runpath"] {
        let read = |path: PathBuf| (path.to_str().unwrap().to_owned(), fs::read(path).unwrap());
        let files = files_under(Path::new("testdata").join(root)).into_iter().map(read);
        add("scan", folder(&packers::borrow(&files.collect::<Vec<_>>())));
    }
    let tree = serde_json::json!({"solutions": [{"sourceKernel": false}], "library": {"rows": [
        {"type": "Processor", "value": "gfx90a"},
        {"type": "Placeholder", "value": "TensileLibrary_Type_SS_gfx90a"},
    ]}});
    let (index, code) = (rmp_serde::to_vec(&tree).unwrap(), fixture("sidecars/tensile/gfx90a.co"));
    add("bundles", rmp_serde::to_vec(&serde_json::json!({"library": tree})).unwrap());
    add("bundles", zlib(&index));
    add("bundles", packers::gzip(b".version 8.0\n.target sm_80\n.entry k() { ret; }"));
    add("bundles", "library:\n  rows:\n  - {type: Processor, value: gfx90a}\n  - a.co\n...\n");
    for library in ["myblas", "myblaslt"] {
        let files = [
            (format!("lib{library}.so"), fixture(&format!("sidecars/tensile/lib{library}.so"))),
            (format!("{library}/library/TensileLibrary_lazy_gfx90a.dat"), index.clone()),
            (format!("{library}/library/TensileLibrary_Type_SS_gfx90a.dat"), index.clone()),
            (format!("{library}/library/TensileLibrary_Type_SS_gfx90a.co"), code.clone()),
        ];
        add("scan", folder(&packers::borrow(&files)));
    }
}

/// Each installer's records around libraries that need each other, in the versions that fit or not.
fn add_environments() {
    const SITE: &str = "lib/python3.12/site-packages";
    let torch = [
        ("torch/__init__.py", "import ctypes  # libtorch_global_deps.so"),
        ("torch/version.py", "cuda: Optional[str] = '12.4'\nhip = None\nxpu = None"),
        (
            "torch-2.6.0.dist-info/METADATA",
            "Name: torch\nRequires-Dist: nvidia-cusparse-cu12 (==12.1)",
        ),
        (
            "torch-2.6.0.dist-info/RECORD",
            "torch/__init__.py,,9\ntorch/version.py,,9\ntorch/lib/libc10.so,,\ntorch/lib/c10.dll,,\n\
             torch/lib/libtorch_global_deps.so,,\ntorch/lib/libgone.so,,10",
        ),
        (
            "nvidia_cusparse_cu12-12.1.dist-info/RECORD",
            "nvidia/cusparse/lib/libcusparse.so.12,,\nnvidia/nvjitlink/lib/libnvJitLink.so.12,,",
        ),
    ];
    let conda = r#"{"name":"x","version":"1","depends":["torch >=2 *"],"files":["x/a.abi3.so"]}"#;
    let records: [&[(&str, &str)]; 5] = [
        &[
            ("x-1.dist-info/METADATA", "Requires-Dist: torch[a]==2.5; extra == 'b'"),
            ("x-1.dist-info/RECORD", "x/__init__.py,,1\nx/a.abi3.so,,"),
        ],
        &[
            ("x.egg-info/PKG-INFO", "Name: x\nVersion: 1"),
            ("x.egg-info/top_level.txt", "x"),
            ("x.egg-info/requires.txt", "torch\n[a]"),
        ],
        &[
            ("x-1.dist-info/RECORD", "x.pth,,"),
            ("x.pth", "x\nimport __editable__x; site.addsitedir('x')"),
            ("__editable__x.py", "MAPPING = {'x': 'x'}"),
        ],
        &[("/conda-meta/x.json", conda)],
        &[(
            "/pyvenv.cfg",
            "home = bin\ninclude-system-site-packages = true\nextends-environment = x",
        )],
    ];
    let extensions =
        ["extension.so", "extension.pyd", "module.so", "sparse-module.so", "plugin.so"];
    for (records, extension) in records.into_iter().flat_map(|it| extensions.map(|file| (it, file)))
    {
        for age in ["old", "new"] {
            let libraries = [
                ("x/a.abi3.so", extension.to_owned()),
                ("torch/lib/libc10.so", format!("{age}/libc10.so")),
                ("torch/lib/c10.dll", format!("{age}/c10.dll")),
                ("torch/lib/libtorch_global_deps.so", "libtorch_global_deps.so".to_owned()),
                ("nvidia/cusparse/lib/libcusparse.so.12", "libcusparse.so.12".to_owned()),
                ("nvidia/nvjitlink/lib/libnvJitLink.so.12", format!("{age}/libnvJitLink.so.12")),
            ];
            let texts = torch.iter().chain(records).map(|&(name, text)| (name, text.into()));
            let libraries =
                libraries.map(|(name, file)| (name, fixture(&format!("imports/{file}"))));
            let place =
                |name: &str| name.strip_prefix('/').map_or(format!("{SITE}/{name}"), Into::into);
            let files: Vec<_> =
                texts.chain(libraries).map(|(name, it)| (place(name), it)).collect();
            add("environment", folder(&packers::borrow(&files)));
        }
    }
}

fn add_indexes() {
    let wheel = "x-1.0+cu128-1-cp312-abi3-manylinux2014_x86_64.manylinux_2_17_x86_64-v1.whl";
    let html = format!(
        "<h1>Links for x</h1><a href='../{wheel}#sha256={}' data-requires-python='&gt;=3.9'>x</a>\
         <a data-yanked href=//you:p@other.test:8/x-2rc1-py3-none-any.whl>",
        "0".repeat(64)
    );
    let json = serde_json::json!({"files": [
        {"filename": wheel, "url": "a?b", "hashes": {}, "size": 1, "yanked": "why"},
        {"filename": "x-0.9-cp313-cp313t-win_amd64.whl", "url": "/", "requires-python": "<4"},
    ]});
    let netrc = "machine a login me password \"a b\" # c\ndefault login any".to_owned();
    let lines =
        ["x>=1,!=2.*", "x===1.0", "3.13t", "musllinux_1_2_aarch64", "http://a:b@[::1]:8/s?t"];
    for line in lines.into_iter().chain([&*wheel.replace("1.0", "3")]) {
        for rest in [&html, &json.to_string(), &netrc] {
            add("index", format!("{line}\n{rest}"));
        }
    }
}

fn add_packages(member: &[u8]) {
    let long_name = format!("lib/{}.fatbin", "long".repeat(30));
    let files = [("lib/a.fatbin", member), (&long_name, member), ("b -> lib/a.fatbin", b"")];
    let others = [packers::thin_archive(&files), packers::sparse_tar("a", member, 9000)];
    for package in packers::PACKERS.iter().map(|(_, pack)| pack(&files)).chain(others) {
        add("packages", &package);
        add("scan", &package);
    }
    let mut pax = tar::Builder::new(Vec::new());
    let records = [("path", "a"), ("GNU.sparse.size", "9000"), ("GNU.sparse.map", "512,4")];
    pax.append_pax_extensions(records.map(|(key, value)| (key, value.as_bytes()))).unwrap();
    add("packages", [pax.get_ref(), &packers::tar(&[("b", b"data")])[..]].concat());

    // An RPM in the large-file format, whose payload is not compressed.
    let number = |tag, value: &'static [u8; 4]| (tag, 4, 1, &value[..]);
    let header = packers::rpm_header(&[
        number(1028, b"\0\0\0\x04"),
        number(1030, b"\0\0\x81\xa4"),
        number(1096, b"\0\0\0\x01"),
        number(1116, b"\0\0\0\0"),
        (1117, 8, 1, b"a\0"),
        (1118, 8, 1, b"/lib/\0"),
    ]);
    let trailer = format!("070701{:096x}{:08x}TRAILER!!!\0\0\0\0", 11, 0);
    let payload = format!("07070X00000000\0\0data{trailer}");
    add("packages", packers::rpm_around(&header, payload.as_bytes()));
    add("packages", trailer);

    let layers =
        [packers::tar(&[("d/a", b"a"), ("c => d/a", b"")]), packers::tar(&[(".wh.d", b"")])];
    for image in [packers::docker_save(&layers), packers::oci_layout(&[("amd64", &layers)])] {
        add("packages", folder(&packers::borrow(&image)));
    }
}

/// The manual's examples, and the strings of the tests, spell every dialect and key.
fn add_texts() {
    let read = |path: &str| fs::read_to_string(Path::new(ROOT).join(path)).unwrap();
    for page in files_under("docs".into()) {
        for block in fs::read_to_string(page).unwrap_or_default().split("```toml\n").skip(1) {
            add("policy", block.split("```").next().unwrap());
        }
    }
    for tests in ["tests/it/policy.rs", "tests/it/init.rs"] {
        for text in read(tests).split("r#\"").skip(1) {
            add("policy", text.split("\"#").next().unwrap());
        }
    }
    add("policy", fixture("stored/schema-1/fatscope.toml"));
    add("policy", "include ld.so.conf.d/*.conf /etc/ld.so.con?\n/usr/local/lib # comment\n");
    for pasted in files_under("testdata/machines".into()) {
        add("target_lists", fs::read(pasted).unwrap());
    }
    for text in read("src/read/machine/tests.rs").split('"').skip(1).step_by(2) {
        add("target_lists", text.replace("\\n", "\n"));
    }
    for list in read("src/arch/dialect/tests.rs").split('"').skip(1).step_by(2) {
        add("target_lists", list);
        if list.contains(" -") {
            let entry = serde_json::json!({"directory": ".", "file": "a.cu", "command": list});
            add("policy", format!("[{entry},{entry}]"));
        }
    }
    add("policy", "CMAKE_CUDA_ARCHITECTURES:STRING=80;90\nCMAKE_CXX_FLAGS:STRING=-fsycl\n");
    let sources = ["demangle/tests", "demangle/stable", "inventory/cub"];
    let sources = sources.map(|file| read(&format!("src/{file}.rs"))).concat();
    for name in sources.split('"').filter(|text| text.starts_with("_Z")) {
        add("names", name);
    }
    add("names", format!("{:64}", "\x1b[2J\n::error::</script>]]>|`##[x]\u{202e}"));
    add(
        "bundles",
        "generator=x\n{.kernels\n{.k\n}.k\n}.kernels\n{.images\n{.__binary\nstart=0\nsize=2\n\
         }.__binary\n}.images\n__acpp_hcf_binary_appendixBC",
    );
}

fn main() {
    let mut options = ScanOptions::default();
    options.depth = Depth::Names;
    std::env::set_current_dir(ROOT).unwrap();
    for path in files_under("testdata".into()) {
        let inventory = fatscope::scan(&[&path], &options);
        if inventory.binaries.is_empty() {
            continue;
        }
        let bytes = fs::read(&path).unwrap();
        add("scan", &bytes);
        if path.starts_with("testdata/hip") {
            add("bundler", &bytes);
        }
        add("inventory", serde_json::to_vec(&inventory).unwrap());
        let names = inventory.binaries.iter().flat_map(|binary| binary.kernels.iter().flatten());
        names.for_each(|name| add("names", name));
        if bytes.starts_with(b"!<arch>") {
            add("packages", &bytes);
        } else {
            add_binary(&bytes);
        }
        if path.extension().is_some_and(|ending| ending == "cubin" || ending == "ptx") {
            add_streams(&bytes);
            add_blocks(&bytes);
        }
        if bytes.starts_with(b"AKS2") {
            add("bundles", [&bytes[..16], &liblzma::decode_all(&bytes[16..]).unwrap()].concat());
        }
    }
    let member = fixture("driver/mix010.fatbin");
    add_packages(&member);
    add_installers(&member);
    add_records(&member);
    add_sidecars();
    add_environments();
    add_indexes();
    add_texts();
}
