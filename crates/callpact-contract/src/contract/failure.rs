//! Why a value cannot be used under a contract.

use std::fmt;

use callpact::json::Text;
use callpact::schema::Wording;
use callpact::{Code, Error, Path, Refusal, Value, object};

callpact::codes! {
    /// The stage at which a value failed.
    #[non_exhaustive]
    FailureKind:
    /// Nothing says which version the value is.
    NoVersion = "no_version",
    /// The contract has no such version.
    UnknownVersion = "unknown_version",
    /// The input does not fit its own version.
    Invalid = "invalid",
    /// A migration step cannot take the value.
    Step = "step",
    /// What the steps gave does not fit the version that they lead to.
    Result = "result",
    /// An invariant is false, or cannot be worked out.
    Invariant = "invariant",
    /// A decision cannot be worked out.
    Decision = "decision",
}

/// Why a value cannot be read, migrated or judged. Only `errors` can quote the value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The stage at which it failed.
    pub kind: FailureKind,
    /// The version that the value was read as, or was on its way to.
    pub version: Option<u32>,
    /// The name of the step, invariant or decision at fault.
    pub step: Option<String>,
    /// The faults; there is at least one.
    pub errors: Vec<Error>,
    /// Whether the input was read as a tool call, so that the feedback asks for the call again.
    pub(super) is_call: bool,
}

callpact::serialize_as_json!(Failure);

impl Failure {
    /// The failure of an input that is not JSON, or does not fit `version`.
    pub fn invalid(version: Option<u32>, refusal: Refusal) -> Self {
        let is_call = refusal.is_call();
        Self { kind: FailureKind::Invalid, version, step: None, errors: refusal.into_errors(), is_call }
    }

    pub(super) fn of(kind: FailureKind, version: Option<u32>, step: Option<&str>, error: Error) -> Self {
        Self { kind, version, step: step.map(str::to_owned), errors: vec![error], is_call: false }
    }

    /// A short text for the model that says how to correct its output.
    pub fn feedback(&self) -> String {
        let refusal = Refusal::new(self.errors.clone());
        if self.is_call { refusal.for_call().feedback() } else { refusal.feedback() }
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! {
            "ok" => false,
            "code" => self.kind.as_str(),
            "version" => self.version,
            "step" => self.step.clone(),
            "reason" => self.to_string(),
            "errors" => self.errors.iter().map(Error::to_json).collect::<Value>(),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use FailureKind::{Decision, Invalid, Invariant, Result, Step};
        match (self.kind, self.version, &self.step) {
            (Invalid, Some(version), _) => write!(f, "not valid in version {version}: ")?,
            (Step, Some(version), Some(step)) => write!(f, "step `{step}` to version {version} failed: ")?,
            (Result, Some(version), Some(step)) => {
                write!(f, "not valid in version {version} after step `{step}`: ")?
            }
            (Result, Some(version), None) => write!(f, "no step makes it valid in version {version}: ")?,
            (Invariant | Decision, _, Some(name)) => write!(f, "{} `{name}` failed: ", self.kind.as_str())?,
            _ => {}
        }
        f.write_str(&self.errors.iter().map(Error::message).collect::<Vec<_>>().join("; "))
    }
}

impl std::error::Error for Failure {}

/// The start of `value` as JSON, for a message.
pub(crate) fn excerpt(value: &Value) -> Text {
    const LONGEST: usize = 60;
    let text = value.to_string();
    text.char_indices()
        .nth(LONGEST)
        .map_or(text.as_str().into(), |(cut, _)| format!("{}…", &text[..cut]).into())
}

/// A fault that is not of the form "must be …", such as a callback's own message.
pub(super) fn complaint(path: Path, expected: &str, problem: String) -> Error {
    let wording = Wording { problem: Some(problem.as_str().into()), ..Wording::default() };
    Error::new(Code::Predicate, path, expected, problem).reworded(&wording)
}
