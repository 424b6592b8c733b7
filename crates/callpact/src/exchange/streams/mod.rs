//! The client's stream, which may carry several tries.
//!
//! Every event from upstream is first given to the readers of [`reply`](crate::reply), which alone say what is
//! a call and what is text. The API's writer then passes on at once what can never be taken back, which is text
//! and reasoning, and keeps the rest. When the turn has been judged, the writer either releases it, by writing
//! the accepted calls and the closing events, or starts over, so that the next try continues the same message.
//!
//! Events are written from what was read, and never copied unread, so the client cannot find a call in bytes
//! that the readers understood in another way.

mod anthropic;
mod chunks;
mod framing;
mod lanes;
mod responses;

pub(super) use framing::Framing;

use super::handover::Handover;
use super::tries::{Choice, ProvisionalTry, misshapen};
use super::values::{DEPTH, Members, lossy};
use super::{Failure, apis};
use crate::check::{Code, Error, Quotes};
use crate::json::{Path, Span, Value};
use crate::reply::Growing;
use crate::reply::{CLOSED_KEYS, ReadOptions, Toolset};
use crate::wire::Api;
use crate::{Limits, Refusal};
use framing::{Ending, Output, Piece, Splitter};
use lanes::Lanes;

/// What one API's stream becomes on its way to the client.
trait StreamWriter: Send + Sync {
    /// Takes an event that `lanes` have just read, and gives how many bytes of it were kept.
    fn event(&mut self, event: &Span, lanes: &mut Lanes, out: &mut Output) -> usize;

    /// This try as a whole response that has the choice `index`, whose `text` the reader has gathered.
    fn as_whole(&self, index: usize, text: &str) -> Value;

    /// Writes what was held of a turn that is handed on, with the usage of the `earlier` tries added.
    fn release(&mut self, handovers: &[Handover], earlier: &Value, out: &mut Output);

    /// Closes what the client has seen of a refused try, and forgets the rest.
    fn start_over(&mut self, out: &mut Output);

    /// Writes the `error` that ends the stream.
    fn fail(&mut self, error: Value, out: &mut Output);
}

pub(super) struct ClientStream {
    api: Api,
    limits: Limits,
    splitter: Splitter,
    lanes: Lanes,
    writer: Box<dyn StreamWriter>,
    out: Output,
    current: CurrentTry,
}

#[derive(Default)]
struct CurrentTry {
    /// How many bytes the writer has kept.
    kept: usize,
    /// Why no more of it is read.
    fault: Option<Refusal>,
    /// The upstream's own error, which the client gets in place of ours.
    upstream_error: Option<Value>,
    has_said_done: bool,
}

impl ClientStream {
    pub(super) fn new(api: Api, framing: Framing, tools: Toolset, options: ReadOptions) -> Self {
        let writer: Box<dyn StreamWriter> = match api {
            Api::Anthropic => Box::<anthropic::BlockWriter>::default(),
            Api::OpenAiResponses => Box::<responses::ItemWriter>::default(),
            _ => Box::new(chunks::ChunkWriter::new(api)),
        };
        Self {
            api,
            limits: tools.limits(),
            splitter: Splitter::new(framing),
            lanes: Lanes::new(api, tools, options),
            writer,
            out: Output::new(api, framing),
            current: CurrentTry::default(),
        }
    }

    pub(super) fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        if !self.has_failed() {
            let mut splitter = self.splitter.take();
            splitter.push(chunk, |piece| self.read(piece));
            match self.limits.admit(splitter.waiting()) {
                Ok(()) => self.splitter = splitter,
                Err(fault) => self.current.fault = Some(fault),
            }
        }
        self.out.take()
    }

    fn read(&mut self, piece: Piece) {
        match piece {
            _ if self.has_failed() => {}
            Piece::Comment(text) => self.out.comment(text),
            Piece::Data(data) if data.trim_ascii() == b"[DONE]" => self.current.has_said_done = true,
            Piece::Data(data) if data.trim_ascii().is_empty() => {}
            Piece::Data(data) => self.current.fault = self.read_event(data).err(),
        }
    }

    fn read_event(&mut self, json: &[u8]) -> Result<(), Refusal> {
        self.limits.admit(json.len())?;
        let event = Span::read_with(json, DEPTH, &CLOSED_KEYS, |_, _| None)?;
        if event.as_object().is_none() || event.has_repeated_key() {
            return Err(misshapen("an event that is an object, and gives each key once", "another value"));
        }
        self.lanes.read(&apis::choice_indices(self.api, &event)?, json)?;
        if event.has("error") || event["type"].is(r#""error""#) {
            self.current.upstream_error = Some(lossy(&event));
            return Ok(());
        }
        self.current.kept += self.writer.event(&event, &mut self.lanes, &mut self.out);
        self.limits.admit(self.current.kept)
    }

    pub(super) fn has_failed(&self) -> bool {
        self.current.fault.is_some() || self.has_upstream_error()
    }

    pub(super) fn has_upstream_error(&self) -> bool {
        self.current.upstream_error.is_some()
    }

    /// Whether the upstream ended the try with `[DONE]`.
    pub(super) fn has_said_done(&self) -> bool {
        self.current.has_said_done
    }

    pub(super) fn keep_alive(&self) -> &'static [u8] {
        self.out.keep_alive()
    }

    /// Whether the try is known to have lost nothing after its stop reason.
    ///
    /// The other APIs have a closing event. Chat and Gemini have only the stop reason, which some servers put in
    /// every chunk, so a mark in the bytes or the orderly end of the body must show that no call was to follow.
    fn is_complete(&self, ending: Ending, is_broken: bool) -> bool {
        let has_closing_event = !matches!(self.api, Api::OpenAiChat | Api::Gemini);
        match ending {
            _ if has_closing_event || self.has_said_done() => true,
            Ending::Closed => true,
            Ending::BetweenEvents => !is_broken,
            Ending::Cut => false,
        }
    }

    /// Reads what is left of the try, and adds each of its choices to `examined`. `is_broken` means that the
    /// connection failed or fell silent before the body's end.
    pub(super) fn examine(&mut self, is_broken: bool, examined: &mut ProvisionalTry) {
        let ending = self.splitter.take().finish(|piece| self.read(piece));
        // The readers themselves refuse a reply that has had no stop reason.
        if !self.has_failed() && self.lanes.is_any_closed() && !self.is_complete(ending, is_broken) {
            let (expected, actual) = ("a complete stream", "one that broke off after a stop reason");
            let error = Error::new(Code::Truncated, Path::root(), expected, actual);
            self.current.fault = Some(error.quoting(Quotes::Nothing).into());
        }
        examined.fault.clone_from(&self.current.fault);
        self.lanes.examine(examined);
    }

    /// How many bytes of the text of the choice `index` the client has seen in this try.
    pub(super) fn shown(&self, index: usize) -> usize {
        self.lanes.shown(index)
    }

    pub(super) fn growing_answer(&mut self) -> Option<Growing<'_>> {
        self.lanes.growing_answer()
    }

    pub(super) fn as_whole(&self, choice: &Choice) -> Value {
        self.writer.as_whole(choice.index, choice.reply.text())
    }

    pub(super) fn release(&mut self, handovers: &[Handover], earlier_usage: &Value) -> Vec<u8> {
        self.writer.release(handovers, earlier_usage, &mut self.out);
        if self.api == Api::OpenAiChat || (self.has_said_done() && self.api == Api::OpenAiResponses) {
            self.out.event("", b"[DONE]");
        }
        self.out.close()
    }

    pub(super) fn start_over(&mut self) -> Vec<u8> {
        self.writer.start_over(&mut self.out);
        self.lanes.start_over();
        self.current = CurrentTry::default();
        self.out.take()
    }

    pub(super) fn fail(&mut self, failure: &Failure) -> Vec<u8> {
        let error =
            self.current.upstream_error.as_ref().and_then(only_error).unwrap_or_else(|| failure.to_json());
        self.writer.fail(error, &mut self.out);
        self.out.close()
    }
}

/// The upstream's error `event` with no member that could hold a call, unless a client would not take it for an
/// error. SDKs pass over one that is empty or `false`.
fn only_error(event: &Value) -> Option<Value> {
    let error = &event["error"];
    let is_stated = !error.text().is_empty() || error.as_object().is_some_and(|members| !members.is_empty());
    let is_kept = |&(key, member): &(&str, &Value)| match key {
        "error" | "callpact" => is_stated,
        _ => member.as_object().is_none() && member.as_array().is_none(),
    };
    let members = event.as_object()?.iter().filter(is_kept).map(|(key, member)| (key, member.clone()));
    (is_stated || event["type"].text() == "error").then(|| Value::Object(members.collect()))
}

impl std::fmt::Debug for ClientStream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ClientStream").field("api", &self.api).finish_non_exhaustive()
    }
}
