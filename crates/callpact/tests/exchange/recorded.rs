//! Replies that were recorded from real providers.

use callpact::Value;
use callpact::exchange::{Exchange, ExchangeOptions, TryOutcome};
use callpact::reply::Reply;

use callpact_testkit::{needs, public_data};

use crate::transport::{Scripted, calls, read, run};

/// What a client makes of a reply.
fn meaning(reply: &Reply) -> Value {
    let ids: Value = reply.calls().unwrap_or_default().iter().map(|call| call.id()).collect();
    callpact::object! {
        "calls" => calls(reply), "ids" => ids, "text" => reply.text(), "reasoning" => reply.reasoning(),
        "stop" => reply.stop(), "usage" => reply.usage().to_json(), "is_refused" => reply.refusal().is_some(),
    }
}

/// The response of a recording, some of which have a stream's events as JSON Lines.
fn response(recording: &Value) -> Scripted {
    let (mut body, is_stream) =
        (recording["body"].as_str().unwrap().to_owned(), recording["stream"] == true.into());
    let is_sse = is_stream && recording["api"] != "ollama".into();
    if is_sse && body.starts_with('{') {
        body = body.lines().map(|line| format!("data: {line}\n\n")).collect();
    }
    let content_type = if is_sse { "text/event-stream" } else { "application/json" };
    Scripted { status: recording["status"].as_integer().unwrap(), content_type: content_type.into(), body }
}

#[needs(CALLPACT_DATA)]
#[test]
fn a_recorded_reply_that_needs_no_repair_keeps_its_meaning_and_a_whole_one_its_bytes() {
    let options = ExchangeOptions { retries: 0, ..ExchangeOptions::default() };
    let (exchange, mut faults, mut passed) = (Exchange::new(options).unwrap(), Vec::new(), [0; 2]);
    for line in callpact_testkit::read(public_data("replies/replies.jsonl")).lines() {
        let recording: Value = line.parse().unwrap();
        let url = match (recording["api"].as_str().unwrap(), recording["stream"] == true.into()) {
            ("openai-chat", _) => "/v1/chat/completions",
            ("openai-responses", _) => "/v1/responses",
            ("anthropic", _) => "/v1/messages",
            ("gemini", false) => "/m:generateContent",
            ("gemini", true) => "/m:streamGenerateContent?alt=sse",
            ("ollama", _) => "/api/chat",
            _ => continue,
        };
        // A request with no tools would pass unread.
        let mut tools = recording["tools"].as_array().unwrap_or_default().to_vec();
        tools.extend(tools.is_empty().then(|| callpact::object! { "name" => "unused" }));
        let request = callpact::object! { "tools" => tools, "stream" => recording["stream"].clone() };
        let response = response(&recording);
        let seen = run(&exchange, url, &request.to_string(), std::slice::from_ref(&response));
        let Some(relay) = seen.relay else {
            faults.push(format!("{}: {}", recording["id"], seen.body));
            continue;
        };
        let needs_nothing =
            |call: &callpact::reply::Call| call.judged().is_clean() && call.sent_id().is_none();
        let upstream = read(&response.body, Some(0));
        let is_stream = recording["stream"] == true.into();
        let is_right = match relay.tries().last().map(|attempt| (attempt.outcome(), attempt)) {
            None => seen.body == response.body,
            Some((TryOutcome::Accepted, attempt)) if attempt.calls().all(needs_nothing) => {
                passed[usize::from(is_stream)] += 1;
                meaning(&read(&seen.body, Some(0))) == meaning(&upstream)
                    && (is_stream || seen.body == response.body)
            }
            Some((TryOutcome::Accepted, _)) => {
                calls(&read(&seen.body, Some(0))).len() == calls(&upstream).len()
            }
            Some((TryOutcome::Failed, _)) if upstream.refusal().is_none() => false,
            Some((TryOutcome::Stopped, _)) if calls(&upstream).is_empty() => {
                let client = read(&seen.body, Some(0));
                client.text() == upstream.text() && (is_stream || seen.body == response.body)
            }
            Some(_) => calls(&read(&seen.body, Some(0))).is_empty(),
        };
        if !is_right {
            let found = meaning(&read(&seen.body, Some(0)));
            faults.push(format!("{}: {found} in place of {}", recording["id"], meaning(&upstream)));
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    assert!(passed[0] > 1350 && passed[1] > 490, "only {passed:?} whole and streamed replies needed nothing");
}
