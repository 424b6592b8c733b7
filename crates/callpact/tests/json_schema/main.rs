//! Reading and writing JSON Schema, patterns, and schema files.

mod definitions;
mod documents;
mod export;
mod import;
mod patterns;
mod real;
mod suite;
mod tools;

use callpact::json_schema::{Cycles, Draft, Export, Reused};
use callpact::{Schema, Value};

#[track_caller]
fn json(text: &str) -> Value {
    text.parse().unwrap_or_else(|error| panic!("{error}: {text}"))
}

#[track_caller]
fn import(text: &str) -> Schema {
    Schema::from_json_schema(&json(text)).unwrap_or_else(|error| panic!("{error}: {text}"))
}

/// The verdict on text, which must be the same before and after the schema is compiled.
#[track_caller]
fn verdict(schema: &Schema, value: &Value) -> bool {
    let (text, interpreted) = (value.to_string(), schema.allows(value));
    for _ in 0..3 {
        assert_eq!(schema.validate(&text).is_ok(), interpreted, "the tiers differ on {text}");
    }
    interpreted
}

/// The `jsonschema` crate's reading of an exported schema.
#[track_caller]
fn oracle(exported: &Value, formats: bool) -> jsonschema::Validator {
    let schema = serde_json::from_str(&exported.to_string()).unwrap();
    let built = jsonschema::options().should_validate_formats(formats).build(&schema);
    built.unwrap_or_else(|error| panic!("{error}: {exported}"))
}

/// Both targets, and each way to write a reused part.
fn exports() -> [Export; 3] {
    [(Draft::V2020, Reused::Named), (Draft::V2020, Reused::Inline), (Draft::V7, Reused::Ref)].map(
        |(draft, reused)| Export { target: Some(draft), reused, cycles: Cycles::Ref, ..Export::default() },
    )
}

/// The files in a folder whose names end in `.json`, in order.
fn json_files(folder: &std::path::Path) -> Vec<std::path::PathBuf> {
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    files
}
