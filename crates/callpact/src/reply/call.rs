//! One call of a reply, and the result that answers it.

use super::raw_call::{Origin, OutputItem};
use crate::check::quoted;
use crate::guard::Judged;
use crate::json::Value;
use crate::wire::Api;
use crate::{Accepted, Refusal, object};

/// The members of all the `objects`.
pub(super) fn joined(objects: impl IntoIterator<Item = Value>) -> Value {
    let mut all = crate::json::Object::new();
    for mut object in objects {
        for (key, value) in object.as_object_mut().into_iter().flat_map(|members| members.iter_mut()) {
            all.insert(key, std::mem::take(value));
        }
    }
    all.into()
}

/// `message` from the user, as a message where results are messages, and as a block where they are blocks.
pub(super) fn user_text(api: Api, message: &str) -> Value {
    match api {
        Api::OpenAiChat | Api::OpenAiResponses | Api::Ollama | Api::Cohere => {
            object! { "role" => "user", "content" => message }
        }
        Api::Gemini | Api::Bedrock => object! { "text" => message },
        _ => object! { "type" => "text", "text" => message },
    }
}

/// One call of a tool, parsed or refused.
#[derive(Clone, Debug)]
pub struct Call {
    pub(super) id: String,
    pub(super) sent_id: Option<String>,
    pub(super) api: Api,
    pub(super) origin: Origin,
    pub(super) fault: Option<Refusal>,
    pub(super) judged: Judged<'static>,
}

impl Call {
    /// What two accepted calls share if they ask for the same thing.
    pub(super) fn identity(&self) -> Option<(String, Value)> {
        Some((self.name().into(), self.outcome().ok()?.value().clone()))
    }

    /// All that the guard made of the call.
    pub fn judged(&self) -> &Judged<'static> {
        &self.judged
    }

    /// The id that its result must name, which no other call of the reply has. Gemini and Ollama may give none, and a
    /// call written as text has none.
    pub fn id(&self) -> Option<&str> {
        Some(self.id.as_str()).filter(|id| !id.is_empty())
    }

    /// The empty or repeated id that the provider gave, if [`id`](Self::id) was made up in its place. The
    /// call must then have the new id in the history too.
    pub fn sent_id(&self) -> Option<&str> {
        self.sent_id.as_deref()
    }

    /// The tool's own name, or what the model wrote if no tool has that name.
    pub fn name(&self) -> &str {
        self.judged.name()
    }

    /// The tool's namespace in the Responses API, or its toolset in Anthropic's.
    pub fn namespace(&self) -> Option<&str> {
        self.judged.namespace()
    }

    /// The arguments as the model sent them, for a log.
    pub fn raw(&self) -> &str {
        str::from_utf8(self.judged.bytes()).unwrap_or_default()
    }

    /// Why the call is refused whatever its arguments are, as when they never arrived whole.
    #[doc(hidden)]
    pub fn fault(&self) -> Option<&Refusal> {
        self.fault.as_ref()
    }

    /// Whether the call was recovered from the model's text.
    pub fn is_from_text(&self) -> bool {
        self.origin == Origin::Text
    }

    /// The arguments and their repairs, or why the call must not be run.
    pub fn outcome(&self) -> Result<&Accepted<'static>, Refusal> {
        self.judged.outcome()
    }

    /// For a refused call, the result that tells the model how to correct it, in its provider's shape.
    pub fn error_result(&self) -> Option<Value> {
        Some(self.error_result_with(&self.judged.feedback()?))
    }

    /// The result that reports `message` as this call's failure, as when the tool itself fails.
    ///
    /// A provider refuses a result for a call that it does not know of, so a call that was written as
    /// text or left out of the message gets a user message (OpenAI, Ollama, Cohere) or a text block (the others).
    pub fn error_result_with(&self, message: &str) -> Value {
        let (id, name) = (self.id.as_str(), self.judged.called_name());
        match (&self.origin, self.api) {
            (Origin::Text | Origin::Withdrawn, api) => {
                let place = if self.is_from_text() { " in your text" } else { "" };
                user_text(api, &format!("The call of {}{place} was not run. {message}", quoted(name)))
            }
            (Origin::Function, _) => object! { "role" => "function", "name" => name, "content" => message },
            (Origin::Item(item), _) => item_result(item, id, message),
            (_, Api::Anthropic) => {
                let result = object! { "type" => "tool_result", "tool_use_id" => id, "content" => message, "is_error" => true };
                joined(
                    [result].into_iter().chain(self.namespace().map(|it| object! { "toolset_name" => it })),
                )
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
            (_, Api::Ollama) => {
                let result = object! { "role" => "tool", "tool_name" => name, "content" => message };
                joined([result].into_iter().chain(self.id().map(|id| object! { "tool_call_id" => id })))
            }
            (_, Api::GeminiInteractions) => {
                object! { "type" => "function_result", "call_id" => id, "name" => name, "result" => message, "is_error" => true }
            }
            _ => object! { "role" => "tool", "tool_call_id" => id, "content" => message },
        }
    }

    /// The form that `--json` prints: `id` and `name`, then what `parse` gives, and a refused call's `result`.
    pub fn to_json(&self) -> Value {
        let outcome = self.judged.to_json();
        let namespace = self.namespace().map(|namespace| object! { "namespace" => namespace });
        let result = self.error_result().map(|result| object! { "result" => result });
        let head = object! { "id" => self.id(), "name" => self.name() };
        let sent_id = self.sent_id().map(|id| object! { "sent_id" => id });
        let unchecked = self.judged.is_unchecked().then(|| object! { "unchecked" => true });
        joined(
            [head]
                .into_iter()
                .chain(sent_id)
                .chain(namespace)
                .chain(unchecked)
                .chain([outcome])
                .chain(result),
        )
    }
}

/// The failure of a call in the Responses API, where each built-in tool has a result of its own shape.
fn item_result(OutputItem { kind, caller }: &OutputItem, id: &str, message: &str) -> Value {
    let body = match kind.as_str() {
        "shell_call" => {
            let outcome = object! { "type" => "exit", "exit_code" => 1 };
            object! { "output" => vec![object! { "stdout" => "", "stderr" => message, "outcome" => outcome }] }
        }
        "apply_patch_call" => object! { "status" => "failed", "output" => message },
        // These two have no place for a message.
        "tool_search_call" => object! { "execution" => "client", "tools" => Vec::<Value>::new() },
        "computer_call" => object! { "output" => object! { "type" => "computer_screenshot" } },
        _ => object! { "output" => message },
    };
    let answered = if kind == "tool_search_call" { "tool_search" } else { kind };
    let head = object! { "type" => format!("{answered}_output"), "call_id" => id };
    joined([head, body].into_iter().chain(caller.clone().map(|caller| object! { "caller" => caller })))
}

crate::serialize_as_json!(Call);
