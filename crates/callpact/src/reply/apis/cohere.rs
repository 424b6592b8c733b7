//! Cohere's Chat API, version 2, in the API's spelling and in its TypeScript SDK's.

use super::{ApiReader, reported_error};
use crate::Refusal;
use crate::json::Span;
use crate::reply::Usage;
use crate::reply::envelope::{arguments, kind, misshapen};
use crate::reply::raw_call::RawCall;
use crate::reply::turn::Turn;
use crate::wire::Api;

pub(super) const READER: ApiReader = ApiReader {
    api: Api::Cohere,
    is_whole: |response| {
        response["message"].as_object().is_some()
            && (response.has("finish_reason") || response.has("finishReason"))
    },
    whole,
    is_event: |event| {
        let kind = kind(event);
        ["message-", "content-", "tool-plan-", "tool-call-"].iter().any(|start| kind.starts_with(start))
    },
    event,
};

fn whole(turn: &mut Turn, response: &Span) -> Result<(), Refusal> {
    let message = &response["message"];
    for entry in tool_calls(message).items()? {
        tool_call(turn, entry, None);
    }
    turn.think(tool_plan(message));
    for part in message["content"].items()? {
        content(turn, part)?;
    }
    end(turn, response)
}

fn event(turn: &mut Turn, event: &Span) -> Result<(), Refusal> {
    let (message, slot) = (&event["delta"]["message"], event["index"].position()?);
    match &*kind(event) {
        "message-start" if !turn.calls.is_empty() => {
            return Err(misshapen("one message", "followed by the start of another"));
        }
        "content-start" | "content-delta" => content(turn, &message["content"])?,
        "tool-plan-delta" => turn.think(tool_plan(message)),
        "tool-call-start" => tool_call(turn, tool_calls(message), slot),
        "tool-call-delta" => turn.append_at(slot, &tool_calls(message)["function"]["arguments"]),
        "message-end" => {
            end(turn, &event["delta"])?;
            turn.closed = turn.stop.is_some();
        }
        _ => {}
    }
    Ok(())
}

fn tool_calls<'s, 'a>(message: &'s Span<'a>) -> &'s Span<'a> {
    message["tool_calls"].or(&message["toolCalls"])
}

/// What the model means to do with its calls, which is reasoning and no part of the answer.
fn tool_plan<'s, 'a>(message: &'s Span<'a>) -> &'s Span<'a> {
    message["tool_plan"].or(&message["toolPlan"])
}

fn tool_call(turn: &mut Turn, entry: &Span, slot: Option<usize>) {
    let function = &entry["function"];
    let call = turn.open(slot, RawCall::new(&entry["id"], &function["name"]));
    turn.append(call, arguments(function, "arguments"));
}

fn content(turn: &mut Turn, part: &Span) -> Result<(), Refusal> {
    turn.think(&part["thinking"]);
    turn.say(&part["text"])
}

fn end(turn: &mut Turn, end: &Span) -> Result<(), Refusal> {
    // `billed_units`, beside these, leaves out the tokens that frame a call.
    let tokens = &end["usage"]["tokens"];
    turn.usage = Usage::of(
        tokens["input_tokens"].or(&tokens["inputTokens"]),
        tokens["output_tokens"].or(&tokens["outputTokens"]),
        tokens["reasoning_tokens"].or(&tokens["reasoningTokens"]),
    );
    reported_error(&end["error"])?;
    turn.stop(&end["finish_reason"].or(&end["finishReason"]).text()?);
    Ok(())
}
