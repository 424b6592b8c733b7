//! Streams whose events are pieces of a whole response: Chat's, Gemini's and Ollama's.
//!
//! A chunk with only text or reasoning passes as it is. Any other is split: what may be shown passes now, its
//! calls are kept, and its stop reason and usage wait among the closing chunks.

mod chat;
mod gemini;
mod ollama;

use std::collections::BTreeMap;

use super::StreamWriter;
use super::framing::Output;
use super::lanes::{Lanes, Showable};
use crate::exchange::handover::Handover;
use crate::exchange::values::{Members, lossy, lossy_json, picked};
use crate::exchange::{apis, usage};
use crate::json::{Span, Value};
use crate::object;
use crate::wire::Api;

/// What differs between these APIs. A *choice* here is one choice's part of a chunk.
trait ChunkShape: Sync {
    /// The member of a chunk that identifies its response.
    fn id_key(&self) -> Option<&'static str>;

    fn is_finishing(&self, choice: &Span) -> bool;

    fn has_calls(&self, choice: &Span) -> bool;

    /// Adds to `gathered` what a history needs of `choice`, in which `new_calls` calls started. It gives how
    /// many bytes that took.
    fn gather(&self, choice: &Span, new_calls: usize, gathered: &mut Value) -> usize;

    /// The choice of a whole response that has `gathered` and `text`.
    fn whole(&self, gathered: &Value, text: &str) -> Value;

    /// Removes the calls from `choice`, and the text that must wait. It says whether anything is left to show.
    /// `is_continued` means that the client has seen the start of the message in an earlier try.
    fn keep_showable(&self, choice: &mut Value, text: &Showable, is_continued: bool) -> bool;

    /// Takes the stop reason and what goes with it out of `choice`, and gives that as a choice of its own.
    fn split_off_finish(&self, choice: &mut Value) -> Value;

    /// Hands on the calls of the `whole` choice and the text that was held: in the choices that it gives, or
    /// in the `closing` ones, which follow those.
    fn release(&self, whole: Value, handover: &Handover, closing: Vec<&mut Value>) -> Vec<Value>;
}

pub(super) struct ChunkWriter {
    api: Api,
    shape: &'static dyn ChunkShape,
    /// The id that the client knows the response by.
    id: Option<Value>,
    has_written: bool,
    is_continued: bool,
    current: CurrentTry,
}

#[derive(Default)]
struct CurrentTry {
    /// What has come of each choice, and whether that has finished.
    choices: BTreeMap<usize, (Value, bool)>,
    closing: Vec<Vec<u8>>,
    /// How many of those are known to have nothing left to show.
    split_closing: usize,
    /// The members that every chunk repeats.
    envelope: Value,
    /// The latest counts, where a member of the chunks has them.
    usage: Vec<u8>,
}

impl ChunkWriter {
    pub(super) fn new(api: Api) -> Self {
        let shape: &dyn ChunkShape = match api {
            Api::Gemini => &gemini::Gemini,
            Api::Ollama => &ollama::Ollama,
            _ => &chat::Chat,
        };
        Self { api, shape, id: None, has_written: false, is_continued: false, current: CurrentTry::default() }
    }

    fn choices_key(&self) -> Option<&'static str> {
        apis::shape(self.api).choices_key()
    }

    /// Notes the response's id, its usage, and the members that chunks of our own must repeat.
    fn note_envelope(&mut self, chunk: &Span, has_choices: bool) {
        const REPEATED: [&str; 9] = [
            "id",
            "object",
            "created",
            "created_at",
            "model",
            "service_tier",
            "system_fingerprint",
            "modelVersion",
            "responseId",
        ];
        if has_choices && self.current.envelope.is_null() {
            self.current.envelope = picked(&lossy(chunk), &REPEATED);
            if !self.is_continued {
                self.id = self.shape.id_key().and_then(|key| self.current.envelope.get(key)).cloned();
            }
        }
        if let Some(key) = usage::key(self.api).filter(|key| chunk.has(key)) {
            self.current.usage.clear();
            self.current.usage.extend_from_slice(chunk[key].bytes());
        }
    }

    /// A chunk of our own that has `choices`.
    fn chunk_of(&self, choices: Vec<Value>) -> Value {
        let mut chunk = self.current.envelope.clone();
        match self.choices_key() {
            Some(key) => chunk.set(key, choices),
            None => chunk.overlay(choices.first().unwrap_or(&Value::Null)),
        }
        chunk
    }

    fn write(&mut self, mut chunk: Value, out: &mut Output) {
        if let (Some(key), Some(id), true) = (self.shape.id_key(), &self.id, self.is_continued) {
            chunk.set(key, id.clone());
        }
        out.event("", chunk.to_string().as_bytes());
        self.has_written = true;
    }

    /// Writes what may be shown of `chunk`, and gives the rest of it if it `is_closing`.
    fn split(
        &mut self,
        mut chunk: Value,
        texts: &[Showable],
        is_closing: bool,
        out: &mut Output,
    ) -> Option<Value> {
        let (mut showable, texts) = (Vec::new(), texts.iter().chain(std::iter::repeat(&Showable::AsSent)));
        for ((index, choice), text) in apis::choices_mut(self.api, &mut chunk).into_iter().zip(texts) {
            let rest = is_closing.then(|| self.shape.split_off_finish(choice));
            let mut now = std::mem::replace(choice, rest.unwrap_or_default());
            if self.shape.keep_showable(&mut now, text, self.is_continued) {
                if index > 0 {
                    now.set("index", index);
                }
                showable.push(now);
            }
        }
        match self.choices_key() {
            _ if showable.is_empty() => {}
            Some(key) if !is_closing => {
                chunk.set(key, showable);
                self.write(chunk, out);
                return None;
            }
            _ => self.write(self.chunk_of(showable), out),
        }
        is_closing.then_some(chunk)
    }

    /// Writes the text of the closing chunks that were kept whole, so that no later text passes it. Some servers
    /// give a stop reason in every chunk.
    fn split_closing(&mut self, out: &mut Output) {
        for position in self.current.split_closing..self.current.closing.len() {
            if let Some(rest) = self.split(lossy_json(&self.current.closing[position]), &[], true, out) {
                self.current.closing[position] = rest.to_string().into_bytes();
            }
        }
        self.current.split_closing = self.current.closing.len();
    }

    fn whole_choice(&self, index: usize, text: &str) -> Value {
        let gathered = self.current.choices.get(&index).map_or(&Value::Null, |(gathered, _)| gathered);
        self.shape.whole(gathered, text)
    }
}

impl StreamWriter for ChunkWriter {
    fn event(&mut self, chunk: &Span, lanes: &mut Lanes, out: &mut Output) -> usize {
        let choices = match self.choices_key() {
            Some(key) => chunk[key].as_array().unwrap_or_default(),
            None => std::slice::from_ref(chunk),
        };
        self.note_envelope(chunk, !choices.is_empty());
        let (mut kept, mut texts, mut is_plain, mut turn_has_calls) =
            (0, Vec::new(), !self.is_continued, false);
        let mut is_closing = match choices {
            [] => !self.current.closing.is_empty() || usage::key(self.api).is_some_and(|key| chunk.has(key)),
            _ => false,
        };
        for (position, choice) in choices.iter().enumerate() {
            let index = self.choices_key().and(choice["index"].position().ok().flatten()).unwrap_or(position);
            let (lane, (gathered, has_finished)) =
                (lanes.lane(index), self.current.choices.entry(index).or_default());
            kept += self.shape.gather(choice, lane.new_calls(), gathered);
            *has_finished |= self.shape.is_finishing(choice);
            is_closing |= *has_finished;
            let text = lane.take_showable();
            is_plain &= text == Showable::AsSent && !self.shape.has_calls(choice);
            turn_has_calls |= lane.has_calls() || lane.holds_text();
            texts.push(text);
        }
        // The last words of a turn with calls must not wait, since they would be lost with a refused try.
        let closing = if choices.is_empty() || (is_plain && !(is_closing && turn_has_calls)) {
            if !is_closing && !self.is_continued {
                out.event("", chunk.bytes());
                self.has_written |= !choices.is_empty();
            }
            is_closing.then(|| chunk.bytes().to_vec())
        } else {
            self.split_closing(out);
            self.split(lossy(chunk), &texts, is_closing, out).map(|rest| rest.to_string().into_bytes())
        };
        kept += closing.as_ref().map_or(0, Vec::len);
        self.current.closing.extend(closing);
        kept
    }

    fn as_whole(&self, index: usize, text: &str) -> Value {
        let mut choice = self.whole_choice(index, text);
        choice.set("index", index);
        let mut response = self.chunk_of(vec![choice]);
        match (usage::key(self.api), self.current.closing.last()) {
            (Some(key), _) => response.set(key, lossy_json(&self.current.usage)),
            (None, Some(last)) => response.overlay(&usage::of(self.api, &lossy_json(last))),
            (None, None) => {}
        }
        response
    }

    fn release(&mut self, handovers: &[Handover], earlier: &Value, out: &mut Output) {
        let closing = std::mem::take(&mut self.current.closing);
        let needs_nothing = |it: &Handover| it.is_as_sent && it.calls.is_empty() && it.unshown.is_empty();
        if !self.is_continued && earlier.is_null() && handovers.iter().all(needs_nothing) {
            for chunk in closing {
                out.event("", &chunk);
            }
            return;
        }
        let mut closing: Vec<_> = closing.iter().map(|chunk| lossy_json(chunk)).collect();
        for handover in handovers {
            let mut whole = self.whole_choice(handover.index, "");
            apis::shape(self.api).rewrite(&mut whole, handover);
            let all = closing.iter_mut().flat_map(|chunk| apis::choices_mut(self.api, chunk));
            let own = all.filter(|(index, _)| *index == handover.index).map(|(_, choice)| choice).collect();
            for choice in self.shape.release(whole, handover, own) {
                self.write(self.chunk_of(vec![choice]), out);
            }
        }
        if let Some(last) = closing.last_mut() {
            // The counts may have come only beside a call.
            if let Some(key) = usage::key(self.api).filter(|_| !self.current.usage.is_empty()) {
                last.set(key, lossy_json(&self.current.usage));
            }
            usage::add_to(self.api, last, earlier);
        }
        for chunk in closing {
            self.write(chunk, out);
        }
    }

    fn start_over(&mut self, _: &mut Output) {
        (self.is_continued, self.current) = (self.has_written, CurrentTry::default());
    }

    fn fail(&mut self, error: Value, out: &mut Output) {
        out.event("", error.to_string().as_bytes());
    }
}

/// A choice with only the `index` that `choice` has.
fn with_index_of(choice: &Value) -> Value {
    choice.get("index").map_or_else(|| object! {}, |index| object! { "index" => index.clone() })
}
