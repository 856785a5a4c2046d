//! What a project promises, from a policy file, a build directory and flags.

use std::path::PathBuf;

use crate::check::{Level, Report, Request, Rule};
use crate::inventory::{Depth, Inventory};
use crate::pattern::Pattern;
use crate::target::{Driver, Gpu, dialect};

/// The options of `check` and `diff`, as typed. They override the policy file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Flags {
    pub(crate) expect: Vec<String>,
    pub(crate) gpus: Vec<String>,
    pub(crate) drivers: Vec<String>,
    pub(crate) kernels: Vec<String>,
    pub(crate) strict: bool,
    pub(crate) verify: bool,
    pub(crate) deny: Vec<Rule>,
    pub(crate) allow: Vec<Rule>,
    pub(crate) policy: Option<PathBuf>,
    pub(crate) no_policy: bool,
    pub(crate) build_dir: Option<PathBuf>,
}

pub(crate) struct Policy {
    request: Request,
    deny: Vec<Rule>,
    allow: Vec<Rule>,
    preamble: Vec<String>,
}

impl Policy {
    /// Finds and validates the policy, before anything is scanned. The error is ready to print.
    pub(crate) fn load(flags: &Flags) -> Result<Self, String> {
        let mut request = Request { strict: flags.strict, ..Request::default() };
        let mut list = dialect::TargetList::default();
        for text in &flags.expect {
            list.merge(dialect::parse(text).map_err(|error| format!("--expect: {error}"))?);
        }
        let mut preamble = Vec::new();
        if !list.targets.is_empty() {
            let names: Vec<_> = list.targets.iter().map(ToString::to_string).collect();
            preamble.push(format!("expecting {} (read as {})", names.join(", "), list.dialect()));
        }
        request.expect = list.targets;
        for text in &flags.gpus {
            request.gpus.extend(Gpu::parse_list(text).map_err(|error| format!("--gpu: {error}"))?);
        }
        for text in &flags.drivers {
            request
                .drivers
                .push(Driver::parse(text).map_err(|error| format!("--driver: {error}"))?);
        }
        for text in &flags.kernels {
            request.kernels.push(Pattern::new(text).map_err(|error| format!("--kernel: {error}"))?);
        }
        request.hollow_kernels = flags.verify || flags.deny.contains(&Rule::HollowKernel);
        Ok(Self { request, deny: flags.deny.clone(), allow: flags.allow.clone(), preamble })
    }

    /// How deep `check` must scan.
    pub(crate) fn depth(&self) -> Depth {
        if self.request.hollow_kernels { Depth::Bodies } else { Depth::Host }
    }

    /// Paths that the policy file excludes.
    pub(crate) fn exclude(&self) -> Vec<crate::pattern::Pattern> {
        Vec::new()
    }

    pub(crate) fn check(&self, inventory: &Inventory) -> Report {
        let mut report = crate::check::judge(inventory, &self.request, &|_| None);
        report.findings.retain(|finding| !self.allow.contains(&finding.rule));
        for finding in &mut report.findings {
            if self.deny.contains(&finding.rule) {
                finding.level = Level::Error;
            }
        }
        report.preamble.splice(..0, self.preamble.iter().cloned());
        report
    }

    /// Both inventories must have been read to `Depth::Names`.
    pub(crate) fn diff(&self, old: &Inventory, new: &Inventory) -> Report {
        todo!("{} {}", old.files, new.files)
    }
}

/// A commented policy that an inventory read to `Depth::Host` passes.
pub(crate) fn init(inventory: &Inventory) -> Result<String, String> {
    todo!("{}", inventory.files)
}

/// Opens a saved `list --kernels --format json`; `None` if the file is something else.
pub(crate) fn saved_inventory(path: &std::path::Path) -> Option<Result<Inventory, String>> {
    todo!("{}", path.display())
}
