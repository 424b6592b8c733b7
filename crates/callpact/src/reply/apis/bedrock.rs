//! Amazon Bedrock's Converse API, with events as its SDKs decode them.

use super::ApiReader;
use crate::Refusal;
use crate::json::Span;
use crate::reply::Usage;
use crate::reply::envelope::{arguments, kind};
use crate::reply::raw_call::RawCall;
use crate::reply::turn::Turn;
use crate::wire::Api;

pub(super) const READER: ApiReader = ApiReader {
    api: Api::Bedrock,
    is_whole: |response| response.has("stopReason") || response["output"].has("message"),
    whole,
    is_event: |event| {
        ["messageStart", "contentBlockStart", "contentBlockDelta", "messageStop"]
            .iter()
            .any(|key| event.has(key))
            || event["metadata"]["usage"].has("outputTokens")
    },
    event,
};

fn whole(turn: &mut Turn, response: &Span) -> Result<(), Refusal> {
    for block in response["output"]["message"]["content"].items()? {
        tool_use(turn, &block["toolUse"], None);
        turn.think(&block["reasoningContent"]["reasoningText"]["text"]);
        turn.say(&block["text"])?;
        for cited in block["citationsContent"]["content"].items()? {
            turn.say(&cited["text"])?;
        }
    }
    usage(turn, &response["usage"]);
    turn.stop(&response["stopReason"].text()?);
    Ok(())
}

fn usage(turn: &mut Turn, usage: &Span) {
    if usage.is_set() {
        let cached = [&usage["cacheReadInputTokens"], &usage["cacheWriteInputTokens"]];
        turn.usage =
            Usage::of(&usage["inputTokens"], &usage["outputTokens"], &Span::ABSENT).with_cached_input(cached);
    }
}

fn tool_use(turn: &mut Turn, call: &Span, slot: Option<usize>) {
    if kind(call) == "server_tool_use" {
        turn.pass_over(slot);
    } else if call.is_set() {
        turn.open(slot, RawCall::with_value(&call["toolUseId"], &call["name"], arguments(call, "input")));
    }
}

fn event(turn: &mut Turn, event: &Span) -> Result<(), Refusal> {
    let block = event["contentBlockStart"].or(&event["contentBlockDelta"]);
    let slot = block["contentBlockIndex"].position()?;
    tool_use(turn, &block["start"]["toolUse"], slot);
    let fragment = &block["delta"]["toolUse"];
    if fragment.is_set() {
        turn.append_at(slot, &fragment["input"]);
    }
    turn.think(&block["delta"]["reasoningContent"]["text"]);
    turn.say(&block["delta"]["text"])?;
    usage(turn, &event["metadata"]["usage"]);
    turn.closed |= turn.stop(&event["messageStop"]["stopReason"].text()?);
    Ok(())
}
