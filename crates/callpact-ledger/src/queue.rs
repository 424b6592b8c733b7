//! The calls in review, grouped by cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use callpact::{Value, object};

use crate::counts::Bucket;
use crate::finding::{path_of, summarize};
use crate::reader::{Reader, Sealed};
use crate::{Cause, Filter, Ledger, Order, Paging, Record, Result, Selection, State, Time};

/// In how many calls [`Ledger::faulty_values`] looks.
const SAMPLED: usize = 200;

/// The calls of one contract or tool that wait for one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group {
    /// The contract or tool.
    pub name: String,
    /// The cause.
    pub cause: Cause,
    /// How many wait.
    pub calls: u64,
    /// When the oldest was made.
    pub oldest: Time,
    /// That call's request id.
    pub example_id: String,
    /// What that call's record says of the cause.
    pub example: String,
}

impl Group {
    /// What chooses the group's calls, for the `filter` under which it was found.
    pub fn selection(&self, filter: &Filter) -> Selection {
        let filter =
            Filter { name: Some(self.name.clone()), state: Some(State::ManualReview), ..filter.clone() };
        Selection { filter, cause: Some(self.cause.clone()), outcome: None }
    }
}

/// The calls that wait for a person. One with several faults is in several groups.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Queue {
    /// How many wait.
    pub calls: u64,
    /// When the oldest was made.
    pub oldest: Option<Time>,
    /// The largest groups, the largest first.
    pub groups: Vec<Group>,
    /// How many smaller groups there are.
    pub groups_left_out: u64,
}

impl Queue {
    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let group = |it: &Group| {
            object! {
                "name" => it.name.as_str(),
                "cause" => it.cause.to_json(),
                "calls" => it.calls,
                "oldest" => it.oldest.to_string(),
                "example_id" => it.example_id.as_str(),
                "example" => it.example.as_str(),
            }
        };
        object! {
            "calls" => self.calls,
            "oldest" => self.oldest.map(|time| time.to_string()),
            "groups" => self.groups.iter().map(group).collect::<Value>(),
            "groups_left_out" => self.groups_left_out,
        }
    }
}

/// What the oldest calls of a group have at the place of their fault.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FaultyValues {
    /// Each value, or `None` for an absent one, and how many calls have it. The most frequent is first.
    pub values: Vec<(Option<Value>, u64)>,
    /// How many calls were looked at: at most 200.
    pub sampled: u64,
    /// How many the group has.
    pub calls: u64,
}

impl Ledger {
    /// The calls in review that `selection` chooses, in up to `most_groups` groups. Its state is not looked at.
    pub fn queue(&self, selection: &Selection, most_groups: usize) -> Result<Queue> {
        let census = self.census(&selection.in_review())?;
        let mut sizes = BTreeMap::<_, u64>::new();
        for bucket in &census.buckets {
            for cause in bucket.waits_for() {
                *sizes.entry((bucket.profile.name.as_str(), cause)).or_default() += bucket.calls;
            }
        }
        let mut sizes: Vec<_> = sizes.into_iter().collect();
        sizes.sort_by_key(|(_, calls)| Reverse(*calls));
        let groups_left_out = sizes.len().saturating_sub(most_groups) as u64;
        let (mut reader, mut groups) = (Reader::new(&self.without_keys(), None, Sealed::Open), Vec::new());
        for ((name, cause), calls) in sizes.into_iter().take(most_groups) {
            let is_member = |it: &Bucket| it.profile.name == name && it.waits_for().any(|own| own == cause);
            // A group has no oldest call if someone has just emptied it.
            for stored in self.stored_at(census.oldest(is_member)?.as_slice()) {
                let record = reader.read(stored?)?;
                let (name, cause, example) = (name.into(), cause.clone(), message_of(&record, cause));
                groups.push(Group {
                    name,
                    cause,
                    calls,
                    oldest: record.time,
                    example_id: record.request_id,
                    example,
                });
            }
        }
        let oldest = census.oldest(|_| true)?.map(|place| place.time);
        Ok(Queue { calls: census.calls(), oldest, groups, groups_left_out })
    }

    /// The values for which the oldest calls in review that `selection` chooses have its cause.
    pub fn faulty_values(&self, selection: &Selection) -> Result<FaultyValues> {
        let census = self.census(&selection.in_review())?;
        let places = census
            .first_calls(|_| true, &Paging { order: Order::OldestFirst, after: None, size: SAMPLED })?;
        let (mut reader, mut found) = (Reader::new(self, None, Sealed::Open), HashMap::<_, u64>::new());
        let has_place = selection.cause.as_ref().is_some_and(|cause| !cause.path.is_empty());
        for stored in self.stored_at(if has_place { &places } else { &[] }) {
            let record = reader.read(stored?)?;
            let Some(sent) = self.sent_value(&record)? else { continue };
            let faults = record.errors.iter().filter(|it| Some(Cause::of_error(it)) == selection.cause);
            let mut values: Vec<_> =
                faults.map(|fault| sent.at(&path_of(fault)).map(Value::to_string)).collect();
            values.sort();
            values.dedup();
            for value in values {
                *found.entry(value).or_default() += 1;
            }
        }
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort_by(|one, other| (other.1, &one.0).cmp(&(one.1, &other.0)));
        let values =
            found.into_iter().map(|(text, calls)| (text.and_then(|it| it.parse().ok()), calls)).collect();
        Ok(FaultyValues { values, sampled: places.len() as u64, calls: census.calls() })
    }
}

fn message_of(record: &Record, cause: &Cause) -> String {
    match record.errors.iter().find(|error| Cause::of_error(error) == *cause) {
        Some(error) => summarize(std::slice::from_ref(error)),
        None => record.reason().into(),
    }
}

callpact::serialize_as_json!(Queue);
