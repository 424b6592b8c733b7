//! Partial values, put together from the changes that the core reports.

use callpact::json::Segment;
use callpact::reply::PartialChange;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use crate::output::report;

/// The last partial value that a program was given.
#[derive(Default)]
pub(crate) struct LastPartial(Option<Py<PyAny>>);

impl LastPartial {
    /// The value after `changes`, or `None` if it has not started.
    ///
    /// The last value stays as it is, and shares each part that did not change. Only the containers on the way to
    /// a change are copied, each once.
    pub(crate) fn after<'py>(
        &mut self,
        py: Python<'py>,
        changes: Vec<PartialChange>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let mut root = self.0.as_ref().map(|last| last.bind(py).clone());
        // A value grows only at its end, so no change comes back to a container that an earlier one has left.
        let mut copies = Vec::new();
        for change in changes {
            root = match (change, root) {
                (PartialChange::Set { path, value }, _) if path.is_empty() => Some(report(py, &value)?),
                (PartialChange::Set { path, value }, Some(root)) => {
                    let new = report(py, &value)?;
                    Some(changed(root, &path, &mut copies, |parent, step| set(parent, step, new))?)
                }
                (PartialChange::Append { path, text }, Some(root)) => {
                    let append = |parent: &Bound<'py, PyAny>, step: &Segment| {
                        set(parent, step, get(parent, step)?.add(PyString::new(py, &text))?)
                    };
                    Some(changed(root, &path, &mut copies, append)?)
                }
                _ => None,
            };
        }
        self.0 = root.clone().map(Bound::unbind);
        Ok(root)
    }
}

/// A copy of `root` in which `change` has been made to the container that holds the end of `path`.
/// `copies` has the container at each depth that was last copied, which may be changed again.
fn changed<'py>(
    root: Bound<'py, PyAny>,
    path: &[Segment],
    copies: &mut Vec<Bound<'py, PyAny>>,
    change: impl FnOnce(&Bound<'py, PyAny>, &Segment) -> PyResult<()>,
) -> PyResult<Bound<'py, PyAny>> {
    let Some(last) = path.last() else { return Ok(root) };
    for depth in 0..path.len() {
        let container = match depth {
            0 => root.clone(),
            _ => get(&copies[depth - 1], &path[depth - 1])?,
        };
        if !copies.get(depth).is_some_and(|copy| copy.is(&container)) {
            let copy = match container.cast::<PyList>() {
                Ok(list) => list.get_slice(0, list.len()).into_any(),
                Err(_) => container.cast::<PyDict>()?.copy()?.into_any(),
            };
            if depth > 0 {
                set(&copies[depth - 1], &path[depth - 1], copy.clone())?;
            }
            copies.truncate(depth);
            copies.push(copy);
        }
    }
    change(&copies[path.len() - 1], last)?;
    Ok(copies[0].clone())
}

fn get<'py>(parent: &Bound<'py, PyAny>, step: &Segment) -> PyResult<Bound<'py, PyAny>> {
    match step {
        Segment::Key(key) => parent.get_item(key.as_str()),
        Segment::Index(index) => parent.get_item(index),
    }
}

fn set<'py>(parent: &Bound<'py, PyAny>, step: &Segment, value: Bound<'py, PyAny>) -> PyResult<()> {
    match step {
        Segment::Key(key) => parent.set_item(key.as_str(), value),
        Segment::Index(index) if *index < parent.len()? => parent.set_item(index, value),
        Segment::Index(_) => parent.cast::<PyList>()?.append(value),
    }
}
