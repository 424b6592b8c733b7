//! Reading a model's whole output.

use callpact::{ParseOptions, Schema};
use callpact_host::js::parse::{Plain, answer, outcome_tape, outcome_text, plainness, read_value};
use callpact_host::{faults, js};
use callpact_operation::operation;

use crate::Handle;
use crate::held::Held;
use crate::options::{HeldOptions, NO_OPTIONS};
use crate::text::{Bytes, Either, LongText, long_text};

#[operation]
pub fn parse(schema: &Handle, text: Bytes, options: Option<&HeldOptions>) -> Option<LongText> {
    let outcome = schema.parse_with(&text.0, options.map_or(&NO_OPTIONS, |it| it));
    answer(&outcome, &text.0, schema).map(long_text)
}

/// [`parse`], which gives `false` for text that only lacks its defaults. Each binding offers it in its own quickest way.
#[inline]
pub(crate) fn plainly(
    schema: &Schema,
    text: &[u8],
    options: Option<&ParseOptions>,
) -> Option<Either<bool, LongText>> {
    let options = options.unwrap_or(&NO_OPTIONS);
    let outcome = schema.parse_with(text, options);
    match outcome.as_ref().ok().and_then(|accepted| plainness(accepted, text, schema)) {
        Some(Plain::AsSent) => None,
        Some(Plain::LacksDefaults) => Some(Either::A(false)),
        None => Some(Either::B(long_text(outcome_text(&outcome, schema)))),
    }
}

/// A repaired value is answered with a tape, so that `settle` sees to the numbers that came as doubles.
#[operation]
pub fn parse_value(schema: &Handle, json: Bytes, options: Option<&HeldOptions>) -> Option<LongText> {
    let options = options.map_or(&NO_OPTIONS, |it| it);
    let text = match callpact::json::utf8(&json.0).ok().and_then(|text| schema.clean_pass(text, options)) {
        Some(accepted) => answer(&Ok(accepted), &json.0, schema)?,
        None => outcome_tape(&read_value(&json.0).and_then(|value| schema.parse_value(value, options))),
    };
    Some(long_text(text))
}

#[operation]
pub fn fitting(schema: &Handle, stated_defaults: bool) -> Option<(Handle, String)> {
    js::fitting(schema, stated_defaults).map(|(stricter, code)| (Held::new(stricter), code))
}

/// The tape of the outcome for `null` in place of text.
#[operation]
pub fn no_content() -> String {
    outcome_tape(&Err(faults::no_content()))
}
