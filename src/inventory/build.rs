//! What a build directory says was asked for, of CMake and of the compilers.

use crate::arch::Target;

#[derive(Clone, Debug, Default)]
pub(crate) struct Build {
    /// The path of `compile_commands.json`.
    pub(crate) commands: String,
    /// Its GPU sources. With none, there is a cache.
    pub(crate) sources: Vec<SourceFile>,
    pub(crate) cache: Option<Cache>,
    /// Names of the folders where the build system keeps objects and its own test programs.
    pub(crate) scratch: Vec<&'static str>,
}

/// Only sources of one toolchain are expected to share a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Toolchain {
    Cuda,
    Hip,
    Sycl,
}

#[derive(Clone, Debug)]
pub(crate) struct SourceFile {
    /// Relative to the working directory, if it lies under it.
    pub(crate) name: String,
    pub(crate) cmake_target: Option<String>,
    pub(crate) toolchain: Toolchain,
    /// Sorted, and empty only for the CPU alone. The error says why there is no explicit list.
    pub(crate) targets: Result<Vec<Target>, String>,
    /// Those of `targets` that a later `-fsycl-targets` replaced.
    pub(crate) dropped: Vec<Target>,
    pub(crate) empty_offload_arch: bool,
}

/// A `CMakeCache.txt`.
#[derive(Clone, Debug)]
pub(crate) struct Cache {
    pub(crate) file: String,
    /// For each vendor, the list that builds obey; then those in the compilers' flags. What CMake
    /// or a toolkit cached for want of a request is left out.
    pub(crate) lists: Vec<CachedList>,
}

#[derive(Clone, Debug)]
pub(crate) struct CachedList {
    /// `NAME=VALUE`.
    pub(crate) setting: String,
    /// The error says why it is no explicit list.
    pub(crate) targets: Result<Vec<Target>, String>,
    /// Whether it is certainly the user's, and no default of the project. Declaring a variable
    /// erases the sign that it was given with `-D`.
    pub(crate) by_user: bool,
}
