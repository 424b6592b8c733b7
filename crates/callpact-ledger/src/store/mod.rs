//! One connection to a ledger's database, of either kind.

#[cfg(feature = "postgres")]
mod address;
mod driver;
mod format;
#[cfg(feature = "postgres")]
mod postgres;
pub(crate) mod row;
mod sqlite;
#[cfg(feature = "postgres")]
mod trust;

use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

pub(crate) use driver::{Cell, Dialect, Driver, Row, weight};
pub use format::FORMAT;

use crate::{Error, ErrorKind, Result};

/// What opening does where there is no ledger yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Absent {
    Create,
    Refuse,
}

pub(crate) struct Store {
    /// The place, with no user or password.
    pub(crate) name: String,
    driver: Mutex<Box<dyn Driver>>,
    keyed: Hmac<Sha256>,
}

impl Store {
    pub(crate) fn open(location: &Path, absent: Absent) -> Result<Self> {
        let text = location.to_string_lossy();
        let (name, mut driver) = match text.trim().split_once("://") {
            Some(("postgres" | "postgresql", _)) => connect(text.trim())?,
            // As a file's name, a mistyped address would be shown with its password.
            None if !text.contains("password=") && !text.starts_with("postgres:") && !text.is_empty() => {
                (text.to_string(), Box::new(sqlite::Sqlite::open(location, absent)?) as Box<dyn Driver>)
            }
            _ => return Err(ErrorKind::Invalid.error("a ledger is a file or a postgres:// URL")),
        };
        let key = format::settle(&mut *driver, &name, absent)?;
        let keyed = Hmac::new_from_slice(key.as_bytes()).map_err(|_| not_a_ledger(&name))?;
        Ok(Self { name, driver: Mutex::new(driver), keyed })
    }

    fn driver(&self) -> Result<MutexGuard<'_, Box<dyn Driver>>> {
        let mut driver = self.driver.lock().unwrap_or_else(|poisoned| {
            self.driver.clear_poison();
            let mut driver = poisoned.into_inner();
            _ = driver.script("ROLLBACK");
            driver
        });
        driver.revive()?;
        Ok(driver)
    }

    /// Runs `work` outside a transaction.
    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut dyn Driver) -> Result<T>) -> Result<T> {
        work(&mut **self.driver()?)
    }

    /// Runs one statement.
    pub(crate) fn query(&self, sql: &str, parameters: &[Cell]) -> Result<Vec<Row>> {
        self.driver()?.query(sql, parameters)
    }

    /// Runs `work` in a transaction. When this returns `Ok`, it is on disk.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&mut dyn Driver) -> Result<T>) -> Result<T> {
        transaction(&mut **self.driver()?, work)
    }

    /// A hash of `text` that means nothing outside this ledger.
    pub(crate) fn digest(&self, text: &str) -> String {
        hex(&self.keyed.clone().chain_update(text).finalize().into_bytes()[..16])
    }
}

#[cfg(feature = "postgres")]
fn connect(url: &str) -> Result<(String, Box<dyn Driver>)> {
    let address = address::Address::parse(url)?;
    Ok((address.name.clone(), Box::new(postgres::Postgres::connect(address)?)))
}

#[cfg(not(feature = "postgres"))]
fn connect(_url: &str) -> Result<(String, Box<dyn Driver>)> {
    Err(ErrorKind::Invalid.error("this build has no PostgreSQL: it needs the cargo feature `postgres`"))
}

fn transaction<T>(driver: &mut dyn Driver, work: impl FnOnce(&mut dyn Driver) -> Result<T>) -> Result<T> {
    driver.script(driver.dialect().begin)?;
    let outcome = work(driver).and_then(|result| driver.script("COMMIT").map(|()| result));
    if outcome.is_err() {
        // This fails only where the database has already rolled back.
        _ = driver.script("ROLLBACK");
    }
    outcome
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}

fn no_ledger(name: &str) -> Error {
    ErrorKind::NotALedger.error(format!("there is no ledger at {name}; recording a call makes one"))
}

fn not_a_ledger(name: &str) -> Error {
    ErrorKind::NotALedger.error(format!("{name} is not a callpact ledger; it was left as it is"))
}

fn disk_full(name: &str) -> Error {
    ErrorKind::Full.error(format!("cannot write to the ledger {name}: the disk is full"))
}
