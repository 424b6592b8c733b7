//! OpenAI's Responses API.

use super::{Reader, kind, reported_error};
use crate::Refusal;
use crate::check::{Code, Error};
use crate::json::Path;
use crate::reply::part::Part;
use crate::reply::turn::{Origin, RawCall, Turn};
use crate::wire::Api;

pub(super) const READER: Reader = Reader {
    api: Api::OpenAiResponses,
    is_whole: |response| matches!(response["output"], Part::List(_)),
    whole,
    is_event: |event| kind(event).starts_with("response."),
    event,
};

/// Reads a response, which at the end of a stream repeats what has come, or has no output at all.
fn whole(turn: &mut Turn, response: &Part) -> Result<(), Refusal> {
    let (streamed_text, streamed_calls) =
        (!turn.text.is_empty() || !turn.declined.is_empty(), turn.calls.len());
    for item in response["output"].items()? {
        if is_call(item)? {
            let known = turn.call_with_id(&item["call_id"].text().unwrap_or_default());
            finished_call(turn, item, known.filter(|call| *call < streamed_calls), None);
        } else if !streamed_text && kind(item) == "message" {
            message(turn, item)?;
        }
    }
    reported_error(&response["error"])?;
    let (status, reason) = (response["status"].text()?, response["incomplete_details"]["reason"].text()?);
    match &*status {
        _ if !reason.is_empty() => turn.stop_early(&reason),
        "" | "completed" => _ = turn.stop(&status),
        _ => turn.stop_early(&status),
    }
    Ok(())
}

fn message(turn: &mut Turn, item: &Part) -> Result<(), Refusal> {
    item["content"].items()?.iter().try_for_each(|part| {
        turn.say(&part["text"])?;
        turn.decline(&part["refusal"])
    })
}

/// Whether the item waits for the client. The provider's own tools have no `call_id`.
fn is_call(item: &Part) -> Result<bool, Refusal> {
    let kind = item["type"].text()?;
    Ok(kind == "function_call" || (kind.ends_with("_call") && item.has("call_id")))
}

fn open(turn: &mut Turn, item: &Part, slot: Option<usize>) -> usize {
    let mut draft = RawCall::new(&item["call_id"], item["name"].or(&item["type"]));
    draft.namespace = draft.readable(item["namespace"].text()).into();
    draft.origin = Origin::Item(kind(item).into());
    turn.open(slot, draft)
}

fn finished_call(turn: &mut Turn, item: &Part, known: Option<usize>, slot: Option<usize>) {
    let call = known.unwrap_or_else(|| open(turn, item, slot));
    turn.restate(call, item.arguments("arguments").argument_text());
    let draft = &mut turn.calls[call];
    let status = draft.readable(item["status"].text());
    if !matches!(&*status, "" | "completed") {
        draft.refuse(Error::new(Code::Truncated, Path::root(), "a complete call", status).into());
    }
}

fn event(turn: &mut Turn, event: &Part) -> Result<(), Refusal> {
    let (item, slot) = (&event["item"], event["output_index"].position()?);
    match kind(event).trim_start_matches("response.") {
        "output_item.added" if is_call(item)? => {
            let call = open(turn, item, slot);
            turn.append(call, item.arguments("arguments"));
        }
        "output_item.done" if is_call(item)? => {
            let id = item["call_id"].text().unwrap_or_default();
            let unnamed = slot.and_then(|slot| turn.call_at(slot)).filter(|call| turn.calls[*call].id == id);
            finished_call(turn, item, unnamed.or(turn.call_with_id(&id)), slot);
        }
        "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
            turn.owner(slot).into_iter().for_each(|call| turn.append(call, &event["delta"]));
        }
        "function_call_arguments.done" | "custom_tool_call_input.done" => {
            turn.owner(slot)
                .into_iter()
                .for_each(|call| turn.restate(call, event.arguments("arguments").text()));
        }
        "output_text.delta" => turn.say(&event["delta"])?,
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
