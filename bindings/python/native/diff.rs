//! Diffs and snapshots.

use callpact::Value;
use callpact_host::diff::{self as operations, Age};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::callback::{attempt, released};
use crate::fault::raise;
use crate::output::report;
use crate::schema::Schema;
use crate::{input, options};

/// `takes(is_new, value)` says whether that schema takes the value, or gives `None` if it cannot tell.
#[pyfunction]
pub(crate) fn diff<'py>(
    old: &Schema,
    new: &Schema,
    takes: Py<PyAny>,
    options: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, options) = (options.py(), options::given(Some(options))?);
    let takes = |age, value: &Value| {
        attempt(|py| takes.call1(py, (age == Age::New, report(py, value)?))?.extract::<Option<bool>>(py))
            .ok()?
    };
    report(py, &released(py, || operations::schemas(&old.core, &new.core, options, takes))?.map_err(raise)?)
}

#[pyfunction]
pub(crate) fn diff_tools<'py>(
    old: &Bound<'py, PyAny>,
    new: &Bound<'py, PyAny>,
    options: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, options) = (options.py(), options::given(Some(options))?);
    let (old, new) = (input::document(old, None)?, input::document(new, None)?);
    report(py, &py.detach(|| operations::tools(&old, &new, options)).map_err(raise)?)
}

/// The text of a snapshot file.
#[pyfunction]
pub(crate) fn snapshot(tools: &Bound<'_, PyAny>) -> PyResult<String> {
    let list = input::document(tools, None)?;
    tools.py().detach(|| operations::snapshot(&list)).map_err(raise)
}
