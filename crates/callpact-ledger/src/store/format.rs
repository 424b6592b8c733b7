//! The stored format: its tables, its version and its upgrades.

use super::row::COLUMNS;
use super::{Driver, not_a_ledger, transaction};
use crate::{ErrorKind, Result};

/// The SQL that leads to each format from the one before. A released step is never edited: a change
/// of format is a new step at the end.
const STEPS: &[&str] =
    &[include_str!("format-1.sql"), include_str!("format-2.sql"), include_str!("format-3.sql")];

/// The version of the stored format that this release writes. It reads and upgrades older ones.
pub const FORMAT: usize = STEPS.len();

/// The first format that has the tables of counts and of reviewers' changes.
pub(crate) const COUNTED_FROM_FORMAT: usize = 3;

/// The columns of `callpact_calls` that format 1 lacks.
const NEW_IN_FORMAT_2: [&str; 9] = [
    "target",
    "server",
    "labels",
    "retry_of",
    "corrected_by",
    "sealed",
    "sealed_correction",
    "judged_by",
    "correction_check",
];

/// Rewrites a query of today's tables so that it reads those of format 1, where each new column is null.
pub(super) fn for_format_1(sql: &str) -> String {
    let columns = COLUMNS.map(|(name, _)| {
        if NEW_IN_FORMAT_2.contains(&name) { format!("CAST(NULL AS TEXT) AS {name}") } else { name.into() }
    });
    let calls = format!("FROM (SELECT seq, {} FROM callpact_calls) AS callpact_calls", columns.join(", "));
    let schemas = "FROM (SELECT name, edition, json_schema, sensitive, CAST(NULL AS BIGINT) AS host_checks \
                   FROM callpact_schemas) AS callpact_schemas";
    sql.replace("FROM callpact_calls", &calls).replace("FROM callpact_schemas", schemas)
}

/// The key of the ledger's hashes.
pub(super) fn hash_key(driver: &mut dyn Driver, name: &str) -> Result<String> {
    setting(driver, "hash_key")?.ok_or_else(|| not_a_ledger(name))
}

fn setting(driver: &mut dyn Driver, key: &str) -> Result<Option<String>> {
    let rows = driver.query("SELECT value FROM callpact_meta WHERE name = ?", &[key.into()])?;
    Ok(rows.into_iter().flatten().next().and_then(|cell| cell.into_text()))
}

/// The format's version, or 0 for an empty database.
pub(super) fn version(driver: &mut dyn Driver, name: &str) -> Result<usize> {
    let tables = driver.query(driver.dialect().tables, &[])?;
    if tables.is_empty() {
        return Ok(0);
    }
    if !tables.iter().any(|row| row[0].text() == Some("callpact_meta")) {
        return Err(not_a_ledger(name));
    }
    match setting(driver, "format")?.and_then(|format| format.parse().ok()) {
        None | Some(0) => Err(not_a_ledger(name)),
        Some(found) if found > FORMAT => Err(ErrorKind::NewerFormat.error(format!(
            "the ledger {name} has format {found}, and this release reads up to {FORMAT}: upgrade callpact"
        ))),
        Some(found) => Ok(found),
    }
}

/// Creates the tables, or upgrades them, in one transaction.
pub(super) fn upgrade(driver: &mut dyn Driver, name: &str) -> Result<()> {
    transaction(driver, |driver| run_missing_steps(driver, name))
}

fn run_missing_steps(driver: &mut dyn Driver, name: &str) -> Result<()> {
    let dialect = driver.dialect();
    driver.script(dialect.lock_format)?;
    // Another process may have done it while this one waited.
    let found = version(driver, name)?;
    for step in &STEPS[found..] {
        let step = step.replace("{serial}", dialect.serial).replace("{bytewise}", dialect.bytewise);
        driver.script(&step.replace("{bytes}", dialect.bytes).replace("{counts}", dialect.counts))?;
    }
    let set = "INSERT INTO callpact_meta (name, value) VALUES (?, ?) \
               ON CONFLICT (name) DO UPDATE SET value = excluded.value";
    if found == 0 {
        let mut key = [0; 32];
        getrandom::fill(&mut key)
            .map_err(|error| ErrorKind::Store.error(format!("cannot make a key: {error}")))?;
        driver.query(set, &["hash_key".into(), super::hex(&key).into()])?;
    }
    driver.query(set, &["format".into(), FORMAT.to_string().into()]).map(drop)
}
