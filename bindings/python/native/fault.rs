//! The package's exceptions, which `_errors.py` defines.

use std::fmt::Display;

use callpact::SchemaError;
use callpact_host::HostError;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::output::report;

/// An instance of the class `class`, made with `arguments`.
pub(crate) fn exception<'py>(
    py: Python<'py>,
    class: &str,
    arguments: impl pyo3::call::PyCallArgs<'py>,
) -> PyErr {
    let made = py.import("callpact._errors").and_then(|module| module.call_method1(class, arguments));
    made.map_or_else(|error| error, PyErr::from_value)
}

/// An argument or an option that cannot be used.
pub(crate) fn misuse(message: impl Display) -> PyErr {
    PyValueError::new_err(message.to_string())
}

/// A mistake in a definition, a JSON Schema or a contract.
pub(crate) fn mistake(message: impl Display, path: &callpact::Path) -> PyErr {
    Python::attach(|py| match report(py, &path.to_json()) {
        Ok(path) => exception(py, "SchemaError", (message.to_string(), path)),
        Err(error) => error,
    })
}

pub(crate) fn raise(error: HostError) -> PyErr {
    match error {
        HostError::Type(message) => PyTypeError::new_err(message),
        HostError::Value(message) => misuse(message),
        HostError::Schema { message, path } => mistake(message, &path),
    }
}

pub(crate) fn bad_schema(error: SchemaError) -> PyErr {
    mistake(&error, &error.path)
}

pub(crate) fn bad_ledger(error: callpact_ledger::Error) -> PyErr {
    Python::attach(|py| match report(py, &error.faults().to_vec().into()) {
        Ok(errors) => exception(py, "LedgerError", (error.to_string(), error.kind().as_str(), errors)),
        Err(error) => error,
    })
}
