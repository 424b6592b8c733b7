use callpact::Value;
use callpact_mcp::Outline;

use crate::{Effects, Wiretap, call};

#[test]
fn what_needs_no_repair_passes_byte_for_byte() {
    let mut tap = Wiretap::listed();
    let deep = format!(r#"{{"id":9,"method":"x","params":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for line in [
        "{ \"params\":{\"_meta\":{\"progressToken\":1.50}, \"name\":\"edit\",\"arguments\":{\"path\" : \"\\u0061\"}},\"id\":1,\"method\":\"tools\\/call\"}\r\n",
        r#"{"id":2,"method":"tools/call","params":{"name":"read"}}"#,
        r#"{"id":3,"method":"tools/call","params":{"name":"read","arguments":null}}"#,
        r#"{"id":12345678901234567890123,"result":{"text":"\ud83d"}}"#,
        r#"[{"method":"notifications/cancelled","params":{"requestId":1}} , {"id":4,"method":"ping"}]"#,
        "\n",
        &deep,
    ] {
        assert_eq!(tap.client(line), Effects { server: vec![line.into()], ..Effects::default() });
        assert_eq!(tap.server(line), Effects { client: vec![line.into()], ..Effects::default() });
    }
}

#[test]
fn a_repair_changes_only_the_arguments() {
    let line = |arguments| {
        format!(
            r#"{{"id":1.0, "method":"tools/call","params":{{"arguments":{arguments},"_meta":{{"a":1e2}},"name":"read"}}}}"#
        )
    };
    let effects = Wiretap::listed().client(&line(r#"{"paths":"[\"secret\"]","head":null}"#));
    assert_eq!(effects.server, [line(r#"{"paths":["secret"]}"#) + "\n"]);
    assert!(
        effects.log[0].starts_with("read: call repaired: ") && effects.log[0].contains("at /paths"),
        "{effects:?}"
    );
    assert!(!effects.log[0].contains("secret"));
}

#[test]
fn arguments_may_come_as_one_string() {
    let mut tap = Wiretap::listed();
    assert_eq!(tap.forwards("edit", r#""{\"path\":\"a\"}""#), r#"{"path":"a"}"#);
    assert_eq!(tap.forwards("read", r#""{head: '2'}""#), r#"{"head":2}"#);
    assert!(tap.call("edit", r#""{\"path\":\"a\"""#).log[0].contains("truncated"));
}

#[test]
fn a_tool_is_destructive_unless_it_says_otherwise() {
    let mut tap = Wiretap::listed();
    assert_eq!(tap.forwards("edit", r#"{"path":"a","dry_run":true}"#), r#"{"path":"a","dryRun":true}"#);
    assert!(tap.call("edit", r#"{"path":"a","dry_rnu":true}"#).refusal().contains("dryRun"));
    let refused = tap.call("edit", r#"{"path":"a","preview":true}"#);
    assert!(refused.refusal().contains("preview"));
    assert_eq!(refused.log, ["edit: call refused: undeclared at /*"]);
    assert_eq!(tap.forwards("read", r#"{"head":1,"reason":"x"}"#), r#"{"head":1,"reason":"x"}"#);
}

#[test]
fn the_notice_of_a_dropped_key_goes_in_the_text_of_the_final_result() {
    let mut tap = Wiretap::listed();
    let mut result_for = |result| {
        assert_eq!(tap.forwards("find.all", r#"{"query":"a","reason":"x"}"#), r#"{"query":"a"}"#);
        tap.answer(&1.into(), result).answered()["result"].clone()
    };
    let result = result_for(r#"{"content":[{"type":"text","text":"found"}],"structuredContent":{"n":1}}"#);
    assert_eq!(result["structuredContent"].to_string(), r#"{"n":1}"#);
    assert!(result["content"][1]["text"].as_str().unwrap().contains("reason"));
    for bare in [r#"{"content":[ ]}"#, "{}"] {
        assert_eq!(result_for(bare)["content"][0], result["content"][1]);
    }
    let interim = r#"{"resultType":"input_required","requestState":"s"}"#;
    assert_eq!(result_for(interim).to_string(), interim);
}

#[test]
fn a_refusal_has_the_form_that_its_request_calls_for() {
    let mut tap = Wiretap::listed();
    let mut answer = |more| {
        tap.client(&format!(r#"{{"id":1,"method":"tools/call","params":{{"name":"edit"{more}}}}}"#))
            .answered()
    };
    assert_eq!(answer("")["result"].get("resultType"), None);
    let modern = answer(r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}"#);
    assert_eq!(modern["result"]["resultType"], "complete".into());
    assert!(answer(r#","task":{}"#)["error"]["message"].as_str().unwrap().contains("path"));
}

#[test]
fn a_batch_is_judged_call_by_call_and_answered_once() {
    let batch = [call(1, "read", r#"{"head":"1"}"#), call(2, "edit", "{}"), call(3, "read", "{}")];
    let split = || {
        let mut tap = Wiretap::listed();
        let effects = tap.client(&format!("[{}]", batch.join(",")));
        assert_eq!(effects.server, [format!("[{},{}]\n", call(1, "read", r#"{"head":1}"#), batch[2])]);
        assert!(effects.client.is_empty());
        tap
    };
    let ids =
        |answer: Value| answer.as_array().unwrap().iter().map(|it| it["id"].to_string()).collect::<Vec<_>>();
    assert_eq!(
        ids(split().server("[{\"id\":1,\"result\":{}},{\"id\":3,\"result\":{}}]\r\n").answered()),
        ["1", "3", "2"]
    );

    // The refusal is not lost if the server answers in another way, or not at all.
    for other in [r#"{"id":3,"result":{}}"#, r#"{"error":{"code":-32600}}"#] {
        let answers = split().server(other).client;
        assert!(answers[0].contains("isError") && answers[1] == other, "{answers:?}");
    }
    assert!(Effects::of(split().proxy.server_ended("")).client[2].contains("isError"));
    let (mut tap, cancel) =
        (split(), |id| format!(r#"{{"method":"notifications/cancelled","params":{{"requestId":{id}}}}}"#));
    assert!(tap.client(&cancel(1)).client.is_empty());
    assert_eq!(ids(tap.client(&cancel(3)).client[0].parse().unwrap()), ["2"]);
    assert_eq!(ids(tap.client(&format!("[{}]", batch[1])).answered()), ["2"]);
}

#[test]
fn an_error_has_no_id_if_the_request_has_none_that_can_be_read() {
    for line in
        [r#"{"id":1,"method":"tools/ca"#, r#"{"id":null,"method":"tools/call","params":{"name":"edit"}}"#]
    {
        let answer = Wiretap::listed().client(line).answered();
        assert!(answer.get("error").is_some() && answer.get("id").is_none(), "{answer}");
    }
}

#[test]
fn a_subscription_is_owed_no_answer() {
    let mut tap = Wiretap::listed();
    tap.client(r#"{"id":1,"method":"subscriptions/listen","params":{}}"#).sent();
    assert!(!tap.proxy.is_busy());
    assert_eq!(Effects::of(tap.proxy.server_ended("exit status: 0")), Effects::default());
}

#[test]
fn an_answer_that_is_too_long_to_read_is_the_only_answer() {
    let (mut tap, start) = (Wiretap::listed(), br#"{"result":{"content":["#);
    let whole = |id: u32| Outline::of(&[start, format!(r#"]}},"id":{id}}}"#).as_bytes()].concat());
    tap.call("read", "{}");
    assert!(tap.proxy.may_pass_unread(&Outline::of(start)));
    assert!(tap.proxy.from_server_unread(&whole(1), true, tap.now).is_empty());
    assert!(!tap.proxy.is_busy());

    tap.client(r#"{"id":2,"method":"tools/list"}"#);
    assert!(!tap.proxy.may_pass_unread(&Outline::of(start)));
    let answer = Effects::of(tap.proxy.from_server_unread(&whole(2), false, tap.now)).answered();
    assert!(answer["id"] == 2.into() && answer["error"]["message"].as_str().unwrap().contains("64 MiB"));
}

#[test]
fn a_schema_that_cannot_be_used_passes_its_calls_with_one_warning() {
    let mut tap = Wiretap::listed();
    for name in ["broken", "impossible"] {
        let [first, second] = [(); 2].map(|()| tap.call(name, r#"{"a":"1"}"#));
        assert_eq!(first.server, [call(1, name, r#"{"a":"1"}"#)]);
        assert_eq!((first.log.len(), second.log.len(), second.server), (1, 0, first.server));
    }
}

#[test]
fn a_call_that_readers_could_differ_on_never_reaches_the_server() {
    let mut tap = Wiretap::listed();
    for line in [
        r#"{"id":1,"method":"ping","method":"tools/call","params":{"name":"edit"}}"#,
        r#"{"id":1,"method":"tools/call","params":{"name":"read","name":"edit"}}"#,
        r#"{"id":1,"method":"tools/call","params":{"name":"read","arguments":{},"\u0061rguments":{"head":"x"}}}"#,
        r#"{"id":1,"method":"tools/call","params":{"name":"edit","argum"#,
        r#"{"id":1,"method":"ping"}{"id":2,"method":"tools/call"}"#,
    ] {
        assert!(tap.client(line).answered().get("error").is_some(), "{line}");
    }
    for arguments in [r#"{"head":NaN}"#, r#"{"head":1,"head":2}"#] {
        assert!(!tap.call("read", arguments).refusal().is_empty());
    }
}

#[test]
fn any_damaged_line_is_passed_on_or_answered() {
    let (mut tap, whole) = (Wiretap::listed(), format!("[{}]", call(1, "read", r#"{"paths":["a\"]"]}"#)));
    for at in 0..whole.len() {
        for patch in ["", "\"", "]", "}", "{", ",", "\\", " "] {
            let line = [&whole[..at], patch, &whole[at + 1..]].concat();
            let effects = Wiretap::listed().client(&line);
            assert!(
                !(effects.server.is_empty() && effects.client.is_empty() && line.contains(r#""id":1"#)),
                "{line}"
            );
            assert_eq!(tap.server(&line).client, [line]);
        }
    }
}

#[test]
fn open_requests_are_answered_when_the_server_ends() {
    let mut tap = Wiretap::listed();
    for id in 1..=3 {
        tap.client(&call(id, "read", "{}"));
    }
    tap.answer(&1.into(), "{}");
    tap.client(r#"{"method":"notifications/cancelled","params":{"requestId":2}}"#);
    let answer = Effects::of(tap.proxy.server_ended("exit status: 3")).answered();
    assert_eq!(answer["id"], 3.into());
    assert!(answer["error"]["message"].as_str().unwrap().contains("may have taken effect"));
}
