//! Plain tables.

use std::fmt::{self, Display};

use unicode_width::UnicodeWidthStr;

use crate::escape::one_line;

/// Columns two spaces apart, those that hold numbers set to the right. It displays with no final line end.
#[derive(Default)]
pub(crate) struct Table {
    rows: Vec<Vec<String>>,
    headed: bool,
}

impl Table {
    /// A table with a line of headings.
    pub(crate) fn new(headings: impl IntoIterator<Item = impl Display>) -> Self {
        let mut table = Self { rows: Vec::new(), headed: true };
        table.row(headings);
        table
    }

    /// Adds a row. Each cell is kept to one line.
    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl Display>) {
        self.rows.push(cells.into_iter().map(|cell| one_line(&cell.to_string()).into_owned()).collect());
    }

    fn column(&self, index: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().map(move |row| row.get(index).map_or("", String::as_str))
    }
}

fn is_numeric(cell: &str) -> bool {
    cell.chars().all(|c| c.is_ascii_digit() || matches!(c, '.' | ',' | '%' | '+' | '-'))
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns: Vec<(usize, bool)> = (0..self.rows.iter().map(Vec::len).max().unwrap_or(0))
            .map(|index| {
                let width = self.column(index).map(str::width).max().unwrap_or(0);
                (width, self.column(index).skip(self.headed.into()).all(is_numeric))
            })
            .collect();
        let lines = self.rows.iter().map(|row| {
            let cells = row.iter().zip(&columns).map(|(cell, &(width, numeric))| {
                let gap = " ".repeat(width - cell.width());
                if numeric { format!("{gap}{cell}") } else { format!("{cell}{gap}") }
            });
            cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        });
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}
