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
    session: Mutex<Session>,
    keyed: Hmac<Sha256>,
}

/// A connection, and what is known of the ledger behind it.
struct Session {
    driver: Box<dyn Driver>,
    /// The stored format's version, or 0 for an empty database.
    format: usize,
    ready_to_write: bool,
}

impl Session {
    /// Makes commits durable, and creates or upgrades the tables. Reading needs neither.
    fn prepare_to_write(&mut self, name: &str) -> Result<()> {
        if self.ready_to_write {
            return Ok(());
        }
        self.driver.adopt()?;
        if self.format < FORMAT {
            format::upgrade(&mut *self.driver, name).map_err(|error| match self.format {
                0 => error,
                old => error.kind().error(format!("cannot upgrade from format {old} to {FORMAT}: {error}")),
            })?;
        }
        (self.format, self.ready_to_write) = (FORMAT, true);
        Ok(())
    }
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
        let format = format::version(&mut *driver, &name)?;
        let mut session = Session { driver, format, ready_to_write: false };
        match absent {
            Absent::Refuse if format == 0 => return Err(no_ledger(&name)),
            Absent::Refuse => {}
            Absent::Create => match session.prepare_to_write(&name) {
                Err(error) if error.kind() == ErrorKind::ReadOnly && format > 0 => {}
                outcome => outcome?,
            },
        }
        let key = format::hash_key(&mut *session.driver, &name)?;
        let keyed = Hmac::new_from_slice(key.as_bytes()).map_err(|_| not_a_ledger(&name))?;
        Ok(Self { name, session: Mutex::new(session), keyed })
    }

    fn session(&self) -> Result<MutexGuard<'_, Session>> {
        let mut session = self.session.lock().unwrap_or_else(|poisoned| {
            self.session.clear_poison();
            let mut session = poisoned.into_inner();
            _ = session.driver.script("ROLLBACK");
            session
        });
        session.driver.revive()?;
        Ok(session)
    }

    /// Runs `work` outside a transaction.
    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut dyn Driver) -> Result<T>) -> Result<T> {
        work(&mut *self.session()?.driver)
    }

    /// Runs one statement that reads. It sees today's columns, also in a ledger of an older format.
    pub(crate) fn query(&self, sql: &str, parameters: &[Cell]) -> Result<Vec<Row>> {
        let session = &mut *self.session()?;
        if session.format < FORMAT {
            // Another process may have upgraded it since the last query.
            session.format = format::version(&mut *session.driver, &self.name)?;
        }
        match session.format {
            1 => session.driver.query(&format::for_format_1(sql), parameters),
            _ => session.driver.query(sql, parameters),
        }
    }

    /// Runs `work` in a transaction. When this returns `Ok`, it is on disk.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&mut dyn Driver) -> Result<T>) -> Result<T> {
        let mut session = self.session()?;
        session.prepare_to_write(&self.name)?;
        transaction(&mut *session.driver, work)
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

fn read_only(name: &str, cause: impl std::fmt::Display) -> Error {
    ErrorKind::ReadOnly.error(format!("this user may not change the ledger {name}: {cause}"))
}

fn disk_full(name: &str) -> Error {
    ErrorKind::Full.error(format!("cannot write to the ledger {name}: the disk is full"))
}
