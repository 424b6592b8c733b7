//! Gemini's `generateContent`, in the API's spelling and in its Python SDK's.

use super::{Pieces, Reader};
use crate::Refusal;
use crate::reply::part::Part;
use crate::reply::turn::{RawCall, Turn};
use crate::wire::Api;

/// A response has the shape of a stream's chunk, and is whole only if it has a finish reason.
pub(super) const READER: Reader = Reader {
    api: Api::Gemini,
    is_whole: |_| false,
    whole: read,
    is_event: |event| ["candidates", "promptFeedback", "prompt_feedback"].iter().any(|key| event.has(key)),
    event: read,
};

pub(super) const TRUE: Part = Part::Leaf("true");

fn read(turn: &mut Turn, response: &Part) -> Result<(), Refusal> {
    let feedback = response["promptFeedback"].or(&response["prompt_feedback"]);
    let blocked = feedback["blockReason"].or(&feedback["block_reason"]).text()?;
    if !blocked.is_empty() {
        turn.stop_early(&blocked);
    }
    for candidate in turn.chosen(&response["candidates"])? {
        for part in candidate["content"]["parts"].items()? {
            let call = part["functionCall"].or(&part["function_call"]);
            if call.is_set() {
                function_call(turn, call);
            } else if part["thought"] != TRUE {
                turn.say(&part["text"])?;
            }
        }
        match &*candidate["finishReason"].or(&candidate["finish_reason"]).text()? {
            "" | "FINISH_REASON_UNSPECIFIED" => {}
            "STOP" => turn.closed = turn.stop("STOP"),
            reason => turn.stop_early(reason),
        }
    }
    Ok(())
}

fn function_call(turn: &mut Turn, call: &Part) {
    let arguments = call.arguments("args");
    let pieces = call["partialArgs"].or(&call["partial_args"]);
    let goes_on = *call["willContinue"].or(&call["will_continue"]) == TRUE;
    let mut open = match turn.pieces.take() {
        Some(open) if !call.has("name") && !arguments.is_set() => open,
        // A call that is left open has no closing bracket, and is refused for that.
        _ if arguments.is_set() || !(goes_on || pieces.is_set()) => {
            let mut draft = RawCall::with_value(&call["id"], &call["name"], arguments);
            if goes_on || pieces.items() != Ok(&[]) {
                draft.refuse(Pieces::mixed());
            }
            turn.open(None, draft);
            return;
        }
        _ => Pieces::start(turn, RawCall::new(&call["id"], &call["name"])),
    };
    open.add(turn, pieces);
    if goes_on { turn.pieces = Some(open) } else { open.finish(turn) }
}
