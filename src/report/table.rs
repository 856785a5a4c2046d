//! Borderless tables that fit the terminal.

use std::collections::HashMap;
use std::io;

use anstyle::Style;
use comfy_table::{CellAlignment, ContentLineStyle, TableStyle};
use unicode_width::UnicodeWidthStr;

use super::terminal::{FAINT, NORMAL, STRONG, Terminal};
use super::text::{cut, cut_path, plain};

const GAP: &str = "  ";
/// Marks where comfy-table ends a cell, so that cells can be coloured. Plain text never holds it.
const CELL_END: char = '\u{1f}';
const NARROWEST_PATH: usize = 20;
/// With less room, too little would be left of a file's name.
const ROOM_TO_CUT_NAMES: usize = 30;
/// Keeps every cell on one line, since comfy-table counts widths in 16 bits.
const WIDEST_CELL: usize = 4096;
/// The room that a continuation needs to start under the second column.
const ROOM_TO_CONTINUE: usize = 45;

pub(super) type Cell = (Style, String);

pub(super) fn cell(text: impl ToString) -> Cell {
    (NORMAL, text.to_string())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    /// The first column only: it takes the room that the others leave.
    Path,
    Text,
    Number,
}

enum Line {
    Cells(Vec<Cell>),
    /// A line that spans the table.
    Heading(Style, String),
    /// Wrapped text that belongs to the row above.
    Continuation(String),
}

pub(super) struct Table {
    columns: Vec<Column>,
    lines: Vec<Line>,
}

impl Table {
    pub(super) fn new(columns: &[(Column, &str)]) -> Self {
        let mut table =
            Self { columns: columns.iter().map(|column| column.0).collect(), lines: Vec::new() };
        table.row(columns.iter().map(|column| (FAINT, column.1.to_owned())));
        table
    }

    pub(super) fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let cells = cells.into_iter();
        let cells =
            cells.map(|(style, text)| (style, cut(&plain(&text), WIDEST_CELL).into_owned()));
        self.lines.push(Line::Cells(cells.collect()));
    }

    pub(super) fn heading(&mut self, text: &str) {
        self.lines.push(Line::Heading(STRONG, text.to_owned()));
    }

    pub(super) fn continuation(&mut self, text: String) {
        self.lines.push(Line::Continuation(text));
    }

    /// Whether it fits with its paths no more than shortened.
    pub(super) fn fits(&self, width: usize) -> bool {
        self.width_of(0).min(NARROWEST_PATH) + self.width_after_first() <= width
    }

    fn rows(&self) -> impl Iterator<Item = &Vec<Cell>> {
        self.lines.iter().filter_map(|line| match line {
            Line::Cells(cells) => Some(cells),
            Line::Heading(..) | Line::Continuation(_) => None,
        })
    }

    fn width_of(&self, column: usize) -> usize {
        self.rows().map(|cells| cells[column].1.width()).max().unwrap_or(0)
    }

    fn width_after_first(&self) -> usize {
        (1..self.columns.len()).map(|column| GAP.len() + self.width_of(column)).sum()
    }

    /// Shortens long paths. Those that would become too short, or alike, get a line of their own.
    fn fit_paths(&mut self, room: usize, may_shorten: bool) {
        let mut originals = HashMap::new();
        let stay_distinct = self
            .rows()
            .map(|cells| &cells[0].1)
            .all(|path| *originals.entry(cut_path(path, room)).or_insert(path) == path);
        let shortens = may_shorten && stay_distinct;
        for mut line in std::mem::take(&mut self.lines) {
            if let Line::Cells(cells) = &mut line
                && let (style, path) = &mut cells[0]
                && path.width() > room
            {
                let short = cut_path(path, room);
                let keeps_its_name = path.ends_with(short.trim_start_matches('.'));
                if shortens && (keeps_its_name || room >= ROOM_TO_CUT_NAMES) {
                    *path = short.into_owned();
                } else {
                    self.lines.push(Line::Heading(*style, std::mem::take(path)));
                }
            }
            self.lines.push(line);
        }
    }

    pub(super) fn write(mut self, terminal: &mut Terminal) -> io::Result<()> {
        let look = terminal.look;
        if self.columns[0] == Column::Path {
            let room = look.width.saturating_sub(self.width_after_first());
            let title = self.rows().next().map_or(0, |titles| titles[0].1.width());
            self.fit_paths(room.max(title), !look.unfolded);
        }
        let second_column = self.width_of(0) + GAP.len();
        let has_room = look.width >= second_column + ROOM_TO_CONTINUE;
        let indent = " ".repeat(if has_room { second_column } else { 4 });
        let layout = self.layout();
        let mut laid_out = layout.lines();
        for line in &self.lines {
            match line {
                Line::Heading(style, text) => terminal.line(*style, text)?,
                Line::Continuation(text) => terminal.wrapped((NORMAL, &indent), (NORMAL, text))?,
                Line::Cells(cells) => {
                    let text = laid_out.next().unwrap_or_default();
                    let padded = text.trim_end_matches([' ', CELL_END]).split(CELL_END);
                    let spans = cells
                        .iter()
                        .zip(padded)
                        .flat_map(|(cell, text)| [(NORMAL, GAP), (cell.0, text)]);
                    terminal.spans(&spans.skip(1).collect::<Vec<_>>())?;
                }
            }
        }
        Ok(())
    }

    fn layout(&self) -> comfy_table::Table {
        let mut layout = comfy_table::Table::new();
        layout.load_style(
            TableStyle::new().content_lines(ContentLineStyle::none().junction(CELL_END)),
        );
        layout.add_rows(self.rows().map(|cells| cells.iter().map(|cell| &cell.1)));
        for (column, kind) in layout.column_iter_mut().zip(&self.columns) {
            column.set_padding((0, 0));
            if *kind == Column::Number {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        layout
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Look;

    fn rendered(paths: &[&str]) -> String {
        let mut table = Table::new(&[(Column::Path, "binary"), (Column::Number, "a wide heading")]);
        paths.iter().for_each(|path| table.row([cell(path), cell(1)]));
        let mut out = Vec::new();
        table.write(&mut Terminal::new(&mut out, Look::new(40, false, false))).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn paths_are_shortened_only_while_they_stay_distinct() {
        insta::assert_snapshot!(rendered(&["cu12/a/long/way/down/libone.so", "名前.so"]), @r"
        binary                  a wide heading
        .../way/down/libone.so               1
        名前.so                              1
        ");
        insta::assert_snapshot!(rendered(&["cu12/a/long/way/down/libone.so", "cu13/a/long/way/down/libone.so"]), @r"
        binary  a wide heading
        cu12/a/long/way/down/libone.so
                             1
        cu13/a/long/way/down/libone.so
                             1
        ");
    }
}
