//! The errors that a client gets, each in its API's own shape.

use super::{Head, Try};
use crate::json::Value;
use crate::object;
use crate::wire::Api;

/// Why a client gets an error in place of a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// The calls of this request could not be checked. The status is 400.
    Request,
    /// The model's last try was refused. The status is 400: LangChain would retry a 422, whatever
    /// `x-should-retry` says.
    Refused,
    /// The upstream broke off, or sent what is not a reply. The status is 502, or 504 after a time-out.
    /// No call was handed on, so the client may send its request again.
    Upstream,
    /// The transport has a reason of its own.
    Transport,
}

impl FailureKind {
    /// The error's code.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Request => "callpact_request",
            Self::Refused => "callpact_refused",
            Self::Upstream => "callpact_upstream",
            Self::Transport => "callpact_transport",
        }
    }
}

/// An error for the client. It displays as its message, in which sensitive values are masked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    api: Api,
    kind: FailureKind,
    status: u16,
    message: String,
    tries: Vec<Value>,
}

impl Failure {
    pub(super) fn new(api: Api, kind: FailureKind, message: impl Into<String>) -> Self {
        let status = match kind {
            FailureKind::Request | FailureKind::Refused => 400,
            FailureKind::Upstream | FailureKind::Transport => 502,
        };
        Self { api, kind, status, message: message.into(), tries: Vec::new() }
    }

    pub(super) fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub(super) fn after(self, tries: &[Try]) -> Self {
        Self { tries: tries.iter().map(Try::to_json).collect(), ..self }
    }

    /// Why the client gets it.
    pub fn kind(&self) -> FailureKind {
        self.kind
    }

    /// The status and headers of a response that holds only this error.
    pub fn head(&self) -> Head {
        let head = Head::of_new_body(self.status).with("content-type", "application/json");
        match self.kind {
            FailureKind::Request | FailureKind::Refused => head.with("x-should-retry", false),
            FailureKind::Upstream | FailureKind::Transport => head,
        }
    }

    /// The body of that response.
    pub fn body(&self) -> Vec<u8> {
        self.to_json().to_string().into_bytes()
    }

    /// The error as its API writes one, with the code and the tries under `callpact`. The official SDKs raise
    /// their own error for it, both as a body and as an event in the middle of a stream.
    pub fn to_json(&self) -> Value {
        let (message, code, is_clients) = (self.message.as_str(), self.kind.as_str(), self.status < 500);
        let details = object! { "code" => code, "tries" => self.tries.clone() };
        match self.api {
            Api::Anthropic => {
                let kind = if is_clients { "invalid_request_error" } else { "api_error" };
                let error = object! { "type" => kind, "message" => message, "callpact" => details };
                object! { "type" => "error", "error" => error }
            }
            // Google's SDKs know an error in a stream by `error` as its first key, and by a numeric `code`.
            Api::Gemini => {
                let status = if is_clients { "INVALID_ARGUMENT" } else { "UNAVAILABLE" };
                let code = u32::from(self.status);
                object! { "error" => object! {
                    "code" => code, "message" => message, "status" => status, "callpact" => details,
                } }
            }
            Api::Ollama => object! { "error" => message, "callpact" => details },
            _ => {
                let kind = if is_clients { "invalid_request_error" } else { "server_error" };
                object! { "error" => object! {
                    "message" => message, "type" => kind, "param" => Value::Null, "code" => code, "callpact" => details,
                } }
            }
        }
    }
}

crate::serialize_as_json!(Failure);
