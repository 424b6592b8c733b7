//! An upstream that hangs, breaks off, or sends rubbish or too much. Each ends in an error, with no call handed on.

use std::net::{TcpListener, TcpStream};

use crate::chat;
use crate::mock::{EVENTS, Flag, JSON, Mock, Turn};
use crate::process::Gateway;
use crate::wire::Message;

/// Asserts that a stream has an error that says `words` as its last event, and no call.
#[track_caller]
fn assert_failed_stream(response: &Message, words: &str) {
    let text = response.text();
    let last = text.lines().rfind(|line| line.starts_with("data: {")).unwrap_or_default();
    assert!(last.contains(r#""error""#) && last.contains(words), "no {words} at the end of\n{text:.2000}");
    assert!(!text.contains("tool_calls"), "{text:.2000}");
}

/// Begins a stream with text and a whole valid call, but does not end the turn.
fn begin_call(turn: &mut Turn) {
    turn.begin(EVENTS);
    turn.send(chat::text_event("Hello") + &chat::call_event(chat::VALID));
}

#[test]
fn an_upstream_that_is_not_there_is_named() {
    // The port of a connected socket is this test's own, and nothing listens on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connected = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let url = format!("http://{}", connected.local_addr().unwrap());
    let response = Gateway::start(&url, &[]).chat(&chat::request());
    response.assert_error(502, "upstream_unreachable");
    assert!(response.text().contains(&url));
}

#[test]
fn an_error_has_the_shape_of_the_api_that_was_asked() {
    let gateway = Gateway::start(&Mock::start(|_| {}).url(), &[]);
    let error = gateway.connect().send("POST /v1/messages", &[], r#"{"messages":[]}"#).read().json();
    assert_eq!((error["type"].as_str(), error["error"]["type"].as_str()), (Some("error"), Some("api_error")));
}

#[test]
fn an_upstream_that_hangs_is_given_up_and_let_go() {
    for stage in ["headers", "body", "stream"] {
        let (closed, set) = Flag::pair();
        let mock = Mock::start(move |turn| {
            match stage {
                "body" => turn.begin(JSON),
                "stream" => begin_call(turn),
                _ => {}
            }
            set.set_if(turn.hang());
        });
        let gateway = Gateway::start(&mock.url(), &["--upstream-timeout", "1"]);
        if stage == "stream" {
            assert_failed_stream(&gateway.chat(&chat::stream_request()), "in time");
        } else {
            gateway.chat(&chat::request()).assert_error(504, "upstream_timeout");
        }
        closed.wait();
    }
}

#[test]
fn a_reply_that_breaks_off_hands_on_no_call() {
    let mock = Mock::start(|turn| {
        turn.begin(JSON);
        turn.send(chat::reply(chat::VALID).trim_end_matches(['}', ']']));
    });
    Gateway::start(&mock.url(), &[]).chat(&chat::request()).assert_error(502, "upstream_broken");
}

#[test]
fn a_stream_that_breaks_off_ends_in_an_error() {
    let gateway = Gateway::start(&Mock::start(begin_call).url(), &[]);
    let response = gateway.chat(&chat::stream_request());
    assert!(response.text().contains("Hello"));
    assert_failed_stream(&response, "broke off");
}

#[test]
fn a_stream_that_ends_before_its_turn_does_ends_in_an_error() {
    let mock = Mock::start(|turn| {
        begin_call(turn);
        turn.end();
    });
    assert_failed_stream(&Gateway::start(&mock.url(), &[]).chat(&chat::stream_request()), "");
}

#[test]
fn a_download_that_breaks_off_is_not_made_to_look_whole() {
    let (seen, wait) = Flag::pair();
    let mock = Mock::start(move |turn| {
        turn.begin("content-type: text/plain");
        turn.send("first");
        wait.wait();
    });
    let gateway = Gateway::start(&mock.url(), &[]);
    let mut client = gateway.connect();
    let response = client.send("GET /file", &[], "").read_until(Some("first"));
    seen.set();
    assert!(!client.finish(response).is_whole);
}

#[test]
fn a_request_that_may_have_run_is_not_sent_again() {
    let mock = Mock::start(|turn| {
        if turn.number == 0 {
            turn.reply(200, &[JSON], chat::reply(chat::VALID));
        }
    });
    let gateway = Gateway::start(&mock.url(), &[]);
    assert_eq!(gateway.chat(&chat::request()).status(), 200);
    gateway.chat(&chat::request()).assert_error(502, "upstream_broken");
    assert_eq!(mock.requests().len(), 2);
}

#[test]
fn rubbish_is_an_error() {
    let invalid = chat::reply(chat::INVALID);
    let bodies =
        [&b""[..], b"<html>Welcome</html>", b"\xff\xfe\x00", &[b'['; 100_000], &invalid.as_bytes()[1..]];
    for (body, content_type) in bodies.iter().flat_map(|body| [JSON, EVENTS].map(|it| (body.to_vec(), it))) {
        let gateway =
            Gateway::start(&Mock::start(move |turn| turn.reply(200, &[content_type], &body)).url(), &[]);
        for request in [chat::request(), chat::stream_request()] {
            let response = gateway.chat(&request);
            if response.status() == 200 {
                assert_failed_stream(&response, "");
            } else {
                assert_eq!(response.status(), 502);
                assert!(response.json()["error"]["message"].as_str().is_some());
            }
        }
    }
}

#[test]
fn no_status_or_media_type_takes_a_call_past_the_check() {
    for (status, content_type) in
        [(201, JSON), (299, JSON), (200, "content-type: text/plain"), (200, EVENTS), (300, JSON)]
    {
        let mock = Mock::start(move |turn| turn.reply(status, &[content_type], chat::reply(chat::INVALID)));
        let gateway = Gateway::start(&mock.url(), &[]);
        for request in [chat::request(), chat::stream_request()] {
            let text = gateway.chat(&request).text();
            assert!(
                text.contains(r#""error""#) && !text.contains("tool_calls"),
                "{status} {content_type}: {text}"
            );
        }
    }
}

#[test]
fn a_compressed_reply_is_not_asked_for_and_not_passed() {
    let mock = Mock::start(|turn| turn.reply(200, &[JSON, "content-encoding: gzip"], b"\x1f\x8b"));
    let gateway = Gateway::start(&mock.url(), &[]);
    let mut client = gateway.connect();
    let response =
        client.send("POST /v1/chat/completions", &["accept-encoding: gzip"], chat::request()).read();
    response.assert_error(502, "upstream_broken");
    assert_eq!(mock.requests()[0].header("accept-encoding"), Some("identity"));
}

#[test]
fn a_hundred_megabytes_are_refused_in_bounded_memory() {
    let piece = "a".repeat(100_000);
    let more_arguments = format!(r#"{{"tool_calls":[{{"index":0,"function":{{"arguments":"{piece}"}}}}]}}"#);
    // A whole reply, one endless event, and endless arguments in many events.
    for (content_type, piece) in
        [(JSON, piece.clone()), (EVENTS, piece), (EVENTS, chat::event(&more_arguments, "null"))]
    {
        let (refused, set) = Flag::pair();
        let mock = Mock::start(move |turn| {
            if content_type == EVENTS {
                begin_call(turn)
            } else {
                turn.begin(JSON)
            }
            set.set_if((0..1000).any(|_| !turn.send(&piece)));
        });
        let gateway = Gateway::start(&mock.url(), &["--max-body", "4MiB"]);
        if content_type == EVENTS {
            assert_failed_stream(&gateway.chat(&chat::stream_request()), "4194304 bytes");
        } else {
            let response = gateway.chat(&chat::request());
            assert!(
                response.status() == 502 && response.text().contains("4194304 bytes"),
                "{}",
                response.text()
            );
        }
        refused.wait();
        #[cfg(target_os = "linux")]
        assert!(gateway.peak_mib() < 80, "{} MiB", gateway.peak_mib());
    }
}
