//! The README and the docs are true: their commands run, their policies parse and their links lead
//! somewhere. `UPDATE_EXAMPLES=1 cargo test --test it examples` rewrites the `console` blocks.
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::index::manual;
use crate::support::{Project, fatscope, packers, testdata};

const FENCE: &str = "```";
const HEALTHY: &str = "cuda/healthy.so";

/// The files that the examples name, each with the fixture that stands for it.
const FILES: &[(&str, &str)] = &[
    ("libx.so", HEALTHY),
    ("build/app", HEALTHY),
    ("debian/tmp/usr/lib/libx.so", "hip/healthy.so"),
    ("prefix/lib/libx.so", HEALTHY),
    ("rootfs/usr/bin/app", HEALTHY),
    ("k.o", "hip/bare.hipfb"),
    ("image.sif", "packages/gzip.sif"),
    ("issue.txt", "machines/nvidia-smi.txt"),
];

/// Wheels, each with the fixture that is its `libx.so`.
const WHEELS: &[(&str, &str)] = &[
    ("x.whl", HEALTHY),
    ("old.whl", HEALTHY),
    ("new.whl", "cuda/dropped.so"),
    ("libraries.whl", "hip/kpack/zstd/lib/libkernels.so"),
    ("device_gfx942.whl", "cuda/host-only.so"),
    ("dist/x-1.0-cp312-cp312-linux_x86_64.whl", HEALTHY),
    ("wheelhouse/solver-1.0-cp312-cp312-linux_x86_64.whl", HEALTHY),
    ("wheelhouse/solver-1.0-cp313-cp313-linux_x86_64.whl", "cuda/host-only.so"),
];

/// What is installed in `.venv`.
const DISTRIBUTIONS: &[(&str, &str, &str)] = &[
    ("attention", "0.3.1", "cuda/ptx-compute_90a.so"),
    ("solver", "2.4.0", "cuda/healthy-cuda12.so"),
    ("cudart", "12.9", "imports/libcudart.so.12"),
    ("cudart", "13.2", "imports/libcudart.so.13"),
];

/// What a recipe's own tool fills in before it runs a command.
const PLACEHOLDERS: &[(&str, &str)] = &[
    ("{wheel}", "x.whl"),
    ("$(GPU_TARGETS)", "gfx90a;gfx1100"),
    ("%(installdir)s", "prefix"),
    ("%(cuda_compute_capabilities)s", "8.0,9.0"),
    ("$(spack location --install-dir amrex)", "prefix"),
    ("docker save my-image", "cat image.tar"),
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension() == Some("md".as_ref()));
    docs.chain(
        ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md", "testdata/README.md"]
            .map(|page| root().join(page)),
    )
    .collect()
}

/// The language and the text of each of a page's code blocks.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split(FENCE).skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// A working directory, and a home, that holds whatever an example may name.
fn furnished() -> Project {
    let project = Project::new();
    let library = |fixture, pack: packers::Packer| {
        pack(&[("lib/libx.so", &fs::read(testdata(fixture)).unwrap())])
    };
    for (path, fixture) in FILES {
        project.copy(fixture, path);
    }
    for (path, fixture) in WHEELS {
        project.write(path, library(fixture, |files| packers::zip(files, packers::STORED)));
    }
    for (name, version, fixture) in DISTRIBUTIONS {
        let (site, file) =
            (".venv/lib/python3.12/site-packages", format!("{name}{version}/lib{name}.so"));
        project.write(&format!("{site}/{name}-{version}.dist-info/RECORD"), format!("{file},,\n"));
        project.copy(fixture, &format!("{site}/{file}"));
    }
    project
        .write("x.deb", library("hip/healthy.so", packers::deb))
        .write("packages/x.conda", library(HEALTHY, packers::conda))
        .write("image.tar", library(HEALTHY, packers::tar))
        .write("build/CMakeCache.txt", "CMAKE_CUDA_ARCHITECTURES:STRING=80-real;90\n")
        .write(".local/share/bash-completion/completions/fatscope", "")
        .write(".local/share/man/man1/fatscope.1", "");
    std::os::unix::fs::symlink(testdata(""), project.path().join("testdata")).unwrap();
    project
}

/// Runs a command line on a machine that seems to have an H100.
fn shell(project: &Project, line: &str) -> Output {
    let program = Path::new(env!("CARGO_BIN_EXE_fatscope")).parent().unwrap().to_owned();
    let path = [program, testdata("machines/bin/compatibility"), "/usr/bin".into(), "/bin".into()];
    let mut shell = Command::new("sh");
    shell.args(["-c", line]).current_dir(project.path());
    manual::connect(&mut shell, project.path());
    shell.env_remove("CLICOLOR_FORCE").env("PATH", std::env::join_paths(path).unwrap());
    shell.env("HOME", project.path()).envs([
        ("COLUMNS", "80"),
        ("VIRTUAL_ENV", ".venv"),
        ("GITHUB_STEP_SUMMARY", "summary.md"),
        ("TORCH_CUDA_ARCH_LIST", "8.0 9.0+PTX"),
        ("CUDAARCHS", "80-real;90"),
    ]);
    shell.output().unwrap()
}

/// A `console` block with what its commands print now.
fn replayed(project: &Project, block: &str) -> String {
    let mut text = String::new();
    for line in block.lines().filter_map(|line| line.strip_prefix("$ ")) {
        let output = shell(project, &format!("exec 2>&1; {line}"));
        text += &format!(
            "$ {line}\n{}",
            manual::as_printed(&String::from_utf8(output.stdout).unwrap())
        );
        assert_ne!(output.status.code(), Some(2), "{text}");
    }
    text
}

#[test]
fn console_blocks_show_what_the_program_prints() {
    let (mut examples, mut stale) = (0, Vec::new());
    for path in pages() {
        let page = fs::read_to_string(&path).unwrap();
        // Each step of the tutorial builds on the last.
        let shared = path.ends_with("tutorial.md").then(furnished);
        let refresh = |piece: &str| match piece.strip_prefix("console\n") {
            Some(block) => {
                examples += 1;
                let own = std::cell::LazyCell::new(furnished);
                format!("console\n{}", replayed(shared.as_ref().unwrap_or_else(|| &own), block))
            }
            None => piece.to_owned(),
        };
        let current = page.split(FENCE).map(refresh).collect::<Vec<_>>().join(FENCE);
        if current != page && std::env::var_os("UPDATE_EXAMPLES").is_some() {
            // The other tests are reading it.
            fs::write(path.with_extension("new"), current).unwrap();
            fs::rename(path.with_extension("new"), path).unwrap();
        } else if current != page {
            stale.push(path);
        }
    }
    assert!(stale.is_empty(), "run this test with UPDATE_EXAMPLES=1 to refresh {stale:#?}");
    assert!(examples >= 20);
}

/// The fatscope command that a line of a script or recipe holds, if any. What its output is piped
/// to is left off, so that the status is its own.
fn command_in(line: &str) -> Option<&str> {
    let line = line.trim().trim_start_matches("- ");
    let (before, _) = line.split_once("fatscope ").filter(|(_, rest)| !rest.starts_with('='))?;
    match before.trim_end().chars().last() {
        None => line.split(" | ").next(),
        Some('|') => Some(line),
        Some('"') => line[before.len()..].split('"').next(),
        Some(_) => None,
    }
}

#[test]
fn commands_in_scripts_and_recipes_reach_a_verdict() {
    let (mut commands, mut faults) = (0, Vec::new());
    for path in pages() {
        let mut page = fs::read_to_string(&path).unwrap().replace("\\\n", "");
        for (placeholder, value) in PLACEHOLDERS {
            page = page.replace(placeholder, value);
        }
        let is_script = |language| !["console", "text", "rust"].contains(&language);
        for (_, block) in blocks(&page).filter(|&(language, _)| is_script(language)) {
            let project = std::cell::LazyCell::new(furnished);
            for command in block.lines().filter_map(command_in) {
                let output = shell(&project, command);
                let complaint = String::from_utf8_lossy(&output.stderr);
                if !matches!(output.status.code(), Some(0 | 1)) || complaint.contains("error:") {
                    faults.push(format!("{}: {command}\n{complaint}", path.display()));
                }
                commands += 1;
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(commands >= 25);
}

#[test]
fn toml_blocks_are_policies() {
    for path in pages() {
        let page = fs::read_to_string(&path).unwrap();
        // A manifest for Cargo is the one exception.
        let is_policy = |block: &str| !block.starts_with("[dependencies]");
        for (_, block) in blocks(&page).filter(|it| it.0 == "toml" && is_policy(it.1)) {
            assert_eq!(fatscope::Policy::from_toml(block).err(), None, "{}", path.display());
        }
    }
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let (mut anchors, mut text) = (Vec::new(), String::new());
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(piece) | Event::Code(piece) => text += &piece.to_lowercase(),
            Event::End(TagEnd::Heading(_)) => {
                text.retain(|letter| letter.is_alphanumeric() || " -_".contains(letter));
                anchors.push(text.replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn relative_links_lead_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for path in pages() {
        for event in Parser::new(&fs::read_to_string(&path).unwrap()) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading =
                || anchors(&fs::read_to_string(&target).unwrap()).contains(&anchor.to_owned());
            if !(file.contains("://") || target.exists() && (anchor.is_empty() || has_heading())) {
                broken.push(format!("{}: {dest_url}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readmes_first_command_catches_the_bug() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap().replace("\\\n", "");
    let arguments =
        readme.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap();
    let output =
        fatscope().current_dir(root()).args(shlex::split(arguments).unwrap()).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8(output.stdout).unwrap().contains("libbackend.so has no code for spir64")
    );
}

/// Each `rust` block of the page is a part of this function, word for word.
#[test]
fn the_library_page_compiles_and_runs() -> Result<(), Box<dyn std::error::Error>> {
    use fatscope::{Level, Policy, Rule, Verdict};

    let policy = Policy::from_toml(r#"gpus = ["MI210", "gfx1100"]"#)?;
    let inventory = fatscope::scan(&["testdata/hip/odd-unit.so"], &policy.scan_options());
    let report = policy.check(&inventory);

    assert_eq!(report.verdict(), Verdict::Fail);
    let finding = &report.findings[0];
    assert_eq!((finding.level, finding.rule), (Level::Error, Rule::PartialTarget));
    assert_eq!(finding.target.as_deref(), Some("gfx1100"));
    assert_eq!(finding.sources[0].file, "add.hip");

    let mut sarif = Vec::new();
    report.write(&mut sarif, fatscope::ReportFormat::Sarif, &inventory)?;

    let bytes = std::fs::read("testdata/hip/healthy.so")?;
    let old = fatscope::scan_bytes("libx.so", &bytes, &fatscope::ScanOptions::default());
    for binary in &old.binaries {
        let names = binary.kernels.as_deref().unwrap_or_default();
        for image in binary.images() {
            for &kernel in image.kernels.known() {
                println!("{} {} {}", image.target, image.kind, names[kernel as usize]);
            }
        }
    }

    let losses = Policy::default().diff(&old, &inventory);
    assert_eq!(losses.findings[0].rule, Rule::LostKernel);

    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let page = fs::read_to_string(root().join("docs/library.md"))?;
    for (_, block) in blocks(&page).filter(|&(language, _)| language == "rust") {
        assert!(words(include_str!("examples.rs")).contains(&words(block)), "{block}");
    }
    Ok(())
}
