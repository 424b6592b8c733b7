//! OpenAI's Chat Completions, and the many servers that imitate it.

use super::{ApiShape, Format};
use crate::check::Code;
use crate::exchange::handover::{HandedCall, Handover, write_text};
use crate::exchange::history::{ArgumentForm, History, NO_RESULT};
use crate::exchange::values::{Members, joined, picked};
use crate::json::{Span, Value};
use crate::object;
use crate::repair::WRAPPERS;

/// The members of a message in which servers give reasoning and signatures that they want back.
pub(in crate::exchange) const REASONING: [&str; 5] =
    ["reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "extra_content"];

pub(in crate::exchange) struct Chat;

impl ApiShape for Chat {
    fn closed_keys(&self) -> &'static [&'static str] {
        &["tools", "functions", "schema", "content", "arguments"]
    }

    fn format<'s, 'a>(&self, request: &'s Span<'a>) -> Option<Format<'s, 'a>> {
        // llama.cpp also takes a schema beside `type`.
        let format = &request["response_format"];
        Format::at(&format["json_schema"], "schema").or_else(|| Format::at(format, "schema"))
    }

    fn has_unlisted_tools(&self, request: &Span, _: &[Value]) -> bool {
        request["extra_body"]["google"].has("cached_content")
    }

    fn encode_history<'a>(&self, request: &Span<'a>, history: &mut History<'_, 'a>) {
        let messages = request["messages"].as_array().unwrap_or_default();
        let is_result = |message: &Span| message["role"].is(r#""tool""#);
        for (position, message) in messages.iter().enumerate() {
            if is_result(message) {
                let id = &message["tool_call_id"];
                history.answer_by_id(id, &id.as_str().unwrap_or_default());
            }
            if is_result(message) || message["role"].is(r#""function""#) {
                history.rename(&message["name"]);
            }
            for entry in message["tool_calls"].as_array().unwrap_or_default() {
                let (id, function) = (&entry["id"], &entry["function"]);
                history.encode_call(&function["name"], &function["arguments"], ArgumentForm::Text);
                history.expect_by_id(position, id, id.as_str().unwrap_or_default(), &function["name"]);
            }
            let function = &message["function_call"];
            history.encode_call(&function["name"], &function["arguments"], ArgumentForm::Text);
        }
        for (position, calls) in history.unanswered() {
            let result =
                |id: String| object! { "role" => "tool", "tool_call_id" => id, "content" => NO_RESULT };
            let results: Vec<_> = calls.into_iter().map(|call| result(call.id)).collect();
            let last = position + messages[position + 1..].iter().take_while(|it| is_result(it)).count();
            history.edits.0.push(messages[last].following(&joined(&results)));
        }
    }

    fn choices_key(&self) -> Option<&'static str> {
        Some("choices")
    }

    fn rewrite(&self, choice: &mut Value, handover: &Handover) {
        rewrite_finish_reason(choice, handover);
        let key = if choice["message"].is_null() { "delta" } else { "message" };
        let Some(message) = choice.existing(key).filter(|message| message.as_object().is_some()) else {
            return;
        };
        if !handover.calls.is_empty() || lists_calls(message) {
            let entries = message.member("tool_calls").list();
            handover.write_calls(entries, |_| true, write_call);
            if entries.is_empty() {
                message.take_member("tool_calls");
            }
        }
        match handover.calls.iter().find(|call| call.is_legacy_function) {
            Some(call) => write_function(message.member("function_call"), call),
            None if message["function_call"].is_null() => {}
            None => _ = message.take_member("function_call"),
        }
        if let Some(text) = &handover.text {
            write_content(message, text);
        }
    }

    fn assistant_messages(&self, choice: Value) -> Vec<Value> {
        // Servers refuse members of their own replies, such as `annotations`, when those come back.
        let mut message =
            object! { "role" => "assistant", "content" => choice["message"]["content"].clone() };
        message.overlay(&picked(&choice["message"], &REASONING));
        message.overlay(&picked(&choice["message"], &["tool_calls", "function_call"]));
        if message["tool_calls"].items().is_empty() {
            message.take_member("tool_calls");
        }
        for entry in message.existing("tool_calls").into_iter().flat_map(Members::list) {
            entry.take_member("index");
        }
        let has_text = !message["content"].text().is_empty() || !message["content"].items().is_empty();
        let has_call = message.get("tool_calls").or(message.get("function_call")).is_some();
        if has_text || has_call { vec![message] } else { Vec::new() }
    }
}

/// Whether `message` has anything under `tool_calls`, be it a list or not.
pub(super) fn lists_calls(message: &Value) -> bool {
    !message["tool_calls"].is_null() && message["tool_calls"].as_array() != Some(&[])
}

fn write_call(entry: &mut Value, call: &HandedCall) {
    entry.set("id", call.id.as_deref());
    if call.is_free_form && entry["custom"].as_object().is_some() {
        entry.take_member("function");
        entry.set("type", "custom");
        entry.member("custom").set("name", call.name.as_str());
        entry.member("custom").set("input", call.arguments.as_str());
    } else {
        entry.take_member("custom");
        entry.set("type", "function");
        write_function(entry.member("function"), call);
    }
}

fn write_function(function: &mut Value, call: &HandedCall) {
    function.set("name", call.name.as_str());
    set_arguments(function, "arguments", call.arguments.as_str().into());
}

/// Gives `holder` its `arguments` under `key`, and under none of the keys of other providers.
pub(super) fn set_arguments(holder: &mut Value, key: &str, arguments: Value) {
    for other in WRAPPERS.iter().filter(|&&other| other != key) {
        holder.take_member(other);
    }
    holder.set(key, arguments);
}

/// Makes `text` the text of a message or a delta.
pub(in crate::exchange) fn write_content(message: &mut Value, text: &str) {
    let is_text = |part: &Value| part["text"].as_str().is_some();
    match message.member("content") {
        Value::Array(parts) => {
            if !parts.iter().any(is_text) {
                parts.push(object! { "type" => "text", "text" => "" });
            }
            write_text(parts, text, is_text, |_| false);
        }
        content => *content = Some(text).filter(|text| !text.is_empty()).into(),
    }
}

/// Makes a choice's `finish_reason` agree with the calls that it is left with.
pub(in crate::exchange) fn rewrite_finish_reason(choice: &mut Value, handover: &Handover) {
    let reason = match (choice["finish_reason"].text(), handover.stopped) {
        // OpenRouter and local servers may report a normal end for a reply that was cut off.
        ("stop" | "tool_calls" | "function_call", Some(Code::Truncated)) => "length",
        ("tool_calls" | "function_call", Some(_)) => "content_filter",
        ("stop", None) if handover.has_recovered_call() => "tool_calls",
        _ => return,
    };
    choice.set("finish_reason", reason);
}
