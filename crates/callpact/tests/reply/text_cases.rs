//! The case files of calls written as text, and what holds for every case in them.

use callpact::reply::{ReadOptions, Reply, TextHold, Toolset};
use callpact::wire::Api;
use callpact::{Code, Value, object};
use callpact_testkit::case_lines;

use crate::providers::{APIS, Answer, End};
use crate::{json, summary, tools};

struct Case {
    text: String,
    tools: Toolset,
    /// `None` if the reply is to be refused.
    calls: Option<Vec<Value>>,
    remaining: Option<String>,
    /// Whether it is from the file that samples the templates. Only those are also split in two at every place.
    is_sample: bool,
}

/// Runs `check` on every case, and reports all that fail.
fn for_each_case(check: impl Fn(&Case) -> Result<(), String>) {
    let mut failures = Vec::new();
    for line in ["text-calls.jsonl", "text-calls-rules.jsonl"].into_iter().flat_map(case_lines) {
        let case = json(&line);
        let mut tools = Toolset::from_json(&case["tools"]).unwrap();
        if let Some(target) = case["options"]["for"].as_str() {
            tools = tools.for_target(target.parse().unwrap());
        }
        let (text, calls) = (case["text"].as_str().unwrap().into(), case["expect"]["calls"].as_array());
        let remaining = case["remaining"].as_str().map(String::from);
        let is_sample = case.get("rendered").is_some();
        if let Err(failure) = check(&Case { text, tools, calls: calls.map(Vec::from), remaining, is_sample })
        {
            failures.push(format!("{}: {failure}", case["id"]));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn recovering() -> ReadOptions {
    ReadOptions { text_calls: true, ..ReadOptions::default() }
}

fn recover(tools: &Toolset, text: &str) -> Reply {
    tools.read_with(&Answer(text, &[], End::Normal).whole(Api::OpenAiChat), &recovering())
}

fn accepted(reply: &Reply) -> Vec<Value> {
    let calls = reply.calls().unwrap_or_default().iter();
    let as_case =
        |name: &str, arguments: &Value| object! { "name" => name, "arguments" => arguments.clone() };
    calls.filter_map(|call| Some(as_case(call.name(), call.outcome().ok()?.value()))).collect()
}

fn meets(case: &Case, reply: &Reply) -> Result<(), String> {
    let outcome = reply.is_ok().then(|| accepted(reply));
    if outcome == case.calls { Ok(()) } else { Err(format!("{:?}", summary(reply))) }
}

fn boundaries(text: &str) -> impl Iterator<Item = usize> {
    text.char_indices().map(|(at, _)| at)
}

#[test]
fn each_case_is_read_from_every_api() {
    for_each_case(|case| {
        let answer = Answer(&case.text, &[], End::Normal);
        APIS.into_iter()
            .try_for_each(|api| meets(case, &case.tools.read_with(&answer.whole(api), &recovering())))
    });
}

#[test]
fn without_recovery_only_an_answer_passes() {
    for_each_case(|case| {
        let reply = case.tools.read(&Answer(&case.text, &[], End::Normal).whole(Api::OpenAiChat));
        let is_answer = case.calls.as_ref().is_some_and(Vec::is_empty);
        let is_refused = summary(&reply) == ["lost_call"] && reply.feedback_message().is_some();
        let holds = if is_answer { reply.is_ok() && summary(&reply).is_empty() } else { is_refused };
        if holds { Ok(()) } else { Err(format!("{:?}", summary(&reply))) }
    });
}

#[test]
fn each_case_is_read_when_streamed_with_any_split() {
    let chunk =
        |text: &str| format!(r#"{{"choices":[{{"index":0,"delta":{{"content":{}}}}}]}}"#, Value::from(text));
    for_each_case(|case| {
        let streamed = |parts: &mut dyn Iterator<Item = &str>| {
            let mut stream = case.tools.stream_with(&recovering());
            for part in parts {
                stream.push_event(&chunk(part));
            }
            stream.push_event(r#"{"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}"#);
            meets(case, &stream.finish())
        };
        streamed(&mut case.text.split_inclusive(|_| true))?;
        for at in boundaries(&case.text).filter(|_| case.is_sample) {
            let (start, rest) = case.text.split_at(at);
            streamed(&mut [start, rest].into_iter())
                .map_err(|failure| format!("split at {at}: {failure}"))?;
        }
        Ok(())
    });
}

/// A text that is cut between two calls may give the first. Nothing may give a part of one.
#[test]
fn no_proper_prefix_of_a_call_is_accepted() {
    for_each_case(|case| {
        let Some(whole) = case.calls.as_ref().filter(|calls| !calls.is_empty()) else { return Ok(()) };
        for at in boundaries(&case.text) {
            let reply = recover(&case.tools, &case.text[..at]);
            if !whole.starts_with(&accepted(&reply)) {
                return Err(format!("cut at {at}: {:?}", summary(&reply)));
            }
        }
        Ok(())
    });
}

#[test]
fn a_call_that_is_cut_inside_its_arguments_is_never_lost() {
    for_each_case(|case| {
        let Some(key) = case.text.find("express").filter(|_| case.calls.is_some()) else { return Ok(()) };
        for at in key..key + "express".len() {
            if recover(&case.tools, &case.text[..at]).is_ok() {
                return Err(format!("cut at {at} passes"));
            }
        }
        Ok(())
    });
}

#[test]
fn a_stream_shows_only_what_remains_without_the_calls() {
    for_each_case(|case| {
        let reply = recover(&case.tools, &case.text);
        let remaining = reply.text_without_calls();
        if case.remaining.as_ref().is_some_and(|expected| *expected != remaining) {
            return Err(format!("{remaining:?} remains"));
        }
        if !accepted(&reply).is_empty() && !accepted(&recover(&case.tools, &remaining)).is_empty() {
            return Err(format!("a call is still in {remaining:?}"));
        }
        let (mut hold, mut shown) = (TextHold::new(&case.tools), 0);
        for at in boundaries(&case.text).chain([case.text.len()]) {
            let (safe, at_once) =
                (hold.safe_len(&case.text[..at]), TextHold::new(&case.tools).safe_len(&case.text[..at]));
            if safe < shown || safe > at_once || !remaining.starts_with(&case.text[..at_once]) {
                return Err(format!("at {at}, {safe} and {at_once} bytes are shown of {remaining:?}"));
            }
            shown = safe;
        }
        Ok(())
    });
}

#[test]
fn a_stream_holds_back_only_what_may_start_a_call() {
    for (shown, held) in [
        ("Hello", ""),
        ("The ", "fore"),
        ("The forecast is a < b, [1, 2] or f(x) in <b>bold</b>.", ""),
        ("Look: ", "<tool_"),
        ("Look: ", "```json\n{\"na"),
        ("Look: ```json\n{\"name\": \"Ada\", \"born", ""),
        ("{\"id\": 7, \"summary\": \"A long", ""),
        ("```python\nforecast(city='Oslo')\nx = 1", ""),
        ("Use `<tool_call>` or `<tool_call>now</tool_call>` there.", ""),
        ("<think>Perhaps <tool_call>now</tool_call></think>No.", ""),
        ("", "\n\n<tool_call>now</tool_call> Done."),
    ] {
        assert_eq!(TextHold::new(&tools()).safe_len(&format!("{shown}{held}")), shown.len(), "{shown}{held}");
    }
}

/// The scan counts the bytes that it looks at and gives up past a linear limit. Without that, several of these
/// would run for hours.
#[test]
fn a_megabyte_of_each_opening_mark_is_refused() {
    for mark in [
        "<tool_call>",
        "<tool_call>{",
        "<tool_call>{\"a\":</tool_call>",
        "{\"name\":\"now\",\"arguments\":",
        "<|python_tag|>",
        " to=functions.now<|message|>{",
        "[TOOL_CALLS]",
        "[TOOL_CALLS][{",
        "[TOOL_CALLS]now[ARGS]{",
        "<｜tool▁calls▁begin｜>",
        "<｜tool▁call▁begin｜>",
        "<|tool_calls_section_begin|>",
        "<|tool_call_begin|>",
        "<|open|>call tool=\"now\"<|sep|><|open|>argument key=\"a\"<|sep|>",
        "<function=",
        "<function=now><parameter=a>",
        "<think><function=now><parameter=a></think>",
        "<tool_call>now<arg_key>a</arg_key><arg_value>",
        "<function_calls>",
        "<invoke name=\"now\">",
        "]<]minimax[>[<invoke name=\"now\">]<]minimax[>[<a>",
        "<｜DSML｜invoke name=\"now\">",
        "<|tool_call>call:now{a:",
        "<|tool_call_start|>[",
        "[now(a=",
    ] {
        let text = mark.repeat((1 << 20) / mark.len());
        let reply = recover(&tools(), &text);
        assert!(!reply.is_ok() && accepted(&reply).is_empty(), "{mark}");
        assert!(reply.calls().unwrap_or_default().len() <= 16, "{mark}");
        let mut hold = TextHold::new(&tools());
        let shown =
            (0..text.len()).step_by(61).map(|at| hold.safe_len(&text[..text.floor_char_boundary(at)]));
        assert!(reply.text_without_calls().starts_with(&text[..shown.max().unwrap()]), "{mark}");
    }
    let gave_up = recover(&tools(), &r#"{"name":"#.repeat(10_000));
    assert_eq!(gave_up.calls().unwrap()[0].outcome().unwrap_err().errors()[0].code, Code::Limit);
}
