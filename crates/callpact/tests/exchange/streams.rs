//! What a stream shows when, and that its events fit together as the official SDKs need them to.

use std::collections::HashSet;

use callpact::exchange::{Exchange, ExchangeOptions};
use callpact::{Limits, Value};

use crate::transport::{Scripted, calls, read, run};
use crate::{CHAT, cases, chat_stream};

fn events(body: &str) -> Vec<Value> {
    body.lines().filter_map(|line| line.strip_prefix("data:").unwrap_or(line).parse().ok()).collect()
}

/// Panics unless blocks or items are numbered from 0 as they start, each is closed, and there is one message.
fn assert_consistent(api: &str, body: &str) {
    let events = events(body);
    let count = |kind: &str| events.iter().filter(|event| event["type"].as_str() == Some(kind)).count();
    let (first, start, stop, index) = match api {
        "anthropic" => ("message_start", "content_block_start", "content_block_stop", "index"),
        "openai-responses" => {
            ("response.created", "response.output_item.added", "response.output_item.done", "output_index")
        }
        _ => {
            let ids: HashSet<_> =
                events.iter().filter_map(|it| it.get("id").or(it.get("responseId"))).collect();
            assert!(ids.len() <= 1, "{body}");
            return;
        }
    };
    let (mut started, mut open) = (0, HashSet::new());
    for (position, event) in events.iter().enumerate() {
        assert!(
            event["sequence_number"].as_integer().is_none_or(|number: usize| number == position),
            "{body}"
        );
        let Some(index) = event[index].as_integer::<usize>() else { continue };
        if event["type"].as_str() == Some(start) {
            assert!(index == started && open.insert(index), "{body}");
            started += 1;
        }
        assert!(open.contains(&index), "{body}");
        open.retain(|&other| other != index || event["type"].as_str() != Some(stop));
    }
    let ids: HashSet<_> = events.iter().filter_map(|event| event["response"].get("id")).collect();
    assert!(count("error") == 1 || (open.is_empty() && count(first) == 1 && ids.len() <= 1), "{body}");
}

#[test]
fn several_tries_make_one_consistent_stream() {
    for case in cases::all()
        .iter()
        .filter(|case| case["stream"] == true.into() && case["client"]["status"] == 200.into())
    {
        assert_consistent(case["api"].as_str().unwrap(), &cases::run_case(case, usize::MAX).body);
    }
}

#[test]
fn text_and_reasoning_pass_at_once_and_no_call_before_the_turn_is_judged() {
    for api in ["openai-chat", "openai-responses", "anthropic", "gemini", "ollama"] {
        let (case, exchange) =
            (cases::named(&format!("{api}, streamed: a clean call passes")), Exchange::default());
        let route = exchange.route("POST", case["url"].as_str().unwrap()).unwrap();
        let (mut relay, response) =
            (exchange.open(&route, case["request"].to_string()).unwrap(), cases::upstream(&case).remove(0));
        assert_eq!(relay.keep_alive(), b"");
        _ = relay.begin(200, Some(&response.content_type));
        let (mut pushed, mut written) = (String::new(), String::new());
        let end = if api == "ollama" {
            "\n"
        } else if api == "gemini" {
            "\r\n\r\n"
        } else {
            "\n\n"
        };
        for event in response.body.split_inclusive(end) {
            pushed += event;
            written += str::from_utf8(&relay.push(event.as_bytes())).unwrap();
            written += str::from_utf8(relay.keep_alive()).unwrap();
            let (upstream, client) = (read(&pushed, None), read(&written, None));
            assert_eq!((client.text(), client.reasoning()), (upstream.text(), upstream.reasoning()), "{api}");
            assert!(!written.contains("pay") && !written.contains("amount"), "{written}");
        }
        assert_eq!(read(&written, None).text(), "On it.");
    }
}

#[test]
fn a_stream_that_ends_anywhere_early_hands_on_no_call() {
    for api in ["openai-chat", "openai-responses", "anthropic", "gemini", "ollama"] {
        let case = cases::named(&format!("{api}, streamed: a clean call passes"));
        let whole = cases::upstream(&case).remove(0);
        let closing = [
            "\"finish_reason\":\"tool_calls\"",
            "response.completed",
            "message_stop",
            "STOP",
            "\"done\":true",
        ];
        let end = closing.iter().find_map(|mark| whole.body.rfind(mark)).unwrap();
        for length in (0..end).step_by(7) {
            let cut = Scripted { body: whole.body[..length].into(), ..whole.clone() };
            let seen = run(
                &Exchange::default(),
                case["url"].as_str().unwrap(),
                &case["request"].to_string(),
                &[cut],
            );
            assert!(
                seen.body.contains("callpact_upstream") && !seen.body.contains("amount"),
                "{}",
                seen.body
            );
        }
    }
}

#[test]
fn what_is_held_is_limited() {
    let mut options = ExchangeOptions::default();
    options.policy.limits = Some(Limits { input_bytes: 2000, ..Limits::default() });
    let (exchange, case) =
        (Exchange::new(options).unwrap(), cases::named("openai-chat, streamed: a clean call passes"));
    let fragment =
        r#"data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"0123456789"}}]}}]}"#;
    let finish = r#"data: {"choices":[{"delta":{},"finish_reason":"stop"}]}"#;
    for (content_type, piece) in [
        ("text/event-stream", "x".into()),
        ("text/event-stream", format!("{fragment}\n\n")),
        ("text/event-stream", format!("{finish}\n\n")),
        ("application/json", " ".into()),
    ] {
        let mut relay =
            exchange.open(&exchange.route("POST", CHAT).unwrap(), case["request"].to_string()).unwrap();
        _ = relay.begin(200, Some(content_type));
        let pushes =
            (0..5000).take_while(|_| relay.push(piece.as_bytes()).is_empty() && relay.wants_more()).count();
        assert!(pushes <= 2000 && !relay.wants_more(), "{piece}");
        _ = relay.finish(callpact::exchange::BodyEnd::Complete);
        assert!(relay.failure().unwrap().to_string().contains("at most 2000 bytes"), "{piece}");
    }
}

#[test]
fn a_reply_with_too_many_calls_is_an_error() {
    let request = cases::named("openai-chat, streamed: a clean call passes")["request"].to_string();
    let call = |index| {
        format!(
            r#"{{"index":{index},"id":"c{index}","function":{{"name":"look_up","arguments":"{{\"name\":\"A\"}}"}}}}"#
        )
    };
    for (count, is_streamed) in [(1024, false), (1024, true), (1100, false), (1100, true)] {
        let calls = (0..count).map(call).collect::<Vec<_>>().join(",");
        let key = if is_streamed { "delta" } else { "message" };
        let body =
            format!(r#"{{"choices":[{{"{key}":{{"tool_calls":[{calls}]}},"finish_reason":"tool_calls"}}]}}"#);
        let (content_type, body) = if is_streamed {
            ("text/event-stream", format!("data: {body}\n\n"))
        } else {
            ("application/json", body)
        };
        let seen = run(
            &Exchange::default(),
            CHAT,
            &request,
            &[Scripted { status: 200, content_type: content_type.into(), body }],
        );
        assert_eq!(seen.body.contains("at most 1024 calls"), count > 1024);
        assert_eq!(seen.body.contains("look_up"), count == 1024);
        assert_eq!(seen.relay.unwrap().tries()[0].calls().count(), 1024);
    }
}

#[test]
fn plain_text_may_end_without_a_stop_reason() {
    let (mut response, case) =
        (chat_stream("Hi"), cases::named("openai-chat, streamed: a clean call passes"));
    response.body = response.body.replace(r#","finish_reason":"stop""#, "") + "data: [DONE]\n\n";
    assert_eq!(
        run(&Exchange::default(), CHAT, &case["request"].to_string(), &[response.clone()]).body,
        response.body
    );
}

#[test]
fn a_cut_that_the_server_calls_a_normal_end_is_reported_as_one() {
    for (api, limit, reason) in [
        ("openai-chat", r#""max_tokens":10"#, "length"),
        ("openai-responses", r#""max_output_tokens":10"#, "max_output_tokens"),
        ("anthropic", r#""max_tokens":10"#, "max_tokens"),
        ("ollama", r#""options":{"num_predict":10}"#, "length"),
    ] {
        for form in ["whole", "streamed"] {
            let case = cases::named(&format!("{api}, {form}: a clean call passes"));
            let request = case["request"].to_string().replace(r#""max_tokens":1000,"#, "").replacen(
                '{',
                &format!("{{{limit},"),
                1,
            );
            let seen =
                run(&Exchange::default(), case["url"].as_str().unwrap(), &request, &cases::upstream(&case));
            assert!(
                !seen.body.contains("amount") && seen.body.contains(&format!(":\"{reason}\"")),
                "{}",
                seen.body
            );
        }
    }
}

#[test]
fn geminis_stream_as_one_array_stays_one() {
    let case = cases::named(
        "gemini, streamed: a misspelt key is corrected on the second try, and the call runs once",
    );
    let as_array = |response: Scripted| Scripted {
        content_type: "application/json".into(),
        body: format!("{:#}", Value::from(events(&response.body))),
        ..response
    };
    let upstream: Vec<_> = cases::upstream(&case).into_iter().map(as_array).collect();
    let seen = run(&Exchange::default(), "/m:streamGenerateContent", &case["request"].to_string(), &upstream);
    assert!(seen.body.parse::<Value>().unwrap().as_array().is_some());
    assert_eq!(Value::from(calls(&read(&seen.body, None))), case["client"]["calls"]);
}
