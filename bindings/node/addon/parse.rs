//! Reading a model's output, directly, through a wire form or as a stream.

use callpact::json::MAX_DEPTH;
use callpact::reply::TextStream;
use callpact::wire::{Api, Target, Wire};
use callpact::{Outcome, Refusal, Value};
use napi::bindgen_prelude::External;
use napi_derive::napi;

use crate::fault::{Result, misuse};
use crate::numbers::Big;
use crate::options::Options;
use crate::text::{Bytes, Json};
use crate::{Handle, tape};

/// An outcome's JSON with its `value` as JSON text, which `settle` turns into a JavaScript value.
pub(crate) fn unsettled(mut outcome: Value) -> Value {
    if let Some(value) = outcome.as_object_mut().and_then(|members| members.get_mut("value")) {
        *value = value.to_string().into();
    }
    outcome
}

pub(crate) fn outcome_tape(outcome: &Outcome) -> String {
    tape::report(outcome.as_ref().map_or_else(Refusal::to_json, |accepted| unsettled(accepted.to_json())))
}

/// Nothing if `JSON.parse` of the input gives the value, and otherwise the outcome's tape.
pub(crate) fn answer(outcome: &Outcome, input: &[u8], options: &Options) -> Result<Option<String>> {
    let big = Big::from_option(options.is_set("bigint")?);
    let source = outcome.as_ref().ok().and_then(|accepted| accepted.source());
    let is_clean = source
        .is_some_and(|it| it.len() == input.len() && !it.starts_with('\u{feff}') && big.is_plain_text(input));
    Ok((!is_clean).then(|| outcome_tape(outcome)))
}

/// Reads arguments that were already JSON.
pub(crate) fn read_value(json: &Bytes) -> Result<Value, Refusal> {
    Ok(Value::read(callpact::json::utf8(&json.0)?, MAX_DEPTH)?)
}

#[napi(catch_unwind)]
pub fn parse(schema: &Handle, text: Bytes, options: Option<Json>) -> Result<Option<String>> {
    let options = Options::from(options);
    answer(&schema.parse_with(&text.0, &options.parse()?), &text.0, &options)
}

#[napi(catch_unwind)]
pub fn parse_value(schema: &Handle, json: Bytes, options: Option<Json>) -> Result<String> {
    let options = Options::from(options).parse()?;
    Ok(outcome_tape(&read_value(&json).and_then(|value| schema.parse_value(value, &options))))
}

#[napi(catch_unwind)]
pub fn wire(schema: &Handle, target: String) -> Result<(External<Wire>, String)> {
    let wire = schema.wire(target.parse::<Target>().map_err(misuse)?);
    let form = tape::report(wire.to_json());
    Ok((External::new(wire), form))
}

#[napi(catch_unwind)]
pub fn wire_parse(wire: &External<Wire>, text: Bytes, options: Option<Json>) -> Result<Option<String>> {
    let options = Options::from(options);
    answer(&wire.parse(&text.0, &options.parse()?), &text.0, &options)
}

#[napi(catch_unwind)]
pub fn wire_parse_value(wire: &External<Wire>, json: Bytes, options: Option<Json>) -> Result<String> {
    let options = Options::from(options).parse()?;
    Ok(outcome_tape(&read_value(&json).and_then(|value| wire.parse_value(value, &options))))
}

/// The tape of the wire value, or a refusal's JSON.
#[napi(catch_unwind)]
pub fn wire_encode(wire: &External<Wire>, value: Json) -> String {
    wire.encode(&value.0).map_or_else(|refusal| refusal.to_json().to_string(), tape::report)
}

/// The request shape that `name` asks for, or else the target's usual one.
pub(crate) fn api(target: Target, name: Option<String>) -> Result<Api> {
    let api = name.map_or(Ok(target.api()), |name| name.parse().map_err(misuse))?;
    if !target.apis().contains(&api) {
        let apis = callpact::check::list(target.apis().iter().map(|api| api.as_str()));
        return Err(misuse(format!("the target {target} goes with the API {apis}, not {api}")));
    }
    Ok(api)
}

#[napi(catch_unwind)]
pub fn wire_output_format(wire: &External<Wire>, name: String, api_name: Option<String>) -> Result<String> {
    Ok(tape::report(wire.output_format(api(wire.target(), api_name)?, &name)))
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
    Ok(outcome_tape(&stream.finish(&Options::from(options).parse()?)))
}

/// A path as a JSON Pointer in which the keys that the schema does not declare are `*`.
#[napi(catch_unwind)]
pub fn loggable_path(schema: &Handle, path: Json) -> String {
    schema.loggable_path(&crate::host::path(&path.0))
}
