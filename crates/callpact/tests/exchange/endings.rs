//! How a reply shows that it is over. No call is handed on while another may have been lost.

use callpact::exchange::{BodyEnd, Exchange, ExchangeOptions, Next, TryOutcome};

use crate::{CHAT, json};

const REQUEST: &str = r#"{"tools":[{"type":"function","name":"pay","parameters":{"type":"object"}}]}"#;
const GEMINI_WHOLE: &str = "/m:generateContent";
const GEMINI_EVENTS: &str = "/m:streamGenerateContent?alt=sse";
const GEMINI_ARRAY: &str = "/m:streamGenerateContent?%24alt=json%3Benum-encoding%3Dint";
const CHAT_CALL: &str = r#"{"id":"a","function":{"name":"pay","arguments":"{}"}}"#;

/// The outcome of one try whose `body` comes byte by byte, and what the client gets.
fn relayed(url: &str, request: &str, body: &str, end: BodyEnd) -> (TryOutcome, String) {
    let exchange = Exchange::new(ExchangeOptions { retries: 0, ..ExchangeOptions::default() }).unwrap();
    let mut relay = exchange.open(&exchange.route("POST", url).unwrap(), request.to_owned()).unwrap();
    _ = relay
        .begin(200, Some(if body.starts_with("data") { "text/event-stream" } else { "application/json" }));
    let mut written: Vec<u8> = body.bytes().flat_map(|byte| relay.push(&[byte])).collect();
    let Next::Done { bytes, .. } = relay.finish(end) else { panic!("no further try") };
    written.extend(bytes);
    (relay.tries()[0].outcome(), String::from_utf8(written).unwrap())
}

fn gemini_call(arguments: &str, reason: &str) -> String {
    let part = format!(r#"{{"functionCall":{{"name":"pay","args":{arguments}}}}}"#);
    format!(r#"{{"candidates":[{{"content":{{"parts":[{part}]}},"finishReason":{reason}}}]}}"#)
}

fn chat_event(delta_calls: &str, message_calls: &str) -> String {
    let calls =
        format!(r#""delta":{{"tool_calls":[{delta_calls}]}},"message":{{"tool_calls":[{message_calls}]}}"#);
    format!("data: {{\"choices\":[{{{calls},\"finish_reason\":\"tool_calls\"}}]}}\n\n")
}

#[test]
fn a_stop_reason_alone_does_not_show_that_a_stream_is_complete() {
    let (chat, gemini) = (chat_event(CHAT_CALL, ""), gemini_call("{}", r#""STOP""#));
    let item = r#"{"type":"function_call","call_id":"a","name":"pay","arguments":"{}"}"#;
    let completed =
        format!(r#"{{"type":"response.completed","response":{{"status":"completed","output":[{item}]}}}}"#);
    let line = r#"{"done":true,"message":{"tool_calls":[{"function":{"name":"pay","arguments":{}}}]}}"#;
    // Each row says whether the call is handed on if the body ends in order, and if its connection fails.
    for (url, body, if_orderly, if_broken) in [
        (CHAT, chat.clone(), true, false),
        (CHAT, format!("{chat}: ping\n"), true, false),
        (CHAT, format!("{chat}data: [DONE]"), true, true),
        (CHAT, format!("{chat}data: [DONE]\n\nda"), true, true),
        (CHAT, format!("{chat}data: {{\"choi"), false, false),
        (CHAT, format!("{chat}da"), false, false),
        (GEMINI_EVENTS, format!("data: {gemini}\r\n\r\n"), true, false),
        (GEMINI_EVENTS, format!("data: {gemini}"), true, false),
        (GEMINI_EVENTS, format!("data: {gemini}\n\ndata: {{\"cand"), false, false),
        (GEMINI_ARRAY, format!("[{gemini}]\n"), true, true),
        (GEMINI_ARRAY, format!("[{gemini}"), false, false),
        (GEMINI_ARRAY, format!("[{gemini},"), false, false),
        (GEMINI_WHOLE, gemini.clone(), true, true),
        ("/v1/responses", format!("data: {completed}\n\n"), true, true),
        ("/api/chat", format!("{line}\n"), true, true),
    ] {
        for (end, is_handed_on) in [
            (BodyEnd::Complete, if_orderly),
            (BodyEnd::Broken("reset"), if_broken),
            (BodyEnd::TimedOut, if_broken),
        ] {
            let (_, written) = relayed(url, REQUEST, &body, end);
            let seen = (written.contains(r#""name":"pay""#), written.contains("callpact_upstream"));
            assert_eq!(seen, (is_handed_on, !is_handed_on), "{body} gave {written}");
        }
    }
}

#[test]
fn a_further_call_beside_a_delta_is_not_dropped() {
    let (renamed, other) =
        (CHAT_CALL.replace(r#""a""#, r#""b""#), CHAT_CALL.replace(r#""a""#, r#""b""#).replace("{}", "{ }"));
    for (body, expected) in [
        (chat_event(CHAT_CALL, CHAT_CALL), TryOutcome::Accepted),
        (chat_event(CHAT_CALL, &renamed), TryOutcome::Accepted),
        (chat_event(CHAT_CALL, &format!("{CHAT_CALL},{renamed}")), TryOutcome::Failed),
        (chat_event("", CHAT_CALL) + &chat_event("", &other), TryOutcome::Failed),
    ] {
        assert_eq!(relayed(CHAT, REQUEST, &body, BodyEnd::Complete).0, expected, "{body}");
    }
}

#[test]
fn geminis_enums_may_be_numbers() {
    let schema = r#"{"type":6,"properties":{"n":{"type":5,"items":{"type":3}}},"required":["n"]}"#;
    let request =
        format!(r#"{{"tools":[{{"functionDeclarations":[{{"name":"pay","parameters":{schema}}}]}}]}}"#);
    let good = r#"{"n":[1]}"#;
    for (reply, expected) in [
        (gemini_call(good, "1"), TryOutcome::Accepted),
        (gemini_call(r#"{"n":["many"]}"#, "1"), TryOutcome::Refused),
        (gemini_call(good, "0"), TryOutcome::Failed),
        (gemini_call(good, "1.5"), TryOutcome::Failed),
        (gemini_call(good, "2"), TryOutcome::Stopped),
        (gemini_call(good, "10"), TryOutcome::Stopped),
        (r#"{"promptFeedback":{"blockReason":1}}"#.into(), TryOutcome::Stopped),
    ] {
        for (url, body) in [(GEMINI_WHOLE, reply.clone()), (GEMINI_ARRAY, format!("[{reply}]"))] {
            let (outcome, written) = relayed(url, &request, &body, BodyEnd::Complete);
            assert_eq!(outcome, expected, "{body} gave {written}");
            assert_eq!(written.contains("functionCall"), expected == TryOutcome::Accepted, "{written}");
        }
    }
    let (_, written) =
        relayed(GEMINI_ARRAY, &request, &format!("[{}]", gemini_call(good, "1")), BodyEnd::Complete);
    let (chunks, call) = (json(&written), json(&gemini_call(good, "1")));
    assert_eq!(chunks.as_array().unwrap().len(), 1, "{written}");
    assert_eq!(chunks[0]["candidates"][0]["finishReason"], json("1"));
    assert_eq!(chunks[0]["candidates"][0]["content"]["parts"], call["candidates"][0]["content"]["parts"]);
}
