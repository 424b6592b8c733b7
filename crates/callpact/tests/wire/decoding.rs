//! Output that is not exactly in the wire form.

use callpact::ParseOptions;
use callpact::wire::Target::{AnthropicStrict, OpenAi, OpenAiStrict};
use callpact::wire::Wire;

use crate::{json, optional, refused, required, schema};

#[track_caller]
fn reads(wire: &Wire, sent: &str, value: &str) {
    assert_eq!(wire.parse(sent, &ParseOptions::default()).map(|it| it.into_value()), Ok(json(value)));
}

#[test]
fn a_list_of_pairs_loses_nothing() {
    let map = required(r#"{"type":"object","additionalProperties":{"type":"integer"}}"#, OpenAiStrict);
    assert_eq!(
        refused(&map, r#"{"a":[{"key":"k","value":1},{"key":"k","value":2}]}"#),
        ["duplicate_key a.k"]
    );
    for entry in [r#"{"key":"k"}"#, r#"{"key":1,"value":1}"#, r#"{"key":"k","value":1,"more":2}"#, "null"] {
        assert_eq!(refused(&map, &format!(r#"{{"a":[{entry}]}}"#)), ["domain a"]);
    }
    let labels = required(r#"{"type":"object","additionalProperties":{"type":"string"}}"#, OpenAiStrict);
    assert_eq!(refused(&labels, r#"{"a":{"key":"env","value":"prod"}}"#), ["domain a"]);
    let mixed = schema(
        r#"{"type":"object","properties":{"x":{"type":"integer"}},"additionalProperties":{"type":"integer"}}"#,
    );
    let sent = r#"{"x":1,"other_entries":[{"key":"x","value":2}]}"#;
    assert_eq!(refused(&mixed.wire(OpenAiStrict), sent), ["duplicate_key x"]);
}

#[test]
fn broken_json_text_is_refused() {
    let any = required("true", OpenAiStrict);
    for text in ["hello", "", "[1,", "{a:1}", "1 2"] {
        assert_eq!(refused(&any, &format!(r#"{{"a":"{text}"}}"#)), ["syntax a"]);
    }
    assert_eq!(refused(&any, r#"{"a":"{\"k\":1,\"k\":2}"}"#), ["duplicate_key a"]);
    assert_eq!(refused(&any, &format!(r#"{{"a":"{}"}}"#, "[".repeat(100_000))), ["limit a"]);
}

#[test]
fn the_unencoded_form_is_taken_where_it_has_one_reading() {
    reads(&required("true", OpenAiStrict), r#"{"a":{"k":"1"}}"#, r#"{"a":{"k":"1"}}"#);
    reads(&optional(r#"{"type":"string"}"#, OpenAiStrict), "{}", "{}");
    let map = optional(r#"{"type":"object"}"#, OpenAiStrict);
    reads(&map, r#"{"a":{"k":1}}"#, r#"{"a":{"k":1}}"#);
    // The string "1", or the JSON text of 1?
    assert_eq!(refused(&map, r#"{"a":{"k":"1"}}"#), ["domain a"]);

    let list = schema(r#"{"type":"array","items":{"type":"object"}}"#).wire(OpenAi);
    reads(&list, "[{}]", "[{}]");
    assert_eq!(refused(&list, "{}"), ["required value"]);
    assert_eq!(refused(&list, r#"{"value":[],"more":1}"#), ["undeclared more"]);
}

#[test]
fn repairs_apply_to_the_decoded_value() {
    let wire = schema(
        r#"{"type":"object","properties":{"n":{"type":"integer"},"dry_run":{"type":"boolean"},"data":true},"required":["n"]}"#,
    )
    .wire(OpenAiStrict);
    let sent = "```json\n{\"n\": \"5\", \"dry_run\": null, \"data\": \"[1]\", \"note\": [],}\n```";
    reads(&wire, sent, r#"{"n":5,"data":[1]}"#);
    // The null is no value, so that the misspelt key is still seen as one that was meant.
    assert_eq!(
        refused(&wire, r#"{"n":5,"dry_run":null,"data":null,"dry_rnu":true}"#),
        ["undeclared dry_rnu"]
    );
    let cut = ParseOptions { stop: Some("length".into()), ..ParseOptions::default() };
    assert!(wire.parse(r#"{"n":5,"dry_run":null,"data":null}"#, &cut).is_err());
}

#[test]
fn a_repair_never_moves_json_text_past_the_decoder() {
    let wire = required("true", AnthropicStrict);
    for sent in [r#"{"A":"[1]"}"#, r#"{"arguments":{"a":"[1]"}}"#] {
        let parsed = wire.parse(sent, &ParseOptions::default()).map(|it| it.into_value());
        assert!(parsed.is_err() || parsed == Ok(json(r#"{"a":[1]}"#)), "{sent}: {parsed:?}");
    }
    let nested =
        required(r#"{"type":"array","items":{"type":"object","properties":{"x":true}}}"#, AnthropicStrict);
    assert_eq!(refused(&nested, r#"{"a":{"x":"1"}}"#), ["domain a"]);
    assert_eq!(refused(&nested, r#"{"a":"[{\"x\":\"1\"}]"}"#), ["domain a"]);
}

#[test]
fn a_fault_in_a_branch_gets_the_originals_error() {
    let wire = required(
        r#"{"oneOf":[{"type":"object","properties":{"kind":{"const":"p"},"n":{"type":"integer","maximum":3},"x":true},"required":["kind"]},
            {"type":"object","properties":{"kind":{"const":"q"},"x":{"type":"string"}},"required":["kind"]}]}"#,
        OpenAiStrict,
    );
    assert_eq!(refused(&wire, r#"{"a":{"kind":"p","n":4,"x":null}}"#), ["max a.n"]);
    reads(&wire, r#"{"a":{"kind":"p","n":"2","x":"1"}}"#, r#"{"a":{"kind":"p","n":2,"x":1}}"#);
    reads(&wire, r#"{"a":{"kind":"q","x":"1"}}"#, r#"{"a":{"kind":"q","x":"1"}}"#);
    assert_eq!(refused(&wire, r#"{"a":{"kind":"P","x":"1"}}"#).len(), 1);
}
