//! The entry points.

use super::budget::RepairBudget;
use super::select::Selector;
use super::text::{Scan, read_encoded};
use super::{ParseOptions, trace};
use crate::json::{Value, utf8};
use crate::{Accepted, Limits, Outcome, Refusal, Schema};

/// Turns a value from a provider's encoding into the schema's own.
pub type Decoder<'a> = &'a dyn Fn(Value) -> Value;

impl Schema {
    /// Reads a model's output: repairs what has one reading, and refuses the rest.
    ///
    /// ```
    /// let schema = callpact::Schema::from_json_schema(
    ///     &r#"{"type": "object", "properties": {"days": {"type": "integer"}}}"#.parse()?,
    /// )?;
    /// let call = schema.parse("Sure: {days: '3'}")?;
    /// assert_eq!(call.value().to_string(), r#"{"days":3}"#);
    /// assert!(schema.parse(r#"{"days": 3"#).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn parse<'a>(&self, text: &'a (impl AsRef<[u8]> + ?Sized)) -> Outcome<'a> {
        self.parse_bytes(text.as_ref(), &ParseOptions::DEFAULT)
    }

    /// [`parse`](Self::parse) with options.
    #[inline]
    pub fn parse_with<'a>(
        &self,
        text: &'a (impl AsRef<[u8]> + ?Sized),
        options: &ParseOptions,
    ) -> Outcome<'a> {
        self.parse_bytes(text.as_ref(), options)
    }

    /// [`parse_with`](Self::parse_with) for arguments that arrive already as JSON.
    pub fn parse_value(&self, value: Value, options: &ParseOptions) -> Outcome<'static> {
        self.traced(options, || Selector::new(self, options).value(value, None))
    }

    /// [`parse_with`](Self::parse_with), with `decode` applied to each candidate value that the text holds.
    pub fn parse_decoded(&self, text: &[u8], options: &ParseOptions, decode: Decoder) -> Outcome<'static> {
        self.repair_text(text, options, Some(decode)).map(Accepted::into_owned)
    }

    /// [`parse_value`](Self::parse_value), with `decode` applied to the value.
    pub(crate) fn parse_value_decoded(
        &self,
        value: Value,
        options: &ParseOptions,
        decode: Decoder,
    ) -> Outcome<'static> {
        self.traced(options, || Selector::new(self, options).value(value, Some(decode)))
    }

    #[inline]
    fn parse_bytes<'a>(&self, bytes: &'a [u8], options: &ParseOptions) -> Outcome<'a> {
        match self.clean_text(bytes, options) {
            Some(accepted) => Ok(accepted),
            None => self.repair_text(bytes, options, None),
        }
    }

    /// The result, if the single pass shows that `parse` has nothing to do but fill defaults.
    #[inline]
    pub(crate) fn clean_text<'a>(&self, bytes: &'a [u8], options: &ParseOptions) -> Option<Accepted<'a>> {
        self.limits().admit(bytes.len()).ok()?;
        self.clean_pass(utf8(bytes).ok()?, options)
    }

    /// [`clean_text`](Self::clean_text) for a caller that has text. On `None`, it must call [`parse_with`](Self::parse_with).
    #[doc(hidden)]
    #[inline]
    pub fn clean_pass<'a>(&self, text: &'a str, options: &ParseOptions) -> Option<Accepted<'a>> {
        if text.len() <= self.limits().input_bytes
            && let Some(accepted) = self.single_pass(text, options.clean())
            && options.check_own_stop().is_ok()
        {
            if accepted.has_repairs() {
                trace::report_repairs(self, &accepted);
            }
            return Some(accepted);
        }
        None
    }

    /// [`parse_with`](Self::parse_with) with no help from the single pass. Tests hold the two equal.
    #[doc(hidden)]
    pub fn parse_thoroughly<'a>(&self, text: &'a str, options: &ParseOptions) -> Outcome<'a> {
        self.traced(options, || {
            self.limits().admit(text.len())?;
            Selector::new(self, options).text(Scan::of(text, self.limits(), None)?, None)
        })
    }

    /// Parses text that the single pass has not accepted.
    #[inline(never)]
    pub(crate) fn repair_text<'a>(
        &self,
        bytes: &'a [u8],
        options: &ParseOptions,
        decode: Option<Decoder>,
    ) -> Outcome<'a> {
        self.traced(options, || {
            self.limits().admit(bytes.len())?;
            let text = utf8(bytes)?;
            let guide = if decode.is_none() { self.guide(text, options.clean()) } else { None };
            Selector::new(self, options).text(Scan::of(text, self.limits(), guide)?, decode)
        })
    }

    fn traced<'a>(&self, options: &ParseOptions, parse: impl FnOnce() -> Outcome<'a>) -> Outcome<'a> {
        let outcome = options.check_own_stop().and_then(|()| parse()).map_err(|it| options.addressed(it));
        trace::report(self, &outcome);
        outcome
    }
}

/// The values that a model's text holds, in order, read without a schema and with only their syntax
/// repaired. An object or array that is encoded as a string is decoded.
///
/// Use it to choose a schema, and then [`parse`](Schema::parse) the text with that: it alone can tell
/// which candidate is meant. Text that is cut off, or holds no value that parses, is refused.
pub fn candidates(text: &(impl AsRef<[u8]> + ?Sized), limits: Limits) -> Result<Vec<Value>, Refusal> {
    limits.admit(text.as_ref().len())?;
    let scan = Scan::of(utf8(text.as_ref())?, limits, None)?;
    if scan.is_blank() {
        return Ok(vec![crate::object! {}]);
    }
    if scan.found.iter().all(|found| found.reading.is_err()) {
        return Err(super::select::unreadable(&scan).into());
    }
    let decoded = |value: Value| {
        let inner = value
            .as_str()
            .and_then(|text| read_encoded(text, limits.depth(), &mut RepairBudget::within(limits)).ok());
        inner.map_or(value, |inner| inner.value)
    };
    Ok(scan.found.into_iter().filter_map(|found| Some(decoded(found.reading.ok()?.value))).collect())
}
