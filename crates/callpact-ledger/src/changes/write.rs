//! Writing a reviewer's change, together with what undoing it needs.

use callpact::{Value, object};

use super::{ChangeKind, Reviewer, is_about_one_call};
use crate::claim::{self, has_unfinished};
use crate::review::check_fixable;
use crate::store::{Cell, Driver, hex, row};
use crate::{Action, ErrorKind, Ledger, Record, Result, Settlement, State, Time, Versioned};

/// What is done to a call.
pub(crate) enum Effect {
    /// It gets this correction, which has been judged and masked as a call of its own.
    Correct(Box<Record>),
    Dismiss,
    Settle {
        actions: Vec<String>,
        found: Settlement,
    },
}

/// One call's part in a change.
pub(crate) struct Step {
    pub(crate) request_id: String,
    /// The revision that the call must still have.
    pub(crate) revision: Option<usize>,
    pub(crate) effect: Effect,
}

/// A change that is about to be written.
pub(super) struct NewChange<'a> {
    pub(super) id: String,
    kind: ChangeKind,
    name: Option<String>,
    reviewer: &'a Reviewer,
}

impl<'a> NewChange<'a> {
    pub(super) fn new(kind: ChangeKind, name: Option<String>, reviewer: &'a Reviewer) -> Result<Self> {
        reviewer.check()?;
        // An id is random, so that the id of a pruned change never comes to mean another.
        let mut id = [0; 6];
        getrandom::fill(&mut id)
            .map_err(|error| ErrorKind::Store.error(format!("cannot make an id: {error}")))?;
        Ok(Self { id: hex(&id), kind, name, reviewer })
    }
}

impl Ledger {
    /// Makes a change of one step, and gives the call as it is then stored.
    pub(crate) fn write_step(&self, step: Step, reviewer: &Reviewer) -> Result<Record> {
        let kind = match step.effect {
            Effect::Correct(_) => ChangeKind::Correction,
            Effect::Dismiss => ChangeKind::Dismissal,
            Effect::Settle { .. } => ChangeKind::Settlement,
        };
        let change = NewChange::new(kind, Some(self.stored(&step.request_id)?.name), reviewer)?;
        self.write_steps(&change, &[step])?.remove(0)
    }

    /// Writes `steps` in one transaction, and answers for each in order. They must be in the order of their rows.
    pub(super) fn write_steps(&self, change: &NewChange, steps: &[Step]) -> Result<Vec<Result<Record>>> {
        self.store.write(|driver| {
            let mut outcomes = Vec::new();
            for step in steps {
                match write_one(driver, change, step) {
                    Err(error) if !is_about_one_call(&error) => return Err(error),
                    outcome => outcomes.push(outcome),
                }
            }
            let changed = outcomes.iter().flatten().count() as i64;
            if changed > 0 {
                let Reviewer { name: by, reason } = change.reviewer;
                let reason = reason.as_deref().map(|reason| Value::from(reason).to_string());
                driver.query(
                    "INSERT INTO callpact_changes (id, made_at, made_by, reason, kind, name, calls, undone) \
                     VALUES (?, ?, ?, ?, ?, ?, ?, 0) \
                     ON CONFLICT (id) DO UPDATE SET calls = callpact_changes.calls + excluded.calls",
                    &[
                        change.id.as_str().into(),
                        Time::now().into(),
                        by.as_deref().into(),
                        reason.into(),
                        change.kind.as_str().into(),
                        change.name.as_deref().into(),
                        changed.into(),
                    ],
                )?;
            }
            Ok(outcomes)
        })
    }
}

/// Whatever is wrong with the call is found before anything is written, so the transaction can go on without it.
fn write_one(driver: &mut dyn Driver, change: &NewChange, step: &Step) -> Result<Record> {
    let (id, reviewer, lock) = (step.request_id.as_str(), change.reviewer, driver.dialect().for_update);
    let mut record = row::fetch(id, lock, |sql, cells| driver.query(sql, cells))?;
    record.check_revision(step.revision)?;
    let mut way_back = object! { "state" => record.state.as_str(), "judged_by" => record.judged_by.clone() };
    match &step.effect {
        Effect::Correct(fixed) => {
            check_fixable(&record)?;
            if has_unfinished(driver, &record)? {
                return Err(
                    ErrorKind::State.error(format!("call {id:?} has an unfinished action; settle that"))
                );
            }
            record.take_correction(fixed, reviewer)?;
        }
        Effect::Dismiss => {
            let reason = reviewer.reason.as_deref().unwrap_or("dismissed in review");
            record.enter(State::Dismissed, Time::now(), reason)?;
            record.sign(reviewer.name.as_deref())?;
        }
        Effect::Settle { actions, found } => {
            let settled = claim::settle(driver, &mut record, actions, *found, reviewer)?;
            crate::finding::set(&mut way_back, "settled", actions_to_json(&settled));
        }
    }
    crate::finding::set(&mut way_back, "actions", actions_to_json(&claim::actions(driver, id)?));
    row::update(driver, &record)?;
    driver.query(
        "INSERT INTO callpact_changed_calls (request_id, revision, change_id, call_seq, progress, way_back) \
         VALUES (?, ?, ?, (SELECT seq FROM callpact_calls WHERE request_id = ?), 'open', ?)",
        &[
            id.into(),
            revision_cell(&record),
            change.id.as_str().into(),
            id.into(),
            way_back.to_string().into(),
        ],
    )?;
    Ok(record)
}

pub(super) fn revision_cell(record: &Record) -> Cell {
    (record.revision() as i64).into()
}

/// Each action as its name, its progress, and the start and end of its lease.
pub(super) fn actions_to_json(actions: &[Action]) -> Value {
    let action = |it: &Action| {
        let (claimed, expires) = (it.claimed.unix_millis(), it.expires.unix_millis());
        Value::from(vec![
            Value::from(it.name.as_str()),
            it.progress.as_str().into(),
            claimed.into(),
            expires.into(),
        ])
    };
    actions.iter().map(action).collect()
}

impl Record {
    /// Puts `fixed`, a correction that has been judged and masked, beside the original.
    pub(crate) fn take_correction(&mut self, fixed: &Self, reviewer: &Reviewer) -> Result<()> {
        let fixed = fixed.clone();
        self.correction = fixed.value.map(|value| Versioned { version: fixed.schema_version, value });
        (self.migrated, self.decisions, self.judged_by) = (fixed.migrated, fixed.decisions, fixed.judged_by);
        (self.sealed_correction, self.correction_check) = (fixed.sealed, fixed.correction_check);
        self.enter(State::Migrated, Time::now(), reviewer.explain("corrected"))?;
        self.corrected_by.clone_from(&reviewer.name);
        self.sign(reviewer.name.as_deref())
    }
}
