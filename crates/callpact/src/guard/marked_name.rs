//! A tool's name that a server has left in the markup of the model's own call format.
//!
//! Only marks that are known to say nothing are taken off. Anything else may be an argument that the
//! server failed to read, as in `list<arg_key>depot</arg_key>`, and the call would run without it.

/// What stands before a name: a namespace that chat templates put all tools in, or the start of a call.
const BEFORE: [&str; 17] = [
    "functions.",
    "default_api.",
    "default_api:",
    "to=",
    "call:",
    "<tool_call>",
    "<|tool_call>",
    "<function=",
    "<|python_tag|>",
    "<|tool_call_begin|>",
    "<｜tool▁call▁begin｜>",
    "<|start|>assistant",
    "<|channel|>commentary",
    "[TOOL_CALLS]",
    "\"",
    "'",
    "`",
];

/// What stands after a name: the end of a call, or what leads on to arguments that came in their own place.
const AFTER: [&str; 20] = [
    "<|channel|>",
    "<|constrain|>",
    "<|message|>",
    "<|call|>",
    "<|end|>",
    "<|start|>",
    "<|tool_call_argument_begin|>",
    "<|tool_call_end|>",
    "<｜tool▁sep｜>",
    "</tool_call>",
    "<tool_call|>",
    "</function>",
    "</arg_value>",
    "</arg_key>",
    "[ARGS]",
    "()",
    ">",
    "\"",
    "'",
    "`",
];

/// The words of a Harmony header. They count only after one of its tokens.
const HEADER_WORDS: [&str; 4] = ["commentary", "analysis", "assistant", "json"];

/// `called` without its markup, if it has some, and all of that is known to say nothing.
pub(super) fn unmarked(called: &str) -> Option<&str> {
    let mut rest = called.trim();
    while let Some(after) = BEFORE.iter().find_map(|mark| rest.strip_prefix(mark)) {
        rest = after.trim_start();
    }
    let is_mark = |c: char| c.is_whitespace() || "<>[(\"'`".contains(c);
    let (mut name, tail) = rest.split_at(rest.find(is_mark).unwrap_or(rest.len()));
    let is_header = tail.trim_start().starts_with("<|");
    let words = if is_header { &HEADER_WORDS[..] } else { &[] };
    let mut tail = tail.trim_start();
    while !tail.is_empty() {
        tail = AFTER.iter().chain(words).find_map(|mark| tail.strip_prefix(mark))?.trim_start();
    }
    // Kimi's header is `functions.NAME:0`, which counts the calls.
    if called.contains("functions.")
        && let Some((counted, count)) = name.rsplit_once(':')
        && count.parse::<u32>().is_ok()
    {
        name = counted;
    }
    (name.len() < called.len()).then_some(name)
}
