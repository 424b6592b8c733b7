//! Judging stored calls again, with today's contract or another model.

mod batches;
mod censor;
mod compare;
#[cfg(feature = "model-replay")]
mod endpoint;
#[cfg(feature = "model-replay")]
mod model;
mod report;
mod tools;
mod words;

use std::sync::Arc;

use callpact::{Code, ParseOptions, Value};
use callpact_contract::contract::{Contract, Failure, Judgement};

use self::batches::batches_of;
use self::censor::censor;
use self::compare::Comparison;
#[cfg(feature = "model-replay")]
pub use self::endpoint::Endpoint;
pub use self::report::{Change, Difference, Report, Tally};
pub use self::tools::ToolReplay;
use crate::conceal::{Conceal, has_mask_near};
use crate::finding::{self, Findings, path_of};
use crate::judge::{ContractJudge, Unread};
use crate::pages::Pages;
use crate::parallel::{Threads, in_order};
use crate::premises::{self, PremiseCheck};
use crate::reader::{Reader, Sealed};
use crate::store::{Row, row};
use crate::{Filter, Ledger, Record, Records, Result, Versioned};

/// The caller's own code: what it does with a value in a version, or why it fails.
type Business<'a> = dyn FnMut(&Value, u32) -> Result<Value, String> + 'a;

/// How a replay runs.
#[derive(Clone, Debug)]
pub struct ReplayOptions {
    /// How text is parsed. It should be as it was for recording.
    pub parse: ParseOptions,
    /// How many changes the report keeps: 1,000 by default. All are counted.
    pub most_changes: usize,
    /// Changes that masks keep from being judged and that pass all the same, by their names in
    /// [`Report::unproved`]. Backticks may be left out.
    pub accept: Vec<String>,
}

impl Default for ReplayOptions {
    fn default() -> Self {
        Self { parse: ParseOptions::default(), most_changes: 1000, accept: Vec::new() }
    }
}

/// Judges stored calls with today's contract. It writes nothing.
#[derive(Clone)]
pub struct Replay {
    judge: Arc<ContractJudge>,
    most_changes: usize,
    accept: Arc<[String]>,
}

/// What a stored call parses to today.
enum Parsed {
    Value(Value, Option<u32>),
    Refused(Failure),
    Skipped(&'static str),
}

const HIDDEN_FAULT: &str = "masking hides why it was refused";

impl Ledger {
    /// The records under `contract` that `filter` chooses, the oldest first, masked by it.
    ///
    /// [`Replay`] judges their real values where the ledger has them, in the clear or sealed.
    pub fn records_under(&self, contract: &Contract, filter: &Filter) -> Result<Records> {
        Records::new(
            self,
            filter,
            filter.under(contract.name())?,
            Reader::new(self, Some(contract), Sealed::KeepForReplay),
        )
    }

    /// Replays the calls under `contract` that `filter` chooses, with the default options.
    pub fn replay(&self, contract: &Contract, filter: &Filter) -> Result<Report> {
        self.replay_with(contract, filter, &ReplayOptions::default(), || {})
    }

    /// [`replay`](Self::replay) with `options`. `progress` hears of each call read.
    ///
    /// It uses all cores, unless the contract has functions of the program. Those are called in the calls' order.
    pub fn replay_with(
        &self,
        contract: &Contract,
        filter: &Filter,
        options: &ReplayOptions,
        progress: impl FnMut(),
    ) -> Result<Report> {
        Replay::new(contract, options).run_stored(self, filter, progress, |_: &mut (), _| {}, |()| {})
    }
}

impl Replay {
    /// A replay with `contract`.
    pub fn new(contract: &Contract, options: &ReplayOptions) -> Self {
        Self {
            judge: Arc::new(ContractJudge::new(contract, &options.parse)),
            most_changes: options.most_changes,
            accept: options.accept.iter().map(|name| name.replace('`', "")).collect(),
        }
    }

    /// Parses, migrates and judges each record again, from [`Ledger::records_under`] or
    /// [`Record::from_fixture`]. A corrected call is replayed from its correction.
    pub fn run<E>(&self, records: impl IntoIterator<Item = Result<Record, E>>) -> Result<Report, E> {
        let check_batch = |premises: &mut PremiseCheck<'_>, batch: Vec<Record>| {
            let mut report = Report::default();
            for record in &batch {
                self.check(record.real(), None, premises, &mut report);
            }
            report
        };
        let mut report = Report::default();
        let new_state = || PremiseCheck::new(&self.judge.contract);
        in_order(self.threads(), batches_of(records), new_state, check_batch, |later| {
            report.merge(later, self.most_changes);
            Ok(())
        })?;
        Ok(report)
    }

    /// Replays the calls that `filter` chooses straight from their rows, so that reading them is spread over the cores too.
    ///
    /// `observe` sees the real values of each call, and notes what it wants in the `Seen` of the call's page.
    /// `collect` gets those in order.
    pub(crate) fn run_stored<Seen: Default + Send>(
        &self,
        ledger: &Ledger,
        filter: &Filter,
        mut progress: impl FnMut(),
        observe: impl Fn(&mut Seen, &Record) + Sync,
        mut collect: impl FnMut(Seen),
    ) -> Result<Report> {
        let contract = &self.judge.contract;
        let pages = Pages::new(ledger, filter, filter.under(contract.name())?, &row::columns_to_judge())?;
        let new_state =
            || (Reader::new(ledger, Some(contract), Sealed::KeepForReplay), PremiseCheck::new(contract));
        let check_page = |(reader, premises): &mut (Reader, PremiseCheck<'_>), page: Vec<Row>| -> Result<_> {
            let (mut report, mut seen) = (Report::default(), Seen::default());
            for cells in page {
                let record = reader.read_real(row::decode(cells)?)?;
                observe(&mut seen, &record);
                self.check(&record, None, premises, &mut report);
            }
            Ok((report, seen))
        };
        let mut report = Report::default();
        in_order(self.threads(), pages, new_state, check_page, |done| {
            let (later, seen) = done?;
            for _ in 0..later.total().calls() {
                progress();
            }
            report.merge(later, self.most_changes);
            collect(seen);
            Ok(())
        })?;
        Ok(report)
    }

    fn threads(&self) -> Threads {
        Threads::for_work(self.judge.contract.calls_the_program())
    }

    /// [`run`](Self::run), which also compares what `business` makes of each value as it was stored and
    /// as it is read today. It is told each value's version, and sees the masks of a masked record.
    pub fn run_with<E>(
        &self,
        records: impl IntoIterator<Item = Result<Record, E>>,
        mut business: impl FnMut(&Value, u32) -> Result<Value, String>,
    ) -> Result<Report, E> {
        let (mut report, mut premises) = (Report::default(), PremiseCheck::new(&self.judge.contract));
        for record in records {
            self.check(record?.real(), Some(&mut business), &mut premises, &mut report);
        }
        Ok(report)
    }

    /// Lets a masked record rest on today's contract, if that passes its real values with no change.
    pub(crate) fn renew_premises(&self, record: &mut Record) {
        let Some(real) = record.unmasked.0.as_deref() else { return };
        let mut report = Report::default();
        self.check(real, None, &mut PremiseCheck::new(&self.judge.contract), &mut report);
        if report.passed() {
            self.judge.conceal_results(record);
        }
    }

    fn check(
        &self,
        record: &Record,
        business: Option<&mut Business>,
        premises: &mut PremiseCheck<'_>,
        report: &mut Report,
    ) {
        let mut found = Comparison::new(record);
        let parsed = self.parse(&mut found);
        self.check_parsed(found, parsed, business, premises, report);
    }

    fn check_parsed(
        &self,
        mut found: Comparison,
        parsed: Parsed,
        business: Option<&mut Business>,
        premises: &mut PremiseCheck<'_>,
        report: &mut Report,
    ) {
        let record = found.record;
        let (value, version) = match parsed {
            Parsed::Value(value, version) => (value, version),
            Parsed::Refused(failure) => return self.refuse(found, &failure, report),
            Parsed::Skipped(reason) => return report.skip(record.schema_version, reason),
        };
        let judgement = match self.judge.judge(value.clone(), version, record.masked) {
            Ok(judgement) => judgement,
            Err(failure) => return self.refuse(found, &failure, report),
        };
        if !found.was_accepted() && record.masked && !shows_fault(record, &value, &judgement) {
            return report.skip(record.schema_version, HIDDEN_FAULT);
        }
        found.unjudged.extend(judgement.unjudged.iter().map(ToString::to_string));
        let mut migrated = None;
        if found.was_accepted() {
            migrated = self.compare_values(&mut found, &value, version, &judgement);
            found.decisions(&judgement.decisions);
            if let Some(business) = business {
                self.compare_outcomes(&mut found, &judgement, business);
            }
            if record.masked {
                let today = premises::of(record, &judgement, migrated.as_ref().map(|it| &it.value));
                found
                    .unproved
                    .extend(today.into_iter().filter(|it| !premises.holds(it, record)).map(|it| it.name));
            }
        } else {
            found.state(&record.errors, &[]);
        }
        report.versions.entry(record.schema_version).or_default().accepted += 1;
        self.conclude(found, report, || {
            let mut now = Record { migrated, decisions: judgement.decisions, ..record.clone() };
            if now.correction.is_none() {
                (now.value, now.schema_version, now.errors) = (Some(value), version, Vec::new());
            }
            let findings = Findings::of_stored(&now);
            (now, findings)
        });
    }

    fn parse(&self, found: &mut Comparison) -> Parsed {
        let record = found.record;
        let (version, stop) = (record.schema_version, record.stop.as_deref());
        let reading = match (&record.correction, &record.text) {
            (Some(correction), _) => return Parsed::Value(correction.value.clone(), correction.version),
            (None, None) => return Parsed::Skipped("its text was unreadable, and was not kept"),
            (None, Some(text)) if record.masked => self.judge.read_masked(text, version, stop),
            (None, Some(text)) => {
                self.judge.read(text, version, record.wire_target(), stop).map_err(Unread::Refused)
            }
        };
        match (reading, &record.value) {
            (Ok(reading), _) => Parsed::Value(reading.value, Some(reading.version)),
            (Err(Unread::Refused(failure)), _) => Parsed::Refused(failure),
            (Err(Unread::Masked), None) => Parsed::Skipped(HIDDEN_FAULT),
            (Err(Unread::Masked), Some(value)) => {
                found.unjudged.push("parsing".into());
                Parsed::Value(value.clone(), version)
            }
        }
    }

    fn refuse(&self, mut found: Comparison, failure: &Failure, report: &mut Report) {
        let record = found.record;
        if found.was_accepted() {
            found.state(&[], &finding::staged(failure));
        }
        report.versions.entry(record.schema_version).or_default().refused += 1;
        self.conclude(found, report, || {
            let mut now = record.clone();
            let mut findings = Findings::of_stored(&now);
            findings.note_failure(&mut now, failure);
            (now, findings)
        });
    }

    /// Compares values in the versions in which they were stored, and gives today's migrated one.
    fn compare_values(
        &self,
        found: &mut Comparison,
        value: &Value,
        version: Option<u32>,
        judgement: &Judgement,
    ) -> Option<Versioned> {
        let record = found.record;
        if let Some((before, _)) = record.accepted() {
            found.values(before, value, version);
        }
        let stored = record.migrated.as_ref()?;
        let now = match stored.version? {
            to if to == self.judge.contract.newest() => judgement.value.clone(),
            to if let Ok(now) = self.judge.migrate(value.clone(), version, to, record.masked) => now,
            to => {
                found.unjudged.push(format!("the value in version {to}"));
                return None;
            }
        };
        if found.changes.is_empty() {
            found.values(&stored.value, &now, stored.version);
        }
        Some(Versioned { version: stored.version, value: now })
    }

    fn compare_outcomes(&self, found: &mut Comparison, judgement: &Judgement, business: &mut Business) {
        let Some((stored, Some(version))) = found.record.latest() else { return };
        let mut outcome = |value, version| {
            business(value, version).unwrap_or_else(|why| callpact::object! { "error" => why })
        };
        let (before, after) =
            (outcome(stored, version), outcome(&judgement.value, self.judge.contract.newest()));
        if before != after {
            found.push(Difference::Outcome, Some(before), Some(after));
        }
    }

    /// Counts what was `found`. `now` gives the call as it is judged today, should its changes need masking.
    fn conclude(&self, mut found: Comparison, report: &mut Report, now: impl FnOnce() -> (Record, Findings)) {
        if !found.changes.is_empty() && (self.judge.mask().applies() || found.record.unsealed) {
            let (now, findings) = now();
            censor(&self.judge, &mut found.changes, found.record, now, findings);
        }
        found.unjudged.extend(found.unproved.iter().cloned());
        found.unproved.retain(|name| !self.accept.contains(&name.replace('`', "")));
        for (mut names, counts) in
            [(found.unjudged, &mut report.unjudged), (found.unproved, &mut report.unproved)]
        {
            names.sort_unstable();
            names.dedup();
            for name in &names {
                report::count(counts, name);
            }
        }
        report.add(found.changes, self.most_changes);
    }
}

/// Whether a masked record still holds what it was refused for, so that its passing now means something.
fn shows_fault(record: &Record, value: &Value, judgement: &Judgement) -> bool {
    record.errors.iter().all(|error| match (error["stage"].as_str(), path_of(error)) {
        (Some("result"), path) => !has_mask_near(&judgement.value, &path),
        (Some(_), _) => judgement.unjudged.iter().all(|rule| error["step"].as_str() != Some(&rule.name)),
        // The prose and the spelling of the text are gone.
        (None, path) if path.is_empty() => false,
        // Two values that differed are now the same mask.
        (None, _) if error["code"].as_str() == Some(Code::DuplicateKey.as_str()) => false,
        (None, path) => finding::is_of_undeclared_key(error) || !has_mask_near(value, &path),
    })
}
