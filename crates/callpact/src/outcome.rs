//! What `validate` and `parse` give back.

use std::fmt;
use std::sync::OnceLock;

use crate::check::Error;
use crate::json::{MAX_DEPTH, SyntaxError, Value, write_minified, write_string};
use crate::repair::Repair;

/// The value that a model meant, or the reasons why its output cannot be used.
pub type Outcome<'a> = Result<Accepted<'a>, Refusal>;

/// A value that satisfies its schema, with every change that was made to get it.
///
/// For clean input it only borrows the text; the tree is built on the first call of [`value`](Self::value).
#[derive(Clone, Debug)]
pub struct Accepted<'a> {
    source: Option<&'a str>,
    value: OnceLock<Value>,
    repairs: Vec<Repair>,
}

impl<'a> Accepted<'a> {
    /// Strict JSON that is valid as it stands.
    #[inline]
    pub(crate) fn clean(source: &'a str) -> Self {
        Self { source: Some(source), value: OnceLock::new(), repairs: Vec::new() }
    }

    /// The same, when its tree is already at hand.
    pub(crate) fn clean_with(source: &'a str, value: Value) -> Self {
        Self { source: Some(source), value: value.into(), repairs: Vec::new() }
    }

    /// A value that has been checked, and the repairs that led to it.
    pub fn new(value: Value, repairs: Vec<Repair>) -> Self {
        Self { source: None, value: value.into(), repairs }
    }

    /// The input, if it is strict JSON for exactly this value.
    #[inline]
    pub fn source(&self) -> Option<&'a str> {
        self.source
    }

    /// The value.
    pub fn value(&self) -> &Value {
        // A source has been read once already, so that reading it again cannot fail.
        self.value.get_or_init(|| {
            self.source.and_then(|text| Value::read(text, MAX_DEPTH).ok()).unwrap_or_default()
        })
    }

    /// The value, to keep.
    pub fn into_value(self) -> Value {
        self.into_parts().0
    }

    /// The value and the repairs, to keep.
    pub fn into_parts(self) -> (Value, Vec<Repair>) {
        self.value();
        (self.value.into_inner().unwrap_or_default(), self.repairs)
    }

    /// The repairs, to keep. No tree is built.
    #[inline]
    #[cfg(feature = "typed")]
    pub(crate) fn into_repairs(self) -> Vec<Repair> {
        self.repairs
    }

    /// The same result without the borrow of the input.
    pub fn into_owned(self) -> Accepted<'static> {
        let (value, repairs) = self.into_parts();
        Accepted::new(value, repairs)
    }

    /// Every change that was made, in order. `validate` makes none.
    pub fn repairs(&self) -> &[Repair] {
        &self.repairs
    }

    /// One line that tells the model which keys were dropped, to send with the tool's result.
    pub fn notice(&self) -> Option<String> {
        crate::repair::notice(&self.repairs)
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let repairs: Value = self.repairs.iter().map(Repair::to_json).collect();
        let mut json = crate::object! { "ok" => true, "value" => self.value().clone(), "repairs" => repairs };
        if let (Some(members), Some(notice)) = (json.as_object_mut(), self.notice()) {
            members.insert("notice", notice.into());
        }
        json
    }

    /// Appends the value as compact JSON.
    pub fn write_value(&self, out: &mut String) {
        match (self.value.get(), self.source) {
            (None, Some(source)) => write_minified(source, out),
            _ => self.value().write(out),
        }
    }

    /// Appends the form that `--json` prints.
    pub fn write_json(&self, out: &mut String) {
        out.push_str(r#"{"ok":true,"value":"#);
        self.write_value(out);
        out.push_str(r#","repairs":["#);
        // One at a time, since a tree of them all would take several times the memory of their text.
        for (index, repair) in self.repairs.iter().enumerate() {
            if index > 0 {
                out.push(',');
            }
            repair.to_json().write(out);
        }
        out.push(']');
        if let Some(notice) = self.notice() {
            out.push_str(r#","notice":"#);
            write_string(&notice, out);
        }
        out.push('}');
    }
}

/// Why an input cannot be used. It holds at least one error, and displays as one message a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    errors: Vec<Error>,
    is_call: bool,
}

impl Refusal {
    /// A refusal for `errors`, of which there must be one or more.
    pub fn new(errors: Vec<Error>) -> Self {
        debug_assert!(!errors.is_empty());
        Self { errors, is_call: false }
    }

    /// The same refusal, of a tool call: its [`feedback`](Self::feedback) asks the model to call
    /// the tool again, where that of an answer asks for JSON. `parse` does this itself when its
    /// options describe a tool.
    #[must_use]
    pub fn for_call(self) -> Self {
        Self { is_call: true, ..self }
    }

    /// Whether a tool call was refused, and not an answer.
    pub fn is_call(&self) -> bool {
        self.is_call
    }

    /// The faults: declared keys in the schema's order, then the input's other keys.
    pub fn errors(&self) -> &[Error] {
        &self.errors
    }

    /// The faults, to keep.
    pub fn into_errors(self) -> Vec<Error> {
        self.errors
    }

    /// A short text for the model that says how to correct its output.
    pub fn feedback(&self) -> String {
        crate::repair::feedback(self)
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let errors: Value = self.errors.iter().map(Error::to_json).collect();
        crate::object! { "ok" => false, "errors" => errors, "feedback" => self.feedback() }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new(vec![error])
    }
}

impl From<SyntaxError> for Refusal {
    fn from(error: SyntaxError) -> Self {
        Error::from(error).into()
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.errors.iter().map(Error::message).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Refusal {}

crate::serialize_as_json!(Accepted<'_>, Refusal);
