//! Short ways to write schemas and values.

use callpact::document::{Document, Syntax};
use callpact::json_schema::Import;
use callpact::{Schema, Value};

/// A value from YAML, which needs fewer quotes than JSON.
#[track_caller]
pub(crate) fn value(yaml: &str) -> Value {
    Document::read(yaml.as_bytes(), Syntax::Yaml).unwrap().into_value()
}

/// A JSON Schema or, under `def`, a definition.
#[track_caller]
pub(crate) fn schema(yaml: &str) -> Schema {
    match value(yaml) {
        file if file.get("def").is_some() => callpact::document::schema(&file, None, &Import::new()).unwrap(),
        file => Schema::from_json_schema(&file).unwrap(),
    }
}

#[track_caller]
pub(crate) fn without_formats(schema: &Value) -> Schema {
    Schema::from_json_schema_with(schema, &Import::new().formats(false)).unwrap()
}

/// The `jsonschema` crate's validator, which shares no code with ours.
pub(crate) fn oracle(schema: &Value) -> impl Fn(&Value) -> bool + use<> {
    let options = jsonschema::options().should_validate_formats(false);
    let validator = options.build(&schema.to_serde().unwrap()).unwrap();
    move |value| validator.is_valid(&value.to_serde().unwrap())
}

/// The lines of the public history of tool schemas.
pub(crate) fn real_pairs() -> Vec<Value> {
    let text = callpact_testkit::read(callpact_testkit::public_data("real/history/pairs.jsonl"));
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// How many cases a property tries. `CALLPACT_CASES` asks for a longer run.
pub(crate) fn case_count(default: u32) -> u32 {
    std::env::var("CALLPACT_CASES").map_or(default, |cases| cases.parse().unwrap())
}
