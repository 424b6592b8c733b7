//! Judging a call under a contract, whether its text is at hand or only its masked JSON.

use std::borrow::Cow;

use callpact::json::{MAX_DEPTH, Object};
use callpact::mask::{MASK, Mask, holds_mask, is_mask};
use callpact::wire::{Target, Wire};
use callpact::{Code, Error, ParseOptions, Path, Refusal, Schema, Value};
use callpact_analysis::sample::sample_of;
use callpact_contract::contract::{Contract, Failure, Judgement, Reading};

use crate::conceal::{Conceal, mask_derived};
use crate::finding::{self, Findings};
use crate::premises;
use crate::seal::Keys;
use crate::{Record, Result, State, Versioned};

/// A contract, ready to judge and mask calls.
#[derive(Clone)]
pub(crate) struct ContractJudge {
    pub(crate) contract: Contract,
    parse: ParseOptions,
}

/// Why masked JSON gave no value.
pub(crate) enum Unread {
    Refused(Failure),
    /// Only masks are at fault.
    Masked,
}

impl ContractJudge {
    pub(crate) fn new(contract: &Contract, parse: &ParseOptions) -> Self {
        Self { contract: contract.clone(), parse: parse.clone() }
    }

    pub(crate) fn read(
        &self,
        text: &str,
        version: Option<u32>,
        target: Option<Target>,
        stop: Option<&str>,
    ) -> Result<Reading, Failure> {
        let options = match stop {
            Some(stop) => Cow::Owned(ParseOptions { stop: Some(stop.into()), ..self.parse.clone() }),
            None => Cow::Borrowed(&self.parse),
        };
        self.contract.read_wire(text, version, target, &options)
    }

    /// Reads the text of a masked record, taking each mask for a valid value.
    pub(crate) fn read_masked(
        &self,
        text: &str,
        version: Option<u32>,
        stop: Option<&str>,
    ) -> Result<Reading, Unread> {
        let mut value = Value::read(text, MAX_DEPTH).map_err(|_| Unread::Masked)?;
        let sample = |schema: &Schema| sample_of(schema, schema.graph().root());
        let masked = self.mask().stand_in(&mut value, version, sample);
        match self.read(&value.to_string(), version, None, stop) {
            Ok(mut reading) => {
                for path in &masked {
                    if let Some(value) = reading.value.at_mut(path) {
                        *value = MASK.into();
                    }
                }
                Ok(reading)
            }
            Err(failure) if failure.errors.iter().all(|error| rests_on_mask(error, &masked)) => {
                Err(Unread::Masked)
            }
            Err(failure) => Err(Unread::Refused(failure)),
        }
    }

    /// Migrates a value to the newest version, checks the invariants and works out the decisions.
    pub(crate) fn judge(
        &self,
        value: Value,
        version: Option<u32>,
        masked: bool,
    ) -> Result<Judgement, Failure> {
        if masked { self.contract.judge_masked(value, version) } else { self.contract.judge(value, version) }
    }

    /// Takes a value to version `to`.
    pub(crate) fn migrate(
        &self,
        value: Value,
        from: Option<u32>,
        to: u32,
        masked: bool,
    ) -> Result<Value, Failure> {
        match masked {
            true => self.contract.migrate_masked(value, from, to).map(|judgement| judgement.value),
            false => self.contract.migrate(value, from, to),
        }
    }

    /// Takes a record that has just been received as far as it can go, and masks it.
    pub(crate) fn receive(
        &self,
        record: &mut Record,
        keys: &Keys,
        usable: impl FnOnce(&Value) -> Result<(), Refusal>,
    ) -> Result<Result<Judgement, Failure>> {
        let (verdict, findings) = self.assess(record, usable);
        conclude(self, record, findings, keys)?;
        Ok(verdict)
    }

    /// Judges the text of `record`, and keeps what it comes to there, unmasked.
    pub(crate) fn assess(
        &self,
        record: &mut Record,
        usable: impl FnOnce(&Value) -> Result<(), Refusal>,
    ) -> (Result<Judgement, Failure>, Findings) {
        let text = record.text.as_deref().unwrap_or_default();
        let reading = self.read(text, record.schema_version, record.wire_target(), record.stop.as_deref());
        let mut findings = Findings::default();
        let verdict = reading.and_then(|Reading { version, value, repairs, .. }| {
            record.schema_version = Some(version);
            let judgement = self.judge(value.clone(), Some(version), false);
            if let Ok(judgement) = &judgement {
                usable(&judgement.value).map_err(|refusal| Failure::invalid(Some(version), refusal))?;
            }
            record.value = Some(value);
            findings.note_repairs(record, repairs);
            judgement
        });
        match &verdict {
            Ok(judgement) => self.note(record, &judgement.value, &judgement.decisions),
            Err(failure) => {
                record.schema_version = record.schema_version.or(failure.version);
                findings.note_failure(record, failure);
            }
        }
        (verdict, findings)
    }

    /// Keeps in a record what its accepted value came to.
    pub(crate) fn note(&self, record: &mut Record, newest: &Value, decisions: &Object) {
        let version = Some(self.contract.newest());
        let moved = record.accepted().is_some_and(|(_, own)| own != version);
        record.migrated = moved.then(|| Versioned { version, value: newest.clone() });
        record.decisions = decisions.clone();
    }

    /// Masks what steps and decisions have made of a masked value, and notes what replay will have to trust.
    pub(crate) fn conceal_results(&self, record: &mut Record) {
        record.judged_by = Some(Object::new().into());
        let Some((value, version)) = record.accepted().map(|(value, version)| (value.clone(), version))
        else {
            return;
        };
        let results = record.migrated.iter().map(|it| &it.value).chain(record.decisions.values());
        if !results.chain([&value]).any(holds_mask) {
            return;
        }
        let blind = self.judge(value.clone(), version, true).ok();
        let decisions = blind.as_ref().map(|blind| &blind.decisions);
        for (name, outcome) in record.decisions.iter_mut() {
            if decisions.and_then(|it| it.get(name)).is_none_or(is_mask) {
                *outcome = MASK.into();
            }
        }
        let mut blind_value = None;
        if let Some(migrated) = &mut record.migrated {
            blind_value = match migrated.version {
                Some(to) if to != self.contract.newest() => {
                    self.migrate(value.clone(), version, to, true).ok()
                }
                _ => blind.as_ref().map(|blind| blind.value.clone()),
            };
            mask_derived(&mut migrated.value, blind_value.as_ref().unwrap_or(&MASK.into()), Some(&value));
        }
        if let Some(blind) = &blind {
            record.judged_by = Some(premises::to_json(&premises::of(record, blind, blind_value.as_ref())));
        }
    }
}

impl Conceal for ContractJudge {
    fn mask(&self) -> &Mask {
        self.contract.masks()
    }

    fn wire(&self, record: &Record) -> Option<Wire> {
        let version = self.contract.version(record.schema_version.unwrap_or(self.contract.write()))?;
        Some(version.wire(record.wire_target()?).clone())
    }

    fn repaired(&self, value: Value, version: Option<u32>) -> Option<Value> {
        if self.contract.migrate(value.clone(), version, version?).is_ok() {
            return Some(value);
        }
        Some(self.read(&value.to_string(), version, None, None).ok()?.value)
    }

    fn conceal(&self, record: &mut Record, findings: Findings) {
        if !self.mask().applies() {
            return;
        }
        self.mask_record(record, findings, self.contract.migrates_by_function());
        // Masking can take away what a repair went by. Replay must not take that for a regression.
        if let (Some(value), Some(text), false) = (&record.value, &record.text, record.repairs.is_empty())
            && !self.read_masked(text, record.schema_version, None).is_ok_and(|read| read.value == *value)
        {
            record.text = Some(value.to_string());
        }
        self.conceal_results(record);
    }
}

/// Whether an error might be gone if the masked values were known.
fn rests_on_mask(error: &Error, masked: &[Path]) -> bool {
    let looks_inside =
        matches!(error.code, Code::Unique | Code::Contains | Code::Union | Code::Not | Code::Predicate);
    error.code != Code::Undeclared
        && masked
            .iter()
            .any(|path| error.path.starts_with(path) || (looks_inside && path.starts_with(&error.path)))
}

/// Seals and masks a record that has been judged, and moves it on from `received`.
pub(crate) fn conclude(
    concealer: &dyn Conceal,
    record: &mut Record,
    findings: Findings,
    keys: &Keys,
) -> Result<()> {
    if concealer.mask().applies() {
        record.sealed = keys.seal(record)?;
        concealer.conceal(record, findings);
    }
    // The history comes after masking, since a reason quotes an error.
    let time = record.time;
    if record.value.is_some() {
        let reason = match record.repairs.len() {
            0 => "clean".into(),
            1 => "1 repair".into(),
            count => format!("{count} repairs"),
        };
        record.enter(State::Validated, time, reason)?;
    }
    if record.errors.is_empty() {
        let newest = record.migrated.as_ref().and_then(|migrated| migrated.version);
        return record.enter(
            State::Migrated,
            time,
            newest.map_or("no steps".into(), |to| format!("to version {to}")),
        );
    }
    let reason = finding::summarize(&record.errors);
    record.enter(State::Rejected, time, reason.as_str())?;
    record.enter(State::ManualReview, time, reason)
}
