//! That wire forms, `diff` and masking agree with `parse` on which keys an object declares.

use callpact::json::Object;
use callpact::mask::{Mask, is_mask};
use callpact::wire::{LossKind, Target, Wire};
use callpact::{ParseOptions, RepairCode, Schema, Unknown, Value, object};
use callpact_analysis::diff::{Objects, Verdict, as_parsed, inclusion};
use callpact_analysis::sample::samples_up_to;
use callpact_analysis::verify::{Verifier, verify};
use callpact_testkit::seeded;
use proptest::prelude::Rng;
use proptest::test_runner::{TestRng, TestRunner};

use crate::{json, oracle, schema};

const KEYS: [&str; 5] = ["alpha", "beta", "gamma", "x-one", "x-two"];
/// A key that no schema names or matches.
const STRANGER: &str = "stranger";
const PATTERNS: [&str; 3] = ["^x-", "one$", "^beta$"];

/// Draws schemas over a few keys, so that subschemas often speak of the same one.
struct Draw(TestRng);

impl Draw {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    fn key(&mut self) -> &'static str {
        let bound = 1 + self.below(KEYS.len());
        KEYS[self.below(bound)]
    }

    fn member(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 3 } else { 10 }) {
            0 | 1 => object! { "type" => "integer" },
            2 => object! {},
            3 => object! { "$ref" => "#/$defs/node" },
            4 => object! { "type" => "array", "items" => self.schema(depth - 1) },
            5 => self.schema(depth - 1),
            6 => {
                let keyword = ["contains", "unevaluatedItems", "items"][self.below(3)];
                let first = object! { "prefixItems" => vec![Value::from(self.rules(0))] };
                object! { "type" => "array", keyword => self.rules(0), "allOf" => vec![first] }
            }
            _ => self.rules(depth - 1).into(),
        }
    }

    /// An object's own rules.
    fn rules(&mut self, depth: usize) -> Object {
        let count = [0, 1, 1, 2][self.below(4)];
        let properties: Object = (0..count).map(|_| (self.key(), self.member(depth))).collect();
        let mut rules =
            Object::from_iter([("type", Value::from("object")), ("properties", properties.into())]);
        let (keyword, argument) = match self.below(24) {
            0..4 => ("required", vec![self.key()].into()),
            4..6 => ("patternProperties", object! { PATTERNS[self.below(3)] => self.member(depth) }),
            6 => ("additionalProperties", (self.below(2) == 0).into()),
            7 => ("additionalProperties", self.member(depth)),
            8 => ("minProperties", (1 + self.below(3)).into()),
            9 => ("dependentRequired", object! { self.key() => vec![self.key()] }),
            10 => ("unevaluatedProperties", false.into()),
            11 => ("unevaluatedProperties", self.member(depth)),
            _ => return rules,
        };
        rules.insert(keyword, argument);
        rules
    }

    fn test(&mut self) -> Value {
        let key = self.key();
        match self.below(3) {
            0 => object! { "required" => vec![key] },
            1 => object! { "properties" => object! { key => object! { "const" => 1 } } },
            _ => {
                object! { "properties" => object! { key => object! { "const" => 1 } }, "required" => vec![key] }
            }
        }
    }

    fn subschema(&mut self, depth: usize) -> Value {
        match self.below(12) {
            0 => self.test(),
            1 => object! { "$ref" => "#/$defs/node" },
            2 => self.schema(depth.saturating_sub(1)),
            _ => self.rules(depth).into(),
        }
    }

    fn schema(&mut self, depth: usize) -> Value {
        let mut rules = self.rules(depth);
        for _ in 0..[1, 1, 1, 2][self.below(4)] {
            let (keyword, argument) = match self.below(9) {
                choice @ 0..4 => {
                    let branches = (0..1 + self.below(3)).map(|_| self.subschema(depth)).collect();
                    (["allOf", "allOf", "anyOf", "oneOf"][choice], branches)
                }
                4 => ("dependentSchemas", object! { self.key() => self.subschema(depth) }),
                5 => ("not", self.test()),
                6 => ("$ref", "#/$defs/node".into()),
                choice => {
                    rules.insert("if", self.test());
                    if choice == 7 {
                        rules.insert("else", self.subschema(depth));
                    }
                    ("then", self.subschema(depth))
                }
            };
            rules.insert(keyword, argument);
        }
        rules.into()
    }

    fn document(&mut self) -> Value {
        let Value::Object(mut root) = self.schema(1) else { unreachable!() };
        root.insert("$defs", object! { "node" => self.rules(1) });
        root.into()
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 1 } else { 8 }) {
            0..4 => (1 + self.below(2)).into(),
            4 => (0..=self.below(2)).map(|_| self.object(depth - 1)).collect(),
            _ => self.object(depth - 1),
        }
    }

    fn object(&mut self, depth: usize) -> Value {
        let member =
            |draw: &mut Self| (if draw.below(6) == 0 { STRANGER } else { draw.key() }, draw.value(depth));
        Value::Object((0..self.below(4)).map(|_| member(self)).collect())
    }

    /// Values drawn blindly, then samples, each also with the keys of a drawn object.
    fn values(&mut self, schema: &Schema) -> Vec<Value> {
        let mut values: Vec<_> = (0..40).map(|_| self.object(2)).collect();
        for sample in samples_up_to(schema, 8) {
            let mut larger = self.object(1);
            if let (Some(larger), Some(sample)) = (larger.as_object_mut(), sample.as_object()) {
                larger.extend(sample.clone());
            }
            values.extend([sample, larger]);
        }
        values
    }
}

fn is_kept(schema: &Schema, value: &Value) -> bool {
    schema.parse_value(value.clone(), &ParseOptions::default()).is_ok_and(|it| it.repairs().is_empty())
}

fn with(value: &Value, key: &str, member: Value) -> Value {
    let mut members = value.as_object().cloned().unwrap_or_default();
    members.insert(key, member);
    members.into()
}

/// How often each claim was put to the test, so that no change to the drawing can empty the property.
#[derive(Debug, Default)]
struct Counts {
    offered: usize,
    not_offered: usize,
    excluded_by_diff: usize,
    shown: usize,
    masked: usize,
}

fn check_wire(wire: &Wire, values: &[(Value, bool)], counts: &mut Counts) -> Result<(), String> {
    let fault_in = oracle(wire.schema(), true)?;
    let narrows = wire.losses().iter().any(|loss| loss.kind == LossKind::Narrowed);
    let loosens = wire.losses().iter().any(|loss| loss.kind != LossKind::Narrowed);
    for (value, kept) in values {
        let sent = if wire.target() == Target::Llm { Ok(value.clone()) } else { wire.encode(value) };
        match (kept, sent.is_ok_and(|sent| fault_in(&sent).is_none())) {
            (true, true) => counts.offered += 1,
            (false, false) => counts.not_offered += usize::from(wire.original().allows(value)),
            (true, false) if narrows => {}
            (false, true) if loosens => {}
            _ => {
                return Err(format!(
                    "parse keeps {value}: {kept}; {} differs: {}",
                    wire.target(),
                    wire.schema()
                ));
            }
        }
    }
    Ok(())
}

fn check_verification(schema: &Schema, targets: [Target; 2]) -> Result<(), String> {
    let verifier = Verifier::with_sample_limit(schema, 4).map_err(|error| error.to_string())?;
    for target in targets {
        let found = verifier.verify(&schema.wire(target)).map_err(|error| error.to_string())?;
        if let Some(fault) = found.faults.first() {
            return Err(format!("{target}: {fault}"));
        }
    }
    Ok(())
}

fn check_diff(schema: &Schema, values: &[(Value, bool)], counts: &mut Counts) -> Result<(), String> {
    let closed = as_parsed(schema);
    if let Some((value, _)) = values.iter().find(|(value, kept)| *kept && !closed.allows(value)) {
        return Err(format!("parse keeps {value}, and diff leaves it out"));
    }
    for (value, _) in values.iter().filter(|(value, kept)| !kept && schema.allows(value)).take(2) {
        let only = Schema::from_json_schema(&object! { "const" => value.clone() }).unwrap();
        match inclusion(&only, schema, Objects::AsParsed) {
            Verdict::Yes => return Err(format!("parse does not keep {value}, and diff counts it in")),
            Verdict::No { .. } => counts.excluded_by_diff += 1,
            Verdict::Unknown { .. } => {}
        }
    }
    Ok(())
}

/// Masking shows a value only under a declared key, and then does show it.
fn check_mask(schema: &Schema, values: &[(Value, bool)], counts: &mut Counts) -> Result<(), String> {
    let mask = Mask::new(schema, &["/secret".parse()?]);
    let dropping = ParseOptions { unknown: Unknown::Drop, ..ParseOptions::default() };
    for (value, kept) in values {
        let text = value.to_string();
        let outcome = schema.parse_with(&text, &dropping);
        let (Ok(accepted), Some(shown)) = (&outcome, mask.outcome(&text, &outcome).text) else { continue };
        let shown = json(&shown);
        if accepted.repairs().iter().all(|repair| repair.code == RepairCode::DroppedKey) {
            for repair in accepted.repairs() {
                match shown.at(&repair.path) {
                    Some(Value::Number(_)) => {
                        return Err(format!("parse drops {} of {value}, and {shown} is shown", repair.path));
                    }
                    _ => counts.masked += 1,
                }
            }
        }
        // Where a stranger is dropped, a kept key is one that the schema names, or that a pattern matches.
        let is_closed = *kept && !is_kept(schema, &with(value, STRANGER, 1.into()));
        let view = schema.view();
        let named = &view.settle(view.root(), value).keys;
        for (key, member) in value.as_object().into_iter().flat_map(Object::iter) {
            if is_closed && named.contains_key(key) && member.as_number().is_some() {
                if shown.get(key).is_none_or(is_mask) {
                    return Err(format!("parse keeps {key} of {value}, and {shown} is shown"));
                }
                counts.shown += 1;
            }
        }
    }
    Ok(())
}

#[test]
fn wire_diff_and_masking_declare_the_keys_that_parse_does() {
    let mut draw = Draw(TestRunner::new(seeded(0)).new_rng());
    let cases = if std::env::var_os("CALLPACT_EXHAUSTIVE").is_some() { 1500 } else { 80 };
    let targets = [Target::OpenAi, Target::OpenAiStrict, Target::AnthropicStrict, Target::Gemini];
    let (mut counts, mut faults) = (Counts::default(), Vec::new());
    for target in targets.into_iter().cycle().take(cases) {
        let document = draw.document();
        let schema = Schema::from_json_schema(&document).unwrap();
        let judged = |value: Value| (is_kept(&schema, &value), value);
        let values: Vec<_> =
            draw.values(&schema).into_iter().map(judged).map(|(kept, value)| (value, kept)).collect();
        let results = [
            check_wire(&schema.wire(Target::Llm), &values, &mut counts)
                .and_then(|()| check_wire(&schema.wire(target), &values, &mut counts)),
            check_verification(&schema, [Target::Llm, target]),
            check_diff(&schema, &values, &mut counts),
            check_mask(&schema, &values, &mut counts),
        ];
        faults.extend(
            results.into_iter().filter_map(Result::err).map(|fault| format!("{document}\n  {fault}")),
        );
    }
    println!("{counts:?}");
    faults.sort_by_key(String::len);
    assert!(
        faults.is_empty(),
        "{} faults, of which the shortest are:\n{}",
        faults.len(),
        faults[..faults.len().min(12)].join("\n")
    );
    let Counts { offered, not_offered, excluded_by_diff, shown, masked } = counts;
    assert!([offered, not_offered, excluded_by_diff, shown, masked].iter().all(|&count| count > cases / 2));
}

#[test]
fn each_way_to_name_a_key_means_the_same_to_parse_and_to_wire_forms() {
    // The keywords beside the property `a`, a value, and whether `parse` keeps it whole.
    let cases = [
        (r#""minProperties": 2"#, r#"{"a": "x", "zzz": "1"}"#, true),
        (r#""minProperties": 1"#, r#"{"a": "x", "zzz": "1"}"#, false),
        (
            r#""minProperties": 2, "allOf": [{"properties": {"b": {}}}]"#,
            r#"{"a": "x", "b": 1, "zzz": 1}"#,
            false,
        ),
        (
            r#""anyOf": [{"patternProperties": {"^x-": {"type": "string"}}}]"#,
            r#"{"a": "x", "zzz": "1"}"#,
            false,
        ),
        (
            r#""anyOf": [{"patternProperties": {"^x-": {"type": "string"}}}]"#,
            r#"{"a": "x", "x-1": "1"}"#,
            true,
        ),
        (r#""dependentRequired": {"card": ["a"]}"#, r#"{"a": "x", "card": "1"}"#, true),
        (r#""dependentSchemas": {"card": {"required": ["a"]}}"#, r#"{"a": "x", "card": "1"}"#, true),
        (
            r#""not": {"properties": {"mode": {"const": "bad"}}, "required": ["mode"]}"#,
            r#"{"mode": "ok"}"#,
            true,
        ),
        (
            r#""unevaluatedProperties": false, "allOf": [{"additionalProperties": true}], "dependentRequired": {"b": []}"#,
            r#"{"b": null}"#,
            true,
        ),
        (r#""allOf": [{"unevaluatedProperties": false}]"#, r#"{"a": "x"}"#, false),
    ];
    for (keywords, value, kept) in cases {
        let schema = schema(&format!(
            r#"{{"type": "object", "properties": {{"a": {{"type": "string"}}}}, {keywords}}}"#
        ));
        let (value, wire) = (json(value), schema.wire(Target::Llm));
        assert_eq!(is_kept(&schema, &value), kept, "{keywords}");
        assert_eq!(oracle(wire.schema(), true).unwrap()(&value).is_none(), kept, "{}", wire.schema());
        for target in Target::ALL {
            let found = verify(&schema.wire(target)).unwrap();
            assert!(found.passed(), "{keywords} for {target}: {found:?}");
        }
    }
}

#[test]
fn what_closed_objects_cannot_say_is_a_loss() {
    let cases = [
        (r#"{"if": {"required": ["kind"]}, "then": {"properties": {"a": {}}}}"#, Some("undeclared")),
        (
            r#"{"properties": {"kind": {}}, "if": {"required": ["kind"]}, "then": {"required": ["a"]}}"#,
            Some("undeclared"),
        ),
        (
            r#"{"properties": {"kind": {}, "a": {}}, "if": {"required": ["kind"]}, "then": {"required": ["a"]}}"#,
            None,
        ),
        (r#"{"anyOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]}"#, Some("anyOf")),
        (r#"{"anyOf": [{"properties": {"a": {}}}, {"properties": {"a": {}, "b": {}}}]}"#, None),
        (
            r#"{"oneOf": [{"properties": {"a": {}}, "required": ["a"]}, {"properties": {"a": {}, "b": {}}}]}"#,
            Some("oneOf"),
        ),
        (
            r#"{"oneOf": [{"properties": {"a": {}}, "required": ["a"]}, {"properties": {"b": {}}, "required": ["b"]}]}"#,
            None,
        ),
    ];
    for (written, keyword) in cases {
        let schema = Schema::from_json_schema(&with(&json(written), "type", "object".into())).unwrap();
        let wire = schema.wire(Target::Llm);
        let keywords: Vec<_> = wire.losses().iter().map(|loss| loss.keyword.as_str()).collect();
        assert_eq!(keywords, keyword.as_slice(), "{written}");
        for target in Target::ALL {
            let found = verify(&schema.wire(target)).unwrap();
            assert!(found.passed(), "{written} for {target}: {found:?}");
        }
    }
}

#[test]
fn a_key_that_is_forbidden_is_not_listed() {
    let wire = schema(r#"{"properties": {"a": {}}, "not": {"required": ["b"]}}"#).wire(Target::Llm);
    assert_eq!(wire.schema()["properties"].to_string(), r#"{"a":true}"#);
}

#[test]
fn a_target_that_needs_items_loses_unevaluated_items() {
    let schema = schema(
        r#"{"type": "object", "properties": {"a": {"type": "array", "unevaluatedItems": false,
            "if": {"minItems": 1}, "then": {"prefixItems": [{"type": "integer"}]}}}}"#,
    );
    let wire = schema.wire(Target::OpenAi);
    assert!(wire.losses().iter().any(|loss| loss.keyword == "unevaluatedItems"));
    assert!(schema.wire(Target::Llm).losses().is_empty());
    assert!(verify(&wire).unwrap().passed());
}
