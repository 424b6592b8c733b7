//! Reading a model's output, directly, through a wire form or as a stream.

use std::cell::RefCell;

use callpact::reply::TextStream;
use callpact::wire::{Target, Wire};
use callpact_host::faults;
use callpact_host::js::parse::{answer, outcome_tape, read_value};
use callpact_host::js::tape;
use napi_derive::napi;

use crate::Handle;
use crate::fault::{Result, misuse};
use crate::held::Held;
use crate::options::{for_parse, optional};
use crate::text::{Bytes, Json};

type Stream = Held<RefCell<TextStream>>;

#[napi(catch_unwind)]
pub fn parse(schema: &Handle, text: Bytes, options: Option<Json>) -> Result<Option<String>> {
    let (options, big) = for_parse(&optional(options))?;
    Ok(answer(&schema.parse_with(&text.0, &options), &text.0, schema, big))
}

#[napi(catch_unwind)]
pub fn parse_value(schema: &Handle, json: Bytes, options: Option<Json>) -> Result<String> {
    let (options, _) = for_parse(&optional(options))?;
    Ok(outcome_tape(&read_value(&json.0).and_then(|value| schema.parse_value(value, &options))))
}

/// The tape of the outcome for `null` in place of text.
#[napi(catch_unwind)]
pub fn no_content() -> String {
    outcome_tape(&Err(faults::no_content()))
}

#[napi(catch_unwind)]
pub fn wire(schema: &Handle, target: String) -> Result<(Held<Wire>, String)> {
    let wire = schema.wire(target.parse::<Target>().map_err(misuse)?);
    let form = tape::report(wire.to_json());
    Ok((Held::new(wire), form))
}

#[napi(catch_unwind)]
pub fn wire_parse(wire: &Held<Wire>, text: Bytes, options: Option<Json>) -> Result<Option<String>> {
    let (options, big) = for_parse(&optional(options))?;
    Ok(answer(&wire.parse(&text.0, &options), &text.0, wire.original(), big))
}

#[napi(catch_unwind)]
pub fn wire_parse_value(wire: &Held<Wire>, json: Bytes, options: Option<Json>) -> Result<String> {
    let (options, _) = for_parse(&optional(options))?;
    Ok(outcome_tape(&read_value(&json.0).and_then(|value| wire.parse_value(value, &options))))
}

/// The tape of the wire value, or a refusal's JSON.
#[napi(catch_unwind)]
pub fn wire_encode(wire: &Held<Wire>, value: Json) -> String {
    wire.encode(&value.0).map_or_else(|refusal| refusal.to_json().to_string(), tape::report)
}

#[napi(catch_unwind)]
pub fn wire_output_format(wire: &Held<Wire>, name: String, options: Option<Json>) -> Result<String> {
    Ok(tape::report(callpact_host::wire::output_format(wire, &name, &optional(options))?))
}

#[napi(catch_unwind)]
pub fn schema_stream(schema: &Handle) -> Stream {
    Held::new(schema.stream().into())
}

#[napi(catch_unwind)]
pub fn wire_stream(wire: &Held<Wire>) -> Stream {
    Held::new(wire.stream().into())
}

#[napi(catch_unwind)]
pub fn stream_push(stream: &Stream, chunk: Bytes) {
    stream.grow(chunk.0.len());
    stream.borrow_mut().push(&chunk.0);
}

#[napi(catch_unwind)]
pub fn stream_partial(stream: &Stream) -> Option<String> {
    stream.borrow_mut().partial().map(|partial| tape::report(partial.to_json()))
}

#[napi(catch_unwind)]
pub fn stream_finish(stream: &Stream, options: Option<Json>) -> Result<String> {
    Ok(outcome_tape(&stream.borrow().finish(&for_parse(&optional(options))?.0)))
}
