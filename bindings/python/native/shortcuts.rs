//! The functions that take anything which stands for a schema. They are native because a Python frame would cost a
//! third of a small call.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::cache::resolve;

/// Read a model's output: repair what has one reading, and refuse the rest.
#[pyfunction]
#[pyo3(signature = (
    schema, text, /, *, unknown = None, destructive = None, read_only = None, not_destructive = None,
    defaults = None, stop = None, normal_stops = None, tool = None,
))]
#[allow(clippy::too_many_arguments)]
pub(crate) fn parse<'py>(
    schema: &Bound<'py, PyAny>,
    text: &Bound<'py, PyAny>,
    unknown: Option<&Bound<'py, PyAny>>,
    destructive: Option<&Bound<'py, PyAny>>,
    read_only: Option<&Bound<'py, PyAny>>,
    not_destructive: Option<&Bound<'py, PyAny>>,
    defaults: Option<&Bound<'py, PyAny>>,
    stop: Option<&Bound<'py, PyAny>>,
    normal_stops: Option<&Bound<'py, PyAny>>,
    tool: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let schema = resolve(schema)?;
    schema.get().parse(
        text,
        unknown,
        destructive,
        read_only,
        not_destructive,
        defaults,
        stop,
        normal_stops,
        tool,
    )
}

/// `parse` for arguments that have been decoded already.
#[pyfunction]
#[pyo3(signature = (schema, value, /, **options))]
pub(crate) fn parse_value<'py>(
    schema: &Bound<'py, PyAny>,
    value: &Bound<'py, PyAny>,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    resolve(schema)?.get().parse_value(value, options)
}

/// Check a value exactly, with no repair. The result holds the value itself if that is plain and unchanged.
#[pyfunction]
#[pyo3(signature = (schema, value, /))]
pub(crate) fn validate<'py>(
    schema: &Bound<'py, PyAny>,
    value: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    resolve(schema)?.get().validate(value)
}

/// Check JSON text exactly, with no repair.
#[pyfunction]
#[pyo3(signature = (schema, text, /))]
pub(crate) fn validate_json<'py>(
    schema: &Bound<'py, PyAny>,
    text: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    resolve(schema)?.get().validate_json(text)
}
