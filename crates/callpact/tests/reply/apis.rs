//! What is particular to one API, or to the servers that imitate it.

use callpact::reply::{ReadOptions, Reply};
use callpact::wire::Api;
use callpact::{RepairCode, Value};

use crate::{json, summary, tools};

const OSLO: &str = r#"forecast {"city":"Oslo"}"#;

const OLLAMA: &str = r#"{"model":"m","message":{"content":"","thinking":"Hm"},"done":false}
{"model":"m","message":{"content":"Hi"},"done":false}
{"model":"m","message":{"tool_calls":[{"function":{"name":"forecast","arguments":{"city":"Oslo"}}}]},"done":false}
{"model":"m","message":{"content":""},"done":true,"done_reason":"stop","prompt_eval_count":9,"eval_count":7}"#;

const COHERE: &str = r#"{"type":"message-start","id":"r"}
{"type":"tool-plan-delta","delta":{"message":{"tool_plan":"Hm"}}}
{"type":"content-delta","index":0,"delta":{"message":{"content":{"text":"Hi"}}}}
{"type":"tool-call-start","index":0,"delta":{"message":{"tool_calls":{"id":"a","function":{"name":"forecast","arguments":""}}}}}
{"type":"tool-call-delta","index":0,"delta":{"message":{"tool_calls":{"function":{"arguments":"{\"city\":"}}}}}
{"type":"tool-call-delta","index":0,"delta":{"message":{"tool_calls":{"function":{"arguments":"\"Oslo\"}"}}}}}
{"type":"message-end","delta":{"finish_reason":"TOOL_CALL","usage":{"tokens":{"input_tokens":9,"output_tokens":7.0}}}}"#;

const INTERACTIONS: &str = r#"{"event_type":"interaction.created","interaction":{"id":"r","status":"in_progress"}}
{"event_type":"step.delta","index":0,"delta":{"type":"thought_summary","content":{"text":"Hm"}}}
{"event_type":"step.delta","index":1,"delta":{"type":"text","text":"Hi"}}
{"event_type":"step.start","index":2,"step":{"type":"function_call","id":"a","name":"forecast","arguments":{}}}
{"event_type":"step.delta","index":2,"delta":{"type":"arguments_delta","arguments":"{\"city\":\"Oslo\"}"}}
{"event_type":"interaction.completed","interaction":{"status":"requires_action","usage":{"total_input_tokens":9,"total_output_tokens":5,"total_thought_tokens":2}}}"#;

fn repairs(reply: &Reply) -> Vec<RepairCode> {
    reply.calls().unwrap()[0].outcome().unwrap().repairs().iter().map(|repair| repair.code).collect()
}

#[test]
fn a_stream_is_read_however_it_is_split_and_refused_wherever_it_is_cut() {
    for (api, body) in [(Api::Ollama, OLLAMA), (Api::Cohere, COHERE), (Api::GeminiInteractions, INTERACTIONS)]
    {
        for at in 0..body.len() {
            let mut stream = tools().stream();
            stream.push_sse(&body[..at]);
            let cut = stream.clone().finish();
            assert!(cut.refusal().is_some() && !summary(&cut).contains(&OSLO.into()), "{api} cut at {at}");
            stream.push_sse(&body[at..]);
            let reply = stream.finish();
            assert_eq!((reply.api(), summary(&reply)), (Some(api), vec![OSLO.into()]));
            assert_eq!((reply.text(), reply.reasoning()), ("Hi", "Hm"));
            assert_eq!((reply.usage().input, reply.usage().output), (Some(9), Some(7)));
        }
    }
}

#[test]
fn each_api_has_its_own_error_result() {
    let result = |body| tools().read(body).calls().unwrap()[0].error_result_with("no");
    assert_eq!(result(OLLAMA), json(r#"{"role":"tool","tool_name":"forecast","content":"no"}"#));
    assert_eq!(result(COHERE), json(r#"{"role":"tool","tool_call_id":"a","content":"no"}"#));
    let step = r#"{"type":"function_result","call_id":"a","name":"forecast","result":"no","is_error":true}"#;
    assert_eq!(result(INTERACTIONS), json(step));
}

#[test]
fn an_abnormal_end_or_a_damaged_line_refuses_the_call() {
    let streamed = |body: String| {
        let mut stream = tools().stream();
        stream.push_sse(&body);
        summary(&stream.finish())
    };
    assert_eq!(streamed(OLLAMA.replace(r#""stop""#, r#""length""#)), ["forecast truncated"]);
    assert_eq!(streamed(OLLAMA.replacen('\n', "\n{\"error\":\"out of memory\"}\n", 1)), ["forecast stopped"]);
    assert_eq!(streamed(OLLAMA.replacen('\n', "\nents\":{}}}]}}\n", 1)), ["forecast syntax"]);
    assert_eq!(streamed(COHERE.replace("TOOL_CALL", "MAX_TOKENS")), ["forecast truncated"]);
    assert_eq!(streamed(COHERE.replace("TOOL_CALL", "TIMEOUT")), ["forecast stopped"]);
    assert_eq!(streamed(INTERACTIONS.replace("requires_action", "incomplete")), ["forecast truncated"]);
}

#[test]
fn reasoning_and_token_counts_mean_the_same_in_every_api() {
    let responses = [
        r#"{"choices":[{"finish_reason":"stop","message":{"content":"Hi","reasoning":"Hm","reasoning_details":[{"text":"Hm"}]}}],
            "usage":{"prompt_tokens":9,"completion_tokens":5,"total_tokens":16,"completion_tokens_details":{"reasoning_tokens":2}}}"#,
        r#"{"status":"completed","output":[{"type":"reasoning","summary":[{"text":"Hm"}]},{"type":"message","content":[{"text":"Hi"}]}],
            "usage":{"input_tokens":9,"output_tokens":7,"total_tokens":16,"output_tokens_details":{"reasoning_tokens":2}}}"#,
        r#"{"type":"message","stop_reason":"end_turn","content":[{"type":"thinking","thinking":"Hm"},{"type":"text","text":"Hi"}],
            "usage":{"input_tokens":1,"cache_read_input_tokens":8,"output_tokens":7}}"#,
        r#"{"candidates":[{"finishReason":"STOP","content":{"parts":[{"thought":true,"text":"Hm"},{"text":"Hi"}]}}],
            "usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":5,"thoughtsTokenCount":2}}"#,
        r#"{"contentBlockDelta":{"delta":{"reasoningContent":{"text":"Hm"}}}} {"contentBlockDelta":{"delta":{"text":"Hi"}}}
            {"messageStop":{"stopReason":"end_turn"}} {"metadata":{"usage":{"inputTokens":9,"outputTokens":7}}}"#,
    ];
    for response in responses {
        let reply = tools().read(response);
        let found =
            (reply.is_ok(), reply.text(), reply.reasoning(), reply.usage().input, reply.usage().output);
        assert_eq!(found, (true, "Hi", "Hm", Some(9), Some(7)), "{response}");
    }
}

#[test]
fn a_reply_that_spent_its_token_limit_is_cut_off_whatever_it_says() {
    let read =
        |max_tokens| summary(&tools().read_with(OLLAMA, &ReadOptions { max_tokens, ..Default::default() }));
    assert_eq!([read(Some(7)), read(Some(8)), read(None)], [["forecast truncated"], [OSLO], [OSLO]]);

    let completed = |limit: u32, name, arguments: &str| {
        let arguments = Value::from(arguments);
        summary(&tools().read(&format!(
            r#"{{"status":"completed","max_output_tokens":{limit},"usage":{{"output_tokens":7}},"output":[
                {{"type":"function_call","status":"completed","call_id":"a","name":"{name}","arguments":{arguments}}}]}}"#
        )))
    };
    assert_eq!(completed(7, "now", "{}"), ["now truncated"]);
    assert_eq!(completed(8, "now", ""), ["now {}"]);
    let call = r#"{"city":"Oslo","days":12}"#;
    for at in 0..call.len() {
        assert_eq!(completed(8, "forecast", &call[..at]), ["forecast truncated"], "{}", &call[..at]);
    }
}

#[test]
fn a_responses_stream_without_positions_is_joined_by_item_id() {
    let body = r#"
        {"type":"response.output_item.added","item":{"type":"function_call","call_id":"a","name":"forecast","arguments":""}}
        {"type":"response.output_item.added","item":{"type":"function_call","id":"i","call_id":"b","name":"now","arguments":""}}
        {"type":"response.function_call_arguments.delta","item_id":"a","delta":"{\"city\":"}
        {"type":"response.function_call_arguments.delta","item_id":"i","delta":"{}"}
        {"type":"response.function_call_arguments.delta","item_id":"a","delta":"\"Oslo\"}"}
        {"type":"response.completed","response":{"status":"completed","output":[]}}"#;
    assert_eq!(summary(&tools().read(body)), [OSLO, "now {}"]);
    let lost = body.replace(r#""item_id":"i""#, r#""item_id":"x""#);
    assert_eq!(summary(&tools().read(&lost)), [OSLO, "now truncated", " response"]);
}

#[test]
fn the_closing_response_restates_text_that_lost_a_delta() {
    let body = r#"{"type":"response.output_text.delta","delta":"[1]"}
        {"type":"response.completed","response":{"status":"completed","output":[{"type":"message","content":[{"text":"[1,2]"}]}]}}"#;
    assert_eq!(tools().read(body).answer(), Ok("[1,2]"));
}

fn chat_chunks(name: &str, fragments: &[&str]) -> Vec<String> {
    let delta =
        |delta: String| format!(r#"{{"choices":[{{"delta":{{"tool_calls":[{{"index":0,{delta}}}]}}}}]}}"#);
    let start = delta(format!(r#""id":"a","function":{{"name":{}}}"#, Value::from(name)));
    let fragments =
        fragments.iter().map(|&it| delta(format!(r#""function":{{"arguments":{}}}"#, Value::from(it))));
    let end = r#"{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}"#;
    [start].into_iter().chain(fragments).chain([end.into()]).collect()
}

fn pushed(events: impl IntoIterator<Item = String>) -> Reply {
    let mut stream = tools().stream();
    for event in events {
        stream.push_event(&event);
        stream.partial_calls().count();
    }
    stream.finish()
}

#[test]
fn cumulative_chunks_are_read_and_pieces_that_resemble_them_are_joined() {
    let call = r#"{"city":"Oslo"}"#;
    let prefixes: Vec<_> = (1..=call.len()).map(|end| &call[..end]).chain([call]).collect();
    let reply = pushed(chat_chunks("forecast", &prefixes));
    assert_eq!((summary(&reply), repairs(&reply)), (vec![OSLO.into()], vec![RepairCode::CumulativeChunks]));

    let nested = pushed(chat_chunks("now", &[r#"{"a":"#, r#"{"a":"#, r#"{"a":1}"#, "}}"]));
    assert_eq!((summary(&nested), repairs(&nested)), (vec![r#"now {"a":{"a":{"a":1}}}"#.into()], vec![]));
    let nested = pushed(chat_chunks("now", &[r#"{"a":"#, r#"{"a":1}"#, "}"]));
    assert_eq!(summary(&nested), [r#"now {"a":{"a":1}}"#]);
    assert!(!pushed(chat_chunks("files.delete", &[r#"{"path":"a"}"#; 2])).is_ok());
}

#[test]
fn the_events_of_openais_stream_helper_are_read_once() {
    let repeated =
        r#"{"type":"tool_calls.function.arguments.delta","index":0,"arguments":"{","arguments_delta":"{"}"#;
    let chunks = chat_chunks("forecast", &[r#"{"city""#, r#":"Os"#, r#"lo"}"#]);
    let events = chunks.iter().flat_map(|chunk| {
        [format!(r#"{{"type":"chunk","chunk":{chunk},"snapshot":{{"choices":[]}}}}"#), repeated.into()]
    });
    assert_eq!(summary(&pushed(events)), [OSLO]);
}

#[test]
fn markup_comes_off_a_name_only_if_it_says_nothing() {
    let read = |name| pushed(chat_chunks(name, &[r#"{"city":"Oslo"}"#]));
    for name in [
        "functions.forecast",
        "functions.forecast:12",
        "default_api.forecast",
        "forecast<|channel|>commentary <|constrain|>json",
        "to=functions.forecast<|channel|>commentaryjson",
        "forecast</arg_value>",
        "<function=forecast>",
        "<tool_call>\nforecast\n",
    ] {
        let reply = read(name);
        assert_eq!(
            (summary(&reply), repairs(&reply)),
            (vec![OSLO.into()], vec![RepairCode::NameMarkup]),
            "{name}"
        );
    }
    for name in [
        "forecast<arg_key>days</arg_key><arg_value>2</arg_value>",
        "forecast<arg_key>",
        "forecast(days=2)",
        r#"forecast{"days":2}"#,
        "forecast json",
        "forecast:2",
        "other.forecast",
        "functions.forecasts",
        "functions.",
    ] {
        assert_eq!(summary(&read(name)), [format!("{name} unknown_tool")]);
    }
    // The tool's level still holds.
    assert!(!pushed(chat_chunks("functions.files.delete", &[r#"{"path":"a","note":"x"}"#])).is_ok());
}
