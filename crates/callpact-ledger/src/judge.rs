//! Judging a call under a contract, whether its text is at hand or only its masked JSON.

use std::borrow::Cow;

use callpact::json::{MAX_DEPTH, Object};
use callpact::{Code, Error, ParseOptions, Path, Refusal, Value};
use callpact_contract::contract::{Contract, Failure, Judgement, Reading};

use crate::mask::{MASK, Privacy, is_mask};
use crate::{Record, Result, State, Versioned, finding};

/// A contract, ready to judge and mask calls.
pub(crate) struct Judge {
    pub(crate) contract: Contract,
    pub(crate) privacy: Privacy,
    parse: ParseOptions,
}

/// Why masked JSON gave no value.
pub(crate) enum Unread {
    Refused(Failure),
    /// Only masks are at fault.
    Masked,
}

pub(crate) fn migrate(
    contract: &Contract,
    value: Value,
    from: Option<u32>,
    to: u32,
    masked: bool,
) -> Result<Value, Failure> {
    match masked {
        true => contract.migrate_masked(value, from, to).map(|judgement| judgement.value),
        false => contract.migrate(value, from, to),
    }
}

impl Judge {
    pub(crate) fn new(contract: &Contract, parse: &ParseOptions) -> Self {
        Self { contract: contract.clone(), privacy: Privacy::of_contract(contract), parse: parse.clone() }
    }

    pub(crate) fn read(
        &self,
        text: &str,
        version: Option<u32>,
        stop: Option<&str>,
    ) -> Result<Reading, Failure> {
        let options = match stop {
            Some(stop) => Cow::Owned(ParseOptions { stop: Some(stop.into()), ..self.parse.clone() }),
            None => Cow::Borrowed(&self.parse),
        };
        self.contract.read(text, version, &options)
    }

    /// Reads the text of a masked record, taking each mask for a valid value.
    pub(crate) fn read_masked(
        &self,
        text: &str,
        version: Option<u32>,
        stop: Option<&str>,
    ) -> Result<Reading, Unread> {
        let mut value = Value::read(text, MAX_DEPTH).map_err(|_| Unread::Masked)?;
        let masked = self.privacy.stand_in(&mut value, version);
        match self.read(&value.to_string(), version, stop) {
            Ok(mut reading) => {
                for path in &masked {
                    reading.value.at_mut(path).into_iter().for_each(|value| *value = MASK.into());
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

    /// Takes a record that has just been received as far as it can go.
    pub(crate) fn receive(
        &self,
        record: &mut Record,
        usable: impl FnOnce(&Value) -> Result<(), Refusal>,
    ) -> Result<Result<Judgement, Failure>> {
        let text = record.text.take().unwrap_or_default();
        let verdict = self.read(&text, record.schema_version, record.stop.as_deref()).and_then(|reading| {
            record.schema_version = Some(reading.version);
            record.repairs = finding::repairs(&reading.repairs);
            record.value = Some(reading.value.clone());
            let judgement = self.judge(reading.value, Some(reading.version), false)?;
            usable(&judgement.value).map(|()| judgement).map_err(|refusal| {
                (record.value, record.repairs) = (None, Vec::new());
                Failure::invalid(Some(reading.version), refusal)
            })
        });
        match &verdict {
            Ok(judgement) => self.note(record, judgement),
            Err(failure) => {
                record.schema_version = record.schema_version.or(failure.version);
                record.errors = finding::failure(failure, &text);
            }
        }
        record.text = Some(text);
        self.conceal(record);
        write_history(record).map(|()| verdict)
    }

    /// Keeps in a record what its accepted value came to.
    pub(crate) fn note(&self, record: &mut Record, judgement: &Judgement) {
        let version = Some(self.contract.newest());
        let moved = record.accepted().is_some_and(|(_, own)| own != version);
        record.migrated = moved.then(|| Versioned { version, value: judgement.value.clone() });
        record.decisions = judgement.decisions.clone();
    }

    /// Masks a record, if the contract has a sensitive path.
    pub(crate) fn conceal(&self, record: &mut Record) {
        if !self.privacy.applies() {
            return;
        }
        self.privacy.mask(record);
        // Masking can take away what a repair went by. Replay must not take that for a regression.
        if let (Some(value), Some(text), false) = (&record.value, &record.text, record.repairs.is_empty())
            && !self.read_masked(text, record.schema_version, None).is_ok_and(|read| read.value == *value)
        {
            record.text = Some(value.to_string());
        }
        // What steps and decisions make of a masked value is masked too.
        let Some((value, version)) = record.accepted().filter(|(value, _)| holds_mask(value)) else { return };
        let blind = self.judge(value.clone(), version, true).ok();
        let none = Object::new();
        let known = blind.as_ref().map_or(&none, |blind| &blind.decisions);
        for (_, outcome) in
            record.decisions.iter_mut().filter(|(name, _)| known.get(name).is_none_or(is_mask))
        {
            *outcome = MASK.into();
        }
        let newest = Some(self.contract.newest());
        if let Some(migrated) = record.migrated.as_mut().filter(|migrated| migrated.version == newest) {
            copy_masks(blind.as_ref().map_or(&MASK.into(), |blind| &blind.value), &mut migrated.value);
        }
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

/// Whether there is a mask at, around or inside `path` in `value`.
pub(crate) fn has_mask_near(value: &Value, path: &Path) -> bool {
    let mut around = (0..path.len()).filter_map(|length| value.at(&path[..length].iter().cloned().collect()));
    around.any(is_mask) || value.at(path).is_some_and(holds_mask)
}

pub(crate) fn holds_mask(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_mask),
        Value::Object(members) => members.values().any(holds_mask),
        _ => is_mask(value),
    }
}

fn copy_masks(from: &Value, to: &mut Value) {
    match (from, to) {
        (Value::Array(from), Value::Array(to)) => {
            from.iter().zip(to).for_each(|(from, to)| copy_masks(from, to))
        }
        (Value::Object(from), Value::Object(to)) => {
            to.iter_mut()
                .for_each(|(key, to)| from.get(key).into_iter().for_each(|from| copy_masks(from, to)));
        }
        (from, to) if holds_mask(from) => *to = MASK.into(),
        _ => {}
    }
}

/// Moves a judged record on from `received`. It runs after masking, since a reason quotes an error.
pub(crate) fn write_history(record: &mut Record) -> Result<()> {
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
