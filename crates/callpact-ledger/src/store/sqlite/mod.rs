//! The driver for a SQLite file.

mod counts;
mod file;
pub(super) mod handle;
#[cfg(all(
    target_os = "linux",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod locks;

/// Elsewhere SQLite keeps its own locks. Those of Windows belong to one handle. Those of other Unix systems belong
/// to the process, so there a rollback journal is used, which holds none between transactions.
#[cfg(not(all(
    target_os = "linux",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
mod locks {
    pub(super) const JOURNAL_MODE: &str = if cfg!(unix) { "DELETE" } else { "WAL" };

    pub(super) fn with_own_locks<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[cfg(unix)]
    pub(super) fn close_inherited() {}
}

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, params_from_iter};

use self::file::LedgerFile;
use self::handle::Handle;
use super::row::{inserted_cell, inserted_columns};
use super::{Absent, Cell, Dialect, Driver, Row, not_a_ledger};
use crate::{Error, ErrorKind, Result};

/// How long a writer waits for the others.
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
/// The pause before another try. SQLite does not wait at all for some locks, such as that of a change of mode.
const PAUSE: Duration = Duration::from_millis(2);

static DIALECT: Dialect = Dialect {
    serial: "INTEGER PRIMARY KEY",
    bytewise: "TEXT",
    bytes: "BLOB",
    begin: "BEGIN IMMEDIATE",
    lock_format: "",
    for_update: "",
    tables: "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')",
    counts: include_str!("counts-3.sql"),
};

pub(super) struct Sqlite {
    handle: Handle,
    /// A ledger in memory has none.
    file: Option<LedgerFile>,
    name: String,
    insert: String,
}

impl Sqlite {
    pub(super) fn open(path: &Path, name: &str, absent: Absent) -> Result<Self> {
        Ok(Self { file: Some(LedgerFile::find(path, name, absent)?), ..Self::in_memory(name) })
    }

    pub(super) fn in_memory(name: &str) -> Self {
        let columns: Vec<_> = inserted_columns().map(|(name, _)| name).collect();
        let (marks, columns) = (vec!["?"; columns.len()].join(", "), columns.join(", "));
        let insert = format!(
            "INSERT INTO callpact_calls ({columns}) VALUES ({marks}) ON CONFLICT (request_id) DO NOTHING"
        );
        Self { handle: Handle::new(), file: None, name: name.into(), insert }
    }

    /// Runs `work`, and outside a transaction runs it again while the database is locked or changes under it.
    fn run<T>(&mut self, work: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let may_repeat = !self.handle.in_transaction();
        self.run_repeating(may_repeat, work)
    }

    fn run_repeating<T>(
        &mut self,
        may_repeat: bool,
        work: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let (deadline, file) = (Instant::now() + LOCK_TIMEOUT, &mut self.file);
        loop {
            let outcome = self.handle.with(|slot| {
                let connection = match slot {
                    Some(connection) => connection,
                    None => slot
                        .insert(file.as_mut().map_or_else(Connection::open_in_memory, LedgerFile::connect)?),
                };
                let outcome = work(connection);
                if file.as_ref().is_some_and(LedgerFile::is_outdated) {
                    *slot = None;
                    return Err(rusqlite::Error::SqliteFailure(
                        rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_BUSY),
                        None,
                    ));
                }
                outcome
            });
            match outcome {
                Err(error)
                    if may_repeat
                        && error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                        && Instant::now() < deadline =>
                {
                    std::thread::sleep(PAUSE);
                }
                outcome => return outcome.map_err(|error| explain(&self.name, &error)),
            }
        }
    }

    fn empty_log(&mut self) -> Result<()> {
        let deadline = Instant::now() + LOCK_TIMEOUT;
        // The first column says whether another connection was in the way.
        while self.query("PRAGMA wal_checkpoint(TRUNCATE)", &[])?.iter().any(|row| row[0].count() > 0) {
            if Instant::now() >= deadline {
                let name = &self.name;
                let message =
                    format!("a reader keeps deleted calls in {name}-wal; prune again when it has ended");
                return Err(ErrorKind::Store.error(message));
            }
            std::thread::sleep(PAUSE);
        }
        Ok(())
    }
}

fn explain(name: &str, error: &rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => not_a_ledger(name),
        Some(ErrorCode::ReadOnly) => super::read_only(name, error),
        Some(ErrorCode::DiskFull) => super::disk_full(name),
        Some(ErrorCode::SystemIoFailure) => ErrorKind::Store.error(format!(
            "cannot use the ledger {name}: {error}; is its disk full, or a size limit reached?"
        )),
        _ => ErrorKind::Store.error(format!("cannot use the ledger {name}: {error}")),
    }
}

impl ToSql for Cell {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Null => assign.assign_null(),
            Self::Integer(integer) => assign.assign_int(*integer),
            Self::Text(text) => assign.assign_transient_text(text),
            Self::Bytes(bytes) => assign.assign_transient_blob(bytes),
        }
    }
}

impl Driver for Sqlite {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn is_usable(&self) -> bool {
        self.file.as_ref().is_none_or(LedgerFile::is_in_place)
    }

    fn prepare_to_write(&mut self) -> Result<()> {
        if self.run(|connection| connection.is_readonly("main"))? {
            // The next attempt connects anew, since the permissions may have been put right by then.
            self.handle.with(|slot| *slot = None);
            return Err(super::read_only(&self.name, "the file or its folder is read-only"));
        }
        self.query(&format!("PRAGMA journal_mode = {}", locks::JOURNAL_MODE), &[]).map(drop)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        // A commit that finds a reader in its way leaves the transaction open, and may be tried again.
        let may_repeat = !self.handle.in_transaction() || sql == "COMMIT";
        self.run_repeating(may_repeat, |connection| connection.execute_batch(sql))
    }

    fn query(&mut self, sql: &str, parameters: &[Cell]) -> Result<Vec<Row>> {
        self.run(|connection| {
            let mut statement = connection.prepare_cached(sql)?;
            let width = statement.column_count();
            let cell = |row: &rusqlite::Row, index| match row.get_ref(index)? {
                ValueRef::Null => Ok(Cell::Null),
                ValueRef::Text(bytes) if let Ok(text) = str::from_utf8(bytes) => Ok(Cell::from(text)),
                ValueRef::Integer(integer) => Ok(Cell::Integer(integer)),
                ValueRef::Blob(bytes) => Ok(Cell::from(bytes)),
                _ => row.get(index).map(Cell::Text),
            };
            let cells = |row: &rusqlite::Row| {
                let mut cells = Vec::with_capacity(width);
                for index in 0..width {
                    cells.push(cell(row, index)?);
                }
                Ok(cells)
            };
            statement.query_map(params_from_iter(parameters), cells)?.collect()
        })
    }

    fn insert_calls(&mut self, rows: &[&[Cell]]) -> Result<Vec<bool>> {
        let insert = self.insert.clone();
        self.run(|connection| {
            let mut statement = connection.prepare_cached(&insert)?;
            let (width, mut added) = (inserted_columns().count(), Vec::with_capacity(rows.len()));
            for row in rows {
                let cells = (0..width).map(|index| inserted_cell(row, index));
                added.push(statement.execute(params_from_iter(cells))? == 1);
            }
            counts::add(
                connection,
                rows.iter().zip(&added).filter(|(_, added)| **added).map(|(row, _)| *row),
            )?;
            Ok(added)
        })
    }

    fn erase_deleted(&mut self) -> Result<()> {
        // `secure_delete` zeroes a row, but not the copies that splitting a page left behind. The
        // first checkpoint makes room for the rewrite.
        self.empty_log()?;
        self.script("VACUUM")?;
        self.empty_log()
    }
}
