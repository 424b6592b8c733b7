//! The guard, apart from replies.

use std::sync::{Arc, Mutex};

use callpact::document::Tool;
use callpact::guard::{Guard, HostCheck, Judged, Offer, Policy, Recorder, Sent, ToolNames, target_for};
use callpact::json_schema::Import;
use callpact::reply::{ReadOptions, Toolset};
use callpact::wire::{Api, Target};
use callpact::{Code, Level, Schema, Value};
use callpact_testkit::{PolicyResult, run_policy_cases};

use crate::{json, summary, tools};

fn guard(list: &str, policy: Policy) -> Guard {
    Guard::from_list(&json(list), &Import::new(), policy).unwrap()
}

fn aimed_at(target: Target) -> Policy {
    Policy { target: Some(target), ..Policy::default() }
}

fn code(call: &Judged) -> Code {
    call.outcome().unwrap_err().errors()[0].code
}

#[test]
fn the_cases_of_tool_policy_pass() {
    let names = |option: &Value| match option.as_array() {
        Some(names) => ToolNames::Only(names.iter().map(|name| name.as_str().unwrap().into()).collect()),
        None if option.is_null() => ToolNames::NONE,
        None => ToolNames::All,
    };
    run_policy_cases("library", |line| {
        let case = json(line);
        let (options, call) = (&case["options"], &case["call"]);
        let policy = Policy {
            target: options["target"].as_str().map(|name| name.parse().unwrap()),
            unknown: options["unknown"].as_str().unwrap_or("strip").parse().unwrap(),
            destructive: names(&options["destructive"]),
            read_only: names(&options["read_only"]),
            ..Policy::default()
        };
        let guard = match Guard::from_list(&case["tools"], &Import::new(), policy) {
            Ok(guard) => guard,
            Err(error) => return PolicyResult::SetupError(error.to_string()),
        };
        let (name, arguments) = (call["name"].as_str().unwrap(), &call["arguments"]);
        let as_text = guard.judge(Sent::text(name, &arguments.to_string())).to_json();
        assert_eq!(guard.judge(Sent::value(name, arguments.clone())).to_json(), as_text);
        PolicyResult::of_outcome(&as_text.to_string())
    });
}

/// Keeps the text of each call, and whether it may run.
#[derive(Default)]
struct Notebook(Mutex<Vec<(String, bool)>>);

impl Recorder for Notebook {
    fn record(&self, call: &Judged<'_>) -> String {
        let mut calls = self.0.lock().unwrap();
        calls.push((call.text().into(), call.is_ok()));
        format!("r{}", calls.len())
    }
}

#[test]
fn every_call_is_recorded_once_after_the_hosts_check_and_a_throw_refuses_one_call() {
    let (notebook, events) = (Arc::<Notebook>::default(), Arc::<Mutex<Vec<_>>>::default());
    let heard = Arc::clone(&events);
    let guard = Guard::clone(&tools()).with_recorder(notebook.clone()).unwrap().on_event(move |call| {
        heard.lock().unwrap().push((call.labels().request_id.clone().unwrap(), call.log_line().unwrap()));
    });
    let call = |id, input| format!(r#"{{"type":"tool_use","id":"{id}","name":"forecast","input":{input}}}"#);
    let calls = [call("a", r#"{"city":"A"}"#), call("b", r#"{"city":"B"}"#), call("c", "{}")].join(",");
    let response = format!(r#"{{"type":"message","stop_reason":"tool_use","content":[{calls}]}}"#);

    let provisional = Toolset::from(guard).examine_reply(&response, &ReadOptions::default());
    assert!(notebook.0.lock().unwrap().is_empty());
    let reply = provisional.conclude(|position, _| match position {
        0 => HostCheck::Passed,
        1 => HostCheck::Threw("TypeError".into()),
        _ => panic!("a refused call is not checked"),
    });
    assert_eq!(summary(&reply), [r#"forecast {"city":"A"}"#, "forecast predicate", "forecast required"]);
    let recorded =
        [(r#"{"city":"A"}"#.into(), true), (r#"{"city":"B"}"#.into(), false), ("{}".into(), false)];
    assert_eq!(*notebook.0.lock().unwrap(), recorded);
    let expected = [
        ("r2".into(), "forecast: call refused: predicate".into()),
        ("r3".into(), "forecast: call refused: required at /city".into()),
    ];
    assert_eq!(*events.lock().unwrap(), expected);
}

#[test]
fn the_log_line_holds_nothing_that_the_model_wrote() {
    let line = |name, text| tools().judge(Sent::text(name, text)).log_line();
    assert_eq!(line("forecast", r#"{"city":"x"}"#), None);
    assert_eq!(line("hunter2", "{}").unwrap(), "(unknown tool): call refused: unknown_tool");
    assert_eq!(
        line("files.delete", r#"{"path":"a","hunter2":1,"hunter3":1}"#).unwrap(),
        "files.delete: call refused: undeclared at /*"
    );
}

#[test]
fn each_tool_has_its_own_strictness_and_a_call_knows_its_form() {
    let tool = |name, strict| {
        format!(
            r#"{{"name":"{name}","strict":{strict},"parameters":{{"properties":{{"n":{{"type":"integer"}}}}}}}}"#
        )
    };
    let list = format!("[{},{}]", tool("a", true), tool("b", false));
    let guard = guard(&list, Policy { target: Some(Target::OpenAi), ..Policy::framework() });
    let request = guard.wire().unwrap().request(Api::OpenAiResponses);
    assert_eq!([&request[0]["strict"], &request[1]["strict"]], [&true.into(), &false.into()]);
    let [a, b] = ["a", "b"].map(|name| guard.judge(Sent::text(name, r#"{"n":null}"#)));
    assert_eq!([a.form(), b.form()], [Some(Target::OpenAiStrict), Some(Target::OpenAi)]);
    assert_eq!((a.text(), a.decoded_text().unwrap()), (r#"{"n":null}"#.into(), "{}".into()));
    assert!(a.is_clean() && !a.is_unchanged() && !b.is_clean());
}

#[test]
fn a_schema_that_cannot_be_read_is_an_error_or_a_warning_by_the_preset() {
    let list = r#"[{"name":"a b","parameters":{"properties":{"x":{"$ref":"other.json"}}}}]"#;
    assert!(Guard::from_list(&json(list), &Import::new(), Policy::default()).is_err());
    let guard = guard(list, Policy { target: Some(Target::OpenAiStrict), ..Policy::framework() });
    assert!(guard.warnings().next().unwrap().starts_with("a b: its calls are passed on unchecked"));
    let sent = &guard.wire().unwrap().request(Api::OpenAiResponses)[0];
    assert_eq!((&sent["parameters"], &sent["strict"]), (&json(list)[0]["parameters"], &false.into()));
    assert!(guard.judge(Sent::text("a_b", r#"{"x":null,"y":"1"}"#)).is_unchanged());
    assert_eq!(code(&guard.judge(Sent::text("a_b", r#"{"x":1"#))), Code::Truncated);
    assert_eq!(code(&guard.judge(Sent::text("a_b", "{}").stopped(Some("length")))), Code::Truncated);
}

#[test]
fn a_providers_own_tools_stay_in_the_request() {
    let request = |list, target: Target| guard(list, aimed_at(target)).wire().unwrap().request(target.api());
    let anthropic =
        request(r#"[{"type":"web_search_20250305","name":"web_search"},{"name":"a"}]"#, Target::Anthropic);
    assert_eq!(anthropic[1], json(r#"{"type":"web_search_20250305","name":"web_search"}"#));
    let gemini = request(r#"[{"functionDeclarations":[{"name":"a"}],"googleSearch":{}}]"#, Target::Gemini);
    assert_eq!(gemini[1], json(r#"{"googleSearch":{}}"#));
}

#[test]
fn a_tool_with_no_hints_is_destructive_only_on_request() {
    let list = r#"[{"name":"edit"},{"name":"add","annotations":{"destructiveHint":false}}]"#;
    let levels = |assume_destructive| {
        let guard = guard(list, Policy { assume_destructive, ..Policy::proxy() });
        guard.tools().map(|tool| tool.level()).collect::<Vec<_>>()
    };
    assert_eq!(levels(false), [Level::Action, Level::Action]);
    assert_eq!(levels(true), [Level::Destructive, Level::Action]);
    for mark in [r#""destructive":true"#, r#""annotations":{"destructive-hint":"True"}"#] {
        assert!(Tool::from_json(&json(&format!(r#"{{"name":"edit",{mark}}}"#))).unwrap().is_destructive());
    }
}

#[test]
fn a_reply_with_no_answer_never_becomes_one_of_defaults() {
    let schema = Schema::from_json_schema(&json(r#"{"properties":{"safe":{"type":"boolean"}}}"#)).unwrap();
    let guard = Guard::new([Offer::answer("verdict", schema)], aimed_at(Target::OpenAiStrict)).unwrap();
    let read = |message: &str| {
        let response = format!(r#"{{"choices":[{{"finish_reason":"stop","message":{message}}}]}}"#);
        Toolset::from(guard.clone()).read_answer(&response, &ReadOptions::default())
    };
    assert_eq!(read(r#"{"content":"{\"safe\":null}"}"#).outcome().unwrap().value(), &json("{}"));
    assert_eq!(code(&read(r#"{"content":null}"#)), Code::NoValue);
    assert_eq!(code(&read(r#"{"content":" \n"}"#)), Code::NoValue);
    assert_eq!(code(&read(r#"{"content":null,"refusal":"No."}"#)), Code::Stopped);
    let with_call = r#"{"content":"{}","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]}"#;
    assert_eq!(code(&read(with_call)), Code::Response);
}

#[test]
fn a_providers_name_gives_its_target() {
    assert_eq!(target_for("openai.chat", "gpt"), Target::OpenAi);
    assert_eq!(target_for("vertex.anthropic.messages", "claude"), Target::Anthropic);
    assert_eq!(target_for("amazon-bedrock", "anthropic.claude"), Target::Bedrock);
    assert_eq!(target_for("gateway", "google/gemini"), Target::Gemini);
    assert_eq!(target_for("openai-compatible", "x"), Target::Llm);
}
