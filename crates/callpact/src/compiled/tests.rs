//! The single pass against the interpreter, where its own verdict can be seen.

use callpact_testkit::generate::{schema_with_values, spell};
use proptest::prelude::*;

use super::pass::Pass;
use super::{Clean, compile::compile};
use crate::check::{Top, Walk};
use crate::json::token::skip_space;
use crate::schema::{Fill, NodeId, Undeclared};
use crate::{Accepted, Limits, ParseOptions, Schema, Value};

fn import(schema: &str) -> Schema {
    Schema::from_json_schema(&schema.parse().unwrap()).unwrap()
}

/// The pass's verdict, or `None` where it edits the text or leaves it to the interpreter.
fn verdict(schema: &Schema, clean: Clean, text: &str) -> Option<bool> {
    let program = compile(schema.graph(), clean);
    let mut pass = Pass::new(&program, schema.graph(), text, schema.limits().depth());
    let scan = pass.any_value(program.root, 0, schema.limits().depth());
    (!pass.unsure && pass.edits.is_empty())
        .then(|| scan.is_ok_and(|end| skip_space(text.as_bytes(), end) == text.len()))
}

fn has_rare_keyword(schema: &str) -> bool {
    ["unevaluated", "dependent", "contains", r#""const":["#, r#""const":{"#]
        .iter()
        .any(|it| schema.contains(it))
}

/// The schema with defaults of both kinds for some optional keys, and with some objects that strip keys.
fn with_edits(schema: &Schema, mut seed: u64) -> Schema {
    let defaults =
        r#"[null, true, 0, 1, 2.5, "", "a", "x1", [], ["a"], [1, [2]], {}, {"a": 1}, {"kind": "a"}]"#;
    let defaults: Value = defaults.parse().unwrap();
    let defaults = defaults.as_array().unwrap();
    let is_stated_only = seed.is_multiple_of(3);
    let mut below = |sides: usize| {
        seed = seed.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f);
        (seed >> 33) as usize % sides
    };
    schema.map_nodes(|id, builder| {
        let mut default_for = |node: NodeId| {
            let mut tried = defaults.iter().cycle().skip(below(defaults.len())).take(defaults.len());
            let may_be_invalid = below(8) == 0;
            tried
                .find(|it| may_be_invalid || schema.node_allows(node, *it))
                .filter(|_| below(2) == 0)
                .cloned()
        };
        builder[id].notes_mut().default = default_for(id);
        let Some(rules) = builder[id].object.as_mut().filter(|_| !is_stated_only) else { return };
        for (_, property) in rules.properties.iter_mut().filter(|(_, it)| !it.required) {
            let is_valid = |default: &Value| schema.node_allows(property.node, default);
            property.default = default_for(property.node).filter(is_valid).map(Fill::Value);
        }
        if below(3) == 0 {
            rules.undeclared = Undeclared::Strip;
        }
    })
}

/// What the pass makes of `text`, on a schema that need not be warm.
fn passed<'a>(schema: &Schema, clean: Clean, text: &'a str) -> Option<Accepted<'a>> {
    compile(schema.graph(), clean).accept(schema.graph(), text, &schema.limits(), clean)
}

impl<'a> Walk<'a> for &'a Value {
    fn top(self) -> Top<'a> {
        match self {
            Value::Null => Top::Null,
            Value::Bool(flag) => Top::Bool(*flag),
            Value::Number(number) => {
                number.as_str().parse().map_or(Top::Float(number.to_f64()), Top::Integer)
            }
            Value::String(text) => Top::String(text),
            Value::Array(_) => Top::Array,
            Value::Object(_) => Top::Object,
        }
    }

    fn items(self) -> impl Iterator<Item = Self> {
        self.as_array().unwrap().iter()
    }

    fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.as_object().unwrap().iter()
    }
}

/// The value with its key order, and the repairs.
fn shown(accepted: Accepted<'_>) -> String {
    accepted.to_json().to_string()
}

proptest! {
    #![proptest_config(callpact_testkit::seeded(1000))]

    #[test]
    fn a_value_passes_if_its_text_does_and_only_if_it_is_clean((source, values) in schema_with_values(6), seed: u64, edits: bool) {
        let schema = import(&source.to_string());
        let schema = if edits { with_edits(&schema, seed) } else { schema };
        for clean in [Clean::Valid, Clean::Fitting, Clean::FittingWithDefaults] {
            let program = compile(schema.graph(), clean);
            for plain in &values {
                let value: Value = spell(plain, seed).parse().unwrap();
                if !program.passes_value(schema.graph(), &value, schema.limits()) {
                    // Only the pass over text can get past a branch that needs an edit or the interpreter.
                    let passes_as_text = verdict(&schema, clean, &plain.to_string()) == Some(true);
                    prop_assert!(edits || !passes_as_text || has_rare_keyword(&source.to_string()), "{:?} {} on {}", clean, source, value);
                } else if clean == Clean::Valid {
                    prop_assert_eq!(schema.check(&value), Ok(None), "{} on {}", source, value);
                } else {
                    let options = ParseOptions { defaults: clean != Clean::Fitting, ..ParseOptions::default() };
                    let parsed = schema.parse_value(value.clone(), &options).map(Accepted::into_parts);
                    prop_assert_eq!(parsed, Ok((value.clone(), Vec::new())), "{} on {}", source, value);
                }
            }
        }
    }

    #[test]
    fn a_refusal_has_the_interpreters_errors((source, values) in schema_with_values(6), seed: u64, edits: bool) {
        let schema = import(&source.to_string());
        let schema = if edits { with_edits(&schema, seed) } else { schema };
        let program = compile(schema.graph(), Clean::Valid);
        // The pass notes where it failed only in a long text.
        for text in values.iter().map(|value| format!("{}{:300}", spell(value, seed), "")) {
            if let Some(Err(refusal)) = program.validate(schema.graph(), &text, &schema.limits()) {
                prop_assert_eq!(Err(refusal), schema.check(&text.parse::<Value>().unwrap()), "{} on {}", source, text);
            }
        }
    }

    #[test]
    fn edits_give_what_the_slow_way_gives((source, values) in schema_with_values(6), seed: u64, depth in 1..12_usize) {
        let schema = with_edits(&import(&source.to_string()), seed).with_limits(Limits { depth, ..Limits::default() });
        for text in values.iter().map(|value| spell(value, seed)) {
            let value: Value = text.parse().unwrap();
            if let Some(quick) = passed(&schema, Clean::Valid, &text) {
                let slow = schema.validate_value(value.clone()).map(|it| Accepted::new(it, Vec::new()));
                prop_assert_eq!(Ok(shown(quick)), slow.map(shown), "{} on {}", source, text);
            }
            for defaults in [false, true] {
                let options = ParseOptions { defaults, destructive: seed % 2 == 0, ..ParseOptions::default() };
                if let Some(quick) = passed(&schema, options.clean(), &text) {
                    let slow = schema.parse_value(value.clone(), &options);
                    prop_assert_eq!(Ok(shown(quick)), slow.map(shown), "{:?} {} on {}", options, source, text);
                }
            }
        }
    }
}

#[test]
fn defaults_and_stripped_keys_stay_in_the_pass() {
    let define = |definition: &str| {
        Schema::define_document(&format!(r#"{{"def":{definition}}}"#).parse().unwrap()).unwrap()
    };
    let rows = define(r#"{"rows": [{"a": "number = 1", "b?": "string"}, "[]"], "unit": "string = 'kg'"}"#);
    let text = r#"{"rows": [{ }, {"a": 2}, {"b": "}"}]}"#;
    let accepted = passed(&rows, Clean::Fitting, text).unwrap();
    assert_eq!(accepted.json(), r#"{"rows": [{ "a":1}, {"a": 2}, {"b": "}","a":1}],"unit":"kg"}"#);
    assert_eq!((accepted.source(), accepted.source_before_defaults()), (None, Some(text)));
    let paths: Vec<_> = accepted.into_owned().repairs().iter().map(|it| it.path.to_string()).collect();
    assert_eq!(paths, ["rows[0].a", "rows[2].a", "unit"]);

    let stripping = define(r#"{"+": "delete", "a": "number = 1"}"#);
    for (text, output) in
        [(r#"{"x":[1] , "y":2, "a":3, "z":{}}"#, r#"{ "a":3}"#), (r#"{"x":1,"y":2}"#, r#"{"a":1}"#)]
    {
        let accepted = passed(&stripping, Clean::Valid, text).unwrap();
        assert_eq!((&*accepted.json(), accepted.source_before_defaults()), (output, None));
        assert!(!accepted.has_repairs() && passed(&stripping, Clean::Fitting, text).is_none());
    }

    let stated = import(r#"{"properties":{"a":{"default":[1]},"b":{"type":"string","default":null}}}"#);
    assert_eq!(passed(&stated, Clean::FittingWithDefaults, "{}").unwrap().json(), r#"{"a":[1]}"#);
}

proptest! {
    #![proptest_config(callpact_testkit::seeded(1000))]

    #[test]
    fn a_certain_verdict_is_the_interpreters((source, values) in schema_with_values(8), seed: u64) {
        let (source, schema) = (source.to_string(), import(&source.to_string()));
        for text in values.iter().flat_map(|value| [value.to_string(), spell(value, seed)]) {
            let valid = schema.allows(&text.parse::<Value>().unwrap());
            match verdict(&schema, Clean::Valid, &text) {
                Some(passed) => prop_assert_eq!(passed, valid, "{} on {}", source, text),
                None => prop_assert!(has_rare_keyword(&source), "{} on {}", source, text),
            }
        }
    }

    #[test]
    fn what_fits_needs_no_repair((source, values) in schema_with_values(6)) {
        let schema = import(&source.to_string());
        for text in values.iter().map(ToString::to_string) {
            if verdict(&schema, Clean::Fitting, &text) == Some(true) {
                let cold = import(&source.to_string());
                let parsed = cold.parse(&text).map(|it| (it.repairs().len(), it.into_value()));
                prop_assert_eq!(parsed, Ok((0, text.parse().unwrap())), "{} on {}", source, text);
            }
        }
    }

    #[test]
    fn damaged_text_passes_only_if_it_is_valid(
        (source, values) in schema_with_values(4),
        place: prop::sample::Index,
        patch in prop::sample::select(vec!["", ",", "\"", "0", "-", ".", "e", "}", "]", "\\", ":", "\0", "x"]),
        removed in 0..2_usize,
    ) {
        let schema = import(&source.to_string());
        for value in &values {
            let whole: Vec<char> = value.to_string().chars().collect();
            let (before, after) = whole.split_at(place.index(whole.len() + 1));
            let text: String = before.iter().copied().chain(patch.chars()).chain(after.iter().skip(removed).copied()).collect();
            if verdict(&schema, Clean::Valid, &text) == Some(true) {
                prop_assert!(text.parse::<Value>().is_ok_and(|it| schema.allows(&it)), "{} on {}", source, text);
            }
        }
    }
}

#[test]
fn a_plain_union_stays_in_the_pass_beside_defaults_and_stripped_keys() {
    for (policy, days) in [("delete", "number"), ("ignore", "number = 1")] {
        let [city, point] = [r#""city":"string""#, r#""lat":"number""#]
            .map(|member| format!(r#"{{"+":"{policy}",{member}}}"#).replace(r#""+":"ignore","#, ""));
        let document = format!(r#"{{"def":{{"place":[{city},"|",{point}],"days":"{days}"}}}}"#);
        let schema = Schema::define_document(&document.parse().unwrap()).unwrap();
        let program = compile(schema.graph(), Clean::Fitting);
        for (place, fits) in
            [(r#"{"city":"Oslo"}"#, true), (r#"{"lat":59.9}"#, true), (r#"{"lat":59.9,"x":1}"#, false)]
        {
            let text = format!(r#"{{"place":{place},"days":2}}"#);
            assert_eq!(passed(&schema, Clean::Fitting, &text).is_some(), fits, "{document} on {text}");
            let value: Value = text.parse().unwrap();
            assert_eq!(program.passes_value(schema.graph(), &value, schema.limits()), fits, "{text}");
        }
    }
}

#[test]
fn a_long_number_is_noticed_under_every_kind_of_check() {
    for schema in ["{}", r#"{"items":{"minimum":0.5}}"#, r#"{"items":{"enum":[1.5,100,1234567890123456]}}"#] {
        for (text, is_short) in
            [("[1.5]", true), ("[100]", true), ("[1e2]", false), ("[1234567890123456]", false)]
        {
            let accepted = passed(&import(schema), Clean::Valid, text).unwrap();
            assert_eq!(accepted.has_only_short_numbers(), is_short, "{schema} on {text}");
        }
    }
}

#[test]
fn unions_that_double_the_work_at_each_level_are_left_to_the_interpreter() {
    let branch = r##"{"items":{"$ref":"#"},"minItems":2}"##;
    let schema = import(&format!(r#"{{"type":"array","anyOf":[{branch},{branch}]}}"#));
    let value: Value = format!("{}{}", "[".repeat(100), "]".repeat(100)).parse().unwrap();
    assert!(!compile(schema.graph(), Clean::Valid).passes_value(schema.graph(), &value, schema.limits()));
}

#[test]
fn the_workloads_never_reach_the_interpreter() {
    for name in ["flat-small", "query", "file-edit", "rows", "tree"] {
        let file = |file| {
            callpact_testkit::read(callpact_testkit::repository("cases/workloads").join(name).join(file))
        };
        let schema = import(&file("schema.json"));
        for clean in [Clean::Valid, Clean::Fitting, Clean::FittingWithDefaults] {
            assert_eq!(verdict(&schema, clean, &file("valid.json")), Some(true), "{name}");
            assert_eq!(verdict(&schema, clean, &file("invalid.json")), Some(false), "{name}");
        }
    }
}

#[test]
fn a_repeated_key_is_never_clean() {
    let keys: Vec<_> = (0..70).map(|number| format!(r#""k{number}":{{}}"#)).collect();
    let wide = format!(r#"{{"properties":{{{}}}}}"#, keys.join(","));
    for schema in [import("{}"), import(&wide)] {
        for key in ["k0", "k63", "k64", "other"] {
            let escaped = format!("\\u{:04x}{}", key.as_bytes()[0], &key[1..]);
            for (first, second) in [(key, key), (key, &escaped), (&escaped, key), (&escaped, &escaped)] {
                let text = format!(r#"{{"{first}":1,"z":{{"{key}":1}},"{second}":2}}"#);
                assert_eq!(verdict(&schema, Clean::Valid, &text), None, "{text}");
            }
            assert_eq!(verdict(&schema, Clean::Valid, &format!(r#"{{"{key}":{{"{key}":1}}}}"#)), Some(true));
        }
    }
}

#[test]
fn an_undeclared_key_or_a_default_to_fill_does_not_fit() {
    let schema =
        import(r#"{"properties":{"a":{"properties":{"b":{"default":1}}}},"anyOf":[{"required":["a"]}]}"#);
    let clean = |text| {
        [Clean::Valid, Clean::Fitting, Clean::FittingWithDefaults]
            .map(|it| verdict(&schema, it, text) == Some(true))
    };
    assert_eq!(clean(r#"{"a":{"b":1}}"#), [true, true, true]);
    assert_eq!(clean(r#"{"a":{}}"#), [true, true, false]);
    assert_eq!(clean(r#"{"a":{"b":1,"c":2}}"#), [true, false, false]);
    assert_eq!(clean(r#"{"a":{"b":1},"c":2}"#), [true, false, false]);
}
