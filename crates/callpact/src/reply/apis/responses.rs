//! OpenAI's Responses API.
//!
//! A stream gives a call up to three times: as it is added, when it is done, and in the closing response.
//! Gateways rewrite ids between these, so a call is known again by its place and its name before its id.

use super::{ApiReader, reported_error};
use crate::Refusal;
use crate::json::Span;
use crate::reply::Usage;
use crate::reply::envelope::{argument_text, arguments, incomplete, kind};
use crate::reply::raw_call::{Origin, RawCall};
use crate::reply::turn::Turn;
use crate::wire::Api;

pub(super) const READER: ApiReader = ApiReader {
    api: Api::OpenAiResponses,
    is_whole: |response| response["output"].as_array().is_some(),
    whole,
    is_event: |event| kind(event).starts_with("response."),
    event,
};

/// Reads a response, which at the end of a stream repeats what has come, or has no output at all.
fn whole(turn: &mut Turn, response: &Span) -> Result<(), Refusal> {
    let streamed_text = !turn.text.is_empty() || !turn.declined.is_empty();
    let streamed_reasoning = !turn.reasoning.is_empty();
    let mut calls = Vec::new();
    for item in response["output"].items()? {
        if is_call(item)? {
            calls.push(item);
        } else if !streamed_text && kind(item) == "message" {
            message(turn, item)?;
        } else if !streamed_reasoning && kind(item) == "reasoning" {
            turn.think_parts(&item["summary"]);
            turn.think_parts(&item["content"]);
        }
    }
    let usage = &response["usage"];
    let reasoning = &usage["output_tokens_details"]["reasoning_tokens"];
    turn.usage = Usage::of(&usage["input_tokens"], &usage["output_tokens"], reasoning)
        .reconciled_with(&usage["total_tokens"]);
    let streamed = turn.calls.len();
    for (position, item) in calls.iter().enumerate() {
        let (stated, by_id) =
            (announced(item), turn.call_with_id(&item["call_id"].text().unwrap_or_default()));
        let in_place = turn.calls[..streamed].get(position).is_some_and(|call| {
            call.name == stated.name && (call.id == stated.id || (by_id.is_none() && calls.len() == streamed))
        });
        let known = if in_place { Some(position) } else { by_id.filter(|&call| call < streamed) };
        finished_call(turn, item, known, None);
    }
    reported_error(&response["error"])?;
    match &*response["incomplete_details"]["reason"].text()? {
        "" => _ = turn.stop(&response["status"].text()?),
        reason => turn.stop_early(reason),
    }
    Ok(())
}

fn message(turn: &mut Turn, item: &Span) -> Result<(), Refusal> {
    for part in item["content"].items()? {
        turn.say(&part["text"])?;
        turn.decline(&part["refusal"])?;
    }
    Ok(())
}

/// Whether the item waits for the client. The provider's own tools have no `call_id`.
fn is_call(item: &Span) -> Result<bool, Refusal> {
    let kind = item["type"].text()?;
    Ok(kind == "function_call" || (kind.ends_with("_call") && item.has("call_id")))
}

/// The call that `item` stands for, without its arguments.
fn announced(item: &Span) -> RawCall {
    let mut call = RawCall::new(&item["call_id"], item["name"].or(&item["type"]));
    call.namespace = call.readable(item["namespace"].text()).into();
    RawCall { origin: Origin::Item(kind(item).into()), awaits_statement: true, ..call }
}

fn finished_call(turn: &mut Turn, item: &Span, known: Option<usize>, slot: Option<usize>) {
    let stated = announced(item);
    let call = match known {
        None => turn.open(slot, stated),
        Some(call) => {
            // The history holds the last statement, so that is what a result must name.
            let open = &mut turn.calls[call];
            if !stated.namespace.is_empty() {
                open.namespace = stated.namespace;
            }
            if !stated.id.is_empty() && stated.id != open.id {
                open.id = stated.id;
                turn.register_id(call);
            }
            call
        }
    };
    turn.restate(call, argument_text(arguments(item, "arguments")));
    let open = &mut turn.calls[call];
    open.is_finished = true;
    let status = open.readable(item["status"].text());
    if !matches!(&*status, "" | "completed") {
        open.refuse(incomplete(&status));
    }
}

fn event(turn: &mut Turn, event: &Span) -> Result<(), Refusal> {
    let (item, slot) = (&event["item"], event["output_index"].position()?);
    match kind(event).trim_start_matches("response.") {
        "output_item.added" if is_call(item)? => {
            let call = turn.open(slot, announced(item));
            turn.append(call, arguments(item, "arguments"));
        }
        "output_item.done" if is_call(item)? => {
            let stated = announced(item);
            let by_id = turn.call_with_id(&stated.id);
            let in_place = slot.and_then(|slot| turn.call_at(slot)).filter(|&call| {
                let open = &turn.calls[call];
                // Some servers give every call one index, so a finished call there is another.
                !open.is_finished && (open.id == stated.id || (by_id.is_none() && open.name == stated.name))
            });
            finished_call(turn, item, in_place.or(by_id), slot);
        }
        "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
            turn.append_at(slot, &event["delta"])
        }
        "function_call_arguments.done" | "custom_tool_call_input.done" => {
            if let Some(call) = turn.owner(slot) {
                turn.restate(call, arguments(event, "arguments").text());
            }
        }
        "output_text.delta" => turn.say(&event["delta"])?,
        "reasoning_text.delta" | "reasoning_summary_text.delta" => turn.think(&event["delta"]),
        "refusal.delta" => turn.decline(&event["delta"])?,
        ending @ ("completed" | "incomplete" | "failed" | "cancelled") => {
            whole(turn, &event["response"])?;
            turn.closed = true;
            if ending != "completed" {
                turn.stop_early(ending);
            }
        }
        _ => {}
    }
    Ok(())
}
