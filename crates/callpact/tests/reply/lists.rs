//! Tool lists that hold more than functions with good schemas.

use callpact::reply::{Reply, Toolset};
use callpact::wire::{Api, Target};

use crate::{json, summary};

fn toolset(list: &str) -> Toolset {
    Toolset::from_json(&json(list)).unwrap()
}

fn output(tools: &Toolset, items: &str) -> Reply {
    tools.read(&format!(r#"{{"status":"completed","output":[{items}]}}"#))
}

const SHELL: &str = r#"{"type":"shell_call","call_id":"s","action":{"commands":["ls"]}}"#;

#[test]
fn a_listed_tool_with_no_schema_passes_unchecked_and_says_so() {
    let tools = toolset(
        r#"[{"type":"custom","name":"sql"},{"type":"shell"},{"type":"apply_patch"},{"type":"computer"}]"#,
    );
    let others = r#"{"type":"custom_tool_call","call_id":"c","name":"sql","input":"{a: 1}"},
        {"type":"apply_patch_call","call_id":"p","operation":{"path":"a"}},
        {"type":"computer_call","call_id":"m","actions":[{"type":"wait"}]}"#;
    let reply = output(&tools, &format!("{SHELL},{others}"));
    let expected = [
        r#"shell_call {"commands":["ls"]}"#,
        r#"sql "{a: 1}""#,
        r#"apply_patch_call {"path":"a"}"#,
        r#"computer_call [{"type":"wait"}]"#,
    ];
    assert_eq!(summary(&reply), expected);
    let calls = reply.calls().unwrap();
    assert!(
        calls.iter().all(|call| call.to_json()["unchecked"] == true.into() && call.judged().is_unchanged())
    );
    assert_eq!(calls[0].error_result_with("no")["output"][0]["stderr"], "no".into());
    assert_eq!(calls[2].error_result_with("no")["status"], "failed".into());

    assert_eq!(summary(&output(&toolset("[]"), SHELL)), ["shell_call unknown_tool"]);
    let cut = format!(r#"{{"status":"incomplete","output":[{SHELL}]}}"#);
    assert_eq!(summary(&tools.read(&cut)), ["shell_call truncated"]);
    let never_done = format!(
        r#"{{"type":"response.output_item.added","output_index":0,"item":{SHELL}}}
           {{"type":"response.completed","response":{{"status":"completed"}}}}"#
    );
    assert_eq!(summary(&tools.read(&never_done)), ["shell_call truncated"]);
}

#[test]
fn anthropics_own_tools_and_toolsets_pass_but_a_misspelt_entry_does_not() {
    let tools = toolset(
        r#"[{"type":"memory_20250818","name":"memory"},{"type":"computer_toolset_20260801"},
            {"type":"tool","name":"pay","schema":{"type":"object"}},{"name":"key","input_schema":false}]"#,
    );
    let read = |name: &str| {
        let block = format!(r#"{{"type":"tool_use","id":"a",{name},"input":{{"n":"1"}}}}"#);
        summary(&tools.read(&format!(r#"{{"type":"message","stop_reason":"tool_use","content":[{block}]}}"#)))
    };
    assert_eq!(read(r#""name":"memory""#), [r#"memory {"n":"1"}"#]);
    assert_eq!(read(r#""name":"key","toolset_name":"computer""#), [r#"key {"n":"1"}"#]);
    assert_eq!(read(r#""name":"key","toolset_name":"browser""#), ["key unknown_tool"]);
    assert_eq!(read(r#""name":"pay""#), ["pay unknown_tool"]);
}

#[test]
fn what_the_provider_runs_itself_is_no_call() {
    let tools = toolset(
        r#"[{"type":"shell"},{"systemTool":{"name":"a"}},{"type":"openrouter:web_search","parameters":{"n":1}}]"#,
    );
    let items = r#"{"type":"shell_call_output","call_id":"s"},{"type":"clock_call","call_id":"c"},
        {"type":"web_search_call","call_id":""},{"type":"shell_call","call_id":"h","environment":{"type":"container_auto"}},
        {"type":"message","content":[{"text":"Done"}]}"#;
    assert!(output(&tools, &format!("{SHELL},{items}")).calls().unwrap().is_empty());
    assert_eq!(
        summary(&output(&tools, r#"{"type":"new_call","call_id":"n","action":{}}"#)),
        ["new_call unknown_tool"]
    );
}

#[test]
fn a_programs_call_may_be_in_progress_and_its_result_names_the_program() {
    let tools = toolset(r#"[{"name":"now"}]"#);
    let call = |caller| {
        let item =
            r#""type":"function_call","status":"in_progress","call_id":"a","name":"now","arguments":"{}""#;
        output(&tools, &format!(r#"{{{item},"caller":{{"type":"{caller}","caller_id":"p"}}}}"#))
    };
    assert_eq!([summary(&call("program")), summary(&call("direct"))], [["now {}"], ["now truncated"]]);
    assert_eq!(
        call("program").calls().unwrap()[0].error_result_with("no")["caller"]["caller_id"],
        "p".into()
    );
}

#[test]
fn a_tool_search_and_the_tools_that_it_adds_are_checked() {
    let schema = r#""parameters":{"type":"object","properties":{"n":{"type":"integer"}}}"#;
    let request = format!(
        r#"{{"tools":[{{"type":"tool_search","execution":"client",{schema}}}],
            "input":[{{"type":"tool_search_output","tools":[{{"type":"function","name":"found",{schema}}}]}}]}}"#
    );
    let tools = toolset(&request).for_target(Target::OpenAi);
    let items = r#"{"type":"tool_search_call","call_id":"a","arguments":{"n":"1"}},
        {"type":"function_call","call_id":"b","name":"found","namespace":"found","arguments":{"n":"2"}},
        {"type":"function_call","call_id":"c","name":"found","arguments":{"n":"x"}}"#;
    assert_eq!(
        summary(&output(&tools, items)),
        [r#"tool_search_call {"n":1}"#, r#"found {"n":2}"#, "found domain"]
    );
    assert_eq!(tools.wire().unwrap().request(Api::OpenAiResponses), json(&request)["tools"]);
}

#[test]
fn a_schema_that_cannot_be_read_fails_its_tool_alone() {
    let bad = r##"{"name":"odd","parameters":{"properties":{"a":{"$ref":"#/$defs/A"}}}}"##;
    let tools = toolset(&format!(r#"[{bad},{{"name":"now"}}]"#)).for_target(Target::OpenAi);
    let call =
        |name| format!(r#"{{"type":"function_call","call_id":"{name}","name":"{name}","arguments":"{{}}"}}"#);
    assert_eq!(
        summary(&output(&tools, &[call("odd"), call("now")].join(","))),
        ["odd unknown_tool", "now {}"]
    );
    assert!(tools.parse("odd", "{}", &Default::default()).is_err());
    assert_eq!(tools.wire().unwrap().tools().iter().map(|tool| tool.name()).collect::<Vec<_>>(), ["now"]);
    assert!(tools.warnings().next().unwrap().contains("$defs/A"));
    assert!(Toolset::from_json(&json(&format!("[{bad}]"))).is_err());
}

#[test]
fn a_property_may_say_whether_it_is_required() {
    let list = |rest| {
        let properties =
            r#"{"a":{"type":"integer","required":true},"b":{"type":"integer","required":false}}"#;
        Toolset::from_json(&json(&format!(
            r#"[{{"name":"f","parameters":{{"properties":{properties}{rest}}}}}]"#
        )))
    };
    let accepts = |arguments| list("").unwrap().parse("f", arguments, &Default::default()).is_ok();
    assert!(accepts(r#"{"a":1}"#) && !accepts(r#"{"b":1}"#));
    assert!(list(r#","required":["b"]"#).is_err());
}

#[test]
fn a_request_keeps_the_settings_that_its_api_knows() {
    let tools = toolset(
        r#"[{"name":"f","input_schema":{"type":"object","properties":{"a b":{"type":"integer"}}},"destructive":true,
            "defer_loading":true,"cache_control":{"type":"ephemeral"},"input_examples":[{"a b":1}]}]"#,
    );
    let sent = |target, api| tools.clone().for_target(target).wire().unwrap().request(api)[0].clone();
    let anthropic = sent(Target::Anthropic, Api::Anthropic);
    assert_eq!(
        (&anthropic["defer_loading"], &anthropic["cache_control"]["type"]),
        (&true.into(), &"ephemeral".into())
    );
    assert_eq!((&anthropic["input_examples"], anthropic.get("destructive")), (&json(r#"[{"a_b":1}]"#), None));
    let responses = sent(Target::OpenAi, Api::OpenAiResponses);
    assert_eq!((responses.get("defer_loading"), responses.get("cache_control")), (Some(&true.into()), None));
}
