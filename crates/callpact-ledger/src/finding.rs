//! Repairs and errors in the form in which they are stored.

use callpact::json::Segment;
use callpact::repair::{Repair, RepairCode, candidates};
use callpact::{Code, Error, Limits, Path, Value};
use callpact_contract::contract::{Failure, FailureKind};

pub(crate) fn set(object: &mut Value, key: &str, value: impl Into<Value>) {
    if let Some(members) = object.as_object_mut() {
        members.insert(key, value.into());
    }
}

pub(crate) fn path_of(finding: &Value) -> Path {
    let segment =
        |step: &Value| step.as_str().map(Segment::from).or_else(|| step.as_integer().map(Segment::Index));
    finding["path"].as_array().unwrap_or_default().iter().filter_map(segment).collect()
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

pub(crate) fn repairs(repairs: &[Repair]) -> Vec<Value> {
    let stored = |repair: &Repair| {
        let mut stored = repair.to_json();
        if repair.code == RepairCode::DroppedKey {
            set(&mut stored, "type", type_of(&repair.was));
        }
        stored
    };
    repairs.iter().map(stored).collect()
}

/// The errors with which `text` was refused.
pub(crate) fn errors(errors: &[Error], text: &str) -> Vec<Value> {
    // A key that is to be renamed or moved is a slip, and not one to adopt.
    let to_remove = |expected: &str| expected.starts_with("removed") && !expected.contains(" moved up ");
    let undeclared = |error: &Error| error.code == Code::Undeclared && to_remove(&error.expected);
    let sent = errors.iter().any(undeclared).then(|| candidates(text, Limits::default()).ok()).flatten();
    let stored = |error: &Error| {
        let mut stored = error.to_json();
        let sent = sent.iter().flatten().find_map(|value| value.at(&error.path));
        if let Some(sent) = sent.filter(|_| undeclared(error)) {
            set(&mut stored, "type", type_of(sent));
        }
        stored
    };
    errors.iter().map(stored).collect()
}

/// The errors of a failure. Those that do not come from parsing name their `stage` and `step`.
pub(crate) fn failure(failure: &Failure, text: &str) -> Vec<Value> {
    if failure.kind == FailureKind::Invalid {
        return errors(&failure.errors, text);
    }
    let stored = |error: &Error| {
        let mut stored = error.to_json();
        set(&mut stored, "stage", failure.kind.as_str());
        if let Some(step) = &failure.step {
            set(&mut stored, "step", step.as_str());
        }
        stored
    };
    failure.errors.iter().map(stored).collect()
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
