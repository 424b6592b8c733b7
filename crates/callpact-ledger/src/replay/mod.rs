//! Judging stored calls again, with today's contract or another model.

mod compare;
#[cfg(feature = "model-replay")]
mod endpoint;
#[cfg(feature = "model-replay")]
mod model;
mod report;

use std::sync::Arc;

use callpact::{Code, ParseOptions, Value};
use callpact_contract::contract::{Contract, Failure, Judgement};

use self::compare::Comparison;
#[cfg(feature = "model-replay")]
pub use self::endpoint::Endpoint;
pub use self::report::{Change, Difference, Report, Tally};
use crate::finding::{self, path_of};
use crate::judge::{Judge, Unread, has_mask_near, migrate};
use crate::{Filter, Ledger, Record, Records, Result};

/// The caller's own code: what it does with a value in a version, or why it fails.
type Business<'a> = dyn FnMut(&Value, u32) -> Result<Value, String> + 'a;

/// How a replay runs.
#[derive(Clone, Debug)]
pub struct ReplayOptions {
    /// How text is parsed. It should be as it was for recording.
    pub parse: ParseOptions,
    /// How many changes the report keeps: 1,000 by default. All are counted.
    pub most_changes: usize,
}

impl Default for ReplayOptions {
    fn default() -> Self {
        Self { parse: ParseOptions::default(), most_changes: 1000 }
    }
}

/// Judges stored calls with today's contract. It writes nothing.
#[derive(Clone)]
pub struct Replay {
    judge: Arc<Judge>,
    most_changes: usize,
}

/// What a stored call parses to today.
enum Parsed {
    Value(Value, Option<u32>),
    Refused(Failure),
    Skipped(&'static str),
}

const HIDDEN_FAULT: &str = "masking hides why it was refused";

impl Ledger {
    /// The records under `contract` that `filter` chooses, the oldest first.
    pub fn records_under(&self, contract: &Contract, filter: &Filter) -> Result<Records> {
        Records::new(self, filter, filter.under(contract.name())?)
    }

    /// Replays the calls under `contract` that `filter` chooses, with the default options.
    pub fn replay(&self, contract: &Contract, filter: &Filter) -> Result<Report> {
        Replay::new(contract, &ReplayOptions::default()).run(self.records_under(contract, filter)?)
    }
}

impl Replay {
    /// A replay with `contract`.
    pub fn new(contract: &Contract, options: &ReplayOptions) -> Self {
        Self { judge: Arc::new(Judge::new(contract, &options.parse)), most_changes: options.most_changes }
    }

    /// Parses, migrates and judges each record again, from [`Ledger::records_under`] or
    /// [`Record::from_fixture`]. A corrected call is replayed from its correction.
    pub fn run<E>(&self, records: impl IntoIterator<Item = Result<Record, E>>) -> Result<Report, E> {
        self.run_all(records, None)
    }

    /// [`run`](Self::run), which also compares what `business` makes of each value as it was stored and
    /// as it is read today. It is told each value's version, and sees the masks of a masked record.
    pub fn run_with<E>(
        &self,
        records: impl IntoIterator<Item = Result<Record, E>>,
        mut business: impl FnMut(&Value, u32) -> Result<Value, String>,
    ) -> Result<Report, E> {
        self.run_all(records, Some(&mut business))
    }

    fn run_all<E>(
        &self,
        records: impl IntoIterator<Item = Result<Record, E>>,
        mut business: Option<&mut Business>,
    ) -> Result<Report, E> {
        let mut report = Report::default();
        for record in records {
            self.check(record?, business.as_deref_mut(), &mut report);
        }
        Ok(report)
    }

    /// A report must not show what has become sensitive since the call was stored.
    fn concealed(&self, mut record: Record) -> Record {
        // A fixture written by hand has no value to go by, and no secret that its file does not show.
        if !record.masked && (record.value.is_some() || !record.errors.is_empty()) {
            self.judge.conceal(&mut record);
        }
        record
    }

    fn check(&self, record: Record, business: Option<&mut Business>, report: &mut Report) {
        let record = self.concealed(record);
        let mut found = Comparison::new(&record);
        let (value, version) = match self.parse(&mut found) {
            Parsed::Value(value, version) => (value, version),
            Parsed::Refused(failure) => return self.refuse(found, &failure, report),
            Parsed::Skipped(reason) => return report.skip(record.schema_version, reason),
        };
        let judgement = match self.judge.judge(value.clone(), version, record.masked) {
            Ok(judgement) => judgement,
            Err(failure) => return self.refuse(found, &failure, report),
        };
        if !found.was_accepted() && record.masked && !shows_fault(&record, &value, &judgement) {
            return report.skip(record.schema_version, HIDDEN_FAULT);
        }
        found.unjudged.extend(judgement.unjudged.iter().map(ToString::to_string));
        if found.was_accepted() {
            self.compare_values(&mut found, &value, version, &judgement);
            found.decisions(&judgement.decisions);
            business.into_iter().for_each(|business| self.compare_outcomes(&mut found, &judgement, business));
        } else {
            found.state(&record.errors, &[]);
        }
        report.versions.entry(record.schema_version).or_default().accepted += 1;
        self.conclude(found, report);
    }

    fn parse(&self, found: &mut Comparison) -> Parsed {
        let record = found.record;
        let (version, stop) = (record.schema_version, record.stop.as_deref());
        let reading = match (&record.correction, &record.text) {
            (Some(correction), _) => return Parsed::Value(correction.value.clone(), correction.version),
            (None, None) => return Parsed::Skipped("its text was unreadable, and was not kept"),
            (None, Some(text)) if record.masked => self.judge.read_masked(text, version, stop),
            (None, Some(text)) => self.judge.read(text, version, stop).map_err(Unread::Refused),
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
        if found.was_accepted() {
            let mut now = Record { errors: finding::failure(failure, ""), ..found.record.clone() };
            if !now.masked && self.judge.privacy.applies() {
                self.judge.privacy.mask(&mut now);
            }
            found.state(&[], &now.errors);
        }
        report.versions.entry(found.record.schema_version).or_default().refused += 1;
        self.conclude(found, report);
    }

    /// Values are compared in the versions in which they were stored.
    fn compare_values(
        &self,
        found: &mut Comparison,
        value: &Value,
        version: Option<u32>,
        judgement: &Judgement,
    ) {
        let (record, contract) = (found.record, &self.judge.contract);
        if let Some((before, _)) = record.accepted() {
            found.values(before, value, version);
        }
        let Some(stored) = record.migrated.as_ref().filter(|_| found.changes.is_empty()) else { return };
        match stored.version {
            Some(to) if to == contract.newest() => {
                found.values(&stored.value, &judgement.value, stored.version)
            }
            Some(to) => match migrate(contract, value.clone(), version, to, record.masked) {
                Ok(now) => found.values(&stored.value, &now, stored.version),
                Err(_) => found.unjudged.push(format!("the value in version {to}")),
            },
            None => {}
        }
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

    fn conclude(&self, mut found: Comparison, report: &mut Report) {
        found.unjudged.sort_unstable();
        found.unjudged.dedup();
        found.unjudged.iter().for_each(|rule| report::count(&mut report.unjudged, rule));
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
