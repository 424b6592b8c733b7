//! Gemini's `generateContent`.

use super::chat::set_arguments;
use super::{ApiShape, Format, GEMINI_CONFIG};
use crate::exchange::handover::{Handover, write_text};
use crate::exchange::history::{ArgumentForm, History, NO_RESULT, Unanswered, turns};
use crate::exchange::values::{Edits, Members, joined, picked, spelling};
use crate::json::{Span, Value};
use crate::object;
use crate::reply::is_call;
use crate::wire::Api;

const SCHEMA_KEYS: [&str; 4] =
    ["responseJsonSchema", "response_json_schema", "responseSchema", "response_schema"];
pub(in crate::exchange) const CALL_KEYS: [&str; 2] = ["functionCall", "function_call"];
const RESULT_KEYS: [&str; 2] = ["functionResponse", "function_response"];

pub(in crate::exchange) struct Gemini;

impl ApiShape for Gemini {
    fn closed_keys(&self) -> &'static [&'static str] {
        const KEYS: [&str; 4] = SCHEMA_KEYS;
        &["tools", "args", "response", "inlineData", "systemInstruction", KEYS[0], KEYS[1], KEYS[2], KEYS[3]]
    }

    fn format<'s, 'a>(&self, request: &'s Span<'a>) -> Option<Format<'s, 'a>> {
        let config = &request[spelling(request, &GEMINI_CONFIG)];
        // With `text/x.enum` the answer is a bare word.
        let media_type = &config[spelling(config, &["responseMimeType", "response_mime_type"])];
        let is_json = !media_type.is_set() || media_type.as_str().is_some_and(|it| it == "application/json");
        Format::at(config, spelling(config, &SCHEMA_KEYS)).filter(|_| is_json)
    }

    fn has_unlisted_tools(&self, request: &Span, built_in: &[Value]) -> bool {
        // The actions of computer use come as calls of functions that Google defines.
        let uses_computer =
            |entry: &Value| !entry["computerUse"].is_null() || !entry["computer_use"].is_null();
        request.has("cachedContent") || request.has("cached_content") || built_in.iter().any(uses_computer)
    }

    fn encode_history<'a>(&self, request: &Span<'a>, history: &mut History<'_, 'a>) {
        let turns = turns(&request["contents"], |content| content["role"].is(r#""model""#));
        let is_result = |part: &&Span| RESULT_KEYS.iter().any(|key| part.has(key));
        for (turn, contents) in turns.iter().enumerate() {
            for part in contents.iter().flat_map(|content| content["parts"].as_array().unwrap_or_default()) {
                let call = &part[spelling(part, &CALL_KEYS)];
                if call.has("name") {
                    history.encode_call(&call["name"], &call["args"], ArgumentForm::Object);
                    history.expect_by_name(turn, &call["id"], &call["name"]);
                } else if is_result(&part) {
                    let result = &part[spelling(part, &RESULT_KEYS)];
                    history.answer_by_name(&result["id"], &result["name"]);
                }
            }
        }
        for (turn, calls) in history.unanswered() {
            let results: Vec<_> = calls.into_iter().map(missing_result).collect();
            let next_parts = turns.get(turn + 1).and_then(|contents| contents[0]["parts"].as_array());
            if let Some(last_result) = next_parts.unwrap_or_default().iter().rfind(is_result) {
                history.edits.0.push(last_result.following(&joined(&results)));
            } else if let Some(last) = turns[turn].last() {
                history.edits.0.push(last.following(&joined(&self.result_messages(results))));
            }
        }
    }

    fn choices_key(&self) -> Option<&'static str> {
        Some("candidates")
    }

    fn rewrite(&self, candidate: &mut Value, handover: &Handover) {
        let Some(Value::Array(parts)) = candidate.existing("content").and_then(|it| it.existing("parts"))
        else {
            return;
        };
        if let Some(text) = &handover.text {
            write_parts_text(parts, text);
        }
        handover.write_calls(
            parts,
            |part| is_call(Api::Gemini, part),
            |part, call| {
                let key = CALL_KEYS.into_iter().find(|&key| !part[key].is_null()).unwrap_or(CALL_KEYS[0]);
                for other in CALL_KEYS.into_iter().filter(|&other| other != key) {
                    part.take_member(other);
                }
                let function = part.member(key);
                for piecewise in ["partialArgs", "partial_args", "willContinue", "will_continue"] {
                    function.take_member(piecewise);
                }
                if let Some(id) = call.id.as_deref().filter(|_| call.has_entry) {
                    function.set("id", id);
                }
                function.set("name", call.name.as_str());
                set_arguments(function, "args", call.value());
            },
        );
    }

    fn assistant_messages(&self, candidate: Value) -> Vec<Value> {
        let mut content = object! { "role" => "model" };
        content.overlay(&picked(&candidate["content"], &["parts"]));
        content.member("parts").list().retain(|part| !is_blank(part));
        if content["parts"].items().is_empty() { Vec::new() } else { vec![content] }
    }

    fn result_messages(&self, results: Vec<Value>) -> Vec<Value> {
        vec![object! { "role" => "user", "parts" => results }]
    }

    fn user_message(&self, text: &str) -> Value {
        object! { "role" => "user", "parts" => vec![object! { "text" => text }] }
    }

    fn extend<'a>(&self, request: &Span<'a>, _: &Value, said: Vec<Value>, feedback: Vec<Value>) -> Edits<'a> {
        let (contents, messages) = (&request["contents"], [said, feedback].concat());
        if !contents.bytes().starts_with(b"{") {
            return super::append(contents, &messages);
        }
        // A list of one may be written as its only item.
        let list = [b"[", contents.bytes(), b",", joined(&messages).as_bytes(), b"]"].concat();
        Edits(vec![contents.replacing(list)])
    }
}

fn missing_result(call: Unanswered) -> Value {
    let mut result = object! { "name" => call.wire_name, "response" => object! { "error" => NO_RESULT } };
    if !call.id.is_empty() {
        result.set("id", call.id);
    }
    object! { RESULT_KEYS[0] => result }
}

/// Whether a part holds empty text and nothing else.
pub(in crate::exchange) fn is_blank(part: &Value) -> bool {
    part["text"].as_str() == Some("") && !has_signature(part)
}

fn has_signature(part: &Value) -> bool {
    part.get("thoughtSignature").or(part.get("thought_signature")).is_some()
}

/// Makes `text` the text of `parts`. Thoughts and signatures stay.
pub(in crate::exchange) fn write_parts_text(parts: &mut Vec<Value>, text: &str) {
    let is_text = |part: &Value| part["text"].as_str().is_some() && part["thought"].as_bool() != Some(true);
    write_text(parts, text, is_text, has_signature);
}
