//! No value refutes a `total`, and none that has gone up and come back refutes a `lossless`.
//!
//! Schemas, steps and values are drawn here, with no help from the sampler or the prover. The new
//! schema is inferred from what the steps make of a few values, so that it is often nearly right.

use callpact::json::Object;
use callpact::{ParseOptions, Value, object};
use callpact_contract::contract::{Contract, Loader};
use callpact_contract::gate::{self, Lock, Totality, WayBack};
use callpact_testkit::seeded;
use proptest::prelude::Rng;
use proptest::test_runner::{TestRng, TestRunner};

use crate::draw::{built, fits};
use crate::support::json;

const KEYS: [&str; 4] = ["a", "b", "c", "d"];
const SCALARS: &str = r#"[null,true,false,0,1,2,-3,1.5,0.25,0.125,"x","y","7","007","1.5",""]"#;
const LEAVES: &str = r#"[{"type":"string"},{"type":"integer"},{"type":"number"},{"type":"boolean"},
    {"enum":["x","y"]},{"enum":[0,1,2]},{"enum":["7","007"]},{"type":"integer","minimum":0,"maximum":2},
    {"type":["integer","null"]},{"type":"number","multipleOf":0.25},{"type":"string","pattern":"^[0-9]+$"},{}]"#;

struct Draw(TestRng);

impl Draw {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())].clone()
    }

    fn one_of(&mut self, list: &str) -> Value {
        self.pick(json(list).as_array().unwrap())
    }

    fn object(&mut self, depth: usize, tag: Option<&str>) -> Value {
        let mut properties: Object =
            tag.map(|tag| ("k", object! { "enum" => vec![tag] })).into_iter().collect();
        let mut required: Vec<_> = tag.map(|_| "k").into_iter().collect();
        for _ in 0..=self.below(2) {
            let key = self.pick(&KEYS);
            if properties.insert(key, self.schema(depth)).is_none() && self.below(3) > 0 {
                required.push(key);
            }
        }
        object! { "type" => "object", "properties" => properties, "required" => required }
    }

    fn schema(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 1 } else { 12 }) {
            0..6 => self.one_of(LEAVES),
            6..8 => self.object(depth - 1, None),
            8 => {
                object! { "anyOf" => vec![self.object(depth - 1, Some("p")), self.object(depth - 1, Some("q"))] }
            }
            9 => object! { "type" => "object", "additionalProperties" => self.schema(depth - 1) },
            _ => {
                object! { "type" => "array", "items" => self.schema(depth - 1), "uniqueItems" => self.below(3) == 0 }
            }
        }
    }

    /// A value that has no undeclared key, and is mostly valid.
    fn value(&mut self, schema: &Value) -> Value {
        if let Some(branches) = schema["anyOf"].as_array() {
            let branch = self.pick(branches);
            return self.value(&branch);
        }
        if let Some(properties) = schema["properties"].as_object() {
            let required = schema["required"].as_array().unwrap();
            let keys: Vec<_> = properties
                .keys()
                .filter(|key| required.contains(&(*key).into()) || self.below(2) == 0)
                .collect();
            return Value::Object(
                keys.into_iter().map(|key| (key, self.value(&schema["properties"][key]))).collect(),
            );
        }
        match (schema.get("items"), schema.get("additionalProperties")) {
            (Some(item), _) => (0..self.below(3)).map(|_| self.value(item)).collect(),
            (_, Some(member)) => {
                Value::Object((0..self.below(3)).map(|_| (self.pick(&KEYS), self.value(member))).collect())
            }
            _ => {
                let leaf = callpact::Schema::from_json_schema(schema).unwrap();
                let pool = json(&SCALARS.replace(']', r#","p","q",[1],{"a":1}]"#));
                self.pick(
                    &pool
                        .as_array()
                        .unwrap()
                        .iter()
                        .filter(|it| leaf.allows(*it))
                        .cloned()
                        .collect::<Vec<_>>(),
                )
            }
        }
    }

    /// A pointer to some part of `value`, and that part.
    fn place(&mut self, mut value: &Value) -> (String, Value) {
        let mut pointer = String::new();
        while pointer.is_empty() || self.below(4) > 0 {
            let (token, inner) = match value {
                Value::Array(items) if !items.is_empty() => (self.pick(&["*", "*", "*", "0"]), &items[0]),
                Value::Object(members) if !members.is_empty() => {
                    let (key, member) = self.pick(&members.iter().collect::<Vec<_>>());
                    (if self.below(8) == 0 { "*" } else { key }, member)
                }
                _ => break,
            };
            (pointer, value) = (format!("{pointer}/{token}"), inner);
        }
        (pointer, value.clone())
    }

    fn step(&mut self, value: &Value) -> Value {
        let (at, part) = self.place(value);
        let parent = at.rsplit_once('/').map_or("", |(parent, _)| parent);
        let (key, other) = (self.pick(&["a", "b", "e", "f"]), self.pick(&KEYS));
        let near =
            self.pick(&[format!("{parent}/{key}"), format!("{parent}/{key}/{other}"), format!("/{key}")]);
        let (kind, mut body) = match self.below(9) {
            0..2 => ("move", object! { "from" => at, "to" => near }),
            2 => ("add", object! { "at" => near, "value" => self.one_of(SCALARS) }),
            3 => ("drop", object! { "at" => at, "restore" => part }),
            4 => {
                let from = json(self.pick(&[SCALARS, r#"["x","y"]"#, "[0,1,2]", "[true,false]"]));
                let pairs: Value = from
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| vec![it.clone(), self.one_of(SCALARS)])
                    .collect();
                ("map", object! { "at" => at, "pairs" => pairs })
            }
            5 => (self.pick(&["wrap", "wrap", "unwrap"]), object! { "at" => at }),
            6 => (self.pick(&["wrap", "unwrap"]), object! { "at" => at, "key" => other }),
            _ => {
                let (to, scale) = (self.pick(&["integer", "number", "string"]), self.pick(&[0, 0, 2, -1]));
                ("convert", object! { "at" => at, "to" => to, "scale" => scale })
            }
        };
        if self.below(4) == 0 {
            body.as_object_mut()
                .unwrap()
                .insert("when", object! { self.pick(&["k", "/k", "a"]) => self.pick(&["p", "x"]) });
        }
        object! { kind => body }
    }

    /// A schema that takes all of `values`, and little else.
    fn inferred(&mut self, values: &[&Value]) -> Value {
        let mut branches = Vec::new();
        let objects: Vec<_> = values.iter().filter_map(|it| it.as_object()).collect();
        let mut tags: Vec<_> = objects.iter().map(|it| it.get("k").map(ToString::to_string)).collect();
        tags.sort();
        tags.dedup();
        for tag in tags {
            let group: Vec<_> =
                objects.iter().filter(|it| it.get("k").map(ToString::to_string) == tag).collect();
            let keys: Object = group.iter().flat_map(|it| it.keys()).map(|key| (key, Value::Null)).collect();
            let members = |key| group.iter().filter_map(|it| it.get(key)).collect::<Vec<_>>();
            let required: Value = keys.keys().filter(|key| members(key).len() == group.len()).collect();
            let properties: Object = keys.keys().map(|key| (key, self.inferred(&members(key)))).collect();
            branches.push(object! { "type" => "object", "properties" => properties, "required" => required });
        }
        if values.iter().any(|it| it.as_array().is_some()) {
            let items: Vec<_> = values.iter().filter_map(|it| it.as_array()).flatten().collect();
            branches.push(object! { "type" => "array", "items" => self.inferred(&items), "uniqueItems" => self.below(6) == 0 });
        }
        let mut scalars: Vec<_> =
            values.iter().filter(|it| it.as_array().is_none() && it.as_object().is_none()).copied().collect();
        scalars.sort_by_key(ToString::to_string);
        scalars.dedup();
        if (1..=2).contains(&scalars.len()) && self.below(2) == 0 {
            branches.push(object! { "enum" => scalars.into_iter().cloned().collect::<Value>() });
        } else {
            branches.extend(
                scalars
                    .into_iter()
                    .map(|it| object! { "type" => callpact::schema::Types::of(it).names().next() }),
            );
        }
        if branches.is_empty() {
            object! {}
        } else {
            object! { "anyOf" => branches }
        }
    }
}

fn contract(old: &Value, new: &Value, steps: &[Value]) -> Option<Contract> {
    let versions = object! {
        "1" => object! { "schema" => old.clone() },
        "2" => object! { "schema" => new.clone(), "migrate" => steps.to_vec() },
    };
    Contract::from_value(&object! { "contract" => "c", "versions" => versions }).ok()
}

#[test]
fn no_value_refutes_a_total() {
    let cases = case_count(120);
    let mut draw = Draw(TestRunner::new(seeded(cases)).new_rng());
    let (mut total, mut partial, mut unknown, mut lossless, mut tried) = (0, 0, 0, 0, 0);
    for _ in 0..cases {
        let old = match draw.below(4) {
            0 => object! { "anyOf" => vec![draw.object(1, Some("p")), draw.object(1, Some("q"))] },
            _ => draw.object(2, None),
        };
        let schema = callpact::Schema::from_json_schema(&old).unwrap();
        let values: Vec<_> = (0..60).map(|_| draw.value(&old)).filter(|it| schema.allows(it)).collect();
        let (mut steps, mut results) = (Vec::new(), values[..values.len().min(20)].to_vec());
        for _ in 0..=draw.below(3) {
            let Some(example) = results.first() else { break };
            steps.push(draw.step(example));
            match contract(&old, &object! {}, &steps) {
                Some(open) => {
                    results = values
                        .iter()
                        .take(20)
                        .filter_map(|it| open.migrate(it.clone(), Some(1), 2).ok())
                        .collect()
                }
                None => _ = steps.pop(),
            }
        }
        let new = draw.inferred(&results.iter().collect::<Vec<_>>());
        let contract = contract(&old, &new, &steps).unwrap();
        let report = gate::check(&contract, &Lock::default()).migrations.remove(0);
        let case = format!("{old}\n{new}\n{}", Value::from(steps));
        match report.totality {
            Totality::Total => total += 1,
            Totality::Unknown { .. } => unknown += 1,
            Totality::Partial { ref witness, .. } => {
                assert!(
                    schema.allows(witness) && contract.migrate(witness.clone(), Some(1), 2).is_err(),
                    "{witness}\n{case}"
                );
                partial += 1;
            }
        }
        lossless += usize::from(report.back == WayBack::Lossless);
        for value in &values {
            let up = contract.migrate(value.clone(), Some(1), 2);
            if report.totality == Totality::Total {
                assert!(up.is_ok(), "{value} refutes a total: {up:?}\n{case}");
                tried += 1;
            }
            if let (Ok(up), WayBack::Lossless) = (up, &report.back) {
                let back = contract.migrate(up, Some(2), 1);
                assert!(
                    back.as_ref().is_ok_and(|back| is_within(value, back)),
                    "{value} refutes a lossless: {back:?}\n{case}"
                );
            }
        }
    }
    println!("{total} total ({tried} values), {partial} partial, {unknown} unknown, {lossless} lossless");
    assert!(total * 5 > cases && partial * 5 > cases && unknown * 10 < cases && lossless > 0);
}

/// Here the versions differ by a small edit, and the values are those that `parse` gives.
#[test]
fn no_parsed_value_refutes_a_total_or_a_lossless() {
    let mut draw = crate::draw::Draw::new();
    let (mut total, mut lossless, mut tried) = (0, 0, 0);
    for case in 0..case_count(24) {
        let old = draw.file();
        let new = draw.edited(&old);
        let [Some(was), Some(is)] = [&old, &new].map(built) else { continue };
        // Two steps that undo each other still take the schema through the prover's transfer.
        let steps =
            ["", "move: {from: /a, to: /z}, move: {from: /z, to: /a}", "wrap: {at: /b}, unwrap: {at: /b}"];
        let steps = steps[case as usize % steps.len()];
        let loader = Loader::new().schema(1, was.clone()).schema(2, is.clone());
        let contract = loader
            .text(&format!("{{contract: c, versions: {{1: {{}}, 2: {{migrate: [{steps}]}}}}}}"))
            .unwrap();
        let report = gate::check(&contract, &Lock::default()).migrations.remove(0);
        let (is_total, is_lossless) = (report.totality == Totality::Total, report.back == WayBack::Lossless);
        (total, lossless) = (total + usize::from(is_total), lossless + usize::from(is_lossless));
        for (file, schema, from, to) in [(&old, &was, 1, 2), (&new, &is, 2, 1)] {
            for sent in draw.values(file, schema).into_iter().filter(|it| fits(schema, it)) {
                let value = schema.parse_value(sent, &ParseOptions::default()).unwrap().into_value();
                let case = format!("{value} of version {from}\n{old}\n{new}\n{steps}");
                let there = contract.migrate(value.clone(), Some(from), to);
                let must_arrive = if from == 1 { is_total } else { is_lossless };
                assert!(there.is_ok() || !must_arrive, "{there:?}: {case}");
                tried += usize::from(must_arrive);
                if let Some(there) = there.ok().filter(|_| is_lossless) {
                    let back = contract.migrate(there, Some(to), from);
                    assert!(back.as_ref().is_ok_and(|back| is_within(&value, back)), "{back:?}: {case}");
                }
            }
        }
    }
    println!("{total} total, {lossless} lossless, {tried} values");
    assert!(total > 0 && lossless > 0 && tried > 0);
}

/// `CALLPACT_CASES` asks for a longer run.
fn case_count(default: u32) -> u32 {
    std::env::var("CALLPACT_CASES").map_or(default, |cases| cases.parse().unwrap())
}

/// A key that `add` filled on the way up may still be there.
fn is_within(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(_)) => {
            part.iter().all(|(key, it)| whole.get(key).is_some_and(|other| is_within(it, other)))
        }
        (Value::Array(part), Value::Array(whole)) => {
            part.len() == whole.len() && part.iter().zip(whole).all(|(a, b)| is_within(a, b))
        }
        _ => part == whole,
    }
}
