//! Gemini's Interactions API.

use super::{ApiReader, reported_error};
use crate::Refusal;
use crate::json::Span;
use crate::reply::Usage;
use crate::reply::envelope::{arguments, kind, misshapen};
use crate::reply::raw_call::RawCall;
use crate::reply::turn::Turn;
use crate::wire::Api;

pub(super) const READER: ApiReader = ApiReader {
    api: Api::GeminiInteractions,
    is_whole: |response| response.has("status") && response["steps"].as_array().is_some(),
    whole,
    is_event: |event| {
        let kind = event["event_type"].text().unwrap_or_default();
        kind.starts_with("interaction.") || kind.starts_with("step.")
    },
    event,
};

fn whole(turn: &mut Turn, interaction: &Span) -> Result<(), Refusal> {
    // An interaction that is fetched again may start with its input, whose calls have been answered.
    let steps = interaction["steps"].items()?;
    let is_input = |step: &Span| matches!(&*kind(step), "user_input" | "function_result");
    let first_output = steps.iter().rposition(is_input).map_or(0, |last| last + 1);
    for one in &steps[first_output..] {
        step(turn, one, None)?;
    }
    end(turn, interaction)
}

fn step(turn: &mut Turn, step: &Span, slot: Option<usize>) -> Result<(), Refusal> {
    match &*step["type"].text()? {
        "function_call" => {
            turn.open(slot, RawCall::with_value(&step["id"], &step["name"], arguments(step, "arguments")));
            return Ok(());
        }
        "model_output" => {
            for part in step["content"].items()? {
                turn.say(&part["text"])?;
            }
            reported_error(&step["error"])?;
        }
        "thought" => turn.think_parts(&step["summary"]),
        "" => return Err(misshapen("a step with a type", "")),
        _ => {}
    }
    turn.pass_over(slot);
    Ok(())
}

fn end(turn: &mut Turn, interaction: &Span) -> Result<(), Refusal> {
    let usage = &interaction["usage"];
    turn.usage = Usage::of(
        &usage["total_input_tokens"],
        &usage["total_output_tokens"],
        &usage["total_thought_tokens"],
    )
    .with_reasoning_added();
    turn.stop(&interaction["status"].text()?);
    Ok(())
}

fn event(turn: &mut Turn, event: &Span) -> Result<(), Refusal> {
    let (delta, slot) = (&event["delta"], event["index"].position()?);
    match &*event["event_type"].text()? {
        "interaction.created" if !turn.calls.is_empty() => {
            return Err(misshapen("one interaction", "followed by the start of another"));
        }
        "step.start" => step(turn, &event["step"], slot)?,
        "step.delta" => match &*kind(delta) {
            "arguments_delta" => turn.append_at(slot, &delta["arguments"]),
            "text" => turn.say(&delta["text"])?,
            "thought_summary" => turn.think(&delta["content"]["text"]),
            _ => {}
        },
        "interaction.completed" => {
            end(turn, &event["interaction"])?;
            turn.closed = turn.stop.is_some();
        }
        _ => {}
    }
    Ok(())
}
