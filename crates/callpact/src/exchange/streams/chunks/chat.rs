//! The chunks of OpenAI's Chat Completions.

use super::{ChunkShape, Showable, with_index_of};
use crate::exchange::apis::chat::{REASONING, rewrite_finish_reason, write_content};
use crate::exchange::handover::Handover;
use crate::exchange::values::{Members, lossy, picked};
use crate::json::{Object, Span, Value};
use crate::object;

const CALL_KEYS: [&str; 2] = ["tool_calls", "function_call"];

pub(super) struct Chat;

/// Some servers stream whole messages, with or without a delta beside them.
fn delta<'s, 'a>(choice: &'s Span<'a>) -> &'s Span<'a> {
    choice["delta"].or(&choice["message"])
}

impl ChunkShape for Chat {
    fn id_key(&self) -> Option<&'static str> {
        Some("id")
    }

    fn is_finishing(&self, choice: &Span) -> bool {
        choice["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty())
    }

    fn has_calls(&self, choice: &Span) -> bool {
        CALL_KEYS.iter().any(|key| choice["delta"].has(key) || choice["message"].has(key))
    }

    fn gather(&self, choice: &Span, new_calls: usize, gathered: &mut Value) -> usize {
        let (delta, mut kept) = (delta(choice), 0);
        for key in REASONING.into_iter().filter(|key| delta.has(key)) {
            kept += delta[key].bytes().len();
            match lossy(&delta[key]) {
                Value::String(text) => gathered.member(key).append(&text),
                Value::Array(details) => add_details(gathered.member(key).list(), details),
                other => gathered.set(key, other),
            }
        }
        // The reader has the id, the name and the arguments. What is kept here is the rest, such as a signature.
        let entries = delta["tool_calls"].as_array().unwrap_or_default();
        let continued = entries.len().saturating_sub(new_calls);
        for (position, entry) in entries.iter().enumerate() {
            let calls = gathered.member("tool_calls").list();
            if position >= continued {
                calls.push(object! { "id" => Value::Null });
            }
            let Some(call) = calls.last_mut() else { continue };
            for (key, member) in entry.as_object().into_iter().flat_map(|members| members.iter()) {
                match key {
                    _ if !member.is_set() => {}
                    "index" | "id" | "type" | "function" => {}
                    "custom" => call.set(key, object! {}),
                    _ => {
                        kept += key.len() + member.bytes().len();
                        call.set(key, lossy(member));
                    }
                }
            }
        }
        kept
    }

    fn whole(&self, gathered: &Value, text: &str) -> Value {
        let mut message = object! { "content" => Some(text).filter(|text| !text.is_empty()) };
        message.overlay(gathered);
        object! { "message" => message }
    }

    fn keep_showable(&self, choice: &mut Value, text: &Showable, is_continued: bool) -> bool {
        let message = choice.take_member("message");
        let delta = choice.member("delta");
        if delta.is_null() {
            *delta = message;
        }
        for key in CALL_KEYS {
            delta.take_member(key);
        }
        // OpenAI's Python SDK joins the roles of all deltas, as it does their text.
        if is_continued {
            delta.take_member("role");
        }
        if let Showable::Instead(text) = text {
            write_content(delta, text);
        }
        let says_something =
            |value: &Value| !value.is_null() && value.as_str() != Some("") && value.as_array() != Some(&[]);
        delta.as_object().into_iter().flat_map(Object::values).any(says_something)
    }

    fn split_off_finish(&self, choice: &mut Value) -> Value {
        let mut now = with_index_of(choice);
        now.overlay(&picked(choice, &["delta", "message", "logprobs"]));
        now.set("finish_reason", Value::Null);
        let mut rest = std::mem::replace(choice, now);
        rest.take_member("message");
        rest.set("delta", object! {});
        if let Some(logprobs) = rest.existing("logprobs") {
            *logprobs = Value::Null;
        }
        rest
    }

    fn release(&self, mut whole: Value, handover: &Handover, closing: Vec<&mut Value>) -> Vec<Value> {
        for choice in closing {
            rewrite_finish_reason(choice, handover);
        }
        let (message, mut deltas) = (whole.member("message"), Vec::new());
        if !handover.unshown.is_empty() {
            deltas.push(object! { "content" => handover.unshown.as_str() });
        }
        for (position, entry) in message.take_member("tool_calls").items().iter().enumerate() {
            let mut numbered = object! { "index" => position };
            numbered.overlay(entry);
            deltas.push(object! { "tool_calls" => vec![numbered] });
        }
        deltas.extend(message.get("function_call").map(|call| object! { "function_call" => call.clone() }));
        let choice =
            |delta| object! { "index" => handover.index, "delta" => delta, "finish_reason" => Value::Null };
        deltas.into_iter().map(choice).collect()
    }
}

/// Adds OpenRouter's `reasoning_details`, of which those with one index and type are pieces of one.
fn add_details(gathered: &mut Vec<Value>, details: Vec<Value>) {
    for mut detail in details {
        let is_piece = |last: &&mut Value| {
            (&last["index"], &last["type"]) == (&detail["index"], &detail["type"]) && detail["data"].is_null()
        };
        let Some(last) = gathered.last_mut().filter(is_piece) else {
            gathered.push(detail);
            continue;
        };
        for key in ["text", "summary", "thinking"] {
            if let Value::String(text) = detail.take_member(key) {
                last.member(key).append(&text);
            }
        }
        last.overlay(&detail);
    }
}
