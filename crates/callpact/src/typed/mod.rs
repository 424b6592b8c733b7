//! Parsing a model's output straight into a Rust type.
//!
//! ```
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Forecast {
//!     city: String,
//!     #[schemars(range(min = 1, max = 14))]
//!     days: u8,
//! }
//!
//! let forecast = callpact::Typed::<Forecast>::new()?;
//! assert_eq!(forecast.parse(r#"{"city":"Oslo","days":3}"#)?.value.city, "Oslo");
//! assert!(forecast.parse(r#"{"city":"Oslo","days":30}"#).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access;
mod floats;
mod mismatch;
mod number;
mod order;
mod reader;

use std::fmt;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::json::Value;
use crate::repair::{ParseOptions, Repair};
use crate::{Accepted, Refusal, Schema, SchemaError};
use floats::FloatCheck;
use reader::{TypedReader, UntypedNumbers, WholeFloats};

/// A schema together with the Rust type that its values are read into. Build it once and keep it.
pub struct Typed<T> {
    schema: Schema,
    floats: Option<FloatCheck>,
    target: PhantomData<fn() -> T>,
}

/// A value of a Rust type, with every change that was made to the model's output to get it.
#[derive(Clone, Debug, PartialEq)]
pub struct Parsed<T> {
    /// The value.
    pub value: T,
    /// The changes, in order.
    pub repairs: Vec<Repair>,
}

impl<T> Parsed<T> {
    /// One line for the model about the keys that were dropped, if any were.
    pub fn notice(&self) -> Option<String> {
        crate::repair::notice(&self.repairs)
    }
}

impl<T: DeserializeOwned> Typed<T> {
    /// Takes the schema from `T`. It fails if that is not valid JSON Schema, as with a bad pattern.
    pub fn new() -> Result<Self, SchemaError>
    where
        T: JsonSchema,
    {
        // As text, because only its serializer puts the keywords in reading order.
        let text = serde_json::to_string(&schemars::schema_for!(T)).unwrap_or_default();
        let mut document = Value::read(&text, crate::json::MAX_DEPTH)
            .map_err(|error| SchemaError::new(crate::Path::root(), error.to_string()))?;
        order::restore::<T>(&mut document);
        Schema::from_json_schema(&document).map(Self::with_schema)
    }

    /// Reads the outputs of any schema into `T`. A value that `T` does not take is refused.
    pub fn with_schema(schema: Schema) -> Self {
        Self { floats: FloatCheck::of(&schema), schema, target: PhantomData }
    }

    /// The schema, to export or to put on the wire.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// [`Schema::parse`], into `T`.
    #[inline]
    pub fn parse(&self, text: &(impl AsRef<[u8]> + ?Sized)) -> Result<Parsed<T>, Refusal> {
        self.parse_with(text, &ParseOptions::DEFAULT)
    }

    /// [`Schema::parse_with`], into `T`.
    #[inline]
    pub fn parse_with(
        &self,
        text: &(impl AsRef<[u8]> + ?Sized),
        options: &ParseOptions,
    ) -> Result<Parsed<T>, Refusal> {
        let Some(clean) = self.schema.clean_text(text.as_ref(), options) else {
            return self.read(self.schema.repair_text(text.as_ref(), options, None)?);
        };
        if let Some(text) = clean.source() {
            let mut reader = TypedReader::new(text, WholeFloats::AsFloats);
            if let Ok(value) = T::deserialize(&mut reader)
                && self.float_check(reader.seen).is_none()
            {
                return Ok(Parsed { value, repairs: Vec::new() });
            }
        }
        self.read(clean)
    }

    /// [`Schema::validate`], into `T`.
    pub fn validate(&self, json: &(impl AsRef<[u8]> + ?Sized)) -> Result<T, Refusal> {
        Ok(self.read(self.schema.validate(json)?)?.value)
    }

    /// Reads what the schema accepted in any other way, such as through a wire form or a toolset.
    pub fn read(&self, accepted: Accepted) -> Result<Parsed<T>, Refusal> {
        let quick = accepted.text().and_then(|text| TypedReader::read(&text, WholeFloats::AsFloats).ok());
        let (value, seen) = quick.map_or_else(|| read_tree(accepted.value()), Ok)?;
        if let Some(floats) = self.float_check(seen) {
            floats.check(accepted.value())?;
        }
        Ok(Parsed { value, repairs: accepted.into_repairs() })
    }

    #[inline]
    fn float_check(&self, seen: UntypedNumbers) -> Option<&FloatCheck> {
        self.floats.as_ref().filter(|floats| floats.is_needed(seen))
    }
}

#[cold]
fn read_tree<T: DeserializeOwned>(value: &Value) -> Result<(T, UntypedNumbers), Refusal> {
    let text = value.to_string();
    // serde buffers flattened and tagged values without saying which of their numbers are integers.
    TypedReader::read(&text, WholeFloats::AsFloats)
        .or_else(|_| TypedReader::read(&text, WholeFloats::AsIntegers))
        .map_err(|(mismatch, offset)| mismatch.into_error(&text, offset).into())
}

impl<T> Clone for Typed<T> {
    fn clone(&self) -> Self {
        Self { schema: self.schema.clone(), floats: self.floats.clone(), target: PhantomData }
    }
}

impl<T> fmt::Debug for Typed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Typed<{}>", std::any::type_name::<T>())
    }
}
