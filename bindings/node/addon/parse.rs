//! Reading a model's output, directly, through a wire form or as a stream.

use callpact::reply::TextStream;
use callpact::wire::{Target, Wire};
use callpact_host::faults;
use callpact_host::js::parse::{answer, outcome_tape, read_value};
use callpact_host::js::tape;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use crate::Handle;
use crate::fault::{Result, misuse};
use crate::options::{for_parse, optional};
use crate::text::{Bytes, Json};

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
pub fn wire(schema: &Handle, target: String) -> Result<(External<Wire>, String)> {
    let wire = schema.wire(target.parse::<Target>().map_err(misuse)?);
    let form = tape::report(wire.to_json());
    Ok((External::new(wire), form))
}

#[napi(catch_unwind)]
pub fn wire_parse(wire: &External<Wire>, text: Bytes, options: Option<Json>) -> Result<Option<String>> {
    let (options, big) = for_parse(&optional(options))?;
    Ok(answer(&wire.parse(&text.0, &options), &text.0, wire.original(), big))
}

#[napi(catch_unwind)]
pub fn wire_parse_value(wire: &External<Wire>, json: Bytes, options: Option<Json>) -> Result<String> {
    let (options, _) = for_parse(&optional(options))?;
    Ok(outcome_tape(&read_value(&json.0).and_then(|value| wire.parse_value(value, &options))))
}

/// The tape of the wire value, or a refusal's JSON.
#[napi(catch_unwind)]
pub fn wire_encode(wire: &External<Wire>, value: Json) -> String {
    wire.encode(&value.0).map_or_else(|refusal| refusal.to_json().to_string(), tape::report)
}

#[napi(catch_unwind)]
pub fn wire_output_format(wire: &External<Wire>, name: String, options: Option<Json>) -> Result<String> {
    Ok(tape::report(callpact_host::wire::output_format(wire, &name, &optional(options))?))
}

#[napi(catch_unwind)]
pub fn schema_stream(schema: &Handle) -> External<TextStream> {
    External::new(schema.stream())
}

#[napi(catch_unwind)]
pub fn wire_stream(wire: &External<Wire>) -> External<TextStream> {
    External::new(wire.stream())
}

#[napi(catch_unwind)]
pub fn stream_push(stream: &mut External<TextStream>, chunk: Bytes) {
    stream.push(&chunk.0);
}

#[napi(catch_unwind)]
pub fn stream_partial(stream: &mut External<TextStream>) -> Option<String> {
    stream.partial().map(|partial| tape::report(partial.to_json()))
}

#[napi(catch_unwind)]
pub fn stream_finish(stream: &External<TextStream>, options: Option<Json>) -> Result<String> {
    Ok(outcome_tape(&stream.finish(&for_parse(&optional(options))?.0)))
}
