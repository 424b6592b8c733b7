//! A call as the response gives it, before the guard has seen it.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::cumulative::RepeatedChunks;
use super::envelope::incomplete;
use super::partial::PartialReader;
use crate::check::{Code, Error};
use crate::document::BuiltInInput;
use crate::json::{Path, Span, Value};
use crate::wire::Api;
use crate::{Refusal, Repair};

/// How a call came, which decides the shape of its result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Origin {
    #[default]
    Tool,
    /// Chat's `function_call`, from before it had tools.
    Function,
    /// An output item of the Responses API,.
    Item(OutputItem),
    /// The model's text.
    Text,
    /// A block that the provider has left out of the message, as it was never finished.
    Withdrawn,
}

impl Origin {
    /// What a call that came in this way holds. One in the text shows nothing of the kind.
    pub(super) fn input(&self) -> Option<BuiltInInput> {
        match self {
            Self::Text => None,
            Self::Item(item) if item.kind == "custom_tool_call" => Some(BuiltInInput::Text),
            Self::Item(item) if item.kind != "function_call" => Some(BuiltInInput::Action),
            _ => Some(BuiltInInput::Object),
        }
    }
}

/// What the result of a call in the Responses API must repeat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct OutputItem {
    /// Its `type`.
    pub(super) kind: String,
    /// The program that made the call, if the model did not make it directly.
    pub(super) caller: Option<Value>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct RawCall {
    pub(super) id: String,
    /// The id that the provider gave, where `id` had to be made up in its place.
    pub(super) sent_id: Option<String>,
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
    /// Whether the provider has announced the call, and has yet to state its whole arguments.
    pub(super) awaits_statement: bool,
    /// Whether the provider has given the call in its final form.
    pub(super) is_finished: bool,
    /// Whether the response holds its result too, so that it is not the client's to run.
    pub(super) is_answered: bool,
    /// Set as long as its chunks may be cumulative.
    pub(super) repeated: Option<RepeatedChunks>,
}

impl RawCall {
    /// A call with the id and name that the response gives.
    pub(super) fn new(id: &Span, name: &Span) -> Self {
        let mut call = Self::default();
        call.id = call.readable(id.text()).into();
        call.name = call.readable(name.text()).into();
        call
    }

    /// A call whose arguments are a JSON value, and may yet come in fragments if that is `{}` or absent.
    pub(super) fn with_value(id: &Span, name: &Span, arguments: &Span) -> Self {
        let mut call = Self::new(id, name);
        call.arguments = call.readable(arguments.json().map(|json| json.unwrap_or("{}").into())).into();
        call.placeholder = call.has_no_arguments();
        call
    }

    /// The text of a part of this call. A fault in it refuses this call alone.
    pub(super) fn readable<'a>(&mut self, text: Result<Cow<'a, str>, impl Into<Refusal>>) -> Cow<'a, str> {
        text.unwrap_or_else(|fault| {
            self.refuse(fault.into());
            Cow::Borrowed("")
        })
    }

    pub(super) fn refuse(&mut self, fault: Refusal) {
        self.fault.get_or_insert(fault);
    }

    /// Whether its arguments are blank or `{}`, which is also how those that never came look.
    pub(super) fn has_no_arguments(&self) -> bool {
        let mut written = self.arguments.bytes().filter(|byte| !byte.is_ascii_whitespace());
        written.clone().eq(*b"{}") || written.next().is_none()
    }

    /// Whether its result must name it by an id. Gemini and Ollama match results by name and order.
    fn needs_id(&self, api: Option<Api>) -> bool {
        matches!(self.origin, Origin::Tool | Origin::Item(_))
            && !matches!(api, Some(Api::Gemini | Api::Ollama))
    }
}

/// Refuses each call with no arguments where the response gives reason to think that it had some.
///
/// Such a call would parse as `{}`, and run with every filter and `dry_run` left out.
pub(super) fn refuse_lost_arguments(calls: &mut [RawCall]) {
    let last_stray = calls.iter().rposition(|call| call.name.is_empty() && !call.has_no_arguments());
    for (position, call) in calls.iter_mut().enumerate().filter(|(_, call)| call.has_no_arguments()) {
        if last_stray.is_some_and(|stray| position < stray) {
            call.refuse(incomplete("one with no arguments, followed by arguments that belong to no call"));
        } else if call.awaits_statement && call.arguments.is_empty() {
            call.refuse(incomplete("one that was started and never finished"));
        }
    }
}

/// Gives each call that needs an id one of its own, since a result finds its call by that.
///
/// A new id is the same whenever the same response is read, and differs between responses that have
/// different ids themselves.
pub(super) fn separate_ids(calls: &mut [RawCall], api: Option<Api>, response_id: &str) {
    if matches!(calls, [only] if !only.id.is_empty()) {
        return;
    }
    let mut taken: HashSet<String> = calls.iter().map(|call| call.id.clone()).collect();
    let mut first_with_id: HashMap<String, usize> = HashMap::new();
    for position in 0..calls.len() {
        let call = &calls[position];
        let first = *first_with_id.entry(call.id.clone()).or_insert(position);
        let needs_new_id = if call.id.is_empty() { call.needs_id(api) } else { first < position };
        if !needs_new_id {
            continue;
        }
        let is_copy = !call.id.is_empty()
            && (&calls[first].name, &calls[first].arguments) == (&call.name, &call.arguments);
        let mut seed = fnv([response_id, &position.to_string(), &call.name, &call.arguments]);
        while !taken.insert(spelled(seed)) {
            seed = seed.wrapping_add(1);
        }
        let call = &mut calls[position];
        call.sent_id = Some(std::mem::replace(&mut call.id, spelled(seed)));
        if is_copy {
            // The server may have sent one call twice, or the model may want it run twice.
            let actual = "a copy of an earlier call, with the same id";
            call.refuse(Error::new(Code::Ambiguous, Path::root(), "a call of its own", actual).into());
        }
    }
}

/// The same rule for calls that a framework has read, each given as its id, name and arguments. Each gets the id
/// for its result, and a refusal if it is a copy.
#[doc(hidden)]
pub fn distinct_ids<'a>(
    calls: impl Iterator<Item = [&'a str; 3]>,
    seed: &str,
) -> Vec<(String, Option<Refusal>)> {
    let raw = |parts: [&str; 3]| {
        let [id, name, arguments] = parts.map(String::from);
        RawCall { id, name, arguments, ..RawCall::default() }
    };
    let mut calls: Vec<_> = calls.map(raw).collect();
    separate_ids(&mut calls, Some(Api::OpenAiChat), seed);
    calls.into_iter().map(|call| (call.id, call.fault)).collect()
}

/// FNV-1a, which unlike the standard hashers is the same in every release.
pub(super) fn fnv(parts: [&str; 4]) -> u64 {
    let bytes = parts.into_iter().flat_map(|part| part.bytes().chain([0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

/// Nine letters and digits, which every provider takes as an id, and Mistral insists on.
pub(super) fn spelled(seed: u64) -> String {
    (0..9).filter_map(|place| char::from_digit((seed / 36_u64.pow(place) % 36) as u32, 36)).collect()
}
