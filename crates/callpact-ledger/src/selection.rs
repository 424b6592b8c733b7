//! Choosing calls by what happened to them.

use std::str::FromStr;

use crate::counts::{Bucket, Profile};
use crate::{Cause, CauseKind, Error, ErrorKind, Filter, Record, Result, State};

callpact::codes! {
    /// What became of a call when it was recorded. A call that broke a rule after a repair has both of the last two.
    CallOutcome:
    /// It was accepted as it came.
    Clean = "clean",
    /// It needed a repair.
    Repaired = "repaired",
    /// It was refused, even if it has been corrected since.
    Refused = "refused",
}

impl FromStr for CallOutcome {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().copied().find(|outcome| outcome.as_str() == name);
        found.ok_or_else(|| ErrorKind::Invalid.error("an outcome is clean, repaired or refused"))
    }
}

/// A [`Filter`], and what the calls must have in common beside it. The default chooses all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// Where the calls come from, when they were made and where they stand.
    pub filter: Filter,
    /// Those with this cause. Among the calls in review, a refusal chooses those that still wait for a correction.
    pub cause: Option<Cause>,
    /// Those with this outcome.
    pub outcome: Option<CallOutcome>,
}

impl From<Filter> for Selection {
    fn from(filter: Filter) -> Self {
        Self { filter, ..Self::default() }
    }
}

impl Selection {
    /// Whether it chooses `record`.
    pub fn matches(&self, record: &Record) -> bool {
        self.filter.matches(record)
            && self.takes(&Profile::of(record), record.state, record.correction.is_some())
    }

    /// The same among the calls in review.
    pub(crate) fn in_review(&self) -> Self {
        Self { filter: Filter { state: Some(State::ManualReview), ..self.filter.clone() }, ..self.clone() }
    }

    /// Whether it chooses the calls of `bucket`, leaving aside their times, their labels and what they retry.
    pub(crate) fn takes_bucket(&self, bucket: &Bucket) -> bool {
        self.takes(&bucket.profile, bucket.state, bucket.corrected)
    }

    fn takes(&self, profile: &Profile, state: State, corrected: bool) -> bool {
        let is_accepted = corrected || !profile.is_refused();
        let has_cause = |cause: &Cause| match cause.kind {
            CauseKind::Unfinished => {
                state == State::ManualReview && is_accepted && *cause == Cause::unfinished()
            }
            CauseKind::Refusal if corrected && self.filter.state == Some(State::ManualReview) => false,
            _ => profile.causes.contains(cause),
        };
        let has_outcome = |outcome| match outcome {
            CallOutcome::Clean => profile.causes.is_empty(),
            CallOutcome::Repaired => profile.is_repaired(),
            CallOutcome::Refused => profile.is_refused(),
        };
        let has = |wanted: &Option<String>, found: &Option<String>| wanted.is_none() || wanted == found;
        let filter = &self.filter;
        filter.name.as_ref().is_none_or(|name| *name == profile.name)
            && has(&filter.model, &profile.model)
            && has(&filter.prompt_version, &profile.prompt_version)
            && has(&filter.target, &profile.target)
            && has(&filter.server, &profile.server)
            && filter.schema_version.is_none_or(|version| profile.version == Some(version))
            && filter.takes_state(state, profile.has_value, profile.is_refused())
            && self.cause.as_ref().is_none_or(has_cause)
            && self.outcome.is_none_or(has_outcome)
    }
}
