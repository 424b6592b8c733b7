//! Ollama's own API, `/api/chat`.

use super::chat::{lists_calls, set_arguments};
use super::{ApiShape, Format};
use crate::exchange::handover::Handover;
use crate::exchange::history::{ArgumentForm, History};
use crate::exchange::values::{Members, picked};
use crate::json::{Span, Value};

pub(in crate::exchange) struct Ollama;

impl ApiShape for Ollama {
    fn closed_keys(&self) -> &'static [&'static str] {
        &["tools", "format", "arguments", "images"]
    }

    fn format<'s, 'a>(&self, request: &'s Span<'a>) -> Option<Format<'s, 'a>> {
        Format::at(request, "format")
    }

    /// Ollama does not pair results with calls, so it refuses no history for a missing one.
    fn encode_history<'a>(&self, request: &Span<'a>, history: &mut History<'_, 'a>) {
        for message in request["messages"].as_array().unwrap_or_default() {
            history.rename(&message["tool_name"]);
            for entry in message["tool_calls"].as_array().unwrap_or_default() {
                let function = &entry["function"];
                history.encode_call(&function["name"], &function["arguments"], ArgumentForm::Object);
            }
        }
    }

    fn rewrite(&self, response: &mut Value, handover: &Handover) {
        rewrite_done_reason(response, handover);
        let Some(message) = response.existing("message").filter(|it| it.as_object().is_some()) else {
            return;
        };
        if !handover.calls.is_empty() || lists_calls(message) {
            let entries = message.member("tool_calls").list();
            handover.write_calls(
                entries,
                |_| true,
                |entry, call| {
                    if let Some(id) = &call.id {
                        entry.set("id", id.as_str());
                    }
                    entry.member("function").set("name", call.name.as_str());
                    set_arguments(entry.member("function"), "arguments", call.value());
                },
            );
            if entries.is_empty() {
                message.take_member("tool_calls");
            }
        }
        if let Some(text) = &handover.text {
            message.set("content", text.as_str());
        }
    }

    fn assistant_messages(&self, response: Value) -> Vec<Value> {
        let mut message = crate::object! { "role" => "assistant" };
        message.overlay(&picked(&response["message"], &["content", "thinking", "tool_calls"]));
        let is_empty = message["content"].text().is_empty() && message["tool_calls"].items().is_empty();
        if is_empty { Vec::new() } else { vec![message] }
    }
}

/// Makes the `done_reason` of a response or of its last line say that it was cut off, if it was.
pub(in crate::exchange) fn rewrite_done_reason(response: &mut Value, handover: &Handover) {
    if handover.is_cut_off() && response["done_reason"].text() == "stop" {
        response.set("done_reason", "length");
    }
}
