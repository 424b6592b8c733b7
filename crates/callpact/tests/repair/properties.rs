//! What holds for every schema and every input.

use callpact::{ParseOptions, RepairCode, Unknown, Value};
use callpact_testkit::{generate, seeded};
use proptest::prelude::*;

use crate::support::{assert_settled, import, json, schema};

fn options() -> impl Strategy<Value = ParseOptions> {
    let unknown = prop::sample::select(
        &[Unknown::Strip, Unknown::Drop, Unknown::Keep, Unknown::Reject, Unknown::Forward][..],
    );
    (unknown, any::<bool>(), any::<bool>()).prop_map(|(unknown, destructive, defaults)| ParseOptions {
        unknown,
        destructive,
        defaults,
        ..Default::default()
    })
}

/// `value` with the slips that models make, at places that the bits of `dice` pick.
fn slip(value: &Value, dice: &mut u64) -> Value {
    *dice = dice.rotate_right(3);
    match (value, *dice % 8) {
        (Value::String(text), 0) => text.to_uppercase().into(),
        (_, 0) => value.to_string().into(),
        (Value::Array(items), 1) if items.len() == 1 => items[0].clone(),
        (Value::Array(items), _) => items.iter().map(|item| slip(item, dice)).collect(),
        (Value::Object(_), 1) => callpact::object! { "args" => value.clone() },
        (Value::Object(members), roll) => {
            let name = |key: &str| if roll == 2 { key.to_uppercase() } else { key.into() };
            let members = members.iter().map(|(key, member)| (name(key), slip(member, dice)));
            Value::Object(members.chain((roll == 3).then(|| ("remark".into(), 1.into()))).collect())
        }
        _ => value.clone(),
    }
}

/// Text made of the pieces that the text stage acts on.
fn soup() -> impl Strategy<Value = String> {
    let pieces = &[
        "{",
        "}",
        "[",
        "]",
        "(",
        ")",
        "\"",
        "'",
        "“",
        "”",
        "’",
        ":",
        ",",
        "\\",
        "\\u",
        "a",
        "é",
        "好",
        "1",
        "-",
        " ",
        "\n",
        "\x0c",
        "//",
        "/*",
        "*/",
        "# ",
        "```",
        "<",
        ">",
        "<think>",
        "</think>",
        "[THINK]",
        "True",
        "\u{feff}",
        "{}",
        "\"a\":",
        "{\"a\":1}",
    ][..];
    prop::collection::vec(prop::sample::select(pieces), 0..12).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded(250))]

    #[test]
    fn no_proper_prefix_of_an_object_is_accepted(value in generate::value(), inner in soup(), seed: u64) {
        let text = generate::spell(&serde_json::json!({"a": value, "b": inner, "c": {"a": 1}}), seed);
        let text = text.trim();
        for schema in [schema("true"), schema(r#"{"type":"object","properties":{"a":{}}}"#)] {
            for (end, _) in text.char_indices().skip(1) {
                let code = schema.parse(&text[..end]).map(drop).map_err(|refusal| refusal.errors()[0].code);
                prop_assert_eq!(code, Err(callpact::Code::Truncated), "{}", &text[..end]);
            }
        }
    }

    #[test]
    fn a_parsed_value_is_valid_and_parses_to_itself(
        (source, values) in generate::schema_with_values(6), options in options(), mut dice: u64,
    ) {
        let schema = import(&json(&source.to_string()));
        let is_pooled = matches!(callpact::schema::pool_intersections(schema.graph()), std::borrow::Cow::Owned(_));
        for value in values.iter().map(|value| json(&value.to_string())).filter(|_| !is_pooled) {
            for sent in [slip(&value, &mut dice), value] {
                let text = sent.to_string();
                let Ok(accepted) = schema.parse_with(&text, &options) else { continue };
                prop_assert_eq!(accepted.repairs().is_empty(), *accepted.value() == sent, "{} {}", source, text);
                assert_settled(&schema, accepted.value(), &options, &format!("{source} on {text}"));
            }
        }
    }

    /// `parse_value` never takes the single pass, so that this also holds the two tiers equal.
    #[test]
    fn text_and_values_are_read_alike((source, values) in generate::schema_with_values(8), options in options(), seed: u64) {
        let schema = import(&json(&source.to_string()));
        for value in values.iter().filter(|value| value.as_str().is_none_or(|text| !text.trim().is_empty())) {
            let text = generate::spell(value, seed);
            let parts = |outcome: callpact::Outcome| outcome.map(callpact::Accepted::into_parts);
            let from_value = parts(schema.parse_value(json(&text), &options));
            prop_assert_eq!(parts(schema.parse_with(&text, &options)), from_value, "{} on {}", source, text);
        }
    }

    #[test]
    fn a_valid_value_changes_only_in_its_keys((source, values) in generate::schema_with_values(8)) {
        let schema = import(&json(&source.to_string()));
        for text in values.iter().map(ToString::to_string).filter(|text| schema.validate(text).is_ok()) {
            let has_keys = text.contains("\":");
            let Ok(accepted) = schema.parse(&text) else {
                prop_assert!(has_keys, "{} refuses {}", source, text);
                continue;
            };
            let on_keys = |code| matches!(code, RepairCode::DroppedKey | RepairCode::RenamedKey);
            let repairs = accepted.repairs();
            prop_assert!(repairs.is_empty() || repairs.iter().any(|it| on_keys(it.code)), "{:?} for {} on {}", repairs, text, source);
        }
    }
}

proptest! {
    #![proptest_config(seeded(10_000))]

    #[test]
    fn only_strict_json_is_accepted_without_a_repair(text in soup()) {
        static ANYTHING: std::sync::LazyLock<callpact::Schema> = std::sync::LazyLock::new(|| schema("true"));
        match (ANYTHING.parse(&text), text.parse::<Value>()) {
            (Ok(accepted), Ok(strict)) => prop_assert_eq!(accepted.value(), &strict),
            (Ok(accepted), Err(_)) => prop_assert!(!accepted.repairs().is_empty()),
            (Err(refusal), strict) => prop_assert!(strict.is_err(), "{}", refusal),
        }
    }
}
