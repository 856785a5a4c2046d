//! Sizes as tables.

use std::cmp::Reverse;
use std::io;

use super::Sizes;
use super::kernels::KernelSize;
use super::savings::Way;
use crate::demangle::Demangler;
use crate::judge::support::{Effects, Without};
use crate::report::list::optional::Optional;
use crate::report::names::fitted;
use crate::report::numbers::{counted, grouped, size};
use crate::report::table::{Column, Table, cell};
use crate::report::terminal::{ASIDE, BAD, DOUBTFUL, FAINT, NORMAL, STRONG, Terminal};
use crate::report::text::{cut_path, joined, plain};

const ROWS_SHOWN: usize = 5;
const BAR: u128 = 20;
/// Two figures and their gaps, before a name.
const FIGURES_WIDTH: usize = 18;

impl Sizes<'_> {
    pub(in crate::report::list) fn write(
        &self,
        terminal: &mut Terminal,
        demangler: Demangler,
    ) -> io::Result<()> {
        self.write_targets(terminal)?;
        if let Some(without) = &self.without {
            return without.write(terminal, self.package_bytes);
        }
        self.write_sources(terminal)?;
        self.write_templates(terminal)?;
        self.write_largest_kernels(terminal, demangler)?;
        self.write_repeated_kernels(terminal, demangler)?;
        self.write_savings(terminal)
    }

    fn write_targets(&self, terminal: &mut Terminal) -> io::Result<()> {
        let totals = || self.targets.iter().map(|target| target.total);
        let is_estimated = totals().any(|total| total.cost_bytes != total.stored_bytes);
        let mut table = Optional::new([
            (Column::Text, "target", true),
            (Column::Number, "images", true),
            (Column::Number, "unpacked", totals().any(|total| total.bytes != total.stored_bytes)),
            (Column::Number, "stored", is_estimated),
            (Column::Number, "cost", true),
            (Column::Number, "share", true),
            (Column::Text, "", true),
        ]);
        let device_code = totals().map(|total| total.cost_bytes).fold(0, u64::saturating_add);
        let whole = self.package_bytes.unwrap_or(0).max(device_code);
        let largest = u128::from(totals().next().map_or(0, |total| total.cost_bytes));
        let share = |cost: u64| cell(format!("{:.1}%", cost as f64 * 100.0 / whole.max(1) as f64));
        for (target, total) in self.targets.iter().map(|it| (it.target, it.total)) {
            let bar = (u128::from(total.cost_bytes) * BAR + largest / 2) / largest.max(1);
            table.row([
                cell(target),
                cell(grouped(total.images)),
                (FAINT, size(total.bytes)),
                (FAINT, size(total.stored_bytes)),
                cell(size(total.cost_bytes)),
                share(total.cost_bytes),
                (ASIDE, "=".repeat(bar as usize)),
            ]);
        }
        if let rest @ 1.. = whole - device_code {
            let cells = ["the rest", "", "", "", &size(rest), &share(rest).1, ""];
            table.row(cells.map(|text| (FAINT, text.to_owned())));
        }
        terminal.paragraph();
        table.finish().write(terminal)?;
        if is_estimated {
            let of = self.package_bytes.map_or("the input".to_owned(), size);
            let legend = format!("cost: how much of {of} would go with the target, estimated");
            terminal.wrapped((NORMAL, ""), (FAINT, &legend))?;
        }
        Ok(())
    }

    fn write_sources(&self, terminal: &mut Terminal) -> io::Result<()> {
        if self.sources.iter().all(|source| source.source.is_none()) {
            return Ok(());
        }
        let room = name_room(terminal);
        let (shown, folded) = terminal.look.fold(&self.sources, ROWS_SHOWN);
        write_heading(terminal, "largest source files", ["cost", "images", "source"])?;
        for source in shown {
            let name = plain(source.source.unwrap_or("(not recorded)"));
            write_row(
                terminal,
                source.total.cost_bytes,
                source.total.images,
                &cut_path(&name, room),
            )?;
        }
        terminal.more(0, folded.len(), "source files")
    }

    fn write_templates(&self, terminal: &mut Terminal) -> io::Result<()> {
        if self.templates.is_empty() {
            return Ok(());
        }
        let room = name_room(terminal);
        let (shown, folded) = terminal.look.fold(&self.templates, ROWS_SHOWN);
        write_heading(terminal, "largest templates", ["cost", "kernels", "template"])?;
        for total in shown {
            write_row(terminal, total.cost_bytes, total.kernels, &fitted(&total.template, room))?;
        }
        terminal.more(0, folded.len(), "templates")
    }

    fn write_largest_kernels(
        &self,
        terminal: &mut Terminal,
        demangler: Demangler,
    ) -> io::Result<()> {
        let largest: Vec<_> = self.kernels.iter().filter(|kernel| kernel.bytes > 0).collect();
        if largest.is_empty() {
            terminal.paragraph();
            return terminal.line(NORMAL, "no kernel has a size: these images do not record any");
        }
        let title = "largest kernels, by their code for all targets, unpacked";
        write_heading(terminal, title, ["size", "targets", "kernel"])?;
        write_kernels(terminal, &largest, |kernel| (kernel.bytes, kernel.targets), demangler)
    }

    fn write_repeated_kernels(
        &self,
        terminal: &mut Terminal,
        demangler: Demangler,
    ) -> io::Result<()> {
        let mut repeated: Vec<_> = self.kernels.iter().filter(|kernel| kernel.copies > 1).collect();
        repeated.sort_by_key(|kernel| Reverse((kernel.repeated_cost_bytes, kernel.copies)));
        if repeated.is_empty() {
            terminal.paragraph();
            return terminal.line(NORMAL, "no kernel is shipped more than once for a target");
        }
        let title =
            format!("{} shipped more than once for a target", counted(repeated.len(), "kernel"));
        write_heading(terminal, &title, ["to save", "copies", "kernel"])?;
        write_kernels(terminal, &repeated, |it| (it.repeated_cost_bytes, it.copies), demangler)
    }

    fn write_savings(&self, terminal: &mut Terminal) -> io::Result<()> {
        if self.savings.is_empty() {
            return Ok(());
        }
        terminal.paragraph();
        terminal.line(STRONG, "savings that drop no GPU, each by itself")?;
        for saving in &self.savings {
            let figure = format!("{:>7}  ", size(saving.cost_bytes));
            terminal
                .wrapped((NORMAL, &figure), (NORMAL, &saving.way.describe(saving.cost_bytes)))?;
        }
        Ok(())
    }
}

impl Way {
    fn describe(&self, cost_bytes: u64) -> String {
        match self {
            Self::UnchosenImages { images, relocatable_images, targets } => {
                let copies = match *relocatable_images {
                    0 => String::new(),
                    all if all == *images => ", all of them relocatable copies".to_owned(),
                    some => format!(", {} of them relocatable copies", grouped(some)),
                };
                let (images, targets) = (counted(*images, "image"), joined(targets, " "));
                format!("{images} that no GPU would choose{copies}: {targets}")
            }
            Self::RepeatedKernels { kernels } => {
                format!("the spare copies of {}", counted(*kernels, "kernel"))
            }
            Self::CompressMode { stored_bytes, driver } => {
                let installed = match *stored_bytes {
                    same if same == cost_bytes => String::new(),
                    bytes => format!(", and {} once installed", size(bytes)),
                };
                format!("with nvcc's --compress-mode=size{installed}; it needs driver {driver}")
            }
        }
    }
}

impl Without {
    fn write(&self, terminal: &mut Terminal, package_bytes: Option<u64>) -> io::Result<()> {
        terminal.paragraph();
        if self.targets.is_empty() {
            return terminal.line(NORMAL, "no image matches --without, so nothing would change");
        }
        let left = package_bytes.map(|bytes| bytes.saturating_sub(self.cost_bytes));
        let left = left.map(|bytes| format!(", which leaves {}", size(bytes))).unwrap_or_default();
        let (targets, saved) = (joined(&self.targets, " "), size(self.cost_bytes));
        terminal
            .wrapped((NORMAL, ""), (STRONG, &format!("without {targets}: {saved} less{left}")))?;
        if self.gpus.is_empty() {
            return terminal.line(NORMAL, "no GPU would notice");
        }
        self.consequences().write(terminal)
    }

    fn consequences(&self) -> Table {
        let any = |test: fn(&Effects) -> bool| self.gpus.iter().any(|gpu| test(&gpu.change));
        let mut table = Optional::new([
            (Column::Text, "GPU", true),
            (Column::Number, "kernels", true),
            (Column::Number, "lost", true),
            (Column::Number, "fall to JIT", true),
            (Column::Number, "use another image", any(|change| change.moved > 0)),
            (Column::Number, "needs driver", any(|change| change.oldest_driver.is_some())),
        ]);
        for (gpu, change) in self.gpus.iter().map(|it| (&it.gpu, &it.change)) {
            let count = |style, count| (if count == 0 { FAINT } else { style }, grouped(count));
            table.row([
                cell(gpu.trim_start_matches("intel_gpu_")),
                cell(grouped(change.kernels)),
                count(BAD, change.lost),
                count(DOUBTFUL, change.jit),
                count(NORMAL, change.moved),
                cell(change.oldest_driver.as_deref().unwrap_or_default()),
            ]);
        }
        table.finish()
    }
}

fn name_room(terminal: &Terminal) -> usize {
    if terminal.look.unfolded { usize::MAX } else { terminal.look.width - FIGURES_WIDTH }
}

fn write_heading(terminal: &mut Terminal, title: &str, columns: [&str; 3]) -> io::Result<()> {
    let [bytes, count, name] = columns;
    terminal.paragraph();
    terminal.wrapped((NORMAL, ""), (STRONG, title))?;
    terminal.line(FAINT, &format!("{bytes:>7}  {count:>7}  {name}"))
}

fn write_row(terminal: &mut Terminal, bytes: u64, count: usize, name: &str) -> io::Result<()> {
    terminal.line(NORMAL, &format!("{:>7}  {:>7}  {name}", size(bytes), grouped(count)))
}

fn write_kernels(
    terminal: &mut Terminal,
    kernels: &[&KernelSize],
    figures: impl Fn(&KernelSize) -> (u64, usize),
    demangler: Demangler,
) -> io::Result<()> {
    let room = name_room(terminal);
    let (shown, folded) = terminal.look.fold(kernels, ROWS_SHOWN);
    for batch in shown.chunks(Demangler::BATCH) {
        let names: Vec<_> = batch.iter().map(|kernel| kernel.name).collect();
        for (kernel, name) in batch.iter().zip(demangler.map(&names, |_, name| fitted(name, room)))
        {
            let (bytes, count) = figures(kernel);
            write_row(terminal, bytes, count, &name)?;
        }
    }
    terminal.more(0, folded.len(), "kernels")
}
