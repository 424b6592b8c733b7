//! Repairs and errors, and the form in which they are stored.

use callpact::check::Remedy;
use callpact::mask::{read_error, read_path, read_repair};
use callpact::repair::{Repair, RepairCode, candidates};
use callpact::{Code, Error, Limits, Path, Value};
use callpact_contract::contract::{Failure, FailureKind};

use crate::Record;

/// A record's repairs and errors as data, in the same order. Masking goes by these, and never by words.
#[derive(Clone, Default)]
pub(crate) struct Findings {
    pub(crate) repairs: Vec<Repair>,
    pub(crate) errors: Vec<Error>,
}

impl Findings {
    /// Reads back what `record` stores.
    pub(crate) fn of_stored(record: &Record) -> Self {
        Self {
            repairs: record.repairs.iter().map(read_repair).collect(),
            errors: record.errors.iter().map(read_error).collect(),
        }
    }

    /// Keeps `repairs` here and in `record`.
    pub(crate) fn note_repairs(&mut self, record: &mut Record, repairs: Vec<Repair>) {
        let stored = |repair: &Repair| {
            let mut stored = repair.to_json();
            if repair.code == RepairCode::DroppedKey {
                set(&mut stored, "type", type_of(&repair.was));
            }
            stored
        };
        record.repairs = repairs.iter().map(stored).collect();
        self.repairs = repairs;
    }

    /// Keeps the errors with which the text of `record` was refused, here and there.
    pub(crate) fn note_errors(&mut self, record: &mut Record, errors: &[Error]) {
        // A key that is to be renamed or moved is a slip, and not one to adopt.
        let may_be_adopted = |error: &Error| error.remedy() == Some(&Remedy::Remove);
        let text = record.text.as_deref().filter(|_| errors.iter().any(may_be_adopted));
        let sent = text.and_then(|text| candidates(text, Limits::default()).ok()).unwrap_or_default();
        let stored = |error: &Error| {
            let mut stored = error.to_json();
            if let Some(sent) =
                sent.iter().find_map(|value| value.at(&error.path)).filter(|_| may_be_adopted(error))
            {
                set(&mut stored, "type", type_of(sent));
            }
            stored
        };
        record.errors = errors.iter().map(stored).collect();
        self.errors = errors.to_vec();
    }

    /// The same for a failure. An error that does not come from parsing names its `stage` and `step`.
    pub(crate) fn note_failure(&mut self, record: &mut Record, failure: &Failure) {
        if failure.kind == FailureKind::Invalid {
            return self.note_errors(record, &failure.errors);
        }
        record.errors = staged(failure);
        self.errors.clone_from(&failure.errors);
    }

    /// Writes these over what `record` stores, whose `type`, `stage` and `step` stay.
    pub(crate) fn overwrite(&self, record: &mut Record) {
        let new = self.repairs.iter().map(Repair::to_json).chain(self.errors.iter().map(Error::to_json));
        for (stored, new) in record.repairs.iter_mut().chain(&mut record.errors).zip(new) {
            let old = std::mem::replace(stored, new);
            for key in ["type", "stage", "step"] {
                if let Some(kept) = old.get(key) {
                    set(stored, key, kept.clone());
                }
            }
        }
    }
}

/// The errors of `failure`, each with its stage and step.
pub(crate) fn staged(failure: &Failure) -> Vec<Value> {
    let stored = |error: &Error| {
        let mut stored = error.to_json();
        if failure.kind != FailureKind::Invalid {
            set(&mut stored, "stage", failure.kind.as_str());
        }
        if let Some(step) = &failure.step {
            set(&mut stored, "step", step.as_str());
        }
        stored
    };
    failure.errors.iter().map(stored).collect()
}

pub(crate) fn set(object: &mut Value, key: &str, value: impl Into<Value>) {
    if let Some(members) = object.as_object_mut() {
        members.insert(key, value.into());
    }
}

pub(crate) fn path_of(finding: &Value) -> Path {
    read_path(&finding["path"])
}

/// Whether a repair or an error is about a key that the schema does not declare.
pub(crate) fn is_of_undeclared_key(finding: &Value) -> bool {
    let code = finding["code"].as_str();
    code == Some(RepairCode::DroppedKey.as_str()) || code == Some(Code::Undeclared.as_str())
}

/// A value's type in the definition language. It is kept beside an undeclared key, whose value may be masked.
fn type_of(value: &Value) -> String {
    let plain = |value: &Value| match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_integer() => "number.integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "unknown[]",
        Value::Object(_) => "object",
    };
    match value.as_array() {
        Some([]) => "never[]".into(),
        Some([first, rest @ ..])
            if first.as_array().is_none() && rest.iter().all(|it| plain(it) == plain(first)) =>
        {
            format!("{}[]", plain(first))
        }
        _ => plain(value).into(),
    }
}

/// The first of `errors` in a line, with the count of the others.
pub(crate) fn summarize(errors: &[Value]) -> String {
    let Some(first) = errors.first() else { return String::new() };
    let message = first["message"].as_str().unwrap_or_default();
    let more = if errors.len() > 1 { format!(", and {} more", errors.len() - 1) } else { String::new() };
    match (first["stage"].as_str(), first["step"].as_str()) {
        (Some(stage), Some(step)) => format!("{stage} `{step}`: {message}{more}"),
        _ => format!("{message}{more}"),
    }
}
