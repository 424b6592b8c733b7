//! Exceptions in the form that Node-API needs.

use crate::fault::Thrown;

impl From<napi::Error> for Thrown {
    fn from(error: napi::Error) -> Self {
        Self(error.reason.clone())
    }
}

impl From<Thrown> for napi::Error {
    fn from(Thrown(message): Thrown) -> Self {
        Self::from_reason(message)
    }
}

impl From<Thrown> for napi::JsError {
    fn from(thrown: Thrown) -> Self {
        napi::Error::from(thrown).into()
    }
}
