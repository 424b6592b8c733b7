//! Samples reach every part of a schema, and mutations change one place.

use callpact::document::Tool;
use callpact::json_schema::Import;
use callpact::schema::NodeId;
use callpact::{Path, Value};
use callpact_analysis::diff::as_parsed;
use callpact_analysis::sample::{MutationKind, mutations, sample_of, samples, samples_up_to};

use crate::support::{schema, value};

#[track_caller]
fn reaches(text: &str, expected: &str) {
    let schema = schema(text);
    let found = samples(&schema);
    assert!(found.iter().all(|sample| schema.allows(sample)));
    for wanted in value(expected).as_array().unwrap() {
        assert!(found.contains(wanted), "{text} lacks {wanted}: {found:?}");
    }
}

#[test]
fn samples_reach_values_bounds_branches_and_keys() {
    reaches("{def: \"'a' | 'b' | boolean | null\"}", "[a, b, true, false, null]");
    reaches("{def: '3 <= number.integer < 10'}", "[3, 9]");
    reaches("{def: '2 <= string <= 4'}", "[aa, aaaa]");
    reaches("{type: array, items: {enum: [1, 2]}, maxItems: 3}", "[[], [1], [2], [1, 1, 1]]");
    reaches(
        "{def: {a: '1', 'b?': '2 | 3', 'c?': {'d?': '4'}}}",
        "[{a: 1}, {a: 1, b: 3}, {a: 1, b: 2, c: {}}, {a: 1, c: {d: 4}}]",
    );
    reaches("{def: [{k: \"'x'\"}, '|', {k: \"'y'\", 'v?': '5'}]}", "[{k: x}, {k: y}, {k: y, v: 5}]");
    reaches(
        "{type: object, patternProperties: {'^x-$': {const: 1}}, additionalProperties: {const: 2}}",
        "[{x-: 1}, {extra: 2}]",
    );
    reaches("{type: object, properties: {next: {$ref: '#'}}}", "[{}, {next: {}}, {next: {next: {}}}]");
    reaches("{type: integer, if: {minimum: 5}, then: {const: 7}, else: {const: 2}}", "[7, 2]");
}

#[test]
fn a_shared_part_is_reached_at_each_of_its_paths() {
    let shared = "{type: object, properties: {a: {$ref: '#/$defs/e'}, b: {$ref: '#/$defs/e'}}, $defs: {e: {enum: [1, 2]}}}";
    reaches(shared, "[{a: 2}, {b: 2}]");
}

#[test]
fn strings_keep_patterns_formats_and_conversions() {
    for text in [
        r"{type: string, pattern: '^[A-Z]{2}-\d{3,}$', minLength: 9}",
        r"{type: string, pattern: '^(?!\.)(?!.*\.\.)[\w.]+@\w+\.[a-z]{2,}$', format: email}",
        "{type: string, format: uri, minLength: 60}",
        "{type: string, format: email, maxLength: 8}",
        "{type: array, items: {type: string, format: uuid}, minItems: 5, uniqueItems: true}",
        "{def: [string.json.parse, '|>', {a: 'number > 5'}]}",
    ] {
        let schema = schema(text);
        assert!(samples(&schema).first().is_some_and(|sample| schema.allows(sample)), "{text}");
    }
}

#[test]
fn samples_are_bounded_and_always_the_same() {
    let tree = || schema("{def: {'a?': 'string | number', 'b?': 'this[]', 'c?': \"'x' | 'y'\"}}");
    assert_eq!(samples(&tree()), samples(&tree()));
    assert_eq!(samples_up_to(&tree(), 3), samples(&tree())[..3]);
    assert_eq!(samples(&schema("{type: integer, minimum: 2, maximum: 1}")), []);
    assert_eq!(sample_of(&tree(), NodeId::NEVER), None);
    assert_eq!(sample_of(&tree(), tree().graph().root()), Some(value("{}")));
}

#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn every_key_of_every_real_tool_is_reached() {
    let folder = callpact_testkit::public_data("real/tools");
    for file in std::fs::read_dir(folder).unwrap() {
        for tool in Tool::list(&callpact_testkit::read(file.unwrap().path()).parse().unwrap()).unwrap() {
            let schema = tool.schema(&Import::new()).unwrap();
            let (found, closed) = (samples_up_to(&schema, 60), as_parsed(&schema));
            assert!(!found.is_empty() && found.iter().all(|sample| closed.allows(sample)), "{}", tool.name);
            for key in tool.input_schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys()) {
                assert!(found.iter().any(|sample| sample.get(key).is_some()), "{}: {key}", tool.name);
            }
        }
    }
}

#[test]
fn mutations_change_one_place_each() {
    use MutationKind::{MissingKey, Null, UnknownKey, WrongType};
    let found: Vec<_> = mutations(&value("{a: [x]}"))
        .into_iter()
        .map(|it| (it.kind, it.path.to_pointer(), it.value))
        .collect();
    let expected = [
        (WrongType, "", "wrong"),
        (Null, "", "null"),
        (MissingKey, "/a", "{}"),
        (UnknownKey, "/zz_unknown", "{a: [x], zz_unknown: surplus}"),
        (WrongType, "/a", "{a: wrong}"),
        (Null, "/a", "{a: null}"),
        (WrongType, "/a/0", "{a: [7]}"),
        (Null, "/a/0", "{a: [null]}"),
    ];
    assert_eq!(found, expected.map(|(kind, path, text)| (kind, path.to_owned(), value(text))));
    let long: Value = (0..10_000).collect();
    assert_eq!(mutations(&long).last().map(|it| &it.path), Some(&Path::root().join(7)));
}

#[test]
fn the_last_key_of_a_wide_object_is_reached_within_the_steps() {
    let keys: Vec<_> = (0..2000).map(|n| format!("k{n}")).collect();
    let properties: String = keys.iter().map(|key| format!("{key}: {{type: string}}, ")).collect();
    let text = format!(
        "{{type: object, properties: {{{properties}last: {{enum: [a, b]}}}}, required: [{}, last]}}",
        keys.join(", ")
    );
    assert!(samples(&schema(&text)).iter().any(|sample| sample["last"].as_str() == Some("b")));
}
