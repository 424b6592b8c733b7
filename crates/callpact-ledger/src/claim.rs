//! Running a side effect at most once.

use std::time::Duration;

use callpact::{Value, object};

use crate::call::check_name;
use crate::changes::{Effect, Step};
use crate::store::{Cell, Driver};
use crate::{ErrorKind, Ledger, Record, Result, Reviewer, State, Time};

/// How long a claimant has, unless it asks for more, before it is taken to have crashed.
pub const DEFAULT_LEASE: Duration = Duration::from_secs(300);

callpact::codes! {
    /// The answer to [`Ledger::claim`].
    Claim:
    /// The caller, and nobody else, may run the action. It must then `finish` or `abandon` it.
    Won = "won",
    /// Another claimant is running it.
    Running = "running",
    /// It has run.
    Done = "done",
    /// The call waits for a person: it was refused, or an action of it was left unfinished.
    InReview = "in_review",
    /// A person has dismissed the call.
    Dismissed = "dismissed",
}

callpact::codes! {
    /// How far a claimed action has come.
    Progress:
    /// Its claimant is at work.
    Running = "running",
    /// It has run.
    Done = "done",
    /// Nobody knows whether it has run.
    Unfinished = "unfinished",
}

/// A side effect that has been claimed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Action {
    /// Its name.
    pub name: String,
    /// How far it has come.
    pub progress: Progress,
    /// When it was claimed.
    pub claimed: Time,
    /// When its lease ends.
    pub expires: Time,
}

impl Action {
    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! {
            "action" => self.name.as_str(),
            "progress" => self.progress.as_str(),
            "claimed" => self.claimed.to_string(),
            "expires" => self.expires.to_string(),
        }
    }
}

/// What a person found out about an unfinished action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settlement {
    /// It took effect, and is not to run again.
    Ran,
    /// It did not, and may be claimed again.
    DidNotRun,
}

impl Ledger {
    /// Asks for the right to run `action` for a call. Of all who ever ask, exactly one wins.
    ///
    /// If the winner has not finished within `lease`, the call goes to review and the action is not
    /// handed out again.
    pub fn claim(&self, request_id: &str, action: &str, lease: Duration) -> Result<Claim> {
        check_name("an action", action)?;
        self.change(request_id, |driver, record| {
            let actions = expire(driver, record)?;
            Ok(match (actions.iter().find(|it| it.name == action).map(|it| it.progress), record.state) {
                (Some(Progress::Done), _) => Claim::Done,
                (Some(Progress::Running), _) => Claim::Running,
                (_, State::Dismissed) => Claim::Dismissed,
                (None, state) if state.is_usable() => {
                    let now = Time::now();
                    driver.query(
                        "INSERT INTO callpact_claims (request_id, action, state, claimed_at, expires_at) \
                         VALUES (?, ?, 'running', ?, ?)",
                        &[request_id.into(), action.into(), now.into(), now.after(lease).into()],
                    )?;
                    Claim::Won
                }
                _ => Claim::InReview,
            })
        })
    }

    /// Says that a claimed action has run. The call is `processed` once none of its actions is open.
    ///
    /// This holds after the lease has ended too, and takes the call out of review.
    pub fn finish(&self, request_id: &str, action: &str) -> Result<()> {
        self.change(request_id, |driver, record| {
            progress_of(driver, record, action)?;
            set_progress(driver, record, action, Progress::Done)?;
            if all_are(driver, record, |progress| progress == Progress::Done)? {
                enter_if_allowed(record, State::Processed, format!("{action} ran"));
            } else if record.state == State::ManualReview && !has_unfinished(driver, record)? {
                record.enter(State::Migrated, Time::now(), format!("{action} ran"))?;
            }
            Ok(())
        })
    }

    /// Says that a claimed action failed, and sends the call to review.
    ///
    /// A masked record does not keep `reason`, which may quote a sensitive value.
    pub fn abandon(&self, request_id: &str, action: &str, reason: &str) -> Result<()> {
        self.change(request_id, |driver, record| {
            if progress_of(driver, record, action)? == Progress::Done {
                return Err(
                    ErrorKind::State.error(format!("action {action:?} of call {request_id:?} has run"))
                );
            }
            set_progress(driver, record, action, Progress::Unfinished)?;
            let reason = if record.masked { crate::MASK } else { reason };
            enter_if_allowed(record, State::ManualReview, format!("{action} failed: {reason}"));
            Ok(())
        })
    }

    /// Claims `action` for [`DEFAULT_LEASE`], and on winning runs `effect` and finishes or abandons it.
    ///
    /// It gives the claim, and what `effect` returned if it ran.
    pub fn run_once<T, E: std::fmt::Display>(
        &self,
        request_id: &str,
        action: &str,
        effect: impl FnOnce() -> Result<T, E>,
    ) -> Result<(Claim, Option<Result<T, E>>)> {
        let claim = self.claim(request_id, action, DEFAULT_LEASE)?;
        let outcome = (claim == Claim::Won).then(effect);
        match &outcome {
            Some(Ok(_)) => self.finish(request_id, action)?,
            Some(Err(error)) => self.abandon(request_id, action, &error.to_string())?,
            None => {}
        }
        Ok((claim, outcome))
    }

    /// Marks a call as `processed`, for a program that does not claim its side effects.
    pub fn mark_processed(&self, request_id: &str) -> Result<()> {
        self.change(request_id, |_, record| match record.state {
            State::Processed => Ok(()),
            State::Migrated => record.enter(State::Processed, Time::now(), "acted on"),
            state => {
                Err(ErrorKind::State.error(format!("call {request_id:?} is {state}, and cannot be acted on")))
            }
        })
    }

    /// The actions that have been claimed for a call, by name.
    pub fn actions(&self, request_id: &str) -> Result<Vec<Action>> {
        check_name("request_id", request_id)?;
        self.store.with(|driver| actions(driver, request_id))
    }

    /// Settles an unfinished action. The call leaves review with the last of them.
    pub fn settle(&self, request_id: &str, action: &str, found: Settlement) -> Result<Record> {
        self.expire_claims()?;
        let effect = Effect::Settle { actions: vec![action.into()], found };
        let step = Step { request_id: request_id.into(), revision: None, effect };
        self.shown(self.write_step(step, &Reviewer::default())?, None)
    }

    /// Sends to review every call with an action whose lease has ended. A user who may only read leaves that to the next writer.
    pub(crate) fn expire_claims(&self) -> Result<()> {
        let sql = "SELECT request_id FROM callpact_claims WHERE state = 'running' AND expires_at <= ?";
        for row in self.store.query(sql, &[Time::now().into()])? {
            match self.change(row[0].text().unwrap_or_default(), expire) {
                Err(error) if error.kind() == ErrorKind::ReadOnly => break,
                outcome => _ = outcome?,
            }
        }
        Ok(())
    }
}

/// Settles the actions of `record` that have these `names`, and gives them as they were. It writes nothing unless all
/// of them are unfinished.
pub(crate) fn settle(
    driver: &mut dyn Driver,
    record: &mut Record,
    names: &[String],
    found: Settlement,
    reviewer: &Reviewer,
) -> Result<Vec<Action>> {
    let id = record.request_id.clone();
    for name in names {
        let progress = progress_of(driver, record, name)?;
        if progress != Progress::Unfinished {
            return Err(ErrorKind::State.error(format!("action {name:?} of call {id:?} is {progress}")));
        }
    }
    let before = actions(driver, &id)?;
    for name in names {
        match found {
            Settlement::Ran => set_progress(driver, record, name, Progress::Done)?,
            Settlement::DidNotRun => {
                let sql = "DELETE FROM callpact_claims WHERE request_id = ? AND action = ?";
                driver.query(sql, &[id.as_str().into(), name.as_str().into()])?;
            }
        }
    }
    let verdict = if found == Settlement::Ran { "ran" } else { "did not run" };
    let reason = reviewer.explain(&format!("settled in review: {} {verdict}", names.join(", ")));
    record.note(state_once_settled(record, &before, names, found), Time::now(), reason);
    record.sign(reviewer.name.as_deref())?;
    Ok(before.into_iter().filter(|action| names.contains(&action.name)).collect())
}

/// The state of `record`, which has `actions`, once those with these `names` are settled.
pub(crate) fn state_once_settled(
    record: &Record,
    actions: &[Action],
    names: &[String],
    found: Settlement,
) -> State {
    let others =
        || actions.iter().filter(|action| !names.contains(&action.name)).map(|action| action.progress);
    if record.state != State::ManualReview || others().any(|progress| progress == Progress::Unfinished) {
        record.state
    } else if found == Settlement::Ran && others().all(|progress| progress == Progress::Done) {
        State::Processed
    } else {
        State::Migrated
    }
}

pub(crate) fn actions(driver: &mut dyn Driver, request_id: &str) -> Result<Vec<Action>> {
    let sql = "SELECT action, state, claimed_at, expires_at FROM callpact_claims WHERE request_id = ? ORDER BY action";
    let time = |cell: &Cell| Time::from_unix_millis(cell.integer().unwrap_or_default());
    let rows = driver.query(sql, &[request_id.into()])?;
    let actions = rows.iter().map(|row| Action {
        name: row[0].text().unwrap_or_default().into(),
        progress: [Progress::Running, Progress::Done]
            .into_iter()
            .find(|progress| row[1].text() == Some(progress.as_str()))
            .unwrap_or(Progress::Unfinished),
        claimed: time(&row[2]),
        expires: time(&row[3]),
    });
    Ok(actions.collect())
}

fn all_are(driver: &mut dyn Driver, record: &Record, test: impl Fn(Progress) -> bool) -> Result<bool> {
    Ok(actions(driver, &record.request_id)?.iter().all(|action| test(action.progress)))
}

pub(crate) fn has_unfinished(driver: &mut dyn Driver, record: &Record) -> Result<bool> {
    Ok(!all_are(driver, record, |progress| progress != Progress::Unfinished)?)
}

fn progress_of(driver: &mut dyn Driver, record: &Record, action: &str) -> Result<Progress> {
    let id = &record.request_id;
    let found = actions(driver, id)?.into_iter().find(|it| it.name == action).map(|it| it.progress);
    found.ok_or_else(|| {
        ErrorKind::NotFound.error(format!("action {action:?} of call {id:?} was never claimed"))
    })
}

fn set_progress(driver: &mut dyn Driver, record: &Record, action: &str, progress: Progress) -> Result<()> {
    let sql = "UPDATE callpact_claims SET state = ? WHERE request_id = ? AND action = ?";
    driver.query(sql, &[progress.as_str(), &record.request_id, action].map(Cell::from)).map(drop)
}

/// A call that is in `state` already, or is dismissed, stays as it is.
fn enter_if_allowed(record: &mut Record, state: State, reason: String) {
    _ = record.enter(state, Time::now(), reason);
}

/// Marks the actions whose lease has ended, and gives all of the call's actions.
fn expire(driver: &mut dyn Driver, record: &mut Record) -> Result<Vec<Action>> {
    let (mut actions, now) = (actions(driver, &record.request_id)?, Time::now());
    for action in actions.iter_mut().filter(|it| it.progress == Progress::Running && it.expires <= now) {
        action.progress = Progress::Unfinished;
        set_progress(driver, record, &action.name, action.progress)?;
        enter_if_allowed(
            record,
            State::ManualReview,
            format!("{} was claimed and never finished", action.name),
        );
    }
    Ok(actions)
}

callpact::serialize_as_json!(Action);
