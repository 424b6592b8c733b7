//! A reply and its calls.

use std::collections::HashSet;

use super::part::misshapen;
use super::turn::{Draft, Origin, Turn};
use super::written::{self, Written};
use super::{ReadOptions, Toolset};
use crate::check::{Code, Error};
use crate::json::{Path, Value};
use crate::wire::Api;
use crate::{Accepted, Outcome, Refusal, object};

/// The most characters of a model's or a provider's words that an error quotes.
const QUOTED: usize = 200;

pub(super) fn quoted(words: &str) -> String {
    match words.char_indices().nth(QUOTED) {
        Some((cut, _)) => format!("{}…", Value::from(&words[..cut])),
        None => Value::from(words).to_string(),
    }
}

/// What a model answered: its text, and every call that it made.
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply {
    api: Option<Api>,
    calls: Vec<Call>,
    text: String,
    stop: Option<String>,
    refusal: Option<Refusal>,
    calls_left_in_text: usize,
}

impl Reply {
    pub(super) fn new(mut turn: Turn, tools: &Toolset, options: &ReadOptions) -> Self {
        let (written, prose) = written::calls(&turn.text, tools);
        let (written, calls_left_in_text) =
            if options.text_calls { (written, 0) } else { (Vec::new(), written.len()) };
        let refusal = fault_of(&mut turn, options, !written.is_empty());
        let api = turn.api.unwrap_or(Api::OpenAiChat);
        let judge = |draft| Call::new(draft, api, refusal.as_ref(), tools, options);
        let mut calls: Vec<_> = turn.calls.into_iter().map(judge).collect();

        let has_own_calls = !calls.is_empty();
        let mut seen: HashSet<_> =
            calls.iter().filter(|_| !written.is_empty()).filter_map(Call::identity).collect();
        for Written { draft, tagged } in written {
            let mut call = judge(draft);
            // Text that shows a call again does not ask for it twice; a second pair of tags does.
            if call.identity().is_some_and(|identity| !seen.insert(identity)) && (has_own_calls || !tagged) {
                continue;
            }
            let destructive =
                options.parse.destructive || tools.find(&call.wire_name).is_some_and(|tool| tool.destructive);
            if call.outcome.is_ok() && (has_own_calls || (prose && destructive)) {
                let actual =
                    if has_own_calls { "text beside other tool calls" } else { "written inside prose" };
                call.outcome =
                    Err(Error::new(Code::Prose, Path::root(), "made as a tool call", actual).into());
            }
            calls.push(call);
        }
        Self { api: turn.api, calls, text: turn.text, stop: turn.stop, refusal, calls_left_in_text }
    }

    /// The calls, in order, each parsed or refused.
    ///
    /// A reply that was cut off, filtered or unreadable has all its calls refused. If it has none to
    /// show, this is an error, so that a lost call cannot pass for an answer with no calls.
    pub fn calls(&self) -> Result<&[Call], Refusal> {
        match &self.refusal {
            Some(refusal) if self.calls.is_empty() => Err(refusal.clone()),
            _ => Ok(&self.calls),
        }
    }

    /// The model's text, to parse as structured output, unless the reply is refused.
    pub fn answer(&self) -> Result<&str, Refusal> {
        self.refusal.clone().map_or(Ok(&self.text), Err)
    }

    /// The model's text without its reasoning, however the reply ended.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The API whose shape the response has.
    pub fn api(&self) -> Option<Api> {
        self.api
    }

    /// Why the model stopped, in the provider's word.
    pub fn stop(&self) -> Option<&str> {
        self.stop.as_deref()
    }

    /// Why the reply as a whole is refused, if it is.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.refusal.as_ref()
    }

    /// How many calls the model wrote in its text that [`ReadOptions::text_calls`] would recover.
    pub fn calls_left_in_text(&self) -> usize {
        self.calls_left_in_text
    }

    /// Whether the reply and all its calls are accepted.
    pub fn is_ok(&self) -> bool {
        self.refusal.is_none() && self.calls.iter().all(|call| call.outcome.is_ok())
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let reply = object! {
            "ok" => self.is_ok(),
            "api" => self.api.map(Api::as_str),
            "stop" => self.stop(),
            "text" => self.text(),
            "calls" => self.calls.iter().map(Call::to_json).collect::<Value>(),
        };
        let left = (self.calls_left_in_text > 0)
            .then(|| object! { "calls_left_in_text" => self.calls_left_in_text });
        joined([reply].into_iter().chain(left).chain(self.refusal.as_ref().map(Refusal::to_json)))
    }
}

/// What refuses the whole reply.
fn fault_of(turn: &mut Turn, options: &ReadOptions, has_written_calls: bool) -> Option<Refusal> {
    if !turn.declined.is_empty() {
        let actual = format!("the model's refusal: {}", quoted(&turn.declined));
        return Some(Error::new(Code::Stopped, Path::root(), "an answer", actual).into());
    }
    turn.stop(options.parse.stop.as_deref().unwrap_or_default());
    if !turn.closed {
        let actual = "cut off before the provider's closing event";
        turn.refuse(Error::new(Code::Truncated, Path::root(), "a complete reply", actual).into());
    }
    let announces_calls = matches!(turn.stop.as_deref(), Some("tool_calls" | "function_call" | "tool_use"));
    if announces_calls && turn.calls.is_empty() && !has_written_calls {
        turn.refuse(misshapen("a reply with the tool call that its stop reason announces", "one with none"));
    }
    turn.fault.take()
}

/// The members of all the `objects`.
fn joined(objects: impl IntoIterator<Item = Value>) -> Value {
    let mut all = crate::json::Object::new();
    for mut object in objects {
        for (key, value) in object.as_object_mut().into_iter().flat_map(|members| members.iter_mut()) {
            all.insert(key, std::mem::take(value));
        }
    }
    all.into()
}

/// One call of a tool, parsed or refused.
#[derive(Clone, Debug)]
pub struct Call {
    id: String,
    name: String,
    wire_name: String,
    namespace: String,
    raw: String,
    api: Api,
    origin: Origin,
    outcome: Outcome<'static>,
}

impl Call {
    fn new(draft: Draft, api: Api, fault: Option<&Refusal>, tools: &Toolset, options: &ReadOptions) -> Self {
        let Draft { id, name: wire_name, namespace, origin, arguments: raw, mut repairs, .. } = draft;
        let outcome = match fault.cloned().or(draft.fault) {
            Some(fault) => Err(fault),
            None => tools.parse(&wire_name, &raw, &options.parse).map(|accepted| {
                let (value, later) = accepted.into_parts();
                repairs.extend(later);
                Accepted::new(value, repairs)
            }),
        };
        let name = tools.find(&wire_name).map_or(&wire_name, |tool| &tool.name).clone();
        Self { id, name, wire_name, namespace, raw, api, origin, outcome }
    }

    fn identity(&self) -> Option<(String, Value)> {
        Some((self.name.clone(), self.outcome.as_ref().ok()?.value().clone()))
    }

    /// The provider's id for the call. Gemini may give none, and a call written as text has none.
    pub fn id(&self) -> Option<&str> {
        Some(self.id.as_str()).filter(|id| !id.is_empty())
    }

    /// The tool's own name, or what the model wrote if no tool has that name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The namespace in which the Responses API says that the tool is.
    pub fn namespace(&self) -> Option<&str> {
        Some(self.namespace.as_str()).filter(|namespace| !namespace.is_empty())
    }

    /// The arguments as the model sent them, for a log.
    pub fn raw(&self) -> &str {
        &self.raw
    }

    /// Whether the call was recovered from the model's text.
    pub fn is_from_text(&self) -> bool {
        self.origin == Origin::Text
    }

    /// The arguments and their repairs, or why the call must not be run.
    pub fn outcome(&self) -> Result<&Accepted<'static>, Refusal> {
        self.outcome.as_ref().map_err(|refusal| refusal.clone().for_call())
    }

    /// For a refused call, the result that tells the model how to correct it, in its provider's shape.
    pub fn error_result(&self) -> Option<Value> {
        Some(self.error_result_with(&self.outcome().err()?.feedback()))
    }

    /// The result that reports `message` as this call's failure, as when the tool itself fails.
    ///
    /// A provider refuses a result for a call that it does not know of, so a call that was written as
    /// text gets a user message (OpenAI) or a text block (the others).
    pub fn error_result_with(&self, message: &str) -> Value {
        let (id, name) = (self.id.as_str(), self.wire_name.as_str());
        let text = |text: &str| object! { "type" => "text", "text" => text };
        match (&self.origin, self.api) {
            (Origin::Text, api) => {
                let message = format!("The call of {} in your text was not run. {message}", quoted(name));
                match api {
                    Api::OpenAiChat | Api::OpenAiResponses => {
                        object! { "role" => "user", "content" => message }
                    }
                    Api::Gemini | Api::Bedrock => object! { "text" => message },
                    _ => text(&message),
                }
            }
            (Origin::Function, _) => object! { "role" => "function", "name" => name, "content" => message },
            (Origin::Item(kind), _) => {
                object! { "type" => format!("{kind}_output"), "call_id" => id, "output" => message }
            }
            (_, Api::Anthropic) => {
                object! { "type" => "tool_result", "tool_use_id" => id, "content" => message, "is_error" => true }
            }
            (_, Api::Gemini) => {
                let result = object! { "name" => name, "response" => object! { "error" => message } };
                let id = self.id().map(|id| object! { "id" => id });
                object! { "functionResponse" => joined(id.into_iter().chain([result])) }
            }
            (_, Api::Bedrock) => {
                let content = vec![object! { "text" => message }];
                object! { "toolResult" => object! { "toolUseId" => id, "content" => content, "status" => "error" } }
            }
            _ => object! { "role" => "tool", "tool_call_id" => id, "content" => message },
        }
    }

    /// The form that `--json` prints: `id` and `name`, then what `parse` gives, and a refused call's `result`.
    pub fn to_json(&self) -> Value {
        let outcome = self.outcome().map_or_else(|refusal| refusal.to_json(), Accepted::to_json);
        let namespace = self.namespace().map(|namespace| object! { "namespace" => namespace });
        let result = self.error_result().map(|result| object! { "result" => result });
        let head = object! { "id" => self.id(), "name" => self.name() };
        joined([head].into_iter().chain(namespace).chain([outcome]).chain(result))
    }
}
