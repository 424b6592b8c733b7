//! Diffs and snapshots.

use callpact_host::diff as operations;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::callback::released;
use crate::fault::raise;
use crate::output::report;
use crate::schema::Schema;
use crate::{input, options};

#[pyfunction]
pub(crate) fn diff<'py>(
    old: &Schema,
    new: &Schema,
    options: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, options) = (options.py(), options::given(Some(options))?);
    report(py, &released(py, || operations::schemas(&old.core, &new.core, options))?.map_err(raise)?)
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
