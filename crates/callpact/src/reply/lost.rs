//! Replies that lack a call which the model made. Each would otherwise pass for an answer with no calls.

use super::Toolset;
use super::envelope::misshapen;
use super::turn::Turn;
use super::written::{self, TextReading};
use crate::Refusal;
use crate::check::{Code, Error, Quotes};
use crate::json::Path;
use crate::wire::Api;

/// An empty turn takes up to so many tokens, for its role and its end. The shortest call takes more.
const EMPTY_TURN_TOKENS: u64 = 12;
/// A longer text is an answer, whatever its last sentence says.
const LONGEST_ANNOUNCEMENT: usize = 200;

/// The stop reasons that say that the reply has a call.
const ANNOUNCING_STOPS: [&str; 5] =
    ["tool_calls", "function_call", "tool_use", "TOOL_CALL", "requires_action"];
/// The stop reasons with which a provider says that it could not read the model's call, and has left it out.
const DROPPING_STOPS: [&str; 3] = ["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "malformed_tool_use"];

fn lost_call(expected: &str, actual: &str) -> Refusal {
    Refusal::from(Error::new(Code::LostCall, Path::root(), expected, actual).quoting(Quotes::Nothing))
        .for_call()
}

/// The refusal of a reply whose text has a call that is not to be recovered.
pub(super) fn left_in_text() -> Refusal {
    lost_call("made as a tool call", "written as text")
}

/// Whether the provider stopped for `reason` because it could not read a call.
pub(super) fn dropped_call(reason: &str) -> bool {
    DROPPING_STOPS.contains(&reason.rsplit('.').next().unwrap_or(reason))
}

/// The refusal of a `turn` that has no call, if it shows that the model made one.
pub(super) fn missing_call(turn: &Turn, text: &TextReading, tools: &Toolset) -> Option<Refusal> {
    let is_offered = |name: &String| tools.tool_called(None, name).is_some();
    if !text.has_content
        && (text.drafts.iter().any(is_offered)
            || written::drafts(turn.reasoning.text(), tools).iter().any(is_offered))
    {
        return Some(lost_call("made as a tool call, after all reasoning", "only in the reasoning"));
    }
    if turn.stop.as_deref().is_some_and(|stop| ANNOUNCING_STOPS.contains(&stop)) {
        let expected = "a reply with the tool call that its stop reason announces";
        return Some(misshapen(expected, "one with none").for_call());
    }
    (tools.tools().len() > 0 && has_lost_tokens(turn, text)).then(|| {
        lost_call("a call that the server can read", "dropped by the server, which counted its tokens")
    })
}

/// Whether the model wrote more than has arrived, as when a server drops a call that it cannot parse.
///
/// Bytes give only a rough count of tokens. So this is asked only of a turn that is of no use as it is: one
/// with no answer, or one that merely announces a call.
fn has_lost_tokens(turn: &Turn, text: &TextReading) -> bool {
    // These are the APIs that people's own servers speak. The others report a call that they drop.
    let is_served_locally =
        matches!(turn.api, Some(Api::OpenAiChat | Api::OpenAiResponses | Api::Anthropic | Api::Ollama));
    let Some(output) = turn.usage.output.filter(|_| is_served_locally && !turn.has_other_output) else {
        return false;
    };
    let (text_bytes, reasoning_bytes) = (turn.text.len() as u64, || turn.reasoning.text().len() as u64);
    if !text.has_content {
        let reasoning =
            turn.usage.reasoning.filter(|&count| count > 0).unwrap_or_else(|| reasoning_bytes() / 4);
        return output.saturating_sub(reasoning) > text_bytes / 4 + EMPTY_TURN_TOKENS;
    }
    // A provider that counts reasoning also counts tokens of its own around a short answer.
    turn.usage.reasoning.is_none()
        && turn.text.len() <= LONGEST_ANNOUNCEMENT
        && output > text_bytes / 2 + EMPTY_TURN_TOKENS
        && written::announces_call(&turn.text)
        && output > (text_bytes + reasoning_bytes()) / 2 + EMPTY_TURN_TOKENS
}
