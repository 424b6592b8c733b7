//! Replies that lack a call which the model made.

use callpact::guard::{Guard, Offer, Policy};
use callpact::reply::{ReadOptions, Reply, Toolset};
use callpact::wire::Api;
use callpact::{Code, Value, object};
use callpact_testkit::{needs, public_data, read};

use crate::providers::{Answer, End};
use crate::{json, summary, tools};

const CALL: &str = r#"<tool_call>{"name": "forecast", "arguments": {"city": "Oslo"}}</tool_call>"#;

fn chat(message: Value, usage: &str) -> String {
    format!(r#"{{"choices":[{{"message":{message},"finish_reason":"stop"}}],"usage":{usage}}}"#)
}

fn is_lost(reply: &Reply) -> bool {
    reply.refusal().is_some_and(|refusal| refusal.errors()[0].code == Code::LostCall)
}

#[test]
fn a_call_in_the_text_refuses_the_reply_unless_it_repeats_a_real_one() {
    let read = |calls| tools().read(&Answer(CALL, calls, End::Normal).whole(Api::OpenAiChat));
    assert_eq!(summary(&read(&[("forecast", r#"{"city":"Oslo"}"#)])), [r#"forecast {"city":"Oslo"}"#]);
    assert_eq!(summary(&read(&[("now", "{}")])), ["now lost_call"]);
    let message = read(&[]).feedback_message().unwrap();
    assert_eq!(message["role"], json(r#""user""#));
    assert!(message["content"].as_str().unwrap().contains("as a tool call"));

    let cut = tools().read(&Answer(CALL, &[], End::Cut).whole(Api::OpenAiChat));
    assert_eq!((summary(&cut), cut.feedback_message()), (vec!["truncated".into()], None));
    let without_tools = Toolset::new([]).unwrap();
    assert!(without_tools.read(&Answer(CALL, &[], End::Normal).whole(Api::OpenAiChat)).is_ok());
}

#[test]
fn a_call_in_the_reasoning_refuses_a_reply_with_no_answer() {
    for text_calls in [false, true] {
        let read = |text: &str, reasoning: &str| {
            let response = chat(object! { "content" => text, "reasoning_content" => reasoning }, "null");
            tools().read_with(&response, &ReadOptions { text_calls, ..ReadOptions::default() })
        };
        assert!(is_lost(&read("\n", CALL)));
        assert!(read("It is sunny.", CALL).is_ok());
        assert!(read("", "The forecast is done.").is_ok());
        assert!(read("", &CALL.replace("forecast", "other")).is_ok());
    }
}

#[test]
fn tokens_that_never_arrived_refuse_a_reply_that_is_of_no_use() {
    let lost = |message, usage| is_lost(&tools().read(&chat(json(message), usage)));
    let spent = r#"{"completion_tokens":40}"#;
    assert!(lost(r#"{"content":""}"#, spent));
    assert!(lost(r#"{"content":"","reasoning":"I need the forecast."}"#, spent));
    assert!(lost(r#"{"content":"Let me check."}"#, spent));
    assert!(!lost(r#"{"content":"Let me check."}"#, r#"{"completion_tokens":5}"#));
    assert!(!lost(r#"{"content":"Sunny. Let me know."}"#, spent));
    assert!(!lost(r#"{"content":""}"#, r#"{"completion_tokens":9}"#));
    assert!(!lost(r#"{"content":null,"audio":{"id":"a"}}"#, spent));
    assert!(!lost(
        r#"{"content":""}"#,
        r#"{"completion_tokens":40,"completion_tokens_details":{"reasoning_tokens":38}}"#
    ));

    let ollama =
        r#"{"message":{"role":"assistant","content":""},"done":true,"done_reason":"stop","eval_count":40}"#;
    assert!(is_lost(&tools().read(ollama)));
    let anthropic = |content| {
        let response =
            r#"{"type":"message","content":$,"stop_reason":"end_turn","usage":{"output_tokens":40}}"#;
        is_lost(&tools().read(&response.replace('$', content)))
    };
    assert!(anthropic("null") && anthropic("[]"));
    assert!(!anthropic(r#"[{"type":"redacted_thinking","data":"x"}]"#));
}

#[test]
fn a_provider_that_says_a_call_is_missing_may_be_asked_again() {
    let gemini = |reason| tools().read(&format!(r#"{{"candidates":[{{"finishReason":"{reason}"}}]}}"#));
    assert!(gemini("MALFORMED_FUNCTION_CALL").feedback_message().unwrap()["text"].as_str().is_some());
    assert_eq!(gemini("SAFETY").feedback_message(), None);
    let announced = tools().read(r#"{"choices":[{"message":{"content":""},"finish_reason":"tool_calls"}]}"#);
    assert!(announced.feedback_message().is_some());
}

#[test]
fn a_structured_answer_may_describe_a_call() {
    let step = Offer::answer("step", callpact::def!({ "name": "string", "arguments": "object" }).unwrap());
    let offers = tools().offers().cloned().chain([step]).collect::<Vec<_>>();
    let tools = Toolset::from(Guard::new(offers, Policy::default()).unwrap());
    let response = chat(object! { "content" => r#"{"name": "now", "arguments": {}}"# }, "null");
    assert!(tools.read_answer(&response, &ReadOptions::default()).is_ok());
}

#[needs(CALLPACT_DATA)]
#[test]
fn no_recorded_reply_is_taken_to_have_lost_a_call() {
    let (mut read_replies, mut wrong) = (0, Vec::new());
    for line in read(public_data("replies/replies.jsonl")).lines() {
        let recorded = json(line);
        // These rules hold only where tools were offered, so a reply that had none is given some.
        let own = Toolset::from_json(&recorded["tools"]).ok().filter(|own| own.tools().len() > 0);
        let reply = own.unwrap_or_else(tools).read(recorded["body"].as_str().unwrap());
        read_replies += usize::from(reply.api().is_some());
        if is_lost(&reply) {
            wrong.push(format!("{}: {}", recorded["id"], reply.refusal().unwrap()));
        }
    }
    assert!(wrong.is_empty() && read_replies > 2000, "of {read_replies}:\n{}", wrong.join("\n"));
}

#[test]
fn an_interaction_of_an_older_revision_does_not_pass_for_an_empty_one() {
    let response = r#"{"object": "interaction", "status": "completed",
        "outputs": [{"type": "function_call", "id": "c1", "name": "now", "arguments": {}}]}"#;
    assert_eq!(summary(&tools().read(response)), ["response"]);
}

#[test]
fn reasoning_is_decoded_piece_by_piece() {
    let mut stream = tools().stream();
    for piece in [r#""a\n\"""#, r#""""#, "7", r#""\u00e9""#] {
        stream.push_event(&format!(r#"{{"choices": [{{"delta": {{"reasoning": {piece}}}}}]}}"#));
    }
    assert_eq!(stream.finish().reasoning(), "a\n\"é");
}
