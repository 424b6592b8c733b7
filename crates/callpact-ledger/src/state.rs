//! The states of a call, and the ways between them.

use std::fmt;
use std::str::FromStr;

use callpact::{Value, object};

use crate::{Error, ErrorKind, Time};

/// Where a call stands.
///
/// ```text
/// received -> validated -> migrated -> processed
///      \          \-> rejected -> manual_review -> migrated (corrected) | dismissed
///       \-------------/
/// ```
///
/// A side effect that was left unfinished also sends its call to `manual_review`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum State {
    /// The text has arrived.
    #[default]
    Received,
    /// It parses under its own version.
    Validated,
    /// It is a value of the newest version, and keeps the invariants. Side effects may be claimed.
    Migrated,
    /// Its side effects have run.
    Processed,
    /// It was refused.
    Rejected,
    /// It waits for a person.
    ManualReview,
    /// A person has closed it.
    Dismissed,
}

impl State {
    /// Every state.
    pub const ALL: [Self; 7] = [
        Self::Received,
        Self::Validated,
        Self::Migrated,
        Self::Processed,
        Self::Rejected,
        Self::ManualReview,
        Self::Dismissed,
    ];

    /// The name in JSON output.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Received => "received",
            Self::Validated => "validated",
            Self::Migrated => "migrated",
            Self::Processed => "processed",
            Self::Rejected => "rejected",
            Self::ManualReview => "manual_review",
            Self::Dismissed => "dismissed",
        }
    }

    /// Whether a call in this state may be acted on.
    pub const fn is_usable(self) -> bool {
        matches!(self, Self::Migrated | Self::Processed)
    }

    pub(crate) const fn leads_to(self, next: Self) -> bool {
        matches!(
            (self, next),
            (Self::Received, Self::Validated | Self::Rejected)
                | (Self::Validated, Self::Migrated | Self::Rejected)
                | (Self::Migrated, Self::Processed | Self::ManualReview)
                | (Self::Processed | Self::Rejected, Self::ManualReview)
                | (Self::ManualReview, Self::Migrated | Self::Processed | Self::Dismissed)
        )
    }
}

impl FromStr for State {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|state| state.as_str() == name).ok_or_else(|| {
            ErrorKind::Invalid.error(format!("a state is one of {}", Self::ALL.map(Self::as_str).join(", ")))
        })
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One entry of a call's history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transition {
    /// The state that the call entered.
    pub state: State,
    /// When it did.
    pub time: Time,
    /// Why it did.
    pub reason: String,
    /// The person who made the change, if they gave a name.
    pub by: Option<String>,
}

impl Transition {
    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let mut json = object! { "state" => self.state.as_str(), "time" => self.time.to_string(), "reason" => self.reason.as_str() };
        if let (Some(members), Some(by)) = (json.as_object_mut(), &self.by) {
            members.insert("by", by.as_str().into());
        }
        json
    }
}

callpact::serialize_as_json!(Transition);
