//! Lines for a terminal or a log. Everything written here is made plain text on the way.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::text::{line_guard, plain, wrap};
use crate::inventory::Problem;
use crate::judge::check::Level;
use crate::numbers::grouped;

pub(super) const NORMAL: Style = Style::new();
pub(super) const STRONG: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();
pub(super) const ASIDE: Style = AnsiColor::Cyan.on_default();

const NARROWEST: usize = 40;
const REMARKS_SHOWN: usize = 20;

/// How text for people is laid out.
#[derive(Clone, Copy)]
pub(crate) struct Look {
    pub(super) width: usize,
    pub(super) colour: bool,
    /// `--all`: fold nothing and shorten no name.
    pub(super) unfolded: bool,
    /// `--quiet`: only errors and the verdict.
    pub(super) is_quiet: bool,
}

impl Look {
    pub(crate) fn new(width: usize, colour: bool, unfolded: bool) -> Self {
        Self { width: width.max(NARROWEST), colour, unfolded, is_quiet: false }
    }

    pub(crate) fn quiet(self, is_quiet: bool) -> Self {
        Self { is_quiet, ..self }
    }

    /// The items to show, and the rest. A single item is never folded, since saying so takes a line.
    pub(super) fn fold<T>(self, items: &[T], most: usize) -> (&[T], &[T]) {
        items.split_at(if self.unfolded || items.len() <= most + 1 { items.len() } else { most })
    }
}

pub(super) fn level_style(level: Level) -> Style {
    match level {
        Level::Error => BAD.bold(),
        Level::Warning => DOUBTFUL.bold(),
        Level::Note => ASIDE.bold(),
    }
}

pub(super) struct Terminal<'a> {
    out: &'a mut dyn Write,
    pub(super) look: Look,
    is_in_paragraph: bool,
    owes_blank_line: bool,
}

impl<'a> Terminal<'a> {
    pub(super) fn new(out: &'a mut dyn Write, look: Look) -> Self {
        Self { out, look, is_in_paragraph: false, owes_blank_line: false }
    }

    /// Puts a blank line between what was written and whatever comes next.
    pub(super) fn paragraph(&mut self) {
        self.owes_blank_line |= std::mem::take(&mut self.is_in_paragraph);
    }

    pub(super) fn line(&mut self, style: Style, text: &str) -> io::Result<()> {
        self.spans(&[(style, text)])
    }

    pub(super) fn spans(&mut self, spans: &[(Style, &str)]) -> io::Result<()> {
        if std::mem::take(&mut self.owes_blank_line) {
            writeln!(self.out)?;
        }
        self.is_in_paragraph = true;
        let mut has_ink = false;
        for &(style, text) in spans {
            let text = plain(text);
            let guard = if has_ink { "" } else { line_guard(&text) };
            let is_blank = text.trim().is_empty();
            has_ink |= !is_blank;
            let style = if self.look.colour && !is_blank { style } else { NORMAL };
            write!(self.out, "{style}{guard}{text}{style:#}")?;
        }
        writeln!(self.out)
    }

    /// `label`, then `text` wrapped to the width with its further lines indented.
    pub(super) fn wrapped(&mut self, label: (Style, &str), text: (Style, &str)) -> io::Result<()> {
        let (margin, body) = (label.1.width(), plain(text.1));
        let indent = " ".repeat(margin);
        for (index, line) in wrap(&body, self.look.width.saturating_sub(margin)).iter().enumerate()
        {
            self.spans(&[if index == 0 { label } else { (NORMAL, &indent) }, (text.0, line)])?;
        }
        Ok(())
    }

    /// Says how many `things` were folded away, if any were.
    pub(super) fn more(&mut self, indent: usize, count: usize, things: &str) -> io::Result<()> {
        if count == 0 {
            return Ok(());
        }
        let text = format!("... and {} more {things} (--all shows them)", grouped(count));
        self.wrapped((NORMAL, &" ".repeat(indent)), (FAINT, &text))
    }

    pub(super) fn problems(&mut self, problems: &[Problem]) -> io::Result<()> {
        let (shown, folded) = self.look.fold(problems, REMARKS_SHOWN);
        shown.iter().try_for_each(|problem| self.error(&located(problem)))?;
        self.more(0, folded.len(), "that could not be read")
    }

    /// Never wrapped, so that a search of the log finds the path and the cause together.
    fn error(&mut self, message: &str) -> io::Result<()> {
        self.spans(&[(level_style(Level::Error), "error"), (NORMAL, ": "), (NORMAL, message)])
    }

    pub(super) fn notes(&mut self, notes: &[Problem]) -> io::Result<()> {
        let (shown, folded) = self.look.fold(notes, REMARKS_SHOWN / 2);
        for note in shown {
            self.wrapped((level_style(Level::Note), "note: "), (NORMAL, &located(note)))?;
        }
        self.more(0, folded.len(), "notes")
    }

    pub(super) fn excluded(&mut self, paths: &[Vec<String>]) -> io::Result<()> {
        let (shown, folded) = self.look.fold(paths, REMARKS_SHOWN / 2);
        for path in shown {
            self.spans(&[(FAINT, "excluded: "), (NORMAL, &path.join("/"))])?;
        }
        self.more(0, folded.len(), "excluded paths")
    }
}

pub(super) fn level_name(level: Level) -> &'static str {
    match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "note",
    }
}

/// `dist/x.whl/lib/bad.so: truncated`.
pub(super) fn located(remark: &Problem) -> String {
    match remark.path.join("/") {
        path if path.is_empty() => remark.message.clone(),
        path => format!("{path}: {}", remark.message),
    }
}

/// The error that ends a run. Its own line breaks are kept.
pub(crate) fn write_error(out: &mut dyn Write, message: &str, look: Look) -> io::Result<()> {
    let mut terminal = Terminal::new(out, look);
    let mut lines = message.lines();
    terminal.error(lines.next().unwrap_or_default())?;
    lines.try_for_each(|line| terminal.line(NORMAL, line))
}

pub(crate) fn write_remarks(
    out: &mut dyn Write,
    problems: &[Problem],
    notes: &[Problem],
    look: Look,
) -> io::Result<()> {
    let mut terminal = Terminal::new(out, look);
    terminal.notes(notes)?;
    terminal.problems(problems)
}
