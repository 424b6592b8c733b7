//! Providers' reasons for ending a reply.

use super::ParseOptions;
use crate::Refusal;
use crate::check::{Code, Error, show};
use crate::json::{Path, Text, Value};
use crate::schema::spelling::fold;

/// The reasons that are known to mean that the model finished what it had to say.
const NORMAL: &[&str] = &[
    "stop",
    "stop_sequence",
    "end_turn",
    "eos",
    "eos_token",
    "complete",
    "completed",
    "tool_call",
    "tool_calls",
    "tool_use",
    "function_call",
    "requires_action",
];

/// These are refused like every reason that is not normal. The list only picks the error's code,
/// which tells a caller that more room for output may help.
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

/// A reason without its case, its separators, and the name of the enum that an SDK gives it in.
fn plain_name(reason: &str) -> Text {
    let name = fold(reason.rsplit('.').next().unwrap_or(reason).trim());
    name.strip_prefix("finishreason").map(Text::new).unwrap_or(name)
}

impl ParseOptions {
    /// Refuses a stop reason unless it is known to mean a normal end, or is in
    /// [`normal_stops`](Self::normal_stops). Case, `_` and `-` do not matter, nor an enum's name
    /// before a dot. An empty reason is one that was not given, and passes.
    pub fn check_stop(&self, reason: &str) -> Result<(), Refusal> {
        if reason.is_empty() || NORMAL.contains(&reason) {
            return Ok(());
        }
        let name = plain_name(reason);
        let is_in =
            |list: &[&str]| list.iter().any(|known| known.bytes().filter(|&it| it != b'_').eq(name.bytes()));
        if is_in(NORMAL) || self.normal_stops.iter().any(|added| plain_name(added) == name) {
            return Ok(());
        }
        let (code, expected) = if is_in(CUT_SHORT) {
            (Code::Truncated, "complete output")
        } else {
            (Code::Stopped, "output that ended normally")
        };
        let actual = format!("stopped with the reason {}", show(&Value::from(reason)));
        Err(Error::new(code, Path::root(), expected, actual).into())
    }

    /// [`check_stop`](Self::check_stop) on the reason in [`stop`](Self::stop), if there is one.
    #[inline]
    pub fn check_own_stop(&self) -> Result<(), Refusal> {
        self.stop.as_deref().map_or(Ok(()), |reason| self.check_stop(reason))
    }
}
