//! Each call is given once, with its own id, its own tool and all its arguments.

use callpact::reply::{Reply, Toolset};
use callpact::wire::Api;

use crate::providers::{APIS, Answer, End};
use crate::{json, summary, tools};

const OSLO: &str = r#"forecast {"city":"Oslo"}"#;
const ANTHROPIC_END: &str =
    r#"{"type":"message_delta","delta":{"stop_reason":"tool_use"}} {"type":"message_stop"}"#;

fn ids(reply: &Reply) -> Vec<&str> {
    reply.calls().unwrap().iter().map(|call| call.id().unwrap()).collect()
}

fn chat_stream(deltas: &[&str]) -> Vec<String> {
    let events =
        deltas.iter().map(|delta| format!(r#"{{"choices":[{{"delta":{{"tool_calls":[{delta}]}}}}]}}"#));
    let end = r#"{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}"#;
    summary(&tools().read(&(events.collect::<String>() + end)))
}

#[test]
fn a_reason_that_is_not_a_normal_end_refuses_a_call_with_no_arguments() {
    let read = |reasons: &str| {
        let call = r#"{"id":"a","function":{"name":"now","arguments":""}}"#;
        summary(
            &tools().read(&format!(r#"{{"choices":[{{{reasons},"message":{{"tool_calls":[{call}]}}}}]}}"#)),
        )
    };
    assert_eq!(read(r#""finish_reason":"network_error""#), ["now stopped"]);
    assert_eq!(
        read(r#""finish_reason":"tool_calls","native_finish_reason":"max_tokens""#),
        ["now truncated"]
    );
    assert_eq!(read(r#""finish_reason":"tool_calls","native_finish_reason":"STOP""#), ["now {}"]);
}

#[test]
fn a_call_whose_arguments_went_under_another_id_never_runs_without_them() {
    let start = r#"{"index":0,"id":"a","function":{"name":"now","arguments":""}}"#;
    let nameless = r#"{"index":0,"id":"b","function":{"arguments":"{\"zone\":1}"}}"#;
    assert_eq!(chat_stream(&[start, nameless]), ["now truncated", " unknown_tool"]);
    let named = r#"{"index":0,"id":"b","function":{"name":"now","arguments":"{\"zone\":1}"}}"#;
    assert_eq!(chat_stream(&[start, named]), ["now truncated", r#"now {"zone":1}"#]);
}

#[test]
fn an_item_whose_id_changes_in_a_stream_is_one_call() {
    let item = |id, arguments| {
        format!(r#"{{"type":"function_call","call_id":"{id}","name":"now","arguments":"{arguments}"}}"#)
    };
    let event =
        |kind, item| format!(r#"{{"type":"response.output_item.{kind}","output_index":0,"item":{item}}}"#);
    let end = |output: &str| {
        format!(r#"{{"type":"response.completed","response":{{"status":"completed","output":[{output}]}}}}"#)
    };
    let (added, whole) = (event("added", item("a", "")), r#"{\"zone\":1}"#);

    let reply =
        tools().read(&[added.clone(), event("done", item("b", whole)), end(&item("c", whole))].concat());
    assert_eq!((summary(&reply), ids(&reply)), (vec![r#"now {"zone":1}"#.into()], vec!["c"]));
    assert_eq!(summary(&tools().read(&(added + &end("")))), ["now truncated"]);
    let at_one_index = [event("done", item("a", "{}")), event("done", item("b", whole)), end("")].concat();
    assert_eq!(ids(&tools().read(&at_one_index)), ["a", "b"]);
}

#[test]
fn what_anthropic_marks_as_incomplete_is_not_used() {
    let start = |block| format!(r#"{{"type":"content_block_start","index":0,"content_block":{block}}}"#);
    let call = |id| start(format!(r#"{{"type":"tool_use","id":"{id}","name":"now","input":{{}}}}"#));
    let text = |text| start(format!(r#"{{"type":"text","text":"{text}"}}"#));
    let cut = r#"{"type":"content_block_stop","index":0,"incomplete":true}"#.to_owned();
    let reply = tools().read(
        &[text("Ha"), cut.clone(), call("a"), cut, text("Hi"), call("b"), ANTHROPIC_END.into()].concat(),
    );
    assert_eq!((summary(&reply), reply.text()), (vec!["now truncated".into(), "now {}".into()], "Hi"));
    assert_eq!(reply.calls().unwrap()[0].error_result().unwrap()["type"], "text".into());

    let left_out = r#"{"type":"incomplete_tool_use","tool_use_id":"a","name":"now","partial_json":""}"#;
    let whole = format!(
        r#"{{"type":"message","content":[],"stop_reason":"end_turn","incomplete_content":[{left_out}]}}"#
    );
    assert_eq!(summary(&tools().read(&whole)), ["now truncated"]);
}

#[test]
fn a_message_start_that_a_stream_helper_has_filled_gives_no_second_call() {
    let blocks =
        r#"{"type":"text","text":"Lo"},{"type":"tool_use","id":"c0","name":"forecast","input":{"city":"O"}}"#;
    let start = format!(r#"{{"type":"message_start","message":{{"content":[{blocks}]}}}}"#);
    let events =
        Answer("", &[("forecast", r#"{"city":"Oslo"}"#)], End::Normal).events(Api::Anthropic, 5).concat();
    let reply = tools().read(&(start.clone() + &events));
    assert_eq!((summary(&reply), reply.text()), (vec![OSLO.into()], ""));
    // A call that a program makes comes in `message_start` alone.
    assert_eq!(summary(&tools().read(&(start + ANTHROPIC_END))), [r#"forecast {"city":"O"}"#]);
}

#[test]
fn no_two_calls_share_an_id_and_an_empty_id_is_not_used() {
    let calls = [("forecast", r#"{"city":"Oslo"}"#), ("now", "{}")];
    for api in APIS {
        let response = Answer("", &calls, End::Normal).whole(api);
        let shared = response.replace(r#""c1""#, r#""c0""#);
        let reply = tools().read(&shared);
        assert_eq!(summary(&reply), [OSLO, "now {}"]);
        assert!(ids(&reply)[0] == "c0" && ids(&reply)[1].len() == 9);
        assert_eq!(ids(&reply), ids(&tools().read(&shared)));
        assert_eq!(reply.calls().unwrap()[1].sent_id(), Some("c0"));

        let reply = tools().read(&shared.replace(r#""c0""#, r#""""#));
        let [first, second] = reply.calls().unwrap() else { panic!("{api} lost a call") };
        assert!(if api == Api::Gemini { first.id().is_none() } else { first.id() != second.id() });
        assert!(!second.error_result_with("no").to_string().contains(r#":"""#));
    }
    let twice = Answer("", &[calls[0]; 2], End::Normal).whole(Api::Anthropic).replace("c1", "c0");
    assert_eq!(summary(&tools().read(&twice)), [OSLO, "forecast ambiguous"]);
}

#[test]
fn a_tool_in_a_namespace_has_its_own_schema() {
    let purge = |kind| {
        format!(
            r#"{{"type":"function","name":"purge","parameters":{{"properties":{{"age":{{"type":"{kind}"}}}}}}}}"#
        )
    };
    let list = format!(
        r#"[{},{{"type":"namespace","name":"crm","tools":[{}]}}]"#,
        purge("integer"),
        purge("string")
    );
    let tools = Toolset::from_json(&json(&list)).unwrap();
    let read = |namespace: &str| {
        let call = format!(
            r#"{{"type":"function_call","call_id":"a","namespace":{namespace},"name":"purge","arguments":{{"age":"7"}}}}"#
        );
        summary(&tools.read(&format!(r#"{{"output":[{call}]}}"#)))
    };
    assert_eq!(read(r#""crm""#), [r#"purge {"age":"7"}"#]);
    assert_eq!(read("null"), [r#"purge {"age":7}"#]);
    assert_eq!(read(r#""purge""#), [r#"purge {"age":7}"#]);
    assert_eq!(read(r#""billing""#), ["purge unknown_tool"]);

    let member = r#"{"type":"tool_use","id":"a","name":"purge","toolset_name":"computer","input":{}}"#;
    let reply = tools.read(&format!(r#"{{"type":"message","stop_reason":"tool_use","content":[{member}]}}"#));
    assert_eq!(summary(&reply), ["purge unknown_tool"]);
    assert_eq!(reply.calls().unwrap()[0].error_result().unwrap()["toolset_name"], "computer".into());
}
