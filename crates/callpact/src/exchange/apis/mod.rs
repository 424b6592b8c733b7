//! Where each API has the things that the exchange changes, in a request and in a whole response.

pub(super) mod anthropic;
pub(super) mod chat;
pub(super) mod gemini;
pub(super) mod ollama;
pub(super) mod responses;

use super::handover::Handover;
use super::history::History;
use super::tries::{Choice, misshapen};
use super::values::{Edits, Members, joined};
use crate::check::Code;
use crate::json::{Span, Value};
use crate::reply::{Call, Reply};
use crate::wire::Api;
use crate::{Refusal, object};

/// The APIs that the exchange serves.
pub const SERVED: [Api; 5] =
    [Api::OpenAiChat, Api::OpenAiResponses, Api::Anthropic, Api::Gemini, Api::Ollama];
pub(super) const GEMINI_CONFIG: [&str; 2] = ["generationConfig", "generation_config"];
/// OpenAI's limit on `n`. Each choice is read on its own, so there must be a limit.
const MOST_CHOICES: usize = 128;
const WITHHELD: &str = "This call was not run, because another call of the same turn was refused. \
                        Make it again, together with the corrected one.";

/// The schema that a request gives for its answer.
pub(super) struct Format<'s, 'a> {
    pub(super) holder: &'s Span<'a>,
    /// The member of `holder` that is the schema.
    key: &'static str,
    pub(super) name: &'s Span<'a>,
    pub(super) is_strict: Option<bool>,
}

impl<'s, 'a> Format<'s, 'a> {
    /// The format whose schema is `holder[key]`, if that is an object.
    fn at(holder: &'s Span<'a>, key: &'static str) -> Option<Self> {
        let is_strict = holder["strict"].to_value().and_then(|strict| strict.as_bool());
        holder[key].bytes().starts_with(b"{").then(|| Self { holder, key, name: &holder["name"], is_strict })
    }

    pub(super) fn schema(&self) -> &'s Span<'a> {
        &self.holder[self.key]
    }

    pub(super) fn is_openapi(&self) -> bool {
        matches!(self.key, "responseSchema" | "response_schema")
    }
}

/// One API's requests and whole responses. A *choice* is one of a response's alternative answers, or the
/// response itself where the API has no alternatives.
pub(super) trait ApiShape: Sync {
    /// The members of a request that need not be opened, at any depth.
    fn closed_keys(&self) -> &'static [&'static str];

    fn format<'s, 'a>(&self, request: &'s Span<'a>) -> Option<Format<'s, 'a>>;

    /// A JSON list of the lists of tools that the history has loaded, or nothing.
    fn loaded_tools(&self, _request: &Span) -> Vec<u8> {
        Vec::new()
    }

    /// Whether the provider holds tools for `request` that it does not list. `built_in` are the entries of its
    /// list that the provider defines.
    fn has_unlisted_tools(&self, _request: &Span, _built_in: &[Value]) -> bool {
        false
    }

    /// Tells `history` of every call and result, and gives a result to each call that lacks one.
    fn encode_history<'a>(&self, request: &Span<'a>, history: &mut History<'_, 'a>);

    /// The member of a response that lists its choices.
    fn choices_key(&self) -> Option<&'static str> {
        None
    }

    /// Gives `choice` the calls and the text of `handover`, and the stop reason that goes with them.
    fn rewrite(&self, choice: &mut Value, handover: &Handover);

    /// What a history holds of `choice`. That is nothing if the provider would refuse it as empty.
    fn assistant_messages(&self, choice: Value) -> Vec<Value>;

    /// The messages that carry the `results` of calls.
    fn result_messages(&self, results: Vec<Value>) -> Vec<Value> {
        results
    }

    fn user_message(&self, text: &str) -> Value {
        object! { "role" => "user", "content" => text }
    }

    /// Adds the model's `said` messages, which come from `response`, and the `feedback` to a request.
    fn extend<'a>(
        &self,
        request: &Span<'a>,
        _response: &Value,
        said: Vec<Value>,
        feedback: Vec<Value>,
    ) -> Edits<'a> {
        append(&request["messages"], &[said, feedback].concat())
    }
}

pub(super) fn shape(api: Api) -> &'static dyn ApiShape {
    match api {
        Api::OpenAiResponses => &responses::Responses,
        Api::Anthropic => &anthropic::Anthropic,
        Api::Gemini => &gemini::Gemini,
        Api::Ollama => &ollama::Ollama,
        _ => &chat::Chat,
    }
}

/// The edit that adds `messages` to a history. There is none if that is not a list.
fn append<'a>(history: &Span<'a>, messages: &[Value]) -> Edits<'a> {
    Edits(
        history.bytes().starts_with(b"[").then(|| history.appending(&joined(messages))).into_iter().collect(),
    )
}

/// The index of each choice that a response or a chunk lists.
pub(super) fn choice_indices(api: Api, response: &Span) -> Result<Vec<usize>, Refusal> {
    let Some(key) = shape(api).choices_key() else { return Ok(Vec::new()) };
    let index = |(position, choice): (usize, &Span)| match choice["index"].position()?.unwrap_or(position) {
        index if index < MOST_CHOICES => Ok(index),
        _ => Err(misshapen(&format!("at most {MOST_CHOICES} choices"), "more")),
    };
    response[key].items()?.iter().enumerate().map(index).collect()
}

/// The choices of a response or a chunk, each with its index.
pub(super) fn choices_mut(api: Api, response: &mut Value) -> Vec<(usize, &mut Value)> {
    let Some(key) = shape(api).choices_key() else { return vec![(0, response)] };
    let choices = response.existing(key).and_then(Value::as_array_mut).into_iter().flatten();
    choices
        .enumerate()
        .map(|(position, choice)| (choice["index"].as_integer().unwrap_or(position), choice))
        .collect()
}

/// Makes a whole response say what `handovers` say.
pub(super) fn rewrite(api: Api, response: &mut Value, handovers: &[Handover]) {
    let mut written = Vec::new();
    for (index, choice) in choices_mut(api, response) {
        let own = handovers.iter().find(|handover| handover.index == index);
        match own.filter(|_| !written.contains(&index)) {
            Some(handover) => {
                written.push(index);
                shape(api).rewrite(choice, handover);
            }
            // Some servers spread one answer over several choices with one index. The first now has it all.
            None => {
                let text = own.and_then(|handover| handover.text.as_ref()).map(|_| String::new());
                shape(api).rewrite(choice, &Handover { text, ..Handover::default() });
            }
        }
    }
}

/// What a history holds of the choice `index` of `response`, which was read as `reply`.
pub(super) fn said(api: Api, response: &Value, index: usize, reply: &Reply) -> Vec<Value> {
    let mut response = response.clone();
    let Some((_, choice)) = choices_mut(api, &mut response).into_iter().find(|(own, _)| *own == index) else {
        return Vec::new();
    };
    shape(api).rewrite(choice, &Handover::for_model(api, reply));
    shape(api).assistant_messages(std::mem::take(choice))
}

/// The messages that carry one result for each of `calls`. Providers want those that name a call first.
pub(super) fn results<'c>(api: Api, calls: impl Iterator<Item = (&'c Call, Value)>) -> Vec<Value> {
    let (named, others): (Vec<_>, Vec<_>) = calls.partition(|(call, _)| call.is_in_message());
    let results: Vec<_> = named.into_iter().chain(others).map(|(_, result)| result).collect();
    if results.is_empty() { results } else { shape(api).result_messages(results) }
}

/// `request` with the refused `choice` of `response` and the feedback on it, unless it has no history.
pub(super) fn further_request(
    api: Api,
    request: &[u8],
    response: &Value,
    choice: &Choice,
) -> Option<Vec<u8>> {
    let result = |call: &'_ Call| match call.outcome() {
        Err(refusal) if refusal.errors().iter().any(|error| error.code != Code::Withheld) => {
            call.error_result_with(&refusal.feedback())
        }
        _ => call.error_result_with(WITHHELD),
    };
    let calls = choice.reply.calls().unwrap_or_default();
    let mut feedback = results(api, calls.iter().map(|call| (call, result(call))));
    if feedback.is_empty() {
        let of_answer = || choice.answer.as_ref()?.feedback();
        let of_lost_call = choice.reply.refusal().map(|refusal| refusal.clone().for_call().feedback());
        feedback.push(shape(api).user_message(&of_lost_call.or_else(of_answer)?));
    }
    let request = Span::read(request, 1).ok()?;
    let said = said(api, response, choice.index, &choice.reply);
    let Edits(edits) = shape(api).extend(&request, response, said, feedback);
    (!edits.is_empty()).then(|| request.edited(edits))
}
