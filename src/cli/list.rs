//! `list`: shows what a scan found.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::output::{LISTING, Output, abandon, mention, prepare, publish};
use super::scanner::{Reading, Scanner};
use super::{Outcome, Status};
use crate::arch::{Selector, dialect};
use crate::inventory::Depth;
use crate::pattern::Pattern;
use crate::read::sizes::Weighing;
use crate::report::{Filter, Format, Listing, Views};

#[derive(Args)]
#[command(args_override_self = true)]
pub(super) struct List {
    /// Binaries, packages or directories; - is standard input
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    pub(super) paths: Vec<PathBuf>,
    /// Show each kernel and the targets it has
    #[arg(long)]
    pub(super) kernels: bool,
    /// Show each image
    #[arg(long)]
    pub(super) images: bool,
    /// Show what each target, source file and template costs in the package, and what could be saved
    #[arg(long)]
    pub(super) sizes: bool,
    /// Show what dropping these targets would save, and which GPUs would notice; nothing is changed
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, conflicts_with_all = ["target", "kernel"])]
    pub(super) without: Vec<String>,
    /// Show each kernel's registers, stack, spills and shared memory
    #[arg(long)]
    pub(super) resources: bool,
    /// Show the wheel variant properties that the build supports; this follows a draft, PEP 825
    #[arg(long, conflicts_with_all = ["target", "kernel"])]
    pub(super) variant_properties: bool,
    /// Show only these targets, in any spelling that --expect takes
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub(super) target: Vec<String>,
    /// Show only the kernels whose mangled or demangled name matches
    #[arg(long, value_name = "GLOB", value_parser = Pattern::new)]
    pub(super) kernel: Vec<Pattern>,
    #[command(flatten)]
    pub(super) output: Output<LISTING>,
    #[command(flatten)]
    pub(super) reading: Reading,
}

impl List {
    fn formats(&self) -> impl Iterator<Item = Format> {
        self.output.report.iter().map(|report| report.format).chain([self.output.format])
    }

    fn views(&self) -> Result<Views, String> {
        let mut without = Vec::new();
        for list in &self.without {
            let list = dialect::parse(list).map_err(|error| format!("--without: {error}"))?;
            without.extend(list.targets.into_iter().map(Selector));
        }
        let Self { kernels, images, resources, variant_properties, .. } = *self;
        let sizes = self.sizes || !without.is_empty();
        let views = Views { kernels, images, sizes, without, resources, variant_properties };
        self.refuse_what_cannot_be_shown(&views)?;
        Ok(views)
    }

    fn refuse_what_cannot_be_shown(&self, views: &Views) -> Result<(), String> {
        let is_narrowed = !(self.target.is_empty() && self.kernel.is_empty());
        let refusal = if is_narrowed && self.formats().any(|format| format == Format::Markdown) {
            "Markdown lists the GPUs that run the whole build, so it takes no --target or --kernel"
        } else if self.output.format == Format::Markdown && !views.is_overview() {
            "Markdown lists only the supported GPUs; for the other views use table, tsv or json"
        } else if !views.without.is_empty()
            && !self.formats().any(|format| matches!(format, Format::Table | Format::Json))
        {
            "--without is shown as a table or as JSON"
        } else {
            return Ok(());
        };
        Err(refusal.to_owned())
    }
}

pub(super) fn run(list: &List) -> Outcome {
    prepare(&list.output, &list.paths)?;
    let filter = Filter::new(&list.target, &list.kernel)?;
    let views = list.views()?;
    let depth =
        list.formats().map(|format| views.depth(format, &filter)).fold(filter.depth(), Depth::max);

    // What --verify decodes anyway, a saved inventory may as well hold.
    let depth = if list.reading.verify && depth == Depth::Host { Depth::Bodies } else { depth };

    let mut scanner = Scanner::new(&list.reading);
    scanner.options.resources = views.resources;
    if list.formats().any(|format| views.needs_weights(format)) {
        scanner.options.weighing = Some(Weighing { without: views.without.clone() });
    }
    scanner.options.notes_lone_argument = list.paths.len() == 1;
    let inventory = scanner.scan(&list.paths, depth);
    let listing = Listing::new(inventory, views, &filter, scanner.demangler(), list.output.all);
    let inventory = listing.inventory();
    let written =
        publish(&list.output, false, |format, out, look| listing.write(format, out, look));
    if list.output.format != Format::Table {
        mention(&inventory.problems, &listing.remarks_beside(list.output.format));
    }
    scanner.finished("write");
    let status = if inventory.problems.is_empty() { Status::Passed } else { Status::CouldNotJudge };
    abandon(listing);
    Ok(status.max(written))
}
