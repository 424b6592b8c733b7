//! The entry points.

use super::{ParseOptions, check_stop};
use crate::check::Run;
use crate::json::{Value, utf8};
use crate::{Accepted, Limits, Outcome, Refusal, Schema};

impl Schema {
    /// Reads a model's output: repairs what has one reading, and refuses the rest.
    pub fn parse<'a>(&self, text: &'a (impl AsRef<[u8]> + ?Sized)) -> Outcome<'a> {
        self.parse_with(text, &ParseOptions::default())
    }

    /// [`parse`](Self::parse) with options.
    pub fn parse_with<'a>(
        &self,
        text: &'a (impl AsRef<[u8]> + ?Sized),
        options: &ParseOptions,
    ) -> Outcome<'a> {
        self.parse_decoded(text.as_ref(), options, &|value| value)
    }

    /// [`parse_with`](Self::parse_with) for arguments that arrive already as JSON.
    pub fn parse_value(&self, value: Value, options: &ParseOptions) -> Outcome<'static> {
        self.parse_value_decoded(value, options, &|value| value)
    }

    /// [`parse_with`](Self::parse_with), with `decode` applied to each candidate value that the text holds.
    pub fn parse_decoded(
        &self,
        text: &[u8],
        options: &ParseOptions,
        decode: &dyn Fn(Value) -> Value,
    ) -> Outcome<'static> {
        self.limits().admit(text.len())?;
        self.parse_value_decoded(Value::read(utf8(text)?, self.limits().depth())?, options, decode)
    }

    /// [`parse_value`](Self::parse_value), with `decode` applied to the value.
    pub fn parse_value_decoded(
        &self,
        value: Value,
        options: &ParseOptions,
        decode: &dyn Fn(Value) -> Value,
    ) -> Outcome<'static> {
        options.stop.as_deref().map_or(Ok(()), check_stop)?;
        let (value, graph) = (decode(value), self.plan().pooled.as_ref().unwrap_or(self.graph()));
        let output = Run::new(graph, self.limits()).check(graph.root(), &value).map_err(Refusal::new)?;
        Ok(Accepted::new(output.unwrap_or(value), Vec::new()))
    }
}

/// The objects and arrays that a model's text holds, in order, read without a schema.
pub fn candidates(text: &(impl AsRef<[u8]> + ?Sized), limits: Limits) -> Result<Vec<Value>, Refusal> {
    limits.admit(text.as_ref().len())?;
    Ok(vec![Value::read(utf8(text.as_ref())?, limits.depth())?])
}
