//! `callpact wire`, and `parse --for` on what it wrote.

use crate::support::{Folder, json};

const RATE: &str = r#"{"type":"object","properties":{"stars":{"type":"integer","maximum":5},"note":{"type":"string"}},"required":["stars"]}"#;

fn folder() -> Folder {
    let tools = format!(
        r#"{{"tools":[{{"name":"shop.rate","inputSchema":{RATE}}},{{"name":"ping","inputSchema":{{"type":"object"}}}},{{"type":"web_search"}}]}}"#
    );
    Folder::with(&[
        ("rate.json", RATE),
        ("tools.json", &tools),
        ("rate.yaml", "\u{feff}def:\r\n  stars: number.integer <= 5\r\n"),
    ])
}

#[test]
fn the_schema_goes_to_standard_output_and_the_losses_to_standard_error() {
    for file in ["rate.json", "rate.yaml"] {
        let ran = folder()
            .run(&format!("wire {file} --for anthropic-strict"))
            .exits(0)
            .remarks("stars: maximum: moved");
        assert_eq!(
            ran.json()["properties"]["stars"],
            json(r#"{"type":"integer","description":"(maximum: 5)"}"#)
        );
    }
    let report = folder().run("wire rate.json --for anthropic-strict --json").exits(0).json();
    assert_eq!(
        (report["target"].as_str(), report["strict"].as_bool()),
        (Some("anthropic-strict"), Some(true))
    );
    assert_eq!(
        (&report["losses"][0]["path"], report["losses"][0]["keyword"].as_str()),
        (&json(r#"["stars"]"#), Some("maximum"))
    );
}

#[test]
fn tools_come_out_as_a_requests_value() {
    let ran = folder().run("wire tools.json --for openai-strict").exits(0).remarks("sent as shop_rate");
    assert_eq!(ran.json()[2], json(r#"{"type":"web_search"}"#));
    assert_eq!(ran.json()[0]["function"]["name"].as_str(), Some("shop_rate"));
    let report = folder().run("wire tools.json --for openai --api openai-responses --json").exits(0).json();
    assert_eq!(
        (report["request"][1]["name"].as_str(), report["tools"][0]["original_name"].as_str()),
        (Some("ping"), Some("shop.rate"))
    );
    folder()
        .run("wire tools.json --for prompt")
        .exits(0)
        .prints("\"shop.rate\"({\n  stars: integer // <= 5\n");
}

#[test]
fn parse_reads_what_wire_asked_for() {
    let parse = |args: &str, sent| folder().pipe(&format!("parse {args} --for openai-strict"), sent);
    assert_eq!(parse("rate.json", r#"{"stars":4,"note":null}"#).exits(0).json(), json(r#"{"stars":4}"#));
    parse("rate.json", r#"{"stars":6,"note":null}"#).exits(1);
    assert_eq!(parse("tools.json --tool ping", "{}").exits(0).json(), json("{}"));
}

#[test]
fn verification_and_statistics_join_the_report() {
    let report = folder().run("wire tools.json --for gemini-openapi --verify --stats --json").exits(0).json();
    assert_eq!(report["verify"]["ok"].as_bool(), Some(true));
    assert!(report["tools"][0]["verify"]["round_trips"].as_integer::<usize>().unwrap() > 1);
    assert_eq!(report["tools"][0]["stats"]["before"]["bytes"].as_integer(), Some(RATE.len()));
    assert_eq!(report["stats"]["after"]["tokens"].is_null(), !cfg!(feature = "tokens"));
}

#[test]
fn a_schema_with_no_valid_value_is_not_verified() {
    let folder = Folder::with(&[("s.json", r#"{"type":"string","minLength":5,"maxLength":2}"#)]);
    assert!(folder.run("wire s.json --for llm --verify").exits(1).stdout.contains("not verified"));
}

#[test]
fn a_wrong_combination_is_bad_usage() {
    folder().run("wire rate.json").exits(2).remarks("--for");
    folder().run("wire rate.json --for openai-strcit").exits(2).remarks("openai-strict");
    folder().run("wire rate.json --for gemini --api anthropic").exits(2).remarks("--api must be gemini");
    folder().run("wire rate.json --for prompt --output-format x").exits(2).remarks("provider");
}

#[test]
fn built_in_tools_and_settings_stay_and_a_bad_schema_fails_alone() {
    let tools = r##"[{"name":"a","input_schema":{"type":"object"},"defer_loading":true},
        {"name":"odd","input_schema":{"$ref":"#/nowhere"}},{"type":"bash_20250124","name":"bash"}]"##;
    let folder = Folder::with(&[("tools.json", tools)]);
    let request = folder.run("wire tools.json --for anthropic").exits(1).remarks("odd: left out").json();
    assert_eq!((&request[0]["defer_loading"], &request[1]), (&true.into(), &json(tools)[2]));
    let other = folder.run("wire tools.json --for gemini").remarks("built-in tool of another API").json();
    assert_eq!(other.as_array().unwrap().len(), 1);

    let reply = r#"{"type":"message","stop_reason":"tool_use","usage":{"output_tokens":7},
        "content":[{"type":"tool_use","id":"t","name":"bash","input":{"command":"ls"}}]}"#;
    let ran = folder.pipe("parse tools.json --response", reply).exits(0);
    assert_eq!(ran.remarks("odd: left out").remarks("bash: not checked").json()["name"], "bash".into());
    assert_eq!(folder.pipe("parse tools.json --response --max-tokens 7", reply).exits(1).stdout, "");
}
