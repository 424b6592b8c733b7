//! `callpact parse`.

use crate::support::{Folder, json};
use crate::validate::{FORECAST, forecast};

fn tools() -> Folder {
    let tools = format!(
        r#"{{"tools": [{{"name": "weather.get", "inputSchema": {FORECAST}}},
            {{"name": "purge", "inputSchema": {FORECAST}, "annotations": {{"destructiveHint": true}}}}]}}"#
    );
    Folder::with(&[("tools.json", &tools), ("s.json", FORECAST)])
}

fn anthropic(stop: &str, blocks: &str) -> String {
    format!(r#"{{"type":"message","content":[{blocks}],"stop_reason":"{stop}"}}"#)
}

#[test]
fn the_value_is_the_result_and_repairs_are_remarks() {
    let text = "```json\n{\"city\": \"Oslo\", \"days\": \"3\", \"mood\": \"咖啡\"}\n```";
    let ran = forecast().pipe("parse s.json", text).exits(0).remarks("fence").remarks("咖啡");
    assert_eq!(ran.stdout, "{\"city\":\"Oslo\",\"days\":3}\n");
    let ran = forecast().pipe("parse s.json --json", text).exits(0);
    let dropped = json(r#"{"code":"dropped_key","path":["mood"],"was":"咖啡"}"#);
    assert!(ran.json()["repairs"].as_array().unwrap().contains(&dropped));
    assert_eq!(ran.stderr, "");
}

#[test]
fn an_error_is_shown_at_its_place_inside_prose() {
    let text = "Here:\n```json\n{\"city\": \"Oslo\", \"days\": 99}\n```";
    forecast().pipe("parse s.json", text).exits(1).remarks("standard input:3:26");
}

#[test]
fn options_reach_the_parser() {
    let (folder, call) = (tools(), r#"{"city":"a","thought":1}"#);
    let value = |args: &str| folder.pipe(&format!("parse {args} --json"), call).json()["value"].to_string();
    assert_eq!(value("s.json"), r#"{"city":"a"}"#);
    assert_eq!(value("s.json --unknown keep"), call);
    assert_eq!(value("s.json --defaults --stop end_turn"), r#"{"city":"a","days":1}"#);
    assert_eq!(value("tools.json --tool weather.get"), r#"{"city":"a"}"#);
    for refusing in
        ["s.json --unknown reject", "s.json --destructive", "s.json --stop length", "tools.json --tool purge"]
    {
        assert_eq!(value(refusing), "null", "{refusing}");
    }
    let wrapped = r#"{"name": "purge", "arguments": {"city": "a"}}"#;
    folder.pipe("parse tools.json --tool weather.get", wrapped).exits(1);
    folder.run("parse s.json --unknown drop").exits(2).remarks("strip, keep, reject");
    folder.run("parse s.json --for openia").exits(2).remarks("openai");
    folder.run("parse s.json --text-calls").exits(2).remarks("--response");
}

#[test]
fn a_target_decodes_its_encodings() {
    let folder = Folder::with(&[("list.json", r#"{"type": "array", "items": {"type": "integer"}}"#)]);
    let schema = callpact::Schema::from_json_schema(&json(&folder.read("list.json"))).unwrap();
    let sent = schema.wire("openai-strict".parse().unwrap()).encode(&json("[1,2]")).unwrap().to_string();
    assert_ne!(sent, "[1,2]");
    assert_eq!(folder.pipe("parse list.json --for openai-strict", sent).exits(0).stdout, "[1,2]\n");
}

#[test]
fn only_calls_that_may_run_reach_standard_output() {
    let response = anthropic(
        "tool_use",
        r#"{"type":"tool_use","id":"a","name":"weather_get","input":{"city":"Oslo","days":"2"}},
           {"type":"tool_use","id":"b","name":"purge","input":{"city":"Oslo","dry":true}}"#,
    );
    let ran = tools()
        .pipe("parse tools.json --response --for anthropic", &response)
        .exits(1)
        .remarks("purge (b): dry");
    assert_eq!(ran.json(), json(r#"{"id":"a","name":"weather.get","arguments":{"city":"Oslo","days":2}}"#));
    let reply = tools().pipe("parse tools.json --response --json", &response).exits(1).json();
    assert_eq!(reply["calls"][0]["errors"][0]["code"], json(r#""unknown_tool""#));
    assert_eq!(reply["calls"][1]["result"]["tool_use_id"], json(r#""b""#));

    let lines = format!("{}\n{}\n{{}}", response.replace('\n', ""), anthropic("end_turn", ""));
    let ran =
        tools().pipe("parse tools.json --response --lines", lines).exits(1).remarks("1 accepted, 2 refused");
    assert_eq!(ran.json_lines()[2]["errors"][0]["code"], json(r#""response""#));
}

#[test]
fn a_call_in_the_text_is_pointed_out_or_recovered() {
    let text = r#"{"type":"text","text":"{\"name\":\"purge\",\"arguments\":{\"city\":\"a\"}}"}"#;
    let response = anthropic("end_turn", text);
    assert_eq!(
        tools().pipe("parse tools.json --response", &response).exits(0).remarks("--text-calls").stdout,
        ""
    );
    tools().pipe("parse tools.json --response --text-calls", &response).exits(0).prints("purge");
}

#[test]
fn with_a_schema_the_response_is_structured_output() {
    let text = r#"{"type":"text","text":"{\"city\":\"a\"}"}"#;
    tools().pipe("parse s.json --response", anthropic("end_turn", text)).exits(0).prints(r#"{"city":"a"}"#);
    tools().pipe("parse s.json --response", anthropic("max_tokens", text)).exits(1).remarks("max_tokens");
    let call = r#"{"type":"tool_use","id":"a","name":"purge","input":{}}"#;
    tools()
        .pipe("parse s.json --response", anthropic("tool_use", &format!("{text},{call}")))
        .exits(1)
        .remarks("purge");
}
