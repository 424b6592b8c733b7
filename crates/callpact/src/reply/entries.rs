//! Where calls stand in a response, for its readers and for code that writes it again.

use std::borrow::Cow;

use super::Call;
use super::raw_call::{Origin, fnv, spelled};
use crate::json::{Span, Value};
use crate::wire::Api;

/// The items of the Responses API that have a `call_id` although the provider runs them.
const HOSTED: [&str; 3] = ["clock_call", "video_metadata_call", "video_read_call"];

/// A content block, output item or part, whether it was read as a [`Span`] or as a [`Value`].
pub(crate) trait Entry {
    fn part(&self, key: &str) -> &Self;

    /// Whether the member `key` is there, and is not `null`.
    fn has_part(&self, key: &str) -> bool;

    /// The member `key`, if it is a string.
    fn word(&self, key: &str) -> Option<Cow<'_, str>>;
}

impl Entry for Span<'_> {
    fn part(&self, key: &str) -> &Self {
        &self[key]
    }

    fn has_part(&self, key: &str) -> bool {
        self.has(key)
    }

    fn word(&self, key: &str) -> Option<Cow<'_, str>> {
        self[key].as_str()
    }
}

impl Entry for Value {
    fn part(&self, key: &str) -> &Self {
        &self[key]
    }

    fn has_part(&self, key: &str) -> bool {
        !self[key].is_null()
    }

    fn word(&self, key: &str) -> Option<Cow<'_, str>> {
        self[key].as_str().map(Cow::Borrowed)
    }
}

/// Whether an entry of `api` is a call for the client to run. The other APIs list their calls apart.
pub(crate) fn is_call(api: Api, entry: &impl Entry) -> bool {
    let kind = entry.word("type").unwrap_or_default();
    match api {
        Api::Anthropic => kind == "tool_use",
        Api::Gemini => entry.has_part("functionCall") || entry.has_part("function_call"),
        Api::OpenAiResponses if kind == "function_call" => true,
        // Most of the provider's own tools give no `call_id`.
        Api::OpenAiResponses => {
            let has_id = entry.has_part("call_id") && entry.word("call_id").is_none_or(|id| !id.is_empty());
            let is_hosted = HOSTED.contains(&&*kind)
                || entry.word("execution").is_some_and(|place| place == "server")
                || entry.part("environment").word("type").is_some_and(|place| place.starts_with("container"));
            kind.ends_with("_call") && has_id && !is_hosted
        }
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
