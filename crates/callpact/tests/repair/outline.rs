//! `parse` skips the clean parts of a text. That must give exactly what reading all of it gives.

use callpact::{Outcome, ParseOptions, Schema, Unknown, Value};
use callpact_testkit::{case_lines, generate, public_data, read, seeded};
use proptest::prelude::*;

use crate::support::{import, json, options, schema};

/// Pieces that the rules for text act on.
const PIECES: &[&str] = &[
    ",",
    "\"",
    "'",
    "\n",
    "\\n",
    "\\\\",
    "\\d",
    "\\\"",
    " ",
    "}",
    "]",
    "{",
    "[",
    "(",
    "s",
    "0",
    "，",
    "“",
    "// 2\n",
    "/* a note */",
    "null",
    "</think>",
    "\"a\":1,",
];

/// Text before and after a value.
const SURROUNDINGS: &[(&str, &str)] = &[
    ("```json\n", "\n```"),
    ("Here is the call:\n", "\nLet me know if you need more."),
    ("Sure. I chose ", " for you."),
    ("<think>{\"a\": [1]}</think>\n", ""),
    ("{\"a\": [1]} </think>", "\n"),
    ("<args>", "</args>"),
    ("\u{feff}", "}"),
    ("", "\nname: row"),
    ("", "\nThis sets the second description."),
    ("{} ", ""),
    ("", " [1]"),
    ("", ", \"more\": 1}"),
];

const LONG: &str = "a text that is long enough to be skipped, and ends with a colon:";

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound.max(1)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

/// Makes one of the slips that models make, somewhere in `value`. `keys` are names that the schema may know.
fn slip(value: &mut Value, keys: &[String], dice: &mut Dice) {
    let roll = dice.below(24);
    match value {
        Value::Array(items) if !items.is_empty() && roll > 3 => {
            let position = dice.below(items.len());
            slip(&mut items[position], keys, dice);
        }
        Value::Object(members) if !members.is_empty() && roll > 3 => {
            let (key, member) = dice.pick(members.entries());
            if roll > 11 {
                return slip(members.get_mut(&key).unwrap(), keys, dice);
            }
            let names = [key.to_uppercase().into(), format!("{key}s"), format!("{key}.{}", dice.pick(keys))];
            let others =
                ["reason".into(), "note".into(), "best regards".into(), "zzz".into(), dice.pick(keys)];
            if roll < 7 {
                members.remove(&key);
            }
            let new = dice.pick(&[member.clone(), member, Value::Null, "".into(), LONG.into(), 1.into()]);
            members.insert(dice.pick(&[&names[..], &others].concat()), new);
        }
        Value::Array(items) if roll == 0 && !items.is_empty() => *value = items.swap_remove(0),
        Value::Object(_) if roll == 0 => *value = callpact::object! { "args" => value.clone() },
        Value::String(text) if roll % 4 > 1 => *value = text.to_uppercase().into(),
        _ if roll % 4 == 1 => *value = dice.pick(&[Value::Null, "".into(), "null".into(), 1.into()]),
        _ => *value = value.to_string().into(),
    }
}

fn keys_of(value: &Value, keys: &mut Vec<String>) {
    for (key, member) in value.as_object().iter().flat_map(|members| members.iter()) {
        keys.push(key.into());
        keys_of(member, keys);
    }
    for item in value.as_array().unwrap_or_default() {
        keys_of(item, keys);
    }
}

fn damage(text: &mut String, dice: &mut Dice) {
    let marks: Vec<_> = text.match_indices(['"', ',', '}', ']', '{']).map(|(at, _)| at).collect();
    let at = if marks.is_empty() { 0 } else { dice.pick(&marks) };
    match dice.below(12) {
        0..4 => {
            let (before, after) = dice.pick(SURROUNDINGS);
            *text = format!("{before}{text}{after}");
        }
        4 => text.truncate(at),
        5 => text.replace_range(at.., &text[at..].replacen('"', "'", 2)),
        6 => text.replace_range(at.., &text[at..].replacen(['}', ']'], ",}", 1)),
        7 => text.replace_range(at.., &text[at..].replacen(']', ",]", 1)),
        _ => text.insert_str(text.ceil_char_boundary(at + dice.below(2)), dice.pick(PIECES)),
    }
}

/// Compares the two ways, and counts the repaired values that were accepted without a tree.
struct Comparison {
    dice: Dice,
    without_tree: usize,
}

impl Comparison {
    fn new(seed: u64) -> Self {
        Self { dice: Dice(seed), without_tree: 0 }
    }

    fn text(&mut self, schema: &Schema, text: &str, options: &ParseOptions) {
        let quick = schema.parse_with(text, options);
        let is_repaired_text = |it: &callpact::Accepted| it.has_repairs() && it.text().is_some();
        self.without_tree += usize::from(quick.as_ref().is_ok_and(is_repaired_text));
        // Text shows the order of keys and the digits of numbers, which equality of values does not.
        let shown = |outcome: Outcome| outcome.map(|it| (it.source().is_some(), it.to_json().to_string()));
        let thorough = schema.parse_thoroughly(text, options);
        assert_eq!(shown(quick), shown(thorough), "{text}\n{options:?}");
    }

    /// Compares `count` damaged forms of `value`.
    fn damaged(&mut self, schema: &Schema, value: &Value, count: usize) {
        let mut keys = vec!["id".to_owned()];
        keys_of(value, &mut keys);
        for _ in 0..count {
            let (mut value, dice) = (value.clone(), &mut self.dice);
            let (slips, damages) = dice.pick(&[(1, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2), (2, 2)]);
            for _ in 0..slips {
                slip(&mut value, &keys, dice);
            }
            let mut text = if dice.below(3) == 0 { format!("{value:#}") } else { value.to_string() };
            for _ in 0..damages {
                damage(&mut text, dice);
            }
            let others = [Unknown::Drop, Unknown::Keep, Unknown::Reject, Unknown::Forward];
            let options = ParseOptions {
                unknown: others.get(dice.below(12)).copied().unwrap_or_default(),
                destructive: dice.below(8) == 0,
                defaults: dice.below(8) == 0,
                tool: (dice.below(3) == 0).then(|| "save".into()),
                ..Default::default()
            };
            self.text(schema, &text, &options);
        }
    }

    /// Compares the text under `key` of each line, and damaged forms of its value.
    fn lines(&mut self, lines: impl Iterator<Item = impl AsRef<str>>, key: &str, count: usize) {
        for case in lines.map(|line| json(line.as_ref())) {
            let (schema, options) = (compiled(import(&case["schema"])), options(&case["options"]));
            let text = case[key].as_str().map_or_else(|| case[key].to_string(), String::from);
            self.text(&schema, &text, &options);
            if let Ok(accepted) = schema.parse_with(&text, &options) {
                self.damaged(&schema, accepted.value(), count);
            }
        }
    }
}

/// The schema, once it has been used often enough to have its single pass.
fn compiled(schema: Schema) -> Schema {
    for _ in 0..3 {
        _ = schema.parse("{}");
    }
    schema
}

#[test]
fn the_case_files_are_read_alike() {
    let mut comparison = Comparison::new(1);
    for file in ["parsing.jsonl", "parsing-rules.jsonl", "parsing-text.jsonl", "guesses.jsonl"] {
        comparison.lines(case_lines(file).iter(), "input", 30);
    }
    comparison.lines(case_lines("small-model-outputs.jsonl").iter(), "text", 30);
    assert!(comparison.without_tree > 1000, "{}", comparison.without_tree);
}

#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn real_calls_are_read_alike() {
    let mut comparison = Comparison::new(2);
    comparison.lines(read(public_data("real/calls/raw-outputs.jsonl")).lines(), "text", 20);
    for record in read(public_data("real/calls/calls.jsonl")).lines().map(json) {
        let schema = compiled(import(&record["schema"]));
        for test in record["tests"].as_array().unwrap() {
            comparison.damaged(&schema, &test["data"], 10);
        }
    }
    assert!(comparison.without_tree > 1000, "{}", comparison.without_tree);
}

#[test]
fn large_damaged_calls_are_read_alike() {
    let imported = schema(
        r##"{"type": "object", "required": ["rows"], "properties": {
            "description": {"type": "string"}, "name": {"type": "string", "default": "x"},
            "rows": {"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/row"}}, {"type": "null"}]},
            "grid": {"type": "array", "items": {"type": "array", "items": {"type": "number"}}},
            "by_name": {"type": "object", "additionalProperties": {"$ref": "#/$defs/row"}},
            "pair": {"type": "array", "prefixItems": [{"$ref": "#/$defs/row"}, {"type": "integer"}]},
            "step": {"oneOf": [
                {"properties": {"op": {"const": "add"}, "row": {"$ref": "#/$defs/row"}}, "required": ["op"]},
                {"properties": {"op": {"const": "drop"}, "id": {"type": "integer"}}, "required": ["op"]}]},
            "free": {}},
        "$defs": {"row": {"type": "object", "required": ["id"], "properties": {
            "id": {"type": "integer"}, "name": {"type": "string"}, "kind": {"enum": ["open", "in_work"]},
            "tags": {"type": "array", "items": {"type": "string"}, "uniqueItems": true},
            "rows": {"type": "array", "items": {"$ref": "#/$defs/row"}}}}}}"##,
    );
    let defined = Schema::define(&json(
        r#"{
        "description?": "string", "name": "string = 'x'", "rows": "object[]", "grid?": "number[][]",
        "by_name?": { "[string]": { "id": "number", "kind": "'open' | 'in_work' = 'open'", "+": "ignore" } },
        "pair?": "unknown[]", "step?": { "op": "string", "row": "object", "count": "number = 1" }, "free?": "unknown"
    }"#,
    ));
    let mut comparison = Comparison::new(3);
    for (schema, description) in [
        (imported.clone(), LONG),
        (imported, "two\nlines, as long as a skipped string"),
        (defined.unwrap(), LONG),
    ] {
        let row = format!(
            r#"{{"id":1,"name":"{LONG}","kind":"open","tags":["a","b"],"rows":[{{"id":2}},{{"id":3}}]}}"#
        );
        let value = json(&format!(
            r#"{{"rows":[{row},{{"id":4,"name":"row"}},{row}],"grid":[[1,2.50],[3],[]],"by_name":{{"a":{row}}},
            "pair":[{row},5],"step":{{"op":"add","row":{row}}},"free":[{{"a":[0]}}],"description":{}}}"#,
            Value::from(description),
        ));
        let before = comparison.without_tree;
        comparison.damaged(&compiled(schema), &value, 6000);
        assert!(
            comparison.without_tree > before + 1000,
            "{description}: {}",
            comparison.without_tree - before
        );
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn generated_schemas_read_alike((source, values) in generate::schema_with_values(6), seed: u64) {
        let (schema, mut comparison) = (compiled(import(&json(&source.to_string()))), Comparison::new(seed));
        for value in &values {
            comparison.damaged(&schema, &json(&value.to_string()), 12);
        }
    }
}
