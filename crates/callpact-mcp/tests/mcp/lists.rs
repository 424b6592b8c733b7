use std::time::Duration;

use callpact_analysis::snapshot::Snapshot;
use callpact_mcp::Options;

use crate::{Effects, TOOLS, Wiretap, call};

const CHANGED: &str = r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#;

fn page(more: &str) -> String {
    format!(r#"{{"tools":{TOOLS}{more}}}"#)
}

#[test]
fn a_call_that_comes_first_waits_for_every_page() {
    let mut tap = Wiretap::new(Options::default());
    let first = tap.call("read", r#"{"head":"1"}"#).sent();
    assert_eq!(first["method"], "tools/list".into());
    assert_eq!(tap.client(r#"{"id":2,"method":"ping"}"#), Effects::default());
    // The server may need an answer of the client's before it lists anything.
    assert_eq!(tap.client(r#"{"id":0,"result":{"roots":[]}}"#).sent()["id"], 0.into());

    let second = tap.answer(&first["id"], r#"{"tools":[],"nextCursor":"c"}"#).sent();
    assert_eq!(second["params"]["cursor"], "c".into());
    let released = tap.answer(&second["id"], &page(""));
    assert_eq!(
        released.server,
        [call(1, "read", r#"{"head":1}"#) + "\n", r#"{"id":2,"method":"ping"}"#.into()]
    );
    assert!(released.client.is_empty());
}

#[test]
fn the_request_for_a_list_carries_the_protocol_but_not_the_calls_own_meta() {
    let general = r#""io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}"#;
    let line = format!(
        r#"{{"id":1,"method":"tools/call","params":{{"name":"a","_meta":{{{general},"progressToken":1}}}}}}"#
    );
    assert_eq!(
        Wiretap::new(Options::default()).client(&line).sent()["params"]["_meta"].to_string(),
        format!("{{{general}}}")
    );
}

#[test]
fn a_call_that_is_cancelled_while_it_waits_never_runs() {
    let mut tap = Wiretap::new(Options::default());
    let request = tap.call("read", "{}").sent();
    tap.client(r#"{"method":"notifications/cancelled","params":{"requestId":1}}"#);
    assert_eq!(tap.answer(&request["id"], &page("")), Effects::default());
}

#[test]
fn a_changed_list_is_asked_for_again() {
    let mut tap = Wiretap::listed();
    assert_eq!(tap.server(CHANGED).client, [CHANGED]);
    let request = tap.call("read", r#"{"head":1}"#).sent();
    let changed = page("").replace("integer", "string");
    assert_eq!(tap.answer(&request["id"], &changed).sent()["params"]["arguments"]["head"], "1".into());
    assert_eq!(tap.forwards("read", r#"{"head":2}"#), r#"{"head":"2"}"#);
}

#[test]
fn a_list_is_asked_for_again_when_its_time_is_up() {
    let mut tap = Wiretap::new(Options::default());
    let request = tap.call("read", "{}").sent();
    tap.answer(&request["id"], &page(r#","ttlMs":60000"#));
    for (seconds, method) in [(59, "tools/call"), (2, "tools/list")] {
        tap.now += Duration::from_secs(seconds);
        assert_eq!(tap.call("read", "{}").sent()["method"], method.into());
    }
}

#[test]
fn a_tool_that_is_not_listed_is_left_to_the_server() {
    let mut tap = Wiretap::listed();
    let request = tap.call("other", "{}").sent();
    assert_eq!(tap.answer(&request["id"], &page("")).server, [call(1, "other", "{}")]);
}

#[test]
fn a_call_that_cannot_be_checked_is_refused_unless_the_server_has_no_lists() {
    let fail = |code: i32| {
        let mut tap = Wiretap::new(Options::default());
        let id = tap.call("read", "{}").sent()["id"].clone();
        tap.server(&format!(r#"{{"id":{id},"error":{{"code":{code},"message":"no"}}}}"#))
    };
    assert_eq!(fail(-32601).sent()["method"], "tools/call".into());
    assert!(fail(-32603).refusal().contains("error -32603"));
}

#[test]
fn a_list_that_does_not_come_ends_in_a_refusal() {
    let mut tap = Wiretap::new(Options::default());
    let request = tap.call("read", "{}").sent();
    assert_eq!(Effects::of(tap.proxy.tick(tap.now + Duration::from_secs(29))), Effects::default());
    assert!(Effects::of(tap.proxy.tick(tap.now + Duration::from_secs(31))).refusal().contains("in time"));
    assert_eq!(tap.answer(&request["id"], &page("")), Effects::default());
}

#[test]
fn cursors_that_go_round_end_in_a_refusal() {
    let mut tap = Wiretap::new(Options::default());
    let mut effects = tap.call("read", "{}");
    while effects.client.is_empty() {
        effects = tap.answer(&effects.sent()["id"], r#"{"tools":[],"nextCursor":"again"}"#);
    }
    assert!(effects.refusal().contains("pages"));
}

#[test]
fn a_fault_outside_the_input_schema_leaves_no_call_unchecked() {
    for fault in [r#""description":"cut \ud83d""#, r#""_meta":{"cost":NaN}"#, r#""title":"a","title":"b""#] {
        let tools = TOOLS.replace(r#""name":"edit""#, &format!(r#""name":"edit",{fault}"#));
        let mut tap = Wiretap::new(Options::default());
        assert!(tap.list(&tools).client[0].contains(fault));
        assert!(tap.call("edit", r#"{"path":"a","dry_rnu":true}"#).refusal().contains("dryRun"), "{fault}");

        let snapshot = Snapshot::read(&TOOLS.parse().unwrap()).ok();
        let mut tap = Wiretap::new(Options { snapshot, ..Options::default() });
        tap.list(&tools);
        assert!(tap.call("edit", r#"{"path":"a"}"#).refusal().contains("has changed"), "{fault}");
    }
}

#[test]
fn of_two_tools_with_one_name_neither_is_repaired_towards() {
    let tool = |kind| {
        format!(
            r#"{{"name":"t","inputSchema":{{"properties":{{"id":{{"type":"{kind}"}}}},"additionalProperties":false}}}}"#
        )
    };
    let mut tap = Wiretap::new(Options::default());
    let first = tap.call("t", r#"{"id":"7","reason":"x"}"#).sent();
    let second =
        tap.answer(&first["id"], &format!(r#"{{"tools":[{}],"nextCursor":"c"}}"#, tool("string"))).sent();
    let released = tap.answer(&second["id"], &format!(r#"{{"tools":[{}]}}"#, tool("integer")));
    assert_eq!(released.server, [call(1, "t", r#"{"id":"7","reason":"x"}"#)]);
    assert!(released.log[0].contains("two different tools"));
    tap.list(&format!("[{0},{0}]", tool("integer")));
    assert_eq!(tap.forwards("t", r#"{"id":"7"}"#), r#"{"id":7}"#);
}

#[test]
fn an_empty_cursor_is_followed_until_it_leads_nowhere_new() {
    let first_page = r#"{"tools":[{"name":"a","inputSchema":{}}],"nextCursor":""}"#;
    let after_empty = |name, rest: &str| {
        let mut tap = Wiretap::new(Options::default());
        let first = tap.call(name, r#"{"head":"1"}"#).sent();
        let second = tap.answer(&first["id"], first_page).sent();
        assert_eq!(second["params"]["cursor"], "".into());
        tap.server(&format!(r#"{{"id":{},{rest}}}"#, second["id"])).sent()["params"]["arguments"].to_string()
    };
    assert_eq!(after_empty("read", &format!(r#""result":{}"#, page(""))), r#"{"head":1}"#);
    assert_eq!(after_empty("a", &format!(r#""result":{first_page}"#)), r#"{"head":"1"}"#);
    assert_eq!(after_empty("a", r#""error":{"code":-32602}"#), r#"{"head":"1"}"#);
}

#[test]
fn a_list_whose_time_is_up_repairs_and_refuses_nothing() {
    for arguments in [r#"{"head":"7"}"#, r#"{"head":"007x"}"#] {
        let mut tap = Wiretap::new(Options::default());
        let request = tap.call("read", "{}").sent();
        tap.answer(&request["id"], &page(r#","ttlMs":0"#));
        assert_eq!(tap.forwards("read", r#"{"head":7}"#), r#"{"head":7}"#);
        let request = tap.call("read", arguments).sent();
        let changed = page(r#","ttlMs":0"#).replace("integer", "string");
        assert_eq!(tap.answer(&request["id"], &changed).server, [call(1, "read", arguments)]);
    }
}

#[test]
fn an_error_about_the_revision_reaches_the_calls_that_name_it() {
    let in_revision = |id, version| {
        call(
            id,
            "read",
            &format!(r#"{{}},"_meta":{{"io.modelcontextprotocol/protocolVersion":"{version}"}}"#),
        )
    };
    let mut tap = Wiretap::new(Options::default());
    let request = tap.client(&in_revision(1, "2099-01-01")).sent();
    tap.client(&in_revision(2, "2026-07-28"));
    let error = r#"{"code":-32022,"message":"no","data":{"supported":["2026-07-28"]}}"#;
    let effects = tap.server(&format!(r#"{{"id":{},"error":{error}}}"#, request["id"]));
    assert_eq!(effects.client, [format!("{{\"jsonrpc\":\"2.0\",\"id\":1,\"error\":{error}}}\n")]);
    let again: callpact::Value = effects.server[0].parse().unwrap();
    assert_eq!(tap.answer(&again["id"], &page("")).server, [in_revision(2, "2026-07-28")]);
}

#[test]
fn a_page_that_the_client_fetches_again_leaves_no_tool_unchecked() {
    let mut tap = Wiretap::listed();
    tap.now += Duration::from_secs(1);
    tap.client(r#"{"id":5,"method":"tools/list","params":{"cursor":"c"}}"#);
    let changed = page("").replace("integer", "string");
    tap.answer(&5.into(), &changed);
    let request = tap.call("read", r#"{"head":1}"#).sent();
    assert_eq!(tap.answer(&request["id"], &changed).sent()["params"]["arguments"]["head"], "1".into());
}

#[test]
fn a_list_whose_request_was_not_seen_is_held_to_the_snapshot_and_judges_no_call() {
    let snapshot = Snapshot::read(&TOOLS.parse().unwrap()).ok();
    let mut tap = Wiretap::new(Options { snapshot, ..Options::default() });
    let served = tap.answer(&9.into(), &page("").replace("broken", "new")).answered().to_string();
    assert!(served.contains("find.all") && !served.contains("new"));
    assert_eq!(tap.call("read", "{}").sent()["method"], "tools/list".into());
}
