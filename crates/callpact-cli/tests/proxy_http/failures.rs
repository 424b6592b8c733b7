//! Remote servers that misbehave, for either kind of client.

use std::io::Write;
use std::net::TcpStream;
use std::sync::mpsc::channel;

use crate::support::*;

type Fault = fn(&mut TcpStream) -> String;

fn flood(socket: &mut TcpStream, start: String) -> String {
    let piece = vec![b'x'; 1_000_000];
    let mut pieces = [start.as_bytes()].into_iter().chain(std::iter::repeat_n(&piece[..], 100));
    _ = pieces.try_for_each(|piece| socket.write_all(piece));
    String::new()
}

const FAULTS: [(Fault, &str); 12] = [
    (hang, "was silent"),
    (|socket| (socket.write_all(events("").as_bytes()), hang(socket)).1, "was silent"),
    (|_| String::new(), "no valid HTTP response"),
    (|_| "\u{1}rubbish".into(), "no valid HTTP response"),
    (|_| json("200 OK", "<html>"), "no answer"),
    (|_| json("200 OK", r#"{"id":"other","result":{}}"#), "no answer"),
    (|_| json("200 OK\r\ncontent-length: 99", r#"{"id":1,"res"#), "broke off"),
    (|_| events(r#"data: {"id":1,"result":{"content":[]}}"#), "before it answered"),
    (|_| json("200 OK\r\ncontent-encoding: gzip", ""), "compressed"),
    (|_| json("307 Moved\r\nlocation: /other", ""), "redirects"),
    (|socket| flood(socket, json("200 OK", r#"{"id":1,"result":""#)), "more than"),
    (|socket| flood(socket, events("id: 1\ndata:\n\ndata: ")), "more than"),
];

/// Runs `check` for each fault and each kind of client, with a server that meets `method` with that fault.
fn with_each_fault(method: &'static str, check: impl Fn(&Mock, callpact::Value, &str) + Sync) {
    std::thread::scope(|scope| {
        for start in [Proxy::before, Proxy::bridge] {
            let check = &check;
            scope.spawn(move || {
                for (fault, complaint) in FAULTS {
                    let mock =
                        Mock::start(
                            move |seen, socket| {
                                if seen.method() == method { fault(socket) } else { seen.usual() }
                            },
                        );
                    let patience = if complaint == "was silent" { 2 } else { 60 };
                    let mut proxy = start(&mock, &format!("--upstream-timeout {patience} --max-body 4MiB"));
                    let answer = proxy.answer(&call(1, "{}"));
                    assert_eq!(answer["id"], 1.into(), "{answer}");
                    check(&mock, answer, complaint);
                    assert!(proxy.answer(&request(2, "ping", "")).get("result").is_some());
                    assert!(proxy.peak_mib().is_none_or(|peak| peak < 80), "{complaint}");
                    assert_eq!(proxy.end().0, "");
                }
            });
        }
    });
}

#[test]
fn a_call_that_meets_a_fault_gets_one_error_and_is_not_sent_again() {
    with_each_fault("tools/call", |mock, answer, complaint| {
        assert!(error_text(&answer).contains(complaint), "{complaint}: {answer}");
        assert_eq!(mock.seen("tools/call").len(), 1);
    });
}

#[test]
fn a_call_whose_list_meets_a_fault_is_not_run() {
    with_each_fault("tools/list", |mock, answer, complaint| {
        assert!(answer.to_string().contains("was not run"), "{complaint}: {answer}");
        assert!(mock.seen("tools/call").is_empty());
    });
}

#[test]
fn a_client_that_goes_away_takes_its_request_with_it() {
    let (closing, closed) = channel();
    let mock = Mock::start(move |seen, socket| {
        if seen.method() == "GET" {
            socket.write_all(events("").as_bytes()).unwrap();
        }
        (hang(socket), closing.send(())).0
    });
    let mut proxy = Proxy::before(&mock, "");
    let waiting = proxy.begin("POST /mcp", &[], &request(1, "ping", ""));
    eventually(|| !mock.seen("ping").is_empty());
    drop(waiting);
    closed.recv().unwrap();
    drop(proxy.ask("GET /mcp", &[], ""));
    closed.recv().unwrap();

    // A stream that would never end does not keep the proxy from ending.
    let listening = proxy.ask("GET /mcp", &[], "");
    assert_eq!((proxy.end().1.as_str(), listening.text().as_str()), ("", ""));
}

#[test]
fn the_address_of_an_older_transport_is_not_handed_on() {
    let mock = Mock::start(|_, _| events("event: endpoint\ndata: /messages\n\n"));
    let mut proxy = Proxy::before(&mock, "");
    assert_eq!(proxy.ask("GET /sse", &[], "").text(), "");
    assert!(proxy.end().1.contains("HTTP+SSE"));
}
