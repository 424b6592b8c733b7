//! The handle on a ledger.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use callpact::{Value, object};
use callpact_contract::contract::Contract;

use crate::filter::Condition;
use crate::reader::{Reader, Sealed};
use crate::seal::Keys;
use crate::store::{Absent, Cell, Driver, Store, row};
use crate::{Filter, Record, Records, Result, State, Time};

/// Where a ledger is kept unless its user or `CALLPACT_LEDGER` names another place.
pub const DEFAULT_LOCATION: &str = ".callpact/ledger.db";

/// How many calls one transaction of [`Ledger::prune`] deletes, so that writers get their turn.
const PRUNED_AT_ONCE: i64 = 2000;

/// A store of calls, in a SQLite file or in PostgreSQL. Clones share one connection.
///
/// Every method blocks until the database has answered. What a method has returned is on disk. Threads may
/// share a ledger, and a forked child may go on using its parent's.
#[derive(Clone)]
pub struct Ledger {
    pub(crate) store: Arc<Store>,
    pub(crate) keys: Arc<Keys>,
    contracts: Arc<[Contract]>,
}

/// What [`Ledger::prune`] does with old calls that wait for a person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InReview {
    /// Keeps them.
    #[default]
    Keep,
    /// Deletes them with the rest.
    Delete,
}

/// What [`Ledger::prune`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruned {
    /// The calls that were deleted.
    pub deleted: u64,
    /// The old calls that were kept, because they are in review or a side effect of theirs is running.
    pub kept: u64,
}

impl Pruned {
    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! { "deleted" => self.deleted, "kept" => self.kept }
    }
}

impl Ledger {
    /// The place that the variable `CALLPACT_LEDGER` names, or else [`DEFAULT_LOCATION`].
    pub fn default_location() -> PathBuf {
        let named = std::env::var_os("CALLPACT_LEDGER").filter(|it| !it.is_empty());
        named.map_or_else(|| DEFAULT_LOCATION.into(), PathBuf::from)
    }

    /// Opens the ledger in a file or at a `postgres://` URL, and makes it if there is none. `:memory:`
    /// gives an empty one that lasts until it is closed.
    ///
    /// A new file and its folder are for their owner alone. Anything that is not a ledger, or is one in
    /// a newer format, is refused untouched. One in an older format is upgraded, or read as it is by a
    /// user who may not write to it.
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        Store::open(location.as_ref(), Absent::Create).map(Self::new)
    }

    /// [`open`](Self::open) for a ledger that must be there already.
    ///
    /// An older format is upgraded only by the first write, so that looking at a ledger never locks out
    /// the earlier release that still records to it.
    pub fn open_existing(location: impl AsRef<Path>) -> Result<Self> {
        Store::open(location.as_ref(), Absent::Refuse).map(Self::new)
    }

    fn new(store: Store) -> Self {
        Self { store: Arc::new(store), keys: Arc::default(), contracts: Arc::default() }
    }

    /// This ledger, which masks the calls of `contracts` by them as well, and corrects those calls under them.
    #[must_use]
    pub fn with_contracts(self, contracts: impl IntoIterator<Item = Contract>) -> Self {
        Self { contracts: contracts.into_iter().collect(), ..self }
    }

    /// The contract with this name, if [`with_contracts`](Self::with_contracts) was given it.
    pub fn contract(&self, name: &str) -> Option<&Contract> {
        self.contracts.iter().find(|contract| contract.name() == name)
    }

    /// The same for the contract that `record` is under. A plain tool may have a contract's name.
    pub(crate) fn contract_of(&self, record: &Record) -> Option<&Contract> {
        self.contract(&record.name).filter(|_| record.fingerprint.is_none())
    }

    pub(crate) fn without_keys(&self) -> Self {
        Self { keys: Arc::default(), ..self.clone() }
    }

    /// Closes the connection, for every clone and recorder. What is asked of them afterwards fails.
    ///
    /// Dropping the last of them closes it too.
    pub fn close(&self) {
        self.store.close();
    }

    /// The record of one call, masked by the sensitive paths that the ledger has now.
    ///
    /// With the private key, a sealed call has its real values.
    pub fn get(&self, request_id: &str) -> Result<Record> {
        self.shown(self.stored(request_id)?, None)
    }

    /// The record of one call as it is stored, which no caller may be given.
    pub(crate) fn stored(&self, request_id: &str) -> Result<Record> {
        row::fetch(request_id, "", |sql, cells| self.store.query(sql, cells))
    }

    /// The records that `filter` chooses, the oldest first, each as [`get`](Self::get) gives it.
    pub fn records(&self, filter: &Filter) -> Result<Records> {
        Records::new(self, filter, filter.condition()?, Reader::new(self, None, Sealed::Open))
    }

    /// How many records `filter` chooses.
    pub fn count(&self, filter: &Filter) -> Result<u64> {
        self.count_where(&filter.condition()?)
    }

    pub(crate) fn count_where(&self, condition: &Condition) -> Result<u64> {
        let sql = format!("SELECT COUNT(*) FROM callpact_calls WHERE {}", condition.sql);
        Ok(self.store.query(&sql, &condition.cells)?.iter().flatten().map(Cell::count).sum())
    }

    /// Runs `change` on one record, which nobody else can change meanwhile, and stores the result.
    pub(crate) fn change<T>(
        &self,
        request_id: &str,
        change: impl FnOnce(&mut dyn Driver, &mut Record) -> Result<T>,
    ) -> Result<T> {
        self.store.write(|driver| {
            let lock = driver.dialect().for_update;
            let mut record = row::fetch(request_id, lock, |sql, cells| driver.query(sql, cells))?;
            let before = record.history.len();
            let result = change(driver, &mut record)?;
            if record.history.len() > before {
                row::update(driver, &record)?;
            }
            Ok(result)
        })
    }

    /// Deletes the calls that `filter` chooses among those made before `before`, with their claims, and
    /// clears them out of a SQLite ledger's files. `progress` hears how many are gone so far.
    ///
    /// The ledger forgets their ids: a call that is recorded again can be acted on again.
    pub fn prune(
        &self,
        before: Time,
        filter: &Filter,
        in_review: InReview,
        mut progress: impl FnMut(u64),
    ) -> Result<Pruned> {
        self.expire_claims()?;
        let old = filter.condition()?.and_given("recorded_at < ?", before);
        let mut doomed = old
            .clone()
            .and("request_id NOT IN (SELECT request_id FROM callpact_claims WHERE state = 'running')");
        if in_review == InReview::Keep {
            doomed = doomed.and(&format!("state <> '{}'", State::ManualReview));
        }
        let (mut deleted, mut after) = (0, 0);
        while let Some((count, last)) = self.store.write(|driver| delete_some(driver, &doomed, after))? {
            (deleted, after) = (deleted + count, last);
            progress(deleted);
        }
        let forgotten = "DELETE FROM callpact_changes \
                         WHERE NOT EXISTS (SELECT 1 FROM callpact_changed_calls WHERE change_id = id)";
        self.store.write(|driver| driver.script(forgotten))?;
        self.store.with(|driver| driver.erase_deleted())?;
        Ok(Pruned { deleted, kept: self.count_where(&old)? })
    }
}

/// Deletes one batch from the rows numbered after `after`, and gives its size and its last number.
fn delete_some(driver: &mut dyn Driver, doomed: &Condition, after: i64) -> Result<Option<(u64, i64)>> {
    let Condition { sql, cells } = doomed.clone().and_given("seq > ?", after);
    let (sql, lock) = (sql.replace("recorded_at", "+recorded_at"), driver.dialect().for_update);
    let batch =
        format!("SELECT seq FROM callpact_calls WHERE {sql} ORDER BY seq LIMIT {PRUNED_AT_ONCE}{lock}");
    let Some(last) = driver.query(&batch, &cells)?.pop().and_then(|row| row[0].integer()) else {
        return Ok(None);
    };
    let (chosen, cells) =
        (format!("FROM callpact_calls WHERE {sql} AND seq <= ?"), [cells, vec![last.into()]].concat());
    driver.query(
        &format!("DELETE FROM callpact_claims WHERE request_id IN (SELECT request_id {chosen})"),
        &cells,
    )?;
    Ok(Some((driver.query(&format!("DELETE {chosen} RETURNING seq"), &cells)?.len() as u64, last)))
}

/// The file's name, or the URL without its user, password and options.
impl fmt::Display for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.store.name)
    }
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ledger").field(&self.store.name).finish()
    }
}

callpact::serialize_as_json!(Pruned);
