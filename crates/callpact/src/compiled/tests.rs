//! The single pass against the interpreter, where its own verdict can be seen.

use callpact_testkit::generate::{schema_with_values, spell};
use proptest::prelude::*;

use super::pass::Pass;
use super::{Clean, compile::compile};
use crate::json::token::skip_space;
use crate::{Schema, Value};

fn import(schema: &str) -> Schema {
    Schema::from_json_schema(&schema.parse().unwrap()).unwrap()
}

/// The pass's verdict, or `None` where it leaves the text to the interpreter.
fn verdict(schema: &Schema, clean: Clean, text: &str) -> Option<bool> {
    let program = compile(schema.graph(), clean);
    let mut pass = Pass::new(&program, schema.graph(), text);
    let scan = pass.any_value(program.root, 0, schema.limits().depth());
    (!pass.unsure).then(|| scan.is_ok_and(|end| skip_space(text.as_bytes(), end) == text.len()))
}

proptest! {
    #![proptest_config(callpact_testkit::seeded(1000))]

    #[test]
    fn a_certain_verdict_is_the_interpreters((source, values) in schema_with_values(8), seed: u64) {
        let (source, schema) = (source.to_string(), import(&source.to_string()));
        let rare = ["unevaluated", "dependent", "contains", r#""const":["#, r#""const":{"#];
        for text in values.iter().flat_map(|value| [value.to_string(), spell(value, seed)]) {
            let valid = schema.allows(&text.parse::<Value>().unwrap());
            match verdict(&schema, Clean::Valid, &text) {
                Some(passed) => prop_assert_eq!(passed, valid, "{} on {}", source, text),
                None => prop_assert!(rare.iter().any(|it| source.contains(it)), "{} on {}", source, text),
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
