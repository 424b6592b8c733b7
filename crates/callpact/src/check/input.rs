//! How the interpreter sees a value.

use crate::json::{MAX_DEPTH, Map, Number, Path, Value};
use crate::schema::{Complaint, Host, HostAnswer, Morph, Types};

/// Starts the text that stands for a key which is not a string, such as a JavaScript symbol. A number, a colon and the
/// key's name follow.
const FOREIGN_KEY: &str = "\0symbol";

/// The name of the key that `key` stands for, if that is not a string.
pub fn foreign_key_name(key: &str) -> Option<&str> {
    Some(key.strip_prefix(FOREIGN_KEY)?.split_once(':')?.1)
}

/// A value that the interpreter can read: [`Value`], or a binding's handle on its language's values.
///
/// A handle may read its value on the first [`view`](Self::view) and keep the result, so that only
/// the parts which the schema looks at are touched.
pub trait Input: Clone {
    /// Whether one array or object can stand in several places. Each is then checked once for each
    /// node, so that a value which doubles at every level takes linear time, and a value may hold itself.
    const SHARES_PARTS: bool = false;

    /// The top level of the value.
    fn view(&self) -> View<'_, Self>;

    /// What two handles have in common only if they are on the very same value.
    #[inline]
    fn identity(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Whether this stands in for a value that has already passed the one node that applies to it.
    #[doc(hidden)]
    #[inline]
    fn is_proven(&self) -> bool {
        false
    }

    /// The value that `key` stands for, if that is not a string. Only index signatures for such values apply to it.
    #[doc(hidden)]
    #[inline]
    fn foreign_key(_key: &str) -> Option<Self> {
        None
    }

    /// The positions of an object's members that count only for the rules which name their keys.
    #[doc(hidden)]
    #[inline]
    fn hidden_members(&self) -> std::ops::Range<usize> {
        0..0
    }

    /// What the converting keyword `morph` makes of the value, or else what the value must be.
    fn converted(&self, morph: &Morph, depth: usize) -> Result<Self, &'static str> {
        self.to_value(depth).and_then(|it| (morph.convert)(&it)).map(Self::from_value).ok_or(morph.expected)
    }

    /// A default, a key, or the output of a converting keyword.
    fn from_value(value: Value) -> Self;

    /// The output for an array in which something changed.
    fn from_items(items: Vec<Self>) -> Self;

    /// The output for an object in which something changed.
    fn from_members(members: Map<Self>) -> Self;

    /// The value as JSON; `None` if a part is foreign or it nests more than `depth` deep.
    fn to_value(&self, depth: usize) -> Option<std::borrow::Cow<'_, Value>> {
        let inner = |part: &Self| Some(part.to_value(depth.checked_sub(1)?)?.into_owned());
        Some(std::borrow::Cow::Owned(match self.view() {
            View::Null => Value::Null,
            View::Bool(flag) => flag.into(),
            View::Number(number) => number.clone().into(),
            View::String(text) => text.into(),
            View::Array(items) => items.iter().map(inner).collect::<Option<_>>()?,
            View::Object(members) => Value::Object(
                members.iter().map(|(key, part)| Some((key, inner(part)?))).collect::<Option<_>>()?,
            ),
            View::Foreign(_) => return None,
        }))
    }

    /// Runs a callback on the value.
    fn call(&self, host: &dyn Host, path: &Path) -> HostAnswer<Self> {
        match self.to_value(MAX_DEPTH).map(|value| host.call(&value, path)) {
            None => HostAnswer::Reject(vec![Complaint::must_be("JSON data")]),
            Some(HostAnswer::Pass) => HostAnswer::Pass,
            Some(HostAnswer::Convert(output)) => HostAnswer::Convert(Self::from_value(output)),
            Some(HostAnswer::Reject(complaints)) => HostAnswer::Reject(complaints),
            Some(HostAnswer::Abort(complaint)) => HostAnswer::Abort(complaint),
        }
    }
}

/// The top level of an [`Input`].
#[derive(Debug)]
pub enum View<'a, I> {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A finite number.
    Number(&'a Number),
    /// A string.
    String(&'a str),
    /// An array.
    Array(&'a [I]),
    /// An object's own keys.
    Object(&'a Map<I>),
    /// Something that JSON has no form for, with its name for errors, such as "undefined".
    Foreign(&'a str),
}

impl<I> View<'_, I> {
    /// The value's type.
    #[inline]
    pub fn types(&self) -> Types {
        match self {
            Self::Null => Types::NULL,
            Self::Bool(_) => Types::BOOLEAN,
            Self::Number(number) if number.is_integer() => Types::INTEGER,
            Self::Number(_) => Types::FRACTION,
            Self::String(_) => Types::STRING,
            Self::Array(_) => Types::ARRAY,
            Self::Object(_) => Types::OBJECT,
            Self::Foreign(_) => Types::FOREIGN,
        }
    }
}

impl Input for Value {
    #[inline]
    fn view(&self) -> View<'_, Self> {
        match self {
            Self::Null => View::Null,
            Self::Bool(flag) => View::Bool(*flag),
            Self::Number(number) => View::Number(number),
            Self::String(text) => View::String(text),
            Self::Array(items) => View::Array(items),
            Self::Object(members) => View::Object(members),
        }
    }

    fn from_value(value: Value) -> Self {
        value
    }

    fn from_items(items: Vec<Self>) -> Self {
        Self::Array(items)
    }

    fn from_members(members: Map<Self>) -> Self {
        Self::Object(members)
    }

    fn to_value(&self, _depth: usize) -> Option<std::borrow::Cow<'_, Value>> {
        Some(std::borrow::Cow::Borrowed(self))
    }
}
