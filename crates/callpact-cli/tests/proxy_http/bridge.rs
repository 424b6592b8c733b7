//! A client on standard input and a remote server.

use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::channel;

use tempfile::TempDir;

use crate::support::*;

#[test]
fn a_session_is_opened_used_and_ended_though_the_client_does_not_wait() {
    let mock = Mock::usual();
    let mut proxy = Proxy::bridge(&mock, "--header Authorization:a$$${TEST_KEY}");
    let (answers, log) = proxy
        .send(INITIALIZE)
        .send(INITIALIZED)
        .send(&request(1, "tools/list", ""))
        .send(&call(2, r#"{"limit":"3"}"#))
        .end();
    assert_eq!(
        answers
            .lines()
            .filter(|line| line.parse::<callpact::Value>().unwrap().get("result").is_some())
            .count(),
        3
    );
    assert!(log.contains("call repaired") && !log.contains("hunter2"));
    for method in ["notifications/initialized", "tools/list", "tools/call", "DELETE"] {
        let head = mock.last(method).head;
        let sent = ["mcp-session-id", "mcp-protocol-version", "authorization"].map(|name| head.get(name));
        assert_eq!(sent, ["one", "2025-11-25", "a$hunter2"].map(Some), "{method}");
    }
}

#[test]
fn the_proxy_mirrors_for_its_client_and_hides_a_tool_that_cannot_be_mirrored() {
    let mock = Mock::usual();
    let mut proxy = Proxy::bridge(&mock, "");
    proxy.answer(&stateless_call(1, r#""{\"regionName\":\"us\",\"limit\":2.0}""#));
    let sent = mock.last("tools/call").head;
    let headers = ["protocol-version", "method", "name", "param-region", "param-limit"];
    assert_eq!(
        headers.map(|it| sent.get(&format!("mcp-{it}"))),
        ["2026-07-28", "tools/call", "find.all", "us", "2"].map(Some)
    );
    let mut count = |params: &str| {
        proxy.answer(&request(2, "tools/list", params))["result"]["tools"].as_array().unwrap().len()
    };
    assert_eq!([count(&format!(r#""_meta":{{{META}}}"#)), count("")], [1, 2]);
    assert!(proxy.end().1.contains("odd: it cannot be called over HTTP"));
}

#[test]
fn a_stream_is_resumed_and_the_call_is_not_sent_again() {
    let mock = Mock::start(|seen, socket| match (seen.method(), seen.head.get("last-event-id")) {
        ("tools/call", _) => events("id: e1\nretry: 20\ndata:\n\n"),
        ("GET", Some("e1")) => events("id: e2\ndata: {\"id\":1,\ndata: \"result\":{\"content\":[]}}\n\n"),
        ("GET", Some(_)) => hang(socket),
        ("GET", None) => {
            events("id: g1\nretry: 20\ndata: {\"method\":\"notifications/resources/list_changed\"}\n\n")
        }
        _ => seen.usual(),
    });
    let mut proxy = Proxy::bridge(&mock, "");
    proxy.answer(INITIALIZE);
    assert_eq!(proxy.answer(INITIALIZED)["method"], "notifications/resources/list_changed".into());
    eventually(|| mock.last("GET").head.get("last-event-id") == Some("g1"));
    assert!(
        proxy.answer(&call(1, r#"{"reason":"x"}"#))["result"]["content"][0]["text"]
            .as_str()
            .unwrap()
            .contains("reason")
    );
    assert_eq!((mock.seen("tools/call").len(), proxy.end().0.as_str()), (1, ""));
}

#[test]
fn a_session_that_the_server_has_forgotten_is_replaced() {
    let sessions = AtomicU32::new(0);
    let mock = Mock::start(move |seen, _| match (seen.method(), seen.head.get("mcp-session-id")) {
        ("initialize", None) => {
            seen.usual().replace("one", &sessions.fetch_add(1, Ordering::SeqCst).to_string())
        }
        ("tools/call", Some("0")) => json("404 Gone", ""),
        _ => seen.usual(),
    });
    let mut proxy = Proxy::bridge(&mock, "");
    proxy.answer(INITIALIZE);
    assert!(proxy.send(INITIALIZED).answer(&call(1, "{}")).get("result").is_some());
    assert_eq!(mock.last("notifications/initialized").head.get("mcp-session-id"), Some("1"));
    let (rest, log) = proxy.end();
    assert!(rest.is_empty() && log.contains("a new one was begun"), "{rest} {log}");
}

#[test]
fn a_cancellation_closes_the_stream_and_is_sent_only_in_a_session() {
    let (closing, closed) = channel();
    let mock = Mock::start(move |seen, socket| match seen.method() {
        "tools/call" => (hang(socket), closing.send(())).0,
        _ => seen.usual(),
    });
    for (count, line, notices) in [(1, stateless_call(1, "{}"), 0), (2, call(1, "{}"), 1)] {
        let mut proxy = Proxy::bridge(&mock, "");
        proxy.send(&line);
        eventually(|| mock.seen("tools/call").len() == count);
        proxy.send(&cancellation(1));
        closed.recv().unwrap();
        assert_eq!((proxy.end().0.as_str(), mock.seen("notifications/cancelled").len()), ("", notices));
    }
}

#[test]
fn an_open_subscription_ends_in_silence_and_a_broken_one_in_an_error() {
    let mock = Mock::start(|seen, socket| {
        socket
            .write_all(
                events("data: {\"method\":\"notifications/subscriptions/acknowledged\"}\n\n").as_bytes(),
            )
            .unwrap();
        if seen.body["id"] == 1.into() { hang(socket) } else { String::new() }
    });
    let mut proxy = Proxy::bridge(&mock, "");
    for id in [1, 2] {
        assert!(
            proxy
                .answer(&request(id, "subscriptions/listen", &format!(r#""_meta":{{{META}}}"#)))
                .get("method")
                .is_some()
        );
    }
    assert_eq!(proxy.message()["id"], 2.into());
    assert_eq!(proxy.end().0, "");
}

#[test]
fn a_server_that_is_silent_on_a_resumed_stream_ends_in_an_error() {
    let mock = Mock::start(|seen, socket| match seen.method() {
        "ping" => events("id: e1\nretry: 20\ndata:\n\n"),
        _ => (socket.write_all(events("").as_bytes()), hang(socket)).1,
    });
    let answer = Proxy::bridge(&mock, "--upstream-timeout 2").answer(&request(1, "ping", ""));
    assert!(error_text(&answer).contains("was silent"), "{answer}");
    assert_eq!(mock.last("GET").head.get("last-event-id"), Some("e1"));
}

#[test]
fn a_server_that_ends_each_resumed_stream_with_no_event_ends_in_an_error() {
    let mock = Mock::start(|seen, _| match seen.method() {
        "ping" => events("id: e1\nretry: 20\ndata:\n\n"),
        _ => events(""),
    });
    let answer = Proxy::bridge(&mock, "--upstream-timeout 2").answer(&request(1, "ping", ""));
    assert!(error_text(&answer).contains("was silent"), "{answer}");
}

#[test]
fn a_failure_of_http_becomes_an_error_with_the_requests_id() {
    let mock = Mock::start(|seen, _| match seen.method() {
        "ping" => {
            json("400 No", r#"{"id":null,"error":{"code":-32022,"message":"no","data":{"supported":[]}}}"#)
        }
        "prompts/get" => json("504 Gateway Timeout", "<html>"),
        _ => json("401 Unauthorized", "<html>"),
    });
    let mut proxy = Proxy::bridge(&mock, "");
    let answer = proxy.answer(&request(4, "ping", ""));
    assert_eq!(
        (&answer["id"], answer["error"]["data"].to_string().as_str()),
        (&4.into(), r#"{"supported":[]}"#)
    );
    assert!(error_text(&proxy.answer(&request(5, "prompts/get", ""))).contains("may have taken effect"));
    for line in [INITIALIZE, &call(0, "{}")] {
        let answer = proxy.answer(line);
        assert!(answer["id"] == 0.into() && error_text(&answer).contains("--header"), "{answer}");
    }
    let answer = proxy.answer("{half");
    assert_eq!((answer.get("id"), &answer["error"]["code"]), (None, &(-32700).into()));
    let snapshot = callpact(&proxy.folder, &format!("snapshot --url {}", mock.url)).output().unwrap();
    assert!(snapshot.status.code() == Some(2) && String::from_utf8(snapshot.stderr).unwrap().contains("401"));
}

#[test]
fn a_faulty_option_is_named_and_its_secret_is_not_shown() {
    let mock = Mock::usual();
    for (options, complaint) in [
        ("--url URL --header a:hunter2${TEST_UNSET}", "TEST_UNSET is not set"),
        ("--url URL --header hunter2", "NAME: VALUE"),
        ("--url URL --header a:${hunter2", "has no }"),
        ("--url URL --header-from-env a=hunter2", "is not set"),
        ("--url URL --header mcp-session-id:hunter2", "belongs to the protocol"),
        ("--url hunter2/${TEST_KEY}", "must start with http"),
        ("--listen 0", "no server was named"),
    ] {
        let arguments = format!("proxy {}", options.replace("URL", &mock.url));
        let output = callpact(&TempDir::new().unwrap(), &arguments).output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(2) && log.contains(complaint) && !log.contains("hunter2"),
            "{log}"
        );
    }
}

#[test]
fn a_call_whose_headers_came_from_an_older_list_is_sent_once_more() {
    let lists = AtomicU32::new(0);
    let mock = Mock::start(move |seen, _| match seen.method() {
        "tools/list" if lists.fetch_add(1, Ordering::SeqCst) > 0 => {
            seen.usual().replace(r#""Limit""#, r#""Most""#)
        }
        "tools/call" if seen.head.get("mcp-param-most") != Some("1") => {
            json("400 No", r#"{"error":{"code":-32020,"message":"no"}}"#)
        }
        _ => seen.usual(),
    });
    let mut proxy = Proxy::bridge(&mock, "");
    assert!(proxy.answer(&stateless_call(1, r#"{"limit":1}"#)).get("result").is_some());
    assert_eq!(proxy.answer(&stateless_call(2, r#"{"limit":2}"#))["error"]["code"], (-32020).into());
    assert_eq!(mock.seen("tools/call").len(), 4);
}
