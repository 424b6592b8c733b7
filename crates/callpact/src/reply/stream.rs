//! A provider's response, as it arrives.

use super::envelope::envelopes;
use super::partial::Partial;
use super::raw_call::RawCall;
use super::sse::Events;
use super::template::{Appended, DeltaTemplate};
use super::turn::Turn;
use super::{Growing, PartialChange, ProvisionalReply, ReadOptions, Reply, Toolset, apis};
use crate::guard::HostCheck;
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
    template: Option<DeltaTemplate>,
    turn: Turn,
    /// The id, the namespace and the name of each call, as a host was last told of them.
    shown_calls: Vec<[String; 3]>,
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

/// What is new in a call that has started. Its id and name are those of a [`PartialCall`].
#[derive(Debug)]
#[doc(hidden)]
pub struct ChangedCall<'a> {
    pub position: usize,
    pub id: Option<&'a str>,
    pub name: &'a str,
    pub changes: Vec<PartialChange>,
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
        let turn = Turn::new(&tools, &options);
        Self { tools, options, events: Events::default(), template: None, turn, shown_calls: Vec::new() }
    }

    /// Takes one whole event as JSON text, as an SDK hands it out.
    pub fn push_event(&mut self, json: &(impl AsRef<[u8]> + ?Sized)) {
        take_events(&mut self.turn, &mut self.template, json.as_ref(), self.tools.limits());
    }

    /// Takes the next bytes of an HTTP body of server-sent events, or of JSON Lines as Ollama sends,
    /// split anywhere.
    pub fn push_sse(&mut self, chunk: &(impl AsRef<[u8]> + ?Sized)) {
        let limits = self.tools.limits();
        self.events
            .push(chunk.as_ref(), |data| take_events(&mut self.turn, &mut self.template, data, limits));
        if let Err(fault) = limits.admit(self.events.waiting()) {
            self.turn.refuse(fault);
            self.events = Events::default();
        }
    }

    /// The model's text so far.
    pub fn text(&self) -> &str {
        &self.turn.text
    }

    /// What has been added to [`text`](Self::text) since this was last called, and whether that is all of it, as it
    /// is at first and after the provider has taken text back.
    #[doc(hidden)]
    pub fn take_new_text(&mut self) -> (&str, bool) {
        let start = std::mem::replace(&mut self.turn.text_shown, self.turn.text.len());
        (&self.turn.text[start..], start == 0)
    }

    /// How many calls have started.
    pub(crate) fn call_count(&self) -> usize {
        self.turn.calls.len()
    }

    /// The object or array in that text so far, for structured output.
    pub fn partial_answer(&mut self) -> Option<Partial<'_>> {
        self.turn.partial_answer.read(self.turn.text.as_bytes(), self.tools.limits().depth)
    }

    /// The same, for a watcher of its own.
    pub(crate) fn growing_answer(&mut self) -> Option<Growing<'_>> {
        self.partial_answer()?;
        self.turn.partial_answer.growing(self.turn.closed)
    }

    /// What has changed in [`partial_answer`](Self::partial_answer) since this was last called, for a host that
    /// copies what a change alters. Changes to a very long value may wait for a later call.
    #[doc(hidden)]
    pub fn take_answer_changes(&mut self) -> Vec<PartialChange> {
        self.partial_answer();
        self.turn.partial_answer.take_changes(self.turn.closed)
    }

    /// The same for [`partial_calls`](Self::partial_calls): how many there are, and those that have changed.
    #[doc(hidden)]
    pub fn take_call_changes(&mut self) -> (usize, Vec<ChangedCall<'_>>) {
        let mut changed = Vec::new();
        self.shown_calls.resize_with(self.turn.calls.len(), Default::default);
        for (position, (raw, shown)) in self.turn.calls.iter_mut().zip(&mut self.shown_calls).enumerate() {
            raw.partial.read(raw.arguments.as_bytes(), self.tools.limits().depth);
            let changes = raw.partial.take_changes(self.turn.closed);
            let labels = [&raw.id, &raw.namespace, &raw.name];
            let is_relabelled = shown.each_ref() != labels;
            if is_relabelled {
                *shown = labels.map(String::clone);
            }
            if is_relabelled || !changes.is_empty() {
                let (id, name) = id_and_name(&self.tools, raw);
                changed.push(ChangedCall { position, id, name, changes });
            }
        }
        (self.shown_calls.len(), changed)
    }

    /// Whether the provider's closing event has come.
    pub(crate) fn is_closed(&self) -> bool {
        self.turn.closed
    }

    /// The calls so far. This reads only the text that is new.
    pub fn partial_calls(&mut self) -> impl ExactSizeIterator<Item = PartialCall<'_>> + DoubleEndedIterator {
        let tools = &self.tools;
        self.turn.calls.iter_mut().map(move |raw| {
            raw.partial.read(raw.arguments.as_bytes(), tools.limits().depth);
            let (id, name) = id_and_name(tools, raw);
            PartialCall { id, name, arguments: raw.partial.value() }
        })
    }

    /// Why the reply will be refused, if that is known already, so that the caller can hang up.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.turn.fault.as_ref()
    }

    /// Ends the stream. Unless the provider's closing event has come, every call is refused.
    pub fn finish(self) -> Reply {
        self.examine().conclude(|_, _| HostCheck::Passed)
    }

    /// The first half of [`finish`](Self::finish), for a host that has checks of its own.
    pub fn examine(mut self) -> ProvisionalReply {
        let limits = self.tools.limits();
        self.events.finish(|data| {
            // Half an event is better reported as the missing end of the stream.
            let is_whole = utf8(data).is_ok_and(|text| envelopes(text).all(|event| event.is_ok()));
            if is_whole || self.turn.closed {
                take_events(&mut self.turn, &mut self.template, data, limits);
            }
        });
        ProvisionalReply::new(self.turn.ended(&self.tools, &self.options), &self.tools, &self.options)
    }
}

/// The id and the name under which a call that has started is shown.
fn id_and_name<'a>(tools: &'a Toolset, raw: &'a RawCall) -> (Option<&'a str>, &'a str) {
    let name = tools
        .tool_called(Some(&*raw.namespace).filter(|it| !it.is_empty()), &raw.name)
        .filter(|tool| tool.offer().unchecked.is_none() || tool.namespace().is_none())
        .map_or(raw.name.as_str(), |tool| tool.name());
    (Some(raw.id.as_str()).filter(|id| !id.is_empty()), name)
}

/// Reading goes on after a fault, so that later calls are listed among the refused.
fn take_events(turn: &mut Turn, template: &mut Option<DeltaTemplate>, json: &[u8], limits: Limits) {
    let read = limits.admit(json.len().max(turn.bytes)).and_then(|()| {
        if let Some((call, fragment)) = template.as_mut().and_then(|template| template.fragment(json)) {
            turn.extend(call, Ok(fragment.into()));
        } else if json.trim_ascii() != b"[DONE]" {
            let text = utf8(json)?;
            for (position, event) in envelopes(text).enumerate() {
                let (event, before) = (event?, turn.bytes);
                turn.appended = None;
                apis::read_event(turn, &event)?;
                let only_appended =
                    |it: &Appended| position == 0 && !turn.closed && turn.bytes == before + it.bytes;
                *template =
                    turn.appended.filter(only_appended).and_then(|it| DeltaTemplate::of(text, &event, it));
            }
        }
        limits.admit(turn.bytes)
    });
    if let Err(fault) = read {
        *template = None;
        turn.refuse(fault);
    }
}

crate::serialize_as_json!(PartialCall<'_>);
