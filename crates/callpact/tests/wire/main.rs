//! Wire forms and the way back, case by case.

mod decoding;
mod encodings;
mod impossible;
mod limits;
mod local;
mod neutral;
mod patterns;
mod prompt;
mod requests;

use callpact::wire::{Target, Wire};
use callpact::{ParseOptions, Schema, Value};

#[track_caller]
fn json(text: &str) -> Value {
    text.parse().unwrap_or_else(|error| panic!("{error}: {text}"))
}

#[track_caller]
fn schema(text: &str) -> Schema {
    Schema::from_json_schema(&json(text)).unwrap()
}

/// An object whose one key, `a`, is required.
#[track_caller]
fn required(property: &str, target: Target) -> Wire {
    schema(&format!(r#"{{"type":"object","properties":{{"a":{property}}},"required":["a"]}}"#)).wire(target)
}

/// An object whose one key, `a`, is optional.
#[track_caller]
fn optional(property: &str, target: Target) -> Wire {
    schema(&format!(r#"{{"type":"object","properties":{{"a":{property}}}}}"#)).wire(target)
}

/// Asserts that `value` travels as `sent`, and that parsing `sent` gives it back with no repair.
#[track_caller]
fn travels(wire: &Wire, value: &str, sent: &str) {
    assert_eq!(wire.encode(&json(value)), Ok(json(sent)), "{}", wire.schema());
    let parsed = wire.parse(sent, &ParseOptions::default()).map(|accepted| accepted.into_parts());
    assert_eq!(parsed, Ok((json(value), Vec::new())), "{}", wire.schema());
}

/// The code and path of each error with which `sent` is refused.
#[track_caller]
fn refused(wire: &Wire, sent: &str) -> Vec<String> {
    let refusal = wire.parse(sent, &ParseOptions::default()).map(|it| it.into_value()).unwrap_err();
    refusal.errors().iter().map(|error| format!("{} {}", error.code, error.path).trim().to_owned()).collect()
}

/// The keyword and path of each loss.
fn losses(wire: &Wire) -> Vec<String> {
    wire.losses().iter().map(|loss| format!("{} {}", loss.keyword, loss.path).trim().to_owned()).collect()
}
