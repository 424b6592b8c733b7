//! OpenAI's Responses API, whose server may hold a part of the conversation.

use std::borrow::Cow;

use super::chat::set_arguments;
use super::{ApiShape, Format, append};
use crate::exchange::handover::{HandedCall, Handover, write_text};
use crate::exchange::history::{ArgumentForm, History, NO_RESULT, turns};
use crate::exchange::values::{Edits, Members, joined};
use crate::json::{Span, Value};
use crate::object;
use crate::reply::is_call;
use crate::wire::Api;

/// What joins a call's id to that of the stored response that holds the call.
///
/// A stream keeps the id of its first try, since SDKs refuse a change. A client that goes on from that id with
/// `previous_response_id` would go on from the refused try. So each call of a later try carries its own
/// response's id, which the client repeats in the result, and the next request is pointed there.
pub(in crate::exchange) const IN_RESPONSE: &str = "__in__";

pub(in crate::exchange) struct Responses;

impl ApiShape for Responses {
    fn closed_keys(&self) -> &'static [&'static str] {
        &["tools", "schema", "content", "arguments", "output", "summary"]
    }

    fn format<'s, 'a>(&self, request: &'s Span<'a>) -> Option<Format<'s, 'a>> {
        Format::at(&request["text"]["format"], "schema")
    }

    fn loaded_tools(&self, request: &Span) -> Vec<u8> {
        let loads_tools = |item: &&Span| {
            item["tools"].bytes().starts_with(b"[")
                && (item["type"].is(r#""tool_search_output""#) || item["type"].is(r#""additional_tools""#))
        };
        let items = request["input"].as_array().unwrap_or_default().iter().filter(loads_tools);
        let lists: Vec<_> = items.map(|item| item["tools"].bytes()).collect();
        if lists.is_empty() { Vec::new() } else { [b"[", &lists.join(&b","[..])[..], b"]"].concat() }
    }

    fn has_unlisted_tools(&self, request: &Span, built_in: &[Value]) -> bool {
        // A search may have loaded tools in a part of the conversation that only the server has.
        let is_continued = request.has("previous_response_id") || request.has("conversation");
        request.has("prompt")
            || (is_continued && built_in.iter().any(|entry| entry["type"].text() == "tool_search"))
    }

    fn encode_history<'a>(&self, request: &Span<'a>, history: &mut History<'_, 'a>) {
        let turns = turns(&request["input"], is_function_call);
        let mut true_previous = None;
        for (turn, item) in
            turns.iter().enumerate().flat_map(|(turn, items)| items.iter().map(move |it| (turn, it)))
        {
            let (place, name) = (&item["call_id"], &item["name"]);
            let Some((id, response_id)) = place.as_str().map(split_id) else { continue };
            if is_function_call(item) {
                let plain_name = if item.has("namespace") { &Span::ABSENT } else { name };
                history.encode_call(plain_name, &item["arguments"], ArgumentForm::Text);
                history.expect_by_id(turn, place, id, name);
            } else if item["type"].is(r#""function_call_output""#) {
                history.answer_by_id(place, &id);
                true_previous = response_id;
            } else if response_id.is_some() {
                history.edits.replace_text(place, &id);
                true_previous = response_id;
            }
        }
        if let Some(id) = true_previous {
            history.edits.replace_text(&request["previous_response_id"], &id);
        }
        // The server has the items that a reference stands for, and one of them may be a missing result.
        if turns.iter().copied().flatten().any(|item| item["type"].is(r#""item_reference""#)) {
            return;
        }
        for (turn, calls) in history.unanswered() {
            let result = |id: String| object! { "type" => "function_call_output", "call_id" => id, "output" => NO_RESULT };
            let results: Vec<_> = calls.into_iter().map(|call| result(call.id)).collect();
            history.edits.0.extend(turns[turn].last().map(|last| last.following(&joined(&results))));
        }
    }

    fn rewrite(&self, response: &mut Value, handover: &Handover) {
        if handover.is_cut_off() && response["status"].text() == "completed" {
            response.set("status", "incomplete");
            response.set("incomplete_details", object! { "reason" => "max_output_tokens" });
        }
        if let (Some(text), Some(summary)) = (&handover.text, response.existing("output_text")) {
            *summary = text.as_str().into();
        }
        let Some(Value::Array(items)) = response.existing("output") else { return };
        if let Some(text) = &handover.text {
            write_messages_text(items, text);
        }
        // A call that the provider has run itself must stay beside its result.
        let is_ours = |item: &Value| {
            let is_answered = handover.answered_ids.contains(item["call_id"].text());
            is_call(Api::OpenAiResponses, item) && (item["type"].text() == "function_call" || !is_answered)
        };
        handover.write_calls(items, is_ours, write_call);
    }

    fn assistant_messages(&self, mut response: Value) -> Vec<Value> {
        let mut items = std::mem::take(response.member("output").list());
        drop_trailing_reasoning(&mut items);
        items
    }

    fn extend<'a>(
        &self,
        request: &Span<'a>,
        _: &Value,
        mut said: Vec<Value>,
        feedback: Vec<Value>,
    ) -> Edits<'a> {
        let input = &request["input"];
        let mut edits = Edits::default();
        // The server has added the input and the reply to the conversation already.
        if request.has("conversation") {
            edits.set(request, "input", &Value::from(feedback).to_string());
            return edits;
        }
        // The server looks up an item that has an id, and has stored none of these.
        if request["store"].is("false") {
            said.retain(|item| !is_reasoning(item) || item["encrypted_content"].as_str().is_some());
            for item in
                said.iter_mut().filter(|item| matches!(item["type"].text(), "message" | "function_call"))
            {
                item.take_member("id");
            }
        }
        let mut items = [said, feedback].concat();
        if input.bytes().starts_with(b"[") {
            return append(input, &items);
        }
        if let Some(text) = input.as_str() {
            items.insert(0, self.user_message(&text));
        }
        edits.set(request, "input", &Value::from(items).to_string());
        edits
    }
}

fn is_function_call(item: &Span) -> bool {
    item["type"].is(r#""function_call""#)
}

fn is_reasoning(item: &Value) -> bool {
    item["type"].text() == "reasoning"
}

/// OpenAI refuses a history in which reasoning is not followed by what it led to.
pub(in crate::exchange) fn drop_trailing_reasoning(items: &mut Vec<Value>) {
    while items.pop_if(|item| is_reasoning(item)).is_some() {}
}

/// A call's own id, and that of the response which it carries, if any.
fn split_id(id: Cow<'_, str>) -> (Cow<'_, str>, Option<String>) {
    match id.split_once(IN_RESPONSE) {
        Some((call, response)) => (call.to_owned().into(), Some(response.into())),
        None => (id, None),
    }
}

fn write_call(item: &mut Value, call: &HandedCall) {
    let id = call.id.as_deref().unwrap_or_default();
    if item["type"].is_null() {
        *item = object! { "type" => "function_call", "id" => format!("fc_{id}"), "status" => "completed" };
    }
    item.set("call_id", id);
    let key = match item["type"].text() {
        "function_call" => "arguments",
        "custom_tool_call" => "input",
        _ => return,
    };
    item.set("name", call.name.as_str());
    set_arguments(item, key, call.arguments.as_str().into());
}

pub(in crate::exchange) fn is_text(part: &Value) -> bool {
    part["text"].as_str().is_some()
}

/// Makes `text` the text of the last message that has any, and removes the messages that are left empty.
fn write_messages_text(items: &mut Vec<Value>, text: &str) {
    let has_text =
        |item: &Value| item["type"].text() == "message" && item["content"].items().iter().any(is_text);
    let mut text = Some(text);
    for item in items.iter_mut().rev().filter(|item| has_text(item)) {
        write_text(item.member("content").list(), text.take().unwrap_or_default(), is_text, |_| false);
    }
    items.retain(|item| item["type"].text() != "message" || !item["content"].items().is_empty());
}
