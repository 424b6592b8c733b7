//! A definition that may hold more than JSON.

use std::sync::Arc;

use crate::json::{Number, Path, Segment, Text, Value};
use crate::schema::Host;
use crate::{Schema, SchemaError};

use super::Scope;

/// A definition that may embed built schemas and callbacks. [`definition!`](crate::definition) writes one.
#[derive(Clone, Debug)]
pub enum Definition {
    /// Plain JSON: an expression, a whole definition, or data such as a default.
    Json(Value),
    /// An operator form or a tuple.
    Array(Vec<Definition>),
    /// An object shape. A key that is repeated is a mistake.
    Object(Vec<(Text, Definition)>),
    /// That schema.
    Schema(Schema),
    /// The callback of `[D, "=>", host]` or `[D, ":", host]`, or the factory of `[D, "=", host]`.
    Host(Arc<dyn Host>),
}

impl Definition {
    /// Builds it outside any scope.
    pub fn build(&self) -> Result<Schema, SchemaError> {
        Scope::EMPTY.build(self)
    }
}

macro_rules! from_json {
    ($($source:ty),*) => {$(
        impl From<$source> for Definition {
            #[inline]
            fn from(value: $source) -> Self {
                Self::Json(value.into())
            }
        }
    )*};
}

from_json!(Value, serde_json::Value, &serde_json::Value, &str, String, Text, bool, Number);
from_json!(i32, i64, u32, u64, usize);

/// NaN and the infinities become text, which no number type takes as its default.
impl From<f64> for Definition {
    fn from(value: f64) -> Self {
        Number::from_f64(value).map_or_else(|| value.to_string().into(), Self::from)
    }
}

impl From<&Value> for Definition {
    fn from(value: &Value) -> Self {
        Self::Json(value.clone())
    }
}

impl From<Schema> for Definition {
    fn from(schema: Schema) -> Self {
        Self::Schema(schema)
    }
}

impl From<&Schema> for Definition {
    fn from(schema: &Schema) -> Self {
        Self::Schema(schema.clone())
    }
}

impl From<Arc<dyn Host>> for Definition {
    fn from(host: Arc<dyn Host>) -> Self {
        Self::Host(host)
    }
}

/// A literal in [`definition!`](crate::definition). A `&'static str` is borrowed, and not copied.
#[doc(hidden)]
pub trait Literal: Into<Definition> {
    #[inline]
    fn into_definition(self) -> Definition {
        self.into()
    }
}

impl Literal for &'static str {
    #[inline(always)]
    fn into_definition(self) -> Definition {
        Definition::Json(Value::String(Text::const_new(self)))
    }
}

macro_rules! literals {
    ($($literal:ty)*) => {$( impl Literal for $literal {} )*};
}

literals!(bool f64 i32 i64 u32 u64 usize);

/// One part of a definition, borrowed from either kind of tree.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Json(&'a Value),
    Array(&'a Vec<Definition>),
    Object(&'a Vec<(Text, Definition)>),
    Schema(&'a Schema),
    Host(&'a Arc<dyn Host>),
}

impl<'a> From<&'a Definition> for Source<'a> {
    #[inline]
    fn from(definition: &'a Definition) -> Self {
        match definition {
            Definition::Json(value) => Self::Json(value),
            Definition::Array(items) => Self::Array(items),
            Definition::Object(members) => Self::Object(members),
            Definition::Schema(schema) => Self::Schema(schema),
            Definition::Host(host) => Self::Host(host),
        }
    }
}

impl<'a> Source<'a> {
    /// Its address in memory, which identifies it. Its path is worked out from that only for an error.
    #[inline]
    pub(super) fn address(self) -> usize {
        match self {
            Self::Json(it) => std::ptr::from_ref(it).addr(),
            Self::Array(it) => std::ptr::from_ref(it).addr(),
            Self::Object(it) => std::ptr::from_ref(it).addr(),
            Self::Schema(it) => std::ptr::from_ref(it).addr(),
            Self::Host(it) => std::ptr::from_ref(it).addr(),
        }
    }

    #[inline]
    pub(super) fn text(self) -> Option<&'a str> {
        if let Self::Json(value) = self { value.as_str() } else { None }
    }

    pub(super) fn items(self) -> Option<Vec<Self>> {
        match self {
            Self::Json(Value::Array(items)) => Some(items.iter().map(Self::Json).collect()),
            Self::Array(items) => Some(items.iter().map(Self::from).collect()),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn members(self) -> Option<impl ExactSizeIterator<Item = (&'a Text, Self)>> {
        let (json, mixed) = match self {
            Self::Json(Value::Object(members)) => (members.entries(), &[][..]),
            Self::Object(members) => (&[][..], &members[..]),
            _ => return None,
        };
        Some((0..json.len() + mixed.len()).map(move |at| match json.get(at) {
            Some((key, value)) => (key, Self::Json(value)),
            None => (&mixed[at].0, Self::from(&mixed[at].1)),
        }))
    }

    /// The part as data, if it is JSON throughout.
    pub(super) fn data(self) -> Option<Value> {
        match self {
            Self::Json(value) => Some(value.clone()),
            Self::Array(items) => items.iter().map(|item| Self::from(item).data()).collect(),
            Self::Object(_) => {
                let members = self.members()?.map(|(key, part)| Some((key.clone(), part.data()?)));
                Some(Value::Object(members.collect::<Option<_>>()?))
            }
            Self::Schema(_) | Self::Host(_) => None,
        }
    }

    /// The path from this part to the one at `address`.
    pub(super) fn find(self, address: usize) -> Option<Path> {
        let mut trail: Vec<Segment> = Vec::new();
        let mut waiting = vec![(0, None, self)];
        while let Some((depth, segment, part)) = waiting.pop() {
            trail.truncate(depth);
            trail.extend(segment);
            if part.address() == address {
                return Some(trail.into_iter().collect());
            }
            let items = part.items().into_iter().flatten().enumerate().map(|(at, it)| (at.into(), it));
            let members =
                part.members().into_iter().flatten().map(|(key, it)| (Segment::Key(key.clone()), it));
            waiting.extend(items.chain(members).map(|(segment, it)| (trail.len(), Some(segment), it)));
        }
        None
    }
}
