//! How many tokens a reply took.

use crate::json::{Span, Value};
use crate::object;

/// How many tokens a reply took, counted in the same way for every API. A count that the provider did not
/// give is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The tokens of the prompt, with those that came from a cache.
    pub input: Option<u64>,
    /// The tokens that the model wrote, with its reasoning.
    pub output: Option<u64>,
    /// How many of those were reasoning.
    pub reasoning: Option<u64>,
}

impl Usage {
    /// `{"input": …, "output": …, "reasoning": …}`.
    pub fn to_json(&self) -> Value {
        object! { "input" => self.input, "output" => self.output, "reasoning" => self.reasoning }
    }

    /// The counts of an API whose `output` holds its `reasoning`.
    pub(super) fn of(input: &Span, output: &Span, reasoning: &Span) -> Self {
        Self { input: count(input), output: count(output), reasoning: count(reasoning) }
    }

    /// These counts, from an API that leaves the tokens in `cached` out of its input.
    pub(super) fn with_cached_input(self, cached: [&Span; 2]) -> Self {
        let add = |input| cached.into_iter().filter_map(count).fold(input, u64::saturating_add);
        Self { input: self.input.map(add), ..self }
    }

    /// These counts, from an API that leaves the reasoning out of its output.
    pub(super) fn with_reasoning_added(self) -> Self {
        let Some(reasoning) = self.reasoning else { return self };
        Self { output: Some(self.output.unwrap_or(0).saturating_add(reasoning)), ..self }
    }

    /// These counts, from one of OpenAI's APIs. Some servers that imitate those count the reasoning beside
    /// the output, or only in the `total`, which is how that shows.
    pub(super) fn reconciled_with(self, total: &Span) -> Self {
        let (Some(input), Some(output), Some(total)) = (self.input, self.output, count(total)) else {
            return self;
        };
        match total.saturating_sub(input).saturating_sub(output) {
            0 => self,
            rest if self.reasoning.is_none_or(|reasoning| reasoning == rest) => {
                Self { reasoning: Some(rest), ..self }.with_reasoning_added()
            }
            _ => self,
        }
    }

    /// Takes the counts that `later` gives. A stream's counts are running totals.
    pub(super) fn update(&mut self, later: Self) {
        self.input = later.input.or(self.input);
        self.output = later.output.or(self.output);
        self.reasoning = later.reasoning.or(self.reasoning);
    }
}

/// A count is only a remark on the reply, so one that cannot be read is no fault.
fn count(number: &Span) -> Option<u64> {
    let digits = number.json().ok()??;
    // Cohere's Python SDK holds its counts as floats.
    digits.strip_suffix(".0").unwrap_or(digits).parse().ok()
}

crate::serialize_as_json!(Usage);
