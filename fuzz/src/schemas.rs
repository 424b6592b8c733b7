//! Properties of building and writing schemas.

use callpact::document::{Document, Syntax};
use callpact::json_schema::{Export, Import};
use callpact::wire::Target;
use callpact::{Code, Schema};

use crate::{halves, json, schema};

/// Reads a schema file, which must end in a schema or in an error with a place.
fn open(source: &[u8], syntax: Syntax) -> Option<Schema> {
    let document = Document::read(source, syntax).ok()?;
    let located = |error: &_| assert!(document.text().get(document.locate_error(error)).is_some(), "{error}");
    document.schema(None, &Import::new()).inspect_err(located).ok()
}

/// The verdicts on `text` of the schema and of its export, unless either met a limit.
fn verdicts(schema: &Schema, text: &[u8]) -> Option<[bool; 2]> {
    let exported = schema.to_json_schema(&Export::default()).expect("the input side always exports");
    let again = Schema::from_json_schema(&exported).unwrap_or_else(|error| panic!("{error}: {exported}"));
    let verdict = |schema: &Schema| match schema.validate(text) {
        Err(refusal) if refusal.errors()[0].code == Code::Limit => None,
        outcome => Some(outcome.is_ok()),
    };
    Some([verdict(schema)?, verdict(&again)?])
}

/// A definition builds or is refused, and its export takes all that it takes.
pub fn define(input: &[u8]) {
    let (source, text) = halves(input);
    let expression = || Schema::define(&std::str::from_utf8(source).ok()?.into()).ok();
    let is_definition = json(source).is_some_and(|document| document.get("def").is_some());
    if let Some(schema) = if is_definition { open(source, Syntax::Json) } else { expression() } {
        assert_ne!(verdicts(&schema, text), Some([true, false]));
    }
}

/// JSON Schema in JSON or YAML imports or is refused, and exporting it changes no verdict.
pub fn import(input: &[u8]) {
    let (source, text) = halves(input);
    let Some(schema) = open(source, if input.len().is_multiple_of(3) { Syntax::Yaml } else { Syntax::Json })
    else {
        return;
    };
    if let Some([ours, exported]) = verdicts(&schema, text) {
        assert!(ours == exported || exported && source.windows(3).any(|it| it == b"def"));
    }
}

/// A value that encodes for a target decodes to itself, and is valid under the target's form.
pub fn wire(input: &[u8]) {
    let (source, text) = halves(input);
    let (Some(schema), Some(value)) = (schema(source), json(text)) else { return };
    let target = Target::ALL[input.len() % Target::ALL.len()];
    let wire = schema.wire(target);
    _ = wire.decode(value.clone());
    let Ok(encoded) = wire.encode(&value) else { return };
    assert_eq!(wire.decode(encoded.clone()), Ok(value), "{target:?} {encoded}");
    if target != Target::Prompt {
        let form = Schema::from_json_schema(wire.schema()).expect("a wire form is JSON Schema");
        assert_eq!(form.check(&encoded), Ok(None), "{target:?} {encoded} under {}", wire.schema());
    }
}
