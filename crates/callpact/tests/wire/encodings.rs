//! Each encoding, there and back.

use callpact::wire::Target::{self, Anthropic, AnthropicStrict, Gemini, GeminiOpenApi, OpenAi, OpenAiStrict};

use crate::{json, losses, optional, refused, required, schema, travels};

const TYPED: [Target; 3] = [OpenAiStrict, AnthropicStrict, GeminiOpenApi];

#[test]
fn absent_and_null_stay_distinct() {
    travels(&optional(r#"{"type":"string"}"#, OpenAiStrict), "{}", r#"{"a":null}"#);

    let both = optional(r#"{"type":["string","null"]}"#, OpenAiStrict);
    travels(&both, "{}", r#"{"a":null}"#);
    travels(&both, r#"{"a":null}"#, r#"{"a":{"is_null":true}}"#);
    travels(&both, r#"{"a":"null"}"#, r#"{"a":"null"}"#);

    travels(&required(r#"{"type":["string","null"]}"#, OpenAiStrict), r#"{"a":null}"#, r#"{"a":null}"#);
    travels(&optional("true", OpenAiStrict), r#"{"a":null}"#, r#"{"a":"null"}"#);
    travels(&optional("true", OpenAiStrict), "{}", r#"{"a":null}"#);
}

#[test]
fn maps_are_lists_of_pairs() {
    for target in TYPED {
        let map = required(r#"{"type":"object","additionalProperties":{"type":"integer"}}"#, target);
        travels(&map, r#"{"a":{"é":1,"":2}}"#, r#"{"a":[{"key":"é","value":1},{"key":"","value":2}]}"#);
        travels(
            &required(r#"{"type":"object"}"#, target),
            r#"{"a":{"k":[1]}}"#,
            r#"{"a":[{"key":"k","value":"[1]"}]}"#,
        );

        let mixed = required(
            r#"{"type":"object","properties":{"x":{"type":"null"}},"required":["x"],"additionalProperties":{"type":"integer"}}"#,
            target,
        );
        travels(
            &mixed,
            r#"{"a":{"x":null,"y":2}}"#,
            r#"{"a":{"x":null,"other_entries":[{"key":"y","value":2}]}}"#,
        );
    }
}

#[test]
fn tuples_and_any_values_are_json_text_with_their_digits() {
    for target in TYPED {
        let tuple =
            required(r#"{"type":"array","prefixItems":[{"type":"number"},{"type":"string"}]}"#, target);
        travels(
            &tuple,
            r#"{"a":[1234567890123456789012345,"x"]}"#,
            r#"{"a":"[1234567890123456789012345,\"x\"]"}"#,
        );
        assert_eq!(refused(&tuple, r#"{"a":"[[],\"x\"]"}"#), ["domain a[0]"]);
        assert!(losses(&tuple).contains(&"prefixItems a".into()));
        travels(&required("{}", target), r#"{"a":"1"}"#, r#"{"a":"\"1\""}"#);
    }
}

#[test]
fn recursion_is_cut_only_where_the_target_cannot_follow_it() {
    let tree = schema(
        r##"{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#"}}},"required":["kids"]}"##,
    );
    let value = r#"{"kids":[{"kids":[{"kids":[]}]}]}"#;
    for target in [OpenAiStrict, Gemini] {
        travels(&tree.wire(target), value, value);
    }
    for target in [AnthropicStrict, GeminiOpenApi] {
        travels(&tree.wire(target), value, r#"{"kids":["{\"kids\":[{\"kids\":[]}]}"]}"#);
    }
    let chain = schema(
        r##"{"type":"object","properties":{"next":{"anyOf":[{"type":"null"},{"$ref":"#"}]}},"required":["next"]}"##,
    );
    travels(&chain.wire(Gemini), r#"{"next":{"next":null}}"#, r#"{"next":"{\"next\":null}"}"#);
}

#[test]
fn a_root_that_is_no_plain_object_is_wrapped() {
    let union = schema(
        r#"{"anyOf":[{"type":"object","properties":{"value":{"type":"null"}},"required":["value"]},{"type":"string"}]}"#,
    );
    for target in [OpenAi, OpenAiStrict, Anthropic, Gemini, GeminiOpenApi, Target::Mcp] {
        travels(&union.wire(target), r#"{"value":null}"#, r#"{"value_2":{"value":null}}"#);
        travels(
            &schema(r#"{"type":"array","items":{"type":"integer"}}"#).wire(target),
            "[1]",
            r#"{"value":[1]}"#,
        );
    }
}

#[test]
fn illegal_parameter_names_are_mapped_and_never_meet() {
    let paged = schema(
        r#"{"type":"object","properties":{"page[size]":{"type":"integer"},"page_size_":{"type":"string"}}}"#,
    );
    for target in [Anthropic, AnthropicStrict, GeminiOpenApi, Target::Bedrock] {
        let wire = paged.wire(target);
        let keys: Vec<_> = wire.schema()["properties"].as_object().unwrap().keys().collect();
        assert!(keys[0].starts_with("page_size__") && keys[1] == "page_size_", "{keys:?}");
        travels(
            &wire,
            r#"{"page[size]":1,"page_size_":"x"}"#,
            &format!(r#"{{"{}":1,"page_size_":"x"}}"#, keys[0]),
        );
        assert_eq!(
            refused(&wire, &format!(r#"{{"{}":1,"page[size]":2}}"#, keys[0])),
            [r#"duplicate_key ["page[size]"]"#]
        );
    }
}

#[test]
fn numeric_enums_are_strings_for_openapi() {
    let wire = required(r#"{"type":"number","enum":[1,2.50]}"#, GeminiOpenApi);
    assert_eq!(wire.schema()["properties"]["a"], json(r#"{"type":"string","enum":["1","2.50"]}"#));
    travels(&wire, r#"{"a":2.5}"#, r#"{"a":"2.50"}"#);
    assert_eq!(refused(&wire, r#"{"a":"3"}"#), ["unit a"]);
}

#[test]
fn branches_that_encoding_would_confuse_are_kept_apart() {
    let text =
        required(r#"{"anyOf":[{"type":"string"},{"type":"array","prefixItems":[true]}]}"#, OpenAiStrict);
    travels(&text, r#"{"a":"[1]"}"#, r#"{"a":"[1]"}"#);
    travels(&text, r#"{"a":[1]}"#, r#"{"a":{"json":"[1]"}}"#);

    let empty = required(r#"{"type":["array","object"],"items":{"type":"null"}}"#, AnthropicStrict);
    travels(&empty, r#"{"a":[]}"#, r#"{"a":[]}"#);
    travels(&empty, r#"{"a":{}}"#, r#"{"a":{"entries":[]}}"#);

    let digits = required(r#"{"enum":["1",1]}"#, GeminiOpenApi);
    travels(&digits, r#"{"a":"1"}"#, r#"{"a":"1"}"#);
    travels(&digits, r#"{"a":1}"#, r#"{"a":{"json":"1"}}"#);

    let nulls = required(
        r#"{"anyOf":[{"type":"object","properties":{"x":{"type":"string"}}},
            {"type":"object","properties":{"x":{"type":"null"}},"required":["x"]}]}"#,
        OpenAiStrict,
    );
    travels(&nulls, r#"{"a":{}}"#, r#"{"a":{"option":{"x":null}}}"#);
    travels(&nulls, r#"{"a":{"x":null}}"#, r#"{"a":{"x":null}}"#);
}

#[test]
fn a_refused_constraint_is_described_listed_and_still_enforced() {
    let cases = [
        (
            AnthropicStrict,
            r#"{"type":"integer","description":"Stars","maximum":5}"#,
            "maximum",
            "Stars\n(maximum: 5)",
            "6",
            "max a",
        ),
        (
            AnthropicStrict,
            r#"{"type":"string","pattern":"\\bx"}"#,
            "pattern",
            r"(pattern: \bx)",
            r#""ax""#,
            "pattern a",
        ),
        (
            OpenAiStrict,
            r#"{"type":"string","pattern":"^(?!x)"}"#,
            "pattern",
            "(pattern: ^(?!x))",
            r#""x""#,
            "pattern a",
        ),
        (
            OpenAiStrict,
            r#"{"type":"string","format":"uri"}"#,
            "format",
            "(format: uri)",
            r#""no uri""#,
            "format a",
        ),
        (
            OpenAiStrict,
            r#"{"type":"integer","not":{"const":0}}"#,
            "not",
            r#"(not: {"const":0})"#,
            "0",
            "not a",
        ),
        (
            Gemini,
            r#"{"type":"number","exclusiveMinimum":0}"#,
            "exclusiveMinimum",
            "(exclusiveMinimum: 0)",
            "0",
            "min a",
        ),
    ];
    for (target, written, keyword, description, sent, error) in cases {
        let wire = required(written, target);
        let property = &wire.schema()["properties"]["a"];
        assert_eq!((property.get(keyword), property["description"].as_str()), (None, Some(description)));
        assert_eq!(losses(&wire), [format!("{keyword} a")]);
        assert_eq!(refused(&wire, &format!(r#"{{"a":{sent}}}"#)), [error]);
    }
    assert_eq!(required(r#"{"type":"string","pattern":"[(?!]\\(?!"}"#, OpenAiStrict).losses(), []);
}

#[test]
fn a_value_that_the_form_is_too_narrow_for_is_not_encoded() {
    let wire = required(r#"{"additionalProperties":{"type":"null"}}"#, OpenAiStrict);
    assert_eq!(wire.encode(&json(r#"{"a":[]}"#)).unwrap_err().errors()[0].path.to_string(), "a");
    assert!(losses(&wire).contains(&"type a".into()));
}
