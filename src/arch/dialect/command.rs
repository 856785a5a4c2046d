//! The targets that one compiler command asks for.

use super::{QUOTES, TargetList, gcc, item, nvcc, nvhpc, ocloc};
use crate::arch::{Target, Vendor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compiler {
    Nvcc,
    AdaptiveCpp,
    Other,
}

impl Compiler {
    /// Recognises a program by its file name, with any folder, version or `.exe`.
    pub(crate) fn named(word: &str) -> Option<Self> {
        let file = word.rsplit(['/', '\\']).next()?.to_ascii_lowercase();
        let name = file.trim_end_matches(".exe");
        let name = name.trim_end_matches(|end: char| end.is_ascii_digit() || "-.".contains(end));
        let others = "clang clang++ clang-cl amdclang amdclang++ hipcc icpx icx icx-cl dpcpp";
        match name {
            _ if word.starts_with('-') || word.contains('=') => None,
            "nvcc" => Some(Self::Nvcc),
            "acpp" | "syclcc" | "syclcc-clang" => Some(Self::AdaptiveCpp),
            _ => others.split(' ').any(|other| other == name).then_some(Self::Other),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Gencode,
    Arch,
    Code,
    OffloadArch,
    NoOffloadArch,
    SyclTargets,
    Backend,
    Devices,
    Flows,
    EasyBuild,
    GccTriples,
    GccOptions,
    Triple,
}

const OPTIONS: [(&str, Meaning); 23] = [
    ("-gencode", Meaning::Gencode),
    ("--generate-code", Meaning::Gencode),
    ("-arch", Meaning::Arch),
    ("--gpu-architecture", Meaning::Arch),
    ("-code", Meaning::Code),
    ("--gpu-code", Meaning::Code),
    ("--offload-arch", Meaning::OffloadArch),
    ("--cuda-gpu-arch", Meaning::OffloadArch),
    ("--amdgpu-target", Meaning::OffloadArch),
    ("--no-offload-arch", Meaning::NoOffloadArch),
    ("--no-cuda-gpu-arch", Meaning::NoOffloadArch),
    ("-fsycl-targets", Meaning::SyclTargets),
    ("-Xs", Meaning::Backend),
    ("-Xsycl-target-backend", Meaning::Backend),
    ("-device", Meaning::Devices),
    ("--acpp-targets", Meaning::Flows),
    ("--hipsycl-targets", Meaning::Flows),
    ("--opensycl-targets", Meaning::Flows),
    ("--cuda-compute-capabilities", Meaning::EasyBuild),
    ("--amdgcn-capabilities", Meaning::EasyBuild),
    ("-foffload", Meaning::GccTriples),
    ("-foffload-options", Meaning::GccOptions),
    ("-target", Meaning::Triple),
];

/// nvcc takes its options with one dash or two.
fn meaning(name: &str) -> Option<Meaning> {
    let bare = name.strip_prefix('-')?.trim_start_matches('-');
    let matches = |option: &str| option.trim_start_matches('-').eq_ignore_ascii_case(bare);
    OPTIONS.iter().find(|(option, _)| matches(option)).map(|&(_, meaning)| meaning)
}

/// Whether the word after `word` may be its value.
pub(super) fn takes_value(word: &str) -> bool {
    word.starts_with('-') && !word.contains('=')
}

/// Unknown options are passed over, so a misspelt one would drop its targets unnoticed.
pub(super) fn refuse_misspelt_option(words: &[String]) -> Result<(), String> {
    for word in words.iter().filter(|word| word.starts_with('-')) {
        let name = word.split('=').next().unwrap_or_default();
        let is_near =
            |option: &&str| option.len() >= 8 && strsim::damerau_levenshtein(name, option) == 1;
        let near = OPTIONS.iter().map(|(option, _)| *option).find(is_near);
        if let Some(option) = near.filter(|_| meaning(name).is_none()) {
            return Err(format!("`{name}` is not an option; did you mean `{option}`?"));
        }
    }
    Ok(())
}

/// What one command asks for.
#[derive(Debug, Default)]
pub(crate) struct Compilation {
    /// With the union of every `-fsycl-targets`, which is what was meant.
    pub(crate) list: TargetList,
    /// Those of `list` that the compiler ignores, since only the last `-fsycl-targets` counts.
    pub(crate) dropped: Vec<Target>,
    pub(crate) empty_offload_arch: bool,
    pub(crate) flows: Flows,
}

/// Where AdaptiveCpp's targets come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Flows {
    /// Another compiler runs.
    #[default]
    Unused,
    /// No option names them, so they are taken to be `generic`.
    Default,
    Named,
}

/// The options seen so far.
#[derive(Default)]
struct Options {
    list: TargetList,
    arch: Option<String>,
    codes: Vec<String>,
    offload: Vec<Target>,
    empty_offload_arch: bool,
    sycl: bool,
    sycl_targets: Vec<Vec<Target>>,
    devices: Vec<Target>,
    gcc: gcc::Offload,
    flows: Flows,
    /// The GPU that the whole source is compiled for, as in a device library.
    triple: Option<Target>,
}

impl Compilation {
    /// Reads the options that choose targets, and passes over the rest.
    pub(crate) fn read(words: &[String]) -> Result<Self, String> {
        let mut options = Options::default();
        options.read(words)?;
        let Options { mut list, offload, devices, mut sycl_targets, gcc, mut flows, .. } = options;
        // A launcher such as ccache may come first.
        let is_acpp = |word: &String| Compiler::named(word) == Some(Compiler::AdaptiveCpp);
        let mut programs = words.iter().take_while(|word| !word.starts_with('-'));
        if flows == Flows::Unused && programs.any(is_acpp) {
            flows = Flows::Default;
            list.add(item::ACPP, [Target::Generic]);
        }
        list.add(gcc::DIALECT, gcc.targets());
        if let Some(arch) = &options.arch {
            list.add("nvcc options", nvcc::architecture(arch, &options.codes.join(","))?);
        } else if !options.codes.is_empty() {
            return Err("nvcc's -code needs -arch as well".into());
        }
        if options.sycl && sycl_targets.is_empty() && offload.is_empty() && devices.is_empty() {
            sycl_targets.push(vec![Target::Spir64]);
        }
        // A bare triple gives way to the architectures that other options name for it.
        let refine = |target: &Target| {
            let of = |vendor| offload.iter().copied().filter(move |arch| arch.vendor() == vendor);
            let named: Vec<_> = match target {
                Target::Nvptx64 => of(Vendor::Nvidia).collect(),
                Target::Amdgcn => of(Vendor::Amd).collect(),
                Target::Spir64Gen => devices.clone(),
                _ => Vec::new(),
            };
            if named.is_empty() { vec![*target] } else { named }
        };
        list.add("--target", options.triple.iter().flat_map(refine));
        let meant: Vec<_> = sycl_targets.iter().flatten().flat_map(refine).collect();
        let kept: Vec<_> = sycl_targets.last().into_iter().flatten().flat_map(refine).collect();
        let mut dropped: Vec<_> = meant.iter().copied().filter(|t| !kept.contains(t)).collect();
        dropped.sort();
        dropped.dedup();
        let dialect = match dropped.is_empty() {
            true => item::SYCL,
            false => "the union of several -fsycl-targets, of which DPC++ keeps only the last",
        };
        list.add(dialect, meant.iter().copied());
        let others: Vec<_> = offload.into_iter().filter(|it| !list.targets.contains(it)).collect();
        list.add("--offload-arch", others);
        if sycl_targets.is_empty() {
            list.add("Intel devices", devices);
        }
        Ok(Self { list, dropped, empty_offload_arch: options.empty_offload_arch, flows })
    }
}

impl Options {
    fn read(&mut self, words: &[String]) -> Result<(), String> {
        let mut words = words.iter().map(|word| word.to_ascii_lowercase());
        while let Some(word) = words.next() {
            let (name, attached) =
                word.split_once('=').map_or((&*word, None), |(a, b)| (a, Some(b)));
            let Some(meaning) = meaning(name) else {
                self.read_other(name, attached, &word)?;
                continue;
            };
            // What is attached to a backend option is its triple.
            let attached = attached.filter(|_| meaning != Meaning::Backend).map(str::to_owned);
            let value = attached.or_else(|| words.next());
            let value = value.ok_or_else(|| format!("`{name}` lacks its value"))?;
            if meaning == Meaning::Backend && value == "-device" {
                // The quotes around the pair were lost on the way.
                self.apply(Meaning::Devices, &words.next().unwrap_or_default())?;
            } else {
                self.apply(meaning, value.trim_matches(QUOTES))?;
            }
        }
        Ok(())
    }

    fn read_other(&mut self, name: &str, value: Option<&str>, word: &str) -> Result<(), String> {
        match (name, value) {
            ("-fsycl", None) => self.sycl = true,
            ("arch" | "code", Some(_)) => self.apply(Meaning::Gencode, word)?,
            ("-gpu", Some(value)) => self.list.add(nvhpc::DIALECT, nvhpc::parse(value)?),
            // OpenMP's `-Xopenmp-target -march=gfx90a`; the host's has other values.
            ("-march" | "-mcpu", Some(arch))
                if arch.starts_with("sm_") || arch.starts_with("gfx") =>
            {
                self.apply(Meaning::OffloadArch, arch)?;
            }
            _ if word.starts_with("-device ") => self.apply(Meaning::Backend, word)?,
            _ => {}
        }
        Ok(())
    }

    fn apply(&mut self, meaning: Meaning, value: &str) -> Result<(), String> {
        let comma_list = |option: &str| match value.contains(';') {
            true => Err(format!("{option} separates its items with commas: `{value}`")),
            false => item::parse_list(value).map(|list| list.targets),
        };
        match meaning {
            Meaning::Gencode => self.list.add("nvcc options", nvcc::gencode(value)?),
            // Apple's compilers name the host's processor this way.
            Meaning::Arch if matches!(value, "x86_64" | "arm64") => {}
            Meaning::Arch => self.arch = Some(value.to_owned()),
            Meaning::Code => self.codes.push(value.to_owned()),
            Meaning::OffloadArch if value.is_empty() => self.empty_offload_arch = true,
            Meaning::OffloadArch => self.offload.extend(comma_list("--offload-arch")?),
            Meaning::NoOffloadArch if value == "all" => self.offload.clear(),
            Meaning::NoOffloadArch => {
                let removed = comma_list("--no-offload-arch")?;
                self.offload.retain(|arch| !removed.contains(arch));
            }
            Meaning::SyclTargets if value.is_empty() => {
                return Err("`-fsycl-targets=` is empty; was a variable unset?".into());
            }
            Meaning::SyclTargets => self.sycl_targets.push(comma_list("-fsycl-targets")?),
            Meaning::Backend => {
                self.read(&value.split_whitespace().map(str::to_owned).collect::<Vec<_>>())?;
            }
            Meaning::Devices => {
                for name in value.split(',') {
                    self.devices.push(ocloc::device(name).ok_or_else(|| ocloc::refusal(name))?);
                }
            }
            Meaning::EasyBuild if value.is_empty() => {
                return Err(
                    "EasyBuild's list of capabilities is empty; was a variable unset?".into()
                );
            }
            Meaning::EasyBuild => self.list.add("EasyBuild", item::parse_list(value)?.targets),
            Meaning::GccTriples => self.gcc.enable(value)?,
            Meaning::GccOptions => self.gcc.configure(value)?,
            Meaning::Flows => {
                self.flows = Flows::Named;
                self.list.add(item::ACPP, item::parse_list(value)?.targets);
            }
            Meaning::Triple => self.triple = Target::parse_triple(value),
        }
        Ok(())
    }
}
