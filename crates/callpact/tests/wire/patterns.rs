//! Patterns that a target takes as they are, in another spelling, or not at all.

use callpact::Value;
use callpact::wire::Target::{self, Anthropic, AnthropicStrict, LlamaCpp, Llm, Mcp, OpenAi, OpenAiStrict};

use crate::{losses, refused, required, travels};

/// The pattern that is sent for `source`.
fn sent(source: &str, target: Target) -> Option<String> {
    let wire = required(&format!(r#"{{"type":"string","pattern":{}}}"#, Value::from(source)), target);
    let property = &wire.schema()["properties"]["a"];
    let sent = property["pattern"].as_str().map(str::to_owned);
    if sent.is_none() {
        assert_eq!(property["description"].as_str(), Some(&*format!("(pattern: {source})")));
        assert_eq!(losses(&wire), ["pattern a"]);
    }
    sent
}

#[test]
fn providers_get_only_what_every_engine_compiles() {
    let cases = [
        (r"^\d{2,3}[\w.-]+(?:a|b)\/\u00e9$", Some(r"^\d{2,3}[\w.-]+(?:a|b)\/\u00e9$")),
        (r"^[a-z[\]_]+$", Some(r"^[a-z\[\]_]+$")),
        (r"^(?<year>\d+){x}\<$", Some(r"^(\d+)\{x}<$")),
        (r"^[\p{L} ]+$", None),
        (r"^a\b.*$", None),
        (r"(?<!a)b>", None),
        (r"(a)\1", None),
        (r"[^]", None),
        (r"[\w-.]", None),
        (r"[a&&b]", None),
        (r"\u{1F600}", None),
        (r"(?i)a", None),
    ];
    for (source, expected) in cases {
        for target in [OpenAi, OpenAiStrict, Anthropic, AnthropicStrict] {
            assert_eq!(sent(source, target).as_deref(), expected, "{source} for {target}");
        }
        for target in [Llm, Mcp] {
            assert_eq!(sent(source, target).as_deref(), Some(source));
        }
    }
    assert_eq!([OpenAi, OpenAiStrict].map(|target| sent("^(?!x)", target).is_some()), [true, false]);
    assert_eq!(
        [OpenAiStrict, AnthropicStrict].map(|target| sent("a{1,101}", target).is_some()),
        [true, false]
    );
}

#[test]
fn a_grammar_gets_only_anchored_patterns_that_match_no_escape() {
    let cases = [
        (r"^\d+$", Some("^[0-9]+$")),
        (r"^[\w\-\/]{2,8}\.(json|ya?ml)$", Some("^[/0-9A-Z_a-z-]{2,8}[.](json|ya?ml)$")),
        (r"^(ab)+\^\]$", Some(r"^(ab)+[\x5E][\x5D]$")),
        (r"\d+", None),
        (r"^a|b$", None),
        (r"^.+$", None),
        (r"^[^a]$", None),
        (r"^a\sb$", None),
        (r"^(a*)+$", None),
        (r"^(a{30}b){30}$", None),
    ];
    for (source, expected) in cases {
        assert_eq!(sent(source, LlamaCpp).as_deref(), expected, "{source}");
    }
}

#[test]
fn a_refused_pattern_under_a_condition_blocks_no_value() {
    for property in [
        r#"{"type":"string","not":{"pattern":"\\p{L}"}}"#,
        r#"{"type":"string","oneOf":[{"minLength":1},{"pattern":"\\p{L}"}]}"#,
        r#"{"type":"string","if":{"pattern":"\\p{L}"},"then":false}"#,
    ] {
        let wire = required(property, OpenAi);
        assert!(!wire.schema().to_string().contains(r#""pattern":"#), "{}", wire.schema());
        assert!(crate::schema(&wire.schema().to_string()).validate(r#"{"a":"1"}"#).is_ok());
        travels(&wire, r#"{"a":"1"}"#, r#"{"a":"1"}"#);
        assert!(!refused(&wire, r#"{"a":"é"}"#).is_empty());
    }
}

#[test]
fn openai_gets_no_union_beside_a_type() {
    let wire = required(
        r#"{"type":"object","properties":{"id":{"type":"integer"},"mail":{"type":"string"}},
            "anyOf":[{"required":["id"]},{"required":["mail"]}]}"#,
        OpenAi,
    );
    assert_eq!(
        (wire.schema()["properties"]["a"].get("anyOf"), losses(&wire)),
        (None, vec!["anyOf a".into()])
    );
    assert!(!refused(&wire, r#"{"a":{}}"#).is_empty());
}
