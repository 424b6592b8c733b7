//! Ollama's own API, `/api/chat`.

use super::ApiReader;
use crate::Refusal;
use crate::json::Span;
use crate::reply::Usage;
use crate::reply::envelope::{arguments, has_misplaced_arguments};
use crate::reply::raw_call::RawCall;
use crate::reply::turn::Turn;
use crate::wire::Api;

/// A response has the shape of a stream's line, and is whole only if it is `done`.
pub(super) const READER: ApiReader = ApiReader {
    api: Api::Ollama,
    is_whole: |_| false,
    whole: read,
    is_event: |event| event.has("message") && (event.has("done") || event.has("created_at")),
    event: read,
};

fn read(turn: &mut Turn, line: &Span) -> Result<(), Refusal> {
    let message = &line["message"];
    // Each call comes whole, even in a stream.
    for entry in message["tool_calls"].items()? {
        let function = &entry["function"];
        turn.has_irregular_call |= has_misplaced_arguments(function, "arguments");
        turn.open(
            None,
            RawCall::with_value(&entry["id"], &function["name"], arguments(function, "arguments")),
        );
    }
    turn.think(&message["thinking"]);
    turn.say(&message["content"])?;
    turn.stop(&line["done_reason"].text()?);
    turn.closed = line["done"].is("true");
    if turn.closed {
        turn.usage = Usage::of(&line["prompt_eval_count"], &line["eval_count"], &Span::ABSENT);
    }
    Ok(())
}
