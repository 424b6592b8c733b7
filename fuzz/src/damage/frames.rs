//! What models put around a call: prose, markup, envelopes and other calls.

use callpact::Value;

use super::Choices;
use super::calls::TOOL;

/// In each, `NAME` stands for a tool's name and `JSON` for its arguments.
const FRAMES: &[&str] = &[
    "JSON",
    "JSON",
    "JSON",
    "```json\nJSON\n```",
    "Here is the call:\n```\nJSON\n```\nThis will run it.",
    "Sure: JSON",
    "JSON\n\nThe \"path\" is the one from your message.",
    "<think>Maybe {\"path\": \"draft.txt\"}. No.</think>\nJSON",
    "Maybe {\"path\": \"draft.txt\"}\n</think>\nJSON",
    "<answer>JSON</answer>",
    "JSON}",
    "\"JSON\"",
    "{\"name\": \"NAME\", \"arguments\": \"JSON\"}",
    "{}JSON",
    "NAME(JSON)",
    "Action: NAME\nAction Input: JSON",
    "{\"arguments\": JSON}",
    "<tool_call>\n{\"name\": \"NAME\", \"arguments\": JSON}\n</tool_call>",
    "<|python_tag|>{\"name\": \"NAME\", \"parameters\": JSON}<|eom_id|>",
    "{\"type\": \"function\", \"function\": {\"name\": \"NAME\", \"arguments\": JSON}}",
    "{\"action\": \"NAME\", \"action_input\": JSON}",
    "<function=NAME>JSON</function>",
    "[TOOL_CALLS]NAME[ARGS]JSON",
    "<|channel|>commentary to=functions.NAME <|constrain|>json<|message|>JSON<|call|>",
    "<｜tool▁call▁begin｜>function<｜tool▁sep｜>NAME\n```json\nJSON\n```<｜tool▁call▁end｜>",
    "<|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>JSON<|tool_call_end|>",
];

/// Formats that write each argument by itself: the start, one argument, and the end.
const ARGUMENT_FRAMES: &[[&str; 3]] = &[
    ["NAME(", "KEY=VALUE, ", ")"],
    ["[NAME(", "KEY=VALUE, ", ")]"],
    ["NAME(\n", "  KEY: VALUE,\n", ")"],
    ["NAME(", "VALUE, ", ")"],
    ["", "KEY: VALUE\n", ""],
    ["NAME", " --KEY VALUE", ""],
    ["<function=NAME>\n", "<parameter=KEY>\nRAW\n</parameter>\n", "</function>"],
    ["<invoke name=\"NAME\">", "<parameter name=\"KEY\">RAW</parameter>", "</invoke>"],
    ["<tool_call>NAME", "<arg_key>KEY</arg_key><arg_value>RAW</arg_value>", "</tool_call>"],
    ["<NAME>\n", "<KEY>RAW</KEY>\n", "</NAME>"],
];

/// The text that a model sent.
pub(super) struct Framed {
    pub(super) text: String,
    /// Where the call's own JSON starts.
    pub(super) start: usize,
    /// Whether it also asks for another call, which accepting one value would lose.
    pub(super) has_second_call: bool,
    /// Whether the call was put between quotes as it is, and that is a valid string which uses up its escapes.
    pub(super) is_decoded_twice: bool,
}

/// Puts `json`, which spells `call`, into a text.
pub(super) fn frame(call: &Value, json: &str, choices: &mut Choices) -> Framed {
    if choices.one_in(8) {
        return Framed {
            text: by_argument(call, TOOL, choices),
            start: 0,
            has_second_call: false,
            is_decoded_twice: false,
        };
    }
    let json = if choices.one_in(12) { &Value::from(json).to_string() } else { json };
    let frame = choices.pick(FRAMES);
    let (before, after) = frame.split_once("JSON").expect("a place for the arguments");
    let (mut before, mut after) = (before.replace("NAME", TOOL), after.to_owned());
    // An end of reasoning with no start would make reasoning of a call before it.
    let has_second_call = choices.one_in(6) && !frame.starts_with("Maybe");
    if has_second_call {
        let name = choices.pick(&[TOOL, "notify"]);
        let arguments = choices.pick(&[r#"{"path": "second.txt"}"#, r#"{"to": "ann"}"#, r#"{"path": 7}"#]);
        let other = match choices.below(4) {
            0 if frame.contains("NAME") => frame.replace("NAME", "notify").replace("JSON", json),
            1 => by_argument(&arguments.parse().expect("JSON"), name, choices),
            _ => frame.replace("NAME", name).replace("JSON", arguments),
        };
        let separator = choices.pick(&["\n", "\n\n", "\nand then\n"]);
        if choices.one_in(2) {
            before = other + separator + &before;
        } else {
            after = after + separator + &other;
        }
    }
    let is_decoded_twice = before.ends_with('"')
        && format!("\"{json}\"").parse::<Value>().is_ok_and(|it| it.as_str() != Some(json));
    Framed { start: before.len(), text: before + json + &after, has_second_call, is_decoded_twice }
}

fn by_argument(call: &Value, name: &str, choices: &mut Choices) -> String {
    let [start, argument, end] = choices.pick(ARGUMENT_FRAMES);
    let mut text = start.replace("NAME", name);
    for (key, value) in call.as_object().expect("a call is an object").iter() {
        let (json, argument) = (value.to_string(), argument.replace("KEY", key));
        text += &argument.replace("VALUE", &json).replace("RAW", value.as_str().unwrap_or(&json));
    }
    text + &end.replace("NAME", name)
}
