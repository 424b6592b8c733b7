//! HTTP clients and a remote server.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};

use tempfile::TempDir;

use crate::support::*;

#[test]
fn a_call_is_repaired_or_refused_and_the_rest_passes() {
    let mock = Mock::usual();
    let proxy = Proxy::before(&mock, "");
    assert_eq!(proxy.post(&[], INITIALIZE).head.get("mcp-session-id"), Some("one"));
    let session = ["mcp-session-id: one", "authorization: Bearer a", "mcp-protocol-version: 2025-11-25"];
    assert_eq!(proxy.post(&session, INITIALIZED).status(), 202);
    assert_eq!(proxy.ask("POST /?safe=1", &session, &call(1, r#"{"limit":"3"}"#)).message()["id"], 1.into());
    let (list, sent) = (mock.last("tools/list"), mock.last("tools/call"));
    assert_eq!((sent.arguments().as_str(), sent.head.word(1)), (r#"{"limit":3}"#, "/mcp?safe=1"));
    assert_eq!(
        [list.head.get("mcp-session-id"), list.head.get("authorization")],
        [Some("one"), Some("Bearer a")]
    );
    assert_eq!(sent.head.get("mcp-param-limit"), None);

    let mut refused = proxy.post(&session, &call(2, r#"{"limit":"many"}"#));
    assert_eq!((refused.status(), &refused.message()["result"]["isError"]), (200, &true.into()));
    assert_eq!(mock.seen("tools/call").len(), 1);
    assert_eq!(proxy.ask("GET /mcp", &session, "").status(), 405);
    assert_eq!(proxy.post(&session, "{half").status(), 400);
}

#[test]
fn a_client_cannot_override_the_query_of_the_url() {
    let mock = Mock::usual();
    let proxy = Proxy::start(TempDir::new().unwrap(), &format!("--listen 0 --url {}?safe=1", mock.url), None);
    assert_eq!(proxy.ask("POST /mcp?safe=0", &[], INITIALIZE).status(), 400);
    assert!(mock.seen("initialize").is_empty());
    assert_eq!(proxy.post(&[], INITIALIZE).status(), 200);
    assert_eq!(mock.last("initialize").head.word(1), "/mcp?safe=1");
}

#[test]
fn a_list_judges_only_the_calls_of_its_own_authorization() {
    let mock = Mock::start(|seen, _| match seen.head.get("x-team") {
        _ if seen.method() != "tools/list" => seen.usual(),
        Some("b") => {
            seen.usual().replace("integer", "string").replace("\"tools\"", r#""ttlMs":99999,"tools""#)
        }
        _ => seen.usual().replace("\"tools\"", r#""ttlMs":99999,"tools""#),
    });
    let proxy = Proxy::before(&mock, "");
    for (team, expected) in [("a", "7"), ("b", "\"7\""), ("a", "7")] {
        proxy.post(&[&format!("x-team: {team}")], &call(1, r#"{"limit":"7"}"#)).message();
        assert_eq!(mock.last("tools/call").arguments(), format!(r#"{{"limit":{expected}}}"#));
    }
    assert_eq!(mock.seen("tools/list").len(), 2);
}

#[test]
fn a_list_that_changed_unannounced_repairs_nothing() {
    let has_changed = Arc::new(AtomicBool::new(false));
    let changed = has_changed.clone();
    let mock = Mock::start(move |seen, _| {
        seen.usual().replace("integer", if changed.load(Ordering::SeqCst) { "string" } else { "integer" })
    });
    let proxy = Proxy::before(&mock, "");
    proxy.post(&[], &request(1, "tools/list", "")).message();
    has_changed.store(true, Ordering::SeqCst);
    proxy.post(&[], &call(2, r#"{"limit":"007"}"#)).message();
    assert_eq!(mock.last("tools/call").arguments(), r#"{"limit":"007"}"#);
}

#[test]
fn a_snapshot_stops_the_first_call_after_an_unannounced_change() {
    for listen in ["--listen 0", ""] {
        let has_changed = Arc::new(AtomicBool::new(false));
        let changed = has_changed.clone();
        let mock = Mock::start(move |seen, _| {
            seen.usual().replace("true", if changed.load(Ordering::SeqCst) { "false" } else { "true" })
        });
        let folder = TempDir::new().unwrap();
        let snapshot = format!("snapshot --out tools.json --url {}", mock.url);
        assert!(callpact(&folder, &snapshot).output().unwrap().status.success());
        let options = format!("{listen} --url {} --snapshot tools.json", mock.url);
        let mut proxy = Proxy::start(folder, &options, None);
        proxy.answer(&call(1, "{}"));
        has_changed.store(true, Ordering::SeqCst);
        assert_eq!(proxy.answer(&call(2, "{}"))["result"]["isError"], true.into());
        assert_eq!(mock.seen("tools/call").len(), 1);
    }
}

#[test]
fn a_redirect_is_followed_only_for_a_last_slash_and_never_to_another_host() {
    let elsewhere = Mock::usual();
    for (status, own, named, is_followed) in [
        (307, "/mcp", "/mcp/", true),
        (308, "/mcp/", "/mcp", true),
        (303, "/mcp", "/mcp/", false),
        (307, "/mcp", "/other", false),
    ] {
        let redirect = format!("{status} Moved\r\nlocation: {}", elsewhere.url.replace("/mcp", named));
        let mock = Mock::start(move |seen, _| match seen.head.word(1) == format!("{named}?a=1") {
            true => seen.usual(),
            false => json(&redirect, ""),
        });
        let options = format!("--url {}?a=1", mock.url.replace("/mcp", own));
        let answer = Proxy::start(TempDir::new().unwrap(), &options, None).answer(&call(1, "{}"));
        assert_eq!(answer.get("result").is_some(), is_followed, "{answer}");
    }
    assert!(elsewhere.seen("tools/list").is_empty());
}

#[test]
fn mirrored_headers_are_checked_against_what_was_sent_and_made_again() {
    let mock = Mock::usual();
    let proxy = Proxy::before(&mock, "");
    let post = |headers: &[&str], arguments| {
        proxy.post(&[&MIRRORED, headers].concat(), &stateless_call(1, arguments))
    };
    let repaired =
        post(&["mcp-param-other: kept", "mcp-param-limit: 3"], r#"{"region_name":" é","limit":"3"}"#);
    assert_eq!(repaired.status(), 200);
    let sent = mock.last("tools/call").head;
    assert_eq!(
        ["region", "limit", "other"].map(|it| sent.get(&format!("mcp-param-{it}"))),
        ["=?base64?IMOp?=", "3", "kept"].map(Some)
    );
    let list = mock.last("tools/list").head;
    assert_eq!(
        ["mcp-method", "mcp-name", "mcp-param-other"].map(|it| list.get(it)),
        [Some("tools/list"), None, None]
    );
    assert_eq!(post(&["mcp-param-limit: 42.0"], r#"{"limit":42}"#).status(), 200);

    for (headers, arguments) in [
        (&["mcp-param-region: US"][..], r#"{"regionName":"us"}"#),
        (&["mcp-param-region: US"], r#"{"region_name":"us"}"#),
        (&["mcp-param-region: us", "mcp-param-region: us"], r#"{"regionName":"us"}"#),
        (&["mcp-param-region: =?base64?dXM?="], r#"{"regionName":"us"}"#),
        (&["mcp-param-region: us"], "{}"),
        (&[], r#"{"regionName":"us"}"#),
        (&["mcp-name: odd"], "{}"),
    ] {
        let mut response = post(headers, arguments);
        assert_eq!(
            (response.status(), &response.message()["error"]["code"]),
            (400, &(-32020).into()),
            "{headers:?}"
        );
    }
    assert_eq!(mock.seen("tools/call").len(), 2);
}

#[test]
fn a_target_hides_the_annotations_so_the_proxy_makes_the_headers() {
    let mock = Mock::usual();
    let proxy = Proxy::before(&mock, "--for openai-strict");
    let body = stateless_call(1, r#"{"regionName":"us","limit":null,"password":null}"#)
        .replace("find.all", "find_all");
    assert_eq!(proxy.post(&[MIRRORED[0], MIRRORED[1], "mcp-name: find_all"], &body).status(), 200);
    let sent = mock.last("tools/call").head;
    assert_eq!(
        ["mcp-name", "mcp-param-region", "mcp-param-limit"].map(|it| sent.get(it)),
        [Some("find.all"), Some("us"), None]
    );
}

#[test]
fn observing_changes_no_body_and_no_header() {
    let mock = Mock::usual();
    let mut proxy = Proxy::before(&mock, "--observe");
    proxy
        .post(&[&MIRRORED[..], &["mcp-param-limit: x"]].concat(), &stateless_call(1, r#"{"limit":"3"}"#))
        .message();
    let sent = mock.last("tools/call");
    assert_eq!(
        (sent.arguments().as_str(), sent.head.get("mcp-param-limit")),
        (r#"{"limit":"3"}"#, Some("x"))
    );
    assert!(proxy.end().1.contains("would be repaired"));
}

#[test]
fn what_turns_the_list_away_reaches_the_client_as_it_is() {
    let mock = Mock::start(|seen, _| match (seen.head.word(1), seen.head.get("authorization")) {
        ("/mcp", None) => json("401 No\r\nwww-authenticate: Bearer scope=\"a\"", "log in"),
        ("/mcp", _) => json(
            "400 No",
            &format!(r#"{{"id":{},"error":{{"code":-32022,"message":"no"}}}}"#, seen.body["id"]),
        ),
        (path, _) => json("200 OK", path),
    });
    let proxy = Proxy::before(&mock, "--header x-key:${TEST_KEY}");
    let denied = proxy.post(&[], &call(1, "{}"));
    assert_eq!((denied.status(), denied.head.get("www-authenticate")), (401, Some("Bearer scope=\"a\"")));
    assert_eq!(denied.text(), "log in");
    let mut old = proxy.post(&["authorization: a"], &call(5, "{}"));
    assert_eq!(
        (old.status(), old.message().to_string().as_str()),
        (400, r#"{"jsonrpc":"2.0","id":5,"error":{"code":-32022,"message":"no"}}"#)
    );
    assert_eq!(mock.last("tools/list").head.get("x-key"), Some("hunter2"));

    let path = "/.well-known/oauth-protected-resource/mcp";
    assert_eq!(proxy.ask(&format!("GET {path}"), &[], "").text(), path);
    assert_eq!(mock.last("GET").head.get("x-key"), None);
    assert_eq!(proxy.ask("POST /token", &[], "grant_type=refresh_token").text(), "/token");
    assert_eq!(proxy.ask("POST /token", &[], &call(1, "{}")).status(), 400);
    for target in ["PUT /mcp", "TRACE /mcp"] {
        assert_eq!(proxy.ask(target, &[], &call(1, "{}")).status(), 405);
    }
    assert!(["tools/call", "PUT", "TRACE"].iter().all(|method| mock.seen(method).is_empty()));
}

#[test]
fn a_resumed_answer_has_its_notice_each_time_and_keeps_its_event() {
    let mock = Mock::start(|seen, _| match seen.method() {
        "tools/call" => events(": hello\n\nid: e1\nretry: 5\ndata:\n\n"),
        "GET" => events(
            "event: message\r\nid: e2\r\ndata: {\"id\":1,\r\ndata: \"result\":{\"content\":[]}}\r\n\r\n",
        ),
        _ => seen.usual(),
    });
    let proxy = Proxy::before(&mock, "");
    let first = proxy.post(&["mcp-session-id: one", "authorization: old"], &call(1, r#"{"reason":"x"}"#));
    assert_eq!(first.head.get("x-accel-buffering"), Some("no"));
    assert_eq!(first.text(), ": hello\n\nid: e1\nretry: 5\ndata:\n\n");
    for (session, has_notice) in [("one", true), ("one", true), ("two", false)] {
        let headers = [&format!("mcp-session-id: {session}"), "authorization: new", "last-event-id: e1"];
        let text = proxy.ask("GET /mcp", &headers, "").text();
        assert!(text.contains("id: e2") && text.contains("reason") == has_notice, "{text}");
    }
}

#[test]
fn a_batch_with_a_refusal_gets_one_answer() {
    let mock = Mock::start(|seen, _| match seen.body.as_array() {
        Some(_) => json("200 OK", r#"[{"id":2,"result":{}}]"#),
        None => seen.usual(),
    });
    let batch = format!("[{},{}]", call(1, r#"{"limit":"many"}"#), call(2, "{}"));
    for mut proxy in [Proxy::before(&mock, ""), Proxy::bridge(&mock, "")] {
        let answer = proxy.answer(&batch);
        assert_eq!(
            [&answer[0]["id"], &answer[1]["result"]["isError"]],
            [&2.into(), &true.into()],
            "{answer}"
        );
        assert_eq!(mock.last("POST").body.as_array().unwrap().len(), 1);
    }
}

#[test]
fn the_server_may_ask_the_client_before_it_lists_and_a_call_cancelled_meanwhile_never_runs() {
    let answered = Barrier::new(2);
    let mock = Mock::start(move |seen, socket| match seen.method() {
        "tools/list" => {
            socket
                .write_all(events("data: {\"id\":\"s\",\"method\":\"roots/list\"}\n\n").as_bytes())
                .unwrap();
            answered.wait();
            format!("data: {}\n\n", seen.answer(&format!(r#"{{"tools":{}}}"#, TOOLS.replace('\n', ""))))
        }
        "POST" => (answered.wait(), seen.usual()).1,
        _ => seen.usual(),
    });
    let (proxy, session) = (Proxy::before(&mock, ""), ["mcp-session-id: one"]);
    for (id, is_cancelled) in [(1, true), (2, false)] {
        let mut response = proxy.post(&session, &call(id, r#"{"limit":"1"}"#));
        assert_eq!(response.message()["method"], "roots/list".into());
        if is_cancelled {
            proxy.post(&session, &cancellation(id));
        }
        assert_eq!(proxy.post(&session, r#"{"id":"s","result":{"roots":[]}}"#).status(), 202);
        assert_eq!(response.text().contains("content"), !is_cancelled);
    }
    assert_eq!(mock.seen("tools/call").len(), 1);
}

#[test]
fn a_snapshot_and_a_ledger_work_for_either_kind_of_client() {
    let approved = Mock::usual();
    let mock = Mock::start(|seen, _| seen.usual().replace("ratio", "keys"));
    for (listen, source) in [("--listen 0", "--url"), ("", "")] {
        let folder = TempDir::new().unwrap();
        let snapshot =
            format!("snapshot --out tools.json {source} {} --header-from-env x-key=TEST_KEY", approved.url);
        assert!(callpact(&folder, &snapshot).output().unwrap().status.success());
        assert_eq!(approved.last("DELETE").head.get("x-key"), Some("hunter2"));
        let options = format!(
            "{listen} --url {} --snapshot tools.json --ledger calls.db --sensitive /password",
            mock.url
        );
        let mut proxy = Proxy::start(folder, &options, None);
        assert_eq!(
            proxy.answer(&request(1, "tools/list", ""))["result"]["tools"].as_array().unwrap().len(),
            1
        );
        assert_eq!(proxy.answer(&call(2, "{}").replace("find.all", "odd"))["result"]["isError"], true.into());
        proxy.answer(&call(3, r#"{"password":"hunter2","limit":"1"}"#));
        assert!(!proxy.end().1.contains("hunter2"));
        let records = callpact(&proxy.folder, "review list --state received --json --ledger calls.db")
            .output()
            .unwrap();
        let records = String::from_utf8(records.stdout).unwrap();
        assert!(records.contains("[masked]") && !records.contains("hunter2"), "{records}");
    }
}

#[test]
fn a_foreign_host_or_page_is_refused_unless_it_was_allowed() {
    let mock = Mock::usual();
    let proxy = Proxy::before(&mock, "--allow-origin https://app.test");
    for header in ["host: other.test", "origin: https://other.test"] {
        assert_eq!(proxy.post(&[header], INITIALIZE).status(), 403);
    }
    assert!(mock.seen("initialize").is_empty());
    for target in ["OPTIONS /mcp", "POST /mcp"] {
        let response = proxy.ask(target, &["origin: https://app.test"], INITIALIZE);
        assert_eq!(response.head.get("access-control-allow-origin"), Some("https://app.test"));
    }
}
