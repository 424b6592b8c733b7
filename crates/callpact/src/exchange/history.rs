//! The calls and results in a request's history: encoded to match its tools, and mended where a provider
//! would refuse them.
//!
//! Each API walks its own messages, and tells a [`History`] of each call and result in order. A result answers
//! the earliest open call with its id in the latest turn that used that id. Every change depends only on what
//! comes before it, or on a result being absent, so a longer conversation starts with the same bytes and the
//! provider's prompt cache holds.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};

use hashbrown::HashMap;

use super::Event;
use super::values::{Edits, object_in};
use crate::guard::{Guard, GuardedTool};
use crate::json::{MAX_DEPTH, Scanner, Span, Value};
use crate::reply::made_up_id;

/// The result of a call that the history gives none.
pub(super) const NO_RESULT: &str = "This call has no result. It is not known whether the tool ran.";

/// How an API writes a call's arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ArgumentForm {
    Text,
    Object,
}

/// A call that the history has no result for.
pub(super) struct Unanswered {
    /// Its id, which is empty if it has none.
    pub(super) id: String,
    pub(super) wire_name: String,
}

struct PastCall<'a> {
    turn: usize,
    id: Cow<'a, str>,
    name: Cow<'a, str>,
    is_answered: bool,
}

/// The calls that share one id, or one name where the API pairs results by name.
#[derive(Default)]
struct Namesakes {
    count: usize,
    turn: usize,
    /// The positions of those in `turn` that wait for a result.
    open: VecDeque<usize>,
}

pub(super) struct History<'h, 'a> {
    guard: &'h Guard,
    pub(super) edits: &'h mut Edits<'a>,
    events: &'h mut Vec<Event>,
    /// Whether it has any call, with an id or without.
    pub(super) has_calls: bool,
    calls: Vec<PastCall<'a>>,
    by_key: HashMap<Cow<'a, str>, Namesakes>,
    /// The latest call with each id, where the API pairs results by name unless they have an id.
    by_optional_id: HashMap<Cow<'a, str>, usize>,
}

impl<'h, 'a> History<'h, 'a> {
    pub(super) fn new(guard: &'h Guard, edits: &'h mut Edits<'a>, events: &'h mut Vec<Event>) -> Self {
        Self {
            guard,
            edits,
            events,
            has_calls: false,
            calls: Vec::new(),
            by_key: HashMap::new(),
            by_optional_id: HashMap::new(),
        }
    }

    /// Gives a tool's own name, wherever the history has one, as its wire name.
    pub(super) fn rename(&mut self, name: &Span<'a>) -> Option<&'h GuardedTool> {
        let tool = self.guard.tool(&name.as_str()?)?;
        self.edits.replace_text(name, tool.wire_name());
        Some(tool)
    }

    /// Encodes the `name` and the `arguments` of a call. One in a namespace has neither encoded.
    pub(super) fn encode_call(&mut self, name: &Span<'a>, arguments: &Span<'a>, form: ArgumentForm) {
        let tool = self.rename(name);
        self.has_calls |= name.is_set() || arguments.is_set();
        if arguments.bytes().is_empty() {
            return;
        }
        let text = match arguments.as_str() {
            Some(text) => text,
            None => str::from_utf8(arguments.bytes()).unwrap_or_default().into(),
        };
        let is_misshapen = match (form, arguments.is_string()) {
            (ArgumentForm::Text, true) => !is_object(&text),
            (ArgumentForm::Object, true) => true,
            (_, false) => !text.starts_with('{'),
        };
        let encoded = tool.and_then(|tool| as_offered(tool, &text));
        // A tool whose arguments are a list or a scalar has an object only in its wire form.
        let is_wrapped = encoded.is_some() && !is_object(&text);
        let value = match encoded {
            Some(encoded) => encoded,
            None if is_misshapen => object_in(&text).unwrap_or_else(|| crate::object! {}),
            None => return,
        };
        if is_misshapen && !is_wrapped {
            self.events.push(Event::mended("arguments", tool.map(GuardedTool::name)));
        }
        let json = if form == ArgumentForm::Text { Value::from(value.to_string()) } else { value };
        self.edits.replace(arguments, json.to_string());
    }

    /// Notes a call whose result names it by `id`, which `place` is to hold. A repeated id is replaced.
    pub(super) fn expect_by_id(&mut self, turn: usize, place: &Span<'a>, id: Cow<'a, str>, name: &Span<'a>) {
        if id.is_empty() {
            return;
        }
        let repeats = self.expect(turn, id.clone());
        let id = match repeats {
            0 => id,
            _ => {
                let tool = name.as_str().and_then(|name| self.guard.tool(&name));
                self.events.push(Event::mended("repeated_id", tool.map(|tool| tool.name())));
                made_up_id([&id, &repeats.to_string(), "", ""]).into()
            }
        };
        self.edits.replace_text(place, &id);
        self.calls.push(PastCall { turn, id, name: name.as_str().unwrap_or_default(), is_answered: false });
    }

    /// Notes a call whose result names its tool.
    pub(super) fn expect_by_name(&mut self, turn: usize, id: &Span<'a>, name: &Span<'a>) {
        let name = name.as_str().unwrap_or_default();
        self.by_optional_id.extend(id.as_str().map(|id| (id, self.calls.len())));
        self.expect(turn, self.own_name(&name).to_owned().into());
        self.calls.push(PastCall { turn, id: id.as_str().unwrap_or_default(), name, is_answered: false });
    }

    /// A result that was made from a judged call has the wire name, where its call has the tool's own.
    fn own_name<'n>(&self, name: &'n str) -> &'n str
    where
        'h: 'n,
    {
        self.guard.tool(name).map_or(name, |tool| tool.name())
    }

    /// Makes the next call wait under `key`, and gives how many had that key before.
    fn expect(&mut self, turn: usize, key: Cow<'a, str>) -> usize {
        let namesakes = self.by_key.entry(key).or_default();
        if std::mem::replace(&mut namesakes.turn, turn) != turn {
            namesakes.open.clear();
        }
        namesakes.open.push_back(self.calls.len());
        namesakes.count += 1;
        namesakes.count - 1
    }

    /// Notes a result for the call `id`, which `place` is to hold.
    pub(super) fn answer_by_id(&mut self, place: &Span<'a>, id: &str) {
        let id = self.answer(id).map_or(id, |call| &self.calls[call].id);
        self.edits.replace_text(place, id);
    }

    /// Notes a result for a call of the tool `name`, and renames it. An `id` says which of that tool's calls.
    pub(super) fn answer_by_name(&mut self, id: &Span<'a>, name: &Span<'a>) {
        let written = name.as_str().unwrap_or_default();
        let own_name = self.own_name(&written);
        let named =
            id.as_str().filter(|id| !id.is_empty()).and_then(|id| self.by_optional_id.get(&id).copied());
        let waits = |&call: &usize| {
            !self.calls[call].is_answered && self.own_name(&self.calls[call].name) == own_name
        };
        match named.filter(waits) {
            Some(call) => self.calls[call].is_answered = true,
            None => _ = self.answer(own_name),
        }
        self.rename(name);
    }

    fn answer(&mut self, key: &str) -> Option<usize> {
        let open = &mut self.by_key.get_mut(key)?.open;
        let call = std::iter::from_fn(|| open.pop_front()).find(|&call| !self.calls[call].is_answered)?;
        self.calls[call].is_answered = true;
        Some(call)
    }

    /// The calls with no result, by their turn. The caller must give each one.
    pub(super) fn unanswered(&mut self) -> BTreeMap<usize, Vec<Unanswered>> {
        let mut by_turn = BTreeMap::<_, Vec<_>>::new();
        for call in self.calls.iter().filter(|call| !call.is_answered) {
            let tool = self.guard.tool(&call.name);
            self.events.push(Event::mended("missing_result", tool.map(|tool| tool.name())));
            let wire_name = tool.map_or(&*call.name, |tool| tool.wire_name()).into();
            by_turn.entry(call.turn).or_default().push(Unanswered { id: call.id.to_string(), wire_name });
        }
        by_turn
    }
}

/// The `arguments` of a past call as the model is now asked to write them, if that is another object: in the
/// contract's `write` version, and in the wire form. Arguments that have no such form stay as they are, since they
/// may be of another version, or have been refused.
fn as_offered(tool: &GuardedTool, arguments: &str) -> Option<Value> {
    let (wire, contract) = (tool.wire().filter(|wire| !wire.is_identity()), tool.offer().contract.as_ref());
    if wire.is_none() && contract.is_none() {
        return None;
    }
    let listed = Value::read(arguments, MAX_DEPTH).ok()?;
    let asked = contract.and_then(|contract| contract.as_asked(&listed));
    let encoded = wire.and_then(|wire| wire.encode(asked.as_ref().unwrap_or(&listed)).ok());
    encoded.or(asked).filter(|offered| offered.as_object().is_some() && *offered != listed)
}

fn is_object(text: &str) -> bool {
    let mut scanner = Scanner::new(text);
    scanner.peek() == Some(b'{') && scanner.skip(MAX_DEPTH).and_then(|()| scanner.finish()).is_ok()
}

/// `messages` in runs that are all the model's, or all not. A provider reads such a run as one turn.
pub(super) fn turns<'s, 'a>(messages: &'s Span<'a>, is_models: fn(&Span) -> bool) -> Vec<&'s [Span<'a>]> {
    messages.as_array().unwrap_or_default().chunk_by(|a, b| is_models(a) == is_models(b)).collect()
}
