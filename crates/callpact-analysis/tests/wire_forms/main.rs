//! Wire schemas, judged by the `jsonschema` crate and by the providers' known rules.

mod generated;
mod real;
mod rules;
mod stats;
mod verify;

use callpact::{Schema, Value};

#[track_caller]
fn json(text: &str) -> Value {
    text.parse().unwrap()
}

#[track_caller]
fn schema(text: &str) -> Schema {
    Schema::from_json_schema(&json(text)).unwrap()
}
