//! Tool lists, names, budgets and envelopes.

use callpact::document::Tool;
use callpact::json_schema::Import;
use callpact::wire::{Api, LossKind, Target, ToolSpec, WireTools};
use callpact::{Schema, Value};

use crate::{json, required, schema};

const EMPTY: &str = r#"{"type":"object","properties":{},"additionalProperties":false}"#;

fn list(target: Target, names: &[&str], schema: &Schema) -> WireTools {
    WireTools::new(target, names.iter().map(|name| ToolSpec { name, description: Some("D"), schema }))
}

/// An object with `count` optional keys of `kind`.
fn object_of(count: usize, kind: &str) -> String {
    let keys: Vec<_> = (0..count).map(|at| format!(r#""k{at}":{kind}"#)).collect();
    format!(r#"{{"type":"object","properties":{{{}}}}}"#, keys.join(","))
}

#[test]
fn each_api_has_its_shapes() {
    let cases = [
        (
            (Target::OpenAiStrict, Api::OpenAiChat),
            r#"[{"type":"function","function":{"name":"t","description":"D","parameters":@,"strict":true}}]"#,
            r#"{"response_format":{"type":"json_schema","json_schema":{"name":"a_b","schema":@,"strict":true}}}"#,
        ),
        (
            (Target::OpenAi, Api::OpenAiResponses),
            r#"[{"type":"function","name":"t","description":"D","parameters":@,"strict":false}]"#,
            r#"{"text":{"format":{"type":"json_schema","name":"a_b","schema":@,"strict":false}}}"#,
        ),
        (
            (Target::AnthropicStrict, Api::Anthropic),
            r#"[{"name":"t","description":"D","input_schema":@,"strict":true}]"#,
            r#"{"output_config":{"format":{"type":"json_schema","schema":@}}}"#,
        ),
        (
            (Target::Gemini, Api::Gemini),
            r#"[{"functionDeclarations":[{"name":"t","description":"D","parametersJsonSchema":@}]}]"#,
            r#"{"generationConfig":{"responseMimeType":"application/json","responseJsonSchema":@}}"#,
        ),
        (
            (Target::GeminiOpenApi, Api::Gemini),
            r#"[{"functionDeclarations":[{"name":"t","description":"D","parameters":@}]}]"#,
            r#"{"generationConfig":{"responseMimeType":"application/json","responseSchema":@}}"#,
        ),
        (
            (Target::Bedrock, Api::Bedrock),
            r#"[{"toolSpec":{"name":"t","description":"D","inputSchema":{"json":@}}}]"#,
            r#"{"outputConfig":{"textFormat":{"type":"json_schema","structure":{"jsonSchema":{"name":"a_b","schema":%}}}}}"#,
        ),
        (
            (Target::Mcp, Api::Mcp),
            r#"[{"name":"t","description":"D","inputSchema":@}]"#,
            r#"{"outputSchema":@}"#,
        ),
    ];
    for ((target, api), request, envelope) in cases {
        let wire = schema(EMPTY).wire(target);
        let text = wire.schema().to_string();
        let filled =
            |shape: &str| json(&shape.replace('@', &text).replace('%', &Value::from(&*text).to_string()));
        assert_eq!(list(target, &["t"], wire.original()).request(api), filled(request));
        assert_eq!(wire.output_format(api, "a.b"), filled(envelope));
    }
}

#[test]
fn names_are_legal_distinct_and_lead_back_in_any_order() {
    let (long, longer) = ("x".repeat(70), "x".repeat(71));
    let mut names = ["files.read", "files_read", "files/read", "天气", "温度", "1st", &long, &longer];
    let forward = list(Target::OpenAi, &names, &schema(EMPTY));
    names.reverse();
    let backward = list(Target::OpenAi, &names, &schema(EMPTY));
    for tool in forward.tools() {
        let name = tool.wire_name();
        assert!(
            name.len() <= 64 && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_'),
            "{name}"
        );
        assert_eq!([&forward, &backward].map(|tools| tools.find(name).unwrap().name()), [tool.name(); 2]);
    }
    assert_eq!(forward.find("files_read").unwrap().name(), "files_read");
    let gemini = list(Target::Gemini, &["1st", "files.read"], &schema(EMPTY));
    assert_eq!(
        gemini.tools().iter().map(|tool| tool.wire_name()).collect::<Vec<_>>(),
        ["_1st", "files.read"]
    );
}

#[test]
fn mcp_tools_keep_their_other_members() {
    let written = format!(
        r#"[{{"name":"t","title":"T","inputSchema":{EMPTY},"annotations":{{"destructiveHint":true}}}}]"#
    );
    let tools = WireTools::from_tools(Target::Mcp, &Tool::list(&json(&written)).unwrap(), &Import::new());
    assert_eq!(tools.unwrap().request(Api::Mcp), json(&written));
}

#[test]
fn a_tool_that_declares_no_key_takes_none() {
    for written in [r#"{"type":"object"}"#, "{}"] {
        let tools = list(Target::OpenAiStrict, &["t"], &schema(written));
        assert_eq!(tools.tools()[0].wire().schema()["properties"], json("{}"));
    }
}

#[test]
fn anthropics_budgets_are_per_request() {
    let strict = |count, schema: &str| -> Vec<bool> {
        let names: Vec<_> = (0..count).map(|at| format!("t{at}")).collect();
        let tools = list(
            Target::AnthropicStrict,
            &names.iter().map(String::as_str).collect::<Vec<_>>(),
            &crate::schema(schema),
        );
        tools.tools().iter().map(|tool| tool.wire().strict()).collect()
    };
    assert_eq!(strict(21, EMPTY), [vec![true; 20], vec![false]].concat());
    assert_eq!(strict(4, &object_of(8, r#"{"type":"string"}"#)), [true, true, true, false]);
    assert_eq!(strict(3, &object_of(8, r#"{"type":["string","null"]}"#)), [true, true, false]);
}

#[test]
fn one_schema_cannot_use_all_of_anthropics_budget() {
    let unions = |count| {
        let keys: Value = (0..count).map(|at| format!("k{at}")).collect();
        let object = object_of(count, r#"{"type":["string","null"]}"#);
        format!(r#"{{"required":{keys},{}"#, &object[1..])
    };
    for (count, is_strict) in [(10, true), (11, false), (16, false)] {
        for written in [object_of(count, r#"{"type":"string"}"#), unions(count)] {
            assert_eq!(schema(&written).wire(Target::AnthropicStrict).strict(), is_strict, "{written}");
        }
    }
}

#[test]
fn arguments_always_have_properties() {
    for target in [Target::OpenAi, Target::Anthropic, Target::Gemini, Target::LlamaCpp] {
        let tools = list(target, &["t"], &schema(r#"{"type":"object"}"#));
        assert_eq!(tools.tools()[0].wire().schema()["properties"], json("{}"), "{target}");
    }
}

#[test]
fn sharing_escapes_no_budget() {
    let twice = schema(&object_of(2, &object_of(12, r#"{"type":"string"}"#))).wire(Target::AnthropicStrict);
    assert!(
        !twice.strict() && twice.losses()[0].how.contains("26 optional parameters"),
        "{:?}",
        twice.losses()
    );

    let nested =
        |levels| (1..levels).fold(object_of(1, r#"{"type":"null"}"#), |inner, _| object_of(2, &inner));
    assert!(schema(&nested(10)).wire(Target::OpenAiStrict).strict());
    assert!(schema(&nested(11)).wire(Target::OpenAiStrict).losses()[0].how.contains("11 levels"));
}

#[test]
fn a_fallback_is_the_non_strict_form_with_the_reason_first() {
    let many: Value = (0..1001).map(|at| format!("v{at}")).collect();
    for (property, reason) in
        [(format!(r#"{{"enum":{many}}}"#), "1001 enum values"), ("false".into(), "satisfies a")]
    {
        let wire = required(&property, Target::OpenAiStrict);
        assert!(
            !wire.strict()
                && wire.losses()[0].kind == LossKind::Fallback
                && wire.losses()[0].how.contains(reason)
        );
        assert_eq!(wire.schema(), required(&property, Target::OpenAi).schema());
        assert_eq!(wire.to_json()["target"].as_str(), Some("openai-strict"));
    }
}
