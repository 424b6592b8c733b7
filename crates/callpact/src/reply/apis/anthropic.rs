//! Anthropic's Messages API.

use super::{Reader, kind};
use crate::Refusal;
use crate::reply::part::{Part, misshapen};
use crate::reply::turn::{RawCall, Turn};
use crate::wire::Api;

pub(super) const READER: Reader = Reader {
    api: Api::Anthropic,
    is_whole: |response| {
        response.has("content") && (kind(response) == "message" || response.has("stop_reason"))
    },
    whole,
    is_event: |event| ["message_", "content_block_"].iter().any(|start| kind(event).starts_with(start)),
    event,
};

fn whole(turn: &mut Turn, response: &Part) -> Result<(), Refusal> {
    message(turn, response)?;
    // An SDK's snapshot of a broken stream has this, beside arguments that it has closed by itself.
    if response["stop_reason"] == Part::Leaf("null") {
        return Err(misshapen("a finished message", "one whose stop_reason is null"));
    }
    Ok(())
}

fn message(turn: &mut Turn, message: &Part) -> Result<(), Refusal> {
    message["content"].items()?.iter().try_for_each(|part| block(turn, part, None))?;
    turn.stop(&message["stop_reason"].text()?);
    Ok(())
}

fn block(turn: &mut Turn, block: &Part, slot: Option<usize>) -> Result<(), Refusal> {
    match &*block["type"].text()? {
        "tool_use" => {
            _ = turn.open(slot, RawCall::with_value(&block["id"], &block["name"], block.arguments("input")))
        }
        "text" => turn.say(&block["text"])?,
        "" => return Err(misshapen("a content block with a type", "")),
        _ => turn.pass_over(slot),
    }
    Ok(())
}

fn event(turn: &mut Turn, event: &Part) -> Result<(), Refusal> {
    let (delta, slot) = (&event["delta"], event["index"].position()?);
    match &*kind(event) {
        "message_start" if turn.calls.is_empty() => message(turn, &event["message"])?,
        "message_start" => return Err(misshapen("one message", "followed by the start of another")),
        "content_block_start" => block(turn, &event["content_block"], slot)?,
        "content_block_delta" if delta.has("partial_json") => {
            turn.owner(slot).into_iter().for_each(|call| turn.append(call, &delta["partial_json"]));
        }
        "content_block_delta" => turn.say(&delta["text"])?,
        "message_delta" => _ = turn.stop(&delta["stop_reason"].text()?),
        // Without the stop reason, a call that was cut off before its first fragment would pass for `{}`.
        "message_stop" => turn.closed = turn.stop.is_some(),
        _ => {}
    }
    Ok(())
}
