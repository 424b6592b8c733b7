//! What passes through the gateway, what it answers itself, and where keys go.

use crate::chat;
use crate::mock::{Flag, JSON, Mock};
use crate::process::{Gateway, callpact};
use crate::wire::Message;

#[test]
fn other_paths_pass_with_their_method_query_headers_and_body() {
    let mock = Mock::start(|turn| {
        turn.reply(201, &["x-request-id: 7", "set-cookie: a=1", "set-cookie: b=2"], [0, 255])
    });
    let gateway = Gateway::start(&format!("{}/base/", mock.url()), &[]);
    let headers = ["authorization: Bearer k", "accept-encoding: gzip"];
    let response = gateway.connect().send("PUT /v1/files/a%2Fb?x=1&y=%20", &headers, [255, 0]).read();

    assert_eq!((response.status(), &response.body[..]), (201, &[0, 255][..]));
    assert_eq!(response.header("x-request-id"), Some("7"));
    assert_eq!(response.headers.iter().filter(|header| header.0 == "set-cookie").count(), 2);
    let sent = &mock.requests()[0];
    assert_eq!(
        (&*sent.first_line, &sent.body[..]),
        ("PUT /base/v1/files/a%2Fb?x=1&y=%20 HTTP/1.1", &[255, 0][..])
    );
    assert_eq!(sent.header("host"), mock.url().strip_prefix("http://"));
    assert_eq!(
        (sent.header("authorization"), sent.header("accept-encoding")),
        (Some("Bearer k"), Some("gzip"))
    );
}

#[test]
fn the_answer_to_head_keeps_its_length() {
    let mock = Mock::start(|turn| turn.head(200, &["content-length: 42"]));
    let gateway = Gateway::start(&mock.url(), &[]);
    let response = Message::read_head(&mut gateway.connect().send("HEAD /file", &[], "").0).unwrap();
    assert_eq!(response.header("content-length"), Some("42"));
}

#[test]
fn hop_by_hop_headers_stop_at_the_gateway() {
    let mock =
        Mock::start(|turn| turn.reply(200, &["connection: x-hop", "x-hop: 1", "keep-alive: timeout=5"], ""));
    let gateway = Gateway::start(&mock.url(), &[]);
    let headers = ["connection: X-Hop, upgrade", "x-hop: 1", "upgrade: h2c", "proxy-authorization: Basic k"];
    let response = gateway.connect().send("GET /", &headers, "").read();
    for message in [&response, &mock.requests()[0]] {
        for name in ["connection", "x-hop", "upgrade", "keep-alive", "proxy-authorization"] {
            assert_eq!(message.header(name), None, "{name}");
        }
    }
}

#[test]
fn an_upstreams_error_passes_with_its_rate_limit_headers_and_is_not_retried() {
    let error = r#"{"error": {"message": "slow down"}}"#;
    let mock = Mock::start(move |turn| {
        turn.reply(429, &[JSON, "retry-after: 3", "x-ratelimit-remaining: 0"], error)
    });
    let gateway = Gateway::start(&mock.url(), &[]);
    for request in [chat::request(), chat::stream_request()] {
        let response = gateway.chat(&request);
        assert_eq!((response.status(), &*response.text()), (429, error));
        assert_eq!(
            (response.header("retry-after"), response.header("x-ratelimit-remaining")),
            (Some("3"), Some("0"))
        );
    }
    assert_eq!(mock.requests().len(), 2);
}

#[test]
fn a_download_passes_as_it_comes_whatever_its_size() {
    let (seen, wait) = Flag::pair();
    let mock = Mock::start(move |turn| {
        turn.begin("content-type: text/plain");
        turn.send("first");
        wait.wait();
        turn.send([b'.'; 4096]);
        turn.end();
    });
    let gateway = Gateway::start(&mock.url(), &["--max-body", "1KiB"]);
    let mut client = gateway.connect();
    let response = client.send("GET /file", &[], "").read_until(Some("first"));
    seen.set();
    let response = client.finish(response);
    assert_eq!((response.is_whole, response.body.len()), (true, 4101));
}

#[test]
fn no_redirect_is_followed_and_none_leads_a_client_around_the_gateway() {
    let elsewhere = Mock::replying(&[chat::reply(chat::INVALID)]);
    let location = format!("location: {}/v1/chat/completions?key=SECRET", elsewhere.url());
    let mock = Mock::start(move |turn| turn.reply(307, &[&location], ""));
    let gateway = Gateway::start(&mock.url(), &[]);

    let response = gateway.chat(&chat::request());
    response.assert_error(502, "upstream_redirected");
    assert_eq!(response.header("location"), None);
    assert_eq!(gateway.get("/v1/files/1/content").status(), 307);
    assert!(elsewhere.requests().is_empty());
    assert!(!gateway.stop().contains("SECRET"));
}

#[test]
fn no_request_leaves_the_upstreams_base() {
    let (mock, elsewhere) = (Mock::replying(&["{}".into()]), Mock::replying(&["{}".into()]));
    let gateway = Gateway::start(&format!("{}/base", mock.url()), &[]);
    for target in ["/../admin", "/%2e%2e/admin", &format!("{}/admin", elsewhere.url())] {
        gateway.get(target).assert_error(400, "bad_request");
    }
    let tunnel = gateway.connect().send(&format!("CONNECT 127.0.0.1:{}", elsewhere.port), &[], "").read();
    tunnel.assert_error(400, "bad_request");
    assert!(mock.requests().is_empty() && elsewhere.requests().is_empty());
}

#[test]
fn keys_reach_the_upstream_and_no_log_error_or_metric() {
    let mock = Mock::start(|turn| match turn.number {
        0 => turn.reply(200, &[JSON], chat::reply(chat::REPAIRABLE)),
        _ => _ = turn.write("SECRET is not HTTP\r\n\r\n"),
    });
    let gateway = Gateway::start(&format!("{}/SECRET?token=SECRET", mock.url()), &[]);
    let mut shown = String::new();
    for status in [200, 502] {
        let headers = ["authorization: Bearer SECRET", "x-api-key: SECRET"];
        let response =
            gateway.connect().send("POST /v1/chat/completions?key=SECRET", &headers, chat::request()).read();
        assert_eq!(response.status(), status);
        shown += &format!("{:?} {}", response.headers, response.text());
    }
    assert_eq!(mock.requests()[0].header("x-api-key"), Some("SECRET"));
    shown += &gateway.get("/metrics").text();
    shown += &gateway.stop();
    assert!(shown.contains("call repaired") && !shown.contains("SECRET"), "{shown}");
}

#[test]
fn the_health_check_asks_nobody() {
    let mock = Mock::replying(&["{}".into()]);
    let response = Gateway::start(&mock.url(), &[]).get("/healthz");
    assert_eq!((response.status(), response.json()["status"].as_str()), (200, Some("ok")));
    assert!(mock.requests().is_empty());
}

#[test]
fn metrics_count_calls_and_have_no_label_that_a_client_chooses() {
    let mock = Mock::replying(&[chat::INVALID, chat::REPAIRABLE, chat::VALID].map(chat::reply));
    let gateway = Gateway::start(&mock.url(), &[]);
    gateway.chat(&chat::request());
    gateway.chat(&chat::request().replace(r#""m""#, r#""chosen""#));
    gateway.connect().send("CHOSEN /chosen", &[], "").read();
    gateway.connect().send("GET /", &["host: chosen.test"], "").read();
    let metrics = gateway.get("/metrics").text();
    for line in [
        r#"callpact_requests_total{api="openai-chat",status="200"} 2"#,
        r#"callpact_requests_total{api="other",status="200"} 1"#,
        r#"callpact_calls_total{outcome="clean"} 1"#,
        r#"callpact_calls_total{outcome="repaired"} 1"#,
        r#"callpact_calls_total{outcome="refused"} 1"#,
        r#"callpact_errors_total{code="host_not_allowed"} 1"#,
        "callpact_retries_total 1",
        "callpact_open_requests 0",
    ] {
        assert!(metrics.lines().any(|it| it == line), "no {line} in\n{metrics}");
    }
    assert!(!metrics.to_lowercase().contains("chosen") && !metrics.contains("forecast"), "{metrics}");
}

#[test]
fn a_bad_option_is_named_and_a_key_in_it_is_not_shown() {
    let mock = Mock::replying(&["{}".into()]);
    let (url, taken) = (mock.url(), mock.port.to_string());
    for (args, expected) in [
        (["--upstream", &url.replace("//", "//user:SECRET@"), "--listen", "0"], "user name or password"),
        (["--upstream", &url.replace("http://", ""), "--listen", "0"], "must start with http://"),
        (["--upstream", &url, "--listen", &taken], "cannot listen on 127.0.0.1:"),
        (["--upstream", &url, "--listen", "localhost"], "expected a port"),
    ] {
        let output = callpact(&["gateway"]).args(args).output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(2) && log.contains(expected) && !log.contains("SECRET"),
            "{log}"
        );
    }
}
