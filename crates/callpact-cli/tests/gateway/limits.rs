//! What a client may not do, and how the gateway stops.

use std::net::TcpStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::chat;
use crate::mock::{EVENTS, Flag, JSON, Mock};
use crate::process::Gateway;
use crate::wire::{PATIENCE, chunk};

fn valid_mock() -> Mock {
    Mock::replying(&[chat::reply(chat::VALID)])
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it did not happen");
        sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_foreign_host_or_origin_is_refused_until_it_is_allowed() {
    let mock = valid_mock();
    let ask = |gateway: &Gateway, header| gateway.connect().send("GET /v1/models", &[header], "").read();
    let gateway = Gateway::start(&mock.url(), &[]);
    ask(&gateway, "host: gateway.test:80").assert_error(403, "host_not_allowed");
    ask(&gateway, "origin: https://app.test").assert_error(403, "origin_not_allowed");
    assert!(mock.requests().is_empty());

    let gateway =
        Gateway::start(&mock.url(), &["--allow-host", "gateway.test", "--allow-origin", "https://app.test"]);
    assert_eq!(ask(&gateway, "host: gateway.test:80").status(), 200);
    assert_eq!(ask(&gateway, "origin: https://app.test").status(), 200);
}

#[test]
fn a_declared_length_past_the_limit_is_refused_before_the_body_comes() {
    let mock = valid_mock();
    let gateway = Gateway::start(&mock.url(), &[]);
    let mut client = gateway.connect();
    client
        .write("POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: 33554433\r\n\r\n")
        .unwrap();
    client.read().assert_error(413, "request_too_large");
    assert!(mock.requests().is_empty());
}

#[test]
fn a_client_that_sends_all_of_a_large_body_still_reads_the_refusal() {
    let gateway = Gateway::start(&valid_mock().url(), &["--max-body", "1KiB"]);
    gateway.chat(&" ".repeat(8 << 20)).assert_error(413, "request_too_large");
}

#[test]
fn a_body_of_no_declared_length_is_refused_at_the_limit() {
    let mock = valid_mock();
    let gateway = Gateway::start(&mock.url(), &["--max-body", "1KiB"]);
    for path in ["/v1/chat/completions", "/v1/files"] {
        let mut client = gateway.connect();
        client
            .write(format!("POST {path} HTTP/1.1\r\nhost: localhost\r\ntransfer-encoding: chunked\r\n\r\n"))
            .unwrap();
        client.write(chunk([b' '; 1025])).unwrap();
        client.read().assert_error(413, "request_too_large");
    }
    assert!(mock.requests().iter().all(|request| !request.is_whole));
}

#[test]
fn a_request_for_which_the_open_ones_leave_no_room_is_refused_until_they_end() {
    let mock = Mock::start(|turn| {
        if turn.number > 0 {
            return turn.reply(200, &[JSON], chat::reply(chat::VALID));
        }
        turn.begin(EVENTS);
        turn.send(chat::text_event("Hello"));
        turn.hang();
    });
    let gateway = Gateway::start(&mock.url(), &["--max-open-bodies", "100KiB"]);
    let padded = |request: String, kib: usize| request + &" ".repeat(kib << 10);
    let mut open = gateway.begin_chat(&padded(chat::stream_request(), 60));
    open.read_until(Some("Hello"));
    let refused = gateway.chat(&padded(chat::request(), 60));
    refused.assert_error(503, "overloaded");
    assert_eq!((refused.header("retry-after"), mock.requests().len()), (Some("1"), 1));
    assert_eq!(gateway.chat(&padded(chat::request(), 30)).status(), 200);
    drop(open);
    eventually(|| gateway.chat(&padded(chat::request(), 200)).status() == 200);
}

#[test]
fn large_headers_are_refused() {
    let gateway = Gateway::start(&valid_mock().url(), &[]);
    let header = format!("x-large: {}", "a".repeat(70 << 10));
    assert_eq!(gateway.connect().send("GET /", &[&header], "").read().status(), 431);
}

#[test]
fn a_connection_past_the_limit_is_refused_until_another_closes() {
    let gateway = Gateway::start(&valid_mock().url(), &["--max-connections", "2"]);
    let mut open = vec![gateway.connect(), gateway.connect()];
    let refused = gateway.chat(&chat::request());
    refused.assert_error(503, "too_many_connections");
    assert_eq!(refused.header("retry-after"), Some("1"));
    assert_eq!(open[0].send("GET /healthz", &[], "").read().status(), 200);
    open.pop();
    eventually(|| gateway.chat(&chat::request()).status() == 200);
}

#[test]
fn a_client_that_is_silent_or_drips_its_headers_is_cut_off() {
    let gateway = Gateway::start(&valid_mock().url(), &["--client-timeout", "1"]);
    let (mut silent, mut dripping) = (gateway.connect(), gateway.connect());
    dripping.write("GET / HTTP/1.1\r\nx-slow: ").unwrap();
    eventually(|| dripping.write("a").is_err());
    assert!(silent.is_closed());
}

#[test]
fn a_client_that_drips_its_body_is_told_so() {
    let mock = valid_mock();
    let gateway = Gateway::start(&mock.url(), &["--client-timeout", "1"]);
    let mut client = gateway.connect();
    client
        .write("POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: 100000\r\n\r\n")
        .unwrap();
    let mut writer = client.0.get_ref().try_clone().unwrap();
    std::thread::spawn(move || eventually(|| std::io::Write::write_all(&mut writer, b" ").is_err()));
    client.read().assert_error(408, "request_timeout");
    assert!(mock.requests().is_empty());
}

#[test]
fn a_client_that_does_not_read_is_cut_off_and_its_upstream_request_with_it() {
    let (cancelled, set) = Flag::pair();
    let mock = Mock::start(move |turn| {
        turn.begin(EVENTS);
        turn.send(chat::call_event(chat::VALID));
        let text = chat::text_event(&"word ".repeat(10_000));
        set.set_if((0..2000).any(|_| !turn.send(&text)));
    });
    let gateway = Gateway::start(&mock.url(), &["--client-timeout", "1"]);
    let mut client = gateway.begin_chat(&chat::stream_request());
    cancelled.wait();
    let response = client.read();
    assert!(!response.is_whole && !response.text().contains("forecast"));
    #[cfg(target_os = "linux")]
    assert!(gateway.peak_mib() < 80, "{} MiB", gateway.peak_mib());
}

#[test]
fn a_client_that_goes_away_cancels_its_upstream_request() {
    for (request, has_begun) in
        [(chat::request(), false), (chat::stream_request(), false), (chat::stream_request(), true)]
    {
        let ((arrived, set_arrived), (cancelled, set_cancelled)) = (Flag::pair(), Flag::pair());
        let mock = Mock::start(move |turn| {
            if has_begun {
                turn.begin(EVENTS);
                turn.send(chat::text_event("Hello"));
            }
            set_arrived.set();
            set_cancelled.set_if(turn.hang());
        });
        let gateway = Gateway::start(&mock.url(), &[]);
        let mut client = gateway.begin_chat(&request);
        arrived.wait();
        if has_begun {
            client.read_until(Some("Hello"));
        }
        drop(client);
        cancelled.wait();
        eventually(|| gateway.get("/metrics").text().contains("callpact_open_requests 0"));
    }
}

#[test]
fn sigterm_finishes_open_requests_and_closes_idle_connections() {
    let ((arrived, set_arrived), (go_on, wait)) = (Flag::pair(), Flag::pair());
    let mock = Mock::start(move |turn| {
        set_arrived.set();
        wait.wait();
        turn.reply(200, &[JSON], chat::reply(chat::VALID));
    });
    let gateway = Gateway::start(&mock.url(), &["--client-timeout", "600"]);
    let (mut idle, mut busy) = (gateway.connect(), gateway.begin_chat(&chat::request()));
    arrived.wait();
    gateway.terminate();
    assert!(idle.is_closed());
    assert!(TcpStream::connect(("127.0.0.1", gateway.port)).is_err());
    go_on.set();
    assert_eq!(busy.read().text(), chat::reply(chat::VALID));
    assert_eq!(gateway.wait(), (Some(0), String::new()));
}

#[test]
fn a_request_that_outlasts_the_shutdown_timeout_is_cut_with_no_call() {
    let mock = Mock::start(|turn| {
        turn.begin(EVENTS);
        turn.send(chat::text_event("Hello") + &chat::call_event(chat::VALID));
        turn.hang();
    });
    let gateway = Gateway::start(&mock.url(), &["--shutdown-timeout", "1"]);
    let mut client = gateway.begin_chat(&chat::stream_request());
    let response = client.read_until(Some("Hello"));
    assert!(gateway.stop().contains("1 open request(s) were cut off"));
    let response = client.finish(response);
    assert!(!response.is_whole && !response.text().contains("forecast"));
}
