//! The driver for a SQLite file.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};

use super::row::{COLUMNS, column_list};
use super::{Absent, Cell, Dialect, Driver, Row, not_a_ledger};
use crate::{Error, ErrorKind, Result};

/// How long a writer waits for the others.
const PATIENCE: Duration = Duration::from_secs(60);
/// SQLite takes some shorter files for empty databases, and would overwrite them.
const SMALLEST_DATABASE: u64 = 512;
/// The folder of the default ledger, which git is told to ignore.
const OWN_FOLDER: &str = ".callpact";

static DIALECT: Dialect = Dialect {
    serial: "INTEGER PRIMARY KEY",
    bytewise: "TEXT",
    bytes: "BLOB",
    begin: "BEGIN IMMEDIATE",
    lock_format: "",
    for_update: "",
    tables: "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')",
};

pub(super) struct Sqlite {
    connection: Connection,
    name: String,
    insert: String,
}

impl Sqlite {
    pub(super) fn open(path: &Path, absent: Absent) -> Result<Self> {
        let name = path.display().to_string();
        let cannot = |error: io::Error| {
            let full = matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
            let kind = if full { ErrorKind::Full } else { ErrorKind::Store };
            kind.error(format!("cannot open the ledger {name}: {error}"))
        };
        // To SQLite, a relative name could be a URI or `:memory:`.
        let path = std::path::absolute(path).map_err(cannot)?;
        if absent == Absent::Create {
            create(&path).map_err(cannot)?;
        }
        match fs::metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(super::no_ledger(&name)),
            Err(error) => return Err(cannot(error)),
            Ok(about) if !about.is_file() || (1..SMALLEST_DATABASE).contains(&about.len()) => {
                return Err(not_a_ledger(&name));
            }
            Ok(_) => {}
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&path, flags).map_err(|error| explain(&name, &error))?;
        connection.busy_timeout(PATIENCE).map_err(|error| explain(&name, &error))?;
        let marks = ["?"; COLUMNS.len()].join(", ");
        let insert = format!(
            "INSERT INTO callpact_calls ({}) VALUES ({marks}) ON CONFLICT (request_id) DO NOTHING",
            column_list()
        );
        Ok(Self { connection, name, insert })
    }

    fn run<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.connection).map_err(|error| explain(&self.name, &error))
    }

    fn empty_log(&mut self) -> Result<()> {
        let blocked =
            self.query("PRAGMA wal_checkpoint(TRUNCATE)", &[])?.iter().any(|row| row[0].count() > 0);
        if blocked {
            let name = &self.name;
            let message =
                format!("a reader keeps deleted calls in {name}-wal; prune again when it has ended");
            return Err(ErrorKind::Store.error(message));
        }
        Ok(())
    }
}

/// Makes the file and its folder for their owner alone. SQLite gives its other files the same mode.
fn create(path: &Path) -> io::Result<()> {
    // Closing the new file would release the locks of a thread that had opened it meanwhile.
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    let (mut folders, mut file) = (DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        file.mode(0o600);
    }
    if let Some(folder) = path.parent() {
        folders.recursive(true).create(folder)?;
        let ignore = folder.join(".gitignore");
        if folder.ends_with(OWN_FOLDER) && fs::metadata(&ignore).map_or(true, |about| about.len() == 0) {
            fs::write(ignore, "*\n")?;
        }
    }
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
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

    fn adopt(&mut self) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        self.run(|connection| {
            connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")?;
            loop {
                // SQLite does not wait for the lock that the first change of mode needs.
                match connection.query_row("PRAGMA journal_mode = WAL", [], |_| Ok(())) {
                    Err(error)
                        if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                            && Instant::now() < deadline =>
                    {
                        std::thread::sleep(Duration::from_millis(5));
                    }
                    outcome => return outcome,
                }
            }
        })
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.run(|connection| connection.execute_batch(sql))
    }

    fn query(&mut self, sql: &str, parameters: &[Cell]) -> Result<Vec<Row>> {
        self.run(|connection| {
            let mut statement = connection.prepare_cached(sql)?;
            let width = statement.column_count();
            let cell = |row: &rusqlite::Row, index| match row.get_ref(index)? {
                ValueRef::Null => Ok(Cell::Null),
                ValueRef::Integer(integer) => Ok(Cell::Integer(integer)),
                ValueRef::Blob(bytes) => Ok(Cell::from(bytes)),
                _ => row.get(index).map(Cell::Text),
            };
            let cells = |row: &rusqlite::Row| (0..width).map(|index| cell(row, index)).collect();
            statement.query_map(params_from_iter(parameters), cells)?.collect()
        })
    }

    fn insert_calls(&mut self, rows: &[&[Cell]]) -> Result<Vec<bool>> {
        self.run(|connection| {
            let mut statement = connection.prepare_cached(&self.insert)?;
            rows.iter().map(|&row| Ok(statement.execute(params_from_iter(row))? == 1)).collect()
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
