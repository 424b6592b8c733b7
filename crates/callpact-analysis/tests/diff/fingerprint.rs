//! Fingerprints ignore how a schema is written, notice what it means, and never move.

use callpact_analysis::canonical::{Fingerprint, form};
use callpact_analysis::diff::{Diff, Objects};

use crate::support::schema;

fn of(text: &str) -> Fingerprint {
    Fingerprint::of(&schema(text))
}

const REFACTORS: &[(&str, &str)] = &[
    ("{properties: {a: {}, b: {}}, required: [a, b]}", "{required: [b, a], properties: {b: {}, a: {}}}"),
    ("{enum: [1, b, {x: 1, y: 2}]}", "{enum: [{y: 2, x: 1.0}, b, 10e-1]}"),
    ("{type: string, enum: [a, b]}", "{anyOf: [{const: b}, {const: a}]}"),
    ("{type: boolean}", "{enum: [false, true]}"),
    (
        "{type: [string, 'null'], minLength: 1}",
        "{anyOf: [{type: 'null'}, {anyOf: [{type: string, minLength: 1}]}]}",
    ),
    ("{type: integer, exclusiveMinimum: 0}", "{type: number, multipleOf: 1, minimum: 1, minLength: 4}"),
    (
        "{items: {type: string, description: d}}",
        "{items: {allOf: [{$ref: '#/$defs/x'}], description: d}, $defs: {x: {type: string}}}",
    ),
    (
        "{properties: {a: {}, b: {}}, required: [a]}",
        "{allOf: [{properties: {b: {}}}, {properties: {a: {}}, required: [a]}]}",
    ),
    ("{type: array, items: {$ref: '#'}}", "{type: array, items: {type: array, items: {$ref: '#'}}}"),
    ("{oneOf: [{type: string}, {type: integer}]}", "{oneOf: [{type: integer}, {type: string}], $comment: c}"),
    (
        "{def: {a: 'string[]', 'b?': '1 <= number <= 2'}}",
        "{type: object, required: [a], properties: {a: {type: array, items: {type: string}}, b: {type: number, minimum: 1, maximum: 2}}}",
    ),
];

#[test]
fn a_refactor_changes_no_fingerprint_and_shows_no_change() {
    for (one, other) in REFACTORS {
        assert_eq!(form(&schema(one)), form(&schema(other)), "{one}");
        assert_eq!(of(one), of(other), "{one}");
        for objects in [Objects::AsParsed, Objects::Exact] {
            let diff = Diff::between(&schema(one), &schema(other), objects);
            assert!(diff.changes.is_empty() && diff.forward.is_yes(), "{one}\n{diff}");
        }
    }
}

#[test]
fn each_difference_in_meaning_changes_the_shape() {
    let schemas = [
        "{type: number}",
        "{type: integer}",
        "{type: number, default: 1}",
        "{type: number, default: 2}",
        "{type: number, minimum: 1}",
        "{type: number, exclusiveMinimum: 1}",
        "{type: number, maximum: 1}",
        "{const: 9007199254740993}",
        "{const: 9007199254740992}",
        "{const: '9007199254740992'}",
        "{oneOf: [{type: number}, {type: number}]}",
        "{oneOf: [{type: number}]}",
        "{prefixItems: [{type: number}, {type: string}]}",
        "{prefixItems: [{type: string}, {type: number}]}",
        "{def: {a: string}}",
        "{def: {'a?': string}}",
        "{def: {a: \"string = 'x'\"}}",
        "{def: {a: string, '+': ignore}}",
        "{def: {a: string, '+': delete}}",
        "{def: {a: string, '+': reject}}",
        "{def: {a: string.trim}}",
        "{def: {a: string.email}}",
        "{properties: {a: {x-aliases: [b]}}}",
        "{properties: {a: {}}}",
    ];
    let shapes: std::collections::HashSet<_> = schemas.iter().map(|text| of(text).shape).collect();
    assert_eq!(shapes.len(), schemas.len());
}

#[test]
fn words_change_only_the_described_fingerprint() {
    let described =
        |a, b| format!("{{anyOf: [{{const: 1, description: {a}}}, {{const: 2, description: {b}}}]}}");
    let (one, swapped) = (of(&described("low", "high")), of(&described("high", "low")));
    assert_eq!([&one.shape, &swapped.shape], [&of("{enum: [1, 2]}").shape; 2]);
    assert_ne!(one.described, swapped.described);
}

/// Lock files and ledgers hold these. If this test fails, the change breaks them: do not update it.
#[test]
fn fingerprints_are_the_same_in_every_release() {
    let pinned = [
        ("{type: string}", "2b4cc67986a42628daa72bb711b52045 2b4cc67986a42628daa72bb711b52045"),
        (
            "{def: {title: string, priority: \"'low' | 'medium' | 'high'\", actions: 'string[]'}}",
            "8b8f2f4d6d66430437cac4ed4a2baf08 8b8f2f4d6d66430437cac4ed4a2baf08",
        ),
        (
            "{def: {a: 'number.integer = 1', b: string.email, c: string.trim, d: [string, '...', 'number[]', boolean], '+': reject}}",
            "7d79966d57eabdc540d63cc3b267a8b4 7d79966d57eabdc540d63cc3b267a8b4",
        ),
        (
            "{type: object, title: Tree, description: A tree, properties: {size: {type: number, exclusiveMinimum: 0.50, multipleOf: 1e-30, default: 1e30}, children: {type: array, items: {$ref: '#'}, uniqueItems: true, maxItems: 9}}, additionalProperties: false}",
            "a417fe963f2b534fa4e882fe1eee709a 273608ba212419ceb7ac724a6fbb6941",
        ),
        (
            "{oneOf: [{format: date, pattern: ^2}, {not: {const: 1}}], if: {required: [a]}, then: {minProperties: 2}, patternProperties: {^x: {type: 'null'}}, propertyNames: {maxLength: 3}, dependentRequired: {a: [b]}, dependentSchemas: {b: false}, unevaluatedProperties: true, contains: {type: integer}, maxContains: 2}",
            "54951effdcd356f0df57d80d84751fe0 54951effdcd356f0df57d80d84751fe0",
        ),
    ];
    let found = pinned.map(|(text, _)| format!("{} {}", of(text).shape, of(text).described));
    assert_eq!(found, pinned.map(|(_, expected)| expected));
}
