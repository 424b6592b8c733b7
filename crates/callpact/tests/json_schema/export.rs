//! Writing JSON Schema.

use callpact::json_schema::{Cycles, Draft, Export, Reused};
use callpact::{Schema, Value, object};
use callpact_testkit::generate;
use proptest::prelude::*;

use crate::import::chain;
use crate::{exports, import, json, oracle};

fn reusing(reused: Reused) -> Export {
    Export { reused, ..Export::default() }
}

#[test]
fn a_plain_schema_comes_back_as_it_was_written() {
    let text = concat!(
        r##"{"type":"object","title":"T","properties":{"z":{"description":"d","$ref":"#/$defs/Gr%C3%B6%C3%9Fe"},"##,
        r##""a":{"type":"number","maximum":1.50,"default":1,"x-aliases":["b"],"examples":[0]}},"##,
        r##""required":["z"],"additionalProperties":false,"$defs":{"Größe":{"enum":["s","m"]}}}"##
    );
    assert_eq!(import(text).to_json_schema(&Export::default()).unwrap().to_string(), text);
}

#[test]
fn reused_parts_are_named_after_their_key_and_never_clash() {
    let schema = import(
        r##"{"properties":{"from":{"minLength":1},"to":{"$ref":"#/properties/from"},
            "a":{"$ref":"#/$defs/from"},"b":{"$ref":"#/definitions/from"}},
            "$defs":{"from":{"const":1}},"definitions":{"from":{"const":2}}}"##,
    );
    let defs = |reused| schema.to_json_schema(&reusing(reused)).unwrap()["$defs"].to_string();
    assert_eq!(defs(Reused::Inline), "null");
    assert_eq!(defs(Reused::Named), r#"{"from":{"const":1},"from_2":{"const":2}}"#);
    assert_eq!(defs(Reused::Ref), r#"{"from_3":{"minLength":1},"from":{"const":1},"from_2":{"const":2}}"#);
}

#[test]
fn parts_that_are_written_alike_are_shared_on_request() {
    let point = |kind| object! { "properties" => object! { "x" => object! { "type" => kind }, "y" => object! { "type" => "number" } } };
    let properties =
        object! { "from" => point("number"), "to" => point("number"), "cell" => point("integer") };
    let schema = Schema::from_json_schema(&object! { "properties" => properties }).unwrap();
    let written = schema.to_json_schema(&reusing(Reused::Ref)).unwrap();
    assert_eq!(written["$defs"], object! { "from" => point("number") });
    assert_eq!(written["properties"]["to"], object! { "$ref" => "#/$defs/from" });
    assert_eq!(written["properties"]["cell"], point("integer"));
}

#[test]
fn what_cannot_be_written_is_named_with_its_place() {
    let old = Export { target: Some(Draft::V7), ..Export::default() };
    let acyclic = Export { cycles: Cycles::Throw, ..Export::default() };
    for (inner, export, expected) in [
        (r##"{"items":{"$ref":"#/properties/a"}}"##, &acyclic, "at a[0]: the schema is recursive"),
        (r#"{"items":{"contains":{},"minContains":2}}"#, &old, "at a[0]: draft-07 cannot say"),
        (r#"{"anyOf":[{"properties":{"b":{}}},{}],"unevaluatedProperties":false}"#, &old, "at a: draft-07"),
    ] {
        let error =
            import(&format!(r#"{{"properties":{{"a":{inner}}}}}"#)).to_json_schema(export).unwrap_err();
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}

#[test]
fn doubling_and_deep_references_give_a_small_document_that_reads_again() {
    let doubling = chain(100, |next| object! { "prefixItems" => vec![next.clone(), next] });
    assert!(doubling.to_json_schema(&Export::default()).unwrap().to_string().len() < 10_000);
    assert!(doubling.to_json_schema(&reusing(Reused::Inline)).unwrap_err().message.contains("too much room"));
    let deep = chain(3000, |next| object! { "properties" => object! { "a" => next } });
    let written = deep.to_json_schema(&reusing(Reused::Inline)).unwrap();
    assert!(Schema::from_json_schema(&json(&written.to_string())).is_ok());
}

#[test]
fn formats_that_draft_07_lacks_become_patterns_there() {
    let uuid = "123E4567-e89b-42d3-a456-426614174000";
    for format in ["uuid", "duration"] {
        let schema = import(&format!(r#"{{"format":"{format}"}}"#));
        let written =
            schema.to_json_schema(&Export { target: Some(Draft::V7), ..Export::default() }).unwrap();
        let other = oracle(&written, false);
        for text in
            "P PT P2W P1Y2M3DT4H5M6S PT5M P1Y2D PT1H2S P1WT1H P1DT".split(' ').chain([uuid, &uuid[1..]])
        {
            assert_eq!(other.is_valid(&text.into()), schema.allows(&Value::from(text)), "{format} {text}");
        }
    }
}

proptest! {
    #![proptest_config(callpact_testkit::seeded(300))]

    #[test]
    fn generated_schemas_keep_their_verdicts((source, values) in generate::schema_with_values(12)) {
        let schema = Schema::from_json_schema(&Value::from(&source)).unwrap();
        for export in exports() {
            let written = match schema.to_json_schema(&export) {
                Err(error) if error.message.starts_with("draft-07 cannot say") => continue,
                written => written.unwrap(),
            };
            let (other, again) = (oracle(&written, true), Schema::from_json_schema(&written).unwrap());
            for value in &values {
                let verdicts = [other.is_valid(value), again.allows(&Value::from(value))];
                prop_assert_eq!(verdicts, [schema.allows(&Value::from(value)); 2], "{} on {}", written, value);
            }
        }
    }
}
