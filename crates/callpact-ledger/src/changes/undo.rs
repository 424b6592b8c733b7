//! Taking a change back, for as long as nothing has come of it.
//!
//! A change to a call has been acted on once a side effect of the call has been claimed or finished since, or once a
//! program has been handed the correction: in a receipt, or by [`Ledger::value_as`].

use callpact::{Value, object};

use super::write::{actions_to_json, revision_cell};
use super::{Applied, ChangeKind, ReviewChange, Reviewer, is_about_one_call};
use crate::call::{STORED_DEPTH, check_name};
use crate::store::{COUNTED_FROM_FORMAT, Cell, Driver, row};
use crate::{Action, ErrorKind, Ledger, Record, Result, State, Time, Versioned, claim};

/// How many calls one transaction puts back, so that writers get their turn.
const UNDONE_AT_ONCE: usize = 250;

/// What one change did to one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallChange {
    /// The change, which may have been to other calls too.
    pub change: ReviewChange,
    /// Whether it has been undone for this call.
    pub undone: bool,
    /// Whether it can still be.
    pub can_undo: bool,
    /// The correction that it made, also if that has been undone.
    pub correction: Option<Versioned>,
}

impl CallChange {
    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! {
            "change" => self.change.to_json(),
            "undone" => self.undone,
            "can_undo" => self.can_undo,
            "correction" => self.correction.as_ref().map(Versioned::to_json),
        }
    }
}

/// A row of `callpact_changed_calls`.
struct ChangedCall {
    request_id: String,
    revision: usize,
    change_id: String,
    progress: String,
    way_back: Value,
    undone_correction: Option<Versioned>,
    sealed_correction: Option<Vec<u8>>,
}

const SELECT: &str = "SELECT request_id, revision, change_id, progress, way_back, correction_version, correction, \
                      sealed_correction FROM callpact_changed_calls";

impl ChangedCall {
    fn read(row: &[Cell]) -> Self {
        let text = |index: usize| row[index].text().unwrap_or_default().to_owned();
        let json = |index: usize| Value::read(row[index].text()?, STORED_DEPTH).ok();
        Self {
            request_id: text(0),
            revision: row[1].count() as usize,
            change_id: text(2),
            progress: text(3),
            way_back: json(4).unwrap_or_default(),
            undone_correction: json(6).map(|value| Versioned { version: row[5].version(), value }),
            sealed_correction: row[7].bytes().map(<[_]>::to_vec),
        }
    }

    /// Refuses to undo this, if anything has come of it in `record` and its `actions`.
    fn check_open(&self, record: &Record, actions: &[Action]) -> Result<()> {
        let why = match self.progress.as_str() {
            "undone" => "has been put back already",
            "open" if actions_to_json(actions) != self.way_back["actions"] => "has been acted on",
            "open" if record.revision() != self.revision => "has changed since",
            "open" => return Ok(()),
            _ => "has been handed to a program",
        };
        Err(ErrorKind::State.error(format!("call {:?} {why}", self.request_id)))
    }
}

impl Ledger {
    /// Puts the calls of a change back in review. Those that have been acted on stay as they are, and are listed.
    ///
    /// If none can be put back, that is an [`ErrorKind::State`].
    pub fn undo(&self, change_id: &str, reviewer: &Reviewer) -> Result<Applied> {
        let change = self.review_change(change_id)?;
        let sql = format!(
            "SELECT request_id, revision, call_seq FROM callpact_changed_calls WHERE change_id = ? AND call_seq > ? \
             AND progress <> 'undone' ORDER BY call_seq LIMIT {UNDONE_AT_ONCE}"
        );
        let (mut applied, mut after) = (Applied::default(), 0);
        loop {
            let batch = self.store.query(&sql, &[change_id.into(), after.into()])?;
            let Some(last) = batch.last().and_then(|row| row[2].integer()) else { break };
            self.undo_batch(&change, &batch, reviewer, &mut applied)?;
            after = last;
        }
        applied.unless_nothing_was_undone(change)
    }

    /// Undoes the latest change to one call, and leaves the other calls of that change as they are.
    ///
    /// `revision` is the [`Record::revision`] that the reviewer saw. A change made since is never the one undone.
    pub fn undo_call(
        &self,
        request_id: &str,
        revision: Option<usize>,
        reviewer: &Reviewer,
    ) -> Result<Applied> {
        // The change is read before the revision is checked, so it is not a later one. Under the call's lock, it is
        // then undone only if it is still the last thing that happened to the call.
        let latest = self.changed_calls(request_id)?.pop();
        self.stored(request_id)?.check_revision(revision)?;
        let latest = latest.ok_or_else(|| {
            ErrorKind::State.error(format!("call {request_id:?} has had no change that can be undone"))
        })?;
        let (change, mut applied) = (self.review_change(&latest.change_id)?, Applied::default());
        self.undo_batch(
            &change,
            &[vec![request_id.into(), (latest.revision as i64).into()]],
            reviewer,
            &mut applied,
        )?;
        applied.unless_nothing_was_undone(change)
    }

    /// Undoes the correction in `record`, whose masks a program could not restore, and says whether it did. As with any
    /// undo, a call that has been acted on or has changed since stays as it is.
    pub(crate) fn undo_unrestorable(&self, record: &Record) -> Result<bool> {
        // Undoing a later settlement instead would put a side effect back in doubt.
        let latest = self.changes_of(&record.request_id)?.pop();
        if !latest.is_some_and(|it| it.can_undo && it.change.kind == ChangeKind::Correction) {
            return Ok(false);
        }
        let reason = "a program could not restore its masked values; dismiss the call if it has run under another \
                      request id";
        let reviewer = Reviewer { name: None, reason: Some(reason.into()) };
        match self.undo_call(&record.request_id, Some(record.revision()), &reviewer) {
            Err(error) if is_about_one_call(&error) || error.kind() == ErrorKind::ReadOnly => Ok(false),
            undone => undone.map(|_| true),
        }
    }

    /// Each of `keys` starts with a request id and a revision.
    fn undo_batch(
        &self,
        change: &ReviewChange,
        keys: &[Vec<Cell>],
        reviewer: &Reviewer,
        applied: &mut Applied,
    ) -> Result<()> {
        reviewer.check()?;
        self.store.write(|driver| {
            let mut undone = 0_i64;
            for key in keys {
                match undo_one(driver, change.kind, &key[..2], reviewer) {
                    Ok(()) => undone += 1,
                    Err(error) if is_about_one_call(&error) => {
                        applied.leave(key[0].text().unwrap_or_default(), error)
                    }
                    Err(error) => return Err(error),
                }
            }
            applied.changed += undone.unsigned_abs();
            let sql = "UPDATE callpact_changes SET undone = undone + ? WHERE id = ?";
            driver.query(sql, &[undone.into(), change.id.as_str().into()]).map(drop)
        })
    }

    /// What reviewers have done to one call, the oldest first.
    pub fn changes_of(&self, request_id: &str) -> Result<Vec<CallChange>> {
        let (stored, actions, mut changes) =
            (self.stored(request_id)?, self.actions(request_id)?, Vec::new());
        for changed in self.changed_calls(request_id)? {
            let (change, undone) = (self.review_change(&changed.change_id)?, changed.progress == "undone");
            let can_undo = changed.check_open(&stored, &actions).is_ok();
            let mut corrected = stored.clone();
            if undone {
                corrected.clear_correction();
                corrected.correction = changed.undone_correction;
                corrected.sealed_correction = changed.sealed_correction;
            }
            let correction =
                self.shown(corrected, None)?.correction.filter(|_| change.kind == ChangeKind::Correction);
            changes.push(CallChange { change, undone, can_undo, correction });
        }
        Ok(changes)
    }

    fn changed_calls(&self, request_id: &str) -> Result<Vec<ChangedCall>> {
        check_name("request_id", request_id)?;
        let rows = self.query_changes(
            &format!("{SELECT} WHERE request_id = ? ORDER BY revision"),
            &[request_id.into()],
        )?;
        Ok(rows.iter().map(|row| ChangedCall::read(row)).collect())
    }

    /// Notes that a program is about to get the correction in `record`, after which it cannot be undone. If it has
    /// been undone since `record` was read, this gives false, and the program must not get it.
    pub(crate) fn hand_over(&self, record: &Record) -> Result<bool> {
        if record.correction.is_none() || self.store.format()? < COUNTED_FROM_FORMAT {
            return Ok(true);
        }
        let key = [record.request_id.as_str().into(), revision_cell(record)];
        let sql = "SELECT progress FROM callpact_changed_calls WHERE request_id = ? AND revision = ?";
        match self.query_changes(sql, &key)?.first().and_then(|row| row[0].text()) {
            Some("open") => {}
            progress => return Ok(progress != Some("undone")),
        }
        let sql = "UPDATE callpact_changed_calls SET progress = 'acted_on' \
                   WHERE request_id = ? AND revision = ? AND progress <> 'undone' RETURNING revision";
        match self.store.write(|driver| driver.query(sql, &key)) {
            Err(error) if error.kind() == ErrorKind::ReadOnly => Ok(true),
            marked => Ok(!marked?.is_empty()),
        }
    }
}

fn undo_one(driver: &mut dyn Driver, kind: ChangeKind, key: &[Cell], reviewer: &Reviewer) -> Result<()> {
    let (id, lock) = (key[0].text().unwrap_or_default(), driver.dialect().for_update);
    let mut record = row::fetch(id, lock, |sql, cells| driver.query(sql, cells))?;
    let found = driver.query(&format!("{SELECT} WHERE request_id = ? AND revision = ?{lock}"), key)?.pop();
    let changed = ChangedCall::read(
        &found.ok_or_else(|| ErrorKind::NotFound.error(format!("call {id:?} has been pruned")))?,
    );
    changed.check_open(&record, &claim::actions(driver, id)?)?;

    let mut kept = vec![Cell::Null; 3];
    if kind == ChangeKind::Correction {
        if let Some(Versioned { version, value }) = &record.correction {
            kept =
                vec![(*version).into(), value.to_string().into(), record.sealed_correction.as_deref().into()];
        }
        record.clear_correction();
        record.judged_by = Some(changed.way_back["judged_by"].clone()).filter(|it| !it.is_null());
    }
    for action in changed.way_back["settled"].as_array().unwrap_or_default() {
        let time = |index: usize| Cell::from(action[index].as_integer::<i64>());
        driver.query(
            "INSERT INTO callpact_claims (request_id, action, state, claimed_at, expires_at) \
             VALUES (?, ?, 'unfinished', ?, ?) ON CONFLICT (request_id, action) DO UPDATE SET state = 'unfinished'",
            &[id.into(), action[0].as_str().into(), time(2), time(3)],
        )?;
    }
    let state =
        changed.way_back["state"].as_str().and_then(|it| it.parse().ok()).unwrap_or(State::ManualReview);
    record.note(state, Time::now(), reviewer.explain(&format!("{kind} undone")));
    record.sign(reviewer.name.as_deref())?;
    row::update(driver, &record)?;
    let sql = "UPDATE callpact_changed_calls SET progress = 'undone', correction_version = ?, correction = ?, \
               sealed_correction = ? WHERE request_id = ? AND revision = ?";
    driver.query(sql, &[&kept, key].concat()).map(drop)
}

impl Record {
    /// Takes out the correction, and all that was worked out from it.
    fn clear_correction(&mut self) {
        (self.correction, self.sealed_correction, self.correction_check) = (None, None, None);
        (self.corrected_by, self.migrated, self.decisions) = (None, None, Default::default());
    }
}

impl Applied {
    fn unless_nothing_was_undone(self, change: ReviewChange) -> Result<Self> {
        let why = match (self.changed, self.left_calls.first()) {
            (1.., _) => return Ok(Self { change: Some(change.id), ..self }),
            (0, None) => "it has been undone already".into(),
            (0, Some(first)) if self.left == 1 => first.error.to_string(),
            (0, Some(first)) => format!("{}, and {} more cannot be put back", first.error, self.left - 1),
        };
        Err(ErrorKind::State.error(format!("change {} cannot be undone: {why}", change.id)))
    }
}
