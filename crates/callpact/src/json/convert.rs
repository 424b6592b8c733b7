//! Conversions between [`Value`] and Rust's and serde_json's types.

use super::{Number, Object, Text, Value};

macro_rules! from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

from!(bool => Bool, Number => Number, Text => String, String => String, &str => String, Object => Object);

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl From<&serde_json::Value> for Value {
    fn from(value: &serde_json::Value) -> Self {
        use serde_json::Value as Serde;
        match value {
            Serde::Null => Self::Null,
            Serde::Bool(flag) => Self::Bool(*flag),
            // Only a build with serde_json's `arbitrary_precision` holds an exponent past our
            // limit; as a string it fails numeric checks instead of becoming another number.
            Serde::Number(number) => {
                let text = number.to_string();
                text.parse().map_or_else(|_| text.as_str().into(), Self::Number)
            }
            Serde::String(text) => text.as_str().into(),
            Serde::Array(items) => items.iter().collect(),
            Serde::Object(members) => {
                Self::Object(members.iter().map(|(key, value)| (key, value.into())).collect())
            }
        }
    }
}

impl From<serde_json::Value> for Value {
    fn from(value: serde_json::Value) -> Self {
        Self::from(&value)
    }
}

impl Value {
    /// The same value as serde_json's; `None` if that would round a number.
    pub fn to_serde(&self) -> Option<serde_json::Value> {
        use serde_json::Value as Serde;
        Some(match self {
            Self::Null => Serde::Null,
            Self::Bool(flag) => Serde::Bool(*flag),
            Self::Number(number) => Serde::Number(exact_serde_number(number)?),
            Self::String(text) => Serde::String(text.to_string()),
            Self::Array(items) => items.iter().map(Self::to_serde).collect::<Option<_>>()?,
            Self::Object(members) => {
                members.iter().map(|(key, value)| Some((key, value.to_serde()?))).collect::<Option<_>>()?
            }
        })
    }
}

pub(super) fn exact_serde_number(number: &Number) -> Option<serde_json::Number> {
    let text = number.as_str();
    let integer = text.parse::<i64>().map(Into::into).or_else(|_| text.parse::<u64>().map(Into::into));
    integer.ok().or_else(|| {
        let nearest = number.to_f64();
        serde_json::Number::from_f64(nearest).filter(|_| Number::from_f64(nearest).as_ref() == Some(number))
    })
}
