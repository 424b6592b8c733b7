//! The definition language, its Rust API and typed parsing.

mod api;
mod cases;
mod composing;
mod generated;
mod language;
mod mistakes;
mod reference;
mod typed;

use callpact::{Schema, SchemaError, Value};

#[track_caller]
fn json(text: &str) -> Value {
    text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// Builds a document if `text` starts like one, else JSON if it starts like that, else an expression.
#[track_caller]
fn build(text: &str) -> Result<Schema, SchemaError> {
    match text.as_bytes().first() {
        _ if text.starts_with(r#"{"def""#) => Schema::define_document(&json(text)),
        Some(b'{' | b'[') => Schema::define(&json(text)),
        _ => Schema::define(&text.into()),
    }
}

/// Asserts the verdicts on two JSON lists of inputs.
#[track_caller]
fn judges(schema: &Schema, valid: &str, invalid: &str) {
    for (inputs, expected) in [(valid, true), (invalid, false)] {
        for input in json(inputs).as_array().unwrap() {
            let (text, export) = (input.to_string(), || schema.to_json_schema(&Default::default()));
            for _run in 0..3 {
                assert_eq!(schema.validate(&text).is_ok(), expected, "{input} against {:?}", export());
            }
        }
    }
}

/// The output for `input`, or the refusal's words.
fn run(schema: &Schema, input: &str) -> String {
    schema.validate(input).map_or_else(|refusal| refusal.to_string(), |accepted| accepted.value().to_string())
}
