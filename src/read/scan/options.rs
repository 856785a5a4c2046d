//! What a scan is told, and what it tells while it runs.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::arch::Target;
use crate::inventory::{Depth, Image};
use crate::limits::Limits;
use crate::pattern::Pattern;
use crate::read::package::Root;
use crate::read::sizes::Weighing;

/// How to scan. Start from [`ScanOptions::default`], which reads everything on every core.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ScanOptions {
    pub depth: Depth,
    /// Decode every image and sidecar file in full, and check its sizes and checksums, as
    /// [`Depth::Bodies`] always does.
    pub verify: bool,
    /// Add the libraries that the inputs load, found as the dynamic loader would find them.
    pub with_libs: bool,
    /// The number of threads; 0 means one per core.
    pub jobs: usize,
    pub limits: Limits,
    /// Further inputs that supply libraries and sidecars, and are not judged.
    pub dependencies: Vec<std::path::PathBuf>,
    /// The caller reports the libraries that `with_libs` does not find, so they are no problem.
    pub(crate) quiet_about_missing_libs: bool,
    /// The only input is no problem if it is neither a binary nor a package. Nothing else could pass
    /// in its place, so "no device code" is the whole answer.
    pub(crate) notes_lone_argument: bool,
    pub(crate) exclude: Vec<Pattern>,
    pub(crate) root: Root,
    /// The GPU architectures that will be asked about; empty for all. Images that none of them
    /// would load are read only as far as could change a verdict on these.
    pub(crate) only_for: Vec<Target>,
    /// Read each kernel's registers, stack and shared memory. Needs `Depth::Bodies`.
    pub(crate) resources: bool,
    pub(crate) weighing: Option<Weighing>,
    pub(crate) sink: Option<Arc<dyn ImageSink>>,
    pub(crate) progress: Arc<Progress>,
}

impl ScanOptions {
    /// As the readers take them: `verify` then covers whatever `only_for` does not spare.
    pub(super) fn settled(&self) -> Self {
        Self {
            verify: self.verify || self.depth == Depth::Bodies || self.sink.is_some(),
            only_for: if self.verify { Vec::new() } else { self.only_for.clone() },
            ..self.clone()
        }
    }
}

/// Receives decompressed images while their package is still open. Called in any order.
pub(crate) trait ImageSink: Send + Sync {
    fn wants(&self, target: Target) -> bool;
    /// Returns the number to record as the image's `ticket`, or the problem to report.
    fn keep(&self, image: &Image, bytes: &[u8]) -> Result<u32, String>;
}

/// Counters that another thread may watch. Times are nanoseconds, summed over threads.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub(crate) files: AtomicU64,
    /// Bytes of the files that were opened as binaries.
    pub(crate) binary_bytes: AtomicU64,
    pub(crate) images: AtomicU64,
    /// Bytes that came out of package and image decoders; set when the scan ends.
    pub(crate) expanded_bytes: AtomicU64,
    /// Wall time of the whole walk, of which the rest are parts.
    pub(crate) walk_time: AtomicU64,
    /// Finding units in host files.
    pub(crate) locate_time: AtomicU64,
    /// Decompressing and reading images.
    pub(crate) decode_time: AtomicU64,
    /// Finding the kernels that host code asks for.
    pub(crate) host_time: AtomicU64,
}

impl Progress {
    /// Runs `work`, and adds the time it took to `total`.
    pub(super) fn time<T>(total: &AtomicU64, work: impl FnOnce() -> T) -> T {
        let start = std::time::Instant::now();
        let result = work();
        total.fetch_add(start.elapsed().as_nanos() as u64, std::sync::atomic::Ordering::Relaxed);
        result
    }
}
