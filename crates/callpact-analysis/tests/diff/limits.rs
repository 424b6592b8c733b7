//! Huge, deep and hard schemas end in an answer or in `unknown`.

use callpact::{Schema, Value, object};
use callpact_analysis::canonical::Fingerprint;
use callpact_analysis::diff::{Diff, Objects, Verdict, inclusion, satisfiable};
use callpact_analysis::sample::samples_up_to;

use crate::support::{schema, value};

/// `levels` definitions, each made from a reference to the next, and then `leaf`.
fn chain(levels: usize, level: impl Fn(Value) -> Value, leaf: &str) -> Schema {
    let reference = |index: usize| object! { "$ref" => format!("#/$defs/d{index}") };
    let levels = (0..levels).map(|index| level(reference(index + 1))).chain([value(leaf)]);
    let definitions = levels.enumerate().map(|(index, level)| (format!("d{index}"), level)).collect();
    Schema::from_json_schema(&object! { "$ref" => "#/$defs/d0", "$defs" => Value::Object(definitions) })
        .unwrap()
}

fn verdicts(diff: &Diff) -> [&str; 2] {
    [diff.backward.as_str(), diff.forward.as_str()]
}

#[test]
fn doubling_references_stay_small() {
    let keys = |next: Value| object! { "type" => "object", "properties" => object! { "a" => next.clone(), "b" => next } };
    let both = |next: Value| object! { "allOf" => vec![next.clone(), next] };
    let either = |next: Value| object! { "anyOf" => vec![next.clone(), next] };
    for level in [&keys as &dyn Fn(Value) -> Value, &both, &either] {
        let (old, new) = (chain(40, level, "{type: integer}"), chain(40, level, "{type: number}"));
        let diff = Diff::between(&old, &new, Objects::AsParsed);
        assert_eq!(verdicts(&diff), ["yes", "no"]);
        assert!((1..=1001).contains(&diff.changes.len()));
        assert_ne!(Fingerprint::of(&old), Fingerprint::of(&new));
        assert!(samples_up_to(&old, 50).iter().all(|sample| old.allows(sample)));
    }
}

#[test]
fn a_witness_too_large_to_build_is_unknown() {
    let both = |next: Value| {
        object! { "type" => "array", "prefixItems" => vec![next.clone(), next], "minItems" => 2 }
    };
    let (old, new) = (chain(60, both, "{type: number}"), chain(60, both, "{type: integer}"));
    assert_eq!(inclusion(&old, &new, Objects::Exact).as_str(), "unknown");
    for (inner, outer) in
        [("{type: string}", "{maxLength: 1000000000}"), ("{type: array}", "{maxItems: 1000000000}")]
    {
        assert_eq!(inclusion(&schema(inner), &schema(outer), Objects::Exact).as_str(), "unknown");
    }
}

#[test]
fn a_long_chain_overflows_no_stack() {
    let nested = |next: Value| object! { "type" => "array", "items" => next };
    let (old, new) = (chain(1200, nested, "{type: integer}"), chain(1200, nested, "{type: number}"));
    assert_eq!(verdicts(&Diff::between(&old, &new, Objects::AsParsed)), ["unknown", "unknown"]);
    assert_eq!(verdicts(&Diff::between(&old, &old, Objects::AsParsed)), ["yes", "yes"]);
}

#[test]
fn wide_objects_and_long_enums_are_decided() {
    let wide = |count: usize| {
        let keys = (0..count)
            .map(|index| (format!("k{index}"), object! { "type" => "integer", "maximum" => index + count }));
        let names: Value = (0..count).map(|index| format!("v{index}")).collect();
        let properties = keys.chain([("name".into(), object! { "enum" => names })]).collect();
        Schema::from_json_schema(&object! { "type" => "object", "properties" => Value::Object(properties) })
            .unwrap()
    };
    assert_eq!(inclusion(&wide(3000), &wide(3001), Objects::AsParsed), Verdict::Yes);
    assert_eq!(inclusion(&wide(3001), &wide(3000), Objects::AsParsed).as_str(), "no");
}

#[test]
fn a_hard_puzzle_stops_at_the_step_limit() {
    // Thirteen keys, each with one of twelve values, and no two alike.
    let (keys, holes) = (13, 12);
    let at = |key: usize, hole: usize| (format!("k{key}"), object! { "const" => hole });
    let clashes = (0..keys)
        .flat_map(|one| (0..one).flat_map(move |other| (0..holes).map(move |hole| (one, other, hole))));
    let rules = clashes.map(|(one, other, hole)| {
        object! { "not" => object! { "properties" => Value::Object([at(one, hole), at(other, hole)].into_iter().collect()) } }
    });
    let puzzle = object! {
        "type" => "object",
        "required" => (0..keys).map(|key| format!("k{key}")).collect::<Value>(),
        "additionalProperties" => object! { "enum" => (0..holes).collect::<Value>() },
        "allOf" => rules.collect::<Value>(),
    };
    assert_eq!(satisfiable(&Schema::from_json_schema(&puzzle).unwrap(), Objects::Exact), None);
}
