use callpact::reply::Reply;
use callpact::wire::Api;
use callpact::{Limits, ParseOptions, Schema, Value};
use callpact_testkit::generate;
use proptest::prelude::*;

use crate::providers::{APIS, Answer, End};
use crate::{json, summary, tools};

const CALLS: [(&str, &str); 3] =
    [("forecast", r#"{"city": "Tromsø 😀 \ud83d\ude00\n", "days": 12}"#), ("now", "{}"), ("forecast", "{}")];

fn streamed(events: &[impl AsRef<[u8]>]) -> Reply {
    let mut stream = tools().stream();
    events.iter().for_each(|event| stream.push_event(event));
    stream.finish()
}

fn anything() -> Schema {
    Schema::from_json_schema(&Value::Bool(true)).unwrap()
}

#[test]
fn a_stream_split_anywhere_gives_what_the_whole_response_does() {
    for (api, end) in APIS.into_iter().flat_map(|api| [(api, End::Normal), (api, End::Cut)]) {
        let answer = Answer("Ça va.", &CALLS, end);
        let whole = tools().read(&answer.whole(api)).to_json();
        assert_eq!(whole["calls"].as_array().unwrap().len(), 3);
        for (size, line_end) in [(1, "\r\n"), (2, "\r"), (7, "\n"), (4096, "\r\n")] {
            let (events, sse) = (answer.events(api, size), answer.sse(api, size, line_end));
            let mut stream = tools().stream();
            sse.as_bytes().chunks(size).for_each(|chunk| stream.push_sse(chunk));
            let trimmed = sse.split("data: [DONE]").next().unwrap().trim_end();
            let recorded = [trimmed, &events.join("\n"), &format!("[{}]", events.join(","))]
                .map(|text| tools().read(text));
            for reply in [stream.finish(), streamed(&events)].into_iter().chain(recorded) {
                assert_eq!(reply.to_json(), whole);
            }
        }
    }
}

#[test]
fn nothing_is_accepted_without_the_closing_event() {
    let tools = tools();
    for api in APIS {
        let answer = Answer("", &CALLS[..2], End::Normal);
        let (events, sse) = (answer.events(api, 30), answer.sse(api, 30, "\n"));
        assert_eq!(summary(&streamed(&events[..events.len() - 1])), ["forecast truncated", "now truncated"]);
        for cut in 0..sse.rfind('}').unwrap() {
            let mut stream = tools.stream();
            stream.push_sse(&sse.as_bytes()[..cut]);
            let reply = stream.finish();
            assert!(reply.refusal().unwrap().to_string().contains("closing event"));
            assert!(
                !reply.is_ok() && reply.calls().iter().copied().flatten().all(|call| call.outcome().is_err())
            );
        }
    }
}

#[test]
fn an_error_or_a_damaged_event_refuses_every_call() {
    let faults =
        [r#"{"error":{"message":"Overloaded"}}"#, r#"{"throttlingException":{}}"#, r#"{"delta":"#, "7"];
    for (api, fault) in APIS.into_iter().flat_map(|api| faults.map(|fault| (api, fault))) {
        let mut events = Answer("", &CALLS[..2], End::Normal).events(api, 9);
        events.insert(2, fault.into());
        let reply = streamed(&events);
        assert_eq!(reply.calls().unwrap().iter().filter(|call| call.outcome().is_err()).count(), 2);
    }
}

#[test]
fn a_call_whose_start_is_missing_is_refused() {
    for api in [Api::OpenAiChat, Api::Anthropic, Api::Bedrock] {
        let mut events = Answer("", &CALLS[..2], End::Normal).events(api, 9);
        events.remove(1);
        let accepted: Vec<_> =
            streamed(&events).calls().unwrap().iter().map(|call| call.outcome().is_ok()).collect();
        assert_eq!(accepted, [false, true]);
    }
}

#[test]
fn chat_deltas_are_joined_by_index_and_by_id() {
    let read = |deltas: &[&str]| {
        let event = |delta: &&str| format!(r#"{{"choices":[{{"delta":{{"tool_calls":[{delta}]}}}}]}}"#);
        let end = r#"{"choices":[{"delta":{},"finish_reason":"tool_calls"}]} {"choices":[],"usage":{}}"#;
        summary(&streamed(&Vec::from_iter(deltas.iter().map(event).chain([end.into()]))))
    };
    let both = [r#"forecast {"city":"a"}"#, "now {}"];
    let interleaved = [
        r#"{"index":0,"id":"a","function":{"name":"fore"}},{"index":1,"id":"b","function":{"name":"now"}}"#,
        r#"{"index":0,"function":{"name":"cast","arguments":"{\"city\":"}}"#,
        r#"{"index":1,"id":"","function":{"name":"now","arguments":"{}"}}"#,
        r#"{"index":0,"id":"a","function":{"arguments":"\"a\"}"}}"#,
    ];
    assert_eq!(read(&interleaved), both);
    let all_at_zero = [
        r#"{"index":0,"id":"a","function":{"name":"forecast","arguments":"{\"city\":\"a\"}"}}"#,
        r#"{"index":0,"id":"b","function":{"name":"now","arguments":"{"}}"#,
        r#"{"function":{"arguments":"}"}}"#,
    ];
    assert_eq!(read(&all_at_zero), both);
    let without_ids = [
        r#"{"function":{"name":"forecast","arguments":"{\"city\":\"a\"}"}}"#,
        r#"{"function":{"name":"now","arguments":"{}"}}"#,
    ];
    assert_eq!(read(&without_ids), both);
}

#[test]
fn events_that_look_alike_each_have_their_whole_effect() {
    let event = |(number, (index, fragment, text)): (usize, &(u8, &str, &str))| {
        let call = format!(
            r#"{{"index":{index},"function":{{"name":"now","arguments":{}}}}}"#,
            Value::from(*fragment)
        );
        let choice = format!(r#"{{"delta":{{"content":"{text}","tool_calls":[{call}]}}}}"#);
        format!(r#"{{"created":{number},"choices":[{choice}],"obfuscation":"{}"}}"#, "x".repeat(number))
    };
    let deltas = [
        (0, "{", ""),
        (0, "\"a", ""),
        (0, "\":", ""),
        (1, "{", ""),
        (0, "1", "x"),
        (0, "2", "x"),
        (0, "", ""),
        (0, "3", ""),
        (0, "}", ""),
        (1, "}", ""),
    ];
    let mut events: Vec<_> = deltas.iter().enumerate().map(event).collect();
    events.push(r#"{"choices":[{"delta":{},"finish_reason":"stop"}]}"#.into());
    let reply = streamed(&events);
    assert_eq!((summary(&reply), reply.text()), (vec![r#"now {"a":123}"#.into(), "now {}".into()], "xx"));
    events[2].pop();
    assert!(!streamed(&events).is_ok());
}

#[test]
fn vertex_pieces_become_arguments() {
    let read = |calls: &[&str]| {
        let event = |call: &&str| {
            format!(r#"{{"candidates":[{{"content":{{"parts":[{{"functionCall":{call}}}]}}}}]}}"#)
        };
        let end = r#"{"candidates":[{"finishReason":"STOP"}]}"#;
        summary(&streamed(&Vec::from_iter(calls.iter().map(event).chain([end.into()]))))
    };
    let calls = [
        r#"{"name":"now","willContinue":true}"#,
        r#"{"partialArgs":[{"jsonPath":"$.a.b","stringValue":"x\"","willContinue":true}],"willContinue":true}"#,
        r#"{"partialArgs":[{"jsonPath":"$.a.b","stringValue":"y"},{"jsonPath":"$.a.c[0]","numberValue":1.50},
            {"jsonPath":"$.a.c[1].d","boolValue":false},{"jsonPath":"$['e.f']","nullValue":null}],"willContinue":true}"#,
        "{}",
    ];
    assert_eq!(read(&calls), [r#"now {"a":{"b":"x\"y","c":[1.50,{"d":false}]},"e.f":null}"#]);
    assert_eq!(read(&calls[..3]), ["now truncated"]);
    assert_eq!(
        read(&[calls[0], r#"{"partialArgs":[{"jsonPath":"$.a[3]","numberValue":1}]}"#]),
        ["now response"]
    );
}

#[test]
fn calls_can_be_shown_as_they_arrive() {
    let mut stream = tools().stream();
    let mut shown = Vec::new();
    for event in
        Answer("", &[("forecast", r#"{"city":"Oslo","days":12}"#)], End::Normal).events(Api::Anthropic, 11)
    {
        stream.push_event(&event);
        shown.extend(stream.partial_calls().map(|call| call.to_json()["partial"].to_string()));
    }
    shown.dedup();
    assert_eq!(shown, ["{}", r#"{"city":"Os"}"#, r#"{"city":"Oslo"}"#, r#"{"city":"Oslo","days":12}"#]);
}

#[test]
fn a_partial_value_passes_thoughts_and_prose() {
    let mut stream = anything().stream();
    for byte in "<think>{\"no\": 1}</think> See [this]:\n```json\n{\"a\": [1, \"é\\u00e9\", 23".bytes() {
        stream.push(&[byte]);
        assert!(stream.partial().is_none_or(|partial| partial.get("no").is_none()));
    }
    assert_eq!(stream.partial().unwrap().to_string(), r#"{"a":[1,"éé"…"#);
    assert!(stream.finish(&ParseOptions::default()).is_err());
}

#[test]
fn streams_keep_to_the_limits() {
    let limits = Limits { input_bytes: 1000, ..Limits::default() };
    let mut text = anything().with_limits(limits).stream();
    text.push("1");
    text.push(&"0".repeat(1000));
    assert_eq!(text.finish(&ParseOptions::default()).unwrap_err().errors()[0].code.as_str(), "limit");

    for (length, expected) in [(800, true), (1000, false)] {
        let arguments = format!(r#"{{"city":"{}"}}"#, "a".repeat(length));
        let mut stream = tools().with_limits(limits).stream();
        stream.push_sse(&Answer("", &[("forecast", &arguments)], End::Normal).sse(Api::Anthropic, 5, "\n"));
        assert_eq!((stream.refusal().is_none(), stream.finish().is_ok()), (expected, expected));
    }
    let mut deep = anything().stream();
    deep.push(&"[".repeat(1 << 20));
    assert_eq!(deep.partial().unwrap().to_string().matches('[').count(), 128);
}

/// Whether `part` could grow into `whole`.
fn grows_into(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::String(part), Value::String(whole)) => whole.starts_with(part.as_str()),
        (Value::Array(part), Value::Array(whole)) => {
            part.len() <= whole.len() && part.iter().zip(whole).all(|(part, whole)| grows_into(part, whole))
        }
        (Value::Object(part), Value::Object(_)) => {
            part.iter().all(|(key, part)| grows_into(part, &whole[key]))
        }
        _ => part == whole,
    }
}

proptest! {
    #![proptest_config(callpact_testkit::seeded(300))]

    #[test]
    fn partial_values_grow_into_the_final_one(value in generate::value(), seed: u64, size in 1..9_usize) {
        let text = generate::spell(&serde_json::json!([value]), seed);
        let (mut stream, mut shown) = (anything().stream(), json("[]"));
        for chunk in text.as_bytes().chunks(size) {
            stream.push(chunk);
            let Some(next) = stream.partial().map(|partial| partial.to_json()["partial"].clone()) else { continue };
            prop_assert!(grows_into(&shown, &next), "{} then {}", shown, next);
            shown = next;
        }
        prop_assert_eq!(&shown, &json(&text));
        prop_assert_eq!(stream.finish(&ParseOptions::default()).unwrap().into_value(), shown);
    }

    #[test]
    fn damaged_input_never_panics(api in 0..5_usize, edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let answer = Answer("<tool_call>{\"name\":\"é\"}</tool_call>", &CALLS, End::Normal);
        for text in [answer.whole(APIS[api]), answer.sse(APIS[api], 20, "\n"), CALLS[0].1.into()] {
            let mut bytes = text.into_bytes();
            for (at, byte) in &edits {
                *at.get_mut(&mut bytes) = *b"{}[]\"\\,:\n1".get(usize::from(*byte) / 16).unwrap_or(byte);
            }
            let reply = tools().read(&bytes);
            prop_assert!(reply.is_ok() || reply.to_json().to_string().contains("feedback"));
            let mut stream = anything().stream();
            for chunk in bytes.chunks(5) {
                stream.push(chunk);
                stream.partial();
            }
        }
    }
}
