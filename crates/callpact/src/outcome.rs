//! What `validate` and `parse` give back.

use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;

use crate::check::Error;
use crate::compiled::{Clean, Edits};
use crate::json::{MAX_DEPTH, SyntaxError, Value, write_minified, write_string};
use crate::repair::{Repair, RepairCode};

/// The value that a model meant, or the reasons why its output cannot be used.
pub type Outcome<'a> = Result<Accepted<'a>, Refusal>;

/// A value that satisfies its schema, with every change that was made to get it.
///
/// For input that is clean, or lacks only defaults, it borrows the text. The tree is built on the first call of
/// [`value`](Self::value).
#[derive(Clone, Debug)]
pub struct Accepted<'a> {
    /// Strict JSON for the value, once any edits are made. It is borrowed only from the input.
    text: Option<Cow<'a, str>>,
    edited: Option<Box<Edited>>,
    value: OnceLock<Value>,
    /// The repairs that come before the defaults of `edited`.
    repairs: Vec<Repair>,
    pub(crate) has_only_short_numbers: bool,
}

/// What the single pass changes in a text.
#[derive(Clone, Debug)]
struct Edited {
    edits: Edits,
    /// Whether each default counts as a repair, as it does in `parse`.
    is_reported: bool,
    all_repairs: OnceLock<Vec<Repair>>,
}

impl<'a> Accepted<'a> {
    /// Strict JSON that is valid as it stands.
    #[inline]
    pub(crate) fn clean(source: &'a str) -> Self {
        Self {
            text: Some(source.into()),
            edited: None,
            value: OnceLock::new(),
            repairs: Vec::new(),
            has_only_short_numbers: false,
        }
    }

    /// The same, when its tree is already at hand.
    pub(crate) fn clean_with(source: &'a str, value: Value) -> Self {
        Self { value: value.into(), ..Self::clean(source) }
    }

    /// Strict JSON that is `clean` after one or more edits.
    pub(crate) fn edited(source: &'a str, edits: Edits, clean: Clean) -> Self {
        let edited = Edited { edits, is_reported: clean != Clean::Valid, all_repairs: OnceLock::new() };
        Self { edited: Some(Box::new(edited)), ..Self::clean(source) }
    }

    /// A value that has been checked, and the repairs that led to it.
    pub fn new(value: Value, repairs: Vec<Repair>) -> Self {
        Self { text: None, edited: None, value: value.into(), repairs, has_only_short_numbers: false }
    }

    /// The same result, with the repairs that came before its own. No tree is built.
    #[doc(hidden)]
    #[must_use]
    pub fn after(mut self, mut earlier: Vec<Repair>) -> Self {
        if !earlier.is_empty() {
            earlier.append(&mut self.repairs);
            self.repairs = earlier;
            if let Some(edited) = &mut self.edited {
                edited.all_repairs.take();
            }
        }
        self
    }

    /// The input, if it is strict JSON for exactly this value.
    #[inline]
    pub fn source(&self) -> Option<&'a str> {
        self.unrepaired_input().filter(|_| self.edited.is_none())
    }

    /// The input, if it is known to be strict JSON for this value less its [`defaults`](Self::defaults).
    #[doc(hidden)]
    #[inline]
    pub fn source_before_defaults(&self) -> Option<&'a str> {
        self.unrepaired_input().filter(|_| !self.edited.as_ref().is_some_and(|it| it.edits.strips_a_key()))
    }

    #[inline]
    fn unrepaired_input(&self) -> Option<&'a str> {
        match self.text {
            Some(Cow::Borrowed(input)) if self.repairs.is_empty() => Some(input),
            _ => None,
        }
    }

    /// The key and the value of each default that [`source_before_defaults`](Self::source_before_defaults) lacks, at
    /// any depth, in the order in which their objects end.
    #[doc(hidden)]
    pub fn defaults(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.edited.iter().flat_map(|edited| edited.edits.defaults())
    }

    /// How many [`defaults`](Self::defaults) there are.
    #[doc(hidden)]
    pub fn default_count(&self) -> usize {
        self.defaults().count()
    }

    /// True only if no number of the input has an exponent or more than 15 characters. It says nothing of defaults.
    #[doc(hidden)]
    #[inline]
    pub fn has_only_short_numbers(&self) -> bool {
        self.has_only_short_numbers
    }

    /// The value as strict JSON, if that takes no tree.
    #[inline]
    #[doc(hidden)]
    pub fn text(&self) -> Option<Cow<'_, str>> {
        let text = self.text.as_deref()?;
        Some(self.edited.as_ref().map_or(text.into(), |edited| edited.edits.apply(text).into()))
    }

    /// The value as strict JSON. Where it can, it keeps the input's spelling and white space, and builds no tree.
    #[inline]
    pub fn json(&self) -> Cow<'_, str> {
        self.text().unwrap_or_else(|| {
            let mut json = String::new();
            self.value().write(&mut json);
            json.into()
        })
    }

    /// The value.
    pub fn value(&self) -> &Value {
        // The text has been read once already, so that reading it again cannot fail.
        self.value.get_or_init(|| {
            self.text().and_then(|text| Value::read(&text, MAX_DEPTH).ok()).unwrap_or_default()
        })
    }

    /// The value, to keep.
    pub fn into_value(self) -> Value {
        self.value();
        self.value.into_inner().unwrap_or_default()
    }

    /// The value and the repairs, to keep.
    pub fn into_parts(mut self) -> (Value, Vec<Repair>) {
        self.value();
        (self.value.take().unwrap_or_default(), self.into_repairs())
    }

    /// The repairs, to keep. No tree is built.
    #[inline]
    pub(crate) fn into_repairs(self) -> Vec<Repair> {
        self.repairs();
        self.edited.and_then(|edited| edited.all_repairs.into_inner()).unwrap_or(self.repairs)
    }

    /// The same result without the borrow of the input.
    pub fn into_owned(self) -> Accepted<'static> {
        let Self { text, edited, value, repairs, has_only_short_numbers } = self;
        let is_needed = value.get().is_none() || edited.is_some();
        let text = text.filter(|_| is_needed).map(|text| text.into_owned().into());
        Accepted { text, edited, value, repairs, has_only_short_numbers }
    }

    /// Whether there are any [`repairs`](Self::repairs). It is quicker than listing them.
    #[inline]
    pub fn has_repairs(&self) -> bool {
        !self.repairs.is_empty() || self.edited.as_ref().is_some_and(|edited| edited.is_reported)
    }

    /// Every change that was made, in order. `validate` makes none.
    #[inline]
    pub fn repairs(&self) -> &[Repair] {
        match (&self.edited, &self.text) {
            (Some(edited), Some(text)) if edited.is_reported => edited.all_repairs.get_or_init(|| {
                let default = |path| Repair { code: RepairCode::Default, path, was: Value::Null };
                let defaults = edited.edits.default_paths(text).into_iter().map(default);
                self.repairs.iter().cloned().chain(defaults).collect()
            }),
            _ => &self.repairs,
        }
    }

    /// One line that tells the model which keys were dropped, to send with the tool's result.
    pub fn notice(&self) -> Option<String> {
        crate::repair::notice(&self.repairs)
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        self.to_json_with(self.value().clone())
    }

    /// The same, with another `value` in place of its own. No tree is built.
    #[doc(hidden)]
    pub fn to_json_with(&self, value: Value) -> Value {
        let repairs: Value = self.repairs().iter().map(Repair::to_json).collect();
        let mut json = crate::object! { "ok" => true, "value" => value, "repairs" => repairs };
        if let (Some(members), Some(notice)) = (json.as_object_mut(), self.notice()) {
            members.insert("notice", notice.into());
        }
        json
    }

    /// Appends the value as compact JSON.
    pub fn write_value(&self, out: &mut String) {
        match self.value.get() {
            None => write_minified(&self.json(), out),
            Some(value) => value.write(out),
        }
    }

    /// Appends the form that `--json` prints.
    pub fn write_json(&self, out: &mut String) {
        self.write_json_with(out, |out| self.write_value(out));
    }

    /// The same, with the value as `write_value` writes it.
    #[doc(hidden)]
    pub fn write_json_with(&self, out: &mut String, write_value: impl FnOnce(&mut String)) {
        out.push_str(r#"{"ok":true,"value":"#);
        write_value(out);
        out.push_str(r#","repairs":["#);
        // One at a time, since a tree of them all would take several times the memory of their text.
        for (index, repair) in self.repairs().iter().enumerate() {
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
