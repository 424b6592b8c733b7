//! That verification fails when it should.

use callpact::json_schema::Import;
use callpact::wire::Target;
use callpact::{Schema, Value};
use callpact_analysis::verify::{Verifier, verify};

use crate::{json, schema};

const ORDER: &str = r#"{"type": "object", "required": ["item"], "properties": {
    "item": {"type": "string"}, "note": {"type": ["string", "null"]}, "size": {"enum": ["s", "l"]}}}"#;

#[test]
fn each_kind_of_mistake_in_a_wire_schema_is_found() {
    let original = schema(ORDER);
    let (verifier, wire) = (Verifier::new(&original).unwrap(), original.wire(Target::Llm));
    let right = wire.schema().to_string();
    let mistakes = [
        (r#""item":{"type":"string"}"#, r#""item":{"type":["string","integer"]}"#, "wire schema takes it"),
        (r#""item":{"type":"string"}"#, r#""item":{"type":["string","null"]}"#, "wire schema takes it"),
        (r#""required":["item"]"#, r#""required":[]"#, "wire schema takes it"),
        (r#""additionalProperties":false"#, r#""additionalProperties":true"#, "wire schema takes it"),
        (r#""required":["item"]"#, r#""required":["item","note"]"#, "wire schema refuses"),
        (r#"["string","null"]"#, r#""string""#, "wire schema refuses"),
        (r#"["s","l"]"#, r#"["s"]"#, "wire schema refuses"),
    ];
    assert!(verifier.verify_as(&wire, &json(&right)).unwrap().passed());
    for (from, to, problem) in mistakes {
        assert!(right.contains(from), "{right}");
        let found = verifier.verify_as(&wire, &json(&right.replace(from, to))).unwrap();
        assert!(found.faults.first().is_some_and(|it| it.problem.contains(problem)), "{to}: {found:?}");
        assert_eq!(found.to_json()["ok"], Value::Bool(false));
    }
}

#[test]
fn what_a_loss_explains_is_counted_and_is_no_fault() {
    let choice = schema(r#"{"type": "object", "properties": {"a": {"type": "string"}}, "minProperties": 1}"#);
    let found = verify(&choice.wire(Target::AnthropicStrict)).unwrap();
    assert!(found.passed() && found.left_to_parse > 0 && found.narrowed == 0, "{found:?}");

    let found =
        verify(&schema(r#"{"type": "object", "properties": {}}"#).wire(Target::OpenAiStrict)).unwrap();
    assert!(found.passed() && found.narrowed > 0, "{found:?}");
}

#[test]
fn definitions_verify_on_their_input_side() {
    let definition = json(
        r#"{"id": "string.integer.parse", "tags?": "string[]", "mode": "'a' | 'b' = 'a'",
            "pair": ["string", "number?"], "scores": {"[string]": "0 <= number <= 1"}, "mail?": "string.email | null"}"#,
    );
    let schema = Schema::define(&definition).unwrap();
    for target in Target::ALL {
        let found = verify(&schema.wire(target)).unwrap();
        assert!(found.passed() && found.round_trips > 5, "{target}: {found:?}");
    }
}

#[test]
fn a_number_of_any_length_is_judged_exactly() {
    let original = schema(r#"{"const": 1234567890123456789012345}"#);
    let (verifier, wire) = (Verifier::new(&original).unwrap(), original.wire(Target::Llm));
    assert!(verifier.verify(&wire).unwrap().passed());
    assert!(!verifier.verify_as(&wire, &json(r#"{"const": 1234567890123456789012346}"#)).unwrap().passed());
}

#[test]
fn a_format_that_is_only_a_remark_leaves_values_to_try() {
    for (format, import) in [("iri", Import::new()), ("email", Import::new().formats(false))] {
        let written = format!(
            r#"{{"type": "object", "required": ["a"], "properties": {{"a": {{"type": "string", "format": "{format}"}}}}}}"#
        );
        let schema = Schema::from_json_schema_with(&json(&written), &import).unwrap();
        for target in Target::ALL {
            assert!(verify(&schema.wire(target)).unwrap().passed(), "{format} for {target}");
            assert!(crate::verifier(&schema, 4).verify(&schema.wire(target)).unwrap().passed());
        }
    }
}
