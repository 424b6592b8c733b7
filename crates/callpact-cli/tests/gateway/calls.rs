//! What the command's options do to calls, and how a stream moves. The exchange's own cases are in `cases.rs`.

use std::process::Command;

use crate::chat;
use crate::mock::{EVENTS, Flag, JSON, Mock};
use crate::process::Gateway;

#[test]
fn a_reply_that_needs_nothing_passes_byte_for_byte_with_its_headers() {
    let reply = chat::reply(chat::VALID).replace(':', " : ").replace(r#"\" : "#, r#"\":"#);
    let sent = reply.clone();
    let mock = Mock::start(move |turn| turn.reply(200, &[JSON, "x-ratelimit-remaining: 9"], &sent));
    let response = Gateway::start(&mock.url(), &[]).chat(&chat::request());
    assert_eq!((response.text(), response.header("x-ratelimit-remaining")), (reply, Some("9")));
}

#[test]
fn a_refused_call_is_asked_for_again_with_the_clients_key() {
    let mock = Mock::replying(&[chat::INVALID, chat::REPAIRABLE].map(chat::reply));
    let gateway = Gateway::start(&mock.url(), &[]);
    let headers = ["authorization: Bearer k", "idempotency-key: 1"];
    let response = gateway.connect().send("POST /v1/chat/completions?v=1", &headers, chat::request()).read();
    assert_eq!(chat::arguments_in(&response.json()), Some(chat::VALID));

    let again = &mock.requests()[1];
    assert_eq!(again.first_line, "POST /v1/chat/completions?v=1 HTTP/1.1");
    assert_eq!((again.header("authorization"), again.header("idempotency-key")), (Some("Bearer k"), None));
    assert!(again.json()["messages"][2]["content"].as_str().unwrap().contains("14"));
    let log = gateway.stop();
    assert!(log.contains("forecast: call refused") && log.contains("forecast: call repaired"), "{log}");
}

#[test]
fn the_client_gets_an_error_when_the_retries_are_spent() {
    for (options, tries) in [(&[][..], 3), (&["--retries", "0"], 1)] {
        let mock = Mock::replying(&[chat::reply(chat::INVALID)]);
        let response = Gateway::start(&mock.url(), options).chat(&chat::request());
        assert_eq!((response.status(), mock.requests().len()), (400, tries));
        assert_eq!(response.json()["error"]["code"].as_str(), Some("callpact_refused"));
    }
}

#[test]
fn observing_changes_nothing_and_logs_what_it_would_do() {
    let mock = Mock::replying(&[chat::reply(chat::INVALID)]);
    let gateway = Gateway::start(&mock.url(), &["--observe"]);
    assert_eq!(gateway.chat(&chat::request()).text(), chat::reply(chat::INVALID));
    assert_eq!(mock.requests()[0].text(), chat::request());
    assert!(gateway.stop().contains("forecast: call would be refused"));
}

#[test]
fn calls_in_text_are_recovered_only_if_asked() {
    let text =
        format!("<tool_call>\n{{\"name\": \"forecast\", \"arguments\": {}}}\n</tool_call>", chat::VALID);
    let mock = Mock::replying(&[chat::text_reply(&text)]);
    let call = |options| Gateway::start(&mock.url(), options).chat(&chat::request()).json();
    assert_eq!(chat::arguments_in(&call(&[])), None);
    let recovered = chat::arguments_in(&call(&["--text-calls"])).map(str::parse::<callpact::Value>);
    assert_eq!(recovered.unwrap().unwrap().to_string(), chat::VALID);
}

#[test]
fn marks_change_what_is_repaired() {
    let mock = Mock::replying(&[chat::reply(r#"{"city":"Oslo","days":3,"alerts":true}"#)]);
    let status = |options| Gateway::start(&mock.url(), options).chat(&chat::request()).status();
    assert_eq!(status(&[]), 400);
    assert_eq!(status(&["--read-only", "forecast"]), 200);
    assert_eq!(status(&["--read-only", "--destructive", "forecast"]), 400);
}

#[test]
fn a_misspelt_path_or_name_in_an_option_gets_one_warning() {
    let mock = Mock::replying(&[chat::reply(chat::VALID)]);
    let gateway = Gateway::start(&mock.url(), &["--sensitive", "/city,/ctiy", "--destructive", "forcast"]);
    for request in [r#"{"model":"m","messages":[]}"#.into(), chat::request(), chat::request()] {
        assert_eq!(gateway.chat(&request).status(), 200);
    }
    assert_eq!(
        gateway.stop(),
        "callpact: an option names \"forcast\", but no tool has that name: did you mean \"forecast\"?\n\
         callpact: no tool of this request has the sensitive path /ctiy; check its spelling\n"
    );
}

#[test]
fn a_contract_takes_the_place_of_the_listed_schema() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("forecast.json");
    let schema = r#"{"city": "string", "days": "number.integer <= 2"}"#;
    std::fs::write(&path, format!(r#"{{"contract": "forecast", "versions": {{"1": {{"def": {schema}}}}}}}"#))
        .unwrap();
    let mock = Mock::replying(&[chat::reply(chat::VALID)]);
    let response =
        Gateway::start(&mock.url(), &["--contract", path.to_str().unwrap()]).chat(&chat::request());
    assert_eq!(response.status(), 400);
    let days = &mock.requests()[0].json()["tools"][0]["function"]["parameters"]["properties"]["days"];
    assert_eq!(days["maximum"].to_string(), "2");
}

#[test]
fn a_past_call_is_shown_in_the_version_that_the_model_writes_unless_that_loses_something() {
    let contract = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/support-ticket.yaml");
    let mock = Mock::replying(&[chat::text_reply("Done")]);
    let gateway = Gateway::start(&mock.url(), &["--contract", contract]);
    let shown = |customer: &str| {
        let newest = format!(
            r#"{{"schemaVersion":2,"title":"T","priority":1,"customerId":"{customer}","actions":[]}}"#
        );
        let call = format!(r#"{{"function":{{"name":"support-ticket","arguments":{newest:?}}}}}"#);
        let tool = r#"{"type":"function","function":{"name":"support-ticket","parameters":{}}}"#;
        gateway.chat(&format!(r#"{{"messages":[{{"tool_calls":[{call}]}}],"tools":[{tool}]}}"#));
        let sent = mock.requests().last().unwrap().json();
        let arguments = sent["messages"][0]["tool_calls"][0]["function"]["arguments"].as_str().unwrap();
        (arguments.to_owned(), newest)
    };
    assert_eq!(shown("unknown").0, r#"{"title":"T","priority":"low","actions":[]}"#);
    let (arguments, newest) = shown("c7");
    assert_eq!(arguments, newest);
}

#[test]
fn streamed_text_passes_at_once_and_the_stream_is_kept_alive_while_a_call_is_held() {
    let (kept_alive, wait) = Flag::pair();
    let mock = Mock::start(move |turn| {
        turn.begin(EVENTS);
        turn.send(chat::text_event("Hello") + &chat::call_event(chat::REPAIRABLE));
        wait.wait();
        turn.send(chat::last_events());
        turn.end();
    });
    let gateway = Gateway::start(&mock.url(), &[]);
    let mut client = gateway.begin_chat(&chat::stream_request());
    let response = client.read_until(Some("\n:"));
    assert!(
        response.text().contains("Hello") && !response.text().contains("forecast"),
        "{}",
        response.text()
    );
    kept_alive.set();
    let response = client.finish(response);
    assert!(response.is_whole && response.text().ends_with(chat::DONE));
    assert!(response.text().contains(r#"\"days\":3}"#), "{}", response.text());
}

#[test]
fn a_large_request_and_a_large_reply_are_judged_too() {
    let long = "a".repeat(1 << 20);
    let mock = Mock::replying(&[chat::reply(&chat::REPAIRABLE.replace("Oslo", &long))]);
    let response = Gateway::start(&mock.url(), &[]).chat(&chat::request().replace("Oslo", &long));
    assert!(chat::arguments_in(&response.json()) == Some(&chat::VALID.replace("Oslo", &long)));
}

#[test]
fn curl_gets_a_repaired_call_whole_and_streamed() {
    let mock = Mock::start(|turn| {
        if turn.request.json()["stream"].as_bool() == Some(true) {
            turn.reply(200, &[EVENTS], chat::call_event(chat::REPAIRABLE) + &chat::last_events());
        } else {
            turn.reply(200, &[JSON], chat::reply(chat::REPAIRABLE));
        }
    });
    let gateway = Gateway::start(&mock.url(), &[]);
    let url = format!("http://127.0.0.1:{}/v1/chat/completions", gateway.port);
    let ways =
        [&[][..], &["--http1.0"], &["-H", "Expect: 100-continue"], &["-H", "Transfer-Encoding: chunked"]];
    for (way, body) in ways.iter().flat_map(|way| [(way, chat::request()), (way, chat::stream_request())]) {
        let mut curl = Command::new("curl");
        let output =
            curl.args(["-q", "-sSf", "--noproxy", "*", "-d", &body, &url]).args(*way).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && text.contains(r#"\"days\":3}"#), "{way:?}: {output:?}");
    }
}
