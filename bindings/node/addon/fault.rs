//! Mistakes of the calling program, which become exceptions.

use std::fmt::Display;

use callpact::{SchemaError, Value, object};

/// Unlike napi's own, its second parameter is the whole error.
pub(crate) type Result<T, E = napi::Error> = std::result::Result<T, E>;

/// An exception whose message is JSON, from which `faults.ts` makes an error of the class `class`.
pub(crate) fn fault(class: &str, message: impl Display, details: Value) -> napi::Error {
    let fault = object! { "class" => class, "message" => message.to_string(), "details" => details };
    napi::Error::from_reason(fault.to_string())
}

/// An argument or an option that cannot be used.
pub(crate) fn misuse(message: impl Display) -> napi::Error {
    fault("TypeError", message, object! {})
}

/// A mistake in a definition or a JSON Schema.
pub(crate) fn bad_schema(error: SchemaError) -> napi::Error {
    fault("DefinitionError", &error, object! { "path" => error.path.to_json() })
}
