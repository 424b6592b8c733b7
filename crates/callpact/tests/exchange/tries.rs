//! The host's checks, and what is recorded and reported.

use std::sync::{Arc, Mutex};

use callpact::exchange::{
    BodyEnd, Exchange, ExchangeOptions, Next, Relay, ToolSettings, assistant_messages, assistant_messages_of,
    result_messages,
};
use callpact::guard::{HostCheck, Judged, Recorder};
use callpact::reply::Toolset;
use callpact::{Code, Error, Mark, Path, Value};

use crate::transport::{Seen, calls, read, run, run_with};
use crate::{CHAT, cases, chat_call, json};

const APIS: [&str; 5] = ["openai-chat", "openai-responses", "anthropic", "gemini", "ollama"];

#[derive(Default)]
struct Notebook(Mutex<Vec<String>>);

impl Recorder for Notebook {
    fn record(&self, call: &Judged<'_>) -> String {
        let verdict = call.outcome().map_or_else(|refusal| refusal.errors()[0].code.as_str(), |_| "ok");
        let mut lines = self.0.lock().unwrap();
        lines.push(format!("{} {verdict}", call.name()));
        format!("q{}", lines.len())
    }
}

fn run_named(exchange: &Exchange, name: &str) -> Seen {
    let case = cases::named(name);
    run(exchange, case["url"].as_str().unwrap(), &case["request"].to_string(), &cases::upstream(&case))
}

#[test]
fn a_withheld_call_is_not_recorded_as_handed_on_and_events_hold_no_value() {
    let notebook = Arc::<Notebook>::default();
    let exchange = Exchange::default().with_recorder(notebook.clone());
    let seen =
        run_named(&exchange, "anthropic, streamed: a good call beside a refused one does not run twice");
    assert_eq!(*notebook.0.lock().unwrap(), ["look_up withheld", "pay undeclared", "look_up ok", "pay ok"]);

    let events = seen.relay.unwrap().take_events();
    let lines: Vec<_> = events.iter().filter_map(|event| event.line.as_deref()).collect();
    let expected = [
        "look_up: call refused: withheld (call c10, try 1)",
        "pay: call refused: undeclared at /* (call c11, try 1)",
        "reply accepted (try 2)",
    ];
    assert_eq!(lines, expected);
    let all = events.iter().map(|event| event.to_json()).collect::<Value>().to_string();
    assert!(
        all.contains(r#""callpact.request_id":"q2""#) && all.contains(r#""gen_ai.usage.output_tokens":10"#)
    );
    assert!(["Ada", "1500", "dry_rnu"].iter().all(|value| !all.contains(value)), "{all}");
}

#[test]
fn an_observer_withholds_nothing() {
    let (notebook, options) =
        (Arc::<Notebook>::default(), ExchangeOptions { observe: true, ..Default::default() });
    let exchange = Exchange::new(options).unwrap().with_recorder(notebook.clone());
    let seen = run_named(&exchange, "gemini, streamed: a good call beside a refused one does not run twice");
    assert_eq!(*notebook.0.lock().unwrap(), ["look_up ok", "pay undeclared"]);
    assert!(
        seen.relay.unwrap().take_events()[0].line.as_ref().unwrap().starts_with("pay: call would be refused")
    );
}

#[test]
fn a_hosts_check_takes_part_in_the_retries_of_every_api() {
    for (api, form) in APIS.iter().flat_map(|api| [(api, "whole"), (api, "streamed")]) {
        let case = cases::named(&format!("{api}, {form}: a clean call passes"));
        let mut upstream = cases::upstream(&case);
        upstream.push(upstream[0].clone());
        upstream[1].body = upstream[1].body.replace("1500", "900");
        let check = |call: &Judged| match call.outcome().unwrap().value()["amount"].as_integer::<u32>() {
            Some(..=1000) => HostCheck::Passed,
            _ => {
                HostCheck::Refused(Error::new(Code::Predicate, Path::root(), "within the balance", "").into())
            }
        };
        let (url, request) = (case["url"].as_str().unwrap(), case["request"].to_string());
        let seen = run_with(&Exchange::default(), url, &request, &upstream, 5, check);
        assert!(seen.requests[1].0.contains("within the balance"));
        let handed = calls(&read(&seen.body, None));
        assert_eq!(
            handed.iter().map(|call| call["arguments"]["amount"].to_string()).collect::<Vec<_>>(),
            ["900"]
        );
    }
}

#[test]
fn the_last_error_masks_sensitive_values() {
    let request = cases::named("openai-chat, whole: a clean call passes")["request"].to_string();
    let request = request.replace(r#"{"type":"integer"}"#, r#"{"enum":["all","half"]}"#);
    let reply = [chat_call("pay", r#"{"to":"Ada","amount":"hunter2"}"#)];
    let plain = Exchange::new(ExchangeOptions { retries: 0, ..ExchangeOptions::default() }).unwrap();
    let settings = ToolSettings { sensitive: vec!["/amount".parse().unwrap()], ..ToolSettings::default() };
    assert!(run(&plain, CHAT, &request, &reply).body.contains("hunter2"));
    let masked = run(&plain.with_tool("pay", settings), CHAT, &request, &reply).body;
    assert!(masked.contains("amount") && !masked.contains("hunter2"), "{masked}");
}

#[test]
fn a_connection_that_breaks_or_never_opens_is_an_error_and_its_calls_are_recorded() {
    fn is_owned<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    let (case, notebook) =
        (cases::named("openai-chat, streamed: a clean call passes"), Arc::<Notebook>::default());
    let exchange = Exchange::default().with_recorder(notebook.clone());
    let open = || -> Relay {
        is_owned(exchange.open(&exchange.route("POST", CHAT).unwrap(), case["request"].to_string()).unwrap())
    };
    let Next::Done { head, .. } = open().finish(BodyEnd::TimedOut) else { panic!("no further try") };
    assert_eq!(head.unwrap().status, 504);

    let (mut relay, body) = (open(), cases::upstream(&case).remove(0).body);
    _ = relay.begin(200, Some("text/event-stream"));
    _ = relay.push(&body.as_bytes()[..body.find(r#""finish_reason":"tool_calls""#).unwrap()]);
    let Next::Done { head: None, bytes } = relay.finish(BodyEnd::Broken("reset")) else {
        panic!("an open stream")
    };
    let last = String::from_utf8(bytes).unwrap();
    assert!(
        last.starts_with(r#"data: {"error""#) && last.contains("reset") && !last.contains("1500"),
        "{last}"
    );
    assert_eq!(relay.finish(BodyEnd::Broken("gone")), Next::Done { head: None, bytes: Vec::new() });
    assert_eq!(*notebook.0.lock().unwrap(), ["pay truncated"]);
}

#[test]
fn a_loop_appends_messages_that_need_no_mending_and_results_carry_the_notice() {
    let read_only = ToolSettings { mark: Mark::ReadOnly, ..ToolSettings::default() };
    let exchange = Exchange::new(ExchangeOptions { text_calls: true, ..ExchangeOptions::default() });
    let exchange = exchange.unwrap().with_tool("pay", read_only);
    for (api, scenario) in
        APIS.iter().flat_map(|api| [(api, "a clean call passes"), (api, "a call in the text is recovered")])
    {
        let case = cases::named(&format!("{api}, whole: {scenario}"));
        let (url, mut request, mut upstream) =
            (case["url"].as_str().unwrap(), case["request"].clone(), cases::upstream(&case));
        let quote = if upstream[0].body.contains(r#"\"dry_run"#) { r#"\""# } else { "\"" };
        let with_extra = format!("{quote}colour{quote}:7,{quote}dry_run");
        upstream[0].body = upstream[0].body.replace(&format!("{quote}dry_run"), &with_extra);
        let seen = run(&exchange, url, &request.to_string(), &upstream);
        let (handed, api) = (seen.relay.as_ref().unwrap().calls(), api.parse().unwrap());
        let results = result_messages(api, handed.iter().map(|call| (call, call.result_with("paid"))));
        let text = Value::from(results.clone()).to_string();
        assert!(text.contains(r"paid\n\nNote: these keys") && !text.contains("error"), "{text}");

        let history = request
            .as_object_mut()
            .unwrap()
            .iter_mut()
            .find(|(key, _)| ["messages", "input", "contents"].contains(key));
        history
            .unwrap()
            .1
            .as_array_mut()
            .unwrap()
            .extend([assistant_messages(api, &seen.body), results].concat());
        let mut next = exchange.open(&exchange.route("POST", url).unwrap(), request.to_string()).unwrap();
        assert!(request.to_string().contains("1500") && next.take_events().is_empty(), "{request}");
    }
}

#[test]
fn a_toolsets_reply_gives_a_message_that_the_provider_takes_back() {
    let request = cases::named("openai-chat, whole: a clean call passes")["request"].clone();
    let response = chat_call("pay", r#"{"to": "A"#).body.replace("c1", "");
    let reply = Toolset::from_json(&request).unwrap().read(&response);
    let call = &assistant_messages_of(&reply, &response)[0]["tool_calls"][0];
    assert_eq!(call["id"].as_str(), reply.calls().unwrap()[0].id());
    assert_eq!(call["function"], json(r#"{"name":"pay","arguments":"{}"}"#));
}
