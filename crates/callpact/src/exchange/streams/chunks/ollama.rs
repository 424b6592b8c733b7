//! The lines of Ollama's `/api/chat`. Each line is its own only choice.

use super::{ChunkShape, Showable};
use crate::exchange::apis::ollama::rewrite_done_reason;
use crate::exchange::handover::Handover;
use crate::exchange::values::{Members, lossy, picked};
use crate::json::{Span, Value};
use crate::object;

pub(super) struct Ollama;

fn message(text: &str) -> Value {
    object! { "role" => "assistant", "content" => text }
}

impl ChunkShape for Ollama {
    fn id_key(&self) -> Option<&'static str> {
        None
    }

    fn is_finishing(&self, line: &Span) -> bool {
        line["done"].is("true")
    }

    fn has_calls(&self, line: &Span) -> bool {
        line["message"].has("tool_calls")
    }

    fn gather(&self, line: &Span, _: usize, gathered: &mut Value) -> usize {
        let (thinking, calls) = (&line["message"]["thinking"], &line["message"]["tool_calls"]);
        if let Some(text) = thinking.as_str() {
            gathered.member("thinking").append(&text);
        }
        for entry in calls.as_array().unwrap_or_default() {
            gathered.member("tool_calls").list().push(lossy(entry));
        }
        thinking.bytes().len() + calls.bytes().len()
    }

    fn whole(&self, gathered: &Value, text: &str) -> Value {
        let mut message = message(text);
        message.overlay(gathered);
        object! { "message" => message }
    }

    fn keep_showable(&self, line: &mut Value, text: &Showable, _: bool) -> bool {
        let message = line.member("message");
        message.take_member("tool_calls");
        if let Showable::Instead(text) = text {
            message.set("content", text.as_str());
        }
        ["content", "thinking"].iter().any(|&key| !message[key].text().is_empty())
    }

    fn split_off_finish(&self, line: &mut Value) -> Value {
        let mut now = picked(line, &["message"]);
        now.set("done", false);
        let mut rest = std::mem::replace(line, now);
        rest.set("message", message(""));
        rest
    }

    fn release(&self, whole: Value, handover: &Handover, closing: Vec<&mut Value>) -> Vec<Value> {
        for line in closing {
            rewrite_done_reason(line, handover);
        }
        let mut held = message(&handover.unshown);
        held.overlay(&picked(&whole["message"], &["tool_calls"]));
        let is_empty = handover.unshown.is_empty() && handover.calls.is_empty();
        if is_empty { Vec::new() } else { vec![object! { "message" => held, "done" => false }] }
    }
}
