//! OpenAI's Responses API.
//!
//! A stream gives a call up to three times: as it is added, when it is done, and in the closing response.
//! Gateways rewrite ids between these, so a call is known again by its place and its name before its id.

use super::{ApiReader, reported_error};
use crate::Refusal;
use crate::json::Span;
use crate::reply::envelope::{argument_text, arguments, incomplete, kind};
use crate::reply::raw_call::{Origin, OutputItem, RawCall};
use crate::reply::turn::Turn;
use crate::reply::{Usage, entries};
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
    restate_text(turn, response["output"].items()?)?;
    let streamed_reasoning = !turn.reasoning.is_empty();
    let mut calls = Vec::new();
    for item in response["output"].items()? {
        turn.has_other_output |= !matches!(&*kind(item), "message" | "reasoning");
        if is_call(item)? {
            calls.push(item);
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
    for item in response["output"].items()? {
        note_result(turn, item);
    }
    turn.max_tokens = response["max_output_tokens"].to_value().and_then(|it| it.as_number()?.to_integer());
    reported_error(&response["error"])?;
    match &*response["incomplete_details"]["reason"].text()? {
        "" => _ = turn.stop(&response["status"].text()?),
        reason => turn.stop_early(reason),
    }
    Ok(())
}

/// Takes the text of the messages in `output`. It replaces what was streamed, which may lack a delta.
fn restate_text(turn: &mut Turn, output: &[Span]) -> Result<(), Refusal> {
    let (mut text, has_declined) = (String::new(), !turn.declined.is_empty());
    for item in output.iter().filter(|item| kind(item) == "message") {
        for part in item["content"].items()? {
            text.push_str(&part["text"].text()?);
            if !has_declined {
                turn.decline(&part["refusal"])?;
            }
        }
    }
    if !text.is_empty() && text != turn.text {
        turn.bytes += text.len().saturating_sub(turn.text.len());
        turn.unsay(0);
        turn.text = text;
    }
    Ok(())
}

/// Whether the item waits for the client. It is an error if its type cannot be read.
fn is_call(item: &Span) -> Result<bool, Refusal> {
    item["type"].text()?;
    Ok(entries::is_call(Api::OpenAiResponses, item))
}

/// If `item` is the result of a built-in tool's call, the provider has run that call itself.
fn note_result(turn: &mut Turn, item: &Span) {
    if let Some(answered) = kind(item).strip_suffix("_output").filter(|&kind| kind != "function_call")
        && let Some(call) = item["call_id"].as_str().and_then(|id| turn.call_with_id(&id))
        && matches!(&turn.calls[call].origin, Origin::Item(open) if open.kind == answered)
    {
        turn.calls[call].is_answered = true;
    }
}

/// The arguments of a finished call. The built-in tools have their own names for those.
fn stated_arguments<'s, 'a>(item: &'s Span<'a>) -> &'s Span<'a> {
    let key = if kind(item) == "custom_tool_call" { "input" } else { "arguments" };
    arguments(item, key).or(&item["action"]).or(&item["actions"]).or(&item["operation"])
}

/// The call that `item` stands for, without its arguments.
fn announced(item: &Span) -> RawCall {
    let mut call = RawCall::new(&item["call_id"], item["name"].or(&item["type"]));
    call.namespace = call.readable(item["namespace"].text()).into();
    let caller = Some(&item["caller"]).filter(|caller| kind(caller) == "program").and_then(Span::to_value);
    RawCall {
        origin: Origin::Item(OutputItem { kind: kind(item).into(), caller }),
        awaits_statement: true,
        ..call
    }
}

fn finished_call(turn: &mut Turn, item: &Span, known: Option<usize>, slot: Option<usize>) {
    let stated = announced(item);
    let call = match known {
        None => turn.open(slot, stated),
        Some(call) => {
            // The history holds the last statement, so that is what a result must name.
            let open = &mut turn.calls[call];
            open.origin = stated.origin;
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
    turn.restate(call, argument_text(stated_arguments(item)));
    turn.has_irregular_call |= match &*kind(item) {
        "function_call" => !item["arguments"].is_string(),
        "custom_tool_call" => !item["input"].is_string(),
        _ => false,
    };
    let open = &mut turn.calls[call];
    open.is_finished = true;
    let status = open.readable(item["status"].text());
    // A program's call stays in progress until its result comes.
    let awaits_result = status == "in_progress" && kind(&item["caller"]) == "program";
    if !matches!(&*status, "" | "completed") && !awaits_result {
        open.refuse(incomplete(&status));
    }
}

/// llama-server gives no `output_index`, and names an item by its own id or by its call's.
fn call_in_item(turn: &Turn, item_id: &Span) -> Option<usize> {
    let id = item_id.as_str()?;
    turn.item_ids.get(&*id).copied().or_else(|| turn.call_with_id(&id))
}

/// The call that the arguments in `event` belong to.
fn owner(turn: &mut Turn, event: &Span, slot: Option<usize>) -> Option<usize> {
    let by_id = if slot.is_none() { call_in_item(turn, &event["item_id"]) } else { None };
    by_id.or_else(|| turn.owner(slot))
}

fn event(turn: &mut Turn, event: &Span) -> Result<(), Refusal> {
    let (item, slot) = (&event["item"], event["output_index"].position()?);
    match kind(event).trim_start_matches("response.") {
        "output_item.added" if is_call(item)? => {
            let call = turn.open(slot, announced(item));
            if let (None, Some(id)) = (slot, item["id"].as_str()) {
                turn.bytes += id.len();
                turn.item_ids.insert(id.into(), call);
            }
            // A tool search starts with an object that only stands in for its arguments.
            if kind(item) != "tool_search_call" {
                turn.append(call, arguments(item, "arguments"));
            }
        }
        // A hosted tool's arguments may be streamed too. Some servers give every item one index.
        "output_item.added"
            if kind(item).ends_with("_call") && slot.is_some_and(|it| turn.call_at(it).is_none()) =>
        {
            turn.pass_over(slot);
        }
        "output_item.done" if is_call(item)? => {
            let stated = announced(item);
            let by_id = turn.call_with_id(&stated.id);
            let in_place =
                slot.map_or(call_in_item(turn, &item["id"]), |slot| turn.call_at(slot)).filter(|&call| {
                    let open = &turn.calls[call];
                    // Some servers give every call one index, so a finished call there is another.
                    !open.is_finished
                        && (open.id == stated.id || (by_id.is_none() && open.name == stated.name))
                });
            finished_call(turn, item, in_place.or(by_id), slot);
        }
        "output_item.done" => note_result(turn, item),
        "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
            if let Some(call) = owner(turn, event, slot) {
                turn.append(call, &event["delta"]);
            }
        }
        "function_call_arguments.done" | "custom_tool_call_input.done" => {
            if let Some(call) = owner(turn, event, slot) {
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
