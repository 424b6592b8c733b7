//! Anthropic's Messages API.

use super::ApiReader;
use crate::Refusal;
use crate::json::Span;
use crate::reply::envelope::{arguments, has_misplaced_arguments, incomplete, kind, misshapen};
use crate::reply::raw_call::{Origin, RawCall};
use crate::reply::turn::Turn;
use crate::reply::{Usage, is_call};
use crate::wire::Api;

pub(super) const READER: ApiReader = ApiReader {
    api: Api::Anthropic,
    is_whole: |response| {
        // Ollama gives `content: null` where it has dropped a call.
        let signs = [response.has("content"), kind(response) == "message", response.has("stop_reason")];
        signs.into_iter().filter(|&sign| sign).count() >= 2
    },
    whole,
    is_event: |event| ["message_", "content_block_"].iter().any(|start| kind(event).starts_with(start)),
    event,
};

/// What is known of a stream's content blocks.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::reply) struct Blocks {
    /// How many `message_start` held, until the first block starts.
    in_message_start: usize,
    /// How long the text was when the latest block started.
    text_before_latest: usize,
}

fn whole(turn: &mut Turn, response: &Span) -> Result<(), Refusal> {
    message(turn, response)?;
    // An SDK's snapshot of a broken stream has this, beside arguments that it has closed by itself.
    if response["stop_reason"].is("null") {
        return Err(misshapen("a finished message", "one whose stop_reason is null"));
    }
    Ok(())
}

fn message(turn: &mut Turn, message: &Span) -> Result<(), Refusal> {
    for content in message["content"].items()? {
        block(turn, content, None)?;
    }
    for left_out in message["incomplete_content"].items()? {
        if kind(left_out) == "incomplete_tool_use" {
            let mut call = RawCall::new(&left_out["tool_use_id"], &left_out["name"]);
            call.arguments = call.readable(left_out["partial_json"].text()).into();
            withdraw(&mut call);
            turn.open(None, call);
        }
    }
    usage(turn, &message["usage"]);
    turn.stop(&message["stop_reason"].text()?);
    Ok(())
}

fn usage(turn: &mut Turn, usage: &Span) {
    let reasoning = &usage["output_tokens_details"]["thinking_tokens"];
    let cached = [&usage["cache_read_input_tokens"], &usage["cache_creation_input_tokens"]];
    turn.usage.update(
        Usage::of(&usage["input_tokens"], &usage["output_tokens"], reasoning).with_cached_input(cached),
    );
}

fn block(turn: &mut Turn, block: &Span, slot: Option<usize>) -> Result<(), Refusal> {
    match &*block["type"].text()? {
        _ if is_call(Api::Anthropic, block) => {
            turn.has_irregular_call |= has_misplaced_arguments(block, "input");
            let mut call = RawCall::with_value(&block["id"], &block["name"], arguments(block, "input"));
            call.namespace = call.readable(block["toolset_name"].text()).into();
            turn.open(slot, call);
        }
        "" => return Err(misshapen("a content block with a type", "")),
        other => {
            turn.pass_over(slot);
            turn.has_other_output |= other != "text";
            if other == "text" {
                turn.say(&block["text"])?;
            } else if other == "thinking" {
                turn.think(&block["thinking"]);
            }
        }
    }
    Ok(())
}

fn withdraw(call: &mut RawCall) {
    call.origin = Origin::Withdrawn;
    call.refuse(incomplete("one that the provider marks as incomplete"));
}

fn event(turn: &mut Turn, event: &Span) -> Result<(), Refusal> {
    let (delta, slot) = (&event["delta"], event["index"].position()?);
    match &*kind(event) {
        "message_start" if turn.calls.is_empty() => {
            turn.blocks.in_message_start = event["message"]["content"].items()?.len();
            message(turn, &event["message"])?;
        }
        "message_start" => return Err(misshapen("one message", "followed by the start of another")),
        "content_block_start" => {
            // The SDK's stream helper gathers the message in the very object that it gave out as
            // `message_start`. A consumer that is late to it sees blocks there, perhaps half of one, that
            // the stream then gives properly.
            if slot.unwrap_or(0) < std::mem::take(&mut turn.blocks.in_message_start) {
                turn.start_over();
            }
            turn.blocks.text_before_latest = turn.text.len();
            block(turn, &event["content_block"], slot)?;
        }
        "content_block_delta" if delta.has("partial_json") => turn.append_at(slot, &delta["partial_json"]),
        "content_block_delta" if delta.has("thinking") => turn.think(&delta["thinking"]),
        "content_block_delta" => turn.say(&delta["text"])?,
        // The block is left out of the message, though a fallback model may go on to a normal end.
        "content_block_stop" if event["incomplete"].is("true") => {
            match slot.and_then(|it| turn.call_at(it)) {
                Some(call) => withdraw(&mut turn.calls[call]),
                None => turn.unsay(turn.blocks.text_before_latest),
            }
        }
        "message_delta" => {
            usage(turn, &event["usage"]);
            turn.stop(&delta["stop_reason"].text()?);
        }
        // Without the stop reason, a call that was cut off before its first fragment would pass for `{}`.
        "message_stop" => turn.closed = turn.stop.is_some(),
        _ => {}
    }
    Ok(())
}
