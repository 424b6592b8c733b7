//! The result of a call whose tool has run.

use super::Call;
use super::call::joined;
use super::raw_call::{Origin, OutputItem};
use crate::check::quoted;
use crate::json::Value;
use crate::object;
use crate::wire::Api;

impl Call {
    /// The result that gives the model the tool's `output`, in its provider's shape. If keys were dropped from
    /// the call, the [notice](crate::guard::Judged::notice) of that follows the output.
    ///
    /// A call that was written as text gets a user message or a text block, as it does for an
    /// [error](Self::error_result_with).
    pub fn result_with(&self, output: &str) -> Value {
        let output =
            self.judged.notice().map_or_else(|| output.into(), |notice| format!("{output}\n\n{notice}"));
        let (id, name) = (self.id.as_str(), self.judged.called_name());
        if !self.is_in_message() {
            let text = format!("The call of {} in your text gave this result:\n{output}", quoted(name));
            return super::call::user_text(self.api, &text);
        }
        // A result has the members of a failure, but for those that say that it is one.
        let mut result = self.error_result_with(&output);
        if let Some(members) = result.as_object_mut() {
            members.remove("is_error");
        }
        let success = match (&self.origin, self.api) {
            (Origin::Item(item), _) if item.kind == "apply_patch_call" => object! { "status" => "completed" },
            (Origin::Item(item), _) if item.kind == "shell_call" => {
                let outcome = object! { "type" => "exit", "exit_code" => 0 };
                object! { "output" => vec![object! { "stdout" => output, "stderr" => "", "outcome" => outcome }] }
            }
            (_, Api::Gemini) => {
                let response = object! { "response" => object! { "output" => output } };
                object! { "functionResponse" => joined([result["functionResponse"].clone(), response]) }
            }
            (_, Api::Bedrock) => {
                object! { "toolResult" => object! { "toolUseId" => id, "content" => vec![object! { "text" => output }] } }
            }
            _ => return result,
        };
        joined([result, success])
    }

    /// This call as a client knows it, to which it was handed on as a real call with `id`.
    pub(crate) fn handed_on_as(&self, id: Option<&str>) -> Self {
        let origin = match self.origin {
            Origin::Text if self.api == Api::OpenAiResponses => {
                Origin::Item(OutputItem { kind: "function_call".into(), caller: None })
            }
            Origin::Text => Origin::Tool,
            _ => self.origin.clone(),
        };
        Self { id: id.unwrap_or_default().into(), origin, ..self.clone() }
    }
}
