//! Gemini's `generateContent`, in the API's spelling and in its Python SDK's.

use super::{ApiReader, Pieces};
use crate::Refusal;
use crate::json::Span;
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

fn read(turn: &mut Turn, response: &Span) -> Result<(), Refusal> {
    let feedback = response["promptFeedback"].or(&response["prompt_feedback"]);
    let blocked = feedback["blockReason"].or(&feedback["block_reason"]).text()?;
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
        match &*candidate["finishReason"].or(&candidate["finish_reason"]).text()? {
            "" | "FINISH_REASON_UNSPECIFIED" => {}
            reason => turn.closed = turn.stop(reason),
        }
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
