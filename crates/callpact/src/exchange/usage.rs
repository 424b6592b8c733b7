//! Summing the usage of several tries in the provider's own shape, with whatever counts that has.

use super::values::{Members, picked};
use crate::json::{Number, Value};
use crate::wire::Api;

/// Ollama has its counts beside the message.
pub(super) const OLLAMA_COUNTS: [&str; 6] = [
    "total_duration",
    "load_duration",
    "prompt_eval_count",
    "prompt_eval_duration",
    "eval_count",
    "eval_duration",
];

/// The member of a response or a chunk that has the counts.
pub(super) fn key(api: Api) -> Option<&'static str> {
    match api {
        Api::Ollama => None,
        Api::Gemini => Some("usageMetadata"),
        _ => Some("usage"),
    }
}

/// The counts of a response or a chunk.
pub(super) fn of(api: Api, response: &Value) -> Value {
    key(api).map_or_else(|| picked(response, &OLLAMA_COUNTS), |key| response[key].clone())
}

/// Adds the counts of `earlier` tries to those of a response or a chunk.
pub(super) fn add_to(api: Api, response: &mut Value, earlier: &Value) {
    match key(api) {
        _ if earlier.is_null() => {}
        Some(key) => add(response.member(key), earlier),
        None => add(response, earlier),
    }
}

/// Adds each number in `more` to the one at the same place in `total`. Other values stay as they are.
pub(super) fn add(total: &mut Value, more: &Value) {
    match (&mut *total, more) {
        (Value::Null, _) => *total = more.clone(),
        (Value::Number(own), Value::Number(other)) => *own = sum(own, other).unwrap_or_else(|| own.clone()),
        (Value::Object(_), Value::Object(members)) => {
            for (key, value) in members.iter() {
                add(total.member(key), value);
            }
        }
        // Gemini lists a count for each modality. Other lists, such as Anthropic's `iterations`, have one
        // entry for each step.
        (Value::Array(own), Value::Array(others)) => {
            let (by_modality, steps): (Vec<_>, Vec<_>) =
                others.iter().partition(|it| it.get("modality").is_some());
            for other in by_modality.into_iter().take(MODALITIES) {
                match own.iter_mut().find(|it| it["modality"] == other["modality"]) {
                    Some(same) => add(same, other),
                    None => own.push(other.clone()),
                }
            }
            own.splice(..0, steps.into_iter().cloned());
        }
        _ => {}
    }
}

/// More than any provider has. Matching a longer list would take quadratic time.
const MODALITIES: usize = 16;

fn sum(a: &Number, b: &Number) -> Option<Number> {
    match (a.to_integer::<i64>(), b.to_integer::<i64>()) {
        (Some(a), Some(b)) => a.saturating_add(b).to_string().parse().ok(),
        _ => Number::from_f64(a.to_f64() + b.to_f64()),
    }
}
