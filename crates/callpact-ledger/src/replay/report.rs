//! What a replay found.

use std::collections::BTreeMap;

use callpact::{Path, Value, object};

/// What differs between a stored call and its replay.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Difference {
    /// It was accepted, and is now refused.
    Refused,
    /// It was refused, and is now accepted. This alone is no regression.
    Accepted,
    /// Its value differs at this place, in this version.
    Value(Path, Option<u32>),
    /// The decision of this name differs.
    Decision(String),
    /// The caller's business function gives another outcome.
    Outcome,
}

impl Difference {
    /// The name in JSON output.
    pub const fn as_str(&self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::Accepted => "accepted",
            Self::Value(..) => "value",
            Self::Decision(_) => "decision",
            Self::Outcome => "outcome",
        }
    }
}

/// One difference in one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The call.
    pub request_id: String,
    /// What differs.
    pub difference: Difference,
    /// What it was, unless it was absent. For a change of state, `"accepted"` or the reason for the refusal.
    pub before: Option<Value>,
    /// What it is now, in the same way.
    pub after: Option<Value>,
}

impl Change {
    /// Whether it fails the replay.
    pub fn is_regression(&self) -> bool {
        self.difference != Difference::Accepted
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let (id, code) = (self.request_id.as_str(), self.difference.as_str());
        let mut members = vec![
            ("request_id", id.into()),
            ("code", code.into()),
            ("regression", self.is_regression().into()),
        ];
        match &self.difference {
            Difference::Value(path, version) => {
                members.extend([("path", path.to_json()), ("version", (*version).into())])
            }
            Difference::Decision(name) => members.push(("decision", name.as_str().into())),
            _ => {}
        }
        members.extend(self.before.clone().map(|it| ("before", it)));
        members.extend(self.after.clone().map(|it| ("after", it)));
        Value::Object(members.into_iter().collect())
    }
}

/// How the calls in one version fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Those that now reach the newest version.
    pub accepted: u64,
    /// Those that are now refused.
    pub refused: u64,
    /// Those that could not be replayed.
    pub skipped: u64,
}

impl Tally {
    /// All of them.
    pub fn calls(&self) -> u64 {
        self.accepted + self.refused + self.skipped
    }

    fn add(&mut self, other: Self) {
        self.accepted += other.accepted;
        self.refused += other.refused;
        self.skipped += other.skipped;
    }
}

/// What a replay found. Its size does not grow with the number of calls.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The calls by the version that they are in.
    pub versions: BTreeMap<Option<u32>, Tally>,
    /// In a replay of plain tools, the calls by the name under which they were recorded.
    pub tools: BTreeMap<String, Tally>,
    /// The calls with a change that fails the replay.
    pub regressions: u64,
    /// The calls that were refused and are now accepted.
    pub recovered: u64,
    /// The first changes, regressions before the others.
    pub changes: Vec<Change>,
    /// The changes that did not fit in `changes`.
    pub changes_left_out: u64,
    /// Each rule that could not be judged, and for how many calls.
    pub unjudged: BTreeMap<String, u64>,
    /// Those among them that have changed since the calls were recorded, or may have. They fail the replay.
    pub unproved: BTreeMap<String, u64>,
    /// Each reason for which calls were skipped, and how many.
    pub skipped: BTreeMap<String, u64>,
    /// In model replay, the requests that were sent, retries included.
    pub requests: u64,
    /// In model replay, the calls for which the endpoint gave no answer. They are among the skipped.
    pub failed: u64,
}

/// Adds one to the count of `key`.
pub(crate) fn count(counts: &mut BTreeMap<String, u64>, key: &str) {
    match counts.get_mut(key) {
        Some(count) => *count += 1,
        None => _ = counts.insert(key.into(), 1),
    }
}

impl Report {
    /// Whether some call was judged, nothing regressed, every change could be judged, and the endpoint, if
    /// there was one, answered every call.
    pub fn passed(&self) -> bool {
        let total = self.total();
        total.calls() > total.skipped && self.regressions == 0 && self.unproved.is_empty() && self.failed == 0
    }

    /// The calls of all versions together.
    pub fn total(&self) -> Tally {
        let mut total = Tally::default();
        for &tally in self.versions.values() {
            total.add(tally);
        }
        total
    }

    /// The share of all calls that reach the newest version, if there were any calls.
    pub fn coverage(&self) -> Option<f64> {
        Some(self.total()).filter(|total| total.calls() > 0).map(|it| it.accepted as f64 / it.calls() as f64)
    }

    pub(super) fn skip(&mut self, version: Option<u32>, reason: &str) {
        self.versions.entry(version).or_default().skipped += 1;
        count(&mut self.skipped, reason);
    }

    /// Counts one call's changes, and keeps them while there are fewer than `most`.
    pub(super) fn add(&mut self, changes: Vec<Change>, most: usize) {
        self.regressions += u64::from(changes.iter().any(Change::is_regression));
        self.recovered += changes.iter().filter(|change| !change.is_regression()).count() as u64;
        self.keep(changes, most);
    }

    /// Adds the report on `later` calls, keeping at most `most` changes.
    pub(crate) fn merge(&mut self, later: Self, most: usize) {
        for (version, tally) in later.versions {
            self.versions.entry(version).or_default().add(tally);
        }
        for (name, tally) in later.tools {
            self.tools.entry(name).or_default().add(tally);
        }
        for (sums, counts) in [
            (&mut self.unjudged, later.unjudged),
            (&mut self.unproved, later.unproved),
            (&mut self.skipped, later.skipped),
        ] {
            for (key, count) in counts {
                *sums.entry(key).or_default() += count;
            }
        }
        self.regressions += later.regressions;
        self.recovered += later.recovered;
        self.changes_left_out += later.changes_left_out;
        self.requests += later.requests;
        self.failed += later.failed;
        self.keep(later.changes, most);
    }

    fn keep(&mut self, changes: Vec<Change>, most: usize) {
        for change in changes {
            let place = match change.is_regression() {
                true => self.changes.partition_point(Change::is_regression),
                false => self.changes.len(),
            };
            self.changes.insert(place, change);
            if self.changes.len() > most {
                self.changes.pop();
                self.changes_left_out += 1;
            }
        }
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let counted = |key: &str, counts: &BTreeMap<String, u64>| -> Value {
            counts.iter().map(|(what, &calls)| object! { key => what.as_str(), "calls" => calls }).collect()
        };
        let versions = self.versions.iter().map(|(&version, it)| {
            object! { "version" => version, "accepted" => it.accepted, "refused" => it.refused, "skipped" => it.skipped }
        });
        let tools = self.tools.iter().map(|(name, it)| {
            object! { "tool" => name.as_str(), "accepted" => it.accepted, "refused" => it.refused, "skipped" => it.skipped }
        });
        let total = self.total();
        object! {
            "ok" => self.passed(),
            "calls" => total.calls(),
            "accepted" => total.accepted,
            "refused" => total.refused,
            "coverage" => self.coverage().and_then(callpact::json::Number::from_f64).map(Value::Number),
            "regressions" => self.regressions,
            "recovered" => self.recovered,
            "versions" => versions.collect::<Value>(),
            "tools" => tools.collect::<Value>(),
            "changes" => self.changes.iter().map(Change::to_json).collect::<Value>(),
            "changes_left_out" => self.changes_left_out,
            "unjudged" => counted("rule", &self.unjudged),
            "unproved" => counted("rule", &self.unproved),
            "skipped" => counted("reason", &self.skipped),
            "requests" => self.requests,
            "failed" => self.failed,
        }
    }
}

callpact::serialize_as_json!(Change, Report);
