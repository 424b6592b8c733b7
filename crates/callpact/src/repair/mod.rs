//! Reading a model's output: repairing what has one reading, and refusing the rest.

use crate::check::Error;
use crate::json::{Path, Value};

/// One change that `parse` made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repair {
    /// The kind of change.
    pub code: &'static str,
    /// Where it was made.
    pub path: Path,
    /// What was there.
    pub was: Value,
}

impl Repair {
    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        crate::object! { "code" => self.code, "path" => self.path.to_json(), "was" => self.was.clone() }
    }
}

pub(crate) fn feedback(errors: &[Error]) -> String {
    errors.iter().map(Error::message).collect::<Vec<_>>().join("\n")
}
