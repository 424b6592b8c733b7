//! `cases/exchange.jsonl` through the real binary.
//!
//! The core's tests hold a transport with no network to all that each case expects. The gateway must send and give the
//! very bytes that this transport does.

#[allow(dead_code)]
#[path = "../../../callpact/tests/exchange/transport.rs"]
mod transport;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use callpact::Value;
use callpact::exchange::{Exchange, ExchangeOptions};
use callpact_testkit::case_lines;

use self::transport::Scripted;
use crate::mock::{JSON, Mock};
use crate::process::Gateway;
use crate::wire::Message;

/// A case's options, for the core and for the command.
fn options(case: &Value) -> (ExchangeOptions, Vec<String>) {
    let (mut options, mut flags) = (ExchangeOptions::default(), Vec::new());
    for (name, value) in case["options"].as_object().into_iter().flat_map(|options| options.iter()) {
        match (name, value.as_bool()) {
            ("retries", _) => options.retries = value.as_integer().unwrap(),
            ("text_calls", Some(true)) => options.text_calls = true,
            ("observe", Some(true)) => options.observe = true,
            _ => panic!("the option {name} is new to this test"),
        }
        flags.push(format!("--{}", name.replace('_', "-")));
        flags.extend(value.as_bool().is_none().then(|| value.to_string()));
    }
    (options, flags)
}

#[test]
fn every_case_gives_the_bytes_that_the_exchange_decides() {
    let script: Arc<Mutex<VecDeque<Scripted>>> = Arc::default();
    let responses = script.clone();
    let mock = Mock::start(move |turn| {
        let Scripted { status, content_type, body } =
            responses.lock().unwrap().pop_front().expect("a response");
        turn.head(status, &[&format!("content-type: {content_type}"), "transfer-encoding: chunked"]);
        for piece in body.as_bytes().chunks(61) {
            turn.send(piece);
        }
        turn.end();
    });
    let (mut gateways, mut seen) = (HashMap::new(), 0);
    for case in case_lines("exchange.jsonl").iter().map(|line| line.parse::<Value>().unwrap()) {
        let (name, url, request) =
            (&case["name"], case["url"].as_str().unwrap(), case["request"].to_string());
        let upstream: Vec<_> = case["upstream"].as_array().unwrap().iter().map(Scripted::of).collect();
        let (options, flags) = options(&case);
        let expected = transport::run(&Exchange::new(options).unwrap(), url, &request, &upstream);

        *script.lock().unwrap() = upstream.into();
        let start = || Gateway::start(&mock.url(), &flags.iter().map(String::as_str).collect::<Vec<_>>());
        let gateway = gateways.entry(flags.clone()).or_insert_with(start);
        let response = gateway.connect().send(&format!("POST {url}"), &[JSON], &request).read();

        assert_eq!(Some(response.status()), case["client"]["status"].as_integer(), "{name}");
        assert_eq!((response.text(), response.is_whole), (expected.body, true), "{name}");
        let sent: Vec<_> = mock.requests()[seen..].iter().map(Message::text).collect();
        assert_eq!(
            sent,
            expected.requests.into_iter().map(|request| request.0).collect::<Vec<_>>(),
            "{name}"
        );
        seen += sent.len();
    }
    assert!(seen > 100);
}
