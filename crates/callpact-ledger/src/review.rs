//! The queue of calls that wait for a person.

use callpact::{ParseOptions, Schema, Unknown, Value};
use callpact_contract::contract::{Contract, Failure, RuleKind};

use crate::claim::has_unfinished;
use crate::finding::{self, is_of_undeclared_key, path_of};
use crate::judge::{Judge, Unread, has_mask_near, holds_mask, migrate};
use crate::mask::{MASK, Privacy};
use crate::{Call, Error, ErrorKind, Filter, Ledger, Record, Records, Result, State, Time, Versioned};

/// What a reviewer puts in a refused text's place.
#[derive(Clone, Debug, Default)]
pub struct Correction {
    /// The value as JSON. A mask may stay in it where the original had no fault.
    pub text: String,
    /// The version that it is in, if that is not the original's.
    pub version: Option<u32>,
    /// Why, for the history. It is stored as it is.
    pub reason: Option<String>,
    /// Who makes the correction.
    pub by: Option<String>,
    /// The [`Record::revision`] that the reviewer saw. If the record has changed since, the correction is refused.
    pub revision: Option<usize>,
}

/// A person's mistyped key must not be dropped as a model's is.
fn strictly() -> ParseOptions {
    ParseOptions { unknown: Unknown::Reject, ..ParseOptions::default() }
}

impl Ledger {
    /// The calls in review that `filter` chooses, the oldest first. Claims that have outlived their
    /// lease are sent there first.
    pub fn review(&self, filter: &Filter) -> Result<Records> {
        self.expire_claims()?;
        self.records(&Filter { state: filter.state.or(Some(State::ManualReview)), ..filter.clone() })
    }

    /// Closes a call in review without acting on it.
    pub fn dismiss(&self, request_id: &str, reason: &str) -> Result<Record> {
        self.expire_claims()?;
        self.change(request_id, |_, record| {
            record.enter(State::Dismissed, Time::now(), reason).map(|()| record.clone())
        })
    }

    /// Validates a correction of a call in review and stores it beside the original. The call becomes
    /// `migrated`. A plain tool's call needs no `contract`.
    pub fn fix(
        &self,
        request_id: &str,
        correction: &Correction,
        contract: Option<&Contract>,
    ) -> Result<Record> {
        let original = self.get(request_id)?;
        original.check_revision(correction.revision)?;
        check_fixable(&original)?;
        let fixed = match (&original.fingerprint, contract) {
            (Some(fingerprint), _) => self.fix_tool_call(&original, fingerprint, correction)?,
            (None, Some(contract)) => fix_under(contract, &original, correction)?,
            (None, None) => return Err(needs_contract(&original)),
        };
        self.change(request_id, |driver, record| {
            record.check_revision(correction.revision)?;
            check_fixable(record)?;
            if has_unfinished(driver, record)? {
                return Err(ErrorKind::State
                    .error(format!("call {request_id:?} has an unfinished action; settle that")));
            }
            record.correction = fixed.value.map(|value| Versioned { version: fixed.schema_version, value });
            (record.migrated, record.decisions) = (fixed.migrated, fixed.decisions);
            let reason =
                correction.reason.as_ref().map_or("corrected".into(), |why| format!("corrected: {why}"));
            record.enter(State::Migrated, Time::now(), reason)?;
            record.corrected_by.clone_from(&correction.by);
            record.sign(correction.by.as_deref()).map(|()| record.clone())
        })
    }

    fn fix_tool_call(&self, original: &Record, fingerprint: &str, correction: &Correction) -> Result<Record> {
        let name = &original.name;
        let lost = || ErrorKind::Store.error(format!("the ledger has no usable schema for {name}"));
        let (schema, sensitive) = self.stored_schema(name, fingerprint)?.ok_or_else(lost)?;
        let schema = Schema::from_json_schema(&schema).map_err(|_| lost())?;
        let mut fixed = draft(original, correction);
        match schema.parse_with(&correction.text, &strictly()) {
            Ok(accepted) => {
                fixed.repairs = finding::repairs(accepted.repairs());
                fixed.value = Some(accepted.into_value());
            }
            Err(refusal) => fixed.errors = finding::errors(refusal.errors(), &correction.text),
        }
        check_masks(original, fixed.value.as_ref())?;
        if !sensitive.is_empty() {
            Privacy::of_tool(name, &schema, &sensitive).mask(&mut fixed);
        }
        if fixed.errors.is_empty() { Ok(fixed) } else { Err(refused(fixed.errors)) }
    }

    /// A call's accepted value in any version of its contract, newer or older than its own.
    pub fn value_as(&self, request_id: &str, contract: &Contract, version: u32) -> Result<Value> {
        self.get(request_id)?.value_as(contract, version)
    }
}

impl Record {
    /// The accepted value in any version of its contract. In a masked record, masks stay masks.
    pub fn value_as(&self, contract: &Contract, version: u32) -> Result<Value> {
        let id = &self.request_id;
        if self.name != contract.name() || self.fingerprint.is_some() {
            return Err(needs_contract(self));
        }
        let (value, from) = self.accepted().ok_or_else(|| {
            ErrorKind::State
                .error(format!("call {id:?} was refused and not corrected, so that it has no value"))
        })?;
        // Once its own version is retired, the value is read from the one that it was migrated to.
        let listed = from.is_some_and(|from| contract.version(from).is_some());
        let (value, from) = self.latest().filter(|_| !listed).unwrap_or((value, from));
        let moved = migrate(contract, value.clone(), from, version, self.masked);
        let what = format!("call {id:?} cannot be read as version {version}");
        moved.map_err(|failure| Error::refused(&what, finding::failure(&failure, "")))
    }
}

fn needs_contract(record: &Record) -> Error {
    let kind = if record.fingerprint.is_some() { "the plain tool" } else { "the contract" };
    ErrorKind::Invalid.error(format!("call {:?} belongs to {kind} {}", record.request_id, record.name))
}

fn check_fixable(record: &Record) -> Result<()> {
    let id = &record.request_id;
    match record.state {
        State::ManualReview if record.accepted().is_none() => Ok(()),
        State::ManualReview => {
            Err(ErrorKind::State.error(format!("call {id:?} waits for an action to be settled")))
        }
        state => Err(ErrorKind::State.error(format!("call {id:?} is {state}, and not in review"))),
    }
}

fn refused(errors: Vec<Value>) -> Error {
    Error::refused("the correction is not valid", errors)
}

/// The correction as a call of its own, to be judged and masked as one.
fn draft(original: &Record, correction: &Correction) -> Record {
    let call = Call::new(&original.request_id, &correction.text);
    Record::received(
        &original.name,
        Call { schema_version: correction.version.or(original.schema_version), ..call },
    )
}

/// A mask passes for valid only where the original was not at fault.
fn check_masks(original: &Record, corrected: Option<&Value>) -> Result<()> {
    let Some(corrected) = corrected.filter(|value| original.masked && holds_mask(value)) else {
        return Ok(());
    };
    let faults = original.errors.iter().filter(|error| !is_of_undeclared_key(error)).map(path_of);
    match faults.filter(|path| !path.is_empty()).find(|path| has_mask_near(corrected, path)) {
        Some(path) => Err(needs_value(&path.to_string())),
        None => Ok(()),
    }
}

fn needs_value(what: &str) -> Error {
    ErrorKind::Refused
        .error(format!("{what} cannot be checked with {MASK} in the correction; give the real value"))
}

fn fix_under(contract: &Contract, original: &Record, correction: &Correction) -> Result<Record> {
    if original.name != contract.name() {
        return Err(needs_contract(original));
    }
    let (judge, mut fixed) = (Judge::new(contract, &strictly()), draft(original, correction));
    let given = correction.text.parse::<Value>().ok();
    if correction.version.is_none() {
        let own = given.as_ref().zip(contract.version_key()).and_then(|(value, key)| value[key].as_integer());
        fixed.schema_version = own.or(fixed.schema_version);
    }
    match given.filter(|given| original.masked && holds_mask(given)) {
        Some(given) => judge_with_masks(&judge, original, &given, &mut fixed)?,
        None => _ = judge.receive(&mut fixed, |_| Ok(()))?,
    }
    if fixed.errors.is_empty() { Ok(fixed) } else { Err(refused(fixed.errors)) }
}

fn judge_with_masks(judge: &Judge, original: &Record, given: &Value, fixed: &mut Record) -> Result<()> {
    check_masks(original, Some(given))?;
    let verdict: Result<_, Failure> = match judge.read_masked(&given.to_string(), fixed.schema_version, None)
    {
        Err(Unread::Masked) => return Err(needs_value("the schema")),
        Err(Unread::Refused(failure)) => Err(failure),
        Ok(reading) => {
            (fixed.schema_version, fixed.value) = (Some(reading.version), Some(reading.value.clone()));
            judge.judge(reading.value, fixed.schema_version, true)
        }
    };
    match verdict {
        Ok(judgement) => {
            // A rule that passed on the original's values may fail on the corrected ones.
            if let Some(rule) = judgement.unjudged.iter().find(|rule| rule.kind == RuleKind::Invariant) {
                return Err(needs_value(&rule.to_string()));
            }
            if original
                .errors
                .iter()
                .any(|error| judgement.unjudged.iter().any(|rule| error["step"].as_str() == Some(&rule.name)))
            {
                return Err(needs_value("the rule that failed"));
            }
            judge.note(fixed, &judgement);
        }
        Err(failure) => fixed.errors = finding::failure(&failure, ""),
    }
    judge.conceal(fixed);
    Ok(())
}
