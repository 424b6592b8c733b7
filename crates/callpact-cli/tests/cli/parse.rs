//! `callpact parse`.

use std::io::{BufRead, BufReader, Write};

use callpact::Value;
use callpact_testkit::{PolicyResult, run_policy_cases};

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
    folder.run("parse s.json --unknown lose").exits(2).remarks("strip, keep, reject");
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
fn the_cases_of_calls_written_as_text_pass() {
    let folder = Folder::with(&[]);
    for line in callpact_testkit::case_lines("text-calls.jsonl") {
        let case = json(&line);
        folder.write("tools.json", case["tools"].to_string());
        let response = anthropic("end_turn", &format!(r#"{{"type":"text","text":{}}}"#, case["text"]));
        let (ran, expected) = (
            folder.pipe("parse tools.json --response --text-calls", &response),
            case["expect"]["calls"].as_array(),
        );
        assert_eq!(ran.code, i32::from(expected.is_none()), "{line}\n{ran:?}");
        if let Some(expected) = expected {
            let parts = |call: &callpact::Value| (call["name"].clone(), call["arguments"].clone());
            assert!(ran.json_lines().iter().map(parts).eq(expected.iter().map(parts)), "{line}\n{ran:?}");
        }
        folder.pipe("parse tools.json --response", &response).exits(i32::from(expected != Some(&[])));
    }
}

#[test]
fn a_call_in_the_text_is_pointed_out_or_recovered() {
    let text = r#"{"type":"text","text":"{\"name\":\"purge\",\"arguments\":{\"city\":\"a\"}}"}"#;
    let response = anthropic("end_turn", text);
    assert_eq!(
        tools().pipe("parse tools.json --response", &response).exits(1).remarks("--text-calls").stdout,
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

/// The flags for the options of a case of tool policy.
fn flags(options: &Value) -> String {
    let mut flags = format!("--unknown {}", options["unknown"].as_str().unwrap_or("strip"));
    flags.extend(options["target"].as_str().map(|target| format!(" --for {target}")));
    for (key, flag) in [("destructive", " --destructive"), ("read_only", " --read-only")] {
        match options[key].as_array() {
            Some(names) => {
                flags.extend(names.iter().map(|name| format!("{flag}={}", name.as_str().unwrap())))
            }
            None => flags.extend(options.get(key).map(|_| flag)),
        }
    }
    flags
}

#[test]
fn the_cases_of_tool_policy_pass() {
    run_policy_cases("command", |line| {
        let case = json(line);
        let folder = Folder::with(&[("tools.json", &case["tools"].to_string())]);
        let (name, arguments, flags) =
            (&case["call"]["name"], &case["call"]["arguments"], flags(&case["options"]));
        let response = anthropic(
            "tool_use",
            &format!(r#"{{"type":"tool_use","id":"a","name":{name},"input":{arguments}}}"#),
        );
        let ran = folder.pipe(&format!("parse tools.json --response --json {flags}"), response);
        if ran.code == 2 {
            return PolicyResult::SetupError(ran.stdout + &ran.stderr);
        }
        let call = &ran.json()["calls"][0];
        if call["errors"][0]["code"].as_str() != Some("unknown_tool") {
            let alone = format!("parse tools.json --tool {} --json {flags}", call["name"].as_str().unwrap());
            let alone = folder.pipe(&alone, arguments.to_string()).json();
            assert_eq!((&alone["ok"], &alone["value"]), (&call["ok"], &call["value"]), "{}", case["id"]);
        }
        PolicyResult::of_outcome(&call.to_string())
    });
}

#[cfg(unix)]
#[test]
fn the_cases_of_tool_policy_pass_through_the_proxy() {
    // It lists the case's tools, and answers a call with the call.
    let server = r#"read -r line; printf '{"id":0,"result":{"tools":%s}}\n' "$(cat tools.json)"
        while read -r line; do printf '{"id":1,"result":{"content":[],"got":%s}}\n' "$line"; done"#;
    run_policy_cases("proxy", |line| {
        let case = json(line);
        let folder = Folder::with(&[("tools.json", &case["tools"].to_string()), ("server.sh", server)]);
        let mut proxy =
            folder.command(&format!("proxy {} -- sh server.sh", flags(&case["options"]))).spawn().unwrap();
        let (mut input, mut output) =
            (proxy.stdin.take().unwrap(), BufReader::new(proxy.stdout.take().unwrap()));
        let mut ask = |request: String| {
            writeln!(input, "{request}").unwrap();
            json(&(&mut output).lines().next().unwrap().unwrap())
        };
        ask(r#"{"id":0,"method":"tools/list"}"#.into());
        let answer = ask(format!(r#"{{"id":1,"method":"tools/call","params":{}}}"#, case["call"]));
        drop(input);
        let log = String::from_utf8(proxy.wait_with_output().unwrap().stderr).unwrap();
        if log.contains("no tool has that name") {
            return PolicyResult::SetupError(log);
        }
        let findings = log.trim_end().rsplit_once("ed: ").map_or("", |(_, findings)| findings);
        let codes =
            findings.split(", ").filter_map(|it| it.split_whitespace().next()).map(String::from).collect();
        match answer["result"].get("got") {
            Some(call) => PolicyResult::Ran(call["params"]["arguments"].to_string().parse().unwrap(), codes),
            None => PolicyResult::Refused(codes),
        }
    });
}

#[test]
fn a_contracts_invariants_hold_and_the_value_stays_in_its_version() {
    let contract = "contract: pay
write: 1
versions:
  1: {schema: {type: object, required: [sum], properties: {sum: {type: integer}}}}
  2:
    schema: {type: object, required: [amount], properties: {amount: {type: integer}}}
    migrate: [move: {from: /sum, to: /amount}]
invariants:
  positive: ";
    let [own, hosted] = ["self.amount > 0", "{call: positive}"].map(|rule| format!("{contract}{rule}"));
    let folder = Folder::with(&[("pay.yaml", &own), ("hosted.yaml", &hosted)]);
    assert_eq!(folder.pipe("parse pay.yaml", "{sum: '5'}").exits(0).stdout, "{\"sum\":5}\n");
    folder.pipe("parse pay.yaml --for openai-strict", r#"{"sum":0}"#).exits(1).remarks("self.amount > 0");
    folder.pipe("parse hosted.yaml", r#"{"sum":0}"#).exits(0).remarks("only its schema");
}

#[test]
fn a_response_with_no_text_is_no_answer() {
    let folder = Folder::with(&[("s.json", r#"{"properties": {"safe": {"default": true}}}"#)]);
    let ran = folder.pipe("parse s.json --response --defaults --json", anthropic("end_turn", "")).exits(1);
    assert_eq!(ran.json()["errors"][0]["code"], json(r#""no_value""#));
}

#[test]
fn a_ledger_gets_each_call_of_a_response_masked_and_with_its_wire_form() {
    let response = anthropic(
        "tool_use",
        r#"{"type":"tool_use","id":"a","name":"weather_get","input":{"city":"Oslo","days":null}},
           {"type":"tool_use","id":"b","name":"purge","input":{"city":"Oslo","days":99}}"#,
    );
    let (folder, command) =
        (tools(), "parse tools.json --response --for openai-strict --ledger l.db --sensitive");
    folder.pipe(&format!("{command} /ctiy"), &response).exits(2).remarks("/ctiy");
    // With no ledger, the remarks would show the value that the path was meant to hide.
    folder.pipe("parse tools.json --response --sensitive /ctiy", &response).exits(2).remarks("/ctiy");
    folder.pipe(&format!("{command} /city"), &response).exits(1).prints("Oslo");
    let ledger = callpact_ledger::Ledger::open_existing(folder.path("l.db")).unwrap();
    let records: Vec<_> =
        ledger.records(&Default::default()).unwrap().map(|it| it.unwrap().to_json()).collect();
    let mut stored: Vec<_> =
        records.iter().map(|it| format!("{} {} {}", it["name"], it["state"], it["target"])).collect();
    stored.sort();
    assert_eq!(
        stored,
        [r#""purge" "manual_review" "openai-strict""#, r#""weather.get" "migrated" "openai-strict""#]
    );
    assert!(!Value::from(records).to_string().contains("Oslo"));
}

#[test]
fn a_tool_is_found_by_an_old_name_at_the_stricter_level() {
    let tool =
        |more| format!(r#"[{{"name": "tidy", {more} "inputSchema": {{"properties": {{"id": {{}}}}}}}}]"#);
    let folder =
        Folder::with(&[("listed.json", &tool(r#""aliases": ["delete"],"#)), ("plain.json", &tool(""))]);
    for tools in ["listed.json", "plain.json --alias delete=tidy"] {
        folder
            .pipe(&format!("parse {tools} --tool delete --json"), r#"{"id": 1}"#)
            .exits(0)
            .prints("tool_alias");
        folder.pipe(&format!("parse {tools} --tool delete"), r#"Here you go: {"id": 1}"#).exits(1);
        folder.pipe(&format!("parse {tools} --tool tidy"), r#"Here you go: {"id": 1}"#).exits(0);
    }
    folder.run("parse plain.json --alias delete=tidi").exits(2).remarks("no tool has that name");
    folder.run("parse plain.json --alias delete").exits(2).remarks("OLD=NEW");
}
