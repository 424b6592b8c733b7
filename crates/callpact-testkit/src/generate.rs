//! Generated JSON Schemas (2020-12) and values, from few enough names that they often meet.

use proptest::prelude::{Strategy, any};
use serde_json::{Map, Value, json};

const KEYS: [&str; 6] = ["a", "b", "kind", "x1", "é\n", "a_name_longer_than_one_window"];
const STRINGS: [&str; 9] =
    ["", "a", "b", "ab", "x1", "é", "😀😀", "q\"\\\n", "a string longer than two windows of bytes"];
const NUMBERS: [f64; 10] = [0.0, 1.0, 2.0, 3.0, -1.0, -2.5, 0.5, 1.5, 10.0, 1e15];
const PATTERNS: [&str; 4] = ["^a", "^[a-z]+$", "[0-9]", "^x[0-9]$"];
const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];

/// A schema, which may be recursive through `#/$defs/node`.
pub fn schema() -> impl Strategy<Value = Value> {
    any::<u64>().prop_map(|seed| Dice::new(seed).root())
}

/// Any small value.
pub fn value() -> impl Strategy<Value = Value> {
    any::<u64>().prop_map(|seed| Dice::new(seed).value(3))
}

/// A schema with `count` values that fit it or nearly do.
pub fn schema_with_values(count: usize) -> impl Strategy<Value = (Value, Vec<Value>)> {
    any::<u64>().prop_map(move |seed| {
        let mut dice = Dice::new(seed);
        let schema = dice.root();
        let values = (0..count).map(|_| dice.near(&schema, &schema, 5)).collect();
        (schema, values)
    })
}

/// `value` as JSON text in one of its many spellings: spaces, escapes, key order and forms of numbers.
pub fn spell(value: &Value, seed: u64) -> String {
    let mut text = String::new();
    Dice::new(seed).spell(value, &mut text);
    text
}

/// A small generator of its own, as nested strategies are slow in a debug build.
struct Dice(u64);

impl Dice {
    fn new(seed: u64) -> Self {
        Self(seed)
    }

    fn below(&mut self, sides: usize) -> usize {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f);
        (self.0 >> 33) as usize % sides
    }

    fn one_in(&mut self, sides: usize) -> bool {
        self.below(sides) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn up_to<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(most + 1)).map(|_| make(self)).collect()
    }

    fn keys(&mut self) -> Vec<&'static str> {
        KEYS.into_iter().filter(|_| self.one_in(3)).collect()
    }

    fn number(&mut self) -> Value {
        let number = self.pick(&NUMBERS);
        if number.fract() == 0.0 { json!(number as i64) } else { json!(number) }
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 6 } else { 9 }) {
            0 => Value::Null,
            1 => self.one_in(2).into(),
            2 | 3 => self.number(),
            4 | 5 => self.pick(&STRINGS).into(),
            6 => self.up_to(3, |dice| dice.value(depth - 1)).into(),
            _ => self.keys().into_iter().map(|key| (key, self.value(depth - 1))).collect(),
        }
    }

    fn root(&mut self) -> Value {
        let mut root = if self.one_in(2) { self.object(3) } else { self.schema(3) };
        if root.to_string().contains("$ref") {
            // With no logic of its own, the node cannot refer to itself in place.
            let mut node = self.object(0);
            node["properties"]["b"] = self.schema(2);
            root = json!({ "allOf": [root], "$defs": { "node": node } });
        }
        root
    }

    fn schema(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 9 } else { 20 }) {
            0 => self.pick(&[json!(true), json!({}), json!(true), json!(false)]),
            1 => json!({ "type": self.pick(&TYPES) }),
            2 => json!({ "type": [self.pick(&TYPES[1..]), "null"] }),
            3 => json!({ "enum": [self.pick(&STRINGS[..4]), self.pick(&STRINGS[4..]), self.number()] }),
            4 => json!({ "const": self.value(1) }),
            5 | 6 => {
                let kind = self.pick(&["integer", "number"]);
                self.with(
                    kind,
                    &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
                    0,
                )
            }
            7 => self.with("string", &["minLength", "maxLength", "pattern"], 0),
            8 => json!({ "$ref": "#/$defs/node" }),
            9 | 10 => {
                let keywords =
                    ["items", "items", "items", "prefixItems", "minItems", "maxItems", "uniqueItems"];
                self.with("array", &keywords, depth - 1)
            }
            11..=13 => self.object(depth - 1),
            14 | 15 => json!({ self.pick(&["anyOf", "oneOf", "allOf"]): self.branches(depth - 1) }),
            16 | 17 => self.tagged(depth - 1),
            18 => {
                json!({ "if": self.schema(depth - 1), "then": self.schema(depth - 1), "else": self.schema(0) })
            }
            _ => {
                let keywords = ["not", "contains", "unevaluatedItems", "anyOf", "allOf", "items"];
                let kind = self.pick(&TYPES);
                self.with(kind, &keywords, depth - 1)
            }
        }
    }

    fn branches(&mut self, depth: usize) -> Vec<Value> {
        (0..=self.below(3)).map(|_| self.schema(depth)).collect()
    }

    fn object(&mut self, depth: usize) -> Value {
        let rare =
            ["patternProperties", "propertyNames", "minProperties", "maxProperties", "dependentRequired"];
        let logic = ["anyOf", "oneOf", "allOf", "unevaluatedProperties"];
        let mut object = match self.below(8) {
            0 => self.with("object", &rare, 0),
            1 if depth > 0 => self.with("object", &logic, depth - 1),
            _ => json!({ "type": "object" }),
        };
        let keys = self.keys();
        object["properties"] = keys.iter().map(|&key| (key, self.schema(depth))).collect();
        let required = KEYS.into_iter().filter(|key| self.one_in(if keys.contains(key) { 2 } else { 40 }));
        object["required"] = required.collect();
        match self.below(6) {
            0 | 1 => object["additionalProperties"] = false.into(),
            2 => object["additionalProperties"] = self.schema(0),
            _ => {}
        }
        object
    }

    fn tagged(&mut self, depth: usize) -> Value {
        let branches: Vec<_> = (0..2 + self.below(2))
            .map(|_| {
                let mut branch = self.object(depth);
                branch["properties"]["kind"] = json!({ "const": self.pick(&STRINGS) });
                if !self.one_in(6) {
                    branch["required"] = json!(["kind"]);
                }
                branch
            })
            .collect();
        json!({ self.pick(&["anyOf", "oneOf"]): branches })
    }

    /// A schema of `kind`, usually stated, with some of `keywords`.
    fn with(&mut self, kind: &str, keywords: &[&str], depth: usize) -> Value {
        let mut schema = if self.one_in(6) { json!({}) } else { json!({ "type": kind }) };
        for &keyword in keywords {
            if self.one_in(3) {
                schema[keyword] = self.argument(keyword, depth);
            }
        }
        schema
    }

    fn argument(&mut self, keyword: &str, depth: usize) -> Value {
        match keyword {
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => self.number(),
            "multipleOf" => self.pick(&[json!(2), json!(0.5), json!(1)]),
            "pattern" => self.pick(&PATTERNS).into(),
            "uniqueItems" => true.into(),
            "prefixItems" | "anyOf" | "oneOf" | "allOf" => self.branches(depth).into(),
            "patternProperties" => json!({ self.pick(&PATTERNS): self.schema(depth) }),
            "propertyNames" => json!({ "maxLength": 2 + self.below(3) }),
            "dependentRequired" => json!({ self.pick(&KEYS): self.keys() }),
            _ if keyword.starts_with("min") || keyword.starts_with("max") => self.below(4).into(),
            _ => self.schema(depth),
        }
    }

    /// A value that follows the outline of `schema`, with a slip now and then.
    fn near(&mut self, root: &Value, schema: &Value, depth: usize) -> Value {
        if depth == 0 || self.one_in(14) {
            return self.value(depth.min(2));
        }
        let list = |keyword| schema[keyword].as_array().map(Vec::as_slice);
        let inner = list("anyOf").or(list("oneOf")).or(list("allOf"));
        if let Some(inner) = inner.filter(|_| schema.get("properties").is_none() || self.one_in(2)) {
            let branch = self.below(inner.len());
            return self.near(root, &inner[branch], depth);
        }
        if let Some(inner) = schema.get("$ref").map(|_| &root["$defs"]["node"]).or(schema.get("if")) {
            return self.near(root, inner, depth - 1);
        }
        if let Some(literal) = schema.get("const").cloned().or_else(|| Some(self.pick(list("enum")?))) {
            return literal;
        }
        let kind = list("type").map_or_else(|| schema["type"].clone(), |kinds| self.pick(kinds));
        match kind.as_str() {
            Some("null") => Value::Null,
            Some("boolean") => self.one_in(2).into(),
            Some("integer" | "number") => self.number(),
            Some("string") => self.pick(&STRINGS).into(),
            Some("array") => (0..self.below(4))
                .map(|at| {
                    self.near(root, schema["prefixItems"].get(at).unwrap_or(&schema["items"]), depth - 1)
                })
                .collect(),
            Some("object") => self.near_object(root, schema, depth - 1).into(),
            _ => self.value(2),
        }
    }

    fn near_object(&mut self, root: &Value, schema: &Value, depth: usize) -> Map<String, Value> {
        let mut members = Map::new();
        for key in KEYS {
            let required = schema["required"].as_array().is_some_and(|keys| keys.contains(&key.into()));
            let declared = schema["properties"].get(key);
            let present = if required { !self.one_in(20) } else { self.one_in(declared.map_or(16, |_| 2)) };
            if present {
                members.insert(
                    key.into(),
                    self.near(root, declared.unwrap_or(&schema["additionalProperties"]), depth),
                );
            }
        }
        members
    }

    fn space(&mut self, text: &mut String) {
        text.push_str(self.pick(&["", "", "", "", "", " ", "\n  ", "\r\n\t"]));
    }

    fn spell(&mut self, value: &Value, text: &mut String) {
        self.space(text);
        match value {
            Value::String(content) if self.one_in(5) => {
                text.push('"');
                for unit in content.encode_utf16() {
                    text.push_str(&format!("\\u{unit:04x}"));
                }
                text.push('"');
            }
            Value::Number(number) if number.is_i64() && self.one_in(4) => {
                text.push_str(&format!("{number}{}", self.pick(&[".0", "e0", ".00E+0"])));
            }
            Value::Array(items) => {
                self.spell_parts(items.iter().map(|item| (None, item)).collect(), "[]", text)
            }
            Value::Object(members) => {
                let mut parts: Vec<_> = members.iter().map(|(key, value)| (Some(key), value)).collect();
                for at in 1..parts.len() {
                    parts.swap(at, self.below(at + 1));
                }
                self.spell_parts(parts, "{}", text);
            }
            _ => text.push_str(&value.to_string()),
        }
        self.space(text);
    }

    fn spell_parts(&mut self, parts: Vec<(Option<&String>, &Value)>, brackets: &str, text: &mut String) {
        text.push_str(&brackets[..1]);
        for (at, (key, value)) in parts.into_iter().enumerate() {
            text.push_str(if at > 0 { "," } else { "" });
            if let Some(key) = key {
                self.spell(&key.as_str().into(), text);
                text.push(':');
            }
            self.spell(value, text);
        }
        self.space(text);
        text.push_str(&brackets[1..]);
    }
}
