use callpact::reply::{Offer, ReadOptions, Toolset};
use callpact::wire::{Api, Target};
use callpact::{Limits, ParseOptions};

use crate::providers::{APIS, Answer, End};
use crate::{json, summary, tools};

const OSLO: (&str, &str) = ("forecast", r#"{"city":"Oslo"}"#);
const OSLO_READ: &str = r#"forecast {"city":"Oslo"}"#;

#[test]
fn every_api_gives_each_call_with_its_id() {
    let calls = [("forecast", r#"{"city":"Oslo","days":"12345678901234567890123"}"#), ("now", "{}")];
    for api in APIS {
        let reply =
            tools().read(&format!("\u{feff}\r\n{}", Answer("Looking.", &calls, End::Normal).whole(api)));
        assert_eq!(summary(&reply), [r#"forecast {"city":"Oslo","days":12345678901234567890123}"#, "now {}"]);
        assert_eq!((reply.api(), reply.text(), reply.is_ok()), (Some(api), "Looking.", true));
        let call = &reply.calls().unwrap()[0];
        assert_eq!((call.id(), call.raw(), call.error_result()), (Some("c0"), calls[0].1, None));
        assert_eq!(call.to_json()["repairs"][0]["code"], json(r#""string_to_number""#));
    }
}

#[test]
fn one_bad_call_leaves_the_others() {
    let deep = format!(r#"{{"city":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    let faults = [
        r#"{"city":"a","city":"b"}"#,
        &deep,
        r#"{"city":"a","days":NaN}"#,
        r#"{"days":1e9999999999999999}"#,
        "7",
    ];
    for (api, fault) in APIS.into_iter().flat_map(|api| faults.map(|fault| (api, fault))) {
        let reply = tools().read(&Answer("", &[OSLO, ("forecast", fault), OSLO], End::Normal).whole(api));
        let accepted: Vec<_> = reply.calls().unwrap().iter().map(|call| call.outcome().is_ok()).collect();
        assert_eq!((accepted, reply.is_ok()), (vec![true, false, true], false), "{api:?} {fault:.40}");
    }
    for function in
        [r#""name":"now","name":"forecast""#, r#""name":"now","arguments":"\ud83d""#, r#""name":7"#]
    {
        let response = Answer("", &[("now", ""), OSLO], End::Normal).whole(Api::OpenAiChat);
        let reply = tools().read(&response.replace(r#""name":"now","arguments":"""#, function));
        assert!(reply.calls().unwrap()[0].outcome().is_err(), "{function}");
        assert_eq!(summary(&reply)[1], OSLO_READ);
    }
}

#[test]
fn a_bad_ending_refuses_calls_that_would_parse() {
    for api in APIS {
        for (end, code) in [(End::Cut, "truncated"), (End::Filtered, "stopped")] {
            assert_eq!(
                summary(&tools().read(&Answer("", &[OSLO], end).whole(api))),
                [format!("forecast {code}")]
            );
            let reply = tools().read(&Answer("{}", &[], end).whole(api));
            assert_eq!((summary(&reply), reply.text(), reply.answer().ok()), (vec![code.into()], "{}", None));
        }
    }
}

#[test]
fn a_reply_that_lost_its_calls_is_not_an_empty_one() {
    for (response, code) in [
        (
            r#"{"choices":[{"message":{"content":null,"refusal":"I cannot."},"finish_reason":"stop"}]}"#,
            "stopped",
        ),
        (r#"{"output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}"#, "stopped"),
        (r#"{"output":[],"status":"failed","error":{"message":"down"}}"#, "stopped"),
        (r#"{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}"#, "stopped"),
        (r#"{"candidates":[{"finishReason":"A_REASON_OF_NEXT_YEAR"}]}"#, "stopped"),
        (r#"{"promptFeedback":{"blockReason":"SAFETY"}}"#, "stopped"),
        (r#"{"error":{"message":"Rate limit"}}"#, "stopped"),
        (r#"{"type":"error","error":{"type":"overloaded_error"}}"#, "stopped"),
        (r#"{"choices":[{"message":{"tool_calls":[]},"finish_reason":"tool_calls"}]}"#, "response"),
        (r#"{"choices":[{"message":{"tool_calls":{"id":"a"}}}]}"#, "response"),
        (r#"{"choices":[{"message":{"tool_calls":[{"id":"a"}],"tool_calls":[]}}]}"#, "response"),
        (r#"{"choices":[{"text":"from another endpoint"}]}"#, "truncated"),
        (r#"{"type":"message","content":[],"stop_reason":null}"#, "response"),
        (r#"{"role":"assistant","content":[],"tool_calls":[{"id":"a"}]}"#, "response"),
        ("[]", "response"),
        ("", "response"),
        ("<html>", "syntax"),
    ] {
        assert_eq!(summary(&tools().read(response)), [code], "{response}");
    }
}

#[test]
fn no_prefix_of_a_response_is_accepted() {
    for response in APIS.map(|api| Answer("é", &[OSLO], End::Normal).whole(api)) {
        assert!((0..response.len()).all(|cut| tools().read(&response.as_bytes()[..cut]).calls().is_err()));
    }
}

#[test]
fn other_spellings_of_a_call_are_read() {
    for response in [
        r#"{"choices":[{"message":{"function_call":{"name":"forecast","arguments":"{\"city\":\"Oslo\"}"}}}]}"#,
        r#"{"choices":[{"message":{"tool_calls":[{"function":{"name":"forecast","arguments":{"city":"Oslo"}}}]}}]}"#,
        r#"{"choices":[{"message":{"tool_calls":[{"function":{"name":"forecast","parameters":{"city":"Oslo"}}}]}}]}"#,
        r#"{"candidates":[{"content":{"parts":[{"functionCall":{"name":"forecast","arguments":{"city":"Oslo"}}}]},
            "finishReason":"STOP"}]}"#,
        r#"{"output":[{"type":"web_search_call","id":"w"},
            {"type":"custom_tool_call","call_id":"a","name":"forecast","input":"{\"city\":\"Oslo\"}"}]}"#,
        r#"{"candidates":[{"content":{"parts":[{"text":"Hm.","thought":true,"function_call":null},
            {"function_call":{"id":null,"name":"forecast","args":{"city":"Oslo"},"partial_args":null}}]},
            "finish_reason":"STOP"}]}"#,
        r#"{"stop_reason":"tool_use","content":[{"type":"server_tool_use","id":"s","name":"web_search","input":{}},
            {"type":"tool_use","id":"a","name":"forecast","input":"{\"city\":\"Oslo\"}"}]}"#,
    ] {
        let reply = tools().read(response);
        assert_eq!((summary(&reply), reply.text()), (vec![OSLO_READ.into()], ""), "{response}");
    }
    let unfinished =
        r#"{"output":[{"type":"function_call","name":"now","arguments":"","status":"incomplete"}]}"#;
    assert_eq!(summary(&tools().read(unfinished)), ["now truncated"]);
    let unended = r#"{"choices":[{"finish_reason":null,"message":{"tool_calls":[{"function":{"name":"now","arguments":""}}]}}]}"#;
    assert_eq!(summary(&tools().read(unended)), ["now truncated"]);
}

#[test]
fn of_several_answers_one_must_be_chosen() {
    let response =
        r#"{"choices":[{"index":0,"message":{"content":"a"}},{"index":1,"message":{"content":"b"}}]}"#;
    let read = |choice| tools().read_with(response, &ReadOptions { choice, ..ReadOptions::default() });
    assert_eq!(read(Some(1)).answer(), Ok("b"));
    assert!(read(None).answer().is_err() && read(Some(2)).answer().is_err());
}

#[test]
fn error_results_have_the_providers_shapes() {
    let shapes = [
        r#"{"role":"tool","tool_call_id":"c0","content":"no"}"#,
        r#"{"type":"function_call_output","call_id":"c0","output":"no"}"#,
        r#"{"type":"tool_result","tool_use_id":"c0","content":"no","is_error":true}"#,
        r#"{"functionResponse":{"id":"c0","name":"forecast","response":{"error":"no"}}}"#,
        r#"{"toolResult":{"toolUseId":"c0","content":[{"text":"no"}],"status":"error"}}"#,
    ];
    for (api, shape) in APIS.into_iter().zip(shapes) {
        let reply = tools().read(&Answer("", &[("forecast", "{}")], End::Normal).whole(api));
        let call = &reply.calls().unwrap()[0];
        assert_eq!(call.error_result_with("no"), json(shape));
        assert!(call.error_result().unwrap().to_string().contains("city"));
    }
}

#[test]
fn an_unknown_tool_gets_a_suggestion_and_is_never_run() {
    let message = |name: &str| tools().parse(name, OSLO.1, &ParseOptions::default()).unwrap_err().to_string();
    for name in ["Forecast", "forcast", "functions.forecast", "get_forecast"] {
        assert!(message(name).contains(r#"perhaps "forecast""#), "{name}");
    }
    assert!(message("search").contains(r#""forecast" or "now" or "files.delete""#));
    assert!(message(&"x".repeat(1 << 20)).len() < 400);
}

#[test]
fn a_target_decodes_names_and_arguments() {
    let tools = tools().for_target(Target::OpenAiStrict).with_limits(Limits::default());
    let name = tools.wire().unwrap().tools()[2].wire_name();
    assert_ne!(name, "files.delete");
    let calls = [(name, r#"{"path":"a"}"#), ("forecast", r#"{"city":"Oslo","days":null}"#)];
    let reply = tools.read(&Answer("", &calls, End::Normal).whole(Api::OpenAiChat));
    assert_eq!(summary(&reply), [r#"files.delete {"path":"a"}"#, OSLO_READ]);
    assert_eq!(reply.calls().unwrap()[1].outcome().unwrap().repairs(), []);
}

#[test]
fn a_destructive_hint_holds_for_its_tool_alone() {
    let parse = |name, text| tools().parse_value(name, json(text), &ParseOptions::default());
    assert!(parse("files.delete", r#"{"path":"a","thought":"asked"}"#).is_err());
    assert!(parse("forecast", r#"{"city":"a","thought":"asked"}"#).is_ok());
}

#[test]
fn limits_and_names_are_checked() {
    let response = Answer("", &[OSLO], End::Normal).whole(Api::Anthropic);
    let small = tools().with_limits(Limits { input_bytes: response.len() - 1, ..Limits::default() });
    assert_eq!(summary(&small.read(&response)), ["limit"]);
    let offers: Vec<Offer> = tools().offers().cloned().collect();
    assert!(Toolset::new([offers.clone(), offers].concat()).is_err());
}
