//! Anthropic's Messages API.

use super::chat::set_arguments;
use super::{ApiShape, Format, append};
use crate::exchange::handover::{Handover, write_text};
use crate::exchange::history::{ArgumentForm, History, NO_RESULT, turns};
use crate::exchange::values::{Edits, Members, joined};
use crate::json::{Span, Value};
use crate::object;
use crate::reply::is_call;
use crate::wire::Api;

pub(in crate::exchange) struct Anthropic;

impl ApiShape for Anthropic {
    fn closed_keys(&self) -> &'static [&'static str] {
        &["tools", "schema", "input", "system", "source", "cache_control"]
    }

    fn format<'s, 'a>(&self, request: &'s Span<'a>) -> Option<Format<'s, 'a>> {
        let format = request["output_config"]["format"].or(&request["output_format"]);
        Some(Format { is_strict: Some(true), ..Format::at(format, "schema")? })
    }

    fn encode_history<'a>(&self, request: &Span<'a>, history: &mut History<'_, 'a>) {
        let turns = turns(&request["messages"], |message| message["role"].is(r#""assistant""#));
        for (turn, messages) in turns.iter().enumerate() {
            for block in messages.iter().flat_map(|message| message["content"].as_array().unwrap_or_default())
            {
                if is_call(Api::Anthropic, block) {
                    let (id, name) = (&block["id"], &block["name"]);
                    let plain_name = if block.has("toolset_name") { &Span::ABSENT } else { name };
                    history.encode_call(plain_name, &block["input"], ArgumentForm::Object);
                    history.expect_by_id(turn, id, id.as_str().unwrap_or_default(), name);
                } else if block["type"].is(r#""tool_result""#) {
                    let id = &block["tool_use_id"];
                    history.answer_by_id(id, &id.as_str().unwrap_or_default());
                }
            }
        }
        for (turn, calls) in history.unanswered() {
            let result = |id: String| {
                object! { "type" => "tool_result", "tool_use_id" => id, "content" => NO_RESULT, "is_error" => true }
            };
            let mut results: Vec<_> = calls.into_iter().map(|call| result(call.id)).collect();
            // Results must open the next message.
            let next =
                turns.get(turn + 1).map(|messages| &messages[0]).filter(|it| it["role"].is(r#""user""#));
            let content = next.map_or(const { &Span::ABSENT }, |message| &message["content"]);
            if let Some([first, ..]) = content.as_array() {
                history.edits.0.push(first.preceding(&joined(&results)));
            } else if let Some(text) = content.as_str().filter(|text| !text.is_empty()) {
                results.push(object! { "type" => "text", "text" => &*text });
                history.edits.replace(content, Value::from(results).to_string());
            } else if let Some(last) = turns[turn].last() {
                history.edits.0.push(last.following(&joined(&self.result_messages(results))));
            }
        }
    }

    fn rewrite(&self, response: &mut Value, handover: &Handover) {
        rewrite_stop_reason(response, handover);
        let Some(Value::Array(blocks)) = response.existing("content") else { return };
        if let Some(text) = &handover.text {
            write_text(blocks, text, is_text, |_| false);
        }
        handover.write_calls(
            blocks,
            |block| is_call(Api::Anthropic, block),
            |block, call| {
                block.set("type", "tool_use");
                block.set("id", call.id.as_deref());
                block.set("name", call.name.as_str());
                set_arguments(block, "input", call.value());
            },
        );
    }

    fn assistant_messages(&self, mut response: Value) -> Vec<Value> {
        let mut content = response.take_member("content");
        content.list().retain(|block| !is_text(block) || !block["text"].text().trim().is_empty());
        let says_something = content.items().iter().any(|block| !block["type"].text().ends_with("thinking"));
        if says_something {
            vec![object! { "role" => "assistant", "content" => content }]
        } else {
            Vec::new()
        }
    }

    fn result_messages(&self, results: Vec<Value>) -> Vec<Value> {
        vec![object! { "role" => "user", "content" => results }]
    }

    fn extend<'a>(
        &self,
        request: &Span<'a>,
        response: &Value,
        said: Vec<Value>,
        feedback: Vec<Value>,
    ) -> Edits<'a> {
        let mut edits = append(&request["messages"], &[said, feedback].concat());
        // Code that the provider runs may have made the call, and waits in its container for the result.
        let container = &response["container"]["id"];
        if !edits.0.is_empty() && !request.has("container") && container.as_str().is_some() {
            edits.set(request, "container", &container.to_string());
        }
        edits
    }
}

pub(in crate::exchange) fn is_text(block: &Value) -> bool {
    block["type"].text() == "text"
}

/// Makes the `stop_reason` of a message, or of the delta that ends one, agree with the calls that are left.
pub(in crate::exchange) fn rewrite_stop_reason(holder: &mut Value, handover: &Handover) {
    if handover.has_recovered_call() {
        holder.set("stop_reason", "tool_use");
    } else if handover.is_cut_off() && matches!(holder["stop_reason"].text(), "end_turn" | "tool_use") {
        holder.set("stop_reason", "max_tokens");
    }
}
