//! Mistakes of the calling program, which become exceptions.

use std::fmt::Display;

use callpact::{SchemaError, Value, object};
use callpact_host::HostError;

/// An exception, by its message.
pub struct Thrown(pub(crate) String);

/// What an operation gives, unless it throws.
pub(crate) type Result<T, E = Thrown> = std::result::Result<T, E>;

/// An exception whose message is JSON, from which `faults.ts` makes an error of the class `class`.
pub(crate) fn fault(class: &str, message: impl Display, details: Value) -> Thrown {
    let fault = object! { "class" => class, "message" => message.to_string(), "details" => details };
    Thrown(fault.to_string())
}

/// An argument or an option that cannot be used.
pub(crate) fn misuse(message: impl Display) -> Thrown {
    fault("TypeError", message, object! {})
}

impl From<HostError> for Thrown {
    fn from(error: HostError) -> Self {
        match error {
            HostError::Type(message) | HostError::Value(message) => misuse(message),
            HostError::Schema { message, path } => {
                fault("DefinitionError", message, object! { "path" => path.to_json() })
            }
        }
    }
}

impl From<SchemaError> for Thrown {
    fn from(error: SchemaError) -> Self {
        HostError::from(error).into()
    }
}
