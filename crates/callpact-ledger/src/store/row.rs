//! A record as a row of `callpact_calls`.

use std::fmt::Write;

use callpact::Value;
use callpact::json::write_string;

use super::{Cell, Driver, Row};
use crate::call::STORED_DEPTH;
use crate::{ErrorKind, Record, Result, Time, Transition, Versioned};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Integer,
    Text,
}

/// The columns in the order of [`encode`] and [`decode`]. The request id is the first.
pub(super) const COLUMNS: [(&str, Kind); 24] = [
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
    ("state", Kind::Text),
    ("correction_version", Kind::Integer),
    ("correction", Kind::Text),
    ("migrated_version", Kind::Integer),
    ("migrated", Kind::Text),
    ("decisions", Kind::Text),
    ("history", Kind::Text),
];

pub(crate) const NAME: usize = 1;
pub(crate) const DIGEST: usize = 10;
/// The columns before this one are the original call, and are never written again.
const FIRST_CHANGING: usize = 17;

pub(crate) fn column_list() -> String {
    COLUMNS.map(|(name, _)| name).join(", ")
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
        record.state.as_str().into(),
        version(&record.correction),
        value(&record.correction),
        version(&record.migrated),
        value(&record.migrated),
        joined(['{', '}'], record.decisions.iter(), |(name, outcome), out| {
            write_string(name, out);
            out.push(':');
            outcome.write(out);
        }),
        joined(['[', ']'], record.history.iter(), |Transition { state, time, reason }, out| {
            _ = write!(out, r#"["{}",{},"#, state.as_str(), time.unix_millis());
            write_string(reason, out);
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

    fn versioned(&mut self) -> Option<Option<Versioned>> {
        let version = self.next().version();
        Some(self.json()?.map(|value| Versioned { version, value }))
    }
}

fn transition(entry: &Value) -> Option<Transition> {
    let (state, time) = (entry[0].as_str()?.parse().ok()?, Time::from_unix_millis(entry[1].as_integer()?));
    Some(Transition { state, time, reason: entry[2].as_str()?.into() })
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
            text: cells.json()?.and_then(|text| text.as_str().map(String::from)),
            request: cells.json()?,
            value: cells.json()?,
            repairs: cells.list()?,
            errors: cells.list()?,
            state: cells.next().text()?.parse().ok()?,
            correction: cells.versioned()?,
            migrated: cells.versioned()?,
            decisions: cells
                .json()?
                .and_then(|mut it| it.as_object_mut().map(std::mem::take))
                .unwrap_or_default(),
            history: cells.list()?.iter().map(transition).collect::<Option<_>>()?,
        })
    };
    read().ok_or_else(|| ErrorKind::Store.error(format!("the record of call {request_id:?} is damaged")))
}

/// The record of one call. `suffix` ends the statement.
pub(crate) fn fetch(driver: &mut dyn Driver, request_id: &str, suffix: &str) -> Result<Record> {
    crate::call::check_name("request_id", request_id)?;
    let sql = format!("SELECT {} FROM callpact_calls WHERE request_id = ?{suffix}", column_list());
    let row = driver.query(&sql, &[request_id.into()])?.pop();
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
