//! Handing what `parse` found to JavaScript.

use callpact::json::MAX_DEPTH;
use callpact::{Accepted, Outcome, Refusal, Schema, Value};

use super::numbers::BigNumbers;
use super::tape;

/// The bytes that the rest of a usual outcome takes beside its value.
const ROOM_FOR_REPAIRS: usize = 512;

/// An outcome's JSON with its `value` as JSON text, which [`settle`](super::check::settle) turns into a
/// JavaScript value.
pub fn unsettled(mut outcome: Value) -> Value {
    if let Some(value) = outcome.as_object_mut().and_then(|members| members.get_mut("value")) {
        *value = value.to_string().into();
    }
    outcome
}

/// The `value` of an [`unsettled`] outcome. No tree is built for it.
pub(super) fn value_as_text(accepted: &Accepted) -> Value {
    let mut json = String::new();
    accepted.write_value(&mut json);
    json.into()
}

/// The tape of an [`unsettled`] outcome.
pub fn outcome_tape(outcome: &Outcome) -> String {
    tape::report(outcome.as_ref().map_or_else(Refusal::to_json, |it| it.to_json_with(value_as_text(it))))
}

/// What stands between `JSON.parse` of an input and its accepted value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Plain {
    /// Nothing.
    AsSent,
    /// Only its defaults, which the code of [`fitting`](super::fitting()) fills.
    LacksDefaults,
}

/// Whether JavaScript can make the accepted value from the input.
#[inline]
pub fn plainness(accepted: &Accepted, input: &[u8], schema: &Schema) -> Option<Plain> {
    let source = accepted.source_before_defaults().filter(|it| it.len() == input.len())?;
    if !is_plain_json(accepted, source, schema) {
        return None;
    }
    Some(if accepted.has_repairs() { Plain::LacksDefaults } else { Plain::AsSent })
}

/// Whether `JSON.parse` reads the `source` of `accepted` as the core does.
#[inline]
pub(super) fn is_plain_json(accepted: &Accepted, source: &str, schema: &Schema) -> bool {
    !source.starts_with('\u{feff}')
        && (accepted.has_only_short_numbers() || BigNumbers::is_always_plain(source, schema))
}

/// The JSON of the whole outcome, if `JSON.parse` of it gives each number as it is.
pub(super) fn accepted_json(accepted: &Accepted, schema: &Schema) -> Option<String> {
    // `JSON.parse` passes white space more quickly than it can be taken out.
    let value = accepted.json();
    let mut json = String::with_capacity(value.len() + ROOM_FOR_REPAIRS);
    accepted.write_json_with(&mut json, |out| out.push_str(&value));
    BigNumbers::is_always_plain(&json, schema).then_some(json)
}

/// The JSON of an accepted outcome that needs no settling, which is an object, and otherwise the outcome's tape.
pub fn outcome_text(outcome: &Outcome, schema: &Schema) -> String {
    let json = outcome.as_ref().ok().and_then(|accepted| accepted_json(accepted, schema));
    json.unwrap_or_else(|| outcome_tape(outcome))
}

/// Nothing if `JSON.parse` of the input gives the value, and otherwise the [`outcome_text`].
pub fn answer(outcome: &Outcome, input: &[u8], schema: &Schema) -> Option<String> {
    let plain = outcome.as_ref().ok().and_then(|accepted| plainness(accepted, input, schema));
    (plain != Some(Plain::AsSent)).then(|| outcome_text(outcome, schema))
}

/// Reads arguments that were already JSON.
pub fn read_value(json: &[u8]) -> Result<Value, Refusal> {
    Ok(Value::read(callpact::json::utf8(json)?, MAX_DEPTH)?)
}
