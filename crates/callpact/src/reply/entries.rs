//! Where calls stand in a response, for code that writes the response again.

use super::Call;
use super::raw_call::{Origin, fnv, spelled};
use crate::wire::Api;

/// Whether a content block, output item or part of `api` has the shape of a call for the client to run.
/// `kind` is its `type`, and `has` says whether it has a member set.
///
/// The readers find calls only in such entries and in a message's `tool_calls` and `function_call`, so a
/// response with none of them hands on no call.
pub(crate) fn may_be_call(api: Api, kind: &str, has: impl Fn(&str) -> bool) -> bool {
    match api {
        Api::Anthropic => kind == "tool_use",
        Api::OpenAiResponses => kind == "function_call" || (kind.ends_with("_call") && has("call_id")),
        Api::Gemini => has("functionCall") || has("function_call"),
        _ => false,
    }
}

/// An id that every provider takes, and that is the same whenever `parts` are.
pub(crate) fn made_up_id(parts: [&str; 4]) -> String {
    spelled(fnv(parts))
}

impl Call {
    /// Whether the provider's message holds this call, so that a result can name it.
    pub(crate) fn is_in_message(&self) -> bool {
        !matches!(self.origin, Origin::Text | Origin::Withdrawn)
    }

    /// Whether it is Chat's `function_call`, from before that API had tools.
    pub(crate) fn is_legacy_function(&self) -> bool {
        self.origin == Origin::Function
    }
}
