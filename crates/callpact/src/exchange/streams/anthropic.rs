//! Anthropic's stream of content blocks.
//!
//! Blocks keep their order, because signed thinking must go back as it came. So once a call has started, or
//! text is being held, every later block waits in a queue too. The client's blocks are numbered as they are
//! written, across all tries.

use hashbrown::HashMap;

use super::StreamWriter;
use super::framing::Output;
use super::lanes::{Lanes, Showable};
use crate::exchange::apis::ApiShape;
use crate::exchange::apis::anthropic::{Anthropic, is_text, rewrite_stop_reason};
use crate::exchange::handover::Handover;
use crate::exchange::usage;
use crate::exchange::values::{Edits, Members, lossy, lossy_json, object_in, picked};
use crate::json::{Span, Value};
use crate::object;
use crate::reply::is_call;
use crate::wire::Api;

const START: &str = "content_block_start";
const DELTA: &str = "content_block_delta";
const STOP: &str = "content_block_stop";

#[derive(Default)]
pub(super) struct BlockWriter {
    has_started: bool,
    /// How many blocks the client has seen.
    written: usize,
    current: CurrentTry,
}

#[derive(Default)]
struct CurrentTry {
    /// The message of `message_start`, with what `message_delta` adds.
    message: Value,
    blocks: Vec<Block>,
    /// The place in `blocks` of each of the upstream's indices.
    by_index: HashMap<usize, usize>,
    /// The events that wait, each with its block. A call is there only as its start.
    queue: Vec<(usize, &'static str, Vec<u8>)>,
    /// Whether nothing more can pass until the turn has ended.
    is_blocked: bool,
    /// The `message_delta` and the `message_stop`.
    closing: [Option<Vec<u8>>; 2],
}

#[derive(Default)]
struct Block {
    /// The block as a whole message would have it. A call lacks its input.
    value: Value,
    /// The input so far of a tool that the provider runs.
    partial_json: String,
    /// How many bytes of its text the client has seen.
    shown: usize,
    client_index: Option<usize>,
    has_stopped: bool,
    /// Whether the provider has left it out of the message.
    is_withdrawn: bool,
}

impl Block {
    fn is_call(&self) -> bool {
        is_call(Api::Anthropic, &self.value)
    }

    fn add(&mut self, delta: &Span) {
        for key in ["text", "thinking", "content"] {
            if let Some(text) = delta[key].as_str() {
                self.value.member(key).append(&text);
            }
        }
        if delta.has("signature") {
            self.value.set("signature", lossy(&delta["signature"]));
        }
        if delta.has("citation") {
            self.value.member("citations").list().push(lossy(&delta["citation"]));
        }
        self.partial_json.push_str(&delta["partial_json"].as_str().unwrap_or_default());
    }
}

fn event(kind: &str, member: Option<(&str, Value)>) -> Vec<u8> {
    let mut event = object! { "type" => kind, "index" => 0 };
    if let Some((key, value)) = member {
        event.set(key, value);
    }
    event.to_string().into_bytes()
}

fn text_delta(text: &str) -> Vec<u8> {
    event(DELTA, Some(("delta", object! { "type" => "text_delta", "text" => text })))
}

fn write_at(index: usize, kind: &str, json: &[u8], out: &mut Output) {
    let Ok(event) = Span::read(json, 1) else { return };
    let mut edits = Edits::default();
    edits.set(&event, "index", &index.to_string());
    if edits.0.is_empty() { out.event(kind, json) } else { out.event(kind, &event.edited(edits.0)) }
}

impl BlockWriter {
    fn next_index(&mut self) -> usize {
        self.written += 1;
        self.written - 1
    }

    fn write(&mut self, block: usize, kind: &str, json: &[u8], out: &mut Output) {
        let index = self.current.blocks[block].client_index.unwrap_or_else(|| self.next_index());
        self.current.blocks[block].client_index = Some(index);
        write_at(index, kind, json, out);
    }

    /// Writes an event now, after those that waited for it, or else queues it. It gives the bytes kept.
    fn forward(
        &mut self,
        block: usize,
        kind: &'static str,
        json: &[u8],
        out: &mut Output,
        is_due: bool,
    ) -> usize {
        if self.current.is_blocked || !is_due {
            self.current.queue.push((block, kind, json.to_vec()));
            return json.len();
        }
        for (block, kind, json) in std::mem::take(&mut self.current.queue) {
            self.write(block, kind, &json, out);
        }
        self.write(block, kind, json, out);
        0
    }

    /// Adds a block. `json` is the event that starts it, unless one must be made.
    fn start(&mut self, value: Value, json: Option<&[u8]>, holds_text: bool, out: &mut Output) -> usize {
        let mut block = Block { value, ..Block::default() };
        let has_text = is_text(&block.value) && !block.value["text"].text().is_empty();
        self.current.is_blocked |= block.is_call() || has_text;
        // A text block that turns out to be empty, or a refused answer, must never have started.
        let is_due = !(is_text(&block.value) && holds_text);
        let made;
        let json = match json.filter(|_| !has_text) {
            Some(json) => json,
            None => {
                let mut empty = block.value.clone();
                if has_text {
                    empty.set("text", "");
                }
                made = event(START, Some(("content_block", empty)));
                &made
            }
        };
        block.has_stopped = block.is_call();
        self.current.blocks.push(block);
        self.forward(self.current.blocks.len() - 1, START, json, out, is_due)
    }

    fn start_message(&mut self, event: &Span, out: &mut Output) {
        self.current.message = lossy(&event["message"]);
        // Code that the provider runs gives its calls here, in a message that is whole already.
        let blocks = std::mem::take(self.current.message.member("content").list());
        if !std::mem::replace(&mut self.has_started, true) {
            let mut empty = self.current.message.clone();
            empty.set("stop_reason", Value::Null);
            match blocks.is_empty() {
                true => out.event("message_start", event.bytes()),
                false => out.value(&object! { "type" => "message_start", "message" => empty }),
            }
        }
        for value in blocks {
            self.current.is_blocked = true;
            self.start(value, None, true, out);
        }
    }

    fn delta(&mut self, block: usize, event: &Span, lanes: &mut Lanes, out: &mut Output) -> usize {
        let (delta, own) = (&event["delta"], &mut self.current.blocks[block]);
        own.add(delta);
        let Some(text) = delta["text"].as_str().filter(|_| is_text(&own.value)) else {
            let is_due = own.client_index.is_some();
            return delta.bytes().len() + self.forward(block, DELTA, event.bytes(), out, is_due);
        };
        if self.current.is_blocked {
            return text.len();
        }
        match lanes.lane(0).take_showable() {
            Showable::AsSent if text.is_empty() && own.client_index.is_none() => {}
            Showable::AsSent => {
                own.shown += text.len();
                self.forward(block, DELTA, event.bytes(), out, true);
            }
            Showable::Instead(part) if part.is_empty() => {}
            Showable::Instead(part) => {
                own.shown += part.len();
                self.forward(block, DELTA, &text_delta(&part), out, true);
            }
        }
        text.len()
    }

    /// The queue, with a stop for each block that the upstream left open.
    fn take_queue(&mut self) -> Vec<(usize, &'static str, Vec<u8>)> {
        let mut queue = std::mem::take(&mut self.current.queue);
        let open = self.current.blocks.iter().enumerate().filter(|(_, block)| !block.has_stopped);
        queue.extend(open.map(|(block, _)| (block, STOP, event(STOP, None))));
        queue.sort_by_key(|&(block, ..)| block);
        queue
    }

    fn write_call(&mut self, mut call: Value, out: &mut Output) {
        let index = self.next_index();
        let input = std::mem::replace(call.member("input"), object! {});
        let delta = object! { "type" => "input_json_delta", "partial_json" => input.to_string() };
        write_at(index, START, &event(START, Some(("content_block", call))), out);
        write_at(index, DELTA, &event(DELTA, Some(("delta", delta))), out);
        write_at(index, STOP, &event(STOP, None), out);
    }

    fn write_closing(&mut self, handover: &Handover, earlier: &Value, out: &mut Output) {
        let [delta, stop] = std::mem::take(&mut self.current.closing);
        match delta {
            Some(delta) if earlier.is_null() && !handover.has_recovered_call() && !handover.is_cut_off() => {
                out.event("message_delta", &delta)
            }
            delta => {
                let message = &self.current.message;
                let mut event = delta.map_or_else(
                    || {
                        let delta = picked(message, &["stop_reason", "stop_sequence", "container"]);
                        object! { "type" => "message_delta", "delta" => delta }
                    },
                    |delta| lossy_json(&delta),
                );
                rewrite_stop_reason(event.member("delta"), handover);
                // These counts take the place of those that the first try's `message_start` gave.
                if !earlier.is_null() || event["usage"].is_null() {
                    event.set("usage", message["usage"].clone());
                }
                usage::add_to(Api::Anthropic, &mut event, earlier);
                out.value(&event);
            }
        }
        out.event("message_stop", stop.as_deref().unwrap_or(br#"{"type":"message_stop"}"#));
    }
}

impl StreamWriter for BlockWriter {
    fn event(&mut self, event: &Span, lanes: &mut Lanes, out: &mut Output) -> usize {
        let (kind, json) = (event["type"].as_str().unwrap_or_default(), event.bytes());
        let index = event["index"].position().ok().flatten().unwrap_or(0);
        let (lane, known) = (lanes.lane(0), self.current.by_index.get(&index).copied());
        let is_text_delta = kind == DELTA && event["delta"].has("text");
        self.current.is_blocked |= lane.has_unshown_text() && !is_text_delta && kind != "ping";
        match (&*kind, known.filter(|&block| !self.current.blocks[block].is_call())) {
            ("message_start", _) => self.start_message(event, out),
            (START, _) => {
                self.current.by_index.insert(index, self.current.blocks.len());
                self.start(lossy(&event["content_block"]), Some(json), lane.holds_text(), out);
            }
            (DELTA, Some(block)) => return self.delta(block, event, lanes, out),
            (DELTA, None) if is_text_delta && known.is_none() => {
                self.current.by_index.insert(index, self.current.blocks.len());
                self.start(object! { "type" => "text", "text" => "" }, None, lane.holds_text(), out);
                self.delta(self.current.blocks.len() - 1, event, lanes, out);
            }
            (DELTA, None) => return 0,
            (STOP, _) => {
                let Some(block) = known else { return 0 };
                let own = &mut self.current.blocks[block];
                own.is_withdrawn = event["incomplete"].is("true");
                if !std::mem::replace(&mut own.has_stopped, true) {
                    let is_due = own.client_index.is_some();
                    self.forward(block, STOP, json, out, is_due);
                }
            }
            ("message_delta", _) => {
                self.current.message.overlay(&lossy(&event["delta"]));
                self.current.message.member("usage").overlay(&lossy(&event["usage"]));
                self.current.closing[0] = Some(json.to_vec());
            }
            ("message_stop", _) => self.current.closing[1] = Some(json.to_vec()),
            _ => {
                out.event(&kind, json);
                return 0;
            }
        }
        json.len()
    }

    fn as_whole(&self, _: usize, _: &str) -> Value {
        let whole = |block: &Block| {
            let mut value = block.value.clone();
            if let Some(input) = object_in(&block.partial_json) {
                value.set("input", input);
            }
            value
        };
        let blocks = self.current.blocks.iter().filter(|block| !block.is_withdrawn);
        let mut message = self.current.message.clone();
        message.set("content", blocks.map(whole).collect::<Value>());
        message
    }

    fn release(&mut self, handovers: &[Handover], earlier: &Value, out: &mut Output) {
        let Some(handover) = handovers.first() else { return };
        let mut message = self.as_whole(0, "");
        Anthropic.rewrite(&mut message, handover);
        let mut calls =
            message["content"].items().iter().filter(|&block| is_call(Api::Anthropic, block)).cloned();
        let last_text = self.current.blocks.iter().rposition(|block| is_text(&block.value));
        for (block, kind, json) in self.take_queue() {
            let own = &self.current.blocks[block];
            if own.is_call() {
                if let Some(call) = calls.next() {
                    self.write_call(call, out);
                }
                continue;
            }
            let rest = match &handover.text {
                _ if !is_text(&own.value) => "",
                None => own.value["text"].text().get(own.shown..).unwrap_or_default(),
                Some(_) if Some(block) == last_text => &handover.unshown,
                Some(_) => "",
            };
            if is_text(&own.value) && rest.is_empty() && own.client_index.is_none() {
                continue;
            }
            if kind == STOP && !rest.is_empty() {
                self.write(block, DELTA, &text_delta(rest), out);
            }
            self.write(block, kind, &json, out);
        }
        for call in calls {
            self.write_call(call, out);
        }
        self.write_closing(handover, earlier, out);
    }

    fn start_over(&mut self, out: &mut Output) {
        for (block, kind, json) in self.take_queue() {
            if self.current.blocks[block].client_index.is_some() {
                self.write(block, kind, &json, out);
            }
        }
        self.current = CurrentTry::default();
    }

    fn fail(&mut self, error: Value, out: &mut Output) {
        out.event("error", error.to_string().as_bytes());
    }
}
