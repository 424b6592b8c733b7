//! One connection to a ledger's database, of either kind.

mod driver;
mod fork;
mod format;
mod location;
#[cfg(feature = "postgres")]
mod postgres;
pub(crate) mod row;
mod sqlite;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

pub(crate) use driver::{Cell, Dialect, Driver, Row, weight};
pub(crate) use fork::PerProcess;
pub(crate) use format::COUNTED_FROM_FORMAT;
pub use format::FORMAT;

use self::location::Location;
use crate::counts::KnownProfiles;
use crate::shared_commit::CommitQueue;
use crate::{Error, ErrorKind, Pending, Receipt, Result};

/// What opening does where there is no ledger yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Absent {
    Create,
    Refuse,
}

pub(crate) struct Store {
    /// The place, with no user or password.
    pub(crate) name: String,
    location: Location,
    /// It is empty in a forked child until its first use, after a lost connection, and once the store is closed.
    session: PerProcess<Mutex<Option<Session>>>,
    pub(crate) commits: PerProcess<CommitQueue<Pending, Receipt>>,
    pub(crate) profiles: PerProcess<Mutex<KnownProfiles>>,
    closed: AtomicBool,
    /// The key of the hashes, which also tells this ledger from another that has taken its place.
    key: String,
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
    fn connect(location: &Location, name: &str, absent: Absent) -> Result<Self> {
        let mut driver = location.connect(name, absent)?;
        match format::version(&mut *driver, name)? {
            0 if absent == Absent::Refuse => Err(no_ledger(name)),
            format => Ok(Self { driver, format, ready_to_write: false }),
        }
    }

    fn current_format(&mut self, name: &str) -> Result<usize> {
        if self.format < FORMAT {
            // Another process may have upgraded it since the last query.
            self.format = format::version(&mut *self.driver, name)?;
        }
        Ok(self.format)
    }

    /// Makes commits durable, and creates or upgrades the tables. Reading needs neither.
    fn prepare_to_write(&mut self, name: &str) -> Result<()> {
        if self.ready_to_write {
            return Ok(());
        }
        self.driver.prepare_to_write()?;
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
    /// Fails where [`open`](Self::open) would before it touches any file or server.
    pub(crate) fn check_settings(place: &Path) -> Result<()> {
        crate::outside_key::check_variable()?;
        Location::parse(place).map(drop)
    }

    pub(crate) fn open(place: &Path, absent: Absent) -> Result<Self> {
        crate::outside_key::check_variable()?;
        let (location, name) = Location::parse(place)?;
        // This comes before connecting, because it also starts the watch for forks.
        let shared = PerProcess::<Mutex<Option<Session>>>::default();
        let mut session = Session::connect(&location, &name, absent)?;
        if absent == Absent::Create {
            match session.prepare_to_write(&name) {
                Err(error) if error.kind() == ErrorKind::ReadOnly && session.format > 0 => {}
                outcome => outcome?,
            }
        }
        let key = format::hash_key(&mut *session.driver, &name)?;
        let keyed = Hmac::new_from_slice(key.as_bytes()).map_err(|_| not_a_ledger(&name))?;
        *lock(shared.get()) = Some(session);
        let (commits, closed) = (PerProcess::default(), AtomicBool::new(false));
        Ok(Self {
            name,
            location,
            session: shared,
            commits,
            profiles: PerProcess::default(),
            closed,
            key,
            keyed,
        })
    }

    /// Waits for the operation that is under way, and disconnects for good.
    pub(crate) fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
        *lock(self.session.get()) = None;
    }

    /// Runs `work` on this process's connection, which is made first if there is no usable one.
    fn with_session<T>(&self, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let mut slot = lock(self.session.get());
        if self.closed.load(Ordering::Relaxed) {
            return Err(ErrorKind::Closed.error(format!("the ledger {} is closed", self.name)));
        }
        // The session is out of its slot meanwhile, so that a panic drops it, which ends an open transaction.
        let mut session = match slot.take().filter(|session| session.driver.is_usable()) {
            Some(session) => session,
            None => self.reconnect()?,
        };
        let outcome = work(&mut session);
        *slot = Some(session);
        outcome
    }

    fn reconnect(&self) -> Result<Session> {
        let name = &self.name;
        if matches!(self.location, Location::Memory) {
            let message = "a ledger in memory stays in the process that opened it; use a file to share one";
            return Err(ErrorKind::Invalid.error(message));
        }
        let mut session =
            Session::connect(&self.location, name, Absent::Refuse).map_err(|error| match error.kind() {
                ErrorKind::NotALedger => gone(name),
                _ => error,
            })?;
        if format::hash_key(&mut *session.driver, name)? == self.key { Ok(session) } else { Err(gone(name)) }
    }

    /// Runs `work` outside a transaction.
    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut dyn Driver) -> Result<T>) -> Result<T> {
        self.with_session(|session| work(&mut *session.driver))
    }

    /// Runs one statement that reads. It sees today's columns, also in a ledger of an older format.
    pub(crate) fn query(&self, sql: &str, parameters: &[Cell]) -> Result<Vec<Row>> {
        self.with_session(|session| match session.current_format(&self.name)? {
            1 => session.driver.query(&format::for_format_1(sql), parameters),
            _ => session.driver.query(sql, parameters),
        })
    }

    /// The version of the format that the ledger is in now.
    pub(crate) fn format(&self) -> Result<usize> {
        self.with_session(|session| session.current_format(&self.name))
    }

    /// Runs `work` in a transaction. When this returns `Ok`, it is on disk.
    ///
    /// `work` must not call the host's code, since a fork waits for the transaction to end.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&mut dyn Driver) -> Result<T>) -> Result<T> {
        self.with_session(|session| {
            session.prepare_to_write(&self.name)?;
            transaction(&mut *session.driver, work)
        })
    }

    /// A hash of `text` that means nothing outside this ledger.
    pub(crate) fn digest(&self, text: &str) -> String {
        hex(&self.keyed.clone().chain_update(text).finalize().into_bytes()[..16])
    }
}

/// Locks a mutex whose value a panic cannot leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn transaction<T>(driver: &mut dyn Driver, work: impl FnOnce(&mut dyn Driver) -> Result<T>) -> Result<T> {
    let outcome = driver
        .script(driver.dialect().begin)
        .and_then(|()| work(driver))
        .and_then(|result| driver.script("COMMIT").map(|()| result));
    if outcome.is_err() {
        // This fails only where no transaction is open any more.
        _ = driver.script("ROLLBACK");
    }
    outcome
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}

fn no_ledger(name: &str) -> Error {
    ErrorKind::NotALedger.error(format!("there is no ledger at {name}; recording a call makes one"))
}

fn gone(name: &str) -> Error {
    ErrorKind::NotALedger
        .error(format!("the ledger {name} was deleted or replaced while it was open; open it again"))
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
