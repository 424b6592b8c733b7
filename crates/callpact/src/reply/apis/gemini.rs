//! Gemini's `generateContent`, in the API's spelling and in its Python SDK's.

use std::borrow::Cow;

use super::{ApiReader, Pieces};
use crate::Refusal;
use crate::json::{Span, SpanError};
use crate::reply::Usage;
use crate::reply::envelope::{arguments, has_misplaced_arguments};
use crate::reply::raw_call::RawCall;
use crate::reply::turn::Turn;
use crate::wire::Api;

/// A response has the shape of a stream's chunk, and is whole only if it has a finish reason.
pub(super) const READER: ApiReader = ApiReader {
    api: Api::Gemini,
    is_whole: |_| false,
    whole: read,
    is_event: |event| {
        ["candidates", "promptFeedback", "prompt_feedback", "usageMetadata"].iter().any(|key| event.has(key))
    },
    event: read,
};

/// The reasons by their numbers, as far as the Gemini API and Vertex AI agree. Neither has a later one for a normal end.
const FINISH_REASONS: [&str; 6] = ["", "STOP", "MAX_TOKENS", "SAFETY", "RECITATION", "OTHER"];
const BLOCK_REASONS: [&str; 3] = ["", "SAFETY", "OTHER"];

/// The name of an enum's `value`. Google's older clients ask for numbers, and one past `names` stays a number.
fn enum_name<'a>(value: &Span<'a>, names: &[&'static str]) -> Result<Cow<'a, str>, SpanError> {
    value.text().or_else(|error| match value.position() {
        Ok(Some(number)) => {
            Ok(names.get(number).map_or_else(|| number.to_string().into(), |&name| name.into()))
        }
        _ => Err(error),
    })
}

/// Why `candidate` has finished, which is empty if it has not.
pub(crate) fn finish_reason<'a>(candidate: &Span<'a>) -> Result<Cow<'a, str>, SpanError> {
    let reason = enum_name(candidate["finishReason"].or(&candidate["finish_reason"]), &FINISH_REASONS)?;
    Ok(if reason == "FINISH_REASON_UNSPECIFIED" { "".into() } else { reason })
}

fn read(turn: &mut Turn, response: &Span) -> Result<(), Refusal> {
    let feedback = response["promptFeedback"].or(&response["prompt_feedback"]);
    let blocked = enum_name(feedback["blockReason"].or(&feedback["block_reason"]), &BLOCK_REASONS)?;
    if !blocked.is_empty() {
        turn.stop_early(&blocked);
    }
    usage(turn, response["usageMetadata"].or(&response["usage_metadata"]));
    for candidate in turn.chosen(&response["candidates"])? {
        for part in candidate["content"]["parts"].items()? {
            let call = part["functionCall"].or(&part["function_call"]);
            if call.is_set() {
                turn.has_irregular_call |= part.has("functionCall") && part.has("function_call");
                function_call(turn, call);
            } else if part["thought"].is("true") {
                turn.think(&part["text"]);
            } else {
                turn.say(&part["text"])?;
            }
        }
        turn.closed |= turn.stop(&finish_reason(candidate)?);
    }
    Ok(())
}

fn usage(turn: &mut Turn, usage: &Span) {
    if usage.is_set() {
        let counts = Usage::of(
            usage["promptTokenCount"].or(&usage["prompt_token_count"]),
            usage["candidatesTokenCount"].or(&usage["candidates_token_count"]),
            usage["thoughtsTokenCount"].or(&usage["thoughts_token_count"]),
        );
        turn.usage.update(counts.with_reasoning_added());
    }
}

fn function_call(turn: &mut Turn, call: &Span) {
    let arguments = arguments(call, "args");
    let pieces = call["partialArgs"].or(&call["partial_args"]);
    let goes_on = call["willContinue"].or(&call["will_continue"]).is("true");
    turn.has_irregular_call |= has_misplaced_arguments(call, "args") || pieces.is_set() || goes_on;
    let mut open = match turn.pieces.take() {
        Some(open) if !call.has("name") && !arguments.is_set() => open,
        // A call that is left open has no closing bracket, and is refused for that.
        _ if arguments.is_set() || !(goes_on || pieces.is_set()) => {
            let mut raw = RawCall::with_value(&call["id"], &call["name"], arguments);
            if goes_on || !pieces.items().is_ok_and(<[_]>::is_empty) {
                raw.refuse(Pieces::mixed());
            }
            turn.open(None, raw);
            return;
        }
        _ => Pieces::start(turn, RawCall::new(&call["id"], &call["name"])),
    };
    open.add(turn, pieces);
    if goes_on { turn.pieces = Some(open) } else { open.finish(turn) }
}
