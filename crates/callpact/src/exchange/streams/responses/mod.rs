//! The Responses API's stream of output items.
//!
//! Events wait in a queue until one comes that shows the client something, such as a word of text. So a try
//! that only reasons in silence and calls a tool leaves no trace if it is refused, and the client gets the id of
//! the response that was accepted. Once a call has started, or text is being held, everything later waits too,
//! since reasoning must stay before the item that it led to. Items and events are numbered as they are written.

mod item;

use hashbrown::{HashMap, HashSet};

use super::StreamWriter;
use super::framing::Output;
use super::lanes::{Lanes, Showable};
use crate::exchange::apis::ApiShape;
use crate::exchange::apis::responses::{IN_RESPONSE, Responses, drop_trailing_reasoning};
use crate::exchange::handover::Handover;
use crate::exchange::usage;
use crate::exchange::values::{Edits, Members, lossy, lossy_json, picked};
use crate::json::{Span, Value};
use crate::object;
use crate::reply::is_call;
use crate::wire::Api;
use item::{EarlierIds, Item, call_events};

const ADDED: &str = "response.output_item.added";
const DONE: &str = "response.output_item.done";
const TEXT_DELTA: &str = "response.output_text.delta";

/// What an item counts towards the size limit before it has any content.
const ITEM_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct ItemWriter {
    /// The id that the client knows the response by, once it has seen the response start.
    id: Option<Value>,
    /// Whether that id is an earlier try's.
    is_continued: bool,
    next_sequence_number: Option<usize>,
    /// How many items the client has seen.
    written: usize,
    /// The items of earlier tries that it has seen.
    earlier_items: Vec<Value>,
    earlier_ids: EarlierIds,
    current: CurrentTry,
}

#[derive(Default)]
struct CurrentTry {
    items: Vec<Item>,
    /// The place in `items` of each id, and of each of the upstream's indices.
    by_id: HashMap<String, usize>,
    by_index: HashMap<usize, usize>,
    /// The events that wait, each with its item if it has one. A call is there only as its start.
    queue: Vec<(Option<usize>, Vec<u8>)>,
    /// Whether nothing more can pass until the turn has ended.
    is_blocked: bool,
    closing: Vec<u8>,
}

impl CurrentTry {
    /// The item that `event` is about. Gateways rewrite ids, and some servers give no index, or the same to all.
    fn item_of(&mut self, event: &Span, kind: &str) -> Option<usize> {
        let id = event["item_id"].or(&event["item"]["id"]).as_str();
        let index = event["output_index"].position().ok().flatten();
        if id.is_none() && index.is_none() && !event.has("item") && !kind.ends_with(".delta") {
            return None;
        }
        let by_id = id.as_ref().and_then(|id| self.by_id.get(&**id)).copied();
        let by_place =
            index.map_or(self.items.len().checked_sub(1), |index| self.by_index.get(&index).copied());
        let is_possible = |&known: &usize| {
            let own_kind = self.items[known].value["type"].text();
            match kind {
                ADDED => false,
                DONE => event["item"]["type"].as_str().is_some_and(|stated| stated == own_kind),
                _ => kind != TEXT_DELTA || !self.items[known].is_call,
            }
        };
        if let Some(known) = by_id.filter(is_possible).or(by_place.filter(is_possible)) {
            return Some(known);
        }
        self.by_id.extend(id.map(|id| (id.into(), self.items.len())));
        self.by_index.extend(index.map(|index| (index, self.items.len())));
        self.items.push(Item::default());
        Some(self.items.len() - 1)
    }
}

impl ItemWriter {
    fn next_index(&mut self) -> usize {
        self.written += 1;
        self.written - 1
    }

    /// Writes an event with the next sequence number, and with the client's `index` for its item.
    fn write_at(&mut self, index: Option<usize>, json: &[u8], out: &mut Output) {
        let Ok(event) = Span::read(json, 1) else { return };
        let first = || event["sequence_number"].position().ok().flatten().filter(|&number| number <= 1);
        let number = self.next_sequence_number.or_else(first).unwrap_or(0);
        self.next_sequence_number = Some(number + 1);
        let mut edits = Edits::default();
        edits.set(&event, "sequence_number", &number.to_string());
        if let Some(index) = index {
            edits.set(&event, "output_index", &index.to_string());
        }
        let item = if self.earlier_ids.is_empty() { Span::ABSENT } else { event["item"].opened(1) };
        for id in [&event["item_id"], &item["id"]] {
            if let Some(distinct) = id.as_str().and_then(|id| self.earlier_ids.distinct(&id)) {
                edits.replace_text(id, &distinct);
            }
        }
        if self.id.is_none() && event.has("response") {
            self.id = Some(lossy(&event["response"].opened(1)["id"]));
        }
        out.event(&event["type"].as_str().unwrap_or_default(), &event.edited(edits.0));
    }

    fn write(&mut self, item: Option<usize>, json: &[u8], out: &mut Output) {
        let index = item.map(|item| {
            let index = self.current.items[item].client_index.unwrap_or_else(|| self.next_index());
            *self.current.items[item].client_index.insert(index)
        });
        self.write_at(index, json, out);
    }

    /// Writes an event now, after those that waited for it, or else queues it. It gives the bytes kept.
    fn forward(&mut self, item: Option<usize>, json: &[u8], is_due: bool, out: &mut Output) -> usize {
        if self.current.is_blocked || !is_due {
            self.current.queue.push((item, json.to_vec()));
            return json.len();
        }
        for (item, json) in std::mem::take(&mut self.current.queue) {
            self.write(item, &json, out);
        }
        self.write(item, json, out);
        0
    }

    fn text_delta(&mut self, item: usize, event: &Span, lanes: &mut Lanes, out: &mut Output) -> usize {
        let text = event["delta"].as_str().unwrap_or_default();
        let part = self.current.items[item].part(event);
        part.text.push_str(&text);
        match (!self.current.is_blocked).then(|| lanes.lane(0).take_showable()) {
            Some(Showable::AsSent) if !text.is_empty() => {
                part.shown += text.len();
                self.forward(Some(item), event.bytes(), true, out);
            }
            Some(Showable::Instead(showable)) if !showable.is_empty() => {
                part.shown += showable.len();
                let mut shorter = lossy(event);
                shorter.set("delta", showable);
                self.forward(Some(item), shorter.to_string().as_bytes(), true, out);
            }
            _ => {}
        }
        text.len()
    }

    /// Takes any other event of an item.
    fn item_event(
        &mut self,
        item: usize,
        kind: &str,
        event: &Span,
        lanes: &mut Lanes,
        out: &mut Output,
    ) -> usize {
        let (lane, own) = (lanes.lane(0), &mut self.current.items[item]);
        let is_statement = matches!(kind, ADDED | DONE);
        let was_call = own.is_call;
        own.note(kind, event);
        own.is_call |= lane.new_calls() > 0
            || own.value["type"].text() == "function_call"
            || kind.contains("function_call_arguments")
            || kind.contains("custom_tool_call_input");
        let kept = if is_statement { event.bytes().len() } else { 0 };
        if own.is_call {
            self.current.is_blocked = true;
            if !was_call {
                self.current.queue.push((Some(item), Vec::new()));
            }
            return kept;
        }
        self.current.is_blocked = self.current.is_blocked
            || lane.has_unshown_text()
            || (lane.holds_text() && own.has_unshown_text());
        let is_due = match own.value["type"].text() {
            "reasoning" => kind.ends_with(".delta") || (own.client_index.is_some() && !is_statement),
            "message" => kind.ends_with(".delta") || own.client_index.is_some(),
            _ => true,
        };
        kept + self.forward(Some(item), event.bytes(), is_due, out)
    }

    /// Writes a queued event of an item whose text has been settled.
    fn replay(&mut self, item: usize, json: &[u8], out: &mut Output) {
        for event in self.current.items[item].settled_events(json) {
            self.write(Some(item), &event, out);
        }
    }

    fn write_call(&mut self, call: &Value, out: &mut Output) {
        let index = self.next_index();
        for event in call_events(call) {
            self.write_at(Some(index), event.to_string().as_bytes(), out);
        }
    }

    /// Gives each text part the text that it is to end with. `replacement` takes the place of all that was held.
    fn settle_text(&mut self, replacement: Option<&str>) {
        let mut replacement = replacement;
        for part in self.current.items.iter_mut().rev().flat_map(|item| item.parts.values_mut().rev()) {
            if let Some(text) = replacement {
                part.replace_unshown(text);
                replacement = Some("");
            }
        }
    }

    /// The response that ends the stream.
    fn final_response(&mut self, handover: &Handover, earlier: &Value) -> Value {
        let mut response = self.as_whole(0, "");
        Responses.rewrite(&mut response, handover);
        usage::add_to(Api::OpenAiResponses, &mut response, earlier);
        for item in response.existing("output").into_iter().flat_map(Members::list) {
            self.earlier_ids.make_distinct(item);
        }
        let Some(shown_id) = self.id.clone().filter(|_| self.is_continued) else { return response };
        let true_id = std::mem::replace(response.member("id"), shown_id);
        if response["store"].as_bool() == Some(true) && true_id != response["id"] {
            let calls = response.member("output").list().iter_mut();
            let is_clients = |item: &Value| {
                is_call(Api::OpenAiResponses, item) && !handover.answered_ids.contains(item["call_id"].text())
            };
            for call in calls.filter(|item| is_clients(item)) {
                call.member("call_id").append(&[IN_RESPONSE, true_id.text()].concat());
            }
        }
        response
    }
}

impl StreamWriter for ItemWriter {
    fn event(&mut self, event: &Span, lanes: &mut Lanes, out: &mut Output) -> usize {
        let kind = event["type"].as_str().unwrap_or_default();
        match kind.strip_prefix("response.") {
            Some("completed" | "incomplete" | "failed" | "cancelled") => {
                self.current.closing = event.bytes().to_vec();
                return event.bytes().len();
            }
            Some("created" | "queued" | "in_progress") if self.is_continued => return 0,
            Some("created" | "queued" | "in_progress") => {
                // A snapshot of the output so far could hold a call.
                let mut snapshot = None;
                if event["response"]["output"].as_array().is_some_and(|items| !items.is_empty()) {
                    snapshot = Some(event.edited(vec![event["response"]["output"].replacing("[]")]));
                }
                return self.forward(None, snapshot.as_deref().unwrap_or(event.bytes()), false, out);
            }
            _ => {}
        }
        let known_items = self.current.items.len();
        let kept = match self.current.item_of(event, &kind) {
            Some(item) if kind == TEXT_DELTA => self.text_delta(item, event, lanes, out),
            Some(item) => self.item_event(item, &kind, event, lanes, out),
            None if event.has("response") => 0,
            None => {
                self.forward(None, event.bytes(), self.id.is_some() && self.current.queue.is_empty(), out)
            }
        };
        kept + (self.current.items.len() - known_items) * (ITEM_BYTES + event.bytes().len())
    }

    fn as_whole(&self, _: usize, _: &str) -> Value {
        let mut response = lossy_json(&self.current.closing).take_member("response");
        // Some servers give the items only as they come, and others leave the calls out at the end.
        let stated = self.current.items.iter().filter(|item| item.value.as_object().is_some());
        let count_calls =
            |items: &[Value]| items.iter().filter(|item| is_call(Api::OpenAiResponses, *item)).count();
        let streamed: Vec<_> = stated.map(|item| item.value.clone()).collect();
        let output = response["output"].items();
        if output.is_empty() || count_calls(output) < count_calls(&streamed) {
            response.set("output", streamed);
        }
        response
    }

    fn release(&mut self, handovers: &[Handover], earlier: &Value, out: &mut Output) {
        let Some(handover) = handovers.first() else { return };
        let mut response = self.final_response(handover, earlier);
        // An item of the provider's own may have been held too, while it looked like a call.
        let identity = |item: &Value| (item["type"].clone(), item["call_id"].clone());
        let held = self.current.items.iter().filter(|item| item.is_call && !item.value["call_id"].is_null());
        let held: HashSet<_> = held.map(|item| identity(&item.value)).collect();
        let is_held = |item: &&Value| is_call(Api::OpenAiResponses, *item) || held.contains(&identity(item));
        let mut calls = response["output"].items().iter().filter(is_held);

        self.settle_text(handover.text.as_ref().map(|_| handover.unshown.as_str()));
        for (item, json) in std::mem::take(&mut self.current.queue) {
            match item.map(|item| (item, &self.current.items[item])) {
                None => self.write(None, &json, out),
                Some((_, own)) if own.is_call => {
                    if let Some(call) = json.is_empty().then(|| calls.next()).flatten() {
                        self.write_call(call, out);
                    }
                }
                Some((_, own)) if own.is_emptied() => {}
                Some((item, _)) => self.replay(item, &json, out),
            }
        }
        for call in calls {
            self.write_call(call, out);
        }
        if !self.current.closing.is_empty() {
            let mut closing = lossy_json(&self.current.closing);
            response.member("output").list().splice(..0, std::mem::take(&mut self.earlier_items));
            if handover.is_cut_off() && closing["type"].text() == "response.completed" {
                closing.set("type", "response.incomplete");
            }
            closing.set("response", response);
            self.write(None, closing.to_string().as_bytes(), out);
        }
    }

    fn start_over(&mut self, out: &mut Output) {
        self.settle_text(Some(""));
        for (item, json) in std::mem::take(&mut self.current.queue) {
            let is_open = |&item: &usize| {
                self.current.items[item].client_index.is_some() && !self.current.items[item].is_call
            };
            if let Some(item) = item.filter(is_open) {
                self.replay(item, &json, out);
            }
        }
        let seen = self.current.items.iter().filter(|item| item.client_index.is_some() && !item.is_call);
        let mut seen: Vec<_> = seen.filter_map(Item::settled_value).collect();
        self.earlier_ids.add_try(&mut seen);
        self.earlier_items.extend(seen);
        drop_trailing_reasoning(&mut self.earlier_items);
        (self.is_continued, self.current) = (self.id.is_some(), CurrentTry::default());
    }

    fn fail(&mut self, error: Value, out: &mut Output) {
        for (item, json) in std::mem::take(&mut self.current.queue) {
            if item.is_none() {
                self.write(None, &json, out);
            }
        }
        // The API has the members of an error in the event itself. OpenAI's SDKs raise it only under `error`.
        let mut event = object! { "type" => "error", "param" => Value::Null };
        let members = picked(error.get("error").unwrap_or(&error), &["code", "message", "param"]);
        event.overlay(&members);
        event.set("error", members);
        event.overlay(&error);
        self.write(None, event.to_string().as_bytes(), out);
    }
}
