//! The GPU sources of a `compile_commands.json`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::arch::dialect::{self, Compilation, Compiler, Flows};
use crate::arch::{Target, Vendor};
use crate::inventory::{SourceFile, Toolchain};
use crate::text_file::read_text;

/// Response files that one command may read, which also ends a loop of them.
const MAX_RESPONSE_FILES: usize = 64;

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// `flows` is what AdaptiveCpp was configured to build where a command names nothing.
pub(super) fn read(path: &Path, flows: Option<&[Target]>) -> Result<Vec<SourceFile>, String> {
    let entries: Vec<Entry> = serde_json::from_str(&read_text(path, 1 << 30)?)
        .map_err(|error| format!("{} is not a compilation database: {error}", path.display()))?;
    let here = std::env::current_dir().unwrap_or_default();
    let home = path.parent().unwrap_or(path);
    let mut sources = Vec::new();
    for entry in entries {
        let file = entry.directory.join(&entry.file);
        let name = file.strip_prefix(&here).unwrap_or(&file).display().to_string();
        // A build directory that was moved, or mounted elsewhere, still holds its response files.
        let folder = Some(home.join(&entry.directory)).filter(|folder| folder.is_dir());
        let words = match (entry.arguments, &entry.command) {
            (Some(arguments), _) => Ok(arguments),
            (None, Some(command)) => dialect::words(command),
            (None, None) => Err("the entry has neither `command` nor `arguments`".to_owned()),
        };
        let words = words.map_err(|error| format!("{}: {name}: {error}", path.display()))?;
        let command = expand(words, folder.as_deref().unwrap_or(home));
        sources.extend(source_file(name, command, flows));
    }
    Ok(sources)
}

/// A command with its response files read in, and the first that could not be.
struct Command {
    words: Vec<String>,
    unread: Option<String>,
}

fn expand(mut pending: Vec<String>, folder: &Path) -> Command {
    let mut command = Command { words: Vec::new(), unread: None };
    let mut files_read = 0;
    pending.reverse();
    while let Some(word) = pending.pop() {
        let files = match word.split_once('=') {
            Some(("--options-file" | "-optf", files)) => files.to_owned(),
            _ if word == "--options-file" || word == "-optf" => pending.pop().unwrap_or_default(),
            _ if word.starts_with('@') => word[1..].to_owned(),
            _ => {
                command.words.push(word);
                continue;
            }
        };
        for file in files.rsplit(',').map(|file| folder.join(file)) {
            files_read += 1;
            let text = match file.is_file() {
                true if files_read <= MAX_RESPONSE_FILES => read_text(&file, 16 << 20),
                true => Err(format!("{} is one response file too many", file.display())),
                false => Err(format!("its response file {} is missing", file.display())),
            };
            match text.and_then(|text| dialect::words(&text)) {
                Ok(words) => pending.extend(words.into_iter().rev()),
                Err(error) => command.unread = command.unread.or(Some(error)),
            }
        }
    }
    command
}

/// `None` for a host source.
fn source_file(name: String, command: Command, flows: Option<&[Target]>) -> Option<SourceFile> {
    let Command { words, unread } = command;
    let compilation = Compilation::read(&words);
    let read = compilation.as_ref().ok();
    let first = read.and_then(|read| read.list.targets.first());
    let toolchain = match read {
        Some(read) if read.flows != Flows::Unused => Toolchain::Sycl,
        _ => toolchain(&name, &words, first.map(|target| target.vendor()))?,
    };
    let dropped = read.map(|read| read.dropped.clone()).unwrap_or_default();
    let empty_offload_arch = read.is_some_and(|read| read.empty_offload_arch);
    let targets = compilation.and_then(|read| match (read.list.targets, flows) {
        (_, Some(flows)) if read.flows == Flows::Default => Ok(flows.to_vec()),
        (targets, _) if !targets.is_empty() || read.flows == Flows::Named => {
            Ok(once_linked(targets))
        }
        _ if empty_offload_arch => Err("`--offload-arch=` is empty; was a variable unset?".into()),
        _ => Err(unread.unwrap_or("no option names a target; pass --expect".into())),
    });
    let cmake_target = cmake_target(&words);
    Some(SourceFile { name, cmake_target, toolchain, targets, dropped, empty_offload_arch })
}

/// CMake writes each object under `CMakeFiles/TARGET.dir/`.
fn cmake_target(words: &[String]) -> Option<String> {
    let output =
        words.windows(2).find(|pair| pair[0] == "-o").map(|pair| pair[1].replace('\\', "/"))?;
    Some(output.split_once("CMakeFiles/")?.1.split_once(".dir/")?.0.to_owned())
}

fn toolchain(file: &str, words: &[String], vendor: Option<Vendor>) -> Option<Toolchain> {
    let has = |start: &str| words.iter().any(|word| word.starts_with(start));
    let language = |name: &str| {
        file.rsplit('.').next() == Some(name)
            || words.windows(2).any(|pair| pair[0] == "-x" && pair[1] == name)
    };
    let is_nvcc = words.iter().take(3).any(|word| Compiler::named(word) == Some(Compiler::Nvcc));
    match vendor {
        _ if words.iter().any(|word| word == "-fsycl") || has("-fsycl-targets") => {
            Some(Toolchain::Sycl)
        }
        Some(Vendor::Nvidia) => Some(Toolchain::Cuda),
        Some(Vendor::Amd) => Some(Toolchain::Hip),
        Some(_) => Some(Toolchain::Sycl),
        None if !is_nvcc && language("hip") => Some(Toolchain::Hip),
        None if language("cu") || language("cuda") => Some(Toolchain::Cuda),
        None => (has("--offload-arch") || has("--amdgpu-target")).then_some(Toolchain::Hip),
    }
}

/// The device link turns `lto_90` into the cubin that ships.
fn once_linked(mut targets: Vec<Target>) -> Vec<Target> {
    for target in &mut targets {
        if let Target::Lto(arch) = *target {
            *target = Target::Sm(arch);
        }
    }
    targets.sort();
    targets.dedup();
    targets
}
