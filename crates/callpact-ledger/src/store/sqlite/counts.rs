//! Adding new calls to the table of counts, whose triggers see only changes and deletions.

use std::collections::BTreeMap;

use rusqlite::{Connection, params_from_iter};

use crate::Time;
use crate::store::{Cell, row};

const ADD: &str = "INSERT INTO callpact_counts VALUES (?, ?, ?, ?, ?, ?, ?, ?) \
    ON CONFLICT (label, state, day, profile, corrected) DO UPDATE SET calls = calls + excluded.calls, \
    earliest = MIN(earliest, excluded.earliest), latest = MAX(latest, excluded.latest)";

/// Counts `rows`, which have just been inserted in the transaction that is open.
pub(super) fn add<'a>(
    connection: &Connection,
    rows: impl Iterator<Item = &'a [Cell]>,
) -> rusqlite::Result<()> {
    let mut counts = BTreeMap::new();
    for cells in rows {
        let Some(profile) = cells.get(row::PROFILE).and_then(Cell::integer) else { continue };
        let time = cells[row::RECORDED_AT].integer().unwrap_or_default();
        let day = Time::from_unix_millis(time).start_of_day().unix_millis();
        let state = cells[row::STATE].text().unwrap_or_default();
        let corrected = i64::from(cells[row::CORRECTION] != Cell::Null);
        let labels = cells[row::LABEL_IDS].text().unwrap_or("[0]").split(['[', ',', ']']);
        for label in labels.filter_map(|label| label.parse::<i64>().ok()) {
            let (calls, earliest, latest) =
                counts.entry((label, state, day, profile, corrected)).or_insert((0_i64, time, time));
            (*calls, *earliest, *latest) = (*calls + 1, time.min(*earliest), time.max(*latest));
        }
    }
    let mut statement = connection.prepare_cached(ADD)?;
    for ((label, state, day, profile, corrected), (calls, earliest, latest)) in counts {
        let numbers = [day, profile, corrected, calls, earliest, latest].map(Cell::from);
        statement.execute(params_from_iter([label.into(), state.into()].iter().chain(&numbers)))?;
    }
    Ok(())
}
