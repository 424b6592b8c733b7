//! Generated definitions, against the `jsonschema` crate and against the laws of sets.

use std::cell::Cell;

use callpact::json_schema::{Draft, Export};
use callpact::{Schema, Value, object};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use crate::json;

const WORDS: [&str; 30] = [
    "string",
    "number",
    "boolean",
    "null",
    "unknown",
    "object",
    "Array",
    "number.integer",
    "true",
    "'a'",
    "'ab'",
    "1",
    "2.5",
    "number > 1",
    "0 <= number.integer < 3",
    "number % 2",
    "string > 1",
    "1 <= string <= 2",
    "/^a/",
    "/b$/",
    "string.alpha",
    "string.digits",
    "string.numeric",
    "unknown[] == 2",
    "Array > 0",
    "number.epoch",
    "Tree",
    "List<1 | 2>",
    "Partial<Tree>",
    "keyof Tree",
];
const SCOPE: &str = r#"{"Tree": {"a": "number", "b?": "Tree[] | null"}, "List<t>": ["t", "List<t>?"]}"#;
const SCALARS: &str = r#"[null, true, false, 0, 1, 2, 2.5, 3, "", "a", "ab", "b", "12", "abc"]"#;

fn list<const N: usize>(items: [Value; N]) -> Value {
    Vec::from(items).into()
}

fn expression() -> impl Strategy<Value = String> {
    select(&WORDS[..]).prop_map(String::from).prop_recursive(2, 6, 2, |inner| {
        let forms = [
            "(A) | (B)",
            "(A) | (B)",
            "(A) & (B)",
            "(A)[]",
            "Record<string, A>",
            "Exclude<(A) | (B), string>",
        ];
        (select(forms.to_vec()), inner.clone(), inner).prop_map(|(form, a, b)| {
            let (before, after) = form.split_once('A').unwrap();
            [before, &a, &after.replace('B', &b)].concat()
        })
    })
}

/// With `policies`, objects may reject undeclared keys, for which `&` is not an intersection of sets.
fn definition(policies: bool) -> impl Strategy<Value = Value> {
    expression().prop_map(Value::from).prop_recursive(3, 10, 3, move |inner| {
        let key = select(vec!["a", "a?", "b", "b?", "c?", "[string]", "[/^c/]", "['a' | 'c']"]);
        let policy =
            prop::option::weighted(0.3, select(vec!["ignore", if policies { "reject" } else { "ignore" }]));
        let object =
            (prop::collection::vec((key, inner.clone()), 0..3), policy).prop_map(|(members, policy)| {
                Value::Object(members.into_iter().chain(policy.map(|it| ("+", it.into()))).collect())
            });
        let pair = (0..8, inner.clone(), inner).prop_map(|(form, a, b)| match form {
            0 => list([a, "[]".into()]),
            1 | 2 => list([a, "|".into(), b]),
            3 => list([a, "&".into(), b]),
            4 => list([a, list([b, "?".into()])]),
            5 => list([a, "...".into(), list([b, "[]".into()])]),
            6 => list([a, "@".into(), "described".into()]),
            _ => object! { "..." => object! { "a" => a }, "b?" => b },
        });
        prop_oneof![object, pair]
    })
}

/// Small values over the definitions' own keys and literals, so that many are valid.
fn values() -> Vec<Value> {
    let scalars = json(SCALARS).as_array().unwrap().to_vec();
    let strategy = select(scalars.clone()).prop_recursive(3, 6, 2, |inner| {
        let members = prop::collection::vec((select(vec!["a", "b", "c"]), inner.clone()), 0..3);
        prop_oneof![
            prop::collection::vec(inner, 0..3).prop_map(Value::from),
            members.prop_map(|members| Value::Object(members.into_iter().collect())),
        ]
    });
    let mut runner = TestRunner::new(callpact_testkit::seeded(1));
    let generated = (0..300).map(|_| strategy.new_tree(&mut runner).unwrap().current());
    let mut seen = std::collections::HashSet::new();
    scalars.into_iter().chain(generated).filter(|value| seen.insert(value.clone())).collect()
}

fn build(definition: Value) -> Option<Schema> {
    Schema::define_document(&object! { "def" => definition, "scope" => json(SCOPE) }).ok()
}

#[test]
fn an_export_gives_the_same_verdicts_under_jsonschema_and_after_import() {
    let values: Vec<_> = values().into_iter().map(|it| (it.to_string(), it.to_serde().unwrap())).collect();
    let (built, valid) = (Cell::new(0), Cell::new(0));
    proptest!(callpact_testkit::seeded(400), |(definition in definition(true), draft in select(vec![Draft::V7, Draft::V2020]))| {
        let Some(schema) = build(definition) else { return Ok(()) };
        let export = schema.to_json_schema(&Export { target: Some(draft), ..Export::default() }).unwrap();
        let oracle = jsonschema::validator_for(&export.to_serde().unwrap()).unwrap();
        let again = Schema::from_json_schema(&export).unwrap();
        built.set(built.get() + 1);
        for (text, value) in &values {
            let verdict = schema.validate(text).is_ok();
            valid.set(valid.get() + usize::from(verdict));
            prop_assert_eq!(oracle.is_valid(value), verdict, "{} against {}", text, export);
            prop_assert_eq!(again.validate(text).is_ok(), verdict, "{} against {}", text, export);
        }
    });
    assert!(built.get() > 200 && valid.get() > 10 * built.get(), "{built:?} built, {valid:?} valid");
}

#[test]
fn operators_and_relations_follow_the_laws_of_sets() {
    let values = values();
    let (subtypes, empties) = (Cell::new(0), Cell::new(0));
    proptest!(callpact_testkit::seeded(800), |(left in definition(false), right in definition(false))| {
        let Some((a, b)) = build(left).zip(build(right)) else { return Ok(()) };
        let (both, either) = (a.and(&b).ok(), a.or(&b).unwrap());
        let (inside, outside) = (a.extract(&b).unwrap(), a.exclude(&b).unwrap());
        let extends = a.extends(&b).unwrap();
        prop_assert!(a.extends(&either).unwrap());
        prop_assert_eq!(a.overlaps(&b).unwrap(), both.is_some());
        subtypes.set(subtypes.get() + usize::from(extends));
        empties.set(empties.get() + usize::from(both.is_none()));
        for value in &values {
            let (in_a, in_b) = (a.allows(value), b.allows(value));
            prop_assert_eq!(both.as_ref().is_some_and(|it| it.allows(value)), in_a && in_b, "{}", value);
            prop_assert_eq!(either.allows(value), in_a || in_b, "{}", value);
            prop_assert_eq!(inside.allows(value) || outside.allows(value), in_a, "{}", value);
            prop_assert!(in_b || !(inside.allows(value) || (extends && in_a)), "{}", value);
        }
    });
    assert!(subtypes.get() > 10 && empties.get() > 50, "{subtypes:?} subtypes, {empties:?} empty");
}

proptest! {
    #![proptest_config(callpact_testkit::seeded(5000))]

    #[test]
    fn any_text_builds_or_fails_with_a_span_inside_it(tokens in prop::collection::vec(select(vec![
        "string", "number", "this", "keyof ", "Record", "Pick", "Extract", "Array.liftFrom", "string.trim", "object",
        "1", "-", ".", "n", "d", "x", "'", "\"", "`", "${", "}", "/", "\\", "[", "]", "[]", "(", ")", "<", ">", "=",
        "|", "|>", "&", "%", "#", "?", ",", " ", "é", "\u{2003}", "😀", "{",
    ]), 0..9)) {
        let text = tokens.concat();
        if let Err(error) = Schema::define(&object! { "a" => text.as_str() }) {
            prop_assert!(error.span.is_none_or(|span| text.get(span).is_some()));
        }
        _ = callpact::Scope::default().with(&format!("G<a extends {text}>"), "a").and_then(|it| it.define("G<1>"));
    }
}
