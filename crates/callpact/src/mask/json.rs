//! Masking what is at hand only in the form that `--json` prints.

use super::{Mask, MaskedCall};
use crate::check::Quotes;
use crate::json::Segment;
use crate::{Code, Error, Path, Repair, RepairCode, Value};

/// Reads a path back from its JSON.
pub fn read_path(steps: &Value) -> Path {
    let segment =
        |step: &Value| step.as_str().map(Segment::from).or_else(|| step.as_integer().map(Segment::Index));
    steps.as_array().unwrap_or_default().iter().filter_map(segment).collect()
}

/// Reads a repair back from its JSON. One that this release does not know is taken for a piece of prose.
pub fn read_repair(json: &Value) -> Repair {
    let code = RepairCode::ALL.iter().find(|code| json["code"].as_str() == Some(code.as_str()));
    Repair {
        code: code.copied().unwrap_or(RepairCode::Prose),
        path: read_path(&json["path"]),
        was: json["was"].clone(),
    }
}

/// Reads an error back from its JSON, which does not say what it may quote. So its code decides.
pub fn read_error(json: &Value) -> Error {
    use Code::{Contains, Divisor, Domain, Format, Max, Min, Pattern, Required, Undeclared, Unique, Unit};
    let text = |key: &str| json[key].as_str().unwrap_or_default();
    let code =
        Code::ALL.iter().copied().find(|code| code.as_str() == text("code")).unwrap_or(Code::Predicate);
    let quotes = match code {
        Required => Quotes::Nothing,
        Contains | Divisor | Domain | Format | Max | Min | Pattern | Undeclared | Unique | Unit => {
            Quotes::Actual
        }
        _ => Quotes::Anything,
    };
    Error::new(code, read_path(&json["path"]), text("expected"), text("actual")).quoting(quotes)
}

impl Mask {
    /// What may be shown of an outcome's `value`, `repairs` and `errors`, for a package to print.
    #[doc(hidden)]
    pub fn outcome_json(&self, outcome: &Value, version: Option<u32>) -> Value {
        let list = |key: &str| outcome[key].as_array().unwrap_or_default().iter();
        let mut call = MaskedCall {
            version,
            value: outcome.get("value").cloned(),
            repairs: list("repairs").map(read_repair).collect(),
            errors: list("errors").map(read_error).collect(),
            ..MaskedCall::default()
        };
        self.apply(&mut call);
        crate::object! {
            "value" => call.value,
            "repairs" => call.repairs.iter().map(Repair::to_json).collect::<Value>(),
            "errors" => call.errors.iter().map(Error::to_json).collect::<Value>(),
        }
    }
}
