//! Bounds on what one scan will take in, so that hostile input gets a quick refusal.

/// The defaults lie well above every real package we know of.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Packages inside packages.
    pub nesting: u64,
    /// Bytes that all the packages and images of one scan may expand to.
    pub expanded_bytes: u64,
    /// How many times its own size a package or binary may expand to, past a first 256 MiB.
    pub expansion_ratio: u64,
    /// Bytes that one compressed image or bundle may expand to.
    pub image_bytes: u64,
    /// Files in all the packages and directories of one scan.
    pub members: u64,
    /// Images in one scan.
    pub images: u64,
    /// Distinct targets in one scan.
    pub targets: u64,
    /// Distinct kernel names in one binary.
    pub names: u64,
    /// Bytes in one kernel or member name.
    pub name_length: u64,
    /// Nesting in a mangled name; a deeper one is shown mangled.
    pub demangle_depth: u64,
    /// Bytes in one file that the program downloads.
    pub(crate) download_bytes: u64,
}

impl Limits {
    /// What any file may expand to, whatever `expansion_ratio` says.
    pub(crate) const FREE_EXPANSION: u64 = 256 << 20;

    /// The refusal for going past the limit that `--limit` calls `name`.
    pub(crate) fn refusal(what: impl std::fmt::Display, name: &str, value: u64) -> String {
        format!("{what}: over the limit {name}={value}; raise it with --limit {name}=N")
    }

    /// Every limit under the name that `--limit` knows it by.
    pub(crate) fn by_name(&mut self) -> [(&'static str, &mut u64); 11] {
        [
            ("nesting", &mut self.nesting),
            ("expanded-bytes", &mut self.expanded_bytes),
            ("expansion-ratio", &mut self.expansion_ratio),
            ("image-bytes", &mut self.image_bytes),
            ("members", &mut self.members),
            ("images", &mut self.images),
            ("targets", &mut self.targets),
            ("names", &mut self.names),
            ("name-length", &mut self.name_length),
            ("demangle-depth", &mut self.demangle_depth),
            ("download-bytes", &mut self.download_bytes),
        ]
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            nesting: 8,
            expanded_bytes: 256 << 30,
            expansion_ratio: 200,
            image_bytes: 8 << 30,
            members: 2_000_000,
            images: 1_000_000,
            targets: 512,
            names: 2_000_000,
            name_length: 256 << 10,
            demangle_depth: 256,
            download_bytes: 16 << 30,
        }
    }
}
