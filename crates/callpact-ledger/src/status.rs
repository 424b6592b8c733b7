//! Where a rollout stands.

use std::collections::BTreeMap;

use callpact::{Value, object};
use callpact_contract::contract::{Contract, RuleKind};

use crate::judge::migrate;
use crate::{Error, Filter, Ledger, Record, Replay, ReplayOptions, Result, State, Time};

/// How many calls that cannot go back are named.
const EXAMPLES: usize = 5;

/// The phase of a rollout, which follows from the contract's versions and its `write`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// A newer version is read, and an older one is still written.
    ReadBoth,
    /// The newest version is written, and older ones are still read.
    WriteNew,
    /// There is one version: the old ones are retired, or there never were any.
    RetireOld,
}

impl Phase {
    /// The name in JSON output.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::ReadBoth => "read_both_write_old",
            Self::WriteNew => "write_new",
            Self::RetireOld => "retire_old",
        }
    }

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
    /// The rules that masks kept replay from judging.
    pub unjudged: Vec<String>,
    /// The way back, if there is an older version.
    pub way_back: Option<WayBack>,
}

impl Ledger {
    /// Replays the calls under `contract` that `filter` chooses, takes their values back a version, and
    /// says where the rollout stands. `progress` hears of each call read.
    pub fn status(
        &self,
        contract: &Contract,
        filter: &Filter,
        options: &ReplayOptions,
        mut progress: impl FnMut(),
    ) -> Result<Status> {
        let (write, newest) = (contract.write(), contract.newest());
        let numbers = || contract.versions().iter().map(|version| version.number());
        let previous = numbers().filter(|&number| number < newest).max();
        let phase = match previous {
            None => Phase::RetireOld,
            Some(_) if write < newest => Phase::ReadBoth,
            Some(_) => Phase::WriteNew,
        };
        let mut traffic: BTreeMap<_, Usage> =
            numbers().map(|number| (Some(number), Usage::default())).collect();
        let mut way_back = previous.map(|previous| WayBack { to: previous.min(write), ..WayBack::default() });
        let records = self.records_under(contract, filter)?.inspect(|record| {
            let Ok(record) = record else { return };
            traffic.entry(record.schema_version).or_default().add(record);
            way_back.iter_mut().for_each(|way_back| way_back.add(record, contract));
            progress();
        });
        let report = Replay::new(contract, &ReplayOptions { most_changes: 0, ..options.clone() })
            .run::<Error>(records)?;
        let unjudged = report.unjudged.into_keys().collect();
        let (name, blockers) = (contract.name().into(), Vec::new());
        let mut status = Status { name, write, newest, phase, traffic, blockers, unjudged, way_back };
        status.blockers = status.find_blockers(report.regressions);
        Ok(status)
    }
}

impl Usage {
    fn add(&mut self, record: &Record) {
        self.calls += 1;
        self.refused += u64::from(!record.errors.is_empty());
        self.in_review += u64::from(record.state == State::ManualReview);
        self.last = self.last.max(Some(record.time));
    }
}

impl WayBack {
    fn add(&mut self, record: &Record, contract: &Contract) {
        let Some((value, Some(own))) = record.accepted().filter(|(_, own)| *own > Some(self.to)) else {
            return;
        };
        self.values += 1;
        let back = match record.masked {
            true => {
                contract.migrate_masked(value.clone(), Some(own), self.to).map(|it| (it.value, it.unjudged))
            }
            false => contract.migrate(value.clone(), Some(own), self.to).map(|value| (value, Vec::new())),
        };
        match back {
            Ok((old, unjudged)) => {
                self.unjudged += u64::from(unjudged.iter().any(|rule| rule.kind == RuleKind::Step));
                self.lossy += u64::from(
                    migrate(contract, old, Some(self.to), own, record.masked).as_ref() != Ok(value),
                );
            }
            Err(failure) => {
                self.stuck += 1;
                if self.reasons.len() < EXAMPLES {
                    // Only a failure's errors can quote the value.
                    let hidden = !record.masked && contract.has_sensitive();
                    let why = if hidden {
                        failure.step.unwrap_or_else(|| failure.kind.as_str().into())
                    } else {
                        failure.to_string()
                    };
                    self.reasons.push(format!("{}: {why}", record.request_id));
                }
            }
        }
    }
}

fn calls(count: u64) -> String {
    if count == 1 { "1 call".into() } else { format!("{count} calls") }
}

impl Status {
    /// Whether the next phase is safe, if there is one.
    pub fn next_is_safe(&self) -> Option<bool> {
        self.phase.next().map(|_| self.blockers.is_empty())
    }

    fn find_blockers(&self, regressions: u64) -> Vec<String> {
        let mut blockers = Vec::new();
        if regressions > 0 {
            blockers.push(format!("replay finds a regression in {}", calls(regressions)));
        }
        let used =
            || self.traffic.iter().filter_map(|(version, usage)| Some(((*version)?, usage, usage.last?)));
        match self.phase {
            Phase::ReadBoth => {
                if used().next().is_none() {
                    blockers.push(format!("there is no call to try version {} on", self.newest));
                }
                let stuck = self.way_back.iter().filter(|way_back| way_back.stuck > 0);
                blockers.extend(stuck.map(|it| format!("{} could not be rolled back", calls(it.stuck))));
            }
            Phase::WriteNew => {
                if !used().any(|(version, usage, _)| version == self.newest && usage.calls > usage.refused) {
                    blockers.push(format!("no call in version {} has been accepted yet", self.newest));
                }
                blockers.extend(used().filter(|(version, ..)| *version < self.newest).map(
                    |(version, usage, last)| {
                        format!(
                            "version {version} is needed to read {}, the last from {last}",
                            calls(usage.calls)
                        )
                    },
                ));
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
                "possible" => it.stuck == 0,
                "values" => it.values,
                "lossy" => it.lossy,
                "unjudged" => it.unjudged,
                "stuck" => it.stuck,
                "reasons" => it.reasons.clone(),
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
