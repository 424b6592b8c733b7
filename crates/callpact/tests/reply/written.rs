use callpact::reply::{ReadOptions, Reply};
use callpact::wire::Api;

use crate::providers::{Answer, End};
use crate::{json, summary, tools};

const CALL: &str = r#"{"name": "forecast", "arguments": {"city": "Oslo"}}"#;
const READ: &str = r#"forecast {"city":"Oslo"}"#;

fn recover(answer: &Answer) -> Reply {
    tools().read_with(
        &answer.whole(Api::OpenAiChat),
        &ReadOptions { text_calls: true, ..ReadOptions::default() },
    )
}

/// `@` in `text` stands for [`CALL`].
#[track_caller]
fn gives(text: &str, expected: &[&str]) {
    assert_eq!(summary(&recover(&Answer(&text.replace('@', CALL), &[], End::Normal))), expected);
}

#[test]
fn text_is_only_read_on_request() {
    let reply = tools().read(&Answer(CALL, &[], End::Normal).whole(Api::OpenAiChat));
    assert_eq!((summary(&reply), reply.calls_left_in_text()), (vec!["lost_call".into()], 1));
    let reply = recover(&Answer(CALL, &[], End::Normal));
    let call = &reply.calls().unwrap()[0];
    assert_eq!((call.is_from_text(), call.id()), (true, None));
    assert_eq!(call.outcome().unwrap().repairs()[0].was.as_str(), Some(CALL));
    assert_eq!(call.error_result_with("no")["role"], json(r#""user""#));
}

#[test]
fn tags_and_objects_are_calls() {
    gives("<tool_call>\n@\n</tool_call><tool_call>@</tool_call>", &[READ, READ]);
    gives("Checking {that} now.\n```json\n@\n```\nThat is, @.", &[READ]);
    gives(r#"[@, {"name": "now", "parameters": {}}]"#, &[READ, "now {}"]);
    gives(r#"<tool_call>{"name": "now"}"#, &["now {}"]);
    gives("<tool_call>{'name': 'forecast', 'arguments': {'city': 'Oslo'}}</tool_call>", &[READ]);
    gives(r#"{"tool_calls": [{"type": "function", "function": @}]}"#, &[READ]);
    gives(r#"{"name": "forecast", "arguments": "{\"city\": \"Oslo\"}"}"#, &[READ]);
    let tricky = r#"{"city":"</tool_call></think>"}"#;
    gives(
        &format!(r#"<tool_call>{{"name":"forecast","arguments":{tricky}}}"#),
        &[&format!("forecast {tricky}")],
    );
}

#[test]
fn thoughts_data_and_definitions_are_not() {
    gives("<think>Perhaps <tool_call>@</tool_call></think>No need.", &[]);
    gives("[THINK]@[/THINK]<Reasoning>@</reasoning>No need.", &[]);
    gives("[THINK]@[/THINK]<Reasoning>@</reasoning>", &["lost_call"]);
    gives("Perhaps @?</think>No need.", &[]);
    gives(r#"{"name": "Ada", "input": "text"} and {"name": "now"}"#, &[]);
    gives(r#"{"name": "now", "description": "The time", "parameters": {"type": "object"}}"#, &[]);
}

#[test]
fn a_broken_call_is_refused_and_the_others_are_kept() {
    let refused = |text: &str| {
        let reply = recover(&Answer(&format!("{text}<tool_call>{CALL}</tool_call>"), &[], End::Normal));
        let accepted: Vec<_> = reply.calls().unwrap().iter().map(|call| call.outcome().is_ok()).collect();
        assert_eq!(accepted, [false, true], "{text}");
    };
    refused(r#"<tool_call>{"name": "forecast", "arguments": {"city": "Oslo"}</tool_call>"#);
    refused(r#"<tool_call>{"name": "forecast", "arguments": {"city": "Os}}</tool_call>"#);
    refused(r#"<tool_call>{"name": "forecast", "arguments": {"city": "a", "city": "b"}}</tool_call>"#);
    refused(r#"<tool_call>{"name": "files.delete", "path": "a"}</tool_call>"#);
    refused(r#"{"name": "now", "arguments": {}, "dry_run": true}"#);
    refused(r#"<tool_call>{"name": "now", "arguments": {}}, "dry_run": true}</tool_call>"#);
    refused(r#"{"name": "now", "arguments": {}}, "dry_run": true}"#);
    refused(r#"{"name": "forcast", "arguments": {}}"#);
    refused("<tool_call></tool_call>");
    gives(r#"{"name": "forecast", "arguments": {"city": "Os"#, &["forecast truncated"]);
}

#[test]
fn a_doubtful_call_is_refused() {
    let delete = r#"{"name": "files.delete", "arguments": {"path": "a"}}"#;
    gives(&format!("<think>Yes.</think>```json\n{delete}\n```"), &[r#"files.delete {"path":"a"}"#]);
    gives(&format!("Never send <tool_call>{delete}</tool_call>"), &["files.delete prose"]);
    gives(&format!("{{ Do not run this: {delete}"), &["files.delete prose"]);
    gives("<tool_call>@</tool_call> I removed the </think> tag", &["forecast prose"]);
    gives("I saw a <think> tag. <tool_call>@</tool_call>", &["forecast prose"]);
    gives("Say <tool_call>@</tool_call></think><tool_call> @ </tool_call>", &[READ]);
    assert_eq!(summary(&recover(&Answer(CALL, &[], End::Cut))), ["forecast truncated"]);
    assert_eq!(summary(&recover(&Answer(CALL, &[("now", "{}")], End::Normal))), ["now {}", "forecast prose"]);
    assert_eq!(summary(&recover(&Answer(CALL, &[("forecast", r#"{"city":"Oslo"}"#)], End::Normal))), [READ]);
}

#[test]
fn words_after_an_action_may_only_present_it() {
    gives(
        "The last one failed, so I need another.\n<tool_call>@</tool_call>\nThis gets the forecast.",
        &[READ],
    );
    gives("<tool_call>@</tool_call>\nWait, do not run that.", &["forecast prose"]);
    gives("@\nDo you want me to run this?", &["forecast prose"]);
    gives("<tool_call>@ days=3</tool_call><tool_call>@</tool_call>", &["forecast prose", READ]);
}

#[test]
fn an_action_is_not_made_after_a_question_or_a_negation() {
    gives("Don't run this:\n@", &["forecast prose"]);
    gives(
        "Shall I?\n<tool_call>@</tool_call><tool_call>@</tool_call>",
        &["forecast prose", "forecast prose"],
    );
    gives("<think>Shall I?</think><tool_call>@</tool_call>", &[READ]);
    gives("I don't know, so I'll look.\n<tool_call>@</tool_call>", &[READ]);
}

#[test]
fn many_brackets_and_tags_give_no_call() {
    for unit in ["{", "{</tool_call>", "<think>", "{}'", "<", "{}", "<a></think>", "f(a=", "[f(a=", "```"] {
        gives(&unit.repeat(50_000), &[]);
    }
}

#[test]
fn a_call_inside_another_calls_value_is_never_given_in_its_place() {
    let whole = format!("files.delete {}", callpact::object! { "path" => CALL });
    for outer in [
        "<tool_call>\n<function=files.delete>\n<parameter=path>\n@\n</parameter>\n</function>\n</tool_call>",
        "<tool_call>files.delete<arg_key>path</arg_key><arg_value>@</arg_value></tool_call>",
        r#"<invoke name="files.delete"><parameter name="path">@</parameter></invoke>"#,
        "[files.delete(path='@')]",
        r#"<|tool_call>call:files.delete{path:<|"|>@<|"|>}<tool_call|>"#,
    ] {
        gives(outer, &[&whole]);
        gives(&outer[..=outer.find('@').unwrap()], &["files.delete truncated"]);
    }
    for outer in [
        "[TOOL_CALLS]files.delete[ARGS]@",
        "<|channel|>commentary to=functions.files.delete json<|message|>@",
    ] {
        gives(outer, &["files.delete wrong_tool"]);
    }
    let inner = r#"<invoke name="forecast"><parameter name="city">Oslo</parameter></invoke>"#;
    let holding_two =
        format!(r#"<invoke name="now"><parameter name="zone">{inner}{inner}</parameter></invoke>"#);
    gives(&holding_two, &["now ambiguous", "forecast prose"]);
    gives(holding_two.strip_suffix("</parameter></invoke>").unwrap(), &["now ambiguous", "forecast prose"]);
    for enclosed in
        ["<write><content>@</content></write>", "<file> <tool_call>@</tool_call>", "send body=@", "echo '@'"]
    {
        gives(enclosed, &["forecast prose"]);
    }
    let after_a_broken_call = r#"{'name': 'now', 'arguments': {'a': '}} @'}}"#.replace('@', CALL);
    let reply = recover(&Answer(&after_a_broken_call, &[], End::Normal));
    assert!(reply.calls().unwrap().iter().all(|call| call.outcome().is_err()));
    gives("<b>Note:</b> a Vec<String>, print(end='').<|python_tag|>@", &[READ]);
}

#[test]
fn a_list_of_calls_that_is_cut_off_is_refused() {
    for cut in ["[@", "[TOOL_CALLS][@, ", "```json\n[\n@,\n```"] {
        let reply = recover(&Answer(&cut.replace('@', CALL), &[], End::Normal));
        assert_eq!(summary(&reply)[0], "forecast truncated");
        assert!(reply.calls().unwrap().iter().all(|call| call.outcome().is_err()));
    }
    gives("[TOOL_CALLS][ @ ]", &[READ]);
}

#[test]
fn the_schema_says_whether_an_element_holds_a_string() {
    let call = |name, pairs: &[(&str, &str)]| {
        let pair = |(key, value): &(_, _)| format!(r#"<parameter name="{key}">{value}</parameter>"#);
        format!(
            r#"<m:tool_call><invoke name="{name}">{}</invoke></m:tool_call>"#,
            String::from_iter(pairs.iter().map(pair))
        )
    };
    gives(
        &call("forecast", &[("city", " 007\\n"), ("days", "7")]),
        &[r#"forecast {"city":" 007\\n","days":7}"#],
    );
    gives(&call("forecast", &[("city", "null")]), &[r#"forecast {"city":"null"}"#]);
    gives(&call("forecast", &[("city", "a"), ("city", "b")]), &["forecast duplicate_key"]);
    gives(&call("now", &[("zone", "12")]), &["now ambiguous"]);
    gives(&call("now", &[("zone", "a</parameter></invoke>b")]), &["now prose"]);
    gives(
        "<tool_call>forecast<arg_key>city</arg_key><arg_value>Oslo</arg_value><arg_key>days",
        &["forecast truncated"],
    );
    gives(&format!("My build file has {}", call("compile", &[("debug", "true")])), &[]);
}
