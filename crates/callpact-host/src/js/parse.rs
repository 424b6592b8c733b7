//! Handing what `parse` found to JavaScript.

use callpact::json::MAX_DEPTH;
use callpact::{Accepted, Outcome, Refusal, Schema, Value};

use super::numbers::BigNumbers;
use super::tape;

/// An outcome's JSON with its `value` as JSON text, which [`settle`](super::check::settle) turns into a
/// JavaScript value.
pub fn unsettled(mut outcome: Value) -> Value {
    if let Some(value) = outcome.as_object_mut().and_then(|members| members.get_mut("value")) {
        *value = value.to_string().into();
    }
    outcome
}

/// The tape of an [`unsettled`] outcome.
pub fn outcome_tape(outcome: &Outcome) -> String {
    tape::report(outcome.as_ref().map_or_else(Refusal::to_json, |accepted| unsettled(accepted.to_json())))
}

/// Nothing if `JSON.parse` of the input gives the value, and otherwise the outcome's tape.
#[inline]
pub fn answer(outcome: &Outcome, input: &[u8], schema: &Schema, big: BigNumbers) -> Option<String> {
    let is_plain = outcome.as_ref().is_ok_and(|accepted| is_plain(accepted, input, schema, big));
    (!is_plain).then(|| outcome_tape(outcome))
}

/// Whether `JSON.parse` of the input gives the accepted value.
#[inline]
pub(super) fn is_plain(accepted: &Accepted, input: &[u8], schema: &Schema, big: BigNumbers) -> bool {
    accepted.source().is_some_and(|it| {
        it.len() == input.len() && !it.starts_with('\u{feff}') && big.is_plain_text(input, Some(schema))
    })
}

/// Reads arguments that were already JSON.
pub fn read_value(json: &[u8]) -> Result<Value, Refusal> {
    Ok(Value::read(callpact::json::utf8(json)?, MAX_DEPTH)?)
}
