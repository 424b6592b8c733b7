//! What can go wrong.

use callpact::Value;

/// The kind of an [`Error`]. The names that [`as_str`](Self::as_str) gives are stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no ledger at that place, or it holds something else. Nothing was changed.
    NotALedger,
    /// The ledger was written by a later release. Nothing was changed.
    NewerFormat,
    /// The disk is full. What was acknowledged before is safe.
    Full,
    /// The server cannot be reached, or the connection was lost. The next call connects again.
    Connection,
    /// This user may not write to the ledger. Nothing was changed.
    ReadOnly,
    /// The ledger has been closed.
    Closed,
    /// The database failed in another way.
    Store,
    /// An argument or a call cannot be used.
    Invalid,
    /// The request id is taken by a different call, or someone else has changed the call meanwhile.
    Conflict,
    /// No call has that request id.
    NotFound,
    /// The call's state does not allow it.
    State,
    /// A correction or a stored value does not satisfy the contract.
    Refused,
    /// The model's endpoint failed.
    Endpoint,
}

impl ErrorKind {
    /// The name in JSON output.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::NotALedger => "not_a_ledger",
            Self::NewerFormat => "newer_format",
            Self::Full => "full",
            Self::Connection => "connection",
            Self::ReadOnly => "read_only",
            Self::Closed => "closed",
            Self::Store => "store",
            Self::Invalid => "invalid",
            Self::Conflict => "conflict",
            Self::NotFound => "not_found",
            Self::State => "state",
            Self::Refused => "refused",
            Self::Endpoint => "endpoint",
        }
    }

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
