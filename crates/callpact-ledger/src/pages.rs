//! Reading many records in bounded memory.

use crate::filter::Condition;
use crate::reader::Reader;
use crate::store::{Cell, Row, row, weight};
use crate::{Filter, Ledger, Record, Result};

/// Pages grow and shrink to hold about this many bytes.
const PAGE_BYTES: usize = 1 << 20;
const MOST_ROWS: i64 = 1024;

/// The rows that a filter chooses, in the order they were stored, a page at a time. Each ends with its number.
///
/// It holds no lock between pages, and ends with the last row that was there when it began.
pub(crate) struct Pages {
    ledger: Ledger,
    sql: String,
    condition: Condition,
    /// The numbers of the rows that are still to be read: after the first, up to the second.
    range: Option<(i64, i64)>,
    rows: i64,
}

/// The records that a filter chooses, in the order they were stored, read a page at a time.
///
/// It holds no lock between pages, and ends with the last record that was there when it began.
pub struct Records {
    pages: Pages,
    reader: Reader,
    page: std::vec::IntoIter<Row>,
}

fn page_query(columns: &str, condition: &Condition) -> String {
    // `+` keeps SQLite from taking the index of times, after which it would sort for every page.
    let condition = condition.sql.replace("recorded_at", "+recorded_at");
    format!(
        "SELECT {columns}, seq FROM callpact_calls WHERE {condition} AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?"
    )
}

/// The numbers between which the rows of a span of time lie.
fn range_query(times: &Condition) -> String {
    // Adding 0 keeps a database from looking for the ends along the key, past every other time.
    let ends =
        if times.cells.is_empty() { "CAST(0 AS BIGINT), MAX(seq)" } else { "MIN(seq + 0) - 1, MAX(seq + 0)" };
    format!("SELECT {ends} FROM callpact_calls WHERE {}", times.sql)
}

impl Pages {
    pub(crate) fn new(ledger: &Ledger, filter: &Filter, condition: Condition, columns: &str) -> Result<Self> {
        let times = Filter { since: filter.since, until: filter.until, ..Filter::default() }.condition()?;
        let ends = ledger.store.query(&range_query(&times), &times.cells)?;
        let range = ends.first().and_then(|ends| ends[0].integer().zip(ends[1].integer()));
        Ok(Self { ledger: ledger.clone(), sql: page_query(columns, &condition), condition, range, rows: 4 })
    }

    fn read(&mut self, (after, last): (i64, i64)) -> Result<Vec<Row>> {
        let cells = [&self.condition.cells[..], &[after, last, self.rows].map(Cell::from)].concat();
        let page = self.ledger.store.query(&self.sql, &cells)?;
        if i64::try_from(page.len()) == Ok(self.rows) {
            self.range = page.last().and_then(|row| row.last()?.integer()).map(|after| (after, last));
        }
        let bytes: usize = page.iter().map(|row| weight(row)).sum();
        self.rows = if bytes > PAGE_BYTES { (self.rows / 2).max(1) } else { (self.rows * 2).min(MOST_ROWS) };
        Ok(page)
    }
}

impl Iterator for Pages {
    type Item = Result<Vec<Row>>;

    fn next(&mut self) -> Option<Self::Item> {
        let range = self.range.take()?;
        Some(self.read(range))
    }
}

impl Records {
    pub(crate) fn new(
        ledger: &Ledger,
        filter: &Filter,
        condition: Condition,
        reader: Reader,
    ) -> Result<Self> {
        let pages = Pages::new(ledger, filter, condition, &row::column_list())?;
        Ok(Self { pages, reader, page: Vec::new().into_iter() })
    }

    /// The next record, with the number of its row.
    pub(crate) fn next_numbered(&mut self) -> Option<Result<(i64, Record)>> {
        if self.page.len() == 0 {
            match self.pages.next()? {
                Ok(page) => self.page = page.into_iter(),
                Err(error) => return Some(Err(error)),
            }
        }
        let cells = self.page.next()?;
        let seq = cells.last().and_then(Cell::integer).unwrap_or_default();
        Some(row::decode(cells).and_then(|stored| self.reader.read(stored)).map(|record| (seq, record)))
    }
}

impl Iterator for Records {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Result<Record>> {
        Some(self.next_numbered()?.map(|(_, record)| record))
    }
}

#[cfg(test)]
mod tests {
    use callpact_testkit::on_both_stores;

    use super::*;
    use crate::State;

    /// 20,000 rows, of which one in a hundred is in review and another has a rare name.
    const FILL: &str = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 20000) \
        INSERT INTO callpact_calls (request_id, name, recorded_at, state, masked, digest, text_bytes, history) \
        SELECT CAST(n AS TEXT), CASE n % 100 WHEN 1 THEN 'rare' ELSE 'usual' END, n, \
        CASE n % 100 WHEN 2 THEN 'manual_review' ELSE 'migrated' END, 0, '', 0, '[]' FROM numbers";

    #[test]
    fn a_page_is_read_through_an_index_and_never_by_a_scan() {
        on_both_stores(|place| {
            let ledger = Ledger::open(&place.location).unwrap();
            ledger.store.query(FILL, &[]).unwrap();
            let explain = if place.is_postgres() { "EXPLAIN" } else { "EXPLAIN QUERY PLAN" };
            if place.is_postgres() {
                place.psql("ANALYZE callpact_calls");
            }
            let plan = |sql: &str, cells: &[Cell]| {
                format!("{:?}", ledger.store.query(&format!("{explain} {sql}"), cells).unwrap())
            };
            let recent = Filter { since: Some(crate::Time::from_unix_millis(19_900)), ..Filter::default() };
            let key = if place.is_postgres() { "callpact_calls_pkey" } else { "PRIMARY KEY" };
            for (filter, index) in [
                (Filter::default(), key),
                (recent.clone(), key),
                (Filter { name: Some("rare".into()), ..Filter::default() }, "callpact_calls_by_name"),
                (
                    Filter { state: Some(State::ManualReview), ..Filter::default() },
                    "callpact_calls_in_review",
                ),
            ] {
                let pages = ledger.records(&filter).unwrap().pages;
                let (after, last) = pages.range.unwrap();
                let plan = plan(
                    &pages.sql,
                    &[&pages.condition.cells[..], &[after, last, 50].map(Cell::from)].concat(),
                );
                assert!(
                    plan.contains(index) && !["SCAN", "Seq Scan", "TEMP"].iter().any(|it| plan.contains(it)),
                    "{plan}"
                );
            }
            let times = recent.condition().unwrap();
            assert!(plan(&range_query(&times), &times.cells).contains("callpact_calls_by_time"));
            assert_eq!(ledger.records(&recent).unwrap().pages.range, Some((19_899, 20_000)));
        });
    }
}
