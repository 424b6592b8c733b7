//! What a response has said so far, whatever its provider.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::apis::{Blocks, Pieces};
use super::envelope::{argument_text, misshapen};
use super::partial::PartialReader;
use super::raw_call::RawCall;
use super::reasoning::Reasoning;
use super::template::Appended;
use super::{ReadOptions, Usage};
use crate::check::{Code, Error};
use crate::guard::Guard;
use crate::json::{Path, Span, SpanError};
use crate::wire::Api;
use crate::{ParseOptions, Refusal};

/// What a call counts towards the size limit before it has any content.
const CALL_BYTES: usize = 32;
/// A longer model name or response id is not kept.
const LONGEST_LABEL: usize = 256;

#[derive(Clone, Debug, Default)]
pub(super) struct Turn {
    pub(super) api: Option<Api>,
    /// Which of several alternative answers is wanted.
    pub(super) choice: Option<usize>,
    pub(super) calls: Vec<RawCall>,
    most_calls: Option<usize>,
    /// Whether a call of a whole response is written so that its API's SDKs would read it in another way.
    pub(super) has_irregular_call: bool,
    /// The ids of the calls that the response itself answers, once it has ended.
    pub(super) answered_ids: HashSet<String>,
    pub(super) text: String,
    /// How many bytes at the start of `text` a host has been told of.
    pub(super) text_shown: usize,
    /// The reasoning that the provider gives apart from the text, or its summary of that.
    pub(super) reasoning: Reasoning,
    pub(super) usage: Usage,
    /// The limit on output tokens, where the response repeats it.
    pub(super) max_tokens: Option<u64>,
    /// Whether tokens went to something that is not kept, such as an image or a tool that the provider ran.
    pub(super) has_other_output: bool,
    /// Reads the structured output in `text` as it grows.
    pub(super) partial_answer: PartialReader,
    /// The model's words, if it declines to answer.
    pub(super) declined: String,
    pub(super) stop: Option<String>,
    pub(super) model: Option<String>,
    pub(super) response_id: Option<String>,
    /// Says which stop reasons are normal.
    stops: ParseOptions,
    pub(super) fault: Option<Refusal>,
    /// Whether the closing event has come, and nothing of a call since.
    pub(super) closed: bool,
    /// How much has been kept.
    pub(super) bytes: usize,
    /// The limit on that.
    most_bytes: usize,
    /// Gemini's call whose arguments are coming path by path.
    pub(super) pieces: Option<Pieces>,
    /// What is known of the content blocks of Anthropic's stream.
    pub(super) blocks: Blocks,
    /// The last fragment that went on a call's arguments, after its first.
    pub(super) appended: Option<Appended>,
    /// The call at each of the provider's positions. `None` is a block that is no call of ours.
    slots: HashMap<usize, Option<usize>>,
    ids: HashMap<String, usize>,
    /// The call in each output item of a Responses stream that gives no positions, by the item's id.
    pub(super) item_ids: HashMap<String, usize>,
}

impl Turn {
    pub(super) fn new(guard: &Guard, options: &ReadOptions) -> Self {
        let normal_stops = [&guard.policy().normal_stops[..], &options.parse.normal_stops].concat();
        let stops = ParseOptions { normal_stops, ..ParseOptions::default() };
        let most_bytes = guard.policy().limits.unwrap_or_default().input_bytes;
        let most_calls = options.max_calls.map(usize::from);
        Self { choice: options.choice, most_calls, stops, most_bytes, ..Self::default() }
    }

    /// Notes the model's name and the response's id, from the first envelope that has them.
    pub(super) fn note_labels(&mut self, envelope: &Span) {
        if self.model.is_some() {
            return;
        }
        let response = match envelope.has("model") {
            true => envelope,
            false => envelope["message"].or(&envelope["response"]).or(&envelope["interaction"]),
        };
        let label = |span: &Span| {
            let fits =
                |label: &Cow<str>| !label.is_empty() && label.len() <= LONGEST_LABEL && !label.contains('\0');
            span.as_str().filter(fits).map(String::from)
        };
        self.model = label(response["model"].or(&envelope["modelVersion"]));
        self.response_id = self.response_id.take().or_else(|| label(response["id"].or(&envelope["id"])));
    }

    /// Adds a call, at the provider's position `slot` if it has one, and gives its place in `calls`.
    pub(super) fn open(&mut self, slot: Option<usize>, call: RawCall) -> usize {
        if let Some(most) = self.most_calls.filter(|&most| self.calls.len() >= most) {
            let expected = format!("a reply with at most {most} calls");
            self.refuse(Error::new(Code::Limit, Path::root(), expected, "").into());
            // The new call takes the last place, so that every place that has been given out stays valid.
            self.calls.pop();
        }
        let place = self.calls.len();
        self.slots.extend(slot.map(|slot| (slot, Some(place))));
        self.bytes += CALL_BYTES + call.name.len() + call.namespace.len() + call.arguments.len();
        self.closed = false;
        self.calls.push(call);
        self.register_id(place);
        place
    }

    pub(super) fn register_id(&mut self, call: usize) {
        let id = &self.calls[call].id;
        if !id.is_empty() {
            self.bytes += id.len();
            self.ids.insert(id.clone(), call);
        }
    }

    /// Notes that the block at `slot` is not a call for the client to run.
    pub(super) fn pass_over(&mut self, slot: Option<usize>) {
        self.bytes += CALL_BYTES;
        self.slots.extend(slot.map(|slot| (slot, None)));
    }

    /// Forgets all calls and text, which the stream is about to give again.
    pub(super) fn start_over(&mut self) {
        self.calls.clear();
        self.slots.clear();
        self.ids.clear();
        self.unsay(0);
        self.reasoning.clear();
        self.bytes = 0;
    }

    pub(super) fn call_at(&self, slot: usize) -> Option<usize> {
        *self.slots.get(&slot)?
    }

    pub(super) fn call_with_id(&self, id: &str) -> Option<usize> {
        self.ids.get(id).copied()
    }

    /// The call that a fragment for `slot` belongs to. One whose start is missing is kept, and refused.
    pub(super) fn owner(&mut self, slot: Option<usize>) -> Option<usize> {
        if let Some(known) = slot.and_then(|slot| self.slots.get(&slot)) {
            return *known;
        }
        let fault = Some(misshapen("a call that starts with its name", "only a fragment of arguments"));
        Some(self.open(slot, RawCall { fault, ..RawCall::default() }))
    }

    /// Adds `fragment` to the arguments of the call at `slot`, unless the block there is no call of ours.
    pub(super) fn append_at(&mut self, slot: Option<usize>, fragment: &Span) {
        if let Some(call) = self.owner(slot) {
            self.append(call, fragment);
        }
    }

    /// Adds the `fragment` that an event holds to a call's arguments.
    pub(super) fn append(&mut self, call: usize, fragment: &Span) {
        let (open, before) = (&self.calls[call], self.bytes);
        let is_first = open.placeholder || open.arguments.is_empty();
        self.extend(call, argument_text(fragment).map_err(Refusal::from));
        if fragment.is_string() && !is_first {
            let address = fragment.bytes().as_ptr().addr();
            self.appended = Some(Appended { call, address, bytes: self.bytes - before });
        }
    }

    /// Adds text to a call's arguments.
    pub(super) fn extend(&mut self, call: usize, fragment: Result<Cow<'_, str>, Refusal>) {
        let open = &mut self.calls[call];
        let fragment = open.readable(fragment);
        if fragment.is_empty() {
            return;
        }
        if std::mem::take(&mut open.placeholder) {
            (open.arguments, open.partial) = (String::new(), PartialReader::default());
        }
        let mut added = &*fragment;
        if let Some(repeated) = &mut open.repeated {
            if let Some(new) = repeated.take(&open.arguments, &fragment) {
                added = new;
                self.bytes += size_of::<usize>();
            } else if let Some(pieces) = open.repeated.take().filter(|it| it.count() > 0) {
                self.bytes += pieces.bytes();
                // The stream is refused for its size, so there is no need to build the text.
                if self.bytes <= self.most_bytes {
                    (open.arguments, open.partial) =
                        (pieces.joined(&open.arguments), PartialReader::default());
                }
            }
        }
        open.arguments.push_str(added);
        self.bytes += added.len();
        self.closed = false;
    }

    /// Takes the provider's own statement of a call's whole arguments.
    pub(super) fn restate(&mut self, call: usize, whole: Result<Cow<'_, str>, SpanError>) {
        let open = &mut self.calls[call];
        let whole = open.readable(whole);
        open.awaits_statement = false;
        if !whole.is_empty() && whole != open.arguments {
            self.bytes += whole.len().saturating_sub(open.arguments.len());
            (open.arguments, open.partial) = (whole.into(), PartialReader::default());
        }
    }

    pub(super) fn say(&mut self, text: &Span) -> Result<(), Refusal> {
        let text = text.text()?;
        self.bytes += text.len();
        self.text.push_str(&text);
        Ok(())
    }

    pub(super) fn think(&mut self, text: &Span) {
        let before = self.reasoning.size();
        self.reasoning.push(text);
        self.bytes += self.reasoning.size() - before;
    }

    /// Adds the `text` of each of a list's `parts` to the reasoning.
    pub(super) fn think_parts(&mut self, parts: &Span) {
        for part in parts.as_array().unwrap_or_default() {
            self.think(&part["text"]);
        }
    }

    /// Takes back the text after its first `kept` bytes.
    pub(super) fn unsay(&mut self, kept: usize) {
        if kept < self.text.len() {
            self.text.truncate(kept);
            self.text_shown = 0;
            self.partial_answer.start_over();
        }
    }

    pub(super) fn decline(&mut self, words: &Span) -> Result<(), Refusal> {
        let words = words.text()?;
        self.bytes += words.len();
        self.declined.push_str(&words);
        Ok(())
    }

    /// Refuses the whole response, unless it is refused already.
    pub(super) fn refuse(&mut self, fault: Refusal) {
        self.fault.get_or_insert(fault);
    }

    /// Takes the stop reason, if one is given, and says whether one is.
    pub(super) fn stop(&mut self, reason: &str) -> bool {
        if reason.is_empty() {
            return false;
        }
        if self.fault.is_none() {
            self.fault = self.stops.check_stop(reason).err();
            self.stop = Some(reason.into());
        }
        true
    }

    /// Takes a second account of why the model stopped, which counts only if it is not a normal end.
    pub(super) fn stop_if_abnormal(&mut self, reason: &str) {
        if self.stops.check_stop(reason).is_err() {
            self.stop(reason);
        }
    }

    /// Takes a stop reason that the response itself marks as a failure, whatever its name.
    pub(super) fn stop_early(&mut self, reason: &str) {
        self.stop(reason);
        self.refuse(Error::new(Code::Stopped, Path::root(), "a finished reply", reason).into());
    }

    /// The wanted one among a response's alternative answers. Running them all would repeat each action.
    pub(super) fn chosen<'s, 'a>(&self, answers: &'s Span<'a>) -> Result<Vec<&'s Span<'a>>, Refusal> {
        let mut chosen = Vec::new();
        for (position, answer) in answers.items()?.iter().enumerate() {
            match (answer["index"].position()?.unwrap_or(position), self.choice) {
                (0, None) => chosen.push(answer),
                (_, None) => return Err(misshapen("one answer, unless a choice is named", "several")),
                (index, Some(choice)) => chosen.extend((index == choice).then_some(answer)),
            }
        }
        Ok(chosen)
    }
}
