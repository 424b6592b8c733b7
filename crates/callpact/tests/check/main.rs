//! Exact validation: the scanner, both tiers, errors and limits.

mod errors;
mod limits;
mod numbers;
mod scanner;
mod tiers;

use callpact::{Refusal, Schema, Value};

fn import(schema: &str) -> Schema {
    Schema::from_json_schema(&schema.parse().unwrap()).unwrap()
}

/// The result of validating `text`, which must be the same before and after the schema is compiled.
fn validate(schema: &str, text: &str) -> Result<Value, Refusal> {
    let schema = import(schema);
    let [first, _, third] = [(); 3].map(|()| schema.validate(text).map(|accepted| accepted.into_value()));
    assert_eq!(first, third, "the tiers differ");
    first
}
