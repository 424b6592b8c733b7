//! One schema for every provider, and the way back.
#![allow(dead_code)]

mod api;
mod loss;
mod names;
mod table;
mod target;
mod tools;

pub use api::Api;
pub use loss::{Loss, LossKind};
pub use target::Target;
pub use tools::{ToolSpec, WireTool, WireTools};

use crate::json::Value;
use crate::{Outcome, ParseOptions, Refusal, Schema};

/// A schema in one target's form, with the way back from values of that form.
#[derive(Clone, Debug)]
pub struct Wire {
    target: Target,
    original: Schema,
    schema: Value,
    losses: Vec<Loss>,
}

impl Schema {
    /// This schema in the form that `target` accepts.
    pub fn wire(&self, target: Target) -> Wire {
        Wire { target, original: self.clone(), schema: crate::object! {}, losses: Vec::new() }
    }
}

impl Wire {
    /// The target that was asked for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The schema that it was made from.
    pub fn original(&self) -> &Schema {
        &self.original
    }

    /// What to send.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// Whether to ask the provider to enforce it.
    pub fn strict(&self) -> bool {
        false
    }

    /// What the original says and this form does not.
    pub fn losses(&self) -> &[Loss] {
        &self.losses
    }

    /// The members of a request to `api` that ask for structured output in this form.
    pub fn output_format(&self, api: Api, name: &str) -> Value {
        api.output_format(self, name)
    }

    /// The wire value that stands for `value`.
    pub fn encode(&self, value: &Value) -> Result<Value, Refusal> {
        Ok(value.clone())
    }

    /// The value that a wire value stands for, not yet checked.
    pub fn decode(&self, value: Value) -> Result<Value, Refusal> {
        Ok(value)
    }

    /// Reads a model's output in this form: decodes it, then repairs and checks it against the original.
    pub fn parse<'a>(&self, text: &'a (impl AsRef<[u8]> + ?Sized), options: &ParseOptions) -> Outcome<'a> {
        self.original.parse_with(text, options)
    }

    /// [`parse`](Self::parse) for arguments that arrive already as JSON.
    pub fn parse_value(&self, value: Value, options: &ParseOptions) -> Outcome<'static> {
        self.original.parse_value(value, options)
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        crate::object! {
            "target" => self.target.as_str(),
            "strict" => self.strict(),
            "schema" => self.schema.clone(),
            "losses" => self.losses.iter().map(Loss::to_json).collect::<Value>(),
        }
    }
}
