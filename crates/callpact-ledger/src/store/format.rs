//! The stored format: its tables, its version and its upgrades.

use super::{Absent, Driver, no_ledger, not_a_ledger, transaction};
use crate::{ErrorKind, Result};

/// The SQL that leads to each format from the one before. A released step is never edited: a change
/// of format is a new step at the end.
const STEPS: &[&str] = &[include_str!("format-1.sql")];

/// The version of the stored format that this release writes. It upgrades older ones as it opens them.
pub const FORMAT: usize = STEPS.len();

/// Checks that the database is a ledger, creates or upgrades it, and gives the key of its hashes.
pub(super) fn settle(driver: &mut dyn Driver, name: &str, absent: Absent) -> Result<String> {
    settle_with(driver, name, absent, STEPS)
}

fn settle_with(driver: &mut dyn Driver, name: &str, absent: Absent, steps: &[&str]) -> Result<String> {
    let found = version(driver, name, steps.len())?;
    if found == 0 && absent == Absent::Refuse {
        return Err(no_ledger(name));
    }
    driver.adopt()?;
    if found < steps.len() {
        transaction(driver, |driver| upgrade(driver, name, steps))?;
    }
    setting(driver, "hash_key")?.ok_or_else(|| not_a_ledger(name))
}

fn setting(driver: &mut dyn Driver, key: &str) -> Result<Option<String>> {
    let rows = driver.query("SELECT value FROM callpact_meta WHERE name = ?", &[key.into()])?;
    Ok(rows.into_iter().flatten().next().and_then(|cell| cell.into_text()))
}

/// The format's version, or 0 for an empty database.
fn version(driver: &mut dyn Driver, name: &str, newest: usize) -> Result<usize> {
    let tables = driver.query(driver.dialect().tables, &[])?;
    if tables.is_empty() {
        return Ok(0);
    }
    if !tables.iter().any(|row| row[0].text() == Some("callpact_meta")) {
        return Err(not_a_ledger(name));
    }
    match setting(driver, "format")?.and_then(|format| format.parse().ok()) {
        None | Some(0) => Err(not_a_ledger(name)),
        Some(found) if found > newest => Err(ErrorKind::NewerFormat.error(format!(
            "the ledger {name} has format {found}, and this release reads up to {newest}: upgrade callpact"
        ))),
        Some(found) => Ok(found),
    }
}

fn upgrade(driver: &mut dyn Driver, name: &str, steps: &[&str]) -> Result<()> {
    let dialect = driver.dialect();
    driver.script(dialect.lock_format)?;
    // Another process may have done it while this one waited.
    let found = version(driver, name, steps.len())?;
    for step in &steps[found..] {
        driver.script(&step.replace("{serial}", dialect.serial).replace("{bytewise}", dialect.bytewise))?;
    }
    let set = "INSERT INTO callpact_meta (name, value) VALUES (?, ?) \
               ON CONFLICT (name) DO UPDATE SET value = excluded.value";
    if found == 0 {
        let mut key = [0; 32];
        getrandom::fill(&mut key)
            .map_err(|error| ErrorKind::Store.error(format!("cannot make a key: {error}")))?;
        driver.query(set, &["hash_key".into(), super::hex(&key).into()])?;
    }
    driver.query(set, &["format".into(), steps.len().to_string().into()]).map(drop)
}

#[cfg(test)]
mod tests {
    use super::super::sqlite::Sqlite;
    use super::*;

    #[test]
    fn an_upgrade_runs_whole_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let driver = &mut Sqlite::open(&folder.path().join("ledger.db"), Absent::Create).unwrap();
        let key = settle(driver, "it", Absent::Create).unwrap();
        let addition = "ALTER TABLE callpact_calls ADD COLUMN cost BIGINT";

        let broken = [STEPS, &[addition, "not SQL"]].concat();
        settle_with(driver, "it", Absent::Refuse, &broken).unwrap_err();
        assert_eq!(version(driver, "it", FORMAT).unwrap(), FORMAT);

        assert_eq!(settle_with(driver, "it", Absent::Refuse, &[STEPS, &[addition]].concat()).unwrap(), key);
        driver.query("SELECT cost FROM callpact_calls", &[]).unwrap();
        assert_eq!(settle(driver, "it", Absent::Refuse).unwrap_err().kind(), ErrorKind::NewerFormat);
    }
}
