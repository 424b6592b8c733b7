//! Providers' reasons for ending a reply.

use super::fold;
use crate::Refusal;
use crate::check::{Code, Error, show};
use crate::json::{Path, Value};

const CUT_SHORT: &[&str] = &[
    "length",
    "max_tokens",
    "max_output_tokens",
    "max_messages",
    "model_length",
    "model_context_window_exceeded",
    "reasoning_deadline_exceeded",
    "incomplete",
    "in_progress",
    "steered",
    "pause_turn",
    "continuation",
];

const FILTERED: &[&str] = &[
    "content_filter",
    "content_filtered",
    "guardrail_intervened",
    "refusal",
    "safety",
    "recitation",
    "language",
    "blocklist",
    "prohibited_content",
    "spii",
    "model_armor",
    "escalation",
    "pup_limited_disabled",
    "no_image",
];

const FAILED: &[&str] = &[
    "failed",
    "cancelled",
    "abort",
    "error",
    "schema_enforcement_failed",
    "unexpected_tool_call",
    "too_many_tool_calls",
    "missing_thought_signature",
    "other",
];

/// Refuses a stop reason that means the output was cut short (`truncated`), or filtered or
/// malformed (`stopped`). Case, `_` and `-` do not matter, nor an enum's name before a dot. Any other
/// reason passes.
pub fn check_stop(reason: &str) -> Result<(), Refusal> {
    let name = fold(reason.rsplit('.').next().unwrap_or(reason).trim());
    let is_in =
        |list: &[&str]| list.iter().any(|known| known.bytes().filter(|&it| it != b'_').eq(name.bytes()));
    let (code, expected) = match name.as_str() {
        _ if is_in(CUT_SHORT) => (Code::Truncated, "complete"),
        name if is_in(FILTERED) || name.starts_with("image") => (Code::Stopped, "unfiltered"),
        name if is_in(FAILED) || name.starts_with("malformed") => (Code::Stopped, "well-formed"),
        _ => return Ok(()),
    };
    let actual = format!("stopped with the reason {}", show(&Value::from(reason)));
    Err(Error::new(code, Path::root(), format!("{expected} output"), actual).into())
}
