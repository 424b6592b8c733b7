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
    is_whole: |response| {
        response.has("status") && (response.has("steps") || response["object"].is(r#""interaction""#))
    },
    whole,
    is_event: |event| {
        let kind = event["event_type"].text().unwrap_or_default();
        kind.starts_with("interaction.") || kind.starts_with("step.")
    },
    event,
};

/// An interaction that is fetched again may start with its input, whose calls have been answered.
fn output_steps<'s, 'a>(interaction: &'s Span<'a>) -> Result<&'s [Span<'a>], Refusal> {
    let steps = interaction["steps"].items()?;
    let is_input = |step: &Span| matches!(&*kind(step), "user_input" | "function_result");
    let first_output = steps.iter().rposition(is_input).map_or(0, |last| last + 1);
    Ok(&steps[first_output..])
}

fn whole(turn: &mut Turn, interaction: &Span) -> Result<(), Refusal> {
    if interaction.has("outputs") && !interaction.has("steps") {
        return Err(misshapen("an interaction with `steps`", "one with `outputs`, of an older revision"));
    }
    for one in output_steps(interaction)? {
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

/// The closing event may repeat the steps, or be the only event that has them.
fn closing_event(turn: &mut Turn, interaction: &Span) -> Result<(), Refusal> {
    if turn.calls.is_empty() && turn.text.is_empty() {
        if interaction.has("steps") {
            turn.reasoning.clear();
        }
        return whole(turn, interaction);
    }
    let stated = output_steps(interaction)?.iter().filter(|step| kind(step) == "function_call");
    if stated.count() > turn.calls.len() {
        turn.refuse(misshapen("a stream with every call that its closing event lists", "one with fewer"));
    }
    end(turn, interaction)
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
            closing_event(turn, &event["interaction"])?;
            turn.closed = turn.stop.is_some();
        }
        _ => {}
    }
    Ok(())
}
