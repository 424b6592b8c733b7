//! A schema in the form that a provider accepts, and reading a model's output through that form.

use callpact::wire::{Target, Wire};
use callpact_host::js::parse::{answer, outcome_tape, read_value};
use callpact_host::js::tape;
use callpact_operation::operation;

use crate::Handle;
use crate::fault::{Result, misuse};
use crate::held::Held;
use crate::operations::streams::Stream;
use crate::options::{for_parse, optional};
use crate::text::{Bytes, Json};

#[operation]
pub fn wire(schema: &Handle, target: String) -> Result<(Held<Wire>, String)> {
    let wire = schema.wire(target.parse::<Target>().map_err(misuse)?);
    let form = tape::report(wire.to_json());
    Ok((Held::new(wire), form))
}

#[operation]
pub fn wire_parse(wire: &Held<Wire>, text: Bytes, options: Option<Json>) -> Result<Option<String>> {
    let (options, _) = for_parse(&optional(options))?;
    Ok(answer(&wire.parse(&text.0, &options), &text.0, wire.original()))
}

#[operation]
pub fn wire_parse_value(wire: &Held<Wire>, json: Bytes, options: Option<Json>) -> Result<String> {
    let (options, _) = for_parse(&optional(options))?;
    Ok(outcome_tape(&read_value(&json.0).and_then(|value| wire.parse_value(value, &options))))
}

/// The tape of the wire value, or a refusal's JSON.
#[operation]
pub fn wire_encode(wire: &Held<Wire>, value: Json) -> String {
    wire.encode(&value.0).map_or_else(|refusal| refusal.to_json().to_string(), tape::report)
}

#[operation]
pub fn wire_output_format(wire: &Held<Wire>, name: String, options: Option<Json>) -> Result<String> {
    Ok(tape::report(callpact_host::wire::output_format(wire, &name, &optional(options))?))
}

#[operation]
pub fn wire_stream(wire: &Held<Wire>) -> Stream {
    Held::new(wire.stream().into())
}
