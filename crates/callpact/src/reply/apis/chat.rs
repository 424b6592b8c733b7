//! OpenAI's Chat Completions, and the many servers that imitate it.

use super::{ApiReader, reported_error};
use crate::Refusal;
use crate::json::Span;
use crate::reply::Usage;
use crate::reply::cumulative::RepeatedChunks;
use crate::reply::envelope::{arguments, incomplete, misshapen};
use crate::reply::raw_call::{Origin, RawCall};
use crate::reply::turn::Turn;
use crate::wire::Api;

pub(super) const READER: ApiReader = ApiReader {
    api: Api::OpenAiChat,
    is_whole: |response| {
        response["choices"].items().is_ok_and(|all| all.iter().any(|one| one.has("message")))
    },
    whole,
    is_event: |event| event.has("choices"),
    event,
};

/// The position kept for the one `function_call` that a message can have.
const FUNCTION_SLOT: usize = usize::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Arrival {
    Whole,
    InDeltas,
}

fn whole(turn: &mut Turn, response: &Span) -> Result<(), Refusal> {
    usage(turn, response);
    let choices = turn.chosen(&response["choices"])?;
    if choices.is_empty() {
        return Err(misshapen("a response that has the choice named", ""));
    }
    for one in choices {
        choice(turn, one, Arrival::Whole)?;
    }
    // Some servers never give a finish reason. Without one, no arguments may be ones that never came.
    for call in turn.calls.iter_mut().filter(|call| turn.stop.is_none() && call.arguments.is_empty()) {
        call.refuse(incomplete("one with no arguments and no finish reason"));
    }
    Ok(())
}

fn event(turn: &mut Turn, event: &Span) -> Result<(), Refusal> {
    usage(turn, event);
    for one in turn.chosen(&event["choices"])? {
        choice(turn, one, if one.has("delta") { Arrival::InDeltas } else { Arrival::Whole })?;
    }
    reported_error(&event["x_groq"]["error"])
}

fn usage(turn: &mut Turn, response: &Span) {
    let usage = response["usage"].or(&response["x_groq"]["usage"]);
    if usage.is_set() {
        let reasoning = usage["completion_tokens_details"]["reasoning_tokens"].or(&usage["reasoning_tokens"]);
        let counts = Usage::of(&usage["prompt_tokens"], &usage["completion_tokens"], reasoning);
        turn.usage.update(counts.reconciled_with(&usage["total_tokens"]));
    }
}

/// Servers have three names for the reasoning, and some give the same text under two of them.
fn reasoning(turn: &mut Turn, message: &Span) {
    let before = turn.reasoning.size();
    turn.think(&message["reasoning_content"]);
    if turn.reasoning.size() == before {
        turn.think(&message["reasoning"]);
    }
    if turn.reasoning.size() == before {
        turn.think_parts(&message["reasoning_details"]);
    }
}

fn choice(turn: &mut Turn, choice: &Span, arrival: Arrival) -> Result<(), Refusal> {
    let message = &choice[if arrival == Arrival::Whole { "message" } else { "delta" }];
    for entry in message["tool_calls"].items()? {
        tool_call(turn, entry, arrival)?;
    }
    function_call(turn, &message["function_call"]);
    if arrival == Arrival::InDeltas && !choice["finish_reason"].text()?.is_empty() {
        calls_beside_delta(turn, &choice["message"])?;
    }
    reasoning(turn, message);
    turn.has_other_output |= ["audio", "images", "executed_tools"].iter().any(|key| message.has(key));
    match message["content"].as_array() {
        Some(parts) => {
            for part in parts {
                turn.think_parts(&part["thinking"]);
                turn.say(&part["text"])?;
                turn.decline(&part["refusal"])?;
            }
        }
        None => turn.say(&message["content"])?,
    }
    turn.decline(&message["refusal"])?;
    reported_error(&choice["error"])?;
    turn.closed |= turn.stop(&choice["finish_reason"].text()?);
    // OpenRouter says `tool_calls` of any reply that has one, even where the model was cut off inside it.
    turn.stop_if_abnormal(&choice["native_finish_reason"].text()?);
    Ok(())
}

/// A server that repeats its whole `message` beside the last delta may give the calls only there.
fn calls_beside_delta(turn: &mut Turn, message: &Span) -> Result<(), Refusal> {
    if turn.calls.is_empty() {
        for entry in message["tool_calls"].items()? {
            tool_call(turn, entry, Arrival::Whole)?;
        }
        function_call(turn, &message["function_call"]);
        return Ok(());
    }
    // An entry that repeats no call may be a new one or an old one in other words, so it is neither run nor dropped.
    for (position, entry) in message["tool_calls"].as_array().unwrap_or_default().iter().enumerate() {
        let (id, function) = (entry["id"].text()?, &entry["function"]);
        let is_same = |call: &RawCall| {
            function["name"].as_str().is_some_and(|name| name == call.name)
                && (id.is_empty() || function["arguments"].as_str().is_some_and(|it| it == call.arguments))
        };
        if turn.call_with_id(&id).is_none() && !turn.calls.get(position).is_some_and(is_same) {
            return Err(misshapen("a message that repeats the calls before it", "one with another call"));
        }
    }
    Ok(())
}

fn function_call(turn: &mut Turn, function: &Span) {
    let (name, fragment) = (&function["name"], arguments(function, "arguments"));
    // Some servers put an empty one in every message.
    if [name, fragment].iter().all(|part| !part.is_set() || part.is(r#""""#)) {
        return;
    }
    turn.has_irregular_call |= !function["arguments"].is_string();
    let delta = RawCall { origin: Origin::Function, ..RawCall::new(&Span::ABSENT, name) };
    let call = merge(turn, turn.call_at(FUNCTION_SLOT), Some(FUNCTION_SLOT), delta);
    turn.append(call, fragment);
}

fn tool_call(turn: &mut Turn, entry: &Span, arrival: Arrival) -> Result<(), Refusal> {
    // Some servers fill both members, and leave the unused one blank.
    let is_custom = entry.has("custom")
        && (!entry.has("function") || (entry["custom"].has("name") && entry["function"]["name"].is(r#""""#)));
    let (function, key) =
        if is_custom { (&entry["custom"], "input") } else { (&entry["function"], "arguments") };
    turn.has_irregular_call |= entry["type"].is(r#""custom""#) != is_custom || !function[key].is_string();
    let delta = RawCall::new(&entry["id"], &function["name"]);
    let (slot, known) = match arrival {
        Arrival::Whole => (None, None),
        Arrival::InDeltas => {
            let slot = entry["index"].position()?;
            (slot, continued_call(turn, &delta, slot))
        }
    };
    let call = merge(turn, known, slot, delta);
    turn.append(call, arguments(function, key));
    Ok(())
}

/// The call that `delta` adds to, unless it starts a new one.
///
/// Some servers give every call the index 0, or none, so that only a new id or name shows a new call.
fn continued_call(turn: &mut Turn, delta: &RawCall, slot: Option<usize>) -> Option<usize> {
    let latest = slot.map_or(turn.calls.len().checked_sub(1), |slot| turn.call_at(slot))?;
    let open = &mut turn.calls[latest];
    if delta.id.is_empty() || open.id.is_empty() {
        let is_named_late = !delta.name.is_empty() && !open.name.is_empty() && !open.arguments.is_empty();
        return (!is_named_late || (slot.is_some() && delta.name == open.name)).then_some(latest);
    }
    if delta.id == open.id {
        return Some(latest);
    }
    // Others give each delta of one call a new id, which leaves the first with only the name.
    if delta.name == open.name && open.arguments.is_empty() {
        open.awaits_statement = true;
    }
    turn.call_with_id(&delta.id)
}

/// Opens a call, or adds what a later delta says about the `known` one.
fn merge(turn: &mut Turn, known: Option<usize>, slot: Option<usize>, delta: RawCall) -> usize {
    let Some(call) = known else {
        return turn.open(slot, RawCall { repeated: Some(RepeatedChunks::default()), ..delta });
    };
    let open = &mut turn.calls[call];
    // A name may come in fragments, or whole in every delta.
    if open.name != delta.name {
        open.name.push_str(&delta.name);
        turn.bytes += delta.name.len();
    }
    if let Some(fault) = delta.fault {
        open.refuse(fault);
    }
    if open.id.is_empty() {
        open.id = delta.id;
        turn.register_id(call);
    }
    call
}
