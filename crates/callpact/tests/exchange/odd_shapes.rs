//! Requests and replies in shapes that no provider documents. The client must get what was judged, or nothing.

use callpact::Value;
use callpact::exchange::{Exchange, ExchangeOptions};
use callpact::wire::Api;

use crate::transport::{Scripted, Seen, calls, read, run};
use crate::{CHAT, chat_call, chat_stream, json};

const PAY: &str = r#"{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}"#;
const GEMINI: &str = "/m:generateContent";
const RESPONSES: &str = "/v1/responses";

fn whole(body: &str) -> Scripted {
    Scripted { status: 200, content_type: "application/json".into(), body: body.into() }
}

fn chat_entry(entry: &str) -> String {
    format!(r#"{{"choices":[{{"finish_reason":"tool_calls","message":{{"tool_calls":[{entry}]}}}}]}}"#)
}

fn gemini_part(part: &str) -> String {
    format!(r#"{{"candidates":[{{"finishReason":"STOP","content":{{"parts":[{part}]}}}}]}}"#)
}

fn responses_item(item: &str) -> String {
    format!(r#"{{"status":"completed","output":[{item}]}}"#)
}

fn request(parameters: &str) -> String {
    format!(r#"{{"stream":false,"tools":[{{"type":"function","name":"pay","parameters":{parameters}}}]}}"#)
}

fn once(url: &str, request: &str, reply: Scripted) -> Seen {
    let exchange = Exchange::new(ExchangeOptions { retries: 0, ..ExchangeOptions::default() });
    run(&exchange.unwrap(), url, request, &[reply])
}

#[test]
fn the_judged_arguments_stand_where_an_sdk_looks_and_no_others_beside_them() {
    let (text, object) = (r#""arguments":"{\"n\":1}""#, r#""args":{"n":1}"#);
    for (url, reply, expected) in [
        (CHAT, chat_entry(r#"{"id":"a","function":{"name":"pay","parameters":{"n":1}}}"#), text),
        (CHAT, chat_entry(r#"{"id":"a","function":{"name":"pay","arguments":{"n":1}}}"#), text),
        (CHAT, chat_entry(r#"{"id":"a","type":"custom","custom":{"name":"pay","input":"unjudged"},"function":{"name":"pay","arguments":"{\"n\":1}"}}"#), text),
        (RESPONSES, responses_item(r#"{"type":"function_call","call_id":"a","name":"pay","action":{"n":1}}"#), text),
        (RESPONSES, responses_item(r#"{"type":"custom_tool_call","call_id":"a","name":"pay","input":"{n: 1}","arguments":"unjudged"}"#), r#""input":"{\"n\":1}""#),
        ("/v1/messages", r#"{"type":"message","stop_reason":"tool_use","content":[{"type":"tool_use","id":"a","name":"pay","arguments":{"n":1}}]}"#.into(), r#""input":{"n":1}"#),
        (GEMINI, gemini_part(r#"{"functionCall":{"name":"pay","arguments":{"n":1}}}"#), object),
        (GEMINI, gemini_part(r#"{"functionCall":{"name":"pay","partialArgs":[{"jsonPath":"$.n","numberValue":1}]}}"#), object),
        (GEMINI, gemini_part(r#"{"functionCall":{"name":"pay","args":{"n":1}},"function_call":{"name":"unjudged"}}"#), object),
        ("/api/chat", r#"{"done":true,"message":{"tool_calls":[{"function":{"name":"pay","parameters":{"n":1}}}]}}"#.into(), r#""arguments":{"n":1}"#),
    ] {
        let body = once(url, &request(PAY), whole(&reply)).body;
        assert!(body.contains(expected) && !body.contains("unjudged"), "{reply} gave {body}");
    }
}

#[test]
fn a_stopped_reply_has_no_call_though_its_reader_gave_up() {
    for (url, rest) in [
        (
            CHAT,
            r#""choices":[{"message":{"tool_calls":[],"tool_calls":[{"function":{"name":"unjudged"}}]}}]"#,
        ),
        (CHAT, r#""choices":[{"message":{"tool_calls":{"0":{"function":{"name":"unjudged"}}}}}]"#),
        (RESPONSES, r#""output":[{"type":5},{"type":"shell_call","call_id":"a","action":"unjudged"}]"#),
    ] {
        let body =
            once(url, &request(PAY), whole(&format!(r#"{{"error":{{"message":"busy"}},{rest}}}"#))).body;
        assert!(body.contains("busy") && !body.contains("unjudged"), "{body}");
    }
}

#[test]
fn arguments_that_are_a_list_reach_the_client_and_go_back_in_their_wire_form() {
    let list = request(r#"{"type":"array","items":{"type":"integer"}}"#);
    let seen = once(CHAT, &list, chat_call("pay", r#"{"value":[1,2]}"#));
    assert!(seen.body.contains(r#""arguments":"[1,2]""#), "{}", seen.body);

    let history = r#"{"messages":[{"tool_calls":[{"function":{"name":"pay","arguments":"[1,2]"}}]}],"#;
    let mut seen = once(CHAT, &list.replacen('{', history, 1), chat_call("pay", r#"{"value":[]}"#));
    assert!(seen.requests[0].0.contains(r#""arguments":"{\"value\":[1,2]}""#), "{}", seen.requests[0].0);
    assert!(seen.relay.as_mut().unwrap().take_events().iter().all(|event| event.line.is_none()));
}

#[test]
fn text_that_no_reader_took_is_not_added_to_a_streamed_answer() {
    let mut reply = chat_stream(r#"{"n":1}"#);
    let wrapped = r#"{"choices":[{"delta":{"content":"unjudged"}}],"chunk":{"choices":[]}}"#;
    reply.body.insert_str(0, &format!("data: {wrapped}\n\n"));
    let request = format!(r#"{{"stream":true,"response_format":{{"json_schema":{{"schema":{PAY}}}}}}}"#);
    let body = once(CHAT, &request, reply).body;
    assert!(body.contains(r#"{\"n\":1}"#) && !body.contains("unjudged"), "{body}");
}

#[test]
fn a_path_is_known_however_a_server_may_let_it_be_spelt() {
    for path in
        ["/v1/chat//completions", "/V1/Chat/Completions", "/chat/completions;a=1", "/chat/x/../completions"]
    {
        assert_eq!(once(path, &request(PAY), chat_call("pay", "{}")).status, 400, "{path}");
    }
    let exchange = Exchange::new(ExchangeOptions { api: Some(Api::Anthropic), ..ExchangeOptions::default() });
    assert_eq!(exchange.unwrap().route("POST", "/v1/messages/count_tokens"), None);
}

#[test]
fn a_request_with_a_second_reading_gets_no_unchecked_reply() {
    let twice = request(PAY).replacen('{', r#"{"stream":true,"#, 1);
    let format = format!(r#"{{"response_format":{{"json_schema":{{}},"json_schema":{{"schema":{PAY}}}}}}}"#);
    let functions = format!(r#"{{"tools":[ ],"functions":[{{"name":"pay","parameters":{PAY}}}]}}"#);
    for (url, request) in
        [("/api/chat", &twice), ("/openai/responses", &twice), (CHAT, &format), (CHAT, &functions)]
    {
        assert_eq!(once(url, request, chat_call("pay", "{}")).status, 400, "{url} {request}");
    }
    let (exchange, zstd) = (Exchange::default(), b"\x28\xb5\x2f\xfd");
    let status = |body: &'static [u8]| {
        let mut relay = exchange.open(&exchange.route("POST", "/any/responses").unwrap(), body).unwrap();
        relay.run(|_, _| Ok::<_, ()>((200, Vec::new()))).unwrap().0
    };
    assert_eq!([status(zstd), status(b"to=Ada&text=hello")], [400, 200]);
}

#[test]
fn an_envelope_of_very_many_values_is_refused_unless_they_are_log_probabilities() {
    let with = |body: &str, key: &str| {
        body.replacen('{', &format!(r#"{{"{key}":[{}0],"#, "[0],".repeat(250_000)), 1)
    };
    let reply = chat_call("pay", r#"{"n":1}"#).body;
    let refused = once(CHAT, &with(&request(PAY), "x"), whole(&reply));
    assert!(refused.status == 400 && refused.body.contains("too many values"));
    assert_eq!(once(CHAT, &request(PAY), whole(&with(&reply, "x"))).status, 502);
    for key in ["logprobs", "prompt_logprobs"] {
        assert_eq!(once(CHAT, &request(PAY), whole(&with(&reply, key))).status, 200);
    }
}

#[test]
fn a_missing_result_goes_to_the_call_whose_id_has_none() {
    let call = |id| format!(r#"{{"functionCall":{{"id":"{id}","name":"pay","args":{{}}}}}}"#);
    let result = r#"{"functionResponse":{"id":"b","name":"pay","response":{}}}"#;
    let (a, b) = (call("a"), call("b"));
    let request = format!(r#"{{"contents":[{{"role":"model","parts":[{a},{b}]}},{{"parts":[{result}]}}]}}"#);
    let sent = json(&once(GEMINI, &request, whole("{}")).requests[0].0);
    let results = sent["contents"][1]["parts"].as_array().unwrap().iter();
    assert_eq!(
        results.map(|part| part["functionResponse"]["id"].clone()).collect::<Value>(),
        json(r#"["b","a"]"#)
    );
}

#[test]
fn an_item_whose_id_an_earlier_try_used_gets_another() {
    let stream = |arguments: &str| {
        let message = r#"{"type":"message","id":"m","content":[{"type":"output_text","text":"Hi"}]}"#;
        let call =
            format!(r#"{{"type":"function_call","call_id":"c","name":"pay","arguments":{arguments:?}}}"#);
        let events = [
            r#""type":"response.created","response":{"id":"r"}"#.into(),
            r#""type":"response.output_item.added","output_index":0,"item":{"type":"message","id":"m"}"#
                .into(),
            r#""type":"response.output_text.delta","output_index":0,"item_id":"m","delta":"Hi""#.into(),
            format!(r#""type":"response.output_item.done","output_index":0,"item":{message}"#),
            format!(
                r#""type":"response.completed","response":{}"#,
                responses_item(&format!("{message},{call}"))
            ),
        ];
        let body = events.iter().map(|event: &String| format!("data: {{{event}}}\n\n")).collect();
        Scripted { status: 200, content_type: "text/event-stream".into(), body }
    };
    let tries = [stream("{}"), stream("{}"), stream(r#"{"n":1}"#)];
    let body = run(&Exchange::default(), RESPONSES, &request(PAY), &tries).body;
    // Each id is in the item's start, its delta, its end and the closing response.
    assert_eq!([r#""m""#, r#""m_try2""#, r#""m_try3""#].map(|id| body.matches(id).count()), [4; 3], "{body}");
}

#[test]
fn an_event_holds_no_character_at_which_python_splits_lines() {
    let call = r#"{"function":{"name":"pay","arguments":{"note":"a\u0085\u2028\u2029\u00a3\u2026"}}}"#;
    let line = format!(r#"{{"done":true,"message":{{"tool_calls":[{call}]}}}}"#);
    let request = request(r#"{"properties":{"note":{"type":"string"}}}"#).replace("false", "true");
    let body = once("/api/chat", &request, whole(&line)).body;
    assert!(body.contains(r#""a\u0085\u2028\u2029£…""#), "{body}");
}

fn stream_of(events: &[String]) -> Scripted {
    let body = events.iter().map(|event| format!("data: {event}\n\n")).collect();
    Scripted { status: 200, content_type: "text/event-stream".into(), body }
}

#[test]
fn an_error_event_carries_no_call_and_is_one_that_an_sdk_raises() {
    let item = r#"{"type":"function_call","call_id":"a","name":"pay","arguments":"unjudged"}"#;
    for (error, expected) in
        [(r#""""#, "callpact_upstream"), ("false", "callpact_upstream"), (r#""busy""#, "busy")]
    {
        let line = format!(r#"{{"error":{error},"message":{{"tool_calls":[{{"function":{item}}}]}}}}"#);
        let event =
            format!(r#"{{"type":"response.completed","error":{error},"response":{}}}"#, responses_item(item));
        for (url, reply) in [("/api/chat", whole(&line)), (RESPONSES, stream_of(&[event]))] {
            let body = once(url, &request(PAY).replace("false", "true"), reply).body;
            assert!(body.contains(expected) && !body.contains("unjudged"), "{body}");
        }
    }
}

#[test]
fn text_keeps_its_order_where_every_chunk_has_a_stop_reason() {
    let parts = [r#"{"text":"A"}"#, r#"{"text":"B"},{"functionCall":{"name":"pay","args":{"n":1}}}"#];
    let body =
        once("/m:streamGenerateContent?alt=sse", &request(PAY), stream_of(&parts.map(gemini_part))).body;
    assert_eq!(read(&body, None).text(), "AB");
}

#[test]
fn a_call_that_stands_only_beside_the_last_delta_is_not_lost() {
    let event = chat_entry(r#"{"id":"a","function":{"name":"pay","arguments":"{n: 1}"}}"#)
        .replace(r#""tool_calls","#, r#""stop","delta":{},"#);
    let body = once(CHAT, &request(PAY), stream_of(&[event])).body;
    assert_eq!(calls(&read(&body, None)), [json(r#"{"name":"pay","arguments":{"n":1}}"#)]);
}

#[test]
fn each_item_of_an_array_stream_passes_as_soon_as_it_is_whole() {
    let exchange = Exchange::default();
    let route = exchange.route("POST", "/m:streamGenerateContent").unwrap();
    let mut relay = exchange.open(&route, request(PAY)).unwrap();
    let _ = relay.begin(200, Some("application/json"));
    let first = r#"[{"candidates":[{"content":{"parts":[{"text":"}\"{\\"}]}}]}"#;
    let written: Vec<u8> = first.bytes().flat_map(|byte| relay.push(&[byte])).collect();
    assert_eq!(String::from_utf8(written).unwrap(), first);

    let call = gemini_part(r#"{"functionCall":{"name":"pay","args":{"n":1}}}"#);
    let body = once("/m:streamGenerateContent", &request(PAY), whole(&format!(r#"[{call},{{"cand"#))).body;
    assert!(body.contains("callpact_upstream") && !body.contains("functionCall"), "{body}");
}

#[test]
fn an_error_quotes_no_secret_from_a_name_or_from_the_providers_words() {
    let mut options = ExchangeOptions::default();
    options.policy.sensitive.push("/n".parse().unwrap());
    let echo = Scripted { status: 400, ..whole(r#"{"error":{"message":"bad call: 4711"}}"#) };
    let request = request(PAY).replacen('{', r#"{"messages":[],"#, 1);
    let seen = run(&Exchange::new(options).unwrap(), CHAT, &request, &[chat_call("pay(n=4711)", "{}"), echo]);
    assert!(seen.body.contains("the status 400") && !seen.body.contains("4711"), "{}", seen.body);
}

#[test]
fn a_further_try_shows_the_member_of_a_toolset_under_its_own_name() {
    let request = r#"{"messages":[],"tools":[{"type":"browser_toolset_20260801"}]}"#;
    let message = |blocks: &str| {
        whole(&format!(r#"{{"type":"message","stop_reason":"end_turn","content":[{blocks}]}}"#))
    };
    let refused =
        message(r#"{"type":"tool_use","id":"a","toolset_name":"browser","name":"click","input":[1]}"#);
    let seen = run(&Exchange::default(), "/v1/messages", request, &[refused, message("")]);
    assert_eq!(json(&seen.requests[1].0)["messages"][0]["content"][0]["name"].as_str(), Some("click"));
}
