//! A rollout at a glance: its status, its replay and the keys to adopt, from a sample or from every call.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use callpact::{Code, RepairCode};
use callpact_contract::contract::Contract;

use crate::counts::{Bucket, Census};
use crate::drift::Survey;
use crate::reader::{Reader, Sealed};
use crate::status::StatusTally;
use crate::{
    Cursor, DriftOptions, ErrorKind, Filter, Ledger, Paging, Proposal, Record, Replay, ReplayOptions, Report,
    Result, Selection, State, Status, Time, Usage,
};

/// How many of each version's newest calls a sample has.
const SAMPLED: usize = 200;
/// In how many calls of each tool [`Ledger::tool_proposals`] looks for keys.
const SAMPLED_PER_TOOL: usize = 100;

/// How many calls [`Ledger::rollout`] replays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// The newest 200 of each version, which takes no longer in a large ledger than in a small one.
    Sample,
    /// All of them, a page at a time.
    Whole,
}

callpact::codes! {
    /// Whether a rollout may go on to its next phase.
    Readiness:
    /// Every call was replayed, and nothing speaks against it.
    Safe = "safe",
    /// Something does.
    Blocked = "blocked",
    /// Nothing in the sample does, which proves nothing of the other calls.
    Unknown = "unknown",
    /// There is no next phase.
    LastPhase = "last_phase",
}

/// Where a rollout stands, and what a new release would change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rollout {
    /// The phase and what blocks the next. Its traffic is that of all calls, also for a sample.
    pub status: Status,
    /// What replay changes in the calls that were replayed.
    pub replay: Report,
    /// The keys to adopt, with their counts among those calls.
    pub proposals: Vec<Proposal>,
    /// How many calls were replayed.
    pub replayed: u64,
    /// How many the filter chooses.
    pub calls: u64,
    /// When the calls were chosen. Nothing is known of later ones.
    pub time: Time,
}

impl Rollout {
    /// Whether every call was replayed.
    pub fn is_whole(&self) -> bool {
        self.replayed >= self.calls
    }

    /// Whether the next phase is safe. A sample can show that it is not, and never that it is.
    pub fn readiness(&self) -> Readiness {
        match self.status.next_is_safe() {
            _ if self.status.phase.next().is_none() => Readiness::LastPhase,
            Some(true) => Readiness::Safe,
            Some(false) => Readiness::Blocked,
            None => Readiness::Unknown,
        }
    }
}

impl Ledger {
    /// [`status`](Self::status), replay and the proposals of [`drift`](Self::drift) in one pass over the calls under
    /// `contract`. `progress` hears of each call read, and can stop the work with an [`ErrorKind::Closed`].
    pub fn rollout(
        &self,
        contract: &Contract,
        filter: &Filter,
        options: &ReplayOptions,
        extent: Extent,
        mut progress: impl FnMut() -> ControlFlow<()>,
    ) -> Result<Rollout> {
        let (time, mut tally) = (Time::now(), StatusTally::new(contract, options));
        let mut all_traffic = None;
        let records: Box<dyn Iterator<Item = Result<Record>>> = match extent {
            Extent::Whole => Box::new(self.records_under(contract, filter)?),
            Extent::Sample => {
                let filter = Filter { name: Some(contract.name().into()), ..filter.clone() };
                let census = self.clone().with_contracts([contract.clone()]).census(&filter.into())?;
                let (traffic, places) = sample(&census)?;
                all_traffic = Some(traffic);
                let mut reader = Reader::new(self, Some(contract), Sealed::KeepForReplay);
                let numbers: Vec<_> = places.iter().map(|place| place.seq).collect();
                Box::new(self.stored_by_number(&numbers).map(move |found| reader.read(found?.1)))
            }
        };
        let (mut survey, mut replayed) = (Survey::new(self, Some(contract)), 0);
        let mut observe = |record: Record| {
            if progress().is_break() {
                return Err(ErrorKind::Closed.error("the replay was stopped"));
            }
            tally.add(&record);
            survey.add_keys(&record)?;
            replayed += 1;
            Ok(record)
        };
        let replay =
            Replay::new(contract, options).run(records.map(|record| record.and_then(&mut observe)))?;
        let calls =
            all_traffic.as_ref().map_or(replayed, |all| all.iter().map(|(_, usage)| usage.calls).sum());
        tally.traffic.extend(all_traffic.into_iter().flatten());
        let status = tally.conclude(&replay, replayed < calls);
        Ok(Rollout {
            status,
            replay,
            proposals: survey.proposals(DriftOptions::default()),
            replayed,
            calls,
            time,
        })
    }

    /// The keys to adopt in today's schemas of plain tools, for the `most_tools` that are sent undeclared keys most
    /// often. It reads each tool's newest 100 calls with such a key, so a key's count is among those.
    pub fn tool_proposals(&self, most_tools: usize) -> Result<Vec<Proposal>> {
        let census = self.census(&Selection::default())?;
        let has_undeclared_key = |bucket: &Bucket| {
            let codes = [RepairCode::DroppedKey.as_str(), Code::Undeclared.as_str()];
            bucket.profile.causes.iter().any(|cause| codes.contains(&cause.code.as_str()))
        };
        let mut calls_by_tool = BTreeMap::<&str, u64>::new();
        for bucket in
            census.buckets.iter().filter(|it| it.profile.fingerprint.is_some() && has_undeclared_key(it))
        {
            *calls_by_tool.entry(&bucket.profile.name).or_default() += bucket.calls;
        }
        let mut tools: Vec<_> = calls_by_tool.into_iter().collect();
        tools.sort_by_key(|(_, calls)| Reverse(*calls));

        let mut survey = Survey::new(self, None);
        let mut reader = Reader::new(&self.without_keys(), None, Sealed::KeepForReplay);
        let newest = |size| Paging { size, ..Paging::default() };
        for (name, _) in tools.into_iter().take(most_tools) {
            let is_of_tool = |it: &Bucket| it.profile.name == name && it.profile.fingerprint.is_some();
            // Today's schema is that of the newest call. It may declare a key that an earlier one lacked.
            let places = census.first_calls(is_of_tool, &newest(1))?;
            let Some(latest) = self.stored_at(&places).next().transpose()? else { continue };
            let is_sampled = |it: &Bucket| {
                is_of_tool(it) && it.profile.fingerprint == latest.fingerprint && has_undeclared_key(it)
            };
            for stored in self.stored_at(&census.first_calls(is_sampled, &newest(SAMPLED_PER_TOOL))?) {
                survey.add_keys(&reader.read(stored?)?)?;
            }
        }
        Ok(survey.proposals(DriftOptions::default()))
    }
}

type UsageByVersion = Vec<(Option<u32>, Usage)>;

/// The usage of each version, and the places of its newest calls.
fn sample(census: &Census) -> Result<(UsageByVersion, Vec<Cursor>)> {
    let versions: BTreeSet<_> = census.buckets.iter().map(|bucket| bucket.profile.version).collect();
    let (mut traffic, mut places) = (Vec::new(), Vec::new());
    for version in versions {
        // A plain tool may have the contract's name.
        let is_own =
            |bucket: &Bucket| bucket.profile.version == version && bucket.profile.fingerprint.is_none();
        let newest = census.first_calls(is_own, &Paging { size: SAMPLED, ..Paging::default() })?;
        let mut usage = Usage { last: newest.first().map(|place| place.time), ..Usage::default() };
        for bucket in census.buckets.iter().filter(|bucket| is_own(bucket)) {
            usage.calls += bucket.calls;
            usage.refused += if bucket.profile.is_refused() { bucket.calls } else { 0 };
            usage.in_review += if bucket.state == State::ManualReview { bucket.calls } else { 0 };
        }
        if usage.calls > 0 {
            traffic.push((version, usage));
        }
        places.extend(newest);
    }
    places.sort_by_key(|place| place.seq);
    Ok((traffic, places))
}
