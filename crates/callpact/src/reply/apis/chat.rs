//! OpenAI's Chat Completions, and the many servers that imitate it.

use super::{Reader, reported_error};
use crate::Refusal;
use crate::check::{Code, Error};
use crate::json::Path;
use crate::reply::part::{Part, misshapen};
use crate::reply::turn::{Origin, RawCall, Turn};
use crate::wire::Api;

pub(super) const READER: Reader = Reader {
    api: Api::OpenAiChat,
    is_whole: |response| {
        response["choices"].items().is_ok_and(|all| all.iter().any(|one| one.has("message")))
    },
    whole,
    is_event: |event| event.has("choices"),
    event: read,
};

/// The position kept for the one `function_call` that a message can have.
const FUNCTION_SLOT: usize = usize::MAX;

fn whole(turn: &mut Turn, response: &Part) -> Result<(), Refusal> {
    if turn.chosen(&response["choices"])?.is_empty() {
        return Err(misshapen("a response that has the choice named", ""));
    }
    read(turn, response)?;
    // Some servers never give a finish reason. Without one, no arguments may be ones that never came.
    for draft in turn.calls.iter_mut().filter(|draft| turn.stop.is_none() && draft.arguments.is_empty()) {
        let actual = "one with no arguments and no finish reason";
        draft.refuse(Error::new(Code::Truncated, Path::root(), "a complete call", actual).into());
    }
    Ok(())
}

fn read(turn: &mut Turn, response: &Part) -> Result<(), Refusal> {
    for choice in turn.chosen(&response["choices"])? {
        let streamed = choice.has("delta");
        let message = choice["delta"].or(&choice["message"]);
        for entry in message["tool_calls"].items()? {
            tool_call(turn, entry, streamed)?;
        }
        let function = &message["function_call"];
        if function.is_set() {
            let mut draft = RawCall::new(&Part::Absent, &function["name"]);
            draft.origin = Origin::Function;
            let call = merge(turn, turn.call_at(FUNCTION_SLOT), Some(FUNCTION_SLOT), draft);
            turn.append(call, function.arguments("arguments"));
        }
        match &message["content"] {
            Part::List(parts) => parts.iter().try_for_each(|part| turn.say(&part["text"]))?,
            content => turn.say(content)?,
        }
        turn.decline(&message["refusal"])?;
        reported_error(&choice["error"])?;
        turn.closed |= turn.stop(&choice["finish_reason"].text()?);
    }
    Ok(())
}

fn tool_call(turn: &mut Turn, entry: &Part, streamed: bool) -> Result<(), Refusal> {
    let function = entry["function"].or(&entry["custom"]);
    let draft = RawCall::new(&entry["id"], &function["name"]);
    let slot = if streamed { entry["index"].position()? } else { None };
    // Some servers give every call the index 0, or none, so that only a new id or name shows a new call.
    let latest = slot.map_or(turn.calls.len().checked_sub(1), |slot| turn.call_at(slot));
    let known = latest.filter(|_| streamed).and_then(|call| {
        let open = &turn.calls[call];
        if !draft.id.is_empty() && !open.id.is_empty() {
            return if draft.id == open.id { Some(call) } else { turn.call_with_id(&draft.id) };
        }
        let is_named_late = !draft.name.is_empty() && !open.name.is_empty() && !open.arguments.is_empty();
        (!is_named_late || (slot.is_some() && draft.name == open.name)).then_some(call)
    });
    let call = merge(turn, known, slot, draft);
    turn.append(call, function.arguments("arguments"));
    Ok(())
}

/// Opens a call, or adds what a later delta says about the `known` one.
fn merge(turn: &mut Turn, known: Option<usize>, slot: Option<usize>, delta: RawCall) -> usize {
    let Some(call) = known else { return turn.open(slot, delta) };
    let draft = &mut turn.calls[call];
    // A name may come in fragments, or whole in every delta.
    if draft.name != delta.name {
        draft.name.push_str(&delta.name);
        turn.bytes += delta.name.len();
    }
    delta.fault.into_iter().for_each(|fault| draft.refuse(fault));
    if draft.id.is_empty() {
        draft.id = delta.id;
        turn.register_id(call);
    }
    call
}
