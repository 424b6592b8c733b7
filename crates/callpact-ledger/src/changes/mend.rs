//! From the value that a model sent to a correction of it.

use callpact::json::MAX_DEPTH;
use callpact::mask::masked_paths;
use callpact::repair::RepairCode;
use callpact::{Code, ParseOptions, Path, Schema, Value};
use callpact_contract::contract::Contract;

use super::edit::{Edit, cannot, remove};
use crate::catalog::unusable_schema;
use crate::finding::{is_of_undeclared_key, path_of};
use crate::judge::ContractJudge;
use crate::tool_parser::ToolParser;
use crate::{Call, Correction, ErrorKind, Ledger, Record, Result};

/// The faults of a value that was read whole. After any other, such as text that was cut off or a warning beside the
/// value, nothing says that the value is what the model meant.
const FAULTS_OF_VALUES: [Code; 15] = [
    Code::Required,
    Code::Undeclared,
    Code::Domain,
    Code::Unit,
    Code::Min,
    Code::Max,
    Code::Divisor,
    Code::Pattern,
    Code::Format,
    Code::Predicate,
    Code::Unique,
    Code::Contains,
    Code::Key,
    Code::Union,
    Code::Not,
];

impl Ledger {
    /// The schema that a correction of `record` must fit: in `version`, or else in the call's own.
    ///
    /// It is that of the contract, if this handle [has it](Self::with_contracts), and else the stored one.
    pub fn schema_of(&self, record: &Record, version: Option<u32>) -> Result<Schema> {
        let (name, version) = (&record.name, version.or(record.schema_version));
        if let Some(contract) = self.contract_of(record) {
            let number = version.unwrap_or(contract.write());
            let listed = contract.version(number).map(|it| it.stamped_schema().clone());
            return listed.ok_or_else(|| ErrorKind::Invalid.error(format!("{name} has no version {number}")));
        }
        let editions = self.stored_editions(name)?;
        let stored = match record.fingerprint.clone().or(version.map(|it| it.to_string())) {
            Some(edition) => editions.iter().find(|it| it.edition == edition),
            None => editions.iter().max_by_key(|it| it.edition.parse::<u32>().ok()),
        };
        stored.ok_or_else(|| unusable_schema(name))?.schema(name)
    }

    /// The value that the model sent, as `record` shows it and in the schema's own form, for a correction to start
    /// from. There is none unless the text gives exactly one, whole.
    pub fn sent_value(&self, record: &Record) -> Result<Option<Value>> {
        if record.value.is_some() {
            return Ok(record.value.clone());
        }
        let Some(text) = record.text.as_deref() else { return Ok(None) };
        if record.masked {
            return Ok(Value::read(text, MAX_DEPTH).ok());
        }
        let anything = Schema::from_json_schema(&true.into()).expect("a valid schema");
        let Ok(sent) = anything.parse(text).map(|accepted| accepted.into_value()) else { return Ok(None) };
        let Some(target) = record.wire_target() else { return Ok(Some(sent)) };
        Ok(self.schema_of(record, None)?.wire(target).decode(sent).ok())
    }

    /// Judges what `edits` make of the call that is stored as `stored` and shown as `shown`, as [`fix`](Self::fix)
    /// would. With no edits, it is the call as today's contract reads it.
    pub(super) fn judge_edits(
        &self,
        stored: &Record,
        shown: &Record,
        edits: &[Edit],
        version: Option<u32>,
    ) -> Result<Record> {
        let contract = self.contract_of(stored);
        let judge = |value: &Value, version| {
            self.judge_fix(
                stored,
                &Correction { text: value.to_string(), version, ..Correction::default() },
                contract,
            )
        };
        if edits.is_empty()
            && let Some((value, version)) = contract.and_then(|it| read_today(it, shown.real(), version))
        {
            return judge(&value, Some(version)).and_then(runnable);
        }
        let sent = self.sent_value(shown)?.filter(|_| !shown.is_refused_as_a_whole());
        let sent = sent.ok_or_else(|| {
            cannot("its text gives no value that is sure to be whole; correct it by itself")
        })?;
        let (mut value, mut written) = (sent.clone(), Vec::new());
        let faults: Vec<_> = shown.errors.iter().map(path_of).collect();
        for edit in edits {
            written.extend(edit.apply(&mut value, &faults)?);
        }
        if !edits.is_empty() && value == sent {
            return Err(cannot("the edit changes nothing in it"));
        }
        match judge(&value, version) {
            Err(error) if error.faults().iter().any(is_of_undeclared_key) => {}
            outcome => return outcome.and_then(runnable),
        }
        // A correction may have no undeclared key. The model's own are dropped as recording drops them, but never one
        // that the reviewer wrote or that the call was refused for.
        written.extend(shown.errors.iter().filter(|it| is_of_undeclared_key(it)).map(path_of));
        for place in self.dropped_by_parsing(shown, &value, version)? {
            if !written.iter().any(|kept| kept.starts_with(&place) || place.starts_with(kept)) {
                remove(&mut value, &place);
            }
        }
        judge(&value, version).and_then(runnable)
    }

    /// The undeclared keys that recording `value` in the place of `record` would drop.
    fn dropped_by_parsing(&self, record: &Record, value: &Value, version: Option<u32>) -> Result<Vec<Path>> {
        let (text, version) = (value.to_string(), version.or(record.schema_version));
        let repairs = match self.contract_of(record) {
            Some(contract) => {
                let judge = ContractJudge::new(contract, &ParseOptions::default());
                let reading = match record.masked {
                    true => judge.read_masked(&text, version, None).ok(),
                    false => judge.read(&text, version, None, None).ok(),
                };
                reading.map(|reading| reading.repairs)
            }
            None => {
                let parser =
                    ToolParser::new(&record.name, &self.schema_of(record, None)?, &ParseOptions::default());
                parser.parse(&Call::new(&record.request_id, text)).ok().map(|it| it.repairs().to_vec())
            }
        };
        let dropped = repairs.into_iter().flatten().filter(|repair| repair.code == RepairCode::DroppedKey);
        Ok(dropped.map(|repair| repair.path).collect())
    }
}

/// What recording the raw text of `record` would give today, if the ledger has that text and it is accepted.
fn read_today(contract: &Contract, record: &Record, version: Option<u32>) -> Option<(Value, u32)> {
    let text = record.text.as_deref().filter(|_| !record.masked)?;
    let (judge, version) =
        (ContractJudge::new(contract, &ParseOptions::default()), version.or(record.schema_version));
    let reading = judge.read(text, version, record.wire_target(), record.stop.as_deref()).ok()?;
    Some((reading.value, reading.version))
}

impl Record {
    /// Whether the call was refused for something other than a fault in its value, such as having been cut off. A
    /// value may still be read from its text, but nothing says that it is complete, or what the model meant.
    pub fn is_refused_as_a_whole(&self) -> bool {
        let is_of_value = |error: &Value| {
            error.get("stage").is_some()
                || FAULTS_OF_VALUES.iter().any(|it| error["code"].as_str() == Some(it.as_str()))
        };
        let was_stopped =
            self.stop.as_deref().is_some_and(|it| ParseOptions::default().check_stop(it).is_err());
        was_stopped || !self.errors.iter().all(is_of_value)
    }

    /// Whether a program that records the call again is sure to get the real values behind its correction's masks.
    pub fn is_correction_restorable(&self) -> bool {
        let value = self.correction.as_ref().map(|it| &it.value);
        is_restorable(value, self.correction_check.as_ref(), self.sealed_correction.as_deref())
    }
}

/// Takes a correction's masked value, its check and its sealed form.
fn is_restorable(value: Option<&Value>, check: Option<&Value>, sealed: Option<&[u8]>) -> bool {
    let (Some(value), Some(check)) = (value, check) else { return true };
    let (masks, kept) = (masked_paths(value).len(), check["kept"].as_array().map_or(0, <[_]>::len));
    // A mask that was not kept hides a value that the reviewer wrote, which no call's text is known to have.
    let is_in_text = !check["digest"].is_null() && kept == masks && check["misplaced"] != Value::Bool(true);
    let is_sealed_whole = sealed.is_some() && check["whole"] == Value::Bool(true);
    masks == 0 || is_in_text || is_sealed_whole
}

/// Refuses a correction whose masks no program could fill in, since that would take the call out of the queue unmended.
pub(super) fn runnable(fixed: Record) -> Result<Record> {
    if !is_restorable(fixed.value.as_ref(), fixed.correction_check.as_ref(), fixed.sealed.as_deref()) {
        return Err(cannot(
            "no program could restore the masked values of the result; giving a sensitive value, or changing \
             several items of a list that holds one, needs a sealed original and its private key",
        ));
    }
    Ok(fixed)
}
