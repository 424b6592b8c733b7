//! What reviewers do to calls: to one or to a whole group, with a preview, under their names, and with undo.

mod edit;
mod mend;
mod plan;
mod undo;
mod write;

use callpact::{Value, object};

pub use self::edit::Edit;
pub use self::plan::{Plan, PlannedChange, Preview, Resolution, Scope};
pub use self::undo::CallChange;
pub(crate) use self::write::{Effect, Step};
use crate::call::check_name;
use crate::store::{COUNTED_FROM_FORMAT, Cell, Row};
use crate::{Error, ErrorKind, Ledger, Result, Time};

/// The most calls that [`Applied`] names.
const MOST_LISTED: usize = 1000;
const SELECT_CHANGES: &str =
    "SELECT id, made_at, made_by, reason, kind, name, calls, undone FROM callpact_changes";

/// Who makes a change, and why. Both go into each call's history as they are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reviewer {
    /// The person's name.
    pub name: Option<String>,
    /// Their reason.
    pub reason: Option<String>,
}

impl Reviewer {
    fn check(&self) -> Result<()> {
        self.name.as_deref().map_or(Ok(()), |name| check_name("a reviewer's name", name))
    }

    /// `what` was done, with the reason if there is one.
    pub(crate) fn explain(&self, what: &str) -> String {
        self.reason.as_ref().map_or_else(|| what.into(), |why| format!("{what}: {why}"))
    }
}

/// A call that a change leaves as it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeftCall {
    /// The call.
    pub request_id: String,
    /// Why.
    pub error: Error,
}

impl LeftCall {
    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! {
            "request_id" => self.request_id.as_str(),
            "code" => self.error.kind().as_str(),
            "message" => self.error.to_string(),
            "errors" => self.error.faults().to_vec(),
        }
    }
}

/// Whether `error` is the fault of one call, so that the others of its group can go on.
fn is_about_one_call(error: &Error) -> bool {
    use ErrorKind::{Conflict, Invalid, NotFound, Refused, State};
    matches!(error.kind(), Conflict | Invalid | NotFound | Refused | State)
}

/// What applying or undoing a change did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Applied {
    /// The change's id, which [`Ledger::undo`] takes. There is none if no call was changed.
    pub change: Option<String>,
    /// How many calls were changed, or put back.
    pub changed: u64,
    /// How many were left as they were.
    pub left: u64,
    /// The first 1,000 of those.
    pub left_calls: Vec<LeftCall>,
}

impl Applied {
    fn leave(&mut self, request_id: &str, error: Error) {
        self.left += 1;
        if self.left_calls.len() < MOST_LISTED {
            self.left_calls.push(LeftCall { request_id: request_id.into(), error });
        }
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! {
            "change" => self.change.as_deref(),
            "changed" => self.changed,
            "left" => self.left,
            "left_calls" => self.left_calls.iter().map(LeftCall::to_json).collect::<Value>(),
        }
    }
}

callpact::codes! {
    /// What a [`ReviewChange`] did.
    ChangeKind:
    /// It corrected calls.
    Correction = "correction",
    /// It dismissed them.
    Dismissal = "dismissal",
    /// It settled their side effects.
    Settlement = "settlement",
}

/// One change that a reviewer made, to one call or to many. It is kept until the last of them is pruned.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReviewChange {
    /// What identifies it.
    pub id: String,
    /// When it was made.
    pub time: Time,
    /// Who made it.
    pub by: Option<String>,
    /// Why.
    pub reason: Option<String>,
    /// What it did.
    pub kind: ChangeKind,
    /// The contract or tool, if it was for the calls of one.
    pub name: Option<String>,
    /// How many calls it changed.
    pub calls: u64,
    /// For how many of them it has been undone.
    pub undone: u64,
}

impl ReviewChange {
    fn read(row: &Row) -> Option<Self> {
        let text = |index: usize| row[index].text().map(String::from);
        Some(Self {
            id: text(0)?,
            time: Time::from_unix_millis(row[1].integer()?),
            by: text(2),
            reason: text(3).and_then(|json| json.parse::<Value>().ok()?.as_str().map(String::from)),
            kind: *ChangeKind::ALL.iter().find(|kind| row[4].text() == Some(kind.as_str()))?,
            name: text(5),
            calls: row[6].count(),
            undone: row[7].count(),
        })
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! {
            "id" => self.id.as_str(),
            "time" => self.time.to_string(),
            "by" => self.by.as_deref(),
            "reason" => self.reason.as_deref(),
            "kind" => self.kind.as_str(),
            "name" => self.name.as_deref(),
            "calls" => self.calls,
            "undone" => self.undone,
        }
    }
}

impl Ledger {
    /// The latest `most` changes that reviewers have made, the newest first.
    pub fn changes(&self, most: usize) -> Result<Vec<ReviewChange>> {
        let most = i64::try_from(most).unwrap_or(i64::MAX);
        let rows =
            self.query_changes(&format!("{SELECT_CHANGES} ORDER BY made_at DESC LIMIT ?"), &[most.into()])?;
        Ok(rows.iter().filter_map(ReviewChange::read).collect())
    }

    /// The change with this id.
    pub fn review_change(&self, id: &str) -> Result<ReviewChange> {
        check_name("a change's id", id)?;
        let rows = self.query_changes(&format!("{SELECT_CHANGES} WHERE id = ?"), &[id.into()])?;
        let found = rows.first().and_then(ReviewChange::read);
        found.ok_or_else(|| ErrorKind::NotFound.error(format!("no change has the id {id:?}")))
    }

    /// Reads the tables of changes, which an older format does not have.
    fn query_changes(&self, sql: &str, cells: &[Cell]) -> Result<Vec<Row>> {
        if self.store.format()? < COUNTED_FROM_FORMAT { Ok(Vec::new()) } else { self.store.query(sql, cells) }
    }
}

callpact::serialize_as_json!(Applied, LeftCall, ReviewChange);
