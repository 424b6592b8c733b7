//! Diffs and snapshots.

use callpact::json_schema::Import;
use callpact_analysis::diff::{Diff, Objects};
use callpact_analysis::snapshot::Snapshot;
use pyo3::prelude::*;

use crate::fault::bad_schema;
use crate::host::released;
use crate::input;
use crate::output::report;
use crate::schema::Schema;

/// A diff as JSON, whether it is breaking, and as text.
type Report<'py> = (Bound<'py, PyAny>, bool, String);

fn objects(exact: bool) -> Objects {
    if exact { Objects::Exact } else { Objects::AsParsed }
}

fn read(list: &Bound<'_, PyAny>) -> PyResult<Snapshot> {
    let (py, list) = (list.py(), input::document(list, None)?);
    py.detach(|| Snapshot::read(&list)).map_err(bad_schema)
}

#[pyfunction]
pub(crate) fn diff<'py>(
    py: Python<'py>,
    old: &Schema,
    new: &Schema,
    exact: bool,
    outputs: bool,
) -> PyResult<Report<'py>> {
    let compare = if outputs { Diff::of_outputs } else { Diff::between };
    let diff = released(py, || compare(&old.core, &new.core, objects(exact)))?;
    Ok((report(py, &diff.to_json())?, diff.is_breaking(), diff.to_string()))
}

#[pyfunction]
pub(crate) fn diff_tools<'py>(
    old: &Bound<'py, PyAny>,
    new: &Bound<'py, PyAny>,
    exact: bool,
) -> PyResult<Report<'py>> {
    let (py, old, new) = (old.py(), read(old)?, read(new)?);
    let diff = py.detach(|| old.diff(&new, objects(exact), &Import::new()));
    Ok((report(py, &diff.to_json())?, diff.is_breaking(), diff.to_string()))
}

/// The text of a snapshot file.
#[pyfunction]
pub(crate) fn snapshot(tools: &Bound<'_, PyAny>) -> PyResult<String> {
    Ok(read(tools)?.to_text())
}
