//! Requests and replies of Chat Completions, with one tool.

use callpact::Value;

pub(crate) const VALID: &str = r#"{"city":"Oslo","days":3}"#;
pub(crate) const REPAIRABLE: &str = r#"{"city":"Oslo","days":"3"}"#;
pub(crate) const INVALID: &str = r#"{"city":"Oslo","days":99}"#;
pub(crate) const DONE: &str = "data: [DONE]\n\n";

const TOOL: &str = r#"{"type":"function","function":{"name":"forecast","parameters":{"type":"object",
    "properties":{"city":{"type":"string"},"days":{"type":"integer","maximum":14}},"required":["city","days"]}}}"#;

pub(crate) fn request() -> String {
    format!(r#"{{"model":"m","messages":[{{"role":"user","content":"Oslo?"}}],"tools":[{TOOL}]}}"#)
}

pub(crate) fn stream_request() -> String {
    request().replacen('{', r#"{"stream":true,"#, 1)
}

fn call(arguments: &str) -> String {
    let arguments = Value::from(arguments);
    format!(
        r#"{{"index":0,"id":"c1","type":"function","function":{{"name":"forecast","arguments":{arguments}}}}}"#
    )
}

fn whole(message: &str, stop: &str) -> String {
    let choice =
        format!(r#"{{"index":0,"message":{{"role":"assistant",{message}}},"finish_reason":"{stop}"}}"#);
    format!(r#"{{"id":"r1","object":"chat.completion","model":"m","choices":[{choice}]}}"#)
}

/// A whole reply with one call.
pub(crate) fn reply(arguments: &str) -> String {
    whole(&format!(r#""content":null,"tool_calls":[{}]"#, call(arguments)), "tool_calls")
}

/// A whole reply with only text.
pub(crate) fn text_reply(text: &str) -> String {
    whole(&format!(r#""content":{}"#, Value::from(text)), "stop")
}

/// The arguments of a whole reply's first call.
pub(crate) fn arguments_in(reply: &Value) -> Option<&str> {
    reply["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"].as_str()
}

pub(crate) fn event(delta: &str, stop: &str) -> String {
    let choice = format!(r#"{{"index":0,"delta":{delta},"finish_reason":{stop}}}"#);
    format!(
        "data: {{\"id\":\"r1\",\"object\":\"chat.completion.chunk\",\"model\":\"m\",\"choices\":[{choice}]}}\n\n"
    )
}

pub(crate) fn text_event(text: &str) -> String {
    event(&format!(r#"{{"role":"assistant","content":{}}}"#, Value::from(text)), "null")
}

pub(crate) fn call_event(arguments: &str) -> String {
    event(&format!(r#"{{"tool_calls":[{}]}}"#, call(arguments)), "null")
}

/// The events that end a turn with calls.
pub(crate) fn last_events() -> String {
    event("{}", r#""tool_calls""#) + DONE
}
