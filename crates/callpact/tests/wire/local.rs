//! The forms for local servers. `callpact-analysis` holds the servers' own verdicts on them.

use callpact::ParseOptions;
use callpact::wire::Target::{LlamaCpp, Ollama, Vllm};
use callpact::wire::{Api, ToolSpec, WireTools};

use crate::{json, losses, refused, required, schema, travels};

#[test]
fn what_a_grammar_would_get_wrong_is_described_and_still_enforced() {
    let cases = [
        (LlamaCpp, r#"{"type":"string","maxLength":2000}"#, "maxLength", format!("{:?}", "x".repeat(2001))),
        (Vllm, r#"{"type":"string","maxLength":1}"#, "maxLength", r#""xy""#.into()),
        (LlamaCpp, r#"{"type":"string","pattern":"^x+$","maxLength":1}"#, "maxLength", r#""xx""#.into()),
        (LlamaCpp, r#"{"type":"number","minimum":1}"#, "minimum", "0.5".into()),
        (LlamaCpp, r#"{"type":"integer","minimum":110}"#, "minimum", "109".into()),
        (Vllm, r#"{"type":"integer","multipleOf":2}"#, "multipleOf", "1".into()),
        (Ollama, r#"{"type":"integer","maximum":5}"#, "maximum", "6".into()),
        (
            Ollama,
            r#"{"type":"object","additionalProperties":{"type":"null"}}"#,
            "additionalProperties",
            r#"{"k":[1,2]}"#.into(),
        ),
    ];
    for (target, property, keyword, invalid) in cases {
        let wire = required(property, target);
        let description = wire.schema()["properties"]["a"]["description"].as_str().unwrap_or_default();
        assert!(description.contains(keyword), "{target}: {}", wire.schema());
        assert_eq!(losses(&wire), [format!("{keyword} a")]);
        assert!(!refused(&wire, &format!(r#"{{"a":{invalid}}}"#)).is_empty());
    }
}

#[test]
fn any_values_maps_and_tuples_travel_as_they_are() {
    for target in [LlamaCpp, Ollama, Vllm] {
        for (property, value) in [
            ("true", r#""1""#),
            (r#"{"type":"object"}"#, r#"{"k":[1]}"#),
            (r#"{"type":"object","additionalProperties":{"type":"integer"}}"#, r#"{"k":1}"#),
            (
                r#"{"type":"array","prefixItems":[{"type":"number"},{"type":"string"}],"items":false}"#,
                r#"[1,"x"]"#,
            ),
            (r#"{"properties":{"k":{"type":"null"}}}"#, "7"),
        ] {
            let value = format!(r#"{{"a":{value}}}"#);
            travels(&required(property, target), &value, &value);
        }
    }
}

#[test]
fn a_key_that_a_grammar_cannot_declare_is_renamed() {
    let closed = required(r#"{"type":"object","properties":{"$ref":{"type":"string"}}}"#, LlamaCpp);
    travels(&closed, r#"{"a":{"$ref":"x"}}"#, r#"{"a":{"key1-_ref":"x"}}"#);
    let open = required(r#"{"type":"object","properties":{"é":true},"additionalProperties":true}"#, LlamaCpp);
    travels(&open, r#"{"a":{"é":1,"b":2}}"#, r#"{"a":{"é":1,"other_entries":[{"key":"b","value":2}]}}"#);
}

#[test]
fn undeclared_keys_go_apart_where_a_grammar_would_block_some() {
    let open = r#"{"type":"object","properties":{"names":true},"additionalProperties":true}"#;
    let value = r#"{"a":{"name":1}}"#;
    travels(&required(open, Vllm), value, value);
    for target in [LlamaCpp, Ollama] {
        let wire = required(open, target);
        travels(&wire, value, r#"{"a":{"other_entries":[{"key":"name","value":1}]}}"#);
        // Ollama holds a tool to no grammar, so that a model may write the key in place.
        assert_eq!(wire.parse(value, &ParseOptions::default()).unwrap().value(), &json(value));
    }
}

#[test]
fn a_literal_that_a_server_would_round_goes_as_text() {
    for target in [LlamaCpp, Ollama, Vllm] {
        for (literals, value, sent) in [
            ("[1,9007199254740993]", "9007199254740993", r#""9007199254740993""#),
            ("[1,0.12345678901234567891]", "0.12345678901234567891", r#""0.12345678901234567891""#),
            ("[0.1,1.0,9007199254740991]", "0.1", "0.1"),
        ] {
            let wire = required(&format!(r#"{{"enum":{literals}}}"#), target);
            travels(&wire, &format!(r#"{{"a":{value}}}"#), &format!(r#"{{"a":{sent}}}"#));
        }
    }
}

#[test]
fn a_whole_bound_is_kept_however_it_is_written() {
    let wire = required(r#"{"type":"integer","minimum":0.0,"maximum":1e3}"#, LlamaCpp);
    assert!(wire.losses().is_empty(), "{}", wire.schema());
}

#[test]
fn ollama_gets_a_keyword_for_an_output_format_and_words_for_a_tool() {
    let wire = required(r#"{"type":"string","pattern":"^\\d$"}"#, Ollama);
    let sent = r#"{"type":"string","description":"(pattern: ^\\d$)","pattern":"^[0-9]$"}"#;
    assert_eq!(wire.schema()["properties"]["a"], json(sent));
}

#[test]
fn two_tools_never_give_one_name_to_different_definitions() {
    let name = |kind: &str| {
        let tree = format!(
            r##"{{"type":"object","properties":{{"leaf":{{"type":"{kind}"}},"next":{{"$ref":"#"}}}}}}"##
        );
        let wire = schema(&tree).wire(Vllm);
        wire.schema()["properties"]["next"]["$ref"].as_str().unwrap().to_owned()
    };
    assert!(name("string").starts_with("#/$defs/") && name("string") != name("integer"));
}

#[test]
fn tools_that_llama_cpp_would_confuse_are_marked() {
    let schema = schema("{}");
    let names =
        ["get_x", "get-x", "call", "get_y", "get_y_schema", "get_y_arg_k", "get_y_schemas", "z_schema"];
    let tools =
        WireTools::new(LlamaCpp, names.map(|name| ToolSpec { name, description: None, schema: &schema }));
    let added: Vec<_> = tools.tools().iter().map(|tool| tool.wire_name().len() - tool.name().len()).collect();
    assert_eq!(added, [9, 9, 9, 0, 9, 9, 0, 0]);
    assert_eq!(tools.find(tools.tools()[1].wire_name()).unwrap().name(), "get-x");
}

#[test]
fn ollama_gets_the_rules_of_the_root_in_the_tools_description() {
    let schema = schema(r#"{"type":"object","properties":{"a":{"type":"null"}},"minProperties":1}"#);
    let tools = WireTools::new(Ollama, [ToolSpec { name: "t", description: Some("D"), schema: &schema }]);
    for &api in Ollama.apis() {
        let tool = &tools.request(api)[0];
        let described = if matches!(api, Api::OpenAiChat | Api::Ollama) { &tool["function"] } else { tool };
        assert_eq!(described["description"], json(r#""D\nArguments: No other keys.\n(minProperties: 1)""#));
    }
}

#[test]
fn a_number_that_the_server_may_have_cut_or_rounded_is_refused() {
    let (cut, rounded) = ("1234567890123456", "1234567890123456800");
    let (integer, safe) = (r#"{"type":"integer"}"#, r#"{"type":"integer","maximum":9007199254740991}"#);
    let long = r#"{"type":"integer","maximum":18446744073709551615}"#;
    for (target, property, sent, is_accepted) in [
        (LlamaCpp, integer, cut, false),
        (LlamaCpp, integer, "-1234567890123456", false),
        (
            LlamaCpp,
            r#"{"type":"array","items":{"type":["number","null"]}}"#,
            "[null,1234567890123456.5]",
            false,
        ),
        (LlamaCpp, "true", r#"{"k":1234567890123456}"#, false),
        (Ollama, integer, cut, false),
        (Ollama, integer, rounded, false),
        (Ollama, integer, "1e+22", false),
        (Ollama, integer, "1e+2", true),
        (Ollama, r#"{"type":"number"}"#, "6.02e+23", true),
        (Ollama, integer, "1.234567890123457e+21", false),
        (Ollama, r#"{"type":"number","maximum":9223372036854775807}"#, rounded, false),
        (Ollama, r#"{"type":"integer","maximum":9999999999999990}"#, "9123456789012344", false),
        (Ollama, r#"{"type":"number"}"#, "6.022e+23", true),
        (Ollama, r#"{"type":"number"}"#, "1.2345678901234567", true),
        (Ollama, safe, cut, true),
        (LlamaCpp, integer, "123456789012345", true),
        (LlamaCpp, r#"{"type":"number"}"#, "0.1234567890123456", true),
        (LlamaCpp, r#"{"type":"string"}"#, r#""1234567890123456""#, true),
        // No grammar was applied to this one.
        (LlamaCpp, integer, rounded, true),
        (LlamaCpp, safe, cut, true),
        (LlamaCpp, long, r#""1234567890123456""#, true),
        (Vllm, integer, cut, true),
    ] {
        let (wire, text) = (required(property, target), format!(r#"{{"a":{sent}}}"#));
        let options = ParseOptions::default();
        for outcome in [wire.parse(&text, &options), wire.parse_value(json(&text), &options)] {
            let code = outcome.err().map(|refusal| refusal.errors()[0].code);
            assert_eq!(
                code,
                (!is_accepted).then_some(callpact::Code::Ambiguous),
                "{target}: {property}: {sent}"
            );
        }
    }
}

#[test]
fn a_toolset_refuses_a_cut_number_however_often_it_is_called() {
    let offer = callpact::guard::Offer::new(
        "get_post",
        schema(r#"{"type":"object","properties":{"id":{"type":"integer"}}}"#),
    );
    let tools = callpact::reply::Toolset::new([offer]).unwrap().for_target(LlamaCpp);
    for _ in 0..5 {
        assert!(tools.parse("get_post", r#"{"id":12}"#, &ParseOptions::default()).is_ok());
        assert!(tools.parse("get_post", r#"{"id":1234567890123456}"#, &ParseOptions::default()).is_err());
    }
}
