//! What all providers' envelopes have in common.

use std::borrow::Cow;

use crate::Refusal;
use crate::check::{Code, Error, Quotes};
use crate::json::{Path, Span, SpanError, SyntaxError};
use crate::repair::WRAPPERS;

/// No provider puts anything of interest deeper than this.
const DEPTH: usize = 12;

/// The members of a response that are not opened: arguments, and log probabilities, which may be very many.
pub(crate) const CLOSED_KEYS: [&str; 7] = {
    let [a, b, c, d] = WRAPPERS;
    [a, b, c, d, "logprobs", "prompt_logprobs", "logprobsResult"]
};

/// The responses or events that follow each other in `text`, up to the first fault.
pub(super) fn envelopes(text: &str) -> impl Iterator<Item = Result<Span<'_>, SyntaxError>> {
    Span::sequence(text.as_bytes(), DEPTH, &CLOSED_KEYS)
}

/// The fault that a response does not have its provider's shape.
pub(super) fn misshapen(expected: &str, actual: &str) -> Refusal {
    Error::new(Code::Response, Path::root(), expected, actual).quoting(Quotes::Nothing).into()
}

/// The fault that a call, described by `actual`, did not arrive whole.
pub(super) fn incomplete(actual: &str) -> Refusal {
    Error::new(Code::Truncated, Path::root(), "a complete call", actual).into()
}

impl From<SpanError> for Refusal {
    fn from(error: SpanError) -> Self {
        match error {
            SpanError::Syntax(error) => error.into(),
            SpanError::Mismatch { expected, actual } => {
                misshapen(&format!("a response with {expected} where its provider puts that"), actual)
            }
        }
    }
}

/// The arguments of `call`: under its provider's `key`, or else under another provider's.
pub(super) fn arguments<'s, 'a>(call: &'s Span<'a>, key: &str) -> &'s Span<'a> {
    WRAPPERS.iter().fold(&call[key], |found, other| found.or(&call[other]))
}

/// Whether `call` has its arguments only under another provider's key, where its own SDKs do not look.
pub(super) fn has_misplaced_arguments(call: &Span, key: &str) -> bool {
    !call.has(key) && arguments(call, key).is_set()
}

/// The text of arguments that come as a string, or as a value from servers that only imitate the API.
pub(super) fn argument_text<'a>(arguments: &Span<'a>) -> Result<Cow<'a, str>, SpanError> {
    if arguments.is_string() { arguments.text() } else { Ok(arguments.json()?.unwrap_or_default().into()) }
}

/// The `type` of an event, item or block.
pub(super) fn kind<'a>(span: &Span<'a>) -> Cow<'a, str> {
    span["type"].text().unwrap_or_default()
}
