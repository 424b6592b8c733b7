//! What can go wrong.

use callpact::Value;

callpact::codes! {
    /// The kind of an [`Error`].
    #[non_exhaustive]
    ErrorKind:
    /// There is no ledger at that place, or it holds something else. Nothing was changed.
    NotALedger = "not_a_ledger",
    /// The ledger was written by a later release. Nothing was changed.
    NewerFormat = "newer_format",
    /// The disk is full. What was acknowledged before is safe.
    Full = "full",
    /// The server cannot be reached, or the connection was lost. The next call connects again.
    Connection = "connection",
    /// This user may not write to the ledger. Nothing was changed.
    ReadOnly = "read_only",
    /// The ledger has been closed.
    Closed = "closed",
    /// The database failed in another way.
    Store = "store",
    /// An argument or a call cannot be used.
    Invalid = "invalid",
    /// The request id is taken by a different call, or someone else has changed the call meanwhile.
    Conflict = "conflict",
    /// No call has that request id.
    NotFound = "not_found",
    /// The call's state does not allow it.
    State = "state",
    /// A correction or a stored value does not satisfy the contract.
    Refused = "refused",
    /// The model's endpoint failed.
    Endpoint = "endpoint",
}

impl ErrorKind {
    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into(), faults: Vec::new() }
    }
}

/// Why an operation failed. It never holds a password, a key or a sensitive value.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    faults: Vec<Value>,
}

impl Error {
    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// For [`ErrorKind::Refused`], each fault in the value, in the form that `--json` prints.
    pub fn faults(&self) -> &[Value] {
        &self.faults
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let (code, message) = (self.kind.as_str(), self.message.as_str());
        callpact::object! { "ok" => false, "code" => code, "message" => message, "errors" => self.faults.clone() }
    }

    pub(crate) fn refused(what: &str, faults: Vec<Value>) -> Self {
        let messages: Vec<_> = faults.iter().filter_map(|fault| fault["message"].as_str()).collect();
        let message = format!("{what}: {}", messages.join("; "));
        Self { kind: ErrorKind::Refused, message, faults }
    }
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

callpact::serialize_as_json!(Error);
