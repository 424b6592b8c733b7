//! Writing definitions as JSON Schema, on the input side and on the output side.

use std::sync::Arc;

use callpact::json_schema::{Export, Io};
use callpact::{Schema, Value, object};
use callpact_testkit::{case_lines, generate};
use proptest::prelude::*;

use crate::{exports, json, oracle};

#[track_caller]
fn define(text: &str) -> Schema {
    Schema::define(&json(text)).unwrap_or_else(|error| panic!("{error}: {text}"))
}

fn output() -> Export {
    Export { io: Io::Output, ..Export::default() }
}

/// The verdicts of `written` on each value, which the other validator and a fresh import must share.
#[track_caller]
fn verdicts(written: &Value, values: &[Value]) -> Vec<bool> {
    let (other, again) = (oracle(written, true), Schema::from_json_schema(written).unwrap());
    let judge = |value: &Value| {
        let verdict = again.allows(value);
        if let Some(exact) = value.to_serde() {
            assert_eq!(other.is_valid(&exact), verdict, "{written} on {value}");
        }
        verdict
    };
    values.iter().map(judge).collect()
}

/// Checks both sides of each export, and gives the refused values that the input side accepts.
#[track_caller]
fn let_through(schema: &Schema, values: &[Value]) -> Vec<Value> {
    let outputs: Vec<_> = values.iter().filter_map(|it| schema.validate_value(it.clone()).ok()).collect();
    let mut extra = Vec::new();
    for export in exports() {
        let written = schema.to_json_schema(&export).unwrap();
        for (value, verdict) in values.iter().zip(verdicts(&written, values)) {
            assert!(verdict || !schema.allows(value), "{written} refuses the input {value}");
            extra.extend((verdict && !schema.allows(value)).then(|| value.clone()));
        }
        let written = schema.to_json_schema(&Export { io: Io::Output, ..export }).unwrap();
        assert!(!verdicts(&written, &outputs).contains(&false), "{written} refuses one of {outputs:?}");
    }
    extra
}

#[test]
fn the_case_file_keeps_its_verdicts_apart_from_what_no_keyword_says() {
    let mut looser = Vec::new();
    for case in case_lines("definitions.jsonl").iter().map(|line| json(line)) {
        let Some(input) = case.get("input") else { continue };
        let mut document = case.as_object().unwrap().clone();
        document.retain(|key, _| matches!(key, "def" | "scope"));
        let schema = Schema::define_document(&document.into()).unwrap();
        if !let_through(&schema, std::slice::from_ref(input)).is_empty() {
            looser.push(case["def"].to_string());
        }
    }
    let unsayable =
        ["|>", "json.parse", "string.url", "string.ip", "string.regex", "creditCard", "normalize"];
    looser.retain(|definition| !unsayable.iter().any(|part| definition.contains(part)));
    assert_eq!(looser, [""; 0]);
}

#[test]
fn each_side_is_written_plainly() {
    for (definition, input, result) in [
        (
            r#"{"n":"string.integer.parse","on":"boolean = true","+":"delete"}"#,
            r#"{"type":"object","properties":{"n":{"type":"string"},"on":{"type":"boolean","default":true}},"required":["n"]}"#,
            r#"{"type":"object","properties":{"n":{"type":"integer"},"on":{"type":"boolean"}},"required":["n","on"],"additionalProperties":false}"#,
        ),
        (r#""string.trim |> string > 2""#, r#"{"type":"string"}"#, r#"{"type":"string","minLength":3}"#),
        (
            r#"["null","number = 1"]"#,
            r#"{"type":"array","prefixItems":[{"type":"null"},{"type":"number","default":1}],"items":false,"minItems":1}"#,
            r#"{"type":"array","prefixItems":[{"type":"null"},{"type":"number"}],"items":false,"minItems":2}"#,
        ),
    ] {
        let schema = define(definition);
        let mut written = schema.to_json_schema(&Export::default()).unwrap();
        if let Some(Value::Object(inner)) = written.at_mut(&["properties", "n"].into_iter().collect()) {
            assert!(inner.remove("pattern").is_some());
        }
        assert_eq!(written, json(input));
        assert_eq!(schema.to_json_schema(&output()).unwrap(), json(result));
    }
}

#[test]
fn a_callback_is_its_base_on_input_and_needs_a_schema_on_output() {
    let length = define(r#""string""#).pipe(|text| text.to_string().len());
    let schema = length.array();
    assert_eq!(schema.to_json_schema(&Export::default()).unwrap()["items"], object! { "type" => "string" });
    assert!(
        schema.to_json_schema(&output()).unwrap_err().to_string().starts_with("at [0]: the output cannot")
    );
    assert_eq!(
        length.to("number").unwrap().to_json_schema(&output()).unwrap(),
        object! { "type" => "number" }
    );

    let fallback =
        Arc::new(|_: &dyn callpact::schema::Host, base: &Value| Some(object! { "x-base" => base.clone() }));
    let export = Export { fallback: Some(fallback), ..output() };
    assert_eq!(schema.to_json_schema(&export).unwrap()["items"], json(r#"{"x-base":{}}"#));
    let even = define(r#""number""#).narrow("even", |_| true);
    assert_eq!(even.to_json_schema(&export).unwrap(), json(r#"{"x-base":{"type":"number"}}"#));
}

#[test]
fn a_given_json_schema_is_written_as_it_is_and_its_references_still_hold() {
    let given = json(r##"{"$defs":{"a":{"const":1}},"items":{"$ref":"#/$defs/a"}}"##);
    let schema = define(r#""unknown""#).with_json_schema(given.clone()).unwrap();
    assert_eq!(schema.to_json_schema(&Export::default()).unwrap(), given);
    let nested = schema.array().to_json_schema(&Export::default()).unwrap();
    assert_eq!(verdicts(&nested, &[json("[[1]]"), json("[[2]]")]), [true, false]);
}

/// Definitions with nothing that JSON Schema cannot say, each with values made to its measure.
fn definition_with_values() -> impl Strategy<Value = (Value, Vec<Value>)> {
    const LEAVES: [&str; 16] = [
        "string",
        "1 <= string < 3",
        "/^a/",
        "string.alpha",
        "string.trim",
        "string.numeric.parse",
        "number > 0",
        "number.integer",
        "number % 2",
        "boolean",
        "null",
        "'a' | 'b' | 1",
        "unknown",
        "object",
        "string[] <= 1",
        "number.safe",
    ];
    let scalars =
        json(r#"["a","","abc"," 1","12",0,1,2,1.5,true,null,[],["a"],{}]"#).as_array().unwrap().to_vec();
    let leaf = (prop::sample::select(&LEAVES[..]), Just(scalars).prop_shuffle());
    let measured = |definition: Value, mut values: Vec<Value>| {
        // Valid values go first, so that those built from them are often valid too.
        if let Ok(schema) = Schema::define(&definition) {
            values.sort_by_key(|value| !schema.allows(value));
        }
        (definition, values)
    };
    leaf.prop_map(move |(text, values)| measured(text.into(), values)).prop_recursive(3, 8, 2, move |inner| {
        (inner.clone(), inner, 0..11).prop_map(move |((a, of_a), (b, of_b), form)| {
            let definition = match form {
                0 => object! { "a" => a, "b?" => b },
                1 => object! { "a" => a, "b" => b, "+" => "reject" },
                2 => object! { "a" => vec![a, "=".into(), of_a[0].clone()], "b?" => b, "+" => "delete" },
                3 => object! { "[string]" => a },
                4 => object! { "a?" => a, "[/^[bc]/]" => b, "+" => "reject" },
                5 => object! { "a" => a, "b?" => "this" },
                6 => vec![a, vec![b, "?".into()].into()].into(),
                7 => vec![a, "...".into(), vec![b, "[]".into()].into()].into(),
                8 => vec![a, "|".into(), b].into(),
                9 => object! { "a?" => a, "[string]" => "string | number" },
                _ => vec![object! { "a" => a }, "&".into(), object! { "b?" => b }].into(),
            };
            let picks =
                [(0, 0), (1, 1), (0, 7), (7, 0), (3, 3)].map(|(x, y)| (of_a[x].clone(), of_b[y].clone()));
            let values = picks.into_iter().flat_map(|(a, b)| {
                let both =
                    [object! { "a" => a.clone(), "b" => b.clone() }, vec![a.clone(), b.clone()].into()];
                let one =
                    [object! { "a" => a.clone() }, object! { "b" => b.clone() }, vec![a.clone()].into()];
                both.into_iter().chain(one).chain([object! { "a" => a.clone(), "z" => b.clone() }, a, b])
            });
            measured(definition, values.collect())
        })
    })
}

proptest! {
    #![proptest_config(callpact_testkit::seeded(200))]

    #[test]
    fn generated_definitions_keep_their_verdicts((definition, mut values) in definition_with_values(), other in generate::value()) {
        let schema = Schema::define(&definition).ok().filter(|schema| {
            schema.to_json_schema(&output()).err().is_none_or(|error| !error.message.contains("overlapping"))
        });
        prop_assume!(schema.is_some());
        values.push(other.into());
        prop_assert_eq!(let_through(&schema.unwrap(), &values), []);
    }
}
