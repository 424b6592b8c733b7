//! The chunks of Gemini's `streamGenerateContent`.

use super::{ChunkShape, Showable, with_index_of};
use crate::exchange::apis::gemini::{CALL_KEYS, is_blank, write_parts_text};
use crate::exchange::handover::Handover;
use crate::exchange::values::{Members, lossy, picked};
use crate::json::{Span, Value};
use crate::object;
use crate::reply::{gemini_finish_reason, is_call};
use crate::wire::Api;

pub(super) struct Gemini;

fn parts<'s, 'a>(candidate: &'s Span<'a>) -> &'s [Span<'a>] {
    candidate["content"]["parts"].as_array().unwrap_or_default()
}

fn content(parts: Vec<Value>) -> Value {
    object! { "role" => "model", "parts" => parts }
}

/// Whether a part has text and perhaps the mark of a thought, and nothing that ties it to its place.
fn is_plain_text(part: &Value) -> bool {
    part.as_object().is_some_and(|members| members.keys().all(|key| matches!(key, "text" | "thought")))
}

impl ChunkShape for Gemini {
    fn id_key(&self) -> Option<&'static str> {
        Some("responseId")
    }

    fn is_finishing(&self, candidate: &Span) -> bool {
        gemini_finish_reason(candidate).is_ok_and(|reason| !reason.is_empty())
    }

    fn has_calls(&self, candidate: &Span) -> bool {
        parts(candidate).iter().any(|part| is_call(Api::Gemini, part) || part.as_object().is_none())
    }

    fn gather(&self, candidate: &Span, _: usize, gathered: &mut Value) -> usize {
        let (gathered, mut kept) = (gathered.list(), 0);
        for span in parts(candidate) {
            kept += span.bytes().len();
            let mut part = lossy(span);
            // Vertex AI gives a call's name in its first part, and its arguments in those that follow.
            let is_piece =
                is_call(Api::Gemini, &part) && CALL_KEYS.iter().all(|&key| part[key]["name"].is_null());
            match gathered.last_mut() {
                Some(last) if is_piece && is_call(Api::Gemini, last) => {
                    for key in CALL_KEYS {
                        part.take_member(key);
                    }
                    last.overlay(&part);
                }
                Some(last)
                    if is_plain_text(last) && is_plain_text(&part) && last["thought"] == part["thought"] =>
                {
                    last.member("text").append(part["text"].text());
                }
                _ => gathered.push(part),
            }
        }
        kept
    }

    fn whole(&self, gathered: &Value, _: &str) -> Value {
        object! { "content" => content(gathered.items().to_vec()) }
    }

    fn keep_showable(&self, candidate: &mut Value, text: &Showable, _: bool) -> bool {
        let parts = candidate.member("content").member("parts").list();
        // The reader takes a part that is not an object for a call that it cannot read.
        parts.retain(|part| part.as_object().is_some() && !is_call(Api::Gemini, part));
        if let Showable::Instead(text) = text {
            write_parts_text(parts, text);
        }
        parts.retain(|part| !is_blank(part));
        !parts.is_empty()
    }

    fn split_off_finish(&self, candidate: &mut Value) -> Value {
        let mut now = picked(candidate, &["content"]);
        now.overlay(&with_index_of(candidate));
        let mut rest = std::mem::replace(candidate, now);
        // Google's SDKs keep a turn out of a chat's history if any of its chunks has no part.
        rest.set("content", content(vec![object! { "text" => "" }]));
        rest
    }

    fn release(&self, whole: Value, handover: &Handover, closing: Vec<&mut Value>) -> Vec<Value> {
        let text = Some(&handover.unshown)
            .filter(|text| !text.is_empty())
            .map(|it| object! { "text" => it.as_str() });
        let calls = whole["content"]["parts"].items().iter().filter(|&part| is_call(Api::Gemini, part));
        let held: Vec<_> = text.into_iter().chain(calls.cloned()).collect();
        match closing.into_iter().next() {
            _ if held.is_empty() => Vec::new(),
            Some(candidate) => {
                let said = candidate["content"]["parts"].items().iter().filter(|part| !is_blank(part));
                candidate.set("content", content(said.cloned().chain(held).collect()));
                Vec::new()
            }
            None => vec![object! { "content" => content(held), "index" => handover.index }],
        }
    }
}
