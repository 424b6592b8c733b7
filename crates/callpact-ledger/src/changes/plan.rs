//! Previewing a change, and applying exactly what was previewed.
//!
//! A preview keeps nothing. Its token holds the number of the newest row that it looked at, and a hash of the plan,
//! of each call that would change, of that call's revision and of its result. Applying works the preview out again
//! over the rows up to that number, and goes on only if the hash is the same. It then writes in batches, and each
//! call is locked and its revision checked once more, so a call that someone changes meanwhile is left and listed.

use std::num::NonZeroUsize;

use callpact::{Value, object};

use super::mend::runnable;
use super::write::{Effect, NewChange, Step};
use super::{Applied, ChangeKind, Edit, LeftCall, MOST_LISTED, Reviewer, is_about_one_call};
use crate::reader::{Reader, Sealed};
use crate::review::check_fixable;
use crate::{
    Correction, Cursor, Error, ErrorKind, Ledger, Order, Paging, Progress, Record, Result, Selection,
    Settlement, State,
};

/// How many calls one transaction changes, so that writers get their turn.
const CHANGED_AT_ONCE: usize = 250;
/// How many of a group's rows are looked up together, which bounds the memory that a very large group takes.
const FOUND_AT_ONCE: usize = 50_000;

/// Which calls a [`Plan`] is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// One call. Whatever keeps it from being changed is an error.
    Call {
        /// Its request id.
        request_id: String,
        /// The [`Record::revision`] that the reviewer saw. If the record has changed since, that is a conflict.
        revision: Option<usize>,
    },
    /// The calls in review that this chooses. Those that cannot be changed stay in review, and are listed.
    Group(Selection),
    /// The oldest calls of such a group, whose preview takes no longer for a large group than for a small one.
    Batch {
        /// The group.
        selection: Selection,
        /// The [`Preview::next`] of the batch before.
        after: Option<Cursor>,
        /// How many calls, at most.
        size: NonZeroUsize,
    },
}

/// What a reviewer does with calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resolution {
    /// Corrects one call with a whole value. Like an edit, it is refused unless a program could restore its masks.
    Replace {
        /// The value as JSON.
        text: String,
        /// The version that it is in, if that is not the original's.
        version: Option<u32>,
    },
    /// Corrects each call by editing its own value.
    Edit {
        /// The edits, in order. With none, each call is taken as today's contract reads it.
        edits: Vec<Edit>,
        /// The version that the result is in, if that is not the original's.
        version: Option<u32>,
    },
    /// Closes each call without acting on it.
    Dismiss,
    /// Says what became of unfinished side effects.
    Settle {
        /// The side effect's name, or none for all that are unfinished.
        action: Option<String>,
        /// What the reviewer found out.
        found: Settlement,
    },
}

/// A change that a reviewer has in mind. A contract's calls are corrected under the one that the ledger
/// [was given](Ledger::with_contracts).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The calls.
    pub scope: Scope,
    /// What is done with them.
    pub resolution: Resolution,
}

/// What a plan would do to one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlannedChange {
    /// The call.
    pub request_id: String,
    /// The value that it has now, if its text gives one.
    pub before: Option<Value>,
    /// Its correction.
    pub after: Option<Value>,
    /// The state that it would be in.
    pub state: State,
    /// The side effects that would be settled.
    pub actions: Vec<String>,
}

/// What a plan would do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Preview {
    /// What [`Ledger::apply`] takes to do exactly this.
    pub token: String,
    /// How many calls would change.
    pub changed: u64,
    /// How many would stay as they are.
    pub left: u64,
    /// The first of those that would change.
    pub changes: Vec<PlannedChange>,
    /// The first of those that would stay.
    pub left_calls: Vec<LeftCall>,
    /// Where the next batch starts, if this is a batch and its group has later calls.
    pub next: Option<Cursor>,
}

impl Preview {
    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let change = |it: &PlannedChange| {
            object! {
                "request_id" => it.request_id.as_str(),
                "before" => it.before.clone(),
                "after" => it.after.clone(),
                "state" => it.state.as_str(),
                "actions" => it.actions.clone(),
            }
        };
        object! {
            "token" => self.token.as_str(),
            "changed" => self.changed,
            "left" => self.left,
            "changes" => self.changes.iter().map(change).collect::<Value>(),
            "left_calls" => self.left_calls.iter().map(LeftCall::to_json).collect::<Value>(),
        }
    }
}

/// The row of a call that would change, and a hash of that change.
type Planned = (i64, u64);

impl Ledger {
    /// Works out what `plan` would do, and changes no call. It lists up to `most_listed` calls of each sort.
    pub fn preview(&self, plan: &Plan, most_listed: usize) -> Result<Preview> {
        Ok(self.work_out(plan, i64::MAX, most_listed)?.0)
    }

    /// Does what the preview of `plan` with this `token` showed. A plan for one call needs no token.
    ///
    /// If the preview would now be another, that is an [`ErrorKind::Conflict`] and nothing is changed. Calls that were
    /// recorded after the preview are not looked at.
    pub fn apply(&self, plan: &Plan, token: Option<&str>, reviewer: &Reviewer) -> Result<Applied> {
        let last_row = match (token, &plan.scope) {
            (None, Scope::Call { .. }) => Some(i64::MAX),
            (token, _) => token.and_then(|token| token.split_once('-')?.0.parse().ok()),
        };
        let last_row = last_row
            .ok_or_else(|| ErrorKind::Invalid.error("a group is changed with the token of its preview"))?;
        let (kind, name) = match (&plan.resolution, &plan.scope) {
            (resolution, Scope::Group(selection) | Scope::Batch { selection, .. }) => {
                (resolution.kind(), selection.filter.name.clone())
            }
            (resolution, Scope::Call { request_id, .. }) => {
                (resolution.kind(), Some(self.stored(request_id)?.name))
            }
        };
        let change = NewChange::new(kind, name, reviewer)?;
        let (preview, planned) = self.work_out(plan, last_row, MOST_LISTED)?;
        if token.is_some_and(|token| token != preview.token) {
            return Err(ErrorKind::Conflict.error(
                "the calls or the change are no longer those of the preview, so nothing was changed; preview it again",
            ));
        }
        let mut applied =
            Applied { change: None, changed: 0, left: preview.left, left_calls: preview.left_calls };
        let mut reader = Reader::new(self, None, Sealed::Open);
        for batch in planned.chunks(CHANGED_AT_ONCE) {
            let mut steps = Vec::new();
            for found in self.stored_by_number(&batch.iter().map(|(seq, _)| *seq).collect::<Vec<_>>()) {
                let (seq, stored) = found?;
                match self.step_for(&plan.resolution, &stored, &mut reader) {
                    Ok(step) if batch.contains(&(seq, self.hash_of(&step))) => steps.push(step),
                    Err(error) if !is_about_one_call(&error) => return Err(error),
                    _ => applied.leave(&stored.request_id, changed_meanwhile(&stored.request_id)),
                }
            }
            for (step, outcome) in steps.iter().zip(self.write_steps(&change, &steps)?) {
                match outcome {
                    Ok(_) => applied.changed += 1,
                    Err(error) => applied.leave(&step.request_id, error),
                }
            }
        }
        if let (Scope::Call { .. }, Some(left)) = (&plan.scope, applied.left_calls.first()) {
            return Err(left.error.clone());
        }
        Ok(Applied { change: (applied.changed > 0).then_some(change.id), ..applied })
    }

    /// The preview of `plan` over the rows up to `last_row`, and each call that would change.
    fn work_out(&self, plan: &Plan, last_row: i64, most_listed: usize) -> Result<(Preview, Vec<Planned>)> {
        plan.check()?;
        let (mut rows, next) = self.rows_in(&plan.scope)?;
        rows.retain(|&seq| seq <= last_row);
        let (changes, left_calls) = (Vec::new(), Vec::new());
        let mut preview = Preview { token: String::new(), changed: 0, left: 0, changes, left_calls, next };
        let (mut reader, mut planned) = (Reader::new(self, None, Sealed::Open), Vec::new());
        let mut hash = self.store.digest(&format!("{:?}", plan.resolution));
        for found in self.stored_by_number(&rows) {
            let (seq, stored) = found?;
            if let Scope::Call { revision, .. } = plan.scope {
                stored.check_revision(revision)?;
            }
            match self.step_for(&plan.resolution, &stored, &mut reader) {
                Ok(step) => {
                    let own = self.hash_of(&step);
                    hash = self.store.digest(&format!("{hash} {own}"));
                    planned.push((seq, own));
                    preview.changed += 1;
                    if preview.changes.len() < most_listed {
                        preview.changes.push(self.describe(&step, stored, &mut reader)?);
                    }
                }
                Err(error) if is_about_one_call(&error) && !matches!(plan.scope, Scope::Call { .. }) => {
                    preview.left += 1;
                    if preview.left_calls.len() < most_listed {
                        preview.left_calls.push(LeftCall { request_id: stored.request_id, error });
                    }
                }
                Err(error) => return Err(error),
            }
        }
        let last_row = if last_row == i64::MAX { rows.last().copied().unwrap_or_default() } else { last_row };
        preview.token = format!("{last_row}-{}", &hash[..16]);
        Ok((preview, planned))
    }

    /// The numbers of the calls' rows, in rising order, which is the order in which they are locked, and where
    /// the next batch starts.
    fn rows_in(&self, scope: &Scope) -> Result<(Vec<i64>, Option<Cursor>)> {
        match scope {
            Scope::Call { request_id, .. } => {
                self.expire_claims()?;
                self.stored(request_id)?;
                let rows = self.store.query(
                    "SELECT seq FROM callpact_calls WHERE request_id = ?",
                    &[request_id.as_str().into()],
                )?;
                Ok((rows.iter().filter_map(|row| row[0].integer()).collect(), None))
            }
            Scope::Group(selection) => {
                let (census, mut rows) = (self.census(&selection.in_review())?, Vec::new());
                let mut paging = Paging { order: Order::OldestFirst, after: None, size: FOUND_AT_ONCE };
                loop {
                    let places = census.first_calls(|_| true, &paging)?;
                    rows.extend(places.iter().map(|place| place.seq));
                    if places.len() < FOUND_AT_ONCE {
                        break;
                    }
                    paging.after = places.last().copied();
                }
                rows.sort_unstable();
                Ok((rows, None))
            }
            Scope::Batch { selection, after, size } => {
                let size = size.get();
                let paging =
                    Paging { order: Order::OldestFirst, after: *after, size: size.saturating_add(1) };
                let places = self.census(&selection.in_review())?.first_calls(|_| true, &paging)?;
                let mut rows: Vec<_> = places.iter().take(size).map(|place| place.seq).collect();
                rows.sort_unstable();
                Ok((rows, (places.len() > size).then(|| places[size - 1])))
            }
        }
    }

    /// What `resolution` comes to for one stored call, or why it cannot be done.
    fn step_for(&self, resolution: &Resolution, stored: &Record, reader: &mut Reader) -> Result<Step> {
        let (id, contract) = (&stored.request_id, self.contract_of(stored));
        if resolution.kind() == ChangeKind::Correction && contract.is_none() && stored.fingerprint.is_none() {
            let message =
                format!("call {id:?} is corrected under the contract {}, which was not given", stored.name);
            return Err(ErrorKind::Invalid.error(message));
        }
        let effect = match resolution {
            Resolution::Replace { text, version } => {
                check_fixable(stored)?;
                let correction =
                    Correction { text: text.clone(), version: *version, ..Correction::default() };
                Effect::Correct(runnable(self.judge_fix(stored, &correction, contract)?)?.into())
            }
            Resolution::Edit { edits, version } => {
                check_fixable(stored)?;
                Effect::Correct(
                    self.judge_edits(stored, &reader.read(stored.clone())?, edits, *version)?.into(),
                )
            }
            Resolution::Dismiss => {
                stored.check_leads_to(State::Dismissed)?;
                Effect::Dismiss
            }
            Resolution::Settle { action, found } => {
                let mut actions = self.actions(id)?;
                actions.retain(|it| {
                    it.progress == Progress::Unfinished && action.as_ref().is_none_or(|name| *name == it.name)
                });
                if actions.is_empty() {
                    let which = action.as_ref().map(|name| format!(" {name:?}")).unwrap_or_default();
                    return Err(
                        ErrorKind::State.error(format!("call {id:?} has no unfinished action{which}"))
                    );
                }
                Effect::Settle { actions: actions.into_iter().map(|it| it.name).collect(), found: *found }
            }
        };
        Ok(Step { request_id: id.clone(), revision: Some(stored.revision()), effect })
    }

    fn hash_of(&self, step: &Step) -> u64 {
        let result = match &step.effect {
            Effect::Correct(fixed) => {
                object! { "version" => fixed.schema_version, "value" => fixed.value.clone() }
            }
            Effect::Dismiss => Value::Null,
            Effect::Settle { actions, .. } => actions.clone().into(),
        };
        let digest = self.store.digest(&format!("{:?} {:?} {result}", step.request_id, step.revision));
        u64::from_str_radix(&digest[..16], 16).expect("a digest is hexadecimal")
    }

    fn describe(&self, step: &Step, mut stored: Record, reader: &mut Reader) -> Result<PlannedChange> {
        let shown = reader.read(stored.clone())?;
        let before = match shown.accepted() {
            Some((value, _)) => Some(value.clone()),
            None => self.sent_value(&shown).unwrap_or_default(),
        };
        let (after, state, actions) = match &step.effect {
            Effect::Correct(fixed) => {
                stored.take_correction(fixed, &Reviewer::default())?;
                (reader.read(stored)?.correction.map(|it| it.value), State::Migrated, Vec::new())
            }
            Effect::Dismiss => (None, State::Dismissed, Vec::new()),
            Effect::Settle { actions, found } => {
                let state = crate::claim::state_once_settled(
                    &stored,
                    &self.actions(&step.request_id)?,
                    actions,
                    *found,
                );
                (None, state, actions.clone())
            }
        };
        Ok(PlannedChange { request_id: step.request_id.clone(), before, after, state, actions })
    }
}

fn changed_meanwhile(request_id: &str) -> Error {
    ErrorKind::Conflict.error(format!("call {request_id:?} has changed since the preview"))
}

impl Resolution {
    fn kind(&self) -> ChangeKind {
        match self {
            Self::Replace { .. } | Self::Edit { .. } => ChangeKind::Correction,
            Self::Dismiss => ChangeKind::Dismissal,
            Self::Settle { .. } => ChangeKind::Settlement,
        }
    }
}

impl Plan {
    fn check(&self) -> Result<()> {
        match (&self.resolution, &self.scope) {
            (Resolution::Replace { .. }, Scope::Group(_) | Scope::Batch { .. }) => {
                Err(ErrorKind::Invalid.error("a whole value corrects one call; a group takes an edit"))
            }
            (Resolution::Edit { edits, .. }, _) => edits.iter().try_for_each(Edit::check),
            _ => Ok(()),
        }
    }
}

callpact::serialize_as_json!(Preview);
