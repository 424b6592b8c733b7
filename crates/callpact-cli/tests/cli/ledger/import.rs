//! `record` on the traffic that users already have, and replay of plain tools.

use callpact::{Value, object};

use crate::support::{Folder, Ran, json};

const CONTRACT: &str = "contract: ticket\nversions: {1: {def: {title: string, 'id?': number.integer}}}";
const TOOLS: &str = r#"[
    {"name": "search", "inputSchema": {"type": "object", "required": ["query"],
        "properties": {"query": {"type": "string"}, "limit": {"type": "integer"}}}},
    {"name": "log_in", "inputSchema": {"type": "object", "required": ["pin"],
        "properties": {"user": {"type": "string"}, "pin": {"type": "string", "pattern": "^[0-9]+$"}}}}
]"#;

fn folder() -> Folder {
    Folder::with(&[("ticket.yaml", CONTRACT), ("tools.json", TOOLS)])
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn chat(id: &str, text: &str, calls: &[(&str, &str)], stop: &str) -> Value {
    let call = |(position, (name, arguments)): (usize, &(&str, &str))| {
        let function = object! { "name" => *name, "arguments" => *arguments };
        object! { "id" => format!("c{position}"), "type" => "function", "function" => function }
    };
    let message =
        object! { "content" => text, "tool_calls" => calls.iter().enumerate().map(call).collect::<Value>() };
    let choices = vec![object! { "message" => message, "finish_reason" => stop }];
    object! { "id" => format!("chatcmpl-0000000{id}"), "created" => 1_780_000_000, "model" => "m", "choices" => choices }
}

/// Each stored call as its id, name, state and value or first error's code.
fn stored(folder: &Folder) -> Vec<String> {
    let describe = |call: Value| {
        let error = call["errors"].as_array().and_then(|all| all.first()).map(|first| &first["code"]);
        let [id, name] = ["request_id", "name"].map(|key| call[key].as_str().unwrap());
        format!("{id} {name} {}", error.unwrap_or(&call["value"]))
    };
    folder
        .run("review list --state received --json")
        .exits(0)
        .json_lines()
        .into_iter()
        .map(describe)
        .collect()
}

fn record_calls(folder: &Folder, options: &str, calls: &[(&str, &str)]) -> Ran {
    let line = |(n, (tool, text)): (usize, &(&str, &str))| {
        object! { "request_id" => format!("r{n}"), "tool" => *tool, "text" => *text }
    };
    let records: Vec<_> = calls.iter().enumerate().map(line).collect();
    folder.pipe(&format!("record tools.json {options}"), lines(&records)).exits(0)
}

#[test]
fn batch_results_are_recorded_once_and_failed_requests_are_counted() {
    let openai = |name: &str, status: u32, body: Value| {
        object! { "id" => "batch_req_1", "custom_id" => name, "error" => Value::Null,
        "response" => object! { "status_code" => status, "request_id" => "req_1", "body" => body } }
    };
    let input = lines(&[
        openai("a", 200, chat("1", r#"{"title":"x","id":12345678901234567890}"#, &[], "stop")),
        openai("a", 200, chat("2", r#"{"title":"x"}"#, &[], "length")),
        openai("b", 400, json(r#"{"error":{"message":"bad"}}"#)),
        json(r#"{"custom_id":"c","result":{"type":"expired"}}"#),
        json(
            r#"{"custom_id":"d","result":{"type":"succeeded","message":{"id":"msg_0000000000001","type":"message",
            "stop_reason":"tool_use","content":[{"type":"tool_use","id":"t","name":"ticket","input":{"title":"y"}}]}}}"#,
        ),
    ]);
    let folder = folder();
    (folder.pipe("record ticket.yaml", &input).exits(0))
        .prints("recorded 3 calls: 2 accepted, 1 for review")
        .prints("passed over 2: the request failed");
    folder.pipe("record ticket.yaml", &input).exits(0).prints("3 recorded before");
    assert_eq!(
        stored(&folder),
        [
            r#"a:chatcmpl-00000001 ticket {"title":"x","id":12345678901234567890}"#,
            r#"a:chatcmpl-00000002 ticket "truncated""#,
            r#"d:msg_0000000000001 ticket {"title":"y"}"#,
        ]
    );
    let first = &folder.run("review list --state received --label custom_id=a --json").json_lines()[0];
    assert_eq!(first["time"].as_str(), Some("2026-05-28T20:26:40.000Z"));
    assert_eq!(first["model"].as_str(), Some("m"));

    let request = r#"{"custom_id":"a","method":"POST","url":"/v1/chat/completions","body":{}}"#;
    folder.pipe("record ticket.yaml", request).exits(1).remarks("not its request");
}

#[test]
fn a_contract_takes_its_own_tools_calls_from_whole_replies() {
    let input = lines(&[
        chat("1", "", &[("search", "{}"), ("open_ticket", r#"{"title":"x"}"#)], "tool_calls"),
        chat("2", "Hello!", &[], "stop"),
        chat("3", "", &[], "tool_calls"),
    ]);
    let folder = folder();
    let first = input.lines().next().unwrap();
    folder.pipe("record ticket.yaml", first).exits(1).prints("passed over 2: a call of a tool that is not");
    folder.pipe("record ticket.yaml --tool open_ticket", &input).exits(0).prints("a reply with no call");
    assert_eq!(
        stored(&folder),
        [r#"chatcmpl-00000001:2 ticket {"title":"x"}"#, r#"chatcmpl-00000003 ticket "response""#]
    );
}

#[test]
fn replies_with_no_id_and_several_choices_are_all_kept() {
    let gemini = |first: &str, second: &str| {
        let part = |title| object! { "text" => object! { "title" => title }.to_string() };
        let candidate = |title| object! { "finishReason" => "STOP", "content" => object! { "parts" => vec![part(title)] } };
        object! { "candidates" => vec![candidate(first), candidate(second)] }
    };
    let (folder, input) = (folder(), lines(&[gemini("a", "b"), gemini("a", "c")]));
    folder.pipe("record ticket.yaml", &input).exits(0).prints("recorded 4 calls: 4 accepted");
    folder.pipe("record ticket.yaml", &input).exits(0).prints("4 recorded before");
    folder.pipe("record ticket.yaml", r#"{"level":"info"}"#).exits(1).remarks("give the paths of its fields");
}

#[test]
fn spans_are_read_in_each_convention() {
    let span = |id: &str, attributes: &[(&str, Value)]| {
        let entry = |(key, value): &(&str, Value)| match value {
            Value::String(_) => {
                object! { "key" => *key, "value" => object! { "stringValue" => value.clone() } }
            }
            typed => object! { "key" => *key, "value" => typed.clone() },
        };
        object! { "traceId" => "0af7651916cd43dd", "spanId" => id, "endTimeUnixNano" => "1780000000000000000",
        "attributes" => attributes.iter().map(entry).collect::<Value>() }
    };
    let messages = |arguments: &str, stop: &str| -> (&str, Value) {
        let part = format!(r#"{{"type":"tool_call","id":"c","name":"search"{arguments}}}"#);
        (
            "gen_ai.output.messages",
            format!(r#"[{{"role":"assistant","parts":[{part}],"finish_reason":"{stop}"}}]"#).into(),
        )
    };
    let typed = json(
        r#"{"arrayValue":{"values":[{"kvlistValue":{"values":[{"key":"parts","value":{"arrayValue":{"values":[
        {"kvlistValue":{"values":[{"key":"type","value":{"stringValue":"tool_call"}},
        {"key":"name","value":{"stringValue":"search"}},{"key":"arguments","value":{"kvlistValue":{"values":[
        {"key":"query","value":{"stringValue":"typed"}},{"key":"limit","value":{"intValue":"9007199254740993"}}]}}}]}}
        ]}}}]}}]}}"#,
    );
    let good = messages(r#","arguments":{"query":"a"}"#, "tool_call");
    let spans = vec![
        span("1", std::slice::from_ref(&good)),
        span("2", &[messages(r#","arguments":{"query":"a"}"#, "length")]),
        span("3", &[messages("", "tool_call")]),
        span("4", &[("gen_ai.operation.name", "invoke_agent".into()), good]),
        span("5", &[("gen_ai.output.messages", typed)]),
        span(
            "6",
            &[
                ("gen_ai.completion.0.tool_calls.0.name", "search".into()),
                ("gen_ai.completion.0.tool_calls.0.arguments", r#"{"query":"flat"}"#.into()),
            ],
        ),
        span(
            "7",
            &[
                ("gen_ai.operation.name", "execute_tool".into()),
                ("gen_ai.tool.name", "search".into()),
                ("gen_ai.tool.call.arguments", r#"{"query":"ran"}"#.into()),
            ],
        ),
        span("8", &[("gen_ai.output.messages", r#"[{"parts":[{"type":"te"#.into())]),
    ];
    let export =
        object! { "resourceSpans" => vec![object! { "scopeSpans" => vec![object! { "spans" => spans }] }] };
    let printed = object! {
        "context" => object! { "trace_id" => "0x0af7651916cd43dd", "span_id" => "0x9" },
        "attributes" => Value::Object([messages(r#","arguments":"{\"query\":\"b\"}""#, "stop")].into_iter().collect()),
    };
    let (folder, input) = (folder(), lines(&[export, printed]));
    (folder.pipe("record tools.json", &input).exits(1))
        .prints("passed over 1: the instrumentation did not capture")
        .remarks("may have cut it");
    folder.pipe("record tools.json --tool-spans", &input).exits(0).prints("recorded 1 call");
    assert_eq!(
        stored(&folder),
        [
            r#"0af7651916cd43dd-1 search {"query":"a"}"#,
            r#"0af7651916cd43dd-2 search "truncated""#,
            r#"0af7651916cd43dd-5 search {"query":"typed","limit":9007199254740993}"#,
            r#"0af7651916cd43dd-6 search {"query":"flat"}"#,
            r#"0af7651916cd43dd-9 search {"query":"b"}"#,
            r#"0af7651916cd43dd-7 search {"query":"ran"}"#,
        ]
    );
}

#[test]
fn a_span_loses_neither_a_call_nor_the_sign_that_it_was_cut_off() {
    let call = r#"{"type":"tool_call","name":"search","arguments":{"query":"a"}}"#;
    let messages =
        |parts: &str| format!(r#""gen_ai.output.messages":[{{"parts":[{parts}],"finish_reason":""}}]"#);
    let flat = |n: u32| {
        let start = format!("gen_ai.completion.0.tool_calls.{n}");
        format!(r#""{start}.name":"search","{start}.arguments":{{"query":"{n}"}}"#)
    };
    let spans = [
        format!(r#""attributes":{{{},"error.type":"Timeout"}}"#, messages(call)),
        format!(r#""attributes":{{{}}},"status":{{"status_code":"ERROR"}}"#, messages(call)),
        format!(r#""attributes":{{{},"gen_ai.response.finish_reasons":"length"}}"#, messages(call)),
        format!(
            r#""attributes":{{{}}}"#,
            messages(&format!(r#"{call},{{"type":"tool_call","name":"log_in"}}"#))
        ),
        format!(r#""attributes":{{}},"events":[{{"attributes":{{{}}}}}]"#, messages(call)),
        format!(
            r#""attributes":{{{}}}"#,
            messages(r#"{"type":"tool_use","name":"search","input":{"query":"b"}}"#)
        ),
        format!(r#""attributes":{{{},{}}}"#, flat(0), flat(2)),
    ];
    let line = |(n, span)| format!(r#"{{"trace_id":"0x0af7651916cd43dd","span_id":"0x{n}",{span}}}"#) + "\n";
    let folder = folder();
    (folder.pipe("record tools.json", (1..).zip(spans).map(line).collect::<String>()).exits(0))
        .prints("5 accepted, 3 for review")
        .prints("passed over 1: the instrumentation did not capture");
    assert_eq!(
        stored(&folder)[3..],
        [
            r#"0af7651916cd43dd-4 search {"query":"a"}"#,
            r#"0af7651916cd43dd-5 search {"query":"a"}"#,
            r#"0af7651916cd43dd-6 search {"query":"b"}"#,
            r#"0af7651916cd43dd-7:1 search {"query":"0"}"#,
            r#"0af7651916cd43dd-7:2 search {"query":"2"}"#,
        ]
    );
}

#[test]
fn events_are_read_as_pythons_sdk_prints_them_and_outside_any_span() {
    let body =
        |title: &str| chat("1", &object! { "title" => title }.to_string(), &[], "stop")["choices"][0].clone();
    let printed = |title| {
        object! { "body" => body(title), "attributes" => object! {}, "event_name" => "gen_ai.choice",
        "trace_id" => format!("0x{:032}", 0), "span_id" => format!("0x{:016}", 0) }
    };
    let event = object! { "eventName" => "gen_ai.choice", "body" => object! { "stringValue" => body("c").to_string() } };
    let export = object! { "resourceLogs" => vec![object! { "scopeLogs" => vec![object! { "logRecords" => vec![event] }] }] };
    let input = lines(&[printed("a"), printed("b"), export]);
    folder().pipe("record ticket.yaml", input).exits(0).prints("recorded 3 calls: 3 accepted");
}

#[test]
fn a_path_to_the_tool_keeps_other_tools_calls_from_a_contract() {
    let input = r#"{"id":"1","fn":"ticket","in":{"title":"x"}}
        {"id":"2","fn":"delete","in":{"title":"y"}}"#;
    let folder = folder();
    folder
        .pipe("record ticket.yaml --field request_id=/id --field tool=/fn --field text=/in", input)
        .exits(0);
    assert_eq!(stored(&folder), [r#"1 ticket {"title":"x"}"#]);
    // A log's own `error: false` does not make its line a failed request.
    folder.pipe("record ticket.yaml", r#"{"error":false}"#).exits(1).remarks("give the paths of its fields");
}

#[test]
fn fields_come_from_their_paths_and_a_missing_one_is_an_error() {
    let input = r#"{"id":"r1","time":"noon","out":[{"t":{"title":"x"},"why":"length"}],"who":{"team":7}}
        {"id":"r2","time":"noon","out":[{"t":"{\"title\":\"y\"}"}],"who":{"team":8}}"#;
    let paths = "record ticket.yaml --field request_id=/id --field text=/out/0/t --field time= \
        --field labels.team=/who/team --field stop=/out/0/why";
    let folder = folder();
    folder.pipe(paths, input).exits(1).remarks("line 2: the line has nothing at /out/0/why, for stop");
    folder.pipe(&format!("{paths}?"), input).exits(0);
    let logged = object! { "id" => "r3", "http" => object! { "body" => chat("1", r#"{"title":"z"}"#, &[], "stop").to_string() } };
    folder
        .pipe("record ticket.yaml --field reply=/http/body --field request_id=/id", logged.to_string())
        .exits(0);
    assert_eq!(
        stored(&folder),
        [r#"r1 ticket "truncated""#, r#"r2 ticket {"title":"y"}"#, r#"r3 ticket {"title":"z"}"#]
    );
    assert_eq!(folder.run("review list --state received --label team=8 --json").json_lines().len(), 1);
    folder.run("record ticket.yaml --field txt=/a").exits(2).remarks("the fields are");
}

#[test]
fn plain_tools_are_replayed_against_a_new_list_from_a_ledger_and_from_fixtures() {
    let folder = folder();
    let calls = [
        ("search", r#"{"query":"a","limit":500}"#),
        ("search", "{}"),
        ("log_in", r#"{"pin":"1"}"#),
        ("nope", "{}"),
    ];
    record_calls(&folder, "", &calls).prints("2 accepted, 2 for review");
    folder.run("fixtures tools.json --out calls.jsonl").exits(0);
    folder.write("bounded.json", TOOLS.replace(r#""integer""#, r#""integer", "maximum": 100"#));
    folder.write("renamed.json", TOOLS.replace("log_in", "sign_in"));
    folder.write("retyped.json", TOOLS.replace(r#""integer""#, r#""string""#));
    for source in ["", "--fixtures calls.jsonl"] {
        let replay = |list: &str| folder.run(&format!("replay {list} {source}"));
        replay("tools.json").exits(0).prints("0 regressions");
        replay("bounded.json").exits(1).prints("limit must be at most 100").prints("1 regression");
        replay("renamed.json").exits(1).prints("no tool is named log_in");
        replay("renamed.json --tool search").exits(0);
        replay("retyped.json").exits(1).prints("r0");
    }
    folder.run("replay ticket.yaml --fixtures calls.jsonl").exits(2).remarks("belongs to search");
}

#[test]
fn a_call_that_names_a_server_is_recorded_and_replayed_by_one_policy() {
    let line = r#"{"request_id":"a","server":"s","tool":"log_in","text":{"pin":"4711","extra":""}}"#;
    let folder = folder();
    folder.pipe("record tools.json --sensitive /pin", line).exits(0).prints("1 accepted");
    folder
        .pipe(
            "record tools.json",
            r#"{"request_id":"b","server":"s","tool":"search","text":{"query":"a","extra":""}}"#,
        )
        .exits(0);
    folder.run("replay tools.json").exits(0).prints("0 regressions");
    assert!(!folder.run("fixtures tools.json").exits(0).stdout.contains("4711"));
}

#[test]
fn a_call_in_the_old_wire_form_is_no_regression() {
    let folder = folder();
    record_calls(&folder, "--for openai-strict", &[("search", r#"{"query":"a","limit":null}"#)]);
    folder.write(
        "new.json",
        TOOLS.replace(r#""limit": {"type": "integer"}"#, r#""page": {"type": "integer"}"#),
    );
    folder.run("replay new.json --destructive search").exits(0);
}

#[test]
fn a_changed_rule_on_a_masked_value_fails_the_replay_and_shows_no_value() {
    let folder = folder();
    folder.write("new.json", TOOLS.replace("^[0-9]+$", "^[0-9]{6}$"));
    folder.write(
        "other.json",
        TOOLS.replace(r#""user": {"type": "string"}"#, r#""user": {"type": "string", "maxLength": 9}"#),
    );
    let public_key =
        folder.run("keygen key.txt --json").exits(0).json()["public_key"].as_str().unwrap().to_owned();
    record_calls(
        &folder,
        &format!("--sensitive /pin --public-key {public_key}"),
        &[("log_in", r#"{"user":"ann","pin":"4711"}"#)],
    );
    folder.run("fixtures tools.json --out calls.jsonl").exits(0);
    for source in ["", "--fixtures calls.jsonl"] {
        folder.run(&format!("replay tools.json {source}")).exits(0);
        folder.run(&format!("replay other.json {source}")).exits(0);
        folder
            .run(&format!("replay new.json {source}"))
            .exits(1)
            .prints("not judged for 1 call: the schema of log_in");
    }
    let sealed = folder.run("replay new.json --private-key key.txt --json").exits(1);
    assert_eq!(sealed.json()["regressions"], 1.into());
    assert!(!sealed.stdout.contains("4711") && !folder.read("calls.jsonl").contains("4711"));
}

#[test]
fn a_sample_keeps_a_few_calls_of_each_kind() {
    let folder = folder();
    let mut calls = vec![("search", r#"{"query":"a"}"#); 10];
    calls.extend([
        ("search", r#"{"query":"a","limit":"5"}"#),
        ("search", "{}"),
        ("log_in", r#"{"pin":"1"}"#),
    ]);
    record_calls(&folder, "", &calls);
    let ids =
        |options: &str| super::ids(&folder.run(&format!("fixtures tools.json {options}")).exits(0).stdout);
    assert_eq!(ids("--sample"), ["r0", "r1", "r2", "r10", "r11", "r12"]);
    assert_eq!(ids("--sample 1"), ["r0", "r10", "r11", "r12"]);
}
