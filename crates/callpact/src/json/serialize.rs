//! Writing values and results with serde.

use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::RawValue;

use super::convert::exact_serde_number;
use super::{Number, Value};

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Number(number) => number.serialize(serializer),
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => serializer.collect_seq(items),
            Self::Object(members) => serializer.collect_map(members.iter()),
        }
    }
}

/// A number that no 64-bit type holds exactly is written as serde_json's `RawValue`, which keeps its digits.
impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match exact_serde_number(self) {
            Some(number) => number.serialize(serializer),
            None => {
                RawValue::from_string(self.as_str().into()).map_err(S::Error::custom)?.serialize(serializer)
            }
        }
    }
}

/// Implements `Serialize` for types through their `to_json`, so that a result has one JSON form.
#[doc(hidden)]
#[macro_export]
macro_rules! serialize_as_json {
    ($($result:ty),* $(,)?) => {$(
        impl $crate::json::serde::Serialize for $result {
            fn serialize<S>(&self, serializer: S) -> ::core::result::Result<S::Ok, S::Error>
            where
                S: $crate::json::serde::Serializer,
            {
                $crate::json::serde::Serialize::serialize(&self.to_json(), serializer)
            }
        }
    )*};
}
