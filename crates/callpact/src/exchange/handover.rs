//! What takes the place of a reply's calls and text: for the client, or for the model's own history.

use std::collections::HashSet;

use super::prepared::Prepared;
use super::tries::{Choice, TryOutcome};
use super::values::{Members, object_in};
use crate::check::Code;
use crate::guard::Judged;
use crate::json::{MAX_DEPTH, Segment, Value};
use crate::reply::{Call, Reply, made_up_id};
use crate::wire::Api;
use crate::{Limits, Schema, object};

/// The longest name of a tool that every provider takes.
const LONGEST_NAME: usize = 64;

/// One call, as it is to be written.
#[derive(Clone, Debug)]
pub(super) struct HandedCall {
    pub(super) id: Option<String>,
    pub(super) name: String,
    /// JSON text, or any text for a tool that takes free-form input.
    pub(super) arguments: String,
    /// Whether the provider's message has an entry for it. One that was recovered from text has none.
    pub(super) has_entry: bool,
    pub(super) is_legacy_function: bool,
    /// Whether its tool takes free-form input.
    pub(super) is_free_form: bool,
}

impl HandedCall {
    fn new(call: &Call, name: String, arguments: String) -> Self {
        Self {
            id: call.id().map(String::from),
            name,
            arguments,
            has_entry: call.is_in_message(),
            is_legacy_function: call.is_legacy_function(),
            is_free_form: is_free_form(call),
        }
    }

    /// The arguments, for an API that has them as a value.
    pub(super) fn value(&self) -> Value {
        Value::read(&self.arguments, MAX_DEPTH).unwrap_or_else(|_| self.arguments.as_str().into())
    }
}

fn is_free_form(call: &Call) -> bool {
    call.judged().tool().is_some_and(|tool| tool.is_free_form())
}

/// The calls and the text that one choice of a reply is to have.
#[derive(Clone, Debug, Default)]
pub(super) struct Handover {
    /// Which choice it is.
    pub(super) index: usize,
    /// All the calls, in order. Any other is to be removed.
    pub(super) calls: Vec<HandedCall>,
    /// The ids of the calls that the provider has run itself.
    pub(super) answered_ids: HashSet<String>,
    /// The whole text, unless it stays as the model wrote it.
    pub(super) text: Option<String>,
    /// The end of the text, which a stream has held back.
    pub(super) unshown: String,
    /// Why the reply was stopped, if that cost it a call or an answer. Its stop reason must then say so.
    pub(super) stopped: Option<Code>,
    /// Whether the provider's own bytes say just this.
    pub(super) is_as_sent: bool,
}

impl Handover {
    /// What the client gets of a choice that was accepted or stopped, of whose text its stream has `shown` so many bytes.
    /// `seed` differs between the requests of a conversation, and so do the ids that are made from it.
    pub(super) fn for_client(choice: &Choice, prepared: &Prepared, shown: Option<usize>, seed: &str) -> Self {
        let reply = &choice.reply;
        let (is_as_sent, answered_ids) = (!reply.has_irregular_call, reply.answered_ids.clone());
        let mut handover = Self { index: choice.index, is_as_sent, answered_ids, ..Self::default() };
        if choice.outcome == TryOutcome::Accepted {
            for (position, call) in reply.calls().unwrap_or_default().iter().enumerate() {
                let changed = changed_json(call.judged(), prepared);
                handover.is_as_sent &= changed.is_none()
                    && call.is_in_message()
                    && call.sent_id().is_none()
                    && call.name() == call.judged().called_name();
                let mut handed =
                    HandedCall::new(call, call.name().into(), changed.unwrap_or_else(|| call.raw().into()));
                if !handed.has_entry {
                    handed.id = Some(made_up_id([seed, &position.to_string(), call.name(), call.raw()]));
                }
                handover.calls.push(handed);
            }
        } else {
            let first_error = reply.refusal().and_then(|refusal| refusal.errors().first());
            let is_plain_text = reply.calls().unwrap_or_default().is_empty() && choice.answer.is_none();
            handover.stopped = first_error.map(|error| error.code).filter(|_| !is_plain_text);
            handover.is_as_sent = false;
        }
        let text = match choice.answer.as_ref().filter(|answer| answer.is_ok()) {
            Some(answer) => changed_json(answer, prepared).map_or(reply.text().into(), Into::into),
            None => reply.text_without_calls(),
        };
        handover.unshown = text.get(shown.unwrap_or(0)..).unwrap_or_default().into();
        // A stream may state its text more than once, and only the statement that was judged may be shown.
        let is_streamed_answer = shown.is_some() && choice.answer.as_ref().is_some_and(Judged::is_ok);
        if is_streamed_answer || text != reply.text() {
            (handover.text, handover.is_as_sent) = (Some(text.into()), false);
        }
        handover
    }

    /// What the model is shown of its own reply: its text, and its calls in their wire form. A repaired call
    /// is shown as it should have been written, and any other as it was.
    pub(super) fn for_model(api: Api, reply: &Reply) -> Self {
        let shown = |call: &Call| {
            let judged = call.judged();
            let name = match judged.tool() {
                // These pair a result with its call by the name, which they take whatever it is.
                _ if matches!(api, Api::Gemini | Api::Ollama) => judged.called_name().into(),
                Some(tool) if tool.stands_for_several() => judged.called_name().into(),
                Some(tool) => tool.wire_name().into(),
                None => legal_name(judged.called_name()),
            };
            let repaired = judged.repaired_as_shown().map(|value| value.to_string());
            let arguments = repaired.unwrap_or_else(|| call.raw().into());
            // Providers take nothing but an object as a function's arguments in a history.
            let is_taken = is_free_form(call) || object_in(&arguments).is_some();
            HandedCall::new(call, name, if is_taken { arguments } else { "{}".into() })
        };
        let calls = reply.calls().unwrap_or_default().iter().filter(|call| call.is_in_message());
        Self {
            calls: calls.map(shown).collect(),
            answered_ids: reply.answered_ids.clone(),
            ..Self::default()
        }
    }

    pub(super) fn is_cut_off(&self) -> bool {
        self.stopped == Some(Code::Truncated)
    }

    pub(super) fn has_recovered_call(&self) -> bool {
        self.calls.iter().any(|call| !call.has_entry)
    }

    /// Makes the calls among `entries` these calls. Each entry that `is_call` keeps its place and its other
    /// members, such as a signature, and is removed if no call is left for it. Further calls go at the end.
    pub(super) fn write_calls(
        &self,
        entries: &mut Vec<Value>,
        is_call: impl Fn(&Value) -> bool,
        write: impl Fn(&mut Value, &HandedCall),
    ) {
        let mut calls = self.calls.iter().filter(|call| !call.is_legacy_function).peekable();
        entries.retain_mut(|entry| {
            !is_call(entry) || calls.next_if(|call| call.has_entry).map(|call| write(entry, call)).is_some()
        });
        for call in calls {
            let mut entry = object! {};
            write(&mut entry, call);
            entries.push(entry);
        }
    }
}

/// Makes `text` all the text of `parts`, of which those that `is_text` have theirs under `text`.
///
/// It goes into the last, because that is where an SDK looks for a structured answer. A part that is left
/// empty is removed unless `must_stay`, since some providers refuse one in a history.
pub(super) fn write_text(
    parts: &mut Vec<Value>,
    text: &str,
    is_text: fn(&Value) -> bool,
    must_stay: fn(&Value) -> bool,
) {
    let mut text = Some(text);
    for part in parts.iter_mut().rev().filter(|part| is_text(part)) {
        part.set("text", text.take().unwrap_or_default());
    }
    parts.retain(|part| !is_text(part) || !part["text"].text().is_empty() || must_stay(part));
}

/// A name that providers take in a history, for a tool that does not exist.
fn legal_name(name: &str) -> String {
    let legal =
        |character: char| if character.is_ascii_alphanumeric() || character == '-' { character } else { '_' };
    if name.is_empty() { "unnamed".into() } else { name.chars().take(LONGEST_NAME).map(legal).collect() }
}

/// The JSON that the client gets for an accepted call or answer, unless that is what the model wrote.
fn changed_json(judged: &Judged, prepared: &Prepared) -> Option<String> {
    let value = judged.outcome().ok()?.value();
    let listed = judged.tool().and_then(|tool| prepared.replaced_schema(tool));
    match listed.and_then(|listed| with_required_nulls(listed, value)) {
        Some(fitted) => Some(fitted.to_string()),
        None => (!judged.is_unchanged()).then(|| value.to_string()),
    }
}

/// `value` with `null` for each key that it lacks and the client's `listed` schema requires, if that makes it
/// valid. An SDK's strict schema writes an optional key in this way, and the SDK may check the reply against it.
fn with_required_nulls(listed: &Schema, value: &Value) -> Option<Value> {
    let listed = listed.clone().with_limits(Limits { errors: usize::MAX, ..listed.limits() });
    let mut refusal = listed.check(value).err()?;
    let mut fitted = value.clone();
    // The errors inside a union may show only once its branch is clear.
    for _ in 0..ROUNDS {
        let mut has_grown = false;
        for error in refusal.errors().iter().filter(|error| error.code == Code::Required) {
            let mut parent = error.path.clone();
            if let (Some(Segment::Key(key)), Some(Value::Object(members))) =
                (parent.pop(), fitted.at_mut(&parent))
                && !members.contains_key(&key)
            {
                members.insert(key, Value::Null);
                has_grown = true;
            }
        }
        match listed.check(&fitted) {
            Ok(_) => return Some(fitted),
            Err(left) if has_grown => refusal = left,
            Err(_) => return None,
        }
    }
    None
}

/// How often [`with_required_nulls`] checks a value.
const ROUNDS: usize = 8;
