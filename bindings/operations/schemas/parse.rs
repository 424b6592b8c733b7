//! Reading a model's whole output.

use callpact::Schema;
use callpact_host::faults;
use callpact_host::js::numbers::BigNumbers;
use callpact_host::js::parse::{answer, outcome_tape, read_value};
use callpact_operation::operation;

use crate::Handle;
use crate::fault::Result;
use crate::options::{for_parse, optional};
use crate::text::{Bytes, Json};

#[operation]
pub fn parse(schema: &Handle, text: Bytes, options: Option<Json>) -> Result<Option<String>> {
    let (options, big) = for_parse(&optional(options))?;
    Ok(answer(&schema.parse_with(&text.0, &options), &text.0, schema, big))
}

/// [`parse`] with no options. Each binding offers it in its own quickest way.
#[inline]
pub(crate) fn with_no_options(schema: &Schema, text: &[u8]) -> Option<String> {
    answer(&schema.parse(text), text, schema, BigNumbers::Refuse)
}

#[operation]
pub fn parse_value(schema: &Handle, json: Bytes, options: Option<Json>) -> Result<String> {
    let (options, _) = for_parse(&optional(options))?;
    Ok(outcome_tape(&read_value(&json.0).and_then(|value| schema.parse_value(value, &options))))
}

/// The tape of the outcome for `null` in place of text.
#[operation]
pub fn no_content() -> String {
    outcome_tape(&Err(faults::no_content()))
}
