//! Reading a model's output, whole or as a stream.

use std::cell::RefCell;

use callpact::Schema;
use callpact::reply::TextStream;
use callpact_host::faults;
use callpact_host::js::numbers::BigNumbers;
use callpact_host::js::parse::{answer, outcome_tape, read_value};
use callpact_host::js::tape;
use callpact_operation::operation;

use crate::Handle;
use crate::fault::Result;
use crate::held::Held;
use crate::options::{for_parse, optional};
use crate::text::{Bytes, Json};

pub(crate) type Stream = Held<RefCell<TextStream>>;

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

#[operation]
pub fn schema_stream(schema: &Handle) -> Stream {
    Held::new(schema.stream().into())
}

#[operation]
pub fn stream_push(stream: &Stream, chunk: Bytes) {
    stream.grow(chunk.0.len());
    stream.borrow_mut().push(&chunk.0);
}

#[operation]
pub fn stream_partial(stream: &Stream) -> Option<String> {
    stream.borrow_mut().partial().map(|partial| tape::report(partial.to_json()))
}

#[operation]
pub fn stream_finish(stream: &Stream, options: Option<Json>) -> Result<String> {
    Ok(outcome_tape(&stream.borrow().finish(&for_parse(&optional(options))?.0)))
}
