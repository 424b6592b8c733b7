//! Where a rollout stands.

use std::collections::BTreeMap;

use callpact::{Value, object};
use callpact_contract::contract::{Contract, FailureKind, RuleKind};
use callpact_contract::gate;

use crate::judge::ContractJudge;
use crate::{Filter, Ledger, Record, Replay, ReplayOptions, Report, Result, State, Time};

/// How many calls that cannot go back are named.
const EXAMPLES: usize = 5;

callpact::codes! {
    /// The phase of a rollout, which follows from the contract's versions and its `write`.
    Phase:
    /// A newer version is read, and an older one is still written.
    ReadBoth = "read_both_write_old",
    /// The newest version is written, and older ones are still read.
    WriteNew = "write_new",
    /// There is one version: the old ones are retired, or there never were any.
    RetireOld = "retire_old",
}

impl Phase {
    /// The phase after this one.
    pub const fn next(self) -> Option<Self> {
        match self {
            Self::ReadBoth => Some(Self::WriteNew),
            Self::WriteNew => Some(Self::RetireOld),
            Self::RetireOld => None,
        }
    }
}

/// The calls in one version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// All of them.
    pub calls: u64,
    /// Those that were refused when they were recorded.
    pub refused: u64,
    /// Those that wait for a person.
    pub in_review: u64,
    /// When the last was made.
    pub last: Option<Time>,
}

/// Whether the stored values can be read as an older version.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WayBack {
    /// That version: `write`, or the one before it if `write` is the newest.
    pub to: u32,
    /// The accepted values in newer versions.
    pub values: u64,
    /// Those that go back, but come up again as another value.
    pub lossy: u64,
    /// Those whose way back takes a step that masks keep from being judged.
    pub unjudged: u64,
    /// Those that cannot go back.
    pub stuck: u64,
    /// Why, for the first few.
    pub reasons: Vec<String>,
    /// Why some valid values cannot go back, whether or not one is stored.
    pub one_way: Option<String>,
    /// Whether it is proved that every valid value can go back.
    pub proved: bool,
    /// The older calls that were taken to the newest version and did not come back, or not for certain.
    pub failed_trials: u64,
}

/// Where a rollout stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The contract's name.
    pub name: String,
    /// The version that models are asked for.
    pub write: u32,
    /// The newest version.
    pub newest: u32,
    /// The phase.
    pub phase: Phase,
    /// The calls by version.
    pub traffic: BTreeMap<Option<u32>, Usage>,
    /// What speaks against the next phase.
    pub blockers: Vec<String>,
    /// The rules that masks kept replay from judging, and that have not changed.
    pub unjudged: Vec<String>,
    /// The way back, if there is an older version.
    pub way_back: Option<WayBack>,
    /// Whether only some of the calls were replayed.
    is_sample: bool,
}

impl Ledger {
    /// Replays the calls under `contract` that `filter` chooses, takes their values back a version, and
    /// says where the rollout stands. `progress` hears of each call read.
    pub fn status(
        &self,
        contract: &Contract,
        filter: &Filter,
        options: &ReplayOptions,
        progress: impl FnMut(),
    ) -> Result<Status> {
        let mut tally = StatusTally::new(contract, options);
        let empty = tally.clone();
        let observe = |page: &mut Option<StatusTally>, record: &Record| {
            page.get_or_insert_with(|| empty.clone()).add(record)
        };
        let collect = |page: Option<StatusTally>| {
            if let Some(later) = page {
                tally.merge(later);
            }
        };
        let replay = Replay::new(contract, &ReplayOptions { most_changes: 0, ..options.clone() });
        let report = replay.run_stored(self, filter, progress, observe, collect)?;
        Ok(tally.conclude(&report, false))
    }
}

/// What a status needs to know of the calls, beside their replay.
#[derive(Clone)]
pub(crate) struct StatusTally {
    judge: ContractJudge,
    phase: Phase,
    pub(crate) traffic: BTreeMap<Option<u32>, Usage>,
    way_back: Option<WayBack>,
    unversioned: u64,
}

impl StatusTally {
    pub(crate) fn new(contract: &Contract, options: &ReplayOptions) -> Self {
        let (write, newest) = (contract.write(), contract.newest());
        let numbers = || contract.versions().iter().map(|version| version.number());
        let previous = numbers().filter(|&number| number < newest).max();
        Self {
            judge: ContractJudge::new(contract, &options.parse),
            phase: match previous {
                None => Phase::RetireOld,
                Some(_) if write < newest => Phase::ReadBoth,
                Some(_) => Phase::WriteNew,
            },
            traffic: numbers().map(|number| (Some(number), Usage::default())).collect(),
            way_back: previous.map(|previous| WayBack::of(contract, previous.min(write))),
            unversioned: 0,
        }
    }

    pub(crate) fn add(&mut self, record: &Record) {
        self.traffic.entry(record.schema_version).or_default().add(record);
        self.unversioned += u64::from(record.state == State::ManualReview && lacks_version(record));
        if let Some(way_back) = &mut self.way_back {
            way_back.add(record.real(), &self.judge);
        }
    }

    /// Adds the tally of `later` calls.
    fn merge(&mut self, later: Self) {
        for (version, usage) in later.traffic {
            self.traffic.entry(version).or_default().merge(usage);
        }
        self.unversioned += later.unversioned;
        if let Some((way_back, later)) = self.way_back.as_mut().zip(later.way_back) {
            way_back.merge(later);
        }
    }

    pub(crate) fn conclude(self, report: &Report, is_sample: bool) -> Status {
        let Self { judge: ContractJudge { contract, .. }, phase, traffic, way_back, unversioned } = self;
        let unjudged =
            report.unjudged.keys().filter(|it| !report.unproved.contains_key(*it)).cloned().collect();
        let (name, write, newest) = (contract.name().into(), contract.write(), contract.newest());
        let mut status = Status {
            name,
            write,
            newest,
            phase,
            traffic,
            blockers: Vec::new(),
            unjudged,
            way_back,
            is_sample,
        };
        status.blockers = status.find_blockers(report, unversioned);
        status
    }
}

impl Usage {
    fn add(&mut self, record: &Record) {
        self.calls += 1;
        self.refused += u64::from(!record.errors.is_empty());
        self.in_review += u64::from(record.state == State::ManualReview);
        self.last = self.last.max(Some(record.time));
    }

    fn merge(&mut self, later: Self) {
        self.calls += later.calls;
        self.refused += later.refused;
        self.in_review += later.in_review;
        self.last = self.last.max(later.last);
    }
}

fn lacks_version(record: &Record) -> bool {
    record.errors.iter().any(|error| error["stage"].as_str() == Some(FailureKind::NoVersion.as_str()))
}

impl WayBack {
    /// What the contract itself shows of the way from its newest version back to `to`.
    fn of(contract: &Contract, to: u32) -> Self {
        let mut way_back = Self { to, proved: true, ..Self::default() };
        let older = contract
            .versions()
            .iter()
            .enumerate()
            .filter(|(_, it)| (to..contract.newest()).contains(&it.number()));
        for (position, _) in older {
            let (back, proved) = gate::way_back(contract, position);
            way_back.proved &= proved;
            if let gate::WayBack::OneWay { reason, .. } = back {
                way_back.one_way = Some(reason);
            }
        }
        way_back
    }

    /// Whether nothing is known to stand in the way.
    fn is_open(&self) -> bool {
        self.stuck == 0 && self.one_way.is_none() && self.failed_trials == 0
    }

    fn add(&mut self, record: &Record, judge: &ContractJudge) {
        let (contract, masked) = (&judge.contract, record.masked);
        let Some((value, Some(own))) = record.accepted() else { return };
        let go_back = |value: Value, from: u32| match masked {
            true => contract.migrate_masked(value, Some(from), self.to).map(|back| {
                let needs_mask = back.unjudged.iter().any(|rule| rule.kind == RuleKind::Step);
                (back.value, needs_mask)
            }),
            false => contract.migrate(value, Some(from), self.to).map(|value| (value, false)),
        };
        if own <= self.to {
            // With no proof, the older calls show what newer ones will be like.
            if !self.proved
                && self.one_way.is_none()
                && let Ok(newer) = judge.migrate(value.clone(), Some(own), contract.newest(), masked)
            {
                self.failed_trials += u64::from(!matches!(go_back(newer, contract.newest()), Ok((_, false))));
            }
            return;
        }
        match go_back(value.clone(), own) {
            Ok((old, needs_mask)) => {
                self.unjudged += u64::from(needs_mask);
                self.lossy += u64::from(judge.migrate(old, Some(self.to), own, masked).as_ref() != Ok(value));
            }
            Err(failure) => {
                self.stuck += 1;
                if self.reasons.len() < EXAMPLES {
                    // Only a failure's errors can quote the value.
                    let why = match contract.has_sensitive() {
                        true => {
                            failure.step.map_or(failure.kind.as_str().into(), |step| format!("step `{step}`"))
                        }
                        false => failure.to_string(),
                    };
                    self.reasons.push(format!("{}: {why}", record.request_id));
                }
            }
        }
        self.values += 1;
    }

    fn merge(&mut self, later: Self) {
        self.values += later.values;
        self.lossy += later.lossy;
        self.unjudged += later.unjudged;
        self.stuck += later.stuck;
        self.failed_trials += later.failed_trials;
        self.reasons.extend(later.reasons);
        self.reasons.truncate(EXAMPLES);
    }

    fn blockers(&self) -> Vec<String> {
        let mut blockers = Vec::new();
        if self.stuck > 0 {
            blockers.push(format!("{} could not be rolled back", calls(self.stuck)));
        } else if let Some(reason) = &self.one_way {
            blockers.push(format!("there is no way back to version {}: {reason}", self.to));
        }
        let in_doubt = self.failed_trials + if self.proved { 0 } else { self.unjudged };
        if in_doubt > 0 {
            blockers.push(format!(
                "the way back to version {} fails, or needs a masked value, for {}",
                self.to,
                calls(in_doubt)
            ));
        }
        blockers
    }
}

fn calls(count: u64) -> String {
    if count == 1 { "1 call".into() } else { format!("{count} calls") }
}

impl Status {
    /// Whether the next phase is safe, if there is one. A sample in which nothing speaks against it gives no answer.
    pub fn next_is_safe(&self) -> Option<bool> {
        self.phase.next().map(|_| self.blockers.is_empty()).filter(|&is_safe| !(is_safe && self.is_sample))
    }

    fn find_blockers(&self, replay: &Report, unversioned: u64) -> Vec<String> {
        let mut blockers = Vec::new();
        if replay.regressions > 0 {
            blockers.push(format!("replay finds a regression in {}", calls(replay.regressions)));
        }
        for (name, &count) in &replay.unproved {
            blockers.push(format!("replay cannot judge {name} for {}", calls(count)));
        }
        if unversioned > 0 && self.phase != Phase::RetireOld {
            blockers.push(format!("{} without `schema_version` went to review", calls(unversioned)));
        }
        let used =
            || self.traffic.iter().filter_map(|(version, usage)| Some(((*version)?, usage, usage.last?)));
        match self.phase {
            Phase::ReadBoth => {
                if replay.total().accepted == 0 && replay.regressions == 0 {
                    blockers.push(format!("there is no call to try version {} on", self.newest));
                }
                blockers.extend(self.way_back.iter().flat_map(WayBack::blockers));
            }
            Phase::WriteNew => {
                if !used().any(|(version, usage, _)| version == self.newest && usage.calls > usage.refused) {
                    blockers.push(format!("no call in version {} has been accepted yet", self.newest));
                }
                blockers.extend(used().filter(|(version, ..)| *version < self.newest).map(
                    |(version, usage, last)| {
                        format!(
                            "version {version} is needed to read {}, the last from {}",
                            calls(usage.calls),
                            last.date()
                        )
                    },
                ));
            }
            Phase::RetireOld if replay.total().calls() == 0 => {
                blockers.push("there is no call to check".into())
            }
            Phase::RetireOld => {}
        }
        blockers
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let usage = |(&version, it): (&Option<u32>, &Usage)| {
            let last = it.last.map(|time| time.to_string());
            object! { "version" => version, "calls" => it.calls, "refused" => it.refused, "in_review" => it.in_review, "last" => last }
        };
        let way_back = |it: &WayBack| {
            object! {
                "to" => it.to,
                "possible" => it.is_open(),
                "values" => it.values,
                "lossy" => it.lossy,
                "unjudged" => it.unjudged,
                "stuck" => it.stuck,
                "reasons" => it.reasons.clone(),
                "one_way" => it.one_way.clone(),
                "proved" => it.proved,
                "failed_trials" => it.failed_trials,
            }
        };
        object! {
            "contract" => self.name.as_str(),
            "write" => self.write,
            "newest" => self.newest,
            "phase" => self.phase.as_str(),
            "traffic" => self.traffic.iter().map(usage).collect::<Value>(),
            "next_phase" => self.phase.next().map(Phase::as_str),
            "next_is_safe" => self.next_is_safe(),
            "blockers" => self.blockers.clone(),
            "unjudged" => self.unjudged.clone(),
            "way_back" => self.way_back.as_ref().map(way_back),
        }
    }
}

callpact::serialize_as_json!(Status);
