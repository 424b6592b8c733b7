//! What `callpact.testing` runs.

use std::path::PathBuf;

use callpact::Value;
use callpact_host::testing;
use callpact_host::wire_checks::Forms;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::callback::{attempt, recorded, returned};
use crate::contract::Contract;
use crate::fault::{misuse, raise};
use crate::output::{exact, report};
use crate::schema::Schema;
use crate::toolset::Toolset;
use crate::{input, options};

type Answer<'py> = PyResult<Bound<'py, PyAny>>;

/// What a validator or a function raises on a sample is a finding.
#[pyfunction]
pub(crate) fn check<'py>(contracts: Vec<Py<Contract>>, options: &Bound<'py, PyDict>) -> Answer<'py> {
    let (py, options) = (options.py(), options::given(Some(options))?);
    let contracts: Vec<_> = contracts.iter().map(|it| it.get().core.clone()).collect();
    report(py, &recorded(py, move || testing::check(&contracts, &options))?.map_err(raise)?)
}

#[pyfunction]
pub(crate) fn replay<'py>(
    contract: &Contract,
    fixtures: PathBuf,
    business: Option<Py<PyAny>>,
    options: &Bound<'py, PyDict>,
) -> Answer<'py> {
    let (py, options) = (options.py(), options::given(Some(options))?);
    let (replayed, unusable) = recorded(py, move || {
        let mut unusable = None;
        let mut run = business.map(|business| {
            let unusable = &mut unusable;
            move |value: &Value, version: u32| {
                attempt(|py| {
                    let outcome = business.bind(py).call1((exact(py, value)?, version))?;
                    returned(&outcome).inspect_err(|error| *unusable = Some(error.clone_ref(py)))
                })
            }
        });
        let replayed = testing::replay(&contract.core, &fixtures, &options, run.as_mut().map(|it| it as _));
        drop(run);
        (replayed, unusable)
    })?;
    // Two outcomes that cannot be read would compare as the same one.
    unusable.map_or(Ok(()), Err)?;
    report(py, &replayed.map_err(raise)?)
}

#[pyfunction]
pub(crate) fn samples<'py>(py: Python<'py>, schema: &Schema) -> Answer<'py> {
    report(py, &recorded(py, || callpact_analysis::sample::samples(&schema.core))?.into())
}

/// `subject` is a toolset, a schema that may have been `written` as JSON Schema, or a list of tools.
#[pyfunction]
pub(crate) fn check_wire<'py>(
    subject: &Bound<'py, PyAny>,
    written: Option<&Bound<'py, PyAny>>,
    target: Option<&str>,
    measures: bool,
) -> Answer<'py> {
    let py = subject.py();
    let target = target.map(|name| options::named("target", name)).transpose()?;
    let forms = match (subject.cast::<Toolset>(), target) {
        (Ok(tools), None) => Forms::of_guard(&tools.get().0.tools).map_err(raise)?,
        (Ok(_), Some(_)) => return Err(misuse("a toolset has its own `target`")),
        (Err(_), None) => return Err(misuse("`target` is required")),
        (Err(_), Some(target)) => match subject.cast::<Schema>() {
            Ok(schema) => {
                let written = written.map(|it| input::document(it, None)).transpose()?;
                Forms::of_schema(&schema.get().core, written, target)
            }
            Err(_) => Forms::of_list(&input::document(subject, None)?, target).map_err(raise)?,
        },
    };
    let found = recorded(py, || if measures { forms.stats() } else { forms.verify() })?;
    report(py, &found.map_err(raise)?)
}
