//! Rates, causes and versions over time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use callpact::json::Number;
use callpact::{Value, object};

use crate::counts::{Bucket, Profile};
use crate::{Cause, CauseKind, Ledger, Result, Selection, State, Time};

/// On how many of a name's days with calls a model, prompt or version must have been absent to count as new.
const DAYS_ABSENT: usize = 7;

/// How many calls were repaired and refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// All the calls.
    pub calls: u64,
    /// Those that needed a repair.
    pub repaired: u64,
    /// Those that were refused, even if they have been corrected since.
    pub refused: u64,
}

impl Counts {
    /// The share of calls that needed a repair, from 0 to 1, if there were any calls.
    pub fn repair_rate(&self) -> Option<f64> {
        self.share(self.repaired)
    }

    /// The share of calls that were refused, in the same way.
    pub fn refusal_rate(&self) -> Option<f64> {
        self.share(self.refused)
    }

    fn share(&self, part: u64) -> Option<f64> {
        (self.calls > 0).then(|| part as f64 / self.calls as f64)
    }

    fn add(&mut self, bucket: &Bucket) {
        self.calls += bucket.calls;
        self.repaired += if bucket.profile.is_repaired() { bucket.calls } else { 0 };
        self.refused += if bucket.profile.is_refused() { bucket.calls } else { 0 };
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let number = |rate: Option<f64>| rate.and_then(Number::from_f64).map(Value::Number);
        object! {
            "calls" => self.calls,
            "repaired" => self.repaired,
            "refused" => self.refused,
            "repair_rate" => number(self.repair_rate()),
            "refusal_rate" => number(self.refusal_rate()),
        }
    }
}

/// The calls in one version of a contract. A plain tool's calls have no version.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VersionShare {
    /// The contract or tool.
    pub name: String,
    /// The version.
    pub version: Option<u32>,
    /// Its calls.
    pub calls: u64,
}

/// The calls of one day in UTC.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Day {
    /// Its first moment.
    pub start: Time,
    /// Its calls.
    pub counts: Counts,
    /// The same by version.
    pub versions: Vec<VersionShare>,
}

callpact::codes! {
    /// What a [`Switch`] is of.
    SwitchKind:
    /// The model.
    Model = "model",
    /// The prompt.
    Prompt = "prompt",
    /// The contract's version.
    Version = "version",
}

/// The day on which a model, prompt or version came into use.
///
/// That is when it has calls after seven days of calls without any, or has most of the calls after one such day.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Switch {
    /// The first moment of that day.
    pub day: Time,
    /// The contract or tool.
    pub name: String,
    /// What changed.
    pub kind: SwitchKind,
    /// What came into use.
    pub value: String,
}

/// The calls of one contract or tool that have one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CauseCount {
    /// The contract or tool.
    pub name: String,
    /// The cause.
    pub cause: Cause,
    /// The calls that have it.
    pub calls: u64,
    /// Those that wait for a person because of it.
    pub in_review: u64,
}

/// The values that the chosen calls have, by which a filter can narrow them down.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choices {
    /// The contracts and tools.
    pub names: BTreeSet<String>,
    /// The models.
    pub models: BTreeSet<String>,
    /// The prompts.
    pub prompts: BTreeSet<String>,
    /// The wire forms.
    pub targets: BTreeSet<String>,
    /// The servers.
    pub servers: BTreeSet<String>,
    /// The versions.
    pub versions: BTreeSet<u32>,
}

/// What became of the calls that a selection chooses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overview {
    /// All of them.
    pub total: Counts,
    /// Each day that has calls, the oldest first.
    pub days: Vec<Day>,
    /// The changes of model, prompt and version, the oldest first.
    pub switches: Vec<Switch>,
    /// The causes, the most frequent first.
    pub causes: Vec<CauseCount>,
    /// The calls by name and version.
    pub versions: Vec<VersionShare>,
    /// What they can be filtered by.
    pub choices: Choices,
    /// How many of them wait for a person.
    pub in_review: u64,
    /// When the oldest of those was made.
    pub oldest_in_review: Option<Time>,
}

impl Ledger {
    /// Rates, causes and versions of the calls that `selection` chooses, from the stored counts.
    pub fn overview(&self, selection: &Selection) -> Result<Overview> {
        let census = self.census(selection)?;
        // Buckets are many, and profiles are few. So names are compared once for each profile, and not for each bucket.
        let mut by_profile: HashMap<*const Profile, Vec<&Bucket>> = HashMap::new();
        for bucket in &census.buckets {
            by_profile.entry(Arc::as_ptr(&bucket.profile)).or_default().push(bucket);
        }
        let (mut total, mut days) = (Counts::default(), BTreeMap::<Time, Counts>::new());
        let (mut sources, mut causes) = (BTreeMap::<Source, CallsByDay>::new(), CauseCounts::default());
        let (mut choices, mut in_review) = (Choices::default(), 0);
        for buckets in by_profile.into_values() {
            let profile = &*buckets[0].profile;
            let (model, prompt) = (profile.model.as_deref(), profile.prompt_version.as_deref());
            let by_day = sources.entry((&profile.name, profile.version, model, prompt)).or_default();
            for bucket in &buckets {
                total.add(bucket);
                days.entry(bucket.day).or_default().add(bucket);
                *by_day.entry(bucket.day).or_default() += bucket.calls;
                in_review += if bucket.state == State::ManualReview { bucket.calls } else { 0 };
            }
            causes.add(profile, &buckets);
            choices.add(profile);
        }
        let day = |(start, counts)| {
            let versions = shares(&sources, |by_day| by_day.get(&start).copied().unwrap_or_default());
            Day { start, counts, versions }
        };
        Ok(Overview {
            total,
            days: days.into_iter().map(day).collect(),
            switches: switches(&sources),
            causes: causes.ranked(),
            versions: shares(&sources, |by_day| by_day.values().sum()),
            choices,
            in_review,
            oldest_in_review: census.oldest(|bucket| bucket.state == State::ManualReview)?.map(|it| it.time),
        })
    }
}

/// A name, version, model and prompt.
type Source<'a> = (&'a str, Option<u32>, Option<&'a str>, Option<&'a str>);
type CallsByDay = BTreeMap<Time, u64>;

fn shares(sources: &BTreeMap<Source, CallsByDay>, count: impl Fn(&CallsByDay) -> u64) -> Vec<VersionShare> {
    let mut shares: Vec<VersionShare> = Vec::new();
    for (&(name, version, ..), by_day) in sources {
        match (count(by_day), shares.last_mut()) {
            (0, _) => {}
            (calls, Some(last)) if last.name == name && last.version == version => last.calls += calls,
            (calls, _) => shares.push(VersionShare { name: name.into(), version, calls }),
        }
    }
    shares
}

fn switches(sources: &BTreeMap<Source, CallsByDay>) -> Vec<Switch> {
    let (mut names, mut values) = (BTreeMap::<&str, CallsByDay>::new(), BTreeMap::<_, CallsByDay>::new());
    let add = |sum: &mut CallsByDay, part: &CallsByDay| {
        for (day, calls) in part {
            *sum.entry(*day).or_default() += calls;
        }
    };
    for (&(name, version, model, prompt), by_day) in sources {
        add(names.entry(name).or_default(), by_day);
        for (kind, value) in [
            (SwitchKind::Model, model.map(String::from)),
            (SwitchKind::Prompt, prompt.map(String::from)),
            (SwitchKind::Version, version.map(|version| version.to_string())),
        ] {
            if let Some(value) = value {
                add(values.entry((name, kind, value)).or_default(), by_day);
            }
        }
    }
    let mut switches = Vec::new();
    for ((name, kind, value), by_day) in values {
        for (&day, &calls) in &by_day {
            let earlier: Vec<_> = names[name].range(..day).rev().take(DAYS_ABSENT).collect();
            let absent = earlier.iter().take_while(|(day, _)| !by_day.contains_key(day)).count();
            if absent > 0 && (absent == earlier.len() || calls * 2 > names[name][&day]) {
                switches.push(Switch { day, name: name.into(), kind, value: value.clone() });
            }
        }
    }
    switches.sort();
    switches
}

/// By name and cause: all calls, and those in review.
#[derive(Default)]
struct CauseCounts<'a>(BTreeMap<(&'a str, Cause), (u64, u64)>);

impl<'a> CauseCounts<'a> {
    fn add(&mut self, profile: &'a Profile, buckets: &[&Bucket]) {
        let sum = |wanted: fn(&Bucket) -> bool| -> u64 {
            buckets.iter().filter(|bucket| wanted(bucket)).map(|bucket| bucket.calls).sum()
        };
        let (all, unfinished) = (sum(|_| true), sum(Bucket::waits_for_settlement));
        let uncorrected = sum(|bucket| bucket.state == State::ManualReview) - unfinished;
        let mut count = |cause: Cause, calls, in_review| {
            let counts = self.0.entry((&profile.name, cause)).or_default();
            *counts = (counts.0 + calls, counts.1 + in_review);
        };
        for cause in &profile.causes {
            count(cause.clone(), all, if cause.kind == CauseKind::Refusal { uncorrected } else { 0 });
        }
        if unfinished > 0 {
            count(Cause::unfinished(), unfinished, unfinished);
        }
    }

    fn ranked(self) -> Vec<CauseCount> {
        let mut ranked = Vec::new();
        for ((name, cause), (calls, in_review)) in self.0 {
            ranked.push(CauseCount { name: name.into(), cause, calls, in_review });
        }
        ranked.sort_by_key(|it| Reverse(it.calls));
        ranked
    }
}

impl Choices {
    fn add(&mut self, profile: &Profile) {
        self.names.insert(profile.name.clone());
        self.models.extend(profile.model.clone());
        self.prompts.extend(profile.prompt_version.clone());
        self.targets.extend(profile.target.clone());
        self.servers.extend(profile.server.clone());
        self.versions.extend(profile.version);
    }
}

impl Overview {
    /// Each day's counts and what came into use on it, in the form that `--json` prints.
    pub fn days_to_json(&self) -> Value {
        let switch = |it: &Switch| {
            object! { "name" => it.name.as_str(), "kind" => it.kind.as_str(), "value" => it.value.as_str() }
        };
        let day = |day: &Day| {
            let mut json = day.counts.to_json();
            crate::finding::set(&mut json, "day", day.start.date());
            crate::finding::set(&mut json, "new", self.switches_on(day.start).map(switch).collect::<Value>());
            json
        };
        self.days.iter().map(day).collect()
    }

    /// What came into use on the day that starts at `day`.
    pub fn switches_on(&self, day: Time) -> impl Iterator<Item = &Switch> {
        self.switches.iter().filter(move |switch| switch.day == day)
    }
}

callpact::serialize_as_json!(Counts);
