//! A provider's response, as it arrives.

use super::part::Part;
use super::partial::{Partial, PartialReader};
use super::sse::Events;
use super::turn::Turn;
use super::{ReadOptions, Reply, Toolset, apis};
use crate::json::utf8;
use crate::{Limits, Refusal};

/// Gathers a provider's events, and gives the [`Reply`] at the end.
///
/// Pushing cannot fail. A fault is kept, and refuses every call: after a lost event, arguments could
/// parse and still be wrong.
#[derive(Clone, Debug)]
pub struct ReplyStream {
    tools: Toolset,
    options: ReadOptions,
    events: Events,
    turn: Turn,
    answer: PartialReader,
}

/// A call that has started. It is for display: see [`Partial`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PartialCall<'a> {
    /// The provider's id for it.
    pub id: Option<&'a str>,
    /// The tool's own name, or the name so far if no tool has it.
    pub name: &'a str,
    /// The arguments so far, as the model writes them, in the wire form if there is a target.
    pub arguments: Option<Partial<'a>>,
}

impl PartialCall<'_> {
    /// `{"id": …, "name": …, "partial": …}`.
    pub fn to_json(&self) -> crate::Value {
        let partial = self.arguments.and_then(|partial| partial.to_json().as_object_mut()?.remove("partial"));
        crate::object! { "id" => self.id, "name" => self.name, "partial" => partial }
    }
}

impl ReplyStream {
    pub(super) fn new(tools: Toolset, options: ReadOptions) -> Self {
        let turn = Turn::new(options.choice);
        Self { tools, options, events: Events::default(), turn, answer: PartialReader::default() }
    }

    /// Takes one whole event as JSON text, as an SDK hands it out.
    pub fn push_event(&mut self, json: &(impl AsRef<[u8]> + ?Sized)) {
        take_events(&mut self.turn, json.as_ref(), self.tools.limits());
    }

    /// Takes the next bytes of an HTTP body of server-sent events, split anywhere.
    pub fn push_sse(&mut self, chunk: &(impl AsRef<[u8]> + ?Sized)) {
        let limits = self.tools.limits();
        self.events.push(chunk.as_ref(), |data| take_events(&mut self.turn, data, limits));
        if let Err(fault) = limits.admit(self.events.waiting()) {
            self.turn.refuse(fault);
            self.events = Events::default();
        }
    }

    /// The model's text so far.
    pub fn text(&self) -> &str {
        &self.turn.text
    }

    /// The object or array in that text so far, for structured output.
    pub fn partial_answer(&mut self) -> Option<Partial<'_>> {
        self.answer.read(self.turn.text.as_bytes(), self.tools.limits().depth)
    }

    /// The calls so far. This reads only the text that is new.
    pub fn partial_calls(&mut self) -> impl ExactSizeIterator<Item = PartialCall<'_>> + DoubleEndedIterator {
        let tools = &self.tools;
        self.turn.calls.iter_mut().map(move |draft| PartialCall {
            id: Some(draft.id.as_str()).filter(|id| !id.is_empty()),
            name: tools.find(&draft.name).map_or(&draft.name, |tool| &tool.name),
            arguments: draft.partial.read(draft.arguments.as_bytes(), tools.limits().depth),
        })
    }

    /// Why the reply will be refused, if that is known already, so that the caller can hang up.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.turn.fault.as_ref()
    }

    /// Ends the stream. Unless the provider's closing event has come, every call is refused.
    pub fn finish(mut self) -> Reply {
        let limits = self.tools.limits();
        self.events.finish(|data| take_events(&mut self.turn, data, limits));
        Reply::new(self.turn, &self.tools, &self.options)
    }
}

/// Reading goes on after a fault, so that later calls are listed among the refused.
fn take_events(turn: &mut Turn, json: &[u8], limits: Limits) {
    let read = limits.admit(json.len().max(turn.bytes)).and_then(|()| {
        let text = utf8(json)?;
        if text.trim() != "[DONE]" {
            Part::sequence(text).try_for_each(|event| apis::read_event(turn, &event?))?;
        }
        limits.admit(turn.bytes)
    });
    read.unwrap_or_else(|fault| turn.refuse(fault));
}
