//! One output of a model, as it is handed in.

use std::collections::BTreeMap;

use callpact::json::{MAX_DEPTH, SyntaxError, keep_half_pairs, text_with_half_pairs, utf8};
use callpact::wire::Target;
use callpact::{ParseOptions, Value};

use crate::{Error, ErrorKind, Result, Time};

/// The most bytes in a request id, an action or a label. An index entry must fit in a page.
const LABEL_BYTES: usize = 512;
/// The most labels of the user's own on one call.
const MOST_LABELS: usize = 64;
/// The most bytes in the value of such a label, which may be a link.
const LABEL_VALUE_BYTES: usize = 4096;
/// What a call's `time` must be. One without a zone could be anyone's local time.
const TIMES: &str =
    "a time such as 2026-05-01T09:30:00Z, with its zone, or seconds or milliseconds since 1970";

/// The user's own labels of a call, by name: a trace id, a tenant, a link.
///
/// A name is made of letters, digits and `_ - . /`.
pub type Labels = BTreeMap<String, String>;

/// One output of a model, to be recorded. Only `request_id` and `text` are required.
///
/// The id and the labels are stored as they are, so keep sensitive values out of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Call {
    /// What identifies the call in the whole ledger.
    pub request_id: String,
    /// The model's raw output.
    pub text: String,
    /// The contract's version that the model was asked for.
    pub schema_version: Option<u32>,
    /// The label of the prompt.
    pub prompt_version: Option<String>,
    /// The model's name.
    pub model: Option<String>,
    /// The label of the program that made the call.
    pub code_version: Option<String>,
    /// Why the model stopped, in its provider's word.
    pub stop: Option<String>,
    /// The request's body, for model replay.
    pub request: Option<Value>,
    /// When the call was made, if that was not now.
    pub time: Option<Time>,
    /// The wire form in which the model was shown the schema, and from which its text is decoded.
    pub target: Option<Target>,
    /// The server whose tool was called.
    pub server: Option<String>,
    /// The user's own labels.
    pub labels: Labels,
    /// The request id of the refused call that this one tries again.
    pub retry_of: Option<String>,
}

impl Call {
    /// A call with no labels.
    pub fn new(request_id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { request_id: request_id.into(), text: text.into(), ..Self::default() }
    }

    /// Reads one line of the JSON Lines that `callpact record` takes.
    ///
    /// Half a surrogate pair, which is what is left of an emoji that was cut off, is kept as its escape.
    pub fn from_line(line: &[u8]) -> Result<Self> {
        let fault = match read_line(line) {
            Ok(call) => return Self::from_json(call),
            Err(fault) => fault,
        };
        let Ok(line) = utf8(line) else { return Err(fault) };
        let call = Self::from_json(read_line(keep_half_pairs(line).as_bytes()).map_err(|_| fault)?)?;
        Ok(Self { text: text_with_half_pairs(line, "text").unwrap_or(call.text), ..call })
    }

    /// Reads an object with the fields' names as keys. Other keys are ignored, `null` counts as absent,
    /// and a `text` that is an object or array stands for its JSON. A call that did not end normally, such as one that
    /// a content filter stopped, needs no `text`.
    pub fn from_json(call: Value) -> Result<Self> {
        let mut fields = Fields::of(call)?;
        let (text, call) = (fields.text()?, fields.labels());
        let stop = call.as_ref().ok().and_then(|call| call.stop.as_deref());
        let was_stopped = stop.is_some_and(|reason| ParseOptions::default().check_stop(reason).is_err());
        let text = text.or(was_stopped.then(String::new)).ok_or_else(|| must_be("text", "given"))?;
        Ok(Self { text, ..call? })
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_name("request_id", &self.request_id)?;
        let labels = [
            ("prompt_version", &self.prompt_version),
            ("model", &self.model),
            ("code_version", &self.code_version),
            ("stop", &self.stop),
            ("server", &self.server),
            ("retry_of", &self.retry_of),
        ];
        for (key, label) in labels {
            check_label(key, label.as_deref().unwrap_or_default())?;
        }
        check_own_labels(&self.labels)?;
        if self.request.as_ref().is_some_and(|request| !is_within(request, MAX_DEPTH)) {
            return Err(must_be("request", &format!("nested at most {MAX_DEPTH} deep")));
        }
        Ok(())
    }
}

/// How deep stored JSON may nest: a value, inside the few levels that a record puts around it.
pub(crate) const STORED_DEPTH: usize = MAX_DEPTH + 8;

pub(crate) fn read_line(line: &[u8]) -> Result<Value> {
    let value = utf8(line).and_then(|line| Value::read(line, STORED_DEPTH));
    value.map_err(not_json)
}

/// Why a line cannot be read. It never quotes the line, which may be sensitive.
pub(crate) fn not_json(error: SyntaxError) -> Error {
    must_be("the line", &format!("JSON: {} at byte {}", error.kind, error.offset))
}

fn is_within(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth > 0 && items.iter().all(|item| is_within(item, depth - 1)),
        Value::Object(members) => depth > 0 && members.values().all(|member| is_within(member, depth - 1)),
        _ => true,
    }
}

/// Checks an id, an action or a tool's name.
pub(crate) fn check_name(what: &str, name: &str) -> Result<()> {
    if name.is_empty() { Err(must_be(what, "given, and not empty")) } else { check_label(what, name) }
}

pub(crate) fn check_label(what: &str, label: &str) -> Result<()> {
    if label.len() > LABEL_BYTES || label.contains('\0') {
        return Err(must_be(what, &format!("at most {LABEL_BYTES} bytes, with no NUL")));
    }
    Ok(())
}

/// `label` as it can be stored. It is for words from a model or a server, which must not keep a call out.
pub(crate) fn fitted(label: &str) -> String {
    label[..label.floor_char_boundary(LABEL_BYTES)].replace('\0', "?")
}

pub(crate) fn check_own_labels(labels: &Labels) -> Result<()> {
    if labels.len() > MOST_LABELS {
        return Err(must_be("labels", &format!("at most {MOST_LABELS}")));
    }
    for (name, value) in labels {
        check_name("a label's name", name)?;
        if !name.chars().all(|it| it.is_alphanumeric() || "_-./".contains(it)) {
            return Err(must_be("a label's name", "made of letters, digits and _ - . /"));
        }
        if value.len() > LABEL_VALUE_BYTES {
            return Err(must_be(&format!("the label {name}"), &format!("at most {LABEL_VALUE_BYTES} bytes")));
        }
    }
    Ok(())
}

/// Reads an object of labels. A number or a boolean stands for its text, and `null` counts as absent.
#[doc(hidden)]
pub fn read_labels(labels: &Value) -> Option<Labels> {
    let given = labels.as_object()?.iter().filter(|(_, value)| !value.is_null());
    let label = |(name, value): (&str, &Value)| match value {
        Value::Array(_) | Value::Object(_) => None,
        _ => Some((name.into(), value.as_str().map_or_else(|| value.to_string(), String::from))),
    };
    given.map(label).collect()
}

/// It never says what the field was, which may be sensitive.
pub(crate) fn must_be(what: &str, expected: &str) -> Error {
    ErrorKind::Invalid.error(format!("{what} must be {expected}"))
}

/// The members of a call or a fixture, taken out one by one.
pub(crate) struct Fields(Value);

impl Fields {
    pub(crate) fn of(value: Value) -> Result<Self> {
        if value.as_object().is_some() { Ok(Self(value)) } else { Err(must_be("a call", "a JSON object")) }
    }

    /// The member, even if it is `null`.
    pub(crate) fn take(&mut self, key: &str) -> Option<Value> {
        self.0.as_object_mut()?.get_mut(key).map(std::mem::take)
    }

    pub(crate) fn read<T>(
        &mut self,
        key: &str,
        expected: &str,
        convert: impl FnOnce(Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let given = self.take(key).filter(|value| !value.is_null());
        given.map(|value| convert(value).ok_or_else(|| must_be(key, expected))).transpose()
    }

    pub(crate) fn label(&mut self, key: &str) -> Result<Option<String>> {
        self.read(key, "a string", |value| match value {
            Value::String(text) => Some(text.into()),
            Value::Number(number) => Some(number.as_str().into()),
            _ => None,
        })
    }

    pub(crate) fn text(&mut self) -> Result<Option<String>> {
        self.read("text", "a string, an object or an array", |value| match value {
            Value::String(text) => Some(text.into()),
            Value::Object(_) | Value::Array(_) => Some(value.to_string()),
            _ => None,
        })
    }

    /// Why the model stopped, under this crate's key or under a provider's own. Where two disagree, the one that
    /// refuses the call is taken.
    fn stop(&mut self) -> Result<Option<String>> {
        let mut reasons = Vec::new();
        for key in ["stop", "finish_reason", "finishReason"] {
            reasons.extend(self.label(key)?);
        }
        // Beside a `finish_reason`, vLLM uses this key for the stop sequence that was met.
        if reasons.is_empty() {
            for key in ["stop_reason", "stopReason"] {
                reasons.extend(self.label(key)?);
            }
        }
        let abnormal = reasons.iter().position(|reason| ParseOptions::default().check_stop(reason).is_err());
        Ok(reasons.into_iter().nth(abnormal.unwrap_or_default()))
    }

    /// Every field of a call but its text.
    pub(crate) fn labels(&mut self) -> Result<Call> {
        let version = |value: Value| value.as_integer().or_else(|| value.as_str()?.parse().ok());
        let time = |value: Value| match value {
            Value::Number(number) => Time::from_epoch(number.as_str()),
            _ => Time::from_rfc3339(value.as_str()?).or_else(|| Time::from_epoch(value.as_str()?)),
        };
        let call = Call {
            request_id: self.label("request_id")?.unwrap_or_default(),
            text: String::new(),
            schema_version: self.read("schema_version", "a version's number", version)?,
            prompt_version: self.label("prompt_version")?,
            model: self.label("model")?,
            code_version: self.label("code_version")?,
            stop: self.stop()?,
            request: self.take("request").filter(|request| !request.is_null()),
            time: self.read("time", TIMES, time)?,
            target: self.read("target", "a wire form's name, such as openai-strict", |it| {
                it.as_str()?.parse().ok()
            })?,
            server: self.label("server")?,
            labels: self.read("labels", "an object of strings", |it| read_labels(&it))?.unwrap_or_default(),
            retry_of: self.label("retry_of")?,
        };
        call.check().map(|()| call)
    }
}
