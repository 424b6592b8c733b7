//! What a response has said so far, whatever its provider.

use std::borrow::Cow;
use std::collections::HashMap;

use super::ReadOptions;
use super::mould::Appended;
use super::part::{Part, misshapen};
use super::partial::PartialReader;
use crate::Refusal;
use crate::check::{Code, Error};
use crate::guard::Guard;
use crate::json::Path;
use crate::repair::{ParseOptions, Repair};
use crate::wire::Api;

/// What a call counts towards the size limit before it has any content.
const CALL_BYTES: usize = 32;

/// How a call came, which decides the shape of its result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Origin {
    #[default]
    Tool,
    /// Chat's `function_call`, from before it had tools.
    Function,
    /// An output item of the Responses API, of this type.
    Item(String),
    /// The model's text.
    Text,
}

/// A call that has not been parsed.
#[derive(Clone, Debug, Default)]
pub(super) struct RawCall {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) origin: Origin,
    pub(super) arguments: String,
    /// What was changed to get at the arguments.
    pub(super) repairs: Vec<Repair>,
    pub(super) fault: Option<Refusal>,
    pub(super) partial: PartialReader,
    /// Whether `arguments` is only the `{}` that stands until the first fragment comes.
    pub(super) placeholder: bool,
}

impl RawCall {
    /// A call with the id and name that the response gives.
    pub(super) fn new(id: &Part, name: &Part) -> Self {
        let mut draft = Self::default();
        draft.id = draft.readable(id.text()).into();
        draft.name = draft.readable(name.text()).into();
        draft
    }

    /// A call whose arguments are a JSON value, and may yet come in fragments if that is `{}`.
    pub(super) fn with_value(id: &Part, name: &Part, arguments: &Part) -> Self {
        let mut draft = Self::new(id, name);
        draft.arguments = draft.readable(arguments.json()).into();
        draft.placeholder = draft.arguments.bytes().filter(|byte| !byte.is_ascii_whitespace()).eq(*b"{}");
        draft
    }

    /// The text of a part of this call. A fault in it refuses this call alone.
    pub(super) fn readable<'a>(&mut self, text: Result<Cow<'a, str>, Refusal>) -> Cow<'a, str> {
        text.unwrap_or_else(|fault| {
            self.refuse(fault);
            Cow::Borrowed("")
        })
    }

    pub(super) fn refuse(&mut self, fault: Refusal) {
        self.fault.get_or_insert(fault);
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Turn {
    pub(super) api: Option<Api>,
    /// Which of several alternative answers is wanted.
    pub(super) choice: Option<usize>,
    pub(super) calls: Vec<RawCall>,
    pub(super) text: String,
    /// The model's words, if it declines to answer.
    pub(super) declined: String,
    pub(super) stop: Option<String>,
    pub(super) model: Option<String>,
    /// They say which stop reasons are normal.
    options: ParseOptions,
    pub(super) fault: Option<Refusal>,
    /// Whether the closing event has come, and nothing of a call since.
    pub(super) closed: bool,
    /// How much has been kept.
    pub(super) bytes: usize,
    /// Gemini's call whose arguments are coming path by path.
    pub(super) pieces: Option<super::apis::Pieces>,
    /// The last fragment that went on a call's arguments, after its first.
    pub(super) appended: Option<Appended>,
    /// The call at each of the provider's positions. `None` is a block that is no call of ours.
    slots: HashMap<usize, Option<usize>>,
    ids: HashMap<String, usize>,
}

impl Turn {
    pub(super) fn new(guard: &Guard, options: &ReadOptions) -> Self {
        let normal_stops = [&guard.policy().normal_stops[..], &options.parse.normal_stops].concat();
        let stops = ParseOptions { normal_stops, ..ParseOptions::default() };
        Self { choice: options.choice, options: stops, ..Self::default() }
    }

    /// Adds a call, at the provider's position `slot` if it has one, and gives its place in `calls`.
    pub(super) fn open(&mut self, slot: Option<usize>, draft: RawCall) -> usize {
        let call = self.calls.len();
        self.slots.extend(slot.map(|slot| (slot, Some(call))));
        self.bytes += CALL_BYTES + draft.name.len() + draft.namespace.len() + draft.arguments.len();
        self.closed = false;
        self.calls.push(draft);
        self.register_id(call);
        call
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

    /// Adds the fragment that an event holds at `part` to a call's arguments.
    pub(super) fn append(&mut self, call: usize, part: &Part) {
        let (draft, before) = (&self.calls[call], self.bytes);
        let is_first = draft.placeholder || draft.arguments.is_empty();
        self.extend(call, part.argument_text());
        if let Part::Leaf(raw) = part
            && raw.starts_with('"')
            && !is_first
        {
            self.appended = Some(Appended { call, address: raw.as_ptr().addr(), bytes: self.bytes - before });
        }
    }

    /// Adds a fragment to a call's arguments.
    pub(super) fn extend(&mut self, call: usize, fragment: Result<Cow<'_, str>, Refusal>) {
        let draft = &mut self.calls[call];
        let fragment = draft.readable(fragment);
        if fragment.is_empty() {
            return;
        }
        if std::mem::take(&mut draft.placeholder) {
            (draft.arguments, draft.partial) = Default::default();
        }
        draft.arguments.push_str(&fragment);
        self.bytes += fragment.len();
        self.closed = false;
    }

    /// Takes the provider's own statement of a call's whole arguments.
    pub(super) fn restate(&mut self, call: usize, whole: Result<Cow<'_, str>, Refusal>) {
        let draft = &mut self.calls[call];
        let whole = draft.readable(whole);
        if !whole.is_empty() && whole != draft.arguments {
            self.bytes += whole.len().saturating_sub(draft.arguments.len());
            (draft.arguments, draft.partial) = (whole.into(), PartialReader::default());
        }
    }

    pub(super) fn say(&mut self, text: &Part) -> Result<(), Refusal> {
        let text = text.text()?;
        self.bytes += text.len();
        self.text.push_str(&text);
        Ok(())
    }

    pub(super) fn decline(&mut self, words: &Part) -> Result<(), Refusal> {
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
            self.fault = self.options.check_stop(reason).err();
            self.stop = Some(reason.into());
        }
        true
    }

    /// Takes a stop reason that the response itself marks as a failure, whether or not its name is known.
    pub(super) fn stop_early(&mut self, reason: &str) {
        self.stop(reason);
        self.refuse(Error::new(Code::Stopped, Path::root(), "a finished reply", reason).into());
    }

    /// The wanted one among a response's alternative answers. Running them all would repeat each action.
    pub(super) fn chosen<'p, 'a>(&self, answers: &'p Part<'a>) -> Result<Vec<&'p Part<'a>>, Refusal> {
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
