//! A record as a row of `callpact_calls`.

use std::fmt::Write;

use callpact::Value;
use callpact::json::write_string;

use super::{Cell, Driver, Row};
use crate::call::STORED_DEPTH;
use crate::{ErrorKind, Labels, Record, Result, Time, Transition, Versioned};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Integer,
    Text,
    Bytes,
}

/// The columns in the order of [`encode`] and [`decode`]. The request id is the first.
pub(super) const COLUMNS: [(&str, Kind); 33] = [
    ("request_id", Kind::Text),
    ("name", Kind::Text),
    ("fingerprint", Kind::Text),
    ("schema_version", Kind::Integer),
    ("prompt_version", Kind::Text),
    ("model", Kind::Text),
    ("code_version", Kind::Text),
    ("stop", Kind::Text),
    ("recorded_at", Kind::Integer),
    ("masked", Kind::Integer),
    ("digest", Kind::Text),
    ("text_bytes", Kind::Integer),
    ("text", Kind::Text),
    ("request", Kind::Text),
    ("value", Kind::Text),
    ("repairs", Kind::Text),
    ("errors", Kind::Text),
    ("target", Kind::Text),
    ("server", Kind::Text),
    ("labels", Kind::Text),
    ("retry_of", Kind::Text),
    ("sealed", Kind::Bytes),
    ("state", Kind::Text),
    ("corrected_by", Kind::Text),
    ("sealed_correction", Kind::Bytes),
    ("judged_by", Kind::Text),
    ("correction_check", Kind::Text),
    ("correction_version", Kind::Integer),
    ("correction", Kind::Text),
    ("migrated_version", Kind::Integer),
    ("migrated", Kind::Text),
    ("decisions", Kind::Text),
    ("history", Kind::Text),
];

/// The columns by which a call is counted. They are written after the others, and are no part of a record.
pub(super) const COUNTED_BY: [(&str, Kind); 2] = [("profile", Kind::Integer), ("label_ids", Kind::Text)];

pub(crate) const NAME: usize = 1;
pub(super) const RECORDED_AT: usize = 8;
pub(crate) const DIGEST: usize = 10;
pub(crate) const TEXT_BYTES: usize = 11;
pub(crate) const TEXT: usize = 12;
pub(super) const STATE: usize = 22;
pub(super) const CORRECTION: usize = 28;
pub(super) const PROFILE: usize = COLUMNS.len();
pub(super) const LABEL_IDS: usize = PROFILE + 1;
/// The columns before this one are the original call, and are never written again.
const FIRST_CHANGING: usize = STATE;

pub(crate) fn column_list() -> String {
    COLUMNS.map(|(name, _)| name).join(", ")
}

/// The same list with nulls for what no judgement depends on. The request alone is often most of a row.
pub(crate) fn columns_to_judge() -> String {
    const UNREAD: [&str; 6] = ["prompt_version", "model", "code_version", "request", "retry_of", "history"];
    COLUMNS.map(|(name, _)| if UNREAD.contains(&name) { "CAST(NULL AS TEXT)" } else { name }).join(", ")
}

/// Every column that an insertion writes.
pub(super) fn inserted_columns() -> impl Iterator<Item = (&'static str, Kind)> {
    COLUMNS.into_iter().chain(COUNTED_BY)
}

/// The cell of an inserted column, which is null in a row that is not counted.
pub(super) fn inserted_cell(row: &[Cell], index: usize) -> &Cell {
    row.get(index).unwrap_or(&Cell::Null)
}

fn written(write: impl FnOnce(&mut String)) -> Cell {
    let mut text = String::with_capacity(192);
    write(&mut text);
    Cell::Text(text)
}

fn json(value: Option<&Value>) -> Cell {
    value.map_or(Cell::Null, |value| written(|out| value.write(out)))
}

fn joined<T>(
    [open, close]: [char; 2],
    items: impl ExactSizeIterator<Item = T>,
    write: impl Fn(T, &mut String),
) -> Cell {
    if items.len() == 0 {
        return Cell::Null;
    }
    written(|out| {
        for (index, item) in items.enumerate() {
            out.push(if index == 0 { open } else { ',' });
            write(item, out);
        }
        out.push(close);
    })
}

/// Writes one member of the column `labels`. A filter looks for these very bytes.
pub(crate) fn write_label(name: &str, value: &str, out: &mut String) {
    write_string(name, out);
    out.push(':');
    write_string(value, out);
}

pub(crate) fn encode(record: &Record) -> Row {
    let version = |it: &Option<Versioned>| Cell::from(it.as_ref().and_then(|it| it.version));
    let value = |it: &Option<Versioned>| json(it.as_ref().map(|it| &it.value));
    vec![
        record.request_id.as_str().into(),
        record.name.as_str().into(),
        record.fingerprint.as_deref().into(),
        record.schema_version.into(),
        record.prompt_version.as_deref().into(),
        record.model.as_deref().into(),
        record.code_version.as_deref().into(),
        record.stop.as_deref().into(),
        record.time.into(),
        i64::from(record.masked).into(),
        record.digest.as_str().into(),
        record.text_bytes.cast_signed().into(),
        // As a JSON string, because PostgreSQL's text cannot hold a NUL.
        record.text.as_deref().map_or(Cell::Null, |text| written(|out| write_string(text, out))),
        json(record.request.as_ref()),
        json(record.value.as_ref()),
        joined(['[', ']'], record.repairs.iter(), Value::write),
        joined(['[', ']'], record.errors.iter(), Value::write),
        record.target.as_deref().into(),
        record.server.as_deref().into(),
        joined(['{', '}'], record.labels.iter(), |(name, value), out| write_label(name, value, out)),
        record.retry_of.as_deref().into(),
        record.sealed.as_deref().into(),
        record.state.as_str().into(),
        record.corrected_by.as_deref().into(),
        record.sealed_correction.as_deref().into(),
        json(record.judged_by.as_ref()),
        json(record.correction_check.as_ref()),
        version(&record.correction),
        value(&record.correction),
        version(&record.migrated),
        value(&record.migrated),
        joined(['{', '}'], record.decisions.iter(), |(name, outcome), out| {
            write_string(name, out);
            out.push(':');
            outcome.write(out);
        }),
        joined(['[', ']'], record.history.iter(), |Transition { state, time, reason, by }, out| {
            _ = write!(out, r#"["{}",{},"#, state.as_str(), time.unix_millis());
            write_string(reason, out);
            if let Some(by) = by {
                out.push(',');
                write_string(by, out);
            }
            out.push(']');
        }),
    ]
}

struct Cells(std::vec::IntoIter<Cell>);

impl Cells {
    fn next(&mut self) -> Cell {
        self.0.next().unwrap_or_default()
    }

    /// `None` if the cell is damaged.
    fn json(&mut self) -> Option<Option<Value>> {
        self.next().text().map(|text| Value::read(text, STORED_DEPTH)).transpose().ok()
    }

    fn list(&mut self) -> Option<Vec<Value>> {
        self.json()?.map_or(Some(Vec::new()), |mut list| list.as_array_mut().map(std::mem::take))
    }

    fn labels(&mut self) -> Option<Labels> {
        let Some(labels) = self.json()? else { return Some(Labels::new()) };
        labels.as_object()?.iter().map(|(name, value)| Some((name.into(), value.as_str()?.into()))).collect()
    }

    fn versioned(&mut self) -> Option<Option<Versioned>> {
        let version = self.next().version();
        Some(self.json()?.map(|value| Versioned { version, value }))
    }
}

fn transition(entry: &Value) -> Option<Transition> {
    let (state, time) = (entry[0].as_str()?.parse().ok()?, Time::from_unix_millis(entry[1].as_integer()?));
    Some(Transition {
        state,
        time,
        reason: entry[2].as_str()?.into(),
        by: entry[3].as_str().map(String::from),
    })
}

pub(crate) fn decode(row: Row) -> Result<Record> {
    let mut cells = Cells(row.into_iter());
    let request_id = cells.next().into_text().unwrap_or_default();
    let mut read = || {
        Some(Record {
            request_id: request_id.clone(),
            name: cells.next().into_text()?,
            fingerprint: cells.next().into_text(),
            schema_version: cells.next().version(),
            prompt_version: cells.next().into_text(),
            model: cells.next().into_text(),
            code_version: cells.next().into_text(),
            stop: cells.next().into_text(),
            time: Time::from_unix_millis(cells.next().integer()?),
            masked: cells.next().count() > 0,
            digest: cells.next().into_text()?,
            text_bytes: cells.next().count(),
            text: cells
                .json()?
                .and_then(|text| if let Value::String(text) = text { Some(text.into()) } else { None }),
            request: cells.json()?,
            value: cells.json()?,
            repairs: cells.list()?,
            errors: cells.list()?,
            target: cells.next().into_text(),
            server: cells.next().into_text(),
            labels: cells.labels()?,
            retry_of: cells.next().into_text(),
            sealed: cells.next().into_bytes(),
            state: cells.next().text()?.parse().ok()?,
            corrected_by: cells.next().into_text(),
            sealed_correction: cells.next().into_bytes(),
            judged_by: cells.json()?,
            correction_check: cells.json()?,
            correction: cells.versioned()?,
            migrated: cells.versioned()?,
            decisions: cells
                .json()?
                .and_then(|mut it| it.as_object_mut().map(std::mem::take))
                .unwrap_or_default(),
            unsealed: false,
            as_stored: None,
            unmasked: crate::record::Unmasked::default(),
            history: cells.list()?.iter().map(transition).collect::<Option<_>>()?,
        })
    };
    read().ok_or_else(|| ErrorKind::Store.error(format!("the record of call {request_id:?} is damaged")))
}

/// The record of one call, read through `query`. `suffix` ends the statement.
pub(crate) fn fetch(
    request_id: &str,
    suffix: &str,
    query: impl FnOnce(&str, &[Cell]) -> Result<Vec<Row>>,
) -> Result<Record> {
    crate::call::check_name("request_id", request_id)?;
    let sql = format!("SELECT {} FROM callpact_calls WHERE request_id = ?{suffix}", column_list());
    let row = query(&sql, &[request_id.into()])?.pop();
    decode(
        row.ok_or_else(|| ErrorKind::NotFound.error(format!("no call has the request id {request_id:?}")))?,
    )
}

/// Writes back what can change in a record.
pub(crate) fn update(driver: &mut dyn Driver, record: &Record) -> Result<()> {
    let changes: Vec<_> = COLUMNS[FIRST_CHANGING..].iter().map(|(name, _)| format!("{name} = ?")).collect();
    let mut cells = encode(record).split_off(FIRST_CHANGING);
    cells.push(record.request_id.as_str().into());
    let sql = format!("UPDATE callpact_calls SET {} WHERE request_id = ?", changes.join(", "));
    driver.query(&sql, &cells).map(drop)
}

#[cfg(test)]
mod tests {
    use callpact_testkit::on_both_stores;

    use super::*;
    use crate::{Call, Ledger};

    #[test]
    fn sealed_bytes_come_back_as_they_went_in() {
        on_both_stores(|place| {
            let ledger = Ledger::open(&place.location).unwrap();
            let mut record = Record::received("tool", Call::new("a", "{}"));
            record.sealed = Some((0..=255).collect());
            ledger.store.write(|driver| driver.insert_calls(&[&encode(&record)])).unwrap();
            (record.judged_by, record.correction_check) = (Some(1.into()), Some(2.into()));
            record.sealed_correction = Some(vec![0, 255, b'\\']);
            ledger.store.write(|driver| update(driver, &record)).unwrap();
            assert_eq!(ledger.get("a").unwrap(), record);
        });
    }
}
