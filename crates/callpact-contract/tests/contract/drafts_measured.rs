//! Drafts for real and for drawn changes, judged by values and not by the drafter's reasons.

use callpact::json::Object;
use callpact::{ParseOptions, Schema, Value, object};
use callpact_analysis::diff::{Diff, Objects};
use callpact_analysis::sample::samples;
use callpact_contract::contract::Contract;
use callpact_testkit::seeded;
use proptest::prelude::Rng;
use proptest::test_runner::{TestRng, TestRunner};

use crate::drafts::drafted;
use crate::support::{contract, json};

fn contract_text(old: &Value, new: &Value) -> String {
    format!("contract: c\nversions:\n  1:\n    schema: {old}\n  2:\n    schema: {new}\n")
}

/// Every scalar in `value`, as text in lower case.
fn scalars(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(scalars).collect(),
        Value::Object(members) => members.values().flat_map(scalars).collect(),
        Value::String(text) => vec![text.as_str().to_lowercase()],
        other => vec![other.to_string()],
    }
}

/// Whether `whole` is `part`, but perhaps for more keys, such as an object that a move has made.
fn is_within(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => {
            part.iter().all(|(key, member)| whole.get(key).is_some_and(|other| is_within(member, other)))
        }
        (Value::Array(part), Value::Array(whole)) => {
            part.len() == whole.len() && part.iter().zip(whole).all(|(item, other)| is_within(item, other))
        }
        _ => part == whole,
    }
}

/// Why `value` does not arrive whole in version 2, if it does not.
fn loss(contract: &Contract, value: &Value) -> Option<String> {
    let migrated = match contract.migrate(value.clone(), Some(1), 2) {
        Ok(migrated) => migrated,
        Err(failure) => return Some(failure.to_string()),
    };
    // What `parse` drops is what no reader of the new version would see.
    let read = contract.read(&migrated.to_string(), Some(2), &ParseOptions::default()).ok();
    let mut arrived = read.map_or(Vec::new(), |reading| scalars(&reading.value));
    for scalar in scalars(value) {
        let Some(position) = arrived.iter().position(|it| *it == scalar) else {
            return Some(format!("{scalar} is not in {migrated}"));
        };
        arrived.swap_remove(position);
    }
    let back = contract.migrate(migrated, Some(2), 1);
    (!back.as_ref().is_ok_and(|back| is_within(value, back))).then(|| format!("it comes back as {back:?}"))
}

#[test]
fn the_oracle_sees_a_loss() {
    let lossy = |new: &str, step: &str| {
        let text = crate::support::two("{a: \"'x' | 'y'\", zip: string}", new, step);
        loss(&contract(&text), &json(r#"{"a":"x","zip":"007"}"#)).is_some()
    };
    assert!(!lossy("{b: string, zip: string}", "move: {from: /a, to: /b}"));
    assert!(lossy("{zip: string}", "drop: {at: /a, restore: x}"));
    assert!(lossy("{a: string, zip: number}", "convert: {at: /zip, to: integer}"));
    assert!(lossy("{a: string, zip: string}", "map: {at: /a, pairs: [[x, y], [y, x]]}"));
}

#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn no_draft_for_a_real_change_passes_and_loses_a_value() {
    let (mut total, mut with_holes, mut steps, mut holes, mut values) = (0, 0, 0, 0, 0);
    for line in callpact_testkit::read(callpact_testkit::public_data("real/history/pairs.jsonl")).lines() {
        let pair = json(line);
        let [old, new] = ["old", "new"].map(|side| Schema::from_json_schema(&pair[side]).unwrap());
        if !Diff::between(&old, &new, Objects::AsParsed).is_breaking() {
            continue;
        }
        let (draft, written) = drafted(&contract_text(&pair["old"], &pair["new"]));
        println!("# {}: {}\n{draft}", pair["id"], draft.totality.as_str());
        (steps, holes) = (steps + draft.steps.len() - draft.holes.len(), holes + draft.holes.len());
        if !draft.passes() {
            assert!(!draft.holes.is_empty(), "{}", pair["id"]);
            with_holes += 1;
            continue;
        }
        assert_eq!(draft.totality.as_str(), "total", "{}", pair["id"]);
        total += 1;
        let finished = contract(&written);
        for value in samples(&old) {
            assert_eq!(loss(&finished, &value), None, "{}: {value}", pair["id"]);
            values += 1;
        }
    }
    println!(
        "{total} total, {with_holes} with holes; {steps} steps, {holes} holes; {values} values arrived whole"
    );
    assert_eq!((total, with_holes), (9, 56), "docs/performance.md gives these figures");
    assert!(values > total);
}

/// A part of a value in both versions, with one value and what it must become.
struct Change {
    schemas: [Value; 2],
    values: [Value; 2],
}

/// Draws changes whose meaning is known, since each is made together with its values.
struct ChangeDraw {
    random: TestRng,
    names: usize,
    /// Whether some change so far is one that the schemas do not explain.
    needs_a_person: bool,
}

/// The keys of an object in one version.
#[derive(Default)]
struct Members {
    schemas: Object,
    required: Vec<String>,
    values: Object,
}

impl Members {
    fn put(&mut self, key: String, schema: Value, value: Option<Value>, is_required: bool) {
        self.schemas.insert(key.as_str(), schema);
        self.values.extend(value.map(|value| (key.as_str(), value)));
        self.required.extend(is_required.then_some(key));
    }
}

fn object_of(properties: Value, required: Vec<String>) -> Value {
    object! { "type" => "object", "properties" => properties, "required" => required }
}

fn list_of(item: Value) -> Value {
    object! { "type" => "array", "items" => item }
}

impl ChangeDraw {
    fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    fn scalar(&mut self) -> Change {
        const CERTAIN: &str = r#"[
            [{"type":"string"}, {"type":"string"}, "text", "text"],
            [{"type":"number"}, {"type":["number","null"]}, 1.50, 1.50],
            [{"type":"integer"}, {"type":"string"}, -70, "-70"],
            [{"enum":["low","very_high"]}, {"enum":["VeryHigh","Low"]}, "very_high", "VeryHigh"],
            [{"type":"boolean"}, {"type":"array","items":{"type":"boolean"}}, true, [true]],
            [{"type":"object","properties":{"value":{"type":"integer"}},"required":["value"]}, {"type":"integer"}, {"value":3}, 3]
        ]"#;
        const OPEN: &str = r#"[
            [{"type":"string","pattern":"^[0-9]+$"}, {"type":"integer"}, "007", null],
            [{"type":"number"}, {"type":"integer"}, 1.5, null],
            [{"enum":["low","high"]}, {"enum":[1,2]}, "low", null],
            [{"type":"array","items":{"type":"string"}}, {"type":"string"}, ["a","b"], null]
        ]"#;
        let is_open = self.below(16) == 0;
        self.needs_a_person |= is_open;
        let rows = json(if is_open { OPEN } else { CERTAIN });
        let row = &rows[self.below(rows.as_array().unwrap().len())];
        Change { schemas: [row[0].clone(), row[1].clone()], values: [row[2].clone(), row[3].clone()] }
    }

    fn any(&mut self, depth: usize) -> Change {
        match self.below(if depth == 0 { 1 } else { 4 }) {
            0 | 1 => self.scalar(),
            2 => self.object(depth - 1),
            _ => {
                let Change { schemas, values } = self.object(depth - 1);
                Change { schemas: schemas.map(list_of), values: values.map(|it| vec![it.clone(), it].into()) }
            }
        }
    }

    fn object(&mut self, depth: usize) -> Change {
        let mut sides = [Members::default(), Members::default()];
        for _ in 0..=self.below(3) {
            self.names += 1;
            let name = format!("k{}x", self.names);
            let Change { mut schemas, mut values } = self.any(depth);
            let mut is_required = self.below(2) == 0;
            let keys = match self.below(24) {
                0 => [format!("min_{name}"), format!("max_{name}")],
                1 => [format!("{name}_s"), format!("{name}_ms")],
                2..8 => [format!("{name}Total"), format!("{name}_total")],
                way @ 8..14 => {
                    let (nested, mut keys) = (way % 2, [format!("{name}_part"), format!("{name}_part")]);
                    schemas[nested] =
                        object_of(object! { "part" => schemas[nested].clone() }, vec!["part".into()]);
                    values[nested] = object! { "part" => values[nested].clone() };
                    (keys[nested], is_required) = (name, true);
                    keys
                }
                _ => [name.clone(), name],
            };
            self.needs_a_person |= keys[0].starts_with("min_") || keys[0].ends_with("_s");
            let is_present = is_required || self.below(4) > 0;
            for (((side, key), schema), value) in sides.iter_mut().zip(keys).zip(schemas).zip(values) {
                side.put(key, schema, is_present.then_some(value), is_required);
            }
        }
        let [old, new] = sides.map(|it| (object_of(it.schemas.into(), it.required), Value::from(it.values)));
        Change { schemas: [old.0, new.0], values: [old.1, new.1] }
    }
}

#[test]
fn a_draft_does_what_was_meant_or_has_a_hole() {
    const CASES: usize = 60;
    let random = TestRunner::new(seeded(1)).new_rng();
    let (mut draw, mut passed) = (ChangeDraw { random, names: 0, needs_a_person: false }, 0);
    for _ in 0..CASES {
        draw.needs_a_person = false;
        let Change { schemas: [old, new], values: [value, meant] } = draw.object(2);
        let (draft, written) = drafted(&contract_text(&old, &new));
        assert_eq!(draft.passes(), !draw.needs_a_person, "{written}");
        let migrated = contract(&written).migrate(value, Some(1), 2).ok();
        assert_eq!(migrated, draft.passes().then_some(meant), "{written}");
        passed += usize::from(draft.passes());
    }
    assert!((CASES / 5..CASES * 9 / 10).contains(&passed), "{passed} of {CASES} passed");
}
