//! A model's whole reply.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Deref;

use super::call::{joined, user_text};
use super::envelope::misshapen;
use super::raw_call::{RawCall, refuse_lost_arguments, separate_ids};
use super::reasoning::Reasoning;
use super::turn::Turn;
use super::written::{self, TextReading, Written};
use super::{Call, ReadOptions, Toolset, Usage, lost};
use crate::check::{Code, Error, quoted};
use crate::guard::{Guard, HostCheck, Provisional, Sent};
use crate::json::{Path, Value};
use crate::wire::Api;
use crate::{Level, Refusal, object};

/// What a model answered: its text, and every call that it made.
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply {
    api: Option<Api>,
    calls: Vec<Call>,
    text: String,
    reasoning: Reasoning,
    usage: Usage,
    stop: Option<String>,
    model: Option<String>,
    refusal: Option<Refusal>,
    /// Whether it is refused for a call that the model could make again.
    has_lost_call: bool,
    calls_left_in_text: usize,
    /// The text without the calls that were recovered from it, if any were.
    remaining_text: Option<String>,
    /// Whether a call is written so that its API's SDKs would read it in another way than it was judged.
    pub(crate) has_irregular_call: bool,
    /// The ids of the calls that the provider has run itself, though they look like the client's.
    pub(crate) answered_ids: HashSet<String>,
}

/// A reply whose calls wait for the host's own checks, as a [`Provisional`](crate::guard::Provisional) does.
#[derive(Clone, Debug)]
#[must_use = "calls are recorded only when they are concluded"]
pub struct ProvisionalReply {
    reply: Reply,
    guard: Guard,
}

impl Deref for ProvisionalReply {
    type Target = Reply;

    fn deref(&self) -> &Reply {
        &self.reply
    }
}

impl Reply {
    /// A reply that has no calls yet, with the provider's calls and those in the text.
    pub(super) fn unexamined(
        mut turn: Turn,
        tools: &Toolset,
        options: &ReadOptions,
    ) -> (Self, Vec<RawCall>, TextReading) {
        let can_call = options.text_calls || tools.tools().len() > 0;
        let mut written = if can_call { written::read(&turn.text, tools) } else { TextReading::default() };
        if !options.text_calls {
            // An object that names no tool may be the answer.
            written.calls.retain(|it| it.is_marked || tools.tool_called(None, &it.call.name).is_some());
        }
        let mut refusal = fault_of(&mut turn, options);
        let mut has_lost_call = refusal.is_some() && turn.stop.as_deref().is_some_and(lost::dropped_call);
        if refusal.is_none() && turn.calls.is_empty() && written.calls.is_empty() {
            refusal = lost::missing_call(&turn, &written, tools);
            has_lost_call = refusal.is_some();
        }
        refuse_lost_arguments(&mut turn.calls);
        separate_ids(&mut turn.calls, turn.api, turn.response_id.as_deref().unwrap_or_default());
        let Turn {
            api, calls, text, reasoning, usage, stop, model, has_irregular_call, answered_ids, ..
        } = turn;
        let reply = Self {
            api,
            calls: Vec::new(),
            text,
            reasoning,
            usage,
            stop,
            model,
            refusal,
            has_lost_call,
            calls_left_in_text: 0,
            remaining_text: None,
            has_irregular_call,
            answered_ids,
        };
        (reply, calls, written)
    }
}

impl ProvisionalReply {
    pub(super) fn new(turn: Turn, tools: &Toolset, options: &ReadOptions) -> Self {
        let (mut reply, calls, written) = Reply::unexamined(turn, tools, options);
        reply.calls = calls.into_iter().map(|call| reply.examine(call, tools, options)).collect();
        match options.text_calls {
            _ if written.calls.is_empty() => {}
            true => reply.recover(written, tools, options),
            false => reply.refuse_for_written(written.calls, tools, options),
        }
        Self { reply, guard: Guard::clone(tools) }
    }

    /// Asks `check` for the host's verdict on each accepted call, with its position, and then records and
    /// reports every call. A host whose checks are asynchronous awaits them first.
    pub fn conclude(self, mut check: impl FnMut(usize, &Call) -> HostCheck) -> Reply {
        let Self { mut reply, guard } = self;
        let conclude = |(position, call): (usize, Call)| {
            let verdict = if call.judged().is_ok() { check(position, &call) } else { HostCheck::Passed };
            Call { judged: guard.conclude(Provisional(call.judged), verdict), ..call }
        };
        reply.calls = std::mem::take(&mut reply.calls).into_iter().enumerate().map(conclude).collect();
        reply
    }
}

impl Reply {
    fn examine(&self, call: RawCall, tools: &Toolset, options: &ReadOptions) -> Call {
        let RawCall { id, sent_id, name, namespace, origin, arguments, repairs, fault, .. } = call;
        let sent = Sent::owned(&name, arguments)
            .in_reply(origin.input())
            .in_namespace(Some(&namespace))
            .after_repairs(repairs);
        let fault = self.refusal.clone().or(fault);
        let sent = self.labelled(sent, fault.clone());
        let Provisional(judged) = tools.examine(sent, Some(&options.parse));
        Call { id, sent_id, api: self.api.unwrap_or(Api::OpenAiChat), origin, fault, judged }
    }

    fn labelled<'a>(&self, sent: Sent<'a>, fault: Option<Refusal>) -> Sent<'a> {
        let sent = sent.stopped(self.stop()).by_model(self.model.as_deref());
        match fault {
            Some(fault) => sent.refused(fault),
            None => sent,
        }
    }

    /// Refuses the reply for the calls in its text, unless they only repeat its own. Some servers leave the
    /// text of a call beside the call.
    fn refuse_for_written(&mut self, written: Vec<Written>, tools: &Toolset, options: &ReadOptions) {
        let accepted: HashSet<_> = self.calls.iter().filter_map(Call::identity).collect();
        let refused: HashSet<_> =
            self.calls.iter().filter(|it| !it.judged().is_ok()).map(Call::name).collect();
        let is_left = |call: &Call| match call.identity() {
            Some(identity) => !accepted.contains(&identity),
            None => !refused.contains(call.name()),
        };
        let calls = written.into_iter().map(|written| self.examine(written.call, tools, options));
        self.calls_left_in_text = calls.filter(is_left).count();
        if self.calls_left_in_text > 0 && self.refusal.is_none() {
            for call in &mut self.calls {
                call.judged.refuse(lost::left_in_text());
            }
            (self.refusal, self.has_lost_call) = (Some(lost::left_in_text()), true);
        }
    }

    /// Adds the calls that the model wrote in its text.
    fn recover(&mut self, written: TextReading, tools: &Toolset, options: &ReadOptions) {
        self.remaining_text = Some(written::without_calls(&self.text, &written.ranges, tools));
        let (has_own_calls, prose) = (!self.calls.is_empty(), written.has_prose);
        // Where in the text each call was first seen. The reply's own have no such place.
        let mut seen: HashMap<_, _> =
            self.calls.iter().filter_map(Call::identity).map(|it| (it, None)).collect();
        for Written { call, is_marked, start, has_remark } in written.calls {
            let mut call = self.examine(call, tools, options);
            // Text that shows a call again does not ask for it twice. A second pair of marks does, and so does
            // a second item of one list.
            let is_repeat =
                call.identity().is_some_and(|it| *seen.entry(it).or_insert(Some(start)) != Some(start));
            if is_repeat && (has_own_calls || !is_marked) {
                continue;
            }
            let is_destructive =
                options.parse.destructive || call.judged().level() == Some(Level::Destructive);
            let is_action = !options.parse.read_only && call.judged().level() == Some(Level::Action);
            if has_own_calls || (prose && is_destructive) || (has_remark && is_action) {
                let actual =
                    if has_own_calls { "text beside other tool calls" } else { "written inside prose" };
                call.judged
                    .refuse(Error::new(Code::Prose, Path::root(), "made as a tool call", actual).into());
            }
            self.calls.push(call);
        }
    }

    /// The calls, in order, each parsed or refused.
    ///
    /// A reply that was cut off, filtered or unreadable has all its calls refused. If it has none to
    /// show, this is an error, so that a lost call cannot pass for an answer with no calls.
    pub fn calls(&self) -> Result<&[Call], Refusal> {
        match &self.refusal {
            Some(refusal) if self.calls.is_empty() => Err(refusal.clone()),
            _ => Ok(&self.calls),
        }
    }

    /// The model's text, to parse as structured output.
    ///
    /// A reply that is refused has none. Nor has one that calls a tool, or that has no text: parsing that
    /// would give a value made of defaults, which the model never gave.
    pub fn answer(&self) -> Result<&str, Refusal> {
        match &self.refusal {
            Some(refusal) => Err(refusal.clone()),
            None if !self.calls.is_empty() => Err(misshapen("an answer", "a tool call")),
            None if self.text.trim().is_empty() => {
                Err(Error::new(Code::NoValue, Path::root(), "an answer", "a reply with no text").into())
            }
            None => Ok(&self.text),
        }
    }

    /// The [`answer`](Self::answer), for a guard to judge against the one that it
    /// [offered](crate::guard::Offer::answer).
    pub fn sent_answer(&self) -> Sent<'_> {
        self.labelled(Sent::answer(&self.text), self.answer().err())
    }

    /// The model's text without its reasoning, however the reply ended.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The [`text`](Self::text) without the calls that were recovered from it, and without their wrappers,
    /// their code fences and the white space at its end. A [`TextHold`](super::TextHold) lets through only a
    /// start of this.
    pub fn text_without_calls(&self) -> Cow<'_, str> {
        self.remaining_text.as_deref().unwrap_or(&self.text).into()
    }

    /// The message that asks the model again, if the reply as a whole is refused because a call was lost: left
    /// in its text or its reasoning, or dropped by the server. A reply that was cut off or filtered has none.
    ///
    /// It is a user message or a text block, as the [result](Call::error_result_with) of a call in the text is.
    pub fn feedback_message(&self) -> Option<Value> {
        let feedback = self.refusal.as_ref().filter(|_| self.has_lost_call)?.clone().for_call().feedback();
        Some(user_text(self.api.unwrap_or(Api::OpenAiChat), &feedback))
    }

    /// The reasoning that the provider gave apart from the text, or its summary of that.
    pub fn reasoning(&self) -> &str {
        self.reasoning.text()
    }

    /// How many bytes the reasoning takes up. Asking does not decode it.
    #[doc(hidden)]
    pub fn reasoning_size(&self) -> usize {
        self.reasoning.size()
    }

    /// How many tokens the reply took, as far as the provider says.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The API whose shape the response has.
    pub fn api(&self) -> Option<Api> {
        self.api
    }

    /// Why the model stopped, in the provider's word.
    pub fn stop(&self) -> Option<&str> {
        self.stop.as_deref()
    }

    /// The model's name, if the response gives it.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    /// Why the reply as a whole is refused, if it is.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.refusal.as_ref()
    }

    /// How many calls were left in the text because [`ReadOptions::text_calls`] is off. Any refuses the reply.
    pub fn calls_left_in_text(&self) -> usize {
        self.calls_left_in_text
    }

    /// Whether the reply and all its calls are accepted.
    pub fn is_ok(&self) -> bool {
        self.refusal.is_none() && self.calls.iter().all(|call| call.judged().is_ok())
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let reply = object! {
            "ok" => self.is_ok(),
            "api" => self.api.map(Api::as_str),
            "stop" => self.stop(),
            "text" => self.text(),
            "calls" => self.calls.iter().map(Call::to_json).collect::<Value>(),
        };
        let left = (self.calls_left_in_text > 0)
            .then(|| object! { "calls_left_in_text" => self.calls_left_in_text });
        joined([reply].into_iter().chain(left).chain(self.refusal.as_ref().map(Refusal::to_json)))
    }
}

/// What refuses the whole reply.
fn fault_of(turn: &mut Turn, options: &ReadOptions) -> Option<Refusal> {
    if !turn.declined.is_empty() {
        let actual = format!("the model's refusal: {}", quoted(&turn.declined));
        return Some(Error::new(Code::Stopped, Path::root(), "an answer", actual).into());
    }
    turn.stop(options.parse.stop.as_deref().unwrap_or_default());
    if !turn.closed {
        let actual = "cut off before the provider's closing event";
        turn.refuse(Error::new(Code::Truncated, Path::root(), "a complete reply", actual).into());
    }
    turn.fault.take()
}

crate::serialize_as_json!(Reply);
