//! One output item of a stream, and the events that state it.

use std::collections::BTreeMap;

use hashbrown::HashSet;

use super::{ADDED, DONE, TEXT_DELTA};
use crate::exchange::apis::responses::is_text;
use crate::exchange::values::{Members, lossy, lossy_json};
use crate::json::{Span, Value};
use crate::object;

const TEXT_DONE: &str = "response.output_text.done";
const PART_DONE: &str = "response.content_part.done";

/// A message has one or two parts. Any past this one share it, which bounds the work for each event.
const LAST_PART: usize = 63;

#[derive(Default)]
pub(super) struct Item {
    /// The upstream's latest statement of it.
    pub(super) value: Value,
    pub(super) is_call: bool,
    pub(super) client_index: Option<usize>,
    /// A message's text, by the index of its content part.
    pub(super) parts: BTreeMap<usize, TextPart>,
}

#[derive(Default)]
pub(super) struct TextPart {
    pub(super) text: String,
    /// How many bytes of it the client has seen.
    pub(super) shown: usize,
    /// Whether it is no longer what the upstream's events say.
    is_changed: bool,
}

impl TextPart {
    pub(super) fn replace_unshown(&mut self, text: &str) {
        self.is_changed |= self.text.get(self.shown..) != Some(text);
        self.text.truncate(self.text.floor_char_boundary(self.shown));
        self.text.push_str(text);
    }

    /// Takes a statement of the whole text, for servers that send no deltas.
    fn note(&mut self, stated: &Span) {
        if self.text.is_empty() {
            self.text = stated.as_str().unwrap_or_default().into();
        }
    }
}

impl Item {
    /// The text part that `event` is about.
    pub(super) fn part(&mut self, event: &Span) -> &mut TextPart {
        self.parts
            .entry(event["content_index"].position().ok().flatten().unwrap_or(0).min(LAST_PART))
            .or_default()
    }

    /// Takes what an event states of the item or of its text.
    pub(super) fn note(&mut self, kind: &str, event: &Span) {
        let item = &event["item"];
        if matches!(kind, ADDED | DONE) {
            self.value = lossy(item);
        }
        match kind {
            TEXT_DONE => self.part(event).note(&event["text"]),
            PART_DONE if event["part"]["type"].is(r#""output_text""#) => {
                self.part(event).note(&event["part"]["text"])
            }
            DONE if item["type"].is(r#""message""#) && self.parts.is_empty() => {
                for (index, part) in item["content"].as_array().unwrap_or_default().iter().enumerate() {
                    if part.has("text") {
                        self.parts.entry(index).or_default().note(&part["text"]);
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn has_unshown_text(&self) -> bool {
        self.parts.values().any(|part| part.shown < part.text.len())
    }

    /// Whether it is a message that the client has not seen, and that has lost all its text.
    pub(super) fn is_emptied(&self) -> bool {
        let mut parts = self.parts.values();
        self.client_index.is_none()
            && parts.clone().any(|it| it.is_changed)
            && parts.all(|it| it.text.is_empty())
    }

    /// The item with its text as that has been settled.
    pub(super) fn settled_value(&self) -> Option<Value> {
        let mut value = Some(self.value.clone()).filter(|value| value.as_object().is_some())?;
        if self.parts.values().any(|part| part.is_changed) {
            let stated = value.member("content").list().iter_mut().filter(|part| is_text(part));
            for (stated, part) in stated.zip(self.parts.values()) {
                stated.set("text", part.text.as_str());
            }
        }
        Some(value)
    }

    /// What takes the place of the queued event `json`: if it ends a text, first the delta with what the client
    /// has not seen, and then the event with the text as that has been settled.
    pub(super) fn settled_events(&mut self, json: &[u8]) -> Vec<Vec<u8>> {
        let mut event = if self.parts.is_empty() { Value::Null } else { lossy_json(json) };
        let (index, id) = (event["content_index"].as_integer().unwrap_or(0), event["item_id"].clone());
        let mut events = Vec::new();
        match (event["type"].text(), self.parts.get_mut(&index)) {
            (DONE, _) => event.set("item", self.settled_value()),
            (kind @ (TEXT_DONE | PART_DONE), Some(part)) => {
                let unshown = part.text.get(part.shown..).unwrap_or_default();
                if !unshown.is_empty() {
                    events.push(object! {
                        "type" => TEXT_DELTA, "item_id" => id, "content_index" => index, "delta" => unshown,
                        "logprobs" => Value::Array(Vec::new()),
                    });
                }
                part.shown = part.text.len();
                let holder = if kind == TEXT_DONE { &mut event } else { event.member("part") };
                holder.set("text", part.text.as_str());
            }
            _ => return vec![json.to_vec()],
        }
        events.push(event);
        events.iter().map(|event| event.to_string().into_bytes()).collect()
    }
}

/// The ids of the items that the client has seen of refused tries. Some servers number each response's items
/// from the start, and OpenAI's SDKs refuse a stream that uses an id twice.
#[derive(Default)]
pub(super) struct EarlierIds {
    ids: HashSet<String>,
    tries: usize,
}

impl EarlierIds {
    pub(super) fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// What stands for `id` in the current try, if the client has seen that already.
    pub(super) fn distinct(&self, id: &str) -> Option<String> {
        self.ids.contains(id).then(|| format!("{id}_try{}", self.tries + 1))
    }

    pub(super) fn make_distinct(&self, item: &mut Value) {
        if let Some(id) = item["id"].as_str().and_then(|id| self.distinct(id)) {
            item.set("id", id);
        }
    }

    /// Ends a try, and gives the `items` that the client has seen of it the ids that it saw.
    pub(super) fn add_try(&mut self, items: &mut [Value]) {
        for item in &mut *items {
            self.make_distinct(item);
        }
        self.ids.extend(items.iter().filter_map(|item| item["id"].as_str()).map(String::from));
        self.tries += 1;
    }
}

/// The events that stream a whole call, without their indices and sequence numbers.
pub(super) fn call_events(call: &Value) -> Vec<Value> {
    let streamed = match call["type"].text() {
        "function_call" => Some(("arguments", "response.function_call_arguments")),
        "custom_tool_call" => Some(("input", "response.custom_tool_call_input")),
        _ => None,
    };
    let (mut started, mut events) = (call.clone(), Vec::new());
    if let Some((key, kind)) = streamed {
        started.set(key, "");
        if let Some(status) = started.existing("status") {
            *status = "in_progress".into();
        }
        let (id, text) = (call.get("id").unwrap_or(&call["call_id"]), &call[key]);
        events.push(
            object! { "type" => format!("{kind}.delta"), "item_id" => id.clone(), "delta" => text.clone() },
        );
        events.push(object! {
            "type" => format!("{kind}.done"), "item_id" => id.clone(), "name" => call["name"].clone(), key => text.clone(),
        });
    }
    events.insert(0, object! { "type" => ADDED, "item" => started });
    events.push(object! { "type" => DONE, "item" => call.clone() });
    events
}
