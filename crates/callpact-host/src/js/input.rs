//! JavaScript values as the interpreter's input. An array or object is read when it is first looked at.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;
use std::rc::{Rc, Weak};

use callpact::check::{Input, View};
use callpact::json::{Map, Number, Text};
use callpact::schema::{Host, HostAnswer, Morph, Types};
use callpact::{Path, Value};

use crate::js::numbers::{BigNumbers, JsNumber, LARGEST_SAFE};
use crate::js::session::{Request, Session, request};
use crate::js::{hidden_keys, symbols};

/// A JavaScript value, or an output that is not one yet.
#[derive(Clone)]
pub(crate) struct JsValue {
    /// Where JavaScript keeps it.
    pub(crate) slot: Option<u32>,
    body: Body,
}

#[derive(Clone)]
enum Body {
    /// Null, a boolean, a number or a string.
    Scalar(Value),
    /// The session owns the top level, so that a cyclic value is freed too.
    Kept(OnceCell<Weak<TopLevel>>),
    Made(Rc<TopLevel>),
}

/// The top level of a value.
pub(crate) enum TopLevel {
    Scalar(Value),
    Foreign(Text),
    Array(Vec<JsValue>),
    /// The members, and the positions of those that count only where they are named.
    Object(Map<JsValue>, Range<usize>),
}

const UNREAD: &str = "unreadable";

impl JsValue {
    pub(crate) fn in_slot(slot: u32) -> Self {
        Self { slot: Some(slot), body: Body::Kept(OnceCell::new()) }
    }

    /// The value in slot 0, whose top level came with the call.
    pub(crate) fn root(session: &Session, description: Value) -> Self {
        let top = Rc::new(TopLevel::described(session, description));
        // A part of the value may be the value itself.
        if matches!(*top, TopLevel::Array(_) | TopLevel::Object(..)) {
            session.top_levels.borrow_mut().insert(0, Rc::clone(&top));
        }
        Self { slot: Some(0), body: Body::Made(top) }
    }

    /// A member, which is `[]` where it is not a scalar.
    fn member(slot: u32, description: Value) -> Self {
        match description {
            Value::Array(_) => Self::in_slot(slot),
            scalar => Self { slot: Some(slot), body: Body::Scalar(scalar) },
        }
    }

    #[allow(unsafe_code)]
    fn top(&self) -> Option<&TopLevel> {
        match &self.body {
            Body::Scalar(_) => None,
            Body::Made(top) => Some(top),
            Body::Kept(top) => {
                let open = || Session::with(|session| TopLevel::open(session, self.slot?)).flatten();
                let top = top.get_or_init(|| open().unwrap_or_default());
                // SAFETY: it is alive now, and only the end of its session frees it. A `JsValue` is used only
                // inside `Session::run`, which borrows that session.
                (top.strong_count() > 0).then(|| unsafe { &*top.as_ptr() })
            }
        }
    }
}

impl TopLevel {
    fn open(session: &Session, slot: u32) -> Option<Weak<Self>> {
        let known = |slot| session.top_levels.borrow().get(&slot).map(Rc::downgrade);
        known(slot).or_else(|| {
            let description = session.ask(Request::Slot(slot))?;
            if description[0].as_str() == Some("same") {
                return known(description[1].as_integer()?);
            }
            let top = Rc::new(Self::described(session, description));
            Some(Rc::downgrade(session.top_levels.borrow_mut().entry(slot).or_insert(top)))
        })
    }

    /// Reads what `describe` in `session.ts` wrote.
    fn described(session: &Session, description: Value) -> Self {
        let Value::Array(parts) = description else { return Self::Scalar(description) };
        session.grant(parts.len());
        let mut parts = parts.into_iter();
        let (kind, head) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let slots = head.as_integer().unwrap_or(0)..;
        match kind.as_str() {
            Some("array") => {
                Self::Array(slots.zip(parts).map(|(slot, it)| JsValue::member(slot, it)).collect())
            }
            Some("object") => {
                let enumerable = parts.next().and_then(|it| it.as_integer()).unwrap_or(0);
                let mut members = Map::with_capacity(enumerable);
                let graph = session.schema.map(|schema| schema.graph());
                let mut hidden = enumerable..enumerable;
                let pairs = std::iter::from_fn(|| parts.next().zip(parts.next()));
                for (position, (slot, pair)) in slots.zip(pairs).enumerate() {
                    let (key, member) = pair;
                    let key = match key {
                        Value::String(key) if symbols::is_symbol(&key) && session.has_symbol_keys() => {
                            return Self::Foreign("an object with a key that imitates a symbol".into());
                        }
                        Value::String(key) if position < enumerable => key,
                        Value::String(key) if graph.is_some_and(|it| hidden_keys::is_named(it, &key)) => {
                            hidden.end += 1;
                            key
                        }
                        Value::Array(symbol) if session.has_symbol_keys() => {
                            symbol.first().and_then(Value::as_str).unwrap_or_default().into()
                        }
                        _ => continue,
                    };
                    members.insert(key, JsValue::member(slot, member));
                }
                if !hidden.is_empty() && graph.is_some_and(hidden_keys::shares_outputs) {
                    hidden = 0..0;
                }
                Self::Object(members, hidden)
            }
            Some("limit") => {
                session.exceed(head.as_str().unwrap_or_default());
                Self::Foreign(UNREAD.into())
            }
            _ => Self::Foreign(head.as_str().unwrap_or(UNREAD).into()),
        }
    }
}

impl Input for JsValue {
    const SHARES_PARTS: bool = true;

    fn view(&self) -> View<'_, Self> {
        match (&self.body, self.top()) {
            (Body::Scalar(value), _) | (_, Some(TopLevel::Scalar(value))) => match value {
                Value::Bool(flag) => View::Bool(*flag),
                Value::Number(number) => View::Number(number),
                Value::String(text) => View::String(text),
                _ => View::Null,
            },
            (_, Some(TopLevel::Array(items))) => View::Array(items),
            (_, Some(TopLevel::Object(members, _))) => View::Object(members),
            (_, Some(TopLevel::Foreign(name))) => View::Foreign(name),
            (_, None) => View::Foreign(UNREAD),
        }
    }

    fn identity(&self) -> usize {
        self.top().map_or(std::ptr::from_ref(self).addr(), |top| std::ptr::from_ref(top).addr())
    }

    fn hidden_members(&self) -> Range<usize> {
        match self.top() {
            Some(TopLevel::Object(_, hidden)) => hidden.clone(),
            _ => 0..0,
        }
    }

    fn foreign_key(key: &str) -> Option<Self> {
        if !symbols::is_symbol(key) || !Session::with(|session| session.has_symbol_keys())? {
            return None;
        }
        request(vec!["symbol".into(), key.into()])?.as_integer().map(Self::in_slot)
    }

    fn converted(&self, morph: &Morph, depth: usize) -> Result<Self, &'static str> {
        let output = self.to_value(depth).and_then(|it| (morph.convert)(&it)).ok_or(morph.expected)?;
        // Past the safe range, the next integer may be the same number. One that no number holds is refused with
        // `limit` on its way to JavaScript.
        let is_inexact = |number: &Number| {
            number.to_f64().abs() > LARGEST_SAFE && BigNumbers::Refuse.form(number) == JsNumber::Number
        };
        let is_unsafe = morph.output == Types::INTEGER
            && output.as_number().is_some_and(is_inexact)
            && Session::with(|session| session.big == BigNumbers::Refuse) == Some(true);
        if is_unsafe { Err("an integer string within 2^53 - 1") } else { Ok(Self::from_value(output)) }
    }

    fn from_value(value: Value) -> Self {
        match value {
            Value::Array(items) => Self::from_items(items.into_iter().map(Self::from_value).collect()),
            Value::Object(members) => {
                Self::from_members(members.into_iter().map(|(key, it)| (key, Self::from_value(it))).collect())
            }
            scalar => Self { slot: None, body: Body::Scalar(scalar) },
        }
    }

    fn from_items(items: Vec<Self>) -> Self {
        Session::with(|session| session.grant(items.len()));
        Self { slot: None, body: Body::Made(Rc::new(TopLevel::Array(items))) }
    }

    fn from_members(members: Map<Self>) -> Self {
        Session::with(|session| session.grant(members.len()));
        Self { slot: None, body: Body::Made(Rc::new(TopLevel::Object(members, 0..0))) }
    }

    fn to_value(&self, depth: usize) -> Option<Cow<'_, Value>> {
        if let Body::Scalar(value) = &self.body {
            return Some(Cow::Borrowed(value));
        }
        let inner = |part: &Self| Some(part.to_value(depth.checked_sub(1)?)?.into_owned());
        let may_copy = |parts| Session::with(|session| session.charge(parts)).unwrap_or(true);
        Some(match self.top()? {
            TopLevel::Scalar(value) => Cow::Borrowed(value),
            TopLevel::Array(items) if may_copy(items.len()) => {
                Cow::Owned(items.iter().map(inner).collect::<Option<_>>()?)
            }
            TopLevel::Object(members, _) if may_copy(members.len()) => {
                let members = members.iter().map(|(key, part)| Some((key, inner(part)?)));
                Cow::Owned(Value::Object(members.collect::<Option<_>>()?))
            }
            _ => return None,
        })
    }

    fn call(&self, host: &dyn Host, path: &Path) -> HostAnswer<Self> {
        crate::js::callback::call(host, self, path)
    }
}
