//! Reading many records in bounded memory.

use crate::filter::Condition;
use crate::store::{Cell, Row, row, weight};
use crate::{Filter, Ledger, Record, Result};

/// Pages grow and shrink to hold about this many bytes.
const PAGE_BYTES: usize = 1 << 20;
const MOST_ROWS: i64 = 1024;

/// The records that a filter chooses, in the order they were stored, read a page at a time.
///
/// It holds no lock between pages, and ends with the last record that was there when it began.
pub struct Records {
    ledger: Ledger,
    sql: String,
    condition: Condition,
    /// The numbers of the rows that are still to be read: after the first, up to the second.
    range: Option<(i64, i64)>,
    rows: i64,
    page: std::vec::IntoIter<Row>,
}

pub(crate) fn page_query(condition: &Condition) -> String {
    let (columns, condition) = (row::column_list(), &condition.sql);
    // `+` keeps SQLite from taking the index of times, after which it would sort for every page.
    let condition = condition.replace("recorded_at", "+recorded_at");
    format!(
        "SELECT {columns}, seq FROM callpact_calls WHERE {condition} AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?"
    )
}

impl Records {
    pub(crate) fn new(ledger: &Ledger, filter: &Filter, condition: Condition) -> Result<Self> {
        let times = Filter { since: filter.since, until: filter.until, ..Filter::default() }.condition()?;
        // Adding 0 keeps a database from looking for the ends along the key, past every other time.
        let ends = if times.cells.is_empty() {
            "CAST(0 AS BIGINT), MAX(seq)"
        } else {
            "MIN(seq + 0) - 1, MAX(seq + 0)"
        };
        let ends = ledger
            .store
            .query(&format!("SELECT {ends} FROM callpact_calls WHERE {}", times.sql), &times.cells)?;
        let range = ends.first().and_then(|ends| ends[0].integer().zip(ends[1].integer()));
        let sql = page_query(&condition);
        Ok(Self { ledger: ledger.clone(), sql, condition, range, rows: 4, page: Vec::new().into_iter() })
    }

    fn turn_page(&mut self, (after, last): (i64, i64)) -> Result<()> {
        let cells = [&self.condition.cells[..], &[after, last, self.rows].map(Cell::from)].concat();
        let page = self.ledger.store.query(&self.sql, &cells)?;
        if i64::try_from(page.len()) == Ok(self.rows) {
            self.range = page.last().and_then(|row| row.last()?.integer()).map(|after| (after, last));
        }
        let bytes: usize = page.iter().map(|row| weight(row)).sum();
        self.rows = if bytes > PAGE_BYTES { (self.rows / 2).max(1) } else { (self.rows * 2).min(MOST_ROWS) };
        self.page = page.into_iter();
        Ok(())
    }
}

impl Iterator for Records {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Result<Record>> {
        if self.page.len() == 0 {
            let range = self.range.take()?;
            if let Err(error) = self.turn_page(range) {
                return Some(Err(error));
            }
        }
        self.page.next().map(row::decode)
    }
}
