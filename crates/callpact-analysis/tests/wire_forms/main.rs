//! Wire schemas, judged by the `jsonschema` crate and by the providers' known rules.

mod generated;
mod keys;
mod local;
mod real;
mod rules;
mod stats;
mod verify;

use callpact::{Schema, Value};
use callpact_analysis::sample::samples_up_to;
use callpact_analysis::verify::{Validator, Verifier};

/// The `jsonschema` crate, which shares no code with callpact.
fn oracle(schema: &Value, formats: bool) -> Result<Validator, String> {
    let schema = schema.to_serde().ok_or("it would round a number")?;
    let options = jsonschema::draft202012::options().should_validate_formats(formats);
    let validator = options.build(&schema).map_err(|error| error.to_string())?;
    Ok(Box::new(move |value| {
        let value = value.to_serde().expect("a value that serde_json holds exactly");
        validator.validate(&value).err().map(|error| error.to_string())
    }))
}

/// A verifier of up to `limit` samples, with the oracle as its judge.
#[track_caller]
fn verifier(schema: &Schema, limit: usize) -> Verifier {
    let mut samples = samples_up_to(schema, limit);
    samples.retain(|sample| sample.to_serde().is_some());
    Verifier::with_judge(schema, samples, oracle).unwrap()
}

#[track_caller]
fn json(text: &str) -> Value {
    text.parse().unwrap()
}

#[track_caller]
fn schema(text: &str) -> Schema {
    Schema::from_json_schema(&json(text)).unwrap()
}
