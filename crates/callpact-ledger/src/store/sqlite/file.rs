//! The files of a SQLite ledger, and connecting to them.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::store::{Absent, no_ledger, not_a_ledger};
use crate::{ErrorKind, Result};

/// SQLite takes some shorter files for empty databases, and would overwrite them.
const SMALLEST_DATABASE: u64 = 512;
/// The folder of the default ledger, which git is told to ignore.
const OWN_FOLDER: &str = ".callpact";
/// How long SQLite itself waits for a lock. The driver tries again, and lets a fork pass in between.
const ONE_WAIT: Duration = Duration::from_millis(50);

/// How many statements stay prepared: enough for all that one report or one change of a group runs.
const PREPARED_STATEMENTS: usize = 64;

/// A database's size and time of change. A file that has a log beside it has no stamp.
type Stamp = (u64, SystemTime);

pub(super) struct LedgerFile {
    /// It has no symbolic link, because SQLite keeps the log beside the real file.
    path: PathBuf,
    identity: Option<(u64, u64)>,
    /// The stamp under which the connection reads without locks, if it does.
    unlocked: Option<Stamp>,
}

impl LedgerFile {
    pub(super) fn find(path: &Path, name: &str, absent: Absent) -> Result<Self> {
        let cannot = |error: io::Error| {
            let full = matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
            let kind = if full { ErrorKind::Full } else { ErrorKind::Store };
            kind.error(format!("cannot open the ledger {name}: {error}"))
        };
        if absent == Absent::Create && !path.exists() {
            create(path).map_err(cannot)?;
        }
        match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(no_ledger(name)),
            Err(error) => Err(cannot(error)),
            Ok(about) if !about.is_file() || (1..SMALLEST_DATABASE).contains(&about.len()) => {
                Err(not_a_ledger(name))
            }
            Ok(_) => Ok(Self {
                path: path.canonicalize().map_err(cannot)?,
                identity: identity(path),
                unlocked: None,
            }),
        }
    }

    /// Whether the path still leads to this file. What was written to a deleted one would be seen by nobody.
    pub(super) fn is_in_place(&self) -> bool {
        identity(&self.path) == self.identity
    }

    /// Connects, without locks if this user may not write and nobody else has the ledger open.
    ///
    /// To take its locks SQLite would have to make the log's files. A reader either cannot, or would make files
    /// that the ledger's owner cannot write. Without locks, an answer counts only if [`is_outdated`] is false after it.
    ///
    /// [`is_outdated`]: Self::is_outdated
    pub(super) fn connect(&mut self) -> rusqlite::Result<Connection> {
        self.unlocked = None;
        let stamp = self.stamp();
        let connection = Connection::open_with_flags(
            &self.path,
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )?;
        if stamp.is_none() || !connection.is_readonly("main")? {
            connection.busy_timeout(ONE_WAIT)?;
            connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
            match connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON") {
                Err(error)
                    if stamp.is_some()
                        && matches!(
                            error.sqlite_error_code(),
                            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)
                        ) => {}
                outcome => return outcome.map(|()| connection),
            }
        }
        self.unlocked = stamp;
        let path = percent_encode(self.path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let flags =
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        Connection::open_with_flags(format!("file:{path}?immutable=1"), flags)
    }

    /// Whether a writer has come since the connection began to read without locks.
    pub(super) fn is_outdated(&self) -> bool {
        self.unlocked.is_some() && self.unlocked != self.stamp()
    }

    fn stamp(&self) -> Option<Stamp> {
        for suffix in ["-wal", "-journal"] {
            let mut log = self.path.clone().into_os_string();
            log.push(suffix);
            if Path::new(&log).exists() {
                return None;
            }
        }
        let about = fs::metadata(&self.path).ok()?;
        Some((about.len(), about.modified().ok()?))
    }
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).ok().map(|about| (about.dev(), about.ino()))
}

/// Here a file that is open cannot be deleted or replaced.
#[cfg(not(unix))]
fn identity(_path: &Path) -> Option<(u64, u64)> {
    None
}

/// Makes the file and its folder for their owner alone. SQLite gives its other files the same mode.
fn create(path: &Path) -> io::Result<()> {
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
