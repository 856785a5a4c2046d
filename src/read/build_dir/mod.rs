//! Reads what a build directory says was asked for.

mod cache;
mod compile_commands;

use std::path::Path;

use crate::inventory::{Build, Cache};
use crate::text_file::read_text;

const COMMANDS: &str = "compile_commands.json";
const CACHE: &str = "CMakeCache.txt";

/// `given` is the directory, or one of its two files.
pub(crate) fn read(given: &Path) -> Result<Build, String> {
    let names_file = given.is_file() && (given.ends_with(COMMANDS) || given.ends_with(CACHE));
    let folder = given.parent().filter(|_| names_file).unwrap_or(given);
    let (commands, cache) = (folder.join(COMMANDS), folder.join(CACHE));
    let cache = cache.is_file().then(|| read_cache(&cache)).transpose()?;
    let flows = cache.as_ref().and_then(cache::adaptivecpp_targets);
    let sources =
        commands.is_file().then(|| compile_commands::read(&commands, flows)).transpose()?;
    let commands = commands.display().to_string();
    match (&sources, &cache) {
        (None, None) => {
            return Err(format!(
                "{} is not a folder with {COMMANDS} or {CACHE}; CMake writes the first with \
                 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                given.display()
            ));
        }
        (Some(sources), None) if sources.is_empty() => {
            return Err(format!("{commands} compiles no GPU code"));
        }
        _ => {}
    }
    let mut scratch = vec!["CMakeFiles"];
    if folder.join("meson-private").is_dir() {
        scratch.extend(["meson-private", "*.p"]);
    }
    Ok(Build { commands, sources: sources.unwrap_or_default(), cache, scratch })
}

/// `given` is a `CMakeCache.txt`, or its folder.
pub(crate) fn read_cache(given: &Path) -> Result<Cache, String> {
    let path = if given.is_dir() { &given.join(CACHE) } else { given };
    let lists = cache::lists(&read_text(path, 64 << 20)?);
    Ok(Cache { file: path.display().to_string(), lists })
}
