//! Calls of tools that the provider holds, and that a request does not list.

use callpact::exchange::{EventKind, Exchange, ExchangeOptions};

use crate::transport::{Scripted, Seen, run};
use crate::{CHAT, chat, chat_call, json, schema};

const RESPONSES: &str = "/v1/responses";
const PROMPT: &str = r#"{"prompt":{"id":"p"}}"#;
const HISTORY: &str = r#"{"messages":[{"tool_calls":[{"function":{"name":"look","arguments":"{}"}}]}]}"#;

fn whole(body: String) -> Scripted {
    Scripted { status: 200, content_type: "application/json".into(), body }
}

fn item(item: &str) -> Scripted {
    whole(format!(r#"{{"status":"completed","output":[{item}]}}"#))
}

fn call(name: &str, arguments: &str) -> Scripted {
    item(&format!(r#"{{"type":"function_call","call_id":"a","name":{name:?},"arguments":{arguments:?}}}"#))
}

fn gemini_call(reason: &str) -> Scripted {
    let parts = r#"[{"functionCall":{"name":"look"}}]"#;
    whole(format!(r#"{{"candidates":[{{"finishReason":"{reason}","content":{{"parts":{parts}}}}}]}}"#))
}

fn unchecked_lines(seen: Seen) -> Vec<Option<String>> {
    let events = seen.relay.unwrap().take_events().into_iter();
    events.filter(|event| event.kind == EventKind::Unchecked).map(|event| event.line).collect()
}

#[test]
fn a_whole_call_passes_as_it_is_with_an_event() {
    let beside_listed = r#"{"prompt":{"id":"p"},"tools":[{"type":"function","name":"pay"}]}"#;
    let searched = r#"{"previous_response_id":"r","tools":[{"type":"tool_search"}]}"#;
    for (url, request, reply) in [
        (RESPONSES, PROMPT, call("look", r#"{"q": "1"}"#)),
        (RESPONSES, beside_listed, call("look", "{}")),
        (RESPONSES, searched, call("look", "{}")),
        (
            RESPONSES,
            PROMPT,
            item(r#"{"type":"custom_tool_call","call_id":"a","name":"sql","input":"select 1"}"#),
        ),
        (RESPONSES, PROMPT, item(r#"{"type":"shell_call","call_id":"a","action":{"commands":["ls"]}}"#)),
        ("/m:generateContent", r#"{"cachedContent":"c"}"#, gemini_call("STOP")),
        ("/m:generateContent", r#"{"tools":[{"computerUse":{}}]}"#, gemini_call("STOP")),
        (CHAT, HISTORY, chat_call("look", "{}")),
    ] {
        let seen = run(&Exchange::default(), url, request, std::slice::from_ref(&reply));
        assert_eq!(seen.body, reply.body);
        let lines = unchecked_lines(seen);
        let is_reported = |line: &str| line.starts_with("(unlisted tool): call passed on unchecked");
        assert!(matches!(&lines[..], [Some(line)] if is_reported(line)), "{request}: {lines:?}");
    }
}

#[test]
fn a_listed_tool_with_no_schema_has_the_event_and_no_line() {
    let reply = item(r#"{"type":"shell_call","call_id":"a","action":{}}"#);
    let seen = run(&Exchange::default(), RESPONSES, r#"{"tools":[{"type":"shell"}]}"#, &[reply]);
    assert_eq!(unchecked_lines(seen), [None]);
}

#[test]
fn a_call_that_is_cut_off_or_unreadable_is_not_handed_on() {
    let cut = run(
        &Exchange::default(),
        "/m:generateContent",
        r#"{"cachedContent":"c"}"#,
        &[gemini_call("MAX_TOKENS")],
    );
    assert!(cut.body.contains("MAX_TOKENS") && !cut.body.contains("look"), "{}", cut.body);

    for (name, arguments) in
        [("look", r#"{"q":"ab"#), ("look", ""), ("look", "[1]"), ("look<arg_key>q", "{}")]
    {
        let good = call("look", r#"{"q":"abc"}"#);
        let seen = run(&Exchange::default(), RESPONSES, PROMPT, &[call(name, arguments), good.clone()]);
        assert_eq!(json(&seen.body)["output"], json(&good.body)["output"], "{name} {arguments}");
        assert!(json(&seen.requests[1].0)["input"][0]["name"].as_str().unwrap().starts_with("look"));
    }
}

#[test]
fn a_schema_that_the_owner_gives_by_name_checks_it() {
    let look = schema(r#"{"type":"object","properties":{"q":{"type":"integer"}},"required":["q"]}"#);
    let exchange = Exchange::default().with_tool("look", look);
    let seen = run(&exchange, RESPONSES, PROMPT, &[call("look", "{}"), call("look", r#"{"q":"1"}"#)]);
    assert_eq!(json(&seen.body)["output"][0]["arguments"].as_str(), Some(r#"{"q":1}"#));
    assert_eq!(unchecked_lines(seen), []);
}

#[test]
fn text_is_never_taken_for_such_a_call() {
    let exchange = Exchange::new(ExchangeOptions { text_calls: true, ..ExchangeOptions::default() }).unwrap();
    let reply =
        chat(callpact::object! { "content" => r#"<tool_call>{"name":"look","arguments":{}}</tool_call>"# });
    assert_eq!(run(&exchange, CHAT, HISTORY, std::slice::from_ref(&reply)).body, reply.body);
}
