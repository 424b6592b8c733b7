//! Schemas and values for the properties that `parse` judges. The gate's tests use this file too.
//!
//! They are drawn over a few keys, so that subschemas often declare keys for the same object: through
//! overlapping `patternProperties`, up to eight conditions or branches, `contains` and `unevaluated*`.
//! Definitions add converting keywords, defaults and policies.

use callpact::document::{Document, Syntax};
use callpact::json::Object;
use callpact::repair::RepairCode;
use callpact::{ParseOptions, Schema, Value, object};
use callpact_analysis::sample::{MutationKind, mutations, samples_up_to};
use callpact_testkit::seeded;
use proptest::prelude::Rng;
use proptest::test_runner::{TestRng, TestRunner};

const KEYS: [&str; 6] = ["a", "b", "c", "x1", "xa", "ya"];
const PATTERNS: [&str; 6] = ["^x", "a$", "^xa", "1", "^[xy]", "^y"];
const LEAVES: [&str; 6] = ["{}", "{}", "{}", "{type: integer}", "{const: 1}", "{type: object}"];
const SCALARS: [&str; 4] = ["1", "1", "2", "a"];
const TEXTS: [&str; 9] = ["a", "A", "' a'", "''", "' '", "'7'", "'12'", "'1.5'", "3"];
const KEYWORDS: [&str; 12] = [
    "string",
    "'string > 0'",
    "'string <= 1'",
    "number",
    "string.trim",
    "string.lower",
    "string.integer.parse",
    "string.numeric.parse",
    "[string.trim, '|>', 'string > 0']",
    "[string.upper, '|>', \"'A'\"]",
    "[string.integer.parse, '|>', 'number < 9']",
    "[string.numeric.parse, '|>', 'number < 20']",
];

pub(crate) struct Draw(TestRng);

impl Draw {
    pub(crate) fn new() -> Self {
        Self(TestRunner::new(seeded(0)).new_rng())
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())].clone()
    }

    fn members(&mut self, keys: &[&str], count: usize, mut member: impl FnMut(&mut Self) -> Value) -> Object {
        (0..count).map(|_| (self.pick(keys), member(self))).collect()
    }

    /// Mostly two, and now and then five to eight.
    fn several(&mut self, mut item: impl FnMut(&mut Self) -> Value) -> Value {
        let count = if self.below(3) == 0 { 5 + self.below(4) } else { 2 };
        (0..count).map(|_| item(self)).collect()
    }

    fn test(&mut self) -> Value {
        match self.below(3) {
            0 => object! { "properties" => object! { self.pick(&KEYS) => object! { "const" => 1 } } },
            _ => object! { "required" => vec![self.pick(&KEYS)] },
        }
    }

    fn member(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 1 } else { 8 }) {
            0..2 => value(self.pick(&LEAVES)),
            2 => self.array(depth - 1),
            3 => self.schema(depth - 1),
            _ => self.object(depth - 1),
        }
    }

    fn array(&mut self, depth: usize) -> Value {
        let mut rules =
            self.members(&["items", "items", "contains", "unevaluatedItems"], 2, |it| it.object(depth));
        if self.below(4) == 0 {
            rules.insert("prefixItems", vec![self.object(depth)].into());
        }
        rules.into()
    }

    /// An object's own rules, with no subschemas for the same value.
    fn object(&mut self, depth: usize) -> Value {
        let mut rules = Object::new();
        let count = self.below(3);
        // One key is drawn most often, so that subschemas meet there.
        rules.insert(
            "properties",
            self.members(&["a", "a", "a", "b", "c", "xa"], count, |it| it.member(depth)).into(),
        );
        match self.below(24) {
            0..4 => rules.insert("required", vec![self.pick(&KEYS)].into()),
            4..8 => {
                let count = self.pick(&[1, 2, 2, 3, 9]);
                rules
                    .insert("patternProperties", self.members(&PATTERNS, count, |it| it.member(depth)).into())
            }
            8 => rules.insert("additionalProperties", (self.below(2) == 0).into()),
            9 => rules.insert("additionalProperties", self.member(depth)),
            10 => rules.insert("minProperties", (1 + self.below(2)).into()),
            11 => rules.insert("unevaluatedProperties", self.member(depth)),
            _ => None,
        };
        rules.into()
    }

    fn subschema(&mut self, depth: usize) -> Value {
        match self.below(24) {
            0..2 => self.test(),
            2 => object! { "anyOf" => vec![self.object(depth), self.object(depth)] },
            3 => object! { "if" => self.test(), "then" => self.object(depth) },
            _ => self.object(depth),
        }
    }

    fn schema(&mut self, depth: usize) -> Value {
        let Value::Object(mut rules) = self.object(depth) else { unreachable!() };
        for _ in 0..=self.below(2) {
            let (keyword, subschemas) = match self.below(12) {
                0..3 => {
                    ("allOf", self.several(|it| object! { "if" => it.test(), "then" => it.subschema(depth) }))
                }
                3 => {
                    let (then, otherwise) = (self.subschema(depth), self.subschema(depth));
                    (
                        "allOf",
                        vec![object! { "if" => self.test(), "then" => then, "else" => otherwise }].into(),
                    )
                }
                4 => ("allOf", vec![self.subschema(depth), self.subschema(depth)].into()),
                5..8 => ("anyOf", self.several(|it| it.subschema(depth))),
                8 => {
                    ("oneOf", self.several(|it| object! { "allOf" => vec![it.test(), it.subschema(depth)] }))
                }
                9 => ("dependentSchemas", self.members(&KEYS, 5, |it| it.subschema(depth)).into()),
                10 => ("not", object! { "required" => vec![self.pick(&KEYS), self.pick(&KEYS)] }),
                _ => ("unevaluatedProperties", false.into()),
            };
            rules.insert(keyword, subschemas);
        }
        rules.into()
    }

    fn definition(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 1 } else { 8 }) {
            0..3 => value(self.pick(&KEYWORDS)),
            3 => vec![self.definition(depth - 1), "[]".into()].into(),
            4 => {
                vec![self.object_definition(depth - 1), "|".into(), self.object_definition(depth - 1)].into()
            }
            5 => vec![self.object_definition(depth - 1), "...".into(), "string[]".into(), "number".into()]
                .into(),
            _ => self.object_definition(depth - 1),
        }
    }

    fn object_definition(&mut self, depth: usize) -> Value {
        let mut members = Object::new();
        for key in ["a", "b", "c"] {
            match self.below(8) {
                0..3 => members.insert(format!("{key}?"), self.definition(depth)),
                3 => members.insert(key, self.definition(depth)),
                4 => members.insert(key, vec![value("string.trim"), "=".into(), " a".into()].into()),
                _ => None,
            };
        }
        if self.below(4) == 0 {
            members.insert("+", self.pick(&["delete", "ignore", "reject"]).into());
        }
        members.into()
    }

    /// A JSON Schema or, one time in three, a file with a definition.
    pub(crate) fn file(&mut self) -> Value {
        if self.below(3) == 0 {
            object! { "def" => self.object_definition(2) }
        } else {
            self.schema(2)
        }
    }

    /// `file` with one part of it left out or replaced. Two unrelated schemas seldom include each other.
    pub(crate) fn edited(&mut self, file: &Value) -> Value {
        let edits = mutations(file).into_iter().filter(|it| it.kind == MutationKind::MissingKey);
        let edits: Vec<_> = edits.filter(|it| it.path.len() > 1).collect();
        if edits.is_empty() {
            return file.clone();
        }
        let edit = self.pick(&edits);
        if self.below(2) == 0 {
            return edit.value;
        }
        let mut edited = file.clone();
        let part = if file.get("def").is_some() { self.definition(0) } else { self.member(1) };
        *edited.at_mut(&edit.path).unwrap() = part;
        edited
    }

    fn value(&mut self, scalars: &[&str], depth: usize) -> Value {
        match self.below(if depth == 0 { 1 } else { 8 }) {
            0..3 => value(self.pick(scalars)),
            3 => (0..=self.below(2)).map(|_| self.object_value(scalars, depth - 1)).collect(),
            _ => self.object_value(scalars, depth - 1),
        }
    }

    fn object_value(&mut self, scalars: &[&str], depth: usize) -> Value {
        let count = self.pick(&[0, 1, 1, 2, 2, 3, 4]);
        self.members(&[&KEYS[..], &["a", "a", "b"]].concat(), count, |it| it.value(scalars, depth)).into()
    }

    /// Values drawn with no help from the solver, then its samples, merged in pairs to meet several conditions.
    pub(crate) fn values(&mut self, file: &Value, schema: &Schema) -> Vec<Value> {
        let scalars = if file.get("def").is_some() { &TEXTS[..] } else { &SCALARS };
        let mut values: Vec<_> = (0..60).map(|_| self.object_value(scalars, 2)).collect();
        let samples = samples_up_to(schema, 16);
        for sample in &samples {
            let other = if self.below(2) == 0 { self.pick(&samples) } else { self.object_value(scalars, 2) };
            values.extend([merged(sample, &other), sample.clone()]);
        }
        values
    }
}

fn merged(one: &Value, other: &Value) -> Value {
    let (Value::Object(members), Value::Object(more)) = (one, other) else { return one.clone() };
    let mut all = more.clone();
    for (key, member) in members.iter() {
        all.insert(key, more.get(key).map_or_else(|| member.clone(), |it| merged(member, it)));
    }
    all.into()
}

/// Definitions refuse some unions of conversions, which are then not tried.
pub(crate) fn built(file: &Value) -> Option<Schema> {
    match file.get("def") {
        Some(definition) => Schema::define(definition).ok(),
        None => Schema::from_json_schema(file).ok(),
    }
}

/// Whether `parse` takes the value, and at most fills its defaults.
pub(crate) fn fits(schema: &Schema, value: &Value) -> bool {
    let parsed = schema.parse_value(value.clone(), &ParseOptions::default());
    parsed.is_ok_and(|it| it.repairs().iter().all(|repair| repair.code == RepairCode::Default))
}

fn value(yaml: &str) -> Value {
    Document::read(yaml.as_bytes(), Syntax::Yaml).unwrap().into_value()
}
